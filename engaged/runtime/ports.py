"""The hub's sockets."""

from pathlib import Path
from typing import TYPE_CHECKING

import zmq

from engaged.config import BusSettings, is_loopback
from engaged.errors import InputError
from engaged.keys import allowed_keys, guard
from engaged.protocol.wire import MAX_MESSAGE_BYTES
from engaged.sockets import Socket

if TYPE_CHECKING:
    from zmq.auth.thread import ThreadAuthenticator


MAX_REQUEST_BYTES = 2**17
# About half a minute of everything, for a subscriber that stalls.
QUEUE_MESSAGES = 5000


class Ports:
    def __init__(self, settings: BusSettings) -> None:
        self._context = zmq.Context()
        self._context.linger = 200
        self._keys = Path(settings.keys or "")
        self._authenticator: ThreadAuthenticator | None = None
        # For the daemon's own processes, which have no keys.
        self.local_endpoints: dict[str, str] = {}
        try:
            self.output = self._bind("output", zmq.PUB, settings.output, MAX_REQUEST_BYTES)
            self.input = self._bind("input", zmq.SUB, settings.input, MAX_MESSAGE_BYTES)
            self.control = self._bind("control", zmq.ROUTER, settings.control, MAX_REQUEST_BYTES)
        except InputError:
            self.close()
            raise
        # Those processes push here, which loses nothing while they connect.
        self.private: Socket = self._context.socket(zmq.PULL)
        self.private.maxmsgsize = MAX_MESSAGE_BYTES
        self.private_endpoint = _bind_privately(self.private)
        self.input.subscribe(b"")  # Everything, so that a wrong topic is counted, not just lost.
        self._poller = zmq.Poller()
        for socket in (self.input, self.control, self.private):
            self._poller.register(socket, zmq.POLLIN)

    def wait(self, timeout_s: float) -> list[Socket]:
        return [socket for socket, _ in self._poller.poll(int(timeout_s * 1000) + 1)]

    def close(self) -> None:
        if self._authenticator:
            self._authenticator.stop()
        self._context.destroy()

    def _bind(self, name: str, kind: int, endpoint: str, max_bytes: int) -> Socket:
        socket: Socket = self._context.socket(kind)
        socket.maxmsgsize, socket.sndhwm = max_bytes, QUEUE_MESSAGES
        self.local_endpoints[name] = endpoint
        try:
            if not is_loopback(endpoint):
                self.local_endpoints[name] = _bind_privately(socket)
                self._check_keys()
                guard(socket, self._keys)
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            hint = "; is another daemon running?" if error.errno == zmq.EADDRINUSE else ""
            raise InputError(
                f"cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}{hint}"
            ) from None
        return socket

    def _check_keys(self) -> None:
        """Without this, CURVE would admit anybody who knows the daemon's public key."""
        from zmq.auth.thread import ThreadAuthenticator

        if self._authenticator is None:
            keys = allowed_keys(self._keys)
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.certs = {"*": dict.fromkeys(keys, True)}
            self._authenticator.start()


def _bind_privately(socket: Socket) -> str:
    socket.bind("tcp://127.0.0.1:*")
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)
