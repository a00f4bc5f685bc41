"""Bounds on connections, so that idle and slow clients cannot use up the service's files.

uvicorn times no connection before its first response, and at its own limit it refuses newcomers.
"""

import asyncio
import resource
from contextlib import suppress
from typing import Any

from starlette.types import Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

WANTED_FILES = 16_384
ACCEPTED_AT_ONCE = 16
# uvicorn would queue every request that a client sends ahead of its responses.
MAX_PIPELINED = 128
# For logs and models, and for the few turns of the loop between accepting and dropping.
_SPARE_FILES = 64 + 4 * ACCEPTED_AT_ONCE


def bounded_protocol(*, client_seconds: float) -> type[asyncio.Protocol]:
    """HTTP that drops a client which keeps it waiting too long, or longest when room runs out."""
    # A request may need a second file, for its call to an endpoint.
    limit = max((_raise_file_limit() - _SPARE_FILES) // 2, ACCEPTED_AT_ONCE)
    connected: set[asyncio.Protocol] = set()
    # The connections whose next step is the client's, in the order that they began to wait.
    waiting: dict[Any, asyncio.TimerHandle] = {}

    class Bounded(HttpToolsProtocol):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self._app, self.app = self.app, self._handle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            connected.add(self)
            self._start_waiting()
            if len(connected) > limit:
                next(iter(waiting))._drop()

        def connection_lost(self, exc: Exception | None) -> None:
            connected.discard(self)
            self._stop_waiting()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if len(self.pipeline) > MAX_PIPELINED:
                self.pipeline.clear()
                self._drop()

        async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
            async def receiving() -> Message:
                message: Message = await receive()
                if message["type"] == "http.request" and not message.get("more_body"):
                    self._stop_waiting()
                return message

            async def sending(message: Message) -> None:
                if message["type"] == "http.response.start":
                    self._start_waiting()
                await send(message)

            await self._app(scope, receiving, sending)

        def _start_waiting(self) -> None:
            self._stop_waiting()
            if self in connected:
                waiting[self] = self.loop.call_later(client_seconds, self._drop)

        def _stop_waiting(self) -> None:
            if timer := waiting.pop(self, None):
                timer.cancel()

        def _drop(self) -> None:
            connected.discard(self)
            self._stop_waiting()
            # `close` would wait for the client to read what is left.
            self.transport.abort()

    return Bounded


def _raise_file_limit() -> int:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return WANTED_FILES
    wanted = WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, WANTED_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]
