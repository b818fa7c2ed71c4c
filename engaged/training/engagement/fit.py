"""`engaged train engagement`: from labels to a model file."""

import logging
from typing import Any

import numpy as np
from numpy.random import Generator

from engaged import __version__
from engaged.arrays import Floats
from engaged.engagement.model import AVERAGE, Model
from engaged.engagement.model_file import Band, Context, Intervals, ModelFile
from engaged.engagement.patterns import PATTERNS
from engaged.errors import InputError
from engaged.training.engagement.labels import CONTEXTS, Labels
from engaged.training.engagement.paper import best_sample
from engaged.training.engagement.priors import Prior
from engaged.training.engagement.sampler import Draws, posterior_mean, sample

log = logging.getLogger(__name__)

CHAINS = 4
SWEEPS = 1200
CHOICES_OF_K = range(1, 6)
CHOICE_FOLDS = 4
CHOICE_SWEEPS = 300
TOLERATED_SAMPLING_ERROR = 0.025
DECIMALS = 4


def fit_model(
    labels: Labels,
    characters: int | None = None,
    seed: int = 0,
    as_in_paper: bool = False,
    start: Model | None = None,
    with_context: bool = False,
) -> ModelFile:
    rng = np.random.default_rng(seed)
    provenance: dict[str, Any] = {
        "made_by": f"engaged {__version__}",
        "method": "paper" if as_in_paper else "posterior-mean",
        "seed": seed,
        "labels": len(labels),
        "sessions": len(np.unique(labels.session)),
    }
    counts = labels.counts(with_context)
    if start:
        if as_in_paper or characters not in (None, start.characters):
            raise InputError(f"--prior needs the default method and -k {start.characters}")
        characters, provenance["prior"] = start.characters, start.name
    elif characters is None:
        losses = _held_out_losses(labels, with_context, rng)
        characters = min(losses, key=losses.__getitem__, default=1)
        provenance["held_out_log_loss"] = {str(k): round(x, DECIMALS) for k, x in losses.items()}
        log.info("K = %d has the best held-out likelihood", characters)

    def by_context(phi: Floats) -> Floats:
        return with_marginal(phi, labels) if with_context else phi[..., None, :]

    if as_in_paper:
        (theta, phi), intervals = best_sample(counts, characters, rng), None
    else:
        prior = _prior(characters, counts.shape[1], start)
        draws = sample(np.stack([counts] * CHAINS), prior, SWEEPS, rng)
        thetas, phis = draws.aligned(prior.phi if start else None)
        theta, phi = posterior_mean(thetas, phis)
        intervals = _intervals(thetas, by_context(phis), labels.annotator_names)
        provenance |= _convergence(draws)
    without_context, *after = _listed(by_context(phi).swapaxes(0, 1))
    frequencies = labels.pattern_frequencies()
    return ModelFile(
        format=1,
        fitted=True,
        provenance=provenance,
        behaviors=labels.definitions,
        theta=dict(zip(labels.annotator_names, _as_shares(theta), strict=True)),
        phi=without_context,
        pattern_frequencies=_as_shares(frequencies[None])[0],
        context=Context(*after) if with_context else None,
        intervals=intervals,
    )


def with_marginal(phi: Floats, labels: Labels) -> Floats:
    """From (..., columns) to (..., contexts, patterns). The first context, in which the turn
    before is unknown, becomes the mean over all three as often as they came with each pattern."""
    seen = labels.counts(with_context=True).sum(axis=(0, 2)).reshape(len(CONTEXTS), PATTERNS)
    weights = seen + 4 * seen.sum(axis=1, keepdims=True) / seen.sum()
    split = phi.reshape(*phi.shape[:-1], *seen.shape).copy()
    split[..., 0, :] = (split * weights / weights.sum(axis=0)).sum(axis=-2)
    return split


def _prior(characters: int, columns: int, start: Model | None) -> Prior:
    if start is None:
        return Prior.vague(characters, columns)
    by_context = [start.phi[index % len(start.phi)] for index in range(columns // PATTERNS)]
    return Prior.around(np.hstack(by_context), start.theta(AVERAGE))


def _held_out_losses(labels: Labels, with_context: bool, rng: Generator) -> dict[int, float]:
    """Empty if there is nothing to choose by: one annotator is one character."""
    folds = labels.folds(CHOICE_FOLDS)
    if len(labels.annotator_names) == 1 or not folds.any():
        return {}
    tested = np.stack(
        [labels.only(folds == fold).counts(with_context) for fold in np.unique(folds)]
    )
    losses = {}
    for characters in CHOICES_OF_K:
        prior = Prior.vague(characters, tested.shape[2])
        p = (
            sample(tested.sum(axis=0) - tested, prior, CHOICE_SWEEPS, rng)
            .scores()
            .clip(1e-4, 1 - 1e-4)
        )
        losses[characters] = float(-np.sum(tested * np.log(np.stack([1 - p, p], -1))) / len(labels))
    return losses


def _convergence(draws: Draws) -> dict[str, float]:
    """Many labels make the posterior so narrow that R-hat is high where no score is affected."""
    r_hat, error = draws.r_hat(), draws.sampling_error()
    report = f"R-hat {r_hat:.2f}; another seed would move a score by about {error:.3f}"
    if error <= TOLERATED_SAMPLING_ERROR:
        log.info("the %d chains agree: %s", CHAINS, report)
    else:
        log.warning("the %d chains differ, and a smaller -k may fit better: %s", CHAINS, report)
    return {"r_hat": round(r_hat, 3), "sampling_error": round(error, DECIMALS)}


def _intervals(theta: Floats, phi: Floats, names: list[str]) -> Intervals:
    def band(weights: Floats) -> Band:
        return Band(
            *_listed(np.percentile(np.einsum("dk,dkcl->dcl", weights, phi), [5, 95], axis=0))
        )

    alone = np.eye(phi.shape[1])[:, None].repeat(len(phi), axis=1)
    own = {name: band(theta[:, index]) for index, name in enumerate(names)}
    return Intervals(
        [band(weights) for weights in alone], {AVERAGE: band(theta.mean(axis=1))} | own
    )


def _listed(values: Floats) -> Any:
    return values.astype(float).round(DECIMALS).tolist()


def _as_shares(rows: Floats) -> Any:
    """Rounded so that each row still sums to one."""
    totals = np.cumsum(rows, axis=1, dtype=float)
    return np.diff((totals / totals[:, -1:]).round(6), prepend=0).round(6).tolist()
