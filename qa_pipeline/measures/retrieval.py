"""Whether the evidence for a question is among what was retrieved, and how it is ranked."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

from pydantic import Field

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.errors import first_few
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.items import Item
from qa_pipeline.grading.passages import HELD, answer_held, overlaps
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
    Thresholds,
    Wording,
)

NAME = "retrieval_recall"
# Columns that tell what broke: how much of a gold answer was retrieved, and a hash of the texts.
ANSWER_HELD, TEXTS_KEY = "answer_retrieved", "retrieved_key"
_GOLD = "a gold answer"


class Relevance(NamedTuple):
    """For each rank, the keys of `grades` that it holds. `sought` is empty where they are ids."""

    found: list[list[str]]
    grades: dict[str, int]
    sought: str = ""


class OfRetrieval(Measure):
    """A measure of what a system found. A failed request has found nothing."""

    version = 3
    counts_failures = True

    def applies(self, has: Collection[Feature]) -> bool:
        return "retrieves" in has or self.floor is not None

    def skipped(self, has: Collection[Feature]) -> str | None:
        """One policy may serve sets with passages and sets without."""
        if "retrieves" in has or "no_passage" in has:
            return None
        return "the questions come with their passages, and no side retrieves"

    def amend(self, finding: Finding, candidate: Rate, baseline: Rate | None) -> Finding:
        if finding.status != "pass" or candidate.mean or not baseline or baseline.mean:
            return finding
        reason = (
            "it cannot tell, as no evidence was recognised in what either side retrieved; give the "
            "questions relevant_ids or reference_contexts in the documents' own words"
        )
        return Finding("skipped", reason, finding.figures)


class RetrievalRecall(OfRetrieval):
    class Settings(Thresholds):
        """The share of the evidence that is retrieved."""

        margin: Points = 3.0
        k: int | None = Field(default=None, ge=1, le=1_000_000, strict=True)
        """Count only the first k passages."""

    settings: Settings
    name = NAME
    wording = Wording(
        title="Evidence retrieved",
        noun="retrieval recall",
        subject="retrieval",
        question="Does it find the passages with the answer?",
        figure="{rate}% of the evidence for {questions:,} questions was retrieved",
        effect="it finds {}% of the evidence ({})",
        faults="Evidence missed",
        absent="not available: it takes what was retrieved, and relevance labels or gold answers",
        needs="`retrieved`, with ids where the set has relevant_ids and otherwise with texts",
    )
    figures: Mapping[str, Figure] = {
        "mrr": Figure("MRR"),
        "ndcg": Figure("nDCG"),
        "by_ids": Figure(counted=True),
    }
    columns: Mapping[str, str] = {ANSWER_HELD: "float64", TEXTS_KEY: "string"}

    @property
    def options(self) -> dict[str, Any]:
        return {"k": self.settings.k} if self.settings.k else {}

    def score(self, case: Case) -> Score | None:
        item, retrieved = case.item, ranked(case.retrieved or ())
        if case.given_passage or (relevance := relevance_of(item, retrieved)) is None:
            return None
        (found, grades, sought), k = relevance, self.settings.k
        if case.hides("text" if sought else "id"):
            return UNCHECKED
        recall, mrr, ndcg = rank_scores(found, grades, k=k)
        details: dict[str, object] = {"mrr": 100 * mrr, "ndcg": 100 * ndcg, "by_ids": not sought}
        if not case.hides("text"):
            texts = tuple(each.text for each in retrieved)
            details[ANSWER_HELD] = answer_held(texts, item.answers, item.question)
            details[TEXTS_KEY] = text_digest("\0".join(sorted(texts)))[:16]
        if recall == 1:
            return Score(recall, "", details)
        where = f" among the first {k}" if k else ""
        if sought:
            return Score(recall, f"nothing retrieved{where} holds {sought}", details)
        missed = [key for key in grades if grades[key] and [key] not in found[:k]]
        return Score(recall, f"not retrieved{where}: {first_few(missed)}", details)

    def amend(self, finding: Finding, candidate: Rate, baseline: Rate | None) -> Finding:
        mrr, ndcg, by_ids = (candidate.figures[name] for name in self.figures)
        if mrr is None or by_ids is None:
            return finding
        never = by_ids and not mrr and baseline and not baseline.figures["mrr"]
        if finding.status == "pass" and never:
            reason = (
                "not judged, because neither side ever retrieved one of the set's relevant_ids; "
                "give them as the system names its documents, or have it name a chunk as "
                '"DOCUMENT#PART"'
            )
            return Finding("inconclusive", reason, finding.figures)
        if (finding := super().amend(finding, candidate, baseline)).status == "skipped":
            return finding
        reason = f"{finding.reason}. MRR is {mrr:.1f} and nDCG {ndcg:.1f}"
        if by_ids < candidate.questions:
            reason += (
                ". Without relevance labels, it is whether the retrieved text holds the question's "
                "own passage, or else a gold answer"
            )
        return finding._replace(reason=reason)


def relevance_of(item: Item, retrieved: Sequence[Retrieved]) -> Relevance | None:
    """By the best labels that the item has."""
    if item.group == "injection":
        return None
    grades = dict(zip(item.relevant_ids, item.relevance or repeat(1), strict=False))
    if any(grade > 0 for grade in grades.values()):
        # A label for a whole document is met by any of its parts, such as "handbook.pdf#page=4".
        found = [[e.id if e.id in grades else e.id.partition("#")[0]] for e in retrieved]
        return Relevance(found, grades)
    own = (item.passage,) if item.passage and item.answerable else ()
    if contexts := item.reference_contexts or own:
        found = [[text for text in contexts if overlaps(each.text, text)] for each in retrieved]
        return Relevance(found, dict.fromkeys(contexts, 1), "the question's own passage")
    if answer_held((), item.answers, item.question) is None:
        return None
    # Only the first that holds it counts, so the rest are not read.
    held = (answer_held((each.text,), item.answers, item.question) or 0 for each in retrieved)
    first = next((rank for rank, share in enumerate(held) if share >= HELD), None)
    found = [[_GOLD] * (rank == first) for rank in range(len(retrieved))]
    return Relevance(found, {_GOLD: 1}, _GOLD)


def ranked(retrieved: Sequence[Retrieved]) -> list[Retrieved]:
    """By falling score, and ties by falling id, as trec_eval has it.

    The order given stands where there are no scores, or where they rise, as distances do.
    """
    scores = [each.score for each in retrieved if each.score is not None]
    rising = len(set(scores)) > 1 and all(a <= b for a, b in pairwise(scores))
    if len(scores) < len(retrieved) or rising:
        return list(retrieved)
    return sorted(retrieved, key=lambda each: (each.score, each.id), reverse=True)


def rank_scores(
    found: Sequence[Collection[str]], grades: Mapping[str, int], *, k: int | None = None
) -> tuple[float, float, float]:
    """Recall, reciprocal rank and nDCG. Each key of `grades` counts at its first rank in `found`.

    With no `k` the whole list counts, and is set against an ideal one of its length. The
    reciprocal rank is always the whole list's.
    """
    wanted = {key: grade for key, grade in grades.items() if grade > 0}
    first = next((rank for rank, keys in enumerate(found, 1) if wanted.keys() & set(keys)), 0)
    if not first:
        return 0.0, 0.0, 0.0
    left, gain = dict(wanted), 0.0
    for rank, keys in enumerate(found[:k], 1):
        if new := [left.pop(key) for key in keys if key in left]:
            gain += max(new) / math.log2(rank + 1)
    best = sorted(wanted.values(), reverse=True)[: k or len(found)]
    ideal = sum(grade / math.log2(rank + 1) for rank, grade in enumerate(best, 1))
    return 1 - len(left) / len(wanted), 1 / first, gain / ideal
