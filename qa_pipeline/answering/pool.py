"""The inference pool: runs on one machine take turns at its GPU or CPU."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.workspace import Workspace

SLOTS_VARIABLE = "QA_PIPELINE_INFERENCE_SLOTS"
POLL_SECONDS = 0.2


@contextmanager
def inference_slot(
    workspace: Workspace, *, on_wait: Callable[[], None], slots: int | None = None
) -> Iterator[None]:
    """Hold one of this machine's slots.

    A slot is a lock of the operating system's, so a killed run frees it at once. A Dagster pool
    would leak it, and would also hold back endpoint runs and the workers of other machines.
    """
    folder = workspace.state / "slots"
    folder.mkdir(parents=True, exist_ok=True)
    machine = version_of([socket.gethostname(), os.environ.get("CUDA_VISIBLE_DEVICES")])
    locks = [FileLock(folder / f"{machine}-{slot}.lock") for slot in range(slots or _slots())]
    lock = _first_free(locks, on_wait)
    try:
        yield
    finally:
        lock.release()


def _first_free(locks: list[FileLock], on_wait: Callable[[], None]) -> FileLock:
    waiting = False
    while True:
        for lock in locks:
            with suppress(Timeout):
                lock.acquire(blocking=False)
                return lock
        if not waiting:
            waiting = True
            on_wait()
        time.sleep(POLL_SECONDS)


def _slots() -> int:
    given = os.environ.get(SLOTS_VARIABLE) or "1"
    if not given.isdecimal() or not 1 <= int(given) <= 64:
        raise QAPipelineError(f'{SLOTS_VARIABLE} is "{given}"; set it to a number from 1 to 64')
    return int(given)
