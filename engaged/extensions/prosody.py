"""Pitch, energy and spectrum every 10 ms, from the microphone's chunks."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engaged.arrays import Floats
from engaged.detectors.spectrum import BANDS, HOP, RATE_HZ, WINDOW, log_mel
from engaged.detectors.streams import Reference, Timebase
from engaged.protocol.messages import Sound

FRAMES_PER_S = RATE_HZ // HOP
SPAN = 640
MIN_LAG, MAX_LAG = RATE_HZ // 450, RATE_HZ // 65
VOICED = 0.6
KEPT_S = 20

_HANN, _SHORT_HANN = np.hanning(SPAN).astype(np.float32), np.hanning(WINDOW).astype(np.float32)
_LAGS = np.arange(MIN_LAG, MAX_LAG)
_TAPER = np.correlate(_HANN, _HANN, "full")[SPAN - 1 :][: MAX_LAG + 1] / (_HANN @ _HANN)
_COSINES = np.cos(np.pi * np.outer(np.arange(BANDS) + 0.5, np.arange(1, 13)) / BANDS) / BANDS


class Prosody(NamedTuple):
    energy: Floats
    crossing_rate: Floats
    voicing: Floats
    pitch_hz: Floats
    levels: Floats  # (frames, mel bands)

    def descriptors(self) -> Floats:
        """The 16 of the Interspeech 2009 emotion set, by our own formulas: 4, then 12 cepstra."""
        pitch_hz = np.where(self.voicing > VOICED, self.pitch_hz, 0)
        first = [np.log10(self.energy + 1e-5), self.crossing_rate, self.voicing, pitch_hz]
        return np.column_stack([*first, self.levels @ _COSINES]).astype(np.float32)


def prosody_of(samples: Floats) -> Prosody:
    """A frame for each hop after the first SPAN - HOP samples, which ends where that hop does."""
    frames = sliding_window_view(samples, SPAN)[::HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    alike = np.fft.irfft(np.abs(np.fft.rfft(frames * _HANN, 1024)) ** 2)[:, : MAX_LAG + 1] / _TAPER
    alike /= alike[:, :1] + 1e-12
    # Twice the period fits as well as the period, so shorter lags are slightly preferred.
    lag = _LAGS[(alike[:, _LAGS] - 0.04 * np.log2(_LAGS)).argmax(axis=1)]
    before, peak, after = (alike[np.arange(len(frames)), lag + step] for step in (-1, 0, 1))
    between = ((after - before) / (2 * np.maximum(2 * peak - before - after, 1e-6))).clip(-0.5, 0.5)
    return Prosody(
        frames.std(axis=1),
        np.diff(frames > 0, axis=1).mean(axis=1),
        peak.clip(0, 1),
        RATE_HZ / (lag + between),
        log_mel(np.fft.rfft(frames[:, -WINDOW:] * _SHORT_HANN)),
    )


class Tape:
    """The last seconds of sound in one channel. What never came is silence."""

    def __init__(self) -> None:
        self._pages = Reference(Timebase())

    def push(self, chunk: Sound) -> None:
        index, _ = self._pages.push(chunk)
        self._pages.forget_before(index - KEPT_S * RATE_HZ)

    def prosody(self, end_t: float, frames: int) -> Prosody:
        count = SPAN + (frames - 1) * HOP
        return prosody_of(self._pages.read(round(end_t * FRAMES_PER_S) * HOP - count, count))
