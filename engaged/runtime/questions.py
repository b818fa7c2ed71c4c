"""The windows that await a result, and the promise that each gets exactly one, in time."""

import math

from engaged.config import Config
from engaged.engagement.model import load_model
from engaged.engagement.results import build_result
from engaged.protocol.messages import Engagement, Span, Tick, TurnStart, Window, WindowKind

# Shares of the deadline at which the detectors, the engagement node and the hub stop waiting.
DETECT_SHARE = 0.5
SCORE_SHARE = 0.7
EXPIRE_SHARE = 0.87


class Questions:
    def __init__(self, config: Config, run_id: str, speed: float = 1.0) -> None:
        self.run_id = run_id
        self.model = load_model(config)
        self._character = config.engagement.character
        self.model.observer(self._character)  # Refuse a bad one now, not at the first turn.
        # The promise is in wall time, however fast a replay's clock runs.
        self._deadline_s = config.turns.deadline_s * speed
        self._count = 0
        self._open: dict[int, tuple[Window, float]] = {}
        self._ticked_t = -math.inf
        self._untold_t = math.inf

    @property
    def next_due(self) -> float:
        """When the nodes must next be told something, or a window given up."""
        due = self._untold_t
        for window, expires_t in self._open.values():
            reminders = (t for t in (window.detect_by, window.score_by) if t > self._ticked_t)
            due = min(due, expires_t, *reminders)
        return due

    def ask(
        self, kind: WindowKind, turn: TurnStart, end: float, spans: list[Span], now: float
    ) -> None:
        self._count += 1
        window = Window(
            id=self._count,
            kind=kind,
            turn=turn,
            end=end,
            spans=spans,
            detect_by=now + DETECT_SHARE * self._deadline_s,
            score_by=now + SCORE_SHARE * self._deadline_s,
        )
        self._open[window.id] = (window, now + EXPIRE_SHARE * self._deadline_s)
        self._untold_t = min(self._untold_t, now)

    def tick(self, now: float, turn: TurnStart | None) -> Tick:
        self._ticked_t, self._untold_t = now, math.inf
        windows = [window for window, _ in self._open.values()]
        return Tick(t=now, run_id=self.run_id, turn=turn, windows=windows)

    def accept(self, result: Engagement) -> bool:
        """False for a window that has had its result."""
        return self._open.pop(result.window, None) is not None

    def expire(self, now: float) -> list[Engagement]:
        """Results of "unknown" for the windows that the engagement node has left unanswered."""
        results = []
        for window in [window for window, expires_t in self._open.values() if expires_t <= now]:
            del self._open[window.id]
            observer = self.model.observer(window.turn.character or self._character)
            silence = "the engagement node did not answer in time"
            results.append(build_result(window, {}, observer, self.run_id, silence=silence))
        return results
