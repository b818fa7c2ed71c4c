"""Adds what a regression averages away: the sway of a living head, and nods."""

import numpy as np

from engaged.arrays import Floats
from engaged.config import MotionSettings
from engaged.extensions.motion.features import ANGLES, CUE_RATE_HZ, RATE_HZ, MotionCard, speech_cues

# Of listeners' natural nods: the medians, and the spreads of their logarithms.
NOD_DEG, NOD_DEG_SPREAD = 4.6, 0.35
NOD_HZ, NOD_HZ_SPREAD = 2.3, 0.2
NOD_CYCLE_SHARES = (0.2, 0.45, 0.35)
NOD_REST_FRAMES = RATE_HZ
# The follower closes this share of the gap in a frame, twice over, so speed never jumps.
FOLLOWING = 0.6
FADE_S = 0.7


class Sampler:
    """Steps one frame at a time. Outputs are offsets from rest; the first three are the angles."""

    def __init__(self, card: MotionCard, settings: MotionSettings, seed: int) -> None:
        self._card, self._settings = card, settings
        self._rng = np.random.default_rng(seed)
        self._weights, self._scale = np.array(card.sway_weights), np.array(card.outputs.scale)
        self._sway = np.zeros_like(self._weights)
        self._limits = np.array([*settings.max_deg, *3 * self._scale[len(ANGLES) :]])
        self._nod_deg: list[float] = []
        self._vigour = 0.0
        self._eased, self._pose = np.zeros((2, len(self._scale)))

    @property
    def at_rest(self) -> bool:
        return not self._vigour and not self._pose.round(3).any()

    def step(self, predicted: Floats | None, speaking: Floats) -> Floats:
        """`predicted` is the network's output; with None the pose eases to rest."""
        self._vigour = min(
            1, max(0, self._vigour + (-1 if predicted is None else 1) / FADE_S / RATE_HZ)
        )
        noise, luck = self._rng.normal(0, self._card.sway_noise), self._rng.random()
        self._sway = np.column_stack(
            [(self._sway * self._weights).sum(axis=1) + noise, self._sway[:, :-1]]
        )
        wanted = (
            self._sway[:, 0] + (0 if predicted is None else np.nan_to_num(predicted))
        ) * self._scale
        wanted = (
            0.7 * self._limits * np.tanh(wanted / (0.7 * self._limits + 1e-9))
        )  # Room for a nod.
        if not self._nod_deg and predicted is not None and luck < self._nod_chance(speaking):
            self._nod_deg = self._new_nod()
        wanted[1] += self._nod_deg.pop() if self._nod_deg else 0
        self._eased += FOLLOWING * (
            self._vigour * wanted.clip(-self._limits, self._limits) - self._eased
        )
        change, most_deg = (
            FOLLOWING * (self._eased - self._pose),
            self._settings.max_deg_per_s / RATE_HZ,
        )
        change[: len(ANGLES)] *= min(1, most_deg / (np.linalg.norm(change[: len(ANGLES)]) + 1e-9))
        self._pose = self._pose + change
        return self._pose

    def _nod_chance(self, speaking: Floats) -> float:
        if not speaking.any():
            return 0.0
        constant, *weights = self._card.nod_weights
        odds = np.exp(constant + speech_cues(speaking > 0) @ weights)
        return float(self._settings.nod_scale * odds * CUE_RATE_HZ / RATE_HZ)

    def _new_nod(self) -> list[float]:
        """Its frames, last first, with a rest after it."""
        size_deg = self._rng.lognormal(np.log(NOD_DEG), NOD_DEG_SPREAD)
        hz = self._rng.lognormal(np.log(NOD_HZ), NOD_HZ_SPREAD)
        phase = np.arange(0, 1 + self._rng.choice(3, p=NOD_CYCLE_SHARES), hz / RATE_HZ)
        dips = (
            -1.25 * size_deg * 0.85**phase * np.sin(np.pi * phase) ** 2
        )  # The follower takes a fifth.
        return [0.0] * NOD_REST_FRAMES + dips[::-1].tolist()
