"""What the daemon and its child processes tell each other."""

import os
import time

import msgspec
import zmq
from msgspec import Struct

from engaged.config import Config
from engaged.protocol.messages import Message
from engaged.protocol.wire import encode
from engaged.runtime.ports import Socket
from engaged.sessions.inputs import Inputs, Source

REPORT_TOPIC = b"report"
REPORT_EVERY_S = 0.15


class Job(Struct, kw_only=True):
    """A node or a device by name, or else one file of a replay."""

    name: str
    config: Config
    hub_endpoint: str
    speed: float = 1.0
    inputs: Inputs | None = None
    source: Source | None = None
    # A file that is restarted goes on from here.
    resume_t: float = 0.0


class Report(Struct, kw_only=True):
    name: str
    pid: int
    drops: int = 0
    problem: str | None = None
    finished: bool = False
    # The problem is bad input, which no restart will cure.
    fatal: bool = False


class Uplink:
    """A child's way to the hub."""

    def __init__(self, job: Job) -> None:
        self._socket: Socket = zmq.Context.instance().socket(zmq.PUSH)
        self._socket.connect(job.hub_endpoint)
        self.report = Report(name=job.name, pid=os.getpid())
        self._reported = -REPORT_EVERY_S

    def send(self, message: Message) -> None:
        self._socket.send_multipart(encode(message))

    def beat(self, now: bool = False) -> None:
        """Show that this process is not hung. It costs next to nothing to call often."""
        if now or time.perf_counter() - self._reported >= REPORT_EVERY_S:
            self._socket.send_multipart([REPORT_TOPIC, msgspec.msgpack.encode(self.report)])
            self._reported = time.perf_counter()
