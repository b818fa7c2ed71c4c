"""How good a detector's probabilities are, and making them better."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engaged.arrays import Booleans, Floats

# What an evaluation gives: titled tables, each a list of rows with the same keys.
Tables = dict[str, list[dict[str, Any]]]

MIN_CALIBRATION_EXAMPLES = 20
MIN_PEOPLE_TO_RESAMPLE = 5
RESAMPLES = 1000


def platt_scaling(logits: Floats, truth: Booleans) -> tuple[float, float]:
    """The slope and offset that best turn log odds into calibrated ones; no change if either
    class is too rare to tell."""
    from sklearn.linear_model import LogisticRegression

    if min(truth.sum(), (~truth).sum()) < MIN_CALIBRATION_EXAMPLES:
        return 1.0, 0.0
    fitted = LogisticRegression().fit(logits[:, None], truth)
    return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])


def figures(p: Sequence[float], truth: Sequence[bool], people: Sequence[str]) -> dict[str, Any]:
    """Of yes-or-no decisions at one half. A ratio with nothing to divide by is None. The 95%
    interval resamples people, or single cases if there are fewer than five people."""
    probabilities, actual = np.array(p, float), np.array(truth, bool)
    said = probabilities >= 0.5
    outcomes = np.stack([said & actual, said & ~actual, ~said & actual], axis=1)
    hits, false_alarms, misses = outcomes.sum(axis=0).tolist()
    names, groups = np.unique(people, return_inverse=True)
    groups = groups if len(names) >= MIN_PEOPLE_TO_RESAMPLE else np.arange(len(actual))
    by_group = np.stack([np.bincount(groups, column) for column in outcomes.T], axis=1)
    draws = np.random.default_rng(0).integers(len(by_group), size=(RESAMPLES, len(by_group)))
    drawn_hits, *drawn_errors = by_group[draws].sum(axis=1).T
    f1s = 2 * drawn_hits / np.maximum(1, 2 * drawn_hits + sum(drawn_errors))
    low, high = np.percentile(f1s, [2.5, 97.5]).tolist()
    return {
        "positives": hits + misses,
        "negatives": len(actual) - hits - misses,
        "people": len(names),
        "precision": hits / (hits + false_alarms) if actual.any() and said.any() else None,
        "recall": hits / (hits + misses) if actual.any() else None,
        "f1": 2 * hits / (2 * hits + false_alarms + misses) if actual.any() else None,
        "f1_interval": (low, high) if actual.any() else None,
        "false_alarms": false_alarms,
        "calibration_error": calibration_error(probabilities, actual),
    }


def best_threshold(values: Floats, truth: Booleans) -> float:
    """The one with the highest F1, for saying yes from it up."""
    levels, index = np.unique(-values, return_inverse=True)
    hits, said = np.bincount(index, truth).cumsum(), np.bincount(index).cumsum()
    return -float(levels[(hits / (said + truth.sum())).argmax()])


def share(name: str, outcomes: Sequence[bool]) -> dict[str, Any]:
    """A count, and Wilson's 95% interval for its share."""
    from scipy.stats import binomtest

    interval = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return {name: sum(outcomes), "share_interval": (float(interval.low), float(interval.high))}


def calibration_error(p: Floats, truth: Booleans) -> float:
    """The mean gap between probability and frequency, over ten equal ranges of probability."""
    return float(np.abs(np.bincount((p * 10).astype(int).clip(0, 9), p - truth)).sum() / len(p))
