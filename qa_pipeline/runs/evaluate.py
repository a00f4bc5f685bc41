"""One release on one golden set, with no baseline and no verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from qa_pipeline.answering.collect import Progress, no_progress
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.answering.spend import SpendCap
from qa_pipeline.core.items import F1Unit, GoldenSet, Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.judging.answers import answered, judge_answers
from qa_pipeline.judging.checker import Caller, Checker
from qa_pipeline.judging.log import Judgement
from qa_pipeline.readers.runtime import DEFAULT_RUNTIME, Runtime
from qa_pipeline.runs.decision import Subject
from qa_pipeline.runs.plan import GateRequest, open_side, policy_for
from qa_pipeline.scoring.table import score_records


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    subject: Subject
    items: list[Item]
    records: list[RequestRecord]
    judgements: list[Judgement]
    spent: float
    warnings: list[str]


def evaluate(
    workspace: Workspace,
    request: GateRequest,
    golden: GoldenSet,
    *,
    run_id: str,
    progress: Progress = no_progress,
    runtime: Runtime = DEFAULT_RUNTIME,
) -> Evaluation:
    """Ask all that a gate would ask about the request's candidate, apart from the reserve.

    Replies, timings and the judge's verdicts go to the reply store, where gates find them.
    """
    policy = policy_for(workspace, repeats=request.repeats)
    cap = SpendCap(policy.max_spend)
    side = open_side(
        workspace,
        request.candidate,
        golden,
        policy,
        fixture=request.fixture,
        cap=cap,
        progress=progress,
        runtime=runtime,
    )
    checkers = {task: Checker.pinned(workspace, spec) for task, spec in policy.checkers.items()}
    items = golden.asked
    records = list(side.records(items, run_id=run_id))
    caller = Caller(
        workspace=workspace,
        cap=cap,
        max_age=policy.max_reply_age,
        run_id=run_id,
        progress=progress,
        runtime=runtime,
    )
    answers = answered(items, records)
    judgements = [
        judgement
        for task, checker in checkers.items()
        for judgement in judge_answers(caller, task, checker, answers, unit=golden.f1_unit)
    ]
    return Evaluation(
        subject=side.subject,
        items=items,
        records=records,
        judgements=judgements,
        spent=cap.spent,
        warnings=[*side.finish(), *caller.warnings],
    )


def score_evaluation(
    items: Sequence[Item], records: Iterable[RequestRecord], *, f1_unit: F1Unit
) -> pd.DataFrame:
    return score_records(items, records, f1_unit=f1_unit)
