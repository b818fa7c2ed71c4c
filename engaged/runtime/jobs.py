"""What the daemon and its child processes tell each other."""

import logging
import os
import time

import msgspec
import zmq
from msgspec import Struct

from engaged.config import Config
from engaged.protocol.messages import Message, Notes
from engaged.protocol.wire import encode
from engaged.sessions.inputs import Inputs, Source
from engaged.sockets import send

log = logging.getLogger(__name__)

REPORT_TOPIC = b"report"
REPORT_EVERY_S = 0.2
MONITOR = "monitor"


class Job(Struct, kw_only=True):
    """A node, a sensor or the monitor by name, or else one file of a replay."""

    name: str
    config: Config
    hub_endpoint: str
    speed: float = 1.0
    # The daemon's clock less time.perf_counter(), which all processes of a machine share.
    clock_offset_s: float = 0.0
    inputs: Inputs | None = None
    source: Source | None = None
    # A file that is restarted goes on from here.
    resume_t: float = 0.0


class Report(Struct, kw_only=True):
    name: str
    pid: int
    drops: int = 0
    problem: str | None = None
    notes: Notes = {}
    # It is opening a device, which may keep it silent for long.
    busy: bool = False
    finished: bool = False
    # The problem is bad input, which no restart will cure.
    fatal: bool = False


class Uplink:
    """A process's way to the hub. One on another machine is not `supervised`: it never reports."""

    def __init__(self, name: str, socket: zmq.Socket[bytes], supervised: bool = True) -> None:
        self.report = Report(name=name, pid=os.getpid())
        self._socket, self._supervised = socket, supervised
        self._reported = -REPORT_EVERY_S

    @property
    def due(self) -> bool:
        return time.perf_counter() - self._reported >= REPORT_EVERY_S

    def send(self, message: Message) -> None:
        send(self._socket, encode(message))

    def tell(self, problem: str | None) -> None:
        if problem and problem != self.report.problem:
            log.warning("%s: %s", self.report.name, problem)
        self.report.problem = problem

    def beat(self, now: bool = False) -> None:
        """Show that this process is not hung. It costs next to nothing to call often."""
        if self._supervised and (now or self.due):
            send(self._socket, [REPORT_TOPIC, msgspec.msgpack.encode(self.report)])
            self._reported = time.perf_counter()
