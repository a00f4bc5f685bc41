"""qa-pipeline from Python, for notebooks and tests. Bad input raises `QAPipelineError`.

A release is named as on the command line: by name, by YAML file, or by predictions file.
`workspace` is a folder; by default `QA_PIPELINE_WORKSPACE`, or the current one.
`columns={"prediction": "Reply"}` is the command line's `--column prediction=Reply`.
"""

import gc
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from qa_pipeline import COLLECT_EVERY
from qa_pipeline.core.errors import OutageError, QAPipelineError
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate import comparison
from qa_pipeline.gate.policy import AnswerMeasure, Method, RepeatCount
from qa_pipeline.gate.records import Comparison, RuleResult, Verdict
from qa_pipeline.golden import catalog
from qa_pipeline.golden.sources.predictions import PredictionOptions
from qa_pipeline.golden.sources.questions import ReadOptions
from qa_pipeline.grading.correctness import Grade, grade
from qa_pipeline.grading.groundedness import Support, groundedness
from qa_pipeline.launch.gates import plan_gates, run_gates, worst
from qa_pipeline.measures.official import Scores, score_files
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Decision
from qa_pipeline.runs.gather import score_round
from qa_pipeline.runs.plan import GateRequest, design_for, make_plan

__all__ = [
    "Comparison",
    "Decision",
    "GateResult",
    "GoldenSet",
    "Grade",
    "Item",
    "OutageError",
    "QAPipelineError",
    "RuleResult",
    "Support",
    "compare",
    "gate",
    "grade",
    "groundedness",
    "load_golden_set",
    "score",
]


@dataclass(frozen=True, kw_only=True)
class GateResult:
    """With several golden sets, all but `decisions` describe the one with the worst verdict."""

    verdict: Verdict
    headline: str
    rules: tuple[RuleResult, ...]
    report: Path
    request_log: Path
    decisions: tuple[Decision, ...]

    def __bool__(self) -> bool:
        """True only for a pass, so that `assert gate(...)` cannot let a block through."""
        return self.verdict == "pass"

    def __repr__(self) -> str:
        return f"<GateResult {self.verdict}: {self.headline} ({self.report})>"


def load_golden_set(name: str, *, workspace: str | Path | None = None) -> GoldenSet:
    """A golden set's items and reserve, checked against its manifest."""
    return catalog.load_golden_set(_workspace(workspace), name)


def score(
    dataset: str | Path,
    predictions: str | Path,
    *,
    null_odds: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    workspace: str | Path | None = None,
) -> Scores:
    """The official SQuAD 2.0 figures. `dataset` is a file, or the name of a golden set."""
    folder = None if workspace is None else Workspace.at(workspace)
    options = ReadOptions(columns=columns or {}, encoding=encoding, conflicts="keep")
    return score_files(dataset, predictions, null_odds=null_odds, options=options, workspace=folder)


def compare(
    candidate: str | Path,
    baseline: str | Path,
    *,
    golden_set: str | None = None,
    repeats: RepeatCount | None = None,
    fixture: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    workspace: str | Path | None = None,
) -> Comparison:
    """Metrics, differences and slices on the whole golden set. No decision is made or stored.

    The judge, the NLI checker and warnings about a served model are left to `gate`.
    """
    request = GateRequest(
        candidate=str(candidate),
        baseline=str(baseline),
        golden_set=golden_set,
        method="fixed",
        repeats=repeats,
        fixture=fixture,
        files=_file_options(columns, encoding),
    )
    plan = make_plan(_workspace(workspace), request)
    asks_none = {"answer_measure": "auto"} if plan.policy.answer_measure == "judge" else {}
    plan, items = replace(plan, policy=plan.policy.model_copy(update=asks_none)), plan.golden.asked
    replies = {role: list(side.records(items, run_id=None)) for role, side in plan.sides.items()}
    for side in plan.sides.values():
        side.finish()
    design = design_for(plan, items, replies.values())
    candidate_scores, baseline_scores = (
        score_round(plan, design, role, items, own).assign(round=1) for role, own in replies.items()
    )
    return comparison.compare(
        candidate_scores,
        baseline_scores,
        policy=plan.policy,
        design=design,
        repeatability=plan.kind == "repeatability",
    )


def gate(
    candidate: str | Path,
    *,
    baseline: str | Path | None = None,
    url: str | None = None,
    golden_set: str | None = None,
    policy: Method | None = None,
    measure: AnswerMeasure | None = None,
    repeats: RepeatCount | None = None,
    fixture: bool = False,
    refresh: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    workspace: str | Path | None = None,
) -> GateResult:
    """Do what `qa-pipeline gate` does: decide, store the decision and write its report."""
    request = GateRequest(
        candidate=str(candidate),
        baseline=None if baseline is None else str(baseline),
        url=url,
        golden_set=golden_set,
        method=policy,
        measure=measure,
        repeats=repeats,
        fixture=fixture,
        refresh=refresh,
        files=_file_options(columns, encoding),
    )
    thresholds = gc.get_threshold()
    gc.set_threshold(COLLECT_EVERY)
    try:
        return _result(run_gates(plan_gates(_workspace(workspace), request)))
    finally:
        gc.set_threshold(*thresholds)


def _file_options(columns: Mapping[str, str] | None, encoding: str | None) -> PredictionOptions:
    pairs = tuple(f"{key}={heading}" for key, heading in (columns or {}).items())
    return PredictionOptions(columns=pairs, encoding=encoding)


def _result(runs: list[Run]) -> GateResult:
    run = worst(runs)
    ruling = run.decision.ruling
    return GateResult(
        verdict=ruling.verdict,
        headline=ruling.headline,
        rules=ruling.rules,
        report=run.report,
        request_log=run.log("candidate"),
        decisions=tuple(each.decision for each in runs),
    )


def _workspace(folder: str | Path | None) -> Workspace:
    return Workspace.current() if folder is None else Workspace.at(folder)
