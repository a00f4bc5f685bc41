import json
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest

from qa_pipeline.answering.parsing import parse_reply
from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Turn
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers import flow
from qa_pipeline.readers.base import Request
from qa_pipeline.readers.remote.http import HttpReader, ResponseReader
from qa_pipeline.readers.remote.transport import Response
from qa_pipeline.release.loading import load_release
from qa_pipeline.release.spec import ReleaseSpec
from tests.support.docs import ROOT
from tests.support.endpoint import Reply, ScriptedEndpoint, in_turn
from tests.support.readers import ask_all, codes, opened
from tests.support.user_code import write

SECRET = "s3cret/key+0123456789"
AWKWARD = 'Is "a\\b" {passage} ${APP_KEY} {history} &x=1#\n{question}?'
TURNS = (Turn("user", "Hello {question}"), Turn("assistant", "Hello."))
MESSAGES = [{"role": turn.role, "content": turn.content} for turn in TURNS]
DOCUMENTS = "context.documents[].{id: id, text: content}"
DELTA = "choices[0].delta.content"


def spec_of(url="http://127.0.0.1:8000/chat", **fields):
    usual = {"body": {"q": "{question}"}, "response": {"answer": "answer"}}
    return ReleaseSpec.model_validate({"reader": "http", "url": url, **usual, **fields})


@pytest.fixture
def app(monkeypatch):
    monkeypatch.setenv("APP_KEY", SECRET)
    monkeypatch.setattr(flow, "FIRST_BACKOFF_SECONDS", 0.001)
    with ScriptedEndpoint(lambda call: Reply(body={"answer": "At nine."})) as server:
        yield server


def ask(app, request=Request("", "When?"), path="", **fields):  # noqa: B008
    return ask_all(HttpReader(spec_of(app.url + path, **fields)), [request])[0]


def read(*bodies, kind="application/json", **paths):
    """The attempt for the last of the replies that one reader gets."""
    reader = ResponseReader(spec_of(response={"answer": "answer", **paths}))
    for body in bodies:
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        attempt = reader.read(Response(200, {"content-type": kind}, content))
    return attempt


def events(*values):
    return "".join(f"data: {v if isinstance(v, str) else json.dumps(v)}\r\n\r\n" for v in values)


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def delta(text, finish_reason=None):
    return {"choices": [{"delta": {"content": text}, "finish_reason": finish_reason}]}


def test_a_question_and_a_passage_go_in_as_json_values_once(app):
    body = {"q": "{question}", "both": ["P: {passage} Q: {question}"], "k": 3, "session": None}
    [attempt] = ask(app, Request("{question}", AWKWARD), body=body)
    filled = {"q": AWKWARD, "both": [f"P: {{question}} Q: {AWKWARD}"]}
    assert app.requests[0].body == body | filled
    assert (attempt.text, attempt.passage_unused) == ("At nine.", None)


def test_a_passage_that_is_not_sent_is_marked_as_unused(app):
    assert ask(app, Request("A passage.", "When?"))[0].passage_unused
    assert ask(app, Request("", "When?"))[0].passage_unused is None


def test_earlier_turns_go_before_the_questions_message_or_where_the_body_puts_them(app):
    system, asked = {"role": "system", "content": "Hi"}, {"role": "user", "content": "{question}"}
    for body in ([system, asked], [system, "{history}", asked], {"h": "{history}", "m": [asked]}):
        ask(app, Request("", "When?", history=TURNS), body=body)
    last = {"role": "user", "content": "When?"}
    whole = [system, *MESSAGES, last]
    assert [call.body for call in app.requests] == [whole, whole, {"h": MESSAGES, "m": [last]}]


@pytest.mark.parametrize(
    ("part", "assistant"),
    [({"type": "text"}, "assistant"), ({}, "model")],
    ids=["Vercel", "Gemini"],
)
@pytest.mark.parametrize("placed", [[], ["{history}"]])
def test_earlier_turns_take_the_shape_of_a_message_with_parts(app, part, assistant, placed):
    def message(name, role, text):
        return {"id": name, "role": role, "parts": [part | {"text": text}]}

    body = {"messages": [*placed, message("m", "user", "Q: {question}")]}
    [attempt] = ask(app, Request("", "When?", history=TURNS), body=body)
    assert app.requests[0].body["messages"] == [
        message("m-1", "user", "Hello {question}"),
        message("m-2", assistant, "Hello."),
        message("m", "user", "Q: When?"),
    ]
    assert attempt.history_unused is None


def test_an_application_whose_provider_has_no_credit_left_stops_the_run(app):
    app.script = in_turn(Reply(status=500, body="You have reached your specified API usage limits"))
    with pytest.raises(QAPipelineError, match="quota or credit"):
        ask(app)
    assert len(app.requests) == 1


def test_without_a_body_it_is_a_get_whose_query_is_escaped(app):
    query = {"also": "{question}", "k": 3, "key": "${APP_KEY}"}
    ask(app, Request("", AWKWARD), path="/ask?q={question}", body=None, query=query)
    [call] = app.requests
    sent = {"q": [AWKWARD], "also": [AWKWARD], "k": ["3"], "key": [SECRET]}
    assert parse_qs(urlsplit(call.path).query) == sent
    assert "content-type" not in call.headers


@pytest.mark.parametrize(
    "reply",
    [
        Reply(body={"answer": f"It is {SECRET}.", "docs": [f"a.md: {SECRET}"], "v": SECRET}),
        Reply(status=500, body={"detail": f"bad header Bearer {SECRET}"}),
        Reply(status=404, body="no /v1?key=s3cret%2Fkey%2B0123456789"),
        Reply(status=401, body=f"{SECRET[:-3]} is wrong"),
        Reply(body={SECRET: {"echo": SECRET}}),
        Reply(body=events({"answer": SECRET[:9], "docs": [], "v": 1}, {"answer": SECRET[9:]})),
        Reply(body=events({"error": SECRET})),
    ],
)
def test_a_secret_is_sent_and_never_comes_back(app, reply, tmp_path):
    app.script = in_turn(reply)
    paths = {"answer": "answer", "retrieved": "docs", "version": "v"}
    spec = spec_of(app.url, headers={"Authorization": "Bearer ${APP_KEY}"}, response=paths)
    try:
        shown = repr(ask_all(opened(spec, tmp_path), [Request("", "When?")]))
    except QAPipelineError as error:
        shown = str(error)
    assert app.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    assert "s3cret" not in shown


def test_a_url_is_sent_as_it_was_escaped(app):
    ask(app, Request("", "a;b=c"), path="/{question}?next=%2Fa%3Ab", body=None)
    ask(app, path="/é x")
    paths = [call.path for call in app.requests]
    assert paths == ["/v1/a%3Bb%3Dc?next=%2Fa%3Ab", "/v1/%C3%A9%20x"]


def test_a_long_header_spoils_no_reply(app):
    headers = {"content-security-policy": "x" * 20_000}
    app.script = in_turn(Reply(body={"answer": "At nine."}, headers=headers))
    assert codes(ask(app)) == [None]


def test_a_failure_never_quotes_the_url_that_was_sent(app):
    app.script = in_turn(Reply(body={}, headers={"content-length": "many"}))
    attempts = ask(app, path="?key=${APP_KEY}&q={question}")
    assert set(codes(attempts)) == {"connection"}
    assert not any(word in repr(attempts) for word in ("s3cret", "When"))


def test_a_proxy_may_be_named_without_its_scheme(app, monkeypatch):
    monkeypatch.setenv("http_proxy", f"127.0.0.1:{app.port}")
    monkeypatch.setenv("no_proxy", "other.invalid")
    url = f"http://127.1:{app.port}/chat"  # The same server, by a name that is not exempt.
    ask_all(HttpReader(spec_of(url)), [Request("", "When?")])
    assert [call.path for call in app.requests] == [url]


def test_a_variable_that_is_not_set_is_named_before_any_call(app):
    with pytest.raises(QAPipelineError, match="OTHER_KEY, which is not set"):
        ask(app, headers={"X-Key": "${OTHER_KEY}"})
    assert not app.requests


def test_an_outage_and_a_cut_stream_are_retried_and_a_huge_reply_is_not(app):
    wait = Reply(status=429, body="", headers={"Retry-After": "0"})
    cut = Reply(body='data: {"answer": "At"}\n\ndata: {"ans')
    app.script = in_turn(Reply(status=503, body=""), wait, cut, Reply(body=b" " * 10_000_001))
    assert codes(ask(app)) == ["unavailable", "rate_limited", "bad_response", "reply_too_large"]


def test_every_part_of_a_reply_is_read():
    body = {
        "answer": "At nine [7].",
        "context": {"documents": [{"id": 7, "content": "It leaves at nine."}]},
        "cited": [7],
        "usage": {"in": 12, "out": 0},
        "build": 42,
    }
    paths = {"input_tokens": "usage.in", "output_tokens": "usage.out", "version": "build"}
    got = read(body, retrieved=DOCUMENTS, citations="cited", **paths)
    assert (got.retrieved, got.citations) == (
        (Retrieved(id="7", text="It leaves at nine."),),
        ("7",),
    )
    assert (got.input_tokens, got.output_tokens, got.served_revision) == (12, 0, "42")


@pytest.mark.parametrize(
    "message", [None, {"content": None}, {"content": " "}, {"content": "I don't know."}]
)
def test_a_null_or_empty_answer_declines_and_needs_no_sources(message):
    got = read({"message": message}, answer="message.content", retrieved=DOCUMENTS)
    assert (parse_reply(spec_of(), "", got).answer.answer, got.retrieved) == (None, None)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["It leaves at nine."], [("", "It leaves at nine.")]),
        (["Note: it is late."], [("", "Note: it is late.")]),
        (["Check-in: at 8.", "No pets."], [("", "Check-in: at 8."), ("", "No pets.")]),
        (
            ["A b.pdf#page=4: At 9:30.", "faq: No."],
            [("A b.pdf#page=4", "At 9:30."), ("faq", "No.")],
        ),
        ([0, "doc-2", "Time table.md"], [("0", ""), ("doc-2", ""), ("Time table.md", "")]),
        ([{"page_content": "Yes.", "metadata": {"source": "a.md"}}], [("a.md", "Yes.")]),
        ("渡轮九点开。", [("", "渡轮九点开。")]),
        ([], []),
    ],
)
def test_retrieved_passages_come_in_many_forms(given, expected):
    found = read({"answer": "Yes.", "docs": given}, retrieved="docs").retrieved
    assert [(each.id, each.text) for each in found] == expected


def test_a_projection_over_no_documents_found_nothing():
    body = {"answer": "Yes.", "context": {"documents": []}}
    assert read(body, retrieved=DOCUMENTS).retrieved == ()


@pytest.mark.parametrize(
    "mistake",
    [
        {"answer": "answr"},
        {"answer": "context"},
        {"retrieved": "context.docs[].content"},
        {"retrieved": "context.documents[].contnt"},
        {"retrieved": "context.documents[*].contnt"},
        {"retrieved": "context.documents[].{id: idd, text: content}"},
        {"retrieved": "context.documents[].{id: id, text: contnt}"},
        {"citations": "cited"},
        {"input_tokens": "answer"},
        {"version": "version"},
    ],
    ids=str,
)
def test_a_path_that_matches_nothing_stops_the_run_and_shows_the_shape(mistake):
    body = {"answer": "Private.", "context": {"documents": [{"id": 1, "content": "Private."}]}}
    with pytest.raises(QAPipelineError, match=f"response.{next(iter(mistake))}") as raised:
        read(body, **mistake)
    shape = "{answer: text, context: {documents: [{id: number, content: text}]}}"
    assert str(raised.value).endswith(shape)


def test_once_a_path_has_matched_a_later_reply_may_lack_it():
    whole = {"answer": "Yes.", "tokens": 5, "cited": ["a"]}
    got = read(whole, {"answer": "No."}, input_tokens="tokens", citations="cited")
    assert (got.text, got.input_tokens, got.citations) == ("No.", None, ())
    assert codes([read(whole, {})]) == ["no_answer"]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (DELTA, ": ping\n\n" + events(delta(None), delta("At"), delta(" 9\u2028"), "[DONE]")),
        (DELTA, lines(delta("At"), delta(" 9\u2028"), delta(None, "stop"))),
        ("t", lines({"t": "At", "done": False}, {"t": " 9\u2028", "done": True})),
        ("t", events({"t": "A"}, {"t": "At"}, {"t": "At 9\u2028"})),
        ("t", events({"t": "At"}, {"t": " 9\u2028"}, {"t": "At 9\u2028"})),
        ("@", events("At", " 9", "\u2028") + "event: done\ndata: bye\n\n"),
        ("@", "At 9\u2028"),
    ],
)
def test_a_streams_pieces_are_joined(path, body):
    assert read(body, kind="text/plain", answer=path).text == "At 9\u2028"


def test_a_streams_sources_and_counts_may_come_in_any_event():
    body = lines({"docs": ["a"], "n": None}, {"answer": "Yes."}, {"docs": ["a", "b"], "n": 9})
    got = read(body, retrieved="docs", output_tokens="n")
    assert ([each.id for each in got.retrieved], got.output_tokens) == (["a", "b"], 9)


@pytest.mark.parametrize(
    "bodies",
    [
        [lines({"answer": "At"}) + '{"answer": " ni'],
        [events({"answer": "At nine."}, "[DONE]"), events({"answer": "At"})],
        [events({"answer": "At", **delta("At")})],
        [lines({"answer": "At", "done": False}, {"answer": " ni", "done": False})],
        [events({"answer": "At"}, {"error": {"message": "overloaded"}}, "[DONE]")],
        [events({"answer": "At"}) + "event: error\ndata: overloaded\n\n"],
        [lines({"answer": "At"}, {"type": "error"})],
        [{"answer": None, "error": "the index is down"}],
        ["<html>Sign in</html>"],
        [""],
    ],
)
def test_a_stream_that_is_cut_short_or_an_error_is_never_an_answer(bodies):
    got = read(*bodies)
    assert (got.text, got.failure.kind, got.failure.code) == (None, "transport", "bad_response")


BASE = """
    reader: http
    url: http://127.0.0.1:8000/chat
    headers: {Authorization: "Bearer ${APP_KEY}"}
    body: {q: "{question}", session: null, options: {k: 3, rerank: true}}
    response: {answer: answer}
"""


@pytest.fixture
def load(tmp_path):
    def release(text):
        own = f"extends: base\n{text}"
        write(tmp_path, {"gate.yaml": "", "releases/base.yaml": BASE, "releases/own.yaml": own})
        return load_release(Workspace.at(tmp_path), "own")

    return release


def test_the_version_covers_the_request_and_not_a_secrets_value(load, monkeypatch):
    first = load("")
    monkeypatch.setenv("APP_KEY", SECRET)
    changed = load("body: {options: {k: 1, rerank: null}}")
    assert load("").version == first.version != changed.version
    assert changed.spec.body == {"q": "{question}", "session": None, "options": {"k": 1}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("body: {q: {question}}", "add it, in quotes"),
        ("body: {q: '{{question}}'}", "write {question}"),
        ("headers: {Authorization: Bearer s3cret}", "holds a secret"),
        ("query: {api_key: s3cret}", "holds a secret"),
        ("url: http://127.0.0.1/chat?key=s3cret", "holds a secret"),
        ("url: http://127.0.0.1/${STAGE}", "cannot name a variable"),
        ("url: http://localhost/chat", "would be sent APP_KEY"),
        ("response: {answer: 'a..b'}", "not a JMESPath expression"),
        ("response: {retreived: docs}", 'did you mean "retrieved"'),
    ],
)
def test_a_mistake_in_the_release_is_named(load, text, message):
    with pytest.raises(QAPipelineError) as raised:
        load(text)
    assert message in str(raised.value)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ({"answer": "Yes.", "docs": []}, ()),
        ({"answer": "", "docs": []}, ()),
        ({"answer": ""}, None),
        ({"answer": "I don't know.", "docs": None}, None),
        ({"answer": "Yes."}, None),
        ({"answer": "Yes.", "docs": None}, None),
    ],
)
def test_an_answer_that_leaves_out_its_sources_does_not_say_that_there_were_none(body, found):
    assert read({"answer": "Yes.", "docs": ["a.md"]}, body, retrieved="docs").retrieved == found


@pytest.mark.parametrize(("path", "found"), [(DOCUMENTS, None), (f"{DOCUMENTS} || `[]`", ())])
@pytest.mark.parametrize("context", [None, {"documents": None}])
def test_a_default_in_the_path_makes_null_mean_that_nothing_was_found(path, found, context):
    assert read({"answer": "Yes.", "context": context}, retrieved=path).retrieved == found


def test_opening_it_loads_no_heavy_library(tmp_path):
    program = f"""if True:
        import sys
        from pathlib import Path
        from qa_pipeline.release.spec import ReleaseSpec
        from tests.support.readers import opened
        spec = ReleaseSpec.model_validate_json({spec_of().model_dump_json()!r})
        opened(spec, Path({str(tmp_path)!r}))
        print(*{{"openai", "torch", "transformers", "pandas"}} & sys.modules.keys())
    """
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "\n"
