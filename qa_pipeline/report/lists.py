"""The lists of questions in a report. A rule's are found as the gate found them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_pipeline.core.limits import TOLERANCE
from qa_pipeline.gate.comparison import last_looks, split_repeats
from qa_pipeline.gate.criteria import Criterion, criteria_of
from qa_pipeline.gate.diagnosis import causes
from qa_pipeline.gate.pairs import Pairs, Questions, Totals
from qa_pipeline.gate.records import RuleResult
from qa_pipeline.gate.review import Changes
from qa_pipeline.gate.slices import slice_members
from qa_pipeline.measures import must_pass, reviewed
from qa_pipeline.measures.metrics import Mask, Numbers, equals
from qa_pipeline.report.view import causes_of, label_of, name_of
from qa_pipeline.runs.decision import Decision, Role

CAUSES = {
    "retrieval": "Newly wrong: retrieval",
    "reader": "Newly wrong: reader",
    "unknown": "Newly wrong: cause unknown",
    "failed": "Newly wrong: failed request",
}


class QuestionList(NamedTuple):
    # Empty for a list that is no rule's.
    rule: str
    kind: str
    # A rule's follow the number of questions, as in "12 got worse". Any other's are its name.
    words: str
    # Worst first.
    ids: list[str]
    # The measure whose scores and reasons explain the list; None for the answer measure.
    measure: str | None = None
    # The release that the candidate is set against, where that is not the baseline as it is now.
    than: str = ""

    @property
    def key(self) -> str:
        return f"{self.rule}:{self.kind}".lstrip(":")


class Lists:
    """`lists` has each rule's, the most telling first, and then the others. None is empty.

    Those that are `leading` are to be read first: the answers in doubt, what stopped the release,
    and the regressions.
    """

    def __init__(self, decision: Decision, tables: Mapping[Role, pd.DataFrame]) -> None:
        own, other = tables["candidate"], tables.get("baseline")
        if decision.comparison.repeatability:
            own, other = split_repeats(own)
        self.decision, self.candidate = decision, Questions.of(own)
        self.baseline = None if other is None else Questions.of(other)
        self.criteria = criteria_of(decision.evidence.policy, decision.evidence.design)
        self._pairs = pairs = Pairs.of(self.candidate, self.baseline) if self.baseline else None
        shared = (pairs.candidate, pairs.baseline) if pairs else (self.candidate, None)
        self.slices = {name: shared[0].ids[each] for name, each in slice_members(*shared).items()}

        rules = {rule.name: rule for rule in decision.ruling.rules if rule.status != "skipped"}
        lists = [each for rule in rules.values() for each in self._of_rule(rule)]
        # A measure that decided nothing, as where there is no baseline, still finds fault.
        for name, criterion in self.criteria.items():
            if name not in rules and name != must_pass.NAME and finds_faults(criterion):
                lists.append(self._short(criterion))
        self.lists = [each for each in (*lists, *self._of_answers()) if each.ids]
        firsts = {e.rule or e.kind: e for e in reversed(self.lists) if e.kind != "better"}
        order = ("in_doubt", *(rule.name for rule in causes_of(decision)), "accepted", "regressed")
        self.leading = [firsts[name] for name in order if name in firsts]

    def _totals(self, side: Questions, measure: str | None = None) -> Totals:
        if measure:
            return side.totals(self.criteria[measure])
        return side.overall(self.criteria, self.decision.evidence.design)

    def _of_answers(self) -> Iterator[QuestionList]:
        own, ruling = self.candidate, self.decision.ruling
        for kind, words, doubts in (
            ("in_doubt", "In doubt", ruling.in_doubt),
            ("accepted", "Accepted", [doubt for each in ruling.accepted for doubt in each.answers]),
        ):
            ids = dict.fromkeys(each.item_id for each in doubts if each.item_id in own.ids)
            measure = next((each.rule for each in doubts if each.rule in self.criteria), None)
            yield QuestionList("", kind, words, list(ids), measure)
        if pairs := self._pairs:
            change = self._totals(pairs.candidate).means - self._totals(pairs.baseline).means
            yield QuestionList("", "regressed", "Regressed", _ranked(pairs.candidate, -change))
            yield QuestionList("", "improved", "Improved", _ranked(pairs.candidate, change))
            for cause, among in causes(pairs, self.criteria, self.decision.evidence.design).items():
                yield QuestionList("", cause, CAUSES[cause], _ranked(pairs.candidate, among))
        lost = 1 - self._totals(own).means
        yield QuestionList("", "imperfect", "Below full marks", _ranked(own, lost))
        replies = own.scores.iloc[own.rows].drop_duplicates(["item_id", "outcome", "answer_key"])
        others = np.asarray(replies["item_id"].value_counts()[own.ids] - 1, dtype=np.float64)
        yield QuestionList("", "unsteady", "Changed between repeats", _ranked(own, others))

    def _of_rule(self, rule: RuleResult) -> Iterator[QuestionList]:
        (kind, _, name), comparison = rule.name.partition(":"), self.decision.comparison
        if rule.name == reviewed.NAME:
            yield from self._of_review()
        elif criterion := self.criteria.get(rule.name):
            yield from self._of_measure(criterion)
        elif kind == "cumulative_drop":
            yield from self._of_anchor(rule)
        elif kind == "slice" and (pairs := self._pairs):
            for found in (each for each in comparison.slices if each.name == name):
                measure = found.measure or ("injection" if found.kind == "injection" else None)
                totals = (self._totals(side, measure) for side in (pairs.candidate, pairs.baseline))
                among = pairs.candidate.ids.isin(self.slices[name])
                yield from _of_change(rule.name, measure, pairs.candidate, totals, among)
        elif kind == "must_pass":
            vital = next(each for each in comparison.must_pass if each.name == name)
            for part, words, ids in (
                ("failed", "failed", vital.failed),
                ("lost", "lost in transport", vital.unreached),
                ("ungraded", "not reviewed", vital.ungraded),
            ):
                yield QuestionList(rule.name, part, words, list(ids), must_pass.NAME)
        elif kind == "schema_validity":
            invalid = _ended_in(self.candidate, "schema_failure")
            yield QuestionList(kind, "invalid", "got an invalid reply", invalid)
        elif kind == "errors":
            for role, side in (("candidate", self.candidate), ("baseline", self.baseline)):
                failed = _ended_in(side, "error") if side else []
                yield QuestionList(kind, role, f"failed in the {role}", failed)

    def _short(self, criterion: Criterion) -> QuestionList:
        own, name = self.candidate, criterion.name
        lost = (1 - own.totals(criterion).means) * own.covered(criterion)
        return QuestionList(name, "short", "fell short", _ranked(own, lost), name)

    def _of_measure(self, criterion: Criterion) -> list[QuestionList]:
        name, own, comparison = criterion.name, self.candidate, self.decision.comparison
        lists: list[QuestionList] = []
        if (pairs := self._pairs) and criterion.margin is not None:
            among = pairs.candidate.covered(criterion)
            if look := last_looks(comparison.path).get(name):
                among = among & (pairs.candidate.round <= look.round)
            totals = pairs.candidate.totals(criterion), pairs.baseline.totals(criterion)
            lists += _of_change(name, name, pairs.candidate, totals, among)
        if criterion.measure.two_sided:
            # With no labels, neither a new decline nor a new answer is known to be the worse one.
            kinds = zip(lists, ("answered", "declined"), strict=False)
            lists = [each._replace(kind=kind, words=f"newly {kind}") for each, kind in kinds]
            lists.sort(key=lambda each: -len(each.ids))
        else:
            rate = measured.candidate if (measured := comparison.measures.get(name)) else None
            under_floor = rate and rate.mean is not None and rate.mean < (criterion.floor or 0)
            lists.insert(0 if under_floor else len(lists), self._short(criterion))
        unscored = _ranked(own, own.mean(own.errors(criterion)) * own.covered(criterion))
        return [*lists, QuestionList(name, "unscored", "got no score", unscored, name)]

    def _of_review(self) -> Iterator[QuestionList]:
        evidence, pairs, name = self.decision.evidence, self._pairs, reviewed.NAME
        if changes := pairs and Changes.of(pairs, policy=evidence.policy, design=evidence.design):
            least, most, changed = changes.sample.least, changes.sample.most, changes.changed
            labelled = changed & (least == most)
            for kind, words, weight in (
                ("changed", "changed", np.where(labelled, 3 - most, changed)),
                ("worse", "reviewed as worse", labelled & (most < 0)),
                ("better", "reviewed as better", labelled & (least > 0)),
                ("waiting", "not reviewed", changed & ~labelled),
            ):
                ids = _ranked(changes.pairs.candidate, weight)
                yield QuestionList(name, kind, words, ids, name)

    def _of_anchor(self, rule: RuleResult) -> Iterator[QuestionList]:
        """The rule's figures are those of one gap, of the measure that stood worst."""
        evidence, pairs = self.decision.evidence, self._pairs
        if pairs is None or evidence.baseline is None:
            return
        for name, gaps in self.decision.comparison.anchored.items():
            anchor, criterion = evidence.anchors[name], self.criteria[name]
            promotion = anchor.production, label_of(evidence.baseline)
            for gap, side, (scores, release) in (
                (gaps.to_anchor, pairs.candidate, (anchor.scores, anchor.release)),
                (gaps.to_promotion, pairs.candidate, promotion),
                (gaps.baseline_since_promotion, pairs.baseline, promotion),
            ):
                if gap is None or not gap.model_dump().items() <= rule.figures.items():
                    continue
                other, than = pairs.baseline.totals(criterion), release if scores else ""
                if scores:
                    stored = np.array([scores.get(id_) for id_ in side.ids], dtype=np.float64)
                    other = other._replace(means=stored, sound=side.ids.isin(list(scores)))
                totals = side.totals(criterion), other
                yield from _of_change(rule.name, name, side, totals, side.covered(criterion), than)
                return


def finds_faults(criterion: Criterion) -> bool:
    """Whether its score says something of a reply that the outcome and the others do not."""
    if criterion.skipped or criterion.measure.two_sided:
        return False
    return not criterion.passed_over or criterion.floor is not None


def _ranked(side: Questions, weights: Numbers | Mask) -> list[str]:
    """The ids of those above zero, the greatest first."""
    above = np.flatnonzero(weights > TOLERANCE)
    return list(side.ids[above[np.argsort(-1.0 * weights[above], kind="stable")]])


def _ended_in(side: Questions, outcome: str) -> list[str]:
    return _ranked(side, side.mean(equals(side.scores, "outcome", outcome)))


def _of_change(
    rule: str,
    measure: str | None,
    side: Questions,
    totals: Iterable[Totals],
    among: Mask,
    than: str = "",
) -> Iterator[QuestionList]:
    own, other = totals
    since = f" than {name_of(than)} at its promotion" if than else ""
    # These move a side's mean, though they are neither worse nor better.
    one_side = (np.isnan(own.means) != np.isnan(other.means)) * (2 - np.fmin(own.means, 1))
    for kind, words, weight in (
        ("worse", f"got worse{since}", other.means - own.means),
        ("better", "got better", own.means - other.means),
        ("one_side", "scored on one side only", one_side),
    ):
        ids = _ranked(side, weight * (among & own.sound & other.sound))
        yield QuestionList(rule, kind, words, ids, measure, than)
