"""The questions that a report shows, with both sides' replies and each measure's word on them.

The page holds these records as JSON arrays, and `readContent` in templates/text.js names their
fields again. Offsets count code points.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import TWIN_SUFFIX, Item
from qa_pipeline.core.limits import TOLERANCE
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import RECALL, grader_name
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.grading.citations import sources_of
from qa_pipeline.measures import must_pass
from qa_pipeline.measures.base import Case
from qa_pipeline.measures.metrics import Numbers, flags
from qa_pipeline.report.lists import CAUSES, Lists, QuestionList, finds_faults
from qa_pipeline.report.view import label_of, name_of, same_release, wording_of
from qa_pipeline.runs.archive import Run, list_runs
from qa_pipeline.runs.decision import Role

# A larger page is slow to write and to open. What stopped a release is shown whatever its size.
MOST_QUESTIONS = 15_000
MOST_SLICES = 300
LONGEST_TEXT = 2000


class Grade(NamedTuple):
    measure: str
    score: float | None
    reason: str
    marks: Sequence[tuple[int, int]] = ()


class Reply(NamedTuple):
    outcome: str
    text: str
    evidence: tuple[int, int] | None
    problems: tuple[str, ...]
    # Each one's id and place in `Catalogue.passages`; and the ranks, from 0, of those it cites.
    retrieved: tuple[tuple[str, int], ...] | None
    cited: Sequence[int] = ()
    grades: Sequence[Grade] = ()


class Said(NamedTuple):
    """A place in `Catalogue.replies`, the repeats that gave it, and the request of the first."""

    reply: int
    repeats: list[int]
    request: str | None


class Question(NamedTuple):
    id: str
    question: str
    passage: int
    gold: list[str] | None
    labels: list[str]
    # A list for each side, the candidate's last. An injection fixture has its twin's too.
    replies: list[list[Said]]
    clean: list[list[Said]] | None
    payload: str | None
    history: list[tuple[str, int]]
    relevant: list[str]
    weight: float
    cause: str | None
    # Where an earlier release did better: its name, and its answer if its run is at hand.
    earlier: tuple[str, str | None] | None


class Catalogue(Lists):
    """Reads a run's questions. A passage stands once, and so does a reply."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.decision, run.scores)
        self._run, self._known = run, dict[object, int]()
        self.passages, self.replies = dict[str, int](), list[Reply]()
        # The measures that say whether a reply is right: with a gold answer, and with none.
        self.graders = grader_name(run.evidence.design.measures), RECALL
        self._unmet = {rule.name for rule in run.decision.ruling.rules if rule.status != "pass"}

    def content(self) -> dict[str, Any]:
        """All that the page's question browser needs. It starts with the first of `lists`."""
        table = self.candidate.scores
        # Unscored items come last, and are in no other list or slice.
        unscored = table["item_id"][flags(table, "unscored") & ~flags(table, "twin")].unique()
        ids = [*self.candidate.ids, *unscored]
        places = {id_: place for place, id_ in enumerate(self._held(ids))}

        def held(some: Iterable[str]) -> list[int]:
            return [places[id_] for id_ in some if id_ in places]

        lists = [*self.leading, *(each for each in self.lists if each not in self.leading)]
        lists.append(QuestionList("", "all", "All", ids))
        # Without a baseline no slice is compared, but each can still narrow the list of questions.
        slices = [each.name for each in self.decision.comparison.slices] or list(self.slices)
        questions = self.questions(list(places))
        # Answers repeat the words of their first source, and so compress far better beside it.
        beside: list[dict[int, Reply]] = [{} for _ in self.passages]
        for place, reply in enumerate(self.replies):
            beside[reply.retrieved[0][1] if reply.retrieved else 0][place] = reply
        return {
            "questions": questions,
            "passages": list(zip(self.passages, beside, strict=True)),
            "lists": [self._heading(each) | {"places": held(each.ids)} for each in lists],
            "slices": [(n, held(self.slices.get(n, ()))) for n in sorted(slices[:MOST_SLICES])],
            "graders": self.graders,
            "measures": {
                # One that `repeats` what the graders say is shown only in its own lists.
                name: {
                    "noun": each.noun.replace("_", " "),
                    "sampled": each.measure.sampled,
                    "repeats": each.measure.counts_faults or name == must_pass.NAME,
                }
                for name, each in self.criteria.items()
            },
        }

    def _held(self, ids: list[str]) -> list[str]:
        """All that counted against an unmet rule; then the start of every list; then the rest."""
        rank = dict.fromkeys(ids, len(ids))
        for each in self.lists:
            is_needed = each.rule in self._unmet and each.kind != "better"
            for place, id_ in enumerate(each.ids):
                rank[id_] = min(rank.get(id_, place), -1 if is_needed else place)
        room = max(MOST_QUESTIONS, sum(each < 0 for each in rank.values()) + MOST_QUESTIONS // 10)
        kept = set(sorted(rank, key=rank.__getitem__)[:room])
        return [id_ for id_ in ids if id_ in kept]

    def _heading(self, own: QuestionList) -> dict[str, Any]:
        """A list that is not `offered` shows once a link leads to it."""
        wording, leads = wording_of(own.rule, self.decision), own in self.leading
        faults = wording.faults if own.kind == "short" and own.rule not in self._unmet else ""
        subject = wording.subject[:1].upper() + wording.subject[1:]
        always = own.rule in ("", "errors", "schema_validity") or own.kind == "changed"
        return {
            "key": own.key,
            "name": faults or (f"{subject}: {own.words}" if own.rule else own.words),
            "measure": own.measure,
            "offered": bool(faults or always or leads),
            "total": len(own.ids),
        }

    def questions(self, ids: Sequence[str]) -> list[Question]:
        run = self._run
        items = {item.id: item for item in run.items_among({*ids, *(i + TWIN_SUFFIX for i in ids)})}
        other: Role = "candidate" if run.decision.comparison.repeatability else "baseline"
        sides = [self._said(other, self.baseline, items)] if self.baseline else []
        sides.append(self._said("candidate", self.candidate, items))
        causes = {id_: each.words for each in self.lists if each.key in CAUSES for id_ in each.ids}
        earlier: dict[str, tuple[str, str | None]] = {}
        for each in self.lists:
            if each.than and each.kind == "worse" and each.rule in self._unmet:
                lost = {id_: items[id_] for id_ in each.ids if id_ in items}
                said = _answers_of(each.than, lost, beside=run)
                earlier |= {id_: (name_of(each.than), said.get(id_)) for id_ in lost}
        return [
            Question(
                id=item.id,
                question=item.question,
                passage=self._place(item.passage),
                gold=None if item.unlabelled else list(dict.fromkeys(item.answers)),
                labels=list(filter(None, (item.title, item.group, *item.tags))),
                replies=[side[item.id] for side in sides],
                clean=[e[item.id + TWIN_SUFFIX] for e in sides] if item.clean_passage else None,
                payload=item.payload,
                history=[(turn.role, self._place(turn.content)) for turn in item.history],
                relevant=list(compress(item.relevant_ids, item.relevance or item.relevant_ids)),
                weight=item.weight,
                cause=causes.get(item.id),
                earlier=earlier.get(item.id),
            )
            for item in map(items.__getitem__, ids)
        ]

    def _place(self, text: str) -> int:
        return self.passages.setdefault(text, len(self.passages))

    def _said(self, role: Role, side: Questions, items: dict[str, Item]) -> dict[str, list[Said]]:
        """By item id."""
        wanted = np.flatnonzero(side.scores["item_id"].isin(list(items)))
        table = side.scores.iloc[wanted]
        shown = (n for n, each in self.criteria.items() if n in self.graders or finds_faults(each))
        names = [name for name in shown if name in table]
        scores = zip(*(_points(table[name].to_numpy()) for name in names), strict=True)
        reasons = zip(*(table[f"{name}_reason"].tolist() for name in names), strict=True)
        keys = zip(table["item_id"].tolist(), table["repeat"].tolist(), strict=True)
        rows = dict(zip(keys, zip(scores, reasons, strict=True), strict=True))
        said: dict[str, list[Said]] = defaultdict(list)
        for record in self._run.records(role, items):
            if (row := rows.get((record.item_id, record.repeat))) is None:
                continue
            item, reply = items[record.item_id or ""], self._reply(record)
            # Most replies are the same on both sides, and are worked out once.
            key = item.id, reply, record.citations, row
            if (place := self._known.setdefault(key, len(self.replies))) == len(self.replies):
                grades = map(Grade, names, *row)
                self.replies.append(self._explained(reply, Case(item, record), grades))
            if same := next((each for each in said[item.id] if each.reply == place), None):
                same.repeats.append(record.repeat)
            else:
                request = None if record.mode == "imported" else record.request_id
                said[item.id].append(Said(place, [record.repeat], request))
        return said

    def _reply(self, record: RequestRecord) -> Reply:
        text = record.raw_reply if record.outcome == "schema_failure" else record.answer
        start, span, found = record.evidence_start, record.evidence_span, record.retrieved
        problems = (
            record.failure and f"{record.failure.code}: {record.failure.message}",
            record.validation and record.validation.problem,
            *(flag.replace("_", " ") for flag in record.flags),
        )
        return Reply(
            record.outcome,
            _shortened(text or record.decline or ""),
            (start, start + len(span)) if span and start is not None else None,
            tuple(_shortened(each) for each in problems if each),
            None if found is None else tuple((e.id, self._place(e.text)) for e in found),
        )

    def _explained(self, reply: Reply, case: Case, grades: Iterable[Grade]) -> Reply:
        """With what it cites, and the words that each measure objects to."""
        found, answer = case.retrieved or (), case.answer or ""
        sources = {id(e) for mark in (case.cited if found else ()) for e in sources_of(mark, found)}
        if len(answer) > LONGEST_TEXT:
            case.answer = answer[:LONGEST_TEXT]
        kept = []
        for grade in (each for each in grades if each.score is not None or each.reason):
            measure = self.criteria[grade.measure].measure
            marks = measure.marks(case, grade.reason) if answer and grade.score != 100 else ()
            if not (measure.sampled and case.failed):
                kept.append(Grade(grade.measure, grade.score, _shortened(grade.reason), marks))
        cited = [rank for rank, each in enumerate(found) if id(each) in sources]
        return reply._replace(cited=cited, grades=kept)


def _answers_of(release: str, items: Mapping[str, Item], *, beside: Run) -> dict[str, str]:
    """By item id, from the first earlier run in which `release` answered the question."""
    said: dict[str, str] = {}
    for run in reversed(list_runs(Workspace(beside.folder.parent.parent.parent))):
        if len(said) == len(items) or run.id == beside.id:
            break
        with suppress(QAPipelineError):
            for role, side in run.evidence.subjects.items():
                if same_release(label_of(side), release):
                    asked = run.items_among(items)
                    same = {each.id for each in asked if each.question == items[each.id].question}
                    for record in run.records(role, same):
                        answer = record.answer or record.decline or f"({record.outcome})"
                        said.setdefault(record.item_id or "", _shortened(answer))
    return said


def _points(values: Numbers) -> list[float | None]:
    """Out of 100. Only full marks are written as 100."""
    rounded = np.where(values < 1 - TOLERANCE, np.fmin(100 * values, 99.9), 100 * values).round(1)
    return [None if math.isnan(each) else each for each in rounded.tolist()]


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}… ({len(text) - LONGEST_TEXT:,} more characters in the log)"
