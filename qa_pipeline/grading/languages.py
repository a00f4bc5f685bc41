"""The languages that the grader reads, and telling which one a text is in."""

import math
import re
import unicodedata
from collections import defaultdict
from functools import cache, cached_property, lru_cache
from itertools import chain

from qa_pipeline.grading.shipped import FOLDER, fitted, word_lists
from qa_pipeline.grading.words import fold, stem

Roles = frozenset[str]

# A word with one of these roles says nothing about the subject.
GRAMMAR = frozenset({"grammar", "verb", "and", "or", "but", "if", "ask", "not"})
_NO_ROLES: Roles = frozenset()
_UNDONE = re.compile(r"un(?!der|i)([a-z]{3,}(?:able|ible|ed))|non([a-z]{5,})")
_SPELLINGS = (("ph", "f"), ("y", "i"), ("ae", "e"), ("oe", "e"), ("our", "or"), ("z", "s"))
_DOUBLED = re.compile(r"([a-z])(?=\1)")


class Language:
    """One file of data/languages, of which en.yaml explains the lists."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.lists = word_lists(f"languages/{code}")
        self.name: str = self.lists["name"]
        self.script: str = self.lists["script"]
        self.decimal_comma = self.lists.get("decimal") == ","
        # Where "not" may follow what it denies, it reaches the whole clause.
        self.negates_clause = self.lists.get("negation") == "clause"

    def listed(self, *roles: str) -> list[str]:
        return [word for role in roles for word in self.lists["roles"].get(role, "").split()]

    def roles_of(self, word: str) -> Roles:
        """The roles of a word in lower case, or of two that "_" joins."""
        roles = self._roles.get(word, _NO_ROLES)
        if word.startswith(self._prefixes) and roles.isdisjoint(GRAMMAR) and "_" not in word:
            return roles.union(
                *(self._roles[f"{e}*"] for e in self._prefixes if word.startswith(e))
            )
        return roles

    def stem(self, word: str) -> str:
        """The stem of a word in lower case, without accents."""
        if algorithm := self.lists.get("stemmer"):
            return stem(fold(word)) if algorithm == "english" else fold(stem(word, algorithm))
        ending = next((each for each in self._endings if word[1:].endswith(each)), None)
        return self.stem(word[: -len(ending)][:20]) if ending else word

    def meaning(self, word: str) -> tuple[str, bool]:
        """The key that a word shares with its forms and synonyms, and whether it denies that."""
        own = word if "_" in word else self.stem(word)
        key, denial = self.meanings.get(own, (own, ""))
        if self is not ENGLISH:
            return key, bool(denial)
        # An option is not optional.
        if denial and not word.startswith(denial[:-1]):
            key, denial = own, ""
        if not denial and (undone := _UNDONE.fullmatch(word)):
            return self.meaning(undone[1] or undone[2])[0], True
        if len(key) >= 5 and key.isalpha():
            for spelling, usual in _SPELLINGS:
                key = key.replace(spelling, usual)
            key = _DOUBLED.sub("", key).removesuffix("e").replace("tr", "ter")
        return key, bool(denial)

    def opposites(self, key: str) -> frozenset[str]:
        return self._groups.get(("opposites", key), frozenset())

    def related(self, key: str) -> frozenset[str]:
        return self._groups.get(("related", key), frozenset())

    @cached_property
    def meanings(self) -> dict[str, tuple[str, str]]:
        """By stem: the key, and the word if it denies that."""
        return {
            word if "_" in word else self.stem(word): (self.stem(row.split()[0]), word * denies)
            for row in self.lists["meanings"].splitlines()
            for denies, half in enumerate(row.split("/"))
            for word in half.split()
        }

    @cached_property
    def pairs(self) -> frozenset[str]:
        """The first word of each pair that has a role or a meaning of its own."""
        return frozenset(w.split("_")[0] for w in (*self._roles, *self.meanings) if "_" in w)

    @cached_property
    def _groups(self) -> dict[tuple[str, str], frozenset[str]]:
        groups: dict[tuple[str, str], frozenset[str]] = defaultdict(frozenset)
        for name, separator in (("opposites", None), ("related", "\n")):
            for row in self.lists.get(name, "").strip().split(separator):
                keys = frozenset(self.meaning(word)[0] for word in re.findall("[^ /]+", row))
                for key in keys:
                    groups[name, key] |= keys - {key}
        return groups

    @cached_property
    def _roles(self) -> dict[str, Roles]:
        roles = defaultdict(set)
        for role in self.lists["roles"]:
            for word in self.listed(role):
                roles[unicodedata.normalize("NFC", word)].add(role)
        # People leave accents out, but "si" is not "sí" where both are listed.
        bare = {fold(word): own for word, own in roles.items() if len(word) > 2 or word > "\u0600"}
        return {word: frozenset(own) for word, own in (bare | roles).items()}

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(word[:-1] for word in self._roles if word.endswith("*"))

    @cached_property
    def _endings(self) -> list[str]:
        return sorted(self.lists.get("endings", "").split(), key=len, reverse=True)


@cache
def language(code: str) -> Language:
    return Language(code)


ENGLISH = language("en")
# English comes first, and so wins a tie.
CODES = ("en", *sorted({path.stem for path in (FOLDER / "languages").iterdir()} - {"en"}))

_OTHER = "other"
_SCRIPTS = {
    "LATIN": "en", "CYRILLIC": "ru", "ARABIC": "ar", "DEVANAGARI": "hi", "HANGUL": "ko",
    "CJK": "zh", "HIRAGANA": "ja", "KATAKANA": "ja",
}  # fmt: skip
# What follows an apostrophe or a dot, as in "Oslo's" and "example.com", is no word of its own.
_WORD = re.compile(
    r"[\u3040-\u30ff]+|[\u3400-\u9fff]+|(?<![a-zA-Z]['’.])(?<![a-zA-Z])"
    r"(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0963\u0e31-\u0e4e])+"
)
_ASCII_WORD = re.compile(r"(?<![a-zA-Z]['.])(?<![a-zA-Z])[a-zA-Z]+")
_ONLY_ENGLISH = re.compile(r" (?:the|and|that|with|which|from|were|this|have|been|their)(?= )")
_SAMPLE_CHARACTERS = 400
_DECISIVE_VOTES, _PLAINLY_ENGLISH = 5, 3
# With this many words, a text in a supported language has some that the lists know.
_ENOUGH_WORDS = 6


@lru_cache(maxsize=256)
def language_of(*texts: str) -> Language | None:
    """The language of the first text, with the others' help if it is short.

    None for one that is not supported. Names and figures alone count as English.
    """
    if len(_ONLY_ENGLISH.findall(texts[0], 0, _SAMPLE_CHARACTERS)) >= _PLAINLY_ENGLISH:
        return ENGLISH
    votes = dict.fromkeys((*CODES, _OTHER), 0)
    said: list[str] = []
    for text in texts:
        sample = unicodedata.normalize("NFC", text[:_SAMPLE_CHARACTERS])
        words = (_ASCII_WORD if sample.isascii() else _WORD).findall(sample)
        said += words
        # A capital marks a name, as in "La Paz", except on the first word.
        if len(words) > 2 and words[0].lower() in _markers()[0]:
            words[0] = words[0].lower()
        for code in chain.from_iterable(map(_votes, words)):
            votes[code] += 1
        if max(votes.values()) >= _DECISIVE_VOTES:
            break
    if votes["ja"]:
        votes["ja"] += votes["zh"]
    best = max(CODES, key=votes.__getitem__)
    if votes[best] == 1 and all(map(str.isascii, said)) and any(map(_is_common, said)):
        best = "en"
    # What gives a language away is rarer than what it shares with a relative. English has none.
    is_other = votes[_OTHER] * (1 if best == "en" else 4) > votes[best]
    return None if is_other or _is_unknown(said, votes[best]) else language(best)


def reader_of(word: str, main: Language) -> Language:
    """The language that reads this word of a text in `main`: another, for another script."""
    own = ENGLISH if word.isascii() else language(_SCRIPTS.get(_script(word), "en"))
    return main if own.script == main.script else own


def _script(word: str) -> str:
    return "LATIN" if word.isascii() else re.split("[ -]", unicodedata.name(word[0], ""))[0]


def _is_unknown(words: list[str], votes: int) -> bool:
    lower = [word for word in words if word.islower() and len(word) > 2]
    if len(lower) < _ENOUGH_WORDS or 6 * votes >= len(lower):
        return False
    return 5 * sum(map(_is_common, lower)) < len(lower)


@lru_cache(maxsize=65536)
def rarity(word: str) -> float:
    """From 0.3 to 1. A common English word says less, and a paraphrase is likelier to have it."""
    rank = fitted("common_words").get(stem(word))
    return 1 if rank is None else min(1, 0.3 + 0.7 * math.log1p(rank / 50) / math.log(81))


def _is_common(word: str) -> bool:
    return len(word) > 3 and stem(word) in fitted("common_words")


@lru_cache(maxsize=65536)
def _votes(word: str) -> tuple[str, ...]:
    script = _script(word)
    if script == "LATIN" and not word.islower():
        return ()
    grammar, letters, others = _markers()
    word = word.lower()
    own = _SCRIPTS.get(script, _OTHER)
    if word in grammar:
        return grammar[word]
    if word in others or not letters.isdisjoint(word):
        return (_OTHER, _OTHER)
    if own in ("zh", "ja"):
        return (own,) * (len(word) // 2 + 1)
    # One Greek letter is a symbol.
    return () if own == "en" or len(word) < 3 else (own,) * (len(word) // 5 + 1)


@cache
def _markers() -> tuple[dict[str, tuple[str, ...]], frozenset[str], frozenset[str]]:
    grammar: dict[str, tuple[str, ...]] = {}
    for code in CODES:
        for word in set(language(code).listed(*GRAMMAR, "self", "sorry", "limit")):
            grammar[word] = (*grammar.get(word, ()), code)
    other = word_lists("other_languages")
    return grammar, frozenset(other["letters"]), frozenset(other["words"].split())
