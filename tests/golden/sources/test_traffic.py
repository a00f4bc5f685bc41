import json
from pathlib import Path

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import GoldenSet, Item, Turn
from qa_pipeline.golden.importing import Settings, import_questions
from qa_pipeline.golden.sources.predictions import PredictionOptions
from qa_pipeline.golden.sources.questions import ReadOptions, read_questions
from qa_pipeline.runs.plan import GateRequest, make_plan
from qa_pipeline.runs.sides.imported import MAX_LOGGED_REPEATS, ImportedSide
from tests.support.golden import make_workspace, write_csv, write_jsonl

CHAT = [
    ("system", "Be brief."),
    ("user", "Is there a gym?"),
    ("assistant", "Yes."),
    ("user", "When?"),
]
MESSAGES = [{"role": role, "content": text} for role, text in CHAT]
REPLY = {"role": "assistant", "content": "At six."}
HISTORY = (Turn("user", "Is there a gym?"), Turn("assistant", "Yes."))


def both_ways(path, **columns):
    """The file as a set, and as that set's baseline."""
    questions = read_questions(path, ReadOptions(unlabelled=True, columns=columns))
    options = PredictionOptions(columns=[f"{key}={name}" for key, name in columns.items()])
    side = ImportedSide(
        path, GoldenSet(name="traffic", version="0", items=questions.items), options
    )
    return questions, list(side.records(questions.items, run_id=None))


def test_a_repeated_question_is_asked_once_and_a_logged_answer_is_never_gold(tmp_path):
    rows = [["1", "When?", "Six", 200], ["2", " When?\n", "", 503], ["3", "Who?", "", 200]]
    path = write_csv(
        tmp_path / "t.csv", [["id", "question", "answer", "status"], *rows, ["4", "", "", 400]]
    )
    questions, records = both_ways(path)
    assert [(i.question, i.weight, i.unlabelled) for i in questions.items] == [
        ("When?", 2, True),
        ("Who?", 1, True),
    ]
    assert [record.outcome for record in records] == ["answered", "error", "abstained"]
    assert questions.warnings == (
        "rows whose question is empty or too long were left out (1): row 5 (line 6)",
    )


def test_another_days_requests_are_matched_by_question_though_numbered_alike(tmp_path):
    day = [{"id": 1, "question": "When?"}, {"id": 2, "question": "Who?"}]
    items = read_questions(
        write_jsonl(tmp_path / "a.jsonl", day), ReadOptions(unlabelled=True)
    ).items
    rows = [{"id": 1, "question": "Who?", "answer": "Ada"}]
    rows += [{"id": n, "question": "When?", "answer": "Six"} for n in range(2, 99)]
    side = ImportedSide(
        write_jsonl(tmp_path / "b.jsonl", rows), GoldenSet(name="t", version="0", items=items)
    )
    assert [r.answer for r in side.records(items, run_id=None)] == ["Six"] * MAX_LOGGED_REPEATS + [
        "Ada"
    ]


def test_a_baselines_failed_requests_are_left_out_and_a_candidates_count(tmp_path):
    said = [
        ("When?", "Six", ""),
        ("When?", "", "timeout"),
        ("Who?", "", "timeout"),
        ("Why?", "No", ""),
    ]
    path = write_csv(tmp_path / "t.csv", [["question", "answer", "error"], *said])
    workspace = make_workspace(tmp_path / "workspace")
    import_questions(workspace, "t", read_questions(path, ReadOptions(unlabelled=True)), Settings())
    plan = make_plan(
        workspace, GateRequest(candidate=str(path), baseline=str(path), golden_set="t")
    )
    outcomes = {
        role: sorted(record.outcome for record in side.records(plan.golden.items, run_id=None))
        for role, side in plan.sides.items()
    }
    assert sorted(item.question for item in plan.golden.items) == ["When?", "Why?"]
    assert outcomes == {
        "baseline": ["answered"] * 2,
        "candidate": ["answered", "answered", "error"],
    }
    assert plan.sides["baseline"].finish()[0].startswith("2 failed requests in t were left out")
    write_csv(path, [["question", "answer", "error"], *([row[0], "", "down"] for row in said)])
    with pytest.raises(QAPipelineError, match="only failed requests for most questions"):
        make_plan(workspace, plan.request)


def test_a_baselines_failed_requests_are_left_out_of_traffics_labelled_questions(tmp_path):
    labelled = (Item(id=name, question=f"{name}?", answers=("Six",)) for name in "bc")
    items = (Item(id="a", question="a?", unlabelled=True), *labelled)
    rows = [["id", "prediction", "error"], ["a", "Six", ""], ["b", "Six", ""], ["c", "", "timeout"]]
    golden = GoldenSet(name="t", version="0", items=items)
    side = ImportedSide(write_csv(tmp_path / "t.csv", rows), golden, baseline=True)
    assert [side.left_out(item) for item in items] == [False, False, True]


def wrapped(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [wrapped(each) for each in value]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": wrapped(value)} for key, value in attributes.items()]


def span(attributes=None, *, start=1, **fields):
    times = {"startTimeUnixNano": f"{start}000000000", "endTimeUnixNano": f"{start}250000000"}
    return {
        "traceId": "a1",
        "spanId": f"b{start}",
        "attributes": pairs(attributes or {}),
        **times,
        **fields,
    }


def otlp(*spans):
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": list(spans)}]}]}


def in_parts(messages):
    return [
        {"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in messages
    ]


def call(messages, reply="At six.", **fields):
    replies = in_parts([REPLY | {"content": reply}])
    replies[0]["parts"].insert(0, {"type": "reasoning", "content": "Let me see."})
    return span(
        {"gen_ai.input.messages": in_parts(messages), "gen_ai.output.messages": replies}, **fields
    )


def event(name, attributes):
    return {"name": name, "attributes": pairs(attributes)}


EVENTS = [(f"gen_ai.{role}.message", {"content": text}) for role, text in CHAT]
EVENTS += [("gen_ai.choice", {"index": 0, "finish_reason": "stop", "message": REPLY})]
LOGS = [
    {"traceId": "a1", "spanId": "b1", "eventName": name, "body": wrapped(body)}
    for name, body in EVENTS
]
NUMBERED = {f"gen_ai.prompt.{n}.{key}": m[key] for n, m in enumerate(MESSAGES) for key in m}
CONVENTIONS = {
    "structured": [otlp(call(MESSAGES))],
    "as text": [
        otlp(
            span(
                {
                    "gen_ai.input.messages": json.dumps(in_parts(MESSAGES)),
                    "gen_ai.output.messages": json.dumps(in_parts([REPLY])),
                }
            )
        )
    ],
    "numbered": [otlp(span(NUMBERED | {"gen_ai.completion.0.content": "At six."}))],
    "content events": [
        otlp(
            span(
                events=[
                    event("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(MESSAGES)}),
                    event("gen_ai.content.completion", {"gen_ai.completion": json.dumps([REPLY])}),
                ]
            )
        )
    ],
    "message events": [
        otlp(
            span(
                events=[
                    event(name, {"gen_ai.event.content": json.dumps(body)}) for name, body in EVENTS
                ]
            )
        )
    ],
    "logs": [otlp(span()), {"resourceLogs": [{"scopeLogs": [{"logRecords": LOGS}]}]}],
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_every_genai_convention_gives_the_same_request(tmp_path, name):
    questions, (record,) = both_ways(write_jsonl(tmp_path / "t.json", CONVENTIONS[name]))
    assert [(item.question, item.history) for item in questions.items] == [("When?", HISTORY)]
    assert (record.answer, record.latency_ms) == ("At six.", 250)


def test_a_trace_is_one_request_whatever_calls_it_makes(tmp_path):
    def asks(text):
        return [{"role": "user", "content": text}]

    found = {"gen_ai.retrieval.documents": [{"id": "gym.md", "content": "It opens at six."}]}
    spans = [
        call(asks("Sources: ... When?"), start=4, parentSpanId="b1"),
        span(found, start=3, parentSpanId="b1"),
        call(asks("When?"), "gym hours", start=2, parentSpanId="b1"),
        span(),
        call(asks("Who?"), "Ada", traceId="a2"),
        call(asks("An inner prompt"), "x", traceId="a2", start=2, parentSpanId="b1"),
        call(asks("Why?"), traceId="a3", status={"code": 2, "message": "timeout"}),
        span({"http.route": "/health"}, traceId="a4"),
    ]
    questions, records = both_ways(write_jsonl(tmp_path / "t.json", [otlp(*spans)]))
    assert [(r.question, r.answer, r.outcome) for r in records] == [
        ("When?", "At six.", "answered"),
        ("Who?", "Ada", "answered"),
        ("Why?", None, "error"),
    ]
    assert records[0].retrieved[0].id == "gym.md"
    assert questions.warnings == ("traces with no question were left out (1): line 1, span 8",)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (otlp(span()), "CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"),
        ({"resourceSpans": [7]}, "not OTLP JSON"),
    ],
)
def test_spans_with_no_messages_are_refused_with_the_fix(tmp_path, document, cause):
    with pytest.raises(QAPipelineError, match=cause):
        both_ways(write_jsonl(tmp_path / "t.json", [document]))


@pytest.mark.parametrize("form", ["jsonl", "api", "csv"])
@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("When?", "At six."),
        ({"args": ["When?"], "kwargs": {}}, {"answer": "At six."}),
        ({"args": [], "kwargs": {"question": "When?"}}, REPLY),
        ({"messages": MESSAGES}, {"messages": [*MESSAGES, REPLY]}),
        (MESSAGES, {"choices": [{"message": REPLY}]}),
    ],
)
def test_langfuses_traces_are_read_in_each_export(tmp_path, form, given, said):
    trace = {"id": "t1", "timestamp": "2026-03-02T09:00:00Z", "sessionId": "s1", "input": given}
    traces = [trace | {"output": said}, trace | {"id": "t2", "output": None}]
    if form == "csv":
        cells = (
            [
                v if isinstance(v, str | None) and k != "input" else json.dumps(v)
                for k, v in t.items()
            ]
            for t in traces
        )
        path = write_csv(tmp_path / "t.csv", [list(traces[0]), *cells])
    else:
        path = write_jsonl(
            tmp_path / "t.json", traces if form == "jsonl" else [{"data": traces, "meta": {}}]
        )
    questions, records = both_ways(path)
    assert [(i.question, i.weight, i.conversation) for i in questions.items] == [("When?", 2, "s1")]
    assert [(r.answer, r.outcome) for r in records] == [("At six.", "answered"), (None, "error")]


def test_langfuses_observations_give_their_trace_once(tmp_path):
    def observed(id_, kind, parent, given, said):
        times = {
            "start_time": "2026-03-02 09:00:00.000000",
            "end_time": "2026-03-02 09:00:02.000000",
        }
        ids = {"id": id_, "trace_id": "t1", "parent_observation_id": parent}
        return ids | times | {"type": kind, "input": json.dumps(given), "output": json.dumps(said)}

    rows = [
        observed("o3", "GENERATION", "o1", MESSAGES, REPLY),
        observed(
            "o2",
            "RETRIEVER",
            "o1",
            "gym",
            [{"page_content": "Six.", "metadata": {"source": "a.md"}}],
        ),
        observed("o1", "SPAN", "", {"query": "Gym hours?"}, "From six."),
    ]
    _, (record,) = both_ways(write_jsonl(tmp_path / "t.jsonl", rows))
    assert (record.question, record.answer, record.latency_ms) == ("Gym hours?", "From six.", 2000)
    assert [(each.id, each.text) for each in record.retrieved] == [("a.md", "Six.")]


@pytest.mark.parametrize("kind", ["genai", "genai-logs", "openinference", "langfuse"])
def test_what_real_instrumentors_wrote_gives_the_users_question_and_answer(kind):
    """The second request rewrites its query first, and the third writes a title afterwards."""
    questions, records = both_ways(Path(__file__).with_name("traces") / f"{kind}.jsonl")
    assert sorted((r.question, r.answer or r.outcome, len(r.history or ())) for r in records) == [
        ("And when does it close?", "It closes at 21:00.", 2),
        ("Is there a sauna?", "error", 0),
        ("What does a towel cost?", "A towel costs 2 euros.", 0),
        ("When does the pool open?", "The pool opens at 06:30.", 0),
    ]
    assert {(r.retrieved[0].id, r.retrieved[0].text[:8]) for r in records} == {
        ("pool.md", "The pool")
    }
    assert questions.warnings == ()


def steps(*calls):
    """One trace of calls, each a system prompt, a user's message and a reply."""
    return otlp(
        *(
            call(
                [{"role": "system", "content": system}, {"role": "user", "content": said}],
                reply,
                start=number,
                parentSpanId="b0",
                name="chat",
            )
            for number, (system, said, reply) in enumerate(calls, 1)
        )
    )


ANSWERS = ("Help.", "When?", "At six.")


@pytest.mark.parametrize(
    "calls",
    [
        [("", "Rewrite this question for a search: When?", "gym hours"), ANSWERS],
        [("Rephrase the question.", "When?", "Gym hours?"), ("Help.", "Gym hours?", "At six.")],
        [
            ("", "Make a search query.\nQuestion: When?", "gym"),
            ("", "Sources: x\nWhen?", "At six."),
        ],
        [ANSWERS, ("Give the chat a title.", "When?", "Gym hours")],
        [ANSWERS, ("", "Generate a title for this chat:\nWhen? At six.", "Gym hours")],
        [("Help.", "When?", "Let me look."), ANSWERS],
    ],
)
def test_a_rewrite_or_a_title_is_neither_the_question_nor_the_answer(tmp_path, calls):
    _, (record,) = both_ways(write_jsonl(tmp_path / "t.json", [steps(*calls)]))
    assert (record.question, record.answer) == ("When?", "At six.")


def test_where_two_steps_could_be_the_answer_they_are_named_and_one_can_be_chosen(tmp_path):
    path = write_jsonl(tmp_path / "t.json", [steps(ANSWERS, ("Be warm.", "At six.", "Six!"))])
    with pytest.raises(QAPipelineError, match=r"'chat#1', 'chat#2' could each .* --column span="):
        both_ways(path)
    for name, answer in (("chat#1", "At six."), ("chat#2", "Six!")):
        _, (record,) = both_ways(path, span=name)
        assert (record.question, record.answer) == ("When?", answer)


def in_langchain(kind, content):
    return {"lc": 1, "id": ["langchain_core", "messages", kind], "kwargs": {"content": content}}


GOOGLE = {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "At six."}]}
TRACE = {"id": "t1", "timestamp": "2026-03-02T09:00:00Z", "projectId": "p", "name": "ask"}


@pytest.mark.parametrize("on_trace", [True, False])
@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"model": "m", "contents": "When?"}, {"candidates": [{"content": GOOGLE, "index": 0}]}),
        ({"contents": [{"role": "user", "parts": [{"text": "When?"}]}]}, {"content": GOOGLE}),
        ({"new_message": {"role": "user", "parts": [{"text": "When?"}]}}, {"content": GOOGLE}),
        (
            {"messages": [in_langchain("HumanMessage", "When?")]},
            {
                "messages": [
                    in_langchain(f"{kind}Message", text)
                    for kind, text in [("Human", "When?"), ("Tool", "6"), ("AI", "At six.")]
                ]
            },
        ),
        ("system: Use your tools.\nuser: When?", "At six."),
        ("When?", "{'role': 'assistant', 'text': 'At six.'}"),
    ],
)
def test_a_trace_with_its_observations_is_read_in_each_frameworks_shape(
    tmp_path, given, said, on_trace
):
    texts = {"input": json.dumps(json.dumps(given)), "output": json.dumps(json.dumps(said))}
    blank = dict.fromkeys(texts)
    step = {"id": "o1", "traceId": "t1", "type": "GENERATION", "startTime": TRACE["timestamp"]}
    trace = TRACE | (texts if on_trace else blank) | {"observations": [step | blank]}
    document = {"trace": trace, "observations": [step | (blank if on_trace else texts)]}
    _, (record,) = both_ways(write_jsonl(tmp_path / "t.json", [document]))
    assert (record.question, record.answer) == ("When?", "At six.")


def observation(id_, parent, given, said):
    ids = {"id": id_, "traceId": "t1", "parentObservationId": parent, "type": "GENERATION"}
    texts = {"input": json.dumps(given), "output": json.dumps(said)}
    return ids | texts | {"startTime": f"2026-03-02T09:00:0{id_}Z"}


def exchanges(tmp_path, *observations, given=None, said=None):
    trace = TRACE | {"input": given, "output": said}
    path = write_jsonl(tmp_path / "t.json", [{"trace": trace, "observations": observations}])
    return [(r.question, len(r.history or ()), r.answer) for r in both_ways(path)[1]]


LOOKING = {"role": "assistant", "content": "Let me look."}


def test_a_step_whose_parent_another_service_recorded_is_part_of_its_trace(tmp_path):
    step = observation("1", "elsewhere", "An inner prompt", "x")
    assert exchanges(tmp_path, step, given="When?", said="At six.") == [("When?", 0, "At six.")]


def test_tools_calls_among_the_messages_do_not_hide_the_conversation(tmp_path):
    tools = [{"type": "function_call", "name": "hours"}, {"type": "function_call_output"}]
    said = {"output": [{"type": "reasoning"}, REPLY | {"type": "message"}]}
    step = observation("1", None, [*MESSAGES, *tools], said)
    assert exchanges(tmp_path, step) == [("When?", 2, "At six.")]


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ([LOOKING, {"role": "tool", "content": "6"}, REPLY], "At six."),
        ([REPLY, LOOKING], "At six."),
        (LOOKING | {"stop_reason": "tool_use"}, None),
        ([LOOKING | {"finish_reason": "tool_calls"}], None),
        ({"choices": [{"message": LOOKING, "finish_reason": "tool_calls"}]}, None),
        ([{"toolName": "hours", "input": "{}"}], None),
        ({"response": {"remark": "At six.", "state": "found", "rows": []}}, "At six."),
        ({"response": {"error": "Too many requests"}}, None),
        ({"state": "all is well"}, None),
    ],
)
def test_an_agents_answer_is_its_last_words_and_never_a_call_of_a_tool(tmp_path, said, answer):
    assert exchanges(tmp_path, observation("1", None, "When?", said)) == [("When?", 0, answer)]


def test_a_task_that_is_recorded_with_its_result_outranks_the_prompt_made_of_it(tmp_path):
    task = observation("1", None, {"agent": "Clerk"}, {"description": "When?", "raw": "At six."})
    call = observation("2", "1", "Your task: When? Think first.", "I know. Answer: At six.")
    assert exchanges(tmp_path, task, call) == [("When?", 0, "At six.")]


def test_a_table_of_openinference_spans_is_read(tmp_path):
    def row(id_, parent, kind, **attributes):
        ids = {"context.trace_id": "t", "context.span_id": id_, "parent_id": parent}
        fields = {f"attributes.{key.replace('_', '.')}": v for key, v in attributes.items()}
        kinds = {"attributes.openinference.span.kind": kind}
        return ids | kinds | fields | {"start_time": "2026-03-02 09:00:00+00:00"}

    found = [{"document.id": "gym.md", "document.content": "It opens at six."}]
    rows = [
        row("a", None, "CHAIN", input_value="When?", output_value="At six."),
        row("b", "a", "RETRIEVER", input_value="gym", retrieval_documents=found),
    ]
    _, (record,) = both_ways(write_jsonl(tmp_path / "t.jsonl", rows))
    assert (record.question, record.answer, record.retrieved[0].id) == (
        "When?",
        "At six.",
        "gym.md",
    )


def test_one_page_of_a_longer_export_says_so(tmp_path):
    page = {"data": [TRACE | {"input": "When?", "output": "Six."}], "meta": {"totalItems": 5000}}
    questions, _ = both_ways(write_jsonl(tmp_path / "t.json", [page]))
    assert "one page of an export, with 1 of 5,000 rows" in questions.warnings[0]


def test_one_page_of_a_dataset_says_so_too(tmp_path):
    page = {"data": [{"input": "When?", "expectedOutput": "Six."}], "meta": {"totalItems": 90}}
    assert "1 of 90 rows" in read_questions(write_jsonl(tmp_path / "d.json", [page])).warnings[0]
