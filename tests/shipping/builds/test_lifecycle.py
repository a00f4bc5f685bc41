"""Ordinary weeks of a team whose application is redeployed, breaks, or keeps one version."""

import itertools
import shutil

import pytest

from qa_pipeline.answering.store import replies_of_build
from qa_pipeline.core.records import now
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures.labels import Label, keep_labels, new_label_file
from qa_pipeline.readers.base import Request
from qa_pipeline.release.history import production
from qa_pipeline.review.queue import Queue, plan_review
from qa_pipeline.runs.archive import open_run
from qa_pipeline.runs.plan import GateRequest
from qa_pipeline.shipping.promotion import keep_bundle
from tests.shipping.builds.test_accepting_builds import accept, slip
from tests.support.builds import Application, fresh, start
from tests.support.endpoint import Reply
from tests.support.gates import run_gate, write_small_set
from tests.support.repositories import ci, clone, commit, git, run_step
from tests.support.shipping import refused, release, ship, verdict


def change_the_code(workspace, text="CHANGED = True"):
    (workspace.root / "app.py").write_text(text)
    commit(workspace)


def test_a_constant_version_is_asked_again_at_promotion(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging)
    assert verdict(run_gate(workspace, "candidate")) == "pass"
    staging.deploy("b1", wrong=12)
    refused(workspace, "candidate", because="no longer answers as it did")


@pytest.mark.parametrize(("wrong", "code"), [(0, 0), (9, 1)])
def test_ci_gates_new_code_that_reports_productions_version(tmp_path, live, staging, wrong, code):
    workspace = start(tmp_path, live, staging)
    ship(workspace, "candidate")
    commit(workspace)
    git(tmp_path, "checkout", "-b", "change")
    change_the_code(workspace)
    staging.deploy("b1", wrong=wrong)
    assert [ci(fresh(workspace))[0], ci(workspace)[0]] == [code, code]


@pytest.mark.parametrize("staged", ["bad", "down"])
def test_a_rollback_is_not_judged_by_staging(tmp_path, live, staging, staged):
    workspace = start(tmp_path, live, staging)
    staging.deploy("b2")
    ship(workspace, "candidate")
    commit(workspace)
    git(tmp_path, "checkout", "-b", "back")
    release(workspace, "rollback")
    commit(workspace)
    staging.deploy("b3", wrong=9)
    if staged == "down":
        staging.script = lambda call: Reply(status=404, body={})
    code, printed = ci(fresh(workspace))
    assert (code, printed["gates"]) == (0, [])


@pytest.mark.parametrize(("wrong", "expected"), [(0, "pass"), (9, "block")])
def test_replies_from_an_incident_do_not_stand_for_a_build(tmp_path, live, wrong, expected):
    workspace = start(tmp_path, live)
    run_gate(workspace, "production")
    live.script = lambda call: Reply(body={"answer": None, "sources": [], "version": "b1"})
    assert verdict(run_gate(workspace, "production", refresh=True)) == "block"
    live.deploy("b2", wrong=wrong)
    assert verdict(run_gate(workspace, "current")) == expected


def test_a_check_of_the_live_url_does_not_choose_what_is_promoted(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging)
    staging.deploy("b2")
    ship(workspace, "candidate")
    staging.deploy("b3", wrong=9)
    assert verdict(run_gate(workspace, "candidate")) == "block"
    assert verdict(run_gate(workspace, "production")) == "pass"
    refused(workspace, "candidate", because="build b3")


def test_an_acceptance_holds_against_one_build_of_the_baseline(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging, without=["retrieved"])
    staging.deploy("b2")
    ship(workspace, "candidate")
    staging.deploy("b3", wrong=1)
    assert accept(workspace) == 0
    release(workspace, "promote", "candidate")
    staging.deploy("b4")
    ship(workspace, "candidate")
    staging.deploy("b5", wrong=1)
    assert verdict(run_gate(workspace, "candidate")) == "inconclusive"
    assert accept(workspace) == 0


def test_ci_honours_an_acceptance_for_an_application_with_no_version(tmp_path, live, staging):
    workspace = start(tmp_path / "author", live, staging, without=["retrieved", "version"])
    slip(staging, None)
    job = clone(workspace, tmp_path / "job")
    assert ci(job, "--output-dir", tmp_path / "out", base="origin/main")[0] == 3
    assert accept(workspace, "--decision", tmp_path / "out" / "decision-bundle.zip") == 0
    git(workspace.root, "checkout", "-b", "change")
    commit(workspace)
    git(job.root, "pull", "origin", "change")
    assert ci(job, base="origin/main")[0] == 0
    staging.requests.clear()
    assert (ci(job, base="origin/main")[0], len(staging.requests) >= 24) == (3, True)


def test_a_pass_on_one_set_does_not_end_the_review_of_another(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging, without=["retrieved", "version"])
    write_small_set(workspace, "few", passages=3)
    workspace.policy_file.write_text("golden_sets: [few, questions]")
    slip(staging, None)
    run_gate(workspace, "candidate", golden_set="questions")
    run_gate(workspace, "candidate", golden_set="few")
    assert accept(workspace, "--golden-set", "questions") == 0


def sample_its_wording(server, build):
    turns = itertools.count()
    server.script = lambda call: Reply(body={"answer": f"Try K{next(turns)}", "version": build})


def test_a_review_of_one_set_outlasts_a_pass_on_another(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging, without=["retrieved", "version"], unlabelled=True)
    write_small_set(workspace, "few", passages=3)
    right = staging.script
    sample_its_wording(staging, None)
    sampling = staging.script
    staging.script = lambda call: (
        right if int(call.body["question"].split()[-1][:-1]) < 3 else sampling
    )(call)
    queue = Queue.of(plan_review(workspace, GateRequest(candidate="candidate")))
    assert verdict(run_gate(workspace, "candidate", golden_set="few")) == "pass"
    assert run_gate(workspace, "candidate").decision.comparison.review.id == queue.id


def test_ci_decides_on_the_replies_that_its_sheet_showed(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging, without=["retrieved", "version"], unlabelled=True)
    sample_its_wording(staging, None)

    def review():
        ci(workspace)
        return open_run(workspace).decision.comparison.review.id

    first, second = review(), review()
    keep_labels(
        new_label_file(workspace), [Label(key="0" * 16, mark="skip", reviewer="Ines", time=now())]
    )
    assert first != second == review()


@pytest.mark.parametrize("policy", ["", "repeats: 1"])
@pytest.mark.parametrize("unlabelled", [False, True])
def test_a_change_that_was_not_deployed_passes(tmp_path, live, policy, unlabelled):
    workspace = start(tmp_path, live, without=["retrieved"], unlabelled=unlabelled)
    run_gate(workspace, "production")
    with workspace.policy_file.open("a") as file:
        file.write(policy)
    commit(workspace)
    git(tmp_path, "checkout", "-b", "change")
    change_the_code(workspace)
    assert ci(fresh(workspace))[0] == 0


def test_the_kept_replies_tell_new_code_from_productions_build(tmp_path, live):
    origin, scratch = start(tmp_path / "origin", live), tmp_path / "temp"
    run_gate(origin, "production")
    commit(origin)
    push = clone(origin, tmp_path / "push")
    ci(push, "--warm-cache", "--output-dir", scratch / "gate", base="HEAD")
    run_step("Keep production's replies", push.root, RUNNER_TEMP=scratch)
    change_the_code(job := clone(origin, tmp_path / "job"))
    assert ci(job, base="origin/main")[1]["gates"] == []
    live.deploy("b1", wrong=9)
    assert [ci(job, base="origin/main")[0] for _ in range(2)] == [1, 1]


def test_a_pass_against_an_earlier_commit_does_not_count(tmp_path, live):
    workspace = start(tmp_path / "author", live, without=["version"])
    run_gate(workspace, "production")
    commit(workspace)
    for name in ("one", "two"):
        git(workspace.root, "checkout", "-b", name, "main")
        change_the_code(workspace, name)
        assert ci(fresh(workspace), "--output-dir", tmp_path / name)[0] == 0
    release(workspace, "promote", "current", "--decision", tmp_path / "one" / "decision-bundle.zip")
    assert production(workspace).build.startswith("commit")
    bundle = tmp_path / "two" / "decision-bundle.zip"
    refused(workspace, "current", "--decision", bundle, because="not gated against the production")


def test_with_no_version_staging_never_stands_for_production(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging, without=["version"])
    ship(workspace, "candidate")
    staging.deploy(None, wrong=9)
    with Application() as preview:
        preview.deploy(None, wrong=9)
        assert verdict(run_gate(workspace, "candidate", url=preview.url)) == "block"


def test_a_bundles_replies_are_kept_for_the_address_that_gave_them(tmp_path, live, staging):
    workspace = start(tmp_path / "author", live, without=["retrieved"])
    run_gate(workspace, "production")
    commit(workspace)
    staging.deploy("b1", wrong=1)
    job = clone(workspace, tmp_path / "job")
    shutil.copytree(workspace.state / "replies", job.state / "replies")
    ci(job, "--url", staging.url, "--output-dir", tmp_path / "out", base="origin/main")
    keep_bundle(workspace, tmp_path / "out" / "decision-bundle.zip")
    requests = map(Request.of, load_golden_set(workspace, "questions").items)
    replies = replies_of_build(workspace, production(workspace), "b1", requests).values()
    assert ["K100" in each.model_dump_json() for each in replies] == [False] * 24


def test_a_block_under_a_constant_version_names_the_way_on(tmp_path, live, staging):
    workspace = start(tmp_path, live, staging)
    staging.deploy("b1", wrong=9)
    run_gate(workspace, "candidate")
    staging.deploy("b1")
    assert "response.version" in run_gate(workspace, "candidate").decision.ruling.headline
    staging.deploy("b2")
    ship(workspace, "candidate")
