"""Intervals and tests for scores, and for paired differences between -1 and 1.

`Estimates` is Tango's interval for paired proportions, on a sample size that is discounted for
clustering. It judges each hypothetical difference by the spread that this difference would itself
cause, so it keeps its width when few answers differ, or none.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtr, ndtri, stdtrit

Numbers = NDArray[np.float64]
Codes = NDArray[np.intp]

_BISECTIONS = 30
_NO_SPREAD = 1e-9
_DRAWS_AT_ONCE = 500_000
# A multinomial draw costs about this many index draws for each of its categories.
_MULTINOMIAL_COST = 8


class Estimates(NamedTuple):
    """Each array has one entry for each group of differences."""

    mean: Numbers
    variance: Numbers
    # How many independent questions the group is worth.
    effective_count: Numbers

    @property
    def standard_error(self) -> Numbers:
        return np.sqrt(self.variance / self.effective_count)

    def variance_if(self, difference: Numbers | float) -> Numbers:
        """The likeliest variance of one question's difference, were this the true mean."""
        changed = np.maximum(self.variance + self.mean**2, np.abs(self.mean))
        linear = (2 - self.mean) * difference - changed
        constant = (changed - self.mean) / 2 * difference * (1 - difference)
        losses = (np.sqrt(np.maximum(linear**2 + 8 * constant, 0)) - linear) / 4
        return np.asarray(np.maximum(2 * losses + difference * (1 - difference), 0))

    def interval(self, *critical_values: float | Numbers) -> tuple[Numbers, Numbers]:
        """Takes one critical value for both ends, or the low end's and then the high end's."""
        inside = np.stack([self.mean, self.mean])
        outside = np.ones_like(inside) * [[-1], [1]]
        reach = np.array([np.square(each) / self.effective_count for each in critical_values])
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            plausible = (middle - self.mean) ** 2 <= reach * self.variance_if(middle)
            inside = np.where(plausible, middle, inside)
            outside = np.where(plausible, outside, middle)
        return inside[0], inside[1]

    def p_worse(self) -> Numbers:
        """The one-sided p-value for a true difference below zero."""
        error = np.sqrt(self.variance_if(0.0) / self.effective_count)
        return np.where(error > 0, ndtr(self.mean / np.where(error > 0, error, 1)), 1.0)


def estimate(differences: Numbers, clusters: Codes, groups: Codes | None = None) -> Estimates:
    """Summarise each group. Groups are numbered from 0, and none is empty."""
    if groups is None:
        groups = np.zeros(len(differences), dtype=np.intp)
    count = np.bincount(groups)
    mean = np.bincount(groups, differences) / count
    residuals = differences - mean[groups]
    squares = np.bincount(groups, residuals**2)

    width = int(clusters.max()) + 1
    cells, cell_of, sizes = np.unique(
        groups * width + clusters, return_inverse=True, return_counts=True
    )
    owner = cells // width
    cluster_count = np.bincount(owner)
    cluster_squares = np.bincount(owner, np.bincount(cell_of, residuals) ** 2)

    # How much more the clusters' totals vary than independent questions would make them. At worst
    # a cluster's questions all move together.
    unbiased = cluster_squares * cluster_count / np.maximum(cluster_count - 1, 1)
    worst = np.bincount(owner, sizes**2) / count
    design_effect = np.clip(unbiased / np.maximum(squares, _NO_SPREAD), 1, worst)
    return Estimates(mean, squares / count, count / design_effect)


def sign_test(*, worse: int, better: int) -> float:
    """The exact one-sided p-value for so few gains among the pairs that differ."""
    return float(bdtr(better, worse + better, 0.5)) if worse else 1.0


def holm(p_values: Numbers, *, level: float) -> NDArray[np.bool_]:
    """Which findings stand when the chance of any false one is kept to `level`."""
    order = np.argsort(p_values, kind="stable")
    stands = np.empty(len(order), dtype=bool)
    stands[order] = np.logical_and.accumulate(
        p_values[order] <= level / np.arange(len(order), 0, -1)
    )
    return stands


def bootstrap_interval(
    differences: Numbers, clusters: Codes, *, tail: float, resamples: int, seed: int
) -> tuple[float, float]:
    """The expanded percentile interval of the mean, which misses by `tail` at each end.

    It does not depend on the order of the questions or on how the clusters are numbered.
    """
    sizes = np.bincount(clusters)
    # Each cluster is one complex number, its total and its size, so that one gather fetches both.
    cells = np.sort((np.bincount(clusters, differences).round(12) + 1j * sizes)[sizes > 0])
    kinds, copies = np.unique(cells, return_counts=True)
    few_kinds = len(kinds) * _MULTINOMIAL_COST < len(cells)
    step = max(_DRAWS_AT_ONCE // len(kinds if few_kinds else cells), 1)
    random = np.random.default_rng(seed)
    means = []
    for done in range(0, resamples, step):
        rows = min(step, resamples - done)
        if few_kinds:
            # Equal clusters are interchangeable: it is enough to draw how many of each are taken.
            drawn = random.multinomial(len(cells), copies / len(cells), size=rows) * kinds
        else:
            drawn = cells[random.integers(len(cells), size=(rows, len(cells)))]
        totals = drawn.sum(axis=1)
        means.append(totals.real / totals.imag)
    # Resampling few clusters understates their spread, and ignores that it is itself estimated.
    freedom = max(len(cells) - 1, 1)
    cut = ndtr(np.sqrt(len(cells) / freedom) * stdtrit(freedom, tail))
    low, high = np.quantile(np.concatenate(means), [cut, 1 - cut])
    return float(low), float(high)


def score_interval(mean: float, questions: float, *, tail: float) -> tuple[float, float]:
    """Wilson's interval for a mean of scores from 0 to 1, which misses by `tail` at each end.

    It takes the questions as independent, and each score as if it could only be 0 or 1.
    """
    mean = min(max(mean, 0.0), 1.0)
    weight = float(ndtri(tail)) ** 2 / questions
    middle = (mean + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4) / (1 + weight)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)
