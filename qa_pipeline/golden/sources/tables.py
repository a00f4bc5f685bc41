"""A user's table, whatever its format: under its own headings, and then by the wanted columns."""

import logging
import math
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.text import quoted
from qa_pipeline.golden.sources.cells import GROUPED, cell_text

T = TypeVar("T")
Json = dict[str, Any]
# A row with its place in the file.
Record = tuple[str, Any]

MAX_ROWS = 1_000_000
SAMPLE_ROWS = 200
HEADER_SEARCH_ROWS = 50
# What programs write for a missing value, and what people add. "NA" may also be a region's name.
NULLS = frozenset({"", "nan", "<na>", "null", "\\n"})
BLANKS = NULLS | {"na", "n/a", "#n/a", "none", "undefined", "-"}

# Azure's evaluator puts "inputs." or "outputs." before each heading.
_UNSPOKEN = re.compile(r"^(?:in|out)puts\.|[\s_\-:*\ufeff]+|\(s\)")
_PARTICULARS = re.compile(r'"[^"]*"|\(line \d+\)|\S*\d[\d,.]*')


class Problems:
    """What is wrong with one file, and what is only doubtful. Each kind is said once."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.found: list[tuple[str, str]] = []
        self._doubts: dict[tuple[str, str], list[str]] = {}

    def add(self, place: str, cause: str) -> None:
        self.found.append((place, cause))

    def doubt(self, what: str, examples: Iterable[str], fix: str = "") -> None:
        self._doubts.setdefault((what, fix), []).extend(examples)

    @property
    def warnings(self) -> list[str]:
        return [
            f"{what} ({len(examples):,}): {first_few(examples)}" + (f"; {fix}" if fix else "")
            for (what, fix), examples in self._doubts.items()
            if examples
        ]

    def raise_any(self) -> None:
        kinds: dict[str, list[tuple[str, str]]] = {}
        for place, cause in self.found:
            kinds.setdefault(_PARTICULARS.sub("", cause), []).append((place, cause))
        lines = []
        for (place, cause), *rest in kinds.values():
            also = f" ({len(rest) + 1:,} times: also {first_few([each[0] for each in rest], 10)})"
            lines.append(f"{place}: {cause}{also if rest else ''}")
        if lines:
            opening = f" has {len(self.found):,} problems:\n  " if lines[1:] else ", "
            raise QAPipelineError(self.source + opening + "\n  ".join(lines[:200]))

    def stop(self, cause: str) -> NoReturn:
        """For a fault of the whole file."""
        raise QAPipelineError(f"{self.source}: {cause}")

    @contextmanager
    def parsing(self, cause: str) -> Iterator[None]:
        """On a damaged file, a parser may raise anything."""
        try:
            yield
        except QAPipelineError:
            raise
        except Exception as error:
            raise QAPipelineError(f"{self.source}: {cause}") from error


def fold(heading: object) -> str:
    return _UNSPOKEN.sub("", str(heading).casefold())


class Headings:
    """`columns` gives each wanted key its accepted headings. The last key to list one gets it.

    `likely` keys are not required, but help to tell the header from other rows.
    """

    def __init__(
        self,
        columns: Mapping[str, Sequence[str]],
        required: Sequence[str] = (),
        likely: Sequence[str] = (),
    ) -> None:
        self.columns, self.required, self._telling = columns, required, {*required, *likely}
        self._keys = {fold(name): key for key, names in columns.items() for name in names}

    def key_of(self, heading: object) -> str | None:
        return self._keys.get(fold(heading))

    def distance(self, row: Sequence[str]) -> tuple[int, int]:
        """Lower for a likelier header. Among rows with no known heading, the widest is."""
        keys = set(map(self.key_of, row))
        missing, known = len(set(self.required) - keys), len(self._telling & keys)
        return (missing, -known) if known else (missing + 1, -sum(map(bool, row)))


class Row(NamedTuple):
    """`cells` holds text from CSV and xlsx, and the stored values from JSON and Parquet."""

    place: str
    cells: Json
    problems: Problems

    def refuse(self, cause: str) -> None:
        self.problems.add(self.place, cause)

    def get(self, key: str, blanks: Container[str] = BLANKS) -> Any:
        """A cell, or None where it only says that it has no value."""
        if isinstance(value := self.cells.get(key), str):
            is_blank = value[:20].strip().lower() in blanks and not value[20:].strip()
            return None if is_blank else value
        return None if isinstance(value, float) and math.isnan(value) else value

    def read(self, key: str, read: Callable[[Any], T], blanks: Container[str] = BLANKS) -> T | None:
        """None for a blank cell, and for one that cannot be read, which is refused."""
        try:
            if key in self.cells and (value := self.get(key, blanks)) is not None:
                return read(value)
        except ValueError as error:
            self.refuse(f"the {key} {error}")
        return None

    def text(self, key: str, blanks: Container[str] = BLANKS) -> str:
        return (self.read(key, cell_text, blanks) or "").strip()


@dataclass(frozen=True, kw_only=True)
class Records:
    """A table under its own headings. `table` gives it `rows`, and each key's heading."""

    problems: Problems
    format: str = ""
    headings: tuple[str, ...] = ()
    entries: Sequence[Record] = ()
    # The one object that a JSON or YAML file is.
    document: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    rows: Sequence[Row] = ()

    @property
    def source(self) -> str:
        return self.problems.source

    def holding(self, entries: Iterable[Record], headings: Iterable[str] = ()) -> Self:
        """These rows in place of its own, under `headings` and any others that they have."""
        kept, found = [], dict.fromkeys(headings)
        for place, record in entries:
            if not isinstance(record, dict):
                self.problems.add(place, "expected an object with named fields; remove or fix it")
                continue
            found.update(record)
            if record is self.document or any(value is not None for value in record.values()):
                kept.append((place, record))
            if len(kept) > MAX_ROWS:
                self.problems.stop(f"more than {MAX_ROWS:,} rows; split it")
        if not kept or not found:
            self.problems.raise_any()
            self.problems.stop("there are no rows in it; check the file")
        return replace(self, headings=tuple(filter(None, found)), entries=kept)

    def changed(self, change: Callable[[Json], Json], headings: Iterable[str] = ()) -> Self:
        return self.holding(((place, change(record)) for place, record in self.entries), headings)

    def named(self, *choices: Iterable[str]) -> list[str]:
        """Its headings among the first of `choices` that has any."""
        for names in choices:
            wanted = set(map(fold, names))
            if found := [heading for heading in self.headings if fold(heading) in wanted]:
                return found
        return []

    def filled(self, *choices: Iterable[str]) -> list[str]:
        """Likewise, of the headings under which some row has a value."""
        found = ([h for h in self.named(names) if self.sample(h, 1)] for names in choices)
        return next(filter(None, found), [])

    def sample(self, heading: str, size: int = SAMPLE_ROWS) -> list[Any]:
        """The first values under a heading that are not blank."""
        values = (record.get(heading) for _, record in self.entries)
        return list(islice((value for value in values if value not in (None, "", [])), size))

    def has_decimal_commas(self, key: str) -> bool:
        """Semicolons say so, unless the column has a point that is no thousands mark."""
        if "semicolons" not in self.format or key not in self.columns:
            return False
        texts = (str(cell).strip() for cell in self.sample(self.columns[key], 2000))
        return all("." not in text or GROUPED.fullmatch(text) for text in texts)

    def without(self, names: Iterable[str]) -> Self:
        taken = self.named(names)
        return replace(self, headings=tuple(h for h in self.headings if h not in taken))

    def table(self, headings: Headings, fix: str = "rename the columns") -> Self:
        """Key each record's values by column. `fix` is for a required one that is missing."""
        keys = {heading: key for heading in self.headings if (key := headings.key_of(heading))}
        columns = {key: heading for heading, key in keys.items()}
        if key := next((key for key in headings.required if key not in columns), None):
            names = " or ".join(headings.columns[key][:3])
            shown = first_few([quoted(str(heading), limit=30) for heading in self.headings], 12)
            fix = fix.replace("KEY", key)
            self.problems.stop(f"there is no {key} column ({names}) among {shown}; {fix}")
        rows = []
        for place, record in self.entries:
            cells: Json = {}
            # The rows of a JSON file may each use another of a column's names.
            for heading, key in keys.items():
                if cells.get(key) is None and heading in record:
                    cells[key] = record[heading]
                elif record.get(heading) is not None:
                    rivals = " and ".join(quoted(each) for each in keys if keys[each] == key)
                    self.problems.stop(f"{rivals} could each be the {key}; rename or remove one")
            rows.append(Row(place, cells, self.problems))
        return replace(self, columns=columns, rows=rows)


def row_ids(rows: Sequence[Row], *, unique: bool) -> list[str]:
    """Each row's id, or an empty text. In traffic an id may name a question, and so come again."""
    ids = [row.text("id", NULLS) for row in rows]
    firsts: dict[str, Row] = {}
    for row, id_ in zip(rows, ids, strict=True):
        if unique and id_ and (first := firsts.setdefault(id_, row)) is not row:
            row.refuse(f"duplicate id {quoted(id_)}, also in {first.place}; change or remove one")
    return ids


def announce_columns(source: str, columns: Mapping[str, str]) -> None:
    """A command prints this once, on standard error, so --json stays whole."""
    if os.path.isfile(source):  # noqa: PTH113 (Path's can raise)
        # One spelling, since a gate reads the file again by its full path.
        source = str(Path(source).resolve()).removeprefix(f"{Path.cwd()}{os.sep}")
    taken = ", ".join(f"{key} from {quoted(heading)}" for key, heading in columns.items())
    logging.getLogger(__name__).info(f"Read {source}: {taken}.")
