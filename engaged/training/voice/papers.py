"""The published detectors, as other encoders and labellers behind the same gate.

Both papers train one model for each behavior. Here one model gives all four labels.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from engaged.detectors.spectrum import BANDS, BIN_HZ, BLOCK_S, FRAMES_PER_BLOCK, log_mel
from engaged.detectors.voice.gate import LEVELS
from engaged.detectors.voice.labeller import BLOCKS_PER_STEP, LABELS, emission_logits
from engaged.training.export import describe
from engaged.training.scoring import platt_scaling
from engaged.training.voice.examples import Example
from engaged.training.voice.networks import DYNAMIC_RANGE, CtcNet, loudness

PITCHES_HZ = np.geomspace(70, 450, 64)[:, None]
# Above this, about 1.2 kHz, the mel bands are too wide to show harmonics.
HARMONIC_BANDS = 32
VOICED_MATCH = 0.55
FOREST_TREES = 56


def _frames(rows: Tensor) -> Tensor:
    frames = rows[:, :LEVELS].reshape(-1, BANDS)
    return (frames - frames.max()).clamp(min=-DYNAMIC_RANGE)


class LogMel(nn.Module):
    """Inoue et al. 2018: 40 log-mel bands with their first and second differences."""

    def forward(self, rows: Tensor) -> Tensor:
        orders = [functional.avg_pool1d(_frames(rows)[None], 2)[0]]
        for _ in range(2):
            padded = torch.cat([orders[-1][:1], orders[-1], orders[-1][-1:]])
            orders.append(padded[2:] - padded[:-2])
        pooled = functional.avg_pool1d(
            torch.cat(orders, 1).T[None], BLOCKS_PER_STEP * FRAMES_PER_BLOCK
        )
        return pooled[0].T


def deep_blstm() -> CtcNet:
    return CtcNet(3 * BANDS // 2, units=256, layers=5, dropped=0.0)


class Prosody(nn.Module):
    """Lala et al. 2017: duration, the intensity ratio of voiced to unvoiced frames, and six
    statistics each of pitch and intensity. Pitch is the harmonic comb that fits a frame best."""

    combs: Tensor

    def __init__(self) -> None:
        super().__init__()
        off_hz = (BIN_HZ + PITCHES_HZ / 2) % PITCHES_HZ - PITCHES_HZ / 2
        spectra = np.exp(-np.square(off_hz / 45)) * (BIN_HZ > PITCHES_HZ / 2) + 0.1
        self.register_buffer("combs", _ripple(torch.from_numpy(log_mel(spectra + 0j)).float()))

    def forward(self, rows: Tensor) -> Tensor:
        frames = _frames(rows)
        match, best = (_ripple(frames) @ self.combs.T).max(dim=1)
        intensity = loudness(frames)[:, 0]
        voiced = match >= match.max().clamp(max=VOICED_MATCH)
        times_s = torch.ones_like(match).cumsum(0) * (BLOCK_S / FRAMES_PER_BLOCK)
        power = 10**intensity
        ratio = torch.log((power * voiced).sum() / ((power * ~voiced).sum() + 1e-3))
        pitch = _statistics(best.float()[voiced], times_s[voiced])
        return torch.stack([times_s[-1], ratio, *pitch, *_statistics(intensity, times_s)])[None]


def _ripple(levels: Tensor) -> Tensor:
    low = levels[:, :HARMONIC_BANDS]
    envelope = functional.avg_pool1d(low[None], 7, 1, 3, count_include_pad=False)[0]
    return functional.normalize(low - envelope, dim=1)


def _statistics(values: Tensor, times_s: Tensor) -> list[Tensor]:
    centered = times_s - times_s.mean()
    slope = (centered * values).sum() / (centered.square().sum() + 1e-4)
    median, low, high = values.sort()[0][values.shape[0] // 2], values.min(), values.max()
    return [values.mean(), median, slope, low, high, high - low]


def train_prosodic(
    training: list[Example], validation: list[Example], forest: bool, to: Path
) -> None:
    """A random forest, or else a network of two hidden layers."""
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import FloatTensorType
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.neural_network import MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    (inputs, truth), (unseen, unseen_truth) = (
        (
            np.concatenate([example.features for example in examples], dtype=np.float32),
            np.array(
                [[at in example.targets for at in range(len(LABELS))] for example in examples]
            ),
        )
        for examples in (training, validation)
    )
    # Regression on zero and one gives all four probabilities from one model.
    regressor = (
        RandomForestRegressor(FOREST_TREES, max_features="sqrt", min_samples_leaf=5, random_state=0)
        if forest
        else MLPRegressor(hidden_layer_sizes=(128, 128), early_stopping=True, random_state=0)
    )
    fitted = make_pipeline(StandardScaler(), regressor).fit(inputs, truth.astype(np.float32))
    logits = emission_logits(fitted.predict(unseen)[None])
    lines = map(platt_scaling, logits.T, unseen_truth.T)
    model = to_onnx(
        fitted, inputs[:1], final_types=[("p", FloatTensorType([None, None]))], target_opset=17
    )
    describe(model, "voice labeller", calibration=list(zip(*lines, strict=True)))
    onnx.save(model, to / "labeller.onnx")
