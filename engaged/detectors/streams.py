"""Places chunks of sound on one axis of 16 kHz samples.

Chunks that follow each other are joined by sample count, whatever their time stamps jitter by:
the echo canceller could not survive a lost or repeated sample.
"""

import numpy as np
import soxr

from engaged.arrays import Floats
from engaged.detectors.spectrum import RATE_HZ
from engaged.protocol.messages import Sound

# A stamp that is off by less than this is jitter; by more, and the stream has a gap.
MICROPHONE_JITTER_S = 0.25
REFERENCE_JITTER_S = 0.03
EXACT_S = 0.002
FIT_TIME_S = 5.0

_PAGE = RATE_HZ
_MAX_PAGES = 300


class Timebase:
    """The hub's clock against the microphone's count of samples, fitted since sound cards drift."""

    def __init__(self) -> None:
        self._slip_s = 0.0

    def index_of(self, t: float) -> int:
        return round((t + self._slip_s) * RATE_HZ)

    def time_of(self, index: float) -> float:
        return index / RATE_HZ - self._slip_s

    def fit(self, error_s: float, duration_s: float) -> None:
        # Exact stamps are left alone, so that a file gives the same times in chunks of any size.
        if abs(error_s) > EXACT_S:
            self._slip_s -= error_s * min(1, duration_s / FIT_TIME_S)


class Run:
    """Chunks of one format that follow each other without a gap."""

    def __init__(self, first: Sound, index: int) -> None:
        self.format = (first.rate, first.channels)
        self.next_index = self._first_index = index
        self._seq = first.seq
        self._frames = 0
        self._resampler: soxr.ResampleStream | None = None

    def error_s(self, chunk: Sound, timebase: Timebase) -> float:
        """How much later the chunk is stamped than the samples before it imply."""
        return chunk.t - timebase.time_of(
            self._first_index + self._frames * RATE_HZ / self.format[0]
        )

    def lost_chunks_before(self, chunk: Sound) -> bool:
        return chunk.seq is not None and self._seq is not None and chunk.seq > self._seq + 1

    def push(self, chunk: Sound, mix: Floats) -> Floats:
        """The chunk's channels through `mix` (inputs, outputs), as (outputs, samples) at 16 kHz."""
        samples = np.frombuffer(chunk.pcm, "<i2").reshape(-1, chunk.channels) @ mix
        self._seq, self._frames = chunk.seq, self._frames + len(samples)
        if chunk.rate != RATE_HZ:
            self._resampler = self._resampler or soxr.ResampleStream(
                chunk.rate, RATE_HZ, mix.shape[1], quality="MQ"
            )
            samples = self._resampler.resample_chunk(samples)
        self.next_index += len(samples)
        return samples.T


def average(channels: int, chosen: list[int]) -> Floats:
    """A column of a mix: the mean of the chosen channels, scaled from int16 to one."""
    column = np.zeros((channels, 1), np.float32)
    column[chosen] = 1 / 32_768 / len(chosen)
    return column


class Reference:
    """What the loudspeaker played, by sample index. What was never written is silence."""

    def __init__(self, timebase: Timebase) -> None:
        self.reached_index: int | None = None
        self._timebase = timebase
        self._run: Run | None = None
        self._pages: dict[int, Floats] = {}

    def push(self, chunk: Sound) -> tuple[int, Floats]:
        """Returns where the chunk was put, and its samples."""
        run = self._run
        if (
            run is None
            or run.format != (chunk.rate, chunk.channels)
            or run.lost_chunks_before(chunk)
            or abs(run.error_s(chunk, self._timebase)) > REFERENCE_JITTER_S
        ):
            run = self._run = Run(chunk, self._timebase.index_of(chunk.t))
        index = run.next_index
        (samples,) = run.push(chunk, average(chunk.channels, [*range(chunk.channels)]))
        self.write(index, samples)
        return index, samples

    def write(self, index: int, samples: Floats) -> None:
        self.reached_index = index + len(samples)
        while len(samples):
            number, offset = divmod(index, _PAGE)
            part, samples = samples[: _PAGE - offset], samples[_PAGE - offset :]
            if number not in self._pages:
                self._pages[number] = np.zeros(_PAGE, np.float32)
                if len(self._pages) > _MAX_PAGES:
                    del self._pages[next(iter(self._pages))]
            self._pages[number][offset : offset + len(part)] = part
            index += len(part)

    def read(self, index: int, count: int) -> Floats:
        samples = np.zeros(count, np.float32)
        for number in range(index // _PAGE, (index + count - 1) // _PAGE + 1):
            if (page := self._pages.get(number)) is not None:
                offset = number * _PAGE - index
                samples[max(0, offset) : offset + _PAGE] = page[max(0, -offset) : count - offset]
        return samples

    def forget_before(self, index: int) -> None:
        while self._pages and (oldest := next(iter(self._pages))) < index // _PAGE:
            del self._pages[oldest]
