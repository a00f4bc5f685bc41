"""The earlier runs that the production release's new replies may be compared with."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import DamagedRecord
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import Criterion
from qa_pipeline.gate.operating_rules import outage
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.measures.table import score_table
from qa_pipeline.release.history import HistoryEntry, standing_promotions
from qa_pipeline.release.results import MAX_QUESTIONS
from qa_pipeline.runs.archive import Run, list_runs
from qa_pipeline.runs.decision import Evidence, Role
from qa_pipeline.runs.tries import is_live


def whole_runs(runs: Iterable[Run], history: Sequence[HistoryEntry], set_version: str) -> list[Run]:
    """Those in which production answered all of this version of a set, in no outage."""
    return [run for run in runs if _is_whole(run, history[-1].release.version, set_version)]


def sound_runs(own: Sequence[Run], history: Sequence[HistoryEntry]) -> list[Run]:
    """Replies that one run blocked are no baseline, whatever another run made of them."""
    promotion = standing_promotions(history)[-1]
    blocked = {
        run.evidence.usage["candidate"].last_reply
        for run in own
        if run.decision.ruling.verdict == "block" and run.evidence.time > promotion.when
    }
    return [
        run
        for run in own
        if run.id in promotion.run_ids or run.evidence.usage["candidate"].last_reply not in blocked
    ]


def first_run(runs: Sequence[Run], history: Sequence[HistoryEntry]) -> Run:
    """The run of the promotion; if that is on another machine or set, the earliest of `runs`."""
    promoted = standing_promotions(history)[-1].run_ids
    return next((run for run in runs if run.id in promoted), runs[-1])


def first_scores(
    workspace: Workspace, evidence: Evidence, criterion: Criterion
) -> dict[str, float | None]:
    """By item id, the baseline's scores when it first answered this version of the set here.

    They stand in for those of its promotion, if that was on other questions or another measure.
    """
    if criterion.traits.task or evidence.baseline is None:
        return {}
    for run in reversed(list_runs(workspace)):
        with suppress(QAPipelineError):
            if role := _role_in(run, evidence):
                table = score_table(
                    [criterion.measure],
                    run.items,
                    run.records(role),
                    f1_unit=evidence.golden_set.f1_unit,
                    release=evidence.baseline.spec,
                )
                questions = Questions.of(table)
                means = questions.totals(criterion).means
                among = np.flatnonzero(questions.covered(criterion))[:MAX_QUESTIONS].tolist()
                return {
                    questions.ids[i]: None if np.isnan(means[i]) else float(means[i]) for i in among
                }
    return {}


def _role_in(run: Run, later: Evidence) -> Role | None:
    """The side that `later`'s baseline took in an earlier, whole run on the same set."""
    found, comparison, wanted = run.evidence, run.decision.comparison, later.subjects["baseline"]
    if found.golden_set.version != later.golden_set.version or found.time >= later.time:
        return None
    if not comparison.complete or outage(comparison, found.policy):
        return None
    sides = found.subjects.items()
    return next((r for r, each in sides if is_live(each) and each.version == wanted.version), None)


def _is_whole(run: Run, version: str, set_version: str) -> bool:
    try:
        evidence, comparison = run.decision.evidence, run.decision.comparison
    except DamagedRecord:
        return False
    own = comparison.candidate
    return (
        is_live(evidence.candidate)
        and (evidence.candidate.version, evidence.golden_set.version) == (version, set_version)
        and comparison.complete
        and not evidence.policy.rules.errors.is_outage(own.transport_errors, own.requests)
    )
