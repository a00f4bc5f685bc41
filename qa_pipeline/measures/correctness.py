"""Whether an answer gives a gold answer, whatever surrounds it."""

from functools import lru_cache

from qa_pipeline.grading.correctness import Grade, grade
from qa_pipeline.measures.base import Case, Measure, Points, Score, Thresholds, Wording
from qa_pipeline.measures.f1 import NO_ANSWERABLE

# Repeats mostly give the same answer, and other measures build on this one.
_graded = lru_cache(maxsize=4096)(grade)


class Correctness(Measure):
    class Settings(Thresholds):
        """Answers that give a gold answer in any words."""

        margin: Points = 2.0

    name, version = "correctness", 3
    wording = Wording(
        title="Right answers",
        subject="right answers",
        question="Are answers right, in any words?",
        figure="{rate}% of the answers to {questions:,} answerable questions were right",
        effect="{}% of the answerable questions get a right answer ({})",
        absent=NO_ANSWERABLE,
    )
    questions = "answerable"
    grades_answers = counts_failures = reads_language = True

    def score(self, case: Case) -> Score | None:
        return correctness_of(case) if case.item.answerable else None


def correctness_of(case: Case) -> Score:
    if case.failed:
        return Score(0.0)
    found = grade_of(case)
    return (
        Score(float(found.correct), found.reason) if found.checked else Score.unread(found.reason)
    )


def grade_of(case: Case) -> Grade:
    return _graded(case.item.question, case.answer, case.item.answers, passage=case.contexts)
