"""The daemon's clock, as seen from another process or machine."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

ASK_EVERY_S = 2.0
KEPT_READINGS = 8


class _Reading(NamedTuple):
    round_trip_s: float
    counter: float
    t: float


class DaemonClock:
    """Goes by the recent `status` that came back soonest, which is off by at most half its trip."""

    def __init__(self, status: Callable[[], dict[str, Any] | None]) -> None:
        self._status = status
        self._readings: deque[_Reading] = deque(maxlen=KEPT_READINGS)
        self._run_id = None
        self._speed = 1.0
        self._asked = -math.inf

    def time_of(self, counter: float) -> float | None:
        """A moment of time.perf_counter() on the daemon's clock; None if it has never answered."""
        if time.perf_counter() - self._asked >= ASK_EVERY_S:
            for _ in range(1 if self._readings else 3):  # A first trip includes connecting.
                if not self._ask():
                    break
        if not self._readings:
            return None
        best = min(self._readings)
        return best.t + (counter - best.counter) * self._speed

    def _ask(self) -> bool:
        sent, status = time.perf_counter(), self._status()
        self._asked = time.perf_counter()
        if not status or not status["started"]:
            return False
        if status["run_id"] != self._run_id:
            self._readings.clear()
        self._run_id, self._speed = status["run_id"], status["speed"]
        self._readings.append(_Reading(self._asked - sent, (sent + self._asked) / 2, status["t"]))
        return True
