"""Runs a worker, and ends every process that it started once it, or qa-pipeline, has ended.

This is run as a script, with the worker's command as its arguments. It takes a process of its own,
as nothing in qa-pipeline runs after `kill -9`, and nothing in a worker that has crashed or frozen.
"""

import ctypes
import os
import resource
import signal
import sys
import time
from contextlib import suppress

_POLL_SECONDS = 0.05
_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    parent = os.getppid()
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    if sys.platform == "linux":
        # A process that leaves the worker's group and loses its parent becomes our child.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    worker = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, setpgroup=0)
    import psutil  # Here, so that the worker starts meanwhile.

    code = -signal.SIGKILL.value
    while not signals and os.getppid() == parent:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == worker:
            code = os.waitstatus_to_exitcode(status)
            break
        if not ended:
            time.sleep(_POLL_SECONDS)
    seen: set[psutil.Process] = set()
    while descendants := set(psutil.Process().children(recursive=True)) - seen:
        seen |= descendants
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(worker, signal.SIGKILL)
    with suppress(ChildProcessError):
        os.waitpid(worker, 0)
    _exit_as(code)


def _exit_as(code: int) -> None:
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        signal.raise_signal(-code)
    os._exit(code)


if __name__ == "__main__":
    main()
