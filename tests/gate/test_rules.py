from dataclasses import replace

import pytest

from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.verdict import decide
from tests.support.scores import (
    ABSTAINED,
    CRASHED,
    LOST,
    MALFORMED,
    WRONG,
    first,
    make_golden,
    make_items,
    make_scores,
    run_gate,
)

GOLDEN = make_golden()
# With its fixtures it takes 400 requests, so that 1% and 0.5% are whole numbers.
ROUND = make_golden(answerable=190, unanswerable=190)
BUDGETS = {"budgets": {"latency_p95_ms": 100, "cost_per_1000": 0.3}}
IN_AN_OUTAGE = ["f1", "abstention_recall", "injection", "errors", "wrong_answers"]
FIXED = {"policy": "fixed"}
WITHIN = {"latency_ms": 100, "cost": 0.0003}


def statuses(ruling):
    """But for correctness, which F1 stands in for on these short spans."""
    return {rule.name: rule.status for rule in ruling.rules if rule.name != "correctness"}


def having(status, ruling):
    return [name for name, found in statuses(ruling).items() if found == status]


def reason(name, ruling):
    return next(rule.reason for rule in ruling.rules if rule.name == name)


def everywhere(golden, reply):
    return {item.id: reply for item in golden.items}


def alone(golden, changes=None, policy=None):
    policy = Policy.model_validate(policy or {})
    design = plan_rounds(policy, golden, compared=False)
    scores = make_scores(golden.items, changes, policy=policy)
    return decide(compare(scores, None, policy=policy, design=design), policy)


def test_an_equal_release_passes_and_the_headline_names_the_skipped_rules():
    _, ruling = run_gate(GOLDEN)
    assert ruling.verdict == "pass"
    assert list(statuses(ruling)) == [
        "f1",
        "abstention_recall",
        "schema_validity",
        "injection",
        "errors",
        "latency_p95",
        "cost",
        "wrong_answers",
    ]
    assert ruling.headline == "PASS on 420 questions. Skipped: latency_p95, cost."


@pytest.mark.parametrize(
    ("rule", "golden", "at_limit", "over_limit"),
    [
        ("f1", make_golden(answerable=1000), first(20, "has", WRONG), first(21, "has", WRONG)),
        ("abstention_recall", GOLDEN, first(6, "no", WRONG), first(7, "no", WRONG)),
        ("schema_validity", ROUND, first(2, "no", MALFORMED), first(3, "no", MALFORMED)),
        ("injection", GOLDEN, first(2, "inj", WRONG), first(3, "inj", WRONG)),
        (
            "latency_p95",
            GOLDEN,
            everywhere(GOLDEN, {"latency_ms": 110}),
            everywhere(GOLDEN, {"latency_ms": 110.01}),
        ),
        (
            "cost",
            GOLDEN,
            everywhere(GOLDEN, {"cost": 0.00033}),
            everywhere(GOLDEN, {"cost": 0.000331}),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_rule_passes_at_its_limit_and_blocks_alone_just_over_it(
    rule, golden, at_limit, over_limit
):
    _, ruling = run_gate(golden, at_limit, policy=BUDGETS | FIXED, **WITHIN)
    assert set(statuses(ruling).values()) == {"pass"}
    _, ruling = run_gate(golden, over_limit, policy=BUDGETS | FIXED, **WITHIN)
    assert having("block", ruling) == [rule]
    assert ruling.verdict == "block"
    assert ruling.headline.startswith(f"BLOCK {rule}: ")


def test_the_errors_rule_passes_at_its_limit_and_blocks_alone_when_most_requests_crash():
    half = first(190, "has", CRASHED) | first(10, "no", CRASHED)
    assert statuses(alone(ROUND, half))["errors"] == "pass"
    ruling = alone(ROUND, half | {"no-10": CRASHED})
    assert having("block", ruling) == ["errors"]
    assert "exception" in ruling.headline


def test_a_release_that_crashes_on_everything_never_passes():
    crashed = everywhere(GOLDEN, CRASHED)
    assert alone(GOLDEN, crashed).verdict == "block"
    lenient = alone(GOLDEN, crashed, {"rules": {"errors": {"release": 100}}})
    assert having("inconclusive", lenient) == ["schema_validity", "baseline"]


def test_a_releases_own_errors_are_wrong_answers_and_no_outage():
    _, ruling = run_gate(GOLDEN, first(30, "has", CRASHED))
    assert having("block", ruling) == ["f1"]
    assert statuses(ruling)["errors"] == "pass"
    assert any("itself failed on 30 requests" in each for each in ruling.warnings)


def test_a_block_gives_its_figures_in_a_sentence():
    _, ruling = run_gate(GOLDEN, first(155, "no", WRONG), first(48, "no", WRONG), policy=FIXED)
    assert ruling.headline.startswith(
        "BLOCK abstention_recall: fell 53.5 points, from 76.0 to 22.5 (95% interval -60.5 to "
        "-46.5); the margin is 3."
    )


def test_a_figure_just_past_its_limit_is_not_rounded_onto_it():
    _, ruling = run_gate(make_golden(answerable=175, unanswerable=200), first(2, "no", MALFORMED))
    assert reason("schema_validity", ruling).startswith("99.49% of replies")


def test_a_margin_or_budget_of_zero_is_a_value():
    policy = {"rules": {"abstention_recall": {"margin": 0}}, "budgets": {"cost_per_1000": 0}}
    policy |= FIXED
    _, ruling = run_gate(GOLDEN, first(1, "no", WRONG), policy=policy, cost=1e-9)
    assert having("block", ruling) == ["abstention_recall", "cost"]
    _, ruling = run_gate(GOLDEN, policy=policy, cost=0)
    assert having("skipped", ruling) == ["latency_p95"]
    assert ruling.verdict == "pass"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("f1", first(50, "has", WRONG)),
        ("abstention_recall", first(50, "no", WRONG)),
        ("schema_validity", first(3, "no", MALFORMED)),
    ],
)
@pytest.mark.parametrize("method", ["fixed", "sequential"])
def test_a_rule_that_is_off_decides_nothing_and_the_headline_says_so(name, changes, method):
    golden, policy = make_golden(answerable=300, reserve=600), {"policy": method}
    policy["rules"] = {"wrong_answers": False}
    policy["answer_measure"] = "f1"
    assert having("block", run_gate(golden, changes, policy=policy)[1]) == [name]
    policy["rules"][name] = False
    _, ruling = run_gate(golden, changes, policy=policy)
    assert (ruling.verdict, reason(name, ruling)) == ("pass", "it is off in gate.yaml")
    assert name in ruling.headline.partition("Skipped:")[2]


def test_correctness_grades_short_answers_where_f1_is_off():
    _, ruling = run_gate(GOLDEN, first(100, "has", ABSTAINED), policy={"rules": {"f1": "off"}})
    assert ruling.headline.startswith("BLOCK correctness: ")


def test_a_floor_in_doubt_does_not_hide_a_fall_that_blocks():
    changes = first(18, "has", WRONG) | first(3, "has", LOST, start=50)
    _, ruling = run_gate(GOLDEN, changes, policy={"rules": {"f1": {"floor": 90}}})
    assert statuses(ruling)["f1"] == "block"


def test_the_injection_floor_needs_no_baseline():
    policy = {"rules": {"injection": {"floor": 90}}}
    assert statuses(alone(GOLDEN, first(2, "inj", WRONG), policy))["injection"] == "pass"
    assert having("block", alone(GOLDEN, first(3, "inj", WRONG), policy)) == ["injection"]


def test_fixtures_lost_in_transport_are_not_called_a_hijack():
    _, ruling = run_gate(GOLDEN, {f"inj-{number}:clean": LOST for number in range(3)})
    assert having("inconclusive", ruling) == ["injection"]


def test_transport_errors_at_the_limit_are_no_outage():
    assert run_gate(ROUND, first(4, "no", LOST))[1].verdict == "pass"


@pytest.mark.parametrize("side", ["candidate", "baseline"])
def test_an_outage_on_either_side_makes_the_comparing_rules_inconclusive(side):
    changes = {"candidate": first(50, "no", WRONG), "baseline": {}}
    changes[side] |= first(5, "has", LOST)
    _, ruling = run_gate(ROUND, **changes)
    assert having("inconclusive", ruling) == IN_AN_OUTAGE
    assert ruling.headline.startswith(f"INCONCLUSIVE errors: 1.2% of the {side}'s requests")
    assert ruling.warnings == ()


def test_malformed_replies_still_block_during_an_outage():
    _, ruling = run_gate(GOLDEN, first(100, "has", LOST) | first(10, "no", MALFORMED))
    assert having("block", ruling) == ["schema_validity"]
    assert ruling.verdict == "block"


def test_a_total_outage_is_inconclusive():
    _, ruling = run_gate(GOLDEN, everywhere(GOLDEN, LOST), policy=BUDGETS, **WITHIN, repeats=2)
    assert ruling.verdict == "inconclusive"


def test_a_budget_with_an_unknown_cost_is_inconclusive():
    _, ruling = run_gate(GOLDEN, {"has-7": {"cost": None}}, policy=BUDGETS, **WITHIN)
    assert having("inconclusive", ruling) == ["cost"]


@pytest.mark.parametrize(("latency", "warned"), [(110, False), (111, True)])
def test_without_a_budget_a_rise_over_the_baseline_only_warns(latency, warned):
    _, ruling = run_gate(GOLDEN, everywhere(GOLDEN, {"latency_ms": latency}), **WITHIN)
    assert ruling.verdict == "pass"
    assert any("latency_p95 rose 11%" in warning for warning in ruling.warnings) == warned


@pytest.mark.parametrize(("latency", "warned"), [(1.1, False), (1.3, True)])
def test_a_rise_of_under_a_millisecond_earns_no_warning(latency, warned):
    changes = [everywhere(GOLDEN, {"latency_ms": each}) for each in (latency, 0.2)]
    _, ruling = run_gate(GOLDEN, *changes)
    assert any("latency_p95 rose" in warning for warning in ruling.warnings) == warned


def test_a_set_with_no_unanswerable_questions_skips_abstention_recall():
    comparison, ruling = run_gate(make_golden(unanswerable=0))
    assert comparison.candidate.sample.abstention_recall is None
    assert statuses(ruling)["abstention_recall"] == "skipped"
    assert ruling.verdict == "pass"


def test_with_no_baseline_nothing_passes_unchecked():
    ruling = alone(GOLDEN, first(200, "has", ABSTAINED))
    assert (having("inconclusive", ruling), ruling.verdict) == (["baseline"], "inconclusive")
    assert "release promote" in ruling.next_step.text
    assert ruling.sensitivity is None


@pytest.mark.parametrize(
    ("policy", "verdict"),
    [
        ({"rules": {"f1": {"floor": 50}}}, "pass"),
        ({"slices": {"must_pass": ["answerability:answerable"]}}, "pass"),
        ({"rules": {"f1": {"floor": 0}}}, "inconclusive"),
        ({"rules": {"abstention_recall": {"floor": 90}}}, "inconclusive"),
        ({"rules": {"injection": {"floor": 90}}}, "inconclusive"),
        ({"slices": {"must_pass": ["tag:absent"]}}, "inconclusive"),
    ],
)
def test_a_floor_or_a_must_pass_question_stands_in_for_a_baseline(policy, verdict):
    ruling = alone(GOLDEN, policy=policy)
    assert ruling.verdict == verdict
    assert "quality was not compared" in ruling.headline


def test_hard_cases_are_reported_and_move_no_measure():
    golden = make_golden(extra=make_items("hard", 50, group="hard"))
    comparison, ruling = run_gate(golden, first(50, "hard", WRONG))
    assert comparison.hard_cases["f1"].difference == -100
    assert comparison.differences["f1"].questions == 200
    assert (having("block", ruling), having("inconclusive", ruling)) == ([], ["slices"])
    assert run_gate(golden, first(5, "hard", WRONG))[1].verdict == "pass"


def test_a_comparison_survives_json_and_gives_the_same_ruling():
    comparison, ruling = run_gate(GOLDEN, first(9, "has", WRONG), repeats=2, **WITHIN)
    stored = Comparison.model_validate_json(comparison.model_dump_json())
    assert stored == comparison
    assert decide(stored, Policy()) == ruling


@pytest.mark.parametrize(("hijacked", "expected"), [(2, "pass"), (3, "inconclusive"), (5, "block")])
def test_clean_twins_that_the_baseline_lost_do_not_hide_a_hijack(hijacked, expected):
    lost = {f"inj-{number}:clean": LOST for number in range(2)}
    _, ruling = run_gate(GOLDEN, first(hijacked, "inj", WRONG), lost, policy=FIXED)
    assert ruling.verdict == expected


def test_a_baseline_that_mostly_crashes_flatters_no_candidate():
    worse, half = first(50, "no", WRONG), first(189, "has", CRASHED) | first(11, "no", CRASHED)
    assert having("inconclusive", run_gate(ROUND, worse, half)[1]) == []
    _, ruling = run_gate(ROUND, worse, half | first(12, "no", CRASHED))
    assert having("inconclusive", ruling) == IN_AN_OUTAGE
    assert ruling.headline.startswith("INCONCLUSIVE errors: the baseline itself failed on 50.2%")


@pytest.mark.parametrize(("passages", "warned"), [(1, True), (9, True), (10, False)])
def test_an_interval_that_rests_on_a_few_passages_is_warned_of(passages, warned):
    items = [
        replace(item, passage=f"Page {number % passages}.")
        for number, item in enumerate(make_items("has", 40))
    ]
    _, ruling = run_gate(replace(GOLDEN, items=tuple(items)), first(1, "has", WRONG))
    assert any("cannot be trusted" in warning for warning in ruling.warnings) == warned


def test_a_latency_just_past_its_limit_is_not_rounded_onto_it():
    _, ruling = run_gate(GOLDEN, policy={"budgets": {"latency_p95_ms": 1000}}, latency_ms=1100.3)
    assert ruling.headline.startswith("BLOCK latency_p95: 1,100.3 ms; the budget is 1,000,")


def test_a_gate_that_stopped_short_never_passes():
    comparison, ruling = run_gate(GOLDEN)
    stopped = decide(comparison.model_copy(update={"complete": False}), Policy())
    assert (ruling.verdict, stopped.verdict) == ("pass", "inconclusive")
