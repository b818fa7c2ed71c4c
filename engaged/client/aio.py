"""The client for asyncio programs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

from engaged.client.blocking import Client, Turn, Wait


class AsyncClient:
    """Whatever waits for the daemon does so off the event loop. `client` has all the rest."""

    def __init__(self, client: Client | None = None) -> None:
        self.client = client or Client()

    @asynccontextmanager
    async def turn(self, wait: Wait = True, **start: Any) -> AsyncIterator[Turn]:
        turn = await asyncio.to_thread(self.client.start_turn, **start)
        try:
            yield turn
        finally:
            await asyncio.to_thread(self.client.end_turn, turn, wait)

    async def messages(self, *names: str) -> AsyncIterator[Any]:
        """Events or other messages, named as for `Client.on`, as they come."""
        loop, waiting = asyncio.get_running_loop(), asyncio.Queue[Any]()

        def hand_over(message: Any) -> None:
            loop.call_soon_threadsafe(waiting.put_nowait, message)

        try:
            for name in names:
                self.client.on(name, hand_over)
            while True:
                yield await waiting.get()
        finally:
            self.client.off(hand_over)

    async def request(self, op: str, **fields: Any) -> dict[str, Any] | None:
        return await asyncio.to_thread(lambda: self.client.request(op, **fields))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.client.close)
