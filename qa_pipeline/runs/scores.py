"""Scoring one side of a run, from the run's folder alone."""

import pandas as pd

from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.scoring.table import score_records


def score_side(run: Run, role: Role) -> pd.DataFrame:
    """The score table of `role`, with the round in which each item was asked."""
    evidence = run.evidence
    scores = score_records(run.items, run.records(role), f1_unit=evidence.golden_set.f1_unit)
    numbers = (number for number, size in enumerate(evidence.rounds, 1) for _ in range(size))
    rounds = {item.id: number for item, number in zip(run.items, numbers, strict=True)}
    scores["round"] = scores["item_id"].map(rounds).astype("int64")
    return scores
