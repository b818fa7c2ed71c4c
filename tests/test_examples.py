import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

from engaged.bridges.levels import Level, Leveller
from engaged.media import read_mono
from tests.scripted import frames, head, room, write_pose

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_guide_talks_through_a_backchannel_stops_when_interrupted_and_leaves_a_dull_subject(
    daemon, data, program, tmp_path
):
    program("espeak-ng")
    calls = data / "audio/human-agent-calls/audio"
    interruption = read_mono(calls / "01-hard-interruption_user.flac")[32_000:60_000]
    agreement = read_mono(data / "audio/emogator" / "audio/000024-04-1.flac")
    soundfile.write(tmp_path / "visitor.wav", room(40, {3: agreement, 7.5: interruption}), 16_000)
    pose = write_pose(tmp_path / "visitor.csv", frames(40, lambda t: [head(yaw=50 * (t > 10))]))
    files = ("--audio", tmp_path / "visitor.wav", "--pose", pose, "--echo-free")
    running = daemon(
        "replay",
        "--live",
        *files,
        turns={"source": "client", "deadline_s": 0.4},
        engagement={"threshold": 0.25},
    )
    command = [
        sys.executable,
        EXAMPLES / "guide_robot.py",
        "--silent",
        *(running.bus[n] for n in ("control", "output", "input")),
    ]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    expected = [
        "guide: This clock",
        "(heard a backchannel",
        "guide: The first time",
        "(interrupted",
        "guide: Its wheels",
        "(engagement is 0.",
        "guide: Over here",
    ]
    assert [line[: len(start)] for line, start in zip(said, expected, strict=False)] == expected


def test_the_cpp_client_compiles_and_gets_a_score(daemon, program, tmp_path):
    if not all(Path("/usr/include", name).exists() for name in ("zmq.h", "msgpack.hpp")):
        pytest.skip("needs the headers of libzmq and msgpack-cxx")
    options = [
        "-std=c++17",
        "-DMSGPACK_NO_BOOST",
        "-Wall",
        "-Werror",
        "-lzmq",
        "-o",
        tmp_path / "client",
    ]
    subprocess.run([program("c++"), EXAMPLES / "client.cpp", *options], check=True)
    running = daemon()
    running.feed()
    said = subprocess.run(
        [tmp_path / "client", running.bus["control"]], capture_output=True, text=True, check=True
    ).stdout
    assert float(said.removeprefix("score ")) == pytest.approx(
        running.ask("result")["engagement"]["score"], abs=1e-5
    )


def test_ros_levels_change_only_for_a_clear_and_lasting_difference():
    leveller, scores = Leveller(), [0.2, 0.52, 0.6, 0.3, 0.6, 0.6, 0.6, 0.48, 0.4, 0.4, 0.4, None]
    levels = [leveller.push(t, score, 0.5) for t, score in enumerate(scores)]
    assert levels == [1, 1, 2, 1, 2, 2, Level.ENGAGED, 3, 4, 4, Level.DISENGAGED, Level.UNKNOWN]
