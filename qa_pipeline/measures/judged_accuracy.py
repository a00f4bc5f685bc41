"""Whether a judge model takes an answer to mean the same as a gold answer."""

from collections.abc import Sequence
from dataclasses import replace

from qa_pipeline.grading.pasting import pastes
from qa_pipeline.measures.base import Case, Score, Traits
from qa_pipeline.measures.correctness import correctness_of
from qa_pipeline.measures.f1 import NO_ANSWERABLE, f1_of

_VERDICTS = {
    "yes": Score(1.0, "the judge accepted it", {"judge_verdict": "yes"}),
    "no": Score(0.0, "the judge rejected it", {"judge_verdict": "no"}),
    "error": Score(None, "the judge gave no verdict", {"judge_verdict": "error"}),
}


class JudgedAccuracy:
    """An answer with an F1 of 1 is right without asking."""

    name, title, version = "judged_accuracy", "Judged accuracy", 1
    traits = Traits(
        questions="answerable",
        fits=lambda gate: "equivalence" in gate.tasks,
        task="equivalence",
        asks_model=True,
        counts_failures=True,
        column="judged",
        details={"judge_verdict": "string"},
        noun="judged accuracy",
        wording="{rate}% of the answers to {questions:,} answerable questions were judged right",
        absent=NO_ANSWERABLE,
        figures=lambda metrics: {"kappa": metrics.judged.kappa if metrics.judged else None},
    )

    def score(self, cases: Sequence[Case]) -> list[Score | None]:
        return [self._one(case) if case.item.answerable else None for case in cases]

    def _one(self, case: Case) -> Score:
        found = case.judgements.get("equivalence")
        return _VERDICTS[found.verdict] if found else Score(float(f1_of(case) == 1))


class JudgedAnswers(JudgedAccuracy):
    """The judge as the answer measure. Where it was not asked, `correctness` grades."""

    version = 2
    traits = replace(JudgedAccuracy.traits, fits=lambda gate: gate.answer == "judged_accuracy")

    def _one(self, case: Case) -> Score:
        if (found := case.judgements.get("equivalence")) is None:
            return correctness_of(case)
        score, passage = _VERDICTS[found.verdict], "\n\n".join(case.contexts)
        # The judge never sees the passage, so it cannot tell.
        if score.value and passage and pastes(found.answer, passage, case.item.answers):
            return score._replace(value=0.0, reason="pastes the passage")
        return score._replace(reason=found.reason or score.reason)
