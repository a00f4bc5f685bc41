import json
import shutil

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.log import JUDGEMENTS, read_judgements
from qa_pipeline.measures.judges.validation import validate
from qa_pipeline.review.labelled import labels_in_file
from qa_pipeline.runs.archive import Run, verify_run
from qa_pipeline.runs.conclude import decide_again
from tests.support.endpoint import ScriptedEndpoint
from tests.support.gates import run_gate
from tests.support.judged_gates import (
    KEEPER,
    make_lighthouses,
    on_first,
    predictions,
    write_labels,
)
from tests.support.judging import proposed_answer, script_nli

VERDICTS = {"Mrs Quill": "yes", "Tom Reed": "no"}
ABSTENTION = "Answer: Not stated in the passage.\nQuote: none"


@pytest.fixture
def endpoint():
    with ScriptedEndpoint(lambda call: VERDICTS.get(proposed_answer(call), "Hm")) as server:
        yield server


@pytest.fixture
def judged(tmp_path, endpoint):
    price = {"input_per_million": 1, "output_per_million": 10}
    judge = {"reader": "endpoint", "model": "m", "base_url": endpoint.url, "price": price}
    return make_lighthouses(tmp_path, judge=judge, rules={"judged_accuracy": {"margin": 2}})


@pytest.fixture
def loads(monkeypatch):
    def chances(premise, hypothesis):
        return (0.9 if premise == KEEPER and "keeps" in hypothesis else 0.1), 0

    return script_nli(monkeypatch, chances)


def validate_judge(workspace, **options):
    judge = Checker.pinned(workspace, load_policy(workspace.policy_file).judge)
    labels = labels_in_file(write_labels(workspace.root / "labels.csv", **options))
    validate(Caller(workspace=workspace), judge, labels)


def gate(workspace, changes, baseline=None):
    candidate = predictions(workspace, "newcomer", changes)
    return run_gate(workspace, candidate, baseline=predictions(workspace, "incumbent", baseline))


def rule(run, name):
    return next(each for each in run.decision.ruling.rules if each.name == name)


def test_judged_accuracy_credits_paraphrases_and_leaves_f1_alone(judged):
    validate_judge(judged)
    run = gate(judged, on_first(20, "has", "Mrs Quill") | {"has-0": "", "has-1": "Tom Reed"})
    own = run.decision.comparison.candidate
    found = run.decision.comparison.measures["judged_accuracy"].candidate
    assert (found.mean, found.figures["accepted"]) == (95, 18)
    assert own.sample.has_answer_f1 == pytest.approx(72.5)
    assert (rule(run, "f1").status, rule(run, "judged_accuracy").status) == (
        "block",
        "inconclusive",
    )


def test_the_judge_sees_each_inexact_answer_once_and_no_release(judged, endpoint):
    changes = on_first(3, "has", "Mrs Quill") | {"has-3": "", "no-0": "Tom Reed"}
    used = gate(judged, changes, changes | {"has-4": "Tom Reed"}).evidence.checkers["equivalence"]
    sent = json.dumps([call.body for call in endpoint.requests])
    assert not any(word in sent for word in ("newcomer", "incumbent", "candidate", "baseline"))
    assert (len(endpoint.requests), used.usage.calls) == (4, 4)
    assert used.usage.cost == pytest.approx(4 * 200 / 1e6)


@pytest.mark.parametrize(
    ("disagreements", "status", "reason"),
    [
        (None, "inconclusive", "no stored validation"),
        (11, "inconclusive", "kappa is 0.560, and blocking needs 0.6"),
        (10, "block", "fell 50.0 points"),
    ],
)
def test_only_a_judge_validated_to_the_minimum_kappa_blocks(judged, disagreements, status, reason):
    if disagreements is not None:
        validate_judge(judged, disagreements=disagreements)
    found = rule(gate(judged, on_first(20, "has", "Tom Reed")), "judged_accuracy")
    assert found.status == status
    assert reason in found.reason


def test_a_changed_prompt_loses_the_right_to_block(judged):
    validate_judge(judged)
    prompt = 'judge:\n  prompt: "{question} {gold_answers}\\nProposed answer: {answer}"\n'
    judged.policy_file.write_text(judged.policy_file.read_text().replace("judge:\n", prompt))
    assert (
        rule(gate(judged, on_first(20, "has", "Tom Reed")), "judged_accuracy").status
        == "inconclusive"
    )


def test_judge_errors_are_neither_a_pass_nor_a_fail(judged):
    validate_judge(judged)
    run = gate(judged, on_first(10, "has", "a riddle"))
    own = run.decision.comparison.measures["judged_accuracy"].candidate
    assert (own.errors, own.mean) == (10, 100)
    assert rule(run, "judged_accuracy").status == "inconclusive"


def test_a_decision_is_recomputed_from_its_folder_alone(judged, endpoint, tmp_path_factory):
    validate_judge(judged)
    run = gate(judged, on_first(20, "has", "Tom Reed"))
    copy = shutil.copytree(run.folder, tmp_path_factory.mktemp("elsewhere") / run.id)
    shutil.rmtree(judged.root)
    endpoint.stop()
    assert decide_again(Run(copy)).ruling == Run(copy).decision.ruling
    log = copy / JUDGEMENTS
    log.write_text(log.read_text().replace('"verdict":"no"', '"verdict":"yes"'))
    with pytest.raises(QAPipelineError, match="has changed since its run"):
        verify_run(Run(copy))


def test_a_bare_answer_is_checked_against_its_sentence(tmp_path, loads):
    workspace = make_lighthouses(tmp_path, groundedness={})
    run = gate(workspace, {"has-0": "Tom Reed", "has-1": "nobody", "no-0": "Mara Quill"})
    scores = run.scores["candidate"].set_index("item_id")
    ids = {each.request_id: each.item_id for each in run.records("candidate")}
    said = read_judgements(run.folder / JUDGEMENTS)
    evidence = {ids.get(r): each.evidence for each in said for r in each.request_ids}
    unsupported = scores.index[scores["groundedness"] == 0]
    assert {id_: evidence[id_] or "" for id_ in unsupported} == {
        "has-0": "Tom Reed rows the boat.",
        "has-1": "",
        "no-0": KEEPER,
    }
    found = run.decision.comparison.measures["groundedness"].candidate
    assert (found.replies, found.imperfect, found.mean) == (41, 3, pytest.approx(100 * 38 / 41))
    assert "groundedness" not in [each.name for each in run.decision.ruling.rules]


@pytest.mark.parametrize(
    ("settings", "wrong", "status"),
    [
        ({"floor": 90}, 4, "pass"),
        ({"floor": 90}, 5, "block"),
        ({"margin": 5}, 3, "pass"),
        ({"margin": 5}, 4, "block"),
        ({"margin": 0, "floor": 50}, 2, "block"),
    ],
)
def test_groundedness_passes_exactly_at_its_floor_or_margin(
    tmp_path, loads, settings, wrong, status
):
    rules = {"groundedness": settings | {"checker": "nli"}}
    workspace = make_lighthouses(tmp_path, rules=rules, policy="fixed")
    run = gate(workspace, on_first(wrong, "has", "Tom Reed"), on_first(1, "has", "Tom Reed"))
    assert rule(run, "groundedness").status == status


def quoting_gate(tmp_path, endpoint, **options):
    """Of 10 first replies, light 0's answer is wrong and light 1's has a third line."""

    def reply(call):
        if "built" in call.prompt:
            return ABSTENTION
        answer = "Tom Reed" if "light 0?" in call.prompt else "It is Mara Quill"
        spare = "light 1?" in call.prompt and len(call.body["messages"]) == 1
        return f"Answer: {answer}\nQuote: {KEEPER}" + "\nAnything else?" * spare

    workspace = make_lighthouses(tmp_path, answerable=8, unanswerable=2, **options)
    endpoint.script = reply
    (workspace.releases / "quoting.yaml").write_text(
        f"reader: endpoint\nmodel: m\nbase_url: {endpoint.url}\nreply_format: answer_quote\n"
        "prompt: {user: '{passage} {question}'}"
    )
    return run_gate(workspace, "quoting")


def test_each_check_has_its_own_rate_and_floor(tmp_path, endpoint):
    run = quoting_gate(tmp_path, endpoint, rules={"checks": {"format": 90, "all_four": 80.1}})
    found = run.decision.comparison.measures
    rates = {"format": 90, "quote": 100, "reference": 90, "length": 100, "all_four": 80}
    assert {name: found[f"check_{name}"].candidate.mean for name in rates} == pytest.approx(rates)
    statuses = {each.name: each.status for each in run.decision.ruling.rules}
    assert (statuses["check_format"], statuses["check_all_four"]) == ("pass", "block")
    assert "check_quote" not in statuses


def test_unscored_rows_are_kept_and_counted_in_no_total(tmp_path, endpoint):
    run = quoting_gate(tmp_path, endpoint, unscored=2, rules={"checks": {"all_four": 100}})
    own = run.decision.comparison.candidate
    checks = run.decision.comparison.measures["check_all_four"].candidate
    assert (checks.replies, checks.mean, own.questions, own.retry_rate) == (8, 100, 8, 0)
    assert run.decision.ruling.verdict == "pass"
    assert len(run.scores["candidate"]) == len(list(run.records("candidate"))) == 10


@pytest.mark.parametrize("method", ["fixed", "sequential"])
def test_unscored_rows_move_no_comparison(tmp_path, method):
    workspace = make_lighthouses(tmp_path, unscored=20, policy=method)
    comparison = gate(workspace, on_first(20, "has", "Tom Reed")).decision.comparison
    found = comparison.differences["f1"]
    assert (comparison.complete, found.questions, found.difference) == (True, 20, 0)


def test_a_floor_is_skipped_for_a_release_that_does_not_quote(tmp_path):
    workspace = make_lighthouses(tmp_path, rules={"checks": {"quote": 0}})
    assert rule(gate(workspace, {}), "check_quote").status == "skipped"
