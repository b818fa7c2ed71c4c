import resource
import time
from pathlib import Path

import msgpack
import pytest
from mcap.reader import make_reader

from engaged.sessions.recording import read_messages, read_metadata
from engaged.sessions.results import recorded_results
from tests.harness import refusal, replay, run, until


def test_a_live_recording_replays_to_the_same_results_and_other_tools_read_it(daemon, tmp_path):
    path = tmp_path / "session.mcap"
    running = daemon("run", "--record", path)
    running.feed()
    live = [running.turn(1.2, meta={"n": n}) for n in range(2)]
    running.stop()
    for then, now in zip(live, replay(path), strict=True):
        assert (now["meta"], now["start"], now["end"]) == (then["meta"], then["start"], then["end"])
        assert now["behaviors"] == pytest.approx(then["behaviors"], abs=1e-3)
    assert "all 2 turns are as recorded" in run("replay", path, "--check").stderr
    assert (
        "turn 1: score was"
        in run(
            "replay", path, "--check", "--character", "guide", "--tolerance", 0.001, status=1
        ).stderr
    )
    with path.open("rb") as file:
        found = make_reader(file).iter_messages(topics=["engagement.turn"])
        assert [msgpack.unpackb(message.data) for _, _, message in found] == live
    assert "never overwritten" in refusal("replay", "--demo", "--record", path)


def test_requests_record_inside_the_folder_and_overwrite_nothing(daemon, tmp_path):
    running = daemon(recording={"folder": "out", "sensors": False})
    running.feed()
    assert not (tmp_path / "out").exists()
    paths = []
    for _ in range(2):
        paths.append(
            Path(running.ask("record.start", name="../../p01", meta={"condition": "a"})["file"])
        )
        running.turn(0.3)
        running.ask("record.stop")
    running.stop()
    assert paths == [tmp_path / "out/p01.mcap", tmp_path / "out/p01-2.mcap"]
    assert read_metadata(paths[0])["meta"] == {"condition": "a"}
    assert len(recorded_results(paths[0]).turns) == 1
    assert not list(read_messages(paths[0], ("sensor.audio", "sensor.head")))


def test_what_a_killed_daemon_recorded_replays(daemon, tmp_path):
    running = daemon("run", "--record", tmp_path / "cut.mcap")
    running.feed()
    live = running.turn(1)
    time.sleep(1)
    running.process.kill()
    running.process.wait()
    assert replay(tmp_path / "cut.mcap")[0]["behaviors"] == pytest.approx(
        live["behaviors"], abs=1e-3
    )


def test_a_full_disk_stops_the_recording_loudly_and_not_the_scoring(daemon, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    running = daemon("run", "--record", tmp_path / "full.mcap", popen={"preexec_fn": small_disk})
    running.feed()
    assert "has stopped" in until(lambda: running.ask("status")["recording_problem"])
    assert running.turn()["score"] is not None
    assert "Scoring goes on" in running.log


def test_a_long_recording_rotates_and_stops_at_its_cap(daemon, tmp_path):
    running = daemon(
        "run", "--record", tmp_path / "long.mcap", recording={"rotate_mb": 0.02, "max_mb": 0.06}
    )
    running.feed()
    assert "max_mb" in until(lambda: running.ask("status")["recording_problem"])
    running.stop()
    parts = sorted(tmp_path.glob("long*.mcap"))
    numbers = sorted(m.seq for path in parts for _, m in read_messages(path, ("sensor.audio",)))
    assert len(parts) > 1
    assert numbers == list(range(numbers[0], numbers[-1] + 1))
