"""Turns a device's own count of time into this machine's."""

import math

WINDOW_S = 1.0
# No sound card drifts by this much in a window, so samples must have been lost.
LOSS_S = 0.03


class DeviceClock:
    """Data can arrive late but never early. So the true offset between the two clocks is the
    smallest one seen lately, and a stall that is caught up with changes nothing."""

    def __init__(self) -> None:
        self.losses = 0
        self._offset_s = self._least_s = math.inf
        self._window_start: float | None = None

    def time_of(self, device_s: float, arrived: float) -> float:
        offset_s = arrived - device_s
        self._offset_s, self._least_s = min(self._offset_s, offset_s), min(self._least_s, offset_s)
        if self._window_start is None:
            self._window_start = arrived
        elif arrived - self._window_start >= WINDOW_S:
            self.losses += self._least_s - self._offset_s > LOSS_S
            self._offset_s, self._least_s, self._window_start = self._least_s, math.inf, None
        return device_s + self._offset_s
