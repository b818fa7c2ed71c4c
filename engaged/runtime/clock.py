"""The daemon's clock."""

import time


class Clock:
    """Seconds from `origin_t` at `speed`, on a counter that is never set or stepped."""

    def __init__(self, origin_t: float, speed: float = 1.0) -> None:
        self.speed = speed
        self._origin_t = origin_t
        self._started: float | None = None

    @property
    def running(self) -> bool:
        return self._started is not None

    @property
    def offset_s(self) -> float:
        """From time.perf_counter(), at a speed of one."""
        return self._origin_t - (self._started or 0)

    def start(self) -> "Clock":
        self._started = time.perf_counter()
        return self

    def now(self) -> float:
        if self._started is None:
            return self._origin_t
        return self._origin_t + (time.perf_counter() - self._started) * self.speed

    def wall_s_until(self, t: float) -> float:
        return max(0.0, (t - self.now()) / self.speed)
