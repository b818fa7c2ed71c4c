"""`engaged train motion`: the network, and the sway that it leaves unexplained."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import onnx
import torch
from scipy.linalg import solve_toeplitz
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from engaged.arrays import Floats, Integers
from engaged.errors import InputError
from engaged.extensions.motion.features import (
    ANGLES,
    DESCRIPTORS,
    POSITION,
    RATE_HZ,
    Columns,
    MotionCard,
    network_input,
)
from engaged.extensions.prosody import FRAMES_PER_S
from engaged.training.export import to_onnx
from engaged.training.loop import optimize
from engaged.training.motion.network import MotionNet
from engaged.training.motion.pairs import Pair, common_columns

BATCH = 128
# Neighbouring windows are nearly the same, so an epoch draws only some.
WINDOWS_PER_EPOCH = 8000
VALIDATION_SHARE = 0.15
SWAY_ORDER = 3
# Nods and tracker noise are smoothed out of the sway.
SWAY_SMOOTHING_FRAMES = 4

Batch = tuple[torch.Tensor, torch.Tensor]


@dataclass(frozen=True)
class Design:
    cell: str = "gru"
    window_s: int = 1
    inputs: str = "both"
    epochs: int = 6


class Windows:
    """One pair, as the network's inputs and standardized outputs."""

    def __init__(self, pair: Pair, card: MotionCard) -> None:
        self._card = card
        self._audio = np.zeros((0, 0)) if pair.audio is None else pair.audio
        lengths = [len(pair.speaker["yaw_deg"]), len(pair.listener["yaw_deg"])]
        count = min(lengths + [len(self._audio) * RATE_HZ // FRAMES_PER_S] * bool(card.audio.names))
        self._video = (
            np.array([pair.speaker[name][:count] for name in card.video.names]).reshape(-1, count).T
        )
        self.wanted = (
            _listener(pair, card.outputs.names)[:count] - card.outputs.mean
        ) / card.outputs.scale
        self.frames = np.arange(card.window_s * RATE_HZ, count)
        self.frames = self.frames[~np.isnan(self.wanted[self.frames]).any(axis=1)]

    def inputs(self, frames: Integers) -> torch.Tensor:
        seconds, ends = self._card.window_s, frames[:, None]
        video = self._video[ends + np.arange(1 - seconds * RATE_HZ, 1)]
        audio = np.zeros((len(frames), 1, 0))
        if self._card.audio.names:
            audio = self._audio[
                ends * FRAMES_PER_S // RATE_HZ + np.arange(-seconds * FRAMES_PER_S, 0)
            ]
        return torch.from_numpy(network_input(video, audio, self._card))

    def batch(self, frames: Integers) -> Batch:
        return self.inputs(frames), torch.from_numpy(self.wanted[frames]).float()

    def predicted(self, net: MotionNet, frames: Integers) -> Floats:
        with torch.no_grad():
            return torch.cat(
                [net(self.inputs(frames[at : at + 1024])) for at in range(0, len(frames), 1024)]
            ).numpy()


def fit_motion(
    pairs: Sequence[Pair], design: Design, nod_weights: list[float]
) -> tuple[MotionNet, MotionCard]:
    """The end of each recording decides when training stops."""
    torch.manual_seed(0)
    card, rng = _card(pairs, design, nod_weights), np.random.default_rng(0)
    net, windows = MotionNet(design.cell, card), [Windows(pair, card) for pair in pairs]
    splits = [
        np.split(it.frames, [round(len(it.frames) * (1 - VALIDATION_SHARE))]) for it in windows
    ]
    shares = np.array([len(early) for early, _ in splits]) / sum(len(early) for early, _ in splits)

    def batches() -> list[Batch]:
        chosen = rng.choice(len(windows), WINDOWS_PER_EPOCH // BATCH, p=shares)
        return [windows[at].batch(rng.choice(splits[at][0], BATCH)) for at in chosen]

    unseen = [
        it.batch(rng.choice(late, 4 * BATCH)) for it, (_, late) in zip(windows, splits, strict=True)
    ]
    optimize(
        net, lambda b: (net(b[0]) - b[1]).square().mean(), batches, unseen, design.epochs, 5e-4
    )
    left = np.concatenate(
        [it.wanted[it.frames[:6000]] - it.predicted(net, it.frames[:6000]) for it in windows]
    )
    wanted = np.concatenate([it.wanted[it.frames[:6000]] for it in windows])
    for residue, real in zip(left.T, wanted.T, strict=True):
        weights, noise = _sway(residue, real)
        card.sway_weights.append(weights)
        card.sway_noise.append(noise)
    return net, card


def save_motion(net: MotionNet, card: MotionCard, path: Path) -> None:
    example = (torch.zeros(1, sum(net.sizes)),)
    onnx.save(to_onnx(net, example, "listener motion", card=msgspec.to_builtins(card)), path)


def _listener(pair: Pair, names: list[str]) -> Floats:
    """Angles count from the listener's own usual pose."""
    return np.column_stack(
        [(c := pair.listener[n]) - (np.nanmedian(c) if n in ANGLES else 0) for n in names]
    )


def _card(pairs: Sequence[Pair], design: Design, nod_weights: list[float]) -> MotionCard:
    def columns(names: list[str], values: list[Floats]) -> Columns:
        joined = np.concatenate(values) if names else np.zeros((1, 0))
        return Columns(
            names, np.nanmean(joined, axis=0).tolist(), (np.nanstd(joined, axis=0) + 1e-3).tolist()
        )

    heard = [pair.audio for pair in pairs if pair.audio is not None]
    if design.inputs == "audio" and len(heard) < len(pairs):
        raise InputError("the audio branch alone needs audio for every pair")
    audio = (
        [f"descriptor {n}" for n in range(DESCRIPTORS)]
        if len(heard) == len(pairs) and design.inputs != "video"
        else []
    )
    video = common_columns([pair.speaker for pair in pairs]) if design.inputs != "audio" else []
    outputs = [
        name
        for name in common_columns([pair.listener for pair in pairs])
        if name not in POSITION and not name.startswith("gaze")
    ]

    def seen(pair: Pair, name: str) -> Floats:
        """As the network gets it: pose from its mean nearby."""
        column = pair.speaker[name]
        return (
            column - gaussian_filter1d(column, design.window_s * RATE_HZ / 3)
            if name in (*ANGLES, *POSITION)
            else column
        )

    return MotionCard(
        design.window_s,
        columns(video, [np.array([seen(pair, name) for name in video]).T for pair in pairs]),
        columns(audio, heard),
        columns(outputs, [_listener(pair, outputs) for pair in pairs]),
        [],
        [],
        nod_weights,
    )


def _sway(residue: Floats, real: Floats) -> tuple[list[float], float]:
    """Yule-Walker's equations, which always give a stable process. A real head is mostly calm and
    sometimes quick, so the noise is set by the median speed, not by the variance."""
    smooth = gaussian_filter1d(residue - residue.mean(), SWAY_SMOOTHING_FRAMES)
    alike = np.array([smooth[: len(smooth) - lag] @ smooth[lag:] for lag in range(SWAY_ORDER + 1)])
    alike[0] = alike[0] * (1 + 1e-6) + 1e-9
    weights = solve_toeplitz(alike[:-1], alike[1:])
    trial = lfilter([1], [1, *-weights], np.random.default_rng(0).normal(size=20_000))
    speeds = [np.median(np.abs(np.diff(gaussian_filter1d(series, 2)))) for series in (real, trial)]
    return weights.tolist(), float(speeds[0] / speeds[1])
