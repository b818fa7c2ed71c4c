import json

import numpy as np
import pytest
import soundfile

from engaged.bundled import DEMO_SESSION
from engaged.sessions.audio import samples_of
from engaged.sessions.recording import read_messages
from tests.harness import refusal, replay, run, settings_file
from tests.scripted import frames, head, swing, write_pose


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """The demo's first two turns, with the robot on channel 0 and the microphone on channel 1."""
    path = tmp_path_factory.mktemp("call") / "call.flac"
    channels = [
        np.concatenate(
            [samples_of(m) for _, m in read_messages(DEMO_SESSION, (topic,)) if m.t < 28.5]
        )
        for topic in ("sensor.robot_audio", "sensor.audio")
    ]
    soundfile.write(path, np.hstack(channels), 16_000)
    return path


def test_a_real_meeting_and_real_pose_replay_together(data, tmp_path):
    (tmp_path / "turns.csv").write_text(
        "start_s,end_s\n" + "".join(f"{t},{t + 12}\n" for t in range(0, 90, 15))
    )
    audio, pose = (
        data / "audio/ami-es2004a/audio/ES2004a_0948_mix.flac",
        data / "pose/uci-gfe-kinect/b_affirmative.csv.gz",
    )
    turns = replay(
        "--audio", audio, "--pose", pose, "--turns", tmp_path / "turns.csv", "--echo-free"
    )
    assert [turn["start"] for turn in turns] == list(range(0, 90, 15))
    assert all(0 < turn["score"] < 1 for turn in turns)
    assert turns[1]["behaviors"]["nod"] > 0.5
    assert turns[-1]["behaviors"]["nod"] is None


def test_turns_come_from_the_robots_channel_flat_out_and_live(call, tmp_path):
    options = ("--audio", call, "--robot-channel", 0, "-c", settings_file(tmp_path)[0])
    assert "taken from the robot's audio" in run("replay", *options).stderr
    written = [(turn["start"], turn["end"]) for turn in replay("--demo")[:2]]
    for turns in (replay(*options), replay(*options, "--live", "--speed", 4)):
        assert np.allclose([(turn["start"], turn["end"]) for turn in turns], written, atol=0.25)
        assert turns[0]["behaviors"]["backchannel"] > 0.5


def test_without_turns_or_a_robot_there_are_windows_and_an_offset_moves_a_file(tmp_path):
    pose = write_pose(tmp_path / "pose.csv", frames(25, lambda t: [head(pitch=swing(t, 12))]))
    assert "windows of 15 s" in run("replay", "--pose", pose).stderr
    for offset, nodded in (("pose=0", [True, False]), ("pose=5,5", [False, True])):
        assert [
            turn["behaviors"]["nod"] > 0.5 for turn in replay("--pose", pose, "--offset", offset)
        ] == nodded


def test_json_is_all_that_goes_to_standard_output(call):
    messages = [
        json.loads(line)
        for line in run(
            "replay", "--audio", call, "--robot-channel", 0, "--json"
        ).stdout.splitlines()
    ]
    assert {message["topic"].split(".")[0] for message in messages} == {
        "turn",
        "event",
        "behavior",
        "engagement",
    }
    assert all(message["v"] == 1 and 0 <= message["t"] < 33 for message in messages)


def test_bad_input_is_one_line_and_leaves_no_file(call, tmp_path):
    (tmp_path / "pose.csv").write_text("t_s,yaw_deg,pitch_deg,roll_deg\n0,0,0,0\n1,x,0,0\n")
    assert "pose.csv:3: yaw_deg is 'x'" in refusal(
        "replay", "--pose", tmp_path / "pose.csv", "--record", tmp_path / "out.mcap"
    )
    assert "cannot be read as sound" in refusal("replay", "--audio", tmp_path / "pose.csv")
    assert "not an MCAP file" in refusal("replay", call)
    assert "No such file" in refusal("replay", "--audio", tmp_path / "absent.wav")
    assert "has no channel 2" in refusal("replay", "--audio", call, "--listener-channel", 2)
    assert not (tmp_path / "out.mcap").exists()
