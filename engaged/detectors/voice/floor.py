"""When the robot held the floor, and whether a voice heard then may be its own."""

from collections.abc import Sequence

from engaged.detectors.coverage import SEEN_P
from engaged.detectors.timeline import Series, Spans
from engaged.detectors.voice.heard import Contribution
from engaged.protocol.messages import Message, TurnEnd, TurnStart

# The robot is still talking if it was this recently.
PAUSE_S = 0.5
# No listener responds this soon after a turn begins.
AT_ONCE_S = 0.45
ONE_WORD_S = 1.2


class Floor:
    def __init__(self) -> None:
        self.robot_audible = Spans()
        self._turn_starts = Series[float | None]()

    def note(self, edge: Message) -> None:
        if isinstance(edge, TurnStart | TurnEnd):
            self._turn_starts.add(edge.t, edge.t if isinstance(edge, TurnStart) else None)

    def turn_start_at(self, t: float) -> float | None:
        """When the turn that was open at `t` began, if one was."""
        return self._turn_starts.as_of(t)

    def held_at(self, t: float) -> bool:
        return self.turn_start_at(t) is not None or self.robot_audible.last_by(t) > t - PAUSE_S


def sounds_like_robot(parts: Sequence[Contribution], start: float, turn_s: float) -> bool:
    """Any two of three signs. A long laugh in a short turn shows only the first."""
    mostly_voice = sum(part.seconds for part in parts) > 0.5 * turn_s
    much_speech = sum(part.seconds for part in parts if part.p["speech"] >= SEEN_P) > 0.25 * turn_s
    at_once = any(abs(part.start - start) < AT_ONCE_S for part in parts)
    # In a turn of one word, the loudspeaker's delay may leave little of that word inside.
    return (mostly_voice or turn_s < ONE_WORD_S) + much_speech + at_once >= 2
