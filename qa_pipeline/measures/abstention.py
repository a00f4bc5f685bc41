"""Declining the questions that have no answer."""

from collections.abc import Sequence

from qa_pipeline.measures.base import Case, Score, Traits

_SCORES = {True: Score(1.0), False: Score(0.0)}


class AbstentionRecall:
    name, title, version = "abstention_recall", "Abstention recall", 1
    traits = Traits(
        questions="unanswerable",
        blocks_on="difference",
        counts_failures=True,
        noun="abstention recall",
        wording="{rate}% of {questions:,} unanswerable questions were declined",
        absent="not available: the sample has no unanswerable questions",
    )

    def score(self, cases: Sequence[Case]) -> list[Score | None]:
        return [
            None if case.item.answerable else _SCORES[case.reply.outcome == "abstained"]
            for case in cases
        ]
