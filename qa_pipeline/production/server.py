"""The service over HTTP: its routes, its bounded connections, and draining them at a signal."""

import asyncio
import ipaddress
import logging
import os
import resource
import secrets
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from types import FrameType
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import ClientDisconnect
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from qa_pipeline.answering.log import Flag, RequestRecord
from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hosts import is_own_host
from qa_pipeline.core.records import Frozen, optional
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.production.service import Refusal, Service
from qa_pipeline.readers import base
from qa_pipeline.readers.contract import Answer

BODY_SECONDS = 30.0
# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
BACKLOG, ACCEPTED_AT_ONCE, WANTED_FILES = 2048, 16, 16_384
# uvicorn would queue every request that a client sends ahead of its responses.
MAX_PIPELINED = 128
# For logs and models, and for the few turns of the loop between accepting and dropping.
_SPARE_FILES = 64 + 4 * ACCEPTED_AT_ONCE

_Text = Annotated[str, Field(pattern=r"\S")]

logger = logging.getLogger(__name__)


class Question(Frozen):
    """A question, and the passage to answer it from."""

    passage: _Text = Field(examples=["The ferry to Inchmore leaves at 7:40."])
    question: _Text = Field(examples=["When does the ferry leave?"])


class QuestionAlone(Question):
    """A question. The release in service needs no passage."""

    passage: _Text = ""


class _Traced(Frozen):
    request_id: str = Field(description="Names the request in the log.")
    release: str
    release_version: str


class Answered(_Traced, Answer):
    """A reply that met the output contract. `decline` has an abstention's own words, to show."""

    outcome: Literal["answered", "abstained"]
    flags: tuple[Flag, ...] = Field(description="What was cut short, if anything.")
    # From a release that reports them.
    retrieved: tuple[Retrieved, ...] | None = optional()
    citations: tuple[str, ...] | None = optional()
    decline: str | None = optional()


class Fallback(_Traced):
    """No valid reply. This says nothing of whether the passage has an answer."""

    answer: None
    evidence_span: None
    outcome: Literal["schema_failure", "error"]
    error: str


class Refused(Frozen):
    """A request that was turned away."""

    error: str


class Readiness(Frozen):
    ready: bool
    release: str
    release_version: str
    problem: str | None = Field(
        description="Why the service is not ready, or why it still serves an earlier release."
    )


_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_ANSWER_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": Answered, "description": "An answer, or an abstention."},
    401: {"model": Refused, "description": "The bearer token is missing or wrong."},
    413: {"model": Refused, "description": "The body is over `service.max_body_bytes`."},
    422: {"model": Refused, "description": "The body is malformed."},
    500: {"model": Refused, "description": "The request could not be logged."},
    502: {"model": Fallback, "description": "The fallback: the release gave no valid reply."},
    503: {"model": Refused, "description": "The queue is full; wait for `Retry-After` seconds."},
}

_bearer = HTTPBearer(auto_error=False)


def create_app(service: Service, *, token: str | None, host: str) -> FastAPI:
    """With no `token`, it trusts whoever calls it by `host` or a loopback name."""
    app = FastAPI(
        title="qa-pipeline",
        summary="Answers a question from a passage with the production release.",
        version=version("qa-pipeline"),
        redoc_url=None,
    )

    async def distrust(request: Request) -> str | None:
        """What the caller must do to be trusted, if anything."""
        if token is None:
            own = is_own_host(request.headers.get("host"), host)
            return None if own else "call the service at 127.0.0.1, or give it a bearer token"
        given = await _bearer(request)
        if given and secrets.compare_digest(given.credentials.encode(), token.encode()):
            return None
        return 'send the service\'s token, as "Authorization: Bearer TOKEN"'

    async def require_trust(request: Request) -> None:
        if fix := await distrust(request):
            raise Refusal(401, fix)

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> Response:
        service.refused(refusal.status)
        return _json(Refused(error=str(refusal)), refusal.status, _HEADERS.get(refusal.status))

    taken = Question if service.current.needs_passage else QuestionAlone
    body = {"application/json": {"schema": taken.model_json_schema()}}

    @app.post(
        "/v1/answer",
        responses=_ANSWER_RESPONSES,
        openapi_extra={
            "requestBody": {"required": True, "content": body},
            "security": [{_bearer.scheme_name: []}],
        },
    )
    async def answer(request: Request) -> Response:
        """Answer a question from a passage, or abstain when the passage has no answer."""
        # Not a dependency, as FastAPI takes longer to resolve one than to route the request.
        await require_trust(request)
        body = await _read_json(request, service.settings.max_body_bytes)
        # Nothing is awaited from here to the answer's start, so no promotion comes between.
        asked = _question_in(body, alone=not service.current.needs_passage)
        return _response(await service.answer(base.Request(asked.passage, asked.question)))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz", responses={200: {"model": Readiness}, 503: {"model": Readiness}})
    async def readiness(request: Request) -> Response:
        """Whether a request would be taken now, and by which release."""
        release, problem = service.current.release, service.problem
        if problem and await distrust(request):
            problem = "the production release will not load; send the token to see why"
        named = {"release": release.name, "release_version": release.version}
        obstacle = service.not_ready()
        state = Readiness(ready=not obstacle, problem=obstacle or problem, **named)
        return _json(state, 503 if obstacle else 200)

    @app.get("/metrics", response_class=Response, dependencies=[Depends(_bearer)])
    async def metrics(request: Request) -> Response:
        """Figures by release, in Prometheus's text format."""
        await require_trust(request)
        text = generate_latest(service.metrics.registry)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


def _json(message: BaseModel, status: int, headers: dict[str, str] | None = None) -> Response:
    return Response(message.model_dump_json(), status, headers, "application/json")


def _response(record: RequestRecord) -> Response:
    fields, valid = vars(record), record.outcome in ("answered", "abstained")
    kind: type[BaseModel] = Answered
    if not valid:
        # The failure's own message may name the endpoint, which is not the client's business.
        cause = "the model's reply did not meet the output contract, even after a retry"
        cause = f"the model gave no reply ({record.failure.code})" if record.failure else cause
        kind, fields = Fallback, fields | {"error": f"{cause}; this is not an abstention"}
    message = kind.model_validate({name: fields[name] for name in kind.model_fields})
    return _json(message, 200 if valid else 502, {"X-Request-ID": record.request_id})


def _question_in(body: bytes, *, alone: bool) -> Question:
    try:
        return (QuestionAlone if alone else Question).model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{str(part)[:40]}: " for part in first["loc"])
        keys = '"question"' if alone else '"passage" and "question"'
        fix = f"send a JSON object with text under {keys}"
        raise Refusal(422, f"{place}{first['msg']}; {fix}") from None


async def _read_json(request: Request, limit: int) -> bytes:
    """Read here, because FastAPI would take in the whole body before the token and the size."""
    too_large = f"the body is over the limit of {limit:,} bytes; send a shorter passage"
    if int(request.headers.get("content-length", 0)) > limit:
        raise Refusal(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise Refusal(413, too_large)
    except (ClientDisconnect, TimeoutError):
        raise Refusal(422, "the body never arrived whole; send it again") from None
    # Any web page may post other types to a loopback port without the browser asking first.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise Refusal(422, 'send JSON, with the header "Content-Type: application/json"')
    return bytes(body).removeprefix(b"\xef\xbb\xbf")


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        host, port = listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self._listener])
        # asyncio has one setting for the queue's length and for how many it accepts in one turn.
        self._listener.listen(BACKLOG)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would close a connection whose request is still unread, taking it for idle."""
        # Each turn of the loop accepts some that are waiting, and it takes a few more to read them.
        for _ in range(2 * BACKLOG // ACCEPTED_AT_ONCE):
            await asyncio.sleep(0)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn would raise the signal again after draining, before the log had been closed."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True


@asynccontextmanager
async def listening(workspace: Workspace, *, host: str, port: int) -> AsyncIterator[Server]:
    """A server with the production release loaded. Port 0 takes any free one."""
    policy = load_policy(workspace.policy_file)
    variable = policy.service.token_env
    token = os.environ.get(variable, "").strip() or None
    if not all("!" <= character <= "~" for character in token or ""):
        fix = "use ASCII letters, digits and punctuation"
        raise QAPipelineError(f"{variable} cannot be sent in a header; {fix}")
    # Bound before the release loads, so that a taken port is reported at once.
    with _bind(host, port, token=token, variable=variable) as listener:
        async with Service.open(workspace, policy) as service:
            config = uvicorn.Config(
                create_app(service, token=token, host=host),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                http=_bounded_protocol(),
                backlog=ACCEPTED_AT_ONCE,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=round(policy.service.timeout_seconds + BODY_SECONDS) + 5,
            )
            server = Server(config, listener)
            listener.listen(BACKLOG)
            logger.info("serving %s at %s", service.current.release.key, server.url)
            yield server


def serve(workspace: Workspace, *, host: str, port: int) -> None:
    """Answer until SIGTERM or an interrupt, and then finish the requests that are under way."""

    async def run() -> None:
        async with listening(workspace, host=host, port=port) as server:
            await server.serve()

    asyncio.run(run())
    logger.info("stopped")


def _bind(host: str, port: int, *, token: str | None, variable: str) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP)
    except (OSError, UnicodeError) as error:
        raise QAPipelineError(f'"{host}" is no known address; check --host') from error
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if token is None and not ipaddress.ip_address(address[0]).is_loopback:
        raise QAPipelineError(
            f"{host} can be reached from other machines, so it needs a bearer token; set "
            f"{variable}, or leave out --host"
        )
    # asyncio turns Nagle's algorithm, and its 40 ms delays, off only where the protocol is named.
    listener = socket.socket(family, kind, protocol)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        problem = f"cannot listen on {host}, port {port}: {error.strerror}"
        raise QAPipelineError(f"{problem}; choose another --port or --host") from error
    return listener


def _bounded_protocol() -> type[asyncio.Protocol]:
    """HTTP that drops a client which keeps it waiting too long, or longest when room runs out.

    uvicorn times no connection before its first response, and at its limit it refuses newcomers.
    """
    # A request may need a second file, for its call to an endpoint.
    limit = max((_raise_file_limit() - _SPARE_FILES) // 2, ACCEPTED_AT_ONCE)
    # The connections whose next step is the client's, in the order that they began to wait.
    waiting: dict[Any, asyncio.TimerHandle] = {}

    class Bounded(HttpToolsProtocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._wait_for_client(True)
            if len(self.connections) > limit:
                next(iter(waiting))._drop()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            self._wait_for_client(False)

        def on_message_complete(self) -> None:
            super().on_message_complete()
            if len(self.pipeline) > MAX_PIPELINED:
                self.pipeline.clear()
                self._drop()
            elif not (self.cycle.response_complete or self.flow.write_paused or self.pipeline):
                self._wait_for_client(False)

        def on_response_complete(self) -> None:
            self._wait_for_client(True)
            super().on_response_complete()

        def _wait_for_client(self, waits: bool) -> None:
            if timer := waiting.pop(self, None):
                timer.cancel()
            if waits and self in self.connections:
                waiting[self] = self.loop.call_later(KEEP_ALIVE_SECONDS + BODY_SECONDS, self._drop)

        def _drop(self) -> None:
            self.connections.discard(self)
            self._wait_for_client(False)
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
