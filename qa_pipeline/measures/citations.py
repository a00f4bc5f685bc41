"""Whether an answer cites, and what it cites was retrieved.

With no word of what was retrieved, a source is looked for in the corpus and the passage.
"""

import re
from collections.abc import Collection, Mapping

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.errors import first_few
from qa_pipeline.core.limits import exceeds
from qa_pipeline.grading.citations import names_one_of, was_retrieved
from qa_pipeline.measures.base import (
    UNCHECKED,
    Case,
    Feature,
    Figure,
    Finding,
    Measure,
    Points,
    Rate,
    Score,
    Span,
    Thresholds,
    Wording,
)

_CITING = {"citing": 100.0}


class Citations(Measure):
    class Settings(Thresholds):
        """Answers that cite, and cite only what was retrieved."""

        margin: Points = 5.0

    name, version = "citations", 2
    wording = Wording(
        title="Answers with sound citations",
        question="Do answers cite, and only what was found?",
        figure="{rate}% of {replies:,} answers cited, and only what was retrieved",
        effect="{}% of the answers cite a source that was found ({})",
        faults="Citations missing or invented",
        absent="not available: the candidate gave no answers",
    )
    figures: Mapping[str, Figure] = {"citing": Figure()}

    def applies(self, has: Collection[Feature]) -> bool:
        return "cites" in has or self.floor is not None

    def skipped(self, has: Collection[Feature]) -> str | None:
        idle = "baseline_never_cites" in has and self.floor is None
        return "the baseline does not cite" if idle else None

    def score(self, case: Case) -> Score | None:
        if case.answer is None:
            return None
        if not (sources := {source: _exists(source, case) for source in case.cited}):
            return Score(0.0, "cites nothing", {"citing": 0.0})
        if invented := [source for source, exists in sources.items() if exists is False]:
            reports = case.retrieved is not None
            fault = "was not retrieved" if reports else "the golden set does not have"
            return Score(0.0, f"cites what {fault}: {first_few(invented)}", _CITING)
        return Score(1.0, "", _CITING) if all(sources.values()) else UNCHECKED

    def amend(self, finding: Finding, candidate: Rate, baseline: Rate | None) -> Finding:
        """A baseline whose names for its sources match nothing scores 0, and so shows no fall."""
        now, before = candidate.figures["citing"], baseline and baseline.figures["citing"]
        if finding.status != "pass" or not (baseline and before and now is not None):
            return finding
        if 2 * (baseline.mean or 0) >= before:
            return finding
        unknown = "most of the baseline's sources match nothing that is known"
        if exceeds(before - now, self.margin or 0):
            fell = f"answers that cite fell from {before:.1f}% to {now:.1f}%, and {unknown}"
            fix = "have it report `retrieved`, or set `citations: off` under rules"
            return Finding("inconclusive", f"{fell}; {fix}", finding.figures)
        return finding if candidate.mean else Finding("skipped", unknown, finding.figures)

    def marks(self, case: Case, reason: str) -> tuple[Span, ...]:
        """Where an invented source stands in brackets, and not as a figure or a word."""
        patterns = (
            rf"(?<![\w.]){re.escape(source)}(?=[\])】]|[,;][^\[\]]*\])"
            for source in dict.fromkeys(case.cited)
            if _exists(source, case) is False
        )
        found = (match for each in patterns for match in re.finditer(each, case.answer or ""))
        return tuple(sorted(match.span() for match in found))


def _exists(source: str, case: Case) -> bool | None:
    """None where nothing can tell."""
    if case.retrieved is not None:
        return was_retrieved(source, case.retrieved)
    item, in_corpus = case.item, case.cited_in_corpus.get(source)
    if in_corpus or names_one_of(source, (item.title, *item.relevant_ids)):
        return True
    if not item.passage or case.passage_unused:
        return in_corpus
    # A passage may be several joined, which a number counts.
    parts = [Retrieved(text=line) for line in item.passage.splitlines() if line.strip()]
    return was_retrieved(source, parts)
