"""What people said of an answer. Only some answers have a label; gate/review.py allows for that."""

from collections.abc import Collection

from qa_pipeline.measures.base import Case, Feature, Measure, Points, Score, Thresholds, Wording
from qa_pipeline.measures.labels import REVIEW, label_key

NAME = "reviewed_accuracy"
# The columns that hold the review for which alone an answer was labelled, and why it has no label.
DRAWN_BY, UNSETTLED = "label_review", "label_unsettled"
# And the key of its label, which a question that stands twice in a set shares.
KEY = "label_key"
_VALUES = {"yes": 1.0, "no": 0.0, "error": None}


class ReviewedAccuracy(Measure):
    class Settings(Thresholds):
        """Answers that people call right."""

        margin: Points = 2.0

    name = NAME
    wording = Wording(
        title="Right answers, by review",
        noun="the share of right answers",
        subject="the answers that changed",
        question="Do people find the changed answers right?",
    )
    task = REVIEW
    sampled = counts_failures = True
    columns = dict.fromkeys((DRAWN_BY, UNSETTLED, KEY), "string")

    def applies(self, has: Collection[Feature]) -> bool:
        return self.gate.answer == NAME or "unlabelled" in has

    def score(self, case: Case) -> Score | None:
        return label_of(case)


def label_of(case: Case) -> Score | None:
    """A request that failed is wrong, and nobody is asked about it."""
    if case.failed:
        return Score(0.0, "the request failed")
    if (found := case.judgements.get(REVIEW)) is None:
        return None
    unsettled = found.evidence if found.verdict == "error" else None
    key = label_key(case.item, case)
    details = {DRAWN_BY: found.checker_version, UNSETTLED: unsettled, KEY: key}
    return Score(_VALUES[found.verdict], found.reason, details)
