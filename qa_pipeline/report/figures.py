"""Numbers as text, and a decision's figures as tables, so that every output shows the same."""

import math
from collections.abc import Callable, Iterator, Sequence

from qa_pipeline.core.limits import TOLERANCE
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.records import Grades, Noise
from qa_pipeline.runs.decision import Decision, Subject
from qa_pipeline.runs.past.slide import OPERATING

NOT_AVAILABLE = "n/a"
# The first row has the headings, and each other row starts with its label.
Table = list[tuple[str, ...]]
_Format = Callable[[float], str]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def points(value: float | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:z,.1f}"


def signed(value: float) -> str:
    return f"{value:+,.1f}" if round(value, 1) else "0.0"


def amount(value: float | None) -> str:
    """Three significant figures or the whole number, and never an exponent."""
    if value is None:
        return NOT_AVAILABLE
    decimals = max(2 - math.floor(math.log10(value)), 0) if value > TOLERANCE else 0
    return f"{value:,.{decimals}f}"


def percent(value: float) -> str:
    # One failure in ten thousand must not read as none.
    hides_some = round(value, 1) in (0, 100) and round(value, 3) not in (0, 100)
    return f"{value:.{3 if hides_some else 1}f}%"


def whole(value: float) -> str:
    return f"{value:,.0f}"


def hypothetical(*subjects: Subject) -> bool:
    """Whether any cost of these sides rests on a price that nobody paid."""
    prices = (each.spec.price for each in subjects if each.spec and each.spec.price)
    return any(e.mode == "fixture" for e in subjects) or any(e.hypothetical for e in prices)


def headings(decision: Decision) -> tuple[str, ...]:
    if decision.comparison.repeatability:
        return ("Repeat 1", "Repeat 2", "Change")
    return ("Baseline", "Candidate", "Change") if decision.comparison.baseline else ("Candidate",)


def grades(decision: Decision) -> Table:
    """Right, wrong and declined, and any rest. They add up to 100. Empty with no labels."""
    comparison = decision.comparison
    sides = _sides(decision, comparison.baseline_grades, comparison.candidate_grades)
    rows = [
        _row(key.capitalize(), sides, key, percent)
        for key in Grades.model_fields
        if key in ("right", "wrong", "declined") or any(getattr(side, key, 0) for side in sides)
    ]
    return _table("Answers", decision, rows)


def tables(decision: Decision) -> dict[str, Table]:
    """By title: every figure that a side has. The first, `brief`, is shown where space is short."""
    comparison, price = decision.comparison, hypothetical(*decision.evidence.subjects.values())
    sides = _sides(decision, comparison.baseline, comparison.candidate)
    samples = [getattr(side, "sample", None) for side in sides]
    official = [_row("F1", samples, "f1"), _row("Exact match", samples, "exact")]
    brief = [
        *_measure_rows(decision),
        # Word overlap says little of sentences.
        *([] if comparison.design.measures.sentences else official),
        _row("Latency p95, ms", sides, "latency_p95_ms", amount),
        _row(OPERATING["cost"] + " (hypothetical)" * price, sides, "cost_per_1000", amount),
    ]
    official += [
        _row("HasAns F1", samples, "has_answer_f1"),
        _row("HasAns exact match", samples, "has_answer_exact"),
        _row("NoAns F1", samples, "no_answer_f1"),
        _row("Abstention precision", samples, "abstention_precision"),
    ]
    requests = [
        _row("Answered without escalation", samples, "answered", percent),
        _row("Schema validity", sides, "schema_validity", percent),
        _row("Retried", sides, "retry_rate", percent, quiet=0),
        _row("Transport errors", sides, "transport_errors", whole),
        _row("Errors of the release", sides, "release_errors", whole),
        _row("Input truncated", sides, "truncated", percent, quiet=0),
        _row("Reply cut off", sides, "cut_off", percent, quiet=0),
        _row("Answers with no evidence span", sides, "without_evidence", percent, quiet=100),
        _row("Words in an answer", samples, "answer_words"),
        _row("Latency p50, ms", sides, "latency_p50_ms", amount),
        _row("Input tokens a request", sides, "input_tokens"),
        _row("Output tokens a request", sides, "output_tokens"),
    ]
    return {
        "brief": _table(count(comparison.candidate.sample.questions, "question"), decision, brief),
        "official": _table("SQuAD 2.0 figures", decision, official),
        "requests": _table("Requests", decision, requests),
        "noise": _noise_table(decision),
    }


def noise_by_side(decision: Decision) -> dict[str, Noise]:
    comparison = decision.comparison
    before = None if comparison.repeatability else comparison.baseline_noise
    sides = {"baseline": before, "candidate": comparison.candidate_noise}
    return {role: noise for role, noise in sides.items() if noise}


def _noise_table(decision: Decision) -> Table:
    sides = noise_by_side(decision)
    titles = OPERATING | {name: each.title for name, each in decision.comparison.measures.items()}
    rows = [
        (title, *(amount(side.deviation.get(name)) for side in sides.values()))
        for name, title in titles.items()
        if any(side.deviation.get(name, 0) > TOLERANCE for side in sides.values())
    ]
    return [("Noise (standard deviation)", *map(str.capitalize, sides)), *rows] if rows else []


def _measure_rows(decision: Decision) -> Iterator[tuple[str, ...]]:
    """Each measure that has a part in the gate, with its further figures."""
    comparison = decision.comparison
    for name, criterion in criteria_of(decision.evidence.policy, comparison.design).items():
        measure, measured = criterion.measure, comparison.measures.get(name)
        if measure.sampled and (review := comparison.review):
            # With no gold answers only the change is known, and only once there are labels.
            if review.labelled or review.candidate is not None:
                levels = points(review.baseline), points(review.candidate)
                yield (measure.wording.title, *levels, signed(review.difference))
        elif measured and not (criterion.skipped or criterion.passed_over):
            rates = [measured.baseline] * bool(comparison.baseline) + [measured.candidate]
            yield _row(measure.wording.title, rates, "mean")
            for key, figure in measure.figures.items():
                values = [rate.figures.get(key) if rate else None for rate in rates]
                if figure.title and (any(values) or not figure.counted):
                    yield _cells(figure.title, values, whole if figure.counted else points)


def _sides(decision: Decision, baseline: object, candidate: object) -> list[object]:
    """Where the history stands in for the baseline, it has the measures' scores alone."""
    before = None if decision.evidence.promoted else baseline
    return [before, candidate] if decision.comparison.baseline else [candidate]


def _table(title: str, decision: Decision, rows: Sequence[tuple[str, ...]]) -> Table:
    return [(title, *headings(decision)), *filter(None, rows)] if any(rows) else []


def _row(
    label: str, sides: Sequence[object], key: str, show: _Format = points, quiet: int | None = None
) -> tuple[str, ...]:
    """Empty if every side is at `quiet`, which tells nothing."""
    values = [getattr(side, key, None) for side in sides]
    return () if {*values} <= {None, quiet} else _cells(label, values, show)


def _cells(label: str, values: Sequence[float | None], show: _Format) -> tuple[str, ...]:
    """The baseline, the candidate and the change; or the candidate alone. Empty with neither."""
    before, after, change = values[0], values[-1], ""
    if before is not None and after is not None:
        if show is not amount:
            change = signed(after - before).removesuffix(".0" if show is whole else "")
        elif before:
            change = f"{signed(100 * (after / before - 1))}%"
    cells = [NOT_AVAILABLE if value is None else show(value) for value in values]
    return (label, *cells, *[change] * (len(values) > 1)) if {*values} != {None} else ()
