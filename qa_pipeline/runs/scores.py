"""Scoring one side of a run."""

from collections.abc import Iterable, Sequence

import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.judging.answers import add_verdicts
from qa_pipeline.judging.log import JUDGEMENTS, Judgement, read_judgements
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Evidence, Role
from qa_pipeline.scoring.grounded import CHECK_COLUMNS, check_record
from qa_pipeline.scoring.table import score_records


def score_side(run: Run, role: Role) -> pd.DataFrame:
    """The score table of `role`, from the run's folder alone."""
    return score_replies(run.evidence, role, run.items, run.records(role), judgements_of(run))


def judgements_of(run: Run) -> Iterable[Judgement]:
    return read_judgements(run.checked(JUDGEMENTS)) if JUDGEMENTS in run.evidence.files else ()


def score_replies(
    evidence: Evidence,
    role: Role,
    items: Sequence[Item],
    records: Iterable[RequestRecord],
    judgements: Iterable[Judgement],
) -> pd.DataFrame:
    """One row an item and repeat, with its round. `items` are in the order they were asked."""
    unit, spec = evidence.golden_set.f1_unit, evidence.subjects[role].spec
    quoting = spec is not None and spec.reply_format == "answer_quote"
    if optional := quoting or bool(evidence.checkers):
        records = list(records)
    scores = score_records(items, records, f1_unit=unit)
    numbers = (number for number, size in enumerate(evidence.rounds, 1) for _ in range(size))
    rounds = {item.id: number for item, number in zip(items, numbers, strict=True)}
    scores["round"] = scores["item_id"].map(rounds).astype("int64")
    if not optional:
        return scores
    by_row = {(record.item_id, record.repeat): record for record in records}
    rows = [by_row[row] for row in zip(scores["item_id"], scores["repeat"], strict=True)]
    if quoting:
        by_id: dict[str | None, Item] = {item.id: item for item in items}
        checks = [check_record(by_id[record.item_id], record, unit=unit) for record in rows]
        scores = scores.join(pd.DataFrame(checks, index=scores.index, columns=CHECK_COLUMNS))
    if evidence.checkers:
        add_verdicts(scores, [record.request_id for record in rows], judgements, evidence.checkers)
    return scores
