"""The main program of each process that the supervisor starts. Its job comes on standard input."""

import ctypes
import os
import signal
import sys
import threading
import time
from typing import NoReturn

import msgspec
import zmq

from engaged.errors import InputError
from engaged.logs import log_to_stderr
from engaged.runtime.jobs import MONITOR, Job, Uplink
from engaged.runtime.nodes import NODES, build_node
from engaged.runtime.publishers import play_file, run_device
from engaged.runtime.worker import serve
from engaged.sensors.catalog import SENSORS

PR_SET_PDEATHSIG = 1


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The daemon decides the order of stopping.
    log_to_stderr()
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    if sys.platform == "linux":  # The kernel can end even a frozen child with its parent.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_with_daemon, daemon=True).start()
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUSH)
    socket.connect(job.hub_endpoint)
    uplink = Uplink(job.name, socket)
    try:
        _work(job, uplink)
        uplink.report.finished = True
    except InputError as error:
        uplink.report.problem, uplink.report.fatal = str(error), True
    uplink.beat(now=True)
    _exit_with_daemon()


def _work(job: Job, uplink: Uplink) -> None:
    if job.name in NODES:
        serve(build_node(job.name, job.config), job, uplink)
    if job.name in SENSORS:
        run_device(job.name, job.config, uplink, lambda counter: counter + job.clock_offset_s)
    if job.name == MONITOR:
        from engaged.monitor.live import serve_monitor

        serve_monitor(job.config, uplink.tell, uplink.beat)
    play_file(job, uplink)


def _exit_with_daemon() -> NoReturn:
    """The pipe closes when the daemon ends, however it ends."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # On Windows a blocked read would stall every library that loads meanwhile.
        try:
            while _winapi.PeekNamedPipe(msvcrt.get_osfhandle(0), 0):
                time.sleep(0.2)
        except OSError:
            os._exit(0)
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
