"""`engaged doctor`: what is installed, what the sensors deliver, and how to mend each fault."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

import msgspec
import numpy as np

from engaged.client import Client
from engaged.config import Config
from engaged.errors import InputError
from engaged.microphones import layout_of
from engaged.protocol.messages import Audio, Heads, Health, Message, RobotAudio
from engaged.protocol.wire import arrival_t, decode
from engaged.runtime.nodes import build_node, node_names
from engaged.runtime.ports import Ports
from engaged.sensors.catalog import SENSORS, asked_for, obstacle
from engaged.sessions.audio import samples_of
from engaged.sockets import subscriber

START_TIMEOUT_S = 30.0
QUIET_DB = -70
CLIPPED_SHARE = 0.001
MIN_FRAME_RATE_HZ = 12
# Later than this, a stream misses the deadline of a turn's end.
MAX_LAG_S = 0.15
MAX_LEAD_S = 0.05


class Finding(NamedTuple):
    subject: str
    text: str
    remedy: str | None = None  # Only a problem has one.


def examine(config: Config, config_file: Path | None, duration_s: float) -> Iterator[Finding]:
    yield from (installed := [*_models(config), *_devices(config)])
    bus = config.bus
    with Client(bus.control, keys=bus.keys, timeout_s=0.5) as client:
        if running := client.status() is not None:
            yield Finding("ports", f"a daemon answers on {bus.control}")
        else:
            try:
                Ports(bus).close()
            except InputError as error:
                yield Finding(
                    "ports", str(error), "stop what holds it, or choose others under `bus`"
                )
                return
            if any(finding.remedy and finding.subject == "models" for finding in installed):
                return
            yield Finding("ports", "free; no daemon is running, so one is started for this check")
        with _daemon(config_file, needed=not running):
            heard, lags_s = _listen(config, client, duration_s)
            status = client.status()
    if status is None:
        yield Finding("daemon", "does not start", "run `engaged run` to see its error")
        return
    health = msgspec.convert(status, Health)
    yield from _processes(health)
    yield from _sound(heard[Audio.TOPIC], config)
    yield from _echo(bool(heard[RobotAudio.TOPIC]), health, config)
    yield from _sight(heard[Heads.TOPIC], duration_s)
    for topic, lags in lags_s.items():
        stream, lag_s = health.streams[topic], median(lags)
        text = (
            f"{stream.rate_hz:g} a second, {stream.drops} lost, last {stream.age_s} s ago, "
            f"stamped {1000 * lag_s:.0f} ms before it arrives"
        )
        early = lag_s < -MAX_LEAD_S and topic != RobotAudio.TOPIC
        remedy = "stamp it by `t` of `status`, or leave `t` out; send smaller chunks"
        yield Finding(topic, text, remedy if lag_s > MAX_LAG_S or early else None)


def _models(config: Config) -> Iterator[Finding]:
    for name in node_names(config):
        try:
            build_node(name, config)
        except InputError as error:
            yield Finding("models", str(error), f"correct the settings under `{name}`")
        else:
            yield Finding("models", f"{name} loads")


def _devices(config: Config) -> Iterator[Finding]:
    for name in asked_for(config):
        if problem := obstacle(name):
            yield Finding(name, problem, f"install it, or turn sensors.{name} off")
    if not obstacle("microphone"):
        from engaged.sensors.microphone import inputs, portaudio

        with portaudio() as audio:
            for device in inputs(audio):
                yield Finding("input device", f"{device.name!r}, up to {device.channels} channels")


@contextmanager
def _daemon(config_file: Path | None, needed: bool) -> Iterator[None]:
    command = [
        sys.executable,
        "-P",
        "-m",
        "engaged",
        "run",
        *(["-c", str(config_file)] if config_file else []),
    ]
    process = (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        if needed
        else None
    )
    try:
        yield
    finally:
        if process:
            process.terminate()
            process.wait()


def _listen(
    config: Config, client: Client, duration_s: float
) -> tuple[dict[str, list[Message]], dict[str, list[float]]]:
    heard, lags_s = defaultdict(list), defaultdict(list)
    give_up = time.perf_counter() + START_TIMEOUT_S
    while not (client.status() or {}).get("ready") and time.perf_counter() < give_up:
        time.sleep(0.1)
    with subscriber(config.bus.output, ["sensor."], config.bus.keys) as socket:
        until = time.perf_counter() + duration_s
        while time.perf_counter() < until:
            if socket.poll(100):
                message = decode(*socket.recv_multipart())
                heard[message.topic].append(message)
                lags_s[message.topic].append(
                    (client.clock.time_of(time.perf_counter()) or 0) - arrival_t(message)
                )
    return heard, lags_s


def _processes(health: Health) -> Iterator[Finding]:
    for name, node in health.nodes.items():
        notes = "".join(
            f", {key} {value}" for key, value in node.notes.items() if value is not None
        )
        if node.problem:
            section = f"sensors.{name}" if name in SENSORS else name
            yield Finding(name, node.problem, f"check it, and the settings under `{section}`")
        elif node.state != "running" or node.restarts or node.drops:
            text = f"{node.state}, restarted {node.restarts} times, dropped {node.drops} messages"
            yield Finding(name, text, "read the daemon's log; drops mean too little processor time")
        else:
            yield Finding(name, f"running{notes}")
    if health.refused:
        text = f"{health.refused} messages refused, the last since {health.last_refusal}"
        yield Finding("bus", text, "correct the publisher; docs/protocol.md has the rules")
    if health.recording_problem:
        yield Finding("recording", health.recording_problem, "make room, and start it again")


def _sound(messages: list[Message], config: Config) -> Iterator[Finding]:
    chunks = [message for message in messages if isinstance(message, Audio)]
    if not chunks:
        yield Finding("sound", "none arrives", "plug in a microphone, or publish sensor.audio")
        return
    samples = np.abs(
        np.concatenate([samples_of(c) for c in chunks if c.channels == chunks[0].channels])
    )
    layout = layout_of(config.microphone)
    for channel, column in enumerate(samples.T):
        level_db = 20 * np.log10(max(column.max(), 1e-6))
        text, remedy = f"channel {channel} peaks at {level_db:.0f} dB", None
        if channel == layout.reference_channel or channel not in (layout.channels or [channel]):
            text += ", and is not listened to"
        elif not column.any():
            text, remedy = (
                f"channel {channel} gives only zeros",
                "unmute it, or leave it out of microphone.channels",
            )
        elif level_db < QUIET_DB:
            remedy = "raise its gain, or talk during the check"
        elif np.mean(column > 0.99) > CLIPPED_SHARE:
            remedy = "lower its gain: a clipped echo cannot be cancelled"
        yield Finding("sound", text, remedy)


def _echo(published: bool, health: Health, config: Config) -> Iterator[Finding]:
    delay_s = health.nodes["voice"].notes.get("echo_delay_s")
    if config.microphone.is_echo_free:
        yield Finding("echo", "the microphone is declared free of the robot's voice")
    elif isinstance(delay_s, float):
        yield Finding(
            "echo", f"the reference works; it is heard {1000 * delay_s:.0f} ms after its stamp"
        )
    elif published or layout_of(config.microphone).reference_channel is not None:
        remedy = "have the robot talk during the check; stamps may be 100 ms late to 500 ms early"
        yield Finding("echo", "there is a reference, but no echo of it has been found", remedy)
    else:
        remedy = (
            "have the robot talk during the check, with a reference (docs/voice.md); "
            "or set microphone.echo_free"
        )
        yield Finding(
            "echo", "no reference arrives, so the robot would drown out the listener", remedy
        )


def _sight(messages: list[Message], duration_s: float) -> Iterator[Finding]:
    frames = [message for message in messages if isinstance(message, Heads)]
    if not frames:
        yield Finding("sight", "no head pose arrives", "plug in a camera, or publish sensor.head")
    elif frames[-1].blind:
        yield Finding("sight", "the picture is dark or frozen", "uncover the lens, or add light")
    elif len(frames) < MIN_FRAME_RATE_HZ * duration_s:
        text = f"only {len(frames) / duration_s:.0f} frames a second, too few for nods"
        yield Finding("sight", text, "add light, or lower sensors.camera.size_px")
    else:
        yield Finding("sight", f"heads in view: {len(frames[-1].heads)}")
