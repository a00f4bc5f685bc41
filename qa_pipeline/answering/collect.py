"""Getting a release's replies: from the store where they may be reused, otherwise by asking."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta

from qa_pipeline.answering.concurrency import for_each, run_blocking
from qa_pipeline.answering.engine import Reply, ask
from qa_pipeline.answering.pool import inference_slot
from qa_pipeline.answering.served import served_changes, served_identity
from qa_pipeline.answering.spend import Meter, SpendCap
from qa_pipeline.answering.store import ReplyStore, Save
from qa_pipeline.core.hashing import digest, text_digest, version_of
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Reader, Request
from qa_pipeline.readers.catalog import device_of, open_reader
from qa_pipeline.readers.runtime import DEFAULT_RUNTIME, Runtime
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
    ) -> None:
        self.release = release
        self._workspace, self._progress, self._runtime = workspace, progress, runtime
        self._cap = cap or SpendCap(None)
        self._device = device_of(release, runtime=runtime)
        self._store = _reply_store(workspace, release)
        device = version_of(self._device.name if self._device else None)
        self._timings = ReplyStore(
            workspace.state / "latency" / f"{release.version}-{device}.jsonl"
        )
        self._keys: dict[Request, str] = {}
        self._asked: dict[str, Reply] = {}
        self._store.catch_up()
        self._served_before = self._store.newest
        limits = [fresh_since] if fresh_since else []
        if max_age is not None and not release.spec.local:
            limits.append(now() - max_age)
        self._not_before: datetime | None = max(limits, default=None)

    def stored(self, request: Request) -> Reply | None:
        """The reply that this run would use without asking."""
        key = self._key(request)
        if reply := self._asked.get(key):
            return reply
        reply, newest = self._fresh(self._store, key), self._store.newest
        if reply and newest and not reply.last.failure:
            return reply if served_identity(reply) == served_identity(newest) else None
        return reply

    def missing(self, requests: Iterable[Request]) -> list[Request]:
        return [request for request in dict.fromkeys(requests) if self.stored(request) is None]

    def collect(
        self, requests: Sequence[Request], *, timed: Collection[Request] = ()
    ) -> list[Collected]:
        """A reply for each request. A local reader also answers those in `timed` one at a time."""
        sample = [each for each in requests if each in timed] if self._device else []
        if sample:
            self._timings.catch_up()
        if self.missing(requests) or self._untimed(sample):
            self._ask_for(requests, sample)
        latencies = {each: self._fresh(self._timings, self._key(each)) for each in sample}
        collected = []
        for request in requests:
            key = self._key(request)
            reply = self._asked.get(key) or self._store.get(key)
            assert reply is not None
            timing = latencies.get(request) if self._device else reply
            latency_ms = timing.latency_ms if timing else None
            collected.append(Collected(reply, key not in self._asked, latency_ms))
        return collected

    def finish(self) -> list[str]:
        """Warnings about what the endpoint said it was serving during this run."""
        return served_changes(self.release.name, self._served_before, self._asked.values())

    def _ask_for(self, requests: Sequence[Request], sample: Sequence[Request]) -> None:
        with self._store.writing(on_wait=self._waiting) as save:
            self._timings.catch_up()
            if not (missing := self.missing(requests)) and not self._untimed(sample):
                return
            self._cap.check([(self.release, missing)])
            slot = inference_slot(self._workspace, on_wait=self._waiting, slots=self._runtime.slots)
            with slot if self._device else nullcontext():
                self._progress(f"{self.release.name}: loading", 0, 0)
                reader = open_reader(self._workspace, self.release, runtime=self._runtime)
                run_blocking(self._use(reader, requests, sample, save))

    async def _use(
        self, reader: Reader, requests: Sequence[Request], sample: Sequence[Request], save: Save
    ) -> None:
        try:
            await self._ask_all(reader, self.missing(requests), save)
            # New replies may show that the served model has changed under older ones.
            self._store.catch_up()
            await self._ask_all(reader, self.missing(requests), save)
            if untimed := self._untimed(sample):
                with self._timings.writing(on_wait=self._waiting) as save_timing:
                    await self._time(reader, untimed, save_timing)
                self._timings.catch_up()
        finally:
            await reader.close()

    def _waiting(self) -> None:
        self._progress(f"{self.release.name}: waiting for another run", 0, 0)

    async def _ask_all(self, reader: Reader, requests: Sequence[Request], save: Save) -> None:
        spec, meter, done = self.release.spec, Meter(self._cap, self.release.spec), 0

        async def one(request: Request) -> None:
            nonlocal done
            reply = await meter.run(
                request, lambda: ask(reader, spec, request, device=self._device)
            )
            if not _ask_again(reply):
                save(self._key(request), reply)
            self._asked[self._key(request)] = reply
            done += 1
            self._progress(self.release.name, done, len(requests))

        await for_each(requests, one, at_once=reader.capacity)

    async def _time(self, reader: Reader, requests: Sequence[Request], save: Save) -> None:
        await reader.call(requests[0])  # A model's first call pays for its start-up.
        for done, request in enumerate(requests, 1):
            reply = await ask(reader, self.release.spec, request, device=self._device)
            save(self._key(request), reply)
            self._progress(f"{self.release.name}: timing", done, len(requests))

    def _untimed(self, sample: Sequence[Request]) -> list[Request]:
        return [each for each in sample if not self._fresh(self._timings, self._key(each))]

    def _fresh(self, store: ReplyStore, key: str) -> Reply | None:
        reply = store.get(key)
        return None if reply and self._not_before and reply.time < self._not_before else reply

    def _key(self, request: Request) -> str:
        if request not in self._keys:
            dtype = self._device.dtype if self._device else None
            self._keys[request] = _reply_key(self.release, request, dtype)
        return self._keys[request]


def adopt(workspace: Workspace, release: Release, replies: Iterable[tuple[Request, Reply]]) -> None:
    """Store real replies that were paid for elsewhere, unless later ones are stored already."""
    store = _reply_store(workspace, release)
    with store.writing(on_wait=lambda: None) as save:
        for request, reply in replies:
            own = store.get(key := _reply_key(release, request, reply.dtype))
            if not _ask_again(reply) and (own is None or own.time < reply.time):
                save(key, reply)


def _reply_store(workspace: Workspace, release: Release) -> ReplyStore:
    return ReplyStore(workspace.state / "replies" / f"{release.version}.jsonl")


def _reply_key(release: Release, request: Request, dtype: str | None) -> str:
    asked = [text_digest(request.passage), request.question, request.repeat]
    return digest([release.version, *asked, dtype, release.spec.reader_type.behaviour])


def _ask_again(reply: Reply) -> bool:
    return reply.last.failure is not None and not reply.last.failure.permanent
