"""The service without HTTP: it keeps production's release loaded, answers with it, and logs."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Self

from qa_pipeline.answering.engine import Reply, ask, make_record
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.misfits import reader_needs_passage
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import stamp
from qa_pipeline.core.records import now
from qa_pipeline.core.text import one_line
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import Policy, load_policy
from qa_pipeline.production.log import RequestLog, ServiceFolders, remove_old_text
from qa_pipeline.production.prometheus import ServiceMetrics
from qa_pipeline.readers.base import Attempt, Failure, Reader, Request
from qa_pipeline.readers.catalog import device_of, open_reader
from qa_pipeline.release.history import fork, production, read_history
from qa_pipeline.release.spec import Release

TRIAL = Request(passage="The gate opens at nine.", question="When does the gate open?")
WATCH_SECONDS, REFUSALS_SECONDS, RETENTION_SECONDS = 0.1, 0.5, 3600.0
RETRY_SECONDS, WARNING_SECONDS = 30.0, 10.0

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """A request that is turned away, with its HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Recording:
    """Keeps a request's attempts, so that a paid one is logged even if its retry never ends."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self.capacity, self.attempts = reader, reader.capacity, list[Attempt]()

    async def call(self, request: Request) -> list[Attempt]:
        self.attempts += (attempts := await self._reader.call(request))
        return attempts

    async def close(self) -> None:
        await self._reader.close()


class LoadedRelease:
    def __init__(self, workspace: Workspace, release: Release) -> None:
        self.release, self._device, self._under_way = release, device_of(release), 0
        self._reader = open_reader(workspace, release)
        # A function's signature is known once it has been tried out.
        self.needs_passage = release.spec.needs_passage is not False

    async def answer(self, request: Request, seconds: float) -> RequestRecord:
        """Whatever goes wrong in the reader becomes a record with the outcome `error`."""
        started, reader = time.perf_counter(), _Recording(self._reader)
        self._under_way += 1
        try:
            async with asyncio.timeout(seconds) as deadline:
                reply = await ask(reader, self.release.spec, request, device=self._device)
        except Exception as error:
            if deadline.expired():
                message = f"no reply within service.timeout_seconds ({seconds:g} s)"
                failure = Failure(kind="transport", code="deadline", message=message)
            elif isinstance(error, QAPipelineError):
                failure = Failure(kind="transport", code="unavailable", message=str(error))
            else:
                message = f"{type(error).__name__}: {error}"
                failure = Failure(kind="release", code="crash", message=message)
            reply = Reply(attempts=(*reader.attempts, Attempt(failure=failure)), time=now())
        finally:
            self._under_way -= 1
        latency_ms = round((time.perf_counter() - started) * 1000, 3)
        return make_record(self.release, request, reply, latency_ms=latency_ms)

    async def try_out(self, seconds: float) -> None:
        """Raise unless the reader can be reached. It also warms a local model."""
        failure = (await self.answer(TRIAL, seconds)).failure
        if failure and (failure.kind == "transport" or failure.code == "crash"):
            raise QAPipelineError(failure.message)
        self.needs_passage = await reader_needs_passage(self.release.spec, self._reader)
        if failure:  # The release may never have been meant to answer this one question.
            said = "%s failed the trial question (%s); roll it back if real ones fail too"
            logger.warning(said, self.release.key, failure.message)

    async def close(self) -> None:
        """Waits for the requests that are under way."""
        while self._under_way:
            await asyncio.sleep(0.05)
        await self._reader.close()


class Service:
    """`current` is replaced only by a release that has loaded and has replied to a trial."""

    def __init__(self, workspace: Workspace, policy: Policy, first: LoadedRelease) -> None:
        self._workspace, self.settings, self.current = workspace, policy.service, first
        self._log, self._log_failed, self._pending = RequestLog(workspace), False, 0
        # Why the production release is not the one in service.
        self.problem: str | None = None
        self._retry_at, self._warned_at = math.inf, -math.inf
        self._stamps: dict[Path, object] = {}
        self._closing: list[asyncio.Task[None]] = []
        self.metrics = ServiceMetrics(policy.budgets)
        self.metrics.serving(first.release)
        self.metrics.pending.set_function(lambda: self._pending)
        self.metrics.stale.set_function(lambda: self.problem is not None)

    @classmethod
    @asynccontextmanager
    async def open(cls, workspace: Workspace, policy: Policy) -> AsyncIterator[Self]:
        """It keeps up with the workspace meanwhile, and then finishes what is under way."""
        release = required_production(workspace)
        ServiceFolders(workspace).check()
        self = cls(workspace, policy, await asyncio.to_thread(LoadedRelease, workspace, release))
        jobs = {
            self._follow_production: WATCH_SECONDS,
            self._follow_settings: WATCH_SECONDS,
            self._save_refusals: REFUSALS_SECONDS,
            self._apply_retention: RETENTION_SECONDS,
        }
        tasks = [asyncio.create_task(_repeat(*job)) for job in jobs.items()]
        try:
            # An endpoint that is down may come back; a model or code that cannot run will not.
            if not release.spec.reader_type.remote:
                await self.current.try_out(policy.service.timeout_seconds)
            yield self
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            with closing(self._log):
                await self._save_refusals()
                await asyncio.gather(self.current.close(), *self._closing)

    async def answer(self, request: Request) -> RequestRecord:
        """The record is in the log when this returns."""
        if self._pending >= self.settings.max_pending:
            raise Refusal(503, f"{self._pending:,} requests are under way already; try again")
        self._pending += 1
        try:
            record = await self.current.answer(request, self.settings.timeout_seconds)
        finally:
            self._pending -= 1
        try:
            self._log.write(record, request.passage, store_text=self.settings.store_text)
        except QAPipelineError as error:
            self._log_failed = True
            self._warn(str(error))
            raise Refusal(500, "the request could not be logged, so it gets no answer") from error
        self._log_failed = False
        self.metrics.count(record)
        if failure := record.failure:
            # The message may quote the request, and standard error often ends up on a disk.
            cause = one_line(failure.message) if self.settings.store_text else failure.code
            self._warn(f"request {record.request_id} got the fallback: {cause}")
        return record

    def refused(self, status: int) -> None:
        self.metrics.refused(status)
        self._log.refuse(status)

    def not_ready(self) -> str | None:
        """Why a request would be turned away now, if it would."""
        if self._log_failed:
            try:
                ServiceFolders(self._workspace).check()
            except QAPipelineError:
                return "the request log cannot be written"
            self._log_failed = False
        return "the queue is full" if self._pending >= self.settings.max_pending else None

    async def _follow_production(self) -> None:
        """Catch up with the history, if it has changed or a failed load is due again."""
        if not self._changed(self._workspace.history_file) and time.monotonic() < self._retry_at:
            return
        what = "the production release"
        try:
            if forked := fork(read_history(self._workspace)):
                raise QAPipelineError(forked)
            what = (wanted := required_production(self._workspace)).key
            if wanted != self.current.release:
                await self._change_to(wanted)
            self.problem, self._retry_at = None, math.inf
        except Exception as error:
            problem = f"{what} will not load, so {self.current.release.key} still serves: {error}"
            if problem != self.problem:
                logger.warning("%s", problem)
            self.problem, self._retry_at = problem, time.monotonic() + RETRY_SECONDS

    async def _change_to(self, release: Release) -> None:
        """It loads in another thread, so that requests go on being answered meanwhile."""
        unused = loaded = await asyncio.to_thread(LoadedRelease, self._workspace, release)
        try:
            await loaded.try_out(self.settings.timeout_seconds)
            # A release that was rolled back while it loaded must not serve, even for a moment.
            if production(self._workspace) == release:
                unused, self.current = self.current, loaded
                self.metrics.serving(release)
                logger.info("now serving %s, in place of %s", release.key, unused.release.key)
        finally:
            under_way = (task for task in self._closing if not task.done())
            self._closing = [*under_way, asyncio.create_task(unused.close())]

    async def _follow_settings(self) -> None:
        """Turning the storage of text off must not wait for someone to restart the service."""
        if self._changed(path := self._workspace.policy_file):
            # An editor empties the file before it saves, and empty would mean every default.
            await asyncio.sleep(WATCH_SECONDS)
            try:
                self.settings = load_policy(path).service if path.stat().st_size else self.settings
            except (QAPipelineError, OSError) as error:
                logger.warning("the earlier settings stay in force: %s", error)

    async def _save_refusals(self) -> None:
        """Counts that the disk will not take stay in memory until it does."""
        try:
            await asyncio.to_thread(self._log.save_refusals)
        except QAPipelineError as error:
            self._warn(str(error))

    async def _apply_retention(self) -> None:
        try:
            await asyncio.to_thread(remove_old_text, self._workspace, self.settings.retention_days)
        except (QAPipelineError, OSError) as error:
            logger.warning("old text could not be removed: %s", error)

    def _changed(self, path: Path) -> bool:
        """Whether the file differs from when this was last asked. The first time, it does."""
        before, self._stamps[path] = self._stamps.get(path, "never"), stamp(str(path))
        return self._stamps[path] != before

    def _warn(self, text: str) -> None:
        """An outage fails every request, and one line in a while says as much."""
        if time.monotonic() - self._warned_at >= WARNING_SECONDS:
            self._warned_at = time.monotonic()
            logger.warning("%s", text)


def required_production(workspace: Workspace) -> Release:
    if (release := production(workspace)) is None:
        fix = "run `qa-pipeline release promote RELEASE`"
        raise QAPipelineError(f"{workspace.history_file}: no release is in production; {fix}")
    return release


async def _repeat(job: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        await job()
        await asyncio.sleep(seconds)
