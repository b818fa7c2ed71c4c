"""Starts one process for each job, restarts the dead and the hung, and stops them all."""

import contextlib
import logging
import os
import subprocess
import sys
import time
from collections.abc import Sequence

import msgspec

from engaged.errors import InputError
from engaged.protocol.messages import NodeHealth
from engaged.runtime.jobs import MONITOR, Job, Report

log = logging.getLogger(__name__)

HUNG_S = 1.0
# A first start may read from a slow disk or fetch the face tracker.
RESTART_HUNG_S = 10.0
START_HUNG_S = 120.0
MAX_BACKOFF_S = 10.0
# A process that has run for this long starts again at once when it fails.
RECOVERED_S = 5.0
MAX_FAILED_STARTS = 3
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Child:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.health = NodeHealth()
        self.heard = 0.0
        self.ever_heard = False
        self.busy = False
        self.failures = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._started = self._start_at = 0.0

    def check(self, now: float, hub_t: float) -> None:
        if self._process is None:
            if now >= self._start_at:
                self._start(now, hub_t)
        elif self.health.state != "finished" and (fault := self._fault(self._process, now)):
            self.stop()
            self.failures = 1 if now - self._started > RECOVERED_S else self.failures + 1
            backoff_s = min(MAX_BACKOFF_S, 0.1 * (2 ** min(self.failures - 1, 10) - 1))
            self._start_at = now + backoff_s
            self.health = NodeHealth(state="restarting", restarts=self.health.restarts + 1)
            log.warning("%s %s; restarting it in %.1f s", self.job.name, fault, backoff_s)

    def stop(self) -> None:
        """A child holds nothing that needs saving, and a frozen one obeys nothing gentler."""
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _start(self, now: float, hub_t: float) -> None:
        self._process = subprocess.Popen(
            # -P keeps the user's working folder out of the import path.
            [sys.executable, "-P", "-m", "engaged.runtime.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the daemon alone. Windows ignores this.
        )
        self.job.resume_t = hub_t if self.ever_heard else 0
        assert self._process.stdin
        with contextlib.suppress(OSError):  # If it has died already, the next check sees that.
            self._process.stdin.write(msgspec.json.encode(self.job) + b"\n")
        self.health.pid, self._started, self.heard = self._process.pid, now, now

    def _fault(self, process: subprocess.Popen[bytes], now: float) -> str | None:
        if process.poll() is not None:
            return f"died with status {process.returncode}"
        patience_s = max(HUNG_S, self.job.config.turns.deadline_s)
        if self.health.state != "running" or self.busy or self.job.inputs:
            patience_s = RESTART_HUNG_S if self.ever_heard else START_HUNG_S
        return "hangs" if now - self.heard > patience_s else None


class Supervisor:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._children = {job.name: Child(job) for job in jobs}
        self._checked = time.perf_counter()

    @property
    def ready(self) -> bool:
        needed = (child for name, child in self._children.items() if name != MONITOR)
        return all(child.health.state in ("running", "finished") for child in needed)

    @property
    def health(self) -> dict[str, NodeHealth]:
        return {name: child.health for name, child in self._children.items()}

    def check(self, hub_t: float) -> None:
        now = time.perf_counter()
        # If this process was itself held up, the children had no ticks to answer.
        stalled, self._checked = now - self._checked > HUNG_S / 2, now
        for name, child in self._children.items():
            if stalled:
                child.heard = now
            child.check(now, hub_t)
            if child.failures >= MAX_FAILED_STARTS and not child.ever_heard:
                raise ChildProcessError(f"{name} fails to start; its errors are above")

    def hear(self, report: Report) -> None:
        child = self._children[report.name]
        if child.health.pid is None:  # It was sent just before the child was stopped.
            return
        if report.fatal and (not child.ever_heard or child.job.inputs):
            raise InputError(report.problem)
        if report.drops and not child.health.drops:
            log.warning("%s is dropping input; `health` has the count", report.name)
        child.health.drops, child.health.problem = report.drops, report.problem
        child.health.notes, child.busy, child.heard = report.notes, report.busy, time.perf_counter()
        if not report.fatal and not report.busy:
            child.ever_heard = True
            child.health.state = "finished" if report.finished else "running"

    def stop(self) -> None:
        for child in self._children.values():
            child.stop()
