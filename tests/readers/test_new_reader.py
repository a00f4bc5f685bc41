"""A reader is one file and one row. This file is that file, for a paid JSON API."""

import json

import pytest

from qa_pipeline.answering.spend import SpendCapReached
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.base import Attempt
from qa_pipeline.readers.remote.transport import Transport, failure_of
from qa_pipeline.release.reader_types import READERS, ReaderType
from tests.support.endpoint import Reply, ScriptedEndpoint
from tests.support.gates import run_gate, small_workspace, write_release


class HelpdeskReader:
    def __init__(self, workspace, release, runtime):
        self.spec = spec = release.spec
        self.capacity, self.url = spec.concurrency, spec.base_url
        self.transport = Transport(spec, runtime, probe_url=self.url, headers={})

    async def call(self, request):
        body = {"text": request.passage, "query": request.question}
        return await self.transport.send(self.transport.request(self.url, body), self.read)

    async def close(self):
        await self.transport.close()

    def read(self, response):
        if response.status != 200:
            return Attempt(failure=failure_of(self.spec, response.status, "it failed", ""))
        text = json.dumps({"answer": json.loads(response.content)["reply"], "evidence_span": None})
        return Attempt(text=text, input_tokens=100, output_tokens=0)


ROW = ReaderType(
    opener=f"{__name__}:HelpdeskReader", paid="always", local=False, needs={"base_url"}
)
PRICE = {"input_per_million": 1000, "output_per_million": 0}  # 0.1 a request


@pytest.fixture
def helpdesk(monkeypatch):
    def script(call):
        code = call.body["text"].split()[-1].rstrip(".")
        known = "opens" in call.body["query"]
        return Reply(
            status=503 if call.number == 1 else 200, body={"reply": code if known else None}
        )

    monkeypatch.setitem(READERS, "helpdesk", ROW)
    with ScriptedEndpoint(script) as server:
        yield server


def gate(folder, server, max_spend, **keys):
    workspace = small_workspace(folder, f"repeats: 1\nmax_spend: {max_spend}\n")
    write_release(workspace, "mine", **{"reader": "helpdesk", "base_url": server.url, **keys})
    return run_gate(workspace, "mine")


def test_it_is_gated_with_retries_and_its_spend_is_counted(tmp_path, helpdesk):
    run = gate(tmp_path, helpdesk, 10, price=PRICE)
    assert run.decision.comparison.candidate.sample.f1 == 100
    assert run.evidence.spent == pytest.approx(2.4)
    assert len(helpdesk.requests) == 25


def test_max_spend_stops_it(tmp_path, helpdesk):
    with pytest.raises(SpendCapReached, match="stopped after spending 1 of"):
        gate(tmp_path, helpdesk, 1.05, price=PRICE)
    assert len(helpdesk.requests) == 11


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "has no price"),
        ({"model": "m"}, 'the helpdesk reader does not use "model"'),
        ({"base_url": None}, 'the helpdesk reader needs "base_url"'),
        ({"reader": "helpdsk"}, 'did you mean "helpdesk"'),
    ],
)
def test_its_row_decides_what_is_refused(tmp_path, helpdesk, keys, message):
    with pytest.raises(QAPipelineError, match=message):
        gate(tmp_path, helpdesk, 10, **keys)
    assert helpdesk.requests == []
