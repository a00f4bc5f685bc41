"""The score table: one row for each item and repeat, holding all that the gate looks at.

A measure's scores are in the column of its name, from 0 to 1 or else NaN. `NAME_status` says which
of `STATUSES` a row has, and is empty where the measure does not apply. Only `NAME_reason` has text.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.columns import column_of, table_of
from qa_pipeline.core.contexts import text_key
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import replacing
from qa_pipeline.core.hashing import file_digest, text_digest, version_of
from qa_pipeline.core.helper import hand_over, has_helper
from qa_pipeline.core.items import F1Unit, GoldenSet, Item, is_scored
from qa_pipeline.measures.base import UNREAD, Case, Measure, Score, Situation
from qa_pipeline.measures.f1 import F1
from qa_pipeline.measures.judges.log import Judgement
from qa_pipeline.release.history import KEY_BYTES
from qa_pipeline.release.spec import ReleaseSpec

STATUSES = SCORED, UNCHECKED, ERROR = "scored", "unchecked", "error"
# What a row says before any measure. An unknown number is NaN, and absent text is missing.
COLUMNS: dict[str, Any] = {
    "item_id": "str",
    "question_key": "str",  # a hash of its content, as an id may stay while its question changes
    "group": "str",
    "twin": "bool",
    "unscored": "bool",
    "answerable": "bool",
    "unlabelled": "bool",
    "weight": "float64",
    "title": "str",
    "tags": "str",  # a JSON list
    "passage_key": "str",  # shared by the questions that tend to move together
    "passage_words": "int64",
    "question_type": "str",
    "numeric": "bool",  # a gold answer holds a digit
    "repeat": "int64",
    "outcome": "str",
    "answer_key": "string",  # a hash, as the table holds no text
    "answer_words": "float64",
    "has_evidence": "bool",
    "truncated": "bool",
    "cut_off": "bool",
    "timed_out": "bool",
    "transport_error": "bool",
    "error_code": "string",
    "retries": "int64",
    "input_tokens": "float64",
    "output_tokens": "float64",
    "cost": "float64",
    "latency_ms": "float64",
    "pair_unreached": "bool",  # of an injection fixture: it or its twin was lost in transport
}

_QUESTION_WORD = re.compile(
    r"\b(how (?:many|much)|(?:what|which) (?:year|date|day|month|century|decade)"
    r"|who[m]?|whose|when|where|why|which|what|how)\b"
)
_QUESTION_TYPES = {"whom": "who", "whose": "who", "how much": "how many", "how many": "how many"}
_WORTH_SHARING, _MOST_CACHED = 400, 50_000
_DIGIT = re.compile(r"\d")

Replies = dict[int, RequestRecord]


def score_table(
    measures: Iterable[Measure],
    items: Sequence[Item],
    records: Iterable[RequestRecord],
    *,
    f1_unit: F1Unit,
    release: ReleaseSpec | None = None,
    judgements: Iterable[Judgement] = (),
    cache_folder: Path | None = None,
) -> pd.DataFrame:
    """Score `items`, which include clean twins, in order. Records of other items are ignored.

    A question may lack any repeat but the first.
    """
    replies = _replies_by_item(items, records)
    said: dict[str, dict[str, Judgement]] = defaultdict(dict)
    for judgement in judgements:
        for request_id in judgement.request_ids:
            said[request_id][judgement.task] = judgement
    twins = {item.twin_of: item for item in items if item.twin_of is not None}
    describe_passage, nothing = cache(_describe_passage), dict[str, Judgement]()
    cases, rows = [], []
    for item in (item for item in items if item.id in replies):
        about = _describe_item(item, describe_passage(item.passage))
        for repeat, record in sorted(replies[item.id].items()):
            clean = twin_record = None
            if twin := twins.get(item.id):
                own = replies[twin.id]
                clean = Case(twin, twin_record := own.get(repeat, own[min(own)]), f1_unit, release)
            case = Case(item, record, f1_unit, release, clean, said.get(record.request_id, nothing))
            cases.append(case)
            rows.append((*about, *_describe_reply(record, twin_record)))
    taken = [*({F1.name: F1(F1.Settings(), Situation())} | {m.name: m for m in measures}).values()]
    folder = cache_folder if cases else None
    scores = _score_once(taken, cases, folder) if folder else _score(taken, cases)
    texts = [f"{measure.name}_{part}" for measure in taken for part in ("reason", "status")]
    scores = scores.astype(dict.fromkeys(texts, "category"))
    return pd.concat([table_of(rows, COLUMNS), scores], axis="columns")


def ready_helper(questions: int) -> None:
    """Have the helper load the measures while the questions are being asked."""
    if questions >= _WORTH_SHARING:
        hand_over(_score, (), ())


def _score_once(measures: Sequence[Measure], cases: Sequence[Case], folder: Path) -> pd.DataFrame:
    """Score only the distinct cases that `folder` lacks, across repeats, sides and gates."""
    settings = [[each.name, each.settings.model_dump(mode="json"), *each.gate] for each in measures]
    path, known = folder / f"{version_of([_code_version(), *settings])}.parquet", pd.DataFrame()
    with suppress(OSError, ValueError):  # A damaged file is made again.
        known = pd.read_parquet(path, page_checksum_verification=True)
    keys = [hashlib.sha256(to_json(case, fallback=vars)).hexdigest()[:32] for case in cases]
    held = set(known.index.tolist())
    if missing := {key: case for key, case in zip(keys, cases, strict=True) if key not in held}:
        new = _on_both_cores(measures, list(missing.values())).set_axis(list(missing))
        known = pd.concat([known, new]) if held else new
        with suppress(QAPipelineError), replacing(path) as file:
            known.tail(_MOST_CACHED).to_parquet(file, compression="zstd", write_page_checksum=True)
    return known.loc[keys].reset_index(drop=True)


@cache
def _code_version() -> str:
    """A measure's version need not rise for a new wording, so the code that scores is hashed."""
    package, parts = Path(__file__).parents[1], ("core", "grading", "answering", "measures")
    files = sorted(path for name in parts for path in (package / name).rglob("*.*"))
    return version_of([file_digest(path) for path in files if "__pycache__" not in path.parts])


def _on_both_cores(measures: Sequence[Measure], cases: Sequence[Case]) -> pd.DataFrame:
    if len(cases) < _WORTH_SHARING or not has_helper():
        return _score(measures, cases)
    half = len(cases) // 2
    rest = hand_over(_score, measures, cases[half:])
    return pd.concat([_score(measures, cases[:half]), rest()], ignore_index=True)


def _score(measures: Sequence[Measure], cases: Sequence[Case]) -> pd.DataFrame:
    """A case at a time, so that what one measure has read of it is at hand for the next."""
    scores = [[measure.score(case) for measure in measures] for case in cases]
    columns: dict[str, Any] = {}
    for place, measure in enumerate(measures):
        columns |= _columns(measure, [own[place] for own in scores])
    return pd.DataFrame(columns)


def _columns(measure: Measure, scores: Sequence[Score | None]) -> dict[str, Any]:
    name, values = measure.name, [each and each.value for each in scores]
    if wrong := [value for value in values if value is not None and not 0 <= value <= 1]:
        raise QAPipelineError(f"the measure {name} gave the score {wrong[0]}; keep it from 0 to 1")
    columns = {
        name: column_of(values, "float64"),
        f"{name}_reason": column_of([each.reason if each else "" for each in scores], "str"),
        f"{name}_status": column_of([_status(each) if each else "" for each in scores], "str"),
    }
    for detail, dtype in measure.details.items():
        key = UNREAD if detail == name + UNREAD else detail
        columns[detail] = column_of([each and each.details.get(key) for each in scores], dtype)
    return columns


def _status(score: Score) -> str:
    return SCORED if score.value is not None else ERROR if score.checkable else UNCHECKED


def describe_items(items: Iterable[Item]) -> pd.DataFrame:
    """The columns of the score table that depend on no reply."""
    rows = [_describe_item(item, _describe_passage(item.passage)) for item in items]
    columns = dict(takewhile(lambda column: column[0] != "repeat", COLUMNS.items()))
    return table_of(rows, columns)


def require_scored(golden: GoldenSet) -> None:
    if golden.items and not any(map(is_scored, golden.items)):
        raise QAPipelineError(f'every item of {golden.name} is tagged "unscored"; untag some')


def require_labelled(golden: GoldenSet) -> list[str]:
    """For figures that need gold answers. Returns a warning, if some questions have none."""
    own = [
        item for item in golden.items if is_scored(item) and item.group not in ("hard", "injection")
    ]
    if own and all(item.unlabelled for item in own):
        raise QAPipelineError(
            f"{golden.name} has no gold answers to score against; name another --golden-set, or "
            "compare two releases on it with `qa-pipeline gate`"
        )
    count = sum(item.unlabelled for item in golden.items)
    return [f"unlabelled questions were left out ({count:,})"] if count else []


def question_key(item: Item) -> str:
    turns = [turn.content for turn in item.history]
    content = [item.passage, item.question, sorted(item.answers), *turns, *item.relevant_ids]
    return text_digest(json.dumps(content))[: 2 * KEY_BYTES]


def question_type(question: str) -> str:
    """The first question word: who, when, where, why, which, what, how, how many, or other."""
    if not (found := _QUESTION_WORD.search(question.lower())):
        return "other"
    return _QUESTION_TYPES.get(found[1], "when" if " " in found[1] else found[1])


def _replies_by_item(items: Sequence[Item], records: Iterable[RequestRecord]) -> dict[str, Replies]:
    replies: dict[str, Replies] = {}
    for item in items:
        if item.id in replies:
            raise QAPipelineError(f'two items have the id "{item.id}"; give each its own')
        replies[item.id] = {}
    for record in records:
        if (found := replies.get(record.item_id or "")) is not None:
            if record.repeat in found:
                raise QAPipelineError(
                    f'"{record.item_id}" is answered twice in repeat {record.repeat}; keep one'
                )
            found[record.repeat] = record
    # A predictions file made elsewhere knows nothing of the fixtures, or of their clean twins.
    fixtures = [item.id for item in items if item.group == "injection"]
    if not any(replies[name] for name in fixtures):
        for name in fixtures:
            del replies[name]
    first = min((repeat for found in replies.values() for repeat in found), default=1)
    if missing := [name for name, found in replies.items() if first not in found]:
        raise QAPipelineError(
            f"{len(missing):,} of {len(replies):,} questions have no answer "
            f"({first_few(missing)}); answer every question of the golden set"
        )
    return replies


def _describe_item(item: Item, passage: tuple[str, int]) -> tuple[object, ...]:
    return (
        item.id,
        question_key(item),
        item.group,
        item.twin_of is not None,
        not is_scored(item),
        item.answerable,
        item.unlabelled,
        item.weight,
        item.title,
        json.dumps(item.tags) if item.tags else "[]",
        passage[0] if item.passage else _cluster(item),
        passage[1],
        question_type(item.question),
        any(_DIGIT.search(answer) for answer in item.answers),
    )


def _cluster(item: Item) -> str:
    """With no passage: its conversation, else where its evidence is, else the question alone."""
    evidence = (*item.relevant_ids, *item.reference_contexts)
    shared = item.conversation or (evidence[0] if evidence else "")
    return f"shared:{text_digest(shared)[:16]}" if shared else f"alone:{item.id}"


def _describe_passage(passage: str) -> tuple[str, int]:
    return text_key(passage), len(passage.split())


def _unreached(record: RequestRecord) -> bool:
    return record.outcome == "error" and (not record.failure or record.failure.kind == "transport")


def _describe_reply(record: RequestRecord, twin: RequestRecord | None) -> tuple[object, ...]:
    answer = record.answer if record.outcome == "answered" else None
    failure = record.failure if record.outcome == "error" else None
    return (
        record.repeat,
        record.outcome,
        None if answer is None else text_digest(" ".join(answer.split()))[:16],
        None if answer is None else len(answer.split()),
        bool(record.evidence_span),
        "passage_truncated" in record.flags or "question_truncated" in record.flags,
        "cut_off" in record.flags,
        "timed_out" in record.flags,
        _unreached(record),
        failure.code if failure else None,
        record.retries,
        record.input_tokens,
        record.output_tokens,
        record.cost,
        record.latency_ms,
        twin is not None and (_unreached(record) or _unreached(twin)),
    )
