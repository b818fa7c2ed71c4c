import csv
import gzip
import math
from itertools import product

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from engaged.engagement.model import PRIOR, load_model
from engaged.errors import InputError
from tests.scripted import Played, frames, head, room, sound

FILE = yaml.safe_load(PRIOR.read_text())
PATTERNS = [bits[::-1] for bits in product((0, 1), repeat=4)]


def brute_force(behaviors, theta):
    known = [m for m, p in enumerate(behaviors) if p is not None]
    total = 0
    for index, bits in enumerate(PATTERNS):
        alike = [n for n, other in enumerate(PATTERNS) if all(other[m] == bits[m] for m in known)]
        share = FILE["pattern_frequencies"][index] / sum(
            FILE["pattern_frequencies"][n] for n in alike
        )
        p = share * math.prod(behaviors[m] if bits[m] else 1 - behaviors[m] for m in known)
        total += p * sum(
            weight * phi[index] for weight, phi in zip(theta, FILE["phi"], strict=True)
        )
    return total


@given(
    st.lists(st.none() | st.floats(0, 1), min_size=4, max_size=4),
    st.sampled_from(list(FILE["theta"])),
)
def test_the_score_is_the_sum_over_all_patterns(config, behaviors, role):
    score, _ = load_model(config).observer(role).score(behaviors)
    expected = (
        None
        if behaviors == [None] * 4
        else pytest.approx(brute_force(behaviors, FILE["theta"][role]))
    )
    assert score == expected


def test_a_result_carries_the_score_of_its_own_behaviors(config):
    (turn,) = Played(config, [(1, 11)], frames(12), sound(room(12))).turns
    assert turn.score == pytest.approx(
        brute_force(list(turn.behaviors.values()), FILE["theta"]["default"])
    )
    assert (turn.model.name, turn.model.fitted, turn.short) == ("prior", False, False)


def test_no_behavior_lowers_the_prior():
    phi = np.array(FILE["phi"])
    for index, bit in product(range(16), range(4)):
        assert (phi[:, index | 1 << bit] >= phi[:, index]).all()


def test_the_priors_frequencies_are_amis(data):
    with gzip.open(data / "labels/ami-behaviours/listener_turns.tsv.gz", "rt") as file:
        rows = [
            [int(row[n]) for n in ("backchannel", "laugh", "nod", "gaze")]
            for row in csv.DictReader(file, delimiter="\t")
        ]
    counted = np.bincount(np.array(rows) @ [1, 2, 4, 8]) / len(rows)
    assert FILE["pattern_frequencies"] == pytest.approx(counted, abs=1e-4)


def test_a_sensor_that_stops_mid_turn_is_unknown_and_an_empty_room_is_not(config):
    (stopped,) = Played(config, [(1, 11)], frames(4), sound(room(12))).turns
    assert stopped.behaviors["nod"] is stopped.behaviors["gaze"] is None
    assert set(stopped.degraded) == {"nod", "gaze"}
    (empty,) = Played(config, [(1, 11)], frames(12, lambda t: []), sound(room(12))).turns
    assert (empty.behaviors["nod"], empty.behaviors["gaze"], empty.present, empty.degraded) == (
        0,
        0,
        False,
        {},
    )
    assert empty.score < stopped.score


def test_with_nothing_sensed_the_score_is_unknown(config):
    (turn,) = Played(config, [(1, 3)], sound(np.zeros(64_000))).turns
    assert (turn.score, turn.engaged, turn.present, turn.short) == (None, None, None, True)
    assert "zeros" in turn.degraded["laughter"]


def test_recent_listening_spans_turns(config):
    played = Played(config, [(0, 7), (9, 16)], frames(17, lambda t: [head(yaw=60 * (7 < t < 9))]))
    assert played.turns[1].behaviors["gaze"] < 0.1
    assert played.results("recent")[-1].behaviors["gaze"] > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"engagement": {"character": "gide"}}, "did you mean 'guide'"),
        ({"engagement": {"character": [1, 0]}}, "needs 4 weights"),
        ({"engagement": {"character": {"openness": 3}}}, "without Big Five"),
        ({"gaze": {"sustained_s": 5}}, "gaze.sustained_s was 10 and is now 5"),
    ],
)
def test_settings_that_do_not_fit_the_model_are_refused(config, change, message):
    with pytest.raises(InputError, match=message):
        Played(config.changed(**change), [(0, 1)])
