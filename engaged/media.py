"""The sound and the pictures of any file or stream that FFmpeg decodes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from engaged.arrays import Floats, Pixels
from engaged.config import without_secrets
from engaged.errors import InputError, blaming
from engaged.protocol.messages import MAX_CHANNELS, MAX_RATE_HZ

SOUND_RATE_HZ = 16_000
MIN_RATE_HZ = 1000
MAX_PIXELS = 8192 * 4320
STREAM_TIMEOUT_S = 3
# A hole in the sound that is longer than this is filled with silence.
SOUND_GAP_S = 0.05


class Contents(NamedTuple):
    duration_s: float
    channels: int
    has_pictures: bool


def contents(path: Path) -> Contents:
    """The length comes from the packets, since a header may lack it or overstate it."""
    with _open(path) as container:
        sound, pictures = container.streams.audio[:1], container.streams.video[:1]
        if sound and not (
            0 < sound[0].channels <= MAX_CHANNELS
            and MIN_RATE_HZ <= sound[0].rate <= 2 * MAX_RATE_HZ
        ):
            raise InputError(
                f"{path}: has {sound[0].channels} channels at {sound[0].rate} Hz; the limits are "
                f"{MAX_CHANNELS} channels and {MIN_RATE_HZ} to {2 * MAX_RATE_HZ} Hz"
            )
        ends_s = [
            (packet.pts + (packet.duration or 0)) * float(packet.time_base)
            for packet in (container.demux([*sound, *pictures]) if sound or pictures else ())
            if packet.pts is not None
        ]
        duration_s = round(max(ends_s, default=0) - _start_s(container), 9)
        return Contents(duration_s, sound[0].channels if sound else 0, bool(pictures))


def read_sound(path: Path) -> Iterator[Floats]:
    """Consecutive pieces of (samples, channels) at 16 kHz, in step with any pictures."""
    with _open(path) as container:
        if not container.streams.audio:
            raise InputError(f"{path}: holds no sound")
        resampler, position = av.AudioResampler("flt", rate=SOUND_RATE_HZ), 0
        for decoded in chain(container.decode(audio=0), [None]):
            for frame in resampler.resample(decoded):
                piece = frame.to_ndarray().reshape(frame.samples, -1).astype(np.float32)
                hole = round(((frame.time or 0) - _start_s(container)) * SOUND_RATE_HZ) - position
                if hole > SOUND_GAP_S * SOUND_RATE_HZ:
                    position += hole
                    for at in range(0, hole, SOUND_RATE_HZ):
                        yield np.zeros((min(SOUND_RATE_HZ, hole - at), piece.shape[1]), np.float32)
                position += len(piece)
                yield piece


def read_mono(path: Path) -> Floats:
    return np.concatenate([np.zeros(0, np.float32), *(p.mean(axis=1) for p in read_sound(path))])


def read_pictures(source: Path | str) -> Iterator[tuple[float, Pixels]]:
    """Upright and in BGR, with seconds from the start."""
    with _open(source) as container:
        streams = container.streams.video
        if not streams or streams[0].cctx.width * streams[0].cctx.height > MAX_PIXELS:
            raise InputError(f"{without_secrets(str(source))}: holds no video of at most 8K")
        for number, frame in enumerate(container.decode(streams[0])):
            untimed_s = number / float(streams[0].guessed_rate or 30)
            t = untimed_s if frame.time is None else max(0, frame.time - _start_s(container))
            upright = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
            yield t, np.ascontiguousarray(upright, np.uint8)


@contextmanager
def _open(source: Path | str) -> Iterator[InputContainer]:
    try:
        with ExitStack() as stack:
            if isinstance(source, Path):
                with blaming(source):
                    file = stack.enter_context(source.open("rb"))
                    if not file.peek(1):
                        raise InputError(f"{source}: is empty")
                # No protocol is allowed, so a disguised playlist cannot open other files or hosts.
                options = {"protocol_whitelist": "none"}
                container = av.open(file, "r", options=options)
            else:
                container = av.open(source, "r", timeout=STREAM_TIMEOUT_S)
            yield stack.enter_context(container)
    except (av.FFmpegError, ValueError, OSError) as error:
        name, cause = without_secrets(str(source)), getattr(error, "strerror", None) or error
        raise InputError(f"{name}: cannot be read as sound or video: {cause}") from None


def _start_s(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base
