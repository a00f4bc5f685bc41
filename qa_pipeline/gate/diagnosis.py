"""What is said of the answers beside the rules: grades, length, and what broke the newly wrong."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from qa_pipeline.core.limits import TOLERANCE
from qa_pipeline.gate.criteria import Criterion, grader_name
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.records import Design, Grades, LengthShift, NewlyWrong
from qa_pipeline.golden.manifest import MODEL_WRITTEN
from qa_pipeline.grading.passages import HELD
from qa_pipeline.measures import retrieval
from qa_pipeline.measures.f1 import WRONG_BELOW_F1
from qa_pipeline.measures.metrics import Mask, equals, flags, numbers
from qa_pipeline.measures.wrong_answers import WrongAnswers

Cause = Literal["retrieval", "reader", "unknown", "failed"]

# The share of a gold answer whose loss is more than another choice of words.
_LOST = 0.25


def grades_of(side: Questions, criteria: Mapping[str, Criterion], design: Design) -> Grades | None:
    """None where no question of the sample is labelled."""
    if not (among := side.sample & ~side.unlabelled).any():
        return None
    scores, graded = side.scores, side.values(criteria[grader_name(design.measures)])
    answerable, abstained = flags(scores, "answerable"), equals(scores, "outcome", "abstained")
    answered = equals(scores, "outcome", "answered")
    ungraded = answered & answerable & np.isnan(graded)
    # The grader may find a decline in a reply that came as an answer.
    spared = criteria.get(WrongAnswers.name) if design.measures.answer == "correctness" else None
    declined = abstained | (side.values(spared) == 1 if spared else False)
    right = np.where(answerable, graded >= WRONG_BELOW_F1, declined)
    rows = {
        "right": right,
        "wrong": answered & ~(right | declined | ungraded),
        "declined": declined & ~(right | ungraded),
        "failed": ~(answered | abstained),
        "ungraded": ungraded,
    }
    shares = {key: side.mean(own)[among] for key, own in rows.items()}
    weights = side.weights[among]
    return Grades(**{key: 100 * np.average(own, weights=weights) for key, own in shares.items()})


def model_written(side: Questions) -> int:
    tags = side.scores["tags"].iloc[side.first]
    return int(tags.str.contains(f'"{MODEL_WRITTEN}"', regex=False).sum())


def length_shift(pairs: Pairs, f1: Criterion) -> LengthShift | None:
    now, before = (side.mean(numbers(side.scores, "answer_words")) for side in pairs.sides)
    if not (both := pairs.candidate.covered(f1) & ~np.isnan(now + before)).any():
        return None
    moved = np.subtract(*(side.totals(f1).means for side in pairs.sides))
    return LengthShift(
        questions=int(both.sum()),
        candidate_words=now[both].mean(),
        baseline_words=before[both].mean(),
        f1_difference=100 * moved[both].mean(),
    )


def causes(pairs: Pairs, criteria: Mapping[str, Criterion], design: Design) -> dict[Cause, Mask]:
    """The sample's newly wrong questions, by cause. Empty where retrieval was not measured.

    A reader that was given the same texts as before is at fault, whatever they hold.
    """
    own, sides = pairs.candidate, pairs.sides
    if (criterion := criteria.get(retrieval.NAME)) is None:
        return {}
    found, found_before = (side.totals(criterion).means for side in sides)
    if np.isnan(found).all():
        return {}
    now, before = (side.overall(criteria, design).means for side in sides)
    wrong = own.sample & (now < WRONG_BELOW_F1) & (before >= WRONG_BELOW_F1)
    failed = own.mean(equals(own.scores, "outcome", "error")) > 0.5

    held, held_before = (side.mean(numbers(side.scores, retrieval.ANSWER_HELD)) for side in sides)
    texts, texts_before = (side.texts(retrieval.TEXTS_KEY) for side in sides)
    # The right document may come back as a chunk that lacks the answer.
    lost = held_before - held >= _LOST
    # Where some of the labelled evidence is gone, the rest may still give the answer.
    lost |= (found < found_before - TOLERANCE) & ((found == 0) | ~(held >= HELD))
    # With no text to look at, the labels are all that can be gone by.
    kept = (held >= HELD) | (np.isnan(held) & (found > 0) & (texts == ""))
    reader = ~own.answerable | ((texts == texts_before) & (texts != "")) | (kept & ~lost)
    rest = wrong & ~failed
    return {
        "retrieval": rest & ~reader & lost,
        "reader": rest & reader,
        "unknown": rest & ~reader & ~lost,
        "failed": wrong & failed,
    }


def newly_wrong(
    pairs: Pairs, criteria: Mapping[str, Criterion], design: Design
) -> NewlyWrong | None:
    found = causes(pairs, criteria, design)
    return NewlyWrong(**{name: int(own.sum()) for name, own in found.items()}) if found else None


def causes_sentence(found: NewlyWrong | None) -> str | None:
    if found is None or not (total := sum(dict(found).values())):
        return None
    parts = {
        "down to retrieval (the evidence was not found)": found.retrieval,
        "down to the reader (it had the evidence)": found.reader,
        "down to failed requests": found.failed,
        "of unknown cause (the evidence was recognised on neither side)": found.unknown,
    }
    said = (f"{n:,} {'is' if n == 1 else 'are'} {words}" for words, n in parts.items() if n)
    return f"Of {total:,} newly wrong answer{'s' * (total > 1)}, {', and '.join(said)}"
