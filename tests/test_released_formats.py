"""Files of each released format must open, whole, for good. Add to these; never replace them."""

from pathlib import Path

import pytest

from engaged.engagement.model import Model
from engaged.engagement.model_file import read_model
from engaged.monitor.journal import Journals
from engaged.sessions.results import recorded_results
from engaged.training.engagement.labels import read_labels
from tests.harness import replay

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1"


def test_a_session_opens_and_replays():
    recorded = recorded_results(FORMAT_1 / "session.mcap")
    assert recorded.meta == {"participant": "synthetic", "condition": "fixture"}
    assert [turn.meta for turn in recorded.turns] == [{"line": 1}, {"line": 2}]
    replayed = replay(FORMAT_1 / "session.mcap")
    assert [(turn["start"], turn["end"]) for turn in replayed] == [
        (turn.start, turn.end) for turn in recorded.turns
    ]
    assert all(turn["degraded"] == {} and turn["present"] for turn in replayed)


def test_a_model_gives_the_scores_it_gave():
    model = Model(read_model(FORMAT_1 / "model.yaml"))
    assert model.observer("a00").score([0.9, 0, None, 1], previous=0.8)[0] == pytest.approx(
        0.8898, abs=1e-4
    )
    assert model.observer({"extraversion": 6}).score([0, 0, 0, 0])[0] == pytest.approx(
        0.2100, abs=1e-4
    )


def test_labels_and_journals_are_read_whole(config, tmp_path):
    labels = read_labels(FORMAT_1 / "labels.csv", config)
    assert (len(labels), labels.engaged.sum()) == (220, 144)
    (tmp_path / "journals").mkdir()
    (tmp_path / "journals/ann.jsonl").write_bytes((FORMAT_1 / "journal.jsonl").read_bytes())
    Journals(tmp_path).write_tables()
    assert (tmp_path / "labels.csv").read_text("utf-8-sig").split()[1:] == [
        "session.mcap,1,Ann,1",
        "session.mcap,2,Ann,0",
    ]
