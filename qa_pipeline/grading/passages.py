"""Finding things in passages: a statement's source, a gold answer, and what an answer pasted.

A reply comes with many passages, and few of their lines matter. So a passage is only indexed by its
words, it is cut into lines if it shares some with what is sought, and only the best lines are read.
"""

import re
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property, lru_cache
from typing import NamedTuple

from qa_pipeline.grading.comparison import PHRASE_WORDS, terms_of
from qa_pipeline.grading.conflicts import rounds_to
from qa_pipeline.grading.languages import ENGLISH, Language, language_of
from qa_pipeline.grading.markup import as_lines, plain
from qa_pipeline.grading.reading import Text, Token, keys_of, read
from qa_pipeline.grading.words import content_stems, sentences, words

# The share of a gold answer from which a text holds it.
HELD = 0.5
_MOST, _NEARLY_ALL = 0.5, 0.75
_NO_EVIDENCE = frozenset({"yes", "no", "not", "filler"})
# What another form of a word, or a near synonym, is worth.
_NEAR = 0.75
_CLOSEST, _ROOT = 6, 5
# So many characters are about three words.
_PIECE = 18
_SYLLABLES = re.compile("[\u3400-\u9fff\uac00-\ud7a3]")
_ENDED = re.compile(r"""[.,;:)"”]*(?:\s|$)""")
_COPIED_SHARE, _LONGEST_QUOTED_SENTENCE, _SPARE_SENTENCES, _SHORT_PASSAGE_STEMS = 0.8, 500, 3, 20


class Line(NamedTuple):
    """A sentence, a cell of a table or a record, with its keys from `keys_of`."""

    text: str
    keys: tuple[str, ...]


class Passage:
    def __init__(self, text: str, language: Language) -> None:
        self.text, self.language = text, language

    @cached_property
    def keys(self) -> frozenset[str]:
        return keys_of(as_lines(self.text) if "{" in self.text else self.text, self.language)

    @cached_property
    def folded(self) -> str:
        return f" {self.text.lower()}"

    @cached_property
    def sentences(self) -> list[str]:
        # Marks and Markdown go, but "Source:" may open a line that holds the whole passage.
        text = as_lines(self.text).replace("\n", "\n\u200b").replace("\u200b#", "#")
        return sentences(plain.__wrapped__(text).replace("\u200b", ""), self.language.code)

    @cached_property
    def lines(self) -> list[Line]:
        return [Line(each, tuple(keys_of(each, self.language))) for each in self.sentences]


# The same passages come with many answers. Indexed, one takes some ten times its size.
_CHUNK_CHARACTERS = 4000
_chunk, _document = lru_cache(maxsize=4096)(Passage), lru_cache(maxsize=32)(Passage)


class Context:
    """Several passages, of which each is indexed once, whatever others it comes with."""

    def __init__(self, texts: Sequence[str], language: Language) -> None:
        self.texts, self.language = texts, language
        self.passages = [
            (_chunk if len(text) <= _CHUNK_CHARACTERS else _document)(text, language)
            for text in texts
        ]

    def known(self, keys: AbstractSet[str]) -> set[str]:
        return {key for each in self.passages for key in keys & each.keys}

    def credit(self, token: Token) -> float:
        """1 for a word that the context has, and less for another form of it or a near synonym."""
        if any(token.key in each.keys for each in self.passages):
            return 1
        if self.known(self.language.related(token.key)):
            return _NEAR
        # Words that start alike are forms of one, and a Chinese character has a meaning of its own.
        start = f" {token.word[:_ROOT]}" if token.word[_ROOT - 1 :].isalpha() else "\0"
        roots = list(token.key) if _SYLLABLES.match(token.key) else [start]
        found = sum(any(root in each.folded for each in self.passages) for root in roots)
        return _NEAR * found / len(roots)

    def narrowed(self, words: Sequence[str]) -> "Context":
        """The passages that have all of these words, so that the others need not be indexed."""
        having = (e.text for e in self.passages if all(map(e.folded.__contains__, words)))
        return Context(texts, self.language) if words and (texts := list(having)) else self

    def closest(self, keys: frozenset[str], having: str = "") -> list[Line]:
        """The lines that share most of `keys`, best first, of those with the key `having`."""
        found: list[tuple[int, Line]] = []
        least = 1.0
        counts = {e: len(keys & e.keys) for e in self.passages if not having or having in e.keys}
        for passage in sorted(counts, key=counts.__getitem__, reverse=True):
            if counts[passage] >= least:
                lines = (each for each in passage.lines if not having or having in each.keys)
                found += [(len(keys.intersection(each.keys)), each) for each in lines]
                least = max(least, max(found, default=(0,))[0] * _MOST + 0.1 - bool(having))
        found.sort(key=lambda each: -each[0])
        return [line for count, line in found[:_CLOSEST] if count >= least]

    def read(self, lines: Iterable[Line]) -> list[Text]:
        return [read(line.text, self.language) for line in lines]

    @cached_property
    def text(self) -> str:
        return "\n".join(self.texts)


def is_quoted(sentence: str, texts: Iterable[str]) -> bool:
    """Whether it is a whole sentence of one of the texts, or several."""
    found = (each.partition(sentence) for each in texts if sentence[-1:] == ".")
    return any(
        own and before[-2:] in ("", ". ") and after[:1] in " \n" for before, own, after in found
    )


def mentions(text: str, phrase: str) -> bool:
    """Whether `phrase` stands in `text` as whole words, whatever their case and Markdown."""
    if not (wanted := words(phrase)):
        return bool(phrase.strip()) and phrase.strip() in text
    # The raw text counts too: `plain` drops a link's address, and a phrase may be in it.
    needle = f" {' '.join(wanted)} "
    return any(needle in f" {' '.join(words(each))} " for each in (text, plain(text)))


def answer_held(texts: Sequence[str], golds: Sequence[str], question: str) -> float | None:
    """How much of a gold answer the texts hold, or None if it cannot be looked for, as "Yes" can't.

    What counts is what the grader weighs: the words that it adds to the question.
    """
    shares = [_share(tuple(texts), gold, question) for gold in golds]
    return max((share for share in shares if share is not None), default=None)


@lru_cache(maxsize=256)
def _sought(gold: str, question: str) -> tuple[Text, dict[Token, float]]:
    """The gold answer, and the weight of each word of it that can be looked for."""
    text = plain(gold) or gold
    own = read(text, (language := language_of(text, question)) or ENGLISH)
    terms = terms_of(own, read(question, language)) if language else {}
    return own, {term: size for term, size in terms.items() if not term.roles & _NO_EVIDENCE}


@lru_cache(maxsize=256)
def _share(texts: tuple[str, ...], gold: str, question: str) -> float | None:
    own, terms = _sought(gold, question)
    if not terms:
        is_there = not own.roles & {"yes", "no"} and any(mentions(t, own.text) for t in texts)
        return 1.0 if is_there else None
    if not texts:
        return 0.0
    found = (text.partition(own.text) for text in texts)
    if any(it and before[-1:] in ' "“(' and _ENDED.match(after) for before, it, after in found):
        return 1.0
    context = Context(texts, own.language)
    # A source may word all else otherwise, but not a figure, a name or a code.
    firm = [term for term in terms if term.figure or term.name or not term.word.isalpha()]
    is_phrase = len(terms) <= PHRASE_WORDS and len(own.sentences) == 1
    needed = firm or (list(terms) if is_phrase else [])

    def held(there: Context) -> float:
        credits = {term: _credit(term, there, question) for term in terms}
        shares = [
            sum(terms[term] * credits[term] for term in some) / sum(map(terms.__getitem__, some))
            for some in (terms, needed or terms)
        ]
        return shares[0] if not needed or shares[1] >= _NEARLY_ALL else 0.0

    # A phrase is in one sentence, and a statement may be drawn from anywhere.
    if (share := held(context)) and is_phrase and len(terms) > 1:
        lines = context.closest(keys_of(own.text, own.language))
        return max((held(Context([each.text], own.language)) for each in lines), default=0.0)
    return share


def _credit(term: Token, context: Context, question: str) -> float:
    if not (figure := term.figure):
        return context.credit(term)
    digits, asked = (keys_of(each, context.language) for each in (term.text, question))
    lines = context.closest(digits | asked, having=min(digits)) if digits else []
    if figure.unit or figure.scale > 1 or figure.step < 1:
        # It may be rounded or converted, in a line about what was asked.
        near = context.closest(asked) if 2 * len(context.known(asked)) >= len(asked) else []
        lines += near[:2]
    found = (each.figure for line in lines for each in read(line.text, context.language).figures)
    return any(each and rounds_to(each, figure) for each in found)


def overlaps(text: str, reference: str) -> bool:
    """Whether half of the shorter one's wording is in the other, as chunks are cut differently."""
    if text == reference and text.strip():
        return True
    ours, theirs = (each.keys for each in Context((text, reference), ENGLISH).passages)
    if len(ours & theirs) < _MOST / 2 * min(len(ours), len(theirs)):
        return False
    own, other = _trigrams(text), _trigrams(reference)
    if not own or not other:
        return bool(reference.strip()) and mentions(text, reference)
    return len(own & other) >= _MOST * min(len(own), len(other))


def covers(texts: Sequence[str], reference: str) -> bool:
    """Whether the texts together hold half of the reference's wording."""
    if not (wanted := _trigrams(reference)):
        return any(overlaps(text, reference) for text in texts)
    if any(reference in text for text in texts):
        return True
    return len(wanted) - len(wanted.difference(*map(_trigrams, texts))) >= _MOST * len(wanted)


@lru_cache(maxsize=256)
def _trigrams(text: str) -> frozenset[tuple[str, str, str]]:
    said = words(text)
    return frozenset(zip(said, said[1:], said[2:], strict=False))


def pastes(answer: str, passages: str | Sequence[str], gold_answers: Sequence[str]) -> bool:
    """Whether `answer` copies all of the passages, or much of them that no gold answer needs."""
    texts = [passages] if isinstance(passages, str) else passages
    is_part = len(answer) < min(_LONGEST_QUOTED_SENTENCE, sum(map(len, texts)) / 2)
    if is_part and len(sentences(answer)) < _SPARE_SENTENCES:
        return False
    context, lower = Context(texts, language_of(answer) or ENGLISH), answer.lower()
    said = " ".join(plain(as_lines(answer)).lower().split())
    sources = (each for each in context.passages if _echoed(lower, each.folded, step=_PIECE))
    lines = dict.fromkeys(" ".join(line.lower().split()) for e in sources for line in e.sentences)
    copied = [line for line in lines if _echoed(line, said, step=3) >= _COPIED_SHARE]
    copied = [line for line in copied if _trigrams(line)]
    if len(copied) < 2 and sum(map(len, copied)) < _LONGEST_QUOTED_SENTENCE:
        return False
    golds = [set(content_stems(gold)) for gold in gold_answers]
    stems = [set(content_stems(line)) for line in copied]
    if any(_is_the_answer(stems, gold) for gold in golds):
        return False
    whole = {line for each in context.passages for line in each.sentences}
    needed = set().union(*golds)
    spare = [
        line
        for line, own in zip(copied, stems, strict=True)
        if 2 * len(own & needed) < min(len(own), len(needed))
    ]
    is_much = len(spare) >= _SPARE_SENTENCES and 3 * sum(map(len, spare)) > len(said)
    return is_much or sum(map(len, copied)) >= 0.9 * sum(map(len, whole))


def _echoed(text: str, other: str, *, step: int) -> float:
    """The share of the text's pieces that stand in the other."""
    starts = range(0, max(1, len(text := text.rstrip(".。")) - _PIECE + 1), step)
    return sum([text[start : start + _PIECE] in other for start in starts]) / len(starts)


def _is_the_answer(copied: list[set[str]], gold: set[str]) -> bool:
    """Whether the gold answer is these sentences: nearly word for word, or by half if few."""
    everything = set().union(*copied)
    if len(everything) <= _SHORT_PASSAGE_STEMS:
        return all(2 * len(own & gold) >= len(own) for own in copied)
    return len(everything & gold) >= 0.9 * len(everything)
