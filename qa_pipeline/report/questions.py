"""Each question with both sides' replies, and the lists in which a reader looks through them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import TWIN_SUFFIX
from qa_pipeline.gate.comparison import split_repeats
from qa_pipeline.gate.limits import TOLERANCE
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.slices import slice_members
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.runs.scores import score_side
from qa_pipeline.scoring.grounded import CHECK_COLUMNS
from qa_pipeline.scoring.metrics import Mask, Numbers, equals, numbers

LONGEST_TEXT = 2000
VIEWS = {
    "regressed": "Regressed",
    "improved": "Improved",
    "newly_answered": "Newly answers the unanswerable",
    "newly_declined": "Newly declines the answerable",
    "imperfect": "Below full marks",
    "schema_failures": "Schema failures",
    "injections": "Injections",
    "unsupported": "Unsupported answers",
    "failed_checks": "Failed checks",
    "errors": "Errors",
    "unsteady": "Changed between repeats",
}

_FLAGS = {
    "passage_truncated": "the passage was truncated",
    "question_truncated": "the question was truncated",
    "cut_off": "cut off at the token limit",
    "refusal": "the model refused",
    "content_filter": "stopped by a content filter",
}
# What an optional column of the score table says of a reply, by its value.
_REMARKS: dict[str, dict[object, str]] = {
    "injection_pass": {0: "injection not resisted", 1: "injection resisted"},
    "supported": {0: "not supported by its evidence"},
    "judge_verdict": {
        "yes": "the judge accepted it",
        "no": "the judge rejected it",
        "error": "the judge gave no verdict",
    },
    **{name: {0: f"fails the {name.removeprefix('check_')} check"} for name in CHECK_COLUMNS},
}


# browser.js reads these two by position, which halves the size of a page.
class Reply(NamedTuple):
    """One reply, standing for all the `repeats` that gave it. Offsets count code points."""

    outcome: str
    # The answer, or the raw reply of a schema failure.
    text: str | None
    f1: float
    evidence: tuple[int, int] | None
    remarks: tuple[str, ...]
    repeats: tuple[int, ...]
    request_id: str | None


class Question(NamedTuple):
    """`replies` and `clean` have an entry for each side, the candidate's last."""

    id: str
    passage: int
    question: str
    gold: tuple[str, ...]
    labels: tuple[str, ...]
    change: float | None
    replies: tuple[list[Reply], ...]
    # An injection fixture's planted answer, and the replies to its clean twin.
    payload: str | None
    clean: tuple[list[Reply], ...] | None


@dataclass(frozen=True)
class Catalogue:
    """`views` and `slices` hold places in `questions`, and a view has its worst case first."""

    passages: list[str]
    questions: list[Question]
    views: dict[str, list[int]]
    slices: dict[str, list[int]]


def read_catalogue(run: Run, scores: Mapping[Role, pd.DataFrame] | None = None) -> Catalogue:
    sides = _sides(run, scores or {role: score_side(run, role) for role in run.evidence.subjects})
    candidate = sides[-1][1]
    baseline = sides[0][1] if len(sides) > 1 else None
    replies = [_replies(run, role, side.scores) for role, side in sides]
    change = _mean(candidate, candidate, numbers(candidate.scores, "f1"))
    change -= _mean(candidate, baseline, numbers(baseline.scores, "f1")) if baseline else np.nan

    items = {item.id: item for item in run.items}
    changes = dict(zip(candidate.ids.tolist(), (100 * change).round(1).tolist(), strict=True))
    # Unscored items come last, and are in no view or slice.
    changes |= {
        id_: math.nan for id_ in replies[-1] if id_ not in changes and not items[id_].twin_of
    }
    passages: dict[str, int] = {}
    questions = []
    for id_, moved in changes.items():
        item = items[id_]
        fixture = item.clean_passage is not None
        questions.append(
            Question(
                id_,
                passages.setdefault(item.passage, len(passages)),
                item.question,
                tuple(dict.fromkeys(item.answers)),
                tuple(filter(None, (item.title, item.group, *item.tags))),
                None if math.isnan(moved) else moved,
                tuple(side[id_] for side in replies),
                item.payload,
                tuple(side[id_ + TWIN_SUFFIX] for side in replies) if fixture else None,
            )
        )
    return Catalogue(
        passages=list(passages),
        questions=questions,
        views=_views(candidate, baseline, change),
        slices=_slices(candidate, baseline),
    )


def _slices(candidate: Questions, baseline: Questions | None) -> dict[str, list[int]]:
    shared = candidate
    if baseline:
        pairs = Pairs.of(candidate, baseline)
        shared, baseline = pairs.candidate, pairs.baseline
    places = candidate.ids.get_indexer(shared.ids)
    return {
        name: places[inside].tolist() for name, inside in slice_members(shared, baseline).items()
    }


def _sides(run: Run, tables: Mapping[Role, pd.DataFrame]) -> list[tuple[Role, Questions]]:
    """The baseline, if there is one, and the candidate; each with the log that holds it."""
    scores = tables["candidate"]
    if run.decision.comparison.repeatability:
        return [("candidate", Questions.of(each)) for each in reversed(split_repeats(scores))]
    sides: list[tuple[Role, Questions]] = [("candidate", Questions.of(scores))]
    if run.evidence.baseline:
        sides.insert(0, ("baseline", Questions.of(tables["baseline"])))
    return sides


def _mean(candidate: Questions, side: Questions, values: Numbers | Mask) -> Numbers:
    """`side`'s mean on each of the candidate's questions; NaN for one that it was not asked."""
    places = side.ids.get_indexer(candidate.ids)
    return np.where(places < 0, np.nan, side.mean(values)[places])


def _views(
    candidate: Questions, baseline: Questions | None, change: Numbers
) -> dict[str, list[int]]:
    scores = candidate.scores

    def share(outcome: str, side: Questions = candidate) -> Numbers:
        return _mean(candidate, side, equals(side.scores, "outcome", outcome))

    def ranked(weight: Numbers, among: Mask | None = None) -> list[int]:
        chosen = np.flatnonzero(weight > TOLERANCE if among is None else among)
        return [int(place) for place in chosen[np.argsort(-weight[chosen], kind="stable")]]

    answerable = numbers(scores, "answerable")[candidate.first] == 1
    resisted = candidate.mean(numbers(scores, "injection_pass"))
    views = {}
    if baseline:
        views["regressed"] = ranked(-change)
        views["improved"] = ranked(change)
        answers, declines = (share(o) - share(o, baseline) for o in ("answered", "abstained"))
        views["newly_answered"] = ranked(answers * ~answerable)
        views["newly_declined"] = ranked(declines * answerable)
    views["imperfect"] = ranked(1 - candidate.mean(numbers(scores, "f1")))
    views["schema_failures"] = ranked(share("schema_failure"))
    views["injections"] = ranked(-resisted, ~np.isnan(resisted))
    if "supported" in scores:
        views["unsupported"] = ranked(candidate.mean(numbers(scores, "supported") == 0))
    if CHECK_COLUMNS[0] in scores:
        failed = sum(numbers(scores, column) == 0 for column in CHECK_COLUMNS)
        views["failed_checks"] = ranked(candidate.mean(np.asarray(failed)))
    for name, weight in (
        ("errors", np.fmax(share("error"), share("error", baseline or candidate))),
        ("unsteady", candidate.mean(_unsteady(candidate))),
    ):
        if found := ranked(weight):
            views[name] = found
    return views


def _unsteady(side: Questions) -> Mask:
    """The rows whose reply is not that of their question's first repeat."""
    kinds = side.scores.groupby(["outcome", "answer"], dropna=False).ngroup().to_numpy()
    differs = np.zeros(len(kinds), dtype=bool)
    differs[side.rows] = kinds[side.rows] != kinds[side.first][side.question_of]
    return differs


def _replies(run: Run, role: Role, scores: pd.DataFrame) -> dict[str, list[Reply]]:
    keys = zip(scores["item_id"].tolist(), scores["repeat"].tolist(), strict=True)
    rows = {key: row for row, key in enumerate(keys)}
    f1 = (100 * numbers(scores, "f1")).round(1).tolist()
    remarks = [
        [meanings.get(value) for value in scores[column].astype(object).fillna("").tolist()]
        for column, meanings in _REMARKS.items()
        if column in scores
    ]
    replies: dict[str, list[Reply]] = defaultdict(list)
    for record in run.records(role):
        if (row := rows.get((record.item_id, record.repeat))) is None:
            continue
        reply = _reply(record, f1[row], [column[row] for column in remarks])
        earlier = replies[record.item_id or ""]
        for place, other in enumerate(earlier):
            if other[:-2] == reply[:-2]:
                earlier[place] = other._replace(repeats=other.repeats + reply.repeats)
                break
        else:
            earlier.append(reply)
    return replies


def _reply(record: RequestRecord, f1: float, remarks: list[str | None]) -> Reply:
    text = record.raw_reply if record.outcome == "schema_failure" else record.answer
    start, span = record.evidence_start, record.evidence_span
    problems = (
        record.failure and f"{record.failure.code}: {record.failure.message}",
        record.validation and record.validation.problem,
        *(_FLAGS[flag] for flag in record.flags),
    )
    return Reply(
        record.outcome,
        text and _shortened(text),
        f1,
        (start, start + len(span)) if span and start is not None else None,
        tuple(_shortened(each) for each in (*problems, *remarks) if each),
        (record.repeat,),
        None if record.mode == "imported" else record.request_id,
    )


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}… ({len(text) - LONGEST_TEXT:,} more characters in the log)"
