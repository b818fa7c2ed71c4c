"""A client without a daemon, for a dialogue manager's own tests."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from engaged.client.blocking import Client, Samples
from engaged.client.listener import Callback
from engaged.protocol.messages import BEHAVIORS, Engagement, Event, EventKind, ModelInfo


class FakeClient(Client):
    """Each turn gets the next of `scores`; None is a listener who cannot be sensed. When they run
    out, it acts as a client whose daemon is away. `requests` keeps what it was asked."""

    def __init__(self, scores: Iterable[float | None], threshold: float = 0.5) -> None:
        super().__init__()
        self.requests: list[dict[str, Any]] = []
        self._scores = list(scores)
        self._model = ModelInfo(name="fake", character="default", threshold=threshold, fitted=False)
        self._turn = 0
        self._meta: Any = {}

    def emit(self, kind: EventKind, p: float = 1.0, person: str | None = None) -> None:
        """Call the callbacks for an event, before returning."""
        self._callbacks.call(Event(t=0, kind=kind, start=0, end=0, p=p, person=person))

    def on(self, name: str, callback: Callback) -> None:
        self._callbacks.add(name, callback)

    def playing(
        self, pcm: Samples, rate_hz: int, channels: int = 1
    ) -> AbstractContextManager[None]:
        return nullcontext()

    def request(self, op: str, wait_s: float = 0.0, /, **fields: Any) -> dict[str, Any] | None:
        self.requests.append({"op": op, **fields})
        if op == "turn.start":
            self._turn, self._meta = self._turn + 1, fields.get("meta") or {}
        if op not in ("turn.start", "turn.end") or self._turn > len(self._scores):
            return None
        return {
            "ok": True,
            "turn": self._turn,
            "engagement": self._result(self._scores[self._turn - 1]),
        }

    def _result(self, score: float | None) -> Engagement:
        return Engagement(
            t=0,
            kind="turn",
            window=self._turn,
            turn=self._turn,
            run_id="fake",
            meta=self._meta,
            start=0,
            end=0,
            short=False,
            model=self._model,
            person=None,
            present=None,
            score=score,
            interval=None,
            engaged=None if score is None else score >= self._model.threshold,
            behaviors=dict.fromkeys(BEHAVIORS, score),
            degraded={},
            evidence={},
            people=[],
        )
