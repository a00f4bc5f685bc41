import json
import shutil

import pytest

from qa_pipeline.release.history import production, read_history
from qa_pipeline.shipping.promotion import BUNDLE
from qa_pipeline.shipping.pull_request import Change
from tests.cli.commands.test_ci import ci, clone, commit, git, reviewed
from tests.support.endpoint import error
from tests.support.gates import run_gate, write_release, write_small_set
from tests.support.shipping import held_back, missing, refused, release, set_policy, ship, verdict

STANDS = "still stands, which said BLOCK f1"
LOOSE = "rules: {f1: {margin: 90}}"


@pytest.fixture
def block(live, assistant_server):
    """`better` was blocked once, and answers well from now on."""
    missing(assistant_server, better=6)
    run = run_gate(live, "better")
    assert verdict(run) == "block"
    missing(assistant_server)
    return run


def passes_afresh(workspace, name="better", **options):
    run = run_gate(workspace, name, refresh=True, **options)
    assert held_back(run) if run.evidence.held_back else verdict(run) == "pass"
    return run


def rename_the_set(workspace):
    write_small_set(workspace, "renamed")
    set_policy(workspace, sets="renamed")


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda w, run: None,
        lambda w, run: set_policy(w, "max_reply_age: 0"),
        lambda w, run: set_policy(w, "budgets: {latency_p95_ms: 100000}"),
        lambda w, run: set_policy(w, "repeats: 1"),
        lambda w, run: set_policy(w, "answer_measure: correctness"),
        lambda w, run: set_policy(w, "rules: {f1: {margin: 2.1}}"),
        lambda w, run: write_release(w, "better", **spec_of(run), timeout_seconds=61),
        lambda w, run: ship(w, "best"),
        lambda w, run: write_small_set(w, passages=13),
        lambda w, run: rename_the_set(w),
        lambda w, run: shutil.rmtree(w.runs),
        lambda w, run: shutil.rmtree(w.state / "replies"),
        lambda w, run: (run.folder / "decision.json").write_text("{"),
    ],
)
def test_a_block_stands_whatever_comes_after(live, block, meanwhile):
    meanwhile(live, block)
    assert STANDS in passes_afresh(live).decision.ruling.headline
    refused(live, "better", because=STANDS)


def spec_of(run):
    return run.evidence.candidate.spec.model_dump(mode="json", exclude_defaults=True)


def test_a_block_follows_its_version_to_another_name(live, block):
    (live.releases / "better.yaml").rename(live.releases / "renamed.yaml")
    passes_afresh(live, "renamed")
    refused(live, "renamed", because=STANDS)
    shown = json.loads(release(live, "show", "renamed", "--json").stdout)
    assert (shown["status"], shown["blocks"][0]["run_id"]) == (["blocked"], block.id)


def test_an_unrelated_edit_does_not_erase_a_sequential_block(live, assistant_server):
    write_small_set(live, passages=60)
    run_gate(live, "better")
    missing(assistant_server, better=40)
    assert verdict(run_gate(live, "better", method="sequential", repeats=4)) == "block"
    missing(assistant_server)
    set_policy(live, "budgets: {latency_p95_ms: 100000}")
    assert held_back(run_gate(live, "better"))
    refused(live, "better", because=STANDS)


def test_a_damaged_decision_whose_verdict_is_lost_holds_its_version_back(live, block):
    (block.folder / "decision.json").write_text("{")
    for folder in ("replies", "tries"):
        shutil.rmtree(live.state / folder)
    passes_afresh(live)
    refused(live, "better", because=f"run {block.id[:8]} of it is damaged")
    ship(live, "best")


def test_force_overrules_a_block_and_the_history_counts_the_tries(live, block):
    passes_afresh(live)
    release(live, "promote", "better", "--force", "--reason", "the index was half built")
    entry = read_history(live)[-1]
    assert (entry.forced, entry.tries, entry.blocks) == (True, {"small": 2}, (block.id,))
    assert "by force after 2 tries" in release(live, "show", "better").stdout
    release(live, "rollback")
    passes_afresh(live)
    refused(live, "better", because=STANDS)


def test_a_looser_limit_lifts_a_block_whose_own_replies_meet_it(live, block, assistant_server):
    missing(assistant_server, better=6)
    set_policy(live, LOOSE)
    run = run_gate(live, "better")
    assert (verdict(run), run.evidence.held_back) == ("pass", None)
    assert f"{block.id[:8]} no longer holds it back" in release(live, "promote", "better").stderr
    assert not read_history(live)[-1].forced


def test_a_limit_that_was_loosened_for_one_run_lifts_nothing(live, block):
    set_policy(live, LOOSE)
    run_gate(live, "better")
    set_policy(live)
    passes_afresh(live)
    refused(live, "better", because=STANDS)


def test_only_a_floor_or_budget_stands_from_a_gate_against_what_never_shipped(
    live, assistant_server
):
    missing(assistant_server, better=6, best=6)
    assert verdict(run_gate(live, "better", baseline="eager")) == "block"
    set_policy(live, "budgets: {latency_p95_ms: 0}")
    assert verdict(run_gate(live, "best", baseline="eager")) == "block"
    set_policy(live)
    missing(assistant_server)
    passes_afresh(live, "best")
    refused(live, "best", because="still stands")
    passes_afresh(live)
    release(live, "promote", "better")


def test_an_outage_is_a_try_that_holds_nothing_back(live, assistant_server):
    write_release(live, "once", extends="better", max_attempts=1)
    good = assistant_server.script
    assistant_server.script = lambda call: error(503) if "locker 3" in call.prompt else good(call)
    assert verdict(run_gate(live, "once")) == "inconclusive"
    assistant_server.script = good
    run_gate(live, "once")
    assert "1 of this version's 2 tries did not pass" in release(live, "promote", "once").stderr
    assert read_history(live)[-1].tries == {"small": 2}


def test_an_unsettled_fall_gives_way_to_more_questions_and_not_to_a_retry(live, assistant_server):
    write_small_set(live, passages=30)
    missing(assistant_server, better=2)
    assert verdict(run_gate(live, "better", method="sequential")) == "inconclusive"
    missing(assistant_server)
    passes_afresh(live)
    refused(live, "better", because="still stands, which said INCONCLUSIVE f1")
    write_small_set(live, passages=40)
    ship(live, "better")


def test_promotion_prints_and_keeps_the_warnings_of_its_decision(live):
    write_small_set(live, passages=6)
    warning = next(w for w in run_gate(live, "better").decision.warnings if "6 passages" in w)
    assert warning in " ".join(release(live, "promote", "better").stderr.split())
    assert f"on small: {warning}" in read_history(live)[-1].warnings


def test_promotion_needs_a_gate_under_the_limits_that_will_be_served(live):
    spec = spec_of(run_gate(live, "better"))
    for limit in ({"timeout_seconds": 30}, {"max_attempts": 1}):
        write_release(live, "better", **spec, **limit)
        refused(live, "better", because="timeout_seconds or max_attempts has changed")
    ship(live, "better")
    assert production(live).spec.max_attempts == 1


def test_production_with_other_limits_is_compared_with_production(live):
    with (live.releases / "good.yaml").open("a") as file:
        file.write("max_attempts: 1\n")
    assert ship(live, "good").evidence.kind == "comparison"
    assert production(live).spec.max_attempts == 1


@pytest.fixture
def repository(live):
    (live.root / ".gitignore").write_text(".qa-pipeline/\n")
    git(live.root, "init", "--initial-branch", "main")
    commit(live)
    return live


@pytest.mark.parametrize("limit", ["timeout_seconds: 1", "max_attempts: 1"])
def test_ci_gates_a_change_of_the_limits_alone(repository, limit):
    with (repository.releases / "good.yaml").open("a") as file:
        file.write(limit)
    assert reviewed(repository) == ["good.yaml"]


def test_ci_reports_a_forced_promotion_that_a_later_line_replaces(repository):
    release(repository, "promote", "eager", "--force", "--reason", "to move the anchor")
    ship(repository, "better")
    change = Change(repository, "main")
    assert "forces eager@" in change.notes[0]
    assert len(change.candidates) == 1


@pytest.mark.usefixtures("no_graph")
def test_a_block_in_one_ci_job_fails_the_next_and_travels_in_its_bundle(
    repository, assistant_server, tmp_path
):
    set_policy(repository, "max_reply_age: 0")
    commit(repository)
    git(repository.root, "checkout", "-b", "change")
    write_release(repository, "next", extends="good", model="next")
    commit(repository)
    first, second, laptop = (clone(repository, tmp_path / name) for name in "abc")
    missing(assistant_server, next=6)
    assert ci(first, base="origin/main")[0] == 1
    shutil.copytree(first.state / "replies", second.state / "replies")
    missing(assistant_server)
    code, printed = ci(second, "--output-dir", tmp_path / "out", base="origin/main")
    assert (code, printed["verdict"], printed["gates"][0]["verdict"]) == (1, "block", "block")
    assert STANDS in (tmp_path / "out" / "summary.md").read_text()
    refused(laptop, "next", "--decision", tmp_path / "out" / BUNDLE, because=STANDS)
    release(second, "promote", "next", "--force", "--reason", "the index was half built")
    assert ci(second, base="origin/main")[0] == 0
