"""Whether each statement that cites a source is supported by that source."""

from collections.abc import Collection

from qa_pipeline.grading.groundedness import citation_support
from qa_pipeline.measures.base import (
    UNCHECKED,
    Case,
    Feature,
    Measure,
    Points,
    Score,
    Thresholds,
    Wording,
)


class CitationSupport(Measure):
    """Another rule deals with answers that cite nothing, or what was not retrieved."""

    class Settings(Thresholds):
        """The share of an answer's cited statements that their own sources support."""

        margin: Points = 5.0

    name, version = "citation_support", 2
    wording = Wording(
        title="Statements that their source supports",
        noun="citation support",
        question="Do the cited sources say what answers say?",
        figure="{rate}% of the cited statements in {replies:,} answers were in their source",
        effect="{}% of the cited statements are in the source that they cite ({})",
        faults="Statements that their source does not support",
        absent="not available: the candidate cited nothing that it retrieved",
        needs="`retrieved` with its texts",
    )
    reads_language = True

    def applies(self, has: Collection[Feature]) -> bool:
        return ("cites" in has and "retrieves" in has) or self.floor is not None

    def skipped(self, has: Collection[Feature]) -> str | None:
        idle = "baseline_never_cites" in has and self.floor is None
        return "the baseline does not cite" if idle else None

    def score(self, case: Case) -> Score | None:
        if case.answer is None or not case.cited:
            return None
        if case.hides("text"):
            return UNCHECKED
        retrieved, question = case.retrieved or (), case.item.question
        found = citation_support(case.answer, case.cited, retrieved, question=question)
        if found is None:
            return None
        if not found.checked:
            return Score.unread(found.reason)
        return Score(found.score, found.reason if found.unsupported else "")
