"""The answers that changed, the order of their review, and the rule that their labels decide."""

import math
from copy import copy
from functools import partial

import numpy as np
import pandas as pd

from qa_pipeline.core.hashing import text_digest, version_of
from qa_pipeline.core.limits import beside, exceeds, round_up
from qa_pipeline.gate.criteria import (
    RECALL,
    Criterion,
    criteria_of,
    grader_name,
    judge,
    judge_floor,
)
from qa_pipeline.gate.pairs import Pairs, Questions, clusters_of
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Design, Doubt, Review, Verdict
from qa_pipeline.gate.rules import NO_BASELINE, Gate, not_judged, points
from qa_pipeline.gate.stats.stratified import KNOWN, Prior, Reviewed, Sample
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.base import Finding
from qa_pipeline.measures.labels import CONFLICT, SKIPPED
from qa_pipeline.measures.metrics import Mask

# By the automatic grade: both wrong, only the baseline right, only the candidate, and both right.
GRADED = (Prior(0, 0.5), Prior(-0.7, 0.5), Prior(0.7, 0.5), Prior(0, 0.25))
# With no gold answer, an answer is taken for right if it keeps to its context, which says less.
GUESSED = (Prior(0, 0.5), Prior(-0.3, 0.65), Prior(0.3, 0.65), Prior(0, 0.35))
_GROUNDED = 0.6
# The rows to review at a time, where no number of them can be expected to give a verdict.
USUAL_SIZE = 100
_NO_LEVEL = (
    "its floor cannot be judged without a baseline and gold answers, as only the answers that "
    "changed are reviewed; remove the floor"
)


class Changes:
    """The questions that people's labels decide. Each side stands there with its first reply."""

    def __init__(self, pairs: Pairs, criteria: dict[str, Criterion]) -> None:
        self._criterion = criterion = criteria[reviewed.NAME]
        self.margin, side = criterion.margin or 0, pairs.candidate
        own, other = map(_said, pairs.sides)
        self.changed: Mask = own != other
        right, self._was_right = (_seems_right(each, criteria) for each in pairs.sides)
        changed = sorted(
            (
                side.ids[i],
                float(side.weights[i]),
                bool(side.unlabelled[i]),
                sorted([(own[i], bool(right[i])), (other[i], bool(self._was_right[i]))]),
            )
            for i in np.flatnonzero(self.changed).tolist()
        )
        # Any change to the comparison draws anew, so fixing the reviewed answers earns nothing.
        # To swap the sides is no change: the same labels serve.
        self.id = version_of([criterion.policy.statistics.seed, changed])
        self._chance = np.ones(len(side.ids))
        self._chance[self.changed] = [
            (int(text_digest(f"{self.id}:{id_}")[:12], 16) + 0.5) / 16**12
            for id_ in side.ids[self.changed]
        ]
        grades = len(GRADED) * side.unlabelled + 2 * right + self._was_right
        self._strata = np.where(self.changed, grades, KNOWN)
        self._read_labels(pairs)

    @classmethod
    def of(cls, pairs: Pairs, *, policy: Policy, design: Design) -> "Changes | None":
        criteria = criteria_of(policy, design)
        criterion, own = criteria.get(reviewed.NAME), pairs.candidate
        # A gate that is still asking has not read the labels yet.
        if criterion is None or reviewed.NAME not in own.scores:
            return None
        if not len(among := np.flatnonzero(own.sample & (criterion.is_answer | own.unlabelled))):
            return None
        return cls(Pairs(own.only(among), pairs.baseline.only(among)), criteria)

    def relabelled(self, pairs: Pairs) -> "Changes":
        """The same answers with other labels."""
        other = copy(self)
        other._read_labels(pairs)
        return other

    def _read_labels(self, pairs: Pairs) -> None:
        self.pairs, self.sides, side = pairs, pairs.sides, pairs.candidate
        own, other = self._labels = [s.values(self._criterion)[s.first] for s in pairs.sides]
        whole = Sample(
            least=np.where(self.changed, np.nan_to_num(own) - np.nan_to_num(other, nan=1), 0),
            most=np.where(self.changed, np.nan_to_num(own, nan=1) - np.nan_to_num(other), 0),
            strata=self._strata,
            chance=self._chance,
            weights=side.weights,
            clusters=clusters_of(side.passage),
            priors=(*GRADED, *GUESSED),
        )
        # Both answers were settled apart from this sample, so their question is left out of it.
        elsewhere = np.logical_and(*(s.texts(reviewed.DRAWN_BY) != self.id for s in pairs.sides))
        self._reused = self.changed & ~np.isnan(own + other) & elsewhere
        # So is one that is labelled only because it stands earlier in the queue too.
        labelled = whole.queue[whole.known[whole.queue]]
        keys = zip(*(each.texts(reviewed.KEY)[labelled] for each in pairs.sides), strict=True)
        repeated = np.zeros_like(self.changed)
        repeated[labelled] = pd.Series([*map(frozenset, keys)]).duplicated()
        self.sample = whole.without(self._reused | repeated)

    def review(self) -> Review:
        sample, tail = self.sample, self._criterion.policy.statistics.tail
        rule_out = self._criterion.rule_out or 0
        verdict_of = partial(_judged, margin=self.margin / 100, rule_out=rule_out / 100)
        found, more = sample.estimate(tail=tail), None
        if verdict_of(found) == "inconclusive" and (sample.least < 0).any():
            more = sample.labels_until(lambda each: verdict_of(each) != "inconclusive", tail=tail)
        labelled, baseline = self.changed & sample.known, self._baseline_rate(found.difference)
        why = np.array([side.texts(reviewed.UNSETTLED)[self.changed] for side in self.sides])
        return Review(
            id=self.id,
            questions=len(self.changed),
            changed=int(self.changed.sum()),
            labelled=int(labelled.sum()),
            reused=int(self._reused.sum()),
            skipped=int((why == SKIPPED).any(axis=0).sum()),
            conflicts=int((why == CONFLICT).any(axis=0).sum()),
            passed_over=len(sample.gaps),
            worse=int((labelled & (sample.most < 0)).sum()),
            better=int((labelled & (sample.least > 0)).sum()),
            candidate=None if baseline is None else 100 * (baseline + found.difference),
            baseline=None if baseline is None else 100 * baseline,
            **{name: 100 * value for name, value in found._asdict().items()},
            more_labels=more,
            rule_out=rule_out,
            could_be_worse=int((sample.least < 0).sum()),
        )

    def doubts(self, rule: str) -> list[Doubt]:
        """The answers that people found worse, once every one that could be has its labels."""
        worse, (now, before) = np.flatnonzero(self.sample.least < 0), self._labels
        known = self.sample.known[worse].all()
        return self.pairs.candidate.doubts(rule, worse, now, before) if known else []

    def _baseline_rate(self, difference: float) -> float | None:
        """The automatic grade, corrected by each stratum's labels. The two sides stay in range."""
        side, labels = self.pairs.baseline, self._labels[1]
        rates = np.where(side.unlabelled, np.nan, self._was_right)
        for own in self.sample.members.values():
            if len(seen := own[~np.isnan(labels[own])]):
                rates[own] = labels[seen].mean()
        rate = float(np.average(np.where(np.isnan(labels), rates, labels), weights=side.weights))
        return None if math.isnan(rate) else min(max(rate, 0, -difference), 1, 1 - difference)


def _said(side: Questions) -> np.ndarray:
    """Two declines are the same answer, and so are two failures."""
    outcomes = side.texts("outcome")
    others = np.where(outcomes == "abstained", outcomes, "failed")
    return np.where(outcomes == "answered", "answered " + side.texts("answer_key"), others)


def _seems_right(side: Questions, criteria: dict[str, Criterion]) -> Mask:
    """What the automatic measures make of its answers."""
    guess = side.texts("outcome") == "answered"
    if grounded := criteria.get("groundedness"):
        guess &= ~(side.values(grounded)[side.first] < _GROUNDED)
    grader = grader_name(criteria[reviewed.NAME].design.measures)
    right, declined = (side.values(criteria[name])[side.first] for name in (grader, RECALL))
    return np.where(side.unlabelled, guess, np.where(side.answerable, right, declined) >= 0.5)


def _judged(found: Review | Reviewed, margin: float, rule_out: float) -> Verdict:
    """A pass is within the margin on these questions, and rules out a drop on all like them."""
    short = exceeds(-max(found.set_low, found.low), margin) or exceeds(-found.low, rule_out)
    return judge(-found.difference, margin, certain=found.high < 0, ruled_out=not short)


def review_status(found: Review, margin: float) -> Verdict:
    return "pass" if found.could_be_worse == 0 else _judged(found, margin, found.rule_out or margin)


def reviewed_accuracy(gate: Gate) -> Finding | None:
    if (criterion := gate.criteria.get(reviewed.NAME)) is None:
        return None
    margin, floor = criterion.margin or 0, criterion.floor
    if (found := gate.comparison.review) is None:
        return NO_BASELINE if floor is None else Finding("inconclusive", _NO_LEVEL)
    figures = found.model_dump(exclude={"id"}) | {"margin": margin, "floor": floor}
    if gate.outage:
        return Finding(*not_judged(gate.outage), figures)
    verdict = review_status(found, margin)
    status, reason = gate.settle(reviewed.NAME, verdict, _standing(found, margin))
    if status == "inconclusive":
        reason += f". {advice(found, gate.design.review_command)}"
    if status != "pass" or floor is None:
        return Finding(status, reason, figures)
    if (rate := found.candidate) is None:
        return Finding("inconclusive", _NO_LEVEL, figures)
    unread = found.passed_over / max(found.labelled - found.reused + found.passed_over, 1)
    status = judge_floor(floor, least=rate - 100 * unread, most=rate)
    reason += f". {beside(rate, floor)}% are right; the floor is {floor:g}%"
    if status == "inconclusive":
        reason += ". The rows that were passed over could take it under; label them"
    return Finding(status, reason, figures)


def _standing(found: Review, margin: float) -> str:
    text = f"{found.changed:,} of {found.questions:,} answers changed"
    if found.labelled:
        moved = f"{'fell' if found.difference < 0 else 'rose'} {points(found.difference, margin)}"
        text += (
            f", and {found.labelled:,} were reviewed: the share of right answers "
            f"{moved if exceeds(abs(found.difference), 0) else 'stayed the same'} (sequential "
            f"interval {beside(found.low, -margin)} to {beside(found.high, 0)}; on these questions "
            f"alone, {found.set_low:z.1f} to {found.set_high:z.1f})"
        )
    else:
        text += (
            f"; {'if all are now wrong, and ' * bool(found.changed)}allowing for other questions, "
            f"the fall is at most {beside(-found.low, margin)} points"
        )
    counts = {
        "skipped or left empty": found.skipped,
        "with labels in conflict": found.conflicts,
        "passed over, and so taken at their worst": found.passed_over,
    }
    rows = "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f"{text}; the margin is {margin:g}" + f". Rows without a label: {rows}" * bool(rows)


def advice(found: Review, command: str | None) -> str:
    left, how = found.changed - found.labelled, f": {command}" if command else ""
    more, rest = (" more", f"the other {left:,}") if found.labelled else ("", f"all {left:,}")
    if found.more_labels:
        return f"Review about {min(math.ceil(round_up(found.more_labels)), left):,}{more}{how}"
    if left > USUAL_SIZE:
        close = f"if the two are close, it takes {rest}"
        return f"Review about {USUAL_SIZE}{more} to begin with ({close}){how}"
    return f"Review {rest}{how}" if left else "Every changed answer is reviewed"
