"""Whether a question gets an answer that is wrong, which costs more than a decline."""

from pydantic import field_validator

from qa_pipeline.measures import reviewed
from qa_pipeline.measures.base import Case, Measure, Points, Score, Situation, Thresholds, Wording
from qa_pipeline.measures.correctness import Correctness, grade_of
from qa_pipeline.measures.f1 import F1, WRONG_BELOW_F1, overlap_of
from qa_pipeline.measures.judged import JudgedAccuracy


class WrongAnswers(Measure):
    """A reply scores 1 where all is well, as with any measure. The rule gives the other share."""

    class Settings(Thresholds):
        """Questions that get a wrong answer, which a decline is not. The margin is for a rise."""

        margin: Points = 2.0

        @field_validator("floor")
        @classmethod
        def _has_no_floor(cls, floor: float | None) -> None:
            if floor is not None:
                raise ValueError("fewer wrong answers are better; set a floor on correctness")

    name, version = "wrong_answers", 3
    wording = Wording(
        title="Questions with no wrong answer",
        noun="the share with no wrong answer",
        subject="wrong answers",
        question="Does it decline rather than answer wrongly?",
        figure="{failed:,} of {replies:,} replies were wrong answers",
        effect="{}% of the questions get a wrong answer ({})",
        faults="Wrong answers",
        absent="not available: no labelled question got a valid reply",
    )
    counts_faults = reads_language = True

    def __init__(self, settings: Thresholds, gate: Situation) -> None:
        super().__init__(settings, gate)
        self._by_overlap = gate.answer == F1.name
        self.task = JudgedAccuracy.task if gate.answer == JudgedAccuracy.name else None

    @property
    def options(self) -> dict[str, bool]:
        return {"by_overlap": self._by_overlap, "reviewed": self.gate.answer == reviewed.NAME}

    def score(self, case: Case) -> Score | None:
        item = case.item
        if case.failed or item.unlabelled or item.twin_of or item.group in ("hard", "injection"):
            return None
        if case.answer is None:
            return Score(1.0)
        # Where people's labels decide, they overrule the grader here too.
        label = reviewed.label_of(case) if self.gate.answer == reviewed.NAME else None
        if label and label.value is not None:
            return Score(label.value, label.reason)
        # So does a judge that decides.
        if self.task and (judged := case.judgements.get(self.task)):
            if judged.verdict == "yes" or judged.declined:
                return Score(1.0)
            return Score(0.0, judged.reason) if judged.verdict == "no" else None
        if self._by_overlap and overlap_of(case)[1] < WRONG_BELOW_F1:
            return Score(0.0)
        # Spans that overlap are graded too, as F1 takes 25 for 2.5, and "not safe" is half "safe".
        if (found := grade_of(case)).checked or self._by_overlap:
            return Score(0.0, found.reason) if found.checked and found.wrong else Score(1.0)
        # A judge or a review that decides has read what the grader cannot.
        return Score.unread(found.reason) if self.gate.answer == Correctness.name else None
