"""Sound as a stream of sensor messages."""

from collections.abc import Iterable, Iterator

import numpy as np

from engaged.arrays import Floats
from engaged.protocol.messages import Sound

CHUNKS_PER_S = 50
FULL_SCALE = 32_768


def as_messages(pieces: Iterable[Floats], rate_hz: int, kind: type[Sound]) -> Iterator[Sound]:
    """Consecutive pieces of (samples, channels) from time zero, in a live sensor's chunks."""
    size, seq, left, channels = rate_hz // CHUNKS_PER_S, 0, b"", 1
    for piece in pieces:
        scaled = np.nan_to_num(piece * FULL_SCALE).round()
        pcm = left + scaled.clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2").tobytes()
        channels = piece.shape[1]
        step = 2 * channels * size
        whole = len(pcm) - len(pcm) % step
        for at in range(0, whole, step):
            yield kind(
                t=seq * size / rate_hz,
                seq=seq,
                rate=rate_hz,
                channels=channels,
                pcm=pcm[at : at + step],
            )
            seq += 1
        left = pcm[whole:]
    if left:
        yield kind(t=seq * size / rate_hz, seq=seq, rate=rate_hz, channels=channels, pcm=left)


def samples_of(chunk: Sound) -> Floats:
    """(samples, channels), from -1 to 1."""
    return np.frombuffer(chunk.pcm, "<i2").reshape(-1, chunk.channels) / np.float32(FULL_SCALE)
