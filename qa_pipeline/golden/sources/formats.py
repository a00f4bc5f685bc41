"""The records of a file: CSV, TSV, JSON, JSON Lines, YAML, xlsx or Parquet, or of a dataset."""

import csv
import gzip
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_low
from typing import Any, ClassVar

import yaml

from qa_pipeline.core.config import yaml_value
from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.files import MAX_FILE_BYTES, decode_text, read_bytes
from qa_pipeline.core.text import one_line
from qa_pipeline.golden.sources.layouts import rows_in
from qa_pipeline.golden.sources.sheets import read_workbook
from qa_pipeline.golden.sources.tables import (
    HEADER_SEARCH_ROWS,
    Headings,
    Problems,
    Record,
    Records,
    fold,
)

MAX_YAML_VALUES = 2_000_000
DATASET = "hf:"

_DELIMITERS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", "|": "CSV with bars"}
_STRAY_QUOTE = re.compile(r'"(?!(?:[^"]|"")*+"\Z)')
_NEXT_VALUE = re.compile(r"[^\s\ufeff]")


def open_table(
    path: Path,
    headings: Headings,
    problems: Problems,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Records:
    """Every column of a table, in a format told by content. `headings` find a sheet's header."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with problems.parsing("the file is damaged or cut off; save it again"):
        if (data := read_bytes(path)).startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
            _limit(len(data), problems)
        if data.startswith(b"PAR1"):
            return _numbered(Records(problems=problems, format="Parquet"), _parquet(data, problems))
        if data.startswith(b"PK\x03\x04"):
            return _from_grid(*read_workbook(data, headings, problems, sheet), headings, problems)
    if data.startswith((b"\xd0\xcf\x11\xe0", b"%PDF")):
        problems.stop("this is a PDF, or an old or password-protected workbook; save it as CSV")
    text = decode_text(data, source=problems.source, encoding=encoding)
    del data
    starts = ('{"', "[{") if suffix in (".csv", ".tsv") else ("{", "[")
    if suffix in (".yaml", ".yml"):
        value = yaml_value(text, source=str(path), loader=_TextLoader, max_values=MAX_YAML_VALUES)
        return _from_document(Records(problems=problems, format="YAML"), "entry 1", value)
    if suffix in (".json", ".jsonl", ".ndjson") or text[:1000].lstrip().startswith(starts):
        with problems.parsing("the JSON is nested too deeply or holds an enormous number; fix it"):
            values = list(_json_values(text, problems))
        if len(values) == 1 and not problems.found:
            return _from_document(Records(problems=problems, format="JSON"), *values[0])
        return Records(problems=problems, format="JSON Lines").holding(values)
    name, grid = _delimited(text, headings, problems.source)
    del text
    return _from_grid(name, grid, headings, problems)


def open_dataset(source: str, *, split: str | None = None, config: str | None = None) -> Records:
    """A Hugging Face dataset's split, which need not be named if it is the only one."""
    import datasets

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    datasets.disable_progress_bars()
    try:
        splits = datasets.load_dataset(source.removeprefix(DATASET), config)
    except Exception as error:
        # The library lets through the errors of every HTTP client and file reader that it uses.
        raise QAPipelineError(
            f"{source} cannot be loaded as a Hugging Face dataset "
            f"({one_line(str(error))[:300]}); check the name and the network"
        ) from error
    if split is None and len(splits) > 1:
        raise QAPipelineError(f"{source} has the splits {', '.join(splits)}; name one with --split")
    if (split := split or next(iter(splits))) not in splits:
        raise QAPipelineError(f'{source} has no split "{split}"; {suggest(split, splits)}')
    return _numbered(
        Records(problems=Problems(source), format="Hugging Face dataset"), splits[split]
    )


def _numbered(records: Records, rows: Iterable[Any], noun: str = "row") -> Records:
    return records.holding((f"{noun} {number}", row) for number, row in enumerate(rows, 1))


def _limit(size: int, problems: Problems) -> None:
    if size > MAX_FILE_BYTES:
        problems.stop(f"unpacks to more than {MAX_FILE_BYTES:,} bytes; split it")


def _parquet(data: bytes, problems: Problems) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    size = 0
    for batch in pq.ParquetFile(pa.BufferReader(data)).iter_batches(batch_size=256):
        # A small file can repeat one long value without end, so count what is unpacked.
        _limit(size := size + batch.nbytes, problems)
        yield from batch.to_pylist()


class _TextLoader(yaml.SafeLoader):
    """A value stays the text that was typed, so that `007` and `no` are answers."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def _from_document(records: Records, place: str, value: Any) -> Records:
    """A file's one value is a list of rows, holds one, or is a row."""
    if isinstance(rows := value, dict):
        records, rows = replace(records, document=value), rows_in(value, records.problems)
    if not isinstance(rows, list):
        return records.holding([(place, value)])
    match value:
        case {"meta": {"totalItems": int(total)}} if total > len(rows):
            what = f"this is one page of an export, with {len(rows):,} of {total:,} rows"
            records.problems.doubt(what, [records.source], "fetch the other pages too")
    return _numbered(records, rows, "entry")


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


def _json_values(text: str, problems: Problems) -> Iterator[Record]:
    """Every top-level value. In JSON Lines a broken line does not hide the problems after it."""
    decoder = json.JSONDecoder(object_pairs_hook=_json_object)
    one_a_line = re.match(r'\s*\{[ \t]*".*\n\s*\{[ \t]*"', text)
    parts = (line[0] for line in re.finditer(r".*\n?", text)) if one_a_line else [text]
    for number, part in enumerate(parts, 1):
        line, start, end = number, 0, 0
        try:
            while found := _NEXT_VALUE.search(part, end):
                line += part.count("\n", start, found.start())
                value, end = decoder.raw_decode(part, start := found.start())
                yield f"line {line}", value
        except json.JSONDecodeError as error:
            place = f"line {number if one_a_line else error.lineno}"
            problems.add(place, f"broken JSON ({error.msg.removesuffix(' at')}); fix it")
        except KeyError as error:
            problems.add(f"line {line}", f"an object repeats the key {error.args[0]}; keep one")


def _delimited(text: str, headings: Headings, source: str) -> tuple[str, list[Record]]:
    """The format's name and the rows, split at the delimiter that reveals the wanted header."""

    def first_rows(delimiter: str) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text[: 1024**2], newline=""), delimiter=delimiter)
        rows = islice(filter(any, reader), HEADER_SEARCH_ROWS)
        start = [[cell.replace('"', "") for cell in row] for row in rows] or [[]]
        return start[start.index(min(start, key=headings.distance)) :]

    csv.field_size_limit(MAX_FILE_BYTES)
    delimiter = min(_DELIMITERS, key=lambda mark: headings.distance(first_rows(mark)[0]))
    start = first_rows(delimiter)
    # A space after every delimiter is a way of typing; after only some, it is part of the cell.
    padded = all(cell.startswith(" ") for row in start[:2] for cell in row[1:] if cell)
    dialect = {"delimiter": delimiter, "skipinitialspace": padded}
    if delimiter == "\t":
        # Many programs write TSV with no quoting: each line is a row, and a quote is a letter.
        plain = list(_csv_rows(text, source, quoting=csv.QUOTE_NONE, **dialect))
        is_even = all(len(cells) == len(start[0]) for _, cells in plain if any(cells))
        if is_even and any(_STRAY_QUOTE.match(cell) for _, cells in plain for cell in cells):
            return "TSV", plain
    return _DELIMITERS[delimiter], list(_csv_rows(text, source, **dialect))


def _csv_rows(text: str, source: str, **dialect: Any) -> Iterator[Record]:
    # StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    reader, line = csv.reader(lines, strict=True, **dialect), 1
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


def _from_grid(name: str, grid: Sequence[Record], wanted: Headings, problems: Problems) -> Records:
    """The rows below the likeliest header."""
    grid = [(place, cells) for place, cells in grid if any(map(str.strip, cells))] or [("", ["?"])]
    top = min(grid[:HEADER_SEARCH_ROWS], key=lambda row: wanted.distance(row[1]))
    header, body = [heading.strip() for heading in top[1]], grid[grid.index(top) + 1 :]
    width = max(len(header), median_low([len(cells) for _, cells in body] or [0]))
    while not header[-1]:
        header.pop()
    for heading, count in Counter(header).items():
        if count > 1 and wanted.key_of(heading):
            problems.stop(f'two columns have the heading "{heading}"; rename or remove one')
    keys, likeness = list(map(wanted.key_of, header)), wanted.distance(header)
    known = {fold(name) for names in (header, *wanted.columns.values()) for name in names}
    is_workbook, rows = name.startswith("xlsx"), []
    for place, cells in body:
        # An unquoted delimiter pushes the last cell out, and that cell may be a blank one.
        overflow = cells[len(header) - (len(cells) > width) :]
        if fold(cells[0][:200]) in known and wanted.distance(cells) <= likeness:
            # A header again, where two exports were joined.
            if any(wanted.key_of(cell) != key for cell, key in zip_longest(cells, keys)):
                problems.add(place, "a second header, with other columns; give all rows one order")
        elif any(map(str.strip, overflow)) and not is_workbook:
            fix = "put quotation marks around a cell that holds the delimiter"
            problems.add(place, f"{len(cells)} cells under {len(header)} headings; {fix}")
        else:
            pairs = zip(header, cells + [""] * len(header) * is_workbook, strict=False)
            rows.append((place, {heading: cell for heading, cell in pairs if heading}))
    return Records(problems=problems, format=name).holding(rows, header)
