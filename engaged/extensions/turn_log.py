"""Which turn was open when."""

from engaged.detectors.timeline import Series
from engaged.protocol.messages import Message, Tick, TurnEnd, TurnStart


class TurnLog:
    def __init__(self) -> None:
        self._open = Series[TurnStart | None]()
        self._newest = 0

    def note(self, message: Message) -> None:
        """A tick repeats the open turn, for a worker that has just started."""
        start = message.turn if isinstance(message, Tick) else message
        if isinstance(start, TurnStart) and start.turn > self._newest:
            self._newest = start.turn
            self._open.add(start.t, start)
        elif isinstance(message, TurnEnd):
            self._open.add(message.t, None)

    def at(self, t: float) -> TurnStart | None:
        return self._open.as_of(t)
