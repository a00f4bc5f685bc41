import gzip
import json
from dataclasses import replace

import pandas as pd
import pytest

from qa_pipeline.analysis.ask import differences, find_in_runs, replay
from qa_pipeline.answering import collect
from qa_pipeline.answering.recheck import RECHECKED
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import file_digest
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures.catalog import MEASURES
from qa_pipeline.runs.archive import list_runs, open_run, verify_run
from qa_pipeline.runs.estimate import estimate
from qa_pipeline.runs.gather import scored_run
from qa_pipeline.runs.plan import GateRequest, make_plan
from qa_pipeline.runs.record import record
from qa_pipeline.runs.scores import mean_scores
from tests.support.cli import invoke
from tests.support.endpoint import Reply, answer, error
from tests.support.gates import assistant, run_gate, write_release, write_small_set
from tests.support.reports import answers_file, make_towers

PRICE = {"input_per_million": 100, "output_per_million": 100}


def statuses(run):
    return {rule.name: rule.status for rule in run.decision.ruling.rules}


def predictions(workspace, name="answers.json", leave_out=()):
    answers = {f"a{n}": f"K{n}" for n in range(12)} | {f"u{n}": "" for n in range(12)}
    path = workspace.root / name
    path.write_text(json.dumps({k: v for k, v in answers.items() if k not in leave_out}))
    return str(path)


def test_declines_in_a_predictions_file_are_abstentions_in_the_gate_and_as_an_earlier_run(small):
    decline = {"answer": "The documents don't cover that.", "evidence_span": "nowhere"}
    rows = [{"id": f"a{n}", "answer": f"K{n}"} for n in range(12)]
    rows += [{"id": f"u{n}", **decline} for n in range(12)]
    path = small.root / "worded.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))

    run = run_gate(small, str(path), baseline=predictions(small))
    again = run_gate(small, f"run:{run.id}", baseline=predictions(small))

    for each in (run, again):
        declined = [r for r in each.records("candidate") if r.outcome == "abstained"]
        assert [r.raw_reply for r in declined] == [decline["answer"]] * 12
        assert statuses(each)["abstention_recall"] == "pass"
        verify_run(each)


def test_a_baseline_is_asked_once_for_all_its_candidates(small, assistant_server):
    assert run_gate(small, "better", baseline="good").decision.ruling.verdict == "pass"
    run = run_gate(small, "eager", baseline="good")
    assert statuses(run)["abstention_recall"] == "block"
    assert len(assistant_server.requests) == 3 * 48 + RECHECKED
    assert (run.evidence.usage["baseline"].reused, run.evidence.usage["candidate"].reused) == (
        48,
        0,
    )


def test_a_new_version_of_a_set_costs_only_its_new_items(small, assistant_server):
    first = run_gate(small, "good")
    write_small_set(small, passages=13)
    second = run_gate(small, "good")
    assert len(assistant_server.requests) == 48 + 4 + RECHECKED
    assert first.evidence.golden_set.version != second.evidence.golden_set.version
    verify_run(open_run(small, first.id[:8]))
    with pytest.raises(QAPipelineError, match="different versions are never compared"):
        run_gate(small, "good", baseline=f"run:{first.id}")


def test_with_no_production_release_quality_is_not_compared(small):
    run = run_gate(small, "eager")
    assert (run.evidence.kind, statuses(run)["f1"]) == ("standalone", "skipped")
    assert "not compared" in run.decision.ruling.headline


def test_a_release_against_itself_sets_its_second_repeat_against_its_first(small, assistant_server):
    write_release(small, "serial", extends="good", concurrency=1)
    assistant_server.script = lambda call: assistant(call) if call.number <= 24 else answer(None)
    run = run_gate(small, "serial", baseline="good")
    assert (run.evidence.kind, statuses(run)["f1"]) == ("repeatability", "block")
    assert len(assistant_server.requests) == 48


def test_a_hosted_model_that_changed_under_its_name_is_caught(small, assistant_server):
    before = run_gate(small, "good")
    assistant_server.script = lambda call: answer(None)
    after = run_gate(small, "good", baseline=f"run:{before.id}", refresh=True)
    assert (after.evidence.kind, statuses(after)["f1"]) == ("drift", "block")
    assert [run.id for run in list_runs(small)] == [after.id, before.id]
    verify_run(before)
    verify_run(after)


def test_an_outage_is_inconclusive_and_the_same_gate_then_asks_only_for_what_failed(
    small, assistant_server
):
    write_release(small, "hasty", extends="better", max_attempts=1)
    assistant_server.script = lambda call: (
        Reply(status=503) if call.number == 9 else assistant(call)
    )
    assert run_gate(small, "hasty", baseline="good").decision.ruling.verdict == "inconclusive"
    assert run_gate(small, "hasty", baseline="good").decision.ruling.verdict == "pass"
    assert len(assistant_server.requests) == 97 + 2 * RECHECKED


def test_a_failed_run_leaves_no_folder(small, assistant_server):
    assistant_server.script = lambda call: error(401) if call.number > 50 else assistant(call)
    with pytest.raises(QAPipelineError):
        run_gate(small, "better", baseline="good")
    assert list(small.runs.iterdir()) == []


def test_a_predictions_file_stands_in_for_a_release(small):
    run = run_gate(small, "eager", baseline=predictions(small))
    assert (run.evidence.baseline.mode, run.decision.ruling.verdict) == ("imported", "block")
    verify_run(run)


def test_a_predictions_file_that_lacks_ids_is_refused_before_anything_is_asked(
    small, assistant_server
):
    with pytest.raises(
        QAPipelineError, match=r"lacks 2 of the 24 question ids \((a3, u7|u7, a3)\)"
    ):
        run_gate(small, "good", baseline=predictions(small, leave_out=("a3", "u7")))
    assert assistant_server.requests == []


def test_a_dry_run_counts_only_new_requests_and_asks_nothing(small, assistant_server):
    run_gate(small, "good")
    write_release(small, "priced", extends="better", price=PRICE)
    result = invoke("gate", "priced", "--baseline", "good", "--dry-run", "--json", workspace=small)
    printed = json.loads(result.stdout)
    assert [each["new_requests"] for each in printed["releases"]] == [48, 0]
    assert printed["estimated_cost"] > 48 * 256 * 100 / 1e6
    assert len(assistant_server.requests) == 48


def test_an_unpriced_release_has_an_unknown_cost(small):
    (only,) = estimate(make_plan(small, GateRequest(candidate="good")))
    assert (only.new_requests, only.estimated_cost) == (48, None)


def test_a_sequential_gate_that_runs_out_of_money_is_inconclusive(small, assistant_server):
    write_small_set(small, "large", passages=60)
    small.policy_file.write_text("golden_sets: [large]\npolicy: sequential\nmax_spend: 2.5\n")
    limit = {"max_output_tokens": 10}
    for name in ("good", "better"):
        write_release(small, f"{name}-priced", extends=name, price=PRICE, parameters=limit)
    run = run_gate(small, "better-priced", baseline="good-priced")
    assert run.decision.ruling.verdict == "inconclusive"
    assert run.evidence.rounds == (50,)
    assert len(assistant_server.requests) * 0.011 == pytest.approx(run.evidence.spent)
    assert run.evidence.spent <= 2.5
    assert "max_spend" in run.evidence.warnings[0]
    verify_run(run)


@pytest.fixture
def recorded(small):
    for name in ("good", "eager"):
        record(small, GateRequest(candidate=name))
    return small


def test_a_recording_gives_the_real_runs_figures_without_asking(recorded, assistant_server):
    real = run_gate(recorded, "eager", baseline="good")
    for path in (recorded.state / "replies").iterdir():
        path.unlink()
    fixture = run_gate(recorded, "eager", baseline="good", fixture=True)
    assert fixture.decision.comparison == real.decision.comparison
    assert {each.mode for each in fixture.records("candidate")} == {"fixture"}
    assert len(assistant_server.requests) == 96 + 2 * RECHECKED
    assert list((recorded.state / "replies").iterdir()) == []


def test_a_stopped_recording_with_refresh_continues(recorded, assistant_server):
    request = GateRequest(candidate="good", refresh=True)
    assistant_server.script = lambda call: error(401) if call.number > 116 else assistant(call)
    with pytest.raises(QAPipelineError):
        record(recorded, request)
    assistant_server.script = assistant
    for expected in (28, 48):
        before = len(assistant_server.requests)
        record(recorded, request)
        assert len(assistant_server.requests) - before == expected


def test_a_release_that_changed_since_its_recording_is_refused(recorded):
    write_release(recorded, "eager", extends="good", model="eager-2")
    with pytest.raises(QAPipelineError, match="qa-pipeline record eager --golden-set small"):
        run_gate(recorded, "eager", baseline="good", fixture=True)


def test_an_edited_recording_is_refused_and_fails_verify(recorded):
    path = recorded.recordings / "eager+small.json.gz"
    assert invoke("verify", workspace=recorded).exit_code == 0
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).replace(b"K3", b"K4")))
    with pytest.raises(QAPipelineError, match="has been edited"):
        run_gate(recorded, "eager", baseline="good", fixture=True)
    with pytest.raises(QAPipelineError, match="1 of 3 checks failed"):
        invoke("verify", workspace=recorded)


def test_a_fixture_run_is_never_compared_with_another_kind(recorded):
    with pytest.raises(QAPipelineError, match="never compared with another kind"):
        run_gate(recorded, "eager", baseline=predictions(recorded), fixture=True)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("candidate.jsonl", '"answer":"K3"', '"answer":"K4"', "has changed since its run"),
        ("items.json", '"K3"', '"K4"', "has changed since its run"),
        ("decision.json", '"verdict": "block"', '"verdict": "pass"', "does not match its checksum"),
        (
            "decision.json",
            '"difference": -100.0',
            '"difference": -1.0',
            "does not match its checksum",
        ),
        ("decision.json", '"margin": 3.0', '"margin": 100.0', "does not match its checksum"),
        ("decision.json", '"model": "eager"', '"model": "good"', "does not match its checksum"),
    ],
)
def test_verify_finds_an_edit_to_any_part_of_a_run(small, file, old, new, message):
    path = run_gate(small, "eager", baseline="good").folder / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(QAPipelineError, match=message):
        verify_run(open_run(small))


def test_verify_finds_an_edited_log_line_though_the_files_digest_was_mended(small):
    run = run_gate(small, "good")
    log, decision = run.log("candidate"), run.folder / "decision.json"
    before = file_digest(log)
    log.write_text(log.read_text().replace('"model":"good"', '"model":"best"', 1))
    decision.write_text(decision.read_text().replace(before, file_digest(log)))
    with pytest.raises(QAPipelineError, match="does not match its checksum"):
        verify_run(open_run(small))


def test_replay_sends_the_same_request_after_its_release_is_gone(small, assistant_server):
    write_release(small, "serial", extends="good", concurrency=1, parameters={"seed": 7})
    logged = next(each for each in run_gate(small, "serial").records("candidate") if each.answer)
    (small.releases / "serial.yaml").unlink()
    assert differences(logged, replay(small, find_in_runs(small, logged.request_id))) == {}
    *earlier, replayed = (call.body for call in assistant_server.requests)
    assert replayed in earlier
    assert (logged.question in replayed["messages"][0]["content"], replayed["seed"]) == (True, 7)
    assistant_server.script = lambda call: answer("depot")
    shown = json.loads(invoke("replay", logged.request_id, "--json", workspace=small).stdout)
    assert shown["differences"]["answer"] == {"logged": logged.answer, "replayed": "depot"}


def test_another_runs_damage_does_not_stop_a_replay(small):
    logged = next(run_gate(small, "good").records("candidate"))
    run_gate(small, "good").log("candidate").unlink()
    decision = run_gate(small, "good").folder / "decision.json"
    decision.write_bytes(decision.read_bytes()[:500])
    assert find_in_runs(small, logged.request_id).record == logged


def test_a_stored_run_is_read_without_being_scored_again(small, monkeypatch):
    run = run_gate(small, "eager", baseline="good")
    for measure in MEASURES.values():
        monkeypatch.setattr(measure, "score", lambda *_: pytest.fail("it scored again"))
    for command in (["verify"], ["report"], ["report", "--trends"]):
        assert invoke(*command, workspace=small).exit_code == 0
    scores = pd.read_parquet(run.folder / "scores.parquet")
    recall = scores[scores["measure"] == "abstention_recall"].groupby("side")["value"].mean()
    assert recall.to_dict() == {"baseline": 1, "candidate": 0}


def test_a_dry_run_says_that_it_leaves_out_the_judge(small):
    small.policy_file.write_text("golden_sets: [small]\nrules: {judged_accuracy: {margin: 2}}")
    assert "not counted" in invoke("gate", "good", "--dry-run", workspace=small).stderr


def test_a_file_that_a_reader_cannot_open_is_not_blamed_on_the_log(small, monkeypatch):
    monkeypatch.setattr(
        collect, "open_reader", lambda *_, **__: (small.root / "weights.bin").read_bytes()
    )
    with pytest.raises(QAPipelineError, match=r"could not be asked: .*weights\.bin"):
        run_gate(small, "good")


def test_a_release_alone_is_asked_the_reserves_must_pass_questions_and_a_teams_checks(tmp_path):
    policy = {"slices": {"must_pass": ["tag:odd"]}, "rules": {"custom": {"x": {"max_words": 2}}}}
    workspace = make_towers(tmp_path, answerable=6, unanswerable=0, **policy)
    whole = load_golden_set(workspace, "towers")
    items = sorted(whole.items, key=lambda item: item.id)
    golden = replace(whole, items=tuple(items[:2]), reserve=tuple(items[2:]))
    request = GateRequest(candidate=answers_file(workspace, "new", {"has-5": "Mrs Mara Quill"}))
    run = scored_run(make_plan(workspace, request, golden=golden, alone=True), "run")
    scores = run.scores["candidate"]
    assert set(scores["item_id"]) == {"has-0", "has-1", "has-3", "has-5"}
    assert mean_scores(run.evidence, scores)["custom:x"] == 75


def test_runs_are_listed_beside_a_damaged_decision_and_a_broken_policy(small):
    sound, damaged = (run_gate(small, name) for name in ("good", "eager"))
    (damaged.folder / "decision.json").write_text("{")
    small.policy_file.write_text("rules: [")
    result = invoke("report", "--list", "--json", workspace=small)
    assert [run["run_id"] for run in json.loads(result.stdout)["runs"]] == [sound.id]
    assert damaged.id in result.stderr
