"""From an inconclusive gate to a promotion: by more repeats, or by a person's acceptance."""

import json
import shutil

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.release.history import read_history
from qa_pipeline.review.live import earlier_runs
from qa_pipeline.runs.acceptance import accept, folder_of
from qa_pipeline.runs.archive import verify_run
from qa_pipeline.runs.estimate import Totals, estimate
from qa_pipeline.runs.plan import GateRequest, make_plan
from qa_pipeline.shipping.pull_request import Change
from tests.support.cli import invoke
from tests.support.depot import Depot
from tests.support.gates import run_gate, write_endpoint_release
from tests.support.repositories import commit, git
from tests.support.shipping import held_back, verdict


@pytest.fixture
def depot(tmp_path, monkeypatch):
    found = Depot(tmp_path, monkeypatch, lockers=30)
    found.ship("r0")
    return found


def test_the_command_shows_the_answers_and_lets_the_release_be_promoted(depot):
    step = depot.gate("r2").decision.ruling.next_step
    assert "qa-pipeline review accept r2 --golden-set depot --reason" in step.text
    with pytest.raises(QAPipelineError, match="INCONCLUSIVE f1"):
        depot.promote("r2")
    with pytest.raises(QAPipelineError, match="nothing was accepted"):
        invoke("review", "accept", "r2", workspace=depot.workspace)
    options = ("--reason", "those lockers are gone", "--reviewer", "Ines")
    done = invoke("review", "accept", "r2", *options, workspace=depot.workspace)
    assert done.exit_code == 0, done.output
    assert all(text in done.output for text in ("What opens locker 1?", "K1", "declined", "Ines"))
    (file,) = folder_of(depot.workspace).iterdir()
    assert {each["item_id"] for each in json.loads(file.read_text())["acceptance"]["answers"]} == {
        "a0",
        "a1",
    }
    assert "opens" not in file.read_text()
    assert not depot.promote("r2").entry.forced
    assert "Ines" in read_history(depot.workspace)[-1].approvals[0].headline


def test_an_accepted_fall_holds_up_no_equal_release_and_counts_against_the_next_fall(depot):
    depot.accept(depot.gate("r2"))
    depot.ship("r2", "r2-again")
    depot.accept(depot.gate("r3"))
    assert depot.gate("r3").decision.ruling.headline.startswith("INCONCLUSIVE cumulative_drop")
    assert depot.gate("r4").decision.ruling.headline.startswith("BLOCK cumulative_drop")


def test_ci_honours_an_acceptance_and_says_that_the_change_brings_it(depot):
    workspace = depot.workspace
    (workspace.root / ".gitignore").write_text(".qa-pipeline/\n")
    git(workspace.root, "init", "--initial-branch", "main")
    commit(workspace)
    depot.accept(depot.gate("r2"))
    change = Change(workspace, "main")
    (note,) = change.notes
    assert all(part in note for part in ("brings an acceptance for r2@", "Ines", "are gone"))
    assert verdict(run_gate(change.workspace, *change.candidates)) == "pass"


def test_a_block_cannot_be_accepted_and_nor_can_anything_without_a_reason(depot):
    with pytest.raises(QAPipelineError, match="a block cannot be accepted"):
        depot.accept(depot.gate("r9"))
    with pytest.raises(QAPipelineError, match="give a reason"):
        accept(depot.workspace, depot.gate("r2"), reason="...", reviewer="Ines")
    assert not folder_of(depot.workspace).exists()


def test_a_pass_stops_counting_when_its_acceptance_is_removed(depot):
    depot.accept(depot.gate("r2"))
    assert verdict(depot.gate("r2")) == "pass"
    shutil.rmtree(folder_of(depot.workspace))
    with pytest.raises(QAPipelineError, match="INCONCLUSIVE f1"):
        depot.promote("r2")


def test_to_accept_a_luckier_run_does_not_answer_for_an_earlier_one(depot):
    unlucky = depot.gate("r3")
    depot.missing["r3"] = 1
    depot.accept(depot.gate("r3", refresh=True))
    assert held_back(latest := depot.gate("r3"))
    assert earlier_runs(make_plan(depot.workspace, GateRequest(candidate="r3")), latest) == [
        unlucky
    ]
    depot.accept(unlucky)
    depot.ship("r3")


def test_a_rise_in_wrong_answers_stands_as_any_other_fall_does(depot):
    depot.gate("r5")
    depot.promote("r5", force=True, reason="it is cheaper")
    depot.guessing = {"r5-next"}
    depot.missing["r5-next"] = 2
    depot.set_policy("rules: {cumulative_drop: off}")
    assert depot.gate("r5-next").decision.ruling.headline.startswith("INCONCLUSIVE wrong_answers")
    depot.missing["r5-next"] = 0
    assert held_back(depot.gate("r5-next", refresh=True))


@pytest.fixture
def noisy(tmp_path, monkeypatch):
    found = Depot(tmp_path, monkeypatch, lockers=100)
    found.set_policy("repeats: auto")
    found.noisy = True
    return found


def test_a_gate_that_noise_leaves_in_doubt_repeats_within_what_it_announced(noisy):
    for name in ("r0", "r0-next"):
        write_endpoint_release(noisy.workspace, name, "http://127.0.0.1:9/v1")
    plan = make_plan(noisy.workspace, GateRequest(candidate="r0-next", baseline="r0"))
    assert Totals.of(estimate(plan)).most_requests == 2 * 100 * 8
    assert verdict(noisy.gate("r0-next", baseline="r0", method="fixed")) == "inconclusive"
    run = noisy.gate("r0-next", baseline="r0")
    assert verdict(run) == "pass"
    assert {each.requests for each in run.evidence.usage.values()} in ({400}, {800})
    verify_run(run)


def test_a_noisy_release_passes_against_itself_by_repeating(noisy):
    run = noisy.gate("r0", baseline="r0")
    assert (verdict(run), run.evidence.kind) == ("pass", "repeatability")
    assert run.decision.comparison.candidate_noise.repeats > 2


def test_a_steady_release_in_doubt_is_not_repeated(noisy):
    noisy.noisy = False
    noisy.gate("r0")
    run = noisy.gate("r3", baseline="r0")
    assert (verdict(run), run.evidence.usage["candidate"].requests) == ("inconclusive", 150)
