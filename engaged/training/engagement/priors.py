"""What is believed before the labels are seen, and how the labels revise its own settings.

A character's phi is drawn around a logistic curve of the four behaviors, so a pattern that was
rarely seen borrows from its neighbours. How closely phi keeps to that curve, and how mixed the
annotators are, is learnt too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from engaged.arrays import Floats, Integers
from engaged.engagement.patterns import BITS, PATTERNS

_LGAMMA: Any = np.frompyfunc(math.lgamma, 1, 1)


@dataclass(frozen=True)
class Prior:
    """With every spread at zero, these are the fixed, uniform priors of Inoue et al. 2018."""

    phi: Floats  # (characters, columns): the curves before they are bent
    theta: Floats
    strength: float = 2.0  # the number of labels that a curve is worth, in each column
    effect_spread: float = 0.0  # in log odds
    strength_spread: float = 0.0  # this and the next in natural logarithms
    mixing_spread: float = 0.0

    @staticmethod
    def uniform(characters: int, columns: int) -> "Prior":
        return Prior(np.full((characters, columns), 0.5), np.full(characters, 1 / characters))

    @staticmethod
    def vague(characters: int, columns: int) -> "Prior":
        flat = Prior.uniform(characters, columns)
        return Prior(flat.phi, flat.theta, 3.0, 1.5, 1.0, 0.7)

    @staticmethod
    def around(phi: Floats, theta: Floats) -> "Prior":
        return Prior(phi.clip(0.01, 0.99), theta.clip(0.02), 12.0, 1.0, 0.7, 0.5)


class Beliefs:
    """The prior's settings in each of several chains, held as standard normal variables."""

    def __init__(self, prior: Prior, chains: int, rng: Generator) -> None:
        self._prior, self._rng = prior, rng
        characters, columns = prior.phi.shape
        self._log_odds = np.log(prior.phi / (1 - prior.phi))
        self._design = prior.effect_spread * _design(columns).T
        self._effects: Floats = np.zeros((chains, characters, len(self._design)))
        self._strength: Floats = np.zeros((chains, 1, 1))
        self._mixing: Floats = np.zeros((chains, 1, 1))
        self.on_phi = self._beta(self._effects, self._strength)
        self.on_theta = self._dirichlet(self._mixing)

    def revise(self, by_annotator: Integers, by_column: Integers) -> None:
        """A Metropolis step for each setting, with theta and phi integrated out. The counts are
        (chains, annotators, characters) and (chains, characters, columns, 2)."""

        def of_labels(effects: Floats, strength: Floats) -> Floats:
            return log_evidence(by_column, self._beta(effects, strength)).sum(-1, keepdims=True)

        def of_characters(mixing: Floats) -> Floats:
            return log_evidence(by_annotator, self._dirichlet(mixing)).sum(-1)[:, None, None]

        self._effects = self._step(self._effects, lambda new: of_labels(new, self._strength))
        self._strength = self._step(
            self._strength, lambda new: of_labels(self._effects, new).sum(1, keepdims=True)
        )
        self._mixing = self._step(self._mixing, of_characters)
        self.on_phi = self._beta(self._effects, self._strength)
        self.on_theta = self._dirichlet(self._mixing)

    def _step(self, old: Floats, log_likelihood: Callable[[Floats], Floats]) -> Floats:
        """The proposal keeps a standard normal as it is, so the likelihood alone decides."""
        size = math.exp(self._rng.uniform(-2.3, -0.5))
        new = math.sqrt(1 - size**2) * old + size * self._rng.normal(size=old.shape)
        gain = log_likelihood(new) - log_likelihood(old)
        return np.where(gain > -self._rng.exponential(size=gain.shape), new, old)

    def _beta(self, effects: Floats, strength: Floats) -> Floats:
        mean = 0.5 + 0.499 * np.tanh((self._log_odds + effects @ self._design) / 2)
        labels = self._prior.strength * np.exp(self._prior.strength_spread * strength)
        return np.stack([labels * (1 - mean), labels * mean], axis=-1)

    def _dirichlet(self, mixing: Floats) -> Floats:
        theta = self._prior.theta
        weights: Floats = len(theta) * theta * np.exp(self._prior.mixing_spread * mixing)
        return weights


def log_evidence(counts: Integers, weights: Floats) -> Floats:
    """The probability of one sequence with these counts, along the last axis, under a Dirichlet."""

    def rise(start: Floats, steps: Integers) -> Floats:
        return np.asarray(_LGAMMA(start + steps), float) - np.asarray(_LGAMMA(start), float)

    evidence: Floats = rise(weights, counts).sum(-1) - rise(weights.sum(-1), counts.sum(-1))
    return evidence


def _design(columns: int) -> Floats:
    """For each column: a constant, the four behaviors, and the turn before if that is used."""
    context, pattern = np.divmod(np.arange(columns), PATTERNS)
    before = [np.array([0, -0.5, 0.5])[context]] if context.any() else []
    return np.column_stack([np.ones(columns), BITS[pattern] - 0.3, *before])
