"""Filled pauses, after Goto, Itou and Hayamizu 1999: a voice whose pitch and colour hold still."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engaged.arrays import Floats
from engaged.extensions.prosody import FRAMES_PER_S, VOICED, Prosody

# The weight of pitch against spectrum, and the width of the likelihood.
R, W = 0.034, 0.575
# These bring our two measures to the scale that R and W expect. Tuned on AMI's meeting ES2002a.
PITCH_SCALE = 1.5
ENVELOPE_SCALE = 35.0
FITTED_FRAMES = 5
AVERAGED_FRAMES = 10
ENVELOPE_BANDS = 60  # up to about 3.4 kHz
FIRING_SUM = 7 / np.e

_RAMP = np.arange(FITTED_FRAMES) - (FITTED_FRAMES - 1) / 2


def filled_pause_s(prosody: Prosody) -> float:
    if len(prosody.energy) < FITTED_FRAMES + AVERAGED_FRAMES:
        return 0.0
    pitch_slope, _ = _lines(1200 * np.log2(prosody.pitch_hz))
    envelope = prosody.levels[:, :ENVELOPE_BANDS].reshape(len(prosody.levels), 10, -1).max(axis=2)
    slopes, errors = _lines(envelope - envelope.mean(axis=1, keepdims=True))
    deformation = np.sqrt(np.square(slopes).mean(axis=1) * errors.mean(axis=1))
    change = R * PITCH_SCALE * np.abs(pitch_slope) + (1 - R) * ENVELOPE_SCALE * deformation
    likelihood = np.exp(-np.square(_averaged(change) / W))
    voiced = _averaged(prosody.voicing)[FITTED_FRAMES // 2 :][: len(likelihood)] > VOICED
    steady = voiced & (likelihood > 1 / np.e)
    runs = np.flatnonzero(np.diff(steady, prepend=False, append=False)).reshape(-1, 2)
    fired = [
        end - start + AVERAGED_FRAMES
        for start, end in runs
        if likelihood[start:end].sum() >= FIRING_SUM
    ]
    return float(min(sum(fired), len(prosody.energy))) / FRAMES_PER_S


def _lines(values: Floats) -> tuple[Floats, Floats]:
    """The slope of a line through each few frames, and its mean squared error."""
    windows = sliding_window_view(values, FITTED_FRAMES, axis=0)
    slope = windows @ _RAMP / (_RAMP @ _RAMP)
    return slope, np.maximum(0, windows.var(axis=-1) - slope**2 * _RAMP.var())


def _averaged(values: Floats) -> Floats:
    return sliding_window_view(values, AVERAGED_FRAMES).mean(axis=1)
