"""Reports what is heard after a question, for whoever judges the wait for its answer."""

from collections.abc import Iterator

from engaged.detectors.voice.heard import Heard
from engaged.detectors.voice.utterances import Utterance
from engaged.protocol.messages import Message, TurnEnd, TurnStart, Uttered, Waiting

EVERY_S = 0.2
MAX_WAIT_S = 15.0
# Somebody who talks for this long has answered, whatever else they did.
SURELY_ANSWERED_S = 2.0


class Waits:
    def __init__(self, heard: Heard) -> None:
        self._heard = heard
        self._asked: TurnStart | None = None
        self._ended: TurnEnd | None = None
        self._steps = 0

    def note(self, edge: Message) -> None:
        if isinstance(edge, TurnStart):
            self._asked, self._ended = edge if edge.question else None, None
        elif isinstance(edge, TurnEnd) and self._asked:
            self._ended, self._steps = edge, 0

    def until(self, t: float, still_open: Utterance | None) -> Iterator[Waiting]:
        while (
            self._asked
            and self._ended
            and (due_t := self._ended.t + EVERY_S * (self._steps + 1)) <= t
        ):
            since_t, self._steps = self._ended.t, self._steps + 1
            sounds = [
                Uttered(
                    start=max(since_t, it.start), end=max(since_t, it.start) + it.seconds, **it.p
                )
                for it in self._heard.during([(since_t, due_t)], still_open)
                # The end of the question itself may be heard a moment after it.
                if it.start >= since_t or it.seconds > SURELY_ANSWERED_S / 4
            ]
            yield Waiting(
                t=due_t,
                turn=self._ended.turn,
                person=self._asked.person,
                since=since_t,
                sounds=sounds,
            )
            if (
                due_t - since_t >= MAX_WAIT_S
                or sum(s.end - s.start for s in sounds if s.speech > 0.7) > SURELY_ANSWERED_S
            ):
                self._ended = None
