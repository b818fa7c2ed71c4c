"""Records the bus from a thread of its own, so that no disk can hold up a score."""

import logging
import queue
import re
import threading
import time
from itertools import count
from pathlib import Path
from typing import Any

from engaged.config import Config
from engaged.errors import InputError, blaming
from engaged.sessions.recording import SessionWriter, is_recorded

log = logging.getLogger(__name__)

FLUSH_EVERY_S = 0.5
MAX_QUEUED = 50_000
BYTES_PER_MB = 1e6

Item = tuple[list[bytes], float]


def unused_path(folder: Path, name: str) -> Path:
    """In `folder`, whatever the name holds."""
    stem = re.sub(r"[^\w-]+", "-", name.removesuffix(".mcap")).strip("-")[:60] or "session"
    with blaming(folder):
        folder.mkdir(parents=True, exist_ok=True)
    paths = (folder / f"{stem}{f'-{n}' if n > 1 else ''}.mcap" for n in count(1))
    return next(path for path in paths if not path.exists()).absolute()


class Recorder:
    def __init__(self, path: Path, config: Config, meta: Any = None) -> None:
        self.problem: str | None = None
        self._first_path, self._config, self._meta = path, config, meta
        self._writer = SessionWriter(path, config, meta)
        self._queue = queue.SimpleQueue[Item | None]()
        self._earlier_bytes = 0
        self._between_turns = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()
        log.info("recording to %s", path)

    @property
    def path(self) -> Path:
        return self._writer.path

    def write(self, frames: list[bytes], arrival_t: float) -> None:
        if self.problem or not is_recorded(frames[0].decode(), self._config):
            return
        if self._queue.qsize() < MAX_QUEUED:
            self._queue.put((frames, arrival_t))
        else:
            self._fail("the disk is too slow")

    def stop(self, timeout_s: float | None = None) -> None:
        self._queue.put(None)
        self._thread.join(timeout_s)

    def _fail(self, cause: str) -> None:
        self.problem = self.problem or f"the recording to {self.path} has stopped: {cause}"
        log.error("%s. Scoring goes on.", self.problem)
        self._queue.put(None)

    def _run(self) -> None:
        try:
            try:
                while self._write_until(time.perf_counter() + FLUSH_EVERY_S):
                    self._writer.flush()
                    self._keep_to_size()
            finally:
                self._writer.close()
        except (OSError, InputError) as error:
            self._fail(getattr(error, "strerror", None) or str(error))

    def _write_until(self, deadline: float) -> bool:
        """False once there is nothing more to come."""
        while (left_s := deadline - time.perf_counter()) > 0:
            try:
                item = self._queue.get(timeout=left_s)
            except queue.Empty:
                break
            if item is None:
                return False
            self._writer.write(*item)
            if item[0][0] in (b"turn.start", b"engagement.settled"):
                self._between_turns = item[0][0] != b"turn.start"
        return True

    def _keep_to_size(self) -> None:
        settings, size_mb = self._config.recording, self._writer.size_bytes / BYTES_PER_MB
        if self._earlier_bytes / BYTES_PER_MB + size_mb > settings.max_mb:
            self._fail(f"it has reached recording.max_mb, {settings.max_mb:g} MB")
        # A turn stays in one file, unless the robot never pauses.
        elif size_mb > settings.rotate_mb * (1 if self._between_turns else 2):
            full, path = self._writer, unused_path(self._first_path.parent, self._first_path.stem)
            self._earlier_bytes += full.size_bytes
            self._writer = SessionWriter(path, self._config, self._meta)
            full.close()
            log.info("recording goes on in %s", path)
