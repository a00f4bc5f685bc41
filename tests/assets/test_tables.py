"""A table holds its whole result, also after it has been through Parquet."""

import io
import json
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from qa_pipeline.assets.gate import COMPARISON

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.runs import tables
from qa_pipeline.runs.scores import score_side
from tests.support.gates import make_workspace, run_gate
from tests.support.graph import unmet
from tests.support.judged_gates import make_lighthouses, on_first, predictions
from tests.support.judging import script_nli


def stored(table):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pandas(table, preserve_index=False), file)
    back = tables.to_frame(pq.read_table(file))
    back.attrs = table.attrs
    return back


def score_predictions(workspace, evidence, role, table):
    return score_side(workspace, evidence, role, tables.replies_in(table))


def predictions_of(run):
    return stored(tables.predictions_table(run, "candidate"))


@pytest.fixture
def run(small):
    return run_gate(small, "eager", baseline="good", method="sequential")


def test_a_golden_set_comes_back_with_its_reserve_and_fixtures(tmp_path):
    golden = load_golden_set(make_workspace(tmp_path), "synthetic")
    golden = replace(
        golden, items=golden.items[5:], reserve=golden.items[:5], seed=2**53 - 1, description="Ünï"
    )
    assert any(item.payload for item in golden.items)
    assert tables.golden_in(stored(tables.golden_table(golden))) == golden


def test_items_and_whole_records_come_back(run, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 7)
    parts = list(tables.replies_in(predictions_of(run)))
    items, records = ([each for part in parts for each in part[n]] for n in (0, 1))
    assert items == run.items
    logged = {record.request_id: record for record in run.records("candidate")}
    assert {record.request_id: record.sealed() for record in records} == logged


def test_a_file_without_the_fixtures_is_scored_from_its_table_as_from_its_log(tmp_path):
    workspace = make_workspace(tmp_path)
    items = load_golden_set(workspace, "synthetic").items
    answers = {item.id: "".join(item.answers[:1]) for item in items if item.group != "injection"}
    (path := tmp_path / "answers.json").write_text(json.dumps(answers))
    run = run_gate(workspace, path)
    table = predictions_of(run)
    assert len(table) > len(tables.requests_in(table)) == len(answers)
    scores = score_predictions(workspace, run.evidence, "candidate", table)
    pd.testing.assert_frame_equal(
        scores, run.scores["candidate"], check_like=True, check_categorical=False
    )


def test_batches_score_as_the_whole_does(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 25)
    workspace = make_workspace(tmp_path)
    items = load_golden_set(workspace, "synthetic").asked
    answers = {item.id: item.passage.split()[place % 9] for place, item in enumerate(items)}
    (path := tmp_path / "answers.json").write_text(json.dumps(answers))
    run = run_gate(workspace, path)
    table = predictions_of(run)
    assert len(list(tables.replies_in(table))) > 1
    scores = score_predictions(workspace, run.evidence, "candidate", table)
    pd.testing.assert_frame_equal(
        scores, run.scores["candidate"], check_like=True, check_categorical=False
    )


def test_judgements_travel_with_their_requests(tmp_path, monkeypatch):
    script_nli(monkeypatch, lambda premise, hypothesis: (0.9, 0.0))
    workspace = make_lighthouses(tmp_path, judge={}, groundedness={})
    run = run_gate(workspace, predictions(workspace, "new", on_first(3, "has", "Tom Reed")))
    scores = score_predictions(workspace, run.evidence, "candidate", predictions_of(run))
    assert scores["accepted"].sum() == 3
    pd.testing.assert_frame_equal(
        scores, run.scores["candidate"], check_like=True, check_categorical=False
    )


def test_a_comparison_and_a_ruling_come_back(small, run):
    assert run.decision.comparison.path
    for decision in (run.decision, run_gate(small, "good").decision):
        table = stored(tables.comparison_table(decision.comparison))
        back = tables.comparison_in(table)
        assert back.model_dump_json() == decision.comparison.model_dump_json()
        assert unmet(table, COMPARISON) == []
        rules = tables.rules_table(decision.ruling)
        assert stored(rules).equals(rules)


def test_the_comparison_s_check_guards_the_cells_that_are_read(run):
    table = tables.comparison_table(run.decision.comparison)
    table.loc[table["measure"] == "abstention_recall", "low"] = 7.0
    assert tables.comparison_in(table).differences["abstention_recall"].low == 7
    assert len(unmet(table, COMPARISON)) == 1


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda table: table.drop(columns="record"), "no 'record'"),
        (lambda table: table.assign(outcome="maybe"), "outcome"),
        (lambda table: table.assign(record="[{"), "EOF"),
    ],
)
def test_a_table_that_cannot_be_read_is_to_be_materialised_again(run, damage, named):
    records = tables.replies_in(damage(predictions_of(run)))
    with pytest.raises(QAPipelineError, match=f"{named}.*materialise it again"):
        list(records)
