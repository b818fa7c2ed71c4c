"""Gathers the microphones and the reference into blocks, in step, in whatever order they come."""

import math
from collections import deque

import numpy as np

from engaged.arrays import Floats
from engaged.detectors.spectrum import BLOCK, RATE_HZ
from engaged.detectors.streams import (
    EXACT_S,
    MICROPHONE_JITTER_S,
    Reference,
    Run,
    Timebase,
    average,
)
from engaged.detectors.timeline import Spans
from engaged.microphones import Layout
from engaged.protocol.messages import Sound

# A reference that says nothing may be silent or late. The microphone waits this long to find out,
# or as long as the reference has lately been behind.
MIN_WAIT = RATE_HZ * 60 // 1000
MAX_WAIT = RATE_HZ // 2
# The canceller looks back this far.
KEPT = 3 * RATE_HZ


class Intake:
    def __init__(self, layout: Layout) -> None:
        self.timebase = Timebase()
        self.referenced = Spans()
        self.reference_late = Spans()
        self.problem: str | None = None
        self.index: int | None = None  # of the next block
        self._layout = layout
        self._reference = Reference(self.timebase)
        self._run: Run | None = None
        self._mix: Floats = np.zeros((0, 0), np.float32)
        self._pending: Floats = np.zeros((0, 0), np.float32)
        self._chunk_ends: deque[int] = deque()
        self._released_index = 0
        self._taken = 0
        self._wait = float(MIN_WAIT)

    @property
    def microphones(self) -> int:
        """Without positions to form a beam from, the channels are averaged into one."""
        return len(self._layout.positions_m or [None])

    @property
    def next_t(self) -> float:
        return self.timebase.time_of(self.index or 0)

    @property
    def blocks_waiting(self) -> int:
        return self._pending.shape[1] // BLOCK

    def read_reference(self, position: int, count: int) -> Floats:
        """`position` counts the samples that have been taken, as the canceller does."""
        return self._reference.read((self.index or 0) - self._taken + position, count)

    def push_reference(self, chunk: Sound, delay_s: float) -> None:
        if self._layout.reference_channel is not None:
            return
        index, samples = self._reference.push(chunk)
        self.referenced.add(chunk.t, chunk.t + chunk.duration_s)
        if self._run and self.index is not None:
            behind = self._run.next_index - index + MIN_WAIT / 2
            self._wait = min(MAX_WAIT, max(MIN_WAIT, behind, self._wait - len(samples) / 100))
            missed_s = min(chunk.duration_s, (self.index - index) / RATE_HZ - delay_s)
            if missed_s > 0 and samples.any():
                self.reference_late.add(chunk.t, chunk.t + missed_s)

    def continues(self, chunk: Sound) -> bool:
        """Whether the chunk follows on from the last. If not, drain the blocks before `push`."""
        if self._run is None or self._run.format != (chunk.rate, chunk.channels):
            return False
        jitter_s = EXACT_S if self._run.lost_chunks_before(chunk) else MICROPHONE_JITTER_S
        return abs(self._run.error_s(chunk, self.timebase)) <= jitter_s

    def is_stale(self, chunk: Sound) -> bool:
        """Whether it claims a time that has been heard already."""
        return self._run is not None and self._run.error_s(chunk, self.timebase) < -EXACT_S

    def restart(self, chunk: Sound) -> bool:
        """Begin a new run with this chunk. False if it does not fit the settings."""
        mix = self._mix_for(chunk.channels)
        if mix is None:
            self.problem = (
                f"the audio has {chunk.channels} channels, "
                "which does not fit the microphone settings"
            )
            return False
        self.problem, self._mix, self.index = None, mix, self.timebase.index_of(chunk.t)
        self._run = Run(chunk, self.index)
        self._pending = np.zeros((self.microphones, 0), np.float32)
        self._chunk_ends.clear()
        return True

    def push(self, chunk: Sound) -> None:
        assert self._run
        self.timebase.fit(self._run.error_s(chunk, self.timebase), chunk.duration_s)
        index = self._run.next_index
        samples = self._run.push(chunk, self._mix)
        self._pending = np.concatenate([self._pending, samples[: self.microphones]], axis=1)
        self._chunk_ends.append(self._run.next_index)
        if self._layout.reference_channel is not None:
            self._reference.write(index, samples[-1])
            if samples[-1].any():  # A loopback that is not wired up is no reference.
                self.referenced.add(chunk.t, chunk.t + chunk.duration_s)

    def take(self, lookahead: int, forced_t: float = -math.inf) -> Floats | None:
        """The next block, if its reference is there or has been waited for, or if it starts before
        `forced_t`. Call `done` when it has been analysed."""
        if self._run is None or self.index is None or self._pending.shape[1] < BLOCK:
            return None
        # Whole chunks are waited for: the reference for a long one is often sent after it.
        while (
            self._chunk_ends
            and self._chunk_ends[0] + self._wait + lookahead <= self._run.next_index
        ):
            self._released_index = self._chunk_ends.popleft()
        reached, end = self._reference.reached_index, self.index + BLOCK
        if (
            reached is None
            or reached >= end + lookahead
            or end <= self._released_index
            or self.timebase.time_of(self.index) < forced_t
        ):
            return self._pending[:, :BLOCK]
        return None

    def done(self) -> None:
        assert self.index is not None
        self._pending = self._pending[:, BLOCK:]
        self.index += BLOCK
        self._taken += BLOCK
        self._reference.forget_before(self.index - KEPT)

    def _mix_for(self, count: int) -> Floats | None:
        """From the chunk's channels to the microphones, and then the reference channel, if any."""
        reference = self._layout.reference_channel
        extra = [] if reference is None else [reference]
        chosen = self._layout.channels or [index for index in range(count) if index != reference]
        if not chosen or max(chosen + extra) >= count:
            return None
        groups = [[index] for index in chosen] if self._layout.positions_m else [chosen]
        if len(groups) != self.microphones:
            return None
        return np.hstack([average(count, group) for group in [*groups, extra] if group])
