import math
from dataclasses import replace

import numpy as np
import pytest
import yaml

from benchmarks.power import Simulator
from qa_pipeline.analysis.power import size_gate
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.stats.intervals import estimate
from qa_pipeline.gate.stats.sizes import questions_to_pass
from tests.support.scores import LOST, WRONG, first, make_golden, run_gate

GOLDEN = make_golden()


@pytest.fixture(scope="module")
def comparison():
    return run_gate(GOLDEN, first(16, "has", WRONG), first(16, "has", WRONG, start=16))[0]


def test_the_drop_that_a_gate_could_see_needs_the_questions_that_it_had(comparison):
    seen = comparison.differences["f1"].detectable_drop
    assert size_gate(comparison, Policy(), drop=seen).needs[0].questions_to_block in (200, 201)


def test_the_size_matches_the_textbook_formula(comparison):
    need = size_gate(comparison, Policy(), drop=4).needs[0]
    assert need.questions_to_block == pytest.approx(0.16 * ((1.96 + 0.8416) / 0.04) ** 2, abs=1)
    assert need.questions_to_pass == pytest.approx(0.16 * ((1.75 + 0.8416) / 0.05) ** 2, rel=0.05)


def test_a_drop_within_the_margin_is_sized_for_a_lower_margin(comparison):
    need = size_gate(comparison, Policy(), drop=2).needs[0]
    assert (need.margin, need.margin_to_block) == (2, 1)


def test_the_lines_to_paste_clear_the_noise_warnings_and_keep_other_settings():
    flips = {
        (name, 2): reply | {"latency_ms": 108} for name, reply in first(60, "no", WRONG).items()
    }
    settings = {"rules": {"injection": {"floor": 80}}, "budgets": {"latency_p95_ms": 100}}
    options = {"repeats": 2, "latency_ms": 90}
    comparison, ruling = run_gate(GOLDEN, flips, flips, policy=settings, **options)
    sizing = size_gate(comparison, Policy(**settings), drop=5)
    assert sizing.raised == ("wrong_answers", "abstention_recall", "latency_p95")
    assert len(ruling.warnings) == 3
    pasted = yaml.safe_load(sizing.policy_lines)
    assert pasted["rules"]["injection"]["floor"] == 80
    assert pasted["rules"]["f1"]["margin"] == 2
    assert run_gate(GOLDEN, flips, flips, policy=pasted, **options)[1].warnings == ()


@pytest.mark.parametrize("drop", [0, -1, 100, float("nan")])
def test_an_impossible_drop_is_refused(comparison, drop):
    with pytest.raises(QAPipelineError, match="above 0 and below 100"):
        size_gate(comparison, Policy(), drop=drop)


def test_a_gate_without_a_baseline_is_refused(comparison):
    with pytest.raises(QAPipelineError, match="no baseline"):
        size_gate(comparison.model_copy(update={"baseline": None}), Policy(), drop=5)


def test_questions_that_share_passages_are_sized_as_the_gate_counts_them():
    items = [replace(item, passage=f"Page {n // 5}.") for n, item in enumerate(GOLDEN.items[:200])]
    sides = first(15, "has", WRONG), first(15, "has", WRONG, start=15)
    comparison, _ = run_gate(replace(GOLDEN, items=tuple(items)), *sides)
    seen = comparison.differences["f1"].detectable_drop
    need = size_gate(comparison, Policy(), drop=seen).needs[0]
    assert need.questions_to_block in (200, 201)
    apart = size_gate(run_gate(GOLDEN, *sides)[0], Policy(), drop=seen).needs[0]
    assert need.questions_to_pass >= 5 * (apart.questions_to_pass - 1)


def test_an_outage_is_not_taken_for_noise_that_needs_wider_margins():
    lost = {(name, 2): reply for name, reply in first(60, "no", LOST).items()}
    with pytest.raises(QAPipelineError, match="failed in transport"):
        size_gate(run_gate(GOLDEN, lost, repeats=2)[0], Policy(), drop=5)


@pytest.mark.parametrize(
    ("measure", "drop"), [("abstention_recall", 0.15), ("abstention_recall", 0.5), ("f1", 0.5)]
)
def test_a_small_count_blocks_as_often_as_it_is_said_to(measure, drop):
    simulator = Simulator(measure, size=200)
    count = simulator.need(0, drop).questions_to_block
    assert 79 < simulator.blocked(count, 0, drop, gates=4000, seed=0) < 95


def test_a_count_for_releases_that_seldom_differ_passes_as_often_as_it_is_said_to():
    count = math.ceil(questions_to_pass(0.01, margin=0.03, critical_value=2, power=0.8))
    draws = np.random.default_rng(0).choice([-1.0, 1, 0], (3000, count), p=[0.005, 0.005, 0.99])
    gates, questions = np.indices(draws.shape)
    low, _ = estimate(draws.ravel(), questions.ravel(), gates.ravel()).interval(2)
    assert 0.79 < np.mean(low >= -0.03) < 0.9
