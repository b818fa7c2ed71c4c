"""A microphone, an array or a loopback device, through PyAudio."""

import os
import queue
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count

import pyaudio

from engaged.config import SoundDevice
from engaged.protocol.messages import MAX_CHANNELS, SAMPLE_BYTES, Sound
from engaged.sensors.device import POLL_S, Capture, DeviceError, Opened
from engaged.sensors.device_clock import DeviceClock

PREFERRED_RATE_HZ = 16_000
CHUNKS_PER_S = 50
# An unplugged device raises nothing; its callbacks just stop.
STALL_S = 1.0
FIRST_CHUNK_S = 4.0


@dataclass
class Input:
    index: int
    name: str
    channels: int
    rate_hz: int


@contextmanager
def portaudio() -> Iterator[pyaudio.PyAudio]:
    """Its list of devices is fixed when it starts, so each attempt needs a new one."""
    with _without_stderr():
        audio = pyaudio.PyAudio()
    try:
        yield audio
    finally:
        audio.terminate()


def inputs(audio: pyaudio.PyAudio) -> list[Input]:
    return [
        Input(
            index, str(info["name"]), int(info["maxInputChannels"]), int(info["defaultSampleRate"])
        )
        for index in range(audio.get_device_count())
        if (info := audio.get_device_info_by_index(index))["maxInputChannels"]
    ]


def capture(settings: SoundDevice, kind: type[Sound], channels_needed: int) -> Capture:
    chunks = queue.SimpleQueue[tuple[float, bytes, int]]()

    def on_chunk(pcm: bytes, _frames: int, _times: object, flags: int) -> tuple[None, int]:
        chunks.put((time.perf_counter(), pcm, flags))
        return None, pyaudio.paContinue

    with portaudio() as audio:
        device = _choose(audio, settings.device)
        wanted = settings.channels or channels_needed
        stream, rate_hz, channels = _open(audio, device, settings.rate_hz, wanted, on_chunk)
        with closing(stream):
            yield Opened(f"{device.name}, {wanted} of {channels} channels at {rate_hz} Hz")
            clock, frames, overflows = DeviceClock(), 0, 0
            for number in count():
                give_up = time.perf_counter() + (STALL_S if number else FIRST_CHUNK_S)
                while (chunk := _next(chunks)) is None:
                    if time.perf_counter() > give_up:
                        raise DeviceError(f"{device.name} has stopped sending; is it unplugged?")
                    yield None
                arrived, pcm, flags = chunk
                size = len(pcm) // (SAMPLE_BYTES * channels)
                frames, overflows = frames + size, overflows + bool(flags & pyaudio.paInputOverflow)
                # The sample count is the only time that every host API gives rightly.
                t = clock.time_of(frames / rate_hz, arrived) - size / rate_hz
                seq, pcm = number + overflows + clock.losses, _first_channels(pcm, wanted, channels)
                yield kind(t=t, seq=seq, rate=rate_hz, channels=wanted, pcm=pcm)


def _next(chunks: queue.SimpleQueue[tuple[float, bytes, int]]) -> tuple[float, bytes, int] | None:
    try:
        return chunks.get(timeout=POLL_S)
    except queue.Empty:
        return None


def _choose(audio: pyaudio.PyAudio, wanted: str | int | None) -> Input:
    found = inputs(audio)
    if wanted == "auto":
        try:
            wanted = int(audio.get_default_input_device_info()["index"])
        except OSError:
            raise DeviceError("no microphone was found") from None
    exact = [device for device in found if wanted in (device.index, device.name)]
    alike = [d for d in found if isinstance(wanted, str) and wanted.casefold() in d.name.casefold()]
    if not exact + alike:
        names = ", ".join(repr(device.name) for device in found) or "none"
        raise DeviceError(f"no input device matches {wanted!r}; those found are {names}")
    return (exact + alike)[0]


def _open(
    audio: pyaudio.PyAudio, device: Input, rate_hz: int | None, wanted: int, callback: object
) -> tuple[pyaudio.Stream, int, int]:
    """Bare hardware often takes only its own rate and number of channels."""
    problem = f"has {device.channels} channels"
    for channels in [n for n in (wanted, min(device.channels, MAX_CHANNELS)) if n >= wanted]:
        for rate in [rate_hz] if rate_hz else [PREFERRED_RATE_HZ, device.rate_hz]:
            try:
                with _without_stderr():
                    stream = audio.open(
                        rate,
                        channels,
                        pyaudio.paInt16,
                        input=True,
                        input_device_index=device.index,
                        frames_per_buffer=rate // CHUNKS_PER_S,
                        stream_callback=callback,
                    )
            except OSError as error:
                problem = str(error.strerror)
            else:
                return stream, rate, channels
    raise DeviceError(f"{device.name} cannot be opened with {wanted} channels: {problem}")


def _first_channels(pcm: bytes, kept: int, channels: int) -> bytes:
    """A further channel may be the loudspeaker's, which must not be mixed into the microphone."""
    if kept == channels:
        return pcm
    step = SAMPLE_BYTES * channels
    return b"".join(pcm[at : at + SAMPLE_BYTES * kept] for at in range(0, len(pcm), step))


@contextmanager
def _without_stderr() -> Iterator[None]:
    """ALSA and JACK print a page of complaints about devices that nobody asked for."""
    sys.stderr.flush()
    saved, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(nowhere)
