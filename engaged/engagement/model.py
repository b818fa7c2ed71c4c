"""The latent character model of Inoue et al. 2018, applied to uncertain behaviors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from engaged.arrays import Floats
from engaged.bundled import MODELS
from engaged.config import Config
from engaged.engagement.model_file import TRAITS, ModelFile, behavior_definitions, read_model
from engaged.engagement.patterns import PATTERNS, pattern_probabilities
from engaged.errors import InputError, suggestion
from engaged.protocol.messages import Character, ModelInfo, Span

PRIOR = MODELS / "engagement-prior.yaml"
AVERAGE = "default"


@dataclass(frozen=True)
class Observer:
    """One character's view: theta already summed against phi."""

    info: ModelInfo
    frequencies: Floats
    # (the mean and, if known, its low and high bound; contexts; patterns)
    curves: Floats

    def score(
        self, behaviors: Sequence[float | None], previous: float | None = None
    ) -> tuple[float | None, Span | None]:
        """The probability of "engaged" and its credible interval. `previous` is the score of the
        turn before, which only a model with context uses."""
        if all(p is None for p in behaviors):
            return None, None
        by_context = self.curves @ pattern_probabilities(behaviors, self.frequencies)
        if previous is None or by_context.shape[1] == 1:
            mean, *bounds = by_context[:, 0].tolist()
        else:
            mean, *bounds = (by_context[:, 1:] @ [1 - previous, previous]).tolist()
        return mean, (round(bounds[0], 4), round(bounds[1], 4)) if bounds else None


class Model:
    def __init__(self, file: ModelFile, threshold: float = 0.5) -> None:
        self._file = file
        self._threshold = threshold
        after = [file.context.after_disengaged, file.context.after_engaged] if file.context else []
        self.phi: Floats = np.array([file.phi, *after])  # (contexts, characters, patterns)
        self.name, self.characters = file.name or "", len(file.phi)
        self._frequencies = np.array(file.pattern_frequencies or [1 / PATTERNS] * PATTERNS)

    def observer(self, character: Character) -> Observer:
        theta = self.theta(character)
        curves: list[Any] = [theta @ self.phi]
        if intervals := self._file.intervals:
            own = intervals.annotators.get(character) if isinstance(character, str) else None
            mixed = np.array([[band.low, band.high] for band in intervals.characters])
            curves += [own.low, own.high] if own else list(np.tensordot(theta, mixed, axes=1))
        info = ModelInfo(
            name=self.name,
            character=str(character),
            threshold=self._threshold,
            fitted=self._file.fitted,
        )
        return Observer(info, self._frequencies, np.array(curves))

    def theta(self, character: Character) -> Floats:
        known = self._file.theta
        if isinstance(character, dict):
            weights = self._from_personality(character)
        elif isinstance(character, list):
            if len(character) != self.characters or not any(character):
                raise InputError(f"character: needs {self.characters} weights, not all zero")
            weights = np.array(character)
        elif character in known:
            weights = np.array(known[character])
        elif character == AVERAGE:
            weights = np.mean(list(known.values()), axis=0)
        else:
            hint = suggestion(character, [*known, AVERAGE])
            raise InputError(f"the model {self.name} has no character {character!r}; {hint}")
        theta: Floats = weights / weights.sum()
        return theta

    def _from_personality(self, scores: dict[str, float]) -> Floats:
        """A trait that is left out is at the annotators' mean."""
        personality = self._file.personality
        if personality is None:
            raise InputError(f"the model {self.name} was fitted without Big Five scores")
        for trait, score in scores.items():
            if trait not in TRAITS:
                raise InputError(f"character: unknown trait {trait!r}; {suggestion(trait, TRAITS)}")
            if not abs(score) < 1e6:
                raise InputError(f"character: {trait} is {score}, which is no score")
        traits = [
            scores.get(name, mean) for name, mean in zip(TRAITS, personality.mean, strict=True)
        ]
        standard = (np.array(traits) - personality.mean) / personality.scale
        logits = personality.weights @ standard + personality.bias
        weights: Floats = np.exp(logits - logits.max())
        return weights


def load_model(config: Config) -> Model:
    path = Path(config.engagement.model or PRIOR)
    file = read_model(path)
    differences = [
        f"{name} was {file.behaviors[name]:g} and is now {now:g}"
        for name, now in behavior_definitions(config).items()
        if file.behaviors.get(name, now) != now
    ]
    if differences:
        raise InputError(
            f"{path}: fitted under other behavior definitions: {'; '.join(differences)}"
        )
    return Model(file, config.engagement.threshold)
