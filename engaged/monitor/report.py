"""`engaged report`: sessions on one self-contained page."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from engaged.monitor.comparison import MIN_SESSIONS_FOR_INTERVAL, compare
from engaged.monitor.pages import render
from engaged.protocol.messages import BEHAVIORS
from engaged.sessions.results import Results

WIDTH = 1000
TICKS_S = (5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21_600, 86_400)


def report(sessions: Sequence[Results], key: str, failures: Sequence[str]) -> str:
    models = {turn.model.name: turn.model.fitted for session in sessions for turn in session.turns}
    return render(
        "report.html",
        sessions=[_summary(session) for session in sessions],
        conditions=compare(sessions, key),
        key=key,
        min_sessions=MIN_SESSIONS_FOR_INTERVAL,
        failures=failures,
        models=models,
        behaviors=BEHAVIORS,
    )


def _summary(session: Results) -> dict[str, Any]:
    turns, duration_s = session.turns, max(session.duration_s, 1)
    scores = [turn.score for turn in turns if turn.score is not None]
    lengths_s = [turn.end - turn.start + 1e-9 for turn in turns]

    def x(t: float) -> float:
        return round(WIDTH * (t - session.start_t) / duration_s, 1)

    def coverage(behavior: Any) -> float:
        shares = [turn.evidence.get(behavior, {}).get("coverage", 0) for turn in turns]
        return fmean(shares, lengths_s) if turns else 0

    # One path for each lane keeps a page of many sessions quick to open.
    lanes: dict[str, str] = defaultdict(str)
    for event in session.events:
        width = max(1.5, x(event.end or event.start) - x(event.start))
        lanes[event.kind] += f"M{x(event.start)} 0h{width:.1f}"
    tick_s = next((step for step in TICKS_S if duration_s / step <= 12), TICKS_S[-1])
    return {
        "results": session,
        "mean": fmean(scores) if scores else None,
        "unknown": len(turns) - len(scores),
        "sound": coverage("laughter"),
        "sight": coverage("gaze"),
        "bars": [(x(turn.start), x(turn.end) - x(turn.start), turn) for turn in turns],
        "lanes": lanes,
        "ticks": [
            (x(session.start_t + s), f"{s // 60}:{s % 60:02}")
            for s in range(0, int(duration_s), tick_s)
        ],
    }
