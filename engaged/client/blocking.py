"""The client itself."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import zmq

from engaged.client.clock import DaemonClock
from engaged.client.listener import Callback, Callbacks, Listener
from engaged.client.reference import Reference
from engaged.protocol.control import CONTROL_ENDPOINT, INPUT_ENDPOINT, OUTPUT_ENDPOINT
from engaged.protocol.messages import Character, Engagement
from engaged.sockets import connected, subscriber

log = logging.getLogger(__name__)

Wait = bool | Literal["settled"]
# Interleaved samples: bytes of int16, or a NumPy array of int16, or of floats from -1 to 1.
Samples = Any

# The longest wait for a turn's result: the daemon's deadline, or its reaction window, and a margin.
RESULT_TIMEOUT_S = {False: 0.0, True: 0.5, "settled": 3.0}


@dataclass
class Turn:
    """`result` is filled in when the turn ends, if the daemon gives one."""

    number: int | None = None
    result: Engagement | None = None

    @property
    def score(self) -> float | None:
        return self.result.score if self.result else None

    @property
    def engaged(self) -> bool | None:
        return self.result.engaged if self.result else None


class Client:
    """It may be made before the daemon starts, outlives its restarts, and may be shared by threads.
    The endpoints are the daemon's `bus` settings; `keys` is this machine's folder of them."""

    def __init__(
        self,
        control: str = CONTROL_ENDPOINT,
        output: str = OUTPUT_ENDPOINT,
        input: str = INPUT_ENDPOINT,
        keys: str | Path | None = None,
        timeout_s: float = 0.2,
    ) -> None:
        self.clock = DaemonClock(self.status)
        self._control, self._output, self._input, self._keys = control, output, input, keys
        self._timeout_s = timeout_s
        self._lock = threading.RLock()
        self._reachable = True
        self._callbacks = Callbacks()
        self._socket: zmq.Socket[bytes] | None = None
        self._listener: Listener | None = None
        self._reference: Reference | None = None

    @contextmanager
    def turn(
        self,
        meta: Any = None,
        person: str | None = None,
        targets: Sequence[str] = (),
        question: bool = False,
        wait: Wait = True,
    ) -> Iterator[Turn]:
        """The robot holds the floor for the length of the block."""
        turn = self.start_turn(meta=meta, person=person, targets=list(targets), question=question)
        try:
            yield turn
        finally:
            self.end_turn(turn, wait)

    def start_turn(self, **fields: Any) -> Turn:
        started = self.request("turn.start", **fields)
        return Turn(started["turn"] if started else None)

    def end_turn(self, turn: Turn, wait: Wait = True) -> None:
        if turn.number is not None:
            ended = self.request("turn.end", RESULT_TIMEOUT_S[wait], turn=turn.number, wait=wait)
            if ended and wait:
                turn.result = msgspec.convert(ended["engagement"], Engagement)

    def on(self, name: str, callback: Callback) -> None:
        """Call back, on another thread, with each event of a kind such as "barge_in", or each
        message of a topic such as "engagement.live"."""
        self._callbacks.add(name, callback)
        with self._lock:
            if self._listener is None:
                self._listener = Listener(
                    subscriber(self._output, Listener.TOPICS, self._keys), self._callbacks
                )
                self._listener.start()

    def off(self, callback: Callback) -> None:
        self._callbacks.remove(callback)

    def playing(
        self, pcm: Samples, rate_hz: int, channels: int = 1
    ) -> AbstractContextManager[None]:
        """Around the call that plays this sound: publishes it in step, until the block ends."""
        return self._referee().paced(_as_int16(pcm), rate_hz, channels)

    def played(self, pcm: Samples, rate_hz: int, channels: int = 1) -> None:
        """For a player that asks for one chunk at a time: this one starts playing now."""
        now = time.perf_counter()
        self._referee().send(_as_int16(pcm), rate_hz, channels, now)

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
        if self._listener:
            self._listener.stopping.set()
        if self._reference:
            self._reference.close()
        with self._lock:
            if self._socket:
                self._socket.close()
            self._socket = self._listener = self._reference = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, payload: bytes, wait_s: float) -> bytes | None:
        if self._socket is None:
            self._socket = connected(zmq.REQ, self._control, self._keys)
            # A request may be given up, and its late reply is not taken for the next one's.
            self._socket.req_relaxed = self._socket.req_correlate = 1
        self._socket.sndtimeo = int(self._timeout_s * 1000)
        self._socket.rcvtimeo = int((self._timeout_s + wait_s) * 1000)
        try:
            self._socket.send(payload)
            return self._socket.recv()
        except zmq.Again:
            return None

    def _referee(self) -> Reference:
        with self._lock:
            if self._reference is None:
                self._reference = Reference(connected(zmq.PUB, self._input, self._keys), self.clock)
            return self._reference


def _as_int16(pcm: Samples) -> bytes:
    if hasattr(pcm, "dtype"):
        scaled = pcm.clip(-1, 1) * 32_767 if pcm.dtype.kind == "f" else pcm
        return bytes(scaled.astype("<i2").tobytes())
    return bytes(pcm)


def _as_plain(value: Any) -> Any:
    """Whatever is put in `meta` must not stop the robot: a NumPy number, a path, anything."""
    return value.tolist() if hasattr(value, "tolist") else str(value)
