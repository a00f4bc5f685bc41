"""Declining: the questions that have no answer, and those that nobody has labelled."""

from collections.abc import Collection

from qa_pipeline.measures.base import Case, Feature, Measure, Points, Score, Thresholds, Wording


class AbstentionRecall(Measure):
    class Settings(Thresholds):
        """Unanswerable questions that are declined."""

        margin: Points = 3.0

    name = "abstention_recall"
    wording = Wording(
        title="Abstention recall",
        noun="abstention recall",
        subject="declining",
        question="Does it decline when there is no answer?",
        figure="{rate}% of {questions:,} unanswerable questions were declined",
        effect="it declines {}% of the questions that have no answer ({})",
        absent="not available: the sample has no unanswerable questions",
    )
    questions = "unanswerable"
    counts_failures = blocks_on_fall = True

    def score(self, case: Case) -> Score | None:
        return Score(float(case.abstained)) if case.item.unanswerable else None


class AbstentionRate(Measure):
    """With no labels, neither more declines nor fewer are known to be better."""

    class Settings(Thresholds):
        """Unlabelled questions that are declined. The margin holds both ways."""

        margin: Points = 5.0

    name = "abstention_rate"
    wording = Wording(
        title="Questions declined",
        noun="the share declined",
        subject="how often it declines",
        question="Does it decline about as often as before?",
        figure="{rate}% of {questions:,} unlabelled questions were declined",
        effect="it declines {}% of the questions ({})",
        absent="not available: no unlabelled question got a valid reply",
    )
    questions = "unlabelled"
    two_sided = True

    def applies(self, has: Collection[Feature]) -> bool:
        return "unlabelled" in has

    def score(self, case: Case) -> Score | None:
        if case.failed or not case.item.unlabelled:
            return None
        return Score(float(case.abstained))
