"""Text as the grader reads it: words and figures, each with its clause and whether it is denied."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, pairwise
from typing import TypeVar

from qa_pipeline.grading.figures import Figure, figures
from qa_pipeline.grading.languages import ENGLISH, GRAMMAR, Language, Roles, reader_of
from qa_pipeline.grading.words import sentences, shortened, spelled_out


@dataclass(slots=True, eq=False)
class Token:
    """Tokens with one `key` mean the same, and a word of grammar has none.

    `gap` is the text before it, or a line break where it opens a sentence. It is `denied` by a
    negation or by its own meaning, as "unpaid" is, but not by both.
    """

    text: str
    word: str
    key: str
    roles: Roles
    denied: bool
    capital: bool
    gap: str
    sentence: int
    index: int
    figure: Figure | None = None
    clause: int = 0

    @property
    def name(self) -> bool:
        return self.capital and bool(self.key) and (self.gap != "\n" or self.text[1:2].isupper())


@dataclass(slots=True, eq=False)
class Clause:
    """`heads` has the keys that a negation falls on, and `around` those of the whole sentence.

    The last clause of a sentence has its `ending`, such as a question mark.
    """

    tokens: list[Token]
    keys: set[str]
    roles: set[str]
    heads: set[str]
    around: set[str]
    negative: bool = False
    ending: str = ""


@dataclass(slots=True, eq=False)
class Text:
    """`places` has the tokens of each key, and `figures` the tokens that are figures."""

    text: str
    language: Language
    tokens: list[Token]
    clauses: list[Clause]
    sentences: list[list[Clause]]
    places: dict[str, list[Token]]
    keys: frozenset[str]
    roles: Roles
    figures: list[Token]

    def beside(self, token: Token, step: int) -> Token | None:
        """The token so many places on, if it is in the same sentence."""
        at = token.index + step
        other = self.tokens[at] if 0 <= at < len(self.tokens) else None
        return other if other and other.sentence == token.sentence else None

    def denies(self, token: Token) -> bool:
        """Whether a "not" denies it, and sets no limit by it, as "not after 30 days" does."""
        roles = self.clauses[token.clause].roles
        is_limit = self.language.negates_clause and "limit" in roles
        return token.denied and "not" in roles and not is_limit


# The first six fields of a token.
_Word = tuple[str, str, str, Roles, bool, bool]

# Among the keys of a sentence, this marks one that may deny something.
NEGATION = "¬"
_KNOWN_WORDS = 100_000
T = TypeVar("T")

_NO_ROLES, _ONLY_GRAMMAR = frozenset[str](), frozenset({"grammar"})
_HAN, _HIRAGANA, _KATAKANA = "\u3400-\u9fff々", "\u3040-\u309f", "\u30a1-\u30fa\u30fc"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA
# `\w` leaves out the vowel signs of Arabic, Thai and the Indic scripts.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]++|[\u064b-\u0652\u0900-\u0963\u0970-\u0dff\u0e31-\u0e4e])++"
# An address or a path is one word, and so is a blood group or a mark such as B+.
_ADDRESS = r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]+(?:\.[\w-]+)+"
_PATH = r"(?<![\w/:.)])/[A-Za-z][\w-]*+(?:[./][\w-]++)+"
_SIGNED = r"(?:[A-FO]|AB)[+−-](?![\w+-])|(?:[A-Za-z]\.){2,12}(?![a-z])"
_ENDING = r"(?:\+\+|#(?!\w))?"
_ATOM = re.compile(
    rf"({_ADDRESS}|{_PATH}|{_SIGNED}|[{_UNSPACED}]++|{_LETTERS}(?:['’]{_LETTERS})*{_ENDING})"
)
# The same for most English text, and much quicker.
_ASCII_ATOM = re.compile(rf"(?=[A-Za-z0-9])({_SIGNED}|[A-Za-z0-9]++(?:'[A-Za-z0-9]++)*{_ENDING})")
_CLAUSE_GAP = re.compile(r"[,;:()—=≈|，；：、（）،؛]|\s[-–]+\s")
_VOWEL_SIGNS = re.compile("[\u064b-\u0652]")
_ROMAN = "I II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI XVII XVIII XIX XX"
_ROMAN_VALUES = {text: value for value, text in enumerate(_ROMAN.split(), 1)}
# What these are depends on where they stand.
_AMBIGUOUS = frozenset({*_ROMAN_VALUES, "A", "May", "Will"})
_ASIDE = re.compile(r"(?<=\w )(not|never), (?:in fact|however|of course|I['’]m afraid|[a-z]+ly),")
# A clause that takes back the one before it.
_RETRACTION = re.compile(
    r"(?:but )?(?:that|this|which)(?: is| was)? (?:(?:not|no longer) (?:true|correct|the case|so)"
    r"(?: anymore| any more)?|false|untrue|wrong|incorrect)"
)


@lru_cache(maxsize=256)
def read(text: str, language: Language = ENGLISH) -> Text:
    """Read plain text. The result is shared between callers, so leave it as it is."""
    text = _composed(text)
    tokens: list[Token] = []
    grouped: list[list[Clause]] = []
    clauses: list[Clause] = []
    if "not, " in text or "never, " in text:
        text = _ASIDE.sub(r"\1", text)
    for sentence in sentences(text, language.code):
        start = len(tokens)
        ending = _add_tokens(tokens, sentence, len(grouped), language)
        if own := _clauses(tokens[start:], len(clauses), language):
            own[-1].ending = ending
            grouped.append(own)
            clauses += own
    for before, clause in pairwise(clauses):
        if clause.negative and _RETRACTION.fullmatch(" ".join(t.word for t in clause.tokens[:9])):
            _negate(before)
    places: dict[str, list[Token]] = {}
    for token in tokens:
        if token.key:
            places.setdefault(token.key, []).append(token)
    roles = _NO_ROLES.union(*[clause.roles for clause in clauses])
    found = [token for token in tokens if token.figure]
    return Text(text, language, tokens, clauses, grouped, places, frozenset(places), roles, found)


@cache
def _remembered(find: Callable[[Language, str], T], language: Language) -> Callable[[str], T]:
    """Words recur, and a cache is quickest with one string as its key."""
    return lru_cache(maxsize=_KNOWN_WORDS)(partial(find, language))


def keys_of(text: str, language: Language) -> frozenset[str]:
    """The keys that `text` may have, in a thirtieth of the time that reading it takes."""
    return frozenset(chain.from_iterable(map(_remembered(_keys, language), text.split())))


def _keys(language: Language, chunk: str) -> tuple[str, ...]:
    """Of a run of characters between spaces."""
    if (bare := chunk.strip('.,;:!?()[]"*')) != chunk:
        known: tuple[str, ...] = _remembered(_keys, language)(bare)
        return known
    tokens: list[Token] = []
    _add_tokens(tokens, _composed(chunk), 0, language)
    keys = [_digits(each.figure) if each.figure else each.key for each in tokens if each.key]
    keys += [
        NEGATION for each in tokens if each.denied or "not" in each.roles or each.word == "non"
    ]
    return tuple(keys)


def _digits(figure: Figure) -> str:
    """A figure goes by its digits, as its scale and its unit may be words of their own."""
    first = next(filter(None, figure.readings[0]), 0) if figure.readings else figure.value
    return f"#{abs(first):.6e}"[:9]


def _composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("’", "'")


def written(clauses: Sequence[Clause]) -> str:
    return _joined([token for each in clauses for token in each.tokens]) + clauses[-1].ending


def quote(tokens: Sequence[Token]) -> str:
    """These tokens as they were written, shortened for a reason."""
    return shortened(_joined(tokens[:100])) if tokens else ""


def _joined(tokens: Sequence[Token]) -> str:
    return tokens[0].text + "".join([each.gap + each.text for each in tokens[1:]])


def _add_tokens(tokens: list[Token], sentence: str, number: int, language: Language) -> str:
    """Returns what follows the last of them."""
    is_simple = sentence.isascii() and "@" not in sentence and "/" not in sentence
    split = (_ASCII_ATOM if is_simple else _ATOM).split
    first, position, words = len(tokens), 0, _remembered(_words, language)
    for figure in (*figures(sentence, language), None):
        parts = split(sentence[position : figure.start if figure else None])
        for gap, text, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            if text in _AMBIGUOUS and (len(tokens) > first or after not in (" ", "'")):
                if text not in _ROMAN_VALUES and language is ENGLISH:
                    word = (text, text.lower(), text.lower(), _NO_ROLES, False, True)
                    tokens.append(Token(*word, gap, number, len(tokens)))
                    continue
                if gap == " " and len(tokens) > first and _is_numeral(text, tokens[-1], after):
                    numeral = Figure("ordinal", text, 0, 0, _ROMAN_VALUES[text])
                    tokens.append(_figure_token(numeral, gap, number, len(tokens)))
                    continue
            for own, word, key, roles, denied, capital in words(text):
                tokens.append(
                    Token(own, word, key, roles, denied, capital, gap, number, len(tokens))
                )
                gap = ""
        if figure:
            position = figure.end
            tokens.append(_figure_token(figure, parts[-1], number, len(tokens)))
    if len(tokens) > first:
        tokens[first].gap = "\n"
    return parts[-1]


def _is_numeral(text: str, before: Token, after: str) -> bool:
    """Not every one is: "I" may be a pronoun, "V" an initial, and "IV" a drip."""
    if text not in ("I", "V", "X", "IV"):
        return text in _ROMAN_VALUES
    is_numbered = before.name or before.word in ("type", "stage", "phase", "class", "part", "level")
    return is_numbered and not (text in "VX" and after == ". ")


def _figure_token(figure: Figure, gap: str, sentence: int, index: int) -> Token:
    key = f"#{figure.readings[0] if figure.readings else float(figure.value)}"
    text = figure.text
    return Token(text, text.lower(), key, _NO_ROLES, False, False, gap, sentence, index, figure)


def _words(main: Language, text: str) -> tuple[_Word, ...]:
    """The words in a match of `_ATOM`."""
    language = reader_of(text, main)
    if language.script == "han":
        return _unspaced_words(text, language)
    if language is not ENGLISH:
        parts = re.findall("[^']+'?", _VOWEL_SIGNS.sub("", text))
        return tuple(_word(part, part.lower().rstrip("'"), language) for part in parts)
    word, *contracted = spelled_out(text)
    if contracted:
        return _word(text[:-3] or text, word, language), _word(text[-3:], "not", language)
    if text in ("US", "U.S.", "IT", "WHO"):
        key = language.meaning("usa")[0] if word == "us" else word
        return ((text, word, key, _NO_ROLES, False, True),)
    return (_word(text, word, language),) if word else ()


def _word(text: str, word: str, language: Language, extra: Roles = _NO_ROLES) -> _Word:
    roles = language.roles_of(word) | extra if extra else language.roles_of(word)
    key, denying = language.meaning(word) if roles.isdisjoint(GRAMMAR) else ("", False)
    return text, word, key, roles, denying, text[0].isupper()


def _unspaced_words(text: str, language: Language) -> tuple[_Word, ...]:
    """Listed words, and pairs of characters between them, as one character means too little."""
    found: list[_Word] = []
    for at, part in enumerate(_unspaced_pattern(language).split(text)):
        if at % 2:
            is_kana = re.match(f"[{_HIRAGANA}]", part)
            found.append(_word(part, part, language, _ONLY_GRAMMAR if is_kana else _NO_ROLES))
        elif part:
            pairs = [part[start : start + 2] for start in range(max(1, len(part) - 1))]
            texts = [*part[: len(pairs) - 1], pairs[-1]]
            found += [
                (own, pair, pair, _NO_ROLES, False, False)
                for own, pair in zip(texts, pairs, strict=True)
            ]
    return tuple(found)


@cache
def _unspaced_pattern(language: Language) -> re.Pattern[str]:
    opposed = re.split("[ /]", language.lists["opposites"])
    listed = {*language.listed(*language.lists["roles"]), *language.meanings, *opposed}
    longest_first = "|".join(sorted(listed, key=lambda word: (-len(word), word)))
    return re.compile(f"({longest_first}|[{_KATAKANA}]+|[{_HIRAGANA}])")


def _clauses(tokens: list[Token], number: int, language: Language) -> list[Clause]:
    """Cut a sentence into clauses, and mark the tokens that a negation reaches."""
    clauses: list[Clause] = []
    pairs, around = language.pairs, set[str]()
    denying = is_head = is_whole = False
    ended = True
    for before, token, following in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if token.word in pairs and following and following.gap in (" ", "-") and not following.name:
            _join(token, following, language)
        roles = token.roles
        if (
            ended
            or (token.gap != " " and _CLAUSE_GAP.search(token.gap))
            or (roles and ("but" in roles or ("and" in roles and (denying or is_whole))))
        ):
            clauses.append(clause := Clause([], set(), set(), set(), around))
            denying = is_head = is_whole = ended = False
            number += 1
        token.clause = number - 1
        if roles:
            if "not" in roles and _negates(token, before, following):
                denying = is_head = clause.negative = True
                around.add(NEGATION)
                if language.negates_clause:
                    _negate(clause)
                    # Japanese ends a clause with its "not".
                    ended = language.code == "ja"
                elif not following or _CLAUSE_GAP.search(following.gap):
                    # In "but dogs are not", it falls on the subject.
                    clause.heads.update([each.key for each in clause.tokens if each.key][:1])
            elif denying and "limit" in roles and not language.negates_clause:
                denying = before is not None and before.word in ("rather", "other")
            is_whole = is_whole or "verb" in roles
            clause.roles |= roles
        clause.tokens.append(token)
        if key := token.key:
            clause.keys.add(key)
            if opposite := token.denied or (before is not None and before.word == "non"):
                clause.negative = not denying
            if is_head or opposite:
                clause.heads.add(key)
                is_head = is_head and (language.negates_clause or "filler" in roles)
            token.denied = denying != opposite
            is_whole = is_whole or token.figure is not None
    around.update(*[each.keys for each in clauses])
    return clauses


def _join(token: Token, following: Token, language: Language) -> None:
    """Give the first of two words the role or the meaning that they have together."""
    pair = f"{token.word}_{following.word}"
    if roles := language.roles_of(pair):
        token.roles = roles | (token.roles & {"ask", "verb"})
        token.key = "" if roles & GRAMMAR or "former" in roles else token.key
    if pair in language.meanings:
        token.key, following.key = language.meaning(pair)[0], ""


def _negates(token: Token, before: Token | None, following: Token | None) -> bool:
    """Not in a title, in "or not", in "No. 5", or where "No," answers the question."""
    if before and following and token.text.istitle() and (following.capital or following.figure):
        return False
    stands_alone = following is not None and following.gap not in (" ", "-", "")
    if (
        before
        and token.word == "not"
        and ("or" in before.roles or (stands_alone and "if" in before.roles))
    ):
        return False
    return not ("no" in token.roles and stands_alone and (not before or token.word == "no"))


def _negate(clause: Clause) -> None:
    clause.negative = True
    clause.roles.add("not")
    clause.heads |= clause.keys
    for token in clause.tokens:
        token.denied = bool(token.key)
