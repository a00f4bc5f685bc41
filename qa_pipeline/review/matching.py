"""Which row a filled sheet's row is, after a spreadsheet has saved it. In doubt, it is none."""

import base64
import json
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from qa_pipeline.core.hashing import version_of
from qa_pipeline.golden.sources.cells import cell_text, comparable, written_value
from qa_pipeline.golden.sources.sheets import CUT, cut_to_fit, fits
from qa_pipeline.measures.labels import Mark
from qa_pipeline.review.rows import DECLINED, UNANSWERABLE, Answer, DrawnRow

# A ref says whether the text is a private set's, a shared one's or production's. Then come the
# review, the question's key, each answer's key and a digest of the texts. An "n" follows the key of
# a decline in words, and "x" is a failed request. It ends with a copy of each short text. One of
# format 1 starts with "r", and counts as private.
PRODUCTION_REF = "w"
_REF = re.compile(
    r"(?P<kind>[pswr])(?P<review>[0-9a-f]*)-(?P<question>[0-9a-f]{16})-"
    r"(?P<keys>(?:(?:[0-9a-f]{32}n?|x)-){1,2})(?P<digest>[0-9a-f]{8})(?:-(?P<copies>[\w-]+))?"
)
_UNKNOWN = (
    "its question and answers are not those that its ref or labels/draws has; undo any edit to "
    "them, and keep the sheet's ref column"
)
# No longer text is taken for a number, a date or a truth value.
_LONGEST_VALUE = 40

_CONTROLS = re.compile("[\x00-\x08\x0e-\x1b\x7f]")
_UNMAPPED = re.compile("[\x81-\x9d\uf181-\uf19d]")
_QUOTES = re.compile("['\"\u2018-\u201f«»]")
# Here and in the months: English, German, French and Spanish.
_TRUTH = dict.fromkeys(("true", "wahr", "vrai", "verdadero"), "1")
_TRUTH |= dict.fromkeys(("false", "falsch", "faux", "falso"), "0")
_MONTHS = ("jan|ene", "feb|fév", "m[aä]r|mrz", "a[pvb]r", "ma[iy]", "jui?n", "jui?l", "aug|aoû|ago",
           "sep", "o[ck]t", "nov", "d[eéi][cz]")  # fmt: skip
_CURRENCY = re.compile("[$€£¥]")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")
_TWELVE_HOURS = re.compile(r"(\d+)((?::\d+)*) ?([ap])\.?m\b")
_BESIDE_DATES = re.compile(r"(?<=\d)(st|nd|rd|th|t|z)|\b[a-z]+day\b|[-/.,: ]")


class FilledRow(NamedTuple):
    place: str
    id: str
    ref: str
    # The question, the gold answers and each answer.
    texts: tuple[str, ...]
    marks: tuple[Mark, ...]


def cell_of(text: str) -> str:
    return text if fits(text) else cut_to_fit(text)


def gold_cell(gold_answers: Iterable[str]) -> str:
    """One cell that `golds_in` reads back as these."""
    golds = tuple(dict.fromkeys(gold_answers))
    written = " | ".join(golds)
    return written if golds_in(written) == golds else json.dumps(golds, ensure_ascii=False)


def golds_in(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and isinstance(value := written_value(value.strip()), str):
        value = value.split("|")
    texts = (cell_text(each).strip() for each in (value if isinstance(value, list) else [value]))
    return tuple(filter(None, texts))


def ref_of(row: DrawnRow, *, production: bool) -> str:
    """Lets a sheet be imported in any clone, with no record of its draw."""
    short = [text if len(text) <= _LONGEST_VALUE else "" for text in _texts(row)]
    copies = base64.urlsafe_b64encode(json.dumps(short, ensure_ascii=False).encode()).decode()
    kind = PRODUCTION_REF if production else "p" if row.private else "s"
    start = f"{kind}{row.review}-{row.question_key}-{_keys(row)}"
    return f"{start}{_digest(_texts(row))}-{copies.rstrip('=')}"


def as_written(filled: FilledRow) -> Sequence[str]:
    """Its texts, with each that a spreadsheet respelled put back from the ref."""
    if not (ref := _REF.fullmatch(filled.ref)) or not ref["copies"]:
        return filled.texts
    try:
        copies = json.loads(base64.urlsafe_b64decode(f"{ref['copies']}=="))
        pairs = zip(copies, filled.texts, strict=True)
        return [copy if copy and _likeness(copy, cell) else cell for copy, cell in pairs]
    except (ValueError, TypeError):
        return filled.texts


def match_rows(sheet: Sequence[FilledRow], drawn: Iterable[DrawnRow]) -> list[DrawnRow | str]:
    """For each row of the sheet, what was drawn or else why that is unknown. Latest draw first."""
    index: dict[str, list[DrawnRow]] = defaultdict(list)
    for row in drawn:
        for key in (row.review + _keys(row), row.id, _plain(row.question)):
            index[key].append(row)
    found = []
    for filled in sheet:
        if ref := _REF.fullmatch(filled.ref):
            rows = [*index[ref["review"] + ref["keys"]], *_described(filled, ref)]
        else:
            rows = [*index[filled.id], *index[_plain(filled.texts[0])]]
        found.append([row for row in rows if _shows(filled, row)])
    # Comparisons share rows, but seldom a whole sheet, as each orders A and B by its own chance.
    reviews = [{row.review for row in rows} for rows in found if rows]
    whole = set.intersection(*reviews) if reviews else set()
    return [
        _choose(filled, [row for row in rows if row.review in whole] or rows)
        for filled, rows in zip(sheet, found, strict=True)
    ]


def _choose(filled: FilledRow, rows: list[DrawnRow]) -> DrawnRow | str:
    if len(set(map(_keys, rows))) > 1:
        rows = [row for row in rows if _likeness(row.id, filled.id)] or rows
    if len(set(map(_keys, rows))) > 1:
        return "it fits several rows that were drawn; put back the sheet's ref column"
    return rows[0] if rows else _UNKNOWN


def _described(filled: FilledRow, ref: re.Match[str]) -> list[DrawnRow]:
    """The row as the sheet alone gives it, unless its texts are not the ref's."""

    def answer(key: str, text: str) -> Answer:
        if key.endswith("n"):
            return Answer(key=key[:-1], text=None, decline=text)
        is_text = key != "x" and text != DECLINED
        return Answer(key=None if key == "x" else key, text=text if is_text else None)

    question, gold, *answers = texts = as_written(filled)
    # In format 1 the digest covered quotation marks too.
    older = version_of([_trimmed(text).lstrip("' ") for text in (question, *answers)])[:8]
    if ref["digest"] not in (_digest(texts), older):
        return []
    whole = not any(text.endswith(CUT) for text in texts)
    a, *b = map(answer, ref["keys"].split("-"), answers)
    row = DrawnRow(
        review=ref["review"],
        id=filled.id,
        question=question,
        question_key=ref["question"] if whole else "",
        gold_answers=golds_in(gold) if whole and gold != UNANSWERABLE else (),
        a=a,
        b=b[0] if b else None,
        private=ref["kind"] != "s",
    )
    return [row]


def _shows(filled: FilledRow, row: DrawnRow) -> bool:
    """Whether each cell is the row's text, and the answers could not as well have been swapped."""
    (question, _, *answers), (asked, _, *cells) = _texts(row), filled.texts
    if len(answers) != len(cells) or not _likeness(question, asked):
        return False
    if (worst := min(in_order := list(map(_likeness, answers, cells)))) != 1:
        return worst == 2
    swapped = list(map(_likeness, answers, cells[::-1]))
    return not (len(set(cells)) > 1 and all(swapped) and sum(swapped) >= sum(in_order))


def _keys(row: DrawnRow) -> str:
    return "".join(f"{e.key or 'x'}{'n' * bool(e.decline)}-" for e in row.answers.values())


def _texts(row: DrawnRow) -> list[str]:
    answers = (answer.shown for answer in row.answers.values())
    return list(map(cell_of, (row.question, gold_cell(row.gold_answers), *answers)))


def _digest(texts: Sequence[str]) -> str:
    """Of all but the gold answers, which are no part of what is labelled."""
    return version_of([_plain(text) for text in (texts[0], *texts[2:])])[:8]


def _trimmed(text: str) -> str:
    return comparable(_CONTROLS.sub("", text))


def _plain(text: str) -> str:
    """Without quotation marks either, which a spreadsheet adds, drops and curls."""
    return _trimmed(_QUOTES.sub("", text))


def _likeness(text: str, cell: str) -> int:
    """2 if the cell is the text, 1 if a spreadsheet could have made it of the text, and else 0."""
    if text == cell or _trimmed(text) == _trimmed(cell):
        return 2
    if _reencoded(_trimmed(text).lstrip("'"), _trimmed(cell).lstrip("'")):
        return 1
    # UTF-8 that was opened as Windows-1252.
    if _plain(text.encode().decode("cp1252", "ignore")) == _plain(_UNMAPPED.sub("", cell)):
        return 1
    text, cell = _plain(text), _plain(cell)
    return text == cell or (len(text) <= _LONGEST_VALUE and _same_value(text.lower(), cell.lower()))


def _reencoded(text: str, cell: str) -> bool:
    """An encoding that lacks a letter writes a question mark for it, or drops its accent."""
    if len(cell) > len(text):  # Windows writes two for an emoji.
        text = "".join(letter * (1 + (letter > "\uffff")) for letter in text)
    return len(text) == len(cell) and all(
        old == new or (not old.isascii() and new in ("?", unicodedata.normalize("NFKD", old)[0]))
        for old, new in zip(text, cell, strict=True)
    )


def _same_value(text: str, cell: str) -> bool:
    if text in _TRUTH:
        return _TRUTH[text] == _TRUTH.get(cell, cell)
    if text.isdecimal() and cell.isdecimal():  # A spreadsheet keeps 15 digits.
        return f"{float(text):.15g}" == f"{float(cell):.15g}"
    # Other digits in the same layout were typed by someone.
    if text != cell and re.sub(r"\d", "0", text) == re.sub(r"\d", "0", cell):
        return False
    if (written := _numbers(text)) and (saved := _numbers(cell)):
        # A long number is shown to ten digits, or as 1.23E+15.
        close = 5e-3 if "e" in cell else 1e-9 if re.search(r"[.,]\d", cell) else 0
        same = any(math.isclose(x, y, rel_tol=close) for x in written for y in saved)
        return same and set(_CURRENCY.findall(cell)) <= set(_CURRENCY.findall(text))
    if re.fullmatch(r"\d{5}", cell):  # A date as its count of days.
        cell = str(date(1899, 12, 30) + timedelta(int(cell)))
    if cell.count(":") < 2:  # Seconds are not shown.
        text = re.sub(r"(\d:\d\d):\d\d", r"\1", text)
    fields, saved_fields = _date_fields(text), _date_fields(cell)
    if max(saved_fields, default=0) < 100:
        fields = [field % 100 for field in fields]
    # In any country's order. A spreadsheet adds the year, day or seconds that the text lacks.
    return len(fields) > 1 and Counter(fields) <= Counter(saved_fields)


def _numbers(text: str) -> set[float]:
    """Its value with a decimal point, and with a decimal comma."""
    if mixed := re.fullmatch(r"(\d+) (\d+)/([1-9]\d*)", text):
        return {int(mixed[1]) + int(mixed[2]) / int(mixed[3])}
    bare = re.sub(r"^\((.*)\)$", r"-\1", _CURRENCY.sub("", text).replace(" ", ""))
    scale, bare = (100, bare[:-1]) if bare.endswith("%") else (1, bare)
    readings = (re.sub(r",(?=\d{3})", "", bare), re.sub(r"\.(?=\d{3})", "", bare).replace(",", "."))
    return {float(each) / scale for each in readings if _NUMBER.fullmatch(each)}


def _date_fields(text: str) -> list[int]:
    """The numbers of a date or a time; none for any other text."""
    text = _TWELVE_HOURS.sub(lambda m: f"{int(m[1]) % 12 + 12 * (m[3] == 'p')}{m[2] or ':0'}", text)
    for number, month in enumerate(_MONTHS, 1):
        text = re.sub(rf"\b({month})[^\W\d]*", f" {number} ", text)
    fields = _BESIDE_DATES.sub(" ", text).split()
    is_date = all(field.isdecimal() and len(field) <= 4 for field in fields)
    return list(map(int, fields)) if is_date else []
