"""Takes the robot's voice out of the microphones: finds the echo, and finds it again when lost."""

from collections import deque

import numpy as np

from engaged.arrays import Complexes, Floats
from engaged.detectors.spectrum import BLOCK, RATE_HZ
from engaged.detectors.voice.echo_filter import (
    LENGTH,
    SINC_HALF_WIDTH,
    DelayTracker,
    EchoFilter,
    ReadReference,
)

# How far the reference may lag its echo and lead it: 100 ms and 500 ms, with some to spare.
MAX_LATE = 6 * BLOCK
MAX_EARLY = 28 * BLOCK

_CHECKED_BLOCKS = 18
_RELEARNT_BLOCKS = 36
_FFT_SIZE = 24_576
# In standard deviations. Two unrelated voices stay below this.
_CLEAR_PEAK = 7.5
# The filter starts this long before the strongest arrival, which is not always the first.
_LEAD = RATE_HZ * 6 // 1000


class EchoCanceller:
    """Every few blocks it looks for the reference in what is left after cancelling. If the
    reference is there, the echo has either moved in time, as it does with each sentence stamped a
    little differently, or changed altogether. A remedy is kept only if it leaves clearly less."""

    def __init__(self, channels: int, read: ReadReference) -> None:
        self._channels = channels
        self._read = read
        self._filter: EchoFilter | None = None
        self._moved = False
        self._position = 0
        self._heard: deque[Floats] = deque(maxlen=_RELEARNT_BLOCKS)
        self._left: deque[Floats] = deque(maxlen=_RELEARNT_BLOCKS)
        self._next_check = 0
        self._last_silence = 0

    @property
    def delay_s(self) -> float | None:
        """How long after its time stamp the reference is heard; None until an echo is found."""
        return (self._filter.timing.delay + _LEAD) / RATE_HZ if self._filter else None

    @property
    def lookahead(self) -> int:
        """How many samples of reference past the end of a block `step` will read."""
        return max(0, SINC_HALF_WIDTH + 2 - int(self._filter.timing.delay)) if self._filter else 0

    def step(self, heard: Floats) -> tuple[Floats, Floats]:
        """For the next block (channels, samples): what is left, and the aligned reference."""
        if self._filter:
            if self._moved:  # Only now is the reference known to reach far enough.
                self._filter.rewind(self._position, self._read)
                self._moved = False
            left = self._filter.step(heard, self._position, self._read)
            reference = self._filter.reference
        else:
            left, reference = heard, self._read(self._position, BLOCK)
        self._position += BLOCK
        self._heard.append(heard)
        self._left.append(left[0])
        if not reference.any():
            self._last_silence = self._position
        if self._position >= self._next_check:
            # The echo is most often lost when the robot starts to speak again.
            starting = self._position - self._last_silence < RATE_HZ // 2
            self._next_check = self._position + (4 if starting else 12) * BLOCK
            self._check()
        # A filter that has lost the echo adds a second one.
        return (heard if left[0] @ left[0] > 2 * (heard[0] @ heard[0]) else left), reference

    def _check(self) -> None:
        # The newest blocks are left out, since a late reference has not reached them yet.
        blocks = slice(-_CHECKED_BLOCKS - MAX_LATE // BLOCK, -MAX_LATE // BLOCK)
        count = len(list(self._left)[blocks]) * BLOCK
        span = count + MAX_LATE + MAX_EARLY + LENGTH
        played = self._read(self._position - span, span)
        if not count or not played[LENGTH:].any():
            return
        left = np.concatenate(list(self._left)[blocks])
        heard = np.concatenate([block[0] for block in list(self._heard)[blocks]])
        if left @ left <= 0.05 * (heard @ heard):
            return
        reference = np.fft.rfft(played, _FFT_SIZE)
        if _find_delay(left, reference) is None:
            return
        if self._filter and self._realign(self._filter, heard, left, reference):
            return
        delay = _find_delay(heard, reference)
        if delay is not None:
            self._relearn(delay)

    def _realign(self, path: EchoFilter, heard: Floats, left: Floats, reference: Complexes) -> bool:
        """Keep what is known of the room, if it fits again at another delay."""
        predicted = reference * np.fft.rfft(path.impulse_response(), _FFT_SIZE)
        delay = _find_delay(heard, predicted)
        if delay is None or abs(delay - path.timing.delay) < 0.5:
            return False
        turn = np.exp(1j * np.linspace(0, np.pi, len(predicted)) * (LENGTH + MAX_EARLY - delay))
        then_left = heard - np.fft.irfft(predicted * turn)[: len(heard)]
        if then_left @ then_left > 0.35 * min(left @ left, heard @ heard):
            return False
        path.timing.jump(delay - path.timing.delay)
        self._moved = True
        self._next_check = self._position + _CHECKED_BLOCKS * BLOCK
        return True

    def _relearn(self, delay: float) -> None:
        """Train a new filter on what was just heard, so that it starts out knowing the room."""
        heard = np.concatenate(self._heard, axis=1)
        start = self._position - heard.shape[1]
        played = self._read(start - round(delay), heard.shape[1] - MAX_LATE)
        power_gain = float(heard[0] @ heard[0]) / (float(played @ played) + 1e-6)
        drift = self._filter.timing.drift_per_block if self._filter else 0.0
        fresh = EchoFilter(self._channels, DelayTracker(delay - _LEAD, drift), power_gain)
        fresh.rewind(start, self._read)
        # With a late reference the newest blocks cannot be learnt from yet.
        usable = len(self._heard) + min(0, int(delay - _LEAD - 4 * SINC_HALF_WIDTH) // BLOCK)
        if usable < 4:
            return
        left = [
            fresh.step(self._heard[index], start + index * BLOCK, self._read)[0]
            for index in range(usable)
        ]
        judged = slice(usable // 2, usable)
        new, old = np.concatenate(left[judged]), np.concatenate(list(self._left)[judged])
        if new @ new < (0.5 if self._filter else 0.9) * (old @ old):
            self._filter, self._moved = fresh, True
        if self._filter:
            self._next_check = self._position + _CHECKED_BLOCKS * BLOCK


def _find_delay(heard: Floats, source: Complexes) -> float | None:
    """The delay in samples at which `source` is clearly present in `heard`, if there is one.

    `source` is the transform of a stretch that begins LENGTH + MAX_EARLY samples before `heard`.
    """
    cross = source * np.fft.rfft(heard, _FFT_SIZE).conj()
    # Whitening sharpens the peak; stopping short of full whitening keeps empty bands out of it.
    size = np.abs(cross)
    match = np.fft.irfft(cross / (size + 0.01 * size.mean() + 1e-20))
    match = np.abs(match[LENGTH : LENGTH + MAX_EARLY + MAX_LATE])
    peak = int(match[1:-1].argmax()) + 1
    before, top, after = match[peak - 1 : peak + 2].tolist()
    if top <= _CLEAR_PEAK * np.sqrt(np.mean(match**2)):
        return None
    return MAX_EARLY - peak - (after - before) / (2 * (2 * top - before - after) + 1e-20)
