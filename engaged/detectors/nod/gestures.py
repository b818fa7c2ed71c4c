"""From the LSTM's frames to nods and shakes."""

import math
import operator
from collections import deque
from dataclasses import dataclass

from engaged.detectors.coverage import SEEN_P
from engaged.detectors.nod.features import LAG_FRAMES, RATE_HZ

_GAUSSIAN = [math.exp(-0.5 * (offset / 1.5) ** 2) for offset in range(-3, 4)]
_SMOOTHING = [weight / sum(_GAUSSIAN) for weight in _GAUSSIAN]

# From a movement to the smoothed frame that describes it.
DELAY_S = (LAG_FRAMES + len(_SMOOTHING) // 2) / RATE_HZ
# One doubtful frame in the middle should not make two nods of one.
_CONTINUE_P = 0.25


@dataclass
class Gesture:
    start: float
    end: float
    p: float


class GestureFinder:
    """Smooths one output of the LSTM, and finds the runs that last long enough."""

    def __init__(self, min_s: float, calibration: tuple[float, float]) -> None:
        self._slope, self._offset = calibration
        self._logits = deque([-8.0] * len(_SMOOTHING), maxlen=len(_SMOOTHING))
        frames = max(1, round(min_s * RATE_HZ))
        self._smoothed = deque([-8.0] * frames, maxlen=frames)
        self.min_s = frames / RATE_HZ
        self.p = 0.0
        self.current: Gesture | None = None

    def push(self, t: float, logit: float) -> Gesture | None:
        """Sets `p`, the chance that a gesture has gone on for `min_s`; returns one that ends."""
        self.p = 0.5 + 0.5 * math.tanh((self._slope * self.sustain(logit) + self._offset) / 2)
        if self.p < (_CONTINUE_P if self.current else SEEN_P):
            return self.finish()
        self.current = self.current or Gesture(t - DELAY_S - self.min_s, 0, 0)
        self.current.end, self.current.p = t - DELAY_S, max(self.current.p, self.p)
        return None

    def sustain(self, logit: float) -> float:
        """The level that the smoothed output has kept up for `min_s`."""
        self._logits.append(logit)
        self._smoothed.append(sum(map(operator.mul, _SMOOTHING, self._logits)))
        return min(self._smoothed)

    def finish(self) -> Gesture | None:
        ended, self.current = self.current, None
        return ended
