"""The daemon in real time: latency at a bare client, processor time, memory and start-up."""

import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import msgpack
import numpy as np
import psutil
import zmq

from benchmarks import material
from engaged.client import Client
from tests.harness import Daemon, free_ports
from tests.pulse import Pulse

DEFAULT_DEADLINE = {"deadline_s": 0.3}


def live(folder: Path, seconds: float) -> Iterator[dict]:
    microphone = {"microphone": {"device": "testmic"}}
    video = material.write_video(folder / "camera.mp4", 2 * seconds + 30)
    yield _measure("one microphone", folder, seconds, 1, sensors=microphone)
    yield _measure(
        "the same, through engaged.client", folder, seconds / 2, 1, "client", sensors=microphone
    )
    yield _measure("the same, both cores busy", folder, seconds, 1, "busy", sensors=microphone)
    yield _measure(
        "the same, recording and watched", folder, seconds / 2, 1, "watched", sensors=microphone
    )
    yield _measure("the same, six people", folder, seconds / 2, 1, people=6, sensors=microphone)
    optional = {name: {"enabled": True} for name in ("attention", "hesitation", "motion")}
    yield _measure(
        "the same, optional nodes on",
        folder,
        seconds / 2,
        1,
        "listening",
        sensors=microphone,
        **optional,
    )
    sensors = microphone | {"camera": {"source": str(video)}}
    yield _measure(
        "six channels and a camera",
        folder,
        seconds,
        6,
        people=0,
        sensors=sensors,
        microphone={"preset": "respeaker-usb"},
    )


def _measure(
    case: str,
    folder: Path,
    seconds: float,
    channels: int,
    mode: str = "",
    people: int = 1,
    **settings: dict,
) -> dict:
    """Sound comes through PyAudio. Head pose and the reference are published from here."""
    samples = material.six_channels() if channels == 6 else material.sound()[0]
    # Sound reaches the null sink at once, so the loudspeaker's delay is added here.
    samples = np.roll(samples, material.RATE_HZ // 5, axis=0)
    path = material.write_sound(folder / "live.wav", samples, seconds / 60 + 1)
    (port,) = free_ports(1)
    material.poses()  # Read now, so that the publisher starts together with the player.
    with ExitStack() as stack:
        pulse = stack.enter_context(closing(Pulse(channels)))
        started = time.perf_counter()
        daemon = Daemon(
            folder,
            popen={"env": pulse.env},
            turns=DEFAULT_DEADLINE,
            monitor={"port": port},
            **settings,
        )
        ready_s = time.perf_counter() - started
        stack.enter_context(closing(daemon))
        stack.callback(pulse.play(path).kill)
        stopping = threading.Event()
        publisher = threading.Thread(
            target=_publish, args=(daemon, people, channels == 1, stopping)
        )
        publisher.start()
        stack.callback(lambda: (stopping.set(), publisher.join()))
        time.sleep(2)
        for _ in range(2 * (mode == "busy")):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        if mode == "watched":
            daemon.ask("record.start")
            threading.Thread(target=_watch, args=(port, stopping), daemon=True).start()

        nodes = daemon.ask("status")["nodes"]
        processes = {name: psutil.Process(node["pid"]) for name, node in nodes.items()}
        processes["hub"] = psutil.Process(daemon.process.pid)
        before, started = {name: _cpu_s(it) for name, it in processes.items()}, time.perf_counter()
        delays_ms, degraded = _turns(daemon, seconds, mode)
        elapsed_s = time.perf_counter() - started
        percent = {
            name: round(100 * (_cpu_s(it) - before[name]) / elapsed_s, 1)
            for name, it in processes.items()
        }
        memory_mb = sum(it.memory_full_info().pss for it in processes.values()) / 1e6
    median, p95, p99 = np.percentile(delays_ms, [50, 95, 99]).round().tolist()
    return {
        "case": case,
        "turns": len(delays_ms),
        "degraded": degraded,
        "echo_delay_s": nodes["voice"]["notes"]["echo_delay_s"],
        "median_ms": median,
        "p95_ms": p95,
        "p99_ms": p99,
        "core_percent": round(sum(percent.values()), 1),
        "pss_mb": round(memory_mb),
        "ready_s": round(ready_s, 2),
        "core_percent_by_process": percent,
    }


def _watch(port: int, stopping: threading.Event) -> None:
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/stream") as stream:
        while not stopping.is_set() and stream.readline():
            pass


def _cpu_s(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def _turns(daemon: Daemon, seconds: float, mode: str) -> tuple[list[float], int]:
    """Short ones, for many samples. That is more work than a real dialogue's turns."""
    rng, delays_ms, degraded, until = np.random.default_rng(0), [], 0, time.perf_counter() + seconds
    with daemon.socket(zmq.REQ, "control") as control, Client(**daemon.bus) as client:

        def ask(op: str, **fields: object) -> dict:
            if mode == "client":
                return client.request(op, 0.5, **fields)
            control.send(msgpack.packb({"op": op, **fields}))
            return msgpack.unpackb(control.recv())

        while time.perf_counter() < until:
            ask("turn.start", question=mode == "listening")
            time.sleep(rng.uniform(0.4, 0.9))
            asked = time.perf_counter()
            degraded += bool(ask("turn.end", wait=True)["engagement"]["degraded"])
            delays_ms.append(1000 * (time.perf_counter() - asked))
            time.sleep(2 if mode == "listening" else 0.05)
    return delays_ms, degraded


def _publish(daemon: Daemon, people: int, with_reference: bool, stopping: threading.Event) -> None:
    pcm, poses = (
        (material.sound()[1] * 32_767).astype("<i2").reshape(-1, 320),
        material.poses().tolist(),
    )
    origin_t, started = daemon.ask("status")["t"], time.perf_counter()
    due = [(n / 50, n, False) for n in range(30_000 * with_reference)] + [
        (n / 30, n, True) for n in range(18_000 * bool(people))
    ]
    with daemon.socket(zmq.PUB, "input") as socket:
        for t, n, is_frame in sorted(due):
            if stopping.wait(started + t - time.perf_counter()):
                return
            if is_frame:
                angles = [poses[(n + 3000 * person) % len(poses)] for person in range(people)]
                heads = [
                    {"person": str(at), "yaw_deg": y, "pitch_deg": p, "roll_deg": r}
                    for at, (y, p, r) in enumerate(angles)
                ]
                topic, fields = b"sensor.head", {"heads": heads}
            else:
                topic, fields = (
                    b"sensor.robot_audio",
                    {"rate": 16_000, "channels": 1, "pcm": pcm[n % len(pcm)].tobytes()},
                )
            socket.send_multipart(
                [topic, msgpack.packb({"v": 1, "t": origin_t + t, "seq": n, **fields})]
            )
