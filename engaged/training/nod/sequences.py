"""Training sequences: real head motion, with real and simulated gestures laid over it, as trackers
of every rate and quality would report it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.ndimage import binary_dilation, gaussian_filter1d
from scipy.signal import lfilter

from engaged.arrays import Floats
from engaged.detectors.nod.features import PITCH, RATE_HZ, STEPS, YAW, features
from engaged.training.nod import motions
from engaged.training.nod.corpus import CANDIDATE, NOD, Recording, resampled
from engaged.training.nod.motions import log_uniform

FRAMES = 12 * RATE_HZ
# A gesture is labelled for at least this long, so that its run outlasts the minimum.
MIN_GESTURE_FRAMES = 15
EDGE_FRAMES = 5


def features_of(angles_deg: Floats) -> Floats:
    """What the daemon computes frame by frame, for a whole series at the detector's rate."""
    padded = np.pad(angles_deg, [(STEPS, 0), (0, 0)], "edge")
    return features(sliding_window_view(padded, STEPS + 1, axis=0).swapaxes(1, 2))


class Stage:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._real = [(recording.even()[1], recording.truth()) for recording in recordings]
        # People count alike, and so does time within a person; labelled nods are scarce.
        lengths = Counter[str]()
        for recording, (angles_deg, _) in zip(recordings, self._real, strict=True):
            lengths[recording.person] += len(angles_deg)
        weights = np.array(
            [
                len(angles_deg)
                / lengths[recording.person] ** 0.3
                * (3 if recording.fully_labelled else 1)
                for recording, (angles_deg, _) in zip(recordings, self._real, strict=True)
            ]
        )
        self._weights = weights / weights.sum()
        self._waveforms = [
            angles_deg[inside] - angles_deg[inside][0]
            for recording in recordings
            for times_s, angles_deg in [recording.even()]
            for label in recording.labels
            if label.name in (NOD, CANDIDATE)
            and 10 < (inside := (times_s >= label.start_s) & (times_s <= label.end_s)).sum() < 150
        ]

    def sequence(self, seed: int) -> tuple[Floats, Floats]:
        """Angles as a tracker reports them, and the truth for each frame."""
        rng = np.random.default_rng(seed)
        angles_deg, truth = self._real_motion(rng)
        if rng.random() < 0.6:
            # Smoothed, real motion holds no nod, so whatever is laid over it has a sure label.
            angles_deg[:, PITCH] = gaussian_filter1d(angles_deg[:, PITCH], rng.uniform(14, 30))
            angles_deg[:, ::2] = gaussian_filter1d(angles_deg[:, ::2], rng.uniform(8, 20), axis=0)
            angles_deg *= rng.choice([0, 0.3, 1], p=[0.2, 0.4, 0.4])
            truth[:] = 0
            self._add_gestures(rng, angles_deg, truth)
        angles_deg, noise_deg = _tracked(rng, angles_deg)
        for column, axis in enumerate((PITCH, YAW)):
            _excuse_doubtful(truth[:, column], angles_deg[:, axis], noise_deg)
        return angles_deg, truth

    def _real_motion(self, rng: Generator) -> tuple[Floats, Floats]:
        pace = log_uniform(rng, 0.85, 1.25)
        angles_deg, truth = np.zeros((1, 3)), np.zeros((1, 2))
        while len(truth) <= FRAMES * pace + 1:
            more_deg, more_truth = self._real[rng.choice(len(self._real), p=self._weights)]
            part = slice(
                start := rng.integers(max(1, len(more_deg) - FRAMES // 2)), start + 2 * FRAMES
            )
            angles_deg = np.concatenate(
                [angles_deg, more_deg[part] - more_deg[start] + angles_deg[-1]]
            )
            truth = np.concatenate([truth, more_truth[part]])
        at = np.arange(FRAMES) * pace
        side = rng.choice([-1, 1])
        scale = log_uniform(rng, 0.2, 1.4) * rng.uniform(0.8, 1.25, 3) * [side, 1, side]
        return resampled(at, np.arange(len(truth)), angles_deg) * scale, truth[
            at.round().astype(int)
        ]

    def _add_gestures(self, rng: Generator, angles_deg: Floats, truth: Floats) -> None:
        start = int(rng.integers(5, 2 * RATE_HZ))
        while start < FRAMES - RATE_HZ:
            kind = rng.choice(3, p=[0.36, 0.14, 0.5])
            motion = (self._nod, motions.shake, motions.other)[kind](rng)[: FRAMES - start]
            end = start + len(motion)
            if kind == 0 and rng.random() < 0.3:  # People also nod as they turn or look down.
                drift_deg = rng.normal(0, [1.2, 0.6, 0.4]) * np.ptp(motion[:, PITCH])
                motion = motion + np.outer(
                    (1 - np.cos(np.linspace(0, np.pi, len(motion)))) / 2, drift_deg
                )
            elif kind == 0 and len(motion) > 20 and rng.random() < 0.25:  # Or within one bow.
                bow = np.abs(np.sin(np.linspace(0, np.pi, len(motion)))) ** rng.uniform(0.6, 1.5)
                motion[:, PITCH] -= bow * rng.uniform(0.5, 2.5) * np.ptp(motion[:, PITCH])
            angles_deg[start:end] += motion
            angles_deg[end:] += motion[-1]
            if kind < 2:
                truth[start : max(end, start + MIN_GESTURE_FRAMES), kind] = 1
            start = end + int(rng.uniform(0.7, 2.5) * RATE_HZ)

    def _nod(self, rng: Generator) -> Floats:
        if not self._waveforms or rng.random() < 0.72:
            return motions.nod(rng)
        real = self._waveforms[rng.integers(len(self._waveforms))]
        at = np.arange(0, len(real) - 1, log_uniform(rng, 0.7, 1.35))
        scale = log_uniform(rng, 2.5, 25) / (np.ptp(real[:, PITCH]) + 1e-6)
        return (
            resampled(at, np.arange(len(real)), real)
            * scale
            * [rng.uniform(-1, 1), 1, rng.uniform(-1, 1)]
        )


def _tracked(rng: Generator, angles_deg: Floats) -> tuple[Floats, float]:
    """As a tracker reports them and the detector evens them out again, and the tracker's noise."""
    even_s = np.arange(FRAMES) / RATE_HZ
    rate_hz = rng.choice([30, 15, rng.uniform(12, 60)], p=[0.4, 0.15, 0.45])
    steps_s = (
        rng.uniform(1 - (jitter := rng.choice([0, 0.4])), 1 + jitter, int(13 * rate_hz)) / rate_hz
    )
    steps_s[rng.random(len(steps_s)) < rng.choice([0, 0.03])] += rng.uniform(0.03, 0.25)
    times_s = np.cumsum(steps_s) - steps_s[0]
    noise_deg = log_uniform(rng, 0.08, 0.9) * (rng.random() < 0.85)
    memory = rng.choice([0, 0, 0.4, 0.75])
    noise = lfilter(
        [np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(len(times_s), 3)), axis=0
    )
    seen_deg = resampled(times_s, even_s, angles_deg) + noise * noise_deg * [
        *rng.uniform(0.5, 1.2, 1),
        1,
        rng.uniform(0.3, 1),
    ]
    if rng.random() < 0.15:  # The tracker slips for a frame.
        slips = rng.random(len(times_s)) < 0.015
        seen_deg[slips] += rng.normal(0, 4, (slips.sum(), 3))
    if rng.random() < 0.05:
        seen_deg, noise_deg = seen_deg.round(), max(noise_deg, 0.3)
    return resampled(even_s, times_s, seen_deg), noise_deg


def _excuse_doubtful(truth: Floats, angle_deg: Floats, noise_deg: float) -> None:
    """Nothing is asked at a gesture's edges, or of one too small to tell from noise."""
    present = truth == 1
    edges = np.flatnonzero(np.diff(present, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        if np.ptp(gaussian_filter1d(angle_deg[start:end], 1)) < max(1.3, 4 * noise_deg):
            truth[start:end] = np.nan
    truth[binary_dilation(present, iterations=EDGE_FRAMES) & ~present] = np.nan
