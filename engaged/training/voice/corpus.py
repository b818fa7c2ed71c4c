"""Folders of labelled audio, cut into clips and split by speaker."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from engaged.arrays import Floats
from engaged.detectors.spectrum import RATE_HZ
from engaged.detectors.voice.labeller import LABELS
from engaged.errors import suggestion
from engaged.media import read_mono
from engaged.sessions.tables import Row, Table
from engaged.training.splits import Split, label_tables, split_of

OTHER_SOUNDS = ("cough", "breath", "vocal_other")
# Neither a hit nor a false alarm for the labels they might be.
DOUBTFUL = {
    "short_response": ("backchannel", "speech", "filler"),
    "exclamation": ("backchannel",),
    "laughter_point": ("laughter",),
    "partial": LABELS,
    "unlabelled": LABELS,
}
KNOWN_LABELS = (*LABELS, *OTHER_SOUNDS, *DOUBTFUL, "noise", "robot_tts", "impulse_response")

MARGIN_S = 0.15
LAUGHTER_POINT_REACH_S = 0.7
MAX_CLIP_S = 6.0


@dataclass(frozen=True)
class Mark:
    start_s: float
    end_s: float
    label: str
    text: str = ""
    overlapped: bool = False
    timed: bool = True

    def moved(self, offset_s: float, stretch: float = 1.0) -> "Mark":
        start_s, end_s = self.start_s * stretch + offset_s, self.end_s * stretch + offset_s
        return replace(self, start_s=start_s, end_s=end_s)

    @property
    def might_be(self) -> Sequence[str]:
        """The labels on which a detector is not judged here."""
        if self.overlapped and self.label != "speech":
            return (self.label, *DOUBTFUL.get(self.label, ()))
        return DOUBTFUL.get(self.label, ())


@dataclass
class Clip:
    corpus: str
    speaker: str
    samples: Floats
    marks: list[Mark]
    synthetic: bool = False

    @property
    def kind(self) -> str:
        """Its one label, or "mixed" for a stretch of conversation."""
        labels = {mark.label for mark in self.marks} or {"noise"}
        return labels.pop() if len(labels) == 1 else "mixed"

    @property
    def duration_s(self) -> float:
        return len(self.samples) / RATE_HZ

    def excerpt(self, mark: Mark) -> "Clip":
        start, end = round(mark.start_s * RATE_HZ), round(mark.end_s * RATE_HZ)
        return replace(self, samples=self.samples[start:end], marks=[mark.moved(-mark.start_s)])


@dataclass
class Recording:
    corpus: str
    path: Path
    marks: list[Mark] = field(default_factory=list)
    speakers: set[str] = field(default_factory=set)
    synthetic: bool = False


def load_clips(folders: Sequence[Path], held_out: Sequence[str] = ()) -> dict[Split, list[Clip]]:
    """Every corpus at or directly under `folders`. One whose name starts with a name in
    `held_out`, or whose licence is share-alike, is only tested on."""
    clips: dict[Split, list[Clip]] = {"train": [], "validation": [], "test": []}
    for table in label_tables(folders):
        recordings = _read_labels(table)
        groups = _speaker_groups(recordings)
        sizes = Counter[str]()
        for recording, group in zip(recordings, groups, strict=True):
            sizes[group] += len(recording.marks)
        test_only = table.parent.name.startswith(tuple(held_out)) or _is_share_alike(table.parent)
        for recording, group in zip(recordings, groups, strict=True):
            # Unnamed people cannot be proved unseen, and most of a corpus is too much to spare.
            unfit_for_test = group == "unknown" or sizes[group] > sizes.total() / 2
            split = "train" if unfit_for_test else split_of(group)
            clips["test" if test_only else split].extend(_cut(recording, group))
    return clips


def _is_share_alike(folder: Path) -> bool:
    licence = folder / "LICENSE.txt"
    text = licence.read_bytes().lower() if licence.exists() else b""
    return b"sharealike" in text or b"by-sa" in text


def _read_labels(table: Path) -> list[Recording]:
    recordings: dict[str, Recording] = {}
    for row in Table(table, ("file", "label")):
        name, mark = row.name("file"), _mark(row)
        recording = recordings.setdefault(name, Recording(table.parent.name, table.parent / name))
        recording.marks.append(mark)
        # A room's name starts with its building's, and rooms of one building sound alike.
        unnamed = mark.text.split(" ")[0] if mark.label == "impulse_response" else ""
        recording.speakers.add(row.text("speaker") or unnamed or name)
        recording.synthetic = row.text("origin") == "synthetic"
    return list(recordings.values())


def _mark(row: Row) -> Mark:
    label = row.name("label").lower()
    if label not in KNOWN_LABELS:
        raise row.error(f"unknown label {label!r}; {suggestion(label, KNOWN_LABELS)}")
    if not row.has("start_s"):
        return Mark(0, np.inf, label, row.text("text"), timed=False)
    start_s, end_s = row.seconds("start_s"), row.seconds("end_s")
    if end_s < start_s:
        raise row.error("end_s is before start_s")
    reach_s = LAUGHTER_POINT_REACH_S if label == "laughter_point" else 0
    overlapped = row.has("overlapped") and row.flag("overlapped")
    return Mark(max(0, start_s - reach_s), end_s + reach_s, label, row.text("text"), overlapped)


def _speaker_groups(recordings: list[Recording]) -> list[str]:
    """For each recording, one name for all the people who are ever heard together with its own."""
    company: dict[str, set[str]] = defaultdict(set)
    for recording in recordings:
        together = recording.speakers.union(*(company[name] for name in recording.speakers))
        company.update(dict.fromkeys(together, together))
    return [min(company[min(recording.speakers)]) for recording in recordings]


def _cut(recording: Recording, speaker: str) -> Iterator[Clip]:
    samples = read_mono(recording.path)
    duration_s = len(samples) / RATE_HZ
    marks = [replace(m, end_s=min(m.end_s, duration_s)) for m in recording.marks]

    def clip(start_s: float, end_s: float) -> Clip:
        inside = [m.moved(-start_s) for m in marks if m.start_s < end_s and m.end_s > start_s]
        sound = samples[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]
        inside = [_cropped(mark, len(sound) / RATE_HZ) for mark in inside]
        return Clip(recording.corpus, speaker, sound, inside, recording.synthetic)

    islands = _islands(marks)
    shores = [0.0, *((a[1] + b[0]) / 2 for a, b in pairwise(islands)), duration_s]
    for (start_s, end_s), (low_s, high_s) in zip(islands, pairwise(shores), strict=True):
        start_s, end_s = max(low_s, start_s - MARGIN_S), min(high_s, end_s + MARGIN_S)
        divisible = all(mark.timed for mark in marks)
        pieces = int(np.ceil((end_s - start_s) / MAX_CLIP_S)) if divisible else 1
        edges = np.linspace(start_s, end_s, max(0, pieces) + 1)
        yield from (c for a, b in pairwise(edges) if (c := clip(a, b)).samples.any())
    if len(recording.speakers) > 1:  # Everybody is labelled, so the pauses are the room alone.
        pauses = ((a[1] + 0.5, b[0] - 0.5) for a, b in pairwise(islands))
        yield from (clip(a, min(b, a + MAX_CLIP_S)) for a, b in pauses if b - a > 1)


def _islands(marks: list[Mark]) -> list[tuple[float, float]]:
    """The stretches that the marks cover, joined where they all but touch."""
    islands: list[tuple[float, float]] = []
    for mark in sorted(marks, key=lambda mark: mark.start_s):
        if islands and mark.start_s < islands[-1][1] + 0.1:
            islands[-1] = (islands[-1][0], max(islands[-1][1], mark.end_s))
        else:
            islands.append((mark.start_s, mark.end_s))
    return islands


def _cropped(mark: Mark, duration_s: float) -> Mark:
    start_s, end_s = max(0, mark.start_s), min(duration_s, mark.end_s)
    mostly_lost = end_s - start_s < min(0.6, 0.7 * (mark.end_s - mark.start_s))
    label = "partial" if mostly_lost and mark.label in LABELS else mark.label
    return replace(mark, start_s=start_s, end_s=end_s, label=label)


def load_pauses_s(folders: Sequence[Path]) -> Floats:
    """The pauses between real utterances, in order, from any timelines beside the labels."""
    pauses_s: list[float] = []
    for path in (p for table in label_tables(folders) for p in table.parent.glob("timelines*")):
        previous_end_s = 0.0
        for row in Table(path, ("start_s", "end_s")):
            pauses_s.append(row.seconds("start_s") - previous_end_s)
            previous_end_s = row.seconds("end_s")
    real = np.array([pause for pause in pauses_s if 0 < pause < 5])
    return real if len(real) else np.geomspace(0.1, 3, 64)
