import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.verdict import decide
from tests.support.scores import LOST, WRONG, first, make_golden, make_items, make_scores

GOLDEN = make_golden(answerable=100, unanswerable=0, fixtures=0)


def scores(changes=None):
    """Every optional check passes exactly where the answer is right."""
    table = make_scores(GOLDEN.items, changes)
    return table.assign(check_quote=table["f1"], judged_accuracy=table["f1"], accepted=0, kappa=0.7)


def status(name, rules, candidate, baseline=None):
    policy = Policy(rules=rules)
    design = plan_rounds(policy, GOLDEN)
    comparison = compare(scores(candidate), scores(baseline), policy=policy, design=design)
    return next(rule.status for rule in decide(comparison, policy).rules if rule.name == name)


@pytest.mark.parametrize(("wrong", "expected"), [(20, "pass"), (21, "block")])
def test_judged_accuracy_passes_exactly_at_its_margin(wrong, expected):
    rules = {"judged_accuracy": {"margin": 20}}
    assert status("judged_accuracy", rules, first(wrong, "has", WRONG)) == expected


def test_a_fall_in_judged_accuracy_that_may_be_chance_is_inconclusive():
    worse, better = first(13, "has", WRONG), first(10, "has", WRONG, start=50)
    rules = {"judged_accuracy": {"margin": 0}}
    assert status("judged_accuracy", rules, worse, better) == "inconclusive"


@pytest.mark.parametrize(("reply", "expected"), [(LOST, "inconclusive"), (WRONG, "block")])
def test_a_lost_request_fails_a_check_but_cannot_block(reply, expected):
    assert status("check_quote", {"checks": {"quote": 100}}, first(1, "has", reply)) == expected


def test_a_changed_answer_that_the_judge_failed_on_holds_up_a_blocking_slice():
    blocking = {"answer_type:text": {"measure": "judged_accuracy"}}
    policy = Policy(judge={}, slices={"blocking": blocking})
    candidate = scores({"has-0": WRONG}).assign(judged_accuracy_status="scored")
    candidate.loc[0, ["judged_accuracy", "judged_accuracy_status"]] = float("nan"), "error"
    comparison = compare(candidate, scores(), policy=policy, design=plan_rounds(policy, GOLDEN))
    assert (
        "slice:answer_type:text" in decide(comparison, policy).headline.partition(" not judged")[0]
    )


def test_a_judge_is_part_of_the_policys_version_but_its_price_is_not():
    price = {"input_per_million": 1, "output_per_million": 1}
    versions = [Policy(judge=keys).version for keys in (None, {}, {"threshold": 0.7})]
    assert len(set(versions)) == 3
    assert Policy(judge={"price": price}).version == versions[1]


def test_a_set_with_nothing_to_score_is_refused():
    golden = GoldenSet(name="set", version="0", items=make_items("has", 3, tags=("unscored",)))
    with pytest.raises(QAPipelineError, match='tagged "unscored"'):
        plan_rounds(Policy(), golden)
