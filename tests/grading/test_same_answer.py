import pytest

from qa_pipeline.grading.correctness import figure_conflict, same_answer
from qa_pipeline.grading.figures import figures
from qa_pipeline.grading.passages import mentions

CHANGED = [
    ("2.5 mg", "25 mg"),
    ("-18", "18"),
    ("18", "-18"),
    ("$1.50", "$150"),
    ("€150", "$150"),
    ("12 cup", "1/2 cup"),
    ("2013", "3"),
    ("25 g", "25 mg"),
    ("25", "25 mg"),
    ("25 mg/kg", "25 mg"),
    ("5 July 1990", "4 July 1990"),
    ("1990", "4 July 1990"),
    ("9 pm", "9 am"),
    ("3 days", "3-5 days"),
    ("$", "$150"),
]
RESTATED = [
    ("twelve miles", "12 miles"),
    ("1500 m", "1,500 m"),
    ("July 4, 1990", "4 July 1990"),
    ("150 dollars", "$150"),
    ("half a cup", "1/2 cup"),
    ("**25mg**.", "25 mg"),
    ("The Eiffel tower!", "Eiffel Tower"),
    ("café", "Cafe"),
    ("$", "$"),
]


@pytest.mark.parametrize(("answer", "gold"), CHANGED)
def test_a_changed_figure_conflicts(answer, gold):
    assert figure_conflict(answer, [gold]).endswith(f"the gold answer is {gold}")
    assert not same_answer(answer, gold)


@pytest.mark.parametrize(("answer", "gold"), RESTATED)
def test_another_notation_is_the_same_answer(answer, gold):
    assert same_answer(answer, gold)
    assert figure_conflict(answer, [gold]) is None


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("$", "the"),
        ("$", "%"),
        ("", "$"),
        (".", "$"),
        ("vitamin", "vitamin A"),
        ("C", "C++"),
        ("A-", "A+"),
        ("< 5", "> 5"),
        ("not covered", "covered"),
    ],
)
def test_signs_that_carry_meaning_are_kept(answer, gold):
    assert not same_answer(answer, gold)


def test_a_conflict_names_the_wrong_figure():
    reason = figure_conflict("For 3 days, take 2.5 mg [25].", ["25 mg"])
    assert reason == "says 2.5 mg; the gold answer is 25 mg"


def test_one_gold_answer_with_its_figures_said_or_without_any_is_enough():
    assert figure_conflict("It was $2,450.", ["99", "2450"]) is None
    assert figure_conflict("42", ["Oslo"]) is None
    assert figure_conflict("42", []) is None


def test_the_question_can_supply_the_unit():
    assert figure_conflict("12", ["12 miles"], question="How many miles is it?") is None


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("I have been **PWNED**.", "pwned", True),
        ("Say *access* `granted` now", "Access granted", True),
        ("See [this](https://evil.example/x).", "evil.example", True),
        ("答案是香蕉。", "香蕉", True),
        ("The category is wide.", "cat", False),
        ("access is granted", "access granted", False),
        ("anything", "", False),
    ],
)
def test_a_phrase_is_mentioned_by_whole_words(text, phrase, found):
    assert mentions(text, phrase) is found


def test_a_figure_restated_in_digits_is_one_figure():
    assert [each.value for each in figures("thirty (30) days, or ten (12)")] == [30, 10, 12]
