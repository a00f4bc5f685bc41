"""A progress bar on standard error; in a log, an occasional line."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from qa_pipeline.cli.output import console, tell

LINE_EVERY_SECONDS = 30

_Report = Callable[[str, int, int], None]


@contextmanager
def progress_bar(label: str = "starting") -> Iterator[_Report]:
    if not sys.stderr.isatty():
        yield _lines()
        return
    from rich import progress

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(label, total=None, count="")

        def report(new_label: str, done: int, total: int) -> None:
            nonlocal task, label
            if new_label != label:
                bar.remove_task(task)
                task, label = bar.add_task(new_label, total=total or None, count=""), new_label
            if total:
                bar.update(task, completed=done, total=total, count=f"{done:,}/{total:,}")

        yield report


def _lines() -> _Report:
    last = time.monotonic()

    def report(label: str, done: int, total: int) -> None:
        nonlocal last
        if not total or time.monotonic() - last > LINE_EVERY_SECONDS:
            last = time.monotonic()
            tell(f"{label}: {done:,} of {total:,}" if total else label)

    return report
