"""One reader for every table, as people and spreadsheets really save them."""

import csv
import gzip
import math
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from engaged.errors import InputError, blaming

SEPARATORS = ",\t;| "
MAX_TITLE_LINES = 50
MAX_LINE_CHARS = 2**20
MAX_NAME_CHARS = 256
TWICE = -1

_CLOCK_TIME = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_GROUPED_DIGITS = re.compile(r"-?\d{1,3}([ ,.'\u00a0\u202f])\d{3}(?:\1\d{3})*(?!\1)[.,]\d+")
_HEADLESS = re.compile(r"(^|\t)[\d.,:][\d.,:eE+-]*\t")
_ESCAPED_FORMULA = re.compile(r"'+[=+\-@]")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_YES_OR_NO = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}


class Table:
    """The rows under the first header that has all the columns of one of `layouts`. A file that
    starts with a number before a tab has no header, and its columns are `headless`, if given."""

    def __init__(self, path: Path, *layouts: Sequence[str], headless: Sequence[str] = ()) -> None:
        self.path = path
        self._headless = headless
        self.decimal_mark: str | None = None
        self._header_line, self._separator, names, self.layout = self._find_header(layouts)
        # OpenFace has both x_0 and X_0, so a name given twice is an error only if it is read.
        counts = Counter(names)
        self.columns = {
            name: at if counts[name] == 1 else TWICE for at, name in enumerate(names) if name
        }
        self._width = len(names)

    def __iter__(self) -> Iterator["Row"]:
        lines = islice(self._lines(), self._header_line, None)
        quoting: Any = csv.QUOTE_NONE if self.layout is self._headless else csv.QUOTE_MINIMAL
        reader = csv.reader(
            lines, delimiter=self._separator, quoting=quoting, skipinitialspace=True, strict=True
        )
        try:
            for cells in reader:
                row = Row(self, self._header_line + reader.line_num, cells)
                if len(cells) > self._width and "".join(cells[self._width :]).strip():
                    raise row.error(f"has {len(cells)} cells, but the header has {self._width}")
                if "".join(cells).strip() and not self._repeats_header(row):
                    yield row
        except csv.Error as error:
            line = self._header_line + reader.line_num
            raise InputError(f"{self.path}:{line}: cannot be read as a table: {error}") from None

    def _repeats_header(self, row: "Row") -> bool:
        last = self.layout[-1]
        return row.text(last)[:1].lower() == last[0] and all(
            _column_name(row.text(name)) == name for name in self.layout
        )

    def _open(self) -> TextIO:
        if self.path.suffix.lower() == ".gz":
            return gzip.open(self.path, "rt", encoding="utf-8-sig", newline="")
        return self.path.open(encoding="utf-8-sig", newline="")

    def _lines(self) -> Iterator[str]:
        with blaming(self.path), self._open() as file:
            try:
                while line := file.readline(MAX_LINE_CHARS):
                    if len(line) == MAX_LINE_CHARS:
                        raise InputError(f"{self.path}: a line is over {MAX_LINE_CHARS} characters")
                    yield line
            except zlib.error as error:
                raise InputError(f"{self.path}: is damaged: {error}") from None

    def _find_header(
        self, layouts: Sequence[Sequence[str]]
    ) -> tuple[int, str, list[str], Sequence[str]]:
        closest, closest_line, found = layouts[0], 1, set[str]()
        for number, line in enumerate(islice(self._lines(), MAX_TITLE_LINES), start=1):
            if self._headless and not found and _HEADLESS.search(line):
                return number - 1, "\t", list(self._headless), self._headless
            for separator in SEPARATORS:
                names = [_column_name(cell) for cell in line.strip(" \r\n").split(separator)]
                if separator == " ":
                    names = [name for name in names if name]
                for layout in layouts:
                    present = set(layout) & set(names)
                    if len(present) == len(layout):
                        return number, separator, names, layout
                    if len(present) > len(found):
                        closest, closest_line, found = layout, number, present
        missing = ", ".join(name for name in closest if name not in found)
        raise InputError(
            f"{self.path}:{closest_line}: the header lacks {missing} "
            f"(the columns needed are {', '.join(closest)})"
        )


class Row:
    __slots__ = ("_table", "cells", "line")

    def __init__(self, table: Table, line: int, cells: list[str]) -> None:
        self.line = line
        self._table = table
        self.cells = cells

    def error(self, problem: str) -> InputError:
        return InputError(f"{self._table.path}:{self.line}: {problem}")

    def text(self, column: str) -> str:
        """The cell's text, which is empty if the table or the row lacks that column."""
        index = self._table.columns.get(column, len(self.cells))
        if index == TWICE:
            raise InputError(f"{self._table.path}: the header has the column {column} twice")
        return self.cells[index].strip() if index < len(self.cells) else ""

    def has(self, column: str) -> bool:
        return self.text(column).lower() not in _MISSING

    def name(self, column: str) -> str:
        if 0 < len(text := self.text(column)) <= MAX_NAME_CHARS:
            return text[1:] if _ESCAPED_FORMULA.match(text) else text
        raise self.error(f"{column} is {f'over {MAX_NAME_CHARS} characters' if text else 'empty'}")

    def number(self, column: str) -> float:
        return self._to_number(column, self.name(column))

    def seconds(self, column: str) -> float:
        """A time written as seconds, as 1:02.5 or as 00:01:02.5."""
        text = self.name(column)
        if clock := _CLOCK_TIME.fullmatch(text):
            minutes = int(clock[1] or 0) * 60 + int(clock[2])
            return round(minutes * 60 + self._to_number(column, clock[3]), 9)
        seconds = self._to_number(column, text.removesuffix("s") or text)
        if not 0 <= seconds < 1e10:
            raise self.error(f"{column} is {text}; times are seconds from the start")
        return seconds

    def flag(self, column: str) -> bool:
        text = self.name(column).lower()
        if text in _YES_OR_NO:
            return _YES_OR_NO[text]
        if not re.fullmatch(r"[01]([.,]0*)?", text):
            raise self.error(f"{column} is {text!r}, not 0 or 1")
        return text[0] == "1"

    def _to_number(self, column: str, text: str) -> float:
        text = text if text.isascii() else unicodedata.normalize("NFKC", text)  # Full-width digits.
        grouped = _GROUPED_DIGITS.fullmatch(text)
        digits = (text.replace(grouped[1], "") if grouped else text).replace("\u2212", "-")
        try:
            value = float(digits.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text[:40]!r}, not a number")
        # With both marks in one file, 1,234 may be a thousand times what it seems.
        mark = "," if "," in digits else "." if "." in digits else None
        if mark and mark != (self._table.decimal_mark or mark):
            raise self.error(f"{column} is {text}: the file mixes decimal points and commas")
        self._table.decimal_mark = self._table.decimal_mark or mark
        return value


class Rows(list[Row]):
    """A whole table, for reading column by column."""

    def __init__(self, table: Table, limit: int) -> None:
        super().__init__(islice(table, limit + 1))
        self.table = table
        if not 0 < len(self) <= limit:
            problem = f"has over {limit:,} rows" if self else "has a header but no rows"
            raise InputError(f"{table.path}: {problem}")

    def column(self, name: str, parse: Callable[[Row, str], Any]) -> NDArray[Any]:
        """`parse` is one of Row's methods. It sees each distinct text once."""
        index = self.table.columns.get(name, MAX_LINE_CHARS)
        first_with: dict[str, int] = {}
        firsts = [
            first_with.setdefault(row.cells[index] if index < len(row.cells) else "", at)
            for at, row in enumerate(self)
        ]
        values = np.array([parse(self[at], name) for at in first_with.values()])
        return values[np.searchsorted(list(first_with.values()), firsts)]


def as_cell(value: Any) -> Any:
    """Keeps a spreadsheet from running text as a formula. `Row.name` undoes it."""
    risky = isinstance(value, str) and _ESCAPED_FORMULA.match(f"'{value.lstrip()}")
    return f"'{value}" if risky else value


def _column_name(cell: str) -> str:
    """`Start (s)` and `start_s` are the same column."""
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))
