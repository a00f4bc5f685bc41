import asyncio
import time

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers import flow
from qa_pipeline.readers.remote import transport
from qa_pipeline.readers.remote.endpoint import EndpointReader
from qa_pipeline.readers.remote.transport import Response
from tests.support.endpoint import Reply, ScriptedEndpoint, error, in_turn
from tests.support.readers import ask_all, call_all, closing, codes, endpoint_spec, opened, request

KEY = "sk-test/0123456789abcdef"


@pytest.fixture
def server():
    with ScriptedEndpoint(lambda call: "nine") as server:
        yield server


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(flow, "FIRST_BACKOFF_SECONDS", 0.002)


def reader_of(server, **fields):
    return EndpointReader(endpoint_spec(server.url, **fields))


def ask(server, **fields):
    return ask_all(reader_of(server, **fields), [request()])[0]


def many(count):
    return [request(f"Question {number}?") for number in range(count)]


def test_a_reply_carries_its_tokens_and_what_the_server_says_it_is(server):
    headers = {"X-Model-Revision": "abc123"}
    server.script = in_turn(Reply("nine", model="m-2", fingerprint="fp_1", headers=headers))
    [attempt] = ask(server)
    assert (attempt.text, attempt.input_tokens, attempt.output_tokens) == ("nine", 100, 10)
    assert (attempt.served_model, attempt.fingerprint) == ("m-2", "fp_1")
    assert attempt.served_revision == "abc123"
    assert server.requests[0].path == "/v1/chat/completions"


def test_a_temperature_of_zero_is_sent_and_nothing_that_is_unset(server):
    ask(server, parameters={"temperature": 0})
    body = server.requests[0].body
    assert (set(body), body["temperature"]) == ({"model", "messages", "temperature"}, 0)


@pytest.mark.parametrize("named", [False, True])
def test_no_credential_of_the_environment_is_sent_but_the_named_key(server, monkeypatch, named):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-Api-Key: ambient")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/ambient")
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    ask(server, api_key_env="MY_KEY" if named else None)
    headers = server.requests[0].headers
    assert "ambient" not in str(server.requests[0])
    assert headers.get("authorization") == (f"Bearer {KEY}" if named else None)


@pytest.mark.parametrize("value", ["", "two\nlines", "clé"])
def test_a_missing_or_unusable_key_is_refused_before_any_request(server, monkeypatch, value):
    monkeypatch.setenv("MY_KEY", value)
    with pytest.raises(QAPipelineError, match="MY_KEY") as raised:
        reader_of(server, api_key_env="MY_KEY")
    assert not value or value not in str(raised.value)


def test_an_echoed_key_reaches_no_attempt_and_no_error(server, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_KEY", KEY)
    server.script = in_turn(
        error(500, f"{'x' * 290} {KEY}"),
        Reply(status=502, body=KEY.replace("/", "\\/")),
        Reply(KEY, model=KEY, fingerprint=KEY, refusal=KEY, headers={"x-revision": KEY}),
        error(403, f"no access for {KEY}"),
    )
    spec = endpoint_spec(server.url, api_key_env="MY_KEY")
    [attempts] = ask_all(opened(spec, tmp_path), [request()])
    with pytest.raises(QAPipelineError) as raised:
        ask_all(opened(spec, tmp_path), [request()])
    assert len(attempts) == 3
    assert "sk-test" not in f"{attempts} {raised.value} {raised.value.__cause__}"


def test_every_failed_call_is_an_attempt_with_its_own_latency(server):
    server.script = in_turn(error(500), error(429), Reply(drop=True), Reply(delay=60), "nine")
    attempts = ask(server, timeout_seconds=1)
    assert codes(attempts) == ["server_error", "rate_limited", "connection", "timeout", None]
    assert {attempt.failure.kind for attempt in attempts[:-1]} == {"transport"}
    assert max(attempts, key=lambda attempt: attempt.latency_ms) is attempts[3]
    assert len(server.requests) == 5


@pytest.mark.parametrize("status", [429, 500, 503])
def test_attempts_are_bounded_and_the_client_adds_none_of_its_own(server, status):
    server.script = in_turn(error(status))
    assert len(ask(server, max_attempts=3)) == len(server.requests) == 3


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed_and_the_wait_is_not_latency(server, status):
    server.script = in_turn(error(status, headers={"Retry-After": "0.3"}), "nine")
    reader, started = reader_of(server), time.perf_counter()
    [attempts] = ask_all(reader, [request()])
    elapsed = time.perf_counter() - started
    assert attempts[-1].text == "nine"
    assert elapsed - sum(attempt.latency_ms for attempt in attempts) / 1000 >= 0.3


def test_a_wait_of_hours_stops_the_run_and_says_how_long(server):
    server.script = in_turn(error(429, headers={"Retry-After": "7200"}))
    with pytest.raises(QAPipelineError, match="7,200 s"):
        ask(server)


def test_context_overflow_is_that_items_error_and_is_not_retried(server):
    server.script = in_turn(error(500, "the request exceeds the available context size"))
    [attempt] = ask(server)
    failure = attempt.failure
    assert (failure.kind, failure.code, failure.permanent) == ("release", "context_overflow", True)


def test_a_redirect_is_not_followed(server):
    with ScriptedEndpoint(lambda call: "nine") as other:
        moved = {"Location": f"{other.url}/chat/completions"}
        server.script = in_turn(Reply(status=307, headers=moved))
        with pytest.raises(QAPipelineError, match="set base_url"):
            ask(server)
    assert other.requests == []


@pytest.mark.parametrize(("counted", "flagged"), [(2048, True), (5200, False)])
def test_a_prompt_that_the_server_cut_without_a_word_is_flagged(server, counted, flagged):
    server.script = in_turn(Reply("nine", usage={"prompt_tokens": counted}))
    [[attempt]] = ask_all(reader_of(server), [request("word " * 5000)])
    assert attempt.passage_truncated is flagged


def test_the_ceiling_holds_however_many_callers_there_are(server):
    server.script = in_turn(Reply("nine", delay=0.02))

    async def session():
        async with closing(reader_of(server, concurrency=3)) as reader:
            await asyncio.gather(*map(reader.call, many(20)))

    asyncio.run(session())
    assert server.peak_in_flight <= 3
    assert len(server.requests) == 20


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0"}])
def test_a_ceiling_far_too_high_loses_no_request(server, headers):
    busy, fine = error(429, headers=headers), Reply("nine", delay=0.01)
    server.script = lambda call: busy if call.in_flight > 3 else fine
    results = ask_all(reader_of(server, concurrency=64, max_attempts=1), many(100))
    assert [attempts[-1].text for attempts in results] == ["nine"] * 100
    assert len(server.requests) < 200


def test_items_that_always_fail_do_not_stop_the_run(server):
    server.script = lambda call: error(503) if "0?" in call.prompt else "nine"
    results = ask_all(reader_of(server, max_attempts=2), many(100))
    assert sum(attempts[-1].failure is not None for attempts in results) == 10


def test_a_server_that_fails_everything_is_soon_asked_only_once_a_request(server):
    server.script = in_turn(error(500))
    results = ask_all(reader_of(server, concurrency=1, max_attempts=3), many(12))
    assert [len(attempts) for attempts in results] == [3] * 8 + [1] * 4


@pytest.mark.parametrize(
    ("reply", "most"), [(error(502), 100), (Reply(drop=True), 100), (error(400, "no"), 12)]
)
def test_a_failure_of_every_request_stops_the_run(server, reply, most):
    server.script = in_turn(reply)
    with pytest.raises(QAPipelineError, match=r"failed the last \d+ requests"):
        ask_all(reader_of(server, concurrency=2, max_attempts=2), many(1000))
    assert len(server.requests) <= most


def test_a_server_whose_completions_all_hang_stops_the_run(server):
    server.script = in_turn(Reply(delay=60))
    with pytest.raises(QAPipelineError, match=r"no reply in 0\.1 s"):
        ask_all(reader_of(server, concurrency=4, timeout_seconds=0.1), many(1000))
    assert len(server.requests) < 40


def test_a_server_that_only_ever_throttles_stops_the_run(server, monkeypatch):
    monkeypatch.setattr(flow, "LONGEST_WAIT_SECONDS", 0.1)
    server.script = in_turn(error(429))
    with pytest.raises(QAPipelineError, match="refused every request"):
        ask_all(reader_of(server), many(1000))


@pytest.mark.parametrize(
    ("die", "message"), [("stop", "cannot reach"), ("freeze", "stopped answering")]
)
def test_a_server_that_dies_in_mid_run_stops_it_and_is_used_again_once_back(
    server, monkeypatch, die, message
):
    monkeypatch.setattr(transport, "_PROBE_SECONDS", 0.2)

    async def session():
        async with closing(reader_of(server, timeout_seconds=1)) as reader:
            await reader.call(request())
            getattr(server, die)()
            with pytest.raises(QAPipelineError, match=message):
                await call_all(reader, many(1000))
            server.stop()
            server.start()
            return await call_all(reader, many(10))

    assert [attempts[-1].text for attempts in asyncio.run(session())] == ["nine"] * 10
    assert len(server.requests) < 30


def test_a_cut_off_is_known_in_any_providers_words(server):
    server.script = in_turn(Reply("I don't know if", finish_reason="model_length"))
    assert ask(server)[0].finish_reason == "length"


def test_a_cancelled_call_gives_its_place_back(server):
    server.script = lambda call: Reply("nine", delay=60 if "slow" in call.prompt else 0)

    async def session():
        async with closing(reader_of(server, concurrency=1)) as reader:
            calls = [asyncio.create_task(reader.call(request("slow"))) for _ in range(3)]
            while not server.requests:
                await asyncio.sleep(0.005)
            for call in calls:
                call.cancel()
            return await reader.call(request())

    assert asyncio.run(session())[-1].text == "nine"


def test_the_first_call_of_a_burst_is_sent_before_the_last_is_prepared(server, monkeypatch):
    steps = []

    async def fetch(self, url, body):
        steps.append("prepared")
        await asyncio.sleep(0)  # As the HTTP client does before the body.
        steps.append("sent")
        return Response(400, {}, b"")

    monkeypatch.setattr(transport.Transport, "fetch", fetch)
    reader = reader_of(server)

    async def session():
        await reader.call(request())
        steps.clear()
        await call_all(reader, many(8))

    asyncio.run(session())
    assert "sent" in steps[:3]
