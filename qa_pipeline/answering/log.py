"""The request log: one record a request, in the gate and in the service."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import JsonValue
from pydantic_core import from_json, to_json

from qa_pipeline.core.contexts import Retrieved, name_texts, restore_texts
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import fields_digest
from qa_pipeline.core.items import Turn
from qa_pipeline.core.records import DamagedRecord, Frozen, Stored, optional
from qa_pipeline.readers.base import Attempt, Failure

Mode = Literal["real", "fixture", "imported"]
Outcome = Literal["answered", "abstained", "schema_failure", "error"]
Flag = Literal[
    "passage_truncated",
    "question_truncated",
    "cut_off",
    "refusal",
    "content_filter",
    "timed_out",
    "passage_unused",
]


class Validation(Frozen):
    """How the last reply fared against the contract. `repairs` were applied before the check."""

    valid: bool
    problem: str | None = None
    repairs: tuple[str, ...] = ()


class RequestRecord(Stored):
    """Tokens, cost and latency are totals over the attempts. `None` means unknown, never zero."""

    request_id: str
    run_id: str | None = None
    mode: Mode = "real"
    item_id: str | None = None
    repeat: int = 1

    release: str
    release_version: str
    prompt_version: str | None = None
    model: str | None = None
    revision: str | None = None
    parameters: dict[str, JsonValue] = {}  # noqa: RUF012 (pydantic copies defaults)
    seed: int | None = None
    # The version of the corpus that the built-in retriever searched.
    corpus: str | None = optional()
    passage_sha256: str
    question: str | None = None
    history: tuple[Turn, ...] | None = optional()

    outcome: Outcome
    abstained: bool = False
    answer: str | None = None
    # The words of an abstention that was given in words.
    decline: str | None = None
    evidence_span: str | None = None
    evidence_start: int | None = None
    # What the system says that it found, best first, and that it cites.
    retrieved: tuple[Retrieved, ...] | None = optional()
    citations: tuple[str, ...] | None = optional()
    reported: dict[str, JsonValue] | None = optional()
    # Where it does not say what it found: whether the set's corpus has each source that it names.
    cited_in_corpus: dict[str, bool] | None = optional()
    raw_reply: str | None = None
    validation: Validation | None = None
    failure: Failure | None = None
    flags: tuple[Flag, ...] = ()
    null_score: float | None = None
    confidence: float | None = None

    attempts: tuple[Attempt, ...] = ()
    retries: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    latency_ms: float | None = None

    device: str | None = None
    dtype: str | None = None
    # When the reply was made, which for a reused one is before this run.
    time: datetime
    reused: bool = False
    entry_sha256: str = ""

    @property
    def lost(self) -> bool:
        """Whether it failed in transport, and so says nothing about the release."""
        return self.failure is not None and self.failure.kind == "transport"

    def sealed(self, **changes: Any) -> Self:
        """A copy with any `changes`, which are not validated, and with `entry_sha256` set.

        That is the digest of its JSON without that key.
        """
        record = self.model_copy(update=changes)
        vars(record)["entry_sha256"] = _digest(vars(record))
        return record


# The first such key of a line is the record's own, as a quote inside any text is escaped.
_ITEM_ID = re.compile(rb'"item_id": ?("(?:[^"\\]|\\.)*")')
_digest = fields_digest(RequestRecord, without="entry_sha256")


def log_line(record: RequestRecord, passages: dict[str, str]) -> bytes:
    """A line of a gate's log. It names each retrieved text by its hash in `passages`."""
    if not record.retrieved and not any(each.retrieved for each in record.attempts):
        return to_json(record) + b"\n"
    entry = record.model_dump(mode="json")
    name_texts(entry, passages)
    return to_json(entry) + b"\n"


def read_log(
    path: Path,
    passages: Callable[[], Mapping[str, str]] = dict,
    among: Container[str] | None = None,
) -> Iterator[RequestRecord]:
    """The records of a gate's log, or those of some items. No line of it may be damaged."""
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                # Parsing is most of the cost, so the lines of other items are skipped first.
                if among is None or ((id_ := _ITEM_ID.search(line)) and from_json(id_[1]) in among):
                    yield _parsed(line, passages, f"{path}, line {number}")
    except OSError as error:
        raise QAPipelineError(f"{path}: {error.strerror}; restore it or gate again") from error


def _parsed(line: bytes, passages: Callable[[], Mapping[str, str]], source: str) -> RequestRecord:
    if b'"text_sha256"' not in line:
        return RequestRecord.parse(line, source=source)
    try:
        entry = from_json(line)
        restore_texts(entry, passages())
        return RequestRecord.model_validate(entry)
    except (ValueError, LookupError) as error:
        raise DamagedRecord(f"{source} is damaged; restore it from a copy") from error
