"""Answering one question: call, validate, retry once, fall back, and make the record."""

import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, Self, TypeVar

from qa_pipeline.answering.concurrency import run_blocking
from qa_pipeline.answering.log import Flag, Mode, RequestRecord, Validation
from qa_pipeline.answering.parsing import correction_message, parse_reply
from qa_pipeline.answering.spend import billed, cost_of
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.records import Frozen, now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import (
    MAX_REPLY_BYTES,
    TOO_LARGE,
    Attempt,
    Correction,
    Reader,
    Request,
    request_seed,
)
from qa_pipeline.readers.catalog import open_reader
from qa_pipeline.readers.local.devices import Device
from qa_pipeline.release.spec import Release, ReleaseSpec

T = TypeVar("T")
Number = TypeVar("Number", int, float)


class Reply(Frozen):
    """Everything that came back for one request, unparsed."""

    attempts: tuple[Attempt, ...]
    time: datetime
    device: str | None = None
    dtype: str | None = None
    # The `timeout_seconds` and `max_attempts` that it was asked under, once it is stored.
    call_limits: tuple[float, int] | None = None

    @property
    def last(self) -> Attempt:
        return self.attempts[-1]

    @property
    def latency_ms(self) -> float | None:
        return _total(attempt.latency_ms for attempt in self.attempts)

    @property
    def served(self) -> tuple[str | None, str | None]:
        """Fingerprints differ between one provider's machines, so they warn but end no reuse."""
        return self.last.served_model, self.last.served_revision

    @property
    def lost(self) -> bool:
        """Whether it failed in transport, and so says nothing about the release."""
        return self.last.failure is not None and self.last.failure.kind == "transport"

    @property
    def timed_out(self) -> bool:
        return self.last.failure is not None and self.last.failure.code == "timeout"

    @property
    def timeouts(self) -> int:
        return sum(each.failure.code == "timeout" for each in self.attempts if each.failure)

    def failed_by(self, kind: Literal["transport", "release"]) -> Self:
        assert self.last.failure is not None
        return self._with_last(failure=self.last.failure.model_copy(update={"kind": kind}))

    def with_version(self, version: str | None) -> Self:
        return self._with_last(served_revision=version)

    def _with_last(self, **changes: Any) -> Self:
        last = self.last.model_copy(update=changes)
        return self.model_copy(update={"attempts": (*self.attempts[:-1], last)})

    def under(self, spec: ReleaseSpec) -> Self:
        return self if spec.local else self.model_copy(update={"call_limits": spec.call_limits})


def with_reader(workspace: Workspace, release: Release, use: Callable[[Reader], Awaitable[T]]) -> T:
    """Open the release's reader for one piece of work. Nothing is stored."""

    async def work() -> T:
        reader = open_reader(workspace, release)
        try:
            return await use(reader)
        finally:
            await reader.close()

    return run_blocking(work())


async def ask(
    reader: Reader, spec: ReleaseSpec, request: Request, *, device: Device | None = None
) -> Reply:
    """Call the reader. A malformed reply gets one more call, which says what was wrong."""
    attempts = await _call(reader, request)
    if not request.correction and (retry := corrected(spec, request, attempts[-1])):
        attempts += await _call(reader, retry)
    return Reply(
        attempts=tuple(attempts),
        time=now(),
        device=device.name if device else None,
        dtype=device.dtype if device else None,
    )


def corrected(spec: ReleaseSpec, request: Request, attempt: Attempt) -> Request | None:
    """The request that follows a malformed reply; `None` after any other attempt."""
    if attempt.failure or not (problem := parse_reply(spec, request.passage, attempt).problem):
        return None
    correction = Correction(attempt.text or "", correction_message(spec, problem))
    return replace(request, correction=correction)


async def _call(reader: Reader, request: Request) -> list[Attempt]:
    """A reader that can stop before it holds a reply of too great a size does so itself."""
    return [
        Attempt(failure=TOO_LARGE, latency_ms=attempt.latency_ms)
        if len((attempt.text or "").encode()) > MAX_REPLY_BYTES
        else attempt
        for attempt in await reader.call(request)
    ]


def make_record(
    release: Release,
    request: Request,
    reply: Reply,
    *,
    latency_ms: float | None,
    run_id: str | None = None,
    item_id: str | None = None,
    mode: Mode = "real",
    reused: bool = False,
) -> RequestRecord:
    """The sealed log record of a reply. Its `answer` is set only if the reply was valid."""
    spec, last = release.spec, _standing(reply.attempts)
    paid = billed(reply.attempts)
    read = replace(request, passage=context_text("", last.retrieved)) if spec.retriever else request
    return RequestRecord(
        request_id=uuid.uuid4().hex,
        run_id=run_id,
        mode=mode,
        item_id=item_id,
        repeat=request.repeat,
        release=release.name,
        release_version=release.version,
        prompt_version=spec.prompt.version if spec.prompt else None,
        model=spec.answered_by,
        revision=spec.revision,
        parameters=spec.parameters.model_dump(mode="json", exclude_defaults=True),
        seed=request_seed(spec, read),
        corpus=release.corpus,
        passage_sha256=text_digest(request.passage),
        question=request.question,
        history=request.history or None,
        **_result(spec, request.passage, last),
        retrieved=last.retrieved,
        citations=last.citations,
        reported=last.reported,
        raw_reply=last.text,
        failure=last.failure,
        flags=_flags(last, timed_out=reply.timeouts > 0),
        null_score=last.null_score,
        confidence=last.spans[0].confidence if last.spans else None,
        attempts=reply.attempts,
        retries=len(reply.attempts) - 1,
        input_tokens=_total(attempt.input_tokens for attempt in paid),
        output_tokens=_total(attempt.output_tokens for attempt in paid),
        cost=cost_of(spec.price, reply.attempts),
        latency_ms=latency_ms,
        device=reply.device,
        dtype=reply.dtype,
        time=reply.time,
        reused=reused,
    ).sealed()


def parsed_again(record: RequestRecord, spec: ReleaseSpec, passage: str) -> RequestRecord:
    """An earlier run's record, with its reply read as a new one would be. It is not sealed anew."""
    blank = dict.fromkeys(("answer", "decline", "evidence_span", "evidence_start"))
    result = _result(spec, passage, _standing(record.attempts))
    return record.model_copy(update=blank | {"abstained": False} | result)


def _standing(attempts: Sequence[Attempt]) -> Attempt:
    """The last attempt; or the malformed one, where the release could not take its retry.

    A retry is longer and so can overflow the context, which must not hide a schema failure.
    """
    if (failure := attempts[-1].failure) and failure.permanent:
        return next((each for each in attempts if not each.failure), attempts[-1])
    return attempts[-1]


def _result(spec: ReleaseSpec, passage: str, attempt: Attempt) -> dict[str, Any]:
    if attempt.failure:
        return {"outcome": "error"}
    parsed = parse_reply(spec, passage, attempt)
    valid = parsed.answer is not None
    validation = Validation(valid=valid, problem=parsed.problem, repairs=parsed.repairs)
    if parsed.answer is None:
        return {"outcome": "schema_failure", "validation": validation}
    answer, evidence = parsed.answer.answer, parsed.answer.evidence_span
    start = None
    if evidence is not None:
        spans = (span.start for span in attempt.spans if span.text == evidence)
        start = next(spans, context_text(passage, attempt.retrieved).find(evidence))
    return {
        "outcome": "abstained" if answer is None else "answered",
        "abstained": answer is None,
        "answer": answer,
        "decline": parsed.decline,
        "evidence_span": evidence,
        "evidence_start": start,
        "validation": validation,
    }


def _flags(attempt: Attempt, *, timed_out: bool) -> tuple[Flag, ...]:
    raised: dict[Flag, bool] = {
        "passage_truncated": attempt.passage_truncated,
        "question_truncated": attempt.question_truncated,
        "cut_off": attempt.finish_reason == "length",
        "refusal": bool(attempt.refusal),
        "content_filter": attempt.finish_reason == "content_filter",
        "timed_out": timed_out,
        "passage_unused": bool(attempt.passage_unused),
    }
    return tuple(flag for flag, holds in raised.items() if holds)


def _total(values: Iterable[Number | None]) -> Number | None:
    """The sum; unknown when any part is, or when there is no part."""
    parts = list(values)
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None
