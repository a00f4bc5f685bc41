"""The measures that ask the judge: whether an answer is right, and whether it is supported."""

from collections.abc import Collection, Mapping

from pydantic import Field

from qa_pipeline.core.limits import exceeds
from qa_pipeline.grading.passages import pastes
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.base import (
    Case,
    Feature,
    Figure,
    Finding,
    Measure,
    Rate,
    Score,
    Situation,
    Thresholds,
    Wording,
)
from qa_pipeline.measures.correctness import correctness_of
from qa_pipeline.measures.f1 import NO_ANSWERABLE
from qa_pipeline.measures.groundedness import NO_VERDICT, support_of

MARGIN = 2.0


class Judged(Measure):
    """A measure that asks the judge. Until that is validated, it can neither pass nor block."""

    asks_model = True
    # The run fills it in, from the judge's validation.
    figures: Mapping[str, Figure] = {"kappa": Figure()}

    def applies(self, has: Collection[Feature]) -> bool:
        return self.task in self.gate.tasks

    def amend(self, finding: Finding, candidate: Rate, baseline: Rate | None) -> Finding:
        doubt = doubt_about(candidate.figures["kappa"], self.gate.min_kappa)
        if doubt is None:
            return finding
        change, floor = finding.figures.get("difference"), self.floor
        fell = change is not None and self.margin is not None and exceeds(-change, self.margin)
        is_low = floor is not None and candidate.mean is not None and exceeds(floor, candidate.mean)
        # Where people grade the answers, they settle what the judge has seen.
        settled = self.gate.answer == reviewed.NAME and self.questions == "answerable"
        if settled or not (fell or is_low):
            return Finding("skipped", doubt, finding.figures)
        reason = f"{finding.reason}. But {doubt}, or set `{self.name}: off` under rules"
        return Finding("inconclusive", reason, finding.figures)


def doubt_about(kappa: float | None, needed: float) -> str | None:
    """Why a judge with this agreement may not decide."""
    if kappa is None:
        fix = "review 100 answers, or run `qa-pipeline judge validate LABELS`"
        return f"this judge has no stored validation; {fix}"
    if exceeds(needed, kappa):
        return f"this judge's validated kappa is {kappa:.3f}, and blocking needs {needed:g}"
    return None


class JudgedAccuracy(Judged):
    """Where the judge was not asked, `correctness` says."""

    class Settings(Thresholds):
        """Answers that the judge grades as right. It has a margin of 2 unless set."""

        min_kappa: float = Field(default=0.6, ge=0, le=1, strict=True)
        """The agreement with your labels that a judge needs to block or decide."""

        def doubt(self, kappa: float | None) -> str | None:
            """Why a judge with this agreement may not."""
            return doubt_about(kappa, self.min_kappa)

    settings: Settings
    name, version = "judged_accuracy", 5
    wording = Wording(
        title="Judged accuracy",
        noun="judged accuracy",
        question="Does a judge model find the answers right?",
        figure="{rate}% of the answers to {questions:,} answerable questions were judged right",
        effect="a judge finds {}% of the answers right ({})",
        absent=NO_ANSWERABLE,
    )
    questions = "answerable"
    task = "equivalence"
    counts_failures = True
    figures: Mapping[str, Figure] = {
        "accepted": Figure("Paraphrases the judge accepted", counted=True),
        **Judged.figures,
    }

    def __init__(self, settings: Thresholds, gate: Situation) -> None:
        super().__init__(settings, gate)
        self.margin = MARGIN if self.margin is None else self.margin

    def score(self, case: Case) -> Score | None:
        if not case.item.answerable:
            return None
        if (found := case.judgements.get("equivalence")) is None:
            return correctness_of(case)
        if found.verdict == "error":
            return Score(None, NO_VERDICT)
        right, passage = found.verdict == "yes", "\n\n".join(case.contexts)
        # The judge never sees the passage, so it cannot tell.
        if right and passage and pastes(found.answer, passage, case.item.answers):
            return Score(0.0, "pastes the passage", {"accepted": 0.0})
        grade = "right" if right else "declined" if found.declined else "wrong"
        reason = f"the judge grades it {grade}" + (f": {found.reason}" if found.reason else "")
        # An NLI judge has a reason only where the built-in grade settled it.
        settled = found.score is not None and found.reason
        return Score(float(right), settled or reason, {"accepted": float(right)})


class JudgedSupport(Judged):
    class Settings(Thresholds):
        """Answers that the judge finds supported. A `margin` or a `floor` turns it on."""

    name = "judged_support"
    wording = Wording(
        title="Judged support",
        noun="judged support",
        question="Does a judge model find the answers in their sources?",
        figure="{rate}% of answers were judged supported ({failed:,} of {replies:,} were not)",
        effect="a judge finds {}% of the answers in their sources ({})",
        faults="Answers that the judge finds unsupported",
        absent="not available: the candidate gave no answers to check",
        needs="`retrieved` with its texts",
    )
    task = "claims"

    def score(self, case: Case) -> Score | None:
        return support_of(case, self.task)
