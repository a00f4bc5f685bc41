"""The reader for an application with an API of its own, and what its responses mean."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any
from urllib.parse import urljoin

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import well_formed
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.grading.declines import is_decline
from qa_pipeline.readers.base import DEFAULT_RUNTIME, Attempt, Failure, Reader, Request, Runtime
from qa_pipeline.readers.contract import span_reply
from qa_pipeline.readers.remote.streams import CUT_SHORT, FILTERED, Body, BrokenBody, parse_body
from qa_pipeline.readers.remote.templates import Templates
from qa_pipeline.readers.remote.transport import Response, Transport, denied, failure_of, quoted
from qa_pipeline.readers.reported import as_citations, as_count, as_retrieved, find, shapes_of
from qa_pipeline.release.spec import Release, ReleaseSpec

_NO_ANSWER = Failure(
    kind="release", code="no_answer", message="response.answer matches nothing in this reply"
)
_NO_TOKENS_LEFT = Failure(
    kind="release", code="output_limit", message="the reply was cut off before its answer began"
)


def open_release(workspace: Workspace, release: Release, runtime: Runtime) -> Reader:
    return HttpReader(release.spec, runtime)


class HttpReader:
    def __init__(self, spec: ReleaseSpec, runtime: Runtime = DEFAULT_RUNTIME) -> None:
        self._url, self._sends_passage = str(spec.url), spec.sends("{passage}")
        self._templates, self._replies = Templates(spec), ResponseReader(spec)
        # Not the URL itself, where a GET may be a question.
        probe_url = urljoin(self._templates.url(self._url), "/")
        headers = {"Accept": "*/*", **self._templates.headers()}
        self._transport = Transport(spec, runtime, probe_url=probe_url, headers=headers)
        self.capacity = self._transport.capacity

    async def call(self, request: Request) -> list[Attempt]:
        url, body = self._templates.url(self._url, request), self._templates.body(request)
        attempts = await self._transport.send(
            self._transport.request(url, body), self._replies.read
        )
        sent = {"passage": self._sends_passage, "history": self._templates.sends_history}
        return [each.given(request, **sent) for each in attempts]

    async def close(self) -> None:
        await self._transport.close()


class ResponseReader:
    """A path that has matched once is right, so a later reply may leave its part out."""

    def __init__(self, spec: ReleaseSpec) -> None:
        assert spec.response is not None
        self._spec, self._further = spec, spec.response.further
        self._paths: dict[str, str] = spec.response.model_dump(exclude_none=True)
        self._mode = self._paths.pop("stream", "join" if "delta" in self._paths["answer"] else None)
        self._last_evident_mode: str | None = None
        self._matched: set[str] = set()
        self._marks_the_end = False

    def read(self, response: Response) -> Attempt:
        """Raises `QAPipelineError` when the response shows that no request can succeed."""
        status, headers, content = response
        if not 200 <= status < 300:
            return self._failed(status, content.decode(errors="replace"))
        try:
            kind = headers.get("content-type", "").lower()
            body = parse_body(content, kind, plain=self._paths["answer"] == "@")
            if body.streamed and self._marks_the_end and not body.ended:
                raise BrokenBody(CUT_SHORT)
            self._marks_the_end |= body.ended
            return self._attempt(body)
        except (BrokenBody, RecursionError) as error:
            return self._failed(status, str(error))

    def _attempt(self, body: Body) -> Attempt:
        if body.finish_reason == "content_filter":
            return Attempt(failure=FILTERED)
        values, cut_off = body.answer_values, body.finish_reason == "length"
        if self._paths["answer"] == "@":
            values = [value for value in values if isinstance(value, str)] or values
        text = self._take("answer", body._replace(values=values), self._answer, lambda: not cut_off)
        if text is None and not (cut_off or body.ended):
            return Attempt(failure=_NO_ANSWER)
        if (is_blank := not (text or "").strip()) and cut_off:
            return Attempt(failure=_NO_TOKENS_LEFT)

        def take(name: str, read: Callable[[list[Any]], Any]) -> Any:
            # Many applications leave out their sources, and their counts, when they have no answer.
            return self._take(
                name, body, read, lambda: not (is_blank or cut_off or is_decline(text))
            )

        # A reply that used no tool often leaves its field out.
        read = partial(_further, streamed=body.streamed)
        reported = {name: self._take(name, body, read, lambda: False) for name in self._further}
        return Attempt(
            text=span_reply(None) if is_blank else text,
            text_format="json" if is_blank else "plain",
            finish_reason="length" if cut_off else None,
            # A missing or null list does not say that nothing was found.
            retrieved=take("retrieved", self._retrieved),
            citations=take("citations", _citations) or (() if "citations" in self._paths else None),
            input_tokens=take("input_tokens", _count),
            output_tokens=take("output_tokens", _count),
            served_revision=take("version", _version),
            reported=reported or None,
        )

    def _take(
        self, name: str, body: Body, read: Callable[[list[Any]], Any], is_needed: Callable[[], bool]
    ) -> Any:
        """`read` is given what the path selects from each value, without the nulls."""
        if (path := self._paths.get(name)) is None:
            return None
        found = find(path, body.values)
        try:
            if not found:
                raise ValueError("matches nothing")
            result = read([each for each in found if each is not None])
        except ValueError as problem:
            if name in self._matched or not (found or is_needed()):
                return None
            shape = quoted(shapes_of(body.values), 2000)
            fix = "correct it in the release" + ", or remove it" * (name != "answer")
            raise QAPipelineError(
                f'response.{name}, "{path}", {problem} in the reply of {self._spec.url}; {fix}. '
                f"{'The events are' if body.streamed else 'The reply is'} {shape or 'empty'}"
            ) from None
        if result:
            self._matched.add(name)
        return result

    def _answer(self, found: list[Any]) -> str:
        texts, mode = list(filter(None, map(_text_of, found))), self._mode
        if len(texts) > 1 and mode is None:
            evident = _evident_mode(texts)
            mode = self._last_evident_mode = evident or self._last_evident_mode
            if mode is None:
                raise QAPipelineError(
                    f"the events of {self._spec.url} may be pieces of the answer, or each the "
                    'whole answer so far; under response, set "stream: join" or "stream: last"'
                )
        return "".join(texts[-1:] if mode == "last" else texts)

    def _retrieved(self, found: list[Any]) -> Any:
        if not found:
            return None
        passages = as_retrieved(_gathered(found))
        # "{id: idd, text: content}" gives a null id for each, and the texts would hide that.
        for key in ("id", "text"):
            asked_for = f"{key}:" in self._paths["retrieved"].replace(" ", "")
            if asked_for and passages and not any(getattr(each, key) for each in passages):
                raise ValueError(f'finds no "{key}" for any passage')
        return passages

    def _failed(self, status: int, words: str) -> Attempt:
        problem = None
        if status == 401 or (status in (403, 407) and not self._matched):
            fix = 'add headers: {Authorization: "Bearer ${APP_KEY}"} to the release'
            problem = denied(self._spec, otherwise=fix)
        elif status in (404, 405, 415, 501) and not self._matched:
            method = "GET, as it has no body" if self._spec.body is None else "POST"
            problem = "does not take this request", f"check the release, which sends a {method}"
        said = f"HTTP {status}: {quoted(words) or 'no message'}"
        return Attempt(failure=failure_of(self._spec, status, said, words[:2000].lower(), problem))


def _text_of(event: Any) -> str:
    parts = event if isinstance(event, list) else [event]
    if any(isinstance(part, dict | list) for part in parts):
        raise ValueError("selects an object, and not the answer's text,")
    return "".join(part if isinstance(part, str) else json.dumps(part) for part in parts)


def _evident_mode(texts: Sequence[str]) -> str | None:
    """What two texts or more show: "join", "last", or `None` where they could be either.

    Some streams send the text so far each time, and some end with all of it once more.
    """
    *earlier, last = texts
    joined = "".join(earlier)
    steps = [(before, after) for before, after in pairwise(texts) if _restates(after, before)]
    if 2 * len(steps) >= len(texts) and sum(before != after for before, after in steps) > 1:
        return "last"
    if _restates(last, joined) and (len(joined) > 4 if earlier[1:] else joined.count(" ") > 1):
        return "last"
    starts_alike = _restates(last, joined[: min(len(texts[0]), 12)])
    return None if starts_alike and 2 * len(last) > len(joined) else "join"


def _restates(later: str, earlier: str) -> bool:
    """A citation may have gone in before the full stop."""
    return later.startswith(earlier.rstrip(".!?。 \n") or earlier)


def _gathered(found: list[Any]) -> list[Any]:
    """The entries of all events. A later event may repeat those of an earlier one."""
    entries: list[Any] = []
    for each in found:
        listed = each if isinstance(each, list) else [each] * (each != "")
        entries += [entry for entry in listed if entry not in entries]
    return entries


def _citations(found: list[Any]) -> tuple[str, ...]:
    return as_citations(_gathered(found))


def _further(found: list[Any], *, streamed: bool) -> Any:
    """Of a stream, a list of what its events hold. What cannot be stored as JSON is made plain."""
    entries = [entry for each in found for entry in (each if isinstance(each, list) else [each])]
    text = json.dumps(entries if streamed else next(iter(found), None), ensure_ascii=False)
    return json.loads(
        well_formed(text),
        parse_constant=lambda _: None,
        parse_int=lambda digits: int(digits) if len(digits) < 16 else digits,
    )


def _count(found: list[Any]) -> int | None:
    return as_count(found[-1]) if found else None


def _version(found: list[Any]) -> str | None:
    last = found[-1] if found else None
    return last if isinstance(last, str | None) else json.dumps(last, sort_keys=True)
