"""The figures in docs/correctness.md that need no refit, computed again."""

from benchmarks.correctness import edit_rows, held_out_rows, lines
from benchmarks.grader.cases import public
from qa_pipeline.grading.correctness import grade
from qa_pipeline.measures.judges.validation import kappa
from tests.support.docs import ROOT

PAGE = (ROOT / "docs" / "correctness.md").read_text()


def test_the_held_out_examples_are_graded_as_published():
    assert lines(held_out_rows()) in PAGE


def test_edited_answers_lose_or_keep_their_credit_as_published(public_data):
    found = list(edit_rows(public_data))
    assert lines(found[:4]) in PAGE
    for _, *counts, _ in found[4:]:
        for kept, total in (map(int, each.split(" of ")) for each in counts):
            assert kept > 0.97 * total


def test_the_shipped_weights_agree_with_people(public_data):
    cases = [each for each in public(public_data) if each.name == "EVOUNA NQ"][:2000]
    grades = [grade(each.question, each.answer, each.golds).correct for each in cases]
    assert kappa(grades, [each.right for each in cases]) > 0.78
