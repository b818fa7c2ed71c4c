"""Gibbs sampling over cells of counts, which costs the same however many labels a cell holds."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.random import Generator

from engaged.arrays import Floats, Integers
from engaged.training.engagement.priors import Beliefs, Prior

MAX_CHARACTERS = 6
KEPT_DRAWS = 100
REVISE_EVERY = 4
MATCHING_STEPS = 200
_TINY = 1e-9


@dataclass
class Draws:
    theta: Floats  # (draws, chains, annotators, characters)
    phi: Floats  # (draws, chains, characters, columns)

    def scores(self) -> Floats:
        """(chains, annotators, columns): each chain's posterior mean of "engaged"."""
        total: Floats = np.einsum("dcak,dckl->cal", self.theta, self.phi, optimize=True)
        return total / len(self.phi)

    def r_hat(self) -> float:
        """The split R-hat that 95% of the scores are under. Scores, unlike theta and phi, do not
        depend on the order of the characters. One means that the chains agree."""
        half = len(self.phi) // 2
        halves = np.concatenate(np.split((self.theta @ self.phi)[: 2 * half], 2), axis=1)
        within, between = (
            halves.var(axis=0, ddof=1).mean(axis=0),
            halves.mean(axis=0).var(0, ddof=1),
        )
        return float(np.percentile(np.sqrt((half - 1) / half + between / within), 95))

    def sampling_error(self) -> float:
        """The standard error, due to the seed alone, of a typical score."""
        by_chain = self.scores()
        return float(np.sqrt(by_chain.var(axis=0, ddof=1).mean() / len(by_chain)))

    def aligned(self, reference: Floats | None = None) -> tuple[Floats, Floats]:
        """All chains' theta and phi, with the characters of each draw put in one order: that of
        a `reference` phi if given, and otherwise from the least to the most easily engaged."""
        theta, phi = (part.reshape(-1, *part.shape[2:]) for part in (self.theta, self.phi))
        orders = np.array(list(permutations(range(phi.shape[1]))))
        center = phi[-1] if reference is None else reference
        for _ in range(5):
            distances = np.square(phi[:, :, None] - center).sum(axis=-1)
            order = orders[distances[:, orders, np.arange(len(center))].sum(axis=-1).argmin(axis=1)]
            center = np.take_along_axis(phi, order[:, :, None], 1).mean(axis=0)
        if reference is None:
            order = order[:, center.mean(axis=1).argsort()]
        return np.take_along_axis(theta, order[:, None], 2), np.take_along_axis(
            phi, order[..., None], 1
        )


def posterior_mean(theta: Floats, phi: Floats) -> tuple[Floats, Floats]:
    """Of aligned draws. A product of means is duller than the mean of the products, which is what
    a score should be, so steps of EM then move the two means until their product is that."""
    wanted = np.einsum("dak,dkl->al", theta, phi, dtype=float, optimize=True) / len(phi)
    theta, phi = theta.mean(axis=0, dtype=float), phi.mean(axis=0, dtype=float)
    for _ in range(MATCHING_STEPS):
        scores = (theta @ phi).clip(_TINY, 1 - _TINY)
        yes, no = wanted / scores, (1 - wanted) / (1 - scores)
        engaged, disengaged = phi * (theta.T @ yes), (1 - phi) * (theta.T @ no)
        theta = theta * (yes @ phi.T + no @ (1 - phi).T) / phi.shape[1]
        phi = engaged / (engaged + disengaged)
    return theta, phi


def sample(
    counts: Integers, prior: Prior, sweeps: int, rng: Generator, kept: int = KEPT_DRAWS
) -> Draws:
    """One chain for each of `counts` (chains, annotators, columns, 2), all stepped together. The
    first third of the sweeps is thrown away."""
    chains, annotators, columns, _ = counts.shape
    characters = len(prior.theta)
    chain, annotator, column, engaged = np.nonzero(counts)
    sizes, each = counts[chain, annotator, column, engaged], np.arange(characters)
    # Where each cell's share for each character lies in the flattened theta, and in phi.
    in_theta = (chain * annotators + annotator)[:, None] * characters + each
    in_phi = ((chain[:, None] * characters + each) * columns + column[:, None]) * 2 + engaged[
        :, None
    ]

    beliefs = Beliefs(prior, chains, rng)
    theta = _dirichlet(np.broadcast_to(beliefs.on_theta, (chains, annotators, characters)), rng)
    phi = _dirichlet(beliefs.on_phi, rng)
    keep_at = set(np.linspace(sweeps // 3, sweeps - 1, kept).astype(int).tolist())
    thetas, phis = [], []
    for sweep in range(sweeps):
        weights = theta.ravel()[in_theta] * phi.ravel()[in_phi]
        shares = rng.multinomial(sizes, weights / (weights @ np.ones((characters, 1)))).ravel()
        by_annotator = np.bincount(in_theta.ravel(), shares, theta.size).reshape(theta.shape)
        by_column = np.bincount(in_phi.ravel(), shares, phi.size).reshape(phi.shape)
        if sweep % REVISE_EVERY == 0:
            beliefs.revise(by_annotator, by_column)
        theta = _dirichlet(by_annotator + beliefs.on_theta, rng)
        phi = _dirichlet(by_column + beliefs.on_phi, rng)
        if sweep in keep_at:
            thetas.append(theta)
            phis.append(phi[..., 1])
    return Draws(np.array(thetas, np.float32), np.array(phis, np.float32))


def _dirichlet(weights: Floats, rng: Generator) -> Floats:
    draws = rng.standard_gamma(weights) + _TINY
    shares: Floats = draws / draws.sum(axis=-1, keepdims=True)
    return shares
