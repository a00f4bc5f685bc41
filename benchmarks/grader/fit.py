"""Refit the grader's shipped weights.

    python -m benchmarks.grader.fit DATA

DATA holds the public sets that docs/correctness.md lists. It needs scikit-learn.
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.grader import cases, fit_declines, templates
from benchmarks.grader.boosting import fit_trees
from benchmarks.grader.cases import Case
from benchmarks.grader.common_words import common_words
from benchmarks.grader.fit_contrasts import fit_contrasts
from qa_pipeline.grading import correctness, shipped
from tests.grading.graded_answers import ROWS

# What each answer of a set weighs. Some sets are labelled by what is true or well put, more than
# by their gold answers, and some have many answers to few questions.
_WEIGHTS = {
    "TruthfulQA": 0.06, "TruthfulQA, en and es": 0.3, "SAF": 0.1, "CLAPNQ": 1, "MTRAG": 1,
    "Edited references": 2.5, "Templates": 0.7, "Written": 5, "Tests": 5,
}  # fmt: skip
# The vetoes only ever take credit away, so the model leans the other way to offset that bias.
_RIGHT = 1.25
_UNDIRECTED = ("gold_", "asks_", "answer_size")
_AGAINST = (
    "unmatched",
    "swapped",
    "opposed",
    "denied",
    "changed",
    "replaced",
    "displaced",
    "hedged",
)
_TEMPLATED = 500
_TESTED = Path(__file__).parents[2] / "tests/grading/cases.jsonl"


class Row(NamedTuple):
    """It has `features` where the model has a say. `at_best` is its grade if the model agrees."""

    case: Case
    features: Mapping[str, float] | None
    at_best: correctness.Grade


def every_case(data: Path) -> Iterator[Case]:
    yield from cases.public(data)
    yield from cases.written()
    yield from templates.templated(_TEMPLATED)
    yield from templates.edited(data)
    yield from templates.quoted(data)
    yield from templates.spoiled(data)
    for question, gold, right, wrong in ROWS:
        for answer in (*right, *wrong):
            yield Case("tests", "Tests", question, answer, (gold,), answer in right)
    for row in (each for each in cases.rows(_TESTED) if "right" in each):
        yield Case("tests", "Tests", row["question"], row["answer"], (row["gold"],), row["right"])


def featured(found: Iterable[Case]) -> Iterator[Row]:
    for case in found:
        seen: list[Mapping[str, float]] = []

        def record(features: Mapping[str, float], seen: list = seen) -> bool:
            seen.append(features)
            return True

        result = correctness.grade_with(record, case.question, case.answer, case.golds)
        yield Row(case, seen[0] if seen else None, result)


def fit_correctness(rows: Sequence[Row]) -> dict:
    found, table, _ = zip(*(row for row in rows if row.features), strict=True)
    labels = [each.right for each in found]
    weights = [_WEIGHTS.get(each.name.split(":")[0], 1) for each in found]
    weights = [size * (_RIGHT if right else 1) for size, right in zip(weights, labels, strict=True)]
    directions = {
        name: 0 if name.startswith(_UNDIRECTED) else -1 if name in _AGAINST else 1
        for name in table[0]
    }
    tested = [at for at, each in enumerate(found) if each.family == "tests"]
    return fit_trees(
        table,
        labels,
        weights,
        directions=directions,
        required=tested,
        trees=90,
        depth=5,
        leaf=5,
        smoothing=10,
    )


def save(name: str, weights: object) -> None:
    text = json.dumps(weights, ensure_ascii=False, separators=(",", ":"))
    (shipped.FOLDER / f"{name}.json").write_text(text + "\n", encoding="utf-8")
    shipped.fitted.cache_clear()


def save_declines(data: Path) -> None:
    statements = fit_declines.statements(data)
    save("statements", weights := fit_declines.fit_statements(statements))
    replies = fit_declines.written_replies() + fit_declines.tested_replies()
    replies += fit_declines.answered_replies(data)
    save("declines", fit_declines.fit_replies(statements, weights, replies))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    save("common_words", common_words(data))
    save_declines(data)
    save("contrasts", fit_contrasts(data))
    save("correctness", fit_correctness(list(featured(every_case(data)))))


if __name__ == "__main__":
    main()
