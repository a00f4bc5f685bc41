"""From a run's scores to its decision."""

from collections.abc import Mapping

import pandas as pd

from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.records import Comparison
from qa_pipeline.gate.verdict import decide
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Decision, Evidence, Role
from qa_pipeline.runs.privacy import without_text
from qa_pipeline.runs.sides.production import promoted_gap, promoted_table


def compare_scores(evidence: Evidence, scores: Mapping[Role, pd.DataFrame]) -> Comparison:
    """A decision is published, and enters the history, so that of a private set quotes nothing."""
    if evidence.golden_set.private:
        scores = {role: without_text(table) for role, table in scores.items()}
    candidate = scores["candidate"]
    comparison = compare(
        candidate,
        promoted_table(evidence, candidate) if evidence.promoted else scores.get("baseline"),
        policy=evidence.policy,
        design=evidence.design,
        repeatability=evidence.kind == "repeatability",
        anchors=evidence.anchors,
        acceptances=evidence.acceptances,
    )
    if evidence.promoted is None:
        return comparison
    gap = promoted_gap(evidence, candidate)
    return comparison.model_copy(update={"baseline_gap": gap, "baseline_noise": None})


def decision_for(evidence: Evidence, comparison: Comparison) -> Decision:
    ruling = decide(
        comparison, evidence.policy, arguments=evidence.arguments, earlier=evidence.held_back
    )
    return Decision(evidence=evidence, comparison=comparison, ruling=ruling)


def decide_again(run: Run, evidence: Evidence | None = None) -> Decision:
    """What today's rules make of the run's stored scores, under its own or other `evidence`."""
    evidence = evidence or run.evidence
    return decision_for(evidence, compare_scores(evidence, run.scores))
