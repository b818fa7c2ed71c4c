"""The main program of each process that the supervisor starts. Its job comes on standard input."""

import os
import signal
import sys
import threading
from typing import NoReturn

import msgspec

from engaged.errors import InputError
from engaged.runtime.jobs import Job, Uplink
from engaged.runtime.nodes import build_node
from engaged.runtime.publishers import play_file
from engaged.runtime.worker import serve


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The daemon decides the order of stopping.
    job = msgspec.json.decode(sys.stdin.buffer.readline(), type=Job)
    uplink = Uplink(job)
    try:
        node = None if job.inputs else build_node(job.name, job.config)
        # After the imports: on Windows, loading a library blocks while a thread reads this pipe.
        threading.Thread(target=_exit_with_daemon, daemon=True).start()
        if node:
            serve(node, job, uplink)
        play_file(job, uplink)
        uplink.report.finished = True
    except InputError as error:
        uplink.report.problem, uplink.report.fatal = str(error), True
    uplink.beat(now=True)
    _exit_with_daemon()


def _exit_with_daemon() -> NoReturn:
    """The pipe closes when the daemon ends, however it ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
