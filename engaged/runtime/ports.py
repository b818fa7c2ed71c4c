"""The hub's sockets."""

from collections.abc import Iterator
from types import TracebackType

import zmq

from engaged.config import BusSettings
from engaged.errors import InputError
from engaged.protocol.wire import MAX_MESSAGE_BYTES

Socket = zmq.Socket[bytes]

MAX_REQUEST_BYTES = 2**17
# About half a minute of everything, for a subscriber that stalls.
QUEUE_MESSAGES = 5000


class Ports:
    def __init__(self, settings: BusSettings) -> None:
        self._context = zmq.Context()
        self._context.linger = 200
        try:
            self.output = self._bind(zmq.PUB, settings.output, MAX_REQUEST_BYTES)
            self.input = self._bind(zmq.SUB, settings.input, MAX_MESSAGE_BYTES)
            self.control = self._bind(zmq.ROUTER, settings.control, MAX_REQUEST_BYTES)
            # The daemon's own processes push here, which loses nothing while they connect.
            self.private = self._bind(zmq.PULL, "tcp://127.0.0.1:*", MAX_MESSAGE_BYTES)
        except InputError:
            self._context.destroy()
            raise
        self.input.subscribe(b"")  # Everything, so that a wrong topic is counted, not just lost.
        self.private_endpoint = self.private.getsockopt_string(zmq.LAST_ENDPOINT)
        self._poller = zmq.Poller()
        for socket in (self.input, self.control, self.private):
            self._poller.register(socket, zmq.POLLIN)

    def wait(self, timeout_s: float) -> list[Socket]:
        return [socket for socket, _ in self._poller.poll(int(timeout_s * 1000) + 1)]

    def __enter__(self) -> "Ports":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._context.destroy()

    def _bind(self, kind: int, endpoint: str, max_bytes: int) -> Socket:
        socket: Socket = self._context.socket(kind)
        socket.maxmsgsize = max_bytes
        socket.sndhwm = QUEUE_MESSAGES
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            hint = "; is another daemon running?" if error.errno == zmq.EADDRINUSE else ""
            socket.close()
            raise InputError(
                f"cannot listen on {endpoint}: {zmq.strerror(error.errno)}{hint}"
            ) from None
        return socket


def drain(socket: Socket, limit: int) -> Iterator[list[bytes]]:
    """The messages that have already arrived, up to a limit that lets other sockets have a turn."""
    for _ in range(limit):
        try:
            yield socket.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:
            return
