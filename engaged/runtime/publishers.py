"""The loops that put a file or a device on the bus."""

import logging
import time
from collections.abc import Callable
from typing import NoReturn

from engaged.client import Client
from engaged.config import Config
from engaged.runtime.clock import Clock
from engaged.runtime.jobs import REPORT_EVERY_S, Job, Uplink
from engaged.sensors.catalog import SensorName, capture
from engaged.sensors.device import DeviceError, Opened

log = logging.getLogger(__name__)

REOPEN_S = 1.0
# A failed download is not worth repeating as often as a look for a device.
REFETCH_S = 60.0


def play_file(job: Job, uplink: Uplink) -> None:
    """Send each message when a live sensor would have."""
    from engaged.runtime.playback import stream

    assert job.inputs
    assert job.source
    messages = (
        pair for pair in stream(job.inputs, job.source, job.config) if pair[0] >= job.resume_t
    )
    upcoming = next(messages, None)  # This may load a tracker, so it comes before the clock starts.
    with Client(job.config.bus.control, timeout_s=0.5) as client:
        while not (status := client.status()) or not status["started"]:
            uplink.beat()
            time.sleep(0.01)
    # Behind the hub's by the reply's travel time, so never in its future.
    clock = Clock(status["t"], job.speed).start()
    while upcoming:
        _wait(clock.wall_s_until(upcoming[0]), uplink)
        uplink.send(upcoming[1])
        upcoming = next(messages, None)


def run_device(
    name: SensorName, config: Config, uplink: Uplink, time_of: Callable[[float], float | None]
) -> NoReturn:
    """A device that is missing or lost is looked for again, for good."""
    while True:
        try:
            uplink.report.busy = True
            uplink.beat(now=True)
            for item in capture(name, config):
                if isinstance(item, Opened):
                    log.info("%s: using %s", name, item.description)
                    uplink.report.notes = {"device": item.description}
                elif item and (t := time_of(item.t)) is not None:
                    item.t, uplink.report.busy = t, False
                    uplink.send(item)
                    uplink.tell(None)
                uplink.beat()
        except (DeviceError, OSError) as error:
            uplink.report.busy, uplink.report.notes = False, {}
            uplink.tell(str(error))
            _wait(REOPEN_S if isinstance(error, DeviceError) else REFETCH_S, uplink)


def _wait(duration_s: float, uplink: Uplink) -> None:
    until = time.perf_counter() + duration_s
    uplink.beat()
    while (left_s := until - time.perf_counter()) > 0:
        time.sleep(min(left_s, REPORT_EVERY_S))
        uplink.beat()
