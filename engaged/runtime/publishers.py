"""The loops that put a file or a device on the bus."""

import time

from engaged.client import Client
from engaged.runtime.clock import Clock
from engaged.runtime.jobs import REPORT_EVERY_S, Job, Uplink


def play_file(job: Job, uplink: Uplink) -> None:
    """Send each message when a live sensor would have."""
    assert job.inputs
    assert job.source
    with Client(job.config.bus.control) as client:
        while not (status := client.status()) or not status["started"]:
            uplink.beat()
            time.sleep(0.01)
    # Behind the hub's by the reply's travel time, so never in its future.
    clock = Clock(status["t"], job.speed).start()
    for due_t, message in job.inputs.stream(job.source):
        uplink.beat()
        while wait_s := clock.wall_s_until(due_t):
            time.sleep(min(wait_s, REPORT_EVERY_S))
            uplink.beat()
        if due_t >= job.resume_t:
            uplink.send(message)
