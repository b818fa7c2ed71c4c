"""Sound files as streams of sensor messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr

from engaged.arrays import Floats
from engaged.errors import InputError, blaming
from engaged.protocol.messages import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ, Sound

CHUNKS_PER_S = 50
FULL_SCALE = 32_768


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with blaming(path), path.open("rb") as file, soundfile.SoundFile(file) as sound:
            if not MIN_RATE_HZ <= sound.samplerate <= MAX_RATE_HZ or sound.channels > MAX_CHANNELS:
                raise InputError(
                    f"{path}: has {sound.channels} channels at {sound.samplerate} Hz; the limits "
                    f"are {MAX_CHANNELS} channels and {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz"
                )
            yield sound
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: cannot be read as sound: {error.error_string}") from None


def duration_s(path: Path) -> float:
    with _open(path) as sound:
        return float(sound.frames / sound.samplerate)


def read_mono(path: Path, rate_hz: int) -> Floats:
    with _open(path) as sound:
        samples = sound.read(dtype="float32", always_2d=True).mean(axis=1)
        resampled: Floats = soxr.resample(samples, sound.samplerate, rate_hz)
    return resampled


def read_sound(path: Path, kind: type[Sound]) -> Iterator[Sound]:
    with _open(path) as sound:
        # Asked for int16, libsndfile does not scale a file of floats.
        seconds = sound.blocks(sound.samplerate, dtype="float32", always_2d=True)
        yield from as_messages(seconds, sound.samplerate, kind)


def as_messages(pieces: Iterator[Floats], rate_hz: int, kind: type[Sound]) -> Iterator[Sound]:
    """Consecutive pieces of (samples, channels) from time zero, in a live sensor's chunks."""
    size, position, seq = rate_hz // CHUNKS_PER_S, 0, 0
    for piece in pieces:
        scaled = np.nan_to_num(piece * FULL_SCALE).round()
        pcm = scaled.clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2")
        for start in range(0, len(pcm), size):
            t, chunk = (position + start) / rate_hz, pcm[start : start + size].tobytes()
            yield kind(t=t, seq=seq, rate=rate_hz, channels=pcm.shape[1], pcm=chunk)
            seq += 1
        position += len(pcm)
