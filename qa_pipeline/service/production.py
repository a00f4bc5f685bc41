"""Keeping the release in service the same as the one in production."""

import asyncio
import logging
import time
from collections.abc import Callable

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.history import fork, production, read_history
from qa_pipeline.release.spec import Release
from qa_pipeline.service.file_watch import FileWatch
from qa_pipeline.service.loaded_release import LoadedRelease

RETRY_SECONDS = 30.0

logger = logging.getLogger(__name__)


class Production:
    """`current` is replaced only by a release that has loaded and has replied to a trial."""

    def __init__(
        self, workspace: Workspace, first: LoadedRelease, on_change: Callable[[Release], None]
    ) -> None:
        self.current = first
        # Why the production release is not the one in service.
        self.problem: str | None = None
        self._workspace = workspace
        self._on_change = on_change
        self._history = FileWatch(workspace.history_file)
        self._retry_at = 0.0
        self._closing: set[asyncio.Task[None]] = set()
        on_change(first.release)

    async def follow(self, *, timeout_seconds: float) -> None:
        """Catch up with the history file, if it has changed or a failed load is due again."""
        if not self._history.changed() and (not self.problem or time.monotonic() < self._retry_at):
            return
        what = "the production release"
        try:
            if forked := fork(read_history(self._workspace)):
                raise QAPipelineError(forked)
            wanted = required_production(self._workspace)
            what = wanted.key
            if wanted != self.current.release:
                await self._change_to(wanted, timeout_seconds)
            self.problem = None
        except Exception as error:
            problem = f"{what} will not load, so {self.current.release.key} still serves: {error}"
            if problem != self.problem:
                logger.warning("%s", problem)
            self.problem = problem
            self._retry_at = time.monotonic() + RETRY_SECONDS

    async def close(self) -> None:
        await asyncio.gather(self.current.close(), *self._closing)

    async def _change_to(self, release: Release, timeout_seconds: float) -> None:
        unused = loaded = await LoadedRelease.open(self._workspace, release)
        try:
            await loaded.try_out(timeout_seconds=timeout_seconds)
            # A release that was rolled back while it loaded must not serve, even for a moment.
            if production(self._workspace) == release:
                unused, self.current = self.current, loaded
                self._on_change(release)
                logger.info("now serving %s, in place of %s", release.key, unused.release.key)
        finally:
            closing = asyncio.create_task(unused.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)


def required_production(workspace: Workspace) -> Release:
    if (release := production(workspace)) is None:
        raise QAPipelineError(
            f"{workspace.history_file}: no release is in production; run "
            "`qa-pipeline release promote RELEASE`"
        )
    return release
