"""The review page and its routes, on loopback and for whoever has the link."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import AfterValidator, BaseModel, Field

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hosts import is_own_host
from qa_pipeline.core.text import one_line
from qa_pipeline.review.live import AcceptanceReview, LiveReview, Verdict

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Tab(BaseModel):
    tab: str = Field(min_length=1, max_length=64)


class _Asked(_Tab):
    reviewer: Annotated[str, Field(pattern=r"\S", max_length=200), AfterValidator(one_line)]
    id: str = ""
    verdict: Verdict = "skip"
    # The right answer. It is empty where there is none.
    correction: str | None = None
    reason: str = ""


class Page:
    """Listening from now on. Port 0 takes any free one."""

    def __init__(self, port: int) -> None:
        try:
            self._listener = socket.create_server((HOST, port))
        except OSError as error:
            raise QAPipelineError(
                f"cannot listen on port {port}: {error.strerror}; choose another --port"
            ) from error
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.token = secrets.token_urlsafe(16)
        # A browser sends no fragment on, so the token is in no log and no referrer.
        self.url = f"http://{HOST}:{self._listener.getsockname()[1]}/#{self.token}"
        self._server: uvicorn.Server | None = None

    def serve(self, app: FastAPI) -> None:
        """Until an interrupt, or `stop`."""
        quiet: dict[str, Any] = {"log_config": None, "access_log": False, "server_header": False}
        config = uvicorn.Config(app, lifespan="off", ws="none", log_level="warning", **quiet)
        self._server = uvicorn.Server(config)
        self._server.run([self._listener])

    def stop(self) -> None:
        if self._server:
            self._server.should_exit = True


def create_app(review: LiveReview, *, token: str, reviewer: str) -> FastAPI:
    """`reviewer` is the name that the page suggests."""
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        refusal = _refusal(request, token)
        response = JSONResponse({"error": refusal}, 403) if refusal else await answer(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(QAPipelineError)
    def failed(_: Request, error: QAPipelineError) -> Response:
        return JSONResponse({"error": str(error)}, 409)

    @app.post("/api/progress")
    def progress(asked: _Tab) -> dict[str, Any]:
        review.claim(asked.tab)
        found = review.progress()
        command = found["ending"] and review.command
        return found | {"reviewer": reviewer, "kind": review.kind, "command": command}

    @app.post("/api/row")
    def offer(asked: _Asked) -> dict[str, Any]:
        return review.offer(asked.tab, asked.reviewer, asked.id)

    @app.post("/api/label")
    def label(said: _Asked) -> dict[str, Any]:
        review.judge(said.reviewer, said.id, said.verdict, said.correction)
        return review.offer(said.tab, said.reviewer)

    if isinstance(review, AcceptanceReview):

        @app.post("/api/accept")
        def accept(said: _Asked) -> dict[str, Any]:
            review.accept(said.reviewer, said.reason)
            return review.offer(said.tab, said.reviewer)

    @app.post("/api/leave")
    def leave(asked: _Tab) -> None:
        review.claim(asked.tab, ())

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("templates"), html=True))
    return app


def _refusal(request: Request, token: str) -> str | None:
    host = request.headers.get("host", "")
    if not is_own_host(host):
        return "This page answers only at 127.0.0.1 or localhost; forward its port to your device."
    if request.headers.get("origin") not in (None, f"http://{host}"):
        return "Another page may not use this one."
    given = request.headers.get("authorization", "").encode()
    # Only the page's own files can be fetched, and they hold nothing of a review.
    if request.method == "GET" or secrets.compare_digest(given, f"Bearer {token}".encode()):
        return None
    return "This link is incomplete or out of date. Open the one that the command printed."
