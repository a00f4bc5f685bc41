"""A real application's recorded runs, unedited, under the default policy."""

import pytest

from qa_pipeline.core.workspace import Workspace
from tests.support.applications import rule
from tests.support.cli import invoke
from tests.support.gates import run_gate


@pytest.fixture
def ruling_on(public_data, tmp_path):
    (tmp_path / "gate.yaml").write_text("golden_sets: [northwind]\n")
    workspace, folder = Workspace.at(tmp_path), public_data / "northwind"
    baseline = folder / "baseline_3.jsonl"
    imported = invoke("golden-set", "import", baseline, "--name", "northwind", workspace=workspace)
    assert imported.exit_code == 0, imported.output
    return lambda run: (
        run_gate(workspace, folder / f"{run}.jsonl", baseline=str(baseline)).decision.ruling
    )


@pytest.mark.parametrize("run", ["baseline_2", "refinedprompt_1"])
def test_another_run_and_a_prompt_for_longer_answers_are_not_blocked(ruling_on, run):
    # The application samples, and a file cannot be asked again, so it may be in doubt.
    ruling = ruling_on(run)
    assert rule(ruling, "citations").status == "pass"
    assert ruling.verdict != "block"
    assert ruling.verdict == "pass" or ruling.next_step.kind == "accept"


def test_the_prompt_that_ignores_its_sources_is_blocked(ruling_on):
    ruling = ruling_on("badprompt_ignoresources_1")
    assert [rule(ruling, name).status for name in ("citations", "groundedness")] == ["block"] * 2
