"""Each command from start to exit: wall time, processor time and peak memory."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import material
from engaged.training.engagement.simulation import simulate_labels
from tests.harness import COMMAND


def timed(case: str, *arguments: object, minutes: float | None = None) -> dict:
    started, peak_mb = time.perf_counter(), 0.0
    before = os.times()
    process = psutil.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak_mb = max(peak_mb, process.memory_info().rss / 1e6)
        time.sleep(0.005 if time.perf_counter() - started < 2 else 0.05)
    wall_s, after = time.perf_counter() - started, os.times()
    if process.returncode:
        raise RuntimeError(f"{case}: exit status {process.returncode}")
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    speed = {"times_real_time": round(60 * minutes / wall_s)} if minutes else {}
    return {
        "case": case,
        "wall_s": round(wall_s, 2),
        "cpu_s": round(cpu_s, 2),
        "peak_mb": round(peak_mb),
        **speed,
    }


def replays(folder: Path, long_minutes: float) -> Iterator[dict]:
    heard, played = material.sound()
    meeting = ("--audio", material.MEETING, "--pose", material.POSE, "--echo-free")
    yield timed("a 16-minute meeting and pose", "replay", *meeting, minutes=16)
    for minutes in (1, long_minutes):
        audio = ("--audio", material.write_sound(folder / "heard.wav", heard, minutes))
        robot = ("--robot-audio", material.write_sound(folder / "played.wav", played, minutes))
        turns = ("--turns", material.write_turns(folder / "turns.csv", minutes))
        pose = ("--pose", material.write_pose(folder / "pose.csv", minutes, 1))
        session = folder / f"{minutes}.mcap"
        yield timed(
            f"{minutes:g} min with echo and pose, recorded",
            "replay",
            *audio,
            *robot,
            *pose,
            *turns,
            "--record",
            session,
            minutes=minutes,
        )
        if minutes == 1:
            yield timed("that session", "replay", session, minutes=minutes)
        yield timed("its export", "export", session, "-o", folder / f"{minutes}.csv")
    for minutes, people in ((1, 1), (1, 6), (long_minutes / 6, 6)):
        pose = ("--pose", material.write_pose(folder / "pose.csv", minutes, people))
        yield timed(f"{minutes:g} min of pose, {people} in view", "replay", *pose, minutes=minutes)
    yield timed(
        "1 min of 720p video",
        "replay",
        "--video",
        material.write_video(folder / "face.mp4", 60),
        minutes=1,
    )


def study(folder: Path) -> Iterator[dict]:
    yield timed("--help", "--help")
    heard, played = material.sound()
    inputs = {
        "--audio": material.write_sound(folder / "heard.wav", heard, 20),
        "--robot-audio": material.write_sound(folder / "played.wav", played, 20),
        "--pose": material.write_pose(folder / "pose.csv", 20, 1),
        "--turns": material.write_turns(folder / "turns.csv", 20),
    }
    (sessions := folder / "sessions").mkdir()
    arguments = [part for pair in inputs.items() for part in pair]
    yield timed(
        "20 min with echo and pose, recorded",
        "replay",
        *arguments,
        "--record",
        sessions / "0.mcap",
        minutes=20,
    )
    for number in range(1, 30):
        shutil.copy(sessions / "0.mcap", sessions / f"{number}.mcap")
    yield timed("report of 30 such sessions", "report", sessions, "-o", folder / "report.html")
    yield timed("export of them", "export", sessions, "-o", folder / "all.csv")
    shutil.rmtree(sessions)
    for count in (20, 2000):
        simulate_labels(labels := folder / f"labels-{count}.csv", 0, count)
        yield timed(
            f"fit to {110 * count:,} labels",
            "train",
            "engagement",
            labels,
            "-k",
            4,
            "-o",
            folder / f"{count}.yaml",
        )
    labels = folder / "labels-20.csv"
    yield timed(
        "fit to 2,200, choosing K", "train", "engagement", labels, "-o", folder / "chosen.yaml"
    )
    yield timed("evaluation of 2,200", "evaluate", "engagement", labels)
