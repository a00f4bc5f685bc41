import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.analysis.calibrate import CONFIDENCE_STEPS, Guess, Thresholds, sweep
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Item
from qa_pipeline.measures.f1 import f1

DEFAULT = Thresholds(null_threshold=0, confidence_threshold=0)


def guess(number, passage, *, gold, answer="red boat", **scores):
    answers = (gold,) if gold else ()
    item = Item(id=f"{passage}-{number}", passage=passage, question="Which?", answers=answers)
    return Guess(item=item, answer=answer, **scores)


def on_both_halves(*cases):
    """The same cases on two passages, so that either may be the one held out."""
    return [guess(n, passage, **case) for passage in "ab" for n, case in enumerate(cases)]


def noisy_reader(seed, size=60):
    rng = random.Random(seed)
    guesses = []
    for number in range(size):
        gold = rng.choice([None, None, "red boat", "red boat shed", "ferry"])
        null_score = round(rng.gauss(-1 if gold else 1, 2), 1)
        scores = {"null_score": null_score, "confidence": rng.random()}
        guesses.append(guess(number, f"passage {number % 12}", gold=gold, **scores))
    return guesses


def plain_f1(guesses, null_threshold, confidence_threshold):
    def kept(found):
        return found.null_score <= null_threshold and found.confidence >= confidence_threshold

    scores = [f1(g.answer if kept(g) else None, g.item.answers) for g in guesses]
    return 100 * sum(scores) / len(scores)


def test_the_best_null_threshold_is_a_short_number_between_the_two_kinds():
    guesses = on_both_halves(
        {"gold": "red boat", "null_score": 2.2171}, {"gold": None, "null_score": 3.9043}
    )
    found = sweep(guesses, current=Thresholds(null_threshold=0))
    assert found.best_f1.tuning.thresholds == Thresholds(null_threshold=3)
    assert (found.current.held_out.f1, found.best_f1.held_out.f1) == (50, 100)
    assert (found.current.held_out.answered, found.best_f1.held_out.answered) == (0, 50)
    assert list(found.curves) == ["null_threshold"]


def test_the_confidence_threshold_separates_what_null_scores_cannot():
    guesses = on_both_halves(
        {"gold": "red boat", "null_score": -1, "confidence": 0.9},
        {"gold": None, "null_score": -2, "confidence": 0.32},
    )
    best = sweep(guesses, current=DEFAULT).best_f1.held_out
    assert best.thresholds.confidence_threshold == 0.35
    assert best.f1 == 100


@given(st.integers(0, 1000))
def test_the_chosen_point_is_the_best_that_trying_every_pair_finds(seed):
    half = noisy_reader(seed, size=12)
    guesses = [g._replace(item=replace(g.item, passage=p)) for p in "ab" for g in half]
    nulls = [-99, *(found.null_score for found in half)]
    most = max(plain_f1(half, null, step) for null in nulls for step in CONFIDENCE_STEPS)
    best = sweep(guesses, current=DEFAULT).best_f1.tuning
    assert best.f1 == pytest.approx(most)
    assert plain_f1(half, **best.thresholds.model_dump()) == pytest.approx(most)


def test_every_point_of_both_curves_is_what_its_thresholds_give():
    guesses = noisy_reader(1)
    found = sweep(guesses, current=DEFAULT)
    for point in (point for curve in found.curves.values() for point in curve):
        assert point.f1 == pytest.approx(plain_f1(guesses, **point.thresholds.model_dump()))
    first, *_, last = found.curves["null_threshold"]
    assert (first.answered, last.answered) == (0, 100)


def test_held_out_labels_play_no_part_in_the_choice():
    # The passages disagree: answering is right on one and wrong on the other.
    guesses = [
        guess(1, "a", gold="red boat", null_score=1),
        guess(2, "a", gold="red boat", null_score=2),
        guess(1, "b", gold=None, null_score=1),
        guess(2, "b", gold=None, null_score=2),
    ]
    found = sweep(guesses, current=Thresholds(null_threshold=1.5))
    assert (found.best_f1.tuning.f1, found.best_f1.held_out.f1) == (100, 0)


def test_no_passage_is_in_both_halves():
    found = sweep(noisy_reader(2), current=DEFAULT)
    assert (found.current.tuning.questions, found.current.held_out.questions) == (30, 30)


def test_dearer_wrong_answers_make_the_cheapest_point_answer_less():
    guesses = noisy_reader(3, size=600)
    free, usual, dear = (
        sweep(guesses, current=DEFAULT, wrong_answer_cost=cost).cheapest.tuning
        for cost in (0, 1, 20)
    )
    assert free.cost == 0
    assert free.answered > usual.answered > dear.answered


def test_cost_counts_wrong_answers_and_missed_answers_but_not_right_abstentions():
    guesses = on_both_halves(
        {"gold": "red boat", "null_score": -1},
        {"gold": "ferry", "null_score": -1},
        {"gold": None, "null_score": -1},
        {"gold": "red boat", "null_score": 1},
        {"gold": None, "null_score": 1},
    )
    figures = sweep(guesses, current=DEFAULT, wrong_answer_cost=10).current.held_out
    assert (figures.wrong, figures.cost) == (40, pytest.approx((2 * 10 + 1) / 5))


def test_a_score_exactly_at_its_threshold_is_answered():
    guesses = on_both_halves(
        {"gold": "red boat", "null_score": 0, "confidence": 0.5},
        {"gold": None, "null_score": 1, "confidence": 0.5},
    )
    at = Thresholds(null_threshold=0, confidence_threshold=0.5)
    assert sweep(guesses, current=at).current.held_out.f1 == 100


def test_thresholds_that_nothing_beats_are_kept():
    guesses = on_both_halves(
        {"gold": "red boat", "null_score": -1}, {"gold": None, "null_score": 9}
    )
    assert sweep(guesses, current=DEFAULT).best_f1.tuning.thresholds == DEFAULT


def test_a_failed_request_scores_nothing_at_any_threshold_even_when_unanswerable():
    guesses = on_both_halves(
        {"gold": "red boat", "null_score": -1},
        {"gold": "red boat", "null_score": 1},
        {"gold": None, "answer": None, "failed": True},
    )
    assert {
        point.no_answer_f1 for point in sweep(guesses, current=DEFAULT).curves["null_threshold"]
    } == {0}


def test_a_set_without_unanswerable_questions_has_no_figure_for_them():
    guesses = on_both_halves({"gold": "boat", "null_score": -1}, {"gold": "boat", "null_score": 1})
    assert sweep(guesses, current=DEFAULT).best_f1.held_out.no_answer_f1 is None


@pytest.mark.parametrize("null_score", [None, 0.0])
def test_absent_or_constant_null_scores_give_no_sweep(null_score):
    assert sweep(on_both_halves({"gold": None, "null_score": null_score}), current=DEFAULT) is None


def test_one_passage_cannot_be_split():
    guesses = [guess(number, "a", gold=None, null_score=number) for number in range(4)]
    with pytest.raises(QAPipelineError, match="only one"):
        sweep(guesses, current=DEFAULT)
