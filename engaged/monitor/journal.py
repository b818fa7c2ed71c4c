"""Annotators' work. Each has a journal that only grows, and the tables follow from those."""

import csv
import hashlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from engaged.engagement.model_file import TRAITS
from engaged.errors import InputError, blaming
from engaged.protocol.messages import Name, Time
from engaged.sessions.tables import as_cell

Task = Literal["engagement", "attention", "hesitation"]
Answer = Literal["perplexed", "thinking", "neutral"]

JOURNALS = "journals"
FORMAT = 1


class Entry(Struct, kw_only=True, omit_defaults=True):
    """A `press` at `t_s` and an `answer` belong to a turn. A turn is `played` when it has been
    seen to its end. `undo` takes back the session's last press or answer."""

    format: Literal[1]
    annotator: Name
    kind: Literal["press", "answer", "undo", "played", "traits"]
    task: Task = "engagement"
    session: str = ""
    turn: int = 0
    t_s: Time = 0.0
    answer: Answer | None = None
    traits: list[Annotated[float, Meta(ge=-1000, le=1000)]] = []


@dataclass
class Work:
    """One annotator's, on one task and session."""

    played: set[int] = field(default_factory=set)
    marks: list[Entry] = field(default_factory=list)


class Journals:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._traits: dict[str, list[float]] = {}
        self._work: dict[tuple[Task, str, str], Work] = defaultdict(Work)
        self._read_bytes: dict[Path, int] = defaultdict(int)
        with blaming(folder):
            if not (folder / JOURNALS).is_dir() and any(folder.glob("*.csv")):
                raise InputError(
                    f"{folder}: holds tables that annotating would overwrite; name another"
                )
            (folder / JOURNALS).mkdir(parents=True, exist_ok=True)
        self._catch_up()

    def work(self, task: Task, session: str, annotator: str) -> Work:
        self._catch_up()
        return self._work[task, session, annotator]

    def spelling(self, annotator: str) -> str:
        """As it was first typed, so that "ann" goes on with the work of "Ann"."""
        self._catch_up()
        known = [
            *self._traits,
            *(key[2] for key, work in self._work.items() if work.played or work.marks),
        ]
        return next((name for name in known if name.casefold() == annotator.casefold()), annotator)

    def add(self, entry: Entry) -> None:
        """On the disk before this returns."""
        name = re.sub(r"[^a-z0-9]+", "-", entry.annotator.lower()).strip("-")[:30]
        digest = hashlib.sha256(entry.annotator.encode()).hexdigest()[:8]
        with (self.folder / JOURNALS / f"{name}_{digest}.jsonl").open("ab") as journal:
            # The line break before it keeps the entry apart from one that a crash cut short.
            journal.write(b"\n" + msgspec.json.encode(entry) + b"\n")
            journal.flush()
            os.fsync(journal.fileno())
        self._catch_up()

    def write_tables(self) -> None:
        for name, header, rows in (
            ("labels", ("session", "turn", "annotator", "engaged"), self._engagement_rows()),
            ("attention", ("session", "turn", "annotator", "t_s"), self._attention_rows()),
            ("hesitation", ("session", "turn", "annotator", "state"), self._hesitation_rows()),
            ("personality", ("annotator", *TRAITS), ((n, *t) for n, t in self._traits.items())),
        ):
            cells, path = [list(map(as_cell, row)) for row in rows], self.folder / f"{name}.csv"
            if cells or path.exists():
                with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                    with Path(scratch, name).open("w", encoding="utf-8-sig", newline="") as file:
                        csv.writer(file).writerows([header, *cells])
                    Path(scratch, name).replace(path)

    def _turns(self, task: Task) -> Iterator[tuple[tuple[str, int, str], list[Entry], bool]]:
        for (done, session, annotator), work in sorted(self._work.items()):
            marks = defaultdict(list)
            for mark in work.marks:
                marks[mark.turn].append(mark)
            for turn in sorted(work.played | set(marks)) if done == task else ():
                yield (session, turn, annotator), marks[turn], turn in work.played

    def _engagement_rows(self) -> Iterator[tuple[object, ...]]:
        return (
            (*key, int(bool(marks))) for key, marks, played in self._turns("engagement") if played
        )

    def _attention_rows(self) -> Iterator[tuple[object, ...]]:
        for key, marks, played in self._turns("attention"):
            times_s: list[float | None] = [mark.t_s for mark in marks] or [None]
            yield from ((*key, t_s) for t_s in times_s if played)

    def _hesitation_rows(self) -> Iterator[tuple[object, ...]]:
        return ((*key, marks[-1].answer) for key, marks, _ in self._turns("hesitation") if marks)

    def _catch_up(self) -> None:
        """Other annotators may be writing to the same folder from their own servers."""
        for path in sorted((self.folder / JOURNALS).glob("*.jsonl")):
            with path.open("rb") as journal:
                journal.seek(self._read_bytes[path])
                whole, end, _ = journal.read().rpartition(b"\n")
            for line in filter(None, whole.splitlines()):
                try:
                    self._apply(msgspec.json.decode(line, type=Entry))
                except msgspec.ValidationError as error:
                    raise InputError(
                        f"{path}: holds an entry that this version cannot read: {error}"
                    ) from None
                except ValueError:
                    continue  # It was cut short, and so was never confirmed to the annotator.
            self._read_bytes[path] += len(whole + end)

    def _apply(self, entry: Entry) -> None:
        work = self._work[entry.task, entry.session, entry.annotator]
        if entry.kind == "traits":
            self._traits[entry.annotator] = entry.traits
        elif entry.kind == "played":
            work.played.add(entry.turn)
        elif entry.kind == "undo":
            del work.marks[-1:]
        else:
            work.marks.append(entry)
