"""Words and their stems, sentences, and telling a sentence from a short span."""

import re
import threading
import unicodedata
from functools import cache, lru_cache

import sentencex
import Stemmer

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces, and Hangul joins particles to
# its words. In these a character counts as a word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
    "\uf900-\ufaff"
)
# `\w` leaves out the vowel signs of Indic scripts.
_LETTERS = rf"(?:[^\W_{UNSPACED}]++|[\u0900-\u0963\u0970-\u0dff])++"
WORD = re.compile(
    rf"[{UNSPACED}]|(?:[A-Za-z]\.){{2,12}}(?![a-z])|{_LETTERS}(?:['’]{_LETTERS})*(?:\+\+|#(?!\w))?"
)
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u0655]")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th", "’": "'"}
)
_IRREGULAR_CONTRACTIONS = {
    "can't": "can",
    "cannot": "can",
    "dont": "do",
    "won't": "will",
    "shan't": "shall",
}
_CLITIC = re.compile(r"'(?:s|re|ve|ll|d|m)$")

_STOP_WORDS = """a an the and or but if then so as of at by for from in into on onto to with about
    than that this these those there here it its itself he him his she her hers they them their
    theirs we our ours you your yours i me my who whom whose which what when where why how
    is are was were be been being am do does did done doing have has had having will would shall
    should can could may might must also just very too such some any each both either other own
    same upon per via while because however although though whereas yet still thus therefore
    not no nor never neither"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_QUOTED_CHARACTERS = 100

_stemmer = cache(Stemmer.Stemmer)
# A PyStemmer stemmer must not be called from two threads at once.
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """`text` in lower case and without accents."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


@lru_cache(maxsize=65536)
def spelled_out(word: str) -> tuple[str, ...]:
    """A match of `WORD`, folded: "Isn't" is "is" and "not", and "Oslo's" is "oslo"."""
    word = fold(word)
    if word in _IRREGULAR_CONTRACTIONS:
        return _IRREGULAR_CONTRACTIONS[word], "not"
    if word.endswith("n't"):
        return word[:-3], "not"
    return (word if word.isalpha() else _CLITIC.sub("", word).replace("'", "").replace(".", ""),)


def words(text: str) -> list[str]:
    """The folded words of `text`. Use `figures` for its numbers: here "2.5" is two words."""
    composed = unicodedata.normalize("NFC", text)
    return [word for found in WORD.findall(composed) for word in spelled_out(found)]


@lru_cache(maxsize=65536)
def stem(word: str, algorithm: str = "english") -> str:
    """The stem of a word in lower case, by one of Snowball's algorithms."""
    with _stemmer_lock:
        return str(_stemmer(algorithm, 0).stemWord(word))


def shortened(text: str) -> str:
    """`text` on one line, and short enough for a reason."""
    text = " ".join(text[: 4 * _QUOTED_CHARACTERS].split())
    return text if len(text) <= _QUOTED_CHARACTERS else text[: _QUOTED_CHARACTERS - 1] + "…"


def content_stems(text: str) -> list[str]:
    """The stems of the words of `text` that are not stop words."""
    return [stem(word) for word in words(text) if word not in STOP_WORDS]


# sentencex takes quadratic time on unpaired quotes, so it gets a line, or this much of one.
_PIECE = re.compile(r"[^\n]{1,4000}$|[^\n]{1,4000}[.!?。]\s|[^\n]{1,4000}\s|[^\n]{1,4000}", re.M)
_INNER_STOP = re.compile(r"[.!?].")
# sentencex takes every "No." for "number".
_STOP = re.compile(r"(?<=[。！？।؟])|(?<=\bNo\.) (?=\D)")


def sentences(text: str, language: str = "en") -> list[str]:
    """The sentences of `text`, stripped. A line break ends one."""
    found: list[str] = []
    # JSON can carry half of a surrogate pair, which sentencex cannot encode.
    text = text if text.isascii() else text.encode(errors="replace").decode()
    for piece in _PIECE.findall(text):
        for part in _STOP.split(piece) if "No. " in piece or not piece.isascii() else (piece,):
            found += sentencex.segment(language, part) if _INNER_STOP.search(part) else (part,)
    return [stripped for each in found if (stripped := each.strip())]


_LONGEST_COPIED_SPAN, _LONGEST_SPAN = 30, 7

_END = re.compile(r"[.!?。！？؟।][\"'”’)*_]*\s*(?:\[[^\]]*\]\s*)*$")
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|does|do|did|can|cannot|may|must|will|should)\b|n['’]t\b",
    re.IGNORECASE,
)
# Markdown, citation marks, and a greeting or a label before the answer.
_DRESSED = re.compile(r"\*\*|`|\[[^\]]+\]|[!:]\s+\S|\n")
_UNSPACED_SIGN = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def is_sentence(text: str, passage: str = "") -> bool:
    if not (text := text.strip()):
        return False
    words = len(text.split())
    if not text.isascii():
        words += len(_UNSPACED_SIGN.findall(text)) // 2
    if words >= 3 and not text[0].islower() and _END.search(text[-200:]):
        return True
    if words <= _LONGEST_COPIED_SPAN and (text in passage or text.lower() in passage.lower()):
        return False
    if words > _LONGEST_SPAN or _DRESSED.search(text[:500]):
        return True
    return words >= 4 and _VERB.search(text) is not None
