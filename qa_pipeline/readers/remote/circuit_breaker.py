"""Stopping the calls to a server that is down, without waiting for each of them to fail."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.base import OUTAGE_REQUESTS, Failure

MIN_SILENCE_SECONDS = 10.0
# Of the timeout, so that raising it also allows a longer silence.
SILENCE_SHARE = 1 / 6

# Beyond the requests that can be under way together. A 500 or a garbled reply is not here, as its
# cause may be the item.
_MAX_CONSECUTIVE_FAILURES = {
    "timeout": 2,
    "rejected": 8,
    "connection": 64,
    "unavailable": 64,
    "rate_limited": 64,
}


class CircuitBreaker:
    """Trips after too many failures in a row, or a silence that a probe confirms.

    It does not stay open: the next call tries the server again.
    """

    def __init__(
        self,
        url: str,
        *,
        timeout: float,
        concurrency: int,
        probe: Callable[[float], Awaitable[OSError | None]],
    ) -> None:
        self.responded_at = float("-inf")
        # The requests that have failed since the last reply, by their failure's code.
        self.failures: Counter[str] = Counter()
        self._url, self._concurrency, self._probe = url, concurrency, probe
        self._max_silence = max(MIN_SILENCE_SECONDS, timeout * SILENCE_SHARE)
        self._waiting: set[asyncio.Timeout] = set()
        self._sent: set[asyncio.Timeout] = set()
        self._stopped: dict[asyncio.Timeout, str] = {}
        self._watchdog: asyncio.Task[None] | None = None

    @property
    def in_outage(self) -> bool:
        return self.failures.total() >= OUTAGE_REQUESTS

    def responded(self, *, after: float) -> None:
        """Note a response of any kind, which took `after` seconds."""
        self.responded_at = time.monotonic()
        # A server that does one thing at a time is silent for as long as a reply takes.
        self._max_silence = max(self._max_silence, 4 * after)

    def failed(self, failure: Failure) -> None:
        """Note a request that has used up its attempts."""
        self.failures[failure.code] += 1
        count, limit = self.failures[failure.code], _MAX_CONSECUTIVE_FAILURES.get(failure.code)
        if limit is not None and count >= self._concurrency + limit:
            raise self.trip(
                f"{self._url} failed the last {count} requests ({failure.message}); "
                "check the server and the release, then run the same command again",
                sent=failure.code == "timeout",
            )

    @asynccontextmanager
    async def guard(self, *, sent: bool) -> AsyncIterator[None]:
        """A stretch of a call, on the wire or waiting to be, that `trip` can end."""
        calls, scope = self._sent if sent else self._waiting, asyncio.timeout(None)
        if sent and (self._watchdog is None or self._watchdog.done()):
            self._watchdog = asyncio.create_task(self._watch())
        try:
            async with scope:
                calls.add(scope)
                yield
        except TimeoutError:
            if scope not in self._stopped:
                raise
            raise QAPipelineError(self._stopped[scope]) from None
        finally:
            calls.discard(scope)
            self._stopped.pop(scope, None)

    def trip(self, message: str, *, sent: bool = False) -> QAPipelineError:
        """Fail the waiting calls. Those that were `sent` may be paid for, so usually go on."""
        for scope in (self._waiting | self._sent if sent else self._waiting) - self._stopped.keys():
            self._stopped[scope] = message
            scope.reschedule(0)
        return QAPipelineError(message)

    async def close(self) -> None:
        if self._watchdog:
            self._watchdog.cancel()
            await asyncio.wait([self._watchdog])

    async def _watch(self) -> None:
        alive_at = time.monotonic()
        while self._sent or self._waiting:
            half = self._max_silence / 2
            if (wait := max(alive_at, self.responded_at) + half - time.monotonic()) > 0:
                await asyncio.sleep(wait)
                continue
            asked_at = time.monotonic()
            # A server that is shutting down refuses newcomers, but may finish the calls it has.
            hangs = self._sent and isinstance(await self._probe(half), TimeoutError)
            if hangs and self.responded_at < asked_at:
                self.trip(
                    f"{self._url} has stopped answering: nothing for {2 * half:.0f} s, not even "
                    "to a GET; restart the server, or raise timeout_seconds if it is only slow, "
                    "then run the same command again",
                    sent=True,
                )
            alive_at = time.monotonic()
