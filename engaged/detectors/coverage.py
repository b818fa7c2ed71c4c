"""When a sensor was really sensing, and so whether finding nothing means "no" or "unknown"."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from engaged.detectors.timeline import EPSILON_S, Spans
from engaged.protocol.messages import Reading, Window

SEEN_P = 0.5
MIN_COVERAGE = 0.5
# A sensor silent for this long at a turn's end has stopped, however much it covered before.
STOPPED_S = 0.5
# Less than this may be missing, at the end and in all, before a result is marked as degraded.
TOLERATED_TAIL_S = 0.1
TOLERATED_MISSING_S = 0.25


@dataclass
class Verdict:
    fraction: float
    reason: str | None
    enough: bool

    def on(self, p: float, **evidence: float) -> Reading:
        """A behavior that was seen stands, however little else was."""
        return Reading(
            p=round(p, 4) if self.enough or p >= SEEN_P else None,
            reason=self.reason,
            evidence={
                name: round(value, 3)
                for name, value in {**evidence, "coverage": self.fraction}.items()
            },
        )


class Coverage:
    def __init__(self, sensor: str) -> None:
        self._sensor = sensor
        self._sending = Spans()
        self._faults: dict[str, Spans] = defaultdict(Spans)

    def add(self, start: float, end: float, fault: str | None = None) -> None:
        """The sensor sent data for this time, though with a `fault` the data is of no use."""
        self._sending.add(start, end)
        if fault:
            self._faults[fault].add(start, end)

    def judge(self, window: Window, harmless: Collection[str] = ()) -> Verdict:
        sent_s, last_t = self._sending.seconds(window.spans), self._sending.last_by(window.until)
        faults = {
            fault: spans.seconds(window.spans)
            for fault, spans in self._faults.items()
            if fault not in harmless
        }
        faulty_s, unsent_s = sum(faults.values()), window.duration_s - sent_s
        fraction = max(0.0, sent_s - faulty_s) / max(window.duration_s, EPSILON_S)
        stopped = window.end - last_t > STOPPED_S
        enough = fraction >= MIN_COVERAGE and not stopped

        reason = None
        if not sent_s:
            reason = f"no data from the {self._sensor}"
        elif stopped or window.until - last_t > TOLERATED_TAIL_S:
            reason = f"the {self._sensor} stopped or is late"
        elif not enough or faulty_s + unsent_s > TOLERATED_MISSING_S:
            gaps = f"the {self._sensor} covered only part of the turn"
            reason = max(faults, key=faults.__getitem__) if faulty_s > unsent_s else gaps
        return Verdict(fraction, reason, enough)
