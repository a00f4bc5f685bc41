"""The differences that the rules judge: their intervals, and a sequential gate's path."""

import math

import numpy as np
from scipy.special import ndtri

from qa_pipeline.gate.limits import TOLERANCE, exceeds
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import MEASURES, Design, Difference, Look, Measure
from qa_pipeline.scoring.metrics import Mask
from qa_pipeline.stats import sequential
from qa_pipeline.stats.bootstrap import bootstrap_interval
from qa_pipeline.stats.paired import Estimates, estimate, sign_test
from qa_pipeline.stats.power import detectable_drop

# A difference this near to what must be excluded would take billions of questions.
_TOO_CLOSE = 1e-5


def margin_of(measure: Measure, policy: Policy) -> float:
    return (policy.rules.f1 if measure == "f1" else policy.rules.abstention_recall).margin


def single_look(policy: Policy) -> float:
    """The standard errors in an interval that is looked at once."""
    return -float(ndtri(policy.statistics.tail))


def fixed_critical_value(measure: Measure, policy: Policy) -> float:
    """The standard errors that a drop must span. The fixed recall rule ignores its interval."""
    return single_look(policy) if measure == "f1" else 0.0


def completing_round(questions: Questions, design: Design) -> int | None:
    """The round by which the whole golden set had been asked, if it was."""
    asked = np.cumsum(np.bincount(questions.round, ~questions.fixture))
    enough = np.flatnonzero(asked >= design.golden_questions)
    return max(int(enough[0]), design.golden_round) if len(enough) else None


def follow(pairs: Pairs, *, policy: Policy, design: Design) -> tuple[Look, ...]:
    """Each measure's standing after each round, up to the round that decided it."""
    completed = completing_round(pairs.candidate, design)
    rounds = pairs.candidate.round
    path = []
    for measure, track in design.tracks.items():
        if not (covered := pairs.candidate.covered(measure)).any():
            continue
        numbers = sorted({*rounds[covered].tolist(), *([completed] if completed else [])})
        look_of, members = np.nonzero(covered & (rounds <= np.array(numbers)[:, None]))
        changes = np.subtract(*pairs.means(measure))
        found = estimate(changes[members], pairs.candidate.passage[members], look_of)
        lows, highs = found.interval(track.pass_critical_value, track.critical_value)
        margin = margin_of(measure, policy)
        for index, number in enumerate(numbers):
            mean, low, high = (100 * float(each[index]) for each in (found.mean, lows, highs))
            blocked = exceeds(-mean, margin) and exceeds(0, high)
            passed = completed is not None and number >= completed and not exceeds(-low, margin)
            path.append(
                Look(
                    measure=measure,
                    round=number,
                    questions=int(found.count[index]),
                    difference=mean,
                    low=low,
                    high=high,
                    state="block" if blocked else "pass" if passed else "open",
                )
            )
            if blocked or passed:
                break
    return tuple(sorted(path, key=lambda look: look.round))


def last_looks(path: tuple[Look, ...]) -> dict[Measure, Look]:
    return {look.measure: look for look in path}


def judged_differences(
    pairs: Pairs, path: tuple[Look, ...], *, policy: Policy, design: Design
) -> dict[str, Difference]:
    differences: dict[str, Difference] = {}
    for measure in MEASURES:
        if look := last_looks(path).get(measure):
            differences[measure] = _sequential(pairs, look, policy, design)
        elif (covered := pairs.candidate.covered(measure)).any():
            differences[measure] = _fixed(pairs, measure, covered, policy)
    if (fixtures := pairs.candidate.covered("injection")).any():
        found = _difference(pairs, "injection", fixtures, single_look(policy))[0]
        p_value = sign_test(worse=found.worse, better=found.better)
        differences["injection"] = found.model_copy(
            update={"margin": policy.rules.injection.margin, "p_value": p_value}
        )
    if by_judge := _by_judge(pairs, policy, design):
        differences["judged_accuracy"] = by_judge
    return differences


def hard_differences(pairs: Pairs, *, policy: Policy) -> dict[str, Difference]:
    return {
        measure: _difference(pairs, measure, hard, single_look(policy))[0]
        for measure in MEASURES
        if (hard := pairs.candidate.covered(measure, hard=True)).any()
    }


def _by_judge(pairs: Pairs, policy: Policy, design: Design) -> Difference | None:
    """Judged accuracy, on the questions where neither side met a judge error."""
    if "judged" not in pairs.candidate.scores:
        return None
    covered = pairs.candidate.covered("f1") & ~np.isnan(np.add(*pairs.means("judged")))
    if not covered.any():
        return None
    # A sequential gate stops by F1, which moves with this figure, so its wider interval is used.
    track = design.tracks.get("f1")
    critical_value = track.critical_value if track else single_look(policy)
    found = _difference(pairs, "judged", covered, critical_value)[0]
    return found.model_copy(update={"margin": policy.rules.judged_accuracy.margin})


def _fixed(pairs: Pairs, measure: Measure, covered: Mask, policy: Policy) -> Difference:
    difference, found = _difference(pairs, measure, covered, single_look(policy))
    low, high = bootstrap_interval(
        np.subtract(*pairs.means(measure))[covered],
        pairs.candidate.passage[covered],
        tail=policy.statistics.tail,
        resamples=policy.statistics.resamples,
        seed=policy.statistics.seed,
    )
    reach = _reach(found, measure, policy, fixed_critical_value(measure, policy))
    return difference.model_copy(update={"low": 100 * low, "high": 100 * high, **reach})


def _sequential(pairs: Pairs, look: Look, policy: Policy, design: Design) -> Difference:
    track = design.tracks[look.measure]
    covered = pairs.candidate.covered(look.measure) & (pairs.candidate.round <= look.round)
    difference, found = _difference(
        pairs, look.measure, covered, track.pass_critical_value, track.critical_value
    )
    more = None
    if look.state == "open":
        needed = _questions_to_settle(found, look.measure, policy, design)
        golden = track.questions[design.golden_round - 1]
        more = needed and max(max(needed, golden) - look.questions, 1)
    reach = _reach(found, look.measure, policy, track.critical_value)
    return difference.model_copy(update={"more_questions": more, **reach})


def _questions_to_settle(
    found: Estimates, measure: Measure, policy: Policy, design: Design
) -> int | None:
    """The size at which today's difference would clear the margin, or, if over it, zero."""
    mean, margin = float(found.mean[0]), margin_of(measure, policy) / 100
    sizes = design.tracks[measure].questions
    if exceeds(-mean, margin):
        to_exclude, tail = 0.0, policy.statistics.tail
    else:
        to_exclude, tail = -margin, policy.sequential.false_pass / 100
        sizes = sizes[design.golden_round - 1 :]
    if (distance := abs(mean - to_exclude)) < _TOO_CLOSE:
        return None
    variance = float((found.variance_if(to_exclude) * found.count / found.effective_count)[0])
    # A longer reserve would mean more rounds, and so a higher boundary.
    while True:
        needed = variance * (sequential.critical_value(sizes, tail=tail) / distance) ** 2
        if needed <= sizes[-1]:
            return max(math.ceil(needed), 1)
        sizes = (*sizes, 2 * sizes[-1])


def _reach(
    found: Estimates, measure: Measure, policy: Policy, critical_value: float
) -> dict[str, float]:
    margin, effective = margin_of(measure, policy), float(found.effective_count[0])
    drop = detectable_drop(
        float(found.variance[0]),
        effective,
        margin=margin / 100,
        critical_value=critical_value,
        power=policy.statistics.power / 100,
    )
    return {"margin": margin, "detectable_drop": 100 * drop, "effective_questions": effective}


def _difference(
    pairs: Pairs, figure: str, covered: Mask, *critical_values: float
) -> tuple[Difference, Estimates]:
    candidate, baseline = (side[covered] for side in pairs.means(figure))
    changes = candidate - baseline
    found = estimate(changes, pairs.candidate.passage[covered])
    low, high = found.interval(*critical_values)
    difference = Difference(
        questions=len(changes),
        passages=int(found.clusters[0]),
        candidate=100 * candidate.mean(),
        baseline=100 * baseline.mean(),
        difference=100 * found.mean[0],
        low=100 * low[0],
        high=100 * high[0],
        standard_error=100 * found.standard_error[0],
        worse=int((changes < -TOLERANCE).sum()),
        better=int((changes > TOLERANCE).sum()),
    )
    return difference, found
