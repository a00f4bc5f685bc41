"""The changed answers that a gate waits for labels on, in the order in which to review them."""

import math
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from qa_pipeline.answering import collect
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.store import UnfinishedRun
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.limits import round_up
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.comparison import split_repeats
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.gate.records import Review
from qa_pipeline.gate.review import USUAL_SIZE, Changes, review_status
from qa_pipeline.gate.rules import outage
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.base import Status
from qa_pipeline.measures.form import features_of
from qa_pipeline.measures.labels import Label, Standing, read_labels, standings
from qa_pipeline.review.rows import Row
from qa_pipeline.review.sheet import COMPARISON, write_sheet
from qa_pipeline.runs.archive import Run, list_runs
from qa_pipeline.runs.decision import Role
from qa_pipeline.runs.gather import scored_run
from qa_pipeline.runs.plan import GateRequest, Plan, make_plan

_ROLES: tuple[Role, Role] = ("candidate", "baseline")


def plan_review(
    workspace: Workspace, request: GateRequest, *, progress: collect.Progress = collect.no_progress
) -> Plan:
    """The gate that the labels are for. A set with no unlabelled question needs the measure."""
    policy = load_policy(workspace.policy_file)
    golden = load_golden_set(workspace, request.golden_set or policy.golden_sets[0])
    if "unlabelled" not in features_of(golden.items):
        if request.measure not in (None, "reviewed"):
            raise QAPipelineError(
                f"every question of {golden.name} has a gold answer, so labels count only under "
                "--measure reviewed; drop --measure"
            )
        request = replace(request, measure="reviewed")
    return make_plan(workspace, request, golden=golden, progress=progress)


class Progress(NamedTuple):
    review: Review
    # What the rule reviewed_accuracy would say now.
    status: Status
    # The rows that lack a label, skipped ones too, in order.
    waiting: list[Row]
    # How many of them a verdict may take.
    size: int


class Queue:
    def __init__(self, run: Run) -> None:
        """`run` has the rule reviewed_accuracy. Its folder is not needed afterwards."""
        evidence = run.evidence
        scores = [run.scores[role] for role in _ROLES]
        if evidence.kind == "repeatability":
            scores = list(split_repeats(scores[0]))
        pairs = Pairs.of(*map(Questions.of, scores))
        changes = Changes.of(pairs, policy=evidence.policy, design=evidence.design)
        if changes is None:
            raise QAPipelineError(
                f"{evidence.golden_set.name} has no questions to review, as hard cases and "
                "injection fixtures are graded by rule; name another --golden-set"
            )
        self._changes, self.id = changes, changes.id
        self.command = f"qa-pipeline gate {evidence.arguments}"
        self._places = np.flatnonzero(changes.changed)
        items = {item.id: item for item in run.items}
        replies: list[list[RequestRecord]] = []
        for role, side in zip(_ROLES, changes.sides, strict=True):
            repeats = side.scores["repeat"].to_numpy()[side.first[self._places]].tolist()
            wanted = dict.fromkeys(zip(side.ids[self._places], repeats, strict=True))
            found = {key: r for r in run.records(role) if (key := (r.item_id, r.repeat)) in wanted}
            replies.append([found[key] for key in wanted])
        asked = [items[id_] for id_ in changes.sides[0].ids[self._places]]
        private = evidence.golden_set.private
        self.rows: list[Row] = []
        # Of the candidate's answers, and of the baseline's.
        self._keys: tuple[list[str | None], ...] = [], []
        for item, *sides in zip(asked, *replies, strict=True):
            step = -1 if int(text_digest(f"{self.id}:side:{item.id}")[0], 16) % 2 else 1
            self.rows.append(row := Row(item, *sides[::step], review=self.id, private=private))
            for keys, answer in zip(self._keys, row.answers[::step], strict=True):
                keys.append(answer.key)

    @classmethod
    def of(cls, plan: Plan) -> "Queue":
        """Ask what the gate would ask. The replies are stored, so the gate then asks nothing."""
        if plan.promotion:
            raise QAPipelineError(
                "production's answers are not stored here, and no URL serves its build; serve it "
                "at a URL that a release file names"
            )
        if "baseline" not in plan.sides:
            raise QAPipelineError(
                "a review compares two releases, and none is in production; name a --baseline"
            )
        for side in plan.sides.values():
            if unfinished := UnfinishedRun.of(plan.workspace, side.subject.asked, plan.golden.name):
                unfinished.begin_review()
        run = scored_run(plan, f"review-{uuid.uuid4()}")
        try:
            return cls(run)
        finally:
            shutil.rmtree(run.folder)

    def progress(self, known: Mapping[str, Standing]) -> Progress:
        """Where the review stands with these labels: as a gate would now find it."""
        sides = map(self._labelled, self._changes.sides, self._keys, [known] * 2)
        changes = self._changes.relabelled(Pairs(*sides))
        review, sample = changes.review(), changes.sample
        rows = dict(zip(self._places.tolist(), self.rows, strict=True))
        waiting = sample.queue[(sample.least != sample.most)[sample.queue]].tolist()
        size = math.ceil(round_up(review.more_labels)) if review.more_labels else USUAL_SIZE
        status = review_status(review, changes.margin)
        return Progress(review, status, [rows[place] for place in waiting], size)

    def _labelled(
        self, side: Questions, keys: list[str | None], known: Mapping[str, Standing]
    ) -> Questions:
        """A request that failed has no key, and keeps its score."""
        asked = {row: key for row, key in zip(side.first[self._places], keys, strict=True) if key}
        found = [known.get(key) for key in asked.values()]
        columns: dict[str, list[Any]] = {
            reviewed.NAME: [
                float(e.correct) if e and e.correct is not None else np.nan for e in found
            ],
            reviewed.DRAWN_BY: [each and each.review for each in found],
            reviewed.UNSETTLED: [each and each.unsettled for each in found],
            reviewed.KEY: [key if key in known else None for key in asked.values()],
        }
        scores = side.scores.copy(deep=False)
        for name, values in columns.items():
            scores.loc[scores.index[list(asked)], name] = values
        return replace(side, scores=scores)


def with_new_labels(workspace: Workspace, labels: Sequence[Label]) -> Iterator[Run]:
    """Each candidate's latest review on a set, if it was inconclusive and `labels` change it."""
    known, seen = standings(labels), set()
    for run in list_runs(workspace):
        # `verify` names a damaged run, which should hold up no other.
        with suppress(QAPipelineError):
            evidence, review = run.evidence, run.decision.comparison.review
            key = (evidence.golden_set.name, *(each.name for each in evidence.subjects.values()))
            if review is None or key in seen:
                continue
            seen.add(key)
            if _waits(run) and Queue(run).progress(known).review != review:
                yield run


def write_waiting_sheet(workspace: Workspace, run: Run, path: Path) -> Path | None:
    """The run's own answers to review, if any. Asked elsewhere, a release may give others.

    CI publishes the sheet, so a private set gets none. A sheet that is already at `path` may hold
    labels, so the new one gets a number.
    """
    if run.evidence.golden_set.private:
        return None
    if not _waits(run) or outage(run.decision.comparison, run.evidence.policy):
        return None
    progress = Queue(run).progress(standings(read_labels(workspace)))
    if not (rows := progress.waiting[: progress.size]):
        return None
    names = chain([path], (path.with_stem(f"{path.stem}-{number}") for number in count(2)))
    write_sheet(free := next(name for name in names if not name.exists()), COMPARISON, rows)
    return free


def _waits(run: Run) -> bool:
    if run.evidence.promoted:  # There is no answer to set beside the candidate's.
        return False
    ruling = run.decision.ruling
    statuses = {rule.status for rule in ruling.rules if rule.name == reviewed.NAME}
    return bool(run.decision.comparison.review) and statuses == {ruling.verdict} == {"inconclusive"}


def compares_the_same(workspace: Workspace, request: GateRequest, run: Run) -> bool:
    """Whether the request still means the run's golden set, candidate and baseline."""
    try:
        plan = make_plan(workspace, request)
    except QAPipelineError:
        return False
    versions = {role: side.subject.version for role, side in plan.sides.items()}
    return versions == {role: each.version for role, each in run.evidence.subjects.items()}
