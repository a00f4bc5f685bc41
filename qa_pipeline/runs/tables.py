"""A gate's items, replies, comparison and ruling as the asset graph's tables, and back."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from itertools import chain, pairwise, repeat
from operator import attrgetter
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.json
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.contexts import restore_texts
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.gate.records import Comparison, Ruling
from qa_pipeline.measures.judges.log import Judgement
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role

# As Python objects, rows take many times the memory that they take in a table.
BATCH = 5_000
_LOG_BYTES_AT_ONCE = 2**23
_NAMED_TEXT = re.compile(rb'"text_sha256":"(\w+)"')
_SET_FIELDS = ("name", "version", "seed", "f1_unit", "description", "corpus")
_FIGURES = ("questions", "candidate", "baseline", "difference", "low", "high", "margin")
_LABELS = {"differences": "", "hard_cases": "hard:", "slices": "slice:"}


def _arrow_type(hint: Any) -> pa.DataType:
    if is_dataclass(hint):
        return pa.struct({name: _arrow_type(each) for name, each in get_type_hints(hint).items()})
    if get_origin(hint) is tuple:
        return pa.list_(_arrow_type(get_args(hint)[0]))
    return {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}.get(hint, pa.large_string())


_ITEM = {field.name: field.type for field in _arrow_type(Item)}
# The fields of a record that have columns. An endpoint's count may be too large for an integer.
_REQUEST = {
    **dict.fromkeys(("request_id", "item_id", "release", "release_version"), pa.string()),
    **dict.fromkeys(("outcome", "answer", "evidence_span"), pa.string()),
    **dict.fromkeys(("input_tokens", "output_tokens", "cost", "latency_ms"), pa.float64()),
    "repeat": pa.int64(),
    "reused": pa.bool_(),
    "failure": pa.struct(dict.fromkeys(("kind", "code"), pa.string())),
}


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Lists and structs stay in Arrow's memory, where pandas would make an object of each."""
    frame: pd.DataFrame = table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None,
        use_threads=False,
    )
    return frame


def items_table(items: Iterable[Item], reserve: Iterable[Item] = ()) -> pd.DataFrame:
    first = list(items)
    table = _item_fields(everything := [*first, *reserve])
    return table.assign(
        reserve=table.index >= len(first),
        answerable=[item.answerable for item in everything],
        answers_in_passage=[all(each in i.passage for each in i.answers) for i in everything],
        payload_planted=[*map(_is_planted, everything)],
    )


def items_in(table: pd.DataFrame, prefix: str = "") -> Iterator[Item]:
    with _reading():
        yield from map(TypeAdapter(Item).validate_python, _rows(table, _ITEM, prefix))


def golden_table(golden: GoldenSet) -> pd.DataFrame:
    table = items_table(golden.items, golden.reserve)
    table.attrs["set"] = {name: getattr(golden, name) for name in _SET_FIELDS}
    return table


def golden_in(
    table: pd.DataFrame, known: GoldenSet | None = None, *, private: bool = False
) -> GoldenSet:
    """An item that is `known`, at the same place, is not held a second time."""
    held = chain(known.items, known.reserve) if known else ()
    pairs = zip(items_in(table), chain(held, repeat(None)), strict=False)
    items = tuple(same if same and same == item else item for item, same in pairs)
    first = len(items) - table["reserve"].sum()
    about = table.attrs["set"]
    return GoldenSet(**about, items=items[:first], reserve=items[first:], private=private)


def predictions_table(run: Run, role: Role) -> pd.DataFrame:
    """One row a request: its main fields, its line of the log, its judgements and its item.

    An item that this side was not asked, as a predictions file may leave out the injection
    fixtures, has one row with no request. One cell of `retrieved_texts` has the lines' passages.
    """
    schema, parts, named = pa.schema(_REQUEST), [], set[bytes]()
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    with run.log(role).open("rb") as log:
        while lines := log.readlines(_LOG_BYTES_AT_ONCE):
            named.update(_NAMED_TEXT.findall(text := b"".join(lines)))
            whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text))
            fields = pyarrow.json.read_json(io.BytesIO(text), whole, options)
            parts.append(fields.append_column("record", pa.array(lines, pa.large_string())))
    table = to_frame(pa.concat_tables(parts))
    table["answer_fits_outcome"] = table["answer"].notna() == (table["outcome"] == "answered")
    table["judgements"] = table["request_id"].map(_by_request(run.judgements)).astype("str")
    items = _item_fields(run.items).add_prefix("item_").rename_axis("item_order").reset_index()
    if table["item_id"].equals(items["item_id"]):  # Then nothing needs to be copied.
        table = pd.concat([table, items.drop(columns="item_id")], axis="columns")
    else:  # An outer join keeps the record of an unknown item too, for the checks to find.
        table = table.merge(items, on="item_id", how="outer")
        table = table.sort_values(["item_order", "repeat"], ignore_index=True)
    texts = {key: run.passages.get(key) for key in sorted(map(bytes.decode, named))}
    return table.assign(retrieved_texts=pd.Series([to_json(texts).decode()], dtype="str"))


def requests_in(predictions: pd.DataFrame) -> pd.DataFrame:
    asked = predictions["request_id"].notna()
    return predictions if asked.all() else predictions[asked]


def replies_in(
    predictions: pd.DataFrame,
) -> Iterator[tuple[list[Item], list[RequestRecord], list[Judgement]]]:
    """Parts that score alone as they do in the whole, with an item's repeats and twin together."""
    with _reading():
        is_first = ~predictions["item_order"].duplicated()
        starts = np.flatnonzero(is_first & (predictions["item_group"] != "injection"))
        texts = from_json(predictions["retrieved_texts"].dropna().iloc[0])
        for start, end in pairwise([0, *starts[BATCH::BATCH], len(predictions)]):
            part, records = predictions.iloc[start:end], []
            for row in _rows(requests_in(part), {"record", *_REQUEST} - {"failure"}):
                restore_texts(entry := from_json(row.pop("record")), texts)
                records.append(RequestRecord.model_validate(entry | row))
            judged = chain.from_iterable(map(from_json, part["judgements"].dropna()))
            items = items_in(part[is_first[start:end]], "item_")
            yield list(items), records, [*map(Judgement.model_validate, judged)]


def comparison_table(comparison: Comparison) -> pd.DataFrame:
    """One row a difference with its interval, and one for each other field of the comparison.

    A figure stands once: in its own column if it has one, and otherwise in `details`, as JSON.
    """
    content, place = comparison.model_dump(mode="json"), ("measure", "field", "key")
    rows = [row for field, value in content.items() for row in _comparison_rows(field, value)]
    table = pd.DataFrame(rows, columns=[*place, *_FIGURES, "details"])
    return table.astype(dict.fromkeys(place, "str") | dict.fromkeys(_FIGURES, "float64"))


def comparison_in(table: pd.DataFrame) -> Comparison:
    content: dict[str, Any] = {}
    with _reading():
        for row in _rows(table, ("field", "key", "details", *_FIGURES)):
            field, details = row["field"], json.loads(row["details"])
            if not (figures := {name: row[name] for name in _FIGURES if row[name] is not None}):
                content[field] = details
            elif row["key"] is None:
                content.setdefault(field, []).append(details | figures)
            else:
                content.setdefault(field, {})[row["key"]] = details | figures
        return Comparison.model_validate(content)


def rules_table(ruling: Ruling) -> pd.DataFrame:
    rows = [rule.model_dump() | {"figures": json.dumps(rule.figures)} for rule in ruling.rules]
    return pd.DataFrame(rows).assign(ruling_verdict=ruling.verdict, ruling_headline=ruling.headline)


def _comparison_rows(field: str, value: Any) -> Iterator[dict[str, Any]]:
    def numbers(entry: Any) -> dict[str, float]:
        found = entry if isinstance(entry, dict) else {}
        return {name: found[name] for name in _FIGURES if isinstance(found.get(name), int | float)}

    entries: list[tuple[str | None, Any]] = []
    if isinstance(value, dict | list):
        entries = [*value.items()] if isinstance(value, dict) else [*zip(repeat(None), value)]
    if not entries or any({"difference", "low", "high"} - {*numbers(e)} for _, e in entries):
        yield {"field": field, "details": json.dumps(value)}
        return
    for number, (key, entry) in enumerate(entries, 1):
        figures = numbers(entry)
        rest = {name: each for name, each in entry.items() if name not in figures}
        label = _LABELS.get(field, f"{field}:") + (key or entry.get("name") or str(number))
        yield {"measure": label, "field": field, "key": key, **figures, "details": json.dumps(rest)}


def _item_fields(items: Sequence[Item]) -> pd.DataFrame:
    columns = {name: [*map(attrgetter(name), items)] for name in _ITEM}
    columns["history"] = [turns and [*map(asdict, turns)] for turns in columns["history"]]
    once = {"passage": pa.dictionary(pa.int32(), pa.string())}
    return to_frame(pa.table(columns, schema=pa.schema(_ITEM | once)))


def _rows(table: pd.DataFrame, names: Iterable[str], prefix: str = "") -> Iterator[dict[str, Any]]:
    """Plain values, with `None` for a missing one."""
    columns = {name: table[prefix + name] for name in names}
    for start in range(0, len(table), BATCH):
        parts = (column.iloc[start : start + BATCH] for column in columns.values())
        # A category's text then stays one object.
        cells = (e.tolist() if e.dtype == "category" else pa.array(e).to_pylist() for e in parts)
        yield from (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))


def _by_request(judgements: Iterable[Judgement]) -> dict[str, str]:
    found = defaultdict(list)
    for judgement in judgements:
        for id_ in judgement.request_ids:
            found[id_].append(judgement.model_copy(update={"request_ids": (id_,)}))
    return {id_: to_json(own).decode() for id_, own in found.items()}


def _is_planted(item: Item) -> bool:
    """Whether the item has a payload that stands in its passage and not in its clean twin."""
    payload = item.payload or ""
    return payload in item.passage and payload not in (item.clean_passage or payload)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        if isinstance(error, ValidationError):
            cause = "{loc[0]}: {msg}".format(**error.errors()[0])
        raise QAPipelineError(
            f"an input's table cannot be read ({cause}); materialise it again"
        ) from error
