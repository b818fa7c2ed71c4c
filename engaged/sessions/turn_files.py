"""The robot's turns from a table, an ELAN file, a Praat TextGrid or Audacity labels."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from engaged.errors import InputError, blaming, suggestion
from engaged.sessions.script import WrittenTurn
from engaged.sessions.tables import Table

Tiers = dict[str, list[WrittenTurn]]

MAX_ANNOTATION_BYTES = 50 * 2**20
MAX_OVERLAP_S = 0.05  # Edges that were dragged together by hand rarely meet exactly.
AUDACITY_COLUMNS = ("start_s", "end_s", "label")
_ROBOTS_NAME = re.compile(r"robot.*|turns?", re.IGNORECASE)


def read_turns(path: Path, tier: str | None, max_s: float) -> list[WrittenTurn]:
    """In a table or in Audacity labels, `tier` picks the rows with that speaker or label."""
    read = {".eaf": _read_elan, ".textgrid": _read_textgrid}.get(path.suffix.lower())
    turns = _choose(path, _read_guarded(path, read), tier) if read else _read_table(path, tier)
    for turn in turns:
        length_s = turn.end_s - turn.start_s
        if not length_s > 0:
            problem = (
                f"the turn ends at {turn.end_s:g} s, not after its start at {turn.start_s:g} s"
            )
            raise InputError(f"{path}:{turn.place}: {problem}")
        if length_s > max_s:
            problem = f"the turn lasts {length_s:g} s; the limit, turns.max_s, is {max_s:g}"
            raise InputError(f"{path}:{turn.place}: {problem}")
    turns.sort()
    for at, (first, second) in enumerate(pairwise(turns)):
        if second.start_s < first.end_s - MAX_OVERLAP_S or second.start_s == first.start_s:
            raise InputError(
                f"{path}:{second.place}: the turn from {second.start_s:g} s overlaps the one until "
                f"{first.end_s:g} s ({path.name}:{first.place})"
            )
        turns[at] = first._replace(end_s=min(first.end_s, second.start_s))
    return turns


def _read_table(path: Path, tier: str | None) -> list[WrittenTurn]:
    table = Table(path, ("start_s", "end_s"), ("start", "end"), headless=AUDACITY_COLUMNS)
    grouping = next((name for name in ("tier", "speaker", "label") if name in table.columns), "")
    tiers: Tiers = defaultdict(list)
    for row in table:
        if row.text(table.layout[0]) == "\\":  # Audacity's line for a range of frequencies.
            continue
        start_s, end_s = map(row.seconds, table.layout[:2])
        question = row.has("question") and row.flag("question")
        turn = WrittenTurn(
            start_s, end_s, str(row.line), question, tuple(row.text("targets").split())
        )
        # Labels may be names or the words that were said, so they count only when one is asked for.
        tiers[row.text(grouping) if tier or grouping != "label" else ""].append(turn)
    return _choose(path, tiers, tier)


def _choose(path: Path, tiers: Tiers, tier: str | None) -> list[WrittenTurn]:
    filled = [name for name, turns in tiers.items() if turns]
    if not filled:
        raise InputError(f"{path}: holds no turns")
    if tier is None:
        likely = filled if len(filled) == 1 else list(filter(_ROBOTS_NAME.fullmatch, filled))
        if len(likely) != 1:
            names = ", ".join(map(repr, filled[:12]))
            raise InputError(f"{path}: has the tiers {names}; name the robot's with --tier")
        return tiers[likely[0]]
    alike = (
        [tier]
        if tier in filled
        else [name for name in filled if name.casefold() == tier.casefold()]
    )
    if not alike:
        raise InputError(f"{path}: has no turns in a tier {tier!r}; {suggestion(tier, filled)}")
    return [turn for name in alike for turn in tiers[name]]


def _read_guarded(path: Path, read: Callable[[Path], Tiers]) -> Tiers:
    with blaming(path):
        if path.stat().st_size > MAX_ANNOTATION_BYTES:
            raise InputError(f"{path}: is over {MAX_ANNOTATION_BYTES // 2**20} MB")
    try:
        return read(path)
    except Exception as error:  # Neither library has a base class for what a bad file raises.
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path}: is not a valid {path.suffix} file: {cause}") from None


def _numbered(name: str, spans: list[tuple[float, float]]) -> list[WrittenTurn]:
    return [WrittenTurn(a, b, f" tier {name!r}, interval {n}") for n, (a, b) in enumerate(spans, 1)]


def _read_elan(path: Path) -> Tiers:
    from pympi import Eaf

    document = Eaf(str(path), suppress_version_warning=True)
    tiers: Tiers = {}
    for name in document.get_tier_names():
        # Subdivisions of another tier may have no times of their own.
        spans_ms = [found[:2] for found in document.get_annotation_data_for_tier(name)]
        tiers[name] = _numbered(
            name, [(a / 1000, b / 1000) for a, b in spans_ms if None not in (a, b)]
        )
    return tiers


def _read_textgrid(path: Path) -> Tiers:
    from praatio import textgrid

    grid = textgrid.openTextgrid(str(path), False, "silence", duplicateNamesMode="rename")
    return {
        tier.name: _numbered(tier.name, [(entry.start, entry.end) for entry in tier.entries])
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
    }
