"""Whether an answer says only what its context says. Abstentions and failures are not answers."""

from collections.abc import Collection
from typing import Literal

from qa_pipeline.grading.groundedness import groundedness
from qa_pipeline.grading.words import shortened
from qa_pipeline.measures.base import (
    UNCHECKED,
    Case,
    Feature,
    Measure,
    Score,
    Situation,
    Thresholds,
    Wording,
)

MARGIN = 5.0
NO_VERDICT = "the judge gave no verdict"
_CLAIMS_SHOWN = 5


class Groundedness(Measure):
    class Settings(Thresholds):
        """Answers that keep to their context. Sentences have a margin of 5 unless set."""

        checker: Literal["builtin", "nli"] | None = None
        """Unset, it is `nli` if there is a `groundedness` section, and otherwise `builtin`."""

    name, version = "groundedness", 6
    wording = Wording(
        title="Groundedness",
        question="Do answers keep to their passages?",
        figure="{rate}% of answers were supported ({failed:,} of {replies:,} were not)",
        effect="{}% of the answers say only what their sources say ({})",
        faults="Unsupported answers",
        absent="not available: the candidate gave no answers to check",
        needs="`retrieved` with its texts",
    )
    reads_language = True

    def __init__(self, settings: Thresholds, gate: Situation) -> None:
        super().__init__(settings, gate)
        self.asks_model = "support" in gate.tasks
        if self.margin is None and (gate.sentences or not self.asks_model):
            self.margin = MARGIN
        elif self.margin == 100 and self.floor is not None:
            self.margin = None  # It allows any fall, so the floor stands alone.
        if self.asks_model:
            self.task, self.blocks_on_fall = "support", settings.margin is not None
            self.version = 5

    def applies(self, has: Collection[Feature]) -> bool:
        asked_for = self.asks_model or self.settings.is_set
        return asked_for or self.gate.sentences or "unlabelled" in has

    def score(self, case: Case) -> Score | None:
        return support_of(case, self.task)


def support_of(case: Case, task: str | None) -> Score | None:
    """By the checker of this task, or with none by the built-in check."""
    if case.answer is None:
        return None
    if case.retrieved == ():
        return Score(0.0, "answers, though nothing was retrieved")
    if not case.contexts:
        return UNCHECKED
    if task is None:
        found = groundedness(case.answer, case.contexts, question=case.item.question)
        if not found.checked:
            return Score.unread(found.reason)
        return Score(0.0, found.reason) if found.unsupported else Score(1.0)
    if (said := case.judgements.get(task)) is None:
        return None
    if said.verdict != "no":
        return Score(1.0) if said.verdict == "yes" else Score(None, NO_VERDICT)
    claims = [f'the context does not say "{shortened(each)}"' for each in said.unsupported]
    reasons = [*(claims[:_CLAIMS_SHOWN] or ["not supported by its evidence"]), said.reason]
    return Score(0.0, "; ".join(filter(None, reasons)))
