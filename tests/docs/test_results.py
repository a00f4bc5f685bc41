"""The published figures are those that the shipped recordings give."""

import re

import pytest

from benchmarks.results import EXTRACTIVE, gate_rows, leaderboard_rows
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.history import read_history
from qa_pipeline.release.loading import load_release
from tests.support.docs import ROOT, table_under
from tests.support.gates import make_workspace

RESULTS = "docs/results.md"


@pytest.fixture
def starter(tmp_path):
    return make_workspace(tmp_path, policy=(ROOT / "gate.yaml").read_text())


@pytest.fixture
def with_squad(starter, squad_file, monkeypatch):
    monkeypatch.setenv("QA_PIPELINE_SQUAD_SOURCE", str(squad_file))
    return starter


def assert_published(rows, golden_set):
    assert [row[1] for row in rows] == ["pass", "pass", "block", "block", "block"]
    assert table_under(RESULTS, f"On {golden_set}") == rows


def test_production_and_a_harmless_change_pass_and_three_degraded_releases_are_blocked(starter):
    assert_published(gate_rows(starter, "synthetic"), "synthetic")


def test_squad_dev_gives_the_same_verdicts_and_the_readmes_figures(with_squad):
    rows = gate_rows(with_squad, "squad-dev")
    assert_published(rows, "squad-dev")
    headline = [[row[0], *row[2:]] for row in table_under("README.md", "Results")]
    assert headline == [[row[0], row[3], row[5], row[1]] for row in rows]


def test_the_extractive_releases_have_the_published_verdicts(with_squad):
    rows = gate_rows(with_squad, "squad-dev", EXTRACTIVE, "roberta")
    assert table_under(RESULTS, "Extractive releases") == rows


def test_the_leaderboard_is_the_published_one(with_squad):
    assert table_under(RESULTS, "Leaderboard") == leaderboard_rows(with_squad)


def test_the_page_names_the_revision_of_each_model():
    text = (ROOT / RESULTS).read_text()
    for name in ("prod-v1", "roberta", *EXTRACTIVE):
        spec = load_release(Workspace(ROOT), name).spec
        assert re.search(rf"{spec.model}\W+{spec.revision[:7]}", text)


def test_this_repositorys_history_starts_with_an_approved_prod_v1():
    first = read_history(Workspace(ROOT))[0]
    assert (first.release.name, first.forced, len(first.approvals)) == ("prod-v1", False, 1)
