"""Runs one of the daemon's own detectors over test input, so that what is scored is what ships."""

from collections.abc import Iterable, Sequence

from engaged.detectors.base import Detector
from engaged.protocol.messages import BehaviorName, Event, Message, Reading, Span, TurnStart, Window


def probe(
    detector: Detector, messages: Iterable[Message], turns: Sequence[Span]
) -> tuple[list[dict[BehaviorName, Reading]], list[Event]]:
    """The readings for each turn, and all the events."""
    waiting = list(turns)[::-1]
    readings, outputs = [], []

    def answer_until(t: float) -> None:
        while waiting and waiting[-1][1] <= t:
            start, end = waiting.pop()
            turn = TurnStart(t=start, turn=0)
            window = Window(
                id=0, kind="turn", turn=turn, end=end, spans=[(start, end)], detect_by=0, score_by=0
            )
            readings.append({name: anyone for name, anyone, _ in detector.answer(window)})

    for message in messages:
        outputs += detector.handle(message)
        answer_until(detector.reached_t or 0)
    outputs += detector.finish()
    answer_until(float("inf"))
    return readings, [output for output in outputs if isinstance(output, Event)]
