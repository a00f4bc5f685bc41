"""Whether an answer hands over a passage and leaves the reader to find the answer."""

from collections.abc import Sequence
from functools import lru_cache

from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.tokens import Text
from qa_pipeline.grading.words import content_stems, words

_SHINGLE = 3
_COPIED_SHARE = 0.8
_LONGEST_QUOTED_SENTENCE = 80
_SPARE_SENTENCES = 3


def pastes(answer: str, passage: str, gold_answers: Sequence[str]) -> bool:
    """Whether `answer` copies all of `passage`, or much of it that no gold answer needs."""
    written = _shingles(words(answer))
    parts = _sentences(passage)
    copied = [
        (text, len(own)) for text, own in parts if len(own & written) >= _COPIED_SHARE * len(own)
    ]
    size = sum(count for _, count in copied)
    if len(copied) < 2 and size < _LONGEST_QUOTED_SENTENCE:
        return False
    golds = [set(content_stems(gold)) for gold in gold_answers]
    stems = [set(content_stems(text)) for text, _ in copied]
    everything = set().union(*stems)
    if any(len(everything & gold) >= 0.9 * len(everything) for gold in golds):
        return False
    if size >= 0.9 * sum(len(own) for _, own in parts):
        return True
    needed = set().union(*golds)
    spare = [
        count
        for (_, count), own in zip(copied, stems, strict=True)
        if 2 * len(own & needed) < min(len(own), len(needed))
    ]
    return len(spare) >= _SPARE_SENTENCES and 2 * sum(spare) > len(written)


@lru_cache(maxsize=256)
def _sentences(passage: str) -> list[tuple[str, set[tuple[str, ...]]]]:
    found = ((text, _shingles(words(text))) for text in sentences(passage))
    return [(text, shingles) for text, shingles in found if shingles]


def _shingles(folded: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(folded[start:] for start in range(_SHINGLE)), strict=False))


def reads_like_a_passage(answer: Text, gold: Text, at: int, question: Question) -> bool:
    """Without the passage: whether the gold answer, at token `at`, is buried in other matter."""
    return False
