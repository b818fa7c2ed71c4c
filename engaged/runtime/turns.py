"""Who holds the floor, and which windows that calls for. Time is always passed in."""

import math
from collections import deque

from engaged.config import Config
from engaged.detectors.base import STREAM_OVER_S
from engaged.protocol.messages import EndedBy, Message, Span, TurnEnd, TurnStart
from engaged.runtime.questions import Questions
from engaged.runtime.turn_sources import RobotSpeech, Written, turn_source
from engaged.sessions.script import Script

LIVE_EVERY_S = 0.2
# Listening from longer ago is not recent, however little there has been since.
RECENT_HORIZON_S = 600.0


class Turns:
    def __init__(
        self, config: Config, questions: Questions, script: Script | None, now: float
    ) -> None:
        self.open: TurnStart | None = None
        self.last: TurnStart | None = None
        self.last_end_t = -math.inf
        self._settings = config.turns
        self._questions = questions
        self._source = turn_source(config, script, now)
        self._input_end_t = script.end_t if script else math.inf
        # Two ticks after the input lets the detectors see that their streams have stopped.
        self._closing = deque(
            self._input_end_t + wait for wait in (0, STREAM_OVER_S, STREAM_OVER_S + 0.1)
        )
        self._listened: deque[Span] = deque()
        self._live_t = self._settle_t = math.inf
        self._outbox: list[Message] = []

    @property
    def next_due(self) -> float:
        return min(self._next_own_due(), self._questions.next_due)

    def start(self, edge: TurnStart, now: float) -> None:
        if self.open:
            self.end(edge.t, "next_turn", now)
        self._settle(min(self._settle_t, edge.t), now)
        self.open = self.last = edge
        self._live_t = edge.t + LIVE_EVERY_S
        self._outbox.append(edge)

    def end(self, t: float, ended_by: EndedBy, now: float) -> None:
        turn, self.open = self.open, None
        if turn is None:
            return
        self.last_end_t, self._live_t = t, math.inf
        self._settle_t = min(t + self._settings.reaction_s, max(t, self._input_end_t))
        self._listened.append((turn.t, t))
        self._outbox.append(TurnEnd(t=t, turn=turn.turn, meta=turn.meta, ended_by=ended_by))
        self._questions.ask("turn", turn, t, [(turn.t, t)], now)

    def close(self, now: float) -> None:
        """End and settle whatever is open, since nothing more will be sensed."""
        while isinstance(self._source, RobotSpeech) and self._source.peek():
            self._take_edge(now, latest=now)
        self._source = Written([])
        self.end(now, "shutdown", now)
        self._settle(min(self._settle_t, now), now)

    def yield_to_client(self) -> None:
        """Turns from any other source give way to a dialogue manager's, for good."""
        self._source = Written([])

    def hear(self, message: Message) -> bool:
        """Any sensor's message. Returns whether it may have changed `next_due`."""
        if listening := isinstance(self._source, RobotSpeech):
            self._source.hear(message)
        return listening

    def advance(self, now: float) -> list[Message]:
        """Everything to publish that is due by `now`."""
        acted = False
        while (due := self._next_own_due()) <= now:
            self._act(due, now)
            acted = True
        messages, self._outbox = [*self._outbox, *self._questions.expire(now)], []
        if acted or self._questions.next_due <= now:
            messages.append(self._questions.tick(now, self.open))
        return messages

    def _next_own_due(self) -> float:
        edge = self._source.peek()
        return min(
            edge.due_t if edge else math.inf,
            self._closing[0] if self._closing else math.inf,
            self._limit_t(),
            self._settle_t,
            self._live_t,
        )

    def _limit_t(self) -> float:
        return self.open.t + self._settings.max_s if self.open else math.inf

    def _act(self, due: float, now: float) -> None:
        if (edge := self._source.peek()) and edge.due_t == due:
            self._take_edge(now)
        elif due == self._limit_t():
            self.end(due, "limit", now)
        elif due == self._settle_t:
            self._settle(due, now)
        elif self._closing and due == self._closing[0]:
            self.close(self._closing.popleft())
        elif self.open:
            self._ask_live(self.open, now)

    def _take_edge(self, now: float, latest: float = math.inf) -> None:
        edge = self._source.peek()
        assert edge
        self._source.pop()
        if isinstance(edge.message, TurnStart):
            self.start(edge.message, now)
        else:
            self.end(min(edge.message.t, latest), edge.message.ended_by, now)

    def _settle(self, t: float, now: float) -> None:
        if self.last and self._settle_t < math.inf:
            spans = [(self.last.t, max(t, self.last_end_t))]
            self._questions.ask("settled", self.last, self.last_end_t, spans, now)
            self._settle_t = math.inf

    def _ask_live(self, turn: TurnStart, now: float) -> None:
        # Counted from the turn's start, and skipping any that were missed.
        count = int((max(now, self._live_t) - turn.t) / LIVE_EVERY_S + 1e-4)
        t = turn.t + count * LIVE_EVERY_S
        if isinstance(self._source, Written) and (edge := self._source.peek()):
            t = min(t, edge.message.t)
        self._live_t = turn.t + (count + 1) * LIVE_EVERY_S
        if t > turn.t:
            self._questions.ask("live", turn, t, [(turn.t, t)], now)
            self._questions.ask("recent", turn, t, self._recent_spans(turn.t, t), now)

    def _recent_spans(self, turn_start: float, t: float) -> list[Span]:
        horizon_t = t - RECENT_HORIZON_S
        while self._listened and self._listened[0][1] < horizon_t:
            self._listened.popleft()
        spans: list[Span] = []
        wanted_s = self._settings.recent_s
        for start, end in [(turn_start, t), *reversed(self._listened)]:
            end = min(end, spans[-1][0]) if spans else end
            start = max(start, end - wanted_s, horizon_t)
            if end - start > 1e-6:
                spans.append((start, end))
                wanted_s -= end - start
        return spans[::-1]
