"""Connecting to the daemon's bus."""

from collections.abc import Iterable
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
