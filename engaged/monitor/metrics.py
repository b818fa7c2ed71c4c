"""The daemon's health and results in Prometheus' text format."""

from collections import Counter
from collections.abc import Iterator, Mapping

from engaged.protocol.messages import Engagement, Event, Health, Message

# A name, what it measures, and its value for each set of labels. Names ending in _total only grow.
Family = tuple[str, str, Mapping[str, float | None]]


class Metrics:
    def __init__(self) -> None:
        self._health: Health | None = None
        self._turns = Counter(dict.fromkeys(("engaged", "disengaged", "unknown"), 0))
        self._degraded = 0
        self._events = Counter[str]()
        self._score: float | None = None

    def note(self, message: Message) -> None:
        if isinstance(message, Health):
            self._health = message
        elif isinstance(message, Event):
            self._events[message.kind] += 1
        elif isinstance(message, Engagement):
            self._turns[
                {True: "engaged", False: "disengaged", None: "unknown"}[message.engaged]
            ] += 1
            self._degraded += bool(message.degraded)
            self._score = message.score

    def text(self) -> str:
        lines = []
        for name, meaning, values in self._families():
            kind = "counter" if name.endswith("_total") else "gauge"
            lines += [f"# HELP engaged_{name} {meaning}", f"# TYPE engaged_{name} {kind}"]
            lines += [
                f"engaged_{name}{labels} {float(v)}"
                for labels, v in values.items()
                if v is not None
            ]
        return "\n".join(lines) + "\n"

    def _families(self) -> Iterator[Family]:
        yield (
            "turns_total",
            "Turns answered.",
            {f'{{result="{k}"}}': n for k, n in self._turns.items()},
        )
        yield "degraded_turns_total", "Turns with a behavior in doubt.", {"": self._degraded}
        yield (
            "events_total",
            "Events detected.",
            {f'{{kind="{k}"}}': n for k, n in self._events.items()},
        )
        yield "score", "The last turn's score.", {"": self._score}
        if not (health := self._health):
            return
        nodes = {f'{{node="{name}"}}': node for name, node in health.nodes.items()}
        streams = {f'{{topic="{name}"}}': stream for name, stream in health.streams.items()}
        working = {k: node.state == "running" and not node.problem for k, node in nodes.items()}
        yield "node_up", "Whether it runs and reports no problem.", working
        yield "node_restarts_total", "Restarts.", {k: node.restarts for k, node in nodes.items()}
        yield (
            "node_drops_total",
            "Messages shed in overload.",
            {k: n.drops for k, n in nodes.items()},
        )
        yield "stream_rate_hertz", "Messages a second.", {k: s.rate_hz for k, s in streams.items()}
        yield (
            "stream_age_seconds",
            "Since the last message.",
            {k: s.age_s for k, s in streams.items()},
        )
        yield "stream_drops_total", "Gaps in seq.", {k: s.drops for k, s in streams.items()}
        yield "refused_total", "Messages refused as invalid or over a limit.", {"": health.refused}
        yield "recording", "Whether a session is being recorded.", {"": bool(health.recording)}
        yield (
            "recording_failed",
            "Whether a recording has stopped by a fault.",
            {"": bool(health.recording_problem)},
        )
