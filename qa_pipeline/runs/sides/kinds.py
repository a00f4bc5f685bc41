"""Where one side's answers come from: a model, a recording, a predictions file or a past run."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from qa_pipeline.answering.collect import Collected, Collector
from qa_pipeline.answering.engine import Reply, make_record, parsed_again
from qa_pipeline.answering.limits import within_limits
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.parsing import abstains, as_abstention
from qa_pipeline.answering.recordings import read_recording, recording_path, request_hash
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import Policy
from qa_pipeline.readers.base import Request
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Subject
from qa_pipeline.runs.sides.corpus_texts import CorpusTexts
from qa_pipeline.runs.sides.repeats import Repeats, Requests, latency_sample, requests_for


class Side(ABC):
    subject: Subject
    # Where the golden set has a corpus.
    texts: CorpusTexts | None = None

    def covers(self, item: Item) -> bool:
        """Whether this side can answer an item of the reserve."""
        return True

    def left_out(self, item: Item) -> bool:
        """Whether the item cannot be compared, and so is asked of neither side."""
        return False

    def unasked(self, items: Sequence[Item]) -> list[Request]:
        """The new requests that `records` would make."""
        return []

    def records(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        """The side's `replies` as they enter a run's log."""
        replies = self.replies(items, run_id=run_id)
        return map(self.texts.filled, replies) if self.texts else replies

    @abstractmethod
    def replies(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        """One record for each item and repeat. Any asking is over when this returns."""

    def finish(self) -> list[str]:
        """End the run, and give any warnings about it."""
        return self.texts.warnings(self.subject.name) if self.texts else []


class AskedSide(Side):
    """A release, which has as many replies to a question as it is asked for."""

    repeats: Repeats

    @abstractmethod
    def _known(self, item: Item, request: Request) -> RequestRecord | None:
        """The reply that it would give without asking."""

    def requests(self, items: Sequence[Item]) -> tuple[Requests, Requests]:
        """Those that are due for `items`, and those that noise may yet call for."""

        def lookup(item: Item, request: Request) -> RequestRecord | None:
            record = self._known(item, request)
            return self.texts.filled(record) if record and self.texts else record

        return self.repeats.split(items, lookup)


class LiveSide(AskedSide):
    """The collector may ask an application at another address than its release's."""

    def __init__(
        self, release: Release, collector: Collector, golden: GoldenSet, policy: Policy
    ) -> None:
        self._release, self.asked = release, collector.release
        self.subject = _subject_of(release, self.asked)
        self.repeats = Repeats(golden, policy, release.spec)
        self._collector, self._timed = collector, latency_sample(golden, policy)
        # The requests of the latest `replies`.
        self._latest: list[Request] = []

    def serves(self, build: str | None) -> None:
        self.subject = self.subject.model_copy(update={"build": build})
        if build and self.asked.spec.reports_build:
            self._collector.keep_to(build)

    def unasked(self, items: Sequence[Item]) -> list[Request]:
        return self._collector.missing(request for _, request in self.requests(items)[0])

    def unasked_if_noisy(self, items: Sequence[Item]) -> list[Request]:
        """The requests that it would add if its sample turned out to be noisy."""
        return self._collector.missing(r for _, r in self.repeats.at_most(items, self._known))

    def to_recheck(self, items: Sequence[Item]) -> list[Request]:
        """Those that it would ask again, to learn whether its stored replies still hold."""
        return self._collector.to_recheck([request for _, request in self.requests(items)[0]])

    def can_repeat(self, items: Sequence[Item]) -> bool:
        """Whether its replies vary, and it may be asked for more of them."""
        return self.repeats.can_double(items, self._known)

    def answered_by(self, items: Sequence[Item], time: datetime, *, recheck: bool) -> bool:
        """Whether every first repeat would reuse a reply from no later than `time`.

        With `recheck`, a few are asked again if so, as the system may have changed since.
        """

        def all_stored() -> bool:
            stored = (self._collector.stored(request) for _, request in requests_for(items, 1))
            return all(reply and reply.time <= time for reply in stored)

        if self._collector.version_unchecked or not all_stored():
            return False
        if recheck:
            both = (request for _, request in requests_for(items, 2))
            self._collector.collect([each for each in both if self._collector.stored(each)])
        return all_stored()

    def replies(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        self.repeats.note(items)
        pairs = self.requests(items)[0]
        replies = self._collect(pairs)
        if len(due := self.requests(items)[0]) != len(pairs):
            pairs, replies = due, self._collect(due)
        return (
            make_record(
                self._release,
                request,
                got.reply,
                latency_ms=got.latency_ms,
                run_id=run_id,
                item_id=item.id,
                reused=got.reused,
            )
            for (item, request), got in zip(pairs, replies, strict=True)
        )

    def timeouts(self) -> tuple[int, int]:
        """How many of the latest requests newly timed out, and of how many."""
        return len(self._collector.new_timeouts(self._latest)), len(self._latest)

    def excuse_timeouts(self) -> None:
        """Count those as an outage."""
        self._collector.excuse_timeouts(self._latest)

    def _collect(self, pairs: Requests) -> list[Collected]:
        self._latest = [request for _, request in pairs]
        return self._collector.collect(self._latest, timed=self._timed)

    def _known(self, item: Item, request: Request) -> RequestRecord | None:
        if (reply := self._collector.stored(request)) is None:
            return None
        release = self._release
        return make_record(release, request, reply, latency_ms=None, run_id=None, item_id=item.id)

    def finish(self) -> list[str]:
        return [*self._collector.finish(), *super().finish()]


class StoredSide(Side):
    """A build that is no longer deployed, with the replies that it gave at one address."""

    def __init__(self, release: Release, asked: Release, replies: Mapping[Request, Reply]) -> None:
        self._release, self._replies = release, replies
        self._repeats = max((request.repeat for request in replies), default=1)
        self.subject = _subject_of(release, asked).model_copy(update={"build": release.build})

    def covers(self, item: Item) -> bool:
        return Request.of(item) in self._replies

    def replies(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        for item, request in requests_for(items, self._repeats):
            if reply := self._replies.get(request):
                yield make_record(
                    self._release,
                    request,
                    reply,
                    latency_ms=reply.latency_ms,
                    run_id=run_id,
                    item_id=item.id,
                    reused=True,
                )


def _subject_of(release: Release, asked: Release) -> Subject:
    url = None if asked.spec.url == release.spec.url else asked.spec.url
    spec = release.spec.model_copy(update={"response": asked.spec.response})
    return Subject(name=release.name, version=release.version, mode="real", spec=spec, url=url)


class RecordedSide(AskedSide):
    def __init__(
        self, workspace: Workspace, release: Release, golden: GoldenSet, policy: Policy
    ) -> None:
        path = recording_path(workspace, release.name, golden.name)
        fix = f"run: qa-pipeline record {release.name} --golden-set {golden.name}"
        if not path.is_file():
            raise QAPipelineError(f'"{release.name}" has no recording on {golden.name}; {fix}')
        recording = read_recording(path)
        if recording.release.version != release.version:
            raise QAPipelineError(
                f'"{release.name}" has changed since it was recorded (version {release.version}, '
                f"recorded {recording.release.version}); {fix}"
            )
        if recording.release.corpus != release.corpus:
            raise QAPipelineError(f"{path.name} was recorded on another corpus; {fix}")
        if (repeats := policy.most_repeats) > recording.repeats:
            raise QAPipelineError(
                f"{path.name} holds {recording.repeats} of the {repeats} repeats; pass "
                f"--repeats {recording.repeats}, or {fix} --repeats {repeats}"
            )
        self._replies = {each.request: each for each in recording.replies}
        self.repeats = Repeats(golden, policy, release.spec)
        if not all(map(self.covers, golden.asked)):
            raise QAPipelineError(f"{golden.name} has questions that {path.name} lacks; {fix}")
        spec = release.spec
        if spec.price:  # Nothing is spent on a replay, whatever was spent on the recording.
            price = spec.price.model_copy(update={"hypothetical": True})
            spec = spec.model_copy(update={"price": price})
        self._release = release
        self.subject = Subject(
            name=release.name, version=release.version, mode="fixture", spec=spec
        )

    def covers(self, item: Item) -> bool:
        return request_hash(Request.of(item)) in self._replies

    def replies(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        self.repeats.note(items)
        return (self._known(*pair, run_id) for pair in self.requests(items)[0])

    def _known(self, item: Item, request: Request, run_id: str | None = None) -> RequestRecord:
        recorded = self._replies[request_hash(request)]
        reply = within_limits(recorded.reply_to(request), self._release.spec)
        return make_record(
            self._release,
            request,
            reply,
            latency_ms=recorded.latency_ms if self._release.spec.local else reply.latency_ms,
            run_id=run_id,
            item_id=item.id,
            mode="fixture",
            reused=True,
        )


def with_decline_read(record: RequestRecord, item: Item) -> RequestRecord:
    """An imported answer that declines is an abstention, whatever its evidence."""
    said = record.raw_reply
    declines = said and abstains(said, context_text(item.passage, record.retrieved))
    return as_abstention(record, said) if said and declines else record


class PastSide(Side):
    """The candidate of an earlier run, with the replies that it gave then."""

    def __init__(self, run: Run, golden: GoldenSet) -> None:
        if (used := run.evidence.golden_set).version != golden.version:
            raise QAPipelineError(
                f"run {run.id} used {used.key}, not {golden.key}; runs on different versions are "
                "never compared, so name the release instead"
            )
        self._records: dict[str | None, list[RequestRecord]] = {}
        for record in run.records("candidate"):
            self._records.setdefault(record.item_id, []).append(record)
        if not all(self.covers(item) for item in golden.items if item.group != "injection"):
            raise QAPipelineError(f"run {run.id} stopped before the set's end; name another run")
        own = run.evidence.candidate
        build = own.build or run.evidence.usage["candidate"].build
        self.subject = own.model_copy(update={"from_run": run.id, "build": build})

    def covers(self, item: Item) -> bool:
        return item.id in self._records

    def replies(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        for item in items:
            for record in self._records.get(item.id, ()):
                fresh = {"request_id": uuid.uuid4().hex, "run_id": run_id, "reused": True}
                yield self._read_again(record, item).sealed(**fresh)

    def _read_again(self, record: RequestRecord, item: Item) -> RequestRecord:
        """Both sides' replies must be read by the same rules, which may be newer than the run."""
        if self.subject.spec and record.attempts:
            return parsed_again(record, self.subject.spec, item.passage)
        return with_decline_read(record, item)
