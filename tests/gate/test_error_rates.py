"""The error-rate benchmark, small and seeded. Its bounds allow for the few gates that it runs."""

import numpy as np
import pytest

from benchmarks.error_rates import SCENARIOS, Population, simulate
from qa_pipeline.gate.policy import Policy
from tests.support.scores import make_items

GATES = 12


@pytest.fixture(scope="module")
def population():
    """Two systems that disagree on 15% of the questions, and by 5 points on answerable ones."""
    items = make_items("has", 6000) + make_items("no", 6000, answerable=False)
    strong, weak = {}, {}
    for item, luck in zip(items, np.random.default_rng(0).random(len(items)), strict=True):
        right, split = ("Maren Oduya", 0.1) if item.answerable else ("", 0.075)
        weak[item.id] = "a paper hat" if luck < split else right
        strong[item.id] = "a paper hat" if split <= luck < 0.15 else right
    return Population(items, strong, weak)


def sequential(population, scenario):
    policy = Policy(policy="sequential")
    return simulate(population, SCENARIOS[scenario], policy, gates=GATES, seed=0)


def test_an_equally_good_model_mostly_passes(population):
    shares, _ = sequential(population, "equally good, different model")
    assert shares["block"] < 10
    assert shares["pass"] >= 75


def test_a_close_release_passes_on_few_questions(population):
    shares, questions = sequential(population, "equally good, a fifth as many answers changed")
    assert shares["pass"] > 90
    assert questions <= 1600


@pytest.mark.parametrize(
    "scenario", ["F1 worse by exactly the margin", "F1 worse by the margin, with no gains"]
)
def test_a_drop_of_exactly_the_margin_seldom_passes(population, scenario):
    assert sequential(population, scenario)[0]["pass"] < 10


def test_a_drop_of_five_points_is_blocked_where_the_fixed_policy_often_misses_it(population):
    shares, questions = sequential(population, "bert to nlnet")
    assert shares["block"] == 100
    assert questions <= 2000
    fixed, _ = simulate(population, SCENARIOS["bert to nlnet"], Policy(), gates=30, seed=0)
    assert fixed["pass"] >= 15


def test_a_collapse_in_abstention_is_blocked_at_once(population):
    shares, questions = sequential(population, "abstention recall down 50 points")
    assert shares["block"] == 100
    assert questions <= 100
