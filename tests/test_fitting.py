import json
import math
import subprocess
import sys
from itertools import islice, product
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from engaged.engagement.model import PRIOR, Model
from engaged.engagement.model_file import TRAITS, read_model
from engaged.errors import InputError
from engaged.training.engagement.agreement import kappas
from engaged.training.engagement.fit import fit_model
from engaged.training.engagement.labels import read_labels
from engaged.training.engagement.paper import collapsed_gibbs
from engaged.training.engagement.priors import Prior
from engaged.training.engagement.sampler import sample
from engaged.training.engagement.simulation import simulate_labels
from tests.harness import refusal, replay, run
from tests.scripted import Played, frames, head

HEADER = "session,turn,annotator,backchannel,laughter,nod,gaze,engaged\n"
TINY = np.array([[[0, 4], [1, 1]], [[3, 0], [0, 2]]])


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    return path, simulate_labels(path, seed=0)


def scores_of(file):
    return np.array([theta for name, theta in file.theta.items() if name[1].isdigit()]) @ file.phi


def exact_scores(counts, characters=2):
    """The posterior mean of each score, summed over every way to give each label a character."""
    labels = [cell for cell in np.ndindex(counts.shape) for _ in range(counts[cell])]
    total, mean = 0, 0
    for chosen in product(range(characters), repeat=len(labels)):
        mixes, views = np.ones((2, characters)), np.ones((characters, 2, 2))
        for (annotator, pattern, engaged), k in zip(labels, chosen, strict=True):
            mixes[annotator, k] += 1
            views[k, pattern, engaged] += 1
        rows = [*mixes, *views.reshape(-1, 2)]
        weight = math.prod(math.prod(map(math.gamma, row)) / math.gamma(row.sum()) for row in rows)
        total += weight
        mean += (
            weight
            * (mixes / mixes.sum(axis=1, keepdims=True))
            @ (views[..., 1] / views.sum(axis=2))
        )
    return mean / total


def test_both_samplers_agree_with_exact_enumeration():
    exact, rng = exact_scores(TINY), np.random.default_rng(0)
    by_cells = (
        sample(np.stack([TINY] * 60), Prior.uniform(2, 2), 900, rng, kept=600).scores().mean(axis=0)
    )
    by_labels = np.mean(
        [theta @ phi for theta, phi, _ in islice(collapsed_gibbs(TINY, 2, 12_000, rng), 100, None)],
        axis=0,
    )
    assert np.ptp(exact) > 0.15
    assert by_cells == pytest.approx(exact, abs=0.01)
    assert by_labels == pytest.approx(exact, abs=0.01)


def test_the_default_beats_the_papers_estimator_and_its_intervals_cover(simulated, config):
    path, truth = simulated
    labels = read_labels(path, config)
    ours, papers = fit_model(labels, 4), fit_model(labels, 4, as_in_paper=True)
    our_error, their_error = (
        np.sqrt(np.mean((scores_of(it) - truth) ** 2)) for it in (ours, papers)
    )
    assert our_error < 0.075 < their_error
    low, high = np.array(
        [[band.low[0], band.high[0]] for band in map(ours.intervals.annotators.get, ours.theta)]
    ).swapaxes(0, 1)
    assert 0.8 < np.mean((low <= truth) & (truth <= high)) < 0.99


def test_the_command_reproduces_chooses_k_and_its_model_scores(simulated, tmp_path):
    for name in ("first", "second"):
        assert (
            "R-hat"
            in run(
                "train", "engagement", simulated[0], "-o", tmp_path / f"{name}.yaml", "--seed", 3
            ).stderr
        )
    assert (tmp_path / "first.yaml").read_text() == (tmp_path / "second.yaml").read_text()
    assert len(read_model(tmp_path / "first.yaml").phi) > 1
    assert "never overwritten" in refusal(
        "train", "engagement", simulated[0], "-o", tmp_path / "first.yaml"
    )
    turn = replay("--demo", "--model", tmp_path / "first.yaml", "--character", "a03")[0]
    assert turn["model"] == {"name": "first", "character": "a03", "threshold": 0.5, "fitted": True}
    assert turn["interval"][0] < turn["score"] < turn["interval"][1]


def test_fifty_turns_of_one_annotator_adjust_the_prior_and_unseen_patterns_follow(tmp_path, config):
    """This annotator cares for nods alone, and never sees a laugh."""
    rows = (f"s,{turn},ann,0,0,{turn % 2},{turn // 2 % 2},{turn % 2}\n" for turn in range(50))
    (tmp_path / "few.csv").write_text(HEADER + "".join(rows))
    prior = Model(read_model(PRIOR))
    fitted = Model(fit_model(read_labels(tmp_path / "few.csv", config), start=prior)).observer(
        "ann"
    )
    assert fitted.score([0, 0, 0, 1])[0] < 0.25 < 0.75 < fitted.score([0, 0, 1, 0])[0]
    assert fitted.score([0, 1, 0, 0])[0] > fitted.score([0, 0, 0, 0])[0] + 0.2
    assert fitted.score([1, 0, 1, 0])[0] > prior.observer("default").score([1, 0, 1, 0])[0] + 0.15


def test_context_carries_over_turns_and_ends_with_the_listener(tmp_path, config):
    """A long look engages these annotators, and they stay engaged for most of what follows."""
    rng, rows, engaged = np.random.default_rng(0), [], False
    for turn in range(800):
        gaze = rng.random() < 0.1
        engaged = gaze or (engaged and rng.random() < 0.85)
        rows.append(f"s{turn // 50},{turn},ann,0,0,0,{int(gaze)},{int(engaged)}\n")
    (tmp_path / "sticky.csv").write_text(HEADER + "".join(rows))
    run("train", "engagement", tmp_path / "sticky.csv", "--context", "-o", tmp_path / "sticky.yaml")
    settings = config.changed(engagement={"model": str(tmp_path / "sticky.yaml")})
    heads = frames(29, lambda t: [head("ann" if t < 20 else "bob", yaw=0 if t < 15 else 50)])
    looked, after, newcomer = (
        turn.score for turn in Played(settings, [(0, 15), (16, 19), (24, 28)], heads).turns
    )
    assert looked > 0.9
    assert after > newcomer + 0.2


def test_personality_chooses_the_character(simulated, tmp_path, config):
    leniency = simulated[1].mean(axis=1)
    rows = (
        f"a{n:02},{4 + 10 * (x - leniency.mean()):.2f},4,{3 + n % 3},4,4\n"
        for n, x in enumerate(leniency)
    )
    (tmp_path / "traits.csv").write_text(f"annotator,{','.join(TRAITS)}\n" + "".join(rows))
    run(
        "train",
        "engagement",
        simulated[0],
        "-k",
        3,
        "--personality",
        tmp_path / "traits.csv",
        "-o",
        tmp_path / "m.yaml",
    )
    file = read_model(tmp_path / "m.yaml")
    shy, usual, guide = (
        Model(file).observer(it).score([0.5] * 4)[0]
        for it in ({"extraversion": 3}, "default", "guide")
    )
    assert shy < usual < guide
    assert np.min(file.personality.weights) >= 0


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            "s,1,a,0,0,0,0,1\ns,2,a,0,0,0,0,1\ns,1.0,a,0,0,0,0,0\n",
            ":4: this annotator has judged this turn already, on line 2",
        ),
        ("s,1,a,0,0,0,0,1\ns,2,a,0,2,0,0,1\n", ":3: laughter is '2', not 0 or 1"),
        ("s,1,a,0,0,0,0,\n", ":2: engaged is empty"),
        (
            "s,1,Ann,0,0,0,0,1\ns,2,ann,0,0,0,0,1\n",
            ":3: annotator 'ann' and 'Ann' differ only in letter case",
        ),
        ("", ": has a header but no rows"),
    ],
    ids=range(5),
)
def test_bad_labels_get_their_row(tmp_path, config, rows, message):
    (tmp_path / "labels.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=f"labels.csv{message}"):
        read_labels(tmp_path / "labels.csv", config)


def test_kappa_is_cohens(simulated, config):
    labels = read_labels(simulated[0], config)
    first, second = (labels.only(labels.annotator == n) for n in (0, 1))
    _, ours, theirs = np.intersect1d(first.turn, second.turn, return_indices=True)
    assert kappas(labels)[0, 1] == pytest.approx(
        cohen_kappa_score(first.engaged[ours], second.engaged[theirs])
    )


def test_the_evaluation_compares_every_method(simulated):
    tables = json.loads(run("evaluate", "engagement", simulated[0], "--folds", 3, "--json").stdout)
    loss = {row["method"]: row["log_loss"] for rows in tables.values() for row in rows}
    assert len(loss) == 20
    assert loss["latent character, K = 4"] < min(
        loss[name] for name in ("gaze alone", "turn length alone", "SVM, majority", "without nod")
    )
    assert all(0 <= row["p_log_loss"] <= 1 for row in tables["methods"][4:])


def test_characters_help_on_real_raters(data, config, tmp_path):
    """They judged breakdowns in chats, not engagement. A fifth of the dialogues is held out."""
    subprocess.run(
        [
            sys.executable,
            Path(__file__).parents[1] / "scripts/convert-dbdc3",
            data / "labels/dbdc3-annotators",
            tmp_path / "labels.csv",
        ],
        check=True,
    )
    labels = read_labels(tmp_path / "labels.csv", config)
    held_out = labels.only(labels.folds(5) == 0)
    file = fit_model(labels.only(labels.folds(5) != 0), 4)
    p = (np.array(list(file.theta.values())) @ file.phi)[held_out.annotator, held_out.pattern]
    assert -np.mean(np.log(np.where(held_out.engaged, p, 1 - p))) < 0.47
