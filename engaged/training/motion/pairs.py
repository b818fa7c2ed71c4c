"""Recordings of a speaker and a listener, side by side at an even rate."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np

from engaged.arrays import Floats
from engaged.detectors.spectrum import HOP
from engaged.errors import InputError
from engaged.extensions.motion.features import ANGLES, POSITION, RATE_HZ, values_of
from engaged.extensions.prosody import SPAN, prosody_of
from engaged.media import read_mono
from engaged.sessions.pose import read_pose
from engaged.sessions.tables import Table

MAX_GAP_S = 0.5
MIN_FRAMES = 10 * RATE_HZ
BATCH_SAMPLES = 1000 * HOP

# Each column at RATE_HZ from time zero; NaN where the face was lost.
Track = dict[str, Floats]


@dataclass
class Pair:
    speaker_name: str
    listener_name: str
    speaker: Track
    listener: Track
    audio: Floats | None  # the speaker's descriptors


def read_pairs(folder: Path) -> list[Pair]:
    """Those in the folder's pairs.csv. Without one, its tables are one conversation."""
    track = cache(_read_track)
    if (listing := folder / "pairs.csv").exists():
        pairs = [
            Pair(
                row.text("speaker_name") or row.name("speaker"),
                row.text("listener_name") or row.name("listener"),
                track(folder / row.name("speaker")),
                track(folder / row.name("listener")),
                _read_descriptors(folder / row.name("audio")) if row.has("audio") else None,
            )
            for row in Table(listing, ("speaker", "listener"))
        ]
    else:
        paths = sorted(path for pattern in ("*.csv", "*.csv.gz") for path in folder.glob(pattern))
        pairs = [Pair(a.name, b.name, track(a), track(b), None) for a, b in permutations(paths, 2)]
    if not pairs:
        raise InputError(f"{folder}: holds neither a pairs.csv with rows nor two pose tables")
    return pairs


def common_columns(tracks: list[Track]) -> list[str]:
    return [name for name in tracks[0] if all(name in track for track in tracks)]


def _read_track(path: Path) -> Track:
    seen = [(frame.t, frame.heads[0]) for frame in read_pose(path, with_face=True) if frame.heads]
    if not seen or (seen[-1][0] - seen[0][0]) * RATE_HZ < MIN_FRAMES:
        raise InputError(f"{path}: shows a face for under {MIN_FRAMES // RATE_HZ} s")
    names = [*ANGLES, *POSITION, *(seen[0][1].face or ())]
    times_s, values = (
        np.array([t for t, _ in seen]),
        np.array([values_of(head, names) for _, head in seen]),
    )
    even_s = np.arange(0, times_s[-1], 1 / RATE_HZ)
    gaps_s = np.diff(times_s, prepend=0)[np.searchsorted(times_s, even_s)]
    return {
        name: np.where(gaps_s > MAX_GAP_S, np.nan, np.interp(even_s, times_s, column))
        for name, column in zip(names, values.T, strict=True)
        if not np.isnan(column).all()
    }


def _read_descriptors(path: Path) -> Floats:
    samples = np.pad(read_mono(path), (SPAN - HOP, HOP))
    starts = range(0, len(samples) - SPAN + 1, BATCH_SAMPLES)
    return np.concatenate(
        [prosody_of(samples[at : at + BATCH_SAMPLES + SPAN - HOP]).descriptors() for at in starts]
    )
