"""Each trainer on a little data: it runs, and the daemon's own nodes can use what it writes."""

import json

import numpy as np
import pytest
import soundfile
import torch

from engaged.sessions.tables import Table
from engaged.training.motion.nod_timing import evaluate_nod_timing, read_listening
from engaged.training.voice.examples import Example
from engaged.training.voice.labeller import ctc_loss
from tests.harness import refusal, replay, run, settings_file
from tests.scripted import Played, frames, head


@pytest.fixture(scope="module")
def own_corpus(data, tmp_path_factory):
    """As a user might have it: a label for each file, with no times."""
    folder, lines = tmp_path_factory.mktemp("corpus"), ["File;Label;Speaker"]
    for corpus, step in (("emogator", 12), ("speech-commands", 25)):
        for row in list(Table(data / "audio" / corpus / "labels.tsv", ("file", "label")))[::step]:
            lines.append(
                f"{data / 'audio' / corpus / row.text('file')};"
                f"{row.text('label').title()};{row.text('speaker')}"
            )
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def test_the_voice_model_is_tuned_on_a_users_folder_and_evaluated(own_corpus, tmp_path):
    run(
        "train", "voice", own_corpus, "--from", "shipped", "--hours", 0.05, "-o", tmp_path / "tuned"
    )
    tables = json.loads(
        run("evaluate", "voice", own_corpus, "--model", tmp_path / "tuned", "--json").stdout
    )
    laughter = next(row for row in tables["by turn"] if row["behavior"] == "laughter")
    assert laughter["f1_interval"][0] <= laughter["f1"] <= laughter["f1_interval"][1]
    assert laughter["f1"] > 0.7


@pytest.mark.parametrize("method", ["whisper", "log-mel", "prosody-forest", "prosody-network"])
def test_each_voice_detector_trains_and_then_serves(own_corpus, tmp_path, method):
    start = () if method == "whisper" else ("--from", "shipped")
    run(
        "train",
        "voice",
        own_corpus,
        *start,
        "--method",
        method,
        "--hours",
        0.01,
        "-o",
        tmp_path / "own",
    )
    ours, theirs = (
        replay("--demo")[0],
        replay("--demo", "-c", settings_file(tmp_path, voice={"model": "own"})[0])[0],
    )
    assert theirs["behaviors"]["backchannel"] != ours["behaviors"]["backchannel"]
    assert theirs["evidence"]["backchannel"]["coverage"] == 1


def test_an_unknown_label_is_refused_before_any_work(tmp_path):
    (tmp_path / "labels.csv").write_text("file,label\na.wav,laugh\n")
    assert "labels.csv:2: unknown label 'laugh'; did you mean 'laughter'" in refusal(
        "train", "voice", tmp_path, "-o", tmp_path / "out"
    )
    assert not (tmp_path / "out").exists()


def test_the_held_ctc_loss_has_the_right_gradient():
    allowed, excused = np.zeros((2, 6, 4), bool)
    allowed[1:4, 1] = excused[4:, 3] = True
    batch = [Example(np.zeros((6, 1)), [1], allowed, excused)]
    logits = torch.randn(
        6, 1, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True
    )
    assert torch.autograd.gradcheck(lambda values: ctc_loss(values.log_softmax(-1), batch), logits)


def test_the_nod_model_trains_and_is_evaluated_beside_its_baselines(data, tmp_path):
    people = (
        data / "pose/uci-gfe-kinect",
        data / "pose/nodding-pigeon-webcam",
        "--hold-out",
        "pigeon_01",
    )
    run("train", "nod", *people, "--hours", 1.5, "-o", tmp_path / "nod.onnx")
    tables = json.loads(
        run(
            "evaluate",
            "nod",
            *people,
            "-c",
            settings_file(tmp_path, nod={"model": "nod.onnx"})[0],
            "--json",
        ).stdout
    )
    f1 = {row["method"]: row["f1"] for row in tables["by turn"] if row["nods"] == "as recorded"}
    assert set(f1) == {"LSTM", "SVM", "network, 1 layer", "network, 2 layers", "band-pass rule"}
    assert f1["LSTM"] > 0.6


def test_motion_follows_the_columns_of_its_data_and_learns_from_them(config, tmp_path):
    """These listeners smile when their speaker does."""
    rng, times = np.random.default_rng(0), np.arange(0, 40, 1 / 30)
    for pair in "ab":
        smile = 1 + np.sin(times * rng.uniform(0.5, 1))
        for role, more in (("speaker", "gaze_angle_x"), ("listener", "lean_x")):
            table = np.c_[times, rng.normal(0, 1, (len(times), 3)), smile, 0 * smile]
            np.savetxt(
                tmp_path / f"{pair}-{role}.csv",
                table,
                "%.3f",
                ",",
                header=f"t_s,yaw_deg,pitch_deg,roll_deg,AU12_r,{more}",
                comments="",
            )
        soundfile.write(tmp_path / f"{pair}.wav", rng.normal(0, 0.01, 40 * 16_000), 16_000)
    (tmp_path / "pairs.csv").write_text(
        "speaker,listener,audio\n"
        + "".join(f"{p}-speaker.csv,{p}-listener.csv,{p}.wav\n" for p in "ab")
    )
    run("train", "motion", tmp_path, "--epochs", 1, "-o", tmp_path / "own.onnx")

    def smile_at(theirs):
        heads = frames(6, lambda t: [head()])
        for frame in heads:
            frame.heads[0].face = {"au12_r": theirs}
        motions = Played(
            config.changed(motion={"enabled": True, "model": str(tmp_path / "own.onnx")}),
            [(5.5, 6)],
            heads,
        ).on("robot.motion")
        assert set(motions[0].face) == {"au12_r", "lean_x"}
        return np.mean([motion.face["au12_r"] for motion in motions[60:150]])

    assert smile_at(2) > smile_at(0) + 0.5


def test_nod_timing_beats_chance_on_meetings_left_out(data):
    assert (
        evaluate_nod_timing(list(read_listening(data / "labels/ami-behaviours")))["ratio_interval"][
            0
        ]
        > 1
    )
