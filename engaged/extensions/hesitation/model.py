"""A linear classifier of the wait before an answer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from engaged.arrays import Floats
from engaged.bundled import MODELS
from engaged.documents import Document

PRIOR = MODELS / "hesitation-prior.yaml"
STATES = ("perplexed", "thinking", "neutral")
TIMES = ("wait_s", "silence_s", "filler_s", "filled_pause_s")
POINTS = 15

Weight = Annotated[float, Meta(ge=-1e6, le=1e6)]
ByAngle = Annotated[
    list[Annotated[list[Weight], Meta(min_length=POINTS, max_length=POINTS)]],
    Meta(min_length=3, max_length=3),
]


class Line(Struct):
    bias: Weight
    times: Annotated[list[Weight], Meta(min_length=len(TIMES), max_length=len(TIMES))]
    # For yaw, pitch and roll at each point of the wait. None is all zeros.
    head: ByAngle | None = None


class HesitationModel(Struct, kw_only=True):
    format: Literal[1]
    fitted: bool
    provenance: dict[str, Any] = {}
    # What stands in for a head that is not seen, in degrees turned.
    unseen_head_deg: tuple[Weight, Weight, Weight]
    perplexed: Line
    thinking: Line
    neutral: Line

    def probabilities(self, times_s: Sequence[float], head_deg: list[list[float]] | None) -> Floats:
        turned = np.array(self.unseen_head_deg)[:, None] if head_deg is None else np.array(head_deg)
        lines = (self.perplexed, self.thinking, self.neutral)
        logits = np.array(
            [it.bias + np.dot(it.times, times_s) + np.sum(turned * (it.head or 0)) for it in lines]
        )
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()


def read_hesitation_model(path: str | None) -> HesitationModel:
    return Document(Path(path or PRIOR)).convert(HesitationModel)
