import json
import time
from contextlib import suppress
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.flow import retry_after
from qa_pipeline.readers.remote.endpoint import read_reply
from qa_pipeline.readers.remote.transport import Response
from tests.support.readers import endpoint_spec

SPEC = endpoint_spec("http://127.0.0.1/v1", api_key_env="MY_KEY")


def read(body, status=200):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    settings = ["max_tokens", "top_k", "response_format"]
    return read_reply(SPEC, settings, Response(status, {}, content))


def completion(content="nine", finish_reason="stop", refusal=None, **fields):
    message = {"content": content, "refusal": refusal}
    return {"choices": [{"message": message, "finish_reason": finish_reason}], **fields}


def problem(message, code=None):
    return {"error": {"message": message, "code": code}}


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (None, (None, None, None, None)),
        ({"prompt_tokens": 0, "completion_tokens": 0}, (None, None, None, None)),
        ({"prompt_tokens": "9", "completion_tokens": -1}, (None, None, None, None)),
        (
            {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": None}},
            (9, None, None, None),
        ),
        (
            {
                "prompt_tokens": 9,
                "completion_tokens": 5,
                "prompt_tokens_details": {"cached_tokens": 0},
                "completion_tokens_details": {"reasoning_tokens": 3},
            },
            (9, 5, 0, 3),
        ),
    ],
)
def test_tokens_that_were_not_counted_are_unknown_and_the_answer_is_kept(usage, expected):
    got = read(completion(usage=usage))
    assert got.text == "nine"
    assert (
        got.input_tokens,
        got.output_tokens,
        got.cached_tokens,
        got.reasoning_tokens,
    ) == expected


@pytest.mark.parametrize(
    ("reason", "refusal"), [("length", None), ("content_filter", None), ("stop", "I will not.")]
)
def test_null_content_is_recorded_with_its_reason(reason, refusal):
    got = read(completion(None, reason, refusal))
    assert (got.text, got.finish_reason, got.refusal, got.failure) == (None, reason, refusal, None)


def test_content_in_parts_is_joined_without_the_thinking():
    parts = [{"type": "thinking", "text": "Hm."}, *({"type": "text", "text": t} for t in "ab")]
    assert read(completion(parts)).text == "ab"


@pytest.mark.parametrize(
    "body",
    [
        b"<html>The model was not found in this museum.</html>",
        b'{"choices": [{"mess',
        b"",
        b"[" * 100_000,
        problem("overloaded"),
        {"choices": []},
        {"choices": None},
        completion("ni", "error"),
        "text",
    ],
    ids=lambda body: str(body)[:24],
)
def test_a_success_that_is_no_completion_is_a_transport_error(body):
    got = read(body)
    assert (got.text, got.failure.kind, got.failure.code) == (None, "transport", "bad_response")


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, problem("Too long.", "context_length_exceeded")),
        (400, {"message": "'max_tokens' is too large. The maximum context length is 4096"}),
        (400, {"error": {"type": "exceed_context_size_error"}}),
        (500, problem("the request exceeds the available context size")),
        (200, problem("prompt is too long: 9000 tokens")),
        (413, b"<html>Request Entity Too Large</html>"),
    ],
)
def test_context_overflow_is_known_in_each_servers_words(status, body):
    assert read(body, status).failure.code == "context_overflow"


@pytest.mark.parametrize(
    ("status", "body", "fix"),
    [
        (401, problem("Wrong key: sk-01***89"), r"\(HTTP 401\); set MY_KEY"),
        (429, problem("Over quota.", "insufficient_quota"), "quota or credit is used up"),
        (200, problem("Over quota.", "insufficient_quota"), "quota or credit is used up"),
        (404, problem("The model `my-model` does not exist."), "correct `model`"),
        (404, {"error": 'model "my-model" not found, try pulling it first'}, "correct `model`"),
        (404, b"404 page not found", "ends in /v1"),
        (400, problem("'max_tokens' is not supported"), "max_tokens_name: max_completion_tokens"),
        (400, problem("Unrecognized request argument: top_k"), 'the parameter "top_k"'),
        (422, {"detail": [{"loc": ["body", "response_format"]}]}, "structured_output: false"),
        (400, problem("Unknown parameter: 'x'."), "rejected a parameter"),
    ],
)
def test_a_problem_that_every_request_would_meet_stops_with_its_fix(status, body, fix):
    with pytest.raises(QAPipelineError, match=fix):
        read(body, status)


def test_a_filtered_prompt_is_that_items_error():
    assert read(problem("Filtered.", "content_filter"), 400).failure.code == "content_filter"


def test_a_servers_words_are_quoted_on_one_short_line_without_escapes():
    message = read(b"a\n\x1b[2Jb" + b"c" * 9000, 500).failure.message
    assert message.isprintable()
    assert len(message) < 400


@pytest.mark.parametrize(
    ("value", "seconds"), [("2", 2), ("0", 0), ("-1", 0), ("soon", None), ("nan", None)]
)
def test_retry_after_is_read_as_seconds(value, seconds):
    assert retry_after({"retry-after": value}) == seconds


def test_retry_after_is_read_as_a_date_or_in_milliseconds():
    assert 500 < retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25


_KEYS = st.sampled_from(
    ["choices", "message", "content", "error", "code", "usage", "prompt_tokens", "model", "type"]
)
_LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.just("\ud800") | st.just("é")
_JSON = st.recursive(
    _LEAVES, lambda inner: st.lists(inner) | st.dictionaries(_KEYS, inner), max_leaves=8
)


@given(_JSON | st.builds(completion, _JSON, _JSON, usage=_JSON), st.sampled_from([200, 400, 500]))
def test_any_json_gives_a_storable_attempt_or_a_clear_error(body, status):
    with suppress(QAPipelineError):
        attempt = read(body, status)
        assert type(attempt).model_validate_json(attempt.model_dump_json()) == attempt
