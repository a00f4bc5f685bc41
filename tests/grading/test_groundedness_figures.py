"""The built-in check on public data, by the benchmark's method."""

import runpy
from pathlib import Path

import pytest

from qa_pipeline.grading.declines import is_decline

MARGIN = 5


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "groundedness.py"))


@pytest.mark.parametrize(
    ("name", "every", "answers"), [("CLAPNQ", 0.9, 0.87), ("MTRAG", 0.86, 0.89)]
)
def test_the_score_ranks_answers_as_people_do(benchmark, public_data, name, every, answers):
    rows = benchmark["rated"](public_data)[name]
    for own, least in ((rows, every), (benchmark["answers_only"](rows), answers)):
        assert benchmark["auc"]([benchmark["built_in"](row) for row in own], own) >= least


def test_harmless_edits_move_nothing_and_harmful_ones_fall_well_past_the_margin(
    benchmark, public_data
):
    effects = list(benchmark["edit_effects"](benchmark["references"](public_data)).values())
    assert all(abs(each) < 0.5 for each in effects[:3])
    assert all(each < -2 * MARGIN for each in effects[3:])


def test_only_a_prompt_that_ignores_its_sources_falls_past_the_margin(benchmark, public_data):
    *sound, ignoring = benchmark["northwind"](public_data).values()
    assert max(sound) - min(sound) < MARGIN < min(sound) - ignoring


def test_no_reference_answer_is_taken_for_a_decline(benchmark, public_data):
    assert not any(is_decline(row.answer) for row in benchmark["references"](public_data))
