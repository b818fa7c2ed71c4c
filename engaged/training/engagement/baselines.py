"""What the latent character model is compared with. Each predicts `test` from `train`."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from engaged.arrays import Floats, Integers
from engaged.engagement.patterns import BITS, PATTERNS
from engaged.training.engagement.labels import Labels

Baseline = Callable[[Labels, Labels], Floats]
# From counts (patterns, 2) and a penalty to a probability for each pattern.
Classifier = Callable[[Floats, float], Floats]

PENALTIES = (0.1, 1.0, 10.0)
TUNED_ON_ANNOTATORS = 8
# Every pattern with either label. Weighted by its count, a cell stands for all of its labels.
_CELLS, _CELL_LABELS = BITS.repeat(2, axis=0).astype(float), np.tile([0, 1], PATTERNS)
# So that an annotator who always says the same still has two classes.
_LEAST_WEIGHT = 0.03


def _fitted(model: Any, inputs: Floats, counts: Floats) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(inputs, _CELL_LABELS, sample_weight=counts.ravel() + _LEAST_WEIGHT)


def _by_pattern(model: Any, counts: Floats, inputs: Floats = _CELLS) -> Floats:
    p: Floats = _fitted(model, inputs, counts).predict_proba(inputs[::2])[:, 1]
    return p


def _logistic(counts: Floats, penalty: float) -> Floats:
    return _by_pattern(LogisticRegression(C=1 / penalty), counts)


def _svm(counts: Floats, penalty: float) -> Floats:
    margins = _fitted(SVC(C=1 / penalty), _CELLS, counts).decision_function(_CELLS)
    return _by_pattern(LogisticRegression(), counts, margins[:, None])


def _perceptron(counts: Floats, penalty: float) -> Floats:
    net = MLPClassifier((16,), solver="lbfgs", alpha=penalty / 3, max_iter=40, random_state=0)
    return _by_pattern(net, counts)


def _majority(labels: Labels) -> Floats:
    """Counts of turns, each with the label that most of its annotators gave; a tie is half each."""
    _, first, turn = np.unique(labels.turn, return_index=True, return_inverse=True)
    vote = (1 + np.sign(np.bincount(turn, labels.engaged - 0.5))) / 2
    return np.stack([np.bincount(labels.pattern[first], v, PATTERNS) for v in (1 - vote, vote)], 1)


def _tuned(classifier: Classifier, each: bool, train: Labels, test: Labels) -> Floats:
    """The penalty is chosen on a fifth of the training sessions."""

    def predict(known: Labels, annotators: Integers, penalty: float) -> Floats:
        if not each:
            return np.tile(classifier(_majority(known), penalty), (len(annotators), 1))
        return np.array([classifier(own, penalty) for own in known.counts()[annotators]])

    aside = train.folds(5) == 0
    counts = train.only(aside).counts()
    busiest = np.argsort(-counts.sum(axis=(1, 2)))[: TUNED_ON_ANNOTATORS if each else None]

    def likelihood(penalty: float) -> float:
        p = predict(train.only(~aside), busiest, penalty).clip(0.01, 0.99)
        return float(np.sum(counts[busiest] * np.log(np.stack([1 - p, p], axis=-1))))

    annotators, index = np.unique(test.annotator, return_inverse=True)
    return predict(train, annotators, max(PENALTIES, key=likelihood))[index, test.pattern]


def _regression(features: Callable[[Labels], Any], train: Labels, test: Labels) -> Floats:
    if train.engaged.all() or not train.engaged.any():
        return np.full(len(test), train.engaged.mean())
    model = LogisticRegression(max_iter=500).fit(features(train), train.engaged)
    p: Floats = model.predict_proba(features(test))[:, 1]
    return p


def _with_annotator(labels: Labels) -> Any:
    who = sparse.eye(len(labels.annotator_names), format="csr")[labels.annotator]
    return sparse.hstack([BITS[labels.pattern].astype(float), who])


def baselines_for(labels: Labels) -> dict[str, Baseline]:
    classifiers = {"logistic regression": _logistic, "SVM": _svm, "perceptron": _perceptron}
    found: dict[str, Baseline] = {
        f"{name}, {'per annotator' if each else 'majority'}": partial(_tuned, classifier, each)
        for name, classifier in classifiers.items()
        for each in (False, True)
    }
    found["logistic regression, a bias per annotator"] = partial(_regression, _with_annotator)
    found["gaze alone"] = partial(_regression, lambda some: BITS[some.pattern, 3:])
    if labels.duration_s is not None:
        found["turn length alone"] = partial(
            _regression, lambda some: np.log1p(np.c_[some.duration_s])
        )
    return found
