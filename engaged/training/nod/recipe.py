"""`engaged train nod`: from folders of head pose to the LSTM's ONNX file."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from engaged.arrays import Floats
from engaged.detectors.nod.features import FEATURES, LAG_FRAMES, RATE_HZ
from engaged.detectors.nod.gestures import GestureFinder
from engaged.errors import InputError
from engaged.training.export import to_onnx
from engaged.training.loop import optimize
from engaged.training.nod.corpus import load_recordings
from engaged.training.nod.sequences import FRAMES, Stage, features_of
from engaged.training.scoring import platt_scaling

log = logging.getLogger(__name__)

EPOCHS = 16
BATCH = 48
CALIBRATION_MIN_S = 0.3

# Features, and the truth LAG_FRAMES earlier, each as (frames, sequences, ...).
Batch = tuple[Tensor, Tensor]


class NodNet(nn.Module):
    WIDTH = 64

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(FEATURES, self.WIDTH)
        self.lstm = nn.LSTM(self.WIDTH, self.WIDTH)
        self.exit = nn.Linear(self.WIDTH, 2)

    def logits(
        self, inputs: Tensor, state: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, ...]:
        remembered, (hidden, cell) = self.lstm(functional.relu(self.entry(inputs)), state)
        return self.exit(remembered), hidden, cell

    def forward(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, ...]:
        logits, hidden, cell = self.logits(inputs[:, None], (hidden, cell))
        return logits[:, 0], hidden, cell


def train_nod(folders: Sequence[Path], output: Path, hours: float, held_out: Sequence[str]) -> None:
    torch.manual_seed(0)
    recordings = load_recordings(folders, held_out)
    if not recordings["train"]:
        raise InputError(f"{folders[0]}: no recording is left to train on")
    count = max(BATCH, round(hours * 3600 * RATE_HZ / FRAMES))
    log.info("making %d sequences from %d recordings", count, len(recordings["train"]))
    training = _batches(Stage(recordings["train"]), range(count))
    # With nobody to spare, the simulated gestures at least are new.
    unseen = Stage(recordings["validation"] or recordings["train"])
    validation = _batches(unseen, range(count, count + BATCH + count // 8))

    net, rng = NodNet(), np.random.default_rng(0)
    optimize(
        net,
        lambda batch: _loss(net, batch),
        lambda: [training[index] for index in rng.permutation(len(training))],
        validation,
        EPOCHS,
        learning_rate=8e-3,
    )
    state = torch.zeros(1, 1, NodNet.WIDTH)
    example = (torch.zeros(3, FEATURES), state, state.clone())
    onnx.save(to_onnx(net, example, "nod", calibration=_calibration(net, validation)), output)


def _batches(stage: Stage, seeds: range) -> list[Batch]:
    batches = []
    for at in range(0, len(seeds), BATCH):
        sequences = [stage.sequence(seed) for seed in seeds[at : at + BATCH]]
        inputs = np.stack([features_of(angles_deg) for angles_deg, _ in sequences], axis=1)
        truth = np.stack([truth for _, truth in sequences], axis=1).astype(np.float32)
        lagged = np.pad(truth, [(LAG_FRAMES, 0), (0, 0), (0, 0)])[:FRAMES]
        batches.append((torch.from_numpy(inputs), torch.from_numpy(lagged)))
    return batches


def _loss(net: NodNet, batch: Batch) -> Tensor:
    inputs, truth = batch
    known = ~truth.isnan()
    return functional.binary_cross_entropy_with_logits(net.logits(inputs)[0][known], truth[known])


def _calibration(net: NodNet, batches: list[Batch]) -> list[tuple[float, float]]:
    """Fitted to what a turn reports: the largest sustained value over several seconds."""
    with torch.no_grad():
        logits = torch.cat([net.logits(inputs)[0] for inputs, _ in batches], dim=1).numpy()
    truth = torch.cat([truth for _, truth in batches], dim=1).numpy()
    lines = []
    for column in range(2):
        peaks, present = [], []
        for series, wanted in zip(logits[:, :, column].T, truth[:, :, column].T, strict=True):
            for found, part in zip(
                np.split(_sustained(series), 2), np.split(wanted, 2), strict=True
            ):
                whole = (part == 1).sum() >= 15
                if whole or (part == 0).all():
                    peaks.append(found.max() if whole else found[RATE_HZ // 2 :].max())
                    present.append(whole)
        lines.append(platt_scaling(np.array(peaks), np.array(present)))
    return lines


def _sustained(logits: Floats) -> Floats:
    finder = GestureFinder(CALIBRATION_MIN_S, (1, 0))
    return np.array([finder.sustain(logit) for logit in logits.tolist()])
