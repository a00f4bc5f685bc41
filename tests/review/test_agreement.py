import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.measures.f1 import f1
from qa_pipeline.measures.judges.validation import Confusion, agreement, best_threshold, kappa
from qa_pipeline.review.labelled import labels_in_file

VERDICTS = [True] * 25 + [False] * 25
LABELS = [True] * 20 + [False] * 5 + [True] * 10 + [False] * 15


def nq301(public_data, name):
    with (public_data / "nq301" / f"NQ301_{name}.tsv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def kappa_of_words(first, second):
    both = [(a == "Yes", b == "Yes") for a, b in zip(first, second, strict=True) if a and b]
    return kappa(*zip(*both, strict=True))


def test_a_table_worked_by_hand():
    found = agreement(VERDICTS, LABELS, questions=[str(n) for n in range(50)])
    assert found.confusion == Confusion(
        true_accepts=20, false_accepts=5, false_rejects=10, true_rejects=15
    )
    assert (found.accuracy, found.kappa) == pytest.approx((70, 0.4))
    # Cohen's large-sample standard error for this table is 0.127.
    assert (found.low, found.high) == pytest.approx((0.15, 0.65), abs=0.02)


def test_more_answers_to_the_same_questions_do_not_narrow_the_interval():
    questions = [str(n) for n in range(50)]
    once = agreement(VERDICTS, LABELS, questions=questions)
    often = agreement(VERDICTS * 9, LABELS * 9, questions=questions * 9)
    assert (often.low, often.high) == pytest.approx((once.low, once.high))


@given(st.lists(st.booleans(), min_size=1), st.booleans())
def test_a_judge_that_always_says_one_thing_has_no_kappa(labels, verdict):
    assert kappa([verdict] * len(labels), labels) == 0


def test_the_best_threshold_separates_the_labels():
    assert best_threshold([0.1, 0.72, 0.78, 0.9], [False, False, True, True]) == 0.75
    assert best_threshold([0.0, 1.0], [False, True]) == 0.5


def test_gpt_4s_recorded_verdicts_reach_the_known_kappa(public_data):
    people, model = (
        [row["Acceptable?"] for row in nq301(public_data, name)] for name in ("human", "gpt-4")
    )
    assert round(kappa_of_words(people, model), 3) == 0.695


def test_the_two_annotators_reach_the_known_kappa(public_data):
    rows = nq301(public_data, "human")
    first, second = ([row[f"annotator{n}"] for row in rows] for n in (1, 2))
    assert round(kappa_of_words(first, second), 3) == 0.735


def test_any_shared_token_reaches_the_known_kappa(public_data):
    rows = [
        (f1(c.answer, c.gold_answers), y) for c, y in labels_in_file(public_data / "nq301").rows
    ]
    inexact = [(score > 0, label) for score, label in rows if score < 1]
    assert round(kappa(*zip(*inexact, strict=True)), 2) == 0.46
