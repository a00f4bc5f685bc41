"""From the calls that a tracing system recorded to the requests that users made."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from qa_pipeline.core.errors import first_few
from qa_pipeline.core.items import Turn, as_messages
from qa_pipeline.golden.sources.cells import read_retrieved
from qa_pipeline.golden.sources.spans import ROOT, Span, TraceFormat
from qa_pipeline.golden.sources.tables import Json, Record, Records

# A prompt that is this much longer than the search query in it is a template, filled with passages.
_TEMPLATE_CHARACTERS = 200
# How an application asks a model for something other than the answer, or names such a step.
_CHORE = re.compile(
    r"\b(?:writ|generat|creat|suggest|giv|mak|turn|convert)\w*\b[^.\n]{0,60}?"
    r"\b(?:title|search quer|standalone question|follow-up questions)"
    r"|\b(?:rewrit|rephras|reformulat|condens)\w*\b[^.\n]{0,40}?\b(?:question|quer)"
    r"|\b(?:query|question) (?:rewrit|reformulat)|^(?:title|rewrite)$",
    re.IGNORECASE,
)


class Ambiguous(Exception):
    """Its arguments name the steps that could each have given the answer."""


def as_requests(records: Records, export: TraceFormat, answering: str = "") -> Records:
    """One row a request. `answering` names the step that gives the answer, where several could."""
    traces: dict[str, list[Span]] = {}
    with records.problems.parsing(f"a span of this {export.name} is damaged; export it again"):
        for span in export.spans(records):
            traces.setdefault(span.trace or span.place, []).append(span)
    rows: list[Record] = []
    empty, unclear, names = [], [], dict[str, None]()
    for trace in traces.values():
        try:
            rows += (found := requests_in(trace, answering))
            empty += [] if found else [trace[0].place]
        except Ambiguous as steps:
            unclear.append(trace[0].place)
            names |= dict.fromkeys(steps.args)
    fix = which_step(names, "pass --column span=NAME")
    if len(unclear) > len(rows):
        records.problems.stop(f"in {first_few(unclear, 3)}, {fix}")
    if not rows:
        records.problems.stop(f"no trace of this {export.name} holds a question; {export.fix}")
    records.problems.doubt("traces with no question were left out", empty)
    records.problems.doubt("traces with no clear answer were left out", unclear, fix)
    # A column that is mapped has to exist.
    return replace(records, format=f"{export.name} ({records.format})").holding(rows, [answering])


def which_step(names: Iterable[str], how: str) -> str:
    steps = first_few([repr(name) for name in names])
    return f"{steps} could each give the answer; {how}, or record it on the span above them"


def requests_in(spans: Iterable[Span], answering: str = "") -> list[Record]:
    """The requests of one trace, each with its place."""
    by_id: dict[str, Span] = {}
    for span in spans:
        # A span's messages may come apart from it, as logs.
        known = by_id.get(key := span.id or span.place)
        by_id[key] = replace(known, **{k: v for k, v in vars(span).items() if v}) if known else span
    trace = sorted(by_id.values(), key=lambda span: span.start or 0)
    asking = [span for span in trace if span.question]
    groups: list[list[Span]] = []
    for span in asking:
        if any(above.question for above in _ancestors(span, by_id)):
            continue
        # A query's rewriting and each step of an agent serve the request that the first call had.
        are_inner = groups and span.parent and groups[-1][0].parent
        if are_inner and (_is_chore(span) or not _follows(span, groups[-1][0])):
            groups[-1].append(span)
        else:
            groups.append([span])
    rows = []
    for number, calls in enumerate(groups):
        # With no span around a request, a chore is a trace of its own.
        if len(trace) == 1 and _CHORE.search(_opening(calls[0].system)):
            continue
        steps = trace if len(groups) == 1 else calls
        last = _answering(calls, steps, answering)
        question, history = _question(calls, last, steps)
        # An outer span may record the question alone.
        inner = [each for each in asking if last in _ancestors(each, by_id)]
        if inner and not (last.answer or last.error):
            last = _answering(inner, steps, answering)
        row = {"question": question, "history": as_messages(history), "tags": calls[0].tags}
        row["trace_id"] = f"{last.trace}:{number}" if last.trace else None
        row |= _outcome(last, steps, by_id)
        rows.append((calls[0].place, {k: value for k, value in row.items() if value is not None}))
    return rows


def _opening(text: str) -> str:
    return text[:300].strip().partition("\n")[0]


def _is_chore(call: Span) -> bool:
    texts = (re.sub(r"[\W_]+", " ", call.name), call.system, call.question)
    return any(_CHORE.search(_opening(text)) for text in texts)


def _answering(calls: Sequence[Span], steps: Sequence[Span], named: str) -> Span:
    """The call whose output the user got. Each sign narrows the choice, if any call shows it."""
    names = [call.name or "call" for call in calls]
    names = [
        f"{name}#{names[: place + 1].count(name)}" if names.count(name) > 1 else name
        for place, name in enumerate(names)
    ]
    searched = max((step.start or 0 for step in steps if step.retrieved is not None), default=0)
    found = [step.retrieved for step in steps if step.retrieved] if len(calls) > 1 else []
    passages = [each.text[:80] for some in found for each in read_retrieved(some, ids=False)]
    signs: list[Callable[[Span], object]] = [
        lambda call: named in (call.name or None, names[calls.index(call)]),
        lambda call: not _is_chore(call),
        lambda call: call.answer or call.error,
        lambda call: (call.end or call.start or 0) >= searched,
        lambda call: any(text and text in call.system + call.question for text in passages),
    ]
    left = list(calls)
    for sign in signs:
        left = list(filter(sign, left)) or left
    # Of retries, and of an agent's rounds, the last one counts.
    left = list({(call.system, call.question): call for call in left}.values())
    if len(left) > 1 and any(call.answer for call in left):
        raise Ambiguous(*(names[calls.index(call)] for call in left))
    return left[-1]


def _question(
    calls: Sequence[Span], last: Span, steps: Sequence[Span]
) -> tuple[str, tuple[Turn, ...]]:
    """The user's own words, where the answering call got them in a template, or rewritten."""
    question = last.question
    for call in calls[: calls.index(last)]:
        words = call.question
        if _CHORE.search(_opening(words)):
            words = words.rpartition("\n")[2].rpartition(": ")[2]
        if words in question or (call.answer and call.answer in question):
            return words, call.history or last.history
    for step in steps:
        if step.query and step.query in question:
            is_template = len(question) > len(step.query) + _TEMPLATE_CHARACTERS
            question = step.query if is_template else question
    return question, last.history


def _follows(span: Span, first: Span) -> bool:
    """Whether `span` is a later turn of the conversation."""
    later = span.history[len(first.history) :]
    return len(later) > 1 and later[0] == Turn("user", first.question)


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    """A span whose parent another service recorded still hangs from its trace."""
    for _ in by_id:
        if not span.parent or not (above := by_id.get(span.parent) or by_id.get(ROOT)):
            return
        yield (span := above)


def _outcome(last: Span, steps: Sequence[Span], by_id: dict[str, Span]) -> Json:
    searches = [step.retrieved for step in steps if step.retrieved is not None]
    error = last.error or next((step.error for step in steps if not step.parent), "")
    starts = [step.start for step in steps if step.start is not None]
    ends = [step.end for step in steps if step.end is not None]
    row: Json = {
        "timestamp": min(starts, default=None),
        "version": next((step.version for step in steps if step.version), None),
        "feedback": next((s.feedback for s in steps if s.feedback not in (None, "")), None),
        "conversation_id": next((step.conversation for step in steps if step.conversation), None),
        "response": "" if error else last.answer,
        "error": error or (None if last.answer else "no answer was logged"),
        "retrieved": [entry for entries in searches for entry in entries] if searches else None,
        "latency_s": round(max(max(ends) - min(starts), 0.0), 6) if starts and ends else None,
    }
    for key in ("input_tokens", "output_tokens"):
        # An outer span's count includes those of its calls.
        counted = [step for step in steps if getattr(step, key) is not None]
        outer = [s for s in counted if not any(getattr(a, key) for a in _ancestors(s, by_id))]
        row[key] = sum(getattr(step, key) for step in outer) if outer else None
    return row
