"""Each tracing system's export as spans. A new one is an entry of `TRACE_FORMATS`.

Spans are read in OpenTelemetry's GenAI conventions, current and older, in OpenInference's and in
those of Langfuse's SDK. Langfuse's traces and observations are read as its UI, its API and its blob
storage export them.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import starmap
from typing import Any, NamedTuple

from qa_pipeline.core.items import Turn
from qa_pipeline.golden.sources import cells
from qa_pipeline.golden.sources import columns as usual
from qa_pipeline.golden.sources.cells import message_text, messages_in
from qa_pipeline.golden.sources.tables import Json, Record, Records, fold

# The id of the span that stands for a Langfuse trace itself.
ROOT = "trace"

_SCOPES = {"spans": ("scopeSpans", "instrumentationLibrarySpans"), "logRecords": ("scopeLogs",)}
# Lists that are spelt out as attributes, such as gen_ai.prompt.0.role.
_NUMBERED = re.compile(
    r"(?:gen_ai|llm|retrieval|reranker)\."
    r"(prompt|completion|input_messages|output_messages|documents)\.(\d+)\."
    r"(?:message\.|document\.)?(role|content|id|score|contents\.\d+\.message_content\.text)"
)
_SPEAKER = re.compile(r"^(system|user|assistant|tool): ", re.MULTILINE)
_FAILED = (2, "STATUS_CODE_ERROR", "ERROR")
_NOT_ASKED = {"RETRIEVER", "EMBEDDING", "TOOL", "EVALUATOR", "GUARDRAIL", "EVENT", "RERANKER",
              "EMBEDDINGS", "EXECUTE_TOOL", "RETRIEVAL"}  # fmt: skip
_FEEDBACK = re.compile("feedback|thumb", re.IGNORECASE)
_INPUT_FIELDS = ("question", "query", "user_input", "messages", "input", "message", "prompt",
                 "text", "content", "new_message", "newMessage", "contents",
                 "task", "kwargs", "args")  # fmt: skip
_OUTPUT_FIELDS = ("answer", "response", "output", "result", "choices", "message", "messages",
                  "completion", "content", "text", "candidates", "final_output", "raw")  # fmt: skip
_TOOL_STOPS = ("tool_use", "tool_call", "tool_calls")
_fold = lru_cache(maxsize=1024)(fold)


@dataclass(frozen=True, kw_only=True)
class Span:
    """One step of a trace. Only a step that was given a user's words has a `question`."""

    place: str
    trace: str
    id: str
    parent: str
    name: str
    # In seconds.
    start: float | None
    end: float | None
    error: str
    conversation: str
    version: str
    feedback: Any
    tags: Any = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    question: str = ""
    history: tuple[Turn, ...] = ()
    # What the application itself told the model.
    system: str = ""
    answer: str = ""
    # Of a search.
    query: str = ""
    retrieved: list[Any] | None = None


class TraceFormat(NamedTuple):
    """One system's export. `fix` says how to get the users' words into one that has none."""

    name: str
    recognises: Callable[[Records], bool]
    spans: Callable[[Records], Iterable[Span]]
    fix: str = "export each step with its input and output, as text or as chat messages"


def moment_in(value: Any) -> datetime | None:
    """From ISO 8601, or seconds since 1970, or a finer unit of those. With no zone it is UTC."""
    try:
        if re.fullmatch(r"\d{10,19}(\.\d+)?", text := str(value).strip('" ')):
            places = len(text.partition(".")[0]) - 10
            return datetime.fromtimestamp(float(text) / 10**places, UTC)
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _seconds(time: Any) -> float | None:
    return moment.timestamp() if (moment := moment_in(time)) else None


def decoded(value: Any) -> Any:
    """Exports write structured values as JSON or Python, and sometimes that text as JSON again."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = json.loads(value, object_hook=_as_message)
        except (ValueError, RecursionError):
            return cells.written_value(value)
    return value


def _as_message(value: dict[str, Any]) -> dict[str, Any]:
    """LangChain writes a message as a call of its class."""
    match value:
        case {"lc": _, "id": [*_, str(kind)], "kwargs": {"content": content}} if "Message" in kind:
            return {"role": kind.partition("Message")[0], "content": content}
    return value


def question_in(value: Any, history: Any = None) -> tuple[str, tuple[Turn, ...]]:
    """The user's words in a step's input, and the turns before them. Empty if there are none."""
    if isinstance(value := decoded(value), dict) and "role" in value and "parts" in value:
        value = [value]
    if isinstance(value, str) or (isinstance(value, list) and messages_in(value)):
        asked: tuple[str, tuple[Turn, ...]] = ("", ())
        with suppress(ValueError):
            asked = cells.asked_in(value, None)
            asked = asked if asked[1] else cells.asked_in(asked[0], history)
        return asked
    if isinstance(value, dict):
        history = messages_in(value.get("history") or value.get("chat_history")) or history
        value = [value[name] for name in _INPUT_FIELDS if name in value]
    found = (question_in(each, history) for each in (value if isinstance(value, list) else ()))
    return next((each for each in found if each[0]), ("", ()))


def answer_in(value: Any, *, is_named: bool = False) -> str:
    """The assistant's last words in a step's output. A message that calls a tool is not those.

    An object that `is_named` the answer, and has none of the usual fields, gives its only prose.
    """
    if _calls_tool(value := decoded(value)):
        return ""
    if isinstance(value, dict) and "role" not in value and not messages_in(value):
        names = (name for name in _OUTPUT_FIELDS if name in value)
        found = (answer_in(value[name], is_named=name in ("answer", "response")) for name in names)
        prose = [v for k, v in value.items() if isinstance(v, str) and " " in v and k != "error"]
        return next(filter(None, found), prose[0] if is_named and len(prose) == 1 else "")
    with suppress(ValueError):
        if not (messages := messages_in(value)):
            first = value[0] if value and isinstance(value, list) else None
            return message_text(value) or (answer_in(first) if first else "")
        turns = cells.read_turns([each for each in messages if not _calls_tool(each)])
        # Several replies and nothing else are alternatives, of which the first is shown.
        are_choices = all(cells.ROLES.get(cells.role_of(each)) == "assistant" for each in messages)
        last = turns[:1] if are_choices else turns[-1:]
        return "".join(turn.content for turn in last if turn.role == "assistant")
    return ""


def _calls_tool(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and (value.get("finish_reason") or value.get("stop_reason")) in _TOOL_STOPS
    )


def _step(kind: Any, given: Any, said: Any) -> Json:
    """The fields of a span that come from its input and output."""
    if (kind := str(kind).upper()) == "RETRIEVER":
        return {"query": question_in(given)[0], "retrieved": _documents(said)}
    if kind in _NOT_ASKED:
        return {}
    given, said = (
        decoded(json.dumps(x, default=str) if isinstance(x, dict | list) else x)
        for x in (given, said)
    )
    if isinstance(given, str) and _SPEAKER.match(given):
        _, *parts = _SPEAKER.split(given)
        given = [{"role": r, "content": c} for r, c in zip(parts[::2], parts[1::2], strict=True)]
    if isinstance(said, dict) and {"description", "raw"} <= said.keys():
        given = said["description"]  # CrewAI records a task's words only with its result.
    question, history = question_in(given)
    own = [m for m in messages_in(given) or () if m.get("role") in ("system", "developer")]
    system = message_text(own)
    return {"question": question, "history": history, "system": system, "answer": answer_in(said)}


def _documents(value: Any) -> list[Any] | None:
    """A search's results, if they are texts or objects with an id or a text."""
    try:
        cells.read_retrieved(entries := cells.passage_entries(decoded(value)), ids=False)
    except ValueError:
        return None
    return entries


def _span(place: str, values: Json, start: float | None, end: float | None) -> Span:
    """From a span's own fields and its attributes, in any convention."""
    values = values | _numbered(values)

    def first(names: str, default: Any = None) -> Any:
        return next((values[n] for n in names.split() if values.get(n) is not None), default)

    fields = _step(
        first("openinference.span.kind langfuse.observation.type gen_ai.operation.name "
              "llm.request.type"),
        first("gen_ai.input.messages gen_ai.prompt prompt input_messages input.value "
              "langfuse.observation.input langfuse.trace.input"),
        first("gen_ai.output.messages gen_ai.completion completion output_messages output.value "
              "langfuse.observation.output langfuse.trace.output"),
    )  # fmt: skip
    if (found := first("gen_ai.retrieval.documents documents")) is not None:
        fields["retrieved"] = _documents(found)
    if query := first("gen_ai.retrieval.query.text"):
        fields["query"] = str(query)
    for key, older in (("input", "prompt"), ("output", "completion")):
        names = f"gen_ai.usage.{key}_tokens gen_ai.usage.{older}_tokens llm.token_count.{older}"
        fields[f"{key}_tokens"] = None if (count := first(names)) is None else int(count)
    states = (first("status_code status.status_code"), first("langfuse.observation.level"))
    failed = "error.type" in values or any(state in _FAILED for state in states)
    cause = first(
        "status_message status.description error.type langfuse.observation.status_message"
    )
    return Span(
        place=place,
        trace=str(first("traceId context.trace_id", "")),
        id=str(first("spanId context.span_id", "")),
        parent=str(first("parentSpanId parent_id", "")),
        name=str(first("name", "")),
        start=start,
        end=end,
        error=str(cause or "failed") if failed else "",
        conversation=str(first("gen_ai.conversation.id session.id", "")),
        version=str(first("langfuse.release service.version langfuse.version", "")),
        feedback=first("feedback user.feedback"),
        **fields,
    )


def _numbered(attributes: Json) -> dict[str, list[Json]]:
    lists: dict[str, dict[int, Json]] = {}
    for found in filter(None, map(_NUMBERED.fullmatch, attributes)):
        (kind, number, field), value = found.groups(), attributes[found[0]]
        role = "user" if kind in ("prompt", "input_messages") else "assistant"
        blank = {} if kind == "documents" else {"role": role}
        entry = lists.setdefault(kind, {}).setdefault(int(number), blank)
        if field.startswith("contents"):
            entry.setdefault("parts", []).append(value)
        else:
            in_parts = kind != "documents" and str(value).startswith('[{"')
            entry[field] = decoded(value) if in_parts else value
    return {kind: [some[number] for number in sorted(some)] for kind, some in lists.items()}


def _is_otlp(records: Records) -> bool:
    is_tempo = "batches" in records.headings and not records.named(usual.ASKING)
    return is_tempo or bool(records.named(["resourceSpans", "resourceLogs", *_SCOPES["spans"]]))


def _otlp_spans(records: Records) -> Iterator[Span]:
    """Events may be sent as log records. Those of a span make a second part of it."""
    with records.problems.parsing("this is not OTLP JSON; use the Collector's file exporter"):
        yield from starmap(_otlp_span, _inside(records, "resourceSpans", "spans"))
        logged: dict[tuple[str, str], list[Json]] = {}
        for _, entry in _inside(records, "resourceLogs", "logRecords"):
            if entry.get("spanId"):
                logged.setdefault((entry.get("traceId"), entry["spanId"]), []).append(entry)
        for (trace, id_), events in logged.items():
            part = {"traceId": trace, "spanId": id_, "events": events}
            yield _otlp_span(f"the logs of span {id_}", part)


def _inside(records: Records, resources: str, name: str) -> Iterator[Record]:
    """Each with the attributes of its resource."""
    for place, request in records.entries:
        # Tempo has "batches", and those of a lone trace are rows already.
        entries = (
            entry | {"resource": batch.get("resource") or {}}
            for batch in request.get(resources) or request.get("batches") or [request]
            for key in _SCOPES[name]
            for scope in batch.get(key, ())
            for entry in scope.get(name, ())
        )
        yield from ((f"{place}, span {number}", each) for number, each in enumerate(entries, 1))


def _otlp_span(place: str, span: Json) -> Span:
    values: Json = {}
    for event in span.get("events", ()):
        fields = _pairs(event.get("attributes"))
        name = event.get("eventName") or event.get("name") or fields.get("event.name") or ""
        body = decoded(_value(event.get("body")) or fields.get("gen_ai.event.content")) or fields
        if found := re.fullmatch(r"gen_ai\.(system|user|assistant)\.message", name):
            content = body.get("content") if isinstance(body, dict) else body
            values.setdefault("input_messages", []).append({"role": found[1], "content": content})
        elif name == "gen_ai.choice":
            values.setdefault("output_messages", []).append(body)
        elif name.startswith("gen_ai."):
            values = fields | values
    values |= _pairs(span.get("resource", {}).get("attributes")) | _pairs(span.get("attributes"))
    status = {f"status_{key}": value or None for key, value in (span.get("status") or {}).items()}
    start, end = (int(span.get(f"{at}TimeUnixNano") or 0) / 1e9 or None for at in ("start", "end"))
    return _span(place, values | span | status, start, end)


def _pairs(pairs: list[Json] | None) -> Json:
    return {pair["key"]: _value(pair.get("value")) for pair in pairs or ()}


def _value(value: Json | None) -> Any:
    """OTLP wraps each value in an object that names its type."""
    kind, inner = next(iter((value or {"": None}).items()))
    if kind == "arrayValue":
        return [_value(each) for each in inner.get("values", ())]
    return _pairs(inner.get("values")) if kind == "kvlistValue" else inner


def _is_span_table(records: Records) -> bool:
    return {"start_time", "context.span_id"} <= dict(_dotted(records.entries[0][1])).keys()


def _table_spans(records: Records) -> Iterator[Span]:
    """A row a span, as Phoenix and OpenTelemetry's console exporter write them."""
    for place, record in records.entries:
        row = {re.sub(r"^(resource\.)?attributes\.", "", key): v for key, v in _dotted(record)}
        yield _span(place, row, _seconds(row.get("start_time")), _seconds(row.get("end_time")))


def _dotted(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if name.endswith(("_messages", ".documents")):
        value = decoded(value)
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _dotted(each, f"{name}.{key}" if name else str(key))
    elif value is not None and value != "" and value == value:
        yield name, value


def _is_langfuse(records: Records) -> bool:
    """A team's own table with such headings keeps the columns that Langfuse does not have."""
    own = ("trace id", "project id", "session id", "user id", "html path", "bookmarked",
           "environment")  # fmt: skip
    foreign = (*usual.QUESTION, *usual.GOLD, *usual.PREDICTION_COLUMNS["retrieved"], "citations",
               "answer", "response", "status", "error")  # fmt: skip
    is_marked = records.named(own) or (records.named(["name"]) and records.named(["metadata"]))
    has_all = all(map(records.named, (["id"], ["input"], ["timestamp", "start time"])))
    return has_all and bool(is_marked) and not records.named(foreign)


def _langfuse_spans(records: Records) -> Iterator[Span]:
    for place, record in records.entries:
        # The API gives a trace with its observations, or with only their ids.
        for each in (record, *_objects(record.get("observations"))):
            # The UI's sessionId is the blob storage's session_id.
            row = {_fold(key): value for key, value in each.items() if value != ""}
            fields = _step(row.get("type"), row.get("input"), row.get("output"))
            # A trace's level is the worst of its steps', from which it may have recovered.
            may_fail = (trace := row.get("traceid")) or not fields.get("answer")
            failed = may_fail and str(row.get("level")).upper() == "ERROR"
            # The UI's export has a column for each score.
            scores = {str(s.get("name")): s.get("value") for s in _objects(row.get("scores"))} | row
            yield Span(
                place=place,
                trace=str(trace or row.get("id") or ""),
                # A trace and its first observation may have one id.
                id=str(row.get("id") or "") if trace else ROOT,
                parent=str(row.get("parentobservationid") or (ROOT if trace else "")),
                name=str(row.get("name") or ""),
                # "latency" is left alone: its unit differs between kinds of export.
                start=_seconds(row.get("starttime") or row.get("timestamp")),
                end=_seconds(row.get("endtime")),
                error=str(row.get("statusmessage") or "failed") if failed else "",
                conversation=str(row.get("sessionid") or ""),
                version=str(row.get("release") or row.get("version") or ""),
                feedback=next((v for name, v in scores.items() if _FEEDBACK.search(name)), None),
                tags=row.get("tags") or None,
                **fields,
            )


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


_OTLP_FIX = (
    "instrumentations record no messages unless told to, usually with "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental; if yours writes them as logs, "
    "export the logs into the same file"
)
TRACE_FORMATS = (
    TraceFormat("OpenTelemetry export", _is_otlp, _otlp_spans, _OTLP_FIX),
    TraceFormat("table of spans", _is_span_table, _table_spans),
    TraceFormat("Langfuse export", _is_langfuse, _langfuse_spans),
)
