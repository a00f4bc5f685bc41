"""How far a release differs from itself, from one repeat to the next."""

import math
from collections.abc import Container, Mapping

import numpy as np

from qa_pipeline.core.limits import exceeds
from qa_pipeline.gate.criteria import Criterion, single_look
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Noise
from qa_pipeline.gate.stats.intervals import Numbers
from qa_pipeline.measures import metrics
from qa_pipeline.measures.metrics import Mask, equals, numbers

# A file that happens to hold a question or two twice says nothing of the noise.
FEW_REPEATED = 20


def measure_noise(questions: Questions, criteria: Mapping[str, Criterion]) -> Noise | None:
    scores, rows = questions.scores, questions.rows
    repeat = scores["repeat"].to_numpy()[rows]
    if (repeats := len(np.unique(repeat))) < 2:
        return None
    asked = np.bincount(questions.question_of)
    if (asked > 1).sum() < min(FEW_REPEATED, len(asked)):
        return None
    changed = np.zeros(len(scores), dtype=bool)
    for column in ("outcome", "answer_key"):
        codes = scores[column].factorize()[0]
        changed[rows] |= codes[rows] != codes[questions.first][questions.question_of]

    error = equals(scores, "outcome", "error")
    replied = questions.mean(error) == 0
    deviation = {
        name: _measure_deviation(questions, criterion)
        for name, criterion in criteria.items()
        if criterion.is_rule and not (criterion.passed_over or criterion.measure.sampled)
    }
    invalid = 100 * equals(scores, "outcome", "schema_failure").astype(np.float64)
    deviation["schema_validity"] = _deviation(questions, invalid, replied)
    deviation["cost"] = _deviation(questions, 1000 * numbers(scores, "cost"), replied)
    latency = np.where(metrics.timed(scores), numbers(scores, "latency_ms"), np.nan)[rows]
    known = ~np.isnan(latency)
    repeated = known & (asked > 1)[questions.question_of]
    timed = [latency[repeated & (repeat == number)] for number in np.unique(repeat)]
    if len(p95s := [np.percentile(each, 95) for each in timed if len(each)]) > 1:
        # The p95 of a sample of the questions varies more than that of them all.
        share = len(np.unique(questions.question_of[repeated])) / len(
            np.unique(questions.question_of[known])
        )
        deviation["latency_p95"] = float(np.std(p95s, ddof=1)) * math.sqrt(share)
    return Noise(
        repeats=repeats,
        questions=int((asked > 1).sum()),
        averaging=float(np.mean(1 / asked)),
        changed_answers=int((questions.mean(changed) > 0).sum()),
        deviation={name: value for name, value in deviation.items() if not math.isnan(value)},
    )


def noise_bands(
    candidate: Noise | None,
    baseline: Noise | None,
    compared: Container[str],
    policy: Policy,
    *,
    halved: bool,
) -> dict[str, float]:
    """How far noise alone moves each judged figure. `halved`: each side has half of the repeats."""
    variances: dict[str, float] = {}
    for noise in filter(None, (candidate, baseline)):
        for name, deviation in noise.deviation.items():
            if name in compared or noise is candidate:
                variance = deviation**2 * (noise.averaging or 1 / noise.repeats) * (1 + halved)
                variances[name] = variances.get(name, 0) + variance
    return {name: single_look(policy) * math.sqrt(variance) for name, variance in variances.items()}


def worth_repeating(band: float, *, margin: float) -> bool:
    """Whether a second pass earns its calls, where noise moves one pass's figure by `band`.

    With a band of half the margin, it would narrow an interval that reaches the margin by 6%.
    """
    return exceeds(band, margin / 2)


def _measure_deviation(questions: Questions, criterion: Criterion) -> float:
    """A reply that the measure does not apply to is taken at its question's mean."""
    values, totals = 100 * questions.values(criterion), questions.totals(criterion)
    own = values[questions.rows]
    values[questions.rows] = np.where(np.isnan(own), 100 * totals.means[questions.question_of], own)
    covered = questions.covered(criterion) & (totals.weight > 0)
    return _deviation(questions, values, covered, questions.weights)


def effective_size(weights: Numbers) -> float:
    """How many questions of equal weight would give as steady a mean."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _deviation(
    questions: Questions, values: Numbers, covered: Mask, weights: Numbers | None = None
) -> float:
    """The standard deviation of one pass's mean, built up from each question's own variance.

    Two totals alone could agree by luck while many answers changed.
    """
    asked = np.bincount(questions.question_of)
    if not (repeated := covered & (asked > 1)).any():
        return math.nan
    residuals = values[questions.rows] - questions.mean(values)[questions.question_of]
    squares = np.bincount(questions.question_of, residuals**2)[repeated]
    weights = np.ones(len(asked)) if weights is None else weights
    variance = np.average(squares / (asked[repeated] - 1), weights=weights[repeated] ** 2)
    return math.sqrt(variance / effective_size(weights[covered]))
