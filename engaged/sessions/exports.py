"""Results in other tools' formats. Times are seconds from the start of the session."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engaged.protocol.messages import BEHAVIORS, Engagement, Listener
from engaged.sessions.results import Results
from engaged.sessions.tables import as_cell

# For an event that has no end, such as an arrival.
MOMENT_S = 0.1
STATES = ("perplexed", "thinking", "neutral")


class Interval(NamedTuple):
    start_s: float
    end_s: float
    text: str


def write_csv(sessions: Sequence[Results], path: Path) -> None:
    """A row for each turn and person. An empty cell is unknown."""
    rows = [row for session in sessions for turn in session.turns for row in _rows(session, turn)]
    columns = list(dict.fromkeys(column for row in rows for column in row)) or ["session", "turn"]
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(columns)
        table.writerows([as_cell(row.get(column)) for column in columns] for row in rows)


def _rows(session: Results, turn: Engagement) -> Iterator[dict[str, Any]]:
    settled = session.settled.get(turn.turn)
    settled_scores = {it.person: it.score for it in _listeners(settled)} if settled else {}
    last_state = next((it for it in reversed(session.answering) if it.turn == turn.turn), None)
    lapses = [e for e in session.events if e.kind == "attention_lapse"]
    for listener in _listeners(turn):
        optional: dict[str, Any] = (
            {name: getattr(last_state, name) for name in STATES} if last_state else {}
        )
        if lapses:
            optional["attention_lapses"] = sum(
                e.person == listener.person and turn.start < e.t <= turn.end + 0.2 for e in lapses
            )
        evidence = listener.evidence
        yield {
            "session": session.name,
            "turn": turn.turn,
            "start_s": round(turn.start - session.start_t, 3),
            "end_s": round(turn.end - session.start_t, 3),
            "duration_s": round(turn.end - turn.start, 3),
            "person": listener.person,
            "primary": int(listener is turn),
            "present": _as_flag(listener.present),
            "score": _rounded(listener.score),
            "settled_score": _rounded(settled_scores.get(listener.person)),
            "engaged": _as_flag(listener.engaged),
            **{name: listener.behaviors[name] for name in BEHAVIORS},
            **{f"{name}_count": evidence.get(name, {}).get("count") for name in BEHAVIORS[:3]},
            "gaze_fraction": evidence.get("gaze", {}).get("fraction"),
            **optional,
            "degraded": "; ".join(f"{name}: {why}" for name, why in listener.degraded.items()),
            "model": turn.model.name,
            "character": turn.model.character,
            **{
                f"meta_{key}": json.dumps(value, ensure_ascii=False)
                if isinstance(value, dict | list)
                else value
                for key, value in session.meta_of(turn).items()
            },
        }


def _listeners(turn: Engagement) -> list[Engagement | Listener]:
    return [turn, *(other for other in turn.people if other.person != turn.person)]


def _as_flag(value: bool | None) -> int | None:
    return None if value is None else int(value)


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 4)


def tiers_of(session: Results) -> dict[str, list[Interval]]:
    """The scored turns, and each person's events of each kind. No tier overlaps itself."""
    found: dict[str, list[tuple[float, float, str]]] = defaultdict(list)
    found["turns"] = [
        (turn.start, turn.end, "unknown" if turn.score is None else f"{turn.score:.2f}")
        for turn in session.turns
    ]
    for event in session.events:
        name = " ".join(f"{event.kind} {event.person or ''}".replace('"', "'").split())
        start = event.end if event.kind == "leave" and event.end else event.start
        found[name].append((start, max(event.end or start, start + MOMENT_S), f"{event.p:.2f}"))
    for step in session.answering:
        likeliest = (
            "unknown" if step.neutral is None else max(STATES, key=lambda name: getattr(step, name))
        )
        found["answering"].append((step.t - 0.2, step.t, likeliest))
    tiers: dict[str, list[Interval]] = {}
    for name, spans in found.items():
        tier = tiers[name] = []
        for start, end, text in sorted(spans):
            start_s = max(round(start - session.start_t, 3), tier[-1].end_s if tier else 0.0)
            if (end_s := round(end - session.start_t, 3)) > start_s:
                tier.append(Interval(start_s, end_s, text))
    return tiers


def write_elan(session: Results, path: Path) -> None:
    from pympi import Eaf

    document = Eaf(author="engaged")
    document.remove_tier("default")
    for name, intervals in tiers_of(session).items():
        document.add_tier(name)
        for start_s, end_s, text in intervals:
            document.add_annotation(name, round(1000 * start_s), round(1000 * end_s), text)
    document.to_file(str(path))


def write_textgrid(session: Results, path: Path) -> None:
    from praatio import textgrid

    tiers, grid = tiers_of(session), textgrid.Textgrid()
    end_s = max((tier[-1].end_s for tier in tiers.values() if tier), default=MOMENT_S)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, end_s))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def write_audacity(session: Results, path: Path) -> None:
    labels = sorted((*it, name) for name, tier in tiers_of(session).items() for it in tier)
    lines = (
        f"{start_s:.6f}\t{end_s:.6f}\t{name} {text}\n" for start_s, end_s, text, name in labels
    )
    path.write_text("".join(lines), encoding="utf-8")


# For each format that takes a file for each session: its suffix and its writer.
PER_SESSION = {
    "elan": (".eaf", write_elan),
    "textgrid": (".TextGrid", write_textgrid),
    "audacity": (".txt", write_audacity),
}
