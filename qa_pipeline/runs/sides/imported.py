"""A predictions file as one side of a gate."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from qa_pipeline.answering.log import RequestRecord, Validation
from qa_pipeline.answering.parsing import EVIDENCE_PROBLEM, evidence_in
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.core.records import now
from qa_pipeline.golden.sources.predictions import Prediction, PredictionOptions, read_recorded_run
from qa_pipeline.readers.base import Failure
from qa_pipeline.release.loading import name_for
from qa_pipeline.runs.decision import Subject
from qa_pipeline.runs.sides.kinds import Side, with_decline_read

# Of a question that traffic asks more often, this many answers are taken, evenly spaced.
MAX_LOGGED_REPEATS = 20
_VALID = Validation(valid=True)


class ImportedSide(Side):
    """Each row is a record. A question's second row is its second repeat."""

    def __init__(
        self,
        path: Path,
        golden: GoldenSet,
        options: PredictionOptions | None = None,
        *,
        order: Callable[[], Sequence[Item]] = tuple,
        baseline: bool = False,
    ) -> None:
        asked = golden.asked
        run = read_recorded_run(path, [*asked, *golden.reserve], options, order=order)
        self._predictions = {id_: tuple(rows) for id_, rows in run.predictions.items()}
        self._time = now()
        self._digest = cache(text_digest)
        self._with_fixtures = any(i.id in run.predictions for i in asked if i.group == "injection")
        run.require([item for item in asked if item.group != "injection"])
        if self._with_fixtures:
            fix = (
                "answer every fixture and its clean twin, which `golden-set export` lists, or none"
            )
            run.require(asked, fix=fix)
        self.subject = Subject(name=name_for(path), version=run.version, mode="imported")
        self._failures = 0
        self._left_out: set[str] = set()
        if baseline:
            self._drop_failures(golden)

    def _drop_failures(self, golden: GoldenSet) -> None:
        """As a baseline's wrong answers, a logged outage would hide as large a fall."""
        for item in (*golden.items, *golden.reserve):
            if not (rows := self._predictions.get(item.id)):
                continue
            answered = tuple(row for row in rows if row.error is None)
            # A tag may put the question in a slice that must pass, whatever the baseline did.
            if not answered and item.tags:
                continue
            self._predictions[item.id] = answered
            self._failures += len(rows) - len(answered)
            if not answered:
                self._left_out.add(item.id)
        if 2 * sum(map(self.left_out, golden.items)) > len(golden.items):
            raise QAPipelineError(
                f"{self.subject.name} has only failed requests for most questions of "
                f"{golden.name}, so it is no baseline; name a release, or traffic with answers"
            )

    def left_out(self, item: Item) -> bool:
        return item.id in self._left_out

    def finish(self) -> list[str]:
        warning = (
            f"{self._failures:,} failed requests in {self.subject.name} were left out, with the "
            f"{len(self._left_out):,} questions that have no other logged answer"
        )
        return [*([warning] if self._failures else []), *super().finish()]

    def covers(self, item: Item) -> bool:
        return bool(self._predictions.get(item.id))

    def replies(self, items: Sequence[Item], *, run_id: str | None) -> Iterator[RequestRecord]:
        # The rows were checked as they were read, so each record is a copy of this one.
        blank = RequestRecord(
            request_id="",
            run_id=run_id,
            mode="imported",
            release=self.subject.name,
            release_version=self.subject.version,
            passage_sha256="",
            outcome="error",
            time=self._time,
        )
        return (
            self._record(blank, item, given, repeat)
            for item in items
            if self._with_fixtures or item.group != "injection"
            for repeat, given in enumerate(self._repeats(item), 1)
        )

    def _repeats(self, item: Item) -> Sequence[Prediction]:
        rows = self._predictions[item.id]
        if not item.unlabelled or len(rows) <= MAX_LOGGED_REPEATS:
            return rows
        return [rows[n * len(rows) // MAX_LOGGED_REPEATS] for n in range(MAX_LOGGED_REPEATS)]

    def _record(
        self, blank: RequestRecord, item: Item, given: Prediction, repeat: int
    ) -> RequestRecord:
        context = context_text(item.passage, given.retrieved)
        answer, evidence, problem = given.answer, given.evidence_span, None
        if evidence is None and answer is not None:
            evidence = evidence_in(context, answer)
        # A file that gives no context, or only ids, leaves nothing to check the evidence against.
        elif evidence and evidence not in context and (context or given.retrieved == ()):
            answer, evidence, problem = None, None, EVIDENCE_PROBLEM
        abstained = answer is None and problem is None and given.error is None
        record = blank.sealed(
            request_id=secrets.token_hex(16),
            item_id=item.id,
            repeat=repeat,
            passage_sha256=self._digest(item.passage),
            question=item.question,
            history=item.history or None,
            outcome="schema_failure" if problem else "abstained" if abstained else "answered",
            abstained=abstained,
            answer=answer,
            evidence_span=evidence,
            evidence_start=context.find(evidence) if evidence and context else None,
            retrieved=given.retrieved,
            citations=given.citations,
            raw_reply=given.answer,
            validation=Validation(valid=False, problem=problem) if problem else _VALID,
            null_score=given.null_score,
            input_tokens=given.input_tokens,
            output_tokens=given.output_tokens,
            cost=given.cost,
            latency_ms=given.latency_ms,
        )
        if given.error is not None:
            failure = Failure(kind="release", code="logged_failure", message=given.error)
            return record.sealed(outcome="error", failure=failure, validation=None)
        read = with_decline_read(record, item)
        return record if read is record else read.sealed()
