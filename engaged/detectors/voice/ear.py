"""One block's way from the microphones to the gate: echo canceller, beam, mel bands."""

import math

import numpy as np

from engaged.arrays import Complexes, Floats
from engaged.detectors.network import Network
from engaged.detectors.spectrum import Framer
from engaged.detectors.voice.echo import EchoCanceller
from engaged.detectors.voice.echo_filter import ReadReference
from engaged.detectors.voice.gate import VOICE_COLUMN, Gate, gate_input

PEAK_MEMORY = 0.97
# When the robot first speaks, its echo is not yet known, and nothing is taken for a person.
LEARNING_BLOCKS = 45


class Ear:
    def __init__(self, microphones: int, read: ReadReference, gate: Network) -> None:
        # Each microphone has its own echo path, so the beam can turn without the echo returning.
        self.canceller = EchoCanceller(microphones, read)
        self.robot_audible = False
        self._microphones = microphones
        self._blocks_since_robot = 0
        self._peak = self._reference_peak = 0.0
        self._framer = Framer(2 * microphones + 1)
        self._gate = Gate(gate)

    def levels_db(self) -> dict[str, float | None]:
        """The recent peaks, relative to full scale; None for digital silence."""
        peaks = {"level_db": self._peak, "reference_db": self._reference_peak}
        return {
            k: round(20 * math.log10(peak), 1) if peak > 1e-6 else None for k, peak in peaks.items()
        }

    def hear(self, block: Floats, beam: Complexes | None) -> tuple[Floats, Complexes]:
        """The gate's row for this block, and each microphone's spectra without the echo."""
        self._peak = max(float(block.max()), PEAK_MEMORY * self._peak)
        left, reference = self.canceller.step(block)
        played = float(reference.max())
        self.robot_audible = played > 1e-3
        self._reference_peak = max(played, PEAK_MEMORY * self._reference_peak)
        spectra = self._framer.push(np.concatenate([left, block - left, reference[None]]))
        each = spectra[: self._microphones]
        if self._microphones > 1:
            pairs = spectra[:-1].reshape(2, *each.shape)
            joined = pairs.mean(axis=1) if beam is None else (pairs * beam).sum(axis=1)
            spectra = np.concatenate([joined, spectra[-1:]])
        row = self._gate.push(gate_input(spectra))[0]
        self._blocks_since_robot += self.robot_audible or bool(self._blocks_since_robot)
        if 0 < self._blocks_since_robot < LEARNING_BLOCKS:
            row[VOICE_COLUMN] = 0
        return row, each
