"""Predictions files: a system's answers, by question id."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.hashing import version_of
from qa_pipeline.sources.cells import ShownNumber, cell_text
from qa_pipeline.sources.headings import Headings
from qa_pipeline.sources.json_records import Record
from qa_pipeline.sources.problems import Problems, quoted
from qa_pipeline.sources.tables import MissingColumns, Row, Table, read_table

PREDICTION_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet"})

_PREDICTION = ("prediction", "prediction_text", "predicted_answer", "model_answer")
_COLUMNS: Mapping[str, Sequence[str]] = {
    "id": ("id", "question id", "qid", "item id"),
    "answer": ("answer", *_PREDICTION),
    "evidence_span": ("evidence span", "evidence"),
    "latency_ms": ("latency ms", "latency (ms)"),
    "latency_s": ("latency s", "latency (s)", "latency seconds"),
    "input_tokens": ("input tokens", "prompt tokens"),
    "output_tokens": ("output tokens", "completion tokens"),
    "cost": ("cost",),
    "null_score": ("null score", "null odds", "no answer probability", "na prob"),
    "outcome": ("outcome",),
    "status": ("status",),
    "error": ("error",),
}
_HEADINGS = Headings(_COLUMNS, ())
_UNSET = {"", "na", "n/a", "nan", "null", "none", "-"}
_FAILED = {"error", "schema_failure", "failed", "failure", "timeout"}
# "1,250" is 1250 to some and 1.25 to others.
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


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


def read_predictions(path: Path, *, encoding: str | None = None) -> dict[str, Prediction]:
    """Every prediction, in the file's order, or one error that lists all that is wrong."""
    try:
        # Beside a prediction column, a column called "answer" holds the gold answer.
        table, problems = _read(path, {**_COLUMNS, "answer": _PREDICTION}, "answer", encoding)
    except MissingColumns:
        table, problems = _read(path, _COLUMNS, "answer", encoding)
    predictions = {id_: _prediction(cells) for id_, cells in _by_id(table, problems)}
    problems.raise_any()
    return predictions


def read_null_odds(path: Path) -> dict[str, float]:
    """The official `{id: score}`, or a table with an id and a null score, in the file's order."""
    table, problems = _read(path, _COLUMNS, "null_score")
    scores = {id_: cells.number("null_score") for id_, cells in _by_id(table, problems)}
    problems.raise_any()
    return {id_: score for id_, score in scores.items() if score is not None}


def null_scores_for(
    ids: Sequence[str], predictions: Mapping[str, Prediction], *, null_odds: Path | None
) -> dict[str, float]:
    """The null scores of `ids`: all of them from `null_odds`, or else those that predictions have.

    Scores that are all alike are a placeholder, such as the 0 that Hugging Face's scripts write.
    """
    wanted = set(ids)
    if null_odds is not None:
        scores = read_null_odds(null_odds)
        require_ids(scores, ids, source=str(null_odds), fix="give each a null score")
        return {id_: score for id_, score in scores.items() if id_ in wanted}
    scores = {
        id_: found.null_score
        for id_, found in predictions.items()
        if id_ in wanted and found.null_score is not None
    }
    return scores if len(set(scores.values())) > 1 else {}


def predictions_version(predictions: Mapping[str, Prediction]) -> str:
    return version_of(
        {
            id_: {key: value for key, value in asdict(each).items() if value is not None}
            for id_, each in predictions.items()
        }
    )


def require_ids(
    predictions: Mapping[str, object],
    ids: Iterable[str],
    *,
    source: str,
    fix: str = "add them, with an empty answer for an abstention",
) -> None:
    """Stop unless every one of `ids` has an entry, so that no average covers only a part."""
    wanted = list(ids)
    if missing := [id_ for id_ in wanted if id_ not in predictions]:
        if len(missing) == len(wanted) and predictions:
            fix = f"its own ids are {first_few(list(predictions), 2)}, so check that it is for them"
        raise QAPipelineError(
            f"{source} lacks {len(missing):,} of the {len(wanted):,} question ids "
            f"({first_few(missing)}); {fix}"
        )


def _read(
    path: Path, columns: Mapping[str, Sequence[str]], key: str, encoding: str | None = None
) -> tuple[Table, Problems]:
    """A table with an id and `key`, which is also what the values of an `{id: value}` file are."""

    def unpack(document: dict[str, Any]) -> Iterator[Record] | None:
        is_one_row = any(_HEADINGS.key_of(heading) == "id" for heading in document)
        lists = [entry for entry in document.values() if isinstance(entry, list)]
        wraps_rows = len(lists) == 1 and any(isinstance(entry, dict) for entry in lists[0][:1])
        if is_one_row or wraps_rows:
            return None
        if key == "answer" and {type(entry) for entry in document.values()} == {float}:
            raise QAPipelineError(
                f"{path} holds only numbers, like a null-odds file; give the answers here, as text"
            )
        return (
            (f"entry {number}", {**(entry if _is_row(entry) else {heading: entry}), "id": id_})
            for number, (id_, entry) in enumerate(document.items(), 1)
        )

    heading, problems = columns[key][0], Problems(str(path))
    table = read_table(
        path,
        columns=columns,
        required=("id", key),
        unpack=unpack,
        problems=problems,
        encoding=encoding,
    )
    return table, problems


def _is_row(entry: Any) -> bool:
    return isinstance(entry, dict) and any(map(_HEADINGS.key_of, entry))


@dataclass(frozen=True, slots=True)
class _Cells:
    """One row's values. One that cannot be read is added to `problems`, and counts as absent."""

    row: Row
    problems: Problems
    decimal_comma: bool

    def refuse(self, cause: str) -> None:
        self.problems.add(self.row.place, cause)

    def text(self, key: str) -> str:
        if key not in self.row.cells:
            return ""
        try:
            return cell_text(self.row.cells[key]).replace("\r\n", "\n").strip()
        except ValueError as error:
            self.refuse(f"the {key} {error}")
            return ""

    def number(self, key: str, *, whole: bool = False) -> float | None:
        value = self.row.cells.get(key)
        if isinstance(value, ShownNumber):
            value = value.value
        if value is None or (isinstance(value, float) and math.isfinite(value)):
            return value
        if (text := self.text(key)).lower() in _UNSET:
            return None
        if _GROUPED.fullmatch(text):
            if whole and not text.endswith("000"):
                text = text[:-4] + text[-3:]
            elif whole or ("," in text and not self.decimal_comma):
                self.refuse(f"{key} is {quoted(text)}, which is ambiguous; use no thousands mark")
                return None
        try:
            if math.isfinite(number := float(text.replace(",", ".").replace("−", "-"))):
                return number
        except ValueError:
            pass
        self.refuse(f"{key} is {quoted(text)}; write a plain number, or nothing")
        return None

    def amount(self, key: str, *, whole: bool = False) -> float | None:
        if (number := self.number(key, whole=whole)) is not None and number < 0:
            self.refuse(f"{key} is {number:g}; it cannot be negative")
        return number

    def count(self, key: str) -> int | None:
        if (number := self.amount(key, whole=True)) is None:
            return None
        if not number.is_integer() or number >= 2**53:
            self.refuse(f"{key} is {number:g}; write a whole number of tokens")
        return int(number)


def _by_id(table: Table, problems: Problems) -> Iterator[tuple[str, _Cells]]:
    places: dict[str, str] = {}
    for row in table.rows:
        cells = _Cells(row, problems, decimal_comma="semicolons" in table.format)
        if not (id_ := cells.text("id")):
            cells.refuse("the id is missing; add it, or delete the row")
        elif id_ in places:
            cells.refuse(f"duplicate id {quoted(id_)}, also in {places[id_]}; keep one")
        else:
            places[id_] = row.place
        yield id_, cells


def _prediction(cells: _Cells) -> Prediction:
    answer = cells.text("answer")
    if not answer and _failed(cells):
        # As an abstention, it would earn full marks on an unanswerable question.
        cells.refuse("this request failed, and a failure is no abstention; ask the question again")
    elif "answer" in cells.row.absent:
        cells.refuse("the answer is missing; give one, or an empty one for an abstention")
    latency_ms, seconds = cells.amount("latency_ms"), cells.amount("latency_s")
    return Prediction(
        answer=answer or None,
        evidence_span=cells.text("evidence_span") or None,
        latency_ms=1000 * seconds if latency_ms is None and seconds is not None else latency_ms,
        input_tokens=cells.count("input_tokens"),
        output_tokens=cells.count("output_tokens"),
        cost=cells.amount("cost"),
        null_score=cells.number("null_score"),
    )


def _failed(cells: _Cells) -> bool:
    error, *states = (
        str(cells.row.cells.get(key) or "").strip().lower()
        for key in ("error", "outcome", "status")
    )
    return error not in {*_UNSET, "false", "no", "0"} or not _FAILED.isdisjoint(states)
