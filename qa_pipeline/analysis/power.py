"""From a finished gate to the next one: how many questions to ask, and which margins to set."""

import math

import yaml

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.limits import exceeds, round_up
from qa_pipeline.core.records import Frozen
from qa_pipeline.gate.criteria import Criterion, criteria_of, single_look
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison, Design, Difference
from qa_pipeline.gate.rules import BUDGETED, budget_figures, outage, questions_of
from qa_pipeline.gate.stats.sizes import (
    critical_value,
    growing_sizes,
    questions_to_block,
    questions_to_pass,
)
from qa_pipeline.measures.custom import CUSTOM


class Need(Frozen):
    """One measure's needs."""

    measure: str
    # The kind of question that its counts are of, such as "answerable questions".
    counts: str
    questions: int
    detectable_drop: float | None
    margin: float
    # No number of questions reliably blocks a drop within the margin, so this may be a lower one.
    margin_to_block: float
    questions_to_block: int | None
    # For this gate's policy to pass an equally good release. None do under a margin of 0.
    questions_to_pass: int | None
    noise: float | None


class Sizing(Frozen):
    drop: float
    power: float
    needs: tuple[Need, ...]
    noise_measured: bool
    # The rules whose margin or budget `policy_lines` raise above the noise.
    raised: tuple[str, ...]
    policy_lines: str


def size_gate(comparison: Comparison, policy: Policy, *, drop: float) -> Sizing:
    """What it takes to block a true drop of `drop` points between releases as unlike as these."""
    if not 0 < drop < 100:
        raise QAPipelineError(f"the drop is {drop:g}; give one above 0 and below 100 points")
    if comparison.baseline is None:
        raise QAPipelineError(
            "that gate had no baseline, so it measured no difference; gate against one, or "
            "against the release itself"
        )
    if cause := outage(comparison, policy):
        raise QAPipelineError(f"{cause}, so that gate measured little else; gate again first")
    raised, lines = _above_noise(comparison, policy)
    return Sizing(
        drop=drop,
        power=policy.statistics.power,
        needs=tuple(
            _need(criterion, found, comparison, policy, drop)
            for name, criterion in criteria_of(policy, comparison.design).items()
            if criterion.margin is not None
            and criterion.measure.questions != "fixtures"
            and (found := comparison.differences.get(name))
        ),
        noise_measured=bool(comparison.noise_bands),
        raised=raised,
        policy_lines=lines,
    )


def _need(
    criterion: Criterion, found: Difference, comparison: Comparison, policy: Policy, drop: float
) -> Need:
    effective = found.effective_questions or found.questions
    variance = (found.standard_error / 100) ** 2 * effective
    clustering = found.questions / effective
    measure = criterion.name
    margin, power = criterion.margin or 0, policy.statistics.power / 100
    lowered = margin if exceeds(drop, margin) else drop / 2
    design = comparison.design
    blocking = questions_to_block(
        variance,
        drop / 100,
        margin=lowered / 100,
        critical_value=0 if criterion.blocks_on_fall else criterion.to_block,
        power=power,
    )
    return Need(
        measure=measure,
        counts=questions_of(criterion),
        questions=found.questions,
        detectable_drop=found.detectable_drop,
        margin=margin,
        margin_to_block=lowered,
        questions_to_block=None if blocking is None else math.ceil(blocking * clustering),
        questions_to_pass=_to_pass(criterion, variance, policy, design, clustering),
        noise=comparison.noise_bands.get(measure),
    )


def _to_pass(
    criterion: Criterion, variance: float, policy: Policy, design: Design, clustering: float
) -> int | None:
    """It has to stay within the margin, and rule out whatever its rule asks."""

    def size(drop: float, errors: float) -> int:
        power = policy.statistics.power / 100
        needed = questions_to_pass(variance, margin=drop / 100, critical_value=errors, power=power)
        return max(math.ceil((needed or 0) * clustering), 1)

    if not criterion.margin:
        return None
    within = size(criterion.margin, 0)
    if (rule_out := criterion.rule_out) is None:
        return within
    if design.method == "fixed":
        return max(within, size(rule_out, single_look(policy)))
    # More questions mean more rounds and a higher boundary, so the size is found in steps.
    track, sequential = design.tracks.get(criterion.name), policy.sequential
    start = needed = track.questions[design.golden_round - 1] if track else 1
    for _ in range(3):
        later = growing_sizes(start, needed, growth=sequential.growth) if track else []
        needed = size(rule_out, critical_value((start, *later), tail=sequential.false_pass / 100))
    return max(within, needed)


def _above_noise(comparison: Comparison, policy: Policy) -> tuple[tuple[str, ...], str]:
    """Whole sections of gate.yaml, so that pasting them loses no other setting."""
    sections = policy.model_dump(mode="json", include={"rules", "budgets"})
    sections["rules"]["custom"] = custom = {
        name: check.model_dump(mode="json", exclude_defaults=True, exclude={"code_digest"})
        for name, check in policy.rules.custom.items()
    }
    sections["rules"] |= dict.fromkeys(sections["rules"].pop("off"), "off")
    raised, criteria = [], criteria_of(policy, comparison.design)
    for name, band in comparison.noise_bands.items():
        criterion = criteria.get(name)
        if criterion and criterion.margin is not None and exceeds(band, criterion.margin):
            under = custom if name.startswith(CUSTOM) else sections["rules"]
            under.setdefault(name.removeprefix(CUSTOM), {})["margin"] = min(round_up(band), 100.0)
            raised.append(name)
        elif name in BUDGETED:
            figures = budget_figures(name, comparison, policy)
            measured, limit = figures["candidate"], figures["limit"]
            if measured is not None and limit is not None and exceeds(band, abs(limit - measured)):
                budget = (measured + band) / (1 + policy.budgets.tolerance / 100)
                sections["budgets"][BUDGETED[name][0]] = round_up(budget)
                raised.append(name)
    return tuple(raised), yaml.safe_dump(sections, sort_keys=False)
