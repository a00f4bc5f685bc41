"""Text as the grader reads it: words and figures, each with its clause and whether it is denied."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

from qa_pipeline.grading import lexicon, negation
from qa_pipeline.grading.dates import month_of
from qa_pipeline.grading.figures import Figure, figures
from qa_pipeline.grading.negation import NEGATIONS
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.words import STOP_WORDS, UNSPACED, WORD, spelled_out, stem


@dataclass(slots=True, eq=False)
class Token:
    """Tokens with one `key` mean the same. A stop word's is empty. `gap` is the text before it."""

    text: str
    word: str
    key: str
    gap: str
    sentence: int
    figure: Figure | None = None
    clause: int = 0
    denied: bool = False

    @property
    def capital(self) -> bool:
        return self.text[0].isupper()


@dataclass(slots=True)
class Clause:
    start: int
    end: int = 0
    keys: set[str] = field(default_factory=set)
    negative: bool = False
    # The key of the first word that the clause denies, if it denies one.
    denies: str = ""


@dataclass(slots=True, eq=False)
class Text:
    """`places` says where in `tokens` each key stands, and `figures` where the figures do."""

    tokens: list[Token]
    clauses: list[Clause]
    keys: frozenset[str]
    places: dict[str, list[int]]
    figures: list[tuple[int, Figure]]
    letters: str

    def quote(self, start: int = 0, end: int | None = None) -> str:
        """These tokens as they were written, shortened for a reason."""
        chosen = self.tokens[start:end][:_QUOTED_CHARACTERS]
        return shortened("".join(each.gap + each.text for each in chosen)[len(chosen[0].gap) :])

    def quote_clause(self, index: int) -> str:
        return self.quote(self.clauses[index].start, self.clauses[index].end)

    def words_of(self, clause: Clause) -> set[str]:
        return {each.word for each in self.tokens[clause.start : clause.end]}

    def word(self, index: int) -> str:
        return self.tokens[index].word if 0 <= index < len(self.tokens) else ""


_QUOTED_CHARACTERS = 100
# Figures are compared each with each, so only so many are.
_MAX_FIGURES = 100
_CLAUSE_GAP = re.compile(r"[,;:()—，；、]|\s[-–]+\s")
# An address or a path is one word, and so is a blood group or a mark such as B+.
_ADDRESS = r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]+(?:\.[\w-]+)+"
_PATH = r"(?<![\w/:.)])/[A-Za-z][\w-]*+(?:[./][\w-]++)+"
_MARK = r"(?:[A-FO]|AB)[+−-](?![\w+-])"
_ATOM = re.compile(f"({_MARK}|{WORD.pattern})")
# The same for ASCII text, and much quicker.
_ASCII_ATOM = re.compile(
    rf"(?=[A-Za-z0-9])({_MARK}|(?:[A-Za-z]\.){{2,12}}(?![a-z])"
    r"|[A-Za-z0-9]++(?:'[A-Za-z0-9]++)*(?:\+\+|#(?!\w))?)"
)
_ATOM_OR_ADDRESS = re.compile(f"({_ADDRESS}|{_PATH}|{_MARK}|{WORD.pattern})")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_JOINED_WORDS = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z]{3})")
_ENDING = re.compile(r"(?<=[a-z]{7})(?:i?al|ium|ism)$")
_SPELLINGS = (("ph", "f"), ("y", "i"), ("ae", "e"), ("oe", "e"), ("our", "or"), ("z", "s"))
_DOUBLED = re.compile(r"([a-z])\1")
_ROMAN = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX"
_ROMAN_VALUES = {text: value for value, text in enumerate(_ROMAN.split(), 1)}
_NUMBERED = ("type", "stage", "phase", "class", "grade", "part", "level", "schedule", "tier")
_UNDONE = re.compile(r"un(?!der|i)([a-z]{3,}(?:able|ible|ed))|non([a-z]{5,})")
# Any other word only extends its clause.
_GRAMMAR = NEGATIONS.union(
    lexicon.ENDS_NEGATION,
    lexicon.AUXILIARIES,
    negation.DENIES_WHAT_FOLLOWS,
    ("instead", "unlike"),
)
_CITED = re.compile(r"([a-z]{3,})[1-9]{1,4}")


def shortened(text: str) -> str:
    text = " ".join(text[: 4 * _QUOTED_CHARACTERS].split())
    return text if len(text) <= _QUOTED_CHARACTERS else text[: _QUOTED_CHARACTERS - 1] + "…"


def read(text: str) -> Text:
    tokens: list[Token] = []
    text = negation.uninterrupted(unicodedata.normalize("NFC", text))
    for number, sentence in enumerate(sentences(text)):
        tokens += _tokens(sentence, number)
    characters = _pair_characters(tokens) if not text.isascii() and _UNSPACED.search(text) else []
    places: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        if token.key:
            places.setdefault(token.key, []).append(index)
    keys = frozenset(places)
    for index in characters:
        places.setdefault(tokens[index].word, []).append(index)
    found = [(at, token.figure) for at, token in enumerate(tokens) if token.figure][:_MAX_FIGURES]
    for index, figure in found:
        if figure.kind == "date":
            places.setdefault(meaning(month_of(figure.readings[0]))[0], []).append(index)
    # Bing Chat's citation marks, once copied, are bare digits: "in Oslo12."
    for key in keys:
        if key[-1].isdigit() and (cited := _CITED.fullmatch(key)):
            places.setdefault(meaning(cited[1])[0], []).extend(places[key])
    return Text(tokens, _clauses(tokens), keys, places, found, "".join([t.word for t in tokens]))


def _pair_characters(tokens: list[Token]) -> list[int]:
    """Key text without spaces by pairs of characters, as one means too little. Gives its places."""
    found = [at for at, token in enumerate(tokens) if _UNSPACED.match(token.text) and token.key]
    joined = {at for before, at in pairwise(found) if at == before + 1 and not tokens[at].gap}
    for at in found:
        if at + 1 in joined:
            tokens[at].key = tokens[at].word + tokens[at + 1].word
        elif at in joined:
            tokens[at].key = ""
    return [at for at in found if tokens[at].key != tokens[at].word]


@lru_cache(maxsize=65536)
def meaning(word: str) -> tuple[str, bool]:
    """The key of a folded word, and whether the word denies it, as "unpaid" does."""
    key = stem(word)
    key, denying = lexicon.MEANINGS.get(key, (key, False))
    if not denying and (undone := _UNDONE.fullmatch(word)):
        return meaning(undone[1] or undone[2])[0], True
    if len(key) >= 5 and key.isalpha():
        for spelling, usual in _SPELLINGS:
            key = key.replace(spelling, usual)
        key = (
            _DOUBLED.sub(itemgetter(1), _ENDING.sub("", key)).removesuffix("e").replace("tr", "ter")
        )
    return key, denying


def keys_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(meaning(word)[0] for word in words)


def _tokens(sentence: str, number: int) -> list[Token]:
    tokens: list[Token] = []
    atom = _ASCII_ATOM if sentence.isascii() else _ATOM
    if "@" in sentence or "/" in sentence:
        atom = _ATOM_OR_ADDRESS
    position = 0
    for figure in (*figures(sentence), None):
        parts = atom.split(sentence[position : figure.start if figure else None])
        for at in range(1, len(parts), 2):
            gap, text = parts[at - 1] if tokens else "\n", parts[at]
            if (
                text in _ROMAN_VALUES
                and gap == " "
                and _is_numeral(text, tokens[-1], parts[at + 1])
            ):
                numeral = Figure("ordinal", text, 0, 0, _ROMAN_VALUES[text])
                tokens.append(_figure_token(numeral, gap, number))
                continue
            for part, word, key, denying in _words(text, bool(tokens)):
                tokens.append(Token(part, word, key, gap, number, None, 0, denying))
                gap = ""
        if figure:
            position = figure.end
            tokens.append(_figure_token(figure, parts[-1] if tokens else "\n", number))
    return tokens


def _is_numeral(text: str, before: Token, after: str) -> bool:
    """Not every one is: "I" may be a pronoun, "V" an initial, and "IV" a drip."""
    if text in ("I", "V", "X", "IV"):
        is_initial = text in "VX" and after == ". "
        return bool(before.key) and (before.capital or before.word in _NUMBERED) and not is_initial
    return True


@lru_cache(maxsize=65536)
def _words(text: str, mid_sentence: bool) -> tuple[tuple[str, str, str, bool], ...]:
    """For each word in a match of `_ATOM`: its text, its folded form, and its `meaning`."""
    if text == "或":
        return ((text, "or", "", False),)
    found = []
    for part in (text,) if text[1:].islower() else _JOINED_WORDS.split(text):
        word, *contracted = spelled_out(part)
        is_name = part in ("US", "U.S.", "IT", "WHO") or (
            mid_sentence and part in ("A", "May", "Will")
        )
        is_stop_word = not is_name and (word in STOP_WORDS or word in ("non", "one"))
        meant = ("", False) if is_stop_word else meaning(word)
        if contracted:
            found += [(part[:-3] or part, word, *meant), (part[-3:], "not", "", False)]
        elif word:
            found.append((part, word, *meant))
    return tuple(found)


def _figure_token(figure: Figure, gap: str, sentence: int) -> Token:
    key = f"#{figure.readings[0] if figure.readings else float(figure.value)}"
    return Token(figure.text, figure.text.lower(), key, gap, sentence, figure)


def _clauses(tokens: list[Token]) -> list[Clause]:
    """Cut `tokens` into clauses, and mark those that a negation reaches."""
    words = [token.word for token in tokens]
    clauses: list[Clause] = []
    denying = has_verb = False
    for index, token in enumerate(tokens):
        word = token.word
        if (
            (token.gap != " " and (token.gap == "\n" or _CLAUSE_GAP.search(token.gap)))
            or word in lexicon.STARTS_CLAUSE
            or (word == "and" and (denying or has_verb or _follows_figure(tokens, index)))
            or not clauses
        ):
            number, clause = len(clauses), Clause(index)
            clauses.append(clause)
            denying = has_verb = False
        clause.end, token.clause = index + 1, number
        if word not in _GRAMMAR and not (denying or token.denied or words[index - 1] == "non"):
            if token.key:
                clause.keys.add(token.key)
            continue
        if word in NEGATIONS:
            if _negates(tokens, words, index):
                denying = clause.negative = True
        elif word in lexicon.ENDS_NEGATION:
            denying = word == "than" and words[index - 1] in ("rather", "other")
        elif word in ("called", "known"):
            denying = denying and (not clause.denies or words[index - 1] in lexicon.AUXILIARIES)
        elif word in ("instead", "unlike"):
            denying = word == "unlike" or words[index + 1 : index + 2] == ["of"]
        has_verb = has_verb or word in lexicon.AUXILIARIES
        if token.key:
            clause.keys.add(token.key)
            opposite = token.denied or words[index - 1] == "non"
            token.denied = denying != opposite
            if opposite:
                clause.negative = not denying
            if word not in negation.PART_OF_NEGATION:
                if token.denied and not clause.denies:
                    clause.denies = token.key
            elif word in negation.DENIES_WHAT_FOLLOWS and {"to", "that"} & {
                *words[index + 1 : index + 2]
            }:
                denying = clause.negative = not denying
    for before, clause in pairwise(clauses):
        if clause.negative and negation.RETRACTION.fullmatch(
            " ".join(words[clause.start : clause.end])
        ):
            _deny(before, tokens)
    return clauses


def _deny(clause: Clause, tokens: list[Token]) -> None:
    clause.negative = True
    for token in tokens[clause.start : clause.end]:
        token.denied = bool(token.key)


def _follows_figure(tokens: list[Token], index: int) -> bool:
    return any(each.figure for each in tokens[max(0, index - 6) : index])


def _negates(tokens: list[Token], words: list[str], index: int) -> bool:
    token = tokens[index]
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    in_title = token.text.istitle() and token.gap != "\n" and following and following.capital
    # A "No," that opens a reply answers the question, and denies nothing after it.
    stands_alone = token.word == "no" and following is not None and following.gap not in (" ", "-")
    return negation.denies(words, index) and not in_title and not stands_alone
