"""Trains the gate to find the listener's sounds and to hide the echo that is left."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch.nn import functional

from engaged.arrays import Floats
from engaged.detectors.spectrum import Framer, log_mel
from engaged.detectors.voice.gate import LEVELS
from engaged.training.export import to_onnx
from engaged.training.loop import optimize
from engaged.training.voice.networks import MAX_CUT, GateNet, loudness
from engaged.training.voice.scenes import Studio

ROBOT_SHARE = 0.7
BATCH_SCENES = 32
BATCH_BLOCKS = 200

# The gate's input, the levels it should keep, and where the listener's voice is.
Example = tuple[Floats, Floats, Floats]
Batch = list[tuple[Example, int]]


def make_example(studio: Studio, seed: int) -> Example:
    scene = studio.scene(seed, ROBOT_SHARE)
    heard = scene.gate_input()
    wanted = heard[:, 0]
    if scene.echo.any():
        alone = log_mel(Framer(1).push(scene.near[None])).reshape(-1, LEVELS)
        wanted = np.clip(alone, wanted - MAX_CUT, wanted)
    return heard.astype(np.float16), wanted.astype(np.float16), scene.voiced


def train_gate(training: list[Example], validation: list[Example], epochs: int, path: Path) -> None:
    net = GateNet()
    rng = np.random.default_rng(0)
    blocks = len(training[0][0])

    def batches() -> list[Batch]:
        # One stretch in each scene is its start, when the canceller knows nothing yet.
        starts = rng.integers(blocks - BATCH_BLOCKS, size=(len(training), blocks // BATCH_BLOCKS))
        starts[:, 0] = 0
        pairs = [(example, at) for example, row in zip(training, starts, strict=True) for at in row]
        return _in_batches([pairs[index] for index in rng.permutation(len(pairs))])

    unseen = [(example, at) for example in validation for at in range(0, blocks, BATCH_BLOCKS)]
    optimize(net, lambda batch: _loss(net, batch), batches, _in_batches(unseen), epochs, 4e-3)
    state = torch.zeros(1, 1, GateNet.WIDTH)
    onnx.save(to_onnx(net, (torch.zeros(3, 3, LEVELS), state, state.clone()), "voice gate"), path)


def _in_batches(stretches: Batch) -> list[Batch]:
    return [stretches[at : at + BATCH_SCENES] for at in range(0, len(stretches), BATCH_SCENES)]


def _loss(net: GateNet, batch: Batch) -> torch.Tensor:
    heard, wanted, voiced = (
        torch.from_numpy(np.stack([e[part][at : at + BATCH_BLOCKS] for e, at in batch], 1)).float()
        for part in range(3)
    )
    logits, kept, _ = net.decide(heard)
    known = ~voiced.isnan()
    voice = functional.binary_cross_entropy_with_logits(logits[..., 0][known], voiced[known])
    # Errors matter where the listener is heard, and not far under the loudest band.
    floor = loudness(heard[:, :, 0]) - 5
    errors = (torch.maximum(kept, floor) - torch.maximum(wanted, floor)).square().mean(dim=-1)
    return voice + 1.5 * (errors * voiced.nan_to_num(0.5).clamp(min=0.1)).mean()
