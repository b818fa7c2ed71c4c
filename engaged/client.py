"""For dialogue managers in Python.

    with Client() as client:
        with client.turn() as turn:
            robot.say("This clock is three hundred years old.")
        if turn.engaged is False:
            change_topic()

Nothing here raises or waits for long because the daemon is away: the answer is then None.
"""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self

import msgspec
import zmq

from engaged.protocol.control import CONTROL_ENDPOINT
from engaged.protocol.messages import Character, Engagement

log = logging.getLogger(__name__)

# The longest wait for a turn's result: the daemon's deadline, or its reaction window, and a margin.
RESULT_TIMEOUT_S = {False: 0.0, True: 0.5, "settled": 3.0}


@dataclass
class Turn:
    """`result` is filled in when the `with` block ends, if the daemon gives one."""

    number: int | None = None
    result: Engagement | None = None

    @property
    def score(self) -> float | None:
        return self.result.score if self.result else None

    @property
    def engaged(self) -> bool | None:
        return self.result.engaged if self.result else None


class Client:
    """It may be made before the daemon starts, outlives its restarts, and may be shared by threads."""

    def __init__(self, endpoint: str = CONTROL_ENDPOINT, timeout_s: float = 0.2) -> None:
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._reachable = True
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        # A request may be given up, and its late reply is not taken for the next one's.
        self._socket.req_relaxed = self._socket.req_correlate = 1
        # Nothing is queued for a daemon that is away, which would start turns long over.
        self._socket.immediate, self._socket.linger = 1, 0
        self._socket.connect(endpoint)

    @contextmanager
    def turn(
        self,
        meta: Any = None,
        person: str | None = None,
        targets: Sequence[str] = (),
        wait: bool | Literal["settled"] = True,
    ) -> Iterator[Turn]:
        """The robot holds the floor for the length of the block."""
        started = self.request("turn.start", meta=meta, person=person, targets=list(targets))
        turn = Turn(started["turn"] if started else None)
        try:
            yield turn
        finally:
            if started:
                wait_s = RESULT_TIMEOUT_S[wait]
                ended = self.request("turn.end", wait_s, turn=turn.number, wait=wait)
                if ended and wait:
                    turn.result = msgspec.convert(ended["engagement"], Engagement)

    def status(self) -> dict[str, Any] | None:
        return self.request("status")

    def set_character(self, character: Character) -> bool:
        """From the next turn on."""
        return self.request("character", character=character) is not None

    def request(self, op: str, wait_s: float = 0.0, /, **fields: Any) -> dict[str, Any] | None:
        """Any control request. None if there is no reply in time, or a refusal, which is logged."""
        payload = msgspec.msgpack.encode({"op": op, **fields}, enc_hook=_as_plain)
        with self._lock:
            answer = self._exchange(payload, wait_s)
            if answer is None and self._reachable:
                log.warning("the engaged daemon does not answer; going on without it")
            self._reachable = answer is not None
        reply: dict[str, Any] | None = msgspec.msgpack.decode(answer) if answer else None
        if reply and not reply["ok"]:
            log.warning("the engaged daemon refused %s: %s", op, reply["error"])
            return None
        return reply

    def close(self) -> None:
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, payload: bytes, wait_s: float) -> bytes | None:
        self._socket.sndtimeo = int(self._timeout_s * 1000)
        self._socket.rcvtimeo = int((self._timeout_s + wait_s) * 1000)
        try:
            self._socket.send(payload)
            return self._socket.recv()
        except zmq.Again:
            return None


def _as_plain(value: Any) -> Any:
    """Whatever is put in `meta` must not stop the robot: a NumPy number, a path, anything."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
