"""From fixations to 3-grams, and from the 3-grams' scores to a person's own threshold."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engaged.config import AttentionSettings

TARGET, HEAD, BODY = KNOWN = ("T", "AH", "AB")
CLUSTERS = 4


class Fixation(NamedTuple):
    start: float
    end: float
    on: str  # one of KNOWN, or any name for another thing


class Gram(NamedTuple):
    start: float
    end: float
    pattern: str


class GramFormer:
    """A fixation may come in pieces, since pieces with one label merge."""

    def __init__(self, settings: AttentionSettings) -> None:
        self._settings = settings
        self._recent: deque[Fixation] = deque(maxlen=3)

    def push(self, fixation: Fixation) -> Gram | None:
        if self._recent:
            last = self._recent[-1]
            gap_s = round(fixation.start - last.end, 5)
            if last.on == fixation.on and gap_s < self._settings.merge_s:
                self._recent[-1] = last._replace(end=fixation.end)
                return None
            if gap_s > self._settings.max_gap_s:
                self._recent.clear()
        self._recent.append(fixation)
        if len(self._recent) < 3:
            return None
        return Gram(self._recent[0].start, fixation.end, pattern_of(it.on for it in self._recent))


def pattern_of(things: Iterable[str]) -> str:
    """Other things are numbered as they appear."""
    others: dict[str, str] = {}
    return "-".join(
        it if it in KNOWN else others.setdefault(it, f"F{len(others) + 1}") for it in things
    )


def constituents(pattern: str) -> str:
    """The same for 3-grams that differ only in order."""
    counts = Counter(pattern.split("-"))
    ordered = sorted(
        counts.elements(),
        key=lambda it: (it not in KNOWN, it if it in KNOWN else (-counts[it], it)),
    )
    return pattern_of(ordered).replace("-", " ")


def own_threshold(scores: Iterable[float]) -> float | None:
    """Merge the nearest centroids until four are left, and take the middle of the highest two."""
    values, counts = np.unique(list(scores), return_counts=True)
    centroids, sizes = values.tolist(), counts.tolist()
    if len(centroids) < CLUSTERS:
        return None
    while len(centroids) > CLUSTERS:
        pair = slice(at := int(np.diff(centroids).argmin()), at + 2)
        centroids[pair], sizes[pair] = (
            [np.average(centroids[pair], weights=sizes[pair])],
            [sum(sizes[pair])],
        )
    return float(centroids[-1] + centroids[-2]) / 2
