"""From a comparison to a verdict, and to the cheapest way on from an inconclusive one."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from qa_pipeline.core.errors import first_few
from qa_pipeline.core.limits import beside, exceeds, round_up
from qa_pipeline.gate.cautions import accepted, any_unmet, cautions, reservations, sensitivity
from qa_pipeline.gate.criteria import OFF
from qa_pipeline.gate.cumulative_drop import cumulative_drop
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison, Doubt, NextStep, RuleResult, Ruling, Verdict
from qa_pipeline.gate.review import advice, reviewed_accuracy
from qa_pipeline.gate.rules import (
    BUDGETED,
    NOT_REACHED,
    Gate,
    accepted_keys,
    budget_rule,
    count_answers,
    errors,
    failing_baseline,
    measure_rule,
    questions_of,
    schema_validity,
)
from qa_pipeline.gate.slices import OTHER_SLICES, blocking_slice, must_pass_slice, other_slices
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.base import Finding

# A rule that gives None is no part of this gate.
Rule = Callable[[Gate], Finding | None]

_SHOWN_FIRST = (
    *("f1", "abstention_recall", "schema_validity", "injection", "errors", "latency_p95", "cost"),
    "correctness",
)


def rules_of(gate: Gate) -> dict[str, Rule]:
    """The rules by name, in the order they are shown."""
    slices = gate.policy.slices
    rules: dict[str, Rule] = {
        "schema_validity": schema_validity,
        "errors": errors,
        "baseline": baseline_rule,
        "drift": new_replies,
        **{name: partial(budget_rule, name) for name in BUDGETED},
        **{f"slice:{name}": partial(blocking_slice, name) for name in slices.blocking},
        **{f"must_pass:{name}": partial(must_pass_slice, name) for name in slices.must_pass},
        **{name: partial(measure_rule, name) for name in gate.criteria},
        reviewed.NAME: reviewed_accuracy,
        "cumulative_drop": cumulative_drop,
    }
    first = (gate.design.measures.answer, *_SHOWN_FIRST)
    return {name: rules[name] for name in first if name in rules} | rules


def decide(
    comparison: Comparison,
    policy: Policy,
    *,
    arguments: str = "CANDIDATE",
    earlier: RuleResult | None = None,
) -> Ruling:
    """Block outranks inconclusive, which outranks pass. `arguments` name the gate in a command.

    `earlier` is what an earlier try of the candidate found, where a pass here would not lift it.
    """
    gate = Gate(comparison, policy)
    rules = own = _results(gate)
    if earlier and _verdict(own, comparison) != "block":
        rules = [*own, earlier]
    verdict = _verdict(rules, comparison)
    in_doubt, step = _way_on(own, gate, arguments) if verdict == "inconclusive" else ((), None)
    return Ruling(
        verdict=verdict,
        headline=_headline(verdict, rules, comparison),
        rules=tuple(rules),
        warnings=cautions(gate),
        sensitivity=sensitivity(gate),
        in_doubt=in_doubt,
        next_step=step,
        accepted=accepted(own, comparison),
    )


def _verdict(rules: list[RuleResult], comparison: Comparison) -> Verdict:
    if any(rule.status == "block" for rule in rules):
        return "block"
    return "pass" if comparison.complete and not any_unmet(rules) else "inconclusive"


def _results(gate: Gate) -> list[RuleResult]:
    results: list[RuleResult] = []
    for name, rule in (rules_of(gate) | {OTHER_SLICES: other_slices}).items():
        # Where a whole measure fell, so did its slices, which then say nothing new.
        if not (name == OTHER_SLICES and any_unmet(results)) and (finding := rule(gate)):
            finding = Finding("skipped", OFF) if name in gate.policy.rules.off else finding
            results.append(RuleResult(name=name, **finding._asdict()))
    return results


def _headline(verdict: Verdict, rules: list[RuleResult], comparison: Comparison) -> str:
    # When errors or the baseline are among the causes, they explain the others.
    causes = sorted(
        (rule for rule in rules if rule.status == verdict),
        key=lambda rule: rule.name not in ("errors", "baseline"),
    )
    sentences = [f"INCONCLUSIVE: {NOT_REACHED.reason}"]
    if verdict == "pass":
        sentences = [f"PASS on {comparison.questions_used:,} questions"]
    elif causes:
        sentences = [f"{verdict.upper()} {causes[0].name}: {causes[0].reason}"]
        if others := [rule.name for rule in causes[1:]]:
            also = "Also blocked by" if verdict == "block" else "Also inconclusive:"
            sentences.append(f"{also} {', '.join(others)}")
    return ". ".join([*sentences, *reservations(rules, comparison)]) + "."


def baseline_rule(gate: Gate) -> Finding | None:
    """With no baseline, only a floor or a must-pass question can say that answers are good."""
    if gate.comparison.baseline is not None:
        return unsound_baseline(gate)
    # To decline every question would meet a floor on the other two kinds.
    floored = [
        name
        for name, each in gate.criteria.items()
        if each.floor and each.measure.questions not in ("unanswerable", "fixtures")
    ]
    findings = (
        *(measure_rule(name, gate) for name in floored),
        *(must_pass_slice(name, gate) for name in gate.policy.slices.must_pass),
    )
    if any(each and each.status != "skipped" for each in findings):
        return None
    reason = "there is none to compare with, and no floor or must-pass question checked the answers"
    return Finding("inconclusive", reason)


def unsound_baseline(gate: Gate) -> Finding | None:
    """The rule is there only when it fails. Other rules go on, as a block stands all the same."""
    if (gap := gate.comparison.baseline_gap) is not None:
        return Finding("inconclusive", gap) if gap else None
    if not gate.comparison.complete or gate.outage or not (faults := " and ".join(_faults(gate))):
        return None
    reason = (
        f"it cannot be compared with, as {faults}. Fix it and gate again, or name another "
        '--baseline; to replace it as it is, promote with --force --reason "..."'
    )
    return Finding("inconclusive", reason)


def is_broken(comparison: Comparison, policy: Policy) -> bool:
    """By that rule, or by failing most of its requests."""
    return bool(unsound_baseline(Gate(comparison, policy)) or failing_baseline(comparison, policy))


def _faults(gate: Gate) -> Iterator[str]:
    if (other := gate.comparison.baseline) is None:
        return
    rules, valid = gate.policy.rules, other.schema_validity
    least = 0 if "schema_validity" in rules.off else rules.schema_validity.floor
    if valid is not None and exceeds(least, valid):
        yield f"{beside(valid, least)}% of its replies were valid (the floor is {least:g}%)"
    elif other.sample.answerable and other.sample.answer_words is None:
        yield "it answered none of the answerable questions"
    elif other.sample.unlabelled and not other.sample.answered:
        yield "it answered none of the questions"
    for name, measured in gate.comparison.measures.items():
        criterion, rate = gate.criteria.get(name), measured.baseline
        # A measure with a floor alone takes nothing from the baseline, and may be the very fix.
        if not criterion or (floor := criterion.floor) is None or criterion.margin is None:
            continue
        if rate and rate.mean is not None and exceeds(floor, rate.mean + rate.unreached):
            yield f"its {criterion.noun} was {beside(rate.mean, floor)} (the floor is {floor:g})"


def new_replies(gate: Gate) -> Finding | None:
    """The rule is there only when it fails."""
    reason = "no reply is newer than the earlier run's; gate again with --refresh"
    return Finding("inconclusive", reason) if gate.design.no_new_replies else None


def _way_on(
    rules: Sequence[RuleResult], gate: Gate, arguments: str
) -> tuple[tuple[Doubt, ...], NextStep]:
    """The answers whose acceptance would settle their rules, and the next step."""
    comparison, review = gate.comparison, gate.comparison.review
    unmet = {rule.name: rule for rule in rules if rule.status == "inconclusive"}
    accept = f'`qa-pipeline review accept {arguments} --reason "..."`'
    if comparison.complete and not unmet:  # So only an earlier try stands in the way.
        text = (
            "Asking again does not settle that run. Read its answers in doubt, and if they may "
            f"ship, run {accept}; otherwise add questions."
        )
        return (), NextStep(kind="accept", text=text)
    supposed = _results(Gate(comparison, gate.policy, supposing=True))
    # The rules that only chance leaves open, and of those the ones whose answers can be read.
    by_chance = {rule.name for rule in supposed if rule.status != "inconclusive"} & unmet.keys()
    doubts = [each for each in comparison.doubts if each.rule in by_chance and comparison.complete]
    keys, readable = accepted_keys(comparison.acceptances), {each.rule for each in doubts}
    in_doubt = tuple(each for each in doubts if each.key not in keys)
    left = [rule for name, rule in unmet.items() if name not in readable]
    names = [rule.name for rule in left]
    if fix := _fix(names, gate, in_doubt=bool(in_doubt)):
        return in_doubt, NextStep(kind="fix", text=fix)
    if not left:
        ids = first_few(list(dict.fromkeys(doubt.item_id for doubt in in_doubt)))
        text = f"Read the {count_answers(in_doubt)} in doubt ({ids}). If that may ship, run "
        return in_doubt, NextStep(kind="accept", text=f"{text}{accept}.")
    if review and reviewed.NAME in names and review.labelled < review.changed:
        command = gate.design.review_command and f"`{gate.design.review_command}`"
        return in_doubt, NextStep(kind="review", text=f"{advice(review, command)}.")
    # More questions do not help a slice that has surely fallen.
    if others := [name for name in names if name not in by_chance - {OTHER_SLICES}]:
        text = f"Do as the rule {others[0]} says, and gate again."
        return in_doubt, NextStep(kind="fix", text=text)
    most = max(left, key=lambda rule: rule.figures.get("more_questions") or 0)
    return in_doubt, NextStep(kind="questions", text=_more_questions(most, gate))


def _fix(unmet: Sequence[str], gate: Gate, *, in_doubt: bool) -> str | None:
    """What has to be put right before any answer is worth reading."""
    comparison = gate.comparison
    new_baseline = "Fix the baseline, or name another with `--baseline`, and gate again."
    if failing_baseline(comparison, gate.policy):
        return new_baseline
    if "errors" in unmet or (in_doubt and comparison.candidate.transport_errors):
        return "Gate again when requests succeed; only those that failed are sent again."
    if not comparison.complete:
        return "Raise `max_spend` or `max_questions` in gate.yaml, and gate again."
    if "baseline" in unmet and comparison.baseline is None:
        return (
            "Name a `--baseline`, or set a floor in gate.yaml. If nothing is in production, read "
            "the figures, and make this the first release with `qa-pipeline release promote`."
        )
    if "baseline" in unmet and not comparison.baseline_gap:
        return new_baseline
    return "Gate again with `--refresh`." if "drift" in unmet else None


def _more_questions(rule: RuleResult, gate: Gate) -> str:
    criterion, more = gate.criteria.get(rule.name), rule.figures.get("more_questions")
    wanted = "more questions"
    if more and criterion:
        wanted = f"about {math.ceil(round_up(more)):,} more {questions_of(criterion)}"
    if gate.design.reserve_questions and (gate.policy.max_questions or gate.policy.max_spend):
        return f"It takes {wanted}: raise `max_questions` and `max_spend`, or add to the set."
    if rule.name == "cumulative_drop":
        return "Win back some of the answers that were lost, or add questions, and gate again."
    return f"Add {wanted} to the golden set, and gate again."
