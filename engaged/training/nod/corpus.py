"""Folders of head pose with labelled spans, split by person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import butter, find_peaks, sosfiltfilt

from engaged.arrays import Booleans, Floats, Integers
from engaged.detectors.nod.features import PITCH, RATE_HZ, YAW
from engaged.sessions.pose import read_pose
from engaged.sessions.tables import Table
from engaged.training.splits import Split, label_tables, split_of

NOD, SHAKE, NEITHER = "nod", "shake", "none"
# Found by a rule: good as a waveform, but no ground truth.
CANDIDATE = "nod_candidate_auto"
# Stress on a word comes with a dip of the head that may or may not be a nod.
DOUBTFUL = (CANDIDATE, "emphasis")
MIN_FRAMES = 30


class Label(NamedTuple):
    start_s: float
    end_s: float
    name: str


@dataclass
class Recording:
    person: str
    times_s: Floats
    angles_deg: Floats
    labels: list[Label]

    @property
    def fully_labelled(self) -> bool:
        """Where nods are labelled at all, what is not labelled is no nod."""
        return any(label.name in (NOD, NEITHER) for label in self.labels)

    def even(self) -> tuple[Floats, Floats]:
        times_s = np.arange(self.times_s[0], self.times_s[-1], 1 / RATE_HZ)
        return times_s, resampled(times_s, self.times_s, self.angles_deg)

    def during(self, times_s: Floats, *names: str) -> Booleans:
        inside = np.zeros(len(times_s), bool)
        for label in self.labels:
            if label.name in names or not names:
                inside |= (times_s >= label.start_s) & (times_s <= label.end_s)
        return inside

    def truth(self) -> Floats:
        """For each even frame, whether it is a nod and whether a shake; NaN where unknown."""
        times_s, angles_deg = self.even()
        nod, shake = self.during(times_s, NOD, CANDIDATE), self.during(times_s, SHAKE)
        truth = np.stack([nod, shake], axis=1).astype(float)
        truth[_swings(angles_deg[:, YAW], 1) & ~shake, 1] = np.nan
        if not self.fully_labelled:
            # A span marked as something else may hold one dip, but several could be a nod.
            dips = np.where(
                self.during(times_s), *(_swings(angles_deg[:, PITCH], n) for n in (2, 1))
            )
            truth[(dips | self.during(times_s, *DOUBTFUL)) & ~nod & ~shake, 0] = np.nan
        return truth


def resampled(at_s: Floats, times_s: Floats | Integers, values: Floats) -> Floats:
    return np.stack([np.interp(at_s, times_s, column) for column in values.T], axis=1)


def _swings(angle_deg: Floats, count: int) -> Booleans:
    """The frames around any `count` quick dips in a row. It errs on the side of finding them."""
    smooth = sosfiltfilt(butter(2, 7, fs=RATE_HZ, output="sos"), angle_deg)
    dips, _ = find_peaks(-smooth, prominence=1.2, wlen=27)
    near = np.zeros(len(angle_deg), bool)
    for first, last in zip(dips, dips[count - 1 :], strict=False):
        if last - first <= RATE_HZ * (count - 1):
            near[max(0, first - 12) : last + 13] = True
    return near


def load_recordings(
    folders: Sequence[Path], held_out: Sequence[str]
) -> dict[Split, list[Recording]]:
    """People named in `held_out` are only tested on. If nobody is named, a fifth of them are."""
    recordings: dict[Split, list[Recording]] = {"train": [], "validation": [], "test": []}
    for table in label_tables(folders):
        labels, people = defaultdict(list), {}
        for row in Table(table, ("file", "start_s", "end_s", "label")):
            file, name = row.name("file"), row.name("label").lower()
            name = SHAKE if name.startswith("negation") else name
            label = Label(row.seconds("start_s"), row.seconds("end_s"), name)
            if label.end_s < label.start_s:
                raise row.error("end_s is before start_s")
            labels[file].append(label)
            people[file] = row.text("subject") or row.text("person") or file
        for file, person in people.items():
            frames = [
                (f.t, h.yaw_deg, h.pitch_deg, h.roll_deg)
                for f in read_pose(table.parent / file)
                for h in f.heads[:1]
            ]
            if frames and (frames[-1][0] - frames[0][0]) * RATE_HZ > MIN_FRAMES:
                values = np.array(frames)
                split = split_of(person)
                if held_out:
                    split = "test" if person in held_out else "train" if split == "test" else split
                recordings[split].append(
                    Recording(person, values[:, 0], values[:, 1:], labels[file])
                )
    return recordings
