"""One row of a user's table as an item."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.items import Item
from qa_pipeline.sources.answers import Span, read_spans, written_value
from qa_pipeline.sources.cells import cell_text
from qa_pipeline.sources.problems import Problems, quoted
from qa_pipeline.sources.tables import Row

MAX_PASSAGE_CHARACTERS = 1_000_000
MAX_QUESTION_CHARACTERS = 10_000
MAX_ID_CHARACTERS = 200

_ANSWER_HEADINGS = ("answer", "answers", "gold answer", "gold answers", "expected answer",
                    "reference answer", "answer text", "ground truth")  # fmt: skip
_ANSWER_KEYS = ("answer", *(f"answer{number}" for number in range(2, 10)))
COLUMNS: Mapping[str, Sequence[str]] = {
    "id": ("id", "question id", "qid", "request id"),
    "title": ("title",),
    "passage": ("passage", "context"),
    "question": ("question",),
    "answer": (*_ANSWER_HEADINGS, "answer1"),
    **{key: (key,) for key in _ANSWER_KEYS[1:]},
    "answer_start": ("answer_start",),
    "is_impossible": ("is_impossible", "unanswerable"),
    "tags": ("tags", "tag"),
    "reviewed": ("reviewed",),
}
REQUIRED = ("passage", "question", "answer")

_YES = {"yes", "y", "true", "1", "x", "✓", "✔", "done", "reviewed"}
_NO = {"no", "n", "false", "0"}
_SHEET_ERRORS = {"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_LINE_END = re.compile(r"\r+\n?")
# The apostrophe that keeps a CSV cell from being run as a formula.
_ESCAPED_FORMULA = re.compile(r"^'(?=[=+\-@\t\r])")


class RowReader:
    """Adds what makes a row unusable to `problems`, and remembers what is merely doubtful."""

    def __init__(
        self, problems: Problems, *, unanswerable: Sequence[str], answer_separator: str | None
    ) -> None:
        self.unreviewed = 0
        self.repaired_offsets = 0
        self.absent_answers: defaultdict[str, list[str]] = defaultdict(list)
        self._problems = problems
        self._unanswerable = {"", *(text.strip().casefold() for text in unanswerable)}
        self._separator = answer_separator
        self._passages: dict[str, str] = {}
        self._id_places: dict[str, str] = {}

    def read_reviewed(self, row: Row, *, formulas_escaped: bool) -> Item | None:
        """A review sheet's row, if it is marked as reviewed."""
        if not self._flag(row, "reviewed"):
            self.unreviewed += 1
            return None
        if formulas_escaped:
            row = replace(
                row, cells={k: _ESCAPED_FORMULA.sub("", text) for k, text in row.cells.items()}
            )
        return self.read(row)

    def read(self, row: Row) -> Item | None:
        before = len(self._problems.found)
        written = self._text(row, "passage", limit=MAX_PASSAGE_CHARACTERS, required=True)
        # One copy of each passage, however many rows repeat it.
        if (passage := self._passages.get(written)) is None:
            passage = self._passages[written] = _with_lf_endings(written)
        question = _with_lf_endings(self._text(row, "question", required=True)).strip()
        identifier = self._id(row)
        answers = self._answers(row, written, passage)
        title, tags = _with_lf_endings(self._text(row, "title")).strip(), self._tags(row)
        if len(self._problems.found) > before:
            return None
        return Item(
            id=identifier or content_id(passage, question),
            title=title,
            passage=passage,
            question=question,
            answers=answers,
            tags=tags,
        )

    def _text(
        self, row: Row, key: str, *, limit: int = MAX_QUESTION_CHARACTERS, required: bool = False
    ) -> str:
        try:
            text = cell_text(row.cells.get(key))
        except ValueError as error:
            self._problems.add(row.place, f"the {key} {error}")
            return ""
        if len(text) > limit:
            self._problems.add(
                row.place,
                f"the {key} has {len(text):,} characters, over the limit of {limit:,}; shorten it",
            )
        elif required and (not text or text.isspace()):
            self._problems.add(row.place, f"the {key} is missing; add it, or delete the row")
        # A review sheet has no formulas: its text is what someone really sent.
        elif required and text in _SHEET_ERRORS and "reviewed" not in row.cells:
            self._problems.add(row.place, f"the {key} is {text}, a formula's error; mend the cell")
        return text

    def _id(self, row: Row) -> str:
        identifier = self._text(row, "id", limit=MAX_ID_CHARACTERS).strip()
        if first := self._id_places.get(identifier):
            self._problems.add(
                row.place, f"duplicate id {quoted(identifier)}, also in {first}; change one"
            )
        elif identifier:
            self._id_places[identifier] = row.place
        return identifier

    def _flag(self, row: Row, key: str) -> bool | None:
        if key not in row.cells or not (text := self._text(row, key).strip().casefold()):
            return None
        if text not in _YES and text not in _NO:
            self._problems.add(row.place, f"{key} is {quoted(text)}; write yes or no")
            return None
        return text in _YES

    def _answers(self, row: Row, written: str, passage: str) -> tuple[str, ...]:
        try:
            spans = [
                span
                for key in _ANSWER_KEYS
                if key in row.cells
                for span in read_spans(row.cells[key], passage=written, separator=self._separator)
            ]
        except ValueError as error:
            self._problems.add(row.place, f"an answer {error}")
            return ()
        if len(spans) == 1 and spans[0].start is None:
            spans = [Span(spans[0].text, row.cells.get("answer_start"))]
        answers: dict[str, None] = {}
        for text, start in spans:
            if (answer := _with_lf_endings(text).strip()).casefold() in self._unanswerable:
                continue
            if not _starts_at(written, text, start):
                if answer in passage:
                    self.repaired_offsets += start not in (None, "")
                elif answer not in answers:
                    self.absent_answers[answer].append(row.place)
            answers[answer] = None
        if self._flag(row, "is_impossible") == bool(answers):
            clash = "unanswerable, yet it has an" if answers else "answerable, yet it has no"
            self._problems.add(row.place, f"conflicting labels: marked {clash} answer; correct one")
        return tuple(answers)

    def _tags(self, row: Row) -> tuple[str, ...]:
        if (value := row.cells.get("tags")) is None:
            return ()
        if isinstance(value, str) and isinstance(value := written_value(value.strip()), str):
            value = re.split(r"[,;|\r\n]", value)
        try:
            tags = {
                cell_text(tag).strip() for tag in (value if isinstance(value, list) else [value])
            }
        except ValueError as error:
            self._problems.add(row.place, f"a tag {error}")
            return ()
        return tuple(sorted(tags - {""}))


def content_id(passage: str, question: str) -> str:
    """The id of a row that has none. It survives sorting the rows and correcting the answer."""
    return "q-" + text_digest(f"{len(passage)}:{passage}{question}")[:16]


def _with_lf_endings(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def _starts_at(passage: str, text: str, start: Any) -> bool:
    try:
        offset = int(float(start))
    except (TypeError, ValueError, OverflowError):
        return False
    return offset >= 0 and passage.startswith(text, offset)
