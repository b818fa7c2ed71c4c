"""Finds corpora, and keeps each person wholly in training, in validation or in the test."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from engaged.errors import InputError

Split = Literal["train", "validation", "test"]


def label_tables(folders: Sequence[Path]) -> Iterator[Path]:
    """A corpus is a folder with a table of labels: one of `folders`, or directly inside one."""
    for folder in folders:
        tables = sorted([*folder.glob("labels.[ct]sv"), *folder.glob("*/labels.[ct]sv")])
        if not tables:
            raise InputError(f"{folder}: holds no labels.csv or labels.tsv")
        yield from tables


def split_of(person: str) -> Split:
    """By a hash of the name, so that adding data moves nobody: 70, 10 and 20 percent."""
    tenth = zlib.crc32(person.encode()) % 10
    return "train" if tenth < 7 else "validation" if tenth < 8 else "test"
