"""`engaged evaluate engagement`: every label predicted by a model that has not seen its session."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import ttest_rel
from sklearn.metrics import average_precision_score

from engaged.arrays import Floats, Integers
from engaged.engagement.patterns import pattern_probabilities
from engaged.errors import InputError
from engaged.protocol.messages import BEHAVIORS
from engaged.training.engagement.baselines import baselines_for
from engaged.training.engagement.fit import CHOICES_OF_K, with_marginal
from engaged.training.engagement.labels import UNKNOWN, Labels
from engaged.training.engagement.priors import Prior
from engaged.training.engagement.sampler import sample
from engaged.training.scoring import Tables, calibration_error

log = logging.getLogger(__name__)

SWEEPS = 600
# No method is charged more for being sure and wrong than this allows.
SUREST = 0.999


def evaluate_engagement(labels: Labels, characters: int, most_folds: int, seed: int) -> Tables:
    """Each row is compared with the model of `characters` characters."""
    if len(np.unique(labels.session)) < 3:
        raise InputError("the labels cover fewer than three sessions, too few to leave one out")
    folds = labels.folds(most_folds)
    log.info("%d folds of whole sessions", folds.max() + 1)

    def predict(some: Labels, k: int) -> Floats:
        return _scores(some, folds, k, seed)[folds, some.annotator, some.pattern]

    scores = _scores(labels, folds, characters, seed)
    reference = scores[folds, labels.annotator, labels.pattern]
    methods = {
        f"latent character, K = {k}": reference if k == characters else predict(labels, k)
        for k in sorted({*CHOICES_OF_K, characters})
    }
    methods[f"latent character, K = {characters}, with context"] = _in_context(
        labels, folds, _scores(labels, folds, characters, seed, with_context=True)
    )
    for name, baseline in baselines_for(labels).items():
        methods[name] = np.zeros(len(labels))
        for tested in folds == np.unique(folds)[:, None]:
            methods[name][tested] = baseline(labels.only(~tested), labels.only(tested))
    left_out = {
        f"without {name}": predict(
            replace(labels, pattern=labels.pattern & ~(1 << bit)), characters
        )
        for bit, name in enumerate(BEHAVIORS)
    }
    tables = {"methods": methods, "each behavior left out": {"all four": reference} | left_out}
    if labels.detected is not None:
        frequencies = labels.pattern_frequencies()
        known = np.where(np.isnan(labels.detected), None, labels.detected)  # type: ignore[call-overload]
        patterns = np.array([pattern_probabilities(row, frequencies) for row in known])
        detected = (scores[folds, labels.annotator] * patterns).sum(axis=1)
        tables["labelled against detected behaviors"] = {
            "labelled": reference,
            "detected": detected,
        }
    return {
        title: [{"method": name, **_figures(labels, p, reference)} for name, p in rows.items()]
        for title, rows in tables.items()
    }


def _scores(
    labels: Labels, folds: Integers, characters: int, seed: int, with_context: bool = False
) -> Floats:
    """(folds, annotators, columns), each from the labels outside that fold."""
    counts = np.stack(
        [labels.only(folds != fold).counts(with_context) for fold in np.unique(folds)]
    )
    prior = Prior.vague(characters, counts.shape[2])
    return sample(counts, prior, SWEEPS, np.random.default_rng(seed)).scores()


def _in_context(labels: Labels, folds: Integers, scores: Floats) -> Floats:
    """As the daemon does: from its own score of the turn before, never from that turn's label."""
    split = np.stack([with_marginal(s, labels.only(folds != n)) for n, s in enumerate(scores)])
    options = split[folds, labels.annotator, :, labels.pattern].tolist()
    p = [0.0]
    for (alone, after_no, after_yes), context in zip(options, labels.context, strict=True):
        p.append(alone if context == UNKNOWN else after_no + p[-1] * (after_yes - after_no))
    return np.array(p[1:])


def _figures(labels: Labels, p: Floats, reference: Floats) -> dict[str, Any]:
    """The tests pair each annotator's mean in each session, as in Inoue et al. 2018."""
    truth = labels.engaged
    pairs = labels.session * len(labels.annotator_names) + labels.annotator
    pair = np.unique(pairs, return_inverse=True)[1]

    def right_and_loss(some: Floats) -> tuple[Floats, Floats]:
        likelihood = np.where(truth, some, 1 - some).clip(1 - SUREST, SUREST)
        return ((some >= 0.5) == truth).astype(float), -np.log(likelihood)

    def p_value(ours: Floats, theirs: Floats) -> float | None:
        first, second = (np.bincount(pair, values) / np.bincount(pair) for values in (ours, theirs))
        return float(ttest_rel(first, second).pvalue) if np.ptp(first - second) > 1e-9 else None

    (right, loss), (right_there, loss_there) = right_and_loss(p), right_and_loss(reference)
    return {
        "labels": len(labels),
        "accuracy": float(right.mean()),
        "log_loss": float(loss.mean()),
        "calibration_error": calibration_error(p, truth),
        "pr_area": float(average_precision_score(truth, p)) if truth.any() else None,
        "p_accuracy": p_value(right, right_there),
        "p_log_loss": p_value(loss, loss_there),
    }
