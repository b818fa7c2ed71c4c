"""The command and the daemon, driven as an outside program would: pyzmq, msgpack and no more."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import msgpack
import numpy as np
import yaml
import zmq

COMMAND = [sys.executable, "-m", "engaged"]
PATIENCE_S = 60


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments):
    """The one line with which the command refuses bad input."""
    errors = run(*arguments, status=2).stderr
    assert "Traceback" not in errors
    (line,) = [line for line in errors.splitlines() if line.startswith("error:")]
    return line


def replay(*arguments, topic="engagement.turn"):
    lines = run("replay", *arguments, "--json").stdout.splitlines()
    return [message for message in map(json.loads, lines) if message["topic"].startswith(topic)]


def until(condition, what="the condition"):
    give_up = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.03)
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for _ in range(count)
        ]


def settings_file(folder, **sections):
    """On free ports, and with no sensor or monitor unless one is asked for."""
    ports = free_ports(3)
    settings = {
        "bus": {
            name: f"tcp://127.0.0.1:{port}"
            for name, port in zip(("output", "input", "control"), ports, strict=True)
        },
        "sensors": {"microphone": {"device": None}, "camera": {"source": None}},
        "monitor": {"port": None},
        # No test here is about speed, so a busy machine gets time.
        "turns": {"deadline_s": 1.0},
    }
    for name, section in sections.items():
        settings[name] = settings.get(name, {}) | section
    path = folder / f"settings-{ports[0]}.yaml"
    path.write_text(yaml.safe_dump(settings))
    return path, settings


class Daemon:
    def __init__(self, folder, *arguments, wait=True, popen=None, **sections):
        self.settings_path, self.settings = settings_file(folder, **sections)
        self.bus = self.settings["bus"]
        self.context = zmq.Context()
        self.context.linger = 0
        self._log = self.settings_path.with_suffix(".log")
        self._command = [*COMMAND, *map(str, arguments or ["run"]), "-c", str(self.settings_path)]
        self._popen = popen or {}
        self._feeders = []
        self.start(wait)

    def start(self, wait=True):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._popen)
        if wait:
            until(self._is_ready, "the daemon")

    @property
    def log(self):
        return self._log.read_text()

    def socket(self, kind, port):
        made = self.context.socket(kind)
        made.rcvtimeo = 1000 * PATIENCE_S
        made.connect(self.bus[port])
        return made

    def ask(self, op, **fields):
        with self.socket(zmq.REQ, "control") as control:
            control.send(msgpack.packb({"op": op, **fields}))
            return msgpack.unpackb(control.recv())

    def node(self, name):
        return self.ask("status")["nodes"][name]

    def turn(self, duration_s=1.0, during=lambda: None, **fields):
        self.ask("turn.start", **fields)
        time.sleep(duration_s / 2)
        during()
        time.sleep(duration_s / 2)
        return self.ask("turn.end", wait=True)["engagement"]

    def subscribe(self, *topics):
        """A function that gives the next message on these topics."""
        bus = self.socket(zmq.SUB, "output")
        for topic in (*topics, "tick"):
            bus.subscribe(topic)
        while bus.recv_multipart()[0] != b"tick":  # Subscriptions take effect in order.
            pass
        bus.unsubscribe("tick")

        def receive():
            topic, payload = bus.recv_multipart()
            return msgpack.unpackb(payload) | {"topic": topic.decode()}

        return receive

    def feed(self, **options):
        self._feeders.append(Feeder(self, **options))
        until(lambda: self.ask("status")["streams"]["sensor.head"]["state"] == "live")
        time.sleep(0.2)
        return self._feeders[-1]

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_S)

    def close(self):
        for feeder in self._feeders:
            feeder.stop()
        self.process.kill()
        self.process.wait()
        self.context.destroy()

    def _is_ready(self):
        assert self.process.poll() is None, self.log
        with self.socket(zmq.REQ, "control") as control:
            control.send(msgpack.packb({"op": "status"}))
            return control.poll(300) and msgpack.unpackb(control.recv())["ready"]


class Feeder(threading.Thread):
    """A quiet room and a person who looks at the robot, in real time."""

    def __init__(self, daemon, head=lambda t: {}):
        super().__init__(daemon=True)
        self.topics = {"sensor.audio", "sensor.head"}
        self._head = head
        self._socket = daemon.socket(zmq.PUB, "input")
        self._origin_t, self._begun = daemon.ask("status")["t"], time.monotonic()
        self._stopping = threading.Event()
        self.start()

    def run(self):
        rng, step = np.random.default_rng(0), 0
        while not self._stopping.wait((step + 1) * 0.04 + self._begun - time.monotonic()):
            head = {
                "person": "p",
                "yaw_deg": 0,
                "pitch_deg": 0,
                "roll_deg": 0,
                "position_m": [0, 0, 1],
            }
            messages = {
                "sensor.audio": {
                    "rate": 16_000,
                    "channels": 1,
                    "pcm": rng.normal(0, 30, 640).astype("<i2").tobytes(),
                },
                "sensor.head": {"heads": [head | self._head(step * 0.04)]},
            }
            for topic in tuple(self.topics):
                fields = {"v": 1, "t": self._origin_t + step * 0.04, "seq": step} | messages[topic]
                self._socket.send_multipart([topic.encode(), msgpack.packb(fields)])
            step += 1

    def stop(self):
        self._stopping.set()
        self.join()
