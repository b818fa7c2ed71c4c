"""Decides, block by block, whether a person is making a sound, and hides what echo remains."""

import numpy as np

from engaged.arrays import Complexes, Floats
from engaged.detectors.network import Network
from engaged.detectors.spectrum import BANDS, FRAMES_PER_BLOCK, log_mel

# The gate gives one row a block: its frames' mel levels, then these two columns.
LEVELS = FRAMES_PER_BLOCK * BANDS
VOICE_COLUMN = LEVELS  # the probability that a person is making a sound
ECHO_COLUMN = LEVELS + 1  # how far the echo outweighs what is kept


def gate_input(spectra: Complexes) -> Floats:
    """From the spectra of what the canceller left, what it took, and the reference, to
    (blocks, 3, LEVELS)."""
    return np.ascontiguousarray(log_mel(spectra).reshape(3, -1, LEVELS).swapaxes(0, 1))


class Gate:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._state = network.blank_state()

    def push(self, levels: Floats) -> Floats:
        rows, *self._state = self._network(levels, *self._state)
        return rows
