"""Connecting to the daemon's bus."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import zmq

Socket = zmq.Socket[bytes]
Keys = str | Path | None


def connected(kind: int, endpoint: str, keys: Keys = None) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    # Nothing is queued for a daemon that is away, which would get it when it is long over.
    socket.immediate, socket.linger = kind != zmq.SUB, 0
    if keys and not endpoint.startswith("tcp://127."):
        from engaged.keys import introduce

        introduce(socket, Path(keys))
        # A machine that loses power closes no connection, so a silent one is given up.
        socket.heartbeat_ivl, socket.heartbeat_timeout = 2000, 10_000
    socket.connect(endpoint.replace("//0.0.0.0:", "//127.0.0.1:"))
    return socket


def subscriber(endpoint: str, topics: Iterable[str], keys: Keys = None) -> Socket:
    socket = connected(zmq.SUB, endpoint, keys)
    for topic in topics:
        socket.subscribe(topic)
    return socket


# Plain integers and two calls: pyzmq's enums and multipart helpers cost more than the sending.
_MORE, _EVENTS, _READABLE = int(zmq.SNDMORE), int(zmq.EVENTS), int(zmq.POLLIN)


def send(socket: Socket, frames: list[bytes]) -> None:
    socket.send(frames[0], _MORE)
    socket.send(frames[1])


def receive(socket: Socket) -> list[bytes]:
    frames = [socket.recv(copy=False)]
    while frames[-1].more:
        frames.append(socket.recv(copy=False))
    return [frame.bytes for frame in frames]


def drain(socket: Socket, limit: int) -> Iterator[list[bytes]]:
    """The messages that have already arrived, up to a limit that lets other sockets have a turn."""
    for _ in range(limit):
        if not int(socket.get(_EVENTS)) & _READABLE:
            return
        yield receive(socket)
