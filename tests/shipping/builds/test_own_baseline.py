"""The ways in which a new build could come to be its own baseline."""

import shutil

from qa_pipeline.release.history import production, read_history
from tests.support.builds import start
from tests.support.endpoint import Reply
from tests.support.gates import run_gate, write_small_set
from tests.support.shipping import release, ship, verdict


def test_a_build_that_is_still_starting_when_it_is_asked_for_its_version(tmp_path, live):
    workspace = start(tmp_path, live)
    run_gate(workspace, "current")
    live.deploy("b2", wrong=9)
    started, refusals = live.script, iter([Reply(status=503, body={})] * 2)
    live.script = lambda call: next(refusals, None) or started(call)
    run = run_gate(workspace, "current")
    assert (verdict(run), run.evidence.baseline.build) == ("block", "b1")


def test_a_named_baseline_whose_url_has_gone_on_to_the_candidates_build(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging)
    run_gate(workspace, "current")
    for server in (live, staging):
        server.deploy("b2", wrong=9)
    run = run_gate(workspace, "candidate", baseline="current")
    assert (verdict(run), run.evidence.baseline.build) == ("block", "b1")


def test_the_live_url_stands_for_a_build_that_was_promoted_from_staging(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging)
    staging.deploy("b2")
    ship(workspace, "candidate")
    staging.deploy("b3")
    assert run_gate(workspace, "candidate", baseline="current").evidence.baseline.build == "b1"
    live.deploy("b2")
    run_gate(workspace, "candidate", baseline="current")
    release(workspace, "promote", "candidate")
    assert production(workspace).build == "b3"
    for server in (live, staging):
        server.deploy("b4", wrong=9)
    assert verdict(run_gate(workspace, "candidate", baseline="current")) == "block"


def test_stored_replies_of_a_candidate_that_kept_productions_version(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging, unlabelled=True)
    run_gate(workspace, "current")
    shutil.rmtree(workspace.state)
    right, live.script = live.script, lambda call: Reply(status=403, body={})
    staging.script = lambda call: (
        Reply(body={"answer": None, "sources": [], "version": "b1"})
        if "locker 3?" in str(call.body)
        else right(call)
    )
    for run in (run_gate(workspace, "candidate") for _ in range(2)):
        assert (verdict(run), run.evidence.promoted is not None) == ("inconclusive", True)


def test_a_first_gate_that_blocks_early_still_names_productions_build(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging)
    write_small_set(workspace, "more", passages=100)
    workspace.policy_file.write_text("golden_sets: [more]\npolicy: sequential\n")
    staging.deploy("b2", wrong=100)
    assert not run_gate(workspace, "candidate").decision.comparison.complete
    live.deploy("b3", wrong=100)
    assert run_gate(workspace, "current").decision.ruling.verdict != "pass"
    live.deploy("b1")
    assert run_gate(workspace, "current").decision.ruling.verdict == "pass"
    [line] = read_history(workspace)
    assert (line.release.build, len(line.results)) == ("b1", 1)


def test_a_first_gate_that_meets_an_outage_still_names_productions_build(tmp_path, live):
    workspace = start(tmp_path, live)
    right = live.script
    live.script = lambda call: Reply(status=503) if "locker 3?" in str(call.body) else right(call)
    assert verdict(run_gate(workspace, "current")) == "inconclusive"
    live.deploy("b2", wrong=9)
    assert verdict(run_gate(workspace, "current")) != "pass"
    assert production(workspace).build == "b1"
