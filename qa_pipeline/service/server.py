"""Listening for requests, and draining them at a signal."""

import asyncio
import ipaddress
import logging
import os
import select
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from types import FrameType

import uvicorn

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.service.api import BODY_SECONDS, create_app
from qa_pipeline.service.connections import ACCEPTED_AT_ONCE, bounded_protocol
from qa_pipeline.service.loop import catch_up, new_loop
from qa_pipeline.service.responder import responding

BACKLOG = 2048
# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75

logger = logging.getLogger(__name__)


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        host, port = listener.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    async def serve_until_stopped(self) -> None:
        await self.serve([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio has one setting for the queue's length and for how many it accepts in one turn.
        self._listener.listen(BACKLOG)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn would close a connection whose request is still unread, taking it for idle."""
        for _ in range(BACKLOG // ACCEPTED_AT_ONCE):
            await catch_up()  # Accepts some of the connections that are waiting.
            if not select.select([self._listener], [], [], 0)[0]:
                break
        await catch_up()  # Reads their requests.
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn would raise the signal again after draining, before the log had been closed."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True


@asynccontextmanager
async def listening(workspace: Workspace, *, host: str, port: int) -> AsyncIterator[Server]:
    """A server with the production release loaded. Port 0 takes any free one."""
    policy = load_policy(workspace.policy_file)
    token = _token(policy.service.token_env)
    # Bound before the release loads, so that a taken port is reported at once.
    with _bind(host, port, token=token, variable=policy.service.token_env) as listener:
        async with responding(workspace, policy) as responder:
            config = uvicorn.Config(
                create_app(responder, token=token),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=False,
                http=bounded_protocol(client_seconds=KEEP_ALIVE_SECONDS + BODY_SECONDS),
                backlog=ACCEPTED_AT_ONCE,
                timeout_keep_alive=KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=round(policy.service.timeout_seconds + BODY_SECONDS) + 5,
            )
            server = Server(config, listener)
            listener.listen(BACKLOG)
            logger.info("serving %s at %s", responder.production.current.release.key, server.url)
            yield server


def serve(workspace: Workspace, *, host: str, port: int) -> None:
    """Answer until SIGTERM or an interrupt, and then finish the requests that are under way."""

    async def run() -> None:
        async with listening(workspace, host=host, port=port) as server:
            await server.serve_until_stopped()

    with asyncio.Runner(loop_factory=new_loop) as runner:
        runner.run(run())
    logger.info("stopped")


def _token(variable: str) -> str | None:
    token = os.environ.get(variable, "").strip()
    if not all("!" <= character <= "~" for character in token):
        raise QAPipelineError(
            f"{variable} cannot be sent in a header; use ASCII letters, digits and punctuation"
        )
    return token or None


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
        raise QAPipelineError(
            f"cannot listen on {host}, port {port}: {error.strerror}; choose another --port or "
            "--host"
        ) from error
    return listener
