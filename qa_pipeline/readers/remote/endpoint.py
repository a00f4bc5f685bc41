"""The reader for any OpenAI-compatible server: when to try again, and when to stop."""

import asyncio
import itertools
import random
import time
from collections import Counter
from collections.abc import Mapping

from qa_pipeline.readers.base import Attempt, Failure, Reader, Request
from qa_pipeline.readers.remote.chat_reply import ReplyReader, retry_after
from qa_pipeline.readers.remote.chat_request import ChatRequest, RequestWriter
from qa_pipeline.readers.remote.liveness import Liveness
from qa_pipeline.readers.remote.throttle import Throttle
from qa_pipeline.release.spec import ReleaseSpec

FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 30.0
LONGEST_WAIT_SECONDS = 120.0
# How long connections may fail, as while a server restarts, before it is checked for life.
RECONNECT_SECONDS = 2.0

# Halving finds any limit below the highest ceiling in this many steps.
_CROWDED_RETRIES = 10
# After this many requests in a row have failed, retries only prolong an outage.
_OUTAGE = 8
# The run stops when this many requests in a row, beyond those that can be under way together, end
# in the same failure. A 500 or a garbled reply is not here, as its cause may be the item.
_HOPELESS = {"timeout": 2, "rejected": 8, "connection": 64, "unavailable": 64, "rate_limited": 64}
# No server's context is smaller, so a lower count is not a sign of truncation.
_SMALLEST_CONTEXT = 500


def open_reader(spec: ReleaseSpec, *, requests_per_minute: float | None = None) -> Reader:
    return EndpointReader(spec, requests_per_minute)


class EndpointReader:
    """An error that it raises is never remembered: the next call tries the server again."""

    def __init__(self, spec: ReleaseSpec, requests_per_minute: float | None = None) -> None:
        from qa_pipeline.readers.remote.chat_client import ChatClient, key_of

        key = key_of(spec)
        self._spec = spec
        self._writer = RequestWriter(spec)
        self._replies = ReplyReader(spec, key=key, settings=self._writer.settings)
        self._client = ChatClient(spec, key=key)
        self._throttle = Throttle(spec.concurrency, requests_per_minute)
        self._liveness = Liveness(
            url=str(spec.base_url), timeout=spec.timeout_seconds, hangs=self._hangs
        )
        self._tickets, self._door = itertools.count(), asyncio.Lock()
        # Since the last reply: failed requests by cause, and the pauses that lone 429s brought.
        self._given_up: Counter[str] = Counter()
        self._pauses: list[float] = []

    @property
    def capacity(self) -> int:
        return self._spec.concurrency

    async def call(self, request: Request) -> list[Attempt]:
        # Calls that come together go in single file. Otherwise the HTTP client's pauses interleave
        # them, and none is sent until all have been prepared.
        async with self._door:
            await asyncio.sleep(0)
        chat, ticket, began = self._writer.write(request), next(self._tickets), time.monotonic()
        attempts: list[Attempt] = []
        excused, wait = 0, 0.0
        while True:
            async with self._liveness.watching(sent=False):
                if wait:
                    await asyncio.sleep(wait)
                await self._throttle.take_turn(ticket)
            try:
                sent_at, crowded = time.monotonic(), self._throttle.in_flight > 1
                attempt, asked = await self._attempt(chat)
                attempts.append(attempt)
                if (failure := attempt.failure) is None or failure.kind == "release":
                    self._throttle.answered()
                    self._given_up.clear()
                    self._pauses.clear()
                    return attempts
                if failure.code == "rate_limited":
                    crowded = crowded or self._throttle.in_flight > 1
                    # Such a 429 may be our own doing, so it does not count against the request.
                    excused += crowded and excused < _CROWDED_RETRIES
                    self._slow_down(failure, sent_at, asked, crowded=crowded)
                    wait = 0.0
                else:
                    wait = max(asked or 0.0, _backoff(len(attempts) - excused - 1))
            finally:
                self._throttle.end_turn()
            last = not self._worth_retrying(failure, len(attempts) - excused, began)
            if failure.code == "connection":
                await self._check_reachable(began, last=last)
            if last:
                self._give_up(failure)
                return attempts

    async def close(self) -> None:
        await self._liveness.close()
        await self._client.close()

    async def _attempt(self, chat: ChatRequest) -> tuple[Attempt, float | None]:
        """One call, and the wait that the server asked for after it."""
        seconds, started = self._spec.timeout_seconds, time.perf_counter()
        headers: Mapping[str, str] = {}
        try:
            async with self._liveness.watching(sent=True):
                response = await self._client.complete(chat.body, seconds=seconds)
        except TimeoutError:
            attempt = _unanswered("timeout", f"no reply in {seconds:g} s", started)
        except ConnectionError as error:
            attempt = _unanswered("connection", self._replies.quotable(str(error)), started)
        else:
            took, headers = time.perf_counter() - started, response.headers
            self._liveness.heard(after=took)
            attempt = self._replies.read(
                response.status_code, headers, response.content, latency_ms=1000 * took
            )
        # Ollama drops what does not fit its context, and only the token count shows it.
        counted = attempt.input_tokens or 0
        if chat.passage_truncated or (counted >= _SMALLEST_CONTEXT and chat.exceeds(counted)):
            attempt = attempt.model_copy(update={"passage_truncated": True})
        asked = retry_after(headers) if attempt.failure else None
        if attempt.failure and asked and asked > LONGEST_WAIT_SECONDS:
            raise self._liveness.halt(
                f"{self._spec.base_url} asks for a wait of {asked:,.0f} s "
                f"({attempt.failure.message}); run the same command again after that"
            )
        return attempt, asked

    def _slow_down(
        self, failure: Failure, sent_at: float, asked: float | None, *, crowded: bool
    ) -> None:
        pause = _backoff(0 if crowded else len(self._pauses) + 1) if asked is None else asked
        if not crowded:
            if (waited := sum(self._pauses)) >= LONGEST_WAIT_SECONDS:
                self._pauses.clear()
                raise self._liveness.halt(
                    f"{self._spec.base_url} has refused every request for {waited:.0f} s "
                    f"({failure.message}); check its rate limits, then run the same command again"
                )
            self._pauses.append(pause)
        self._throttle.refused(sent_at=sent_at, pause=pause)

    def _worth_retrying(self, failure: Failure, tries: int, began: float) -> bool:
        if failure.code == "rejected" or tries >= self._spec.max_attempts:
            return False
        silent = failure.code == "timeout" and tries >= 2 and self._liveness.heard_at < began
        if silent and (self._throttle.in_flight or self._given_up["timeout"]):
            return False  # Other requests must get their turn, to show whether all of them hang.
        return tries == 0 or self._given_up.total() < _OUTAGE

    def _give_up(self, failure: Failure) -> None:
        self._given_up[failure.code] += 1
        count, margin = self._given_up[failure.code], _HOPELESS.get(failure.code)
        if margin is not None and count >= self.capacity + margin:
            raise self._liveness.halt(
                f"{self._spec.base_url} failed the last {count} requests ({failure.message}); "
                "check the server and the release, then run the same command again",
                sent=failure.code == "timeout",
            )

    async def _check_reachable(self, began: float, *, last: bool) -> None:
        if not last and time.monotonic() - max(began, self._liveness.heard_at) < RECONNECT_SECONDS:
            return
        try:
            async with self._liveness.watching(sent=False):
                await self._client.ping(seconds=self._spec.timeout_seconds)
        except (ConnectionError, TimeoutError) as error:
            cause = self._replies.quotable(str(error)) or "timed out"
            raise self._liveness.halt(
                f"cannot reach {self._spec.base_url} ({cause}); start the server or correct "
                "base_url, then run the same command again"
            ) from None

    async def _hangs(self, seconds: float) -> bool:
        try:
            await self._client.ping(seconds=seconds)
        except (ConnectionError, TimeoutError) as error:
            # A server that is shutting down refuses newcomers, but may finish the calls it has.
            return isinstance(error, TimeoutError)
        return False


def _backoff(step: int) -> float:
    longest = min(LONGEST_BACKOFF_SECONDS, FIRST_BACKOFF_SECONDS * 2.0 ** min(step, 20))
    return longest * random.uniform(0.75, 1.0)


def _unanswered(code: str, message: str, started: float) -> Attempt:
    failure = Failure(kind="transport", code=code, message=message)
    return Attempt(failure=failure, latency_ms=1000 * (time.perf_counter() - started))
