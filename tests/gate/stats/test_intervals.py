import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from qa_pipeline.gate.stats.intervals import bootstrap_interval, estimate, holm, sign_test
from qa_pipeline.gate.stats.sizes import critical_value, detectable_drop, growing_sizes


def bootstrap(differences, clusters, resamples=10_000):
    return bootstrap_interval(differences, clusters, tail=0.025, resamples=resamples, seed=0)


def score_interval(differences, clusters):
    low, high = estimate(differences, clusters).interval(1.96)
    return low[0], high[0]


@pytest.mark.parametrize("decimals", [0, 6], ids=["few values", "all distinct"])
def test_the_bootstrap_agrees_with_scipy_on_unclustered_data(decimals):
    sample = np.random.default_rng(0).uniform(-1, 0.8, 400).round(decimals)
    theirs = stats.bootstrap((sample,), np.mean, n_resamples=10_000, method="percentile", rng=1)
    assert bootstrap(sample, np.arange(400)) == pytest.approx(
        tuple(theirs.confidence_interval), abs=0.1 * theirs.standard_error
    )


def test_the_bootstrap_does_not_depend_on_the_order_of_questions():
    random = np.random.default_rng(0)
    sample, clusters, order = random.random(90), np.arange(90) // 3, random.permutation(90)
    assert bootstrap(sample, clusters) == bootstrap(sample[order], 40 - clusters[order])


@pytest.mark.parametrize(
    "interval", [lambda *sample: bootstrap(*sample, 500), score_interval], ids=["boot", "score"]
)
def test_intervals_cover_the_truth_when_passages_move_together(interval):
    random, clusters = np.random.default_rng(0), np.arange(400) // 4
    covered = 0
    for _ in range(1000):
        own, shared = random.choice([-1.0, 0, 1], size=(2, 400), p=[0.12, 0.8, 0.08])
        low, high = interval(np.where(random.random(400) < 0.7, shared[clusters], own), clusters)
        covered += low <= -0.04 <= high
    assert 930 <= covered <= 970


def test_the_score_interval_matches_a_numerical_fit_of_the_paired_proportions():
    losses, gains, count = 9, 2, 60

    def statistic(shift):
        def misfit(lost):
            chances = [lost, lost + shift, 1 - 2 * lost - shift]
            return -np.dot([losses, gains, count - losses - gains], np.log(chances))

        bounds = (max(-shift, 0), (1 - shift) / 2)
        lost = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-10}).x
        return (gains - losses - count * shift) / np.sqrt(count * (2 * lost + shift - shift**2))

    sample = np.repeat([-1.0, 1, 0], [losses, gains, count - losses - gains])
    low, high = score_interval(sample, np.arange(count))
    assert (statistic(low), statistic(high)) == pytest.approx((1.96, -1.96), abs=1e-4)


@given(st.lists(st.tuples(st.floats(-1, 1), st.integers(0, 5)), min_size=1, max_size=40))
def test_a_score_interval_holds_its_estimate_and_is_never_a_point(rows):
    differences, clusters = map(np.array, zip(*rows, strict=True))
    low, high = score_interval(differences, clusters)
    assert -1 - 1e-12 <= low <= differences.mean() + 1e-12
    assert differences.mean() - 1e-12 <= high <= 1 + 1e-12
    assert high - low > 0.05


def test_the_sign_test_is_the_exact_binomial_one():
    exact = stats.binomtest(2, 11, alternative="less").pvalue
    assert sign_test(worse=9, better=2) == pytest.approx(exact)
    assert sign_test(worse=0, better=0) == 1


def test_holm_steps_down_and_stops_at_the_first_failure():
    assert holm(np.array([0.04, 0.016, 0.012, 0.03]), level=0.05).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(("looks", "published"), [(1, 1.960), (2, 2.178), (5, 2.413), (10, 2.555)])
def test_equally_spaced_looks_give_pococks_constants(looks, published):
    sizes = tuple(range(100, 100 * looks + 1, 100))
    assert critical_value(sizes, tail=0.025) == pytest.approx(published, abs=0.001)


def test_growing_looks_together_miss_the_truth_one_time_in_twenty():
    sizes = np.array([25, *growing_sizes(25, 5900, growth=2)])
    steps = np.random.default_rng(0).normal(size=(100_000, len(sizes)))
    walks = np.cumsum(steps * np.sqrt(np.diff(sizes, prepend=0)), axis=1) / np.sqrt(sizes)
    missed = np.abs(walks).max(axis=1) > critical_value(tuple(sizes.tolist()), tail=0.025)
    assert missed.mean() == pytest.approx(0.05, abs=0.002)


def test_a_last_tiny_step_is_merged_into_the_one_before():
    assert growing_sizes(100, 410, growth=2) == [200, 410]
    assert growing_sizes(100, 100, growth=2) == []


@pytest.mark.parametrize("errors", [1.96, 0.0])
def test_the_detectable_drop_is_blocked_four_times_out_of_five(errors):
    drop = detectable_drop(0.16, 200, margin=0.03, critical_value=errors, power=0.8)
    samples = np.random.default_rng(0).normal(drop, 0.4, size=(5000, 200))
    needed = np.maximum(0.03, errors * samples.std(axis=1) / np.sqrt(200))
    assert (samples.mean(axis=1) > needed).mean() == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("count", [3, 12, 34, 70, 200])
def test_few_questions_do_catch_the_drop_that_they_claim_to(count):
    drop = detectable_drop(0, count, margin=0.03, critical_value=0, power=0.8)
    turned_wrong = np.random.default_rng(0).binomial(count, drop, 20_000)
    assert 0.79 < np.mean(turned_wrong / count > 0.03) < 0.9
