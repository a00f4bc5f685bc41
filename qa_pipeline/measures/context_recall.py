"""Whether the retrieved text holds the answer. A scrap of the right document does not."""

from qa_pipeline.grading.passages import HELD, answer_held, covers
from qa_pipeline.measures.base import UNCHECKED, Case, Points, Score, Thresholds, Wording
from qa_pipeline.measures.retrieval import OfRetrieval


class ContextRecall(OfRetrieval):
    class Settings(Thresholds):
        """Questions whose retrieved text holds a gold answer, or else the reference contexts."""

        margin: Points = 3.0

    name, version = "context_recall", 3
    wording = Wording(
        title="Answer in the retrieved text",
        noun="context recall",
        subject="the retrieved text",
        question="Does the text that it finds still hold the answer?",
        figure="the retrieved text held the evidence for {rate}% of {questions:,} questions",
        effect="{}% of the searches bring back the answer ({})",
        faults="Answer not in the retrieved text",
        absent="not available: it takes the retrieved text, and gold answers or reference contexts",
        needs="`retrieved` with its texts",
    )

    def score(self, case: Case) -> Score | None:
        item = case.item
        has_answer = answer_held((), item.answers, item.question) is not None
        has_evidence = has_answer or item.reference_contexts
        if item.group == "injection" or case.given_passage or not has_evidence:
            return None
        if case.hides("text"):
            return UNCHECKED
        texts = tuple(each.text for each in case.retrieved or ())
        # A reference context may be far longer than what is needed, so a gold answer comes first.
        if has_answer:
            held = (answer_held(texts, item.answers, item.question) or 0) >= HELD
            return Score(1.0) if held else Score(0.0, "the retrieved text holds no gold answer")
        count = sum(covers(texts, each) for each in item.reference_contexts)
        share = count / len(item.reference_contexts)
        return Score(share, "" if share == 1 else "the retrieved text lacks a reference context")
