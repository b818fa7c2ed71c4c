"""Calls back when the daemon publishes something."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import zmq

from engaged.errors import suggestion
from engaged.protocol.messages import Message
from engaged.protocol.wire import TOPICS, decode

log = logging.getLogger(__name__)

Callback = Callable[[Any], object]

POLL_MS = 100


class Callbacks:
    def __init__(self) -> None:
        self._by_topic: list[tuple[str, Callback]] = []

    def add(self, name: str, callback: Callback) -> None:
        topic = name if "." in name or name in TOPICS else f"event.{name}"
        known = [known for known in TOPICS if known.startswith(Listener.TOPICS)]
        if topic not in known:
            raise ValueError(f"there is no {topic!r}; {suggestion(topic, known)}")
        self._by_topic.append((topic, callback))

    def remove(self, callback: Callback) -> None:
        self._by_topic = [pair for pair in self._by_topic if pair[1] is not callback]

    def call(self, message: Message) -> None:
        for topic, callback in self._by_topic:
            if topic == message.topic:
                try:
                    callback(message)
                except Exception:  # One faulty callback must not silence the rest.
                    log.exception("a callback for %s failed", topic)


class Listener(threading.Thread):
    TOPICS = ("event.", "engagement.", "turn.", "state.", "robot.", "health")

    def __init__(self, socket: zmq.Socket[bytes], callbacks: Callbacks) -> None:
        super().__init__(name="engaged listener", daemon=True)
        self.stopping = threading.Event()
        self._socket, self._callbacks = socket, callbacks

    def run(self) -> None:
        with self._socket as socket:
            while not self.stopping.is_set():
                if socket.poll(POLL_MS):
                    frames = socket.recv_multipart()
                    if frames[0].decode() in TOPICS:  # A newer daemon may have more.
                        self._callbacks.call(decode(*frames))
