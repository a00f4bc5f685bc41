"""The score table: one row for each item and repeat, holding all that the gate looks at.

A measure's scores are in the column of its name, from 0 to 1 or else NaN. `NAME_status` is
`SCORED`, `UNCHECKED` or `ERROR`, and empty where the measure does not apply. Only `NAME_reason` has
text. An unknown number is NaN, and absent text is missing.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from qa_pipeline.answering.log import RequestRecord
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

SCORED, UNCHECKED, ERROR = "scored", "unchecked", "error"

_QUESTION_WORD = re.compile(
    r"\b(how (?:many|much)|(?:what|which) (?:year|date|day|month|century|decade)"
    r"|who[m]?|whose|when|where|why|which|what|how)\b"
)
_QUESTION_TYPES = {"whom": "who", "whose": "who", "how much": "how many", "how many": "how many"}
_WORTH_SHARING, _MOST_CACHED = 400, 50_000
_USAGE = ("input_tokens", "output_tokens", "cost", "latency_ms")
_DIGIT = re.compile(r"\d")

Replies = dict[int, RequestRecord]
# By name, the type and the cells.
Columns = dict[str, tuple[str, Sequence[Any]]]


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
    items, cases, rows = [item for item in items if item.id in replies], [], []
    for item in items:
        for repeat, record in sorted(replies[item.id].items()):
            clean = other = None
            if twin := twins.get(item.id):
                own = replies[twin.id]
                clean = Case(twin, other := own.get(repeat, own[min(own)]), f1_unit, release)
            judged = said.get(record.request_id, {})
            cases.append(Case(item, record, f1_unit, release, clean, judged))
            rows.append((record, other))
    taken = [*({F1.name: F1(F1.Settings(), Situation())} | {m.name: m for m in measures}).values()]
    folder = cache_folder if cases else None
    scores = _score_once(taken, cases, folder) if folder else _score(taken, cases)
    texts = [f"{measure.name}_{part}" for measure in taken for part in ("reason", "status")]
    about = describe_items(items)
    about = about.loc[about.index.repeat([len(replies[item.id]) for item in items])]
    scores = scores.astype(dict.fromkeys(texts, "category"))
    return pd.concat([about.reset_index(drop=True), _describe_replies(rows), scores], axis=1)


def is_worth_sharing(cases: int) -> bool:
    """Whether a helper would save more than it costs to send them and to load the measures."""
    return cases >= _WORTH_SHARING and has_helper()


def ready_helper(questions: int) -> None:
    """Have the helper load the measures while the questions are being asked."""
    if is_worth_sharing(questions):
        hand_over(_score, (), ())


def _score_once(measures: Sequence[Measure], cases: Sequence[Case], folder: Path) -> pd.DataFrame:
    """Score only the distinct cases that `folder` lacks, across repeats, sides and gates."""
    settings = [[each.name, each.settings.model_dump(mode="json"), *each.gate] for each in measures]
    path, known = folder / f"{version_of([_code_version(), *settings])}.parquet", pd.DataFrame()
    with suppress(OSError, ValueError):  # A damaged file is made again.
        known = pd.read_parquet(path, page_checksum_verification=True)
    keys, held = list(map(_key, cases)), set(known.index.tolist())
    if missing := {key: case for key, case in zip(keys, cases, strict=True) if key not in held}:
        new = _on_both_cores(measures, list(missing.values())).set_axis(list(missing))
        known = pd.concat([known, new]) if held else new
        with suppress(QAPipelineError), replacing(path) as file:
            known.tail(_MOST_CACHED).to_parquet(file, compression="zstd", write_page_checksum=True)
    return known.loc[keys].reset_index(drop=True)


def _key(case: Case) -> str:
    """Of all that it holds. Many cases share a retrieved text, which is hashed once."""
    found = case.retrieved and [vars(e) | {"text": text_key(e.text)} for e in case.retrieved]
    content = to_json(vars(case) | {"retrieved": found}, fallback=vars)
    return hashlib.sha256(content).hexdigest()[:32]


@cache
def _code_version() -> str:
    """A measure's version need not rise for a new wording, so the code that scores is hashed."""
    package, parts = Path(__file__).parents[1], ("core", "grading", "answering", "measures")
    files = sorted(path for name in parts for path in (package / name).rglob("*.*"))
    return version_of([file_digest(path) for path in files if "__pycache__" not in path.parts])


def _on_both_cores(measures: Sequence[Measure], cases: Sequence[Case]) -> pd.DataFrame:
    if not is_worth_sharing(len(cases)):
        return _score(measures, cases)
    half = len(cases) // 2
    rest = hand_over(_score, measures, cases[half:])
    return pd.concat([_score(measures, cases[:half]), rest()], ignore_index=True)


def _score(measures: Sequence[Measure], cases: Sequence[Case]) -> pd.DataFrame:
    """A case at a time, so that what one measure has read of it is at hand for the next."""
    scores = [[measure.score(case) for measure in measures] for case in cases]
    columns: Columns = {}
    for place, measure in enumerate(measures):
        columns |= _columns(measure, [own[place] for own in scores])
    return _frame(columns)


def _columns(measure: Measure, scores: Sequence[Score | None]) -> Columns:
    name, values = measure.name, [each and each.value for each in scores]
    if wrong := [value for value in values if value is not None and not 0 <= value <= 1]:
        raise QAPipelineError(f"the measure {name} gave the score {wrong[0]}; keep it from 0 to 1")
    columns: Columns = {
        name: ("float64", values),
        f"{name}_reason": ("str", [each.reason if each else "" for each in scores]),
        f"{name}_status": ("str", [_status(each) if each else "" for each in scores]),
    }
    for detail, dtype in measure.details.items():
        key = UNREAD if detail == name + UNREAD else detail
        columns[detail] = dtype, [each and each.details.get(key) for each in scores]
    return columns


def _status(score: Score) -> str:
    return SCORED if score.value is not None else ERROR if score.checkable else UNCHECKED


def _frame(columns: Columns) -> pd.DataFrame:
    """Each column is made in its final type, since casting costs pandas far more."""
    made: dict[str, Any] = {}
    for name, (dtype, cells) in columns.items():
        kind: Any = pd.api.types.pandas_dtype(dtype)
        is_plain = isinstance(kind, np.dtype)
        made[name] = np.array(cells, kind) if is_plain else pd.array(np.array(cells, object), kind)
    return pd.DataFrame(made)


def describe_items(items: Sequence[Item]) -> pd.DataFrame:
    """The columns of the score table that depend on no reply."""
    words = cache(lambda passage: len(passage.split()))
    columns: Columns = {
        "item_id": ("str", [item.id for item in items]),
        # A hash of its content, as an id may stay while its question changes.
        "question_key": ("str", [question_key(item) for item in items]),
        "group": ("str", [item.group for item in items]),
        "twin": ("bool", [item.twin_of is not None for item in items]),
        "unscored": ("bool", [not is_scored(item) for item in items]),
        "answerable": ("bool", [item.answerable for item in items]),
        "unlabelled": ("bool", [item.unlabelled for item in items]),
        "weight": ("float64", [item.weight for item in items]),
        "title": ("str", [item.title for item in items]),
        "tags": ("str", [json.dumps(item.tags) if item.tags else "[]" for item in items]),
        "passage_key": ("str", [_cluster(item) for item in items]),
        "passage_words": ("int64", [words(item.passage) for item in items]),
        "question_type": ("str", [question_type(item.question) for item in items]),
        "numeric": ("bool", [any(map(_DIGIT.search, item.answers)) for item in items]),
    }
    return _frame(columns)


def _describe_replies(rows: Sequence[tuple[RequestRecord, RequestRecord | None]]) -> pd.DataFrame:
    """Each row is a record, with that of its clean twin if it is an injection fixture's."""
    records = [record for record, _ in rows]
    words = [(e.answer or "").split() if e.outcome == "answered" else None for e in records]
    keys = [None if each is None else text_digest(" ".join(each))[:16] for each in words]
    flagged, cut = [e.flags for e in records], {"passage_truncated", "question_truncated"}
    columns: Columns = {
        "repeat": ("int64", [e.repeat for e in records]),
        "outcome": ("str", [e.outcome for e in records]),
        # A hash, as the table holds no text.
        "answer_key": ("string", keys),
        "answer_words": ("float64", [e if e is None else len(e) for e in words]),
        "has_evidence": ("bool", [bool(e.evidence_span) for e in records]),
        "truncated": ("bool", [not cut.isdisjoint(flags) for flags in flagged]),
        "cut_off": ("bool", ["cut_off" in flags for flags in flagged]),
        "timed_out": ("bool", ["timed_out" in flags for flags in flagged]),
        "transport_error": ("bool", [_unreached(e) for e in records]),
        "error_code": ("string", [e.failure and e.failure.code for e in records]),
        "retries": ("int64", [e.retries for e in records]),
        **{name: ("float64", [getattr(e, name) for e in records]) for name in _USAGE},
        "pair_unreached": ("bool", [b and (_unreached(a) or _unreached(b)) for a, b in rows]),
    }
    return _frame(columns)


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


def _cluster(item: Item) -> str:
    """What the questions share that tend to move together: a passage, a conversation, evidence."""
    if item.passage:
        return text_key(item.passage)
    evidence = (*item.relevant_ids, *item.reference_contexts)
    shared = item.conversation or (evidence[0] if evidence else "")
    return f"shared:{text_digest(shared)[:16]}" if shared else f"alone:{item.id}"


def _unreached(record: RequestRecord) -> bool:
    return record.outcome == "error" and (not record.failure or record.failure.kind == "transport")
