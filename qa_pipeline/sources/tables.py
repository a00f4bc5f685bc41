"""A user's table in any common format, as rows keyed by the columns that the caller wants."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import median_low
from typing import Any

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import decode_text, read_bytes
from qa_pipeline.sources.delimited import HEADER_SEARCH_ROWS, GridRow, read_delimited
from qa_pipeline.sources.headings import Headings, fold
from qa_pipeline.sources.json_records import Record, Unpack, read_records
from qa_pipeline.sources.parquet import read_parquet
from qa_pipeline.sources.problems import Problems, quoted
from qa_pipeline.sources.workbook import read_workbook

MAX_ROWS = 1_000_000

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"%PDF": "a PDF; save the table as xlsx or CSV",
}


@dataclass(frozen=True, slots=True)
class Row:
    """`cells` holds text from CSV and xlsx, and the stored values from JSON and Parquet.

    `absent` names the required keys that this row does not even leave blank. They read as "".
    """

    place: str
    cells: Mapping[str, Any]
    absent: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Table:
    """`columns` maps each key that was found to its heading; `ignored` has the other headings."""

    source: str
    format: str
    columns: Mapping[str, str]
    ignored: tuple[str, ...]
    rows: Sequence[Row]


class MissingColumns(QAPipelineError):
    """The table lacks a required column."""


def read_table(
    path: Path,
    *,
    columns: Mapping[str, Sequence[str]],
    required: Sequence[str],
    unpack: Unpack | None = None,
    sheet: str | None = None,
    problems: Problems | None = None,
    encoding: str | None = None,
) -> Table:
    """Read JSON, JSON Lines, CSV, TSV, xlsx or Parquet, told apart by content.

    `columns` gives each key's accepted headings. `unpack` may turn a JSON file that is a single
    object into records. Damaged rows are added to `problems` if it is given, and otherwise raised.
    """
    found = Problems(str(path)) if problems is None else problems
    headings = Headings(columns, required)
    data = read_bytes(path)
    for magic, what in _UNSUPPORTED.items():
        if data.startswith(magic):
            raise QAPipelineError(f"{path}: this is {what}")
    records: Iterable[Record]
    if data.startswith(b"PAR1"):
        name, records = "Parquet", read_parquet(data, source=found.source)
    elif data.startswith(b"PK\x03\x04"):
        name, grid = read_workbook(data, headings, found, sheet=sheet)
        records = _below_header(grid, headings, found, delimited=False)
    else:
        text = decode_text(data, source=found.source, encoding=encoding)
        del data
        if _is_json(text, path):
            name, records = read_records(text, found, unpack)
        else:
            name, grid = read_delimited(text, headings, source=found.source)
            records = _below_header(grid, headings, found, delimited=True)
        del text
    table = tabulate(records, headings, found, format_name=name)
    if problems is None:
        found.raise_any()
    return table


def tabulate(
    records: Iterable[Record], headings: Headings, problems: Problems, *, format_name: str
) -> Table:
    """Key each record's values by column."""
    keys: dict[str, str | None] = {}
    ambiguous: set[str] = set()
    rows = []
    for place, record in records:
        if not isinstance(record, dict):
            problems.add(place, "expected an object with named fields; remove or mend it")
            continue
        cells: dict[str, Any] = {}
        for heading, value in record.items():
            if heading not in keys:
                keys[heading] = headings.key_of(heading)
            if (key := keys[heading]) is None or value is None:
                continue
            if key in cells and key not in ambiguous:
                ambiguous.add(key)
                problems.add(
                    place, _ambiguous_column(key, [h for h in record if keys.get(h) == key])
                )
            cells.setdefault(key, value)
        if any(value is not None for value in record.values()):
            blank = [key for key in headings.required if key not in cells]
            absent = tuple(key for key in blank if key not in map(keys.get, record))
            rows.append(Row(place, cells | dict.fromkeys(absent, "") if absent else cells, absent))
        if len(rows) > MAX_ROWS:
            raise QAPipelineError(f"{problems.source}: more than {MAX_ROWS:,} rows; split it")
    if not rows:
        problems.raise_any()
        raise QAPipelineError(f"{problems.source}: there are no rows in it; check the file")
    _require_columns(list(keys), headings, problems.source)
    return Table(
        source=problems.source,
        format=format_name,
        columns={key: heading for heading, key in keys.items() if key is not None},
        ignored=tuple(heading for heading, key in keys.items() if key is None),
        rows=rows,
    )


def _is_json(text: str, path: Path) -> bool:
    if path.suffix.lower() in (".csv", ".tsv"):
        return text[:100].lstrip().startswith(('{"', "[{"))
    named_so = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return named_so or text[:1000].lstrip().startswith(("{", "["))


def _below_header(
    grid: Iterable[GridRow], headings: Headings, problems: Problems, *, delimited: bool
) -> Iterator[Record]:
    filled = [(place, cells) for place, cells in grid if any(map(str.strip, cells))]
    if not filled:
        return
    index = headings.best_row([cells for _, cells in filled[:HEADER_SEARCH_ROWS]])
    header = [heading.strip() for heading in filled[index][1]]
    while not header[-1]:
        header.pop()
    _require_columns(list(filter(None, header)), headings, problems.source)
    keys = [headings.key_of(heading) for heading in header]
    for key in dict.fromkeys(filter(None, keys)):
        if keys.count(key) > 1:
            duplicates = [heading for heading in header if headings.key_of(heading) == key]
            raise QAPipelineError(
                f"{problems.source}, {filled[index][0]}: {_ambiguous_column(key, duplicates)}"
            )
    folded, body = [fold(heading) for heading in header], filled[index + 1 :]
    width = max(len(filled[index][1]), median_low([len(cells) for _, cells in body] or [0]))
    for place, cells in body:
        first = fold(cells[0][:200])
        if (first in folded or headings.key_of(first)) and not headings.missing(cells):
            # A header again, where two exports were joined.
            if any(headings.key_of(cell) != key for cell, key in zip_longest(cells, keys)):
                problems.add(place, "a second header, with other columns; give all rows one order")
            continue
        # An unquoted delimiter pushes the last cell out, and that cell may be a blank one.
        pushed = len(cells) > width and cells[len(header) - 1].strip()
        if delimited and (pushed or any(map(str.strip, cells[len(header) :]))):
            problems.add(
                place,
                f"{len(cells)} cells under {len(header)} headings; put quotation marks around "
                "a cell that holds the delimiter",
            )
            continue
        if not delimited:
            cells += [""] * (len(header) - len(cells))
        yield place, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _require_columns(present: Sequence[str], headings: Headings, source: str) -> None:
    if missing := headings.missing(present):
        wanted = " and no ".join(
            f"{key} column ({' or '.join(headings.columns[key][:3])})" for key in missing
        )
        shown = first_few([quoted(heading, limit=30) for heading in present], 12)
        raise MissingColumns(f"{source}: there is no {wanted} among {shown}; rename the columns")


def _ambiguous_column(key: str, duplicates: Sequence[str]) -> str:
    return f"{' and '.join(map(quoted, duplicates))} could each be the {key}; rename or remove one"
