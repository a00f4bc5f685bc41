"""Two score tables lined up question by question, with each one's repeats averaged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.limits import TOLERANCE
from qa_pipeline.gate.criteria import RECALL, Criterion, grader_name
from qa_pipeline.gate.records import Design, Doubt
from qa_pipeline.gate.stats.intervals import Codes, Estimates, Numbers, estimate
from qa_pipeline.measures.metrics import Mask, counted, equals, flags, in_sample, numbers
from qa_pipeline.measures.table import ERROR, UNCHECKED

# Resampling fewer passages cannot show their spread. A gate then takes the passages as given,
# and its interval is for other questions about them.
FEW_PASSAGES = 10
# Nobody reads more than this many answers for one rule, so more cannot be accepted.
MOST_IN_DOUBT = 100


class Totals(NamedTuple):
    """For each question, over its repeats. `score` counts a reply with no score as 0."""

    score: Numbers
    # The share of its replies that have a score. Both are multiplied by the question's weight.
    weight: Numbers
    # Whether the measure met no error of its own, and every reply could be checked.
    sound: Mask
    # Over the replies that have a score; NaN with none.
    means: Numbers

    @classmethod
    def of(cls, score: Numbers, weight: Numbers, sound: Mask) -> "Totals":
        return cls(score, weight, sound, score / np.where(weight > 0, weight, np.nan))


class Paired(NamedTuple):
    """One measure on some questions. The mean of `changes` is `candidate` less `baseline`."""

    questions: Codes
    changes: Numbers
    candidate: float
    baseline: float
    # Of the candidate and the baseline, for all their questions; see `Totals.means`.
    means: tuple[Numbers, Numbers]

    @property
    def now(self) -> Numbers:
        return self.means[0][self.questions]

    @property
    def before(self) -> Numbers:
        return self.means[1][self.questions]

    def worse(self, sign: int = 1) -> Codes:
        """The questions that fell, worst first; or with a `sign` of -1, those that rose.

        One that has a score on one side only counts if it pulls the difference that way.
        """
        moved = self.now - self.before
        moved = sign * np.where(np.isnan(moved), self.changes, moved)
        return self.questions[np.argsort(moved, kind="stable")[: (moved < -TOLERANCE).sum()]]


@dataclass(eq=False)
class Questions:
    """One score table, seen as one entry for each question. Only rows that count are in it."""

    scores: pd.DataFrame
    ids: "pd.Index[str]"
    # The table's rows that count, the question of each, and each question's first row.
    rows: Codes
    question_of: Codes
    first: Codes

    def __post_init__(self) -> None:
        scores, first = self.scores, self.first
        self.answerable = flags(scores, "answerable")[first]
        self.unlabelled = flags(scores, "unlabelled")[first]
        self.unanswerable = ~(self.answerable | self.unlabelled)
        self.weights = numbers(scores, "weight")[first]
        self.sample = in_sample(scores)[first]
        self.fixture = equals(scores, "group", "injection")[first]
        rounds = scores["round"] if "round" in scores else np.ones(len(scores))
        self.round = np.asarray(rounds, dtype=np.intp)[first]
        self._totals: dict[str, Totals] = {}

    @classmethod
    def of(cls, scores: pd.DataFrame) -> Self:
        rows = np.flatnonzero(counted(scores))
        codes, ids = scores["item_id"].array.take(rows).factorize()
        first = rows[np.unique(codes, return_index=True)[1]]
        return cls(scores, pd.Index(ids), rows, codes, first)

    def only(self, wanted: Codes) -> Self:
        """These questions, in this order."""
        place = np.full(len(self.ids), -1)
        place[wanted] = np.arange(len(wanted))
        moved = place[self.question_of]
        kept = moved >= 0
        own = self.ids[wanted], self.rows[kept], moved[kept], self.first[wanted]
        return type(self)(self.scores, *own)

    def mean(self, values: Numbers | Mask) -> Numbers:
        """Each question's mean over its repeats, given a value for every row of the table."""
        return np.bincount(self.question_of, values[self.rows]) / np.bincount(self.question_of)

    def texts(self, column: str) -> np.ndarray:
        """That of each question's first reply, or else an empty one."""
        return self.scores[column].iloc[self.first].to_numpy(object, na_value="")

    def values(self, criterion: Criterion) -> Numbers:
        """Every row's score. All are NaN until a measure that comes at the end has been taken."""
        if criterion.name not in self.scores:
            return np.full(len(self.scores), np.nan)
        return numbers(self.scores, criterion.name)

    def unchecked(self, criterion: Criterion) -> Numbers:
        """The share of each question's replies that cannot be checked."""
        return self.mean(self._with_status(criterion, UNCHECKED))

    def errors(self, criterion: Criterion) -> Mask:
        """The rows on which the measure itself failed."""
        return self._with_status(criterion, ERROR)

    def unscored(self, criterion: Criterion) -> Numbers:
        """The share of each question's replies that lack a score for either reason."""
        return self.mean(self.errors(criterion) | self._with_status(criterion, UNCHECKED))

    def _with_status(self, criterion: Criterion, status: str) -> Mask:
        if (column := f"{criterion.name}_status") not in self.scores:
            return np.zeros(len(self.scores), dtype=bool)
        return equals(self.scores, column, status)

    def unreached(self) -> Mask:
        """The rows that were lost in transport. A fixture is lost with its twin."""
        return flags(self.scores, "transport_error") | flags(self.scores, "pair_unreached")

    def explain(self, criterion: Criterion, row: int) -> str | None:
        """A row's question with the reason for its score, if the measure gave one."""
        column = f"{criterion.name}_reason"
        reason = self.scores[column].iloc[row] if column in self.scores else None
        return f"{self.scores['item_id'].iloc[row]}: {reason}" if reason else None

    def totals(self, criterion: Criterion) -> Totals:
        if criterion.name not in self._totals:
            values = self.values(criterion)
            score, weight = self.mean(np.nan_to_num(values)), self.mean(~np.isnan(values))
            sound = self.unscored(criterion) == 0
            self._totals[criterion.name] = Totals.of(
                score * self.weights, weight * self.weights, sound
            )
        return self._totals[criterion.name]

    def covered(self, criterion: Criterion, *, hard: bool = False) -> Mask:
        """The questions that a measure is taken on, whether or not it applies to their replies."""
        if criterion.on_fixtures:
            return self.totals(criterion).weight > 0
        if (kind := criterion.measure.questions) == "all":
            return np.ones(len(self.ids), dtype=bool)
        kinds = {"answerable": self.answerable, "unlabelled": self.unlabelled}
        group = equals(self.scores, "group", "hard")[self.first] if hard else self.sample
        return group & kinds.get(kind, self.unanswerable)

    def overall(self, criteria: Mapping[str, Criterion], design: Design) -> Totals:
        """Each labelled question's score under the answer measure; a right abstention scores 1."""
        graded, declined = (
            self.totals(criteria[name]) for name in (grader_name(design.measures), RECALL)
        )
        return Totals(
            *(np.where(self.answerable, *both) for both in zip(graded, declined, strict=True))
        )

    @cached_property
    def passage(self) -> Codes:
        codes, _ = self.scores["passage_key"].array.take(self.first).factorize()
        return np.asarray(codes, dtype=np.intp)

    def estimate(self, groups: Sequence[Paired]) -> Estimates:
        """One estimate a group, with questions clustered by their passage."""
        return estimate(
            np.concatenate([each.changes for each in groups]),
            np.concatenate([clusters_of(self.passage[each.questions]) for each in groups]),
            np.repeat(np.arange(len(groups)), [len(each.questions) for each in groups]),
        )

    def doubts(self, rule: str, worse: Codes, now: Numbers, before: Numbers) -> list[Doubt]:
        """What a person would accept of these questions; nothing if they are too many to read."""
        if len(worse) > MOST_IN_DOUBT:
            return []
        asked, doubts = self.only(worse), []
        keys = asked.texts("question_key")
        replies = self.scores[["outcome", "answer_key"]].iloc[asked.rows].to_numpy()
        for place, question in enumerate(worse.tolist()):
            said = sorted({f"{kind} {key}" for kind, key in replies[asked.question_of == place]})
            was, is_now = (_points(each[question]) for each in (before, now))
            key, id_ = version_of([rule, keys[place], said, [was, is_now]]), self.ids[question]
            doubts.append(Doubt(rule=rule, item_id=id_, baseline=was, candidate=is_now, key=key))
        return doubts


def _points(score: float) -> float | None:
    return None if math.isnan(score) else round(100 * float(score), 2)


class Hidden(NamedTuple):
    """What a measure could not check, or failed on."""

    # How many questions are not compared, and those of them that could have got worse.
    left_out: int
    at_risk: Codes
    # The difference in points if all of those did. None where there are none.
    at_worst: float | None


@dataclass(frozen=True)
class Pairs:
    """The same questions, in the same order, on both sides."""

    candidate: Questions
    baseline: Questions

    @classmethod
    def of(cls, candidate: Questions, baseline: Questions) -> Self:
        if candidate.ids.equals(baseline.ids):
            return cls(candidate, baseline)
        there = baseline.ids.get_indexer(candidate.ids)
        here = candidate.ids.get_indexer(baseline.ids)
        # Only injection fixtures may be absent from one side, as from a predictions file.
        alone = [
            *candidate.ids[(there < 0) & ~candidate.fixture],
            *baseline.ids[(here < 0) & ~baseline.fixture],
        ]
        if alone:
            raise QAPipelineError(
                f"{len(alone):,} questions were answered by only one of the two releases "
                f"({first_few(alone)}); run both on the same version of the golden set"
            )
        shared = np.flatnonzero(there >= 0)
        return cls(candidate.only(shared), baseline.only(there[shared]))

    @property
    def sides(self) -> tuple[Questions, Questions]:
        return self.candidate, self.baseline

    @cached_property
    def changed(self) -> Mask:
        """The questions to which the candidate gave an answer that the baseline never did."""

        def replies(side: Questions) -> set[tuple[int, str]]:
            said = side.scores["answer_key"].fillna(side.scores["outcome"].astype("string"))
            return set(zip(side.question_of.tolist(), said.iloc[side.rows].tolist(), strict=True))

        new = [question for question, _ in replies(self.candidate) - replies(self.baseline)]
        return np.isin(np.arange(len(self.candidate.ids)), new)

    def paired(self, criterion: Criterion, among: Mask) -> Paired | None:
        if any(np.isnan(side.values(criterion)).all() for side in self.sides):
            return None
        sides = self.candidate.totals(criterion), self.baseline.totals(criterion)
        return pair(*sides, np.flatnonzero(among))

    def hidden(self, criterion: Criterion, among: Mask) -> Hidden:
        """A question can hide a fall if its answer changed, or if the candidate says less of it."""
        own, other = self.sides
        now, before = own.unscored(criterion), other.unscored(criterion)
        if not (left_out := among & (now + before > 0)).any():
            return Hidden(0, np.flatnonzero(left_out), None)
        # What cannot be checked is taken as 0 for the candidate, and as 1 for the baseline.
        least = np.where(now > 0, 0, own.totals(criterion).means)
        most = np.where(before > 0, 1, np.nan_to_num(other.totals(criterion).means, nan=1))
        at_risk = np.flatnonzero(left_out & (self.changed | (now > before)) & (most > least))
        paired = self.paired(criterion, among)
        compared = own.weights[paired.questions].sum() if paired else 0
        seen = compared * (paired.candidate - paired.baseline) if paired else 0
        lost = (most - least)[at_risk] @ own.weights[at_risk]
        at_worst = 100 * (seen - lost) / (compared + own.weights[left_out].sum())
        return Hidden(int(left_out.sum()), at_risk, at_worst if lost else None)


def pair(own: Totals, other: Totals, among: Codes) -> Paired | None:
    """None unless both sides have a score among these questions.

    A measure may apply to other questions on each side, as when one side declines. Pairing only
    the shared ones would hide what a candidate newly answers, so each side keeps its own mean,
    and a question's change is its first-order part in their difference.
    """
    scored = own.weight[among] + other.weight[among] > 0
    questions = among[scored & own.sound[among] & other.sound[among]]
    means, parts = [], []
    for side in (own, other):
        score, weight = side.score[questions], side.weight[questions]
        if not weight.any():
            return None
        means.append(mean := float(score.sum() / weight.sum()))
        parts.append(
            score if (weight == 1).all() else mean + (score - mean * weight) / weight.mean()
        )
    return Paired(questions, parts[0] - parts[1], means[0], means[1], (own.means, other.means))


def clusters_of(passages: Codes) -> Codes:
    """Each question's passage; or, where those are few, a cluster of its own."""
    are_few = np.count_nonzero(np.bincount(passages)) < FEW_PASSAGES
    return np.arange(len(passages)) if are_few else passages


def in_points(
    groups: Sequence[Paired], found: Estimates, *critical_values: float | Numbers
) -> list[dict[str, Any]]:
    """For each group, the fields of a `Change`."""
    return [
        {
            "questions": len(each.questions),
            "candidate": 100 * each.candidate,
            "baseline": 100 * each.baseline,
            "difference": 100 * mean,
            "low": 100 * low,
            "high": 100 * high,
        }
        for each, mean, low, high in zip(
            groups, found.mean, *found.interval(*critical_values), strict=True
        )
    ]
