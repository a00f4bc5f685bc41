"""Getting a release's replies: from the store where they may be reused, otherwise by asking."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from qa_pipeline.answering.concurrency import for_each, inference_slot, run_blocking
from qa_pipeline.answering.engine import Reply, ask, corrected
from qa_pipeline.answering.limits import recurring_timeouts
from qa_pipeline.answering.misfits import (
    ignored_settings,
    never_reported,
    served_changes,
    turns_left_out,
)
from qa_pipeline.answering.recheck import RECHECKED, Recheck
from qa_pipeline.answering.spend import Meter, SpendCap
from qa_pipeline.answering.store import ReplyStore, Reuse, Save, UnfinishedRun, keep, reply_key
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.records import now
from qa_pipeline.core.secrets import secrets_of
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import DEFAULT_RUNTIME, Reader, Request, Runtime
from qa_pipeline.readers.catalog import device_of, open_reader, without_secrets
from qa_pipeline.release.spec import Release

# Called with what is being done, and how many of how many steps have ended.
Progress = Callable[[str, int, int], None]


def no_progress(label: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Collected:
    reply: Reply
    reused: bool
    # For a local reader, known only for the requests that were timed one at a time.
    latency_ms: float | None


class Collector:
    """One release's replies during one run. The reader is opened only if something is missing."""

    def __init__(
        self,
        workspace: Workspace,
        release: Release,
        *,
        fresh_since: datetime | None = None,
        max_age: timedelta | None = None,
        cap: SpendCap | None = None,
        progress: Progress = no_progress,
        runtime: Runtime = DEFAULT_RUNTIME,
        baseline: bool = False,
        recheck: bool = False,
        golden_set: str = "",
    ) -> None:
        """A `baseline`'s failures flatter the candidate, so they age, and take more to prove.

        With `recheck`, stored replies are used only once the system has shown that they still hold.
        """
        self.release = release
        self._workspace, self._progress, self._runtime = workspace, progress, runtime
        self._cap = cap or SpendCap(None)
        self._device = device_of(release, runtime=runtime)
        self._baseline = baseline
        self._run = UnfinishedRun.of(workspace, release, golden_set)
        if self._run:
            fresh_since = max(self._run.since, fresh_since or self._run.since)
        self._reuse = Reuse(
            workspace,
            release,
            fresh_since=fresh_since,
            max_age=max_age,
            failures_age=baseline,
            device=self._device.name if self._device else None,
        )
        self._store = self._reuse.store
        device = version_of(self._device.name if self._device else None)
        self._timings = ReplyStore(
            workspace.state / "latency" / f"{release.version}-{device}.jsonl"
        )
        self._keys: dict[Request, str] = {}
        self._asked: dict[str, Reply] = {}
        self._new_timeouts: set[Request] = set()
        self._reused_failures: set[str] = set()
        self._store.catch_up()
        self._served_before = newest = self._store.newest
        # Until the application has been asked, its last known version is taken to be its present.
        self.version_unchecked = self._reuse.by_version
        self._reuse.version = newest.last.served_revision if newest else None
        self._reported: str | None = None
        self._build: str | None = None
        self._used: dict[str, Reply] = {}
        self._opened = now()
        self._rechecks_left = RECHECKED if recheck and not release.spec.local else 0
        self._warnings: list[str] = []

    def keep_to(self, build: str) -> None:
        """The application has just reported this build. No other's replies may enter the run."""
        self._build = self._reported = self._reuse.version = build
        self.version_unchecked = False
        self._store.keep_to(build)
        self._store.catch_up()

    def to_recheck(self, requests: Sequence[Request]) -> list[Request]:
        """Those that `collect` would ask again, to learn whether the stored replies still hold."""
        return list(self._recheck(requests).sample) if self._rechecks_left else []

    def stored(self, request: Request) -> Reply | None:
        """The reply that this run would use without asking."""
        if not (self._asked or self._store):  # A first gate need not hash all that it might ask.
            return None
        key = self._key(request)
        return self._asked.get(key) or self._reuse.result(key)

    def missing(self, requests: Iterable[Request]) -> list[Request]:
        return [request for request in dict.fromkeys(requests) if self.stored(request) is None]

    def collect(
        self, requests: Sequence[Request], *, timed: Collection[Request] = ()
    ) -> list[Collected]:
        """A reply for each request. A local reader also answers those in `timed` one at a time."""
        sample = [each for each in requests if each in timed] if self._device else []
        if sample:
            self._timings.catch_up()
        if self._must_ask(requests, sample):
            try:
                self._ask_for(requests, sample)
            except QAPipelineError as error:
                # A model that has been retired is still the baseline of its successor.
                needed = self.version_unchecked or self.missing(requests) or self._device
                if needed or not self._baseline:
                    raise
                self._rechecks_left = 0
                self._warnings.append(f"{self.release.name}: its stored replies stand in: {error}")
        latencies = {each: self._timing(each) for each in sample}
        secrets = secrets_of(self._workspace)
        collected = []
        for request in requests:
            key = self._key(request)
            reply = self.stored(request)
            assert reply is not None
            if key not in self._asked:  # It may have been stored before its secret was known.
                reply = without_secrets(reply, secrets, request)
            self._used[key] = reply
            if key not in self._asked and (failure := reply.last.failure) and not failure.permanent:
                self._reused_failures.add(key)
            timing = latencies.get(request) if self._device else reply
            latency_ms = timing.latency_ms if timing else None
            collected.append(Collected(reply, key not in self._asked, latency_ms))
        return collected

    def new_timeouts(self, requests: Iterable[Request]) -> list[Request]:
        """Those that timed out in this run, and were not yet known to be the release's failures."""
        return [request for request in requests if request in self._new_timeouts]

    def excuse_timeouts(self, requests: Iterable[Request]) -> None:
        """Count their new timeouts as an outage after all, so that the next run asks again."""
        if timeouts := self.new_timeouts(requests):
            with self._store.writing(on_wait=self._waiting) as save:
                self._attribute(timeouts, "transport", save)

    def finish(self) -> list[str]:
        """Warnings about what the endpoint was serving, and about failures that were reused."""
        warnings = served_changes(self.release.name, self._served_before, self._asked.values())
        warnings += self._warnings
        warnings += never_reported(self.release, self._used.values())
        used = {each: self._used[key] for each, key in self._keys.items() if key in self._used}
        warnings += turns_left_out(self.release, used)
        warnings += ignored_settings(self.release, [each.last for each in self._used.values()])
        if self._run:
            self._run.end()
            if resumed := len(self._used.keys() - self._asked.keys()):
                source, fix = "a run that was interrupted", "gate again"
                if self._run.in_review:
                    source, fix = f"the review of {self._run.since:%Y-%m-%d}", "pass --refresh"
                warnings.append(
                    f"{self.release.name}: {resumed:,} of its replies are from {source}; if the "
                    f"application has changed since, {fix}"
                )
        if count := len(self._reused_failures):
            warnings.append(
                f"{self.release.name}: {count:,} request{'s' * (count > 1)} failed in an earlier "
                "run, or would have under this release's limits, and nothing was asked again; if "
                "the cause lay outside the release, gate with --refresh"
            )
        return warnings

    def _must_ask(self, requests: Sequence[Request], sample: Sequence[Request]) -> bool:
        unchecked = (self.version_unchecked and requests) or self.to_recheck(requests)
        return bool(unchecked or self.missing(requests) or self._untimed(sample))

    def _ask_for(self, requests: Sequence[Request], sample: Sequence[Request]) -> None:
        with self._store.writing(on_wait=self._waiting) as save:
            self._timings.catch_up()
            if not self._must_ask(requests, sample):
                return
            self._cap.check([(self.release, self.missing(requests) + self.to_recheck(requests))])
            if self._run:
                self._run.begin()
            slot = inference_slot(self._workspace, on_wait=self._waiting, slots=self._runtime.slots)
            with slot if self._device else nullcontext():
                self._progress(f"{self.release.name}: loading", 0, 0)
                reader = open_reader(self._workspace, self.release, runtime=self._runtime)
                run_blocking(self._use(reader, requests, sample, save))

    async def _use(
        self, reader: Reader, requests: Sequence[Request], sample: Sequence[Request], save: Save
    ) -> None:
        try:
            await self._ask_all(reader, requests, save)
            if self.version_unchecked:
                await self._check_version(reader, requests)
            # New replies may show that the served model has changed under older ones.
            self._store.catch_up()
            if self._rechecks_left:
                await self._check_answers(reader, requests)
            await self._ask_all(reader, requests, save)
            if untimed := self._untimed(sample):
                with self._timings.writing(on_wait=self._waiting) as save_timing:
                    await self._time(reader, untimed, save_timing)
                self._timings.catch_up()
        finally:
            await reader.close()

    async def _check_version(self, reader: Reader, requests: Sequence[Request]) -> None:
        """If no new reply has named it, ask a stored question again. That reply is not kept.

        An application that will not say leaves every stored reply stale.
        """
        meter = Meter(self._cap, self.release.spec)
        reused = (each for each in requests if self._key(each) not in self._asked)
        answered = (each for each in reused if (got := self.stored(each)) and not got.last.failure)
        if self._reported is None and (request := next(answered, None)):
            await self._ask(reader, meter, request)
            self._rechecks_left = max(self._rechecks_left - 1, 0)
        self._reuse.version, self.version_unchecked = self._reported, False
        for key, reply in list(self._asked.items()):
            if reply.last.served_revision not in (None, self._reported):
                del self._asked[key]  # It was deployed anew during this run.

    def _recheck(self, requests: Sequence[Request]) -> Recheck:
        def earlier(request: Request) -> Reply | None:
            reply = self.stored(request)
            return reply if reply and reply.time < self._opened and not reply.last.failure else None

        return Recheck(self.release, requests, earlier, self._rechecks_left)

    async def _check_answers(self, reader: Reader, requests: Sequence[Request]) -> None:
        """The new replies are not kept, or gating again would draw a few answers anew."""
        recheck, meter = self._recheck(requests), Meter(self._cap, self.release.spec)
        if not recheck.sample:
            return
        self._progress(f"{self.release.name}: checking its stored replies", 0, 0)
        if await recheck.shows_change(lambda request: self._ask(reader, meter, request)):
            self._reuse.changed_at(self._opened)
            self._warnings.append(
                f"{self.release.name} no longer answers as it did, though its release is the "
                "same, so every question was asked again"
            )
        self._rechecks_left -= len(recheck.sample)

    def _waiting(self) -> None:
        self._progress(f"{self.release.name}: waiting for another run", 0, 0)

    async def _ask_all(self, reader: Reader, wanted: Sequence[Request], save: Save) -> None:
        requests, done = self.missing(wanted), 0
        spec, meter = self.release.spec, Meter(self._cap, self.release.spec)
        timed_out_before: list[Request] = []

        async def one(request: Request) -> None:
            nonlocal done
            key = self._key(request)
            reply, earlier = await self._ask(reader, meter, request), self._reuse.unfinished(key)
            if reply.timed_out and earlier and not earlier.lost:
                reply = reply.failed_by("release")
            elif reply.timed_out:
                self._new_timeouts.add(request)
                timed_out_before.extend([request] if earlier and earlier.timed_out else [])
            keep(save, key, reply)
            self._asked[key] = reply
            done += 1
            self._progress(self.release.name, done, len(requests))

        # Timeouts at the very end, or on requests that were lost before, may be an outage that
        # still lasts. Only a reply to some other request shows that they are not.
        in_doubt = False
        try:
            await for_each(requests, one, at_once=reader.capacity)
            in_doubt = bool(timed_out_before or self.new_timeouts(requests[-1:]))
            if in_doubt and await self._answers_again(reader, meter, wanted):
                in_doubt = False
                self._attribute(timed_out_before, "release", save)
        finally:  # An interruption must not clear the timeouts that came before it.
            if not self._baseline:
                replies = [self._asked.get(self._key(each)) for each in requests]
                own = recurring_timeouts(replies + [None] * in_doubt, concurrency=spec.concurrency)
                self._attribute([requests[position] for position in own], "release", save)

    async def _ask(self, reader: Reader, meter: Meter, request: Request) -> Reply:
        """After a lost correction only that is sent, or the first reply would be drawn anew."""
        spec, earlier = self.release.spec, self._reuse.uncorrected(self._key(request))
        retry = corrected(spec, request, earlier[-1]) if earlier else None
        async with meter.paying(request) as paid:
            reply = await ask(reader, spec, retry or request, device=self._device)
            paid += reply.attempts
        if retry:
            reply = reply.model_copy(update={"attempts": earlier + reply.attempts})
        if self._reuse.by_version:
            self._reported = reply.last.served_revision or self._reported
            if self._build not in (None, self._reported):
                raise QAPipelineError(
                    f"{spec.url} went from build {self._build} to {self._reported} during the "
                    "gate; gate again when the deployment has ended"
                )
            # A failure or a decline may name no version, and must go stale with the others.
            if reply.last.failure or (self._build and not reply.last.served_revision):
                reply = reply.with_version(self._reported)
        return reply.under(spec)

    async def _answers_again(self, reader: Reader, meter: Meter, wanted: Iterable[Request]) -> bool:
        """Ask once more for something that was answered. The reply is not kept."""
        for request in wanted:
            if (reply := self.stored(request)) and not reply.last.failure:
                return not (await self._ask(reader, meter, request)).last.failure
        return False

    def _attribute(
        self, requests: Iterable[Request], kind: Literal["transport", "release"], save: Save
    ) -> None:
        for key in map(self._key, requests):
            self._asked[key] = self._asked[key].failed_by(kind)
            keep(save, key, self._asked[key])

    async def _time(self, reader: Reader, requests: Sequence[Request], save: Save) -> None:
        await reader.call(requests[0])  # A model's first call pays for its start-up.
        for done, request in enumerate(requests, 1):
            reply = await ask(reader, self.release.spec, request, device=self._device)
            save(self._key(request), reply)
            self._progress(f"{self.release.name}: timing", done, len(requests))

    def _untimed(self, sample: Sequence[Request]) -> list[Request]:
        return [each for each in sample if not self._timing(each)]

    def _timing(self, request: Request) -> Reply | None:
        reply = self._timings.get(self._key(request))
        return reply if reply and self._reuse.is_fresh(reply) else None

    def _key(self, request: Request) -> str:
        if request not in self._keys:
            dtype = self._device.dtype if self._device else None
            self._keys[request] = reply_key(self.release, request, dtype)
        return self._keys[request]
