"""From scores to the five engagement levels of ROS4HRI (REP-155)."""

from enum import IntEnum

# A score must be this far past the threshold, for this long, to change the level.
MARGIN = 0.05
SETTLE_S = 1.5


class Level(IntEnum):
    UNKNOWN = 0
    DISENGAGED = 1
    ENGAGING = 2
    ENGAGED = 3
    DISENGAGING = 4


class Leveller:
    """For one person. Engaging and disengaging are the wait before a change is believed."""

    def __init__(self) -> None:
        self._settled = Level.UNKNOWN
        self._crossed_t: float | None = None

    def push(self, t: float, score: float | None, threshold: float) -> Level:
        if score is None:
            self._settled, self._crossed_t = Level.UNKNOWN, None
            return Level.UNKNOWN
        engaged = self._settled is Level.ENGAGED
        if not (score < threshold - MARGIN if engaged else score >= threshold + MARGIN):
            self._settled, self._crossed_t = Level.ENGAGED if engaged else Level.DISENGAGED, None
            return self._settled
        self._crossed_t = t if self._crossed_t is None else self._crossed_t
        if t - self._crossed_t < SETTLE_S:
            return Level.DISENGAGING if engaged else Level.ENGAGING
        self._settled, self._crossed_t = Level.DISENGAGED if engaged else Level.ENGAGED, None
        return self._settled
