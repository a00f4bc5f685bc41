"""Whether an answer gives a gold answer, whatever surrounds it."""

from collections.abc import Sequence
from functools import lru_cache

from qa_pipeline.grading.correctness import grade
from qa_pipeline.measures.base import Case, Score, Traits
from qa_pipeline.measures.f1 import NO_ANSWERABLE

_FAILED = Score(0.0)


class Correctness:
    name, title, version = "correctness", "Right answers", 1
    traits = Traits(
        questions="answerable",
        grades_answers=True,
        counts_failures=True,
        wording="{rate}% of the answers to {questions:,} answerable questions were right",
        absent=NO_ANSWERABLE,
    )

    def score(self, cases: Sequence[Case]) -> list[Score | None]:
        return [correctness_of(case) if case.item.answerable else None for case in cases]


def correctness_of(case: Case) -> Score:
    if case.failed:
        return _FAILED
    return _graded(case.item.question, case.answer, case.item.answers, "\n\n".join(case.contexts))


# Repeats mostly give the same answer, and other measures build on this one.
@lru_cache(maxsize=4096)
def _graded(question: str, answer: str | None, golds: tuple[str, ...], passage: str) -> Score:
    found = grade(question, answer, golds, passage=passage)
    return Score(float(found.correct), found.reason)
