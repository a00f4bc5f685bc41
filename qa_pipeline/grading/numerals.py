"""Reading one number, in digits or in English words."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit


class Numeral(NamedTuple):
    value: float
    end: int
    is_ordinal: bool = False


_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six"
    "|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
ORDINAL = (
    "first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|hundred)th|(?:thir|four"
    "|fif|six|seven|eigh|nine)teenth|(?:twen|thir|for|fif|six|seven|eigh|nine)tieth"
)
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "lakh": 1e5, "million": 1e6}
_SCALES |= {"crore": 1e7, "billion": 1e9, "trillion": 1e12, "万": 1e4, "亿": 1e8, "億": 1e8}
_LARGE = "hundred|thousand|million|billion"
_PARTS = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "tenth": 10}
_TIMES = {"twice": 2, "thrice": 3, "half": 0.5}
FIRST_WORD = (
    rf"{_SMALL}|{ORDINAL}|twice|thrice|half|once(?= (?:a|per|every|daily|weekly|monthly)\b)"
    rf"|an?(?= (?:{_LARGE}|dozen|half|(?:third|quarter) of)\b)"
)

_DIGITS = re.compile(
    r"""(?:(?P<whole>\d{1,9})[ -])?(?P<above>\d{1,4})[/⁄](?P<below>\d{1,3})(?![\d/])
    | (?P<before>\d{1,9})?\ ?(?P<vulgar>[¼-¾⅐-⅞])
    | (?P<grouped>\d{1,3}(?:(?:,\d\d){0,3}(?:[,\u00a0\u202f]\d{3}){1,9}|(?:\ \d{3}){1,4}(?!-))(?!\d)
        (?:\.\d{1,30})?)
    | (?P<comma>\d{1,9},\d\d?(?![\d,]))
    | (?P<simple>\d{1,60}(?:\.\d{1,30})?|\.\d{1,30})(?P<ordinal>(?:st|nd|rd|th)\b)?""",
    re.IGNORECASE | re.VERBOSE,
)
_WORDS = re.compile(
    rf"(?:an? (?={_LARGE}))?(?:(?:{_SMALL}|{_LARGE}|{ORDINAL})\b"
    rf"(?:(?:(?<=red)|(?<=and)|(?<=ion)) and | point |[ -])?){{1,16}}",
    re.IGNORECASE,
)
_FRACTION = re.compile(rf"(an?|one|two|three|four|nine)[ -]({'|'.join(_PARTS)})s?\b", re.IGNORECASE)
_ADVERB = re.compile(r"(once|twice|thrice)\b|(half)(?: an?\b)?|an?(?= dozen)", re.IGNORECASE)
_AND_A_HALF = re.compile(r" and a half\b", re.IGNORECASE)
_SCALE = re.compile(rf"[ \u00a0]?({'|'.join(_SCALES)})(?![a-z])", re.IGNORECASE)
_WORD_END = re.compile(r"[a-z]\b", re.IGNORECASE)
_CONVERTED = re.compile(r"(\d+(?:\.\d+)?)(st|nd|rd|th)?")
# In these "one" is a pronoun, and "half" and "second" are no amounts.
_PRONOUN_BEFORE = re.compile(r"\b(?:no|the|this|that|which|any|each|every|per)[ -]$", re.I)
_PRONOUN_AFTER = re.compile(r" (?:of|another|who|that|can|may|must|should)\b", re.IGNORECASE)


def numeral_at(text: str, start: int) -> Numeral | None:
    numeral = _in_digits(text, start) or _in_words(text, start)
    if numeral is None or numeral.is_ordinal:
        return numeral
    value, end, _ = numeral
    if half := _AND_A_HALF.match(text, end):
        value, end = value + 0.5, half.end()
    if scale := _SCALE.match(text, end):
        value, end = value * _SCALES.get(scale[1].lower(), 1), scale.end()
    return Numeral(value, end)


def scale_in(text: str) -> float:
    """A million for "3 million", and 1 for "3"."""
    return _SCALES.get(found[1].lower(), 1) if (found := _SCALE.search(text)) else 1


def _in_digits(text: str, start: int) -> Numeral | None:
    if not (found := _DIGITS.match(text, start)):
        return None
    if found["simple"]:
        return Numeral(float(found["simple"]), found.end(), bool(found["ordinal"]))
    if found["grouped"]:
        return Numeral(float(re.sub(r"[^\d.]", "", found["grouped"])), found.end())
    if found["comma"]:
        return Numeral(float(found["comma"].replace(",", ".")), found.end())
    if found["vulgar"]:
        part = unicodedata.numeric(found["vulgar"])
        return Numeral(int(found["before"] or 0) + part, found.end())
    if int(found["above"]) < int(found["below"]) <= 64:
        part = int(found["above"]) / int(found["below"])
        return Numeral(int(found["whole"] or 0) + part, found.end())
    # 120/80 and 24/7 are two numbers.
    first = "whole" if found["whole"] else "above"
    return Numeral(int(found[first]), found.end(first))


def _in_words(text: str, start: int) -> Numeral | None:
    if found := _FRACTION.match(text, start):
        count = _converted(found[1].lower())
        return Numeral((count[0] if count else 1) / _PARTS.get(found[2].lower(), 1), found.end())
    if found := _ADVERB.match(text, start):
        return Numeral(_TIMES.get((found[1] or found[2] or "").lower(), 1), found.end())
    if not (found := _WORDS.match(text, start)):
        return None
    for last in reversed(list(_WORD_END.finditer(text, start, found.end()))):
        spelled = text[start : last.end()].lower()
        if spelled in ("one", "second") and _is_pronoun(text, start, last.end()):
            return None
        if converted := _converted(spelled):
            return Numeral(converted[0], last.end(), converted[1])
    return None


def _is_pronoun(text: str, start: int, end: int) -> bool:
    before = _PRONOUN_BEFORE.search(text, max(0, start - 7), start)
    if end - start == len("second"):
        return before is not None and before[0].lower().startswith(("per", "e"))
    return bool(before or _PRONOUN_AFTER.match(text, end))


@lru_cache(maxsize=4096)
def _converted(spelled: str) -> tuple[float, bool] | None:
    """The value of words that are one number, and whether it is an ordinal."""
    digits = alpha2digit(re.sub(r"^an? ", "one ", spelled).replace("-", " "), "en", 0)
    return (float(found[1]), bool(found[2])) if (found := _CONVERTED.fullmatch(digits)) else None
