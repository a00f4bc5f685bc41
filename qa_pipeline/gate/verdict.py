"""From a comparison to a verdict: the table of rules, and how their findings combine."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from qa_pipeline.gate import operating_rules, optional_rules, quality_rules
from qa_pipeline.gate.cautions import cautions, sensitivity
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison, Finding, RuleResult, Ruling, Verdict

Rule = Callable[[Comparison, Policy], Finding]


def rules_of(policy: Policy) -> dict[str, Rule]:
    """The rules by name, in the order they are shown. An optional one needs its settings."""
    rules: dict[str, Rule] = {
        "f1": partial(quality_rules.drop, "f1"),
        "abstention_recall": partial(quality_rules.drop, "abstention_recall"),
        "schema_validity": operating_rules.schema_validity,
        "injection": quality_rules.injection,
        "errors": operating_rules.errors,
        "latency_p95": operating_rules.latency_p95,
        "cost": operating_rules.cost,
        **{
            f"slice:{name}": partial(quality_rules.blocking_slice, name)
            for name in policy.slices.blocking
        },
        **{
            f"must_pass:{name}": partial(quality_rules.must_pass, name)
            for name in policy.slices.must_pass
        },
        **{
            f"check_{name}": partial(optional_rules.check_floor, name)
            for name, floor in policy.rules.checks
            if floor is not None
        },
    }
    if policy.rules.groundedness.is_set:
        rules["groundedness"] = optional_rules.groundedness
    if policy.rules.judged_accuracy.margin is not None:
        rules["judged_accuracy"] = optional_rules.judged_accuracy
    return rules


def decide(comparison: Comparison, policy: Policy) -> Ruling:
    """Block outranks inconclusive, which outranks pass."""
    rules = {}
    for name, rule in rules_of(policy).items():
        status, reason, figures = rule(comparison, policy)
        rules[name] = RuleResult(name=name, status=status, reason=reason, figures=dict(figures))
    statuses = {rule.status for rule in rules.values()}
    verdict: Verdict = "pass"
    if "block" in statuses:
        verdict = "block"
    elif "inconclusive" in statuses or not comparison.complete:
        verdict = "inconclusive"
    return Ruling(
        verdict=verdict,
        headline=_headline(verdict, list(rules.values()), comparison),
        rules=tuple(rules.values()),
        warnings=cautions(comparison, policy, rules),
        sensitivity=sensitivity(comparison, policy),
    )


def _headline(verdict: Verdict, rules: list[RuleResult], comparison: Comparison) -> str:
    # When errors are among the causes, they explain the others.
    causes = sorted(
        (rule for rule in rules if rule.status == verdict), key=lambda rule: rule.name != "errors"
    )
    if verdict == "pass":
        sentences = [f"PASS on {comparison.questions_used:,} questions"]
    elif causes:
        sentences = [f"{verdict.upper()} {causes[0].name}: {causes[0].reason}"]
        if others := [rule.name for rule in causes[1:]]:
            also = "Also blocked by" if verdict == "block" else "Also inconclusive:"
            sentences.append(f"{also} {', '.join(others)}")
    else:
        sentences = ["INCONCLUSIVE: the gate stopped before the golden set was complete"]
    return ". ".join([*sentences, *reservations(rules, comparison)]) + "."


def reservations(rules: Iterable[RuleResult], comparison: Comparison) -> Iterator[str]:
    """What the verdict does not cover. These sentences follow it wherever it is shown."""
    if comparison.repeatability:
        yield "This is a repeatability check: the second repeat against the first"
    if comparison.baseline is None:
        yield "There is no baseline, so quality was not compared"
    if skipped := [rule.name for rule in rules if rule.status == "skipped"]:
        yield f"Skipped: {', '.join(skipped)}"
