"""Our side of a worker process: starting it, talking to it, and ending it."""

import asyncio
import codecs
import itertools
import json
import os
import re
import signal
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import well_formed
from qa_pipeline.core.secrets import secrets_of
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import MAX_REPLY_BYTES
from qa_pipeline.readers.python import worker as program
from qa_pipeline.readers.python.worker import EXIT_SECONDS, SIGNALLED, VARIABLE_MARK, Message
from qa_pipeline.release.code import Code, in_no_version, note_written
from qa_pipeline.release.spec import ReleaseSpec

IMPORT_SECONDS = 600.0
# How long a worker has to acknowledge a cancellation before it counts as frozen.
FROZEN_SECONDS = 2.0
# JSON spells a byte in up to six, and a reply is not all of its message.
_LONGEST_MESSAGE = 7 * MAX_REPLY_BYTES
_LONGEST_LINE = 1_000_000
_SHOWN_OF_ERROR = 600
_VARIABLE = re.compile(f"{VARIABLE_MARK}(.*)\n")


class WorkerEnded(Exception):
    """The process ended before it answered."""


class Argument(NamedTuple):
    """`kind` is the name of one of `inspect.Parameter`'s kinds."""

    name: str
    kind: str
    required: bool


class Worker:
    """One process, running one version of the code. Once `retired`, it ends when it is idle."""

    arguments: list[Argument]

    def __init__(self, process: Process, code: Code, target: str, workspace: Workspace) -> None:
        self.code, self.retired = code, False
        self._process, self._target = process, target
        self._root, self._secrets = workspace.root.resolve(), secrets_of(workspace)
        self._ids = itertools.count()
        self._pending: dict[int, asyncio.Future[Message]] = {}
        self._problem: str | None = None
        self._ending: asyncio.Future[Any] = asyncio.create_task(self._listen())

    @classmethod
    async def start(
        cls, workspace: Workspace, spec: ReleaseSpec, code: Code, *, strict: bool
    ) -> Self:
        """A worker that has imported the target. A `strict` one stops at a file outside `code`."""
        settings = await asyncio.to_thread(_files_of, code, workspace)
        settings |= {"target": spec.target, "concurrency": spec.concurrency, "strict": strict}
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", program.__file__),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=code.workspace,
                limit=_LONGEST_MESSAGE,
                # Ctrl-C must reach only us, or the worker's end would look like its failure.
                start_new_session=True,
            )
        except OSError as error:
            raise QAPipelineError(
                f"cannot start a process for {spec.target} ({error}); free some memory and retry"
            ) from error
        worker = cls(process, code, str(spec.target), workspace)
        try:
            async with asyncio.timeout(max(IMPORT_SECONDS, spec.timeout_seconds)):
                loaded = await worker._ask(max_reply_bytes=MAX_REPLY_BYTES, **settings)
        except BaseException as error:
            await worker.kill()
            if not isinstance(error, TimeoutError | WorkerEnded):
                raise
            raise QAPipelineError(
                f"{spec.target} cannot be imported ({str(error) or 'it never finished'}); fix "
                "what its module does on import"
            ) from None
        worker.arguments = [Argument(*each) for each in loaded["arguments"]]
        return worker

    @property
    def ended(self) -> bool:
        return self._ending.done()

    async def call(self, args: list[Any], kwargs: dict[str, Any], *, seconds: float) -> Message:
        """Raises `WorkerEnded`, or `TimeoutError` once the call is stopped or the worker is."""
        number = next(self._ids)
        try:
            async with asyncio.timeout(seconds):
                return await self._ask(number, args=args, kwargs=kwargs)
        except TimeoutError:
            try:
                async with asyncio.timeout(FROZEN_SECONDS):
                    stopped = (await self._ask(cancel=number))["cancelled"]
                # A thread cannot be stopped, so later calls get a new process.
                self.retired |= not stopped
            except (TimeoutError, WorkerEnded):
                await self.kill()
            raise
        finally:
            if self.retired:
                self.retire()

    def retire(self) -> None:
        self.retired = True
        if not self._pending:
            self._terminate()

    async def kill(self) -> None:
        self._terminate()
        await asyncio.wait([self._ending])

    async def close(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()
        try:
            await asyncio.wait([self._ending], timeout=EXIT_SECONDS)
        finally:
            await self.kill()

    async def _ask(self, number: int | None = None, **message: Any) -> Message:
        assert self._process.stdin is not None
        number = next(self._ids) if number is None else number
        if not self._process.stdin.is_closing():
            self._process.stdin.write(json.dumps({"id": number, **message}).encode() + b"\n")
        answer = self._pending[number] = asyncio.Future[Message]()
        try:
            await asyncio.wait([answer, self._ending], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._pending[number]
        if answer.done():
            return answer.result()
        if self._problem:
            raise QAPipelineError(well_formed(f"{self._target} {self._problem}"))
        status = self._process.returncode or 0
        number = -status if status < 0 else status - SIGNALLED
        how = signal.strsignal(number) if 0 < number < signal.NSIG else f"exit code {status}"
        raise WorkerEnded(f"its process ended: {how}")

    def _terminate(self) -> None:
        """The supervisor then kills the worker and all that it started."""
        self.retired = True
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                # Not `terminate`, which may collect the exit status before asyncio does.
                os.kill(self._process.pid, signal.SIGTERM)

    async def _listen(self) -> None:
        assert self._process.stdin is not None
        reading = asyncio.create_task(self._read())
        relaying = asyncio.create_task(self._relay())
        try:
            # A child that the function forked holds the pipe open after the worker has died.
            while self._process.returncode is None and not reading.done():
                await asyncio.wait([reading], timeout=0.25)
        finally:
            self._terminate()
            self._process.stdin.close()
        rest = [reading, relaying, asyncio.create_task(self._process.wait())]
        for unfinished in (await asyncio.wait(rest, timeout=EXIT_SECONDS))[1]:
            unfinished.cancel()

    async def _read(self) -> None:
        assert self._process.stdout is not None
        async for line in self._process.stdout:
            if not (line.startswith((b'{"id"', b'{"fatal"', b'{"wrote"')) and line[-1:] == b"\n"):
                continue
            message = json.loads(line)
            if environment := message.get("environment"):
                self._secrets.learn(environment)
            if "wrote" in message and self.code.workspace == self._root:
                note_written(self._root, Path(message["wrote"]))
            if error := message.get("error"):
                message["error"] = " ".join(self._secrets.hide(error).split())[:_SHOWN_OF_ERROR]
            if "fatal" in message:
                cause = f" ({message['error']}); fix it or the target" if error else ""
                self._problem = message["fatal"] + cause
            if answer := self._pending.get(message.get("id")):
                answer.set_result(message)

    async def _relay(self) -> None:
        """Pass on what it and its children print, in whole lines so that secrets are whole."""
        assert self._process.stderr is not None
        decoder, held = codecs.getincrementaldecoder("utf-8")(errors="replace"), ""
        while data := await self._process.stderr.read(2**16):
            held += decoder.decode(data)
            for variable in _VARIABLE.findall(held):
                with suppress(ValueError):  # Another thread has printed into it.
                    self._secrets.learn(json.loads(variable))
            held = _VARIABLE.sub("", held)
            if len(held) > _LONGEST_LINE:
                held = self._secrets.hide(held)
            end = max(held.rfind("\n") + 1, held.rfind("\r") + 1, len(held) - _LONGEST_LINE)
            self._print(held[:end])
            held = held[end:]
        self._print(held)

    def _print(self, text: str) -> None:
        with suppress(OSError, ValueError):  # A closed terminal must not leave the worker blocked.
            print(self._secrets.hide(text), end="", file=sys.stderr, flush=True)


def _files_of(code: Code, workspace: Workspace) -> Message:
    """What the worker's guard needs to know. Under an export, `working_top` is not the code's."""
    working_top, committed = git.repository_of(workspace.root.resolve()), set[str]()
    with suppress(git.GitError):
        committed = {str(code.top / name) for name in git.tracked(working_top, "HEAD")}
    return {
        "tops": [str(code.top), str(working_top)],
        "import_folder": str(code.import_folder),
        "module_file": str(code.module_file),
        "digests": {
            str((top / path.relative_to(code.top)).resolve()): digest
            for path, digest in code.digests.items()
            for top in {code.top, working_top}
        },
        "package": code.stamps,
        "outside": code.outside,
        "committed": dict.fromkeys(committed),
        "in_no_version": list(map(str, in_no_version(code))),
    }
