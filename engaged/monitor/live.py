"""The live page's server. A process of its own that only subscribes, so it cannot slow a score."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NoReturn

import msgspec
from starlette.requests import Request
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Route

from engaged.config import Config
from engaged.monitor.metrics import Metrics
from engaged.monitor.server import listen, serve
from engaged.protocol.wire import decode, to_json
from engaged.sockets import drain, subscriber

log = logging.getLogger(__name__)

STEP_S = 0.1
HISTORY_MESSAGES = 1000
KEPT_TOPICS = ("turn.", "event.", "engagement.turn", "health")
# These cost something to follow, so that is done only while a browser is open.
WATCHED_TOPICS = ("engagement.live", "engagement.recent", "sensor.head", "state.", "robot.")


def serve_monitor(
    config: Config, tell: Callable[[str | None], None], beat: Callable[[], None]
) -> NoReturn:
    """`tell` reports a problem, and `beat` shows that this process is alive."""
    port = config.monitor.port or 0
    while True:
        try:
            listener = listen(port)
        except OSError as error:  # The scores matter more than the page, so the daemon goes on.
            tell(f"cannot serve on port {port}: {error.strerror}")
            beat()
            time.sleep(3 * STEP_S)
            continue
        tell(None)
        log.info("the monitor is at http://127.0.0.1:%d", port)
        monitor = Monitor(config, beat)
        routes = [Route("/stream", monitor.stream), Route("/metrics", monitor.metrics)]
        serve(listener, "live.html", routes, lifespan=monitor.following)
        raise SystemExit


class Monitor:
    def __init__(self, config: Config, beat: Callable[[], None]) -> None:
        self._config, self._beat = config, beat
        self._history: deque[bytes] = deque(maxlen=HISTORY_MESSAGES)
        self._metrics = Metrics()

    @asynccontextmanager
    async def following(self, _: object) -> AsyncIterator[None]:
        task = asyncio.create_task(self._follow())
        yield
        task.cancel()

    async def metrics(self, _: Request) -> PlainTextResponse:
        return PlainTextResponse(self._metrics.text(), media_type="text/plain; version=0.0.4")

    async def stream(self, _: Request) -> StreamingResponse:
        return StreamingResponse(self._batches(), media_type="text/event-stream")

    async def _follow(self) -> None:
        with subscriber(self._config.bus.output, KEPT_TOPICS) as socket:
            while True:
                for frames in drain(socket, HISTORY_MESSAGES):
                    self._metrics.note(message := decode(*frames))
                    if message.topic != "health":
                        self._history.append(to_json(message))
                self._beat()
                await asyncio.sleep(2 * STEP_S)

    async def _batches(self) -> AsyncIterator[bytes]:
        """Server-sent events, each a JSON list. Of a watched topic, only the newest is sent."""
        config = self._config
        setup = {
            "topic": "setup",
            "scene": config.scene,
            "gaze": config.gaze,
            "threshold": config.engagement.threshold,
        }
        watched = tuple(topic.encode() for topic in WATCHED_TOPICS)
        with subscriber(config.bus.output, KEPT_TOPICS + WATCHED_TOPICS) as socket:
            batch = [msgspec.json.encode(setup), *self._history]
            while True:
                if batch:
                    yield b"retry: 1000\ndata: [" + b",".join(batch) + b"]\n\n"
                await asyncio.sleep(STEP_S)
                kept = {
                    f[0] if f[0].startswith(watched) else n: f
                    for n, f in enumerate(drain(socket, HISTORY_MESSAGES))
                }
                batch = [to_json(decode(*frames)) for frames in kept.values()]
