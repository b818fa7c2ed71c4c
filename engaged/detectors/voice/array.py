"""A microphone array: which channel is what, a beam, and the direction of a sound."""

import math
from functools import lru_cache

import numpy as np

from engaged.arrays import Complexes
from engaged.detectors.spectrum import BIN_HZ
from engaged.geometry import rotation
from engaged.protocol.messages import Position

SOUND_M_PER_S = 343.0
# Limits the beam's gain for each microphone's own noise, and for errors in the geometry.
LOADING = 0.03
BEAM_STEP_DEG = 5
DIRECTIONS_DEG = np.arange(-180, 180, 3)

_TELLING_BINS = slice(*np.searchsorted(BIN_HZ, [300, 5000]))


def bearing_deg(position_m: Position) -> float:
    """Zero straight ahead of the sensor, and positive toward the image's right."""
    return math.degrees(math.atan2(position_m[0], position_m[2]))


class MicrophoneArray:
    def __init__(self, positions_m: list[Position], yaw_deg: float) -> None:
        self._positions_m = np.array(positions_m) @ rotation(yaw_deg, 0, 0)
        apart_m = np.linalg.norm(self._positions_m[:, None] - self._positions_m, axis=-1)
        # How alike two microphones hear sound that comes from everywhere, as in a room.
        diffuse = np.sinc(2 * BIN_HZ[:, None, None] * apart_m / SOUND_M_PER_S)
        self._whitening = np.linalg.inv(diffuse + LOADING * np.eye(len(positions_m)))
        self._scan = np.stack(
            [self._steering(d, 15)[_TELLING_BINS] for d in DIRECTIONS_DEG.tolist()], 1
        )
        self._beam = lru_cache(maxsize=256)(self._superdirective)

    def beam(self, position_m: Position) -> Complexes:
        """Weights (microphones, 1, bins) that pass what comes from a position unchanged."""
        x, y, z = position_m
        angles_deg = bearing_deg(position_m), math.degrees(math.atan2(-y, math.hypot(x, z)))
        return self._beam(*(BEAM_STEP_DEG * round(angle / BEAM_STEP_DEG) for angle in angles_deg))

    @staticmethod
    def coherence(spectra: Complexes) -> Complexes:
        """From (microphones, frames, bins), the evidence for `direction_deg`; it adds up over time.

        Loud bins count more than quiet ones, though far less than in proportion.
        """
        telling = spectra[:, :, _TELLING_BINS]
        levelled = (telling / (np.abs(telling) + 1e-9) ** 0.75).transpose(2, 0, 1)
        products: Complexes = levelled @ levelled.conj().swapaxes(1, 2)
        return products

    def direction_deg(self, coherence: Complexes) -> float:
        """The bearing with the most steered power."""
        power = np.sum((self._scan.conj() @ coherence) * self._scan, axis=(0, 2)).real
        # A line of microphones cannot tell front from back, and listeners stand in front.
        power[np.abs(DIRECTIONS_DEG) > 90] *= 0.9999
        return float(DIRECTIONS_DEG[power.argmax()])

    def _steering(self, bearing: float, elevation: float) -> Complexes:
        """The phase (bins, microphones) of a far source."""
        across, up = math.radians(bearing), math.radians(elevation)
        toward = [math.sin(across) * math.cos(up), -math.sin(up), math.cos(across) * math.cos(up)]
        early_s = self._positions_m @ toward / SOUND_M_PER_S
        phases: Complexes = np.exp(2j * np.pi * np.outer(BIN_HZ, early_s))
        return phases

    def _superdirective(self, bearing: float, elevation: float) -> Complexes:
        steering = self._steering(bearing, elevation)
        weights = np.einsum("fmn,fn->fm", self._whitening, steering)
        weights /= np.sum(steering.conj() * weights, axis=1, keepdims=True)
        result: Complexes = weights.conj().T[:, None].astype(np.complex64)
        return result
