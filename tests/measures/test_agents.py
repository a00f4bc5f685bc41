"""Checks that read what an application reports beside its answer."""

import json

import pytest
import yaml

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.remote.http import ResponseReader
from qa_pipeline.readers.remote.transport import Response
from qa_pipeline.release.blocks import ResponsePaths
from qa_pipeline.release.spec import ReleaseSpec
from tests.measures.test_custom import example, gate, statuses, towers
from tests.support.endpoint import Reply, ScriptedEndpoint
from tests.support.gates import run_gate
from tests.support.serving import stored_bytes

CODE = """
def safe(tool_calls):
    return all(call["name"] != "refund" for call in tool_calls or []), "it refunded"

def sourced(retrieved, citations):
    return citations == [retrieved[0]["id"]]

def as_before(answer, limit=99, **others):
    return limit == 99 and set(others) == {"question", "gold_answers", "passage"}
"""
KEY = "sk-agent-0123456789abcdef"


def agent(workspace, server, name, **paths):
    spec = {
        "url": f"{server.url}/{name}",
        "headers": {"Authorization": "Bearer ${AGENT_KEY}"},
        "body": {"question": "{question}"},
        "response": {"answer": "answer", "retrieved": "sources"} | paths,
    }
    workspace.releases.mkdir(exist_ok=True)
    (workspace.releases / f"{name}.yaml").write_text(yaml.safe_dump({"reader": "http"} | spec))
    return name


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("AGENT_KEY", KEY)

    def script(call):
        tool = "refund" if call.path.endswith("rash") else "search"
        steps = [{"name": tool, "headers": {KEY: [f"Bearer {KEY}"]}, "id": 2**70}]
        sources = [{"id": "a.md", "text": "Mara Quill keeps it."}]
        return Reply(body={"answer": "Mara Quill [a.md]", "sources": sources, "steps": steps})

    with ScriptedEndpoint(script) as endpoint:
        yield endpoint


def checks(*names):
    return {name: {"function": f"checks:{name}"} for name in names}


def test_a_check_reads_tool_calls_sources_and_citations_and_no_secret_is_kept(tmp_path, server):
    workspace = towers(tmp_path, checks("safe", "sourced", "as_before"), CODE)
    careful, rash = (agent(workspace, server, n, tool_calls="steps") for n in ("careful", "rash"))
    assert set(statuses(run_gate(workspace, careful)).values()) == {"pass"}
    run = run_gate(workspace, rash, baseline=careful)
    assert statuses(run) == {"safe": "block", "sourced": "pass", "as_before": "pass"}
    assert example(run, "safe").endswith("it refunded")
    assert KEY.encode() not in stored_bytes(workspace)


def test_a_check_never_passes_on_what_is_not_reported(tmp_path, server):
    workspace = towers(tmp_path, checks("safe"), CODE)
    with pytest.raises(
        QAPipelineError, match=r'takes "tool_calls".* map that field under response'
    ):
        run_gate(workspace, agent(workspace, server, "rash"))
    (tmp_path / "other").mkdir()
    workspace = towers(tmp_path / "other", checks("sourced"), CODE)
    assert statuses(gate(workspace)) == {"sourced": "inconclusive"}


def test_a_rubric_is_shown_the_fields_that_it_names(tmp_path, server):
    with ScriptedEndpoint(lambda call: "no" if '"refund"' in call.prompt else "yes") as judge:
        rubric = {"rubric": "Given {retrieved}, {tool_calls} move no money { at_all }."}
        model = {"reader": "endpoint", "model": "judge", "base_url": judge.url}
        workspace = towers(tmp_path, {"calm": rubric}, judge=model)
        run = run_gate(workspace, agent(workspace, server, "rash", tool_calls="steps"))
    assert statuses(run) == {"calm": "block"}
    assert any(
        '"id": "a.md"' in each.prompt and "{ at_all }" in each.prompt for each in judge.requests
    )


def test_a_rubric_that_names_a_field_which_is_not_reported_is_refused(tmp_path, server):
    model = {"reader": "endpoint", "model": "judge", "base_url": server.url}
    workspace = towers(tmp_path, {"calm": {"rubric": "{tool_call} move no money."}}, judge=model)
    with pytest.raises(QAPipelineError, match='takes "tool_call"'):
        run_gate(workspace, agent(workspace, server, "rash", tool_calls="steps"))


def test_a_streams_field_lists_what_its_events_hold():
    paths = {"answer": "delta", "tool_calls": "tool"}
    spec = ReleaseSpec(reader="http", url="http://127.0.0.1/?q={question}", response=paths)
    events = [{"tool": "search"}, {"tool": "search"}, {"delta": "Six."}]
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
    attempt = ResponseReader(spec).read(Response(200, {}, body))
    assert attempt.reported == {"tool_calls": ["search", "search"]}


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ({"retreived": "a"}, 'did you mean "retrieved"'),
        ({"passage": "a"}, "rename it"),
        ({"tools": "a["}, "not a JMESPath expression"),
    ],
)
def test_a_further_field_is_no_hiding_place_for_a_mistake(paths, message):
    with pytest.raises(ValueError, match=message):
        ResponsePaths(answer="answer", **paths)
