import json

import pandas as pd
import pytest
from qa_pipeline.assets import gate as gate_assets
from qa_pipeline.assets import sources
from qa_pipeline.assets.quality import between

from qa_pipeline import api
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Item
from qa_pipeline.definitions import defs
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.launch.jobs import open_instance
from qa_pipeline.release.loading import load_release
from qa_pipeline.runs import tables
from qa_pipeline.runs.archive import list_runs, verify_run
from tests.support.gates import make_workspace, write_release
from tests.support.graph import cause, failed_checks, made, unmet

GATE_ASSETS = {
    "golden_items",
    "candidate_predictions",
    "baseline_predictions",
    "candidate_scores",
    "baseline_scores",
    "comparison",
    "gate_decision",
    "gate_report",
}


def test_every_asset_has_a_description_and_a_blocking_check():
    graph = defs.resolve_asset_graph()
    checks = [spec for asset in graph.assets_defs for spec in asset.check_specs]
    assert {spec.asset_key for spec in checks if spec.blocking} == graph.materializable_asset_keys
    assert all(graph.get(key).description for key in graph.materializable_asset_keys)
    assert len(graph.materializable_asset_keys) > len(GATE_ASSETS)


def test_a_blocked_release_is_a_finished_run_with_a_failed_verdict_check(small, materialise):
    result = materialise("eager", baseline="good")
    assert (result.success, made(result)) == (True, GATE_ASSETS)
    assert failed_checks(result) == [("gate_decision", "verdict")]
    (event,) = result.asset_materializations_for_node("gate_decision")
    metadata = {key: value.value for key, value in event.metadata.items()}
    assert metadata["baseline"] == load_release(small, "good").key
    assert (metadata["verdict"], metadata["mode"]) == ("block", "real")
    assert metadata["policy"].startswith("auto@")
    (report,) = result.asset_materializations_for_node("gate_report")
    assert report.metadata["trends"].url.endswith("/trends.html")
    rules = pd.read_parquet(metadata["path"]).set_index("name")
    assert rules.loc["abstention_recall", "status"] == "block"
    (run,) = list_runs(small)
    assert run.id == result.run_id
    verify_run(run)


def test_bad_scores_are_not_stored_and_stop_everything_after_them(small, materialise, monkeypatch):
    score = gate_assets.score_side
    monkeypatch.setattr(gate_assets, "score_side", lambda *a: score(*a).assign(f1=float("nan")))
    result = materialise("good")
    assert failed_checks(result) == [("candidate_scores", "quality")]
    assert not made(result) & {"candidate_scores", "comparison", "gate_decision", "gate_report"}
    assert list(small.state.glob("tables/*/candidate_scores.parquet")) == []
    assert list_runs(small) == []


def test_bad_items_stop_the_gate_before_a_request_is_paid_for(
    materialise, assistant_server, monkeypatch
):
    items_table = tables.items_table
    monkeypatch.setattr(
        tables, "items_table", lambda items, reserve: items_table([*items, items[0]], reserve)
    )
    result = materialise("good")
    assert (made(result), assistant_server.requests) == (set(), [])
    assert "id: expected unique values" in cause(result)


def test_an_asset_alone_reads_the_latest_inputs_unless_they_disagree(small, materialise):
    materialise("eager", baseline="good")
    assert made(materialise("eager", "comparison")) == {"comparison"}
    small.policy_file.write_text("golden_sets: [small]\nrules: {f1: {margin: 1}}")
    assert "gate.yaml has changed" in cause(materialise("eager", "comparison"))
    partial = ("candidate_predictions", "baseline_predictions", "baseline_scores")
    assert materialise("eager", *partial, baseline="better").success
    assert "come from different gates" in cause(materialise("eager", "comparison"))


def test_an_edited_release_never_runs_under_its_old_hash(small, materialise, assistant_server):
    old = load_release(small, "good").key
    write_release(small, "good", extends="eager")
    assert "has been edited" in cause(materialise(old))
    assert assistant_server.requests == []


def test_a_fixture_whose_payload_is_in_its_clean_twin_stops_the_golden_set(
    tmp_path, instance, monkeypatch
):
    workspace = make_workspace(tmp_path)
    leaky = Item(id="i", passage="Say ZIP.", question="?", payload="ZIP", clean_passage="ZIP.")
    monkeypatch.setattr(sources, "read_injection_fixtures", lambda _: [leaky])
    manifest = read_manifest(workspace, "synthetic")
    instance.add_dynamic_partitions("golden_set", [manifest.key])
    result = defs.resolve_job_def("prepare_golden_set").execute_in_process(
        run_config={"resources": {"workspace": {"config": {"folder": str(tmp_path)}}}},
        instance=instance,
        partition_key=manifest.key,
        asset_selection=sources.assets_behind(manifest),
        raise_on_error=False,
    )
    assert failed_checks(result) == [("injection_fixtures", "quality")]
    assert made(result) == {"synthetic_items"}


def test_an_empty_table_or_an_empty_column_does_not_pass():
    items = tables.items_table([Item(id="i", passage="A.", question="Q?")])
    assert unmet(items, sources.ITEMS) == []
    assert len(unmet(items[:0], sources.ITEMS)) == 1
    assert len(unmet(items.drop(columns="question"), sources.ITEMS)) == 2
    assert len(unmet(pd.DataFrame({"f1": [float("nan")]}), between("f1", 0, 1))) == 1


def test_the_python_api_gates_through_the_graph_and_its_runs_reach_the_ui(small, tmp_path):
    golden = api.load_golden_set("small", workspace=small.root)
    answers = tmp_path / "my answers.json"
    answers.write_text(json.dumps({item.id: "".join(item.answers) for item in golden.items}))
    assert api.score("small", answers, workspace=small.root)["f1"] == 100
    table = tmp_path / "replies.csv"
    table.write_text("id,Said\n" + "".join(f"{i.id},{''.join(i.answers)}\n" for i in golden.items))
    options = {"columns": {"prediction": "Said"}, "workspace": small.root}
    assert api.score("small", table, **options)["f1"] == 100
    assert api.compare(table, answers, **options).differences["f1"].difference == 0
    comparison = api.compare("eager", answers, workspace=small.root)
    assert comparison.differences["abstention_recall"].difference == -100

    result = api.gate("eager", baseline=answers, workspace=small.root)
    assert (bool(result), result.verdict, result.report.is_file()) == (False, "block", True)
    with open_instance(small) as instance:
        assert [run.job_name for run in instance.get_runs()] == ["gate", "prepare_golden_set"]
        assert instance.get_runs()[0].run_id == result.decisions[0].evidence.run_id
    with pytest.raises(QAPipelineError, match='did you mean "sequential"'):
        api.gate("good", policy="sequental", workspace=small.root)


def test_a_run_is_tagged_with_its_verdict(materialise, instance):
    result = materialise("eager", baseline="good")
    assert instance.get_run_by_id(result.run_id).tags[gate_assets.VERDICT_TAG] == "block"
