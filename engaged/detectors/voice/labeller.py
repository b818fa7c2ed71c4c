"""Says what an utterance holds: Whisper's first encoder layers, then a BLSTM trained with CTC."""

import json
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from engaged.arrays import Floats
from engaged.detectors.network import Network
from engaged.detectors.spectrum import BLOCK_S

Label = Literal["backchannel", "laughter", "filler", "speech"]
LABELS: tuple[Label, ...] = get_args(Label)

BLOCKS_PER_STEP = 2
STEP_S = BLOCKS_PER_STEP * BLOCK_S


def emission_logits(steps: Floats) -> Floats:
    """For each label, the log odds that CTC emits it at all in these (steps, labels).

    Steps are independent given the sound, so the paths without a label have the probability of
    every step choosing something else.
    """
    log_never = np.log1p(-np.clip(steps.astype(float), 1e-9, 1 - 1e-7)).sum(axis=0)
    logits: Floats = np.log(-np.expm1(log_never)) - np.maximum(log_never, -16)
    return logits


class Labeller:
    def __init__(self, folder: Path) -> None:
        self._encoder = Network(folder / "encoder.onnx", "voice encoder")
        self._blstm = Network(folder / "labeller.onnx", "voice labeller")
        self._slopes, self._offsets = np.array(json.loads(self._blstm.metadata["calibration"]))

    def steps(self, rows: Floats) -> Floats:
        """Each label's probability at each step of an utterance."""
        return self._blstm(*self._encoder(rows))[0].reshape(-1, len(LABELS))

    def probabilities(self, steps: Floats) -> dict[Label, float]:
        """The calibrated probability that each label occurs within these steps."""
        if not len(steps):
            return dict.fromkeys(LABELS, 0.0)
        logits = self._slopes * emission_logits(steps) + self._offsets
        return dict(zip(LABELS, (1 / (1 + np.exp(-logits))).tolist(), strict=True))
