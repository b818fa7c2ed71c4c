"""Trains the BLSTM with CTC on the frozen encoder's features, and calibrates it."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor
from torch.nn import functional

from engaged.arrays import Floats
from engaged.detectors.voice.labeller import LABELS, emission_logits
from engaged.training.export import to_onnx
from engaged.training.loop import optimize
from engaged.training.scoring import platt_scaling
from engaged.training.voice.examples import Example
from engaged.training.voice.networks import CtcNet

BATCH_STEPS = 1200
MAX_BATCH = 48
IMPOSSIBLE = -25.0
# In log odds. A real listener backchannels more, beside other sounds, than our scenes do.
PRIOR_SHIFTS = {"backchannel": 0.4}
# The same weights as in the ONNX file, in the form that further training starts from.
WEIGHTS_FILE = "labeller.npz"


def train_labeller(
    net: CtcNet,
    training: list[Example],
    validation: list[Example],
    epochs: int,
    start: Path | None,
    to: Path,
) -> None:
    rng = np.random.default_rng(0)
    if start:
        with np.load(start / WEIGHTS_FILE) as weights:
            net.load_state_dict({name: torch.from_numpy(weights[name]) for name in weights})
    else:
        sample = torch.from_numpy(np.concatenate([e.features for e in training[:2000]])).float()
        net.center[:], net.scale[:] = sample.mean(dim=0), sample.std(dim=0) + 0.05
    unseen = _batches(validation, rng)
    optimize(
        net,
        lambda batch: ctc_loss(_run(net, batch), batch),
        lambda: _batches(training, rng),
        unseen,
        epochs,
        learning_rate=2e-4 if start else 2e-3 / net.blstm.num_layers,
        weight_decay=0.3,
    )
    example = (torch.zeros(9, len(net.center)),)
    model = to_onnx(net, example, "voice labeller", calibration=_calibration(net, unseen))
    onnx.save(model, to / "labeller.onnx")
    np.savez(to / WEIGHTS_FILE, **{k: v.half().numpy() for k, v in net.state_dict().items()})


def ctc_loss(log_p: Tensor, batch: list[Example]) -> Tensor:
    """CTC, held to the times of the labels where they are known. That keeps an emission near its
    sound, so that a turn edge inside an utterance divides it rightly."""
    allowed = torch.from_numpy(np.stack([example.allowed for example in batch], 1))
    excused = torch.from_numpy(np.stack([example.excused for example in batch], 1))
    blank, labels = log_p[..., :1], log_p[..., 1:]
    blank = torch.cat([blank, labels.masked_fill(~excused, -1e4)], -1).logsumexp(-1, keepdim=True)
    held = torch.cat([blank, labels + IMPOSSIBLE * ~allowed], dim=-1)
    loss = functional.ctc_loss(
        held,
        torch.tensor([1 + label for e in batch for label in e.targets], dtype=torch.long),
        torch.full([len(batch)], len(held)),
        torch.tensor([len(example.targets) for example in batch]),
        reduction="none",
        zero_infinity=True,
    )
    # PyTorch's gradient assumes that each step's probabilities sum to one, and adds them in.
    total = held.exp().sum(dim=(0, 2))
    return torch.where(loss > 0, loss - (total - total.detach()), 0).sum() / MAX_BATCH


def _run(net: CtcNet, batch: list[Example]) -> Tensor:
    return net.log_probabilities(torch.from_numpy(np.stack([e.features for e in batch], 1)).float())


def _batches(examples: list[Example], rng: np.random.Generator) -> list[list[Example]]:
    """Each of one length, since padding would leak into the backward direction."""
    by_length = defaultdict(list)
    for index in rng.permutation(len(examples)):
        by_length[len(examples[index].features)].append(examples[index])
    batches = []
    for length, alike in by_length.items():
        size = min(MAX_BATCH, 1 + BATCH_STEPS // length)
        batches += [alike[at : at + size] for at in range(0, len(alike), size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def _calibration(net: CtcNet, batches: list[list[Example]]) -> list[list[float]]:
    """For each label a slope, and then an offset, of the log odds."""
    logits: list[Floats] = []
    with torch.no_grad():
        for batch in batches:
            logits += map(emission_logits, _run(net, batch)[..., 1:].exp().transpose(0, 1).numpy())
    examples = [example for batch in batches for example in batch]
    lines = []
    for index in range(len(LABELS)):
        truth = np.array([index in example.targets for example in examples])
        judged = truth | [not example.excused[:, index].any() for example in examples]
        slope, offset = platt_scaling(np.array(logits)[judged, index], truth[judged])
        lines.append((slope, offset + PRIOR_SHIFTS.get(LABELS[index], 0)))
    return [list(part) for part in zip(*lines, strict=True)]
