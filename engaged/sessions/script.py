"""The turn edges of a recording, known before it is played."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from engaged.errors import InputError
from engaged.protocol.messages import Span, TurnEnd, TurnStart
from engaged.sessions.tables import Table


class Edge(NamedTuple):
    """An edge may have been given later than the time it carries."""

    due_t: float
    message: TurnStart | TurnEnd


@dataclass
class Script:
    start_t: float
    end_t: float
    edges: list[Edge] = field(default_factory=list)
    # The turns are fixed windows, made up because none were given.
    automatic: bool = False

    def drop_characters(self) -> None:
        """Forget which character each turn was scored with when it was recorded."""
        for _, message in self.edges:
            if isinstance(message, TurnStart):
                message.character = None


def edges_of(turns: list[Span]) -> list[Edge]:
    return [
        edge
        for number, (start, end) in enumerate(turns, start=1)
        for edge in (
            Edge(start, TurnStart(t=start, turn=number)),
            Edge(end, TurnEnd(t=end, turn=number)),
        )
    ]


def fixed_windows(start_t: float, end_t: float, length_s: float) -> list[Span]:
    """The last takes up any remainder that is too short to stand alone."""
    count = max(1, int((end_t - start_t) / length_s + 0.8))
    return list(pairwise([*(start_t + index * length_s for index in range(count)), end_t]))


def read_turns(path: Path, max_s: float) -> list[Span]:
    turns: list[tuple[float, float, int]] = []
    table = Table(path, ("start_s", "end_s"), ("start", "end"))
    start_column, end_column = table.layout
    for row in table:
        start, end = row.seconds(start_column), row.seconds(end_column)
        if end <= start:
            raise row.error(f"the turn ends at {end:g} s, not after its start at {start:g} s")
        if end - start > max_s:
            raise row.error(
                f"the turn lasts {end - start:g} s; the limit, turns.max_s, is {max_s:g}"
            )
        turns.append((start, end, row.line))
    if not turns:
        raise InputError(f"{path}: has a header but no turns")
    turns.sort()
    for (_, end, earlier), (start, _, line) in pairwise(turns):
        if start < end:
            raise InputError(f"{path}:{line}: the turn overlaps the one on line {earlier}")
    return [(start, end) for start, end, _ in turns]
