"""The reader for any OpenAI-compatible server: its requests, and what its responses mean."""

import asyncio
import json
import re
from collections.abc import Collection
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import httpx2
import openai

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import (
    DEFAULT_RUNTIME,
    Attempt,
    Failure,
    Reader,
    Request,
    Runtime,
    cut_passage,
    render,
)
from qa_pipeline.readers.contract import json_schema
from qa_pipeline.readers.remote.streams import FILTERED, plain_reason
from qa_pipeline.readers.remote.templates import Templates, key_in
from qa_pipeline.readers.remote.transport import (
    NO_CREDIT,
    Problem,
    Response,
    Transport,
    denied,
    failure_of,
    quoted,
)
from qa_pipeline.readers.reported import at
from qa_pipeline.release.secrets import fill_parameters
from qa_pipeline.release.spec import Release, ReleaseSpec

# No server's context is smaller, so a lower count is not a sign of truncation.
_SMALLEST_CONTEXT = 500
# Each API's path, and its name for the messages.
_APIS = {"chat": ("chat/completions", "messages"), "responses": ("responses", "input")}
_REVISION_HEADERS = ("x-model-revision", "x-model-version", "x-revision", "x-repo-commit")

# For a day's quota, Gemini still asks for a wait of seconds.
_SPENT = re.compile(
    r"insufficient.(quota|credits|balance)|credit balance|quotaid\W+\w*perday"
    r"|budget.?exceeded|exceeded.?budget|budget has been exceeded"
)
_BAD_KEY = re.compile(r"invalid.api.key|api.key (is )?(not valid|invalid)|authentication_error")
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such) model|server is pinned to|not_found_error.*model:"
    r"|model.{0,200}(not found|does not exist|is not (supported|available)"
    r"|no longer (available|supported|served)|(been|was|is) (deprecated|retired)"
    r"|decommissioned|discontinued|shut down|end of (its )?life)"
)
_PARAMETER = re.compile(r"parameter|argument|(unknown|unexpected) field|extra.(inputs|forbidden)")
_LABELS = ("code", "type", "param", "details", "innererror.code", "metadata.error_type")
_PARAMETER_FIXES = {
    "max_tokens": "lower max_output_tokens, or set max_tokens_name: max_completion_tokens",
    "max_completion_tokens": "lower max_output_tokens, or set max_tokens_name: max_tokens",
    "response_format": "set structured_output: false",
    "text": "set structured_output: false",
}


def open_release(workspace: Workspace, release: Release, runtime: Runtime) -> Reader:
    spec = release.spec
    if spec.tokenizer and (path := workspace.root / spec.tokenizer).exists():
        spec = spec.model_copy(update={"tokenizer": str(path)})
    return EndpointReader(spec, runtime)


class EndpointReader:
    def __init__(self, spec: ReleaseSpec, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        headers = {}
        if spec.api_key_env:
            otherwise = ", or remove api_key_env from the release if the server needs no key"
            key = key_in(spec.api_key_env, spec.base_url, otherwise=otherwise)
            headers["Authorization"] = f"Bearer {key}"
        templates, (base, mark, query) = Templates(spec), str(spec.base_url).partition("?")
        self._url, probe_url = (
            templates.url(f"{base.rstrip('/')}/{path}{mark}{query}")
            for path in (_APIS[spec.api][0], "models")
        )
        self._spec, self._settings = spec, _settings(spec)
        self._tokenizer = spec.tokenizer and spec.context_budget and _tokenizer(spec.tokenizer)
        headers |= templates.headers()
        self._transport = Transport(spec, runtime, probe_url=probe_url, headers=headers)
        self.capacity, self._client = self._transport.capacity, _OpenAI(self._transport, base)
        self._starting = asyncio.Lock()

    async def call(self, request: Request) -> list[Attempt]:
        spec = self._spec
        assert spec.prompt is not None
        passage = cut_passage(request.passage, self._tokenizer, spec.context_budget)
        messages = _without_empty_replies(render(spec.prompt, request, passage=passage))
        body = {"model": spec.model, _APIS[spec.api][1]: messages, **self._settings}
        # Calls that come together start in turn, or none is sent until all have been prepared.
        async with self._starting:
            await asyncio.sleep(0)
        exchange = partial(self._client.exchange, self._url, body)
        attempts = await self._transport.send(exchange, partial(read_reply, spec, self._settings))
        words = sum(len(message["content"].split()) for message in messages)
        # Ollama drops what does not fit its context. Only the count shows it, as a word is at
        # least a token.
        return [
            each.model_copy(update={"passage_truncated": True})
            if passage != request.passage
            or _SMALLEST_CONTEXT <= (each.input_tokens or 0) < 0.9 * words
            else each
            for each in attempts
        ]

    async def close(self) -> None:
        await self._transport.close()


class _Through(httpx2.AsyncClient):
    """Hands the package's requests to the transport, which has the connections."""

    def __init__(self, transport: Transport) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport())
        self._fetch = transport.fetch

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        status, headers, content = await self._fetch(str(request.url), request.content)
        raw = [(k.encode(), v.encode(errors="surrogateescape")) for k, v in headers.items()]
        (decoded := httpx2.Headers(raw)).pop("content-encoding", None)
        return httpx2.Response(status, headers=decoded, content=content, request=request)


class _OpenAI(openai.AsyncOpenAI):
    """A client that sends the transport's headers alone, and leaves all limits to the transport.

    The usual one adds a key, an organisation, a project and headers from `OPENAI_*` variables.
    """

    def __init__(self, transport: Transport, base_url: str) -> None:
        super().__init__(
            api_key="unused",
            admin_api_key="",
            base_url=base_url,
            max_retries=0,
            timeout=None,
            http_client=_Through(transport),
        )

    async def exchange(self, url: str, body: dict[str, Any]) -> Response:
        """The raw response, since compatible servers stray from the package's types."""
        try:
            response = await self.post(url, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise ConnectionError(str(error.__cause__ or error)) from None
        return Response(response.status_code, response.headers, response.content)


def _without_empty_replies(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """Mistral rejects an empty assistant message, and many templates two user messages in a row."""
    kept = [each for each in messages if each["role"] != "assistant" or each["content"].strip()]
    if kept == messages:
        return messages
    return [
        {"role": role, "content": "\n\n".join(each["content"] for each in run)}
        for role, run in groupby(kept, key=lambda each: each["role"])
    ]


def _settings(spec: ReleaseSpec) -> dict[str, Any]:
    """What a request holds besides the model and the messages. What is unset is not sent."""
    given, responses = spec.parameters, spec.api == "responses"
    named: dict[str, Any] = {
        "temperature": given.temperature,
        "top_p": given.top_p,
        "top_k": given.top_k,
        "seed": given.seed,
        "max_output_tokens" if responses else spec.max_tokens_name: given.max_output_tokens,
    }
    if spec.structured_output:
        schema = {"name": "answer", "strict": True, "schema": json_schema()}
        if responses:
            named["text"] = {"format": {"type": "json_schema", **schema}}
        else:
            named["response_format"] = {"type": "json_schema", "json_schema": schema}
    settings = {name: value for name, value in named.items() if value is not None}
    for name, value in given.extra_body.items():
        if name in ("model", _APIS[spec.api][1], *settings) or (name == "stream" and value):
            raise QAPipelineError(
                f'"{name}" under parameters.extra_body would override what the release sends; '
                "remove it"
            )
    extra: dict[str, Any] = fill_parameters(given.extra_body, needed_by=spec.base_url)
    # The Responses API keeps what it is sent unless it is told not to, and chat completions do not.
    return ({"store": False} if responses else {}) | settings | extra


def _tokenizer(name: str) -> Any:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    path, (model, _, revision) = Path(name), name.partition("@")
    try:
        if not (path.exists() or path.is_absolute() or path.suffix == ".json"):
            path = Path(hf_hub_download(model, "tokenizer.json", revision=revision or None))
        tokenizer = Tokenizer.from_file(str(path / "tokenizer.json" if path.is_dir() else path))
    except Exception as error:  # tokenizers raises nothing narrower.
        cause = str(error).strip().partition("\n")[0]
        raise QAPipelineError(
            f'cannot load the tokenizer "{name}" ({cause}); name a tokenizer.json, a folder that '
            "holds one, or a Hugging Face model that has one"
        ) from error
    # A tokenizer file can ask for either, and both would falsify the count.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def read_reply(spec: ReleaseSpec, settings: Collection[str], response: Response) -> Attempt:
    """`settings` are the names that the request carries besides the model and the messages."""
    status, headers, content = response
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = None
    if isinstance(body, list) and at(body, 0, "error"):
        body = body[0]
    if spec.api == "responses" and isinstance(at(body, "output"), list):
        body = _as_completion(body)
    choice = at(body, "choices", 0)
    message = at(choice, "message")
    error = at(body, "error") or at(choice, "error")
    given, tokens = _text(at(choice, "finish_reason")), _tokens(body, spec.api)
    finish_reason = plain_reason(f"{given} {at(choice, 'native_finish_reason')}", body) or given
    if status != 200 or error or given == "error" or not isinstance(message, dict):
        if finish_reason == "content_filter":
            return Attempt(failure=FILTERED, **tokens)
        return Attempt(failure=_failure(spec, settings, response, error or body), **tokens)
    revision = next((headers[name] for name in _REVISION_HEADERS if name in headers), None)
    return Attempt(
        text=_text(_joined(message.get("content"))),
        finish_reason=finish_reason,
        refusal=_text(message.get("refusal")) or None,
        served_model=_text(body.get("model")) or None,
        fingerprint=_text(body.get("system_fingerprint")) or None,
        served_revision=revision or None,
        **tokens,
    )


def _failure(
    spec: ReleaseSpec, settings: Collection[str], response: Response, error: Any
) -> Failure:
    status = response.status
    words = error if isinstance(error, str) else at(error, "message") or at(error, "detail")
    if not isinstance(words, str):
        words = response.content.decode(errors="replace")
    if raw := at(error, "metadata", "raw"):  # What OpenRouter's own provider said.
        words += f": {raw}"
    said = f"HTTP {status}: {quoted(words) or 'no message'}"
    labels = [str(at(error, *path.split(".")) or "") for path in _LABELS]
    # A success that is no completion may hold anything, the passage included.
    explained = status != 200 or any(labels) or isinstance(error, str) or at(error, "message")
    clues = " ".join(["code:", *labels, words[:2000]]).lower() if explained else ""
    if status == 200 and re.fullmatch(r"[45]\d\d", labels[0]):
        status = int(labels[0])  # Some gateways wrap another server's status.
    failure = failure_of(spec, status, said, clues, _problem(spec, settings, status, clues))
    if failure.code == "rate_limited" and "request too large" in clues:
        # OpenAI's answer to one request that is over the whole limit; waiting cannot help.
        return failure.model_copy(update={"code": "rejected"})
    return failure


def _problem(
    spec: ReleaseSpec, settings: Collection[str], status: int, clues: str
) -> Problem | None:
    refused = status in (200, 400, 404, 410, 422)
    if _SPENT.search(clues):
        return NO_CREDIT
    if status == 401 or (refused and _BAD_KEY.search(clues)):
        return denied(spec, otherwise="name the variable of its key under api_key_env")
    if status in (403, 407):
        return "forbids the request", "check what the key and this network may use"
    for name in settings if status in (400, 422) else ():
        word = r"text\.format" if name == "text" else re.escape(name.lower())
        if re.search(rf"\b{word}\b", clues):
            fix = _PARAMETER_FIXES.get(name, "change or remove it in the release")
            return f'rejected the parameter "{name}"', fix
    if refused and _NO_MODEL.search(clues):
        return f'has no model "{spec.model}", which is misspelt or retired', "correct `model`"
    if status in (404, 405):
        api = "Responses API" if spec.api == "responses" else "chat completions"
        return f"has no {api}", "check `model` and `api`, and that base_url ends in /v1"
    if status in (400, 422) and _PARAMETER.search(clues):
        return "rejected a parameter", "change it in the release"
    return None


def _as_completion(response: dict[str, Any]) -> dict[str, Any]:
    """A reply of the Responses API, as chat completions would have put it."""
    contents = (at(item, "content") for item in response["output"] if _is_answer(item))
    parts = [part for content in contents if isinstance(content, list) for part in content]
    message = {
        "content": _joined(parts, "output_text"),
        "refusal": next(filter(None, (at(part, "refusal") for part in parts)), None),
    }
    status = response.get("status")
    if status == "incomplete":
        reason = plain_reason(at(response, "incomplete_details", "reason")) or "length"
    else:
        reason = "stop" if status in ("completed", None) else "error"
    return response | {"choices": [{"message": message, "finish_reason": reason}]}


def _is_answer(item: Any) -> bool:
    """The output also lists reasoning, tool calls, and what the model says on its way."""
    return bool(at(item, "type") == "message" and at(item, "phase") != "commentary")


def _tokens(body: Any, api: str) -> dict[str, Any]:
    usage = at(body, "usage")
    read, written = ("input", "output") if api == "responses" else ("prompt", "completion")
    counts = {
        "input_tokens": at(usage, f"{read}_tokens"),
        "output_tokens": at(usage, f"{written}_tokens"),
        "total": at(usage, "total_tokens"),
        "cached_tokens": at(usage, f"{read}_tokens_details", "cached_tokens"),
        "reasoning_tokens": at(usage, f"{written}_tokens_details", "reasoning_tokens"),
    }
    known = {name: n for name, n in counts.items() if type(n) in (int, float) and 0 <= n < 2**40}
    # Gemini counts thinking, which is billed as output, in the total alone.
    total, shown = known.pop("total", 0), known.get("output_tokens", 0)
    if (unseen := total - known.get("input_tokens", total) - shown) > 0:
        if "output_tokens" in known:
            known.setdefault("reasoning_tokens", unseen)
        known["output_tokens"] = shown + unseen
    # No prompt is empty: a server that says so is not counting.
    return {} if known.get("input_tokens") == 0 else {name: int(n) for name, n in known.items()}


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _joined(content: Any, kind: str = "text") -> Any:
    """Some servers send the content as a list of typed parts."""
    if not isinstance(content, list):
        return content
    parts = (at(part, "text") for part in content if at(part, "type") == kind)
    return "".join(part for part in parts if isinstance(part, str))
