"""What came of one session, whether it was recorded with it or has just been replayed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from engaged.protocol.messages import BEHAVIORS, Answering, Engagement, Event, Message, TurnStart
from engaged.protocol.wire import TOPICS
from engaged.sessions.recording import first_time, read_messages, read_metadata

RESULT_TOPICS = (
    "turn.start",
    Answering.TOPIC,
    "engagement.turn",
    "engagement.settled",
    *(t for t in TOPICS if t.startswith("event.")),
)


@dataclass
class Results:
    path: Path
    meta: Any
    start_t: float
    turns: list[Engagement] = field(default_factory=list)
    settled: dict[int, Engagement] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    answering: list[Answering] = field(default_factory=list)
    questions: set[int] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def duration_s(self) -> float:
        ends = [*(turn.end for turn in self.turns), *(event.t for event in self.events)]
        return max(ends, default=self.start_t) - self.start_t

    def add(self, messages: Iterable[Message]) -> "Results":
        for message in messages:
            if isinstance(message, Event):
                self.events.append(message)
            elif isinstance(message, Answering):
                self.answering.append(message)
            elif isinstance(message, TurnStart) and message.question:
                self.questions.add(message.turn)
            elif isinstance(message, Engagement) and message.kind == "turn":
                self.turns.append(message)
            elif isinstance(message, Engagement) and message.kind == "settled":
                self.settled[message.turn] = message
        return self

    def meta_of(self, turn: Engagement) -> dict[str, Any]:
        """The turn's own over the session's. One that is no map stands under "meta"."""
        maps = (m if isinstance(m, dict) else {"meta": m} for m in (self.meta, turn.meta))
        return {key: value for fields in maps for key, value in fields.items()}


def no_results(path: Path) -> Results:
    return Results(path, read_metadata(path)["meta"], first_time(path))


def recorded_results(path: Path) -> Results:
    return no_results(path).add(message for _, message in read_messages(path, RESULT_TOPICS))


def differences(recorded: Results, replayed: Results, tolerance: float) -> Iterator[str]:
    """A fault of the live run, such as a late sensor, does not repeat in a replay. So a value that
    was recorded as degraded counts only if the replay is degraded in the same way."""
    before, after = (
        {(r.turn, r.kind): r for r in (*results.turns, *results.settled.values())}
        for results in (recorded, replayed)
    )
    for turn, kind in sorted(before, key=lambda key: (key[0], key[1] != "turn")):
        old, new, place = before[turn, kind], after.get((turn, kind)), f"turn {turn}"
        place += ", settled" if kind == "settled" else ""
        if new is None:
            yield f"{place}: is missing from the replay"
            continue
        comparable = [n for n in BEHAVIORS if old.degraded.get(n) in (None, new.degraded.get(n))]
        pairs: dict[str, Any] = {
            name: (old.behaviors[name], new.behaviors[name]) for name in comparable
        }
        if len(comparable) == len(BEHAVIORS):
            pairs["score"] = (old.score, new.score)
        for name, (was, now) in pairs.items():
            if (was is None) != (now is None) or abs((was or 0) - (now or 0)) > tolerance:
                yield f"{place}: {name} was {_shown(was)} and is now {_shown(now)}"


def _shown(p: float | None) -> str:
    return "unknown" if p is None else f"{p:.3f}"
