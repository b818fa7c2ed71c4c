"""Who has been in view, when and where."""

import math
from dataclasses import dataclass, field

from engaged.config import HISTORY_S
from engaged.detectors.coverage import Coverage
from engaged.detectors.timeline import EPSILON_S, Series, Spans
from engaged.geometry import position_of
from engaged.protocol.messages import Head, Heads, Position, Window

# What a frame shows holds until the next one, unless that takes longer than this.
MAX_FRAME_GAP_S = 0.5
MAX_PEOPLE = 64
POSITION_EVERY_S = 0.2
# How much later one stream may arrive than another. Reading another stream this far in the past
# gives the same answer in any order of arrival.
SKEW_S = 0.2


@dataclass
class Person:
    last_seen_t: float
    seen: Spans = field(default_factory=Spans)
    positions: Series[Position] = field(default_factory=Series)
    position_t: float = -math.inf


@dataclass
class Step:
    """The heads that one frame showed, and how long that held."""

    start: float
    end: float
    heads: list[Head]


class Roster:
    def __init__(self, min_confidence: float) -> None:
        self.coverage = Coverage("camera")
        self.people: dict[str, Person] = {}
        self.t: float | None = None
        self.heads: list[Head] = []
        self._min_confidence = min_confidence
        self._fault: str | None = None

    def is_new(self, frame: Heads) -> bool:
        return self.t is None or frame.t > self.t

    def push(self, frame: Heads, fault: str | None = None) -> Step | None:
        """Take in a new frame. Returns the step that it completes, unless it follows a gap."""
        step = None
        if self.t is not None and frame.t - self.t <= MAX_FRAME_GAP_S + EPSILON_S:
            step = Step(self.t, frame.t, self.heads)
            self.coverage.add(step.start, step.end, self._fault)
            for head in step.heads:
                self.people[head.person].seen.add(step.start, step.end)
        sure = {
            head.person: head for head in frame.heads if head.confidence >= self._min_confidence
        }
        self.t, self.heads = frame.t, [] if frame.blind else list(sure.values())
        self._fault = "the camera is blind" if frame.blind else fault
        for head in self.heads:
            self._note(head, frame.t)
        self._forget(frame.t)
        return step

    def during(self, window: Window) -> dict[str, float]:
        """The share of the window for which each person was in view."""
        start = window.spans[0][0]
        seconds = {
            name: person.seen.seconds(window.spans)
            for name, person in self.people.items()
            if person.last_seen_t > start - MAX_FRAME_GAP_S
        }
        return {
            name: seen_s / window.duration_s for name, seen_s in sorted(seconds.items()) if seen_s
        }

    def positions_at(self, t: float) -> dict[str, Position]:
        """Everybody in view at `t` or just before."""
        return {
            name: position
            for name, person in self.people.items()
            if person.seen.last_by(t) > t - 2 * MAX_FRAME_GAP_S
            and (position := person.positions.as_of(t))
        }

    def _note(self, head: Head, t: float) -> None:
        # Put last, so that whoever left longest ago comes first.
        person = self.people[head.person] = self.people.pop(head.person, Person(t))
        person.last_seen_t = t
        if t >= person.position_t + POSITION_EVERY_S:
            person.positions.add(t, position_of(head))
            person.position_t = t

    def _forget(self, t: float) -> None:
        while self.people:
            name, person = next(iter(self.people.items()))
            if len(self.people) <= MAX_PEOPLE and person.last_seen_t > t - HISTORY_S:
                return
            del self.people[name]
