"""The map from Big Five scores to theta (Inoue et al. 2018, section VI F)."""

from pathlib import Path

import numpy as np

from engaged.arrays import Floats
from engaged.engagement.model import AVERAGE, Model
from engaged.engagement.model_file import TRAITS, ModelFile, Personality
from engaged.errors import InputError, suggestion
from engaged.sessions.tables import Table

MIN_ANNOTATORS = 3
RIDGE = 0.1
STEPS = 2000
# The traits that a role has as strongly as any annotator; the rest are at the mean.
ROLES = {"guide": ("extraversion",), "counselor": ("conscientiousness", "agreeableness")}


def read_traits(path: Path, annotators: list[str]) -> dict[str, list[float]]:
    """Annotators who did not take the questionnaire may be left out."""
    traits: dict[str, list[float]] = {}
    table = Table(path, ("annotator", *TRAITS), ("annotator", "extroversion", *TRAITS[1:]))
    for row in table:
        name = row.name("annotator")
        if name in traits:
            raise row.error(f"annotator {name!r} is given twice")
        if name not in annotators:
            raise row.error(f"annotator {name!r} has no labels; {suggestion(name, annotators)}")
        traits[name] = [row.number(trait) for trait in table.layout[1:]]
    if len(traits) < MIN_ANNOTATORS:
        raise InputError(f"{path}: needs the scores of at least {MIN_ANNOTATORS} annotators")
    return traits


def add_personality(file: ModelFile, traits: dict[str, list[float]]) -> None:
    """Also adds the roles, and so has to name the annotators' mean."""
    scores, theta = np.array(list(traits.values())), np.array([file.theta[name] for name in traits])
    mean, scale = scores.mean(axis=0), np.where(np.ptp(scores, axis=0), scores.std(axis=0), 1)
    weights, bias = _fit_softmax((scores - mean) / scale, theta)
    file.personality = Personality(
        *(part.round(4).tolist() for part in (mean, scale, weights, bias))
    )
    model, highest = Model(file), dict(zip(TRAITS, scores.max(axis=0).tolist(), strict=True))
    roles = {
        role: model.theta({name: highest[name] for name in names}) for role, names in ROLES.items()
    }
    for role, mix in {AVERAGE: model.theta(AVERAGE), **roles}.items():
        file.theta.setdefault(role, mix.round(6).tolist())


def _fit_softmax(traits: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """Gradient descent on the cross entropy, with each step clipped at zero weight."""
    weights, bias = np.zeros((theta.shape[1], len(TRAITS))), np.zeros(theta.shape[1])
    for _ in range(STEPS):
        odds = np.exp(traits @ weights.T + bias)
        error = odds / odds.sum(axis=1, keepdims=True) - theta
        weights = (weights - 0.3 * (error.T @ traits + RIDGE * weights) / len(theta)).clip(0)
        bias -= 0.3 * error.mean(axis=0)
    return weights, bias
