"""How often, in percent, each 3-gram came with disengagement."""

from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from engaged.bundled import MODELS
from engaged.documents import Document
from engaged.extensions.attention.grams import KNOWN, constituents, pattern_of

PRIOR = MODELS / "attention-prior.yaml"
POOLS = sorted(
    {constituents(pattern_of(three)) for three in product([*KNOWN, "a", "b", "c"], repeat=3)}
)

Percent = Annotated[float, Meta(ge=0, le=100)]


class ScoreTable(Struct, kw_only=True):
    format: Literal[1]
    fitted: bool
    provenance: dict[str, Any] = {}
    # Until a person has their own, and the lowest that theirs may be.
    threshold: Percent
    least_threshold: Percent
    constituents: dict[str, Percent]
    patterns: dict[str, Percent] = {}

    def score(self, pattern: str) -> float:
        return self.patterns.get(pattern, self.constituents[constituents(pattern)])


def read_table(path: str | None) -> ScoreTable:
    document = Document(Path(path or PRIOR))
    table = document.convert(ScoreTable)
    if missing := [pool for pool in POOLS if pool not in table.constituents]:
        raise document.error(("constituents",), f"lacks {missing[0]!r}")
    return table
