"""The reader for a user's own function, which runs in a worker process.

A process of its own is what lets two versions of one module run in one gate, whatever this
interpreter has imported, and what lets a hung or crashing function be survived.
"""

import asyncio
import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import as_messages
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import TOO_LARGE, Attempt, Failure, Request, Runtime, timed_out
from qa_pipeline.readers.contract import span_reply
from qa_pipeline.readers.flow import Flow, Try, retry_after
from qa_pipeline.readers.python.process import Argument, Worker, WorkerEnded
from qa_pipeline.readers.python.worker import Message
from qa_pipeline.readers.reported import as_citations, as_count, as_retrieved
from qa_pipeline.release.code import Code, find_code
from qa_pipeline.release.secrets import fill_parameters
from qa_pipeline.release.spec import FOLDER_REVISION, Release

_RESTARTS_FOR_EDITS = 3
_QUESTION_NAMES = ("question", "query", "q", "prompt", "message")
_OUTAGE = "unavailable"

_OUTAGE_STATUSES = {429, 502, 503, 504, 529}
# By name, as the libraries are the function's: ours, Python's and requests', httpx's, openai's.
_OUTAGE_CLASSES = {"OutageError", "ConnectionError", "gaierror"}
_OUTAGE_CLASSES |= {"ConnectError", "ConnectTimeout", "APIConnectionError"}
_REPORTED: dict[str, Callable[[Any], Any]] = {
    "retrieved": as_retrieved,
    "citations": as_citations,
    "input_tokens": as_count,
    "output_tokens": as_count,
}


class PythonReader:
    """If the workspace's code is not the release's, its commit is exported."""

    def __init__(self, workspace: Workspace, release: Release, runtime: Runtime) -> None:
        self._workspace, self._commit, self._spec = workspace, release.commit, release.spec
        spec, revision = release.spec, FOLDER_REVISION + self._current_code().digest
        self._flow = Flow(spec, runtime, name=str(spec.target), is_lost=lambda f: f.code == _OUTAGE)
        self.capacity = self._flow.capacity
        self._spec = spec.model_copy(update={"revision": revision, "concurrency": self.capacity})
        given = spec.parameters.model_dump(exclude_defaults=True)
        self._parameters = fill_parameters(given, needed_by=spec.target)
        self._workers: list[Worker] = []
        self._starting: asyncio.Task[Worker] | None = None

    async def needs_passage(self) -> bool:
        """This imports the function, and does not call it."""
        arguments = (await self._worker()).arguments
        return Signature(self._spec.target, self._parameters, arguments).needs_passage

    async def call(self, request: Request) -> list[Attempt]:
        return await self._flow.call(partial(self._try, request))

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        await asyncio.gather(*(worker.close() for worker in self._workers))

    async def _try(self, request: Request) -> Try:
        """Run the request on files that nobody wrote to meanwhile. Any other result is dropped."""
        for _ in range(_RESTARTS_FOR_EDITS):
            worker = await self._worker()
            takes = Signature(self._spec.target, self._parameters, worker.arguments)
            try:
                made = await self._run(worker, takes, request)
            except QAPipelineError:
                if not worker.code.touched(outside=True):
                    raise
                continue
            if not worker.code.touched():
                given = {"passage": takes.takes_passage, "history": takes.takes_history}
                return made._replace(attempt=made.attempt.given(request, **given))
        raise QAPipelineError(
            f"the files of {self._spec.target} keep being written while it runs; if it writes "
            "them itself, have git ignore them or leave them out of `files`"
        )

    async def _run(self, worker: Worker, takes: "Signature", request: Request) -> Try:
        seconds, started = self._spec.timeout_seconds, time.perf_counter()
        try:
            reply = await worker.call(**takes.call_for(request), seconds=seconds)
        except WorkerEnded as ended:
            failure = Failure(kind="release", code="crash", message=str(ended))
            latency_ms = 1000 * (time.perf_counter() - started)
            return Try(Attempt(failure=failure, latency_ms=latency_ms), went_down=True)
        except TimeoutError:
            return Try(timed_out(seconds), went_down=worker.ended)
        wait = retry_after({"retry-after": reply["retry_after"]}) if "error" in reply else None
        return Try(attempt_of(reply, needs_passage=takes.needs_passage), wait)

    async def _worker(self) -> Worker:
        while True:
            if self._workers and not (worker := self._workers[-1]).retired:
                if not worker.code.touched():
                    return worker
                worker.retire()
            if self._starting is None or self._starting.done():
                self._starting = asyncio.create_task(self._start())
            # One caller's cancellation must not stop the start that the others are waiting for.
            worker = await asyncio.shield(self._starting)
            if not worker.retired or worker.ended:
                return worker

    async def _start(self) -> Worker:
        while True:
            code = await asyncio.to_thread(self._current_code)
            strict = not (self._spec.files or self._commit)
            try:
                worker = await Worker.start(self._workspace, self._spec, code, strict=strict)
            except QAPipelineError:
                # An edit during the import can break it. If the files differ now, so will the code.
                if (await asyncio.to_thread(self._current_code)).top == code.top:
                    raise
            else:
                self._workers = [*(each for each in self._workers if not each.ended), worker]
                return worker

    def _current_code(self) -> Code:
        cache = self._workspace.state / "code"
        return find_code(self._spec, self._workspace.root, cache=cache, commit=self._commit)


class Signature:
    """`(question)`, `(passage, question)` or `(question, passage=None)`, and named arguments.

    Raises `QAPipelineError` if the function cannot take what the release has for it.
    """

    def __init__(
        self, target: str | None, parameters: dict[str, Any], arguments: Sequence[Argument]
    ) -> None:
        self._parameters = parameters
        kinds = {each.kind for each in arguments}
        places = [each for each in arguments if each.kind.startswith("POSITIONAL")]
        others = {"history", "parameters", *self._parameters}
        self.needs_passage = _takes_two(places, others, open_ended="VAR_POSITIONAL" in kinds)
        filled = places[: 1 + self.needs_passage]
        rest = [each for each in arguments if each not in filled and "VAR" not in each.kind]
        self._named = {each.name: each.required for each in rest if each.kind != "POSITIONAL_ONLY"}
        self.takes_passage = self.needs_passage or "passage" in self._named
        self.takes_history = "history" in self._named
        self._spread = {} if "parameters" in self._named else self._parameters
        given = {"history", "parameters", "passage", *self._spread} & self._named.keys()
        lacking = [each.name for each in rest if each.required and each.name not in given]
        if lacking or not (places or self.needs_passage):
            also = f', and it also needs "{lacking[0]}"' if lacking else ""
            raise QAPipelineError(
                f"{target} must be a function that takes a passage and a question, or a "
                f"question alone{also}; change the target, or the release's parameters"
            )
        if "VAR_KEYWORD" not in kinds and (unknown := sorted(self._spread.keys() - given)):
            raise QAPipelineError(
                f'{target} would not receive the parameter "{unknown[0]}"; give it an '
                'argument of that name, or one named "parameters" for all of them'
            )

    def call_for(self, request: Request) -> dict[str, Any]:
        offered = {
            "passage": request.passage,
            "history": as_messages(request.history),
            "parameters": self._parameters,
        }
        # An argument keeps its own default where there is nothing to give it.
        named = {
            name: value
            for name, value in offered.items()
            if name in self._named and (value or self._named[name])
        }
        passage = [request.passage] if self.needs_passage else []
        return {"args": [*passage, request.question], "kwargs": self._spread | named}


def _takes_two(places: Sequence[Argument], others: set[str], *, open_ended: bool) -> bool:
    asks_first = bool(places) and places[0].name in _QUESTION_NAMES
    if len(places) < 2:
        return open_ended and not asks_first
    second = places[1]
    return second.name not in others and (second.required or not asks_first)


def attempt_of(reply: Message, *, needs_passage: bool) -> Attempt:
    """What a worker's answer to a call comes to."""
    made = partial(Attempt, latency_ms=reply["latency_ms"])
    if "too_large" in reply or "error" in reply:
        return made(failure=_failure(reply) if "error" in reply else TOO_LARGE)
    if "text" in reply:
        return made(text=reply["text"], text_format="plain")
    given = json.loads(reply["json"])
    # A mapping that is only the output contract is validated as it stands.
    if not isinstance(given, dict) or (needs_passage and given.keys().isdisjoint(_REPORTED)):
        return made(text=span_reply(None) if given is None else reply["json"], text_format="json")
    reported = {}
    for name, read in _REPORTED.items():
        try:
            reported[name] = None if (value := given.pop(name, None)) is None else read(value)
        except ValueError as problem:
            message = f'the "{name}" that it returned {problem}'
            return made(failure=Failure(kind="release", code="bad_result", message=message))
    if given.keys() == {"answer"} and isinstance(given["answer"], str):
        return made(text=given["answer"], text_format="plain", **reported)
    text = json.dumps({"evidence_span": None} | given, ensure_ascii=False)
    return made(text=text, text_format="json", **reported)


def _failure(reply: Message) -> Failure:
    classes = set(reply["classes"])
    # A broken pipe is a `ConnectionError` too, and has nothing to do with a server.
    unreachable = classes & _OUTAGE_CLASSES and "BrokenPipeError" not in classes
    if unreachable or _OUTAGE_STATUSES.intersection(reply["statuses"]):
        return Failure(kind="transport", code=_OUTAGE, message=reply["error"])
    return Failure(kind="release", code="exception", message=reply["error"])
