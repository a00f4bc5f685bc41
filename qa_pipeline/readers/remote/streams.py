"""An application's body as JSON values, one or the events of a stream, and how it ended."""

import json
import re
from typing import Any, NamedTuple

from qa_pipeline.readers.base import Failure
from qa_pipeline.readers.reported import at

CUT_SHORT = "the stream was cut short"
FILTERED = Failure(
    kind="release", code="content_filter", message="a content filter stopped the reply"
)

_EVENT_STREAM = re.compile(r"\s*(data|event|id|retry)?:")
_IN_LINES = re.compile(r"ndjson|json-?l")
_LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_JSON = object()

# Kinds of event, as OpenAI, Anthropic, Vercel's SDK, Dify, LangServe and AG-UI name them.
_STARTS = {"response.created", "text-start", "workflow_started", "RUN_STARTED"}
_ENDS = {"done", "end", "finish", "message_stop", "message_end", "workflow_finished"}
_ENDS |= {"response.completed", "response.incomplete", "RUN_FINISHED"}
_FAILURES = {"error", "abort", "response.failed", "RUN_ERROR"}
_NOT_THE_ANSWER = re.compile(r"(?i)reasoning|thinking|function_call|tool_call")
# Where events are bare text, the first of these names that occurs is the answer's.
_TEXT_NAMES = ("message", "data", "token", "delta", "chunk", "text", "content", "answer")

_FINISH_REASONS: tuple[tuple[str | int, ...], ...] = (
    ("choices", 0, "finish_reason"),
    ("candidates", 0, "finishReason"),
    ("finish_reason",),
    ("finishReason",),
    ("done_reason",),
    ("stop_reason",),
    ("delta", "stop_reason"),
    ("response_metadata", "finish_reason"),
    ("incomplete_details", "reason"),
    ("response", "incomplete_details", "reason"),
)
_FILTER_REASON = re.compile(
    r"(?i)content.filter|safety|prohibited_content|recitation|blocklist|spii"
)
_CUT_OFF_REASON = re.compile(r"(?i)length|max_|deadline|context_window")


class BrokenBody(Exception):
    """The body is not a whole reply, or carries an error."""


class Event(NamedTuple):
    name: str
    value: Any

    @property
    def fields(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def kinds(self) -> set[str]:
        kinds = (self.name, self.fields.get("type"), self.fields.get("event"))
        return {kind for kind in kinds if isinstance(kind, str)}


class Body(NamedTuple):
    values: list[Any]
    # Those that may hold the answer's text.
    answer_values: list[Any]
    # "stop", "length" or "content_filter", where it says how the answer ended.
    finish_reason: str | None = None
    streamed: bool = False
    # Whether a stream said that it was complete. Not every application's does.
    ended: bool = False


def parse_body(content: bytes, content_type: str, *, plain: bool) -> Body:
    """With `plain`, the body or its events are the answer's own text."""
    text = content.decode("utf-8-sig", errors="replace")
    if "html" in content_type and text.lstrip().startswith("<"):
        raise BrokenBody(f"a web page came in place of a reply: {text}")
    if "event-stream" in content_type or _EVENT_STREAM.match(text):
        return _event_stream(text, plain=plain)
    value = _NOT_JSON if _IN_LINES.search(content_type) else _json(text)
    if plain and "json" not in content_type and not isinstance(value, dict):
        return Body([text], [text])
    if value is not _NOT_JSON:
        whole = Event("body", value)
        return Body([value], [value], _finish_reason(whole.fields, whole.kinds))
    values = [_json(line) for line in _LINE_END.split(text) if line.strip() not in ("", "[DONE]")]
    if not values or values[0] is _NOT_JSON:
        raise BrokenBody(f"the reply is not JSON: {text}" if text.strip() else "the reply is empty")
    if any(value is _NOT_JSON for value in values):
        raise BrokenBody(CUT_SHORT)
    end = [Event("done", None)] if text.rstrip().endswith("[DONE]") else []
    return _stream([*(Event("", value) for value in values), *end])


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return _NOT_JSON


def _event_stream(text: str, *, plain: bool) -> Body:
    finished, _, rest = text.replace("\r\n", "\n").replace("\r", "\n").rpartition("\n\n")
    sent = _sent_events(finished)
    events = _bare_text(sent) if plain else [_decoded(event) for event in sent]
    # The standard discards an event that no blank line follows, so the answer may lack its end.
    for event in _sent_events(rest):
        if event.name in _ENDS:
            events.append(Event(event.name, None))
        elif not _stream(events).ended:
            raise BrokenBody(f"{CUT_SHORT}: no blank line follows its last event")
    return _stream(events)


def _sent_events(text: str) -> list[Event]:
    import httpx2

    headers, request = {"content-type": "text/event-stream"}, httpx2.Request("GET", "/")
    response = httpx2.Response(200, headers=headers, text=f"{text}\n\n", request=request)
    return [
        Event("done", "") if event.data.strip() == "[DONE]" else Event(event.event, event.data)
        for event in httpx2.EventSource(response, max_event_size=None)
        if event.data or event.event != "message"
    ]


def _decoded(event: Event) -> Event:
    if (value := _json(event.value)) is not _NOT_JSON:
        return Event(event.name, value)
    if event.value.lstrip().startswith(("{", "[")) and event.name not in _FAILURES:
        raise BrokenBody(f"an event is not JSON: {event.value}")
    return Event(event.name, event.value or None)


def _bare_text(sent: list[Event]) -> list[Event]:
    """Events whose data is text as it stands, unless every piece of it is a JSON string."""
    values = [_json(event.value) for event in sent]
    names = {
        place: event.name
        for place, (event, value) in enumerate(zip(sent, values, strict=True))
        if event.value and event.name not in _ENDS and not (value and isinstance(value, dict))
    }
    chosen = next((name for name in _TEXT_NAMES if name in names.values()), None)
    pieces = {place for place, name in names.items() if chosen in (name, None)}
    quoted = all(isinstance(values[place], str) for place in pieces)
    events = []
    for place, (event, value) in enumerate(zip(sent, values, strict=True)):
        if place in pieces or event.name in _FAILURES:
            events.append(Event(event.name, value) if quoted and place in pieces else event)
        else:
            events.append(Event(event.name, value if isinstance(value, dict | list) else None))
    return events


def _stream(events: list[Event]) -> Body:
    ended = promised = False
    finish_reason, answer_values = None, list[Any]()
    for event in events:
        kinds, fields = event.kinds, event.fields
        if kinds & _FAILURES and not fields:
            raise BrokenBody(f"the reply carries an error: {event.value or event.name}")
        if (finish_reason := _finish_reason(fields, kinds) or finish_reason) == "content_filter":
            return Body([], [], finish_reason)
        done, choice = fields.get("done"), at(fields, "choices", 0)
        has_end = isinstance(done, bool) or (isinstance(choice, dict) and "finish_reason" in choice)
        promised = promised or has_end or bool(kinds & _STARTS)
        ended = ended or done is True or bool(kinds & _ENDS or at(choice, "finish_reason"))
        if "message_replace" in kinds:
            answer_values.clear()
        if event.value is not None and not any(map(_NOT_THE_ANSWER.search, kinds)):
            answer_values.append(event.value)
    if not events or (promised and not ended):
        raise BrokenBody(CUT_SHORT)
    values = [event.value for event in events if event.value is not None]
    return Body(values, answer_values, finish_reason, streamed=True, ended=ended)


def _finish_reason(fields: dict[str, Any], kinds: set[str]) -> str | None:
    """How the answer ended, by one event. Raises `BrokenBody` where that says that it failed."""
    given = (at(fields, *path) for path in _FINISH_REASONS if path[0] in fields)
    reason = next(filter(None, given), None)
    if (plain := plain_reason(reason, fields)) == "content_filter":
        return plain
    # One step of a workflow may fail and be made up for, so only the whole run's status counts.
    is_run = "workflow_finished" in kinds or ("body" in kinds and fields.get("workflow_run_id"))
    run = fields.get("data") if is_run else fields if "body" in kinds else fields.get("response")
    error = fields.get("error") or fields.get("errors") or at(fields, "choices", 0, "error")
    stopped = (status := at(run, "status")) in ("failed", "error", "stopped", "cancelled")
    if error or stopped or kinds & _FAILURES or reason in ("error", "abort"):
        said = error or at(run, "error") or fields
        words = said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
        raise BrokenBody(f"the reply carries an error: {words}")
    if status == "incomplete" or "response.incomplete" in kinds:
        return "length"
    return plain or ("stop" if reason else None)


def plain_reason(reason: Any, reply: Any = None) -> str | None:
    """A provider's finish reason in OpenAI's words, where it says that an answer was stopped."""
    if at(reply, "promptFeedback", "blockReason") or (
        reason and _FILTER_REASON.search(str(reason))
    ):
        return "content_filter"
    return "length" if reason and _CUT_OFF_REASON.search(str(reason)) else None
