"""Running many requests at once from ordinary, blocking code."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end on a loop in another thread, and cancel it on an interrupt.

    A notebook already has a loop in this thread, and Dagster raises its interrupts at any line.
    """
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop):
            return loop.run_until_complete(task)

    with ThreadPoolExecutor(1, thread_name_prefix="requests") as thread:
        try:
            return thread.submit(run).result()
        finally:
            with suppress(RuntimeError):  # The loop has closed, as it does when all went well.
                loop.call_soon_threadsafe(task.cancel)


async def for_each(
    values: Iterable[T], do: Callable[[T], Awaitable[None]], *, at_once: int
) -> None:
    """After a failure nothing more starts, but what is under way ends first: it is paid for."""
    waiting = list(values)[::-1]
    failures: list[Exception] = []

    async def work() -> None:
        while waiting and not failures:
            try:
                await do(waiting.pop())
            except Exception as failure:
                failures.append(failure)

    async with asyncio.TaskGroup() as workers:
        for _ in range(min(at_once, len(waiting))):
            workers.create_task(work())
    if failures:
        raise failures[0]
