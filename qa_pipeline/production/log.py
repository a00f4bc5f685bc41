"""The service's log: requests, their passages and counts of refusals. Days are in UTC.

Users' text is removed once it has been kept for long enough, and the figures stay.
"""

import json
import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

from filelock import FileLock

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import LineAppender, replacing, write_whole, writing_to
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.records import DamagedRecord, Stored, now
from qa_pipeline.core.workspace import Workspace

LOG = "log:"
# So many of the latest requests are judged apart from their day.
LATEST = 50
REFUSALS = ".refused.json"
# Marks a log that has been cleared, so that old days are not read again every hour.
_CLEARED = ".no-text.jsonl"
# What may stay is listed, not what must go, so that a field added later is dropped by default.
_KEPT_OF_FAILURE = {"failure": {"kind", "code", "permanent"}}
_KEPT_OF_ATTEMPT = """text_format finish_reason latency_ms null_score passage_truncated
    question_truncated input_tokens output_tokens cached_tokens reasoning_tokens served_model
    served_revision fingerprint"""
_KEPT_OF_RECORD = """format_version request_id run_id mode repeat time release release_version
    prompt_version model revision parameters seed corpus passage_sha256 device dtype flags outcome
    abstained null_score confidence retries input_tokens output_tokens cost latency_ms"""
_KEPT: dict[str, Any] = {
    **dict.fromkeys(_KEPT_OF_RECORD.split(), True),
    **_KEPT_OF_FAILURE,
    "validation": {"valid", "repairs"},
    "attempts": {"__all__": {**dict.fromkeys(_KEPT_OF_ATTEMPT.split(), True), **_KEPT_OF_FAILURE}},
}
_EXPORTED = """question history evidence_span retrieved citations outcome latency_ms input_tokens
    output_tokens cost"""

logger = logging.getLogger(__name__)


class ServiceFolders:
    """Where the service and its monitoring keep their files."""

    def __init__(self, workspace: Workspace) -> None:
        self.root = root = workspace.state / "service"
        self.passages, self.page = root / "passages", root / "dashboard.html"
        # Review sheets, and some days' requests as a table. A name starts with its first day.
        self.reviews, self.traffic = root / "review", root / "traffic"

    def check(self) -> None:
        """Raise unless the disk takes a write."""
        write_whole(trial := self.root / f".{uuid.uuid4().hex}", b" " * 4096)
        trial.unlink()
        # Other accounts on this machine have no business with users' text.
        with suppress(PermissionError):
            self.root.chmod(self.root.stat().st_mode & ~0o007)

    def passage(self, sha256: str) -> Path:
        return self.passages / sha256[:2] / f"{sha256}.txt"

    def day(self, day: date) -> Path:
        return self.root / "requests" / day.isoformat()

    def logs(self, day: date) -> list[Path]:
        """One file for each process that served on that day."""
        return sorted(self.day(day).glob("*.jsonl"))

    def logged_days(self) -> list[date]:
        return sorted(filter(None, map(day_of, self.root.glob("requests/*"))))


def day_of(path: Path) -> date | None:
    """The day that starts a file's name. A draft that a crash left behind has a dot before it."""
    with suppress(ValueError):
        return date.fromisoformat(path.name.lstrip(".")[:10])
    return None


class Refusals(Stored):
    """One process's on one day, by HTTP status. As counts, no flood of them fills the disk."""

    counts: dict[int, int] = {}  # noqa: RUF012 (pydantic copies defaults)
    # The times of the last that was the service's own fault, and of the latest few, in order.
    last: datetime | None = None
    latest: tuple[datetime, ...] = ()


class RequestLog:
    """One process's share of the log. No two processes write to one file."""

    def __init__(self, workspace: Workspace) -> None:
        self._folders, self._name = ServiceFolders(workspace), uuid.uuid4().hex[:12]
        self._lines: LineAppender | None = None
        self._refusals, self._saved = dict[date, Refusals](), dict[date, Refusals]()
        self._saving = Lock()

    def write(self, record: RequestRecord, passage: str, *, store_text: bool) -> None:
        """Once this returns, the record survives `kill -9`."""
        if store_text:
            self._keep_passage(record, passage)
        path = self._folders.day(record.time.astimezone(UTC).date()) / f"{self._name}.jsonl"
        # Lines appended to a file that someone has deleted would vanish without an error.
        if self._lines is None or self._lines.path != path or not path.exists():
            self.close()
            self._lines = LineAppender(path)
        self._lines.append((record if store_text else without_text(record)).model_dump_json())

    def refuse(self, status: int, at: datetime | None = None) -> None:
        """Count a request that is turned away, in memory until `save_refusals`."""
        at = at or now()
        before = self._refusals.get(at.date()) or Refusals()
        counts = before.counts | {status: before.counts.get(status, 0) + 1}
        times = {"last": at, "latest": (*before.latest, at)[-LATEST:]} if status >= 500 else {}
        self._refusals[at.date()] = before.model_copy(update={"counts": counts, **times})

    def save_refusals(self) -> None:
        # A cancelled save goes on in its thread, and must not end after the last one.
        with self._saving:
            for day, counted in self._refusals.copy().items():
                if self._saved.get(day) is not counted:
                    path = self._folders.day(day) / (self._name + REFUSALS)
                    write_whole(path, counted.model_dump_json())
                    self._saved[day] = counted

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
            (draft := path.with_suffix(f".{self._name}.tmp")).write_bytes(data)
            os.utime(draft, used)
            draft.replace(path)


def read_lines(path: Path, holding: bytes = b"") -> Iterator[RequestRecord | None]:
    """The record of each line with these bytes; `None` where a crash or a full disk has torn it."""
    with path.open("rb") as file:
        for line in (line for line in file if holding in line and line.strip()):
            try:
                yield RequestRecord.parse(line, source=str(path))
            except DamagedRecord:
                yield None


def read_day(workspace: Workspace, day: date, holding: bytes = b"") -> Iterator[RequestRecord]:
    for path in ServiceFolders(workspace).logs(day):
        yield from filter(None, read_lines(path, holding))


def read_passage(workspace: Workspace, sha256: str) -> str | None:
    """A passage of the log, if it is kept and whole."""
    with suppress(OSError, UnicodeDecodeError):
        passage = ServiceFolders(workspace).passage(sha256).read_bytes().decode()
        return passage if text_digest(passage) == sha256 else None
    return None


def find_request(workspace: Workspace, request_id: str) -> tuple[RequestRecord, str | None] | None:
    """A served request's record, with its passage if its text is kept."""
    for day in reversed(ServiceFolders(workspace).logged_days()):
        for record in read_day(workspace, day, request_id.encode(errors="replace")):
            if record.request_id == request_id:
                return record, record.question and read_passage(workspace, record.passage_sha256)
    return None


def resolve_log(workspace: Workspace, reference: str) -> str:
    """For "log:DAY" or "log:FIRST..LAST", a table of those requests. Anything else is kept."""
    if not reference.startswith(LOG):
        return reference
    folders, passage_of = ServiceFolders(workspace), cache(partial(read_passage, workspace))
    days, releases, textless = _days(reference, folders.logged_days()), set(), 0
    with replacing(path := folders.traffic / f"{days[0]}-to-{days[-1]}.jsonl") as file:
        for record in (record for day in days for record in read_day(workspace, day)):
            if record.question is None or (passage := passage_of(record.passage_sha256)) is None:
                textless += 1
                continue
            releases.add(f"{record.release}@{record.release_version}")
            row = record.model_dump(mode="json", include=set(_EXPORTED.split()), exclude_none=True)
            row |= {"passage": passage} if passage else {}
            if record.outcome in ("error", "schema_failure"):
                row["error"] = record.failure.code if record.failure else record.outcome
            row["response"] = record.answer or record.decline or ""
            file.write(json.dumps(row).encode() + b"\n")
        if not releases:
            raise QAPipelineError(
                f"{reference}: the text of none of these {textless:,} requests is kept; see "
                "store_text and retention_days under service in gate.yaml"
            )
    if textless:
        logger.warning(f"logged requests whose text is not kept were left out ({textless:,})")
    if len(releases) > 1:
        fix = "for the baseline of one release, name the days on which it served"
        logger.warning(f"{reference} holds the answers of {first_few(sorted(releases))}; {fix}")
    return str(path)


def _days(reference: str, logged: list[date]) -> list[date]:
    """Either end may be left open."""
    ends = reference.removeprefix(LOG).split("..", 1)
    try:
        since = date.fromisoformat(ends[0]) if ends[0] else date.min
        until = date.fromisoformat(ends[-1]) if ends[-1] else date.max
    except ValueError:
        fix = "write log:2026-03-02 or log:2026-03-02..2026-03-08"
        raise QAPipelineError(f'"{reference}" names no days; {fix}') from None
    if days := [day for day in logged if since <= day <= until]:
        return days
    has = f"it runs from {logged[0]} to {logged[-1]}, in UTC" if logged else "it is empty"
    raise QAPipelineError(f"the service's log has no request for {reference}; {has}")


def without_text(record: RequestRecord) -> RequestRecord:
    """Without what its user wrote, or a model wrote from that. Its `question` is then `None`."""
    kept = record.model_dump(include=_KEPT)
    for holder in (kept, *kept["attempts"]):
        if holder["failure"]:
            holder["failure"]["message"] = ""
    return RequestRecord.model_validate(kept).sealed()


def remove_old_text(
    workspace: Workspace, retention_days: int | None, today: date | None = None
) -> None:
    """Clear each day that ended `retention_days` or more days before the start of `today`."""
    folders = ServiceFolders(workspace)
    if retention_days is None or not folders.root.is_dir():
        return
    first_kept = (today or now().date()) - timedelta(days=retention_days)
    cutoff = datetime.combine(first_kept, time(), UTC).timestamp()
    with FileLock(folders.root / "retention.lock"):
        days = (day for day in folders.logged_days() if day < first_kept)
        logs = [log for day in days for log in folders.logs(day) if not log.name.endswith(_CLEARED)]
        for path in logs:
            with replacing(path) as file:
                for record in read_lines(path):
                    # A torn line may hold text too. A stand-in keeps the count of such lines.
                    line = without_text(record).model_dump_json() if record else "{}"
                    file.write(line.encode() + b"\n")
            path.replace(path.with_suffix(_CLEARED))
        samples = folders.root / "samples", *folders.root.glob("sources/*/samples")
        for folder in (folders.reviews, folders.traffic, *samples):
            for path in folder.glob("*"):
                if (day_of(path) or date.max) < first_kept and path.is_file():
                    path.unlink(missing_ok=True)
        # The page may quote an error, and that a user.
        for path in (folders.page, *folders.passages.glob("*/*")):
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < cutoff:
                    # A running service may use it at this very moment: move it, then look again.
                    if (aside := path.replace(path.with_suffix(".old"))).stat().st_mtime < cutoff:
                        aside.unlink()
                    else:
                        aside.replace(path)
