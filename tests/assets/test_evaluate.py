import dagster as dg
import pandas as pd
import pytest
from qa_pipeline.assets.partitions import RepeatsConfig

from qa_pipeline.answering import collect
from qa_pipeline.answering.recheck import RECHECKED
from qa_pipeline.readers.base import Attempt, Runtime
from qa_pipeline.readers.local.batching import BatchingReader
from qa_pipeline.runs.archive import list_runs
from tests.support.automation import calls_by_model, ship
from tests.support.endpoint import Reply, answer
from tests.support.gates import assistant, run_gate, write_release
from tests.support.graph import cause, failed_checks, made, table_of

REQUESTS = 48  # The set `small`, twice.


@pytest.fixture
def judged(small, assistant_server):
    """`eager` gives answers that only the judge accepts."""
    judge = f"{{reader: endpoint, model: judge, base_url: '{assistant_server.url}'}}"
    small.policy_file.write_text(f"golden_sets: [small]\nfail_on_block: false\njudge: {judge}\n")
    replies = {"judge": answer("yes"), "eager": answer("Quillmere depot")}
    assistant_server.script = lambda call: replies.get(call.body["model"]) or assistant(call)


@pytest.fixture
def local_batches(small, monkeypatch):
    """The sizes of the batches that the release `local` answers."""
    batches = []

    class Model:
        def run(self, requests):
            batches.append(len(requests))
            yield [(n, Attempt(text="Locker", text_format="plain")) for n in range(len(requests))]

    monkeypatch.setattr(collect, "open_reader", lambda *_, **__: BatchingReader(Model()))
    write_release(small, "local", reader="extractive", model="a/b", revision="a" * 40)
    return batches


def test_a_release_is_scored_as_a_gate_scores_it_and_no_decision_is_made(small, materialise):
    result = materialise("eager", job="evaluate")
    assert made(result) == {"golden_items", "release_predictions", "release_scores"}
    assert (failed_checks(result), list_runs(small)) == ([], [])
    scores = table_of(result, "release_scores")
    assert (len(scores), scores["f1"].mean()) == (REQUESTS, 0.5)
    gated = run_gate(small, "eager").scores["candidate"]
    pd.testing.assert_frame_equal(scores, gated, check_like=True, check_categorical=False)
    means = result.asset_materializations_for_node("release_scores")[0].metadata
    names = ("f1", "correctness", "abstention_recall")
    assert [means["scores"].value[name] for name in names] == [100, 100, 0]


@pytest.mark.usefixtures("no_suites", "judged")
def test_the_gates_that_follow_only_recheck_the_releases(small, materialise, assistant_server):
    for name in ("good", "eager"):
        assert materialise(name, job="evaluate").success
    calls = calls_by_model(assistant_server)
    assert (calls["good"], calls["eager"]) == (REQUESTS, REQUESTS)
    assert calls["judge"] > 0
    assistant_server.requests.clear()
    assert materialise("eager", baseline="good").success
    assert calls_by_model(assistant_server) == {"good": RECHECKED, "eager": RECHECKED}


@pytest.mark.usefixtures("no_suites")
def test_production_plays_no_part(small, materialise, assistant_server):
    ship(small, "good")
    assistant_server.requests.clear()
    assert materialise("good", job="evaluate", repeats=1).success
    assert materialise("eager", job="evaluate", repeats=3).success
    assert calls_by_model(assistant_server) == {"good": RECHECKED, "eager": 72}


@pytest.mark.usefixtures("no_suites")
def test_a_local_model_is_timed_too_so_that_a_gate_need_not_run_it(
    small, materialise, local_batches
):
    assert materialise("local", job="evaluate").success
    assert local_batches.count(1) > 1
    local_batches.clear()
    metrics = run_gate(small, "local").decision.comparison.candidate
    assert (local_batches, metrics.timed_requests) == ([], REQUESTS)


@pytest.mark.usefixtures("no_suites")
def test_requests_lost_in_transport_warn_and_are_all_that_is_asked_again(
    materialise, assistant_server
):
    assistant_server.script = lambda call: (
        Reply(body="<html>") if "opens locker 3?" in call.prompt else assistant(call)
    )
    result = materialise("good", job="evaluate", repeats=1)
    assert (result.success, failed_checks(result)) == (True, [("release_predictions", "reached")])
    assistant_server.script = assistant
    assistant_server.requests.clear()
    assert failed_checks(materialise("good", job="evaluate", repeats=1)) == []
    assert len(assistant_server.requests) == 1 + RECHECKED


@pytest.mark.usefixtures("no_suites", "judged")
@pytest.mark.parametrize("job", ["gate", "evaluate"])
def test_the_resources_reach_the_release_s_reader_and_the_judge_s(materialise, monkeypatch, job):
    opened, open_reader = {}, collect.open_reader

    def spy(workspace, release, *, runtime):
        opened[release.name] = runtime
        return open_reader(workspace, release, runtime=runtime)

    monkeypatch.setattr(collect, "open_reader", spy)
    resources = {
        "device": {"kind": "cpu", "slots": 3},
        "remote_calls": {"concurrency": 2, "requests_per_minute": 1e6},
    }
    assert materialise("eager", job=job, resources=resources).success
    given = Runtime(device="cpu", slots=3, concurrency=2, requests_per_minute=1e6)
    assert opened == {"eager": given, "judge": given}


@pytest.mark.usefixtures("no_suites", "local_batches")
def test_the_device_s_variable_holds_unless_run_config_names_one(materialise, monkeypatch):
    monkeypatch.setenv("QA_PIPELINE_DEVICE", "abacus")
    assert 'QA_PIPELINE_DEVICE: unknown device "abacus"' in cause(
        materialise("local", job="evaluate")
    )
    assert materialise("local", job="evaluate", resources={"device": {"kind": "cpu"}}).success


@pytest.mark.parametrize(("given", "read"), [("auto", "auto"), (3, 3), ({"env": "PASSES"}, 4)])
def test_run_config_takes_repeats_as_a_number_a_variable_or_auto(given, read, monkeypatch):
    @dg.op
    def reads(config: RepeatsConfig):
        return config.request("small@1", "good@1").repeats

    monkeypatch.setenv("PASSES", "4")
    job = dg.GraphDefinition("reading", node_defs=[reads]).to_job()
    result = job.execute_in_process({"ops": {"reads": {"config": {"repeats": given}}}})
    assert result.output_for_node("reads") == read
