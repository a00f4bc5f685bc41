"""A run's records as flat tables, which the asset graph checks and stores."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.gate.records import Comparison, Ruling
from qa_pipeline.runs.archive import Run

_REQUEST_TEXT = ("request_id", "item_id", "release_version", "mode", "outcome", "answer")
_REQUEST_NUMBERS = ("repeat", "retries", "input_tokens", "output_tokens", "latency_ms", "cost")
_DIFFERENCE = ("candidate", "baseline", "difference", "low", "high", "margin")


def items_table(items: Iterable[Item], reserve: Iterable[Item] = ()) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": item.id,
            "group": item.group,
            "reserve": in_reserve,
            "title": item.title,
            "passage": item.passage,
            "question": item.question,
            "answers": list(item.answers),
            "tags": list(item.tags),
            "answerable": item.answerable,
            "answers_in_passage": all(answer in item.passage for answer in item.answers),
            "payload_planted": _planted(item),
        }
        for in_reserve, part in ((False, items), (True, reserve))
        for item in part
    )


def predictions_table(records: Iterable[RequestRecord]) -> pd.DataFrame:
    columns = (*_REQUEST_TEXT, *_REQUEST_NUMBERS, "reused")
    table = pd.DataFrame(
        [tuple(getattr(record, name) for name in columns) for record in records],
        columns=list(columns),
    ).astype(dict.fromkeys(_REQUEST_TEXT, "string") | dict.fromkeys(_REQUEST_NUMBERS[2:], "float"))
    table["answer_fits_outcome"] = table["answer"].notna() == (table["outcome"] == "answered")
    return table


def comparison_table(comparison: Comparison) -> pd.DataFrame:
    """The overall F1, which every gate has, and each paired difference."""
    baseline = comparison.baseline
    overall = {
        "candidate": comparison.candidate.sample.f1,
        "baseline": baseline.sample.f1 if baseline else None,
    }
    differences = {
        **comparison.differences,
        **{f"hard:{name}": each for name, each in comparison.hard_cases.items()},
        **{f"slice:{each.name}": each for each in comparison.slices},
    }
    table = pd.DataFrame(
        [
            {"measure": "overall_f1", **overall},
            *({"measure": name, **each.model_dump()} for name, each in differences.items()),
        ],
        columns=["measure", "questions", *_DIFFERENCE],
    )
    return table.astype(dict.fromkeys(_DIFFERENCE, "float"))


def rules_table(ruling: Ruling) -> pd.DataFrame:
    return pd.DataFrame(rule.model_dump(exclude={"figures"}) for rule in ruling.rules)


def report_table(run: Run, path: Path) -> pd.DataFrame:
    page = path.read_bytes()
    row = {
        "path": str(path),
        "bytes": len(page),
        "whole": page.rstrip().endswith(b"</html>"),
        "names_its_run": run.id.encode() in page,
    }
    return pd.DataFrame([row])


def _planted(item: Item) -> bool:
    """Whether the item has a payload that stands in its passage and not in its clean twin."""
    payload = item.payload or ""
    return payload in item.passage and payload not in (item.clean_passage or payload)
