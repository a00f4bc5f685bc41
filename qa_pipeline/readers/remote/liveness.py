"""Noticing that an endpoint has gone silent, without waiting for every call to time out."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from qa_pipeline.core.errors import QAPipelineError

LEAST_PATIENCE_SECONDS = 10.0
# Of the timeout, so that raising it also allows a longer silence.
PATIENCE_SHARE = 1 / 6


class Liveness:
    """Watches calls. After a silence it asks for a sign of life, and halts them if none comes.

    `hangs` asks for that sign, and says whether the given seconds passed without it.
    """

    def __init__(
        self, *, url: str, timeout: float, hangs: Callable[[float], Awaitable[bool]]
    ) -> None:
        self.heard_at = float("-inf")
        self._url, self._hangs = url, hangs
        self._patience = max(LEAST_PATIENCE_SECONDS, timeout * PATIENCE_SHARE)
        self._waiting: set[asyncio.Timeout] = set()
        self._sent: set[asyncio.Timeout] = set()
        self._halted: dict[asyncio.Timeout, str] = {}
        self._watchdog: asyncio.Task[None] | None = None

    def heard(self, *, after: float) -> None:
        """Note a response of any kind, which took `after` seconds."""
        self.heard_at = time.monotonic()
        # A server that does one thing at a time is silent for as long as a reply takes.
        self._patience = max(self._patience, 4 * after)

    @asynccontextmanager
    async def watching(self, *, sent: bool) -> AsyncIterator[None]:
        """A stretch of a call, on the wire or waiting to be, that `halt` can end."""
        calls, scope = self._sent if sent else self._waiting, asyncio.timeout(None)
        if sent and (self._watchdog is None or self._watchdog.done()):
            self._watchdog = asyncio.create_task(self._watch())
        try:
            async with scope:
                calls.add(scope)
                yield
        except TimeoutError:
            if scope not in self._halted:
                raise
            raise QAPipelineError(self._halted[scope]) from None
        finally:
            calls.discard(scope)
            self._halted.pop(scope, None)

    def halt(self, message: str, *, sent: bool = False) -> QAPipelineError:
        """Fail the waiting calls. Those that were `sent` may be paid for, so usually go on."""
        for scope in (self._waiting | self._sent if sent else self._waiting) - self._halted.keys():
            self._halted[scope] = message
            scope.reschedule(0)
        return QAPipelineError(message)

    async def close(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()
            await asyncio.wait([self._watchdog])

    async def _watch(self) -> None:
        alive_at = time.monotonic()
        while self._sent or self._waiting:
            half = self._patience / 2
            if (wait := max(alive_at, self.heard_at) + half - time.monotonic()) > 0:
                await asyncio.sleep(wait)
                continue
            asked_at = time.monotonic()
            if self._sent and await self._hangs(half) and self.heard_at < asked_at:
                self.halt(
                    f"{self._url} has stopped answering: nothing for {2 * half:.0f} s, not even "
                    "its list of models; restart the server, or raise timeout_seconds if it is "
                    "only slow, then run the same command again",
                    sent=True,
                )
            alive_at = time.monotonic()
