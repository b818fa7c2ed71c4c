"""A web server that only this machine's own browser can use."""

import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import FileResponse, PlainTextResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STATIC = Path(__file__).parent / "static"
MAX_BODY_BYTES = 16_384
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def listen(port: int) -> socket.socket:
    listener = socket.socket()
    try:
        if sys.platform != "win32":  # There, the same option would share a port that is in use.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except OSError:
        listener.close()
        raise
    return listener


def serve(listener: socket.socket, page: str, routes: Sequence[BaseRoute], **options: Any) -> None:
    front = Route("/", lambda _: FileResponse(STATIC / page))
    app = Starlette(
        routes=[front, *routes, Mount("/static", StaticFiles(directory=STATIC))], **options
    )
    config = uvicorn.Config(
        _guarded(app),
        log_level="warning",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])


def _guarded(app: ASGIApp) -> ASGIApp:
    """Other sites' pages can make a browser call this address: directly, which shows in Origin,
    or through a name of their own that they point here, which shows in Host."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = _refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send_with_headers)

    return guard


def _refusal(headers: Headers) -> PlainTextResponse | None:
    host = headers.get("host", "")
    local = host.partition(":")[0] in ("127.0.0.1", "localhost")
    if not local or headers.get("origin", f"http://{host}") != f"http://{host}":
        return PlainTextResponse("only this machine's own page may ask", 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return PlainTextResponse(
            f"a request needs a length, of at most {MAX_BODY_BYTES} bytes", 413
        )
    return None
