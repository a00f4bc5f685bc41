"""The figures in docs/correctness.md, computed again from the public data."""

import re

import pytest

from benchmarks.correctness import credited_after_edits, grade_evouna
from tests.support.docs import ROOT

PAGE = (ROOT / "docs" / "correctness.md").read_text()


def published(row):
    cells = re.search(rf"^\| {row} \|(.*)$", PAGE, re.MULTILINE)[1]
    return [float(each) for each in re.findall(r"-?[\d.]+", cells)]


@pytest.fixture(scope="module")
def evouna(public_data):
    return [grade_evouna(public_data, name) for name in ("nq", "tq")]


def test_agreement_and_bias_are_as_published(evouna):
    for graded in (each.part("held-out") for each in evouna):
        questions, kappa, low, high, *bias = published(graded.name)
        found = graded.agreement()
        assert len(graded.grades) == questions
        assert [found.kappa, found.low, found.high] == pytest.approx([kappa, low, high], abs=0.003)
        assert list(graded.bias()) == pytest.approx(bias, abs=0.3)


@pytest.mark.parametrize("part", ["held-out", "all"])
def test_the_verdicts_on_pairs_of_systems_are_as_published(evouna, part):
    right = [verdict[-1] for each in evouna for verdict in each.part(part).verdicts()]
    assert f"on {sum(right)} of {len(right)} " in PAGE


def test_edited_references_lose_or_keep_their_credit_as_published(public_data):
    for edit, counts in credited_after_edits(public_data, "held-out").items():
        assert list(counts) == published(edit)
