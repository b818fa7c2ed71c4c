"""A model of the path from the reference, through the loudspeaker, to each microphone.

The room is a partitioned frequency-domain Kalman filter. Its step shrinks by itself while the
listener talks, so it needs no double-talk detector, and only subtracts: the listener stays whole.
"""

from collections.abc import Callable

import numpy as np

from engaged.arrays import Complexes, Floats
from engaged.detectors.spectrum import BLOCK

# Gives `count` reference samples from `start`, counted from the microphone's first sample.
ReadReference = Callable[[int, int], Floats]

PARTITIONS = 16
LENGTH = PARTITIONS * BLOCK
SINC_HALF_WIDTH = 12

_BINS = BLOCK + 1
_TIME_DERIVATIVE = (-1j * np.linspace(0, np.pi, _BINS)).astype(np.complex64)
# Before anything is learnt, expect most of the echo early and the rest to die away.
_DECAY = (0.1 * 0.72 ** np.arange(PARTITIONS) + (np.arange(PARTITIONS) == 0)).astype(np.float32)
_PATH_CHANGE_PER_BLOCK = 6e-5
_NOISE_MEMORY = 0.85
# Neighbouring bins and blocks are not independent, so each tells less than it seems to.
_INDEPENDENCE = 0.1
_MAX_DRIFT_PER_BLOCK = 1e-3 * BLOCK

_SINC_STEPS = 128
_SINC_OFFSETS = (
    np.arange(-SINC_HALF_WIDTH, SINC_HALF_WIDTH + 1)
    - (np.linspace(-0.5, 0.5, _SINC_STEPS + 1)[:, None])
)
_SINCS = (
    np.sinc(_SINC_OFFSETS) * np.cos(np.pi * _SINC_OFFSETS / (2 * SINC_HALF_WIDTH + 2)) ** 2
).astype(np.float32)


class DelayTracker:
    """Follows the delay to a fraction of a sample as two sound cards drift apart.

    At 100 ppm the echo slides by 1.6 samples a second, faster than the room could be relearnt.
    """

    def __init__(self, delay: float, drift_per_block: float = 0.0) -> None:
        self.delay = delay
        self.drift_per_block = drift_per_block
        self._delay_var, self._covariance, self._drift_var = 1e-3, 0.0, (1e-4 * BLOCK) ** 2

    def predict(self) -> None:
        self.delay += self.drift_per_block
        self._delay_var += 2 * self._covariance + self._drift_var + 1e-6
        self._covariance += self._drift_var
        self._drift_var += 1e-9

    def correct(self, slope: float, precision: float) -> None:
        """Take in a measured error of `slope / precision` samples."""
        share = 1 / (1 + precision * self._delay_var)
        self.delay += self._delay_var * share * slope
        drift = self.drift_per_block + self._covariance * share * slope
        self.drift_per_block = min(max(drift, -_MAX_DRIFT_PER_BLOCK), _MAX_DRIFT_PER_BLOCK)
        self._drift_var -= self._covariance**2 * precision * share
        self._delay_var *= share
        self._covariance *= share

    def jump(self, samples: float) -> None:
        self.delay += samples
        self._delay_var += 0.1


class Loudspeaker:
    """Its distortion as one number: it plays x + bend * curve(x)."""

    def __init__(self) -> None:
        self.bend = 0.0
        self._variance = 1e-2

    @staticmethod
    def curve(samples: Floats) -> Floats:
        # The offset leaves speech of a usual level as loud as it was, which the room accounts for.
        return samples * (np.abs(samples) - 0.25)

    def correct(self, slope: float, precision: float) -> None:
        self._variance = min(1e-2, self._variance / (1 + precision * self._variance) + 1e-6)
        self.bend += self._variance * slope


class EchoFilter:
    def __init__(self, channels: int, timing: DelayTracker, power_gain: float) -> None:
        self.timing = timing
        self._loudspeaker = Loudspeaker()
        self._weights: Complexes = np.zeros((channels, PARTITIONS, _BINS), np.complex64)
        # The microphones of one array are alike enough to share their uncertainty.
        self._variance: Floats = np.outer(_DECAY, np.full(_BINS, power_gain, np.float32))
        self._least_variance = self._variance * 1e-5
        self._noise: Floats = np.zeros(_BINS, np.float32)
        # The reference and its distortion curve: the last two blocks, and spectra, newest first.
        self._recent: Floats = np.zeros((2, 2 * BLOCK), np.float32)
        self._spectra: Complexes = np.zeros((2, PARTITIONS, _BINS), np.complex64)
        self._padded: Floats = np.zeros((channels, 2 * BLOCK), np.float32)
        self._blocks_since_sound = PARTITIONS + 1

    @property
    def reference(self) -> Floats:
        """The latest block of the reference, delayed to meet its echo."""
        return self._recent[0, BLOCK:].copy()

    def impulse_response(self) -> Floats:
        return np.fft.irfft(self._weights[0])[:, :BLOCK].ravel()

    def step(self, heard: Floats, position: int, read: ReadReference) -> Floats:
        """The block (channels, samples) that starts at `position`, less its echo."""
        self._take_reference(position, read)
        if self._blocks_since_sound > PARTITIONS:
            return heard
        self.timing.predict()
        played = self._spectra[0] + self._loudspeaker.bend * self._spectra[1]
        echo = (self._weights * played).sum(axis=1)
        left: Floats = heard - np.fft.irfft(echo)[:, BLOCK:]
        self._padded[:, BLOCK:] = left
        self._learn(played, echo[0], np.fft.rfft(self._padded))
        self._tidy(position // BLOCK % PARTITIONS)
        return left

    def rewind(self, position: int, read: ReadReference) -> None:
        """Refill the reference that precedes `position`, after a jump in time or in delay."""
        for start in range(position - LENGTH - BLOCK, position, BLOCK):
            self._take_reference(start, read)

    def _take_reference(self, position: int, read: ReadReference) -> None:
        whole = round(self.timing.delay)
        samples = read(position - whole - SINC_HALF_WIDTH, BLOCK + 2 * SINC_HALF_WIDTH)
        self._blocks_since_sound = 0 if samples.any() else self._blocks_since_sound + 1
        if self._blocks_since_sound > PARTITIONS + 1:
            return
        sinc = _SINCS[round((self.timing.delay - whole + 0.5) * _SINC_STEPS)]
        self._recent[:, :BLOCK] = self._recent[:, BLOCK:]
        self._recent[0, BLOCK:] = np.convolve(samples, sinc, "valid")
        self._recent[1, BLOCK:] = np.convolve(Loudspeaker.curve(samples), sinc, "valid")
        self._spectra[:, 1:] = self._spectra[:, :-1]
        self._spectra[:, 0] = np.fft.rfft(self._recent)

    def _learn(self, played: Complexes, echo: Complexes, error: Complexes) -> None:
        self._noise = _NOISE_MEMORY * self._noise + (1 - _NOISE_MEMORY) * np.abs(error[0]) ** 2
        gain = self._variance * played.conj()
        doubt = (gain * played).real
        # Each transform holds one block of error in two blocks of length, hence the half.
        trust = 1 / (0.5 * doubt.sum(axis=0) + self._noise + 1e-9)

        def measure(effect: Complexes) -> tuple[float, float]:
            """How much of the error looks like a parameter's effect, and how surely."""
            weighted = _INDEPENDENCE * trust * effect
            return 2 * float(np.vdot(weighted, error[0]).real), float(
                np.vdot(weighted, effect).real
            )

        self.timing.correct(*measure(_TIME_DERIVATIVE * echo))
        self._loudspeaker.correct(*measure((self._weights[0] * self._spectra[1]).sum(axis=0)))
        self._weights += gain * (trust * error)[:, None]
        self._variance *= 1 - 0.2 * trust * doubt

    def _tidy(self, partition: int) -> None:
        """Upkeep too costly for every partition at every block, so they take turns."""
        # Cut what wrapped around. The first partition holds the direct sound, so it never waits.
        both = [0, partition]
        taps = np.fft.irfft(self._weights[:, both])
        self._weights[:, both] = np.fft.rfft(taps[..., :BLOCK], 2 * BLOCK)
        change = PARTITIONS * _PATH_CHANGE_PER_BLOCK * np.abs(self._weights[0, partition]) ** 2
        self._variance[partition] += change + self._least_variance[partition]
