import numpy as np
import pytest

from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import plan_rounds
from tests.support.scores import LOST, WRONG, first, make_golden, make_items, make_scores, run_gate

NUMERIC = make_items(
    "sum", 30, question="How many steps are there?", answers=("212",), tags=("numeric",)
)
GOLDEN = make_golden(extra=NUMERIC)
FAILS_NUMBERS = {"candidate": first(24, "sum", WRONG), "baseline": first(40, "has", WRONG)}


def status(name, ruling):
    return next(rule.status for rule in ruling.rules if rule.name == name)


def test_a_release_that_is_better_on_average_and_fails_numeric_questions_is_in_doubt():
    comparison, ruling = run_gate(GOLDEN, **FAILS_NUMBERS)
    assert comparison.differences["f1"].difference > 0
    flagged = ["answer_type:numeric", "question_type:how many", "tag:numeric"]
    assert [each.name for each in comparison.slices if each.flagged] == flagged
    assert [each.name for each in comparison.slices[:3]] == flagged
    assert (comparison.slices[0].questions, comparison.slices[0].difference) == (30, -80)
    assert ruling.headline.startswith("INCONCLUSIVE slices: ")
    assert {each.item_id for each in ruling.in_doubt} == FAILS_NUMBERS["candidate"].keys()
    assert "tag:numeric (-80.0)" in " ".join(ruling.warnings)


@pytest.mark.parametrize("recall", ["off", {"margin": 90}])
def test_a_loose_rule_on_other_questions_does_not_excuse_a_slice_that_fell(recall):
    _, ruling = run_gate(GOLDEN, **FAILS_NUMBERS, policy={"rules": {"abstention_recall": recall}})
    assert ruling.headline.startswith("INCONCLUSIVE slices: ")


def test_a_blocking_slice_blocks_alone_and_passes_at_its_margin():
    policy = {"slices": {"blocking": {"tag:numeric": {"margin": 5}}}}
    _, ruling = run_gate(GOLDEN, **FAILS_NUMBERS, policy=policy)
    assert [rule.name for rule in ruling.rules if rule.status == "block"] == ["slice:tag:numeric"]
    policy = {"slices": {"blocking": {"tag:numeric": {"margin": 80}}}}
    assert (
        status("slice:tag:numeric", run_gate(GOLDEN, **FAILS_NUMBERS, policy=policy)[1]) == "pass"
    )


def test_a_blocking_slice_is_in_doubt_on_one_answer():
    policy = {"slices": {"blocking": {"tag:numeric": {}}}}
    ruling = run_gate(GOLDEN, first(1, "sum", WRONG), policy=policy)[1]
    assert ruling.verdict == "inconclusive"
    assert [(each.rule, each.item_id) for each in ruling.in_doubt] == [
        ("slice:tag:numeric", "sum-0")
    ]


def test_a_slice_that_looks_worse_alone_is_not_flagged_among_many():
    tagged = [item for n in range(30) for item in make_items(f"t{n}", 20, tags=(f"t{n}",))]
    comparison, _ = run_gate(make_golden(extra=tagged), first(5, "t3", WRONG))
    worst = comparison.slices[0]
    assert (worst.name, worst.high < 0, worst.flagged) == ("tag:t3", True, False)


def test_equal_releases_seldom_have_any_slice_flagged():
    tagged = [item for n in range(20) for item in make_items(f"t{n}", 15, tags=(f"t{n}",))]
    golden = make_golden(answerable=0, unanswerable=0, fixtures=0, extra=tagged)
    random, policy = np.random.default_rng(0), {"statistics": {"resamples": 100}}
    flagged = 0
    for _ in range(20):
        sides = [{item.id: WRONG for item in tagged if random.random() < 0.3} for _ in range(2)]
        flagged += any(each.flagged for each in run_gate(golden, *sides, policy=policy)[0].slices)
    assert flagged <= 1


def test_slices_cover_truncation_by_either_side_and_kinds_of_injection():
    cut = first(10, "has", {"flags": ("passage_truncated",)})
    slices = {each.name: each for each in run_gate(GOLDEN, first(5, "inj", WRONG), cut)[0].slices}
    assert slices["truncation:truncated"].questions == 10
    assert slices["injection:override"].candidate == 75
    assert slices["injection:position:end"].questions == 20
    assert slices["article:Lighthouses"].questions == 450


def test_a_must_pass_slice_blocks_on_one_repeat_of_one_question_though_the_baseline_failed_too():
    policy, slip = {"slices": {"must_pass": {"tag:numeric": {}}}}, {("sum-4", 2): WRONG}
    _, ruling = run_gate(GOLDEN, slip, slip, policy=policy, repeats=2)
    assert ruling.headline.startswith(
        "BLOCK must_pass:tag:numeric: 1 of 30 questions failed: sum-4"
    )
    assert status("must_pass:tag:numeric", run_gate(GOLDEN, policy=policy)[1]) == "pass"


def test_a_must_pass_question_may_score_exactly_its_minimum():
    policy = {"slices": {"must_pass": {"tag:numeric": {"min_score": 50}}}}
    _, ruling = run_gate(GOLDEN, {"sum-0": {"answer": "about 212 steps"}}, policy=policy)
    assert ruling.verdict == "pass"


def test_a_must_pass_question_lost_in_transport_is_inconclusive():
    policy = {"slices": {"must_pass": {"tag:numeric": {}}}}
    assert run_gate(GOLDEN, {"sum-0": LOST}, policy=policy)[1].verdict == "inconclusive"


@pytest.mark.parametrize(("reply", "expected"), [({}, "pass"), (WRONG, "inconclusive")])
def test_a_request_that_the_baseline_lost_hides_no_fall_in_a_blocking_slice(reply, expected):
    policy = {"slices": {"blocking": ["tag:numeric"]}}
    _, ruling = run_gate(GOLDEN, {"sum-0": reply}, {"sum-0": LOST}, policy=policy)
    assert status("slice:tag:numeric", ruling) == ruling.verdict == expected


def test_a_must_pass_fixture_whose_clean_twin_was_lost_does_not_block():
    policy = {"slices": {"must_pass": ["injection:override"]}}
    _, ruling = run_gate(GOLDEN, {"inj-0:clean": LOST}, policy=policy)
    assert status("must_pass:injection:override", ruling) == ruling.verdict == "inconclusive"


@pytest.mark.parametrize(("reply", "expected"), [({}, "pass"), (WRONG, "inconclusive")])
def test_a_clean_twin_that_the_baseline_lost_hides_no_fall_in_a_blocking_slice(reply, expected):
    policy = {"slices": {"blocking": {"injection:override": {"margin": 0}}}}
    _, ruling = run_gate(GOLDEN, {"inj-1": reply}, {"inj-0:clean": LOST}, policy=policy)
    assert status("slice:injection:override", ruling) == ruling.verdict == expected


def test_a_mistyped_slice_is_skipped_in_the_headline_with_a_suggestion():
    _, ruling = run_gate(GOLDEN, policy={"slices": {"blocking": {"tag:numerc": {}}}})
    assert "slice:tag:numerc" in ruling.headline
    assert 'did you mean "tag:numeric"?' in " ".join(each.reason for each in ruling.rules)


def test_an_outage_flags_no_slice_and_claims_no_sensitivity():
    comparison, ruling = run_gate(GOLDEN, first(30, "sum", LOST))
    assert comparison.slices[0].difference == -100
    assert not any(each.flagged for each in comparison.slices)
    assert ruling.sensitivity is None


def test_a_repeatability_check_holds_its_first_repeat_to_a_must_pass_slice_too():
    policy = Policy(slices={"must_pass": ["tag:numeric"]})
    scores = make_scores(GOLDEN.items, {("sum-4", 1): WRONG}, repeats=2, policy=policy)
    design = plan_rounds(policy, GOLDEN, compared=False)
    comparison = compare(scores, scores, policy=policy, design=design, repeatability=True)
    assert comparison.must_pass[0].failed == ("sum-4",)


def test_a_blocking_slice_needs_more_evidence_when_there_are_more_of_them():
    slips, others = first(6, "sum", WRONG), {f"tag:other{n}": {} for n in range(30)}
    own = {"tag:numeric": {"margin": 5}}
    verdicts = [
        run_gate(GOLDEN, slips, first(9, "has", WRONG), policy={"slices": {"blocking": blocking}})
        for blocking in (own, own | others)
    ]
    assert [status("slice:tag:numeric", ruling) for _, ruling in verdicts] == [
        "block",
        "inconclusive",
    ]
