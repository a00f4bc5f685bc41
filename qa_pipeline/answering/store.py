"""The reply store: one file of raw replies a release version, and which of them still count."""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from pydantic_core import from_json, to_json

from qa_pipeline.answering.engine import Reply
from qa_pipeline.answering.limits import allows_more, hit_a_limit, within_limits
from qa_pipeline.core.contexts import name_texts, restore_texts
from qa_pipeline.core.files import LineAppender, write_whole
from qa_pipeline.core.hashing import digest, file_digest
from qa_pipeline.core.records import DamagedRecord, Stored, now, refuse_newer
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Attempt, Request
from qa_pipeline.readers.local.devices import same_processor
from qa_pipeline.release.blocks import RETRIEVER_BEHAVIOUR
from qa_pipeline.release.spec import Release

# A request that was cut short is stored beside its reply, since both can hold: each under its own
# limits, which are in no version.
_UNFINISHED = ":unfinished"
RESUME_WITHIN = timedelta(days=1)
# How many of the latest replies show what is being served.
_RECENT_REPLIES = 100

Save = Callable[[str, Reply], None]
Identity = tuple[str | None, str | None]


class StoredReply(Stored):
    key: str
    reply: Reply
    # A line names each retrieved text by its hash. The first that names one has the text here.
    passages: dict[str, str] | None = None


_FORMAT = {"format_version": StoredReply.model_fields["format_version"].default}


class ReplyStore:
    """The last line for a key stands. A damaged line is skipped, and so asked again."""

    def __init__(self, path: Path, *, device: str | None = None) -> None:
        """With a `device`, 8-bit replies from another kind of processor are skipped too."""
        self._path, self._device = path, device
        self.keep_to(None)

    def keep_to(self, build: str | None) -> None:
        """Start again, with the replies of one build of an application, however old, or of any."""
        self._build = build
        self._replies: dict[str, Reply] = {}
        self._texts: dict[str, str] = {}
        self._read_to = 0
        self._recent: list[Reply] = []
        self.serving: set[Identity] = set()

    @property
    def newest(self) -> Reply | None:
        return self._recent[-1] if self._recent else None

    def __len__(self) -> int:
        return len(self._replies)

    def get(self, key: str) -> Reply | None:
        return self._replies.get(key)

    def catch_up(self) -> None:
        """Read what has been appended since the last call, by any process."""
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                with suppress(DamagedRecord):
                    self._take(self._parse(line))
                if not line.endswith(b"\n"):
                    break  # Its writer may still be at it, and its rest is no line of its own.
                self._read_to += len(line)
        self.serving = _being_served(self._recent)

    def _parse(self, line: bytes) -> StoredReply:
        if b'"text_sha256"' in line:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                entry = from_json(line)
                self._texts |= entry.pop("passages", {})
                restore_texts(entry["reply"], self._texts)
                refuse_newer(StoredReply, entry["format_version"], str(self._path))
                return StoredReply.model_validate(entry)
        return StoredReply.parse(line, source=str(self._path))

    def _take(self, stored: StoredReply) -> None:
        reply = stored.reply
        rounded = self._device and reply.dtype == "int8"
        if rounded and not same_processor(reply.device or "", self._device or ""):
            return
        if self._build in (None, reply.last.served_revision):
            self._replies[stored.key] = reply
            if not reply.last.failure:
                insort(self._recent, reply, key=lambda reply: reply.time)
                del self._recent[:-_RECENT_REPLIES]

    def _append(self, lines: LineAppender, key: str, reply: Reply) -> None:
        stored = StoredReply(key=key, reply=reply)
        entry = stored.model_dump(mode="json", exclude_defaults=True) | _FORMAT
        if new := name_texts(entry["reply"], self._texts):
            entry["passages"] = new
        lines.append(to_json(entry).decode())
        self._take(stored)
        self._read_to = lines.size

    @contextmanager
    def writing(self, *, on_wait: Callable[[], None]) -> Iterator[Save]:
        """Become the only writer, and get the function that stores a reply.

        The lock is the operating system's, so it ends with its process.
        """
        self._path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._path.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            self.catch_up()
            with LineAppender(self._path) as lines:
                yield partial(self._append, lines)
        finally:
            lock.release()


class Reuse:
    def __init__(
        self,
        workspace: Workspace,
        release: Release,
        *,
        fresh_since: datetime | None = None,
        max_age: timedelta | None = None,
        failures_age: bool = False,
        device: str | None = None,
    ) -> None:
        path = workspace.state / "replies" / f"{release.version}.jsonl"
        self.store, self._change_mark = (
            ReplyStore(path, device=device),
            path.with_suffix(".changed"),
        )
        self._spec, self._failures_age = release.spec, failures_age
        times = (fresh_since, _time_in(self._change_mark))
        self._fresh_since = max(filter(None, times), default=None)
        self._oldest = None if max_age is None or release.spec.local else now() - max_age
        self.by_version = release.spec.reports_build
        # For an application that reports its version: the one whose replies count.
        self.version: str | None = None

    def changed_at(self, time: datetime) -> None:
        """The system has changed under its name, so no earlier reply counts in any later run."""
        self._fresh_since = time
        write_whole(self._change_mark, time.isoformat())

    def result(self, key: str) -> Reply | None:
        """What stands for a request under the release's limits; `None` if it must be asked."""
        reply, unfinished = self.store.get(key), self.unfinished(key)
        if unfinished and not unfinished.lost and self.is_fresh(unfinished):
            if not allows_more(self._spec.call_limits, unfinished, self._spec):
                return within_limits(unfinished, self._spec)
            if reply and reply.time < unfinished.time:
                return None
        if reply is None or not self.is_fresh(reply):
            return None
        replaced = not self.by_version and reply.served not in self.store.serving
        if replaced and not reply.last.failure:
            return None
        return within_limits(reply, self._spec)

    def unfinished(self, key: str) -> Reply | None:
        """The last time that a request was cut short, unless it has since met the same limits."""
        reply, unfinished = self.store.get(key), self.store.get(key + _UNFINISHED)
        if reply and unfinished and reply.time > unfinished.time:
            had_more = allows_more(reply.call_limits, unfinished, self._spec)
            return unfinished if had_more and not unfinished.lost else None
        return unfinished

    def uncorrected(self, key: str) -> tuple[Attempt, ...]:
        """The attempts up to a malformed reply whose correction was lost, if there was one."""
        unfinished = self.unfinished(key)
        if unfinished and self.is_fresh(unfinished):
            for count, attempt in enumerate(unfinished.attempts, 1):
                if not attempt.failure:
                    return unfinished.attempts[:count]
        return ()

    def is_fresh(self, reply: Reply) -> bool:
        if self._fresh_since and reply.time < self._fresh_since:
            return False
        if self.by_version and (self.version is None or reply.last.served_revision != self.version):
            return False
        failure = reply.last.failure
        if failure and not (reply.lost or failure.permanent or self._failures_age):
            return True  # Otherwise waiting, or a short max_reply_age, would clear it.
        return self._oldest is None or reply.time >= self._oldest


def keep(save: Save, key: str, reply: Reply) -> None:
    """Store a reply, unless it is a lost call that tells a later run nothing."""
    if not reply.lost or reply.timed_out or any(not each.failure for each in reply.attempts):
        save(_stored_key(key, reply), reply)


def adopt(workspace: Workspace, release: Release, replies: Iterable[tuple[Request, Reply]]) -> None:
    """Store real replies that were paid for elsewhere, unless later ones are stored already."""
    store = Reuse(workspace, release).store
    with store.writing(on_wait=lambda: None) as save:
        for request, reply in replies:
            key = _stored_key(reply_key(release, request, reply.dtype), reply)
            if not reply.lost and ((own := store.get(key)) is None or own.time < reply.time):
                save(key, reply.under(release.spec))


def replies_of_build(
    workspace: Workspace, release: Release, build: str, requests: Iterable[Request]
) -> dict[Request, Reply]:
    """What a build that can no longer be asked said. Such replies do not expire."""
    store = Reuse(workspace, release).store
    store.keep_to(build)
    store.catch_up()
    keys = {request: reply_key(release, request, None) for request in requests}
    found = {each: store.get(key) or store.get(key + _UNFINISHED) for each, key in keys.items()}
    return {request: reply for request, reply in found.items() if reply and not reply.lost}


def reply_key(release: Release, request: Request, dtype: str | None) -> str:
    parts = [release.version, *request.identity, dtype, release.spec.reader_type.behaviour]
    return digest([*parts, release.corpus, RETRIEVER_BEHAVIOUR] if release.corpus else parts)


def _stored_key(key: str, reply: Reply) -> str:
    return key + _UNFINISHED if reply.lost or hit_a_limit(reply) else key


def start_time(mark: Path, within: timedelta = RESUME_WITHIN) -> datetime:
    """The time that `mark` holds, if its run is recent enough to resume; otherwise now."""
    started = _time_in(mark)
    return started if started and now() - started < within else now()


def _time_in(mark: Path) -> datetime | None:
    with suppress(OSError, ValueError):
        return datetime.fromisoformat(mark.read_text().partition(" ")[0]).astimezone(UTC)
    return None


class UnfinishedRun:
    """For an application that reports no version: replies are reused only to resume their run.

    A set's review goes on until it has its verdict, as new replies would not be those that were
    labelled. A gate that waits for people, as in CI, is resumed once they have added to labels/.
    """

    def __init__(self, workspace: Workspace, release: Release, golden_set: str) -> None:
        self._mark = workspace.state / "replies" / f"{release.version}.unfinished"
        self._review = self._mark.with_suffix(f".{golden_set}.review")
        self._waiting = self._review.with_suffix(".waiting")
        files = sorted(each for each in workspace.labels.rglob("[!.]*") if each.is_file())
        self._labels = digest([*map(file_digest, files)])
        answered = self._waiting.exists() and not self._waiting.read_text().endswith(self._labels)
        review = self._waiting if answered else self._review
        self.in_review = review.exists()
        self.since = start_time(review, timedelta.max) if self.in_review else start_time(self._mark)

    @classmethod
    def of(cls, workspace: Workspace, release: Release | None, golden_set: str) -> Self | None:
        if release and release.spec.response and not release.spec.reports_build:
            return cls(workspace, release, golden_set)
        return None

    def begin(self) -> None:
        write_whole(self._mark, self.since.isoformat())

    def end(self) -> None:
        self._mark.unlink(missing_ok=True)

    def begin_review(self, first_reply: datetime | None = None) -> None:
        write_whole(self._review, min(self.since, first_reply or self.since).isoformat())

    def decided(self, *, for_good: bool, waiting_since: datetime | None) -> None:
        """`waiting_since` is the time of its first reply, if people have answers to read."""
        self._waiting.unlink(missing_ok=True)
        if for_good:
            self._review.unlink(missing_ok=True)
        elif waiting_since:
            write_whole(self._waiting, f"{waiting_since.isoformat()} {self._labels}")


def _being_served(recent: Sequence[Reply]) -> set[Identity]:
    """The latest reply's identity, and any that takes turns with it, as behind a load balancer.

    One that was served for a single stretch has been replaced, or rolled back.
    """
    turns = [identity for identity, _ in groupby(reply.served for reply in recent)]
    since = turns[turns.index(turns[-1]) :] if turns else []
    return {identity for identity in since if identity == turns[-1] or turns.count(identity) > 1}
