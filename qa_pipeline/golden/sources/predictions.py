"""Predictions files: a system's answers, by question id or by question."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from qa_pipeline.core.contexts import SEPARATOR, Retrieved
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.items import Item
from qa_pipeline.core.text import quoted
from qa_pipeline.golden.sources import cells
from qa_pipeline.golden.sources import columns as usual
from qa_pipeline.golden.sources.cells import asked_in, comparable, messages_in
from qa_pipeline.golden.sources.formats import open_table
from qa_pipeline.golden.sources.layouts import flattened
from qa_pipeline.golden.sources.tables import (
    NULLS,
    Headings,
    Problems,
    Records,
    Row,
    announce_columns,
    row_ids,
)

PREDICTION_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", ".gz"}

_HEADINGS = Headings(usual.PREDICTION_COLUMNS)
_FIGURES = ("latency_ms", "latency_s", "input_tokens", "output_tokens", "cost", "null_score")
_STATES = ("outcome", "status", "status_code")
# Beside an answer, "failed" may be what a test made of it.
_FAILED = ("failed", "failure", "schema_failure")
_BROKEN = re.compile(r"error|errored|timeout|timed.out|[45]\d\d(\.0)?")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_FIX = "add them, with an empty answer for an abstention"


@dataclass(frozen=True, kw_only=True)
class PredictionOptions:
    """What predictions files cannot say for themselves. One command's files share these.

    `columns` has texts such as "prediction=Reply". Each file takes those whose heading it has.
    """

    columns: Sequence[str] = ()
    encoding: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    """An `answer` of `None` is an abstention. Any other `None` means that the file does not say."""

    answer: str | None
    evidence_span: str | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    null_score: float | None = None
    retrieved: tuple[Retrieved, ...] | None = None
    citations: tuple[str, ...] | None = None
    # Why a logged request has no answer. It is then no abstention.
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class RecordedRun:
    """`predictions` has each item's repeats. `rows` has every row, by its id or its question."""

    source: str
    columns: Mapping[str, str]
    predictions: Mapping[str, Sequence[Prediction]]
    rows: Mapping[str, Prediction]

    @property
    def version(self) -> str:
        names, content = [field.name for field in fields(Prediction)], {}
        for key, row in self.rows.items():
            content[key] = {name: v for name in names if (v := getattr(row, name)) is not None}
            if row.retrieved:
                content[key]["retrieved"] = [[one.id, one.text, one.score] for one in row.retrieved]
        return version_of(content)

    def require(self, items: Sequence[Item], *, fix: str = _FIX) -> None:
        """Stop unless every item has a row, so that no average covers only a part."""
        by_id, missing = "id" in self.columns, [i for i in items if i.id not in self.predictions]
        if len(missing) == len(items):
            own = first_few([quoted(key) for key in self.rows], 2)
            fix = f"its own rows are for {own}, so check that it is for this set"
        if names := [item.id if by_id else quoted(item.question) for item in missing]:
            raise QAPipelineError(
                f"{self.source} lacks {len(missing):,} of the {len(items):,} "
                f"{'question ids' if by_id else 'questions'} ({first_few(names)}); {fix}"
            )


def read_recorded_run(
    path: Path,
    items: Sequence[Item],
    options: PredictionOptions | None = None,
    *,
    order: Callable[[], Sequence[Item]] = tuple,
) -> RecordedRun:
    """A file's answers to `items`, or one error that lists all that is wrong.

    `order` gives the items as their own file listed them, for answers that go by position.
    """
    options = options or PredictionOptions()
    pairs = usual.column_pairs(options.columns, usual.PREDICTION_COLUMNS)
    records = flattened(_open(path, "answer", pairs, options.encoding), dict(pairs).get("span", ""))
    if set(records.headings) == {"response", "contexts"}:
        records = _with_ids_by_position(records, order())
    mapping = {key: name for key, name in pairs if not name or records.named([name])}
    for name in (quoted(name) for key, name in pairs if key not in mapping):
        logging.getLogger(__name__).warning(f"{path.name} has no column {name} to map")
    fix = "map the columns as in --column prediction=HEADING and --column question=HEADING"
    headings = usual.prediction_columns(records, mapping)
    table = records.table(headings, "; ".join([fix, *records.problems.warnings]))
    is_traffic = any(item.unlabelled for item in items)
    ids = row_ids(table.rows, unique=not is_traffic)
    matches = list(_matches(table, ids, items, is_traffic))
    if "answer" not in mapping:
        usual.refuse_doubtful_answers(table, matches)
    predictions: dict[str, list[Prediction]] = {}
    keyed: dict[str, Prediction] = {}
    uses: Counter[str] = Counter()
    given = predictions_in(table, matches, items, is_traffic=is_traffic)
    for row, id_, found, prediction in zip(table.rows, ids, matches, given, strict=True):
        uses[key := id_ or comparable(str(row.cells.get("question")))] += 1
        keyed[key if uses[key] == 1 else f"{key}\n{uses[key]}"] = prediction
        for item in found:
            predictions.setdefault(item.id, []).append(prediction)
    table.problems.raise_any()
    shown = {"prediction" if key == "answer" else key: h for key, h in table.columns.items()}
    announce_columns(table.source, shown)
    return RecordedRun(source=str(path), columns=table.columns, predictions=predictions, rows=keyed)


def null_scores_for(
    ids: Sequence[str],
    predictions: Mapping[str, Prediction],
    *,
    null_odds: Path | None,
    encoding: str | None = None,
) -> dict[str, float]:
    """The null scores of `ids`, in their file's order: all from `null_odds`, or else any at hand.

    Scores that are all alike are a placeholder, such as the 0 that Hugging Face's scripts write.
    """
    wanted, scores = set(ids), {id_: found.null_score for id_, found in predictions.items()}
    if null_odds:
        headings = Headings(_HEADINGS.columns, ("id", "null_score"))
        table = _open(null_odds, "null_score", [], encoding).table(headings)
        read = _figure_reader("null_score", table)
        numbers = (row.read("null_score", read) for row in table.rows)
        scores = dict(zip(row_ids(table.rows, unique=True), numbers, strict=True))
        table.problems.raise_any()
        if missing := [id_ for id_ in ids if scores.get(id_) is None]:
            lack = f"{len(missing):,} of the {len(ids):,} question ids ({first_few(missing)})"
            raise QAPipelineError(f"{null_odds} lacks {lack}; give each a null score")
    found = {id_: score for id_, score in scores.items() if id_ in wanted and score is not None}
    return found if null_odds or len(set(found.values())) > 1 else {}


def _open(path: Path, key: str, pairs: list[tuple[str, str]], encoding: str | None) -> Records:
    """A table with `key`, which is also what the values of an `{id: value}` file are."""
    names = dict(_HEADINGS.columns)
    for name, heading in pairs:
        names[name] = (*usual.mapped(names, {name: heading})[name], *names[name])
    header = Headings(names, likely=("id", "question", key))
    records = open_table(path, header, Problems(str(path)), encoding=encoding)
    document = records.document
    is_row = any(_HEADINGS.key_of(name) in ("id", "question") for name in islice(document, 1000))
    if is_row or records.entries[0][1] is not document or {"resourceSpans", "vars"} & {*document}:
        return records
    if key == "answer" and {type(entry) for entry in document.values()} == {float}:
        records.problems.stop("it holds only numbers, like a null-odds file; give answers here")

    def row(entry: Any) -> Any:
        is_row = isinstance(entry, dict) and any(map(_HEADINGS.key_of, entry))
        return entry if is_row else {key: entry}

    entries = enumerate(document.items(), 1)
    return records.holding((f"entry {n}", {**row(each), "id": id_}) for n, (id_, each) in entries)


def _with_ids_by_position(records: Records, items: Sequence[Item]) -> Records:
    """LlamaIndex's predictions name no question, and follow the order of their dataset."""
    if len(items) != len(records.entries):
        records.problems.stop(
            f"it has neither ids nor questions, and its {len(records.entries):,} rows cannot be "
            'matched with the imported questions by position; add each "query"'
        )
    pairs = zip(records.entries, items, strict=True)
    return records.holding((at, {usual.POSITION: item.id, **row}) for (at, row), item in pairs)


def _matches(
    table: Records, ids: Sequence[str], items: Sequence[Item], is_traffic: bool
) -> Iterator[list[Item]]:
    """The items of each row: none, one, or several that ask exactly the same.

    An id that the set lacks, such as a request's, gives way to the question, unless another row
    has that item's own id. In traffic every request for a question counts.
    """
    by_id, given = {item.id: item for item in items}, set(ids)
    by_question: dict[str, list[Item]] = {}
    for item in items if "question" in table.columns else ():
        by_question.setdefault(comparable(item.question), []).append(item)
    for row, id_ in zip(table.rows, ids, strict=True):
        own, question = by_id.get(id_), row.cells.get("question")
        if not (id_ or question or is_traffic):
            row.refuse("the id or the question is missing; add one, or delete the row")
        if not question or (own and question == own.question):
            yield [own] if own else []
            continue
        try:
            question, history = asked_in(question, row.get("history"))
        except ValueError as error:
            if not id_:
                row.refuse(f"the question or its history {error}")
            yield [own] if own and not own.unlabelled else []
            continue
        found = by_question.get(comparable(question), [])
        if "history" in table.columns or messages_in(row.cells["question"]):
            found = [item for item in found if item.history == history]
        found = _by_passage(row, found)
        # Another day's requests may be numbered alike.
        if own and (own in found or not own.unlabelled):
            if not _is_asked(own, question, by_question):
                fix = "correct it, or pass --column id= or --column question= to use the other"
                row.refuse(f"the question of the id {quoted(id_)} is {quoted(own.question)}; {fix}")
            found = [own]
        elif id_:
            found = [item for item in found if item.unlabelled or item.id not in given]
        is_unclear = len({(item.passage, item.history) for item in found}) > 1
        if is_unclear and not id_:
            names = first_few([item.id for item in found])
            row.refuse(f"{quoted(question)} is the question of {names}; give the row its id")
        yield [] if is_unclear else found


def _is_asked(item: Item, question: str, known: Container[str]) -> bool:
    """A row may have its item's question in a prompt, or cut short, but not another question."""
    if comparable(question) in known:
        return comparable(question) == comparable(item.question)
    own, given = (
        _NOT_A_LETTER.sub("", comparable(q).casefold()) for q in (item.question, question)
    )
    return own in given or own.startswith(given)


def _by_passage(row: Row, found: list[Item]) -> list[Item]:
    bare = [item for item in found if not item.passage]
    if passage := row.get("passage", NULLS):
        return [item for item in found if _is_passage(passage, item)] or bare
    if len(found) > 1:
        return [item for item in found if _is_passage(row.get("retrieved"), item)] or bare or found
    return found


def _is_passage(cell: Any, item: Item) -> bool:
    """Whether a cell holds the passage that the item gives."""
    if item.passage and cell != item.passage:
        with suppress(ValueError):
            return comparable(SEPARATOR.join(cells.read_texts(cell))) == comparable(item.passage)
    return bool(item.passage) and cell == item.passage


def predictions_in(
    table: Records,
    matches: Sequence[Sequence[Item]] = (),
    items: Sequence[Item] = (),
    *,
    is_traffic: bool,
) -> Iterator[Prediction]:
    """What each row says. In traffic, a failed request is kept as one; elsewhere it is refused."""
    answer, retrieved = table.columns["answer"], table.columns.get("retrieved")
    is_ranked = answer in table.named(["predicted answers"])
    # These tools write null where the system failed, or was never asked.
    nulls_fail = answer.startswith("outputs.") or answer in table.named(["actual output"])
    used = {key for row in table.rows for key, cell in row.cells.items() if cell is not None}
    are_ids = False
    if retrieved in table.named(usual.CONTEXT):
        # A run that was given the set's passages retrieved nothing.
        pairs = [(row, some[0]) for row, some in zip(table.rows, matches, strict=False) if some]
        if pairs and all(_is_passage(row.get("retrieved"), item) for row, item in pairs):
            retrieved = None
    elif retrieved and retrieved not in table.named(usual.RETRIEVED_TEXTS):
        known = {id_ for item in items for id_ in item.relevant_ids}
        sample = table.sample(retrieved, 2000)
        are_ids = "retrieved_ids" not in used and cells.are_ids(sample, known)
    read_found = partial(cells.read_retrieved, ids=are_ids)
    readers = {key: _figure_reader(key, table) for key in _FIGURES if key in used}
    may_fail = not used.isdisjoint(("error", *_STATES))
    for row in table.rows:
        if is_ranked and (ranked := cells.as_list(row.cells.get("answer"))) is not None:
            row.cells["answer"] = ranked[0] if ranked else None
        text = row.text("answer", ()).replace("\r\n", "\n")
        error = _failure(row, is_answered=bool(text) and not is_traffic) if may_fail else None
        if "answer" not in row.cells or (nulls_fail and row.get("answer", {"(failed)"}) is None):
            error = error or "no answer was logged"
        if error and not is_traffic:
            # It would earn full marks on an unanswerable question, or lower a baseline.
            cause = "the request failed or the answer is missing, and a failure is no abstention"
            row.refuse(f"{cause}; ask the question again, or give an empty answer to abstain")
        figures = {key: row.read(key, read) for key, read in readers.items()}
        if (seconds := figures.pop("latency_s", None)) is not None:
            given = figures.get("latency_ms")
            figures["latency_ms"] = 1000 * seconds if given is None else given
        citations = tuple(row.read("citations", cells.read_ids) or ())
        yield Prediction(
            answer=None if error else text or None,
            evidence_span=row.text("evidence_span", NULLS).replace("\r\n", "\n") or None,
            retrieved=_with_ids(row, row.read("retrieved", read_found) if retrieved else None),
            citations=citations if "citations" in used else None,
            error=error,
            **figures,
        )


def _figure_reader(key: str, table: Records) -> Callable[[Any], Any]:
    """Tokens are whole, and only a null score may be negative."""
    whole, commas = key.endswith("_tokens"), table.has_decimal_commas(key)

    def read(cell: Any) -> float:
        number = cells.read_number(cell, whole=whole, decimal_comma=commas)
        if number < 0 and key != "null_score":
            raise ValueError(f"is {number:g}; it cannot be negative")
        return number

    return read


def _with_ids(row: Row, found: tuple[Retrieved, ...] | None) -> tuple[Retrieved, ...] | None:
    """An empty list says that nothing was found. A blank may mean that it was not logged."""
    named = row.read("retrieved_ids", partial(cells.read_retrieved, ids=True))
    if not found or not named:
        return found if named is None else found or named
    if len(found) != len(named):
        row.refuse(f"{len(named)} retrieved ids for {len(found)} texts; give each text its id")
    pairs = zip(found, named, strict=False)
    return tuple(each.model_copy(update={"id": name.id}) for each, name in pairs)


def _failure(row: Row, *, is_answered: bool) -> str | None:
    """Why the request failed, if it did. A log may hold an error page in place of the answer."""
    error = str(row.get("error") or "").strip()
    states = [str(row.get(key)).strip().lower() for key in _STATES]
    has_error = error.lower() not in ("", "false", "no", "0", "0.0", "[]", "{}")
    is_failed = not is_answered and (has_error or any(state in _FAILED for state in states))
    if is_failed or any(map(_BROKEN.fullmatch, states)):
        return cells.cell_text(error) if has_error else "the request failed"
    return None
