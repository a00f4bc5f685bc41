import json
import shutil
import zipfile

import pytest
import yaml

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.validation import validate
from qa_pipeline.release.history import production, read_history
from qa_pipeline.review.labelled import labels_in_file
from qa_pipeline.runs.archive import list_runs
from qa_pipeline.runs.plan import GateRequest
from qa_pipeline.runs.record import record
from qa_pipeline.shipping.promotion import BUNDLE, write_bundle
from tests.support.cli import invoke
from tests.support.endpoint import ScriptedEndpoint, answer
from tests.support.gates import run_gate, write_release, write_small_set
from tests.support.judged_gates import write_labels
from tests.support.shipping import held_back, refused, release, ship


def test_a_promotion_appends_the_whole_release_and_its_decision(live):
    before = live.history_file.read_text()
    run = ship(live, "better")
    assert run.evidence.baseline.name == "good"
    assert live.history_file.read_text().startswith(before)
    entry = read_history(live)[-1]
    assert (entry.release.spec.model, entry.forced) == ("better", False)
    assert [each.run_id for each in entry.approvals] == [run.id]
    refused(live, "better", because="in production already")


def test_an_ungated_or_blocked_release_is_refused(live):
    refused(live, "eager", because="has not been gated")
    run_gate(live, "eager")
    refused(live, "eager", because="BLOCK abstention_recall")


def test_a_later_block_outweighs_an_earlier_pass(live, assistant_server):
    run_gate(live, "better")
    good = assistant_server.script
    assistant_server.script = lambda c: answer(None) if c.body["model"] == "better" else good(c)
    run_gate(live, "better", refresh=True)
    refused(live, "better", because="BLOCK f1")


@pytest.mark.parametrize(
    ("change", "because"),
    [
        (lambda w: write_release(w, "better", extends="good", model="new"), "changed since"),
        (lambda w: write_small_set(w, passages=13), "another version of the golden set"),
        (lambda w: ship(w, "best"), "not gated against the production release, best@"),
        (
            lambda w: w.policy_file.write_text("golden_sets: [small]\nrules: {f1: {margin: 1}}"),
            "another policy",
        ),
        (
            lambda w: (
                write_small_set(w, "second"),
                w.policy_file.write_text("golden_sets: [small, second]"),
            ),
            "on second, it has not been gated",
        ),
    ],
)
def test_a_pass_stops_counting_when_anything_that_it_rested_on_changes(live, change, because):
    run_gate(live, "better")
    change(live)
    refused(live, "better", because=because)


def test_a_pass_from_before_the_judge_could_block_does_not_count(live, tmp_path):
    with ScriptedEndpoint(lambda call: "yes" if "Mrs Quill" in call.prompt else "no") as server:
        judge = {"reader": "endpoint", "model": "m", "base_url": server.url}
        rules = {"judged_accuracy": {"margin": 2}}
        policy = {"golden_sets": ["small"], "judge": judge, "rules": rules}
        live.policy_file.write_text(yaml.safe_dump(policy))
        run_gate(live, "better")
        checker = Checker.pinned(live, load_policy(live.policy_file).judge)
        validate(Caller(workspace=live), checker, labels_in_file(write_labels(tmp_path / "l.csv")))
        refused(live, "better", because="validation has changed")
        ship(live, "better")
    assert production(live).name == "better"


def test_a_new_cron_line_leaves_a_pass_standing(live):
    run_gate(live, "better")
    live.policy_file.write_text('golden_sets: [small]\nschedule: {cron: "0 1 * * 2"}')
    release(live, "promote", "better")
    assert production(live).name == "better"


def test_a_pass_on_recordings_or_with_fewer_repeats_does_not_count(live):
    for name in ("good", "better"):
        record(live, GateRequest(candidate=name))
    assert run_gate(live, "better", fixture=True).decision.ruling.verdict == "pass"
    refused(live, "better", because="recorded replies")
    run_gate(live, "better", repeats=1)
    refused(live, "better", because="another policy")


def test_a_decision_that_was_edited_into_a_pass_is_refused(live):
    path = run_gate(live, "eager").folder / "decision.json"
    path.write_text(path.read_text().replace('"block"', '"pass"'))
    refused(live, "eager", because="does not match its checksum")


def test_a_damaged_decision_is_not_passed_over_in_silence(live):
    run_gate(live, "better")
    later = run_gate(live, "better")
    (later.folder / "decision.json").write_text("{")
    assert f"passed over ({later.id[:8]})" in release(live, "promote", "better").stderr


def test_a_new_price_shows_as_an_edit_and_has_to_meet_the_budget_again(live):
    def set_price(amount):
        spec = production(live).spec.model_dump(mode="json", exclude_defaults=True)
        price = {"input_per_million": amount, "output_per_million": amount}
        write_release(live, "good", **spec | {"price": price})

    live.policy_file.write_text("golden_sets: [small]\nbudgets: {cost_per_1000: 1}")
    set_price(1)
    run_gate(live, "good")
    shown = json.loads(release(live, "show", "good", "--json").stdout)
    assert shown["status"] == ["edited since its promotion", "ready to promote"]
    set_price(100)
    refused(live, "good", because="price has changed")
    set_price(1)
    release(live, "promote", "good")
    assert production(live).spec.price.input_per_million == 1


def test_force_needs_a_reason_and_is_recorded(live):
    refused(live, "eager", "--force", because="--reason")
    release(live, "promote", "eager", "--force", "--reason", "the vendor retired good")
    entry = read_history(live)[-1]
    assert (entry.forced, entry.reason, entry.approvals) == (True, "the vendor retired good", ())


def test_promotion_proposes_budgets_that_the_release_meets(small):
    price = {"input_per_million": 0.001, "output_per_million": 0.001}
    write_release(small, "priced", extends="good", price=price)
    run_gate(small, "priced")
    printed = release(small, "promote", "priced").stdout
    lines = printed[printed.index("budgets:\n") : printed.index("\nCommit")]
    assert yaml.safe_load(lines)["budgets"]["cost_per_1000"] == pytest.approx(0.00013)
    small.policy_file.write_text(f"golden_sets: [small]\n{lines}")
    rules = {rule.name: rule.status for rule in run_gate(small, "priced").decision.ruling.rules}
    assert (rules["cost"], rules["latency_p95"]) == ("pass", "pass")


def test_a_first_promotion_proposes_floors_that_it_meets_and_a_broken_service_does_not(
    small, assistant_server
):
    run_gate(small, "good")
    printed = release(small, "promote", "good").stdout
    lines = printed[printed.index("rules:\n") : printed.index("\nThese budgets")]
    floor = {"floor": 91}
    assert yaml.safe_load(lines) == {"rules": {"f1": floor, "abstention_recall": floor}}
    run_gate(small, "better")
    assert "floor" not in release(small, "promote", "better").stdout
    small.policy_file.write_text(f"golden_sets: [small]\n{lines}")
    assert run_gate(small, "good").decision.ruling.verdict == "pass"
    assistant_server.script = lambda call: answer(None)
    assert "the floor is 91" in run_gate(small, "good", refresh=True).decision.ruling.headline


def test_rollbacks_go_further_back_without_the_release_files(live):
    first = production(live)
    ship(live, "better")
    ship(live, "best")
    (live.releases / "good.yaml").unlink()
    write_release(live, "better", extends="eager")
    assert "Commit releases/history.jsonl" in release(live, "rollback").stdout
    assert production(live).spec.model == "better"
    release(live, "rollback")
    assert production(live) == first
    assert run_gate(live, "eager").evidence.baseline.key == first.key
    with pytest.raises(QAPipelineError, match="none to go back to"):
        release(live, "rollback")
    assert len(read_history(live)) == 5


def test_a_rollback_voids_the_passes_of_the_release_that_it_removes(live):
    ship(live, "better")
    release(live, "rollback", "--reason", "complaints")
    refused(live, "better", because="void")
    run_gate(live, "better")
    assert "rolled back on" in release(live, "promote", "better").stderr


def test_a_torn_last_line_of_the_history_is_survivable(live):
    with live.history_file.open("a") as file:
        file.write('{"format_version":1,"action":"prom')
    assert production(live).name == "good"
    ship(live, "better")
    assert [entry.release.name for entry in read_history(live)] == ["good", "better"]


def test_a_release_that_was_edited_in_the_history_is_refused(live):
    history = live.history_file
    history.write_text(history.read_text().replace('"model":"good"', '"model":"eager"'))
    with pytest.raises(QAPipelineError, match=r"the line of good@\w+ has been edited"):
        run_gate(live, "better")


def test_the_history_holds_no_key_of_a_release_that_is_at_its_default(live):
    spec = json.loads(live.history_file.read_text())["release"]["spec"]
    assert spec.keys() == {"reader", "model", "base_url", "prompt"}


def test_verify_finds_a_reworded_decision_that_the_history_names(live):
    assert invoke("verify", workspace=live).exit_code == 0
    path = list_runs(live)[0].folder / "decision.json"
    path.write_text(path.read_text().replace("quality was not compared", "quality is fine"))
    with pytest.raises(QAPipelineError, match="2 of 3 checks failed"):
        invoke("verify", workspace=live)


def test_a_user_with_no_name_can_roll_back(live, monkeypatch):
    ship(live, "better")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("getpass.getuser", lambda: {}["no such uid"])
    release(live, "rollback")
    assert read_history(live)[-1].who == "unknown"


def test_list_show_and_diff_say_where_each_release_stands(live):
    run_gate(live, "better")
    run_gate(live, "eager")
    listed = json.loads(release(live, "list", "--json").stdout)["releases"]
    assert {row["name"]: row["status"] for row in listed} == {
        "best": [],
        "better": ["ready to promote"],
        "eager": ["blocked"],
        "good": ["production"],
    }
    assert "BLOCK abstention_recall" in release(live, "show", "eager").stdout
    assert "Promoted on" in release(live, "show", "production").stdout
    changes = json.loads(release(live, "diff", "eager", "--json").stdout)["changes"]
    assert changes == [{"key": "model", "before": "good", "after": "eager"}]


@pytest.fixture
def elsewhere(live, tmp_path):
    shutil.copytree(live.root, tmp_path / "other", ignore=shutil.ignore_patterns(".qa-pipeline"))
    return Workspace.at(tmp_path / "other")


def test_a_bundle_inside_the_artifact_of_a_ci_run_is_accepted(live, elsewhere, tmp_path):
    write_bundle(tmp_path / BUNDLE, [run_gate(live, "better")])
    with zipfile.ZipFile(tmp_path / "artifact.zip", "w") as artifact:
        artifact.write(tmp_path / BUNDLE, BUNDLE)
    release(elsewhere, "promote", "better", "--decision", tmp_path / "artifact.zip")
    assert production(elsewhere).name == "better"


def test_a_damaged_or_edited_bundle_is_refused_and_nothing_of_it_is_kept(live, elsewhere, tmp_path):
    run = run_gate(live, "eager")
    decision = run.folder / "decision.json"
    decision.write_text(decision.read_text().replace('"block"', '"pass"'))
    write_bundle(bundle := tmp_path / BUNDLE, [run])
    refused(elsewhere, "eager", "--decision", bundle, because="does not match its checksum")
    bundle.write_bytes(bundle.read_bytes()[:-100])
    refused(elsewhere, "eager", "--decision", bundle, because="cannot unpack")
    assert list_runs(elsewhere) == []
    assert not (elsewhere.state / "replies").exists()


def test_a_block_that_asked_more_stands_even_after_the_same_gate_passes(live, assistant_server):
    run_gate(live, "better")
    good = assistant_server.script
    assistant_server.script = lambda c: answer(None) if c.body["model"] == "better" else good(c)
    run_gate(live, "better", repeats=4)
    refused(live, "better", because="BLOCK f1")
    assistant_server.script = good
    assert held_back(run_gate(live, "better"))
    refused(live, "better", because="still stands, which said BLOCK f1")
    run_gate(live, "better", repeats=4, refresh=True)
    refused(live, "better", because="still stands, which said BLOCK f1")


def test_a_block_for_another_price_does_not_stop_a_promotion(live):
    live.policy_file.write_text("golden_sets: [small]\nbudgets: {cost_per_1000: 1}")
    for name, amount in (("cheap", 1), ("dear", 1000)):
        price = {"input_per_million": amount, "output_per_million": amount}
        write_release(live, name, extends="better", price=price)
    run_gate(live, "cheap")
    assert run_gate(live, "dear", repeats=3).decision.ruling.verdict == "block"
    assert release(live, "promote", "cheap").exit_code == 0
