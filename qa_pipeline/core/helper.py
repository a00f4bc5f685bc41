"""A second process that a command lends work to, so that a gate uses two cores.

A process pool would hang at its end if its worker died while a call or a result was on the way.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

T = TypeVar("T")

_helpers: list[Callable[[Callable[[], Any]], Future[Any]]] = []


@contextmanager
def helping(first: Callable[[], Any]) -> Iterator[None]:
    """Keep a helper, which begins with `first`. Enter this before any thread has started."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=_serve, args=(theirs,), daemon=True)
    with theirs:
        process.start()
    with ours, ThreadPoolExecutor(1) as in_turn:
        _helpers.append(lambda call: in_turn.submit(_exchange, ours, call))
        try:
            hand_over(first)
            yield
        finally:
            process.kill()  # It holds nothing, and may be seconds from the end of an import.
            _helpers.pop()


def has_helper() -> bool:
    return bool(_helpers)


def hand_over(function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
    """Start a call in the helper, and get what waits for its result.

    That makes the call itself where there is no helper, or where it has ended.
    """
    call = partial(function, *arguments)
    if not _helpers:
        return call
    future: Future[T] = _helpers[-1](call)
    return lambda: call() if isinstance(future.exception(), EOFError | OSError) else future.result()


@contextmanager
def meanwhile(calls: Iterable[Callable[[], object]]) -> Iterator[None]:
    """Give the helper work that nothing waits for. What it has not begun by the end is dropped."""
    futures = [_helpers[-1](call) for call in calls]
    try:
        yield
    finally:
        for future in futures:
            future.cancel()


def _exchange(helper: Connection, call: Callable[[], Any]) -> Any:
    helper.send(call)
    return helper.recv()


def _serve(command: Connection) -> None:
    """Leave Ctrl-C to the parent, and end with it, however it ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def end_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    # At an error it ends, so that the parent makes the call again and has that error.
    with command, suppress(Exception):
        while True:
            command.send(command.recv()())
