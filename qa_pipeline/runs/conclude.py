"""From a run's scores to its decision. The asset graph and `verify` both take these steps."""

import pandas as pd

from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.records import Comparison
from qa_pipeline.gate.verdict import decide
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Decision, Evidence
from qa_pipeline.runs.scores import score_side


def compare_scores(
    evidence: Evidence, candidate: pd.DataFrame, baseline: pd.DataFrame | None
) -> Comparison:
    return compare(
        candidate,
        baseline,
        policy=evidence.policy,
        design=evidence.design,
        repeatability=evidence.kind == "repeatability",
        anchors=evidence.anchors,
    )


def decision_for(evidence: Evidence, comparison: Comparison) -> Decision:
    ruling = decide(comparison, evidence.policy)
    return Decision(evidence=evidence, comparison=comparison, ruling=ruling)


def compute_decision(run: Run) -> Decision:
    """The decision that follows from the run's logs, whatever decision is stored."""
    evidence = run.evidence
    baseline = score_side(run, "baseline") if evidence.baseline else None
    comparison = compare_scores(evidence, score_side(run, "candidate"), baseline)
    return decision_for(evidence, comparison)
