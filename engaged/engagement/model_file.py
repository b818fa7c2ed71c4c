"""An engagement model as it is stored. docs/engagement.md describes each key."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from engaged.config import Config
from engaged.documents import Document
from engaged.engagement.patterns import PATTERNS
from engaged.protocol.messages import Probability

TRAITS = ("extraversion", "neuroticism", "openness", "conscientiousness", "agreeableness")

ByPattern = Annotated[list[Probability], Meta(min_length=PATTERNS, max_length=PATTERNS)]
Phi = Annotated[list[ByPattern], Meta(min_length=1)]
ByTrait = Annotated[list[float], Meta(min_length=len(TRAITS), max_length=len(TRAITS))]


class Context(Struct):
    """Phi again, for when the turn before is known."""

    after_disengaged: Phi
    after_engaged: Phi


class Band(Struct):
    """The 5th and 95th percentile of the score: a row of patterns for phi and for each context."""

    low: list[ByPattern]
    high: list[ByPattern]


class Intervals(Struct):
    characters: list[Band]
    annotators: dict[str, Band] = {}


class Personality(Struct):
    """theta = softmax(weights @ (traits - mean) / scale + bias), with no weight below zero."""

    mean: ByTrait
    scale: ByTrait
    weights: list[ByTrait]
    bias: list[float]


class ModelFile(Struct, kw_only=True, omit_defaults=True):
    format: Literal[1]
    name: str | None = None
    fitted: bool = False
    provenance: dict[str, Any] = {}
    behaviors: dict[str, float] = {}
    theta: Annotated[dict[str, list[Probability]], Meta(min_length=1)]
    phi: Phi
    pattern_frequencies: ByPattern | None = None
    context: Context | None = None
    personality: Personality | None = None
    intervals: Intervals | None = None


def behavior_definitions(config: Config) -> dict[str, float]:
    """The settings that decide what counts as a behavior, and so what phi means."""
    return {
        "gaze.radius_m": config.gaze.radius_m,
        "gaze.sustained_s": config.gaze.sustained_s,
        "gaze.bridge_s": config.gaze.bridge_s,
        "nod.min_s": config.nod.min_s,
    }


def read_model(path: Path) -> ModelFile:
    document = Document(path)
    model = document.convert(ModelFile)
    model.name = model.name or path.stem
    characters, contexts = len(model.phi), 3 if model.context else 1

    def expect(count: int, values: list[Any], *keys: str) -> None:
        if len(values) != count:
            raise document.error(keys, f"has {len(values)} entries where {count} are needed")

    for name, weights in model.theta.items():
        expect(characters, weights, "theta", name)
        if abs(sum(weights) - 1) > 0.02:
            raise document.error(("theta", name), f"sums to {sum(weights):.3g}, not to 1")
    if model.context:
        expect(characters, model.context.after_disengaged, "context", "after_disengaged")
        expect(characters, model.context.after_engaged, "context", "after_engaged")
    if model.personality:
        expect(characters, model.personality.weights, "personality", "weights")
        expect(characters, model.personality.bias, "personality", "bias")
    if model.intervals:
        expect(characters, model.intervals.characters, "intervals", "characters")
        for band in (*model.intervals.characters, *model.intervals.annotators.values()):
            expect(contexts, band.low, "intervals")
            expect(contexts, band.high, "intervals")
    return model
