"""The requests in one file of traffic: the service's log, or a team's table or traces.

A file of lines is read a batch at a time, and from where the last reading stopped.
"""

import csv
import gzip
import hashlib
import json
import pickle
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.parsing import abstains, as_abstention
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import MAX_FILE_BYTES, Stamp, decode_text, stamp
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.records import DamagedRecord, Frozen, now
from qa_pipeline.gate.policy import MonitoringSettings
from qa_pipeline.golden.sources.cells import asked_in
from qa_pipeline.golden.sources.columns import PREDICTION_COLUMNS, prediction_columns
from qa_pipeline.golden.sources.formats import open_table
from qa_pipeline.golden.sources.predictions import Prediction, predictions_in
from qa_pipeline.golden.sources.spans import TRACE_FORMATS, Span, TraceFormat, moment_in
from qa_pipeline.golden.sources.tables import NULLS, Headings, Problems, Record, Records, Row
from qa_pipeline.golden.sources.traces import Ambiguous, requests_in, which_step
from qa_pipeline.production.daily import NO_VERSION
from qa_pipeline.readers.base import Failure

BATCH_BYTES = 4 * 1024**2
BATCH_ROWS = 2000
# Of each, the first heading that a table has is read.
_COLUMNS = {
    "id": ("request id", "trace id", "id"),
    "timestamp": ("timestamp", "time", "created at", "start time", "datetime", "date", "ts"),
    "version": ("version", "build", "app version", "release"),
    "feedback": ("feedback", "user feedback", "rating"),
}
_HEADER = Headings({**PREDICTION_COLUMNS, **_COLUMNS}, likely=("timestamp", "question", "answer"))
_AGAINST = ("down", "negative", "bad", "false", "dislike", "unhelpful", "wrong", "incorrect", "👎")


class Served(Frozen):
    """One request. The service keeps a passage apart, and so has None for it."""

    record: RequestRecord
    passage: str | None = None
    feedback: float | None = None
    own_id: str = ""
    # It is no request, but only feedback on the one with that id.
    is_rating: bool = False

    def sampled_as(self, id_: str) -> Self:
        """Reading an answer for a decline takes time, so only a sample of a team's own are read."""
        record = self.record.model_copy(update={"request_id": id_})
        said, context = record.answer, context_text(self.passage or "", record.retrieved)
        if record.mode == "imported" and said and abstains(said, context):
            record = as_abstention(record, said)
        return self.model_copy(update={"record": record})


class Progress(BaseModel):
    """What has been read of a file. `mark` tells whether the bytes before `offset` still stand."""

    stamp: Stamp | None = None
    offset: int = 0
    mark: str = ""
    requests: int = 0
    damaged: int = 0
    # The damaged lines after `offset`, which may be being written.
    torn: int = 0
    # Those before `offset` that no request follows.
    damaged_last: int = 0
    cause: str = ""
    days: set[date] = set()
    # Whether a rating was over 1, and a hash of each name that a request's root span had.
    has_stars: bool = False
    roots: set[str] = set()
    # Why it cannot be read at all, and what else to say of it.
    problem: str | None = None
    notes: list[str] = []


class Spool:
    """Values in a file with no name, so that memory need not hold a day's text.

    All are added before any is read.
    """

    def __init__(self) -> None:
        self._file, self._end = TemporaryFile(buffering=2**16), 0  # noqa: SIM115 (see `close`)
        self.places: dict[Any, array[int]] = defaultdict(lambda: array("q"))
        self.close = self._file.close

    def add(self, key: object, value: object) -> None:
        self.places[key].append(self._end)
        data = pickle.dumps(value)
        self._end += self._file.write(len(data).to_bytes(8) + data)

    def at(self, place: int) -> Any:
        self._file.seek(place)
        return pickle.loads(self._file.read(int.from_bytes(self._file.read(8))))


class Reading:
    """The requests that are new in a file. `progress` is complete once they have all been taken."""

    def __init__(
        self, path: Path, before: Progress, settings: MonitoringSettings, roots: set[str]
    ) -> None:
        """`roots` are those that the source's files have shown so far."""
        self._path, self._problems, self._roots = path, Problems(str(path)), roots
        self._is_log, self._span = not settings.source, settings.span or ""
        current = stamp(str(path))
        grew = before.stamp and current and current[1] > before.stamp[1]
        goes_on = grew and before.mark and before.mark == self._mark(before.offset)
        self.progress = before.model_copy(deep=True) if goes_on else Progress()
        self.progress.stamp, self.progress.torn, self.progress.problem = current, 0, None
        self.start = self.progress.offset

    def __iter__(self) -> Iterator[Served]:
        progress = self.progress
        opener: Any = gzip.open if self._path.suffix == ".gz" else open
        try:
            with opener(self._path, "rb") as file:
                for served in self._logged(file) if self._is_log else self._own(file):
                    progress.requests += 1
                    progress.damaged_last = 0
                    progress.has_stars |= (served.feedback or 0) > 1
                    progress.days.add(served.record.time.astimezone(UTC).date())
                    yield served
        except QAPipelineError as error:
            progress.problem = str(error)
        except (OSError, EOFError, pa.ArrowException) as error:
            progress.problem = f"{self._path} cannot be read ({error}); replace it"
        unread = progress.damaged + max(progress.torn - 1, 0)
        if not progress.problem and not self._is_log and unread > progress.requests:
            progress.problem = f"most of {self._path} cannot be read: {progress.cause}"
        progress.mark = "" if progress.problem else self._mark(progress.offset)
        progress.notes = self._problems.warnings

    def _mark(self, offset: int) -> str:
        """Empty unless a line ends there."""
        with suppress(OSError), self._path.open("rb") as file:
            head = file.read(min(offset, 4096))
            file.seek(max(offset - 4096, 0))
            if (tail := file.read(min(offset, 4096))).endswith(b"\n"):
                return hashlib.sha256(head + tail).hexdigest()
        return ""

    def _skip(self, cause: str) -> None:
        self.progress.damaged += 1
        self.progress.damaged_last += 1
        self.progress.cause = cause

    def _lines(self, file: IO[bytes], parse: Callable[[bytes], Any]) -> Iterator[list[Record]]:
        """In batches. `parse` may read on, and if it fails, only its first line is lost."""
        progress, batch = self.progress, []
        begun = file.seek(max(self.start, file.tell()))
        for line in filter(bytes.strip, iter(file.readline, b"")):
            end = file.tell()
            try:
                batch.append((f"byte {end - len(line)}", parse(line)))
            except (ValueError, csv.Error, RecursionError, DamagedRecord):
                file.seek(end)
                progress.torn += 1
                progress.cause = "a line is broken; write one whole request a line"
                continue
            progress.damaged += progress.torn
            progress.torn, progress.offset = 0, file.tell()
            if progress.offset - begun > BATCH_BYTES:
                yield batch
                batch, begun = [], progress.offset
        yield batch

    def _logged(self, file: IO[bytes]) -> Iterator[Served]:
        batches = self._lines(file, partial(RequestRecord.parse, source=str(self._path)))
        return (Served(record=record) for _, record in chain.from_iterable(batches))

    def _text(self, line: bytes) -> str:
        try:
            return line.decode("utf-8-sig")
        except UnicodeDecodeError:
            with suppress(QAPipelineError):
                return decode_text(line, source=str(self._path), has_option=False)
            raise

    def _batches(self, file: IO[bytes]) -> Iterator[list[Record]]:
        suffix = Path(self._path.name.lower().removesuffix(".gz")).suffix
        head = file.read(2**16)
        file.seek(0)
        is_plain, first = b"\0" not in head[:16], head.partition(b"\n")[0]
        if not head.strip():
            return
        if head.startswith(b"PAR1"):
            for rows in pq.ParquetFile(file).iter_batches(BATCH_ROWS):
                yield [("a row", row) for row in rows.to_pylist()]
            return
        if is_plain and (suffix in (".jsonl", ".ndjson", ".log") or b'}\n{"' in head):
            yield from self._lines(file, lambda line: json.loads(self._text(line)))
            return
        if is_plain and suffix in (".csv", ".tsv"):
            csv.field_size_limit(MAX_FILE_BYTES)
            delimiter = max(",;\t|", key=lambda mark: first.count(mark.encode()))

            def cells(line: bytes) -> list[str]:
                lines = map(self._text, chain([line], iter(file.readline, b"")))
                return next(csv.reader(lines, delimiter=delimiter, strict=True))

            header = [heading.strip('" \r') for heading in self._text(first).split(delimiter)]
            if "timestamp" in map(_HEADER.key_of, header):
                file.readline()
                yield from self._lines(
                    file, lambda line: dict(zip(header, cells(line), strict=True))
                )
                return
        whole = open_table(self._path, _HEADER, self._problems)
        for place, cause in self._problems.found:
            self._skip(f"{place}: {cause}")
        yield list(whole.entries)

    def _own(self, file: IO[bytes]) -> Iterator[Served]:
        export: TraceFormat | None = None
        with closing(Spool()) as traces:
            records: Records | None
            for records in filter(None, map(self._records, self._batches(file))):
                export = export or next((f for f in TRACE_FORMATS if f.recognises(records)), None)
                if export:
                    self._spool(records, export, traces)
                else:
                    yield from self._table(records)
            requests = self._requests(traces)
            while records := self._records(islice(requests, BATCH_ROWS)):
                yield from self._table(records, is_trace=True)
        if export and not (self.progress.requests or self.progress.damaged):
            self._problems.doubt("no trace holds a question", [str(self._path)], export.fix)

    def _requests(self, traces: Spool) -> Iterator[Record]:
        """A request may fail before any step records its question. Its root's name tells it."""
        failed: list[Span] = []
        for places in traces.places.values():
            spans: list[Span] = list(map(traces.at, places))
            try:
                found = requests_in(spans, self._span)
            except Ambiguous as steps:
                self._skip(which_step(steps.args, "name it as monitoring.span in gate.yaml"))
                continue
            roots = [span for span in spans if span.name and not span.parent]
            if found:
                self.progress.roots.update(text_digest(root.name)[:8] for root in roots)
            else:
                failed += [root for root in roots if root.error]
            yield from found
        self.progress.roots |= self._roots
        for root in failed:
            if text_digest(root.name)[:8] in self.progress.roots:
                row = {"timestamp": root.start, "version": root.version, "error": root.error}
                yield root.place, {**row, "trace_id": f"{root.trace}:0"}

    def _records(self, batch: Iterable[Record]) -> Records | None:
        rows = []
        for place, row in batch:
            if isinstance(row, dict) and any(row.values()):
                rows.append((place, row))
            else:
                self._skip("a line is no object with named fields")
        blank = Records(problems=Problems(str(self._path)), format="")
        return blank.holding(rows) if rows else None

    def _spool(self, records: Records, export: TraceFormat, traces: Spool) -> None:
        """A batch that cannot be read is tried line by line."""
        try:
            spans = list(export.spans(records))
        except (QAPipelineError, ValueError, TypeError):
            spans = []
            if len(records.entries) == 1:
                self._skip(f"a line is no part of this {export.name}")
            else:
                for entry in records.entries:
                    self._spool(replace(records, entries=[entry]), export, traces)
        for span in spans:
            traces.add(span.trace or span.place, span)

    def _table(self, records: Records, *, is_trace: bool = False) -> Iterator[Served]:
        if not records.named(PREDICTION_COLUMNS["answer"]):
            records = replace(records, headings=(*records.headings, "answer"))
        own = {
            key: next(filter(None, (records.named([name]) for name in names)), [])
            for key, names in _COLUMNS.items()
        }
        table = records.table(
            Headings({**prediction_columns(records, {}).columns, **own}, ["answer"])
        )
        latest = now() + timedelta(days=1)
        for row, given in zip(table.rows, predictions_in(table, is_traffic=True), strict=True):
            try:
                yield _served(row, given, latest, is_trace)
            except ValueError as error:
                self._skip(f"a row {error}")


def _served(row: Row, given: Prediction, latest: datetime, is_trace: bool) -> Served:
    """A cell of another column that cannot be read is only unknown, as its row may be a failure."""
    if not (time := moment_in(row.get("timestamp"))) or time > latest:
        raise ValueError("has no past `timestamp`, such as 2026-03-02T09:30:00Z")
    question, history = asked_in(row.cells.get("question"), row.get("history"))
    passage = row.text("passage", NULLS)
    is_rating = not question and all(row.get(key) is None for key in row.cells.keys() - _COLUMNS)
    is_rating &= None not in (row.get("id"), row.get("feedback"))
    if not (question or is_rating) and given.error is None:
        raise ValueError("has no `question`")
    if isinstance(row.cells.get("answer"), list | dict):
        raise ValueError("has an `answer` that is not text")
    said, version = given.answer, row.text("version") or NO_VERSION
    failure = given.error and Failure(kind="release", code="logged_failure", message=given.error)
    declined = not (failure or said)
    # A request keeps its id while its spans or its feedback come in. A table's ids may start anew
    # each day, and rows that have none and are alike are numbered later.
    if not (id_ := row.text("id")):
        id_ = text_digest(repr((time, question, said, version, given.latency_ms)))[:20] + "-"
    elif not is_trace:
        id_ = text_digest(repr((id_, time, question)))[:20]
    record = RequestRecord(
        request_id=id_,
        mode="imported",
        release="",
        release_version=version,
        passage_sha256=text_digest(passage),
        question=question,
        history=history or None,
        outcome="error" if failure else "abstained" if declined else "answered",
        abstained=declined,
        answer=said,
        retrieved=given.retrieved,
        citations=given.citations,
        failure=failure or None,
        input_tokens=given.input_tokens,
        output_tokens=given.output_tokens,
        cost=given.cost and min(given.cost, 1e12),
        latency_ms=given.latency_ms,
        time=time,
    )
    feedback, own_id = _rating(row.get("feedback")), text_digest(row.text("id"))[:20]
    return Served(
        record=record, passage=passage, feedback=feedback, own_id=own_id, is_rating=is_rating
    )


def _rating(cell: Any) -> float | None:
    """A number as it is, and 0 for words of complaint."""
    with suppress(ValueError, TypeError, OverflowError):
        return number if abs(number := float(cell)) < 1e6 else None
    words = str(cell).casefold()
    is_against = words == "no" or words.startswith("not") or any(w in words for w in _AGAINST)
    return 0.0 if is_against else None
