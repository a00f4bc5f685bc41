"""The rules that exist only when gate.yaml sets them: the four checks, groundedness, the judge."""

from qa_pipeline.gate.limits import beside, exceeds, share
from qa_pipeline.gate.operating_rules import outage
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.quality_rules import NO_BASELINE, NOT_REACHED, figures_of, movement
from qa_pipeline.gate.records import Comparison, Finding
from qa_pipeline.scoring.optional_metrics import Judged


def check_floor(name: str, comparison: Comparison, policy: Policy) -> Finding:
    if (own := comparison.candidate.checks) is None:
        return Finding("skipped", "the candidate's reply_format is not answer_quote")
    if not comparison.complete:
        return NOT_REACHED
    rate, floor = getattr(own, name), getattr(policy.rules.checks, name)
    other = comparison.baseline and comparison.baseline.checks
    figures = {"candidate": rate, "baseline": getattr(other, name, None), "floor": floor}
    reason = (
        f"{beside(rate, floor)}% of first replies passed "
        f"({round(rate * own.replies / 100):,} of {own.replies:,}); the floor is {floor:g}%"
    )
    if not exceeds(floor, rate):
        return Finding("pass", reason, figures)
    if exceeds(floor, rate + share(comparison.candidate.transport_errors, own.replies)):
        return Finding("block", reason, figures)
    lost = "requests were lost in transport, which may account for it"
    return Finding("inconclusive", f"{reason}, but {lost}", figures)


def groundedness(comparison: Comparison, policy: Policy) -> Finding:
    rule, own = policy.rules.groundedness, comparison.candidate.groundedness
    if not comparison.complete:
        return NOT_REACHED
    if own is None or own.rate is None:
        return Finding("skipped", "not available: the candidate gave no answers to check")
    other = comparison.baseline and comparison.baseline.groundedness
    before = other.rate if other else None
    figures = {"candidate": own.rate, "baseline": before, **dict(rule)}
    if cause := outage(comparison, policy):
        return Finding("inconclusive", f"not judged, because {cause}", figures)
    limits = {}
    if rule.floor is not None:
        limits[f"the floor is {rule.floor:g}%"] = rule.floor
    if rule.margin is not None and before is not None:
        limit = f"the baseline has {before:.1f}%, and the limit on a fall is {rule.margin:g}"
        limits[limit] = before - rule.margin
    least = max(limits.values(), default=0)
    supported = (
        f"{beside(own.rate, least)}% of answers were supported "
        f"({own.unsupported:,} of {own.answers:,} were not)"
    )
    if not limits:
        return Finding("skipped", f"{supported}; there is no baseline's rate and no floor", figures)
    reason = "; ".join([supported, *limits])
    return Finding("block" if exceeds(least, own.rate) else "pass", reason, figures)


def judged_accuracy(comparison: Comparison, policy: Policy) -> Finding:
    rule, own = policy.rules.judged_accuracy, comparison.candidate.judged
    assert rule.margin is not None
    if comparison.baseline is None:
        return NO_BASELINE
    if not comparison.complete:
        return NOT_REACHED
    other = comparison.baseline.judged
    if own is None or other is None or not own.replies:
        return Finding("skipped", "not available: the sample has no answerable questions")
    found = comparison.differences.get("judged_accuracy")
    figures = (figures_of(found) if found else {}) | {"kappa": own.kappa, **dict(rule)}
    if doubt := _unproven(own.kappa, rule.min_kappa):
        return Finding("skipped", doubt, figures)
    cause = outage(comparison, policy) or _judge_errors(own, other, policy)
    if cause or found is None:
        cause = cause or "no question got a verdict on both sides"
        return Finding("inconclusive", f"not judged, because {cause}", figures)
    sequential = comparison.design.method == "sequential"
    reason = movement(found, rule.margin, policy, sequential=sequential)
    if not exceeds(-found.difference, rule.margin):
        return Finding("pass", reason, figures)
    if not exceeds(0, found.high):
        return Finding("pass", f"{reason}, but the interval includes zero", figures)
    return Finding("block", reason, figures)


def _unproven(kappa: float | None, needed: float) -> str | None:
    if kappa is None:
        return "this judge has no stored validation; run `qa-pipeline judge validate LABELS`"
    if exceeds(needed, kappa):
        return f"this judge's validated kappa is {kappa:.3f}, and blocking needs {needed:g}"
    return None


def _judge_errors(candidate: Judged, baseline: Judged, policy: Policy) -> str | None:
    limit = policy.rules.errors.transport
    for side, judged in (("candidate", candidate), ("baseline", baseline)):
        if exceeds(failed := share(judged.errors, judged.replies), limit):
            return f"the judge gave no verdict on {beside(failed, limit)}% of the {side}'s replies"
    return None
