"""A check's Python function: its code, and calling it in a process that can be ended."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.git import repository_of
from qa_pipeline.core.records import well_formed
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.judging.check_spec import CheckSpec
from qa_pipeline.release.code import code_digest, find_code
from qa_pipeline.release.spec import ReleaseSpec

_IMPORT_SECONDS = 600.0
_WORKER = Path(__file__).with_name("function_worker.py")
_RELEASE_WORKER = Path(__file__).parents[1] / "readers" / "python" / "worker.py"


class Stopped(Exception):
    """The function hung, or its process ended."""


def digest_of(check: CheckSpec, root: Path) -> str | None:
    """None where the code cannot be read. That stops a gate, and no other use of gate.yaml."""
    with suppress(QAPipelineError):
        return code_digest(_as_release(check), root) if check.function else None
    return None


def _as_release(check: CheckSpec) -> ReleaseSpec:
    return ReleaseSpec(reader="python", target=check.function, files=check.files)


class Function:
    """The code is that of the workspace's rules, which in CI are the base branch's."""

    def __init__(self, workspace: Workspace, check: CheckSpec) -> None:
        self._check, self._root = check, workspace.root
        self._code = find_code(
            _as_release(check), workspace.rules, cache=workspace.state / "code", commit=None
        )
        if self._code.digest != check.code_digest:
            raise QAPipelineError(f"the code of {check.function} has just changed; gate again")
        self._process: subprocess.Popen[bytes] | None = None
        # The names of the values that it is given.
        self.takes: list[str] = []
        try:
            self._start()
        except Stopped as stop:
            raise QAPipelineError(f"{check.function} cannot be used ({stop}); mend it") from None
        finally:
            self.close()

    def __call__(self, values: Mapping[str, object]) -> tuple[float | None, str]:
        """The score and its reason. The score is None if it raised or returned something else."""
        if self._process is None:
            self._start()
        result = self._ask({name: values[name] for name in self.takes}, self._check.timeout_seconds)
        return result["score"], well_formed(result["reason"])

    def close(self) -> None:
        if (process := self._process) and process.stdin:
            self._process = None
            with suppress(ProcessLookupError, PermissionError):
                if sys.platform == "win32":
                    process.kill()
                else:  # With whatever the function has started.
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            with suppress(OSError):
                process.stdin.close()

    def _start(self) -> None:
        code = self._code
        self._process = subprocess.Popen(
            [sys.executable, "-P", _WORKER, _RELEASE_WORKER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=code.workspace,
            # Ctrl-C must reach only us, or it would look like the function's failure.
            start_new_session=True,
        )
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        listening = self._process.stdout, self._messages
        threading.Thread(target=_listen, args=listening, daemon=True).start()
        tops = code.top, repository_of(self._root)
        settings = {
            "target": self._check.function,
            "files_listed": False,
            "tops": list(map(str, tops)),
            "import_folder": str(code.import_folder),
            "module_file": str(code.module_file),
            "digests": {
                str((top / path.relative_to(code.top)).resolve()): digest
                for path, digest in code.digests.items()
                for top in tops
            },
        }
        self.takes = self._ask(settings, _IMPORT_SECONDS)["takes"]

    def _ask(self, message: Mapping[str, object], seconds: float) -> Any:
        assert self._process is not None
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()
            reply = json.loads(self._messages.get(timeout=seconds))
        except queue.Empty:
            reply = {"fatal": f"gave no result in {seconds:g} seconds"}
        except (OSError, ValueError):
            reply = {"fatal": "its process ended"}
        if "fatal" in reply:
            self.close()
            raise Stopped(well_formed(reply["fatal"]))
        return reply


def _listen(pipe: IO[bytes], messages: queue.SimpleQueue[bytes]) -> None:
    with pipe:
        for line in pipe:
            if line.startswith((b'{"score"', b'{"takes"', b'{"fatal"')):
                messages.put(line)
    messages.put(b"")
