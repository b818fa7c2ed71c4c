"""Simulated head movements, as (frames, 3) angles in degrees at the detector's rate."""

import numpy as np
from numpy.random import Generator

from engaged.arrays import Floats
from engaged.detectors.nod.features import PITCH, RATE_HZ, ROLL, YAW


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _through(turns_deg: list[float], durations_s: list[float]) -> Floats:
    """From zero through each turning point, easing in and out as a neck does."""
    times_s = np.concatenate([[0], np.cumsum(durations_s)])
    phase = np.interp(
        np.arange(0, times_s[-1] + 1 / RATE_HZ, 1 / RATE_HZ), times_s, range(len(times_s))
    )
    eased = np.floor(phase) + (1 - np.cos(np.pi * (phase % 1))) / 2
    return np.interp(eased, range(len(times_s)), [0, *turns_deg])


def _about(axis: int, angle_deg: Floats, rng: Generator) -> Floats:
    """No head turns about one axis alone, and no camera is quite level."""
    shares = rng.normal(0, 0.16, 3)
    shares[axis] = 1
    return np.outer(angle_deg, shares)


def _oscillation(rng: Generator, cycles: int, hz: float, size_deg: float) -> Floats:
    fading, center = rng.uniform(0.6, 1.05), rng.choice([0, 0.2, 0.5])
    turns_deg = []
    for cycle in range(cycles):
        swing_deg = size_deg * max(0.35, fading**cycle) * rng.uniform(0.8, 1.2)
        turns_deg += [-swing_deg * (1 - center), swing_deg * (center + rng.normal(0, 0.12))]
    if rng.random() < 0.35:  # Many begin with a small move the other way.
        turns_deg.insert(0, size_deg * rng.uniform(0.2, 0.7))
    turns_deg[-1] *= rng.random()
    return _through(turns_deg, list(rng.uniform(0.8, 1.25, len(turns_deg)) / (2 * hz)))


def nod(rng: Generator) -> Floats:
    """Listeners nod about 4.6 degrees at 2.3 Hz, a fifth of the time only once. Posed nods are
    several times larger, and slower."""
    posed, once = rng.random() < 0.3, rng.random() < 0.2
    size_deg = log_uniform(rng, 8, 35) if posed else log_uniform(rng, 1.8, 11)
    hz = float(np.clip(rng.lognormal(np.log(1.8 if posed else 2.3), 0.38), 0.9, 6.5))
    if once:
        return _about(PITCH, _oscillation(rng, 1, np.clip(hz, 1.5, 3), max(3, size_deg)), rng)
    cycles = max(2, round(hz * rng.lognormal(np.log(1.3), 0.5)))
    return _about(PITCH, _oscillation(rng, min(cycles, int(5 * hz)), hz, size_deg), rng)


def shake(rng: Generator) -> Floats:
    hz = float(np.clip(rng.lognormal(np.log(2.1), 0.35), 0.9, 5))
    angle_deg = _oscillation(rng, int(rng.integers(2, 6)), hz, log_uniform(rng, 3, 50))
    angles_deg = _about(YAW, angle_deg * rng.choice([-1, 1]), rng)
    # A head swings on an arc, so its pitch bobs at twice the rate.
    angles_deg[:, PITCH] += rng.normal(0, 0.15) * angle_deg**2 / np.abs(angle_deg).max()
    return angles_deg


def other(rng: Generator) -> Floats:
    """A movement that is neither: a lift, a look away and back, a change of posture, a wobble."""
    size_deg, quick_s = log_uniform(rng, 2, 35), log_uniform(rng, 0.16, 0.7)
    sign, kind = rng.choice([-1, 1]), rng.random()
    overshoot = 1 + abs(rng.normal(0, 0.06))
    if kind < 0.25:  # The head is lifted once, however briefly.
        durations_s = [quick_s, log_uniform(rng, 0.02, 0.7), quick_s * rng.uniform(0.8, 1.8)]
        axis, angle_deg = (
            PITCH,
            _through([size_deg, size_deg, rng.normal(0, 0.12) * size_deg], durations_s),
        )
    elif kind < 0.7:  # It looks somewhere, stays a moment, and comes back.
        axis = rng.choice([PITCH, YAW, ROLL], p=[0.65, 0.25, 0.1])
        sign = -1 if axis == PITCH else sign
        stay_s = (
            max(log_uniform(rng, 0.3, 2), 1.15 - 2 * quick_s)
            if axis == PITCH
            else log_uniform(rng, 0.05, 1.5)
        )
        turns = np.array([overshoot, 1, rng.normal(1, 0.08), rng.normal(0, 0.15)]) * sign * size_deg
        angle_deg = _through(
            list(turns), [quick_s, stay_s / 2, stay_s / 2, quick_s * rng.uniform(0.8, 1.8)]
        )
    elif kind < 0.9:  # It turns and stays.
        axis = rng.choice([PITCH, YAW], p=[0.65, 0.35])
        angle_deg = _through([overshoot * sign * size_deg, sign * size_deg], [quick_s, 0.25])
    elif kind < 0.95:  # It sways slowly, as with breathing or shifting weight.
        axis, angle_deg = PITCH, _oscillation(rng, 2, rng.uniform(0.3, 0.6), size_deg / 2)
    else:
        axis, angle_deg = ROLL, _oscillation(rng, 3, rng.uniform(1, 3), size_deg)
    return _about(axis, angle_deg, rng)
