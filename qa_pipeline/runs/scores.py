"""Scoring one side of a run."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.comparison import measured
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.gate.records import Design
from qa_pipeline.measures.judges.log import Judgement
from qa_pipeline.measures.table import score_table
from qa_pipeline.runs.decision import Evidence, Role
from qa_pipeline.runs.privacy import with_named_slices

Replies = tuple[Sequence[Item], Iterable[RequestRecord], Iterable[Judgement]]


def score_side(
    workspace: Workspace, evidence: Evidence, role: Role, parts: Iterable[Replies]
) -> pd.DataFrame:
    """One row an item and repeat, with its round. Only one of `parts` is held at a time."""
    measures = [each.measure for each in criteria_of(evidence.policy, evidence.design).values()]
    tables, ids = [], list[str]()
    for items, records, judgements in parts:
        ids += [item.id for item in items]
        tables.append(
            score_table(
                measures,
                items,
                records,
                f1_unit=evidence.golden_set.f1_unit,
                release=evidence.subjects[role].spec,
                judgements=judgements,
                cache_folder=cache_for(workspace, evidence.design),
            )
        )
    categories = dict.fromkeys(tables[0].select_dtypes("category"), "category")
    scores = pd.concat(tables, ignore_index=True).astype(categories)
    scores["round"] = scores["item_id"].map(dict(zip(ids, round_numbers(evidence), strict=True)))
    if evidence.golden_set.private:
        scores = with_named_slices(scores, evidence.policy.slices)
    if judge := evidence.checkers.get("equivalence"):
        scores["kappa"] = judge.validation.judge.kappa if judge.validation else float("nan")
    return scores


def round_numbers(evidence: Evidence) -> list[int]:
    """For each item that was asked, in order."""
    return [*np.repeat(np.arange(len(evidence.rounds)) + 1, evidence.rounds).tolist()]


def cache_for(workspace: Workspace, design: Design) -> Path | None:
    """Spans with no sources are scored sooner than they are looked up."""
    is_slow = design.measures.sentences or design.measures.sources
    return workspace.state / "scores" if is_slow else None


def mean_scores(evidence: Evidence, scores: pd.DataFrame) -> Mapping[str, float]:
    """By measure, in percent, on the questions that a gate takes that measure on."""
    criteria = criteria_of(evidence.policy, evidence.design)
    return {
        name: found.candidate.mean
        for name, found in measured(criteria, Questions.of(scores), None).items()
        if found.candidate and found.candidate.mean is not None
    }
