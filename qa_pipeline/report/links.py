"""Web links to reports, which `ui` serves: a browser follows no file link from a web page."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock, Thread
from urllib.parse import urlsplit

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hosts import is_own_host
from qa_pipeline.core.text import visible
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.runs.archive import REPORT, Run

TRENDS = "trends.html"
URL_VARIABLE = "QA_PIPELINE_REPORTS_URL"
DEFAULT_URL = "http://127.0.0.1:3071"

_CLIENT_SECONDS = 30
# The trends page is also a file beside the folder runs/, and links to reports by that path.
_PATH = re.compile(rf"(?:/runs)?/([A-Za-z0-9][\w-]*)/{re.escape(REPORT)}")


def reports_url() -> str:
    return (os.environ.get(URL_VARIABLE) or DEFAULT_URL).rstrip("/")


def reports_address() -> tuple[str, int | None]:
    """The name and the port in links to reports."""
    try:
        url = urlsplit(reports_url())
        return url.hostname or "", url.port
    except ValueError as error:
        raise QAPipelineError(f"{URL_VARIABLE} is no URL; write it as {DEFAULT_URL}") from error


def report_url(run: Run) -> str:
    return f"{reports_url()}/{run.id}/{REPORT}"


def trends_url() -> str:
    return f"{reports_url()}/{TRENDS}"


@contextmanager
def serving_reports(workspace: Workspace, *, host: str, port: int) -> Iterator[int]:
    """Serve the trends and each run's report, and nothing else. Gives the bound port."""
    from qa_pipeline.report.trends import Trends

    writing, (linked_name, _) = Lock(), reports_address()

    def read(wanted: str) -> bytes:
        if wanted in ("/", f"/{TRENDS}"):
            with writing:
                return Trends(workspace).write().read_bytes()
        if found := _PATH.fullmatch(wanted):
            return (workspace.runs / found[1] / REPORT).read_bytes()
        raise FileNotFoundError(wanted)

    class Handler(BaseHTTPRequestHandler):
        timeout = _CLIENT_SECONDS

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            if not is_own_host(self.headers["Host"], host, linked_name):
                fix = f"To read reports under this name, put it in {URL_VARIABLE}"
                self.send_error(HTTPStatus.FORBIDDEN, explain=fix)
                return
            try:
                page = read(self.path.partition("?")[0])
            except QAPipelineError as error:
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, explain=visible(str(error)))
            except OSError:
                self.send_error(HTTPStatus.NOT_FOUND, "No such report in this workspace")
            else:
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Cache-Control", "no-cache")
                self.end_headers()
                self.wfile.write(page)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer((host, port), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
