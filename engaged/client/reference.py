"""Publishes what the robot plays, so that its echo can be cancelled."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import zmq

from engaged.client.clock import DaemonClock
from engaged.protocol.messages import SAMPLE_BYTES, RobotAudio
from engaged.protocol.wire import encode

CHUNK_S = 0.04
# Sent a little ahead, so that a busy thread does not make it late.
AHEAD_S = 0.06


class Reference:
    def __init__(self, socket: zmq.Socket[bytes], clock: DaemonClock) -> None:
        self._socket, self._clock = socket, clock
        self._lock = threading.Lock()

    def send(self, pcm: bytes, rate_hz: int, channels: int, counter: float) -> None:
        with self._lock:
            if pcm and (t := self._clock.time_of(counter)) is not None:
                chunk = RobotAudio(t=max(0, t), rate=rate_hz, channels=channels, pcm=pcm)
                self._socket.send_multipart(encode(chunk))

    @contextmanager
    def paced(self, pcm: bytes, rate_hz: int, channels: int) -> Iterator[None]:
        started, stopped = time.perf_counter(), threading.Event()
        frame_bytes = SAMPLE_BYTES * channels
        size = round(CHUNK_S * rate_hz) * frame_bytes

        def send_all() -> None:
            for at in range(0, len(pcm), size):
                counter = started + at / frame_bytes / rate_hz
                if stopped.wait(counter - AHEAD_S - time.perf_counter()):
                    return
                self.send(pcm[at : at + size], rate_hz, channels, counter)

        threading.Thread(target=send_all, name="engaged reference", daemon=True).start()
        try:
            yield
        finally:
            stopped.set()

    def close(self) -> None:
        with self._lock:
            self._socket.close()
