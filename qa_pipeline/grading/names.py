"""Whether two forms of a name are one name."""

import re
from collections.abc import Iterator
from itertools import groupby

from rapidfuzz.distance import OSA

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, Token

_FEMININE_ENDINGS = ("a", "e", "ne", "na", "le", "la", "ia", "ine")
_NAME_GAP = re.compile(r"\.?[\s-]*[\"“”']?\s*")


def is_name(gold: Text) -> bool:
    """Whether every word is capitalised, and they are not a list."""
    return all(
        token.capital or token.word in ("the", "de", "van", "von", "da", "di", "del", "bin", "al")
        for token in gold.tokens
    ) and all(_NAME_GAP.fullmatch(token.gap) for token in gold.tokens)


def forms_of_name(
    wanted: list[Token], places: list[list[int]], answer: Text, question: Question
) -> Iterator[tuple[int, int]]:
    """A shorter, longer or misspelt form of a name, but not another name with a word of it."""
    names = [token for token in wanted if token.word not in lexicon.TITLES] or wanted
    # "John Smith III" is John Smith, but "Edward VII" is not any Edward.
    if len(names) > 2 and names[-1].figure and question.asks == "who":
        names.pop()
    for start, end in sorted({_name_around(answer, at) for each in places for at in each}):
        written = [
            token
            for token in answer.tokens[start:end]
            if token.key and token.word not in lexicon.TITLES
        ]
        if written and _same_name(names, written, question):
            yield start, end


def _name_around(answer: Text, at: int) -> tuple[int, int]:
    tokens = answer.tokens
    # In an answer without capitals, any word may be part of the name.
    uncased = not tokens[at].capital

    def joins(index: int, gap: str) -> bool:
        token = tokens[index]
        return bool(token.key and (token.capital or uncased) and _NAME_GAP.fullmatch(gap))

    def continues(index: int) -> bool:
        return tokens[index].gap != "\n" or len(tokens[index - 1].word) == 1

    start, end = at, at + 1
    while start > max(0, at - 6) and continues(start) and joins(start - 1, tokens[start].gap):
        start -= 1
    while end < min(len(tokens), at + 6) and continues(end) and joins(end, tokens[end].gap):
        end += 1
    return start, end


def _same_name(names: list[Token], written: list[Token], question: Question) -> bool:
    said = [name for name in names if any(_spelt_alike(name, each) for each in written)]
    unsaid = [name for name in names if name not in said]
    if any(name.figure or name.word in lexicon.QUALIFIERS for name in unsaid):
        return False
    if not any(name.key not in question.keys and name.word not in lexicon.KINDS for name in said):
        return False
    others = [each for each in written if not any(_spelt_alike(name, each) for name in names)]
    if names[-1] in said:
        surname = next(at for at, each in enumerate(written) if _spelt_alike(names[-1], each))
        given = written[:surname]
        if any(_same_given_name(name, each) for name in names[:-1] for each in given):
            middle = [each for each in unsaid if each is not names[0]]
            return not middle or all(
                any(_same_given_name(name, each) for name in names) for each in given[1:]
            )
        return not given and not others and (written[0].capital or question.asks == "who")
    is_kind = all(name.word in lexicon.KINDS or name.key in question.keys for name in unsaid)
    return is_kind and not others


def _spelt_alike(name: Token, other: Token) -> bool:
    if name.key == other.key or other.word.rstrip("123456789") == name.word:
        return True
    if not name.figure and _sound(name.word) == _sound(other.word):
        return True
    shorter = min(len(name.word), len(other.word))
    if name.figure or shorter < 5 or name.word[0] != other.word[0] or _is_feminine(name, other):
        return False
    return OSA.distance(name.word, other.word) <= (1 if shorter < 9 else 2)


def _sound(word: str) -> str:
    return "".join(letter for letter, _ in groupby(word.replace("x", "ks").replace("ck", "k")))


def _is_feminine(name: Token, other: Token) -> bool:
    short, long = sorted((name.word, other.word), key=len)
    return long.removeprefix(short) in _FEMININE_ENDINGS or {short[-1], long[-1]} == {"a", "o"}


def _same_given_name(name: Token, other: Token) -> bool:
    """The same, an initial, or a short form: "Johnny" and "John"."""
    if _spelt_alike(name, other):
        return True
    short, long = sorted((name, other), key=lambda token: len(token.word))
    if len(short.word) == 1 or (short.text.isupper() and len(short.word) <= 3):
        return short.word[0] == long.word[0]
    if {f"{name.word}/{other.word}", f"{other.word}/{name.word}"} & lexicon.NICKNAMES:
        return True
    return long.word.startswith(short.word.rstrip("ey")) and not _is_feminine(name, other)
