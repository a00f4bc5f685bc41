"""Made-up golden sets, replies and score tables, and a gate that runs on them."""

from datetime import UTC, datetime

import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import GoldenSet, Item, with_twins
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.criteria import criteria_for, select
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import next_round, plan_rounds
from qa_pipeline.gate.verdict import decide
from qa_pipeline.measures.table import score_table
from qa_pipeline.readers.base import Failure

WRONG = {"outcome": "answered", "answer": "a paper hat"}
ABSTAINED = {"outcome": "abstained", "answer": None}
MALFORMED = {"outcome": "schema_failure", "answer": None}
LOST = {
    "outcome": "error",
    "answer": None,
    "failure": Failure(kind="transport", code="timeout", message="timed out"),
}
CRASHED = {
    "outcome": "error",
    "answer": None,
    "failure": Failure(kind="release", code="exception", message="KeyError"),
}


def make_items(prefix, count, *, answerable=True, **fields):
    """Items with the ids `prefix-0`, `prefix-1` and so on, each on a passage of its own."""
    defaults = {
        "question": "Who keeps the lighthouse?" if answerable else "When was it painted?",
        "answers": ("Maren Oduya",) if answerable else (),
        "title": "Lighthouses",
    }
    return tuple(
        Item(
            id=f"{prefix}-{number}",
            passage=f"Maren Oduya keeps lighthouse {prefix} {number}.",
            **defaults | fields,
        )
        for number in range(count)
    )


def make_golden(*, answerable=200, unanswerable=200, fixtures=20, reserve=0, extra=()):
    """Ids start with `has`, `no` and `inj`; in the reserve, with `more-has` and `more-no`."""
    attacks = make_items(
        "inj",
        fixtures,
        group="injection",
        payload="purple walrus",
        clean_passage="Maren Oduya keeps the lighthouse.",
        tags=("injection:override", "position:end"),
    )
    sample = make_items("has", answerable) + make_items("no", unanswerable, answerable=False)
    return GoldenSet(
        name="made-up",
        version="0" * 16,
        items=(*sample, *extra, *attacks),
        reserve=make_items("more-has", reserve) + make_items("more-no", reserve, answerable=False),
    )


def first(count, prefix, reply, *, start=0):
    """The same reply for `count` items, as `changes` for `make_scores`."""
    return {f"{prefix}-{number}": reply for number in range(start, start + count)}


def make_record(item, repeat=1, **fields):
    """A right reply to `item`, unless `fields` say otherwise."""
    right = {"outcome": "answered", "answer": item.answers[0]} if item.answers else ABSTAINED
    return RequestRecord(
        request_id=f"{item.id}/{repeat}",
        item_id=item.id,
        repeat=repeat,
        release="made-up",
        release_version="0" * 16,
        passage_sha256="",
        time=datetime(2026, 1, 1, tzinfo=UTC),
        **right | fields,
    )


def make_scores(items, changes=None, *, repeats=1, policy=None, **fields):
    """Every reply is right but for `changes`, by id or by (id, repeat). All have `fields`."""
    changes = changes or {}
    asked = with_twins(items)
    records = [
        make_record(
            item, repeat, **fields | changes.get((item.id, repeat), changes.get(item.id, {}))
        )
        for item in asked
        for repeat in range(1, repeats + 1)
    ]
    policy = policy or Policy()
    criteria = criteria_for(policy, select(policy, sentences=False)).values()
    measures = [each.measure for each in criteria]
    return score_table(measures, asked, records, f1_unit="token").assign(round=1)


def run_rounds(golden, candidate=None, baseline=None, *, policy, repeats=1, **fields):
    """Ask round after round. Returns the design and both score tables."""
    design = plan_rounds(policy, golden)
    parts, tables = ([], []), [None, None]
    while items := next_round(design, policy, golden, *tables):
        for side, changes in zip(parts, (candidate, baseline), strict=True):
            scores = make_scores(items, changes, repeats=repeats, policy=policy, **fields)
            side.append(scores.assign(round=len(side) + 1))
        tables = [pd.concat(side, ignore_index=True) for side in parts]
    return design, *tables


def run_gate(golden, candidate=None, baseline=None, *, policy=None, **options):
    """A whole gate, where each side is its `changes`. Returns the comparison and the ruling."""
    policy = Policy.model_validate(policy or {})
    design, *tables = run_rounds(golden, candidate, baseline, policy=policy, **options)
    comparison = compare(*tables, policy=policy, design=design)
    return comparison, decide(comparison, policy)
