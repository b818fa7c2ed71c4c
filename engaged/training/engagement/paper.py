"""The estimator of Inoue et al. 2018: collapsed Gibbs sampling, label by label, uniform priors."""

from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate
from operator import mul, truediv

import numpy as np
from numpy.random import Generator

from engaged.arrays import Floats, Integers
from engaged.training.engagement.priors import log_evidence

SWEEPS = 3000


def collapsed_gibbs(
    counts: Integers, characters: int, sweeps: int, rng: Generator
) -> Iterator[tuple[Floats, Floats, float]]:
    """After each sweep: theta, phi, and the joint log probability of labels and characters."""
    annotators, columns, _ = counts.shape
    # Each tally starts at its prior's count. They are lists, which beat arrays one item at a time.
    by_annotator = np.ones((annotators, characters), int).tolist()
    by_label = np.ones((columns, 2, characters), int).tolist()
    by_column = np.full((columns, characters), 2).tolist()
    tallies = [
        (by_annotator[annotator], by_label[column][engaged], by_column[column])
        for annotator, column, engaged in np.repeat(np.argwhere(counts), counts[counts > 0], axis=0)
    ]
    chosen = rng.integers(characters, size=len(tallies)).tolist()
    for three, k in zip(tallies, chosen, strict=True):
        for tally in three:
            tally[k] += 1
    for _ in range(sweeps):
        for index, luck in enumerate(rng.random(len(tallies)).tolist()):
            (own, agreeing, alike), k = tallies[index], chosen[index]
            own[k], agreeing[k], alike[k] = own[k] - 1, agreeing[k] - 1, alike[k] - 1
            bounds = list(accumulate(map(truediv, map(mul, own, agreeing), alike)))
            k = chosen[index] = bisect(bounds, luck * bounds[-1])
            own[k], agreeing[k], alike[k] = own[k] + 1, agreeing[k] + 1, alike[k] + 1
        mixes, views = np.array(by_annotator), np.array(by_label).transpose(2, 0, 1)
        joint = sum(log_evidence(n - 1, np.ones(n.shape[-1])).sum() for n in (mixes, views))
        yield mixes / mixes.sum(axis=1, keepdims=True), views[..., 1] / views.sum(axis=2), joint


def best_sample(counts: Integers, characters: int, rng: Generator) -> tuple[Floats, Floats]:
    theta, phi, _ = max(collapsed_gibbs(counts, characters, SWEEPS, rng), key=lambda it: it[2])
    return theta, phi
