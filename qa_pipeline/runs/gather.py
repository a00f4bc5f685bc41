"""Asking both sides, round by round, and storing the evidence."""

import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from importlib.metadata import version
from itertools import product
from typing import IO, NamedTuple

import pandas as pd

from qa_pipeline.answering.log import RequestRecord, log_line, read_log
from qa_pipeline.answering.spend import SpendCapReached
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import replacing
from qa_pipeline.core.hashing import file_digest
from qa_pipeline.core.helper import meanwhile
from qa_pipeline.core.items import Item, with_twins
from qa_pipeline.core.records import now
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.records import Design
from qa_pipeline.gate.rounds import next_round, noise_is_the_cause
from qa_pipeline.measures.judges.log import Judgement
from qa_pipeline.measures.table import is_worth_sharing, ready_helper, score_table
from qa_pipeline.runs.acceptance import acceptances_for
from qa_pipeline.runs.archive import Run, run_at
from qa_pipeline.runs.checkers import Checkers, Records
from qa_pipeline.runs.conclude import decide_again
from qa_pipeline.runs.decision import (
    Evidence,
    GoldenSetUsed,
    Role,
    Subject,
    Usage,
)
from qa_pipeline.runs.kept_code import keep_code
from qa_pipeline.runs.plan import Plan, design_for, design_of, gate_arguments
from qa_pipeline.runs.privacy import unquoted
from qa_pipeline.runs.scores import cache_for, score_side
from qa_pipeline.runs.sides.kinds import LiveSide
from qa_pipeline.runs.sides.production import settle_adoption
from qa_pipeline.runs.surroundings import application_warnings, attach_history

# The helper ends the part that it has begun before it takes other work, so parts are small.
_PARTS_AHEAD, _LEAST_AHEAD = 10, 100


def run_gate(plan: Plan) -> Run:
    """Ask, score, compare and decide. Each of the gate's assets takes one of these steps."""
    run = scored_run(plan, str(uuid.uuid4()))
    run.write_decision(decide_again(run))
    settle_adoption(plan.workspace, run)
    return Run(run.folder)


def scored_run(plan: Plan, run_id: str) -> Run:
    """A run that has its replies and scores, and no decision yet."""
    run = gather(plan, run_id)
    scores = {}
    for role in run.evidence.subjects:
        replies = run.items, run.records(role), run.judgements
        scores[role] = score_side(plan.workspace, run.evidence, role, [replies])
    run.write_scores(scores)
    return run


def gather(plan: Plan, run_id: str) -> Run:
    """Run the plan. A run that fails leaves no folder; its replies stay in the reply store."""
    run = run_at(plan.workspace, run_id)
    ready_helper(len(plan.golden.items))
    try:
        keep_code(plan.workspace, run, [side.subject for side in plan.sides.values()])
        with ExitStack() as ahead:
            run.write_evidence(_Gathering(plan, run, ahead).evidence())
    except BaseException as error:
        if not run.decided:
            shutil.rmtree(run.folder, ignore_errors=True)
        if isinstance(error, QAPipelineError) and plan.golden.private:
            raise type(error)(unquoted(str(error), plan.whole_set)) from None
        raise
    return run


def score_round(
    plan: Plan,
    design: Design,
    role: Role,
    items: Sequence[Item],
    records: Iterable[RequestRecord],
    judgements: Iterable[Judgement] = (),
) -> pd.DataFrame:
    """Scores under the measures that do not wait for the gate's end."""
    return _scorer(plan, design, role)(items, records, judgements=judgements)


def _scorer(plan: Plan, design: Design, role: Role) -> Callable[..., pd.DataFrame]:
    criteria = criteria_of(plan.policy, design).values()
    return partial(
        score_table,
        [each.measure for each in criteria if not each.scored_at_end],
        f1_unit=plan.golden.f1_unit,
        release=plan.sides[role].subject.spec,
        cache_folder=cache_for(plan.workspace, design),
    )


def _scoring_ahead(
    plan: Plan, items: Sequence[Item], records: Sequence[RequestRecord]
) -> Iterator[Callable[[], object]]:
    """Calls that fill the score cache from the candidate's replies, while the baseline is asked.

    The baseline's replies seldom change the measures. If they do, this work goes unused.
    """
    design = design_for(plan, items, [records])
    judged = any(each.measure.task for each in criteria_of(plan.policy, design).values())
    if cache_for(plan.workspace, design) and not judged:
        alone = [item for item in items if item.group != "injection"]
        for start in range(0, len(alone), size := max(len(alone) // _PARTS_AHEAD, _LEAST_AHEAD)):
            ids = {item.id for item in alone[start : start + size]}
            own = [record for record in records if record.item_id in ids]
            yield partial(_scorer(plan, design, "candidate"), alone[start : start + size], own)


class _Log:
    """One role's log as it is written, with its scores so far."""

    def __init__(self, file: IO[bytes], passages: dict[str, str]) -> None:
        self._file, self._passages = file, passages
        self.scores: pd.DataFrame | None = None
        self._reused = 0
        self._times: list[datetime] = []
        # Each device, model and build, in the order of their first replies.
        self._served: dict[tuple[str | None, str | None, str | None], None] = {}

    def write(self, records: Iterable[RequestRecord]) -> Iterator[RequestRecord]:
        for record in records:
            self._file.write(log_line(record, self._passages))
            self._reused += record.reused
            self._times.append(record.time)
            if record.attempts:
                last = record.attempts[-1]
                self._served[record.device, last.served_model, last.served_revision] = None
            yield record

    def usage(self, subject: Subject) -> Usage:
        devices, models, builds = (
            tuple(dict.fromkeys(filter(None, (each[part] for each in self._served))))
            for part in range(3)
        )
        return Usage(
            requests=len(self._times),
            reused=self._reused,
            first_reply=min(self._times),
            last_reply=max(self._times),
            devices=devices,
            served_models=models,
            served_versions=builds or None if subject.spec and subject.spec.url else None,
        )


class _Round(NamedTuple):
    number: int
    items: Sequence[Item]
    replies: dict[Role, list[RequestRecord]]
    judgements: Sequence[Judgement]

    def extended(
        self, replies: dict[Role, list[RequestRecord]], judgements: Sequence[Judgement]
    ) -> "_Round":
        """With those of these further replies that are to its own items."""
        ids = {item.id for item in self.items}
        own = {
            role: [*self.replies[role], *(reply for reply in more if reply.item_id in ids)]
            for role, more in replies.items()
        }
        return self._replace(replies=own, judgements=[*self.judgements, *judgements])


class _Gathering:
    def __init__(self, plan: Plan, run: Run, ahead: ExitStack) -> None:
        """`ahead` holds what the helper is scoring ahead of need."""
        self._plan, self._run, self._ahead = plan, run, ahead
        self._design = design_of(plan)
        self._checkers = Checkers(plan, run)
        if not plan.alone:
            self._checkers.require_fit()
        self._rounds: list[list[Item]] = []
        self._scored: list[_Round] = []
        self._warnings = list(plan.warnings)

    @property
    def asked(self) -> list[Item]:
        return [item for items in self._rounds for item in items]

    def evidence(self) -> Evidence:
        plan, run, golden = self._plan, self._run, self._plan.golden
        passages: dict[str, str] = {}
        with ExitStack() as files:
            logs = {
                role: _Log(files.enter_context(replacing(run.log(role))), passages)
                for role in plan.sides
            }
            try:
                self._ask_rounds(logs)
                self._repeat(logs)
            except SpendCapReached as stop:
                if not self._rounds:
                    raise
                self._warnings.append(f"Round {len(self._rounds) + 1} was not completed: {stop}")
        run.write_items(asked := self.asked, passages)
        for side in dict.fromkeys(plan.sides.values()):
            self._warnings += side.finish()
        self._warnings += application_warnings(plan)
        checkers = self._checkers.finish(
            asked,
            lambda role: read_log(run.log(role), lambda: passages),
            reviewed=self._design.review_command is not None,
        )
        self._warnings += self._checkers.warnings
        usage = {role: log.usage(plan.sides[role].subject) for role, log in logs.items()}
        subjects = {
            role: side.subject.model_copy(update={"build": usage[role].build or side.subject.build})
            for role, side in plan.sides.items()
        }
        evidence = Evidence(
            run_id=run.id,
            time=now(),
            tool_version=version("qa-pipeline"),
            kind=plan.kind,
            golden_set=GoldenSetUsed.of(golden),
            candidate=subjects["candidate"],
            baseline=subjects.get("baseline"),
            policy=plan.policy,
            policy_version=plan.policy.version,
            design=self._design,
            rounds=tuple(map(len, self._rounds)),
            usage=usage,
            checkers=checkers,
            arguments=gate_arguments(plan),
            spent=plan.cap.spent,
            warnings=tuple(unquoted(each, plan.whole_set) for each in self._warnings),
            files={path.name: file_digest(path) for path in sorted(run.folder.glob("[!.]*"))},
        )
        evidence = attach_history(plan, evidence, asked)
        accepted = acceptances_for(plan.workspace, evidence)
        return evidence.model_copy(update={"acceptances": accepted})

    def _ask_rounds(self, logs: dict[Role, _Log]) -> None:
        plan = self._plan
        while items := with_twins(self._next_round(logs)):
            # Both sides answer before either is logged, so that a round is whole or absent.
            records: Records = self._answers(items)
            if not (self._design.tracks or self._varying(items)):
                # Nothing more can be asked, so the replies need not be held or scored here.
                written = (log.write(records[role]) for role, log in logs.items())
                self._design = design_for(plan, items, written)
                self._rounds.append(items)
                return
            replies = {role: list(own) for role, own in records.items()}
            judgements = self._judge(items, replies)
            replies = {role: list(log.write(replies[role])) for role, log in logs.items()}
            self._rounds.append(items)
            self._score(logs, _Round(len(self._rounds), items, replies, judgements))

    def _repeat(self, logs: dict[Role, _Log]) -> None:
        """Double the passes of each side that varies, while noise leaves the gate in doubt."""
        plan, asked = self._plan, self.asked
        while self._scored and (varying := self._varying(asked)):
            candidate, baseline = (log.scores for log in logs.values())
            assert candidate is not None
            itself = plan.kind == "repeatability"
            comparison = compare(
                candidate, baseline, policy=plan.policy, design=self._design, repeatability=itself
            )
            if not noise_is_the_cause(comparison, plan.policy):
                return
            for side in varying:
                side.repeats.double()
            new = self._unlogged(self._answers(asked))
            judgements = self._judge(asked, new)
            new = {role: list(log.write(new[role])) for role, log in logs.items()}
            self._design = self._design.model_copy(update={"repeated": True})
            self._scored = [each.extended(new, judgements) for each in self._scored]
            self._score_rounds(logs, self._scored, afresh=True)

    def _varying(self, items: Sequence[Item]) -> list[LiveSide]:
        return [side for side in self._plan.live_sides if side.can_repeat(items)]

    def _unlogged(self, records: Records) -> dict[Role, list[RequestRecord]]:
        logged = {
            (role, reply.item_id, reply.repeat)
            for each in self._scored
            for role, replies in each.replies.items()
            for reply in replies
        }
        return {
            role: [reply for reply in own if (role, reply.item_id, reply.repeat) not in logged]
            for role, own in records.items()
        }

    def _answers(self, items: Sequence[Item]) -> dict[Role, Iterator[RequestRecord]]:
        self._plan.cap.check([(each.asked, each.unasked(items)) for each in self._plan.live_sides])
        try:
            return self._collect(items)
        except OSError as error:
            # Left alone, this would be reported as a failure to write the log that is open.
            raise QAPipelineError(f"a release could not be asked: {error}") from error

    def _collect(self, items: Sequence[Item]) -> dict[Role, Iterator[RequestRecord]]:
        """Timeouts are a release's own only if they are on its side alone."""
        sides, rule = self._plan.sides, self._plan.policy.rules.errors
        records = {}
        for role, side in sides.items():
            records[role] = side.records(items, run_id=self._run.id)
            if is_worth_sharing(len(items)) and role == "candidate" and isinstance(side, LiveSide):
                records[role] = iter(early := list(records[role]))
                self._ahead.enter_context(meanwhile(_scoring_ahead(self._plan, items, early)))
        for (role, side), other in product(sides.items(), self._plan.live_sides):
            if (
                isinstance(side, LiveSide)
                and side is not other
                and rule.is_outage(*other.timeouts())
            ):
                side.excuse_timeouts()
                records[role] = side.records(items, run_id=self._run.id)
        return records

    def _next_round(self, logs: dict[Role, _Log]) -> list[Item]:
        plan, baseline = self._plan, logs.get("baseline")
        return next_round(
            self._design,
            plan.policy,
            plan.golden,
            logs["candidate"].scores,
            baseline.scores if baseline else None,
        )

    def _judge(self, items: Sequence[Item], records: Records) -> list[Judgement]:
        criteria = criteria_of(self._plan.policy, self._design).values()
        tasks = {each.measure.task for each in criteria if not each.scored_at_end}
        return self._checkers.judge(tasks, items, records)

    def _score(self, logs: dict[Role, _Log], latest: _Round) -> None:
        """The measures follow the answers' form until the golden set is complete.

        A first round is too small to show that one answer in six is a sentence.
        """
        before, early = self._design, self._scored
        self._scored.append(latest)
        if latest.number <= before.golden_round:
            asked = [item for each in early for item in each.items]
            sides = ([reply for each in early for reply in each.replies[role]] for role in logs)
            self._design = design_for(self._plan, asked, sides)
        changed = self._design != before
        self._score_rounds(logs, early if changed else [latest], afresh=changed)

    def _score_rounds(self, logs: dict[Role, _Log], due: list[_Round], *, afresh: bool) -> None:
        plan = self._plan
        self._ahead.close()
        for log in logs.values():
            log.scores = None if afresh else log.scores
        for number, items, replies, judgements in due:
            for role, log in logs.items():
                scores = score_round(plan, self._design, role, items, replies[role], judgements)
                scores["round"] = number
                log.scores = pd.concat([log.scores, scores], ignore_index=True)
