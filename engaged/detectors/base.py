"""What the detectors share: answering each of the hub's windows once, at the right moment."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

from engaged.detectors.timeline import EPSILON_S
from engaged.protocol.messages import Behavior, BehaviorName, Message, Notes, Reading, Tick, Window

# After this long without data, whatever was in progress is reported as over.
STREAM_OVER_S = 2.0

# A behavior, its reading for whoever was there, and a reading for each person told apart.
Answer = tuple[BehaviorName, Reading, dict[str, Reading]]


class Detector(ABC):
    """An answer uses nothing from after its window, and waits until the stream has passed the
    window's end. So it is the same whether the question comes early or late."""

    def __init__(self) -> None:
        # In a flat-out replay nobody waits for an event, so work may be put off and done in bulk.
        self.prompt = True
        self._waiting: list[Window] = []
        self._newest_window = -1
        self._reached_at_last_tick: float | None = None

    @property
    @abstractmethod
    def reached_t(self) -> float | None:
        """How far the stream has been analysed; None before its first message."""

    @property
    def asked_until(self) -> float:
        """How far the stream must come for the next answer."""
        return min((window.until for window in self._waiting), default=math.inf)

    @property
    def problem(self) -> str | None:
        return None

    @property
    def notes(self) -> Notes:
        return {}

    @abstractmethod
    def sense(self, message: Message) -> Iterable[Message]:
        """Take in any message but a tick, and return the events it reveals."""

    @abstractmethod
    def finish(self) -> Iterable[Message]:
        """The stream has stopped: return the events that were still in progress."""

    @abstractmethod
    def answer(self, window: Window) -> Iterable[Answer]: ...

    def hurry(self, t: float) -> Iterable[Message]:  # noqa: ARG002
        """Do any work that was put off, and up to `t` wait for no other stream."""
        return ()

    def handle(self, message: Message) -> list[Message]:
        if not isinstance(message, Tick):
            events = list(self.sense(message))
            return events + self._answer_ready() if self._waiting else events
        for window in message.windows:
            if window.id > self._newest_window:
                self._waiting.append(window)
                self._newest_window = window.id
        overdue = [window.until for window in self._waiting if message.t >= window.detect_by]
        events = list(self.hurry(max(overdue, default=-math.inf)))
        reached_t, before = self.reached_t, self._reached_at_last_tick
        if reached_t is not None and reached_t == before and message.t > reached_t + STREAM_OVER_S:
            events += self.finish()
        self._reached_at_last_tick = reached_t
        return events + self._answer_ready(message.t)

    def _answer_ready(self, now: float = -1) -> list[Message]:
        reached_t = self.reached_t
        answers: list[Message] = []
        for window in list(self._waiting):
            if reached_t is None or reached_t > window.until - EPSILON_S or now >= window.detect_by:
                self._waiting.remove(window)
                answers += (_as_message(window, *answer) for answer in self.answer(window))
        return answers


def _as_message(
    window: Window, behavior: BehaviorName, anyone: Reading, people: dict[str, Reading]
) -> Behavior:
    return Behavior(
        t=window.until,
        behavior=behavior,
        window=window.id,
        kind=window.kind,
        turn=window.turn.turn,
        p=anyone.p,
        reason=anyone.reason,
        evidence=anyone.evidence,
        people=people,
    )
