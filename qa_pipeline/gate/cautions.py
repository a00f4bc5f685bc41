"""What a reader should know beside a verdict. None of it decides anything."""

from collections.abc import Iterable, Iterator, Sequence

from qa_pipeline.core.errors import first_few
from qa_pipeline.core.limits import beside, exceeds
from qa_pipeline.gate.criteria import answer_of
from qa_pipeline.gate.diagnosis import causes_sentence
from qa_pipeline.gate.pairs import FEW_PASSAGES
from qa_pipeline.gate.records import Acceptance, Comparison, RuleResult
from qa_pipeline.gate.rules import (
    BUDGETED,
    Gate,
    acceptance_sentence,
    acceptances_of,
    amount,
    budget_figures,
    release_error_rate,
)
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.catalog import MEASURES

# Past this ratio of two sides' mean lengths, the grader's bias may differ between them.
_UNLIKE_LENGTHS = 3
# A smaller rise is the machine's own jitter, however many percent it is. In milliseconds.
_LEAST_RISE = {"latency_p95": 1.0}
_SEE_POWER = "`qa-pipeline power` shows what the noise supports"


def any_unmet(rules: Iterable[RuleResult]) -> bool:
    return any(rule.status in ("block", "inconclusive") for rule in rules)


def accepted(rules: Iterable[RuleResult], comparison: Comparison) -> tuple[Acceptance, ...]:
    """The acceptances that a rule's pass rests on."""
    passed = (rule.name for rule in rules if rule.status == "pass" and comparison.acceptances)
    return tuple(dict.fromkeys(a for name in passed for a in acceptances_of(name, comparison)))


def reservations(rules: Sequence[RuleResult], comparison: Comparison) -> Iterator[str]:
    """What the verdict does not cover. These sentences follow it wherever it is shown."""
    yield from map(acceptance_sentence, accepted(rules, comparison))
    yield from could_be_missed(rules, comparison)
    if causes := causes_sentence(comparison.newly_wrong):
        yield causes
    if comparison.repeatability:
        twice = comparison.candidate_noise is None or comparison.candidate_noise.repeats == 2
        sides = "second repeat against the first" if twice else "even repeats against the odd"
        yield f"This is a repeatability check: the {sides}"
    if comparison.baseline is None:
        yield "There is no baseline, so quality was not compared"
    if (answer := comparison.design.measures.answer) not in ("f1", reviewed.NAME):
        sentences = comparison.design.measures.sentences and answer == "correctness"
        yield f"Answers are graded by {answer}{', as they are sentences' * sentences}"
    # A measure that another stands in for leaves nothing uncovered.
    covered = {name for name, measure in MEASURES.items() if measure.grades_answers} - {answer}
    if skipped := [r.name for r in rules if r.status == "skipped" and r.name not in covered]:
        yield f"Skipped: {', '.join(skipped)}"


def could_be_missed(rules: Sequence[RuleResult], comparison: Comparison) -> Iterator[str]:
    """A pass on so few questions that it rests on none of them having got worse."""
    for rule in () if any_unmet(rules) else rules:
        found, rule_out = comparison.differences.get(rule.name), rule.figures.get("rule_out")
        low = found.low if found else rule.figures.get("low")
        passed = rule.status == "pass" and not rule.figures.get("worse")
        if passed and low is not None and rule_out is not None and exceeds(-low, rule_out):
            yield (
                f"No answer got worse in {rule.name}, but {rule.figures['questions']:,.0f} "
                f"questions could miss a drop of {beside(-low, rule_out)} points"
            )


def sensitivity(gate: Gate) -> str | None:
    """For the measures that more questions would make surer."""
    drops = [
        f"{found.detectable_drop:.1f} points in {each.noun}"
        for name, each in gate.criteria.items()
        if each.draws_questions and each.can_slide
        if (found := gate.comparison.differences.get(name))
    ]
    if not drops or gate.outage:
        return None
    power = gate.policy.statistics.power
    often = "four times out of five" if power == 80 else f"{power:g}% of the time"
    listed = " and ".join(filter(None, (", ".join(drops[:-1]), drops[-1])))
    return f"The smallest drop that these questions would block {often} is {listed}."


def cautions(gate: Gate) -> tuple[str, ...]:
    # Lost requests would show up as noise and as worse slices, and be blamed on the release.
    parts = () if gate.outage else (_of_sample, _of_budgets, _of_length)
    return tuple(warning for part in (*parts, _of_errors) for warning in part(gate))


def too_few_passages(passages: int, noun: str = "F1") -> str | None:
    if passages >= FEW_PASSAGES:
        return None
    source = "one passage" if passages == 1 else f"only {passages} passages"
    return (
        f"The interval of {noun} rests on {source}, so it cannot be trusted for any other; add "
        "questions on more."
    )


def _of_sample(gate: Gate) -> Iterator[str]:
    answer, slices = answer_of(gate.criteria), gate.comparison.slices
    for name, found in gate.comparison.differences.items():
        if name == answer.name and (few := too_few_passages(found.passages, answer.noun)):
            yield few
        band = gate.comparison.noise_bands.get(name, 0)
        if found.margin is not None and exceeds(band, found.margin):
            yield (
                f"The {name} margin of {found.margin:g} is inside the run-to-run noise of "
                f"±{band:.1f} points; {_SEE_POWER}."
            )
    if worse := [f"{each.name} ({each.difference:.1f})" for each in slices if each.flagged]:
        yield f"Worse even after correcting for {len(slices):,} slices: {first_few(worse)}."


def _of_budgets(gate: Gate) -> Iterator[str]:
    for name, (key, *_) in BUDGETED.items():
        figures = budget_figures(name, gate.comparison, gate.policy)
        now, before, limit = figures["candidate"], figures["baseline"], figures["limit"]
        band = gate.comparison.noise_bands.get(name, 0)
        if now is not None and limit is not None and exceeds(band, abs(limit - now)):
            yield (
                f"The {name} budget is inside the run-to-run noise of ±{amount(name, band)}, so "
                f"another run could end differently; {_SEE_POWER}."
            )
        if now is None or before is None or now - before < _LEAST_RISE.get(name, 0):
            continue
        if limit is None and exceeds(now, before * (1 + gate.policy.warnings.rise / 100)):
            rise = f" {100 * (now / before - 1):,.0f}%" if before else ""
            yield (
                f"{name} rose{rise} over the baseline, from {amount(name, before)} to "
                f"{amount(name, now)}; set budgets.{key} in gate.yaml to gate on it."
            )


def _of_length(gate: Gate) -> Iterator[str]:
    if (shift := gate.comparison.length) is None:
        return
    answer, now, before = answer_of(gate.criteria), shift.candidate_words, shift.baseline_words
    shorter, longer = sorted((now, before))
    # F1 fell by more than its margin as answers grew much longer, or the reverse.
    opposed = (now > before) != (shift.f1_difference > 0)
    moved = opposed and exceeds(abs(shift.f1_difference), answer.measure.margin or 0)
    grew = exceeds(longer, shorter * (1 + gate.policy.warnings.answer_length / 100))
    if answer.name == "f1" and moved and grew:
        yield (
            f"Where both releases answered, F1 moved {shift.f1_difference:+.1f} points as answers "
            f"went from {before:.1f} to {now:.1f} words. F1 punishes a right answer given as a "
            "sentence, so read some before you trust it."
        )
    if answer.name == "correctness" and exceeds(longer, _UNLIKE_LENGTHS * shorter):
        yield (
            f"The two sides answer in different styles, with {before:.0f} and {now:.0f} words an "
            "answer, so the automatic grade is less sure: it can favour one style by a few points. "
            "Read the answers that differ, or use a judge."
        )


def _of_errors(gate: Gate) -> Iterator[str]:
    """Beyond their limit, the candidate's own failures are in the rule `errors`."""
    comparison, limit = gate.comparison, gate.policy.rules.errors.release
    for side, metrics in (("candidate", comparison.candidate), ("baseline", comparison.baseline)):
        if not (metrics and metrics.release_errors):
            continue
        if not exceeds(rate := release_error_rate(metrics), limit) or side == "baseline":
            yield (
                f"The {side} itself failed on {metrics.release_errors:,} requests ({rate:.1f}%), "
                f"which count as wrong answers: {first_few(list(metrics.errors_by_code))}."
            )
