"""Replies in the shapes that providers and gateways give them."""

import json

import pytest

from qa_pipeline.answering.collect import Collector
from qa_pipeline.answering.misfits import ignored_settings
from qa_pipeline.answering.parsing import parse_reply
from qa_pipeline.answering.spend import cost_of
from qa_pipeline.core.config import parse_yaml
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Attempt, Failure
from qa_pipeline.readers.flow import Throttle
from qa_pipeline.readers.remote.endpoint import EndpointReader
from qa_pipeline.readers.remote.transport import Response, wait_asked
from qa_pipeline.release.blocks import Price
from qa_pipeline.release.loading import load_release
from qa_pipeline.release.spec import Release
from tests.support.docs import ROOT
from tests.support.endpoint import Reply, ScriptedEndpoint, answer, error, in_turn
from tests.support.readers import PASSAGE, ask_all, codes, endpoint_spec, opened, request

GOOD = '{"answer": "nine", "evidence_span": null}'
AZURE_FILTER = {"code": "content_filter", "innererror": {"code": "ResponsibleAIPolicyViolation"}}


@pytest.fixture(scope="module")
def server():
    with ScriptedEndpoint(in_turn("")) as endpoint:
        yield endpoint


def ask(server, *replies, **fields):
    server.script = in_turn(*replies)
    server.requests.clear()
    fields.setdefault("parameters", {"max_output_tokens": 64})
    return ask_all(EndpointReader(endpoint_spec(server.url, **fields)), [request()])[0]


def collect(server, folder, *replies, **fields):
    server.script = in_turn(*replies)
    server.requests.clear()
    collector = Collector(Workspace(folder), Release.of("r", endpoint_spec(server.url, **fields)))
    collector.collect([request()])
    return " ".join(collector.finish())


def gemini_quota(period):
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [quota]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"},
    ]
    said = {"code": 429, "message": "You exceeded your current quota.", "details": details}
    return Reply(status=429, body=[{"error": said | {"status": "RESOURCE_EXHAUSTED"}}])


def openrouter(status, code, raw):
    metadata = {"raw": raw, "provider_name": "Some"}
    said = {"code": code, "message": "Provider returned error", "metadata": metadata}
    return Reply(status=status, body={"error": said})


def test_thinking_that_is_counted_only_in_the_total_is_priced_as_output(server):
    usage = {"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 430}
    [got] = ask(server, answer("nine", usage=usage))
    assert (got.output_tokens, got.reasoning_tokens) == (410, 400)
    assert cost_of(Price(input_per_million=0, output_per_million=1e6), [got]) == 410
    assert ask(server, answer("nine", usage=usage | {"total_tokens": 30}))[0].output_tokens == 10


def test_a_wait_in_the_body_of_an_error_in_a_list_is_obeyed(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(Throttle, "pause", lambda self, seconds: pauses.append(seconds))
    attempts = ask(server, gemini_quota("Minute"), answer("nine"))
    assert (codes(attempts), max(pauses)) == (["rate_limited", None], 37)
    assert attempts[0].failure.message == "HTTP 429: You exceeded your current quota."


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please retry in 12.5s.", 12.5),
        ("Please try again in 1m2.5s.", 62.5),
        ("Please try again in 20ms.", 0.02),
        ("Please retry after 6 seconds.", 6),
        ("Please retry in 3 steps, or later.", None),
    ],
)
def test_a_wait_is_read_in_its_usual_spellings(words, seconds):
    limited = Failure(kind="transport", code="rate_limited", message="")
    assert wait_asked(Response(429, {}, words.encode()), limited) == seconds


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (
            error(400, "litellm.ContentPolicyViolationError: it was filtered", "400"),
            "content_filter",
        ),
        (Reply(body={"choices": [{"finish_reason": "content_filter: OTHER"}]}), "content_filter"),
        (openrouter(400, 400, json.dumps({"error": AZURE_FILTER})), "content_filter"),
        (openrouter(200, 502, {"promptFeedback": {"blockReason": "OTHER"}}), "content_filter"),
        (
            error(
                400,
                "You passed 8193 input tokens and requested 64 output tokens. However, the model's "
                "context length is only 8192 tokens. (parameter=input_tokens, value=8193)",
            ),
            "context_overflow",
        ),
        (
            error(400, "Could not finish because max_tokens or model output limit was reached."),
            "output_limit",
        ),
        (error(400, "Failed to generate JSON.", "json_validate_failed"), "invalid_json"),
    ],
)
def test_what_one_request_brings_about_is_its_own_failure_and_is_not_retried(server, reply, code):
    [got] = ask(server, reply)
    assert (got.failure.kind, got.failure.code) == ("release", code)


def test_a_filter_that_cuts_a_reply_is_recorded_and_a_providers_outage_stays_one(server):
    [cut] = ask(server, Reply("It is", finish_reason="content_filter: PROHIBITED_CONTENT"))
    assert cut.finish_reason == "content_filter"
    down = openrouter(502, 502, "the moderation service is down")
    assert codes(ask(server, down, max_attempts=1)) == ["unavailable"]


@pytest.mark.parametrize("status", [400, 422, 429])
def test_a_spent_budget_stops_the_run(server, status):
    said = {"message": "Current cost: 5.0, Max budget: 1.0", "type": "budget_exceeded"}
    with pytest.raises(QAPipelineError, match="budget, quota or credit is used up"):
        ask(server, Reply(status=status, body={"error": said}))
    assert len(server.requests) == 1


def test_a_spent_daily_quota_stops_the_run(server):
    with pytest.raises(QAPipelineError, match="quota or credit is used up"):
        ask(server, gemini_quota("Day"))


@pytest.mark.parametrize("empty", [None, "", " \n"])
def test_the_retry_after_an_empty_reply_has_no_empty_message(server, tmp_path, empty):
    collect(server, tmp_path, Reply(empty), answer("nine"))
    [message] = server.requests[1].body["messages"]
    assert (PASSAGE in message["content"], "is empty" in message["content"]) == (True, True)


@pytest.mark.parametrize(
    "text",
    [
        f"[THINK]Is it {{8}}?[/THINK]{GOOD}",
        f"<thinking>Hm.</thinking>\n{GOOD}",
        f"<think>Hm.</think>\n<think>Yes.</think>\n{GOOD}",
        f"Hm.</think>{GOOD}<think>Done.</think>\n",
    ],
)
def test_every_kind_of_thinking_is_removed(text):
    parsed = parse_reply(endpoint_spec("http://127.0.0.1/v1"), PASSAGE, Attempt(text=text))
    assert (parsed.answer.answer, parsed.repairs) == ("nine", ("think_block",))


def test_a_tag_inside_the_answer_stays_and_unfinished_thinking_is_no_answer():
    spec, tagged = endpoint_spec("http://127.0.0.1/v1"), GOOD.replace("nine", "a </think> b")
    inside = parse_reply(spec, PASSAGE, Attempt(text=f"<think>Hm.</think>{tagged}"))
    assert inside.answer.answer == "a </think> b"
    for text in ("<think>Hm.</think><think>And", "[THINK]Hm.", "[THINK]Hm.[/THINK]", "Hm.</think>"):
        assert parse_reply(spec, PASSAGE, Attempt(text=text, text_format="plain")).answer is None


def test_a_query_and_headers_are_sent_and_their_secret_never_comes_back(
    server, monkeypatch, tmp_path
):
    monkeypatch.setenv("MY_KEY", "s3cret-0123456789")
    text = "query: {api-version: 2024-10-21}\nheaders: {api-key: '${MY_KEY}', X-Team: 7}"
    fields = parse_yaml(text, source="the test")
    server.script = in_turn(error(400, "no s3cret-0123456789"))
    server.requests.clear()
    [[got]] = ask_all(opened(endpoint_spec(server.url, **fields), tmp_path), [request()])
    [call] = server.requests
    assert call.path == "/v1/chat/completions?api-version=2024-10-21"
    assert (call.headers["api-key"], call.headers["x-team"]) == ("s3cret-0123456789", "7")
    assert (got.failure.message, "authorization" in call.headers) == (
        f"HTTP 400: no {17 * 'X'}",
        False,
    )
    with pytest.raises(QAPipelineError, match="set MY_KEY to a valid key"):
        ask(server, error(401), **fields)


@pytest.mark.parametrize(
    ("served", "fields", "warning"),
    [
        ({"model": "other.gguf"}, {}, '"my-model", and other.gguf answered'),
        ({"fingerprint": "fp_ollama"}, {"parameters": {"top_k": 0}}, "Ollama ignores top_k"),
        ({}, {"prompt": {"user": "{{passage}} {question}"}}, "the prompt has {{passage}}"),
        ({"model": "org/My_Model-2024-07-18", "fingerprint": "fp_ollama"}, {}, ""),
    ],
)
def test_a_setting_without_its_effect_is_warned_about(server, tmp_path, served, fields, warning):
    said = collect(server, tmp_path, answer("nine", **served), **fields)
    assert warning in said if warning else not said


def test_what_anthropic_ignores_is_known_from_its_address():
    fields = {"structured_output": True, "parameters": {"seed": 0}}
    release = Release.of("r", endpoint_spec("https://api.anthropic.com/v1", **fields))
    assert [each.split()[4] for each in ignored_settings(release)] == [
        "structured_output;",
        "seed;",
    ]


@pytest.mark.parametrize("name", ["openai", "azure-openai", "anthropic", "gemini"])
def test_an_example_release_works_against_a_scripted_server(server, name, monkeypatch):
    monkeypatch.setenv(f"{name.upper().replace('-', '_')}_API_KEY", "s3cret-0123456789")
    release = load_release(Workspace.at(ROOT), name)
    server.script = in_turn(answer("nine"))
    spec = release.spec.model_copy(update={"base_url": server.url})
    assert codes(ask_all(EndpointReader(spec), [request()])[0]) == [None]
    assert "s3cret-0123456789" in str(server.requests[-1].headers)
    assert ignored_settings(release) == []


@pytest.mark.parametrize("status", [200, 400, 500])
def test_a_filter_is_known_by_its_words_under_any_status(server, status):
    [got] = ask(server, error(status, "Your prompt was flagged by the content filter."))
    assert (got.failure.kind, got.failure.code) == ("release", "content_filter")
    down = error(500, "the content filter is unavailable", "content_filter_error")
    assert codes(ask(server, down, max_attempts=1)) == ["server_error"]


@pytest.mark.parametrize("whose", ["specified", "specified workspace"])
def test_anthropics_spent_limit_stops_the_run_at_once(server, whose):
    said = f"You have reached your {whose} API usage limits. You will regain access on 2027-02-01."
    with pytest.raises(QAPipelineError, match="quota or credit is used up"):
        ask(server, error(400, said, "invalid_request_error"))
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        error(404, "This model models/my-model is no longer available. Please update your code."),
        error(404, "The model `my-model` has been deprecated.", "model_not_found"),
        error(400, "The model `my-model` has been decommissioned.", "model_decommissioned"),
        error(410, "The model 'my-model' has reached its end of life."),
        error(404, "model: my-model", "not_found_error"),
    ],
)
def test_a_retired_model_is_said_to_be_gone(server, reply):
    with pytest.raises(QAPipelineError, match=r'"my-model".*`model`') as raised:
        ask(server, reply)
    assert "retired" in str(raised.value)


def response(*parts, status="completed", **fields):
    output = [
        {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hm."}]},
        {"type": "message", "phase": "commentary", "content": [said("Let me look.")]},
        {"type": "message", "role": "assistant", "content": list(parts)},
    ]
    return Reply(body={"object": "response", "status": status, "output": output, **fields})


def said(text):
    return {"type": "output_text", "text": text}


def test_the_responses_api_is_asked_and_read_in_its_own_shape(server):
    usage = {
        "input_tokens": 20,
        "output_tokens": 9,
        "input_tokens_details": {"cached_tokens": 4},
        "output_tokens_details": {"reasoning_tokens": 5},
    }
    reply = response(said(GOOD[:9]), said(GOOD[9:]), model="my-model-1", usage=usage, error=None)
    [got] = ask(server, reply, api="responses", structured_output=True)
    [call] = server.requests
    assert call.path == "/v1/responses"
    assert call.body.keys() == {"model", "input", "max_output_tokens", "text", "store"}
    assert (call.body["text"]["format"]["strict"], call.body["store"]) == (True, False)
    assert (got.text, got.finish_reason, got.served_model) == (GOOD, "stop", "my-model-1")
    assert (got.input_tokens, got.output_tokens, got.cached_tokens, got.reasoning_tokens) == (
        20,
        9,
        4,
        5,
    )


def incomplete(reason):
    return response(said("It"), status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (incomplete("max_output_tokens"), (None, "length", None)),
        (incomplete("content_filter"), (None, "content_filter", None)),
        (response({"type": "refusal", "refusal": "No."}), (None, "stop", "No.")),
        (
            response(said("It"), status="failed", error={"code": "server_error"}),
            ("bad_response", None, None),
        ),
        (
            response(status="failed", error={"code": "invalid_prompt"}),
            ("content_filter", None, None),
        ),
        (response(status="queued"), ("bad_response", None, None)),
    ],
)
def test_a_response_that_did_not_complete_says_why(server, reply, expected):
    [got] = ask(server, reply, api="responses", max_attempts=1)
    assert (*codes([got]), got.finish_reason, got.refusal) == expected


def test_chat_completions_stay_out_of_the_version_and_of_the_stored_release():
    usual, named = (endpoint_spec("http://127.0.0.1/v1", **keys) for keys in ({}, {"api": "chat"}))
    assert "api" not in {*usual.model_dump(), *named.content()}
    assert endpoint_spec("http://127.0.0.1/v1", api="responses").content()["api"] == "responses"
