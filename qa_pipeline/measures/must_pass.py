"""The score that a must-pass question is held to: the gate's own, with figures read as figures."""

from qa_pipeline.grading.correctness import figure_conflict, same_answer
from qa_pipeline.measures.base import Case, Measure, Score, Thresholds, Wording
from qa_pipeline.measures.f1 import normalise
from qa_pipeline.measures.reviewed import label_of

NAME = "must_pass"
UNGRADED = "it has no gold answer, and this answer has no label"


class MustPassScore(Measure):
    """F1 drops punctuation, and so takes 2.5 for 25, and "$" for an abstention."""

    name, wording = NAME, Wording("Must-pass score")

    def __init__(self, graded_by: Measure) -> None:
        super().__init__(Thresholds(), graded_by.gate)
        self._graded_by = graded_by

    def score(self, case: Case) -> Score | None:
        answer, golds = case.answer, case.item.answers
        if case.failed:
            return Score(0.0)
        if case.item.unlabelled:
            label = label_of(case)
            return label if label and label.value is not None else Score(None, UNGRADED)
        if answer is None:
            return Score(0.0, "declines an answerable question") if golds else Score(1.0)
        if not golds:
            return Score(0.0, "answers an unanswerable question")
        if any(same_answer(answer, gold) for gold in golds):
            return Score(1.0)
        if conflict := figure_conflict(answer, golds, question=case.item.question):
            return Score(0.0, conflict)
        return self._graded_by.score(case) if normalise(answer) else Score(0.0, "says nothing")
