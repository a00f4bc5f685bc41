"""The service's request log, in the gate's record format, and the passages that it names."""

import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date
from pathlib import Path

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.files import LineAppender, write_whole, writing_to
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.records import DamagedRecord
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.service.folders import ServiceFolders
from qa_pipeline.service.redaction import without_text


class RequestLog:
    """One process's share of the log. No two processes write to one file."""

    def __init__(self, workspace: Workspace) -> None:
        self._folders = ServiceFolders(workspace)
        self._name = f"{uuid.uuid4().hex[:12]}.jsonl"
        self._lines: LineAppender | None = None

    def check(self) -> None:
        """Raise unless the disk takes a write."""
        trial = self._folders.root / f".{self._name}"
        write_whole(trial, b" " * 4096)
        trial.unlink()
        # Other accounts on this machine have no business with users' text.
        with suppress(PermissionError):
            self._folders.root.chmod(self._folders.root.stat().st_mode & ~0o007)

    def write(self, record: RequestRecord, passage: str, *, store_text: bool) -> None:
        """Once this returns, the record survives `kill -9`."""
        if store_text:
            self._keep_passage(record, passage)
        else:
            record = without_text(record)
        path = self._folders.day(record.time.astimezone(UTC).date()) / self._name
        # Lines appended to a file that someone has deleted would vanish without an error.
        if self._lines is None or self._lines.path != path or not path.exists():
            self.close()
            self._lines = LineAppender(path)
        self._lines.append(record.model_dump_json())

    def close(self) -> None:
        lines, self._lines = self._lines, None
        if lines:
            lines.close()

    def _keep_passage(self, record: RequestRecord, passage: str) -> None:
        """The file's time is that of its last use, which is what retention goes by."""
        path = self._folders.passage(record.passage_sha256)
        data, used = passage.encode(), (record.time.timestamp(),) * 2
        with writing_to(path):
            with suppress(FileNotFoundError):
                if path.stat().st_size == len(data):
                    os.utime(path, used)
                    return
            # Not `write_whole`: its fsync would stall every request, and readers check the hash.
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{self._name}.tmp")
            draft.write_bytes(data)
            os.utime(draft, used)
            draft.replace(path)


def read_lines(path: Path) -> Iterator[RequestRecord | None]:
    """Each line's record; `None` for a line that a crash or a full disk has torn."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield _parsed(line, source=f"{path}, line {number}")


def read_day(workspace: Workspace, day: date) -> Iterator[RequestRecord]:
    for path in ServiceFolders(workspace).logs(day):
        yield from filter(None, read_lines(path))


def read_passage(workspace: Workspace, record: RequestRecord) -> str | None:
    """The passage of a request, if its text is kept."""
    if record.question is None:
        return None
    try:
        passage = ServiceFolders(workspace).passage(record.passage_sha256).read_bytes().decode()
    except (OSError, UnicodeDecodeError):
        return None
    return passage if text_digest(passage) == record.passage_sha256 else None


def find_request(workspace: Workspace, request_id: str) -> tuple[RequestRecord, str | None] | None:
    """A served request's record, with its passage if that is kept."""
    folders, wanted = ServiceFolders(workspace), request_id.encode(errors="replace")
    for day in reversed(folders.logged_days()):
        for path in folders.logs(day):
            with path.open("rb") as file:
                for line in file:
                    record = _parsed(line, source=str(path)) if wanted in line else None
                    if record and record.request_id == request_id:
                        return record, read_passage(workspace, record)
    return None


def _parsed(line: bytes, *, source: str) -> RequestRecord | None:
    try:
        return RequestRecord.parse(line, source=source)
    except DamagedRecord:
        return None
