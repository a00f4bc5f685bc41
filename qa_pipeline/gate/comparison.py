"""From two score tables to every figure that the rules and the report need."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.limits import TOLERANCE, exceeds, share
from qa_pipeline.gate.criteria import Criterion, criteria_of, judge, single_look
from qa_pipeline.gate.cumulative_drop import against_anchors
from qa_pipeline.gate.diagnosis import grades_of, length_shift, model_written, newly_wrong
from qa_pipeline.gate.noise import measure_noise, noise_bands
from qa_pipeline.gate.pairs import FEW_PASSAGES, Paired, Pairs, Questions, in_points
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import (
    Acceptance,
    Anchor,
    Comparison,
    Design,
    Difference,
    Doubt,
    Look,
    Measured,
)
from qa_pipeline.gate.review import Changes, review_status
from qa_pipeline.gate.rules import accepted_keys, outage
from qa_pipeline.gate.slices import check_must_pass, compare_slices, unchecked_slices
from qa_pipeline.gate.stats.intervals import Estimates, bootstrap_interval, sign_test
from qa_pipeline.gate.stats.sizes import critical_value, detectable_drop
from qa_pipeline.measures import must_pass, reviewed
from qa_pipeline.measures.base import Rate
from qa_pipeline.measures.metrics import flags, numbers, summarise

# A difference this near to what must be excluded would take billions of questions.
_TOO_CLOSE = 1e-5


def compare(
    candidate_scores: pd.DataFrame,
    baseline_scores: pd.DataFrame | None,
    *,
    policy: Policy,
    design: Design,
    repeatability: bool = False,
    anchors: Mapping[str, Anchor] | None = None,
    acceptances: Sequence[Acceptance] = (),
) -> Comparison:
    """Compare the two sides. The result depends on these arguments alone.

    With `repeatability`, the candidate's even repeats are compared with its odd ones; a table of
    one repeat is compared with itself, and is not called a repeatability check.
    """
    if candidate_scores.empty:
        raise QAPipelineError("no question was answered, so there is nothing to judge; gate again")
    candidate = Questions.of(candidate_scores)
    baseline = None if baseline_scores is None else Questions.of(baseline_scores)
    criteria = criteria_of(policy, design)
    must_pass = check_must_pass(candidate, criteria, policy)
    noise = measure_noise(candidate, criteria)
    baseline_noise = measure_noise(baseline, criteria) if baseline else None
    if repeatability := repeatability and noise is not None:
        candidate, baseline = map(Questions.of, split_repeats(candidate_scores))
    found = Comparison(
        design=design,
        repeatability=repeatability,
        questions_used=len(candidate.ids),
        rounds=int(candidate.round.max()),
        complete=_completing_round(candidate, design) is not None,
        candidate=summarise(candidate.scores),
        baseline=summarise(baseline.scores) if baseline else None,
        measures=measured(criteria, candidate, baseline),
        candidate_grades=grades_of(candidate, criteria, design),
        baseline_grades=grades_of(baseline, criteria, design) if baseline else None,
        model_written=model_written(candidate) or None,
        must_pass=must_pass,
        candidate_noise=noise,
        baseline_noise=baseline_noise,
        noise_bands=noise_bands(noise, baseline_noise, criteria, policy, halved=repeatability),
    )
    if baseline is None:
        return found

    pairs = Pairs.of(candidate, baseline)
    path = follow(pairs, criteria, design)
    changes = Changes.of(pairs, policy=policy, design=design)
    differences, doubts = all_differences(pairs, criteria, path)
    review = changes.review() if changes else None
    if changes and review and review_status(review, changes.margin) == "inconclusive":
        doubts = changes.doubts(reviewed.NAME) + doubts
    slices, in_slices = compare_slices(pairs, policy, design, flag=not outage(found, policy))
    anchored, in_anchors = against_anchors(pairs, criteria, anchors or {}, changes, review)
    doubts += in_slices + in_anchors
    keys = {doubt.key for doubt in doubts}
    paired = {
        "differences": differences,
        "hard_cases": dict(_hard_cases(pairs, criteria, policy)),
        "anchored": anchored,
        "path": path,
        "slices": slices,
        "ungraded_slices": tuple(unchecked_slices(pairs, slices, policy, design)),
        "length": length_shift(pairs, criteria["f1"]),
        "newly_wrong": newly_wrong(pairs, criteria, design),
        "review": review,
        "doubts": tuple(doubts),
        "acceptances": tuple(each for each in acceptances if keys & accepted_keys([each])),
    }
    return found.model_copy(update=paired)


def split_repeats(scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The candidate and the baseline of a repeatability check: the even repeats and the odd."""
    even = np.unique(scores["repeat"].to_numpy(), return_inverse=True)[1] % 2 == 1
    return scores[even] if even.any() else scores, scores[~even]


def _on_every_question(criteria: Mapping[str, Criterion]) -> Iterator[tuple[str, Criterion]]:
    """A review and a must-pass slice have figures of their own."""
    return ((n, c) for n, c in criteria.items() if n != must_pass.NAME and not c.measure.sampled)


def measured(
    criteria: Mapping[str, Criterion], candidate: Questions, baseline: Questions | None
) -> dict[str, Measured]:
    """A measure that scored neither side is left out."""
    found, pairs = {}, baseline and Pairs.of(candidate, baseline)
    for name, criterion in _on_every_question(criteria):
        own, other = _rate(candidate, criterion), baseline and _rate(baseline, criterion)
        if own or other:
            hidden = pairs and pairs.hidden(criterion, pairs.candidate.covered(criterion))
            found[name] = Measured(
                title=criterion.measure.wording.title,
                version=criterion.measure.version,
                candidate=own,
                baseline=other,
                example=_example(criterion, pairs or Pairs(candidate, candidate)),
                left_out=hidden.left_out if hidden else 0,
                at_worst=hidden.at_worst if hidden else None,
            )
    return found


def _rate(side: Questions, criterion: Criterion) -> Rate | None:
    if np.isnan(values := side.values(criterion)).all() and not side.unscored(criterion).any():
        return None
    totals, covered = side.totals(criterion), side.covered(criterion)
    rows = side.rows[covered[side.question_of]]
    errors, rows = rows[side.errors(criterion)[rows]], rows[~np.isnan(values[rows])]
    weights, scored = side.weights[covered], totals.weight[covered].sum()
    unchecked = float(side.unchecked(criterion)[covered] @ weights)
    if not (len(rows) or len(errors) or unchecked):
        return None
    figures: dict[str, float | None] = dict.fromkeys(criterion.measure.figures)
    for name, figure in criterion.measure.figures.items():
        details = numbers(side.scores, name)
        total, known = (side.mean(e)[covered] for e in (np.nan_to_num(details), ~np.isnan(details)))
        if known.any():
            mean = total @ weights / (known @ weights)
            figures[name] = float((total > 0).sum() if figure.counted else mean)
    # A fixture is lost with its twin.
    lost = flags(side.scores, "pair_unreached" if criterion.on_fixtures else "transport_error")
    return Rate(
        questions=int((totals.weight[covered] > 0).sum()),
        replies=len(rows),
        mean=100 * totals.score[covered].sum() / scored if len(rows) else None,
        imperfect=int((values[rows] < 1 - TOLERANCE).sum()),
        errors=len(errors),
        first_error=side.explain(criterion, int(errors[0])) if len(errors) else None,
        unreached=share(lost[rows].sum(), len(rows)),
        unchecked=share(unchecked, unchecked + scored) or None,
        figures=figures,
    )


def _example(criterion: Criterion, pairs: Pairs) -> str | None:
    """The reason for the candidate's lowest score, on a question that got worse if there is one."""
    side, (now, before) = pairs.candidate, (each.totals(criterion).means for each in pairs.sides)
    loss = np.nan_to_num(1 - now) + 2 * np.nan_to_num(before - now).clip(0)
    if (loss := loss * side.covered(criterion)).max(initial=0) <= TOLERANCE:
        return None
    rows = side.rows[side.question_of == loss.argmax()]
    return side.explain(criterion, int(rows[np.nanargmin(side.values(criterion)[rows])]))


def _completing_round(questions: Questions, design: Design) -> int | None:
    """The round by which the whole golden set had been asked, if it was."""
    asked = np.cumsum(np.bincount(questions.round, ~questions.fixture))
    enough = np.flatnonzero(asked >= design.golden_questions)
    return max(int(enough[0]), design.golden_round) if len(enough) else None


def follow(pairs: Pairs, criteria: Mapping[str, Criterion], design: Design) -> tuple[Look, ...]:
    """Each measure's standing after each round, up to any round that blocked it.

    A pass is for the answers so far: if another measure draws more, it is judged again.
    """
    side, completed, path = pairs.candidate, _completing_round(pairs.candidate, design), []
    for criterion in map(criteria.__getitem__, design.tracks):
        covered = side.covered(criterion)
        rounds = sorted({*side.round[covered].tolist(), *([completed] if completed else [])})
        looks = {n: pairs.paired(criterion, covered & (side.round <= n)) for n in rounds}
        if not (groups := list(filter(None, looks.values()))):
            continue
        to_pass = np.array([criterion.to_pass(len(each.questions)) for each in groups])
        changes = in_points(groups, side.estimate(groups), to_pass, criterion.to_block)
        for number, change in zip(filter(looks.get, looks), changes, strict=True):
            verdict = judge(
                -change["difference"],
                criterion.margin or 0,
                certain=exceeds(0, change["high"]),
                ruled_out=number >= (completed or math.inf) and criterion.rules_out(change["low"]),
            )
            del change["candidate"], change["baseline"]
            state = "open" if verdict == "inconclusive" else verdict
            path.append(Look(measure=criterion.name, round=number, state=state, **change))
            if verdict == "block":
                break
    return tuple(sorted(path, key=lambda look: look.round))


def last_looks(path: tuple[Look, ...]) -> dict[str, Look]:
    return {look.measure: look for look in path}


def all_differences(
    pairs: Pairs, criteria: Mapping[str, Criterion], path: tuple[Look, ...]
) -> tuple[dict[str, Difference], list[Doubt]]:
    """By measure; and the answers that leave any of them in doubt."""
    side, looks, differences, doubts = pairs.candidate, last_looks(path), {}, []
    for name, criterion in _on_every_question(criteria):
        covered = side.covered(criterion)
        if name in looks:
            covered = covered & (side.round <= looks[name].round)
        if (paired := pairs.paired(criterion, covered)) is None:
            continue
        found = _judged_difference(side, paired, criterion)
        worse = paired.worse(-1 if criterion.measure.two_sided and found.difference > 0 else 1)
        # An answer that nobody could grade may be a worse one, so a pass has to allow for it.
        hidden = pairs.hidden(criterion, covered) if criterion.is_answer else None
        if hidden and hidden.at_worst is not None:
            low = found.low + min(hidden.at_worst - found.difference, 0)
            update = {"low": max(low, -100), "worse": found.worse + len(hidden.at_risk)}
            found, worse = found.model_copy(update=update), np.append(worse, hidden.at_risk)
        differences[name] = found
        if criterion.margin is not None and criterion.judge(found) == "inconclusive":
            doubts += side.doubts(name, worse, *paired.means)
    return differences, doubts


def _hard_cases(
    pairs: Pairs, criteria: Mapping[str, Criterion], policy: Policy
) -> Iterator[tuple[str, Difference]]:
    side = pairs.candidate
    for name, criterion in criteria.items():
        of_sample = criterion.draws_questions and criterion.measure.questions != "all"
        if of_sample and (paired := pairs.paired(criterion, side.covered(criterion, hard=True))):
            found = side.estimate([paired])
            yield name, Difference(**_figures(side, paired, found, single_look(policy)))


def _figures(side: Questions, paired: Paired, found: Estimates, *errors: float) -> dict[str, Any]:
    return in_points([paired], found, *errors)[0] | {
        "passages": np.count_nonzero(np.bincount(side.passage[paired.questions])),
        "standard_error": 100 * found.standard_error[0],
        "worse": int((paired.now < paired.before - TOLERANCE).sum()),
        "better": int((paired.now > paired.before + TOLERANCE).sum()),
    }


def _judged_difference(side: Questions, paired: Paired, criterion: Criterion) -> Difference:
    """With all that its rule needs."""
    found, statistics = side.estimate([paired]), criterion.policy.statistics
    to_pass, effective = criterion.to_pass(len(paired.questions)), found.effective_count[0]
    figures = _figures(side, paired, found, to_pass, criterion.to_block)
    resampled = criterion.design.method == "fixed" and figures["passages"] >= FEW_PASSAGES
    if criterion.on_fixtures:
        figures["p_value"] = sign_test(worse=figures["worse"], better=figures["better"])
    elif resampled and criterion.is_rule and not criterion.scored_at_end:
        low, high = bootstrap_interval(
            paired.changes,
            side.passage[paired.questions],
            tail=statistics.tail,
            resamples=statistics.resamples,
            seed=statistics.seed,
        )
        # The bootstrap cannot see losses that the sample lacks, as the score interval does.
        if exceeds(high, low):
            figures |= {"low": min(100 * low, figures["low"]), "high": 100 * high}
    if (margin := criterion.margin) is None:
        return Difference(**figures)
    drop = detectable_drop(
        float(found.variance[0]),
        float(effective),
        margin=margin / 100,
        critical_value=0.0 if criterion.blocks_on_fall else criterion.to_block,
        power=statistics.power / 100,
    )
    figures |= {"margin": margin, "rule_out": criterion.rule_out}
    difference = Difference(**figures, detectable_drop=100 * drop, effective_questions=effective)
    if not criterion.draws_questions or criterion.judge(difference) == "block":
        return difference
    more = _questions_to_settle(found, difference, criterion)
    return difference.model_copy(update={"more_questions": more})


def _questions_to_settle(found: Estimates, seen: Difference, criterion: Criterion) -> int | None:
    """How many more would rule out what must be, or show that a fall past the margin is real."""
    mean, track = float(found.mean[0]), criterion.track
    sizes = track.questions if track else (seen.questions,)
    golden = sizes[criterion.design.golden_round - 1] if track else 0
    if exceeds(-seen.difference, criterion.margin or 0):
        to_exclude, tail = 0.0, criterion.block_tail
    elif seen.rule_out is None or criterion.rules_out(seen.low):
        return None
    else:
        to_exclude, tail = -seen.rule_out / 100, criterion.policy.sequential.false_pass / 100
        sizes = tuple(size for size in sizes if size >= golden)
    if (distance := abs(mean - to_exclude)) < _TOO_CLOSE:
        return None
    variance = float((found.variance_if(to_exclude) * seen.questions / found.effective_count)[0])
    # A longer reserve would mean more rounds, and so a higher boundary.
    while True:
        needed = variance * (critical_value(sizes, tail=tail) / distance) ** 2
        if needed <= sizes[-1] or not track:
            return max(max(math.ceil(needed), golden) - seen.questions, 1)
        sizes = (*sizes, 2 * sizes[-1])
