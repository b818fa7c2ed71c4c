"""Sound as Whisper's encoder expects it: 80 mel bands every 10 ms."""

import numpy as np

from engaged.arrays import Complexes, Floats

RATE_HZ = 16_000
HOP = 160
WINDOW = 400
BANDS = 80
BINS = WINDOW // 2 + 1

# Everything upstream of the labeller steps by one block, whatever size the chunks came in.
FRAMES_PER_BLOCK = 2
BLOCK = FRAMES_PER_BLOCK * HOP
BLOCK_S = BLOCK / RATE_HZ

BIN_HZ = np.fft.rfftfreq(WINDOW, 1 / RATE_HZ)
# About the power of 16-bit rounding noise in a band: anything quieter is silence.
POWER_FLOOR = 1e-10

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


def _mel_filters() -> Floats:
    """Triangles of equal area on Slaney's scale, which is linear below 1 kHz (15 mel)."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE_HZ / 2 / 1000) / step, BANDS + 2)
    edges_hz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    triangles = [np.interp(BIN_HZ, edges_hz[band : band + 3], [0, 1, 0]) for band in range(BANDS)]
    return 2 * np.transpose(triangles) / (edges_hz[2:] - edges_hz[:-2])


_FILTERS = _mel_filters()


class Framer:
    """A streaming short-time Fourier transform of several signals at once."""

    def __init__(self, signals: int) -> None:
        self._tail: Floats = np.zeros((signals, WINDOW - HOP), np.float32)

    def push(self, samples: Floats) -> Complexes:
        """(signals, whole blocks of samples) to (signals, frames, bins)."""
        joined = np.concatenate([self._tail, samples], axis=1, dtype=np.float32)
        self._tail = joined[:, HOP - WINDOW :]
        shape = (len(joined), samples.shape[1] // HOP, WINDOW)
        strides = (joined.strides[0], HOP * joined.itemsize, joined.itemsize)
        frames: Floats = np.ndarray(shape, np.float32, joined, strides=strides)
        return np.fft.rfft(frames * _HANN)


def log_mel(spectra: Complexes) -> Floats:
    """(..., bins) to the base-10 logarithm of the power in (..., bands)."""
    power = spectra.real**2 + spectra.imag**2
    # Summed in double precision, so that rounding does not depend on how many frames there are.
    return np.log10(power @ _FILTERS + POWER_FLOOR).astype(np.float32)
