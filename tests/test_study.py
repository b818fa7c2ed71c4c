import csv
import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from msgspec.structs import replace

from engaged.monitor.comparison import compare
from engaged.protocol.wire import arrival_t, encode
from engaged.sessions.recording import SessionWriter
from engaged.sessions.results import Results
from engaged.sessions.turn_files import read_turns
from tests.harness import refusal, run
from tests.scripted import Played, frames, head, swing


def record(path, config, played, meta=None):
    with closing(SessionWriter(path, config, meta)) as writer:
        for message in played.messages:
            if message.topic != "tick":
                writer.write(encode(message), arrival_t(message))
    return path


@pytest.fixture(scope="module")
def sessions(tmp_path_factory, config):
    folder = tmp_path_factory.mktemp("sessions")
    pair = frames(
        16, lambda t: [head("=1+1", pitch=swing(t, 3)), head("<script>", yaw=50, at=(0.5, 0, 2))]
    )
    played = Played(config, [(1, 7), (8, 15)], pair, meta={"line": "@x"})
    for name in ("a", "b"):
        record(folder / f"{name}.mcap", config, played, {"condition": name})
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_table_has_a_row_for_each_turn_and_person_and_text_stays_text(sessions, tmp_path):
    run("export", sessions, "-o", tmp_path / "all.csv", "--jobs", 2)
    rows = rows_of(tmp_path / "all.csv")
    assert [(row["session"], row["turn"], row["person"], row["primary"]) for row in rows[:3]] == [
        ("a", "1", "'=1+1", "1"),
        ("a", "1", "<script>", "0"),
        ("a", "2", "'=1+1", "1"),
    ]
    assert (
        len(rows),
        rows[0]["meta_line"],
        rows[-1]["meta_condition"],
        rows[0]["laughter"],
        rows[0]["start_s"],
    ) == (8, "'@x", "b", "", "1.0")
    assert float(rows[0]["nod"]) > 0.5 > float(rows[1]["nod"])


def test_one_bad_file_does_not_stop_the_rest_and_options_score_again(sessions, tmp_path):
    shutil.copytree(sessions, tmp_path / "some")
    (tmp_path / "some/aa.mcap").write_text("not a session")
    assert "aa.mcap: is not an MCAP file" in refusal(
        "export", tmp_path / "some", "-o", tmp_path / "all.csv", "--character", "guide"
    )
    assert {(row["session"], row["character"]) for row in rows_of(tmp_path / "all.csv")} == {
        ("a", "guide"),
        ("b", "guide"),
    }


@pytest.mark.parametrize(
    ("form", "suffix", "tier"),
    [
        ("elan", ".eaf", None),
        ("textgrid", ".TextGrid", None),
        ("audacity", ".txt", "nod =1+1 1.00"),
    ],
)
def test_tiers_can_be_read_back(sessions, tmp_path, form, suffix, tier):
    run("export", sessions, "-o", tmp_path / "out", "--format", form)
    found = [turn[:2] for turn in read_turns(tmp_path / "out" / f"b{suffix}", tier, 600)]
    assert np.allclose(found, [(3, 4.3)] if tier else [(1, 7), (8, 15)], atol=0.5 if tier else 0)


def test_labels_without_behaviors_are_joined_from_the_sessions(sessions, tmp_path):
    (tmp_path / "labels.csv").write_text(
        "session,turn,annotator,engaged\na,1,x,1\na,2,x,0\nb.mcap,1,x,1\n"
    )
    options = ("train", "engagement", tmp_path / "labels.csv", "-o", tmp_path / "model.yaml")
    assert "labels.csv:2: the header lacks backchannel" in refusal(*options)
    assert "laughter was never sensed" in run(*options, "--sessions", sessions).stderr


@pytest.mark.parametrize("effect", [0, 0.15])
def test_the_comparison_is_not_fooled_by_turn_length(config, tmp_path, effect):
    (turn,), rng, studied = Played(config, [(0, 1)], frames(2)).turns, np.random.default_rng(0), []
    for number in range(16):
        wordy, own = number % 2, rng.normal(0, 0.02)
        lengths_s = rng.uniform(3, 12, 30) + 6 * wordy
        scores = 0.2 * np.log1p(lengths_s) + effect * wordy + rng.normal(own, 0.05, 30)
        turns = [
            replace(turn, end=end, score=score)
            for end, score in zip(lengths_s, scores, strict=True)
        ]
        studied.append(Results(tmp_path, {"style": ["terse", "wordy"][wordy]}, 0, turns))
    terse, wordy = compare(studied, "style")
    assert wordy.mean_score - terse.mean_score > effect + 0.08
    low, high = wordy.difference_interval
    assert effect - 0.07 < low < effect < high < effect + 0.07


def test_the_evaluation_sets_labelled_behaviors_against_detected_ones(sessions, tmp_path):
    """The annotators saw a nod in the second turn, and the detector in the first."""
    rows = ["session,turn,annotator,backchannel,laughter,nod,gaze,engaged"]
    for name in "abc":
        shutil.copy(sessions / "a.mcap", tmp_path / f"{name}.mcap")
        rows += [f"{name},{nod + 1},{who},0,0,{nod},0,{nod}" for nod in (0, 1) for who in "xy"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    said = run("evaluate", "engagement", tmp_path / "labels.csv", "--sessions", tmp_path, "--json")
    labelled, detected = json.loads(said.stdout)["labelled against detected behaviors"]
    assert (labelled["accuracy"], detected["accuracy"]) == (1, 0)
