"""From a finished gate to the next one: how many questions to ask, and which margins to set."""

import math

import yaml

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import Frozen
from qa_pipeline.gate.differences import fixed_critical_value, margin_of
from qa_pipeline.gate.limits import exceeds, round_up
from qa_pipeline.gate.operating_rules import BUDGETED, budget_figures, outage
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import MEASURES, Comparison, Difference, Measure
from qa_pipeline.stats.power import questions_to_block, questions_to_pass
from qa_pipeline.stats.sequential import critical_value, growing_sizes


class Need(Frozen):
    """One measure's needs. Counts are of its own kind of question: answerable or unanswerable."""

    measure: Measure
    questions: int
    detectable_drop: float | None
    margin: float
    # No number of questions reliably blocks a drop within the margin, so this may be a lower one.
    margin_to_block: float
    questions_to_block: int | None
    # For a sequential gate to pass an equally good release. None do under a margin of 0.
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
            _need(measure, found, comparison, policy, drop)
            for measure in MEASURES
            if (found := comparison.differences.get(measure))
        ),
        noise_measured=bool(comparison.noise_bands),
        raised=raised,
        policy_lines=lines,
    )


def _need(
    measure: Measure, found: Difference, comparison: Comparison, policy: Policy, drop: float
) -> Need:
    effective = found.effective_questions or found.questions
    variance = (found.standard_error / 100) ** 2 * effective
    clustering = found.questions / effective
    margin, power = margin_of(measure, policy), policy.statistics.power / 100
    track = comparison.design.tracks.get(measure)
    golden = track.questions[comparison.design.golden_round - 1] if track else found.questions
    lowered = margin if exceeds(drop, margin) else drop / 2
    to_block = questions_to_block(
        variance,
        drop / 100,
        margin=lowered / 100,
        critical_value=fixed_critical_value(measure, policy),
        power=power,
    )
    return Need(
        measure=measure,
        questions=found.questions,
        detectable_drop=found.detectable_drop,
        margin=margin,
        margin_to_block=lowered,
        questions_to_block=None if to_block is None else math.ceil(to_block * clustering),
        questions_to_pass=_to_pass(
            variance, margin / 100, policy, start=golden, clustering=clustering
        ),
        noise=comparison.noise_bands.get(measure),
    )


def _to_pass(
    variance: float, margin: float, policy: Policy, *, start: int, clustering: float
) -> int | None:
    """More questions mean more rounds and a higher boundary, so the size is found in steps."""
    size = start
    for _ in range(3):
        looks = (start, *growing_sizes(start, size, growth=policy.sequential.growth))
        needed = questions_to_pass(
            variance,
            margin=margin,
            critical_value=critical_value(looks, tail=policy.sequential.false_pass / 100),
            power=policy.statistics.power / 100,
        )
        if needed is None:
            return None
        size = math.ceil(needed * clustering)
    return size


def _above_noise(comparison: Comparison, policy: Policy) -> tuple[tuple[str, ...], str]:
    """Whole sections of gate.yaml, so that pasting them loses no other setting."""
    sections = policy.model_dump(mode="json", include={"rules", "budgets"})
    raised = []
    for name, band in comparison.noise_bands.items():
        if name in comparison.differences and exceeds(band, sections["rules"][name]["margin"]):
            sections["rules"][name]["margin"] = min(round_up(band), 100.0)
            raised.append(name)
        elif name in BUDGETED:
            figures = budget_figures(name, comparison, policy)
            measured, limit = figures["candidate"], figures["limit"]
            if measured is not None and limit is not None and exceeds(band, abs(limit - measured)):
                budget = (measured + band) / (1 + policy.budgets.tolerance / 100)
                sections["budgets"][BUDGETED[name][0]] = round_up(budget)
                raised.append(name)
    return tuple(raised), yaml.safe_dump(sections, sort_keys=False)
