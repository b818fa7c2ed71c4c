"""Hours of session time through the real processes, at speed, with processes killed and frozen.

The input is the synthetic demo over and over, from a sound card that runs 100 ppm fast. The middle
half has no faults, since a restart would hide a leak.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

import msgpack
import numpy as np
import psutil
import zmq
from msgspec.structs import replace

from engaged.bundled import DEMO_SESSION
from engaged.config import load_config
from engaged.protocol.messages import Audio, RobotAudio
from engaged.protocol.wire import arrival_t, encode
from engaged.sessions.recording import SessionWriter, read_messages
from tests.harness import Daemon

DRIFT = 100e-6
CHUNKS_JOINED = 5
MAX_GROWTH = 0.1
MAX_DRIFT_S = 0.05
NODES = ("voice", "nod", "gaze", "engagement")


def write_session(path: Path, hours: float) -> tuple[int, float]:
    """Returns the number of turns, and the length of one round on the daemon's clock."""
    found = defaultdict(list)
    for _, message in read_messages(
        DEMO_SESSION, (Audio.TOPIC, RobotAudio.TOPIC, "sensor.head", "turn.start", "turn.end")
    ):
        found[message.topic].append(message)
    once = [*found["sensor.head"][::2], *found["turn.start"], *found["turn.end"]]
    whole = len(found[Audio.TOPIC]) // CHUNKS_JOINED * CHUNKS_JOINED - CHUNKS_JOINED
    for chunks in (found[Audio.TOPIC], found[RobotAudio.TOPIC]):
        once += [
            replace(chunks[at], pcm=b"".join(c.pcm for c in chunks[at : at + CHUNKS_JOINED]))
            for at in range(0, whole, CHUNKS_JOINED)
        ]
    round_s, per_round = whole / 50, len(found["turn.start"])
    once = sorted((message for message in once if message.t < round_s), key=arrival_t)
    rounds = round(hours * 3600 / round_s)
    with closing(SessionWriter(path, load_config())) as writer:
        for number, message in ((n, message) for n in range(rounds) for message in once):
            fields = (
                {"turn": message.turn + number * per_round}
                if hasattr(message, "turn")
                else {"seq": None}
            )
            moved = replace(message, t=(message.t + number * round_s) * (1 - DRIFT), **fields)
            writer.write(encode(moved), arrival_t(moved))
    return rounds * per_round, round_s * (1 - DRIFT)


def soak(folder: Path, hours: float, speed: float) -> dict:
    turns, round_s = write_session(folder / "soak.mcap", hours)
    command = ("replay", folder / "soak.mcap", "--live", "--speed", speed)
    rng, answers, degraded, faults = np.random.default_rng(0), Counter(), [], 0
    memory_mb, onsets = [], []
    with closing(Daemon(folder, *command, wait=False, turns={"deadline_s": 0.3})) as daemon:
        bus = daemon.socket(zmq.SUB, "output")
        for topic in ("engagement.turn", "event.backchannel", "health"):
            bus.subscribe(topic)
        while bus.poll(1000) or daemon.process.poll() is None:
            if not bus.poll(0):
                continue
            topic, payload = bus.recv_multipart()
            message = msgpack.unpackb(payload)
            progress = message["t"] / (hours * 3600)
            calm = 0.25 < progress < 0.75
            if topic == b"engagement.turn":
                answers[message["turn"]] += 1
                degraded += [bool(message["degraded"])] * (calm and progress > 0.3)
            elif topic == b"event.backchannel":
                onsets += [message["start"] % round_s] * (calm and progress > 0.3)
            elif calm and progress > 0.3:
                pids = [daemon.process.pid, *(message["nodes"][name]["pid"] for name in NODES)]
                memory_mb.append(
                    sum(psutil.Process(pid).memory_full_info().pss for pid in pids) / 1e6
                )
            elif (
                not calm
                and 0 < progress < 0.99
                and rng.random() < 0.15
                and (pid := message["nodes"][rng.choice(NODES)]["pid"])
            ):
                with suppress(ProcessLookupError):
                    os.kill(pid, rng.choice([signal.SIGKILL, signal.SIGSTOP]))
                    faults += 1
    first = [onset for onset in onsets if abs(onset - onsets[0]) < 2]  # The same sound, each round.
    early_mb, late_mb = (float(np.median(part)) for part in np.array_split(memory_mb, 10)[::9])
    early_s, late_s = (float(np.median(part)) for part in np.array_split(first, 10)[::9])
    return {
        "hours": hours,
        "faults": faults,
        "turns": turns,
        "answered_once": sum(answers[turn] == 1 for turn in range(1, turns + 1)),
        "degraded_share_without_faults": round(float(np.mean(degraded)), 4),
        "memory_mb": [round(early_mb), round(late_mb)],
        "drift_s": round(late_s - early_s, 4),
        "status": daemon.process.returncode,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--speed", type=float, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = soak(Path(scratch), options.hours, options.speed)
    print(json.dumps(result))
    flat = result["memory_mb"][1] <= (1 + MAX_GROWTH) * result["memory_mb"][0]
    sys.exit(
        not (
            flat
            and result["answered_once"] == result["turns"]
            and abs(result["drift_s"]) < MAX_DRIFT_S
            and not result["status"]
        )
    )
