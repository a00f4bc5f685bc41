"""What a sample can see, and the price of looking at it several times.

Drops and margins are fractions of 1, and `power` is a probability. A rule blocks when the observed
drop is over `margin` and over `critical_value` standard errors.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, chndtr, gammaln, ndtr, ndtri, xlogy

from qa_pipeline.gate.stats.intervals import Estimates, Numbers

_GRID = 161
_HIGHEST = 8.0
# The normal curve serves where this many answers are expected to change.
_MANY_CHANGES = 30
_SIZES_TRIED = 200
_ROUNDING = 1e-9

# Which outcomes decide a rule, from the answers lost and gained among so many questions.
_Rule = Callable[[Numbers, Numbers, float], NDArray[np.bool_]]


def _least(is_enough: Callable[[float], bool], low: float, high: float, *, steps: int) -> float:
    """By bisection. scipy.optimize would take longer to import than a gate takes to decide."""
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def growing_sizes(start: int, end: int, *, growth: float) -> list[int]:
    """Sizes that grow from `start`, which is left out, to `end`, without a last tiny step."""
    sizes: list[int] = []
    size = start
    while size < end:
        size = max(math.ceil(size * growth), size + 1)
        sizes.append(size := end if size * math.sqrt(growth) > end else size)
    return sizes


@lru_cache(maxsize=256)
def critical_value(sizes: tuple[int, ...], *, tail: float) -> float:
    """Pocock's constant for looks at these sample sizes.

    An interval of this many standard errors misses the truth at any of the looks, on either
    side, with a chance of twice `tail`.
    """
    looks = sorted(set(sizes) - {0})
    low, high = -float(ndtri(tail)), -float(ndtri(tail / max(len(looks), 1)))
    found = _least(lambda z: 1 - _inside(looks, z)[1].sum() <= 2 * tail, low, high, steps=20)
    return round(found, 4)


@lru_cache(maxsize=256)
def critical_value_before(sizes: tuple[int, ...], *, tail: float, last: float) -> float:
    """The constant for all looks but the last, which has its own, for the same `tail` in all."""
    *looks, end = sorted(set(sizes) - {0})
    kept, spread = math.sqrt(looks[-1] / end), math.sqrt(1 - looks[-1] / end)

    def is_enough(bound: float) -> bool:
        grid, chances = _inside(looks, bound)
        stays = ndtr((last - kept * grid) / spread) - ndtr((-last - kept * grid) / spread)
        return bool(1 - chances @ stays <= 2 * tail)

    return round(_least(is_enough, -float(ndtri(tail)), _HIGHEST, steps=20), 4)


def _inside(looks: list[int], bound: float) -> tuple[Numbers, Numbers]:
    """Values of z at the last look, and the chance of coming to each without passing `bound`.

    Carry the density of the z statistic from look to look, integrating by Simpson's rule.
    """
    grid = np.linspace(-bound, bound, _GRID)
    weights = np.where(np.arange(_GRID) % 2, 4.0, 2.0)
    weights[[0, -1]] = 1
    spacing = grid[1] - grid[0]
    weights *= spacing / 3
    density = np.exp(-(grid**2) / 2) / math.sqrt(2 * math.pi)
    for before, after in pairwise(looks):
        # A step finer than the grid is widened, which errs towards a higher boundary.
        spread = max(math.sqrt(1 - before / after), 2 * spacing)
        steps = (grid[:, None] - math.sqrt(1 - spread**2) * grid) / spread
        kernel = np.exp(-(steps**2) / 2) / (spread * math.sqrt(2 * math.pi))
        density = (kernel * (density * weights)).sum(axis=1)
    return grid, density * weights


def detectable_drop(
    variance: float, count: float, *, margin: float, critical_value: float, power: float
) -> float:
    """The smallest true drop that `count` independent questions block with this power."""
    terms = margin, critical_value, power
    normal = _least(
        lambda drop: _by_normal_curve(variance, drop, *terms) <= count, margin, 1, steps=40
    )
    # With few questions the normal curve promises more than whole answers give: a binomial tail.
    needed = math.floor(margin * count + _ROUNDING) + 1
    return max(
        normal, float(betaincinv(needed, count - needed + 1, power)) if needed <= count else 1
    )


def questions_to_block(
    variance: float, drop: float, *, margin: float, critical_value: float, power: float
) -> float | None:
    """The independent questions that block a true `drop`; none do when it is within the margin."""
    if drop <= margin:
        return None

    def blocks(lost: Numbers, gained: Numbers, count: float) -> NDArray[np.bool_]:
        over: NDArray[np.bool_] = lost - gained > margin * count + _ROUNDING
        if not critical_value:
            return over
        # The share of a bootstrap's resamples with a net loss, by Skellam's distribution.
        over &= chndtr(2 * lost, 2, 2 * gained) > ndtr(critical_value)
        # And the score interval, which a gate that may ask more goes by.
        over &= lost - gained > critical_value * np.sqrt(lost + gained)
        return over

    changed = min(_variance_with(drop, variance) + drop**2, 1)
    normal = _by_normal_curve(variance, drop, margin, critical_value, power)
    return _in_whole_answers(normal, blocks, changed=changed, drop=drop, power=power)


def _by_normal_curve(
    variance: float, drop: float, margin: float, critical_value: float, power: float
) -> float:
    if drop <= margin:
        return math.inf
    luck = float(ndtri(power))
    errors_per_point = max(luck / (drop - margin), (luck + critical_value) / drop)
    return _variance_with(drop, variance) * errors_per_point**2


def questions_to_pass(
    variance: float, *, margin: float, critical_value: float, power: float
) -> float | None:
    """The independent questions that show an equally good release to be within `margin`."""
    if margin <= 0:
        return None
    changed = min(variance, 1)

    def spread(mean: Numbers, variance: Numbers) -> Numbers:
        """As the gate's interval has it, were the release worse by the margin."""
        return np.sqrt(Estimates(mean, variance, np.ones(1)).variance_if(-margin))

    def passes(lost: Numbers, gained: Numbers, count: float) -> NDArray[np.bool_]:
        mean = (gained - lost) / count
        reach = critical_value * spread(mean, (gained + lost) / count - mean**2)
        return (mean + margin) * math.sqrt(count) >= reach

    reach = critical_value * float(spread(np.zeros(1), np.array([changed]))[0])
    normal = ((reach + float(ndtri(power)) * math.sqrt(variance)) / margin) ** 2
    return _in_whole_answers(normal, passes, changed=changed, drop=0, power=power)


def _in_whole_answers(
    normal: float, decides: _Rule, *, changed: float, drop: float, power: float
) -> float:
    """Raise the normal curve's count past every size that falls short of `power`.

    With few changed answers the chance moves in steps, and one more question can lower it. So
    each number of answers lost and gained is weighed by its exact chance.
    """
    least = max(math.ceil(normal - _ROUNDING), 1)
    most = min(3 * least + 40, _MANY_CHANGES / changed if changed else math.inf)
    if least > most:
        return normal
    lost, gained = (each.ravel() for each in np.indices((3 * _MANY_CHANGES,) * 2, dtype=float))
    for count in np.unique(np.geomspace(least, most, _SIZES_TRIED).round())[::-1].tolist():
        fits = lost + gained <= min(count, 3 * _MANY_CHANGES)
        counts = np.array([lost[fits], gained[fits], count - lost[fits] - gained[fits]])
        shares = np.array([[(changed + drop) / 2], [max(changed - drop, 0) / 2], [1 - changed]])
        chances = np.exp(gammaln(count + 1) + (xlogy(counts, shares) - gammaln(counts + 1)).sum(0))
        likely = chances > _ROUNDING
        if chances[likely] @ decides(counts[0, likely], counts[1, likely], count) < power:
            return float(count + 1)
    return normal


def _variance_with(drop: float, variance: float) -> float:
    # Two releases that agreed everywhere show no variance, but a drop would bring its own.
    return max(variance, drop * (1 - drop))
