"""A workspace with a production release, and the service running on it."""

import asyncio
import queue
import re
import subprocess
import threading
import time
from contextlib import contextmanager

import httpx2
import yaml

from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.production.log import ServiceFolders, read_day
from qa_pipeline.production.server import listening
from qa_pipeline.release.history import HistoryEntry, append_history
from qa_pipeline.release.spec import Release, ReleaseSpec
from tests.support.cli import command

PASSAGE = "The ferry to Inchmore leaves at 7:40 from the north pier."
QUESTION = "When does the ferry leave?"
BODY = {"passage": PASSAGE, "question": QUESTION}


def set_policy(folder, **policy):
    (folder / "gate.yaml").write_text(yaml.safe_dump({"format_version": 1, **policy}))
    return Workspace.at(folder)


def endpoint_release(url, name="first", **changes):
    """Its model has its name, so that a script can tell which release is calling."""
    spec = {
        "reader": "endpoint",
        "model": name,
        "base_url": url,
        "prompt": {"version": "v1", "user": "{passage}\n\n{question}"},
        "price": {"input_per_million": 1, "output_per_million": 10},
        "max_attempts": 1,
    }
    return Release.of(name, ReleaseSpec.model_validate(spec | changes))


def put_in_production(workspace, release, *, action="promote", when=None):
    entry = HistoryEntry(action=action, release=release, who="a test", when=when or now())
    append_history(workspace, entry)


def logged(workspace):
    days = ServiceFolders(workspace).logged_days()
    return [record for day in days for record in read_day(workspace, day)]


def stored_bytes(workspace):
    return b"".join(path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def client_of(url):
    return httpx2.Client(base_url=url, timeout=120, trust_env=False, verify=False)


@contextmanager
def serving(workspace):
    """The real server on a free loopback port, in a thread. Yields a client of it."""
    started = queue.Queue()

    async def run():
        try:
            async with listening(workspace, host="127.0.0.1", port=0) as server:
                started.put(server)
                await server.serve()
        except Exception as error:
            started.put(error)

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    if isinstance(server := started.get(timeout=300), Exception):
        raise server
    try:
        with client_of(server.url) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join(60)
    assert not thread.is_alive(), "the service did not stop"
    if not started.empty():
        raise started.get()


@contextmanager
def serve_command(workspace, **options):
    """`qa-pipeline serve` in a process of its own. Yields the process and its URL."""
    output = workspace.root / "serve.err"
    with output.open("w") as errors:
        process = subprocess.Popen(
            command("serve", "--port", 0), cwd=workspace.root, stderr=errors, **options
        )

    def url():
        assert process.poll() is None, output.read_text()
        return re.search(r"^serving .* at (http://\S+)\n", output.read_text(), re.MULTILINE)

    try:
        yield process, eventually(url, 120)[1]
    finally:
        process.kill()
        process.wait()
