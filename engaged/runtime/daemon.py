"""The daemon: a hub and its processes, from start to an orderly stop."""

import logging
import math
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engaged.config import Config
from engaged.errors import InputError
from engaged.runtime.clock import Clock
from engaged.runtime.hub import Hub, Tap
from engaged.runtime.jobs import MONITOR, Job
from engaged.runtime.nodes import node_names
from engaged.runtime.ports import Ports
from engaged.runtime.recorder import Recorder
from engaged.runtime.supervisor import Supervisor
from engaged.sensors.catalog import asked_for, obstacle
from engaged.sessions.inputs import Inputs
from engaged.sessions.script import Script

log = logging.getLogger(__name__)

SUPERVISE_EVERY_S = 0.1
WATCHDOG_EVERY_S = 0.5
# For the last events of a replay to come back from the workers.
LINGER_S = 0.3


@dataclass
class Replay:
    inputs: Inputs
    script: Script
    speed: float


def run_daemon(
    config: Config,
    record: Path | None = None,
    replay: Replay | None = None,
    taps: Sequence[Tap] = (),
) -> None:
    """Until the replay ends, or a signal asks for a stop. `taps` see every message's frames, and
    must not block."""
    stop_asked = _catch_stop_signals()
    # A replay's clock waits for its processes, so that they miss nothing.
    clock = Clock(replay.script.start_t, replay.speed) if replay else Clock(time.time()).start()
    with ExitStack() as cleanup:
        ports = cleanup.enter_context(closing(Ports(config.bus)))
        supervisor = Supervisor(_jobs(config, ports, clock, replay))
        cleanup.callback(supervisor.stop)
        hub = Hub(config, ports, supervisor, clock, replay.script if replay else None)
        hub.taps += taps
        hub.recorder = Recorder(record, config) if record else None
        cleanup.callback(lambda: hub.recorder.stop() if hub.recorder else None)

        def run_until(done: Callable[[], bool]) -> None:
            checked = barked = -math.inf
            while not done():
                if time.perf_counter() - checked >= SUPERVISE_EVERY_S:
                    supervisor.check(clock.now())
                    checked = time.perf_counter()
                if time.perf_counter() - barked >= WATCHDOG_EVERY_S:
                    _notify_systemd(b"WATCHDOG=1")
                    barked = time.perf_counter()
                hub.step()

        run_until(lambda: supervisor.ready or stop_asked())
        if not clock.running:
            clock.start()
        if not stop_asked():
            log.info("ready: results on %s, turns to %s", config.bus.output, config.bus.control)
            _notify_systemd(b"READY=1")
        run_until(lambda: stop_asked() or (replay is not None and hub.turns.next_due == math.inf))
        hub.turns.close(clock.now())
        until = time.perf_counter() + (LINGER_S if replay else 0)
        run_until(lambda: hub.questions.next_due == math.inf and time.perf_counter() >= until)


def _jobs(config: Config, ports: Ports, clock: Clock, replay: Replay | None) -> list[Job]:
    job = partial(
        Job,
        config=config.changed(bus=ports.local_endpoints),
        hub_endpoint=ports.private_endpoint,
        speed=clock.speed,
        clock_offset_s=clock.offset_s,
    )
    jobs = [job(name=name) for name in node_names(config)]
    if replay:
        inputs = replay.inputs
        jobs += [
            job(name=f"{source}_file", inputs=inputs, source=source) for source in inputs.files
        ]
    else:
        jobs += [job(name=name) for name in _runnable_sensors(config)]
    return [*jobs, job(name=MONITOR)] if config.monitor.port else jobs


def _runnable_sensors(config: Config) -> Iterator[str]:
    """One that was only to be used if found may be missing; one that was named may not."""
    for name, choice in asked_for(config).items():
        if (problem := obstacle(name)) is None:
            yield name
        elif choice == "auto":
            log.warning("going on without a %s: %s", name, problem)
        else:
            raise InputError(problem)


def _catch_stop_signals() -> Callable[[], bool]:
    caught: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGBREAK"):  # The last is Windows' way to ask.
        if number := getattr(signal, name, None):
            signal.signal(number, lambda number, _: caught.append(number))
    return lambda: bool(caught)


def _notify_systemd(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
            notifier.setblocking(False)
            try:
                notifier.sendto(state, "\0" + address[1:] if address[0] == "@" else address)
            except OSError as error:
                log.debug("cannot notify systemd: %s", error)
