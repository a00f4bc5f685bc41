"""Each edge of the graph carries data: the child is made from the parent's table."""

import hashlib
from datetime import date
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from qa_pipeline import api
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.definitions import defs
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.release.loading import load_release
from qa_pipeline.runs.archive import list_runs, run_at
from qa_pipeline.shipping.promotion import promote
from tests.support.automation import ship
from tests.support.gates import make_workspace
from tests.support.graph import cause, made, table_of, table_path
from tests.support.traffic import log_day

pytestmark = pytest.mark.usefixtures("no_suites")

PREDICTIONS = ("candidate_predictions", "baseline_predictions")
SCORES = ("candidate_scores", "baseline_scores")
DAY = date(2026, 3, 2)


def reworded(table):
    return table.assign(question="Tell me: " + table["question"])


def misanswered(table):
    return table.assign(answer=table["answer"].where(table["answer"].isna(), "K404"))


def halved(table):
    return table.assign(f1=table["f1"] / 2)


def without_drops(table):
    table = table.assign(details=table["details"].mask(table["field"] == "anchored", "{}"))
    return table.assign(**{name: table[name].abs() * 0 for name in ("difference", "low", "high")})


def all_passed(table):
    return table.assign(status="pass")


GATE_EDGES = {
    ("golden_items", "candidate_predictions"): reworded,
    ("golden_items", "baseline_predictions"): reworded,
    ("candidate_predictions", "candidate_scores"): misanswered,
    ("baseline_predictions", "baseline_scores"): misanswered,
    ("candidate_scores", "comparison"): halved,
    ("baseline_scores", "comparison"): halved,
    ("golden_items", "release_predictions"): reworded,
    ("release_predictions", "release_scores"): misanswered,
}
SOURCE_EDGES = [("synthetic_items", "golden_set"), ("injection_fixtures", "golden_set")]
PRODUCTION_EDGES = {
    ("production_requests", "production_metrics"): lambda table: table.assign(outcome="abstained"),
    ("production_metrics", "production_alerts"): lambda table: table.assign(schema_failures=0),
}
# These have a test each.
OTHER_EDGES = [
    ("squad_dev_file", "squad_items"),
    ("squad_items", "golden_set"),
    ("golden_set", "golden_items"),
    ("comparison", "gate_decision"),
    ("gate_decision", "gate_report"),
    ("gate_report", "approved_release"),
    ("corpus", "corpus_index"),
    ("corpus", "generated_items"),
]


def edit(path, change):
    table = pd.read_parquet(path)
    changed = change(table)
    changed.attrs = table.attrs
    changed.to_parquet(path)


def replace_table(path, change):
    """As if the asset itself had made the changed table, so that its checksum fits."""
    edit(path, change)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    path.with_suffix(".parquet.sha256").write_text(f"{digest}  {path.name}\n")


def content(result, asset):
    table = table_of(result, asset)
    if asset == "gate_report":
        return Path(table["path"][0]).read_text()
    # These differ from run to run by themselves.
    unsteady = ["request_id", "record", "reused"]
    return table.drop(columns=unsteady, errors="ignore").to_json()


def run_job(job, workspace, instance, partition, *assets):
    if job == "prepare_golden_set":
        instance.add_dynamic_partitions("golden_set", [partition])
    return defs.resolve_job_def(job).execute_in_process(
        run_config={"resources": {"workspace": {"config": {"folder": str(workspace.root)}}}},
        instance=instance,
        partition_key=partition,
        asset_selection=[dg.AssetKey(name) for name in assets] or None,
        raise_on_error=False,
    )


def test_every_edge_has_a_test():
    graph = defs.resolve_asset_graph()
    edges = {
        (parent.to_user_string(), key.to_user_string())
        for key in graph.materializable_asset_keys
        for parent in graph.get(key).parent_keys
    }
    assert edges == {*GATE_EDGES, *SOURCE_EDGES, *PRODUCTION_EDGES, *OTHER_EDGES}


@pytest.mark.parametrize(("parent", "child"), GATE_EDGES)
def test_an_edited_table_is_refused_and_another_table_gives_another_child(
    materialise, parent, child
):
    job = "evaluate" if child.startswith("release") else "gate"
    first = materialise("eager", job=job, **({"baseline": "good"} if job == "gate" else {}))
    before, path = content(first, child), table_path(first, parent)

    def again():
        if child in PREDICTIONS:
            return materialise("eager", *PREDICTIONS, baseline="good")
        return materialise("eager", child, job=job)

    assert content(again(), child) == before
    edit(path, GATE_EDGES[parent, child])
    refused = again()
    assert made(refused) == set()
    assert f"has changed since it passed its check; materialise {parent} again" in cause(refused)
    replace_table(path, lambda table: table)
    assert content(again(), child) != before


def test_the_rules_read_the_comparison_s_cells_and_a_wrong_pass_cannot_promote(small, materialise):
    ship(small, "good")
    first = materialise("eager", "golden_items", *PREDICTIONS, *SCORES, "comparison")
    path, run = table_path(first, "comparison"), run_at(small, first.run_id)

    edit(path, without_drops)
    assert "has changed since" in cause(materialise("eager", "gate_decision"))
    assert not run.decided

    replace_table(path, without_drops)
    rules = table_of(materialise("eager", "gate_decision"), "gate_decision").set_index("name")
    assert rules.loc["abstention_recall", "status"] == "pass"
    with pytest.raises(QAPipelineError, match="BLOCK abstention_recall"):
        promote(small, load_release(small, "eager"))


def test_a_run_on_other_items_than_its_golden_set_s_cannot_promote(small, materialise):
    ship(small, "good")
    path = table_path(materialise("eager", "golden_items"), "golden_items")
    replace_table(path, lambda table: table[table["answerable"]])
    assert materialise("eager", *PREDICTIONS, *SCORES, "comparison", "gate_decision").success
    with pytest.raises(QAPipelineError, match="did not ask the items"):
        promote(small, load_release(small, "eager"))


def test_no_table_or_report_tells_of_another_decision_than_the_stored_one(small, materialise):
    first = materialise("eager", baseline="good")
    replace_table(table_path(first, "comparison"), without_drops)
    replace_table(table_path(first, "gate_decision"), all_passed)
    for asset in ("gate_decision", "gate_report"):
        result = materialise("eager", asset)
        assert made(result) == set()
        assert "do not give the decision that run" in cause(result)
    assert list_runs(small)[0].decision.ruling.verdict == "block"


def test_scores_need_no_log(small, materialise):
    first = materialise("eager", baseline="good")
    for name in ("candidate.jsonl", "baseline.jsonl", "items.json"):
        (run_at(small, first.run_id).folder / name).unlink()
    again = materialise("eager", *SCORES, "comparison")
    for asset in (*SCORES, "comparison"):
        pd.testing.assert_frame_equal(table_of(again, asset), table_of(first, asset))


def test_a_table_of_an_earlier_version_is_to_be_materialised_again(materialise):
    table_path(materialise("good"), "comparison").with_suffix(".parquet.sha256").unlink()
    message = cause(materialise("good", "gate_decision"))
    assert "materialise comparison again" in message


def test_golden_items_come_from_the_golden_set_s_table_if_there_is_one(
    small, instance, materialise
):
    key = read_manifest(small, "small").key
    prepared = run_job("prepare_golden_set", small, instance, key, "golden_set")
    path = table_path(prepared, "golden_set")

    def first_question():
        return table_of(materialise("good", "golden_items"), "golden_items")["question"][0]

    edit(path, reworded)
    assert "materialise golden_set again" in cause(materialise("good", "golden_items"))
    replace_table(path, lambda table: table)
    assert first_question().startswith("Tell me")
    path.with_suffix(".parquet.sha256").unlink()
    assert first_question().startswith("Wh")


def test_the_command_prepares_a_golden_set_again_if_its_table_is_damaged(small):
    assert api.gate("better", baseline="good", workspace=small.root)
    (path,) = small.state.glob("tables/*/golden_set.parquet")
    path.write_bytes(b"torn")
    assert api.gate("better", baseline="good", workspace=small.root)


@pytest.mark.parametrize(("parent", "child"), SOURCE_EDGES)
def test_a_source_s_table_must_give_the_set_s_version(tmp_path, instance, parent, child):
    workspace = make_workspace(tmp_path)
    job = ("prepare_golden_set", workspace, instance, read_manifest(workspace, "synthetic").key)
    first = run_job(*job, parent, child)
    assert first.success
    replace_table(table_path(first, parent), reworded)
    assert "the sources' tables do not give synthetic@" in cause(run_job(*job, child))


def test_squad_s_tables_feed_their_children(tmp_path, instance, squad_file, monkeypatch):
    monkeypatch.setenv("QA_PIPELINE_SQUAD_SOURCE", str(squad_file))
    workspace = make_workspace(tmp_path)
    job = ("prepare_golden_set", workspace, instance, read_manifest(workspace, "squad-dev").key)
    first = run_job(*job)
    assert first.success
    replace_table(table_path(first, "squad_items"), lambda t: t.assign(title=t["title"] + "!"))
    assert "no longer matches its manifest" in cause(run_job(*job, "golden_set"))
    replace_table(table_path(first, "squad_dev_file"), lambda row: row.assign(path="absent.json"))
    assert "absent.json" in cause(run_job(*job, "squad_items"))


@pytest.mark.parametrize(("parent", "child"), PRODUCTION_EDGES)
def test_another_production_table_gives_another_child(small, instance, parent, child):
    small.policy_file.write_text("monitoring: {min_requests: 1}\nservice: {retention_days: null}")
    log_day(small, DAY, {"answered": 20, "schema_failure": 2})
    job = ("monitor_production", small, instance, DAY.isoformat())
    first = run_job(*job)
    replace_table(table_path(first, parent), PRODUCTION_EDGES[parent, child])
    assert content(run_job(*job, child), child) != content(first, child)
