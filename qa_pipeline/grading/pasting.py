"""Whether an answer hands over a passage and leaves the reader to find the answer."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.tokens import Text, Token
from qa_pipeline.grading.words import content_stems, words
from qa_pipeline.grading.yes_no import stated

_SHINGLE = 3
_COPIED_SHARE = 0.8
_LONGEST_QUOTED_SENTENCE = 80
_SPARE_SENTENCES = 3
_SHORT_PASSAGE_STEMS = 20
# The share of the question's words below which a sentence is about something else.
_OFF_TOPIC = 0.3
_NEARER = 0.15
# In words.
_SENTENCE_WORDS, _LONG, _VERY_LONG = 4, 80, 110
_SMALL_TALK = frozenset(
    {"i", "me", "my", "let", "thank", "thanks", "please", "sorry", "question", "questions"}
    | {"asking", "happy", "glad", "hope", "welcome", "here", "understand", "answer", "reaching"}
)


def pastes(answer: str, passage: str, gold_answers: Sequence[str]) -> bool:
    """Whether `answer` copies all of `passage`, or much of it that no gold answer needs."""
    if answer.isascii() and answer.count(" ") < 2 * _SHINGLE - 1:
        return False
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
    if any(_is_the_answer(stems, gold) for gold in golds):
        return False
    if size >= 0.9 * sum(len(own) for _, own in parts):
        return True
    needed = set().union(*golds)
    spare = [
        count
        for (_, count), own in zip(copied, stems, strict=True)
        if 2 * len(own & needed) < min(len(own), len(needed))
    ]
    return len(spare) >= _SPARE_SENTENCES and 3 * sum(spare) > len(written)


def _is_the_answer(copied: list[set[str]], gold: set[str]) -> bool:
    """Whether the gold answer is these sentences: nearly word for word, or by half if few."""
    everything = set().union(*copied)
    if len(everything) <= _SHORT_PASSAGE_STEMS:
        return all(2 * len(own & gold) >= len(own) for own in copied)
    return len(everything & gold) >= 0.9 * len(everything)


@lru_cache(maxsize=256)
def _sentences(passage: str) -> list[tuple[str, set[tuple[str, ...]]]]:
    found = ((text, _shingles(words(text))) for text in sentences(passage))
    return [(text, shingles) for text, shingles in found if shingles]


def _shingles(folded: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(folded[start:] for start in range(_SHINGLE)), strict=False))


def reads_like_a_passage(answer: Text, gold: Text, question: Question) -> bool:
    """Whether `gold` is buried in other matter. A reply gets to the point, and a page does not."""
    if not answer.tokens or answer.tokens[-1].sentence < 2 or not question.keys:
        return False
    # A bare yes or no is implied where the answer speaks of the question.
    wanted = question.keys if stated(gold) is not None else gold.keys - question.keys or gold.keys
    found = {answer.tokens[at].sentence for key in wanted for at in answer.places.get(key, ())}
    parts = [list(tokens) for _, tokens in groupby(answer.tokens, lambda each: each.sentence)]
    told = [tokens for tokens in parts if tokens[0].sentence in found or _expounds(tokens)]
    if len(told) < 3 or not found or stated(answer) is not None:
        return False
    keys = [{each.key for each in tokens if each.key} for tokens in told]
    asked = [len(own & question.keys) / len(question.keys) for own in keys]
    aside = sum(
        not own & (gold.keys | question.keys) and tokens[0].word not in lexicon.PRONOUNS
        for tokens, own in zip(told, keys, strict=True)
        if len(tokens) >= _SENTENCE_WORDS
    )
    opens_with_it = told[0][0].sentence in found and 4 * len(keys[0] & wanted) >= len(wanted)
    if aside >= _SPARE_SENTENCES + opens_with_it and 5 * aside >= 3 * len(told):
        return True
    if opens_with_it:
        return False
    size = sum(map(len, told)) - len(gold.tokens)
    point = max(range(len(told)), key=lambda at: len(keys[at] & wanted))
    is_late = asked[point] >= asked[0] + _NEARER and (asked[0] < _OFF_TOPIC or size > _LONG)
    return is_late or (size > _VERY_LONG and asked[0] < _OFF_TOPIC + _NEARER)


def _expounds(tokens: list[Token]) -> bool:
    """False for small talk, a heading, or a list's short line."""
    return len(tokens) >= _SENTENCE_WORDS and not any(each.word in _SMALL_TALK for each in tokens)
