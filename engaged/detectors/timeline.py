"""Bounded records of what held when, which can be asked about any recent stretch of time."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Generic, TypeVar

from engaged.config import HISTORY_S
from engaged.protocol.messages import Span

# Times closer than this are the same moment: Unix time in a float is good to about 0.2 us.
EPSILON_S = 1e-5

T = TypeVar("T")


class Spans:
    """Stretches of time, added in order."""

    def __init__(self) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []

    def add(self, start: float, end: float) -> None:
        if self._ends and start <= self._ends[-1] + EPSILON_S:
            self._ends[-1] = max(end, self._ends[-1])
            return
        stale = bisect_left(self._ends, end - HISTORY_S)
        del self._starts[:stale], self._ends[:stale]
        self._starts.append(start)
        self._ends.append(end)

    def within(self, spans: Sequence[Span]) -> list[Span]:
        """The parts inside `spans`, timed as if those followed each other from zero."""
        parts: list[Span] = []
        elapsed_s = 0.0
        for start, end in spans:
            first = bisect_right(self._ends, start + EPSILON_S)
            shift_s = elapsed_s - start
            for at in range(first, bisect_left(self._starts, end - EPSILON_S)):
                low, high = max(start, self._starts[at]), min(end, self._ends[at])
                parts.append((low + shift_s, high + shift_s))
            elapsed_s += end - start
        return parts

    def seconds(self, spans: Sequence[Span]) -> float:
        return sum(end - start for start, end in self.within(spans))

    def last_by(self, t: float) -> float:
        """The last moment up to `t` that is in a span."""
        count = bisect_right(self._starts, t)
        return min(t, self._ends[count - 1]) if count else -HISTORY_S


class Series(Generic[T]):
    """Values at moments."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._values: list[T] = []

    def add(self, t: float, value: T) -> None:
        if self._times and self._times[0] < t - 1.1 * HISTORY_S:
            stale = bisect_left(self._times, t - HISTORY_S)
            del self._times[:stale], self._values[:stale]
        at = bisect_right(self._times, t)
        self._times.insert(at, t)
        self._values.insert(at, value)

    def between(self, start: float, end: float) -> list[T]:
        first = bisect_left(self._times, start - EPSILON_S)
        return self._values[first : bisect_right(self._times, end + EPSILON_S)]

    def as_of(self, t: float) -> T | None:
        count = bisect_right(self._times, t + EPSILON_S)
        return self._values[count - 1] if count else None
