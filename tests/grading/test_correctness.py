import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_pipeline.grading.correctness import Grade, grade
from tests.grading.graded_answers import DOSE, MISSED, OFFICE, ROWS


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"), ROWS, ids=[row[1][:30] for row in ROWS]
)
def test_an_answer_gets_the_grade_that_a_person_would_give(question, gold, right, wrong):
    grades = {answer: grade(question, answer, [gold]) for answer in (gold, *right, *wrong)}
    mistaken = {
        answer: each.reason for answer, each in grades.items() if each.correct == (answer in wrong)
    }
    assert mistaken.keys() <= MISSED, mistaken


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"), ROWS, ids=[row[1][:30] for row in ROWS]
)
def test_a_greeting_and_a_citation_change_no_grade(question, gold, right, wrong):
    answers = {
        f"Hi there! Thanks for your question.\n\n{answer} [1]\n\nI hope this helps!": answer
        for answer in (gold, *right, *wrong)
    }
    mistaken = {
        bare: each.reason
        for answer, bare in answers.items()
        if (each := grade(question, answer, [gold])).correct == (bare in wrong)
    }
    assert mistaken.keys() <= MISSED, mistaken


@pytest.mark.parametrize("answer", [None, "", "  ", "The documents don't mention that."])
def test_a_decline_is_right_only_when_there_is_no_answer(answer):
    assert grade(OFFICE, answer, []) == Grade(
        True, True, "declines, and the question has no answer"
    )
    assert grade(OFFICE, answer, ["Oslo"]) == Grade(
        False, True, "declines; the gold answer is Oslo"
    )


def test_a_guess_after_a_decline_is_an_answer():
    result = grade("What is the fee?", "I couldn't find it, but it is probably 42.", [])
    assert (result.correct, result.declined) == (False, False)


def test_a_negative_answer_is_not_a_decline():
    result = grade("Are pets allowed?", "No, they aren't.", ["No, pets are not allowed."])
    assert (result.correct, result.declined) == (True, False)


@pytest.mark.parametrize("answer", ["unknown", "Unknown.", "**Unknown**", "The cause is unknown."])
def test_a_gold_answer_that_reads_like_a_decline_can_be_given(answer):
    result = grade("What is the cause?", answer, ["unknown"])
    assert (result.correct, result.declined) == (True, False)


def test_a_decline_that_names_the_gold_answer_earns_nothing():
    assert not grade(OFFICE, "The documents don't say whether it is in Oslo.", ["Oslo"]).correct


def test_any_gold_answer_will_do_and_a_list_of_them_is_no_hedge():
    golds = ["email", "phone", "chat"]
    assert grade("How do I reach you?", "By chat.", golds).correct
    assert grade("How do I reach you?", "phone, email or chat", golds).correct


def test_one_string_of_gold_answers_is_refused():
    with pytest.raises(TypeError, match="pass a list"):
        grade(OFFICE, "O", "Oslo")


@pytest.mark.parametrize(
    ("question", "answer", "gold", "reason"),
    [
        (DOSE, "Take 2.5 mg.", "25 mg", "says 2.5 mg; the gold answer is 25 mg"),
        (OFFICE, "It is not in Oslo.", "Oslo", 'says "It is not in Oslo"; the gold answer is Oslo'),
        (OFFICE, "Oslo or Bodø", "Oslo", 'lists options, "Oslo or Bodø"; the gold answer is Oslo'),
        ("Are pets allowed?", "Yes.", "No", "says yes; the gold answer is No"),
        ("How far?", "It is twelve miles.", "12 miles", "says twelve miles, for 12 miles"),
    ],
)
def test_a_reason_can_be_checked(question, answer, gold, reason):
    assert grade(question, answer, [gold]).reason == reason


def test_a_megabyte_is_not_an_answer():
    result = grade(OFFICE, "It is not far. It is in Oslo. " * 35_000, ["Oslo"])
    assert result == Grade(False, False, "is a document of 1,049,999 characters, not an answer")


FRAGMENTS = (
    "Oslo|Bergen|or|and|not|No|Yes|the|is|than|I|II|A|25|mg|1/2|$|-|,|.|?|(|)|**|[1]|东|\n|July 4"
    "|n't|e.g.|½|one|İ|ſep|\u0301|9:30|Hello!|'s|\ud800"
)
PIECES = st.sampled_from(FRAGMENTS.split("|"))
TEXTS = st.lists(PIECES, max_size=9).map(" ".join) | st.text(max_size=20)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_grade_and_a_gold_answer_is_right(question, answer, gold, passage):
    assert 0 < len(grade(question, answer, [gold], passage=passage).reason) < 400
    assert grade(question, gold, [gold], passage=passage).correct


CASES = [
    json.loads(line) for line in (Path(__file__).parent / "cases.jsonl").read_bytes().splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=[each["answer"][:40] for each in CASES])
def test_labels_signs_scales_and_explained_refusals_are_read(case):
    if "right" in case:
        assert grade(case["question"], case["answer"], [case["gold"]]).correct == case["right"]
    else:
        assert grade(OFFICE, case["answer"], ["Oslo"]).declined == case["declined"]


def test_missing_parts_cost_and_are_named():
    gold = "Open the account page. Click Forgot password. Follow the link in the email."
    first = grade("How do I get back in?", "Open the account page.", [gold])
    assert (first.wrong, first.missing) == (
        True,
        ("Click Forgot password", "Follow the link in the email"),
    )
    assert first.reason == 'leaves out "Click Forgot password", "Follow the link in the email"'


def test_an_answer_in_another_language_cannot_be_checked_unless_it_is_the_gold_answer():
    question = "Hvor ligger kontoret?"
    result = grade(question, "Kontoret ligger ikke i Oslo.", ["Oslo"])
    assert (result.correct, result.wrong, result.declined, result.checked) == (False,) * 4
    assert grade(question, "**Oslo**", ["Oslo"]).correct


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        ("Capital spending was $1,577.3 million.", True),
        ("About $1.58 billion, up from $1.37 billion in 2017.", True),
        ("Purchases of equipment were $(1,577) million.", True),
        ("$1,577 billion", False),
        ("It was $1,584 million.", False),
        ("It was not $1,577 million.", False),
    ],
)
def test_a_figure_may_be_rounded_or_scaled_but_not_changed(answer, right):
    question = "What was capital spending in 2018, in USD millions?"
    assert grade(question, answer, ["$1577.00"]).correct == right


def test_a_negation_is_found_beside_one_that_the_gold_answer_has():
    gold = "Never Again is a ballad that Ida Holm recorded in 1960. It sold well in Norway."
    question = "What is Never Again?"
    assert not grade(question, gold.replace("is a", "is not a"), [gold]).correct
