"""The way from the microphones to the gate: echo canceller, beam, mel bands."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from engaged.arrays import Complexes, Floats
from engaged.detectors.network import Network
from engaged.detectors.spectrum import FRAMES_PER_BLOCK, Framer
from engaged.detectors.voice.echo import EchoCanceller
from engaged.detectors.voice.echo_filter import ReadReference
from engaged.detectors.voice.gate import VOICE_COLUMN, Gate, gate_input

PEAK_MEMORY = 0.97
AUDIBLE = 1e-3
# When the robot first speaks, its echo is not yet known, and nothing is taken for a person.
LEARNING_BLOCKS = 45


class Cleaned(NamedTuple):
    """One block, past the canceller."""

    heard: Floats
    left: Floats
    reference: Floats
    echo_found: bool
    beam: Complexes | None


class Sensed(NamedTuple):
    """One block, past the gate."""

    row: Floats
    spectra: Complexes  # of each microphone, without the echo
    zeros: bool
    robot_audible: bool
    echo_found: bool


class Ear:
    def __init__(self, microphones: int, read: ReadReference, gate: Network) -> None:
        # Each microphone has its own echo path, so the beam can turn without the echo returning.
        self.canceller = EchoCanceller(microphones, read)
        self._microphones = microphones
        self._framer = Framer(2 * microphones + 1)
        self._gate = Gate(gate)
        self._blocks_since_robot = 0
        self._peak = self._reference_peak = 0.0

    def levels_db(self) -> dict[str, float | None]:
        """The recent peaks, relative to full scale; None for digital silence."""
        peaks = {"level_db": self._peak, "reference_db": self._reference_peak}
        return {
            k: round(20 * math.log10(peak), 1) if peak > 1e-6 else None for k, peak in peaks.items()
        }

    def clean(self, block: Floats, beam: Complexes | None) -> Cleaned:
        return Cleaned(block, *self.canceller.step(block), self.canceller.delay_s is not None, beam)

    def sense(self, blocks: Sequence[Cleaned]) -> Iterator[Sensed]:
        """Several blocks cost little more than one, and give the same rows as one by one."""
        count = self._microphones
        heard, left = (np.concatenate([block[part] for block in blocks], axis=1) for part in (0, 1))
        reference = np.concatenate([block.reference for block in blocks])[None]
        spectra = self._framer.push(np.concatenate([left, heard - left, reference]))
        rows = self._gate.push(gate_input(spectra if count == 1 else self._beamed(spectra, blocks)))
        peaks = (
            np.abs(it).reshape(len(it), len(blocks), -1).max(axis=(0, 2)).tolist()
            for it in (heard, reference)
        )
        for at, (peak, played) in enumerate(zip(*peaks, strict=True)):
            self._peak = max(peak, PEAK_MEMORY * self._peak)
            self._reference_peak = max(played, PEAK_MEMORY * self._reference_peak)
            self._blocks_since_robot += played > AUDIBLE or bool(self._blocks_since_robot)
            if 0 < self._blocks_since_robot < LEARNING_BLOCKS:
                rows[at, VOICE_COLUMN] = 0
            own = spectra[:count, FRAMES_PER_BLOCK * at : FRAMES_PER_BLOCK * (at + 1)]
            yield Sensed(rows[at], own, not peak, played > AUDIBLE, blocks[at].echo_found)

    def _beamed(self, spectra: Complexes, blocks: Sequence[Cleaned]) -> Complexes:
        count, bins = self._microphones, spectra.shape[-1]
        plain = np.full((count, 1, bins), 1 / count, np.complex64)
        beams = np.concatenate([plain if block.beam is None else block.beam for block in blocks], 1)
        joined = (spectra[:-1].reshape(2, count, -1, bins) * beams.repeat(FRAMES_PER_BLOCK, 1)).sum(
            1
        )
        return np.concatenate([joined, spectra[-1:]])
