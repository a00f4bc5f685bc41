"""What every rule shares, the rule of any measure, and those on validity, errors and budgets."""

from collections.abc import Iterable

from qa_pipeline.core.errors import first_few
from qa_pipeline.core.limits import beside, exceeds, share
from qa_pipeline.gate.criteria import Criterion, criteria_of, judge_floor
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import (
    Acceptance,
    Change,
    Comparison,
    Difference,
    Doubt,
    Measured,
    Verdict,
)
from qa_pipeline.measures.base import UNREAD, Finding, Rate, Status
from qa_pipeline.measures.metrics import Metrics

NO_BASELINE = Finding("skipped", "there is no baseline to compare with")
NOT_REACHED = Finding("skipped", "the gate stopped before the golden set was complete")
BY_CHANCE = "but chance could explain it"
_LOST = "requests were lost in transport, which may account for it"

Outcome = tuple[Status, str]


class Gate:
    """A comparison as the rules see it. With `supposing`, every doubt is taken as settled."""

    def __init__(self, comparison: Comparison, policy: Policy, *, supposing: bool = False) -> None:
        self.comparison, self.policy, self.design = comparison, policy, comparison.design
        self.criteria, self.outage = criteria_of(policy, self.design), outage(comparison, policy)
        # A gate that may ask more adjusts its intervals for its rounds and its other measures.
        names = {"auto": "adjusted", "sequential": "sequential"}
        self.interval = names.get(self.design.method, f"{policy.statistics.confidence:g}%")
        self._supposing = supposing

    def settle(self, rule: str, verdict: Verdict, reason: str, doubt: str = "") -> Outcome:
        """The end of a rule that `judge` has judged. Nothing but its doubt can be accepted."""
        if verdict != "inconclusive":
            return verdict, reason
        acceptances = acceptances_of(rule, self.comparison)
        reason = ". ".join([reason + doubt, *map(acceptance_sentence, acceptances)])
        return "pass" if acceptances or self._supposing else verdict, reason


def not_judged(cause: str) -> Outcome:
    return "inconclusive", f"not judged, because {cause}"


def accepted_keys(acceptances: Iterable[Acceptance]) -> set[str]:
    return {answer.key for each in acceptances for answer in each.answers}


def acceptances_of(rule: str, comparison: Comparison) -> list[Acceptance]:
    """Empty unless every answer that this rule doubts is accepted."""
    keys = {doubt.key for doubt in comparison.doubts if doubt.rule == rule}
    if not keys <= accepted_keys(comparison.acceptances):
        return []
    return [each for each in comparison.acceptances if keys & accepted_keys([each])]


def acceptance_sentence(acceptance: Acceptance) -> str:
    answers = count_answers(acceptance.answers)
    return f'Accepted by {acceptance.reviewer}, for {answers} that got worse: "{acceptance.reason}"'


def count_answers(doubts: Iterable[Doubt]) -> str:
    count = len({doubt.item_id for doubt in doubts})
    return f"{count:,} answer{'s' * (count != 1)}"


def measure_rule(name: str, gate: Gate) -> Finding | None:
    """None where this gate has no such rule."""
    criterion, measured = gate.criteria.get(name), gate.comparison.measures.get(name)
    if criterion is None or not criterion.is_rule:
        return None
    if criterion.skipped:
        return Finding("skipped", criterion.skipped)
    if not (gate.comparison.complete or criterion.track):
        return NOT_REACHED
    if measured is None or measured.candidate is None:
        return Finding("skipped", criterion.measure.wording.absent)
    finding = _MeasureRule(gate, criterion, measured, measured.candidate).finding()
    return criterion.measure.amend(finding, measured.candidate, measured.baseline)


class _MeasureRule:
    def __init__(self, gate: Gate, criterion: Criterion, measured: Measured, own: Rate) -> None:
        self.gate, self.criterion, self.measured = gate, criterion, measured
        self.own, self.other = own, measured.baseline
        self.found = gate.comparison.differences.get(criterion.name)
        rates = {"the candidate": own, "the baseline": self.other}
        self.rates = {side: rate for side, rate in rates.items() if rate}
        self.unread = any(r.figures.get(criterion.name + UNREAD) for r in self.rates.values())

    def finding(self) -> Finding:
        criterion, own, other = self.criterion, self.own, self.other
        status, reason = self._outcome()
        hiding = {side: rate.unchecked for side, rate in self.rates.items() if rate.unchecked}
        reason += "".join(f". For {s}, {part:.1f}% cannot be checked" for s, part in hiding.items())
        if hiding and status == "inconclusive":
            needs = f"{criterion.measure.wording.needs} with every reply, and [] for none"
            fix = f"Have {' and '.join(hiding)} report {needs}, or"
            if self.unread:
                fix = "Their language is not supported, or is not that of their sources; "
                fix += "use a judge or a review, and"
            reason += f". {fix} set `{criterion.name}: off` under rules"
        settings, of_faults = criterion.measure.settings, criterion.measure.counts_faults
        found = _of_faults(self.found) if self.found and of_faults else self.found
        figures: dict[str, float | None] = {
            "candidate": self._shown(own),
            "baseline": self._shown(other),
            **{key: float(value) for key, value in settings if isinstance(value, int | float)},
            **(found.figures if found else {}),
            "margin": criterion.margin,
            "floor": criterion.floor,
            "errors": float(own.errors),
            **own.figures,
            **{f"baseline_{key}": value for key, value in (other.figures if other else {}).items()},
        }
        return Finding(status, reason, figures)

    def _shown(self, rate: Rate | None) -> float | None:
        mean = rate.mean if rate else None
        return 100 - mean if mean is not None and self.criterion.measure.counts_faults else mean

    def _outcome(self) -> Outcome:
        gate, criterion, found = self.gate, self.criterion, self.found
        floor = criterion.floor if gate.comparison.complete else None
        counts_failures = criterion.measure.counts_failures
        if floor is None and criterion.passed_over:
            seen = f"{found.baseline:.1f} to {found.candidate:.1f}" if found else self._figure()
            return "skipped", f"{seen}; {gate.design.measures.answer} decides"
        if floor is None and counts_failures and gate.comparison.baseline is None:
            return "skipped", f"{self._figure()}; {NO_BASELINE.reason}, and no floor"
        if cause := self._own_errors() or (not counts_failures and gate.outage):
            return not_judged(cause)
        parts = [] if floor is None else [self._floor(floor)]
        if criterion.margin is not None and self.other:
            parts.append(self._margin(criterion.margin, self.other))
        if not parts:
            return "skipped", f"{self._figure()}; there is no baseline's rate and no floor"
        # A floor that cannot be checked must not hide a fall that can, nor the reverse.
        if unmet := [part for part in parts if part[0] != "pass"]:
            return min(unmet, key=lambda part: part[0] != "block")
        return "pass", "; ".join(reason for _, reason in reversed(parts))

    def _figure(self, floor: float = 0) -> str:
        if (own := self.own).mean is None:
            return "no reply got a score"
        return self.criterion.measure.wording.figure.format(
            rate=beside(own.mean, floor),
            questions=own.questions,
            replies=own.replies,
            passed=own.replies - own.imperfect,
            failed=own.imperfect,
        )

    def _own_errors(self) -> str | None:
        """A remote model may lose as many calls as a release may. A function has no such excuse."""
        asks_model = self.criterion.measure.asks_model
        limit = self.gate.policy.rules.errors.transport if asks_model else 0
        for side, rate in self.rates.items():
            if exceeds(failed := share(rate.errors, rate.replies + rate.errors), limit):
                part = f"{beside(failed, limit)}% of {side}'s replies"
                if asks_model:
                    return f"the judge gave no verdict on {part}"
                return f"the check itself failed on {part} ({rate.errors:,}; {rate.first_error})"
        return None

    def _floor(self, floor: float) -> Outcome:
        own, figure = self.own, self._figure(floor)
        if own.mean is None:
            return "inconclusive", f"the floor of {floor:g}% cannot be checked, as {figure}"
        reason, unchecked = f"{figure}; the floor is {floor:g}%", own.unchecked or 0
        sure = own.mean * (1 - unchecked / 100)
        least = sure * own.replies / (own.replies + own.errors)
        verdict = judge_floor(floor, least=least, most=sure + unchecked + own.unreached)
        if verdict != "inconclusive":
            return verdict, reason
        doubt = f"{own.errors:,} more got no score ({own.first_error}); gate again"
        if exceeds(floor, sure):
            doubt = "too little was checked to tell" if unchecked else _LOST
        return verdict, f"{reason}, but {doubt}"

    def _margin(self, margin: float, other: Rate) -> Outcome:
        found, measured = self.found, self.measured
        if self.gate.outage or not (found or measured.left_out):
            return not_judged(self.gate.outage or "no question got a score on both sides")
        status, reason = self._change(found, margin, other) if found else ("pass", self._figure())
        at_worst = measured.at_worst if self.gate.design.measures.sources or self.unread else None
        if status != "block" and at_worst is not None and exceeds(-at_worst, margin):
            hidden = f"a fall of {beside(-at_worst, margin)} points could be hidden"
            return "inconclusive", f"{reason}, but answers changed and {hidden}"
        too_few = measured.left_out > (found.questions if found else 0)
        if status == "pass" and too_few and self.criterion.floor is None:
            return "skipped", f"{self._figure()}, and too few questions can be compared"
        return status, reason

    def _change(self, found: Difference, margin: float, other: Rate) -> Outcome:
        gate, criterion, verdict = self.gate, self.criterion, self.criterion.judge(found)
        reason = movement(found, margin, gate.interval, of_faults=criterion.measure.counts_faults)
        reason += " either way" * criterion.measure.two_sided
        if criterion.on_fixtures and (lost := self._lost(found, margin, other)):
            return "inconclusive", f"{reason}, but {lost}"
        if verdict == "pass" and not gate.comparison.complete:
            return "inconclusive", f"{reason}, but {NOT_REACHED.reason}"
        doubt = BY_CHANCE
        if found.rule_out is not None and not exceeds(-found.difference, margin):
            doubt = f"but a drop of {found.rule_out:g} points is not ruled out"
        counts = f"{found.worse:,} got worse and {found.better:,} better"
        doubt = f", {doubt}: of {found.questions:,} {questions_of(criterion)}, {counts}"
        return gate.settle(criterion.name, verdict, reason, doubt)

    def _lost(self, found: Difference, margin: float, other: Rate) -> str | None:
        """Fixtures are so few that one lost request, far short of an outage, can turn the rule."""
        if exceeds(-found.difference, margin):
            sure = exceeds(found.baseline - (self.own.mean or 0) - self.own.unreached, margin)
            return None if sure else _LOST
        lost = f"{other.unreached:.1f}% of the baseline's pairs were lost in transport; gate again"
        return lost if exceeds(other.unreached - found.difference, margin) else None


def _of_faults(found: Change) -> Change:
    """The same figures, about the share that falls short."""
    shares = {"candidate": 100 - found.candidate, "baseline": 100 - found.baseline}
    change = {"difference": 0 - found.difference, "low": 0 - found.high, "high": 0 - found.low}
    return found.model_copy(update=shares | change)


def movement(found: Change, margin: float, level: str, *, of_faults: bool = False) -> str:
    shown = _of_faults(found) if of_faults else found
    moved = f"stayed at {shown.candidate:.1f}"
    if exceeds(abs(shown.difference), 0):
        verb = "fell" if shown.difference < 0 else "rose"
        size = points(found.difference, margin)
        moved = f"{verb} {size}, from {shown.baseline:.1f} to {shown.candidate:.1f}"
    low, high = map(beside, (shown.low, shown.high), (0, margin) if of_faults else (-margin, 0))
    return f"{moved} ({level} interval {low} to {high}); the margin is {margin:g}"


def points(difference: float, margin: float) -> str:
    """Its size, with as many decimals as tell a fall from its margin, and a rise from none."""
    return f"{beside(abs(difference), margin if difference < 0 else 0)} points"


def questions_of(criterion: Criterion) -> str:
    """The kind of question that a measure is taken on, as a noun."""
    kind = criterion.measure.questions
    return {"all": "questions", "fixtures": "fixtures"}.get(kind, f"{kind} questions")


def outage(comparison: Comparison, policy: Policy) -> str | None:
    """What happened, if too many requests failed for the two sides to be compared."""
    return _lost_in_transport(comparison, policy) or failing_baseline(comparison, policy)


def release_error_rate(metrics: Metrics) -> float:
    return metrics.release_error_rate or share(metrics.release_errors, metrics.requests)


def failing_baseline(comparison: Comparison, policy: Policy) -> str | None:
    other, limit = comparison.baseline, policy.rules.errors.release
    if other and exceeds(failed := release_error_rate(other), limit):
        return f"the baseline itself failed on {beside(failed, limit)}% of requests"
    return None


def _lost_in_transport(comparison: Comparison, policy: Policy) -> str | None:
    rule = policy.rules.errors
    for side, metrics in (("candidate", comparison.candidate), ("baseline", comparison.baseline)):
        if metrics and rule.is_outage(metrics.transport_errors, metrics.requests):
            lost = beside(share(metrics.transport_errors, metrics.requests), rule.transport)
            return f"{lost}% of the {side}'s requests failed in transport"
    return None


def schema_validity(gate: Gate) -> Finding:
    own, floor = gate.comparison.candidate, gate.policy.rules.schema_validity.floor
    before = gate.comparison.baseline.schema_validity if gate.comparison.baseline else None
    figures = {"candidate": own.schema_validity, "baseline": before, "floor": floor}
    if own.schema_validity is None:
        return Finding("inconclusive", "no request got a reply to validate", figures)
    reason = (
        f"{beside(own.schema_validity, floor)}% of replies were valid "
        f"({own.schema_failures:,} of {own.replies:,} were not); the floor is {floor:g}%"
    )
    return Finding("block" if exceeds(floor, own.schema_validity) else "pass", reason, figures)


def errors(gate: Gate) -> Finding:
    comparison, policy = gate.comparison, gate.policy
    own, other, limits = comparison.candidate, comparison.baseline, policy.rules.errors
    lost, failed = share(own.transport_errors, own.requests), release_error_rate(own)
    figures = {
        "candidate": lost,
        "baseline": share(other.transport_errors, other.requests) if other else None,
        "limit": limits.transport,
        "release_errors": failed,
        "release_limit": limits.release,
    }
    if exceeds(failed, limits.release):
        reason = (
            f"the candidate itself failed on {beside(failed, limits.release)}% of requests "
            f"({first_few(list(own.errors_by_code))}); at most {limits.release:g}% may"
        )
        return Finding("block", reason, figures)
    limit = f"at most {limits.transport:g}% may"
    if cause := _lost_in_transport(comparison, policy):
        advice = "Gate again when the service is back: only those requests are sent again"
        return Finding("inconclusive", f"{cause}; {limit}. {advice}", figures)
    if cause := failing_baseline(comparison, policy):
        reason = f"{cause}; at most {limits.release:g}% may. Fix it, or name another --baseline"
        return Finding("inconclusive", reason, figures)
    reason = f"{own.transport_errors:,} of {own.requests:,} requests failed in transport; {limit}"
    return Finding("pass", reason, figures)


# By rule: its field in Metrics and in Budgets, its unit, and what to do when it is unknown.
BUDGETED = {
    "latency_p95": ("latency_p95_ms", "ms", "no request was timed"),
    "cost": (
        "cost_per_1000",
        "per 1,000 requests",
        "that takes a price in the release, and token counts with every reply",
    ),
}


def budget_figures(name: str, comparison: Comparison, policy: Policy) -> dict[str, float | None]:
    field = BUDGETED[name][0]
    budget = getattr(policy.budgets, field)
    return {
        "candidate": getattr(comparison.candidate, field),
        "baseline": getattr(comparison.baseline, field, None),
        "budget": budget,
        "limit": None if budget is None else policy.budgets.with_tolerance(budget),
    }


def amount(name: str, figure: float) -> str:
    digits = f"{figure:,.0f}" if figure >= 1000 else f"{figure:.4g}"
    return f"{digits} {BUDGETED[name][1]}"


def budget_rule(name: str, gate: Gate) -> Finding:
    own, policy = gate.comparison.candidate, gate.policy
    figures = budget_figures(name, gate.comparison, policy)
    measured, budget, limit = figures["candidate"], figures["budget"], figures["limit"]
    if budget is None or limit is None:
        seen = "" if measured is None else f"{amount(name, measured)}; "
        return Finding("skipped", f"{seen}no budget is set", figures)
    if measured is None:
        reason = f"a budget is set but the figure is unknown: {BUDGETED[name][2]}"
        return Finding("inconclusive", reason, figures)
    shown, over = amount(name, measured), exceeds(measured, limit)
    if over and shown == amount(name, limit):
        shown = f"{beside(measured, limit)} {BUDGETED[name][1]}"
    reason = (
        f"{shown}; the budget is {budget:,g}, and with "
        f"{policy.budgets.tolerance:g}% tolerance it allows {limit:,g}"
    )
    lost = policy.rules.errors.is_outage(own.transport_errors, own.requests)
    if over and name == "latency_p95" and lost and own.timed_requests > own.replies:
        reason += "; it includes calls that timed out in an outage"
        return Finding("inconclusive", reason, figures)
    return Finding("block" if over else "pass", reason, figures)
