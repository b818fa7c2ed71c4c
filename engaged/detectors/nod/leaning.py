"""Tells a head that dips because the body leans in from one that nods."""

from collections import deque

WINDOW_S = 1.2
SMOOTHING_S = 0.15
# A nod moves the head about 2 mm forward for each degree. A camera's depth is good to some percent.
LEAN_M_PER_DEG = 0.007
LEAST_LEAN_M = 0.05
LEAST_LEAN_SHARE = 0.05


class Leaning:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float, float]] = deque()

    def push(self, t: float, pitch_deg: float, depth_m: float) -> None:
        if self._recent:
            last_t, _, smooth_m = self._recent[-1]
            depth_m = smooth_m + (depth_m - smooth_m) * min(1, (t - last_t) / SMOOTHING_S)
        self._recent.append((t, pitch_deg, depth_m))
        while self._recent[0][0] < t - WINDOW_S:
            self._recent.popleft()

    def explains_motion(self) -> bool:
        _, pitches_deg, depths_m = zip(*self._recent, strict=True)
        by_nod_m = LEAN_M_PER_DEG * (max(pitches_deg) - min(pitches_deg))
        return max(depths_m) - min(depths_m) > max(
            by_nod_m, LEAST_LEAN_M, LEAST_LEAN_SHARE * depths_m[-1]
        )
