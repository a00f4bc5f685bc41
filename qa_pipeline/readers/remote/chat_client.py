"""The openai client, set up to send one key to one address and to hide nothing."""

import asyncio
import os
import re
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.release.spec import ReleaseSpec

CONNECT_SECONDS = 5.0

# The reader times each call as a whole, which a trickle of bytes cannot prolong.
_TIMEOUTS = {"timeout": httpx2.Timeout(None, connect=CONNECT_SECONDS).as_dict()}


def key_of(spec: ReleaseSpec) -> str | None:
    if spec.api_key_env is None:
        return None
    key = os.environ.get(spec.api_key_env, "").strip()
    if not key:
        raise QAPipelineError(
            f"{spec.base_url} takes its key from {spec.api_key_env}, which is not set; set it, or "
            "remove api_key_env from the release if the server needs no key"
        )
    if not re.fullmatch(r"[ -~]+", key):
        raise QAPipelineError(
            f"{spec.api_key_env} holds a line break or another character that no key has; set it "
            "to the key alone"
        )
    return key


class _Http(httpx2.AsyncClient):
    """Sends our own headers and no others.

    The openai client adds an organisation, a project and any custom headers that it finds in the
    environment, whatever the address. Starting afresh also covers those to come.
    """

    def __init__(self, *, key: str | None, trust_env: bool) -> None:
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        super().__init__(limits=limits, trust_env=trust_env)
        self._own = {"Accept": "application/json", "User-Agent": "qa-pipeline"}
        self._own |= {"Authorization": f"Bearer {key}"} if key else {}
        self._parsed = cache(httpx2.URL)

    def build_request(
        self, method: str, url: httpx2.URL | str, *, content: Any = None, **_: Any
    ) -> httpx2.Request:
        return httpx2.Request(
            method,
            self._parsed(url),
            content=content,
            headers=self._own | ({"Content-Type": "application/json"} if content else {}),
            extensions=_TIMEOUTS,
        )


class _OpenAI(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """`_Http` would drop them, and gathering them takes time on every call."""
        return {}


class ChatClient:
    """Returns responses unparsed, since the client's own parsing trusts the server."""

    def __init__(self, spec: ReleaseSpec, *, key: str | None) -> None:
        self._base_url, url = spec.base_url, urlsplit(spec.base_url or "")
        loopback = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
        try:
            self._client = _OpenAI(
                base_url=spec.base_url,
                api_key="replaced",
                max_retries=0,
                # A proxy's loopback is not ours.
                http_client=_Http(key=key, trust_env=not loopback),
            )
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            raise QAPipelineError(
                f"cannot set up a connection to {spec.base_url} ({type(error).__name__}); check "
                "base_url, and the proxy and certificate variables"
            ) from None

    async def complete(self, body: object, *, seconds: float) -> httpx2.Response:
        """Raises `TimeoutError` or `ConnectionError` when there is no response."""
        try:
            async with asyncio.timeout(seconds):
                url = f"{self._base_url}/chat/completions"
                return await self._client.post(url, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            return error.response
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise ConnectionError(_cause(error)) from None

    async def ping(self, *, seconds: float) -> None:
        """Ask for the list of models, which costs nothing. Any status will do."""
        try:
            async with asyncio.timeout(seconds):
                await self._client.get(f"{self._base_url}/models", cast_to=httpx2.Response)
        except openai.APIStatusError:
            pass
        except openai.APITimeoutError:
            raise TimeoutError from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise ConnectionError(_cause(error)) from None

    async def close(self) -> None:
        await self._client.close()


def _cause(error: Exception) -> str:
    cause = error.__cause__ or error
    return str(cause) or type(cause).__name__
