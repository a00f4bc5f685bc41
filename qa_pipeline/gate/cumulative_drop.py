"""The rule against a slow slide: a candidate is held to the best release promoted so far."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from qa_pipeline.core.limits import beside, exceeds
from qa_pipeline.gate.criteria import Criterion, judge
from qa_pipeline.gate.pairs import MOST_IN_DOUBT, Paired, Pairs, Questions, Totals, in_points, pair
from qa_pipeline.gate.records import WORST_FIRST, Anchor, Anchored, Doubt, Gap, Review, Verdict
from qa_pipeline.gate.review import Changes, review_status
from qa_pipeline.gate.rule_settings import CumulativeDropRule
from qa_pipeline.gate.rules import BY_CHANCE, Gate, measure_rule, points
from qa_pipeline.measures.base import Finding

NAME = "cumulative_drop"
# The history rounds its scores, which may move a gap by this many points.
_ROUNDING = 0.1


def against_anchors(
    pairs: Pairs,
    criteria: Mapping[str, Criterion],
    anchors: Mapping[str, Anchor],
    changes: Changes | None,
    review: Review | None,
) -> tuple[dict[str, Anchored], list[Doubt]]:
    """By measure; and the answers in doubt, if to accept them would settle every measure."""
    side, anchored, doubted = pairs.candidate, {}, []
    for name, anchor in anchors.items():
        criterion, z = criteria[name], criteria[name].to_block
        paired = _with_stored(side, anchor.scores, criterion)
        if not anchor.scores:
            paired = pairs.paired(criterion, side.covered(criterion))
        gap = _reviewed(review, criterion) if criterion.measure.sampled else _gap(side, paired, z)
        if gap is None:
            continue
        now, then = (
            _gap(side, _with_stored(each, anchor.production, criterion), z) for each in pairs.sides
        )
        found = anchored[name] = Anchored(
            anchor=anchor.release,
            carried=anchor.drop > 0,
            production_drop=anchor.production_drop,
            to_anchor=_carried(gap, anchor, z),
            to_promotion=now,
            baseline_since_promotion=then,
        )
        if _verdict(found, criterion) == "inconclusive":
            own = side.doubts(NAME, paired.worse(), *paired.means) if paired else []
            own = changes.doubts(NAME) if changes and criterion.measure.sampled else own
            doubted.append(own if _is_one_step(found) else [])
    doubts = [doubt for own in doubted for doubt in own]
    readable = len({each.item_id for each in doubts}) <= MOST_IN_DOUBT
    return anchored, doubts if all(doubted) and readable else []


def _with_stored(
    side: Questions, scores: Mapping[str, float | None], criterion: Criterion
) -> Paired | None:
    if not scores:
        return None
    places = side.ids.get_indexer(pd.Index(list(scores)))
    known, stored = places >= 0, np.full(len(side.ids), np.nan)
    stored[places[known]] = np.array(list(scores.values()), dtype=np.float64)[known]
    weight = ~np.isnan(stored) * side.weights
    totals = Totals.of(np.nan_to_num(stored) * weight, weight, np.ones(len(stored), dtype=bool))
    among = np.sort(places[known])
    return pair(side.totals(criterion), totals, among[side.covered(criterion)[among]])


def _gap(side: Questions, paired: Paired | None, z: float) -> Gap | None:
    if paired is None:
        return None
    found = side.estimate([paired])
    return Gap(**in_points([paired], found, z)[0], standard_error=100 * found.standard_error[0])


def _reviewed(review: Review | None, criterion: Criterion) -> Gap | None:
    """None while it asks for more labels, since its figure may be far off until then."""
    if review is None:
        return None
    unsettled = review_status(review, criterion.margin or 0) == "inconclusive"
    if unsettled and review.could_be_worse != review.worse:
        return None
    error = (review.high - review.low) / (2 * criterion.to_block) if review.changed else 0.0
    return Gap(**review.model_dump(include=set(Gap.model_fields)), standard_error=error)


def _carried(gap: Gap, anchor: Anchor, z: float) -> Gap:
    """The two steps, from the anchor to the scores at hand and on to the candidate, add up."""
    difference, reach = gap.difference - anchor.drop, z * anchor.standard_error
    return Gap(
        questions=gap.questions,
        candidate=gap.candidate,
        baseline=None if gap.baseline is None else gap.baseline + anchor.drop,
        difference=difference,
        low=difference - math.hypot(gap.difference - gap.low, reach),
        high=difference + math.hypot(gap.high - gap.difference, reach),
        standard_error=math.hypot(gap.standard_error, anchor.standard_error),
    )


def _is_one_step(found: Anchored) -> bool:
    """A person may accept one fall. A series of them is what this rule is there to stop."""
    return not (found.carried or exceeds(found.production_drop, _ROUNDING))


def _allowed(found: Anchored, criterion: Criterion) -> float:
    """A margin that was chosen to be wide allows one fall of its size, and never a series."""
    step, usual = criterion.margin or 0, criterion.policy.rules.cumulative_drop.margin
    wide = step if step > CumulativeDropRule().margin else 0.0
    return max(usual, min(wide, found.production_drop or wide))


def _judged(gap: Gap | None, margin: float | None) -> Verdict:
    return judge(-gap.difference, margin or 0, certain=exceeds(0, gap.high)) if gap else "pass"


def _verdict(found: Anchored, criterion: Criterion) -> Verdict:
    """A doubt that production was promoted with is not raised again."""
    verdict = _judged(found.to_anchor, _allowed(found, criterion))
    is_new = exceeds(-found.to_anchor.difference, found.production_drop + _ROUNDING)
    return verdict if is_new or verdict == "block" else "pass"


def production_fell(found: Anchored, criterion: Criterion) -> bool:
    """Whether production scores less than it did at its promotion, by more than the margin."""
    return _judged(found.baseline_since_promotion, criterion.margin) == "block"


def cumulative_drop(gate: Gate) -> Finding | None:
    """The measure that stands worst speaks for the rule. With no anchor there is no rule."""
    if not gate.comparison.complete or gate.outage:
        return None
    findings = [
        _finding(found, gate.criteria[name], gate)
        for name, found in gate.comparison.anchored.items()
        if gate.criteria[name].measure.sampled
        or ((own := measure_rule(name, gate)) and own.status != "skipped")
    ]
    return min(
        findings,
        key=lambda each: (WORST_FIRST.index(each.status), each.figures["difference"]),
        default=None,
    )


def _finding(found: Anchored, criterion: Criterion, gate: Gate) -> Finding:
    gap, then, now = found.to_anchor, found.baseline_since_promotion, found.to_promotion
    allowed, verdict = _allowed(found, criterion), _verdict(found, criterion)
    fell_too = "block" in (verdict, _judged(now, criterion.margin))
    # Production may be broken by something that the candidate shares, so this is no block.
    if then and now and fell_too and production_fell(found, criterion):
        lost = (
            f"production's {criterion.noun} has fallen from {then.baseline:.1f} to "
            f"{then.candidate:.1f} on the same questions"
        )
        if gate.comparison.repeatability:
            return Finding("block", lost, then.model_dump() | {"margin": criterion.margin or 0})
        reason = (
            f"{lost}, so it is an unsound baseline, and the candidate has {now.candidate:.1f}. "
            "Gate again with --refresh when production is mended"
        )
        return Finding("inconclusive", reason, now.model_dump())
    place = f"{points(gap.difference, allowed)} {'under' if gap.difference < 0 else 'over'}"
    reason = (
        f"{criterion.noun} is {place if exceeds(abs(gap.difference), 0) else 'level with'} "
        f"{found.anchor}, the best promoted so far ({'carried over; ' if found.carried else ''}"
        f"{gate.interval} interval {beside(gap.low, -allowed)} to {beside(gap.high, 0)}); the "
        f"margin is {allowed:g}"
    )
    if verdict != _judged(gap, allowed):
        reason += ", and production was promoted that far under it"
    doubt = f", {BY_CHANCE}"
    if not _is_one_step(found):
        doubt += ". Earlier releases lost part of that, so it cannot be accepted"
    figures = gap.model_dump() | {"margin": allowed}
    return Finding(*gate.settle(NAME, verdict, reason, doubt), figures)
