"""CSV and TSV text as rows of cells, whatever the delimiter."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import MAX_FILE_BYTES
from qa_pipeline.sources.headings import Headings

HEADER_SEARCH_ROWS = 50
FORMATS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}

_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')

GridRow = tuple[str, list[str]]


def read_delimited(text: str, headings: Headings, *, source: str) -> tuple[str, list[GridRow]]:
    """The format's name and the rows, split at the delimiter that reveals the wanted header."""
    csv.field_size_limit(MAX_FILE_BYTES)
    starts = {delimiter: _first_rows(text[: 1024**2], delimiter) for delimiter in FORMATS}
    delimiter = min(starts, key=lambda mark: min(map(headings.distance, starts[mark])))
    start = starts[delimiter][headings.best_row(starts[delimiter]) :]
    # A space after every delimiter is a way of typing; after only some, it is part of the cell.
    padded = all(cell.startswith(" ") for row in start[:2] for cell in row[1:] if cell)
    quoted = delimiter != "\t" or not _has_plain_quotes(text, len(start[0]), padded=padded)
    return FORMATS[delimiter], list(_rows(text, source, delimiter, padded=padded, quoted=quoted))


def _first_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows = list(islice(filter(any, reader), HEADER_SEARCH_ROWS))
    return [[cell.replace('"', "") for cell in row] for row in rows] or [[]]


def _has_plain_quotes(text: str, width: int, *, padded: bool) -> bool:
    """Many programs write TSV with no quoting: each line is a row, and a quote is just a letter."""
    rows = [cells for _, cells in _rows(text, "", "\t", padded=padded, quoted=False) if any(cells)]
    return all(len(cells) == width for cells in rows) and any(
        cell.startswith('"') and not _QUOTED_CELL.fullmatch(cell)
        for cells in rows
        for cell in cells
    )


def _rows(
    text: str, source: str, delimiter: str, *, padded: bool, quoted: bool
) -> Iterator[GridRow]:
    reader = csv.reader(
        # StringIO would take four bytes a character.
        io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline=""),
        delimiter=delimiter,
        skipinitialspace=padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    line = 1
    try:
        for row, cells in enumerate(reader, 1):
            # A spreadsheet shows the row, and a text editor the line.
            yield (f"row {row}" if row == line else f"row {row} (line {line})"), cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise QAPipelineError(
            f"{source}, line {line}: a quotation mark is not closed, or the file is cut off; "
            'write a quotation mark inside a cell as "", or save the file from a spreadsheet'
        ) from error
