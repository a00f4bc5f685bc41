import json
from collections import Counter
from dataclasses import replace

import pytest

from qa_pipeline.answering.spend import SpendCapReached
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import with_twins
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.rules import Gate, errors
from qa_pipeline.measures.metrics import summarise
from qa_pipeline.release.spec import ReleaseSpec
from qa_pipeline.report import view
from qa_pipeline.runs.archive import verify_run
from qa_pipeline.runs.estimate import estimate
from qa_pipeline.runs.gather import gather
from qa_pipeline.runs.past import tries
from qa_pipeline.runs.past.tries import Try
from qa_pipeline.runs.plan import GateRequest, make_plan, policy_for
from qa_pipeline.runs.sides.repeats import Repeats, latency_sample
from tests.support.cli import invoke
from tests.support.endpoint import ScriptedEndpoint, answer
from tests.support.gates import (
    assistant,
    make_workspace,
    run_gate,
    small_workspace,
    write_endpoint_release,
    write_release,
    write_small_set,
)
from tests.support.scores import (
    CRASHED,
    LOST,
    MALFORMED,
    WRONG,
    first,
    make_golden,
    make_items,
    make_record,
    make_scores,
)

GOLDEN = make_golden()
LOCAL = ReleaseSpec(reader="extractive", model="made/up")
REWORDED = {"answer": "the Maren Oduya"}
# The sample of 50, and 20 fixtures with their clean twins.
SAMPLE, EVERYTHING = 90, 440


def asked_twice(second=None, *, golden=GOLDEN, gate=None, **settings):
    """The ids that get a second request, where `second` changes some second replies."""

    def lookup(item, request):
        changes = (second or {}).get(item.id, {}) if request.repeat == 2 else {}
        return make_record(item, request.repeat, **changes)

    repeats = Repeats(golden, Policy(**{"repeats": "auto"} | settings), LOCAL)
    repeats.adapt(compared=False, **{"repeatability": False, "fresh_questions": 0} | (gate or {}))
    due, undecided = repeats.split(with_twins(golden.items), lookup)
    assert not undecided
    return {item.id for item, request in due if request.repeat == 2}


def one_sampled(reply, golden=GOLDEN):
    return {min(name for name in asked_twice(golden=golden) if name.startswith("has")): reply}


def test_a_steady_release_repeats_a_sample_and_the_fixtures():
    twice = asked_twice()
    assert len(twice) == SAMPLE
    assert {item.id for item in GOLDEN.items if item.payload} < twice
    assert twice != asked_twice(golden=replace(GOLDEN, seed=GOLDEN.seed + 1))


@pytest.mark.parametrize(("repeats", "twice"), [(1, 0), (2, EVERYTHING), (3, EVERYTHING)])
def test_a_number_repeats_every_question(repeats, twice):
    assert len(asked_twice(repeats=repeats)) == twice


@pytest.mark.parametrize("reply", [WRONG, MALFORMED, CRASHED])
def test_one_sampled_answer_that_goes_wrong_repeats_the_rest(reply):
    assert len(asked_twice(one_sampled(reply))) == EVERYTHING


def test_a_lost_call_is_not_the_releases_noise():
    assert len(asked_twice(one_sampled(LOST))) == SAMPLE


def test_other_words_with_the_same_score_are_repeated_only_for_a_judge():
    reworded = first(200, "has", REWORDED)
    assert len(asked_twice(reworded)) == SAMPLE
    assert len(asked_twice(reworded, judge={})) == EVERYTHING
    assert len(asked_twice(judge={})) == SAMPLE


def test_a_large_set_averages_out_noise_unless_a_floor_is_at_stake():
    large = make_golden(answerable=4000, unanswerable=0, fixtures=0)
    flip = one_sampled(WRONG, large)
    assert len(asked_twice(flip, golden=large)) == 50
    assert len(asked_twice(flip, golden=large, rules={"f1": {"floor": 80}})) == 4000


def weighted(heavy, weight, size=4000):
    golden = make_golden(answerable=size, unanswerable=0, fixtures=0)
    items = (replace(item, weight=weight) if item.id in heavy else item for item in golden.items)
    return replace(golden, items=tuple(items))


@pytest.mark.parametrize("sampled", [True, False])
def test_one_unsteady_question_with_much_of_the_weight_repeats_the_rest(sampled):
    even = weighted((), 1)
    sample = asked_twice(golden=even)
    heavy = min(item.id for item in even.items if (item.id in sample) is sampled)
    golden = weighted({heavy}, 400)
    assert asked_twice(golden=golden) == sample | {heavy}
    assert len(asked_twice({heavy: WRONG}, golden=golden)) == 4000


def test_noise_is_that_of_the_weighted_mean():
    golden, policy = weighted(first(1, "has", {}), 101, size=100), Policy()
    scores = make_scores(golden.items, repeats=2)
    scores.loc[(scores["weight"] > 1) & (scores["repeat"] == 2), "f1"] = 0.0
    noise = compare(scores, None, policy=policy, design=plan_rounds(policy, golden)).candidate_noise
    # The two passes score 100 and 49.5.
    assert noise.deviation["f1"] == pytest.approx(50.5 / 2**0.5)


@pytest.mark.parametrize("kind", ["must_pass", "blocking"])
def test_questions_that_decide_a_slice_are_always_repeated(kind):
    critical = make_items("vital", 30, tags=("vital",))
    twice = asked_twice(golden=make_golden(extra=critical), slices={kind: ["tag:vital"]})
    assert {item.id for item in critical} < twice
    assert len(twice) <= SAMPLE + 30


def test_a_must_pass_slice_that_only_replies_reveal_repeats_everything():
    assert len(asked_twice(slices={"must_pass": ["truncation:truncated"]})) == EVERYTHING


def test_a_local_model_is_timed_as_under_two_repeats():
    timed = latency_sample(GOLDEN, Policy(repeats="auto", latency_sample=120))
    assert timed == latency_sample(GOLDEN, Policy(latency_sample=120))
    twice = asked_twice(latency_sample=120)
    assert {each.passage for each in timed} <= {i.passage for i in GOLDEN.items if i.id in twice}


@pytest.mark.parametrize(("fresh", "twice"), [(5000, SAMPLE), (100, EVERYTHING)])
def test_fresh_questions_are_preferred_while_there_are_enough(fresh, twice):
    assert len(asked_twice(first(200, "has", WRONG), gate={"fresh_questions": fresh})) == twice


def test_a_question_counts_once_however_often_it_was_asked():
    # 5 of 420 is over the limit of 1%, and 5 of 510 requests would not be.
    failing = first(5, "has", CRASHED) | first(5, "no", MALFORMED) | first(20, "no", WRONG, start=5)
    whole = make_scores(GOLDEN.items, failing, repeats=2)
    part = whole[(whole["repeat"] == 1) | whole["item_id"].isin(first(90, "has", {}, start=100))]
    assert summarise(part).sample == summarise(whole).sample
    assert summarise(part).schema_validity == summarise(whole).schema_validity
    policy = Policy(repeats="auto", rules={"errors": {"release": 1}})
    comparison = compare(part, None, policy=policy, design=plan_rounds(policy, GOLDEN))
    assert errors(Gate(comparison, policy)).status == "block"


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    """On 64 questions, `fickle` answers wrongly whenever it is asked again."""
    seen = Counter()

    def script(call):
        seen[key := (call.body["model"], json.dumps(call.body))] += 1
        return answer("Locker") if key[0] == "fickle" and seen[key] > 1 else assistant(call)

    workspace = small_workspace(tmp_path_factory.mktemp("auto"), "repeats: auto\n")
    write_small_set(workspace, passages=32)
    with ScriptedEndpoint(script) as server:
        for name in ("steady", "fickle", "unasked"):
            write_endpoint_release(workspace, name, server.url)
        run = run_gate(workspace, "fickle", baseline="steady")
        yield workspace, run, Counter(call.body["model"] for call in server.requests)


def test_each_side_is_repeated_by_its_own_noise_and_the_decision_says_so(gated):
    _, run, calls = gated
    assert calls == {"fickle": 128, "steady": 114}
    assert next(view.notes(run.decision)) == (
        "Answers that changed between repeats: 0 of 50 for the baseline, 64 of 64 for the "
        "candidate."
    )
    assert run.decision.ruling.verdict == "block"
    verify_run(run)


def test_a_dry_run_says_what_noise_would_add_until_the_sample_is_known(gated):
    workspace = gated[0]
    new, known = estimate(make_plan(workspace, GateRequest(candidate="unasked", baseline="steady")))
    assert (new.new_requests, new.repeat_requests) == (114, 8 * 64 - 114)
    assert (known.new_requests, known.repeat_requests) == (0, 0)
    words = ("gate", "unasked", "--dry-run", "--repeats")
    assert "adds up to 14 requests" in invoke(*words, "auto", workspace=workspace).stdout
    assert "192 new requests" in invoke(*words, "3", workspace=workspace).stdout


def test_a_repeatability_check_repeats_everything(gated):
    plan = make_plan(gated[0], GateRequest(candidate="unasked", baseline="unasked"))
    assert estimate(plan)[0].new_requests == 128


def test_an_evaluation_asks_what_a_gate_would(gated):
    plan = make_plan(gated[0], GateRequest(candidate="steady"), alone=True)
    usage = gather(plan, "evaluation").evidence.usage["candidate"]
    assert usage.requests == usage.reused == 114


def test_more_repeats_of_fewer_questions_do_not_lift_an_inconclusive_run(gated):
    base = Try.of(gated[1].decision).model_copy(update={"repeats": 2})
    held = base.model_copy(update={"verdict": "inconclusive", "questions": 800, "requests": 890})
    for questions, requests, lifts in ((490, 980, False), (800, 1600, True), (850, 850, True)):
        passed = base.model_copy(update={"questions": questions, "requests": requests})
        assert tries.lifts(passed, held) is lifts


def test_a_chance_second_pass_does_not_lift_an_inconclusive_run(gated):
    noisy = Try.of(gated[1].decision)
    quiet = noisy.model_copy(update={"verdict": "inconclusive", "requests": 114})
    assert (noisy.requests, tries.lifts(noisy, quiet)) == (128, False)


@pytest.mark.parametrize(("baseline", "lifts"), [("then", True), ("now", True), ("weak", False)])
def test_asking_more_lifts_only_against_that_baseline_or_production(gated, baseline, lifts):
    base = Try.of(gated[1].decision)
    held = base.model_copy(update={"verdict": "inconclusive", "baseline": "then", "questions": 8})
    assert tries.lifts(base.model_copy(update={"baseline": baseline}), held, "now") is lifts


def test_the_spend_cap_holds_when_noise_calls_for_the_rest(gated):
    workspace = gated[0]
    price = {"input_per_million": 0, "output_per_million": 100_000}  # One for each reply.
    parameters = {"max_output_tokens": 10}
    write_release(workspace, "paid", extends="fickle", price=price, parameters=parameters)
    plan = make_plan(workspace, GateRequest(candidate="paid"))
    plan.cap.limit = 120
    with pytest.raises(SpendCapReached, match="14 new requests"):
        gather(plan, "capped")
    assert plan.cap.spent == pytest.approx(114)


@pytest.mark.parametrize(
    ("candidate", "steady"), [("no-abstention", True), ("high-temperature", False)]
)
def test_a_recording_gets_the_findings_of_two_repeats(tmp_path, candidate, steady):
    workspace = make_workspace(tmp_path)
    auto, two = (
        run_gate(workspace, candidate, baseline="prod-v1", fixture=True, repeats=repeats).decision
        for repeats in ("auto", 2)
    )
    assert auto.comparison.differences == two.comparison.differences
    assert [r.status for r in auto.ruling.rules] == [r.status for r in two.ruling.rules]
    assert ("of them repeated" in view.scope(auto)) is steady


@pytest.mark.parametrize("repeats", ["often", "0", "1.5"])
def test_anything_else_is_refused_by_name(tmp_path, repeats):
    workspace = make_workspace(tmp_path, f"repeats: {repeats}\n")
    with pytest.raises(QAPipelineError, match="must be auto, or a whole number"):
        policy_for(workspace)
    with pytest.raises(QAPipelineError, match="give one, or auto"):
        policy_for(workspace, repeats=repeats)
    result = invoke("gate", "prod-v1", "--repeats", repeats, workspace=workspace)
    assert "must be auto, or a whole number" in result.output
