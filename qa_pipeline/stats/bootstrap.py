"""The paired bootstrap, resampling whole passages."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

_DRAWS_AT_ONCE = 500_000
# A multinomial draw costs about this many index draws for each of its categories.
_MULTINOMIAL_COST = 8


def bootstrap_interval(
    differences: NDArray[np.float64],
    clusters: NDArray[np.intp],
    *,
    tail: float,
    resamples: int,
    seed: int,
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
    cut = _expanded(tail, len(cells))
    low, high = np.quantile(np.concatenate(means), [cut, 1 - cut])
    return float(low), float(high)


def _expanded(tail: float, clusters: int) -> float:
    """The percentile that leaves a true `tail` outside.

    Resampling few clusters understates their spread, and ignores that it is itself estimated.
    """
    freedom = max(clusters - 1, 1)
    return float(ndtr(np.sqrt(clusters / freedom) * stdtrit(freedom, tail)))
