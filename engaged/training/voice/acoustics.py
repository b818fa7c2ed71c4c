"""What rooms, loudspeakers and microphones do to a sound, drawn at random."""

from collections.abc import Sequence

import numpy as np
import soxr
from numpy.random import Generator
from scipy.signal import fftconvolve

from engaged.arrays import Booleans, Floats
from engaged.detectors.spectrum import BLOCK, BLOCK_S, RATE_HZ


def gain(db: float) -> float:
    return float(10 ** (db / 20))


def active_blocks(sound: Floats, range_db: float = 28) -> Booleans:
    """Which blocks are within `range_db` of the loudest, and clear of the noise under them."""
    power = np.square(np.pad(sound, (0, -len(sound) % BLOCK)).reshape(-1, BLOCK)).mean(axis=1)
    above_noise = min(4 * np.percentile(power, 5), power.max() / 10)
    active: Booleans = power >= max(power.max() * gain(-2 * range_db), above_noise)
    return active


def active_span_s(sound: Floats) -> tuple[float, float]:
    active = np.flatnonzero(active_blocks(sound))
    return active[0] * BLOCK_S, (active[-1] + 1) * BLOCK_S


def level(sound: Floats) -> float:
    """The root mean square of the parts that are not pauses."""
    active = np.repeat(active_blocks(sound, 20), BLOCK)[: len(sound)]
    return float(np.sqrt(np.mean(np.square(sound[active])))) + 1e-9


def at_level(sound: Floats, rms: float) -> Floats:
    return sound * (rms / level(sound))


def faded(sound: Floats) -> Floats:
    """Without the clicks of a cut."""
    from_edge = np.minimum(np.arange(len(sound)), np.arange(len(sound))[::-1])
    return sound * np.minimum(1, from_edge / 160).astype(np.float32)


def stretched(sound: Floats, factor: float) -> Floats:
    """Longer and lower by `factor`, as a tape played slowly."""
    result: Floats = soxr.resample(sound, RATE_HZ, RATE_HZ * factor)
    return result


def through(sound: Floats, response: Floats) -> Floats:
    result: Floats = fftconvolve(sound, response)[: len(sound)].astype(np.float32)
    return result


def shifted(sound: Floats, samples: int) -> Floats:
    """Later by `samples`, which may be negative, and as long as before."""
    padded = np.pad(sound, abs(samples))
    return padded[abs(samples) - samples :][: len(sound)]


def room(rng: Generator, responses: Sequence[Floats], direct_db: float) -> Floats:
    """A measured room, or failing that a made-up one, with the source brought near enough for the
    direct sound to be `direct_db` above the rest."""
    if responses:
        measured = responses[int(rng.integers(len(responses)))]
        tail = measured[np.abs(measured).argmax() :].copy()
    else:
        decay_s = rng.uniform(0.2, 0.8)
        tail = rng.normal(size=RATE_HZ) * 10 ** (-3 * np.arange(RATE_HZ) / RATE_HZ / decay_s)
    tail[:40] = 0
    tail *= gain(-direct_db) / np.linalg.norm(tail)
    tail[0] = 1
    return tail


def transducer(rng: Generator) -> Floats:
    """The uneven response of a cheap microphone or loudspeaker."""
    hz = np.fft.rfftfreq(256, 1 / RATE_HZ) + 1
    ripple_db = np.interp(np.log(hz), np.linspace(4, 9, 7), rng.normal(0, 3.5, 7))
    top_hz = rng.choice([3600, 6000, 9000, 20_000], p=[0.08, 0.12, 0.3, 0.5])
    band = 1 / np.hypot(1, (rng.uniform(20, 220) / hz) ** 2) / np.hypot(1, (hz / top_hz) ** 10)
    return np.roll(np.fft.irfft(10 ** (ripple_db / 20) * band), 32)[:128] * np.hanning(192)[64:]


def hiss(rng: Generator, count: int) -> Floats:
    """Steady noise, from white to rumbling."""
    spectrum = np.fft.rfft(rng.normal(size=count).astype(np.float32))
    hz = np.fft.rfftfreq(count, 1 / RATE_HZ).astype(np.float32)
    return np.fft.irfft(spectrum / (hz + 50) ** float(rng.uniform(0, 1)), count)


def overdriven(sound: Floats, drive: float) -> Floats:
    """Soft clipping; at a drive of 2 the peaks lose half their height."""
    scale = drive / (np.abs(sound).max() + 1e-9)
    result: Floats = np.tanh(sound * scale) / scale
    return result


def echo_of(rng: Generator, played: Floats, rooms: Sequence[Floats]) -> Floats:
    """Through a loudspeaker that may distort, a sound card that may drift, and a room."""
    if rng.random() < 0.5:
        played = overdriven(played, rng.uniform(0.3, 3))
    if rng.random() < 0.4:
        played = np.resize(stretched(played, 1 + rng.uniform(-1.5e-4, 1.5e-4)), len(played))
    played = through(played, transducer(rng))
    echo = through(played, room(rng, rooms, rng.uniform(-8, 18)))
    if rng.random() < 0.15:  # The microphone is moved.
        moved = rng.integers(len(played) // 4, len(played))
        elsewhere = through(played, room(rng, rooms, rng.uniform(-8, 18)))
        echo[moved:] = shifted(at_level(elsewhere, level(echo)), 20)[moved:]
    delay_s = rng.uniform(0.01, 0.15) if rng.random() < 0.55 else rng.uniform(-0.1, 0.5)
    return shifted(echo, int(delay_s * RATE_HZ))
