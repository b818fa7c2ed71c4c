"""`engaged evaluate motion`: the paper's comparison, and how alive the motion is."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from engaged.arrays import Floats
from engaged.config import Config
from engaged.detectors.nod.node import NodNode
from engaged.errors import InputError
from engaged.extensions.motion.features import ANGLES, CUE_STEPS, RATE_HZ
from engaged.extensions.motion.sampler import Sampler
from engaged.protocol.messages import Head, Heads
from engaged.training.motion.pairs import Pair
from engaged.training.motion.recipe import Design, Windows, fit_motion
from engaged.training.probe import probe
from engaged.training.scoring import Tables

log = logging.getLogger(__name__)

EPOCHS = 3
TESTED_EVERY = 10
LIVELINESS_FRAMES = 300 * RATE_HZ


def evaluate_motion(pairs: Sequence[Pair], nod_weights: list[float], config: Config) -> Tables:
    """The errors are in the paper's unit, where each output spans 0 to 1."""
    speakers = sorted({pair.speaker_name for pair in pairs})
    designs = [Design(cell, s, "both", EPOCHS) for cell in ("gru", "lstm", "mlp") for s in (1, 2)]
    if all(pair.audio is not None for pair in pairs):
        designs += [Design("gru", 1, inputs, EPOCHS) for inputs in ("video", "audio")]
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    motions: dict[str, list[Floats]] = defaultdict(list)
    for speaker in speakers:
        log.info("leaving out %s", speaker)
        others = [pair for pair in pairs if speaker not in (pair.speaker_name, pair.listener_name)]
        if not others:
            raise InputError("every pair has the same person in it, so nobody can be left out")
        for design in designs:
            net, card = fit_motion(others, design, nod_weights)
            for windows in (Windows(pair, card) for pair in pairs if pair.speaker_name == speaker):
                frames = windows.frames[windows.frames >= 2 * RATE_HZ][::TESTED_EVERY]
                wanted, span = (
                    windows.wanted[frames],
                    np.ptp(windows.wanted[windows.frames], axis=0) + 1e-9,
                )
                guesses = {
                    f"{design.cell}, {design.window_s} s, {design.inputs}": windows.predicted(
                        net, frames
                    )
                }
                if design == designs[0]:
                    guesses |= {"mean pose": 0 * wanted, "hold still": wanted[:1]}
                    some, scale = windows.frames[:LIVELINESS_FRAMES], card.outputs.scale
                    predicted, sampler = (
                        windows.predicted(net, some),
                        Sampler(card, config.motion, len(motions["real listeners"])),
                    )
                    motions["real listeners"].append(windows.wanted[some] * scale)
                    motions["the network alone"].append(predicted * scale)
                    motions["with sway and nods"].append(
                        np.array([sampler.step(row, np.ones(CUE_STEPS)) for row in predicted])
                    )
                for name, guess in guesses.items():
                    errors[name][speaker].append(float(np.mean(np.square((guess - wanted) / span))))
    return {
        "100 times the mean squared error, one speaker left out": [
            {
                "method": name,
                "speakers": len(by),
                "error": 100 * np.mean(means),
                "lowest_and_highest": (100 * min(means), 100 * max(means)),
            }
            for name, by in errors.items()
            for means in [[np.mean(own) for own in by.values()]]
        ],
        "head speed in degrees a second, and nods our detector finds, beside unbroken speech": [
            {"motion": name, **_liveliness(series, config)} for name, series in motions.items()
        ],
    }


def _liveliness(series: list[Floats], config: Config) -> dict[str, Any]:
    angles = [motion[:, : len(ANGLES)] for motion in series]
    steps = np.concatenate([np.diff(gaussian_filter1d(it, 2, axis=0), axis=0) for it in angles])
    p10, median, p90 = np.percentile(np.linalg.norm(steps, axis=1) * RATE_HZ, [10, 50, 90])
    nods = 0
    for it in angles:
        frames = (
            Heads(
                t=n / RATE_HZ, heads=[Head(person="1", yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll)]
            )
            for n, (yaw, pitch, roll) in enumerate(it.tolist())
        )
        nods += sum(event.kind == "nod" for event in probe(NodNode(config), frames, [])[1])
    minutes = len(steps) / RATE_HZ / 60
    return {
        "minutes": minutes,
        "speed_p10": p10,
        "speed_median": median,
        "speed_p90": p90,
        "nods_per_minute": nods / minutes,
    }
