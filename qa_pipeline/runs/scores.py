"""Scoring one side of a run, from the run's folder alone."""

from collections.abc import Iterable

import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.judging.answers import add_verdicts
from qa_pipeline.judging.log import JUDGEMENTS, read_judgements
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.scoring.grounded import CHECK_COLUMNS, check_record
from qa_pipeline.scoring.table import score_records


def score_side(run: Run, role: Role) -> pd.DataFrame:
    """The score table of `role`, with each item's round and the columns of any optional check."""
    evidence, unit = run.evidence, run.evidence.golden_set.f1_unit
    spec = evidence.subjects[role].spec
    quoting = spec is not None and spec.reply_format == "answer_quote"
    records: Iterable[RequestRecord] = run.records(role)
    if optional := quoting or bool(evidence.checkers):
        records = list(records)
    scores = score_records(run.items, records, f1_unit=unit)
    numbers = (number for number, size in enumerate(evidence.rounds, 1) for _ in range(size))
    rounds = {item.id: number for item, number in zip(run.items, numbers, strict=True)}
    scores["round"] = scores["item_id"].map(rounds).astype("int64")
    if not optional:
        return scores

    by_row = {(record.item_id, record.repeat): record for record in records}
    rows = [by_row[row] for row in zip(scores["item_id"], scores["repeat"], strict=True)]
    if quoting:
        items: dict[str | None, Item] = {item.id: item for item in run.items}
        checks = [check_record(items[record.item_id], record, unit=unit) for record in rows]
        scores = scores.join(pd.DataFrame(checks, index=scores.index, columns=CHECK_COLUMNS))
    if evidence.checkers:
        judgements = read_judgements(run.checked(JUDGEMENTS))
        add_verdicts(scores, [record.request_id for record in rows], judgements, evidence.checkers)
    return scores
