"""What a reader would score at other abstention thresholds, worked out from its stored scores.

A reader answers when its null score is at most the null threshold and its confidence is at least
the confidence threshold. Figures are percentages, except for cost.
"""

import itertools
import math
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from qa_pipeline.answering.collect import Collector
from qa_pipeline.answering.log import Mode
from qa_pipeline.answering.parsing import abstains
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.items import F1Unit, GoldenSet, Item, is_scored
from qa_pipeline.core.limits import TOLERANCE
from qa_pipeline.core.records import Frozen, Versioned
from qa_pipeline.core.workspace import Workspace, checked_name, is_name
from qa_pipeline.gate.stats.intervals import estimate
from qa_pipeline.golden.sources.predictions import (
    PredictionOptions,
    null_scores_for,
    read_recorded_run,
)
from qa_pipeline.measures.f1 import WRONG_BELOW_F1, f1
from qa_pipeline.measures.metrics import Mask, Numbers
from qa_pipeline.measures.table import require_labelled
from qa_pipeline.readers.base import Request
from qa_pipeline.release.loading import find_release, list_releases, load_release, name_for
from qa_pipeline.release.references import resolve_for
from qa_pipeline.runs.decision import GoldenSetUsed
from qa_pipeline.runs.sides.references import is_predictions_file

CONFIDENCE_STEPS = tuple(step / 20 for step in range(20))
CURVE_STEPS = 10
# The standard errors in a 95% interval.
_ERRORS = 1.96


class Thresholds(Frozen):
    """`None` leaves that score unused."""

    null_threshold: float | None = None
    confidence_threshold: float | None = None


class Guess(NamedTuple):
    """The answer that a reader would give if it never abstained, and its scores."""

    item: Item
    answer: str | None
    null_score: float | None = None
    confidence: float | None = None
    failed: bool = False


class Point(Frozen):
    """What some thresholds give on some questions.

    `cost` is per question, in units of one "not found" on an answerable question.
    """

    thresholds: Thresholds
    questions: int
    f1: float
    has_answer_f1: float | None
    no_answer_f1: float | None
    answered: float
    wrong: float
    cost: float | None


class Choice(Frozen):
    """Thresholds, with what they give on the passages that chose them and on the others."""

    thresholds: Thresholds
    tuning: Point
    held_out: Point


class Sweep(Frozen):
    """Each curve moves one threshold, on all the questions, and leaves the other as it is."""

    current: Choice
    best_f1: Choice
    # Where a wrong answer has a cost.
    cheapest: Choice | None = None
    curves: dict[str, list[Point]]
    # The held-out F1 of `best_f1` less that of `current`: `points`, and a 95% interval.
    f1_gain: dict[str, float]

    @property
    def choices(self) -> dict[str, Choice]:
        return {name: each for name, each in self if isinstance(each, Choice)}


def sweep(
    guesses: Sequence[Guess],
    *,
    current: Thresholds,
    wrong_answer_cost: float | None = None,
    unit: F1Unit = "token",
    seed: int = 0,
) -> Sweep | None:
    """Choose thresholds on half of the passages; `None` when no null scores tell guesses apart."""
    if wrong_answer_cost is not None and not 0 <= wrong_answer_cost < math.inf:
        raise QAPipelineError("the cost of a wrong answer must be 0 or more, such as 10")
    if len({guess.null_score for guess in guesses} - {None}) < 2:
        return None
    # Questions on one passage resemble each other, so a split by question would flatter.
    texts = sorted({guess.item.passage for guess in guesses}, key=lambda p: seeded_rank(seed, p))
    if len(texts) < 2:
        raise QAPipelineError(
            "calibration chooses on some passages and reports on others, and these replies cover "
            "only one; use a larger golden set"
        )
    places = {text: place for place, text in enumerate(texts)}
    passages = np.array([places[guess.item.passage] for guess in guesses])
    table, tuning = _Table(guesses, unit, wrong_answer_cost), passages < len(texts) // 2
    best = table.best((table.answered_f1 - table.abstained_f1) * tuning, current)
    chosen = {"current": current, "best_f1": best}
    if wrong_answer_cost is not None:
        saving = table.answerable - wrong_answer_cost * table.wrong
        chosen["cheapest"] = table.best(saving * tuning, current)
    gains = (table.scores(best) - table.scores(current))[~tuning]
    # Few answers change between two thresholds, which makes a bootstrap's interval too narrow.
    low, high = estimate(gains / 100, passages[~tuning]).interval(_ERRORS)
    steps = {"null_threshold": table.null_steps()}
    if table.has_confidence:
        steps["confidence_threshold"] = list(CONFIDENCE_STEPS[::2])
    every = np.ones_like(tuning)
    return Sweep(
        **{
            name: Choice(
                thresholds=at, tuning=table.point(at, tuning), held_out=table.point(at, ~tuning)
            )
            for name, at in chosen.items()
        },
        curves={
            name: [table.point(current.model_copy(update={name: each}), every) for each in values]
            for name, values in steps.items()
        },
        f1_gain={"points": gains.mean(), "low": 100 * low[0], "high": 100 * high[0]},
    )


class _Table:
    """The guesses as columns. An absent score is NaN, which no threshold acts on."""

    def __init__(self, guesses: Sequence[Guess], unit: F1Unit, wrong_cost: float | None) -> None:
        self.wrong_cost = wrong_cost
        self.answerable = np.array([guess.item.answerable for guess in guesses])
        self.failed = np.array([guess.failed for guess in guesses])
        self.offered = np.array([bool(guess.answer) for guess in guesses]) & ~self.failed
        self.null = np.array([guess.null_score for guess in guesses], dtype=float)
        self.confidence = np.array([guess.confidence for guess in guesses], dtype=float)
        self.has_confidence = not np.isnan(self.confidence).all()
        self.answered_f1 = np.array([f1(g.answer, g.item.answers, unit=unit) for g in guesses])
        self.abstained_f1 = ~self.failed * [f1(None, g.item.answers, unit=unit) for g in guesses]
        self.wrong = ~self.answerable | (self.answered_f1 < WRONG_BELOW_F1)
        # A null threshold lies in one of the gaps between these.
        scores = np.unique(self.null[~np.isnan(self.null)])
        self.edges = np.concatenate([[scores[0] - 2], scores, [scores[-1] + 2]])

    def answers(self, at: Thresholds) -> Mask:
        answers: Mask = self.offered.copy()
        if at.null_threshold is not None:
            answers &= ~(self.null > at.null_threshold)
        if at.confidence_threshold is not None:
            answers &= ~(self.confidence < at.confidence_threshold)
        return answers

    def scores(self, at: Thresholds) -> Numbers:
        return 100 * np.where(self.answers(at), self.answered_f1, self.abstained_f1)

    def point(self, at: Thresholds, among: Mask) -> Point:
        answers, scores = self.answers(at), self.scores(at)
        wrong = (answers & self.wrong | self.failed)[among].mean()
        missed = (~answers & self.answerable & ~self.failed)[among].mean()
        has_ans, no_ans = scores[among & self.answerable], scores[among & ~self.answerable]
        return Point(
            thresholds=at,
            questions=among.sum(),
            f1=scores[among].mean(),
            has_answer_f1=has_ans.mean() if has_ans.size else None,
            no_answer_f1=no_ans.mean() if no_ans.size else None,
            answered=100 * answers[among].mean(),
            wrong=100 * wrong,
            cost=None if self.wrong_cost is None else self.wrong_cost * wrong + missed,
        )

    def best(self, gain: Numbers, current: Thresholds) -> Thresholds:
        """The thresholds at which the answered guesses' `gain` is greatest; `current` on a tie."""
        best, most = current, gain[self.answers(current)].sum()
        # A guess is answered from this gap onwards.
        first_gap = np.where(np.isnan(self.null), 0, np.searchsorted(self.edges, self.null))
        widths = np.diff(self.edges)
        for confidence in CONFIDENCE_STEPS if self.has_confidence else (None,):
            confident = self.answers(Thresholds(confidence_threshold=confidence))
            totals = np.bincount(first_gap, gain * confident, len(widths)).cumsum()
            if totals.max() > most + TOLERANCE:
                most = totals.max()
                gap = int((widths * (totals >= most - TOLERANCE)).argmax())
                null = _between(*self.edges[gap : gap + 2].tolist())
                best = Thresholds(null_threshold=null, confidence_threshold=confidence)
        return best

    def null_steps(self) -> list[float]:
        """Thresholds between even quantiles, from answering nothing to answering everything."""
        quantiles = np.quantile(self.edges[1:-1], np.linspace(0, 1, CURVE_STEPS), method="nearest")
        edges = np.unique([self.edges[0], *quantiles, self.edges[-1]])
        return [_between(low, high) for low, high in itertools.pairwise(edges.tolist())]


def _between(low: float, high: float) -> float:
    """A short number near the middle, so that a rerun's rounding moves neither end past it."""
    middle = (low + high) / 2
    for digits in range(17):
        if abs((short := round(middle, digits)) - middle) <= (high - low) / 4 and short < high:
            return short + 0.0  # Never -0.0.
    return low


class Calibration(Frozen):
    """Has a `sweep`, or the reason why that is `not_available`."""

    release: Versioned
    mode: Mode
    golden_set: GoldenSetUsed
    sweep: Sweep | None
    not_available: str | None
    warnings: tuple[str, ...]


def calibrate(
    workspace: Workspace,
    reference: str,
    golden: GoldenSet,
    *,
    wrong_answer_cost: float | None = None,
    null_odds: Path | None = None,
    options: PredictionOptions | None = None,
) -> Calibration:
    """Sweep over a predictions file, or the first repeat of a release's stored replies."""
    warnings, imported = require_labelled(golden), is_predictions_file(reference)
    if null_odds and not imported:
        raise QAPipelineError("--null-odds goes with a predictions file, not a release; drop it")
    if imported:
        source, guesses = _predicted(path := Path(reference), golden, null_odds, options)
        current = Thresholds()
        reason = f"{path} has no null scores that differ; add a null_score column, or --null-odds"
        if fixed := sum(guess.answer is None or guess.null_score is None for guess in guesses):
            warnings.append(
                f"{path} already abstains, or has no null score, on {fixed:,} of {len(guesses):,} "
                "questions, which no threshold changes; give each the best answer and its score"
            )
    else:
        release = resolve_for(workspace, reference, golden)
        source, guesses = release.versioned, []
        current = Thresholds.model_validate(release.spec.parameters, from_attributes=True)
        reason = f"{release.name} gives no null scores that differ; extractive readers do"
        if release.spec.reader_type.scores_spans:
            guesses = _stored(Collector(workspace, release), reference, golden, warnings)
    unit, seed = golden.f1_unit, golden.seed
    swept = sweep(
        guesses, current=current, wrong_answer_cost=wrong_answer_cost, unit=unit, seed=seed
    )
    return Calibration(
        release=source,
        mode="imported" if imported else "real",
        golden_set=GoldenSetUsed.of(golden),
        sweep=swept,
        not_available=None if swept else reason,
        warnings=tuple(warnings),
    )


def _stored(
    collector: Collector, reference: str, golden: GoldenSet, warnings: list[str]
) -> list[Guess]:
    """No model is loaded. A gap in the set is added to `warnings`."""
    core, guesses = _scored(golden.items), {}
    for item in (*core, *_scored(golden.reserve)):
        if (reply := collector.stored(Request.of(item))) and (last := reply.last).spans:
            best = last.spans[0]
            guesses[item.id] = Guess(item, best.text, last.null_score, best.confidence)
        elif reply:
            guesses[item.id] = Guess(item, None, failed=reply.last.failure is not None)
    options = f"--golden-set {golden.name} --repeats 1"
    remedy = f"run `qa-pipeline leaderboard {shlex.quote(reference)} {options}`"
    if not guesses:
        raise QAPipelineError(f"no replies of {reference} to {golden.name} are stored; {remedy}")
    if absent := sum(item.id not in guesses for item in core):
        warnings.append(
            f"{absent:,} of the {len(core):,} questions of {golden.name} have no stored reply "
            f"and are left out; to add them, {remedy}"
        )
    return list(guesses.values())


def _predicted(
    path: Path, golden: GoldenSet, null_odds: Path | None, options: PredictionOptions | None
) -> tuple[Versioned, list[Guess]]:
    """The file answers the golden set, and any part of its reserve."""
    run = read_recorded_run(path, [*golden.asked, *golden.reserve], options)
    run.require(core := _scored(golden.items))
    predictions = {id_: repeats[0] for id_, repeats in run.predictions.items()}
    items = core + [item for item in _scored(golden.reserve) if item.id in predictions]
    ids, encoding = [item.id for item in items], options.encoding if options else None
    null_scores = null_scores_for(ids, predictions, null_odds=null_odds, encoding=encoding)
    guesses = []
    for item in items:
        given = predictions[item.id].answer
        answer = None if given and abstains(given, item.passage) else given
        guesses.append(Guess(item, answer, null_scores.get(item.id)))
    return Versioned(name=name_for(path), version=run.version), guesses


def write_release(
    workspace: Workspace, name: str, *, parent: str, calibration: Calibration
) -> Path:
    """Save the cheapest thresholds, or without a cost the F1-best, as a variant of `parent`."""
    if calibration.mode == "imported":
        raise QAPipelineError("--write extends a release, and a predictions file is none; drop it")
    if (found := calibration.sweep) is None:
        raise QAPipelineError(f"there are no thresholds to write, as {calibration.not_available}")
    path = workspace.releases / f"{checked_name(name, kind='release')}.yaml"
    if any(name in (file.name, file.path.stem) for file in list_releases(workspace)):
        raise QAPipelineError(f'there is already a release "{name}"; choose another name')
    extends = _file_of(workspace, parent, calibration.release.key)
    goal, point = [*found.choices.items()][-1]
    relative = Path(os.path.relpath(extends, path.parent)).as_posix()
    content = {
        "extends": extends.stem if relative == extends.name and is_name(extends.stem) else relative,
        "description": f"Abstention calibrated ({goal}) on {calibration.golden_set.key}",
        "parameters": point.thresholds.model_dump(exclude_none=True),
    }
    write_whole(path, yaml.safe_dump(content, sort_keys=False, width=200))
    return path


def _file_of(workspace: Workspace, reference: str, key: str) -> Path:
    """`production` and NAME@VERSION may name a version that its file no longer has."""
    for name in (reference, key.partition("@")[0]):
        with suppress(QAPipelineError):
            if load_release(workspace, name).key == key:
                return find_release(workspace, name)
    raise QAPipelineError(f"no release file is {key} now, so none can be extended; restore it")


def _scored(items: Sequence[Item]) -> list[Item]:
    # Injection fixtures are attacks, not a sample of the questions that the thresholds will meet.
    return [e for e in items if is_scored(e) and e.group != "injection" and not e.unlabelled]
