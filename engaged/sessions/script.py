"""The extent and the turn edges of a recording, known before it is played."""

from dataclasses import dataclass, field
from typing import NamedTuple

from engaged.protocol.messages import TurnEnd, TurnStart


class Edge(NamedTuple):
    """An edge may have been given later than the time it carries."""

    due_t: float
    message: TurnStart | TurnEnd


class WrittenTurn(NamedTuple):
    start_s: float
    end_s: float
    place: str = ""  # in its file, for messages
    question: bool = False
    targets: tuple[str, ...] = ()


@dataclass
class Script:
    start_t: float
    end_t: float
    edges: list[Edge] = field(default_factory=list)
    has_robot_audio: bool = False

    def drop_characters(self) -> None:
        """Forget which character each turn was scored with when it was recorded."""
        for _, message in self.edges:
            if isinstance(message, TurnStart):
                message.character = None


def edges_of(turns: list[WrittenTurn], origin_t: float = 0.0) -> list[Edge]:
    edges = []
    for number, turn in enumerate(turns, start=1):
        start, end = origin_t + turn.start_s, origin_t + turn.end_s
        first = TurnStart(t=start, turn=number, question=turn.question, targets=list(turn.targets))
        edges += [Edge(start, first), Edge(end, TurnEnd(t=end, turn=number))]
    return edges
