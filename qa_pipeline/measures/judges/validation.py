"""Measuring a judge against people's labels: those of a file, or those that reviews give."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_bytes, write_whole
from qa_pipeline.core.hashing import VERSION_LENGTH, digest, seeded_rank
from qa_pipeline.core.records import Frozen, Stored, now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures.f1 import f1
from qa_pipeline.measures.judges.answers import Case, judge_cases
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.log import (
    Answered,
    CallUsage,
    Judgement,
    Said,
    usage_of,
    write_judgements,
)
from qa_pipeline.measures.labels import label_key, read_labels, standings

MIN_LABELS, MIN_TUNING_LABELS = 100, 30
_RESAMPLES, _RESAMPLES_AT_ONCE = 10_000, 100


class Confusion(Frozen):
    """Counts, with the labels taken as the truth."""

    true_accepts: int
    false_accepts: int
    false_rejects: int
    true_rejects: int


class Agreement(Frozen):
    """`accuracy` is in percent. `low` and `high` bound a 95% interval for Cohen's `kappa`."""

    rows: int
    accuracy: float
    kappa: float
    low: float
    high: float
    confusion: Confusion


class Validation(Stored):
    """`judge` and `token_overlap` cover the same rows: those with F1 below 1 and a verdict."""

    judge_version: str
    checker: Checker
    time: datetime
    labels_file: str
    labels_sha256: str
    judge: Agreement
    token_overlap: Agreement
    # With the rows whose F1 is 1 counted as accepted, as a gate counts them.
    with_full_matches: Agreement
    errors: int = 0
    unlabelled: int = 0
    set_aside: int = 0
    usage: CallUsage = CallUsage(calls=0, reused=0, cost=0)
    # Digests of the questions that chose this threshold. No validation of it reports on them.
    tuned_on: tuple[str, ...] = ()
    # Whether an NLI judge was combined with `correctness`, as gates use it.
    with_correctness: bool = False


class CheckerUsed(Frozen):
    """A run's judge or groundedness check, with the validation that it had at the time."""

    version: str
    checker: Checker
    usage: CallUsage
    validation: Validation | None = None
    # The questions that a deciding judge was not asked about, as both sides gave one answer.
    unasked: int = 0


@dataclass(frozen=True)
class Labels:
    path: Path
    sha256: str
    rows: list[tuple[Case, bool]]
    unlabelled: int
    # The shipped judge was designed on part of this set.
    is_nq301: bool = False


class _Verdict(NamedTuple):
    """What a judge said of an answer, without its text."""

    question: str
    accepted: bool
    overlap: float

    @classmethod
    def of(cls, case: Case | Judgement, *, accepted: bool) -> "_Verdict":
        return cls(_digest(case.question), accepted, f1(case.answer, case.gold_answers))


def validation_path(workspace: Workspace, version: str) -> Path:
    """Outside the ignored folder, so that a team and its CI share it through git."""
    return workspace.rules / "validations" / f"{version}.json"


def judgements_path(workspace: Workspace, version: str) -> Path:
    return workspace.state / "validations" / f"{version}.jsonl"


def stored_validation(workspace: Workspace, judge: Checker) -> Validation | None:
    if not (path := validation_path(workspace, judge.version)).is_file():
        return None
    found = Validation.parse(read_bytes(path), source=str(path))
    if found.judge_version != judge.version:
        raise QAPipelineError(f"{path} is the validation of another judge; delete it")
    return found


def validate(caller: Caller, judge: Checker, labels: Labels, *, tune: bool = False) -> Validation:
    """Measure `judge` and store the result. With `tune`, its threshold is chosen first."""
    if tune and not judge.is_nli:
        raise QAPipelineError("only an NLI judge has a threshold to tune; drop --tune")
    workspace, questions = caller.workspace, {case.question for case, _ in labels.rows}
    third = {_digest(each) for each in questions if (tune or labels.is_nq301) and for_tuning(each)}
    if tune:
        rows = [row for row in labels.rows if _digest(row[0].question) in third]
        said = _judged(caller, judge, replace(labels, rows=rows), MIN_TUNING_LABELS, "tuning")
        scores, truth = zip(*((said[c].score or 0, y) for c, y in rows if c in said), strict=True)
        judge = judge.model_copy(update={"threshold": best_threshold(scores, truth)})
    earlier = stored_validation(workspace, judge)
    tuned_on = {*(earlier.tuned_on if earlier else ()), *(third if tune else ())}
    aside = third | tuned_on
    rows = [row for row in labels.rows if _digest(row[0].question) not in aside]
    said = _judged(caller, judge, replace(labels, rows=rows), MIN_LABELS, "a validation")
    about = {"task": "equivalence", "checker_version": judge.version}
    log = (Judgement(**about | case._asdict() | dict(each)) for case, each in said.items())
    write_judgements(judgements_path(workspace, judge.version), log)
    verdicts = [
        (_Verdict.of(case, accepted=verdict == "yes"), label)
        for case, label in rows
        if (verdict := said[case].verdict if case in said else "yes") != "error"
    ]
    return _store(
        workspace,
        judge,
        verdicts,
        labels_file=labels.path.name,
        labels_sha256=labels.sha256,
        errors=len(rows) - len(verdicts),
        unlabelled=labels.unlabelled,
        set_aside=len(labels.rows) - len(rows),
        usage=usage_of(said.values()),
        tuned_on=tuple(sorted(tuned_on)),
    )


def _judged(
    caller: Caller, judge: Checker, labels: Labels, least: int, use: str
) -> dict[Case, Said]:
    """What it says of the answers with F1 below 1. Too few are refused, if possible at no cost."""

    def require(rows: dict[Case, bool], fix: str) -> None:
        if len(rows) < least:
            raise QAPipelineError(
                f"{labels.path}: {use} takes at least {least} distinct labelled rows with F1 below "
                f"1 on questions of its own, and there are {len(rows)}; {fix}"
            )
        if len({*rows.values()}) < 2:
            raise QAPipelineError(f"{labels.path}: every label is the same; add rows of both kinds")

    rows = {case: label for case, label in labels.rows if f1(case.answer, case.gold_answers) < 1}
    require(rows, f"label more ({labels.unlabelled:,} unlabelled)")
    said = judge_cases(caller, judge, rows)
    if errors := [each.reason for each in said.values() if each.verdict == "error"]:
        kept = {case: label for case, label in rows.items() if said[case].verdict != "error"}
        require(kept, f"the judge gave no verdict on {len(errors):,} rows (the first {errors[0]})")
    return said


def keep_verdicts(
    workspace: Workspace, judge: Checker, said: Sequence[Judgement], replies: Sequence[Answered]
) -> None:
    """Note what the judge said in a gate, as people may label the same answers later."""
    asked = {record.request_id: (item, record) for item, record in replies}
    verdicts = {
        label_key(*asked[request]): _Verdict.of(each, accepted=each.verdict == "yes")
        for each in said
        for request in each.request_ids
        if each.verdict != "error"
    }
    path, noted = _noted(workspace, judge)
    write_whole(path, json.dumps(noted | verdicts))


def current_validation(workspace: Workspace, judge: Checker) -> Validation | None:
    """The one that counts in a gate. Any that reviews now give takes the stored one's place.

    One that was made from a file of labels stays, and so does one of more labels than are here.
    """
    stored, name = stored_validation(workspace, judge), workspace.labels.name
    if stored and stored.with_correctness != judge.is_nli:  # It was measured in another way.
        stored = None
    if stored and (stored.labels_file != name or stored.tuned_on):
        return stored
    _, noted = _noted(workspace, judge)
    known = standings(read_labels(workspace))
    labelled = ((noted[key], known[key].correct) for key in sorted(noted.keys() & known.keys()))
    rows = [(verdict, label) for verdict, label in labelled if label is not None]
    if len(rows) < (stored.judge.rows if stored else MIN_LABELS) or len({y for _, y in rows}) < 2:
        return stored
    content = digest([[*verdict, label] for verdict, label in rows])
    if stored and stored.labels_sha256 == content:
        return stored
    return _store(workspace, judge, rows, labels_file=name, labels_sha256=content)


def _noted(workspace: Workspace, judge: Checker) -> tuple[Path, dict[str, _Verdict]]:
    path = judgements_path(workspace, judge.version).with_suffix(".verdicts.json")
    noted = json.loads(read_bytes(path)) if path.is_file() else {}
    return path, {key: _Verdict(*each) for key, each in noted.items()}


def _store(
    workspace: Workspace, judge: Checker, rows: Sequence[tuple[_Verdict, bool]], **about: Any
) -> Validation:
    inexact = [(each, label) for each, label in rows if each.overlap < 1]
    raters = {
        "judge": [(e.question, e.accepted, label) for e, label in inexact],
        "token_overlap": [(e.question, e.overlap > 0, label) for e, label in inexact],
        "with_full_matches": [(e.question, e.accepted, label) for e, label in rows],
    }
    for name, own in raters.items():
        questions, verdicts, labels = zip(*own, strict=True)
        about[name] = agreement(verdicts, labels, questions=questions)
    found = Validation(
        judge_version=judge.version,
        checker=judge,
        time=now(),
        with_correctness=judge.is_nli,
        **about,
    )
    write_whole(validation_path(workspace, judge.version), found.model_dump_json(indent=1) + "\n")
    return found


def for_tuning(question: str) -> bool:
    """Whether a question falls in the third that may choose designs and thresholds."""
    return int(_digest(question), 16) < int("f" * VERSION_LENGTH, 16) // 3


def _digest(question: str) -> str:
    return seeded_rank(0, " ".join(question.casefold().split()))[:VERSION_LENGTH]


def agreement(
    verdicts: Sequence[bool], labels: Sequence[bool], *, questions: Sequence[str]
) -> Agreement:
    """The interval resamples whole questions, since answers to one question go wrong together."""
    names, question = np.unique(questions, return_inverse=True)
    np.add.at(tables := np.zeros((len(names), 4)), question, _tables(verdicts, labels))
    random, size = np.random.default_rng(0), (_RESAMPLES_AT_ONCE, len(names))
    draws = (random.integers(len(names), size=size) for _ in range(_RESAMPLES // size[0]))
    low, high = np.percentile([_kappa(tables[each].sum(1)) for each in draws], [2.5, 97.5])
    total = tables.sum(0)
    return Agreement(
        rows=len(labels),
        accuracy=100 * (total[0] + total[3]) / len(labels),
        kappa=float(_kappa(total)),
        low=low,
        high=high,
        confusion=Confusion(**dict(zip(Confusion.model_fields, map(int, total), strict=True))),
    )


def kappa(verdicts: Sequence[bool], labels: Sequence[bool]) -> float:
    return float(_kappa(_tables(verdicts, labels).sum(0)))


def best_threshold(scores: Sequence[float], labels: Sequence[bool]) -> float:
    """The step of 0.05 with the highest kappa; among equals, the nearest to one half."""
    nearest_first = sorted((step / 20 for step in range(1, 20)), key=lambda cut: abs(cut - 0.5))
    return max(nearest_first, key=lambda cut: kappa([each >= cut for each in scores], labels))


def _tables(verdicts: Sequence[bool], labels: Sequence[bool]) -> NDArray[np.float64]:
    """A `Confusion` for each row."""
    return np.asarray(np.eye(4)[3 - 2 * np.array(verdicts, int) - np.array(labels, int)])


def _kappa(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    both, verdict_only, label_only, neither = np.moveaxis(tables, -1, 0)
    beyond_chance = 2 * (both * neither - verdict_only * label_only)
    room = (both + verdict_only) * (verdict_only + neither)
    room = room + (both + label_only) * (label_only + neither)
    # Two raters who only ever say one thing have shown no agreement beyond chance.
    return np.asarray(beyond_chance / np.maximum(room, 1))
