"""Reading one date or time of day."""

import re

from qa_pipeline.grading.numerals import ORDINAL, numeral_at

# A date is (year, month, day) and a time (hour, minute), with None for a part that is not given.
Reading = tuple[int | None, ...]
Found = tuple[tuple[Reading, ...], int]

_NAMES = "january february march april may june july august september october november december"
_MONTHS = [name[:3] for name in _NAMES.split()]
_MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
FIRST_WORD = f"{_MONTH_NAME}|noon|midday|midnight"

_MONTH = rf"(?P<month>{_MONTH_NAME})\b(?:\.(?= \d))?"
_DAY = (
    r"(?P<day>(?:3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
    rf"|(?:twenty[ -]|thirty[ -])?(?:{ORDINAL}))\b(?![:.,]\d\d?\d?\b)"
)
_YEAR = r"(?P<year>[12]\d{3}|\d{3}(?= ?(?:ad|bc|ce)))(?!\d)"
_DATES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_DAY}(?:\s(?:of )?|-){_MONTH}(?:(?:\s?,\s?|\s|-){_YEAR})?",
        rf"{_MONTH}\s{{1,2}}(?:the )?{_DAY}(?:(?:\s?,\s?|\s(?:of )?){_YEAR})?",
        rf"{_MONTH},?\s(?:of )?{_YEAR}",
        r"(?P<year>\d{4})[-/](?P<month>1[0-2]|0?[1-9])[-/](?P<day>3[01]|[0-2]?\d)(?!\d)",
        r"(?P<year>\d{4})年(?P<month>1[0-2]|0?[1-9])月(?:(?P<day>\d\d?)日)?",
    )
)
_NUMERIC_DATE = re.compile(r"(\d\d?)([/.-])(\d\d?)\2([12]\d{3})(?!\d)")
_TIME = re.compile(
    r"(?P<hour>2[0-4]|[01]?\d)(?:(?::|\.(?=\d\d ?[ap]\.?m))(?P<minute>[0-5]\d)(?::00)?(?!\d))?"
    r"(?:\s?(?P<half>[ap])(?:m\b|\.m\b\.?)|(?P<sharp> o['’]clock| noon))?"
    r"|(?P<word>noon|midday|midnight)",
    re.IGNORECASE,
)


def within(reading: Reading, other: Reading) -> bool:
    """Whether `reading` has every part that `other` has."""
    return len(reading) == len(other) and all(
        wanted is None or part == wanted for part, wanted in zip(reading, other, strict=True)
    )


def month_of(date: Reading) -> str:
    return _NAMES.split()[(date[1] or 1) - 1]


def date_at(text: str, start: int) -> Found | None:
    if found := _NUMERIC_DATE.match(text, start):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        orders = ((first, second), (second, first))
        readings = tuple((year, month, day) for month, day in orders if 0 < month <= 12)
        return (readings, found.end()) if readings else None
    for pattern in _DATES:
        if not (found := pattern.match(text, start)):
            continue
        month, day, in_year = found["month"], found.groupdict().get("day"), found["year"]
        if month == "may" and not in_year and text[found.end() : found.end() + 1] == " ":
            return None
        number = numeral_at(day, 0) if day else None
        reading = (
            int(in_year) if in_year else None,
            int(month) if month.isdecimal() else _MONTHS.index(month[:3].casefold()) + 1,
            int(number.value) if number else None,
        )
        return (reading,), found.end()
    return None


def time_at(text: str, start: int) -> Found | None:
    found = _TIME.match(text, start)
    if not found or found.lastgroup == "hour":
        return None
    if found["word"]:
        return ((0 if found["word"].lower() == "midnight" else 12, 0),), found.end()
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    if found["half"]:
        hours = [hour % 12 + (12 if found["half"].lower() == "p" else 0)]
    elif hour < 12 and not found["hour"].startswith("0"):
        hours = [hour, hour + 12]
    else:
        hours = [hour % 24]
    return tuple((each, minute) for each in hours), found.end()
