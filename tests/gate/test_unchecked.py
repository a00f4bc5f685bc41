"""A changed answer that nobody could check never earns a pass. The texts are model-written."""

from dataclasses import replace

import pytest

from tests.support.applications import gate, questions, reply, rule

FOREIGN = "Szafka w tym magazynie nie otwiera się żadnym kodem, ponieważ została już usunięta."


def with_critical(count, critical):
    items = questions(count)
    return [replace(item, tags=("critical",)) for item in items[:critical]] + items[critical:]


def first_reply(**fields):
    return lambda item: reply(item) | fields if item.id == "0" else reply(item)


def test_a_must_pass_answer_that_cannot_be_graded_is_in_doubt():
    policy = {"slices": {"must_pass": ["tag:critical"]}}
    first, *others = with_critical(200, 2)
    items = [replace(first, answers=("the brass key",)), *others]
    sides = first_reply(answer=FOREIGN), first_reply(answer="The brass key opens it.")
    comparison, ruling = gate(items, *sides, policy=policy)
    assert comparison.must_pass[0].ungraded == ("0",)
    assert ruling.headline.startswith("INCONCLUSIVE must_pass:tag:critical: ")


@pytest.mark.parametrize("critical", [1, 5])
@pytest.mark.parametrize(
    ("measure", "fields"),
    [(None, {"answer": FOREIGN}), ("groundedness", {"retrieved": None})],
    ids=["language", "sources"],
)
def test_a_blocking_slice_cannot_hide_a_fall_in_what_it_cannot_check(critical, measure, fields):
    items = with_critical(200, critical)
    policy = {"slices": {"blocking": {"tag:critical": {"margin": 5, "measure": measure}}}}
    assert gate(items, reply, policy=policy)[1].verdict == "pass"
    ruling = gate(items, first_reply(**fields), policy=policy)[1]
    assert ruling.headline.startswith("INCONCLUSIVE slice:tag:critical: ")


@pytest.mark.parametrize(("count", "status"), [(60, "inconclusive"), (200, "pass")])
def test_an_answer_that_cannot_be_graded_does_no_better_than_a_wrong_one(count, status):
    wrong = reply(questions(1)[0], code=11)["answer"]
    for answer in (wrong, FOREIGN):
        ruling = gate(questions(count), first_reply(answer=answer))[1]
        assert rule(ruling, "correctness").status == status
        doubted = [each.item_id for each in ruling.in_doubt if each.rule == "correctness"]
        assert doubted == ["0"] * (status != "pass")


def test_a_candidate_cannot_choose_a_rule_that_is_off_by_answering_in_sentences():
    def span(item):
        return {"outcome": "answered", "answer": item.answers[0]}

    def wordy_and_wrong(item):
        return {"outcome": "answered", "answer": "That locker was taken away some years ago."}

    policy = {"rules": {"correctness": "off", "wrong_answers": "off"}}
    ruling = gate(questions(60), wordy_and_wrong, span, policy=policy)[1]
    assert ruling.headline.startswith("BLOCK f1: ")
