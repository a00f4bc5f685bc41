"""Every remote reader's calls: one HTTP client with limits, and what any server's error means."""

import asyncio
import json
import re
import ssl
import string
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import well_formed
from qa_pipeline.readers.base import (
    MAX_REPLY_BYTES,
    TOO_LARGE,
    Attempt,
    Failure,
    Runtime,
    timed_out,
)
from qa_pipeline.readers.flow import Flow, Try, retry_after
from qa_pipeline.release.spec import ReleaseSpec

# Each call is timed as a whole, which a trickle of bytes cannot prolong.
_TIMEOUT = aiohttp.ClientTimeout(connect=5.0)
# How long connections may fail, as while a server restarts, before it is probed.
_RECONNECT_SECONDS = 2.0
# How long a server that has been silent for a whole call has to answer a probe.
_PROBE_SECONDS = 10.0
_MAX_ERROR_BYTES = _MAX_HEADER_BYTES = 100_000
# aiohttp's errors quote the URL that was sent, which may hold a key or a question.
_ANY_URL = re.compile(r"\w+://\S+")
_WORD_CHARACTERS = string.ascii_letters + string.digits + "!#$%&*+-./:;=?@\\^_|~"

NO_CREDIT = "says that its budget, quota or credit is used up", "add to it, or wait for more"
DENIED = "denied access"

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|maximum model length"
    r"|(exceed|longer than|greater than|overflow).{0,60}context.(length|size|window)"
    r"|context.(length|size|window).{0,40}exceed|(prompt|input) is too long"
    r"|input token count.{0,40}exceed|`inputs` (tokens \+|must have less)"
    r"|context length is only|maximum input length"
)
_FILTER_CODE = re.compile(r"content_filter|content_policy_violation|invalid_prompt|moderation")
# Gateways pass these on under any status.
_BLOCKED = re.compile(
    r"content.?policy.?violation|responsibleaipolicyviolation|prohibited_content|block_?reason"
    r"|content (management|filtering) policy|finish_?reason\W+(safety|recitation|blocklist|spii)"
    r"|(flagged|blocked|filtered|rejected|refused|stopped) (by|as|due to|for|under) .{0,30}"
    r"(content.(filter|polic|safety)|moderation|safety (filter|system|setting)|usage polic)"
    r"|triggered .{0,20}content.filter|content.filter(ing)? (was )?(triggered|blocked|flagged)"
    r"|code\W+(content_filter|invalid_prompt|bio_policy)\b"
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance is too low"
    r"|reached your (specified )?(\w+ )?api usage limit"
)
_BAD_OUTPUT = {"output limit was reached": "output_limit", "json_validate_failed": "invalid_json"}
_STATUS_CODES = dict.fromkeys((408, 409, 425, 502, 503, 504, 529), "unavailable")
_STATUS_CODES[429] = "rate_limited"
_WAIT = re.compile(
    r"(?i)(?:retrydelay\W{1,8}|(?:retry|try again) (?:in|after) )"
    r"((?:\d{1,9}(?:\.\d+)? ?(?:ms|milliseconds?|h|hours?|m|minutes?|s|seconds?)(?![a-z]))+)"
)
_SECONDS = {"ms": 0.001, "mil": 0.001, "h": 3600, "hou": 3600, "m": 60, "min": 60}

# What keeps every request from succeeding, and its fix.
Problem = tuple[str, str]


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


# Sends one request through a transport's `fetch`, each time that it is called.
Exchange = Callable[[], Awaitable[Response]]
# Raises `QAPipelineError` when the response shows that no request can succeed.
Read = Callable[[Response], Attempt]


class Transport:
    """Calls to a release's server, within its limits. Only `headers` are sent.

    A GET of `probe_url` must cost nothing; a response of any status shows that the server is up.
    """

    def __init__(
        self, spec: ReleaseSpec, runtime: Runtime, *, probe_url: str, headers: Mapping[str, str]
    ) -> None:
        self._url, self._probe_url = str(spec.url or spec.base_url), probe_url
        self._headers = CIMultiDict({"Accept": "application/json", "User-Agent": "qa-pipeline"})
        self._headers.update(headers)
        self._headers_with_body = self._headers.copy()
        self._headers_with_body.setdefault("Content-Type", "application/json")
        self._proxy, self._tls = _route_to(self._url, probe_url)
        self._client: aiohttp.ClientSession | None = None
        self._flow = Flow(spec, runtime, name=self._url, is_lost=lambda f: f.kind == "transport")
        self.capacity, self._timeout = self._flow.capacity, spec.timeout_seconds

    def request(self, url: str, body: object = None) -> Exchange:
        """A POST of `body` as JSON, or with none a GET."""
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        return partial(self.fetch, url, None if body is None else text.encode())

    async def fetch(self, url: str, body: bytes | None) -> Response:
        """Reads the reply to just past the size limit. Raises `ConnectionError` if none comes."""
        self._client = self._client or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls, keepalive_timeout=5),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
            timeout=_TIMEOUT,
            max_field_size=_MAX_HEADER_BYTES,
        )
        method, headers = ("POST", self._headers_with_body) if body else ("GET", self._headers)
        send = partial(self._client.request, data=body, headers=headers, allow_redirects=False)
        content = bytearray()
        try:
            # Left to itself, yarl would undo some escapes.
            async with send(method, URL(url, encoded=url.isascii() and " " not in url)) as response:
                limit = MAX_REPLY_BYTES if response.ok else _MAX_ERROR_BYTES
                while len(content) <= limit and (chunk := await response.content.readany()):
                    content += chunk
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise ConnectionError(_ANY_URL.sub("...", str(error)) or type(error).__name__) from None
        return Response(response.status, response.headers, bytes(content))

    async def send(self, exchange: Exchange, read: Read) -> list[Attempt]:
        """Every attempt at one request."""
        attempts = await self._flow.call(partial(self._try, exchange, read, time.monotonic()))
        if (failure := attempts[-1].failure) and failure.code == "connection":
            await self._require_reachable(self._timeout)
        return attempts

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    async def _try(self, exchange: Exchange, read: Read, began: float) -> Try:
        started, flow = time.monotonic(), self._flow
        try:
            async with asyncio.timeout(self._timeout):
                response = await exchange()
        except TimeoutError:
            if flow.responded_at < started:
                await self._require_reachable(_PROBE_SECONDS)
            return Try(timed_out(self._timeout))
        except ConnectionError as error:
            if (now := time.monotonic()) - max(began, flow.responded_at) >= _RECONNECT_SECONDS:
                await self._require_reachable(self._timeout)
            failure = Failure(kind="transport", code="connection", message=quoted(str(error)))
            attempt, asked = Attempt(failure=failure), None
        else:
            flow.responded_at = now = time.monotonic()
            too_large = len(response.content) > MAX_REPLY_BYTES
            attempt = Attempt(failure=TOO_LARGE) if too_large else read(response)
            asked = wait_asked(response, attempt.failure) if attempt.failure else None
        # A busy event loop must not make a call that was in time look late.
        latency_ms = 1000 * min(now - started, self._timeout)
        return Try(attempt.model_copy(update={"latency_ms": latency_ms}), asked)

    async def _require_reachable(self, seconds: float) -> None:
        try:
            await asyncio.wait_for(self.fetch(self._probe_url, None), seconds)
        except OSError as error:
            slow = "it has stopped answering; raise timeout_seconds if it is only slow"
            raise self._flow.stop(
                f"cannot reach {self._url} ({quoted(str(error)) or slow}); start the server or "
                "correct its URL in the release"
            ) from None


def _route_to(shown: str, url: str) -> tuple[str | None, ssl.SSLContext | bool]:
    """The proxy and the certificates. aiohttp's own `trust_env` would also send ~/.netrc's keys."""
    try:
        parts = URL(url)
        # A proxy's loopback is not ours.
        if parts.scheme == "http" and parts.host in ("localhost", "127.0.0.1", "::1"):
            return None, True
        from httpx2 import create_ssl_context

        proxies = {} if proxy_bypass(parts.host_port_subcomponent or "") else getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy, create_ssl_context()
    except (ValueError, OSError) as error:
        raise QAPipelineError(
            f"cannot set up a connection to {shown} ({type(error).__name__}); check that URL, and "
            "the proxy and certificate variables"
        ) from None


def failure_of(
    spec: ReleaseSpec, status: int, said: str, clues: str, problem: Problem | None = None
) -> Failure:
    """The failure for a response that is no reply. Its `clues` are in lower case.

    Raises `QAPipelineError` for the caller's `problem`, or one that any server can have, unless
    this one request brought the error about.
    """
    if status == 413 or (status != 429 and _OVERFLOW.search(clues)):
        return Failure(kind="release", code="context_overflow", message=said, permanent=True)
    if (status in (400, 403) and _FILTER_CODE.search(clues)) or _BLOCKED.search(clues):
        return Failure(kind="release", code="content_filter", message=said)
    if code := next((code for sign, code in _BAD_OUTPUT.items() if sign in clues), None):
        return Failure(kind="release", code=code, message=said)
    if status == 402 or _NO_CREDIT.search(clues):
        problem = NO_CREDIT
    elif 300 <= status < 400:
        key = "url" if spec.url else "base_url"
        problem = "redirects elsewhere", f"set {key} to the final address"
    if problem:
        # Servers quote part of a wrong key, so their words are left out.
        shown = f"HTTP {status}" if problem[0] == DENIED else said
        raise QAPipelineError(
            f"{spec.url or spec.base_url} {problem[0]} ({shown}); {problem[1]}, then run the same "
            "command again"
        )
    usual = {4: "rejected", 5: "server_error"}.get(status // 100, "bad_response")
    return Failure(kind="transport", code=_STATUS_CODES.get(status, usual), message=said)


def denied(spec: ReleaseSpec, *, otherwise: str) -> Problem:
    """`otherwise` is the fix for a release that names no key."""
    variables = " or ".join(spec.variables)
    return DENIED, f"set {variables} to a valid key" if variables else otherwise


def wait_asked(response: Response, failure: Failure) -> float | None:
    """As `retry_after`. A rate limit's words may say it instead, as in "retry in 1m2.5s"."""
    if (asked := retry_after(response.headers)) is not None or failure.code != "rate_limited":
        return asked
    durations = _WAIT.findall(response.content[:20_000].decode(errors="replace").lower())
    waits = (re.findall(r"([\d.]+) ?([a-z]{1,3})", duration) for duration in durations)
    return max(
        (sum(float(n) * _SECONDS.get(unit, 1) for n, unit in w) for w in waits), default=None
    )


def quoted(text: str, limit: int = 300) -> str:
    """A server's words on one short line, without control characters.

    The cut splits no word, since part of a key would not be recognised and hidden.
    """
    start = well_formed(text[: 10 * limit])
    line = " ".join("".join(c if c.isprintable() else " " for c in start).split())
    if len(line) <= limit and len(text) <= 10 * limit:
        return line
    return f"{line[:limit].rstrip(_WORD_CHARACTERS)}..."
