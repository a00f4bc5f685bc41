"""The reply store: one file of raw replies a release version, appended to as they arrive."""

from bisect import insort
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from qa_pipeline.answering.engine import Reply
from qa_pipeline.answering.served import RECENT_REPLIES, Identity, being_served
from qa_pipeline.core.files import LineAppender
from qa_pipeline.core.records import DamagedRecord, Stored

Save = Callable[[str, Reply], None]


class StoredReply(Stored):
    key: str
    reply: Reply


class ReplyStore:
    """The last line for a key stands. A damaged line is passed over, and so asked again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._replies: dict[str, Reply] = {}
        self._read_to = 0
        self._recent: list[Reply] = []
        self.serving: set[Identity] = set()

    @property
    def newest(self) -> Reply | None:
        return self._recent[-1] if self._recent else None

    def get(self, key: str) -> Reply | None:
        return self._replies.get(key)

    def catch_up(self) -> None:
        """Read what has been appended since the last call, by any process."""
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._read_to)
            for line in file:
                self._take(line)
                if not line.endswith(b"\n"):
                    break  # Its writer may still be at it, and its rest is no line of its own.
                self._read_to += len(line)
        self.serving = being_served(self._recent)

    def _take(self, line: bytes) -> None:
        with suppress(DamagedRecord):
            stored = StoredReply.parse(line, source=str(self._path))
            self._replies[stored.key] = stored.reply
            if not stored.reply.last.failure:
                insort(self._recent, stored.reply, key=lambda reply: reply.time)
                del self._recent[:-RECENT_REPLIES]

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
                yield lambda key, reply: lines.append(
                    StoredReply(key=key, reply=reply).model_dump_json(exclude_none=True)
                )
        finally:
            lock.release()
