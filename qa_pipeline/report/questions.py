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
from qa_pipeline.gate.criteria import RECALL, Criterion, answer_of, criteria_of
from qa_pipeline.gate.limits import TOLERANCE
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.slices import slice_members
from qa_pipeline.measures import must_pass
from qa_pipeline.measures.table import reason_column
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.runs.scores import score_side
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
    "timed_out": "a call timed out",
    "refusal": "the model refused",
    "content_filter": "stopped by a content filter",
}
# Measures that share a list, or whose list has a name of its own. Any other's has its title.
_LISTS = {"injection": "injections", "groundedness": "unsupported", "check": "failed_checks"}


# browser.js reads these two by position, which halves the size of a page.
class Reply(NamedTuple):
    """One reply, standing for all the `repeats` that gave it. Offsets count code points."""

    outcome: str
    # The answer, or the raw reply of a schema failure.
    text: str | None
    # Under the gate's answer measure.
    score: float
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
    view_names: dict[str, str]
    slices: dict[str, list[int]]


def read_catalogue(run: Run, scores: Mapping[Role, pd.DataFrame] | None = None) -> Catalogue:
    sides = _sides(run, scores or {role: score_side(run, role) for role in run.evidence.subjects})
    candidate = sides[-1][1]
    baseline = sides[0][1] if len(sides) > 1 else None
    design = run.evidence.design
    criteria = criteria_of(run.evidence.policy, design)
    replies = [_replies(run, role, side, criteria) for role, side in sides]
    overall = candidate.overall(criteria, design).means
    change = overall - (
        _placed(candidate, baseline, baseline.overall(criteria, design).means)
        if baseline
        else np.nan
    )
    views = _views(candidate, baseline, overall, change, criteria)
    titles = {name: each.measure.title for name, each in criteria.items()} | VIEWS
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
        views=views,
        view_names={key: titles[key] for key in views},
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


def _placed(candidate: Questions, side: Questions, values: Numbers) -> Numbers:
    """`side`'s value for each of the candidate's questions; NaN for one that it was not asked."""
    places = side.ids.get_indexer(candidate.ids)
    return np.where(places < 0, np.nan, values[places])


def list_of(criterion: Criterion) -> str:
    """The view that holds the questions behind a measure's rule."""
    if criterion.is_answer or criterion.passed_over or criterion.name == RECALL:
        return "regressed"
    name = "check" if criterion.name.startswith("check_") else criterion.name
    return _LISTS.get(name, name)


def _views(
    candidate: Questions,
    baseline: Questions | None,
    overall: Numbers,
    change: Numbers,
    criteria: Mapping[str, Criterion],
) -> dict[str, list[int]]:
    scores = candidate.scores

    def share(outcome: str, side: Questions = candidate) -> Numbers:
        return _placed(candidate, side, side.mean(equals(side.scores, "outcome", outcome)))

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
    critical = criteria.get(must_pass.NAME)
    lowest = np.fmin(overall, candidate.totals(critical).means) if critical else overall
    views["imperfect"] = ranked(1 - lowest)
    views["schema_failures"] = ranked(share("schema_failure"))
    views["injections"] = ranked(-resisted, ~np.isnan(resisted))
    losses: dict[str, Numbers] = {}
    for name, criterion in criteria.items():
        means = candidate.totals(criterion).means
        if (key := list_of(criterion)) in ("regressed", "injections") or name == must_pass.NAME:
            continue
        if not np.isnan(means).all():
            before = (
                _placed(candidate, baseline, baseline.totals(criterion).means) if baseline else 0
            )
            # Those that got worse come first.
            loss = np.nan_to_num(1 - means) + 2 * np.nan_to_num(before - means).clip(0)
            losses[key] = losses.get(key, 0) + loss
    views |= {key: ranked(loss) for key, loss in losses.items()}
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


def _replies(
    run: Run, role: Role, side: Questions, criteria: Mapping[str, Criterion]
) -> dict[str, list[Reply]]:
    scores, answer = side.scores, answer_of(criteria)
    keys = zip(scores["item_id"].tolist(), scores["repeat"].tolist(), strict=True)
    rows = {key: row for row, key in enumerate(keys)}
    # Clean twins, and unanswerable questions under most measures, have only the official score.
    graded = np.where(np.isnan(own := side.values(answer)), numbers(scores, "f1"), own)
    points = (100 * graded).round(1).tolist()
    remarks = [
        scores[reason_column(each.measure)].tolist()
        for name, each in criteria.items()
        if not each.passed_over and name != must_pass.NAME and reason_column(each.measure) in scores
    ]
    replies: dict[str, list[Reply]] = defaultdict(list)
    for record in run.records(role):
        if (row := rows.get((record.item_id, record.repeat))) is None:
            continue
        reply = _reply(record, points[row], [column[row] for column in remarks])
        earlier = replies[record.item_id or ""]
        for place, other in enumerate(earlier):
            if other[:-2] == reply[:-2]:
                earlier[place] = other._replace(repeats=other.repeats + reply.repeats)
                break
        else:
            earlier.append(reply)
    return replies


def _reply(record: RequestRecord, score: float, remarks: list[str | None]) -> Reply:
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
        score,
        (start, start + len(span)) if span and start is not None else None,
        tuple(_shortened(each) for each in (*problems, *remarks) if each),
        (record.repeat,),
        None if record.mode == "imported" else record.request_id,
    )


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}… ({len(text) - LONGEST_TEXT:,} more characters in the log)"
