"""A system's calls: how many are under way at once, when to try again, and when to stop the run."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.base import OUTAGE_REQUESTS, Attempt, Failure, Runtime
from qa_pipeline.release.spec import ReleaseSpec

FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 30.0
LONGEST_WAIT_SECONDS = 120.0
# Halving finds any limit below the highest ceiling in this many steps.
_MAX_UNCOUNTED_429S = 10
# So many requests lost in a row stop the run, beyond those that can be under way together. A 500 or
# a garbled reply is not here, as its cause may be the item.
_MAX_LOST = {"timeout": 2, "rejected": 8, "connection": 64, "unavailable": 64, "rate_limited": 64}


class Try(NamedTuple):
    attempt: Attempt
    # The seconds that the system asked us to wait.
    wait: float | None = None
    # The system went down, and any call that was under way may be the cause.
    went_down: bool = False


class Stop(asyncio.Event):
    """Set, with its message, when the calls that wait are to fail."""

    message = ""

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), seconds)


class Throttle:
    """Gives out turns in order, as many at once as the server accepts."""

    def __init__(self, ceiling: int, per_minute: float | None = None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self.in_flight = self._replies = 0
        self._ceiling = self._accepted = self._lowered_to = ceiling
        self._lowered_at = self._resume_at = float("-inf")
        self._queue, self._freed, self._alone = asyncio.Lock(), asyncio.Event(), False

    @property
    def limit(self) -> int:
        # TCP's cubic curve: quickly back to the level that the server accepted, slowly past it,
        # and quickly again once the throttling looks to be over.
        progress = self._replies / max(32, 8 * self._accepted) - 1
        limit = self._accepted + max(1, self._accepted - self._lowered_to) * progress**3
        return min(self._ceiling, max(self._lowered_to, int(limit)))

    async def take_turn(self, stop: Stop, *, alone: bool = False) -> None:
        async with self._queue:
            while not stop.is_set():
                if (pause := self._resume_at - time.monotonic()) > 0:
                    await stop.sleep(pause)
                elif self.in_flight >= (1 if alone or self._alone else self.limit):
                    self._freed.clear()
                    await self._freed.wait()
                else:
                    self.in_flight, self._alone = self.in_flight + 1, alone
                    return self.pause(self._gap)
        raise QAPipelineError(stop.message)

    def end_turn(self) -> None:
        self.in_flight -= 1
        self._freed.set()

    def answered(self) -> None:
        self._replies += 1

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def refused(self, *, sent_at: float) -> None:
        """Note a 429, before its turn ends."""
        # The calls still out are the most that the server can have accepted.
        limit, others = self.limit, max(1, self.in_flight - 1)
        if sent_at > self._lowered_at:  # Calls that left together are one sign, not many.
            limit, self._lowered_at, self._accepted = max(1, limit // 2), time.monotonic(), others
        self._accepted = min(self._accepted, others)
        self._lowered_to, self._replies = min(limit, self._accepted), 0


class Flow:
    """The calls to the system `name`. `is_lost` says which failures are worth another try."""

    def __init__(
        self, spec: ReleaseSpec, runtime: Runtime, *, name: str, is_lost: Callable[[Failure], bool]
    ) -> None:
        self.capacity = min(spec.concurrency, runtime.concurrency or spec.concurrency)
        self.responded_at = float("-inf")
        self._name, self._is_lost, self._max_attempts = name, is_lost, spec.max_attempts
        self._throttle, self._stop = Throttle(self.capacity, runtime.requests_per_minute), Stop()
        # Since the last reply: the lost requests by their code, and the pauses for those 429s
        # that came with no other call under way.
        self._lost: Counter[str] = Counter()
        self._pauses: list[float] = []

    async def call(self, try_once: Callable[[], Awaitable[Try]]) -> list[Attempt]:
        """Every attempt at one request."""
        stop, throttle, attempts = self._stop, self._throttle, list[Attempt]()
        began, tries, uncounted, alone = time.monotonic(), 0, 0, False
        while True:
            await throttle.take_turn(stop, alone=alone)
            try:
                sent_at, crowded = time.monotonic(), throttle.in_flight > 1
                attempt, asked, went_down = await try_once()
                attempts.append(attempt)
                # Alone, each call shows whether it was the cause.
                if alone := went_down and not alone and self.capacity > 1:
                    continue
                if (failure := attempt.failure) is None or not self._is_lost(failure):
                    throttle.answered()
                    self._lost.clear()
                    self._pauses.clear()
                    return attempts
                limited = failure.code == "rate_limited"
                crowded = limited and (crowded or throttle.in_flight > 1)
                self._slow_down(failure, sent_at, asked, crowded=crowded)
            finally:
                throttle.end_turn()
            if crowded and uncounted < _MAX_UNCOUNTED_429S:
                uncounted += 1  # Such a 429 may be our own doing.
            else:
                tries += 1
            if not self._worth_retrying(failure, tries, began):
                self._note_lost(failure)
                return attempts
            await stop.sleep(0 if limited else _backoff(tries))

    def stop(self, problem: str) -> QAPipelineError:
        """Fail the calls that wait. Those that were sent may be paid for, so they go on.

        The next call tries the system again.
        """
        stop, self._stop = self._stop, Stop()
        stop.message = f"{problem}, then run the same command again"
        stop.set()
        return QAPipelineError(stop.message)

    def _slow_down(
        self, failure: Failure, sent_at: float, asked: float | None, *, crowded: bool
    ) -> None:
        said = f"({failure.message})"
        if asked and asked > LONGEST_WAIT_SECONDS:
            raise self.stop(f"{self._name} asks for a wait of {asked:,.0f} s {said}; let it pass")
        if failure.code == "rate_limited":
            asked = _backoff(1 if crowded else len(self._pauses) + 2) if asked is None else asked
            if not crowded and (waited := sum(self._pauses)) >= LONGEST_WAIT_SECONDS:
                self._pauses.clear()
                raise self.stop(
                    f"{self._name} has refused every request for {waited:.0f} s {said}; check its "
                    "rate limits"
                )
            self._pauses += [] if crowded else [asked]
            self._throttle.refused(sent_at=sent_at)
        self._throttle.pause(asked or 0.0)

    def _worth_retrying(self, failure: Failure, tries: int, began: float) -> bool:
        if failure.code == "rejected" or tries >= self._max_attempts:
            return False
        silent = failure.code == "timeout" and tries >= 2 and self.responded_at < began
        if silent and (self._throttle.in_flight or self._lost["timeout"]):
            return False  # Other requests must get their turn, to show whether all of them hang.
        return tries == 0 or self._lost.total() < OUTAGE_REQUESTS  # Retries prolong an outage.

    def _note_lost(self, failure: Failure) -> None:
        self._lost[failure.code] += 1
        count, most = self._lost[failure.code], _MAX_LOST.get(failure.code)
        if most and count >= self.capacity + most:
            raise self.stop(
                f"{self._name} failed the last {count} requests ({failure.message}); check it, "
                "what it calls and the release"
            )


def _backoff(tries: int) -> float:
    """The wait after so many tries: it doubles, less up to a quarter at random."""
    doubled = FIRST_BACKOFF_SECONDS * 2.0 ** min(tries - 1, 30)
    return min(doubled, LONGEST_BACKOFF_SECONDS) * random.uniform(0.75, 1)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asked us to wait, given as a number or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        try:
            date = parsedate_tz(value)
            seconds = mktime_tz(date) - time.time() if date else float(value) * unit
        except (ValueError, OverflowError):
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    return None
