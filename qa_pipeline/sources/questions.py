"""A user's questions, from a file or a Hugging Face dataset, with an account of how they read."""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from qa_pipeline.core.errors import QAPipelineError, first_few, suggest
from qa_pipeline.core.items import F1Unit, Item
from qa_pipeline.sources.contradictions import contradictions
from qa_pipeline.sources.headings import Headings
from qa_pipeline.sources.hub import load_split
from qa_pipeline.sources.json_records import Record, Unpack
from qa_pipeline.sources.problems import Problems, quoted
from qa_pipeline.sources.question_rows import COLUMNS, REQUIRED, RowReader
from qa_pipeline.sources.squad_layout import exported_f1_unit, unpack_squad
from qa_pipeline.sources.tables import MissingColumns, Row, Table, read_table, tabulate

Conflicts = Literal["refuse", "keep", "drop"]

_DATASET_NAME = re.compile(r"hf:.+|[\w-][\w.-]*(/[\w.-]+)?")
_FILE_SUFFIX = re.compile(r"\.(jsonl?|ndjson|[ct]sv|txt|xls\w?|ods|parquet|gz|zip)$", re.IGNORECASE)
_NO_ANSWER = re.compile(
    r"#?n/?a|none|null|nan|nil|-+|\?|unknown|unanswerable|no answer|not \w+.*", re.IGNORECASE
)
# What the official normalisation leaves nothing of.
_WORDLESS = re.compile(rf"(?:[\s{re.escape(string.punctuation)}]|\b(?:an?|the)\b)*+", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot say for itself.

    `columns` maps a key such as "passage" to the file's heading for it. `unanswerable` lists the
    answers that mean there is none. `conflicts` decides about a question that is answerable in one
    row and unanswerable in another: by default kept in SQuAD's layouts, and refused elsewhere.
    `encoding` is that of a text file that is not UTF-8.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    unanswerable: Sequence[str] = ()
    answer_separator: str | None = None
    conflicts: Conflicts | None = None
    sheet: str | None = None
    split: str | None = None
    config: str | None = None
    encoding: str | None = None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """From a command's arguments, which have these names, but `column` for the mapping."""
        given = {each.name: value for each in fields(cls) if (value := arguments.get(each.name))}
        return cls(**given, columns=column_mapping(arguments["column"] or ()))


@dataclass(frozen=True, kw_only=True)
class Questions:
    """`unreviewed` counts the rows left out of a review sheet; it is None for any other file.

    `f1_unit` is known only for an exported golden set.
    """

    source: str
    format: str
    columns: Mapping[str, str]
    ignored: tuple[str, ...]
    items: tuple[Item, ...]
    repaired_offsets: int
    unreviewed: int | None
    f1_unit: F1Unit | None
    warnings: tuple[str, ...]


def read_questions(source: str | Path, options: ReadOptions | None = None) -> Questions:
    """Read every question, or raise one error that lists all that is wrong."""
    options = options or ReadOptions()
    problems = Problems(str(source))
    f1_unit: F1Unit | None = None

    def unpack(document: dict[str, Any]) -> Iterator[Record] | None:
        nonlocal f1_unit
        f1_unit = exported_f1_unit(document)
        return unpack_squad(document, problems)

    table = _read_source(source, options, problems, unpack)
    reader = RowReader(
        problems, unanswerable=options.unanswerable, answer_separator=options.answer_separator
    )
    is_review = "reviewed" in table.columns
    formulas_escaped = table.format.startswith(("CSV", "TSV"))
    read = [
        (
            row,
            reader.read_reviewed(row, formulas_escaped=formulas_escaped)
            if is_review
            else reader.read(row),
        )
        for row in table.rows
    ]
    warnings = _about_cut_rows([row for row, item in read if item and not item.answerable])
    items, places = _distinct(read, problems, warnings)
    conflicts = options.conflicts or ("keep" if _in_squad_layout(table) else "refuse")
    items = _resolve_conflicts(items, places, conflicts, problems, warnings)
    problems.raise_any()
    return Questions(
        source=table.source,
        format=table.format,
        columns=table.columns,
        ignored=table.ignored,
        items=tuple(items),
        repaired_offsets=reader.repaired_offsets,
        unreviewed=reader.unreviewed if is_review else None,
        f1_unit=f1_unit,
        warnings=(*warnings, *_about_answers(reader.absent_answers), *_about_wordless(items)),
    )


def column_mapping(pairs: Sequence[str]) -> dict[str, str]:
    """`ReadOptions.columns` from texts such as "passage=Body". "context" may stand for passage."""
    usual = Headings(COLUMNS, REQUIRED)
    mapping = {}
    for pair in pairs:
        key, _, heading = pair.partition("=")
        if not heading.strip():
            raise QAPipelineError(f"{quoted(pair)} maps no column; write it like passage=Body")
        mapping[usual.key_of(key) or key] = heading
    return mapping


def _read_source(
    source: str | Path, options: ReadOptions, problems: Problems, unpack: Unpack
) -> Table:
    for key in options.columns:
        if key not in COLUMNS:
            raise QAPipelineError(f'"{key}" is not a column of a question; {suggest(key, COLUMNS)}')
    columns = {key: names for key, names in COLUMNS.items() if key not in options.columns}
    columns |= {key: (heading,) for key, heading in options.columns.items()}
    required = list(dict.fromkeys([*REQUIRED, *options.columns]))
    try:
        if name := _dataset_name(source):
            rows = load_split(name, split=options.split, config=options.config)
            records = ((f"row {number}", row) for number, row in enumerate(rows, 1))
            headings = Headings(columns, required)
            return tabulate(records, headings, problems, format_name="Hugging Face dataset")
        return read_table(
            Path(source),
            columns=columns,
            required=required,
            unpack=unpack,
            sheet=options.sheet,
            problems=problems,
            encoding=options.encoding,
        )
    except MissingColumns as error:
        raise QAPipelineError(f"{error}, or map them as in --column passage=HEADING") from error


def _dataset_name(source: str | Path) -> str | None:
    """A dataset's folder or name. What looks like a file's path is never looked up online."""
    path = Path(source)
    if path.exists():
        return str(source) if path.is_dir() else None
    if isinstance(source, Path) or not _DATASET_NAME.fullmatch(source):
        return None
    if source.startswith("hf:"):
        return source.removeprefix("hf:")
    beside_files = "/" in source and path.parent.is_dir()
    return None if beside_files or _FILE_SUFFIX.search(source) else source


def _in_squad_layout(table: Table) -> bool:
    """Published sets in these layouts have a few contradictions that their users cannot mend."""
    answers = (row.cells.get("answer") for row in table.rows)
    return "id" in table.columns and any(
        isinstance(value[0] if isinstance(value, list) and value else value, dict)
        for value in answers
    )


def _distinct(
    read: Sequence[tuple[Row, Item | None]], problems: Problems, warnings: list[str]
) -> tuple[list[Item], dict[str, str]]:
    """One item an id, and its place. Rows with no id that repeat a question pool their answers."""
    items: dict[str, Item] = {}
    places: dict[str, str] = {}
    merged = []
    for row, item in read:
        if item is None:
            continue
        if (first := items.get(item.id)) is None:
            items[item.id], places[item.id] = item, row.place
        elif first.answerable != item.answerable:
            problems.add(row.place, f"{_conflict(places[item.id])}; correct one")
        else:
            merged.append(row.place)
            items[item.id] = replace(
                first,
                answers=tuple(dict.fromkeys(first.answers + item.answers)),
                tags=tuple(sorted({*first.tags, *item.tags})),
            )
    if merged:
        warnings.append(
            f"rows that repeat an earlier passage and question were merged with it, keeping every "
            f"answer ({len(merged):,}): {first_few(merged)}"
        )
    return list(items.values()), places


def _resolve_conflicts(
    items: list[Item],
    places: Mapping[str, str],
    conflicts: Conflicts,
    problems: Problems,
    warnings: list[str],
) -> list[Item]:
    groups = contradictions(items)
    ids = [item.id for group in groups for item in group]
    if conflicts == "refuse":
        for first, *others in groups:
            other = next(item for item in others if item.answerable != first.answerable)
            fix = "correct one, or pass --conflicts keep or --conflicts drop"
            problems.add(places[other.id], f"{_conflict(places[first.id])}; {fix}")
    elif groups:
        fate = "kept; --conflicts drop leaves them out" if conflicts == "keep" else "left out"
        warnings.append(
            f"questions labelled both answerable and unanswerable on one passage ({len(ids):,} "
            f"rows: {first_few(ids, 4)}) were {fate}"
        )
    dropped = set(ids) if conflicts == "drop" else set()
    return [item for item in items if item.id not in dropped]


def _conflict(other_place: str) -> str:
    return (
        f"conflicting labels: {other_place} has the same passage and question, and only one of the "
        "two has an answer"
    )


def _about_cut_rows(unanswerable: Sequence[Row]) -> list[str]:
    cut = [r.place for r in unanswerable if "answer" in r.absent and "is_impossible" not in r.cells]
    if not cut:
        return []
    return [f"rows with no answer field were read as unanswerable ({len(cut):,}): {first_few(cut)}"]


def _about_wordless(items: Sequence[Item]) -> list[str]:
    examples = [
        f"{item.id} {quoted(item.answers[0])}"
        for item in items
        if item.answerable and all(map(_WORDLESS.fullmatch, item.answers))
    ]
    if not examples:
        return []
    return [
        f"gold answers of only punctuation or articles, which word F1 cannot tell from an "
        f"abstention ({len(examples):,}): {first_few(examples)}; lengthen them, or pass "
        "--unanswerable with a text that means there is no answer"
    ]


def _about_answers(absent: Mapping[str, Sequence[str]]) -> list[str]:
    examples = [f"{place} {quoted(text)}" for text, places in absent.items() for place in places]
    warnings = [
        f"{quoted(text)} was kept as a gold answer ({first_few(places, 3)}); if it means that "
        f"there is no answer, pass --unanswerable {quoted(text)}"
        for text, places in absent.items()
        if _NO_ANSWER.fullmatch(text)
    ][:5]
    if examples:
        warnings.append(
            f"gold answers that are not in their passage ({len(examples):,}): {first_few(examples)}"
        )
    return warnings
