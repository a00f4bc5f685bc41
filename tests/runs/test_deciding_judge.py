"""`--measure judge`."""

import json

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.validation import validate, validation_path
from qa_pipeline.report.view import notes
from qa_pipeline.review.labelled import labels_in_file
from qa_pipeline.runs.archive import run_at, verify_run
from qa_pipeline.runs.checkers import Checkers
from qa_pipeline.runs.plan import GateRequest, make_plan
from tests.support.endpoint import ScriptedEndpoint
from tests.support.gates import run_gate
from tests.support.judged_gates import make_lighthouses, on_first, predictions, write_labels
from tests.support.judging import proposed_answer, script_nli
from tests.support.reports import endpoint_release
from tests.support.scores import make_record

# `correctness` rejects the first, and accepts the second.
PARAPHRASE, SENTENCE = "the lady of the house", "It is kept by Mara Quill."


@pytest.fixture
def endpoint():
    with ScriptedEndpoint(lambda c: "no" if "Reed" in proposed_answer(c) else "yes") as server:
        yield server


def remote(endpoint):
    price = {"input_per_million": 1, "output_per_million": 10}
    return {"reader": "endpoint", "model": "m", "base_url": endpoint.url, "price": price}


def validated(folder, disagreements=0, **options):
    workspace = make_lighthouses(folder, **options)
    judge = Checker.pinned(workspace, load_policy(workspace.policy_file).judge)
    labels = labels_in_file(write_labels(folder / "labels.csv", disagreements=disagreements))
    validate(Caller(workspace=workspace), judge, labels)
    return workspace


def gate(workspace, changes, baseline=None, **options):
    new, old = predictions(workspace, "new", changes), predictions(workspace, "old", baseline)
    return run_gate(workspace, new, baseline=old, **{"measure": "judge", **options})


def judged(run):
    return next(each for each in run.decision.ruling.rules if each.name == "judged_accuracy")


def test_a_judge_that_may_not_block_is_refused_before_any_call(tmp_path, endpoint):
    workspace = make_lighthouses(tmp_path, judge=remote(endpoint))
    release = endpoint_release(workspace, "live", endpoint)
    with pytest.raises(QAPipelineError, match=r"no stored validation.*judge validate"):
        run_gate(workspace, release, measure="judge")
    assert not endpoint.requests
    (tmp_path / "weak").mkdir()
    with pytest.raises(QAPipelineError, match=r"kappa is 0\.560.*--measure correctness"):
        gate(validated(tmp_path / "weak", 11, judge=remote(endpoint)), {})


@pytest.mark.parametrize(
    ("policy", "calls", "levels"),
    [
        ({}, 10, (75, 75)),
        ({"rules": {"judged_accuracy": {"floor": 90}}}, 20, (100, 100)),
        ({"slices": {"must_pass": ["answerability:answerable"]}}, 20, (100, 100)),
    ],
)
def test_it_is_asked_where_the_sides_differ_unless_a_level_counts(
    tmp_path, endpoint, policy, calls, levels
):
    workspace = validated(tmp_path, judge=remote(endpoint), **policy)
    run = gate(workspace, on_first(20, "has", PARAPHRASE), on_first(10, "has", PARAPHRASE))
    figures = judged(run).figures
    assert run.decision.ruling.verdict == "pass"
    assert run.evidence.checkers["equivalence"].usage.calls == calls
    assert (figures["candidate"], figures["baseline"]) == levels
    assert ("partly automatic" in " ".join(notes(run.decision))) == (calls == 10)
    verify_run(run)


def test_once_a_questions_replies_differ_it_grades_those_of_every_repeat(tmp_path, endpoint):
    workspace = validated(tmp_path, judge=remote(endpoint))
    sides = {role: predictions(workspace, role) for role in ("candidate", "baseline")}
    plan = make_plan(workspace, GateRequest(measure="judge", **sides))
    checkers, items = (
        Checkers(plan, run_at(workspace, "run")),
        [e for e in plan.golden.items if e.id == "has-0"],
    )

    def judged_after(repeat, **answers):
        records = {role: [] for role in sides}
        for role, answer in answers.items():
            record = make_record(items[0], repeat, answer=answer)
            records[role] = [record.model_copy(update={"request_id": f"{role} {repeat}"})]
        found = checkers.judge(["equivalence"], items, records)
        return sorted(id_ for each in found for id_ in each.request_ids)

    assert judged_after(1, candidate=PARAPHRASE, baseline=PARAPHRASE) == []
    assert judged_after(2, candidate="Tom Reed") == ["baseline 1", "candidate 1", "candidate 2"]
    assert judged_after(3, candidate="Tom Reed") == ["candidate 3"]


def test_a_pasted_passage_earns_nothing_though_the_judge_accepts_it(tmp_path, endpoint):
    workspace = validated(tmp_path, judge=remote(endpoint))
    endpoint.script = lambda _: "yes"
    rows = json.loads((tmp_path / "questions.json").read_text())
    run = gate(workspace, {row["id"]: row["passage"] for row in rows if row["answers"]})
    assert (judged(run).status, judged(run).figures["candidate"]) == ("block", 0)


def test_a_sequential_gate_stops_early_for_it_and_loads_it_once(tmp_path, monkeypatch):
    script_nli(monkeypatch, lambda premise, _: (0.1, 0.9) if "Reed" in premise else (0.9, 0))
    workspace = validated(tmp_path, judge={}, answerable=200, policy="sequential")
    run = gate(workspace, on_first(200, "has", "Tom Reed"))
    assert (judged(run).status, run.decision.comparison.rounds) == ("block", 1)

    monkeypatch.setattr(
        "qa_pipeline.measures.judges.checker.with_model_folder", lambda *_, owner: loads.append(1)
    )
    loads = []
    run = gate(workspace, on_first(200, "has", PARAPHRASE))
    assert (judged(run).status, run.decision.comparison.rounds, len(loads)) == ("pass", 3, 1)
    verify_run(run)


def test_the_spend_cap_ends_a_sequential_gate_after_its_last_whole_round(tmp_path, endpoint):
    workspace = validated(tmp_path, judge=remote(endpoint), answerable=200, policy="sequential")
    changes = on_first(200, "has", PARAPHRASE)
    policy = workspace.policy_file.read_text()
    workspace.policy_file.write_text(f"{policy}max_questions: 60\n")
    gate(workspace, changes)
    workspace.policy_file.write_text(f"{policy}max_spend: 0.000001\n")
    run = gate(workspace, changes)
    assert (run.decision.ruling.verdict, len(run.evidence.rounds)) == ("inconclusive", 1)
    assert "Round 2 was not completed" in run.evidence.warnings[0]


def test_an_nli_judge_is_combined_with_correctness_and_counts_only_if_validated_so(
    tmp_path, monkeypatch
):
    # The model is wrong on the sentence.
    script_nli(monkeypatch, lambda said, _: (0, 1) if "Reed" in said or "kept" in said else (1, 0))
    workspace = validated(tmp_path, judge={}, rules={"judged_accuracy": {"margin": 2}})
    changes = on_first(20, "has", SENTENCE)
    run = gate(workspace, changes, measure="correctness")
    assert judged(run).status == "pass"
    assert run.evidence.checkers["equivalence"].usage.calls == 0

    path = validation_path(workspace, run.evidence.checkers["equivalence"].version)
    older = json.loads(path.read_text())
    del older["with_correctness"]
    path.write_text(json.dumps(older))
    run = gate(workspace, changes, measure="correctness")
    assert (judged(run).status, run.evidence.checkers["equivalence"].validation) == (
        "skipped",
        None,
    )
