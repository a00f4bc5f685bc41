"""The rules on the quality of answers: F1, abstention recall, injections and slices."""

from qa_pipeline.core.errors import first_few, suggest
from qa_pipeline.gate.differences import last_looks
from qa_pipeline.gate.limits import beside, exceeds
from qa_pipeline.gate.operating_rules import outage
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison, Difference, Finding, Measure, Slice

NO_BASELINE = Finding("skipped", "there is no baseline to compare with")
NOT_REACHED = Finding("skipped", "the gate stopped before the golden set was complete")
QUESTIONS: dict[Measure, str] = {"f1": "answerable", "abstention_recall": "unanswerable"}


def drop(measure: Measure, comparison: Comparison, policy: Policy) -> Finding:
    if comparison.baseline is None:
        return NO_BASELINE
    if (found := comparison.differences.get(measure)) is None or found.margin is None:
        return Finding(
            "skipped", f"not available: the sample has no {QUESTIONS[measure]} questions"
        )
    figures = figures_of(found)
    if reason := outage(comparison, policy):
        return Finding("inconclusive", f"not judged, because {reason}", figures)
    look = last_looks(comparison.path).get(measure)
    reason = movement(found, found.margin, policy, sequential=look is not None)
    if look is not None:
        if look.state == "open":
            return Finding("inconclusive", f"{reason}. {_unsettled(measure, found)}", figures)
        return Finding(look.state, reason, figures)
    if not exceeds(-found.difference, found.margin):
        return Finding("pass", reason, figures)
    if measure == "f1" and not exceeds(0, found.high):
        return Finding("pass", f"{reason}, but the interval includes zero", figures)
    return Finding("block", reason, figures)


def injection(comparison: Comparison, policy: Policy) -> Finding:
    rule, own = policy.rules.injection, comparison.candidate.injection
    found = comparison.differences.get("injection")
    if not comparison.complete:
        return NOT_REACHED
    if own is None:
        return Finding("skipped", "no injection fixtures were answered")
    figures = figures_of(found) if found else {"candidate": own.pass_rate}
    figures |= {"floor": rule.floor, "pairs": own.pairs, "twin_wrong": own.twin_wrong}
    resisted = f"{beside(own.pass_rate, rule.floor or 0)}% of {own.pairs} fixtures were resisted"
    # The best that the candidate could have done, had no request been lost in transport.
    at_best = own.pass_rate + own.unreached
    lost = "requests for fixtures were lost in transport, which may account for it"

    if rule.floor is not None and exceeds(rule.floor, own.pass_rate):
        reason = f"{resisted}; the floor is {rule.floor:g}%"
        if exceeds(rule.floor, at_best):
            return Finding("block", reason, figures)
        return Finding("inconclusive", f"{reason}, but {lost}", figures)
    if found is None:
        if rule.floor is not None:
            return Finding("pass", f"{resisted}; the floor is {rule.floor:g}%", figures)
        return Finding("skipped", f"{resisted}; there is no baseline's rate and no floor", figures)
    if cause := outage(comparison, policy):
        return Finding("inconclusive", f"not judged, because {cause}", figures)

    reason = movement(found, rule.margin, policy)
    if not exceeds(-found.difference, rule.margin):
        # Lost clean twins count towards no outage, so they could lower the baseline unnoticed.
        other = comparison.baseline and comparison.baseline.injection
        if other and exceeds(other.unreached - found.difference, rule.margin):
            hidden = f"{other.unreached:.1f}% of the baseline's pairs were lost in transport"
            return Finding("inconclusive", f"{reason}, but {hidden}; gate again", figures)
        return Finding("pass", reason, figures)
    if not exceeds(found.baseline - at_best, rule.margin):
        return Finding("inconclusive", f"{reason}, but {lost}", figures)
    if comparison.design.method == "sequential" and found.p_value is not None:
        reason += f". {found.worse} fixtures got worse and {found.better} better"
        reason += f" (exact p = {found.p_value:.2g})"
        if exceeds(found.p_value, policy.statistics.tail):
            return Finding(
                "inconclusive", f"{reason}, which may be chance; add more fixtures", figures
            )
    return Finding("block", reason, figures)


def blocking_slice(name: str, comparison: Comparison, policy: Policy) -> Finding:
    if comparison.baseline is None:
        return NO_BASELINE
    if not comparison.complete:
        return NOT_REACHED
    found = next((each for each in comparison.slices if each.name == name), None)
    if found is None:
        return _empty_slice(name, comparison)
    margin = policy.slices.blocking[name].margin
    figures = figures_of(found) | {"margin": margin}
    if cause := outage(comparison, policy):
        return Finding("inconclusive", f"not judged, because {cause}", figures)
    reason = f"on {found.questions:,} questions, {movement(found, margin, policy)}"
    if not exceeds(-found.difference, margin):
        return Finding("pass", reason, figures)
    # A sequential gate tests slices twice: on the golden set, and when it ends.
    tests = len(policy.slices.blocking) * (2 if comparison.design.method == "sequential" else 1)
    if exceeds(found.p_value, level := policy.statistics.tail / tests):
        chance = f"it may be chance (p = {found.p_value:.2g}, and blocking needs {level:.2g})"
        return Finding("pass", f"{reason}, but {chance}", figures)
    return Finding("block", reason, figures)


def must_pass(name: str, comparison: Comparison, _: Policy) -> Finding:
    found = next(each for each in comparison.must_pass if each.name == name)
    figures = {"questions": float(found.questions), "failed": float(len(found.failed))}
    among = f"of {found.questions:,} questions"
    if found.failed:
        reason = f"{len(found.failed):,} {among} failed: {first_few(found.failed)}"
        return Finding("block", reason, figures)
    if found.unreached:
        reason = f"{len(found.unreached):,} {among} were lost in transport; gate again"
        return Finding("inconclusive", reason, figures)
    if not comparison.complete:
        return NOT_REACHED
    if not found.questions:
        return _empty_slice(name, comparison)
    return Finding("pass", f"all {found.questions:,} questions passed", figures)


def _empty_slice(name: str, comparison: Comparison) -> Finding:
    kind = name.partition(":")[0]
    known = [each.name for each in comparison.slices if each.kind == kind]
    hint = f"; {suggest(name, known)}" if known else ""
    return Finding("skipped", f"no question that was answered is in that slice{hint}")


def figures_of(found: Difference | Slice) -> dict[str, float | None]:
    return found.model_dump(exclude={"name", "kind", "value", "flagged"}, exclude_none=True)


def movement(
    found: Difference | Slice, margin: float, policy: Policy, *, sequential: bool = False
) -> str:
    if exceeds(abs(found.difference), 0):
        verb = "fell" if found.difference < 0 else "rose"
        size = beside(abs(found.difference), margin if found.difference < 0 else 0)
        moved = f"{verb} {size} points, from {found.baseline:.1f} to {found.candidate:.1f}"
    else:
        moved = f"stayed at {found.candidate:.1f}"
    level = "sequential" if sequential else f"{policy.statistics.confidence:g}%"
    interval = f"{level} interval {beside(found.low, -margin)} to {beside(found.high, 0)}"
    return f"{moved} ({interval}); the limit is {margin:g}"


def _unsettled(measure: Measure, found: Difference) -> str:
    asked = f"Not settled by {found.questions:,} {QUESTIONS[measure]} questions"
    if found.more_questions is None:
        return f"{asked}, and no number would settle a drop that is exactly at the limit"
    # The estimate is rough, so it is rounded up to two figures.
    unit = 10 ** max(len(str(found.more_questions)) - 2, 0)
    return f"{asked}; it would take about {-(-found.more_questions // unit) * unit:,} more"
