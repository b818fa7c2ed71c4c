"""Admits sensor messages, and keeps count of each stream for `health`."""

import logging
import math

from engaged.protocol.messages import SensorMessage, Sound, StreamHealth
from engaged.protocol.wire import SENSOR_TOPICS, ProtocolError, admit

log = logging.getLogger(__name__)

STALE_S = 1.0
LOG_EVERY_S = 60.0
# A stream may run at this rate for good, and faster for one burst, as when catching up.
MAX_MESSAGES_PER_S = 1000
BURST_MESSAGES = 5000
MAX_BYTES_PER_S = 16 * 2**20


class Stream:
    def __init__(self) -> None:
        self.count = self.drops = 0
        self.rate_hz = 0.0
        self.arrived_t: float | None = None
        self._newest: SensorMessage | None = None
        self._allowance = float(BURST_MESSAGES)
        self._allowance_t = -math.inf

    def has_room(self, size_bytes: int, now: float) -> bool:
        earned = (now - self._allowance_t) * MAX_MESSAGES_PER_S
        self._allowance, self._allowance_t = min(BURST_MESSAGES, self._allowance + earned), now
        cost = max(1, size_bytes * MAX_MESSAGES_PER_S / MAX_BYTES_PER_S)
        if self._allowance < cost:
            return False
        self._allowance -= cost
        return True

    def note(self, message: SensorMessage, now: float) -> None:
        newest, self._newest = self._newest, message
        self.count, self.arrived_t = self.count + 1, now
        if newest and message.seq is not None and newest.seq is not None:
            self.drops += min(max(0, message.seq - newest.seq - 1), 2**31)

    def runs_backwards(self, message: SensorMessage, now: float) -> bool:
        """Stamps of sound may jitter, and a publisher that was reset gets a fresh start."""
        if self._newest is None or self.arrived_t is None or now - self.arrived_t > STALE_S:
            return False
        return not isinstance(message, Sound) and message.t < self._newest.t


class Streams:
    def __init__(self, now: float) -> None:
        self.refused = 0
        self.last_refusal: str | None = None
        self._streams = {topic.encode(): Stream() for topic in SENSOR_TOPICS}
        self._measured_t = now
        self._logged_t = -math.inf

    def admit(self, frames: list[bytes], now: float) -> tuple[SensorMessage, list[bytes]] | None:
        """The message and the frames to publish, or None if they are refused."""
        stream = self._streams.get(frames[0])
        try:
            if stream and not stream.has_room(len(frames[-1]), now):
                raise ProtocolError(f"{frames[0].decode()}: over the rate limit")
            message, frames = admit(frames, now)
            assert stream
            if stream.runs_backwards(message, now):
                raise ProtocolError(f"{message.topic}: time runs backwards")
        except ProtocolError as error:
            self.refused, self.last_refusal = self.refused + 1, str(error)[:200]
            if now - self._logged_t >= LOG_EVERY_S:
                log.warning("refused a message (%d so far): %r", self.refused, self.last_refusal)
                self._logged_t = now
            return None
        stream.note(message, now)
        return message, frames

    def measure_rates(self, now: float) -> None:
        for stream in self._streams.values():
            stream.rate_hz, stream.count = stream.count / max(now - self._measured_t, 1e-3), 0
        self._measured_t = now

    def health(self, now: float) -> dict[str, StreamHealth]:
        ages_s = {
            t: None if s.arrived_t is None else now - s.arrived_t for t, s in self._streams.items()
        }
        return {
            topic.decode(): StreamHealth(
                state="absent" if age_s is None else "stale" if age_s > STALE_S else "live",
                rate_hz=round(self._streams[topic].rate_hz, 1),
                age_s=age_s and round(age_s, 3),
                drops=self._streams[topic].drops,
            )
            for topic, age_s in ages_s.items()
        }
