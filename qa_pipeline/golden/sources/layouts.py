"""Other tools' layouts, each brought to one flat record a question."""

import json
from collections.abc import Iterator
from typing import Any

from qa_pipeline.core.errors import first_few
from qa_pipeline.core.items import as_messages
from qa_pipeline.golden.sources import columns as usual
from qa_pipeline.golden.sources.cells import as_list, messages_in, passage_entries, written_value
from qa_pipeline.golden.sources.spans import TRACE_FORMATS, answer_in, decoded, question_in
from qa_pipeline.golden.sources.tables import Json, Problems, Record, Records, fold
from qa_pipeline.golden.sources.traces import as_requests

NOT_SQUAD = (
    'in SQuAD\'s layout each article has "paragraphs", each with "context" and "qas"; fix it'
)

_GOLD = set(map(fold, usual.QUESTION_COLUMNS["answer"]))
_QUESTION = {fold(name) for name in (*usual.QUESTION, *usual.QUERY)}
# An object with one of these is a row, or a line of a longer file.
_ROW_FIELDS = {"answers", "answer", "paragraphs", "resourcespans", "resourcelogs", "vars",
               *usual.MESSAGES}  # fmt: skip
# Where an object has several lists of objects.
_ROW_KEYS = ("testCases", "examples", "goldens", "rows", "observations", "data", "predictions",
             "results", "questions", "tests")  # fmt: skip
# deepeval, promptfoo and Tempo keep theirs one level down.
_OUTER_KEYS = ("testRunData", "results", "trace")
_SINGULARS = {"questions": "question", "queries": "query", "inputs": "input", "prompts": "input",
              "ids": "id", "passages": "passage", "references": "reference", "outputs": "output",
              "responses": "response", "predictions": "prediction"}  # fmt: skip
_GOLD_ASSERTIONS = ("equals", "factuality", "similar", "contains", "icontains")


def rows_in(document: Json, problems: Problems) -> list[Any] | None:
    """The rows in a JSON or YAML object. None where it is itself a row, or holds none."""
    if not any(isinstance(value, list | dict) for value in document.values()):
        return None
    if (rows := _by_column(document, problems)) is not None:
        return rows
    match document:
        case {"trace": {"input": _} as trace, "observations": list(steps)}:  # Langfuse
            return [trace | {"observations": steps}]
        case {"input": _, "observations": list()}:
            return None
        case {"queries": dict(queries), "relevant_docs": dict(relevant)}:  # LlamaIndex
            pairs = queries.items()
            return [{"id": i, "query": text, "relevant_ids": relevant.get(i)} for i, text in pairs]
    fields = {fold(key): value for key, value in document.items() if value is not None}
    asks = any(isinstance(v := fields.get(name), str) or messages_in(v) for name in _QUESTION)
    if asks or fields.keys() & _ROW_FIELDS or {"context", "qas"} <= fields.keys():
        return None
    for key in _OUTER_KEYS:
        inner = _object(document.get(key))
        if rows := [inner] if "resourceSpans" in inner else rows_in(inner, problems):
            return rows
    tables = {key: list(value) for key, value in document.items() if _is_table(value)}
    if len(tables) == 1:
        return next(iter(tables.values()))
    # LlamaIndex's evaluators each list the same queries and responses, and some their contexts.
    fullest = max(
        (rows for rows in tables.values() if {"query", "passing"} <= rows[0].keys()),
        key=lambda rows: [rows[0].get(h) is not None for h in ("query", "response", "contexts")],
        default=None,
    )
    return next((tables[key] for key in _ROW_KEYS if key in tables), fullest)


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _by_column(document: Json, problems: Problems) -> list[Any] | None:
    """A list for each column, or pandas' object of rows for each."""
    columns = {_SINGULARS.get(fold(key), key): value for key, value in document.items()}
    asked = next((v for k, v in columns.items() if fold(k) in _QUESTION), None)
    if isinstance(asked, dict) and "relevant_docs" not in document:
        is_even = all(isinstance(v, dict) and v.keys() == asked.keys() for v in columns.values())
        if not is_even or any(isinstance(cell, dict) for cell in asked.values()):
            return None
        return [{name: cells[row] for name, cells in columns.items()} for row in asked]
    if not isinstance(asked, list) or any(map(_is_table, (asked, *map(document.get, _ROW_KEYS)))):
        return None
    lists = {name: cells for name, cells in columns.items() if isinstance(cells, list)}
    if len(set(map(len, lists.values()))) > 1:
        sizes = first_few([f"{name} {len(cells):,}" for name, cells in lists.items()])
        problems.stop(f"its lists differ in length ({sizes}); even them out")
    return [dict(zip(lists, cells, strict=True)) for cells in zip(*lists.values(), strict=True)]


def flattened(records: Records, span: str = "") -> Records:
    for traces in TRACE_FORMATS:
        if traces.recognises(records):
            return as_requests(records, traces, span)
    headings = set(records.headings)
    if {"qas", "paragraphs"} & headings and not records.named(["question"]):
        return records.holding(_squad_questions(records))
    if any(str(heading).startswith("outputs.") for heading in headings):
        return _from_azure(records)
    if "vars" in headings and not records.named(usual.ASKING):
        return _from_promptfoo(records)
    if {"supporting_facts", "context"} <= headings and not records.named(["reference contexts"]):
        return records.changed(_from_hotpot)
    is_sheet = records.format.startswith(("CSV", "TSV", "xlsx"))
    if is_sheet and records.named(["expected output", "actual output"]):
        records = _from_deepeval(records)
    return _unwrapped(records)


def squad_paragraphs(records: Records) -> Iterator[tuple[str, Any, Json]]:
    """The place, title and paragraph of each: from articles, or one a line as MRQA has them."""
    for place, entry in records.entries:
        if "paragraphs" in entry or "qas" not in records.headings:
            for number, each in enumerate(entry["paragraphs"], 1):
                yield f"{place}, paragraph {number}", entry.get("title"), each
        elif entry.keys() != {"header"}:
            yield place, entry.get("title"), entry


def _squad_questions(records: Records) -> Iterator[Record]:
    with records.problems.parsing(NOT_SQUAD):
        for place, title, paragraph in squad_paragraphs(records):
            for number, question in enumerate(paragraph["qas"], 1):
                row = {"title": title, "context": paragraph.get("context")} | question
                if "qid" in row:  # MRQA's predictions go by it, and some of its sets have both.
                    row.pop("id", None)
                yield f"{place}, question {number}", row


def _from_azure(records: Records) -> Records:
    """What the target put out is the system's, and outranks a column that the data came with."""
    names = {heading: heading for heading in records.headings}
    if "outputs.answer" in names and "outputs.response" not in names:
        names["outputs.answer"] = "outputs.response"
    for name in [name for name in names.values() if name.startswith("outputs.")]:
        if (given := name.replace("outputs.", "inputs.", 1)) in names:
            # A target may hand the question back, or a rewritten one.
            names.pop(name if given in ("inputs.query", "inputs.question") else given, None)
    return records.changed(lambda row: {names[h]: v for h, v in row.items() if h in names})


def _from_deepeval(records: Records) -> Records:
    """Its CSV files join a list's texts with bars."""
    # deepeval has no "question". Beside one, "context" is a passage, which may hold a bar.
    own = [] if records.named(["question"]) else ["context"]
    lists = records.named([*own, "retrieval context"])

    def split(row: Json) -> Json:
        joined = (h for h in lists if row.get(h) and passage_entries(row[h]) is None)
        return row | {heading: row[heading].split("|") for heading in joined}

    return records.changed(split, records.headings)


def _from_promptfoo(records: Records) -> Records:
    """Its tests, or its results, in which `error` may be only a failed assertion."""
    systems = {str((row.get("provider"), row.get("promptIdx"))) for _, row in records.entries}
    has_answers = len(systems) == 1 and "success" in records.headings

    def flat(row: Json) -> Json:
        fields, reply = _object(row.get("vars")), _object(row.get("response"))
        checks = as_list(row.get("assert")) or as_list(_object(row.get("testCase")).get("assert"))
        for check in map(_object, checks or ()):
            is_gold = check.get("type") in _GOLD_ASSERTIONS and "{{" not in str(check.get("value"))
            if is_gold and _GOLD.isdisjoint(map(fold, fields)):
                fields = fields | {"expected": check.get("value")}
        if not has_answers:
            return fields
        output, tokens = reply.get("output"), _object(reply.get("tokenUsage"))
        return fields | {
            "response": json.dumps(output) if isinstance(output, list | dict) else output,
            "error": (row.get("error") or "no answer was logged") if output is None else None,
            "latency_ms": row.get("latencyMs"),
            "input_tokens": tokens.get("prompt"),
            "output_tokens": tokens.get("completion"),
        }

    if len(systems) > 1:
        fix = "to gate on them, run one provider with one prompt for each file"
        records.problems.doubt("the answers of several systems were left out", sorted(systems), fix)
    return records.changed(flat)


def _from_hotpot(row: Json) -> Json:
    """Each paragraph is a title and its sentences, and only some paragraphs are evidence."""
    context, facts = written_value(row.get("context")), written_value(row.get("supporting_facts"))
    try:
        if isinstance(context, dict):  # As Hugging Face has it.
            context = zip(context["title"], context["sentences"], strict=True)
        texts = {title: f"{title}\n{''.join(sentences)}" for title, sentences in context}
        titles = facts["title"] if isinstance(facts, dict) else [fact[0] for fact in facts or ()]
    except (LookupError, TypeError, ValueError):
        return row
    evidence = [text for title, text in texts.items() if title in titles]
    return row | {"context": list(texts.values()), "reference_contexts": evidence}


def _unwrapped(records: Records) -> Records:
    """Datasets, such as Langfuse's, whose input and outputs are each a JSON value."""
    if records.named(usual.QUESTION) or not (inputs := records.named((*usual.QUERY, "inputs"))):
        return records
    cells = [decoded(cell) for cell in records.sample(inputs[0])]
    objects = sum(isinstance(cell, dict) and not messages_in(cell) for cell in cells)
    is_langfuse = records.named(["expected output"]) and (
        "ACTIVE" in records.sample("status") or records.named(["dataset id", "source trace id"])
    )
    if 2 * objects <= len(cells) and not is_langfuse:
        return records
    outputs = [h for h in records.headings if fold(h) in _GOLD or h == "outputs"]
    outputs += records.named(usual.RESPONSE)

    def flat(row: Json) -> Json:
        row, given = dict(row), decoded(row.get(inputs[0]))
        if isinstance(given, dict):
            question, history = question_in(given)
            texts = [value for value in given.values() if isinstance(value, str)]
            row |= {key: given[key] for key in (*usual.CONTEXT, "passage") if key in given}
            if history:
                row["history"] = as_messages(history)
            given = question or (texts[0] if len(given) == len(texts) == 1 else row[inputs[0]])
        row[inputs[0]] = given if isinstance(given, str) else row.get(inputs[0])
        row |= {heading: _plain(row[heading]) for heading in outputs if heading in row}
        return {_SINGULARS.get(h, h) if h != "outputs" else "reference": v for h, v in row.items()}

    return records.changed(flat)


def _plain(cell: Any) -> Any:
    """An answer without its wrapping. Any other object is itself the answer."""
    if not isinstance(value := decoded(cell), dict):
        return value if isinstance(value, str) else cell
    named = [each for key, each in value.items() if fold(key) in _GOLD]
    if len(named) == 1:
        return named[0]
    is_wrapping = len(value) == 1 or "role" in value or "response" in value
    whole = cell if isinstance(cell, str) else json.dumps(value, ensure_ascii=False)
    return (is_wrapping and answer_in(value)) or whole


def _object(value: Any) -> Json:
    return value if isinstance(value := written_value(value), dict) else {}
