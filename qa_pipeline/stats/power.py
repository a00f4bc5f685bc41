"""What a sample can see. Drops and margins are fractions of 1, and `power` is a probability.

A rule blocks when the observed drop is over `margin` and over `critical_value` standard errors.
"""

import math

from scipy.special import betaincinv, ndtri

_BISECTIONS = 40


def detectable_drop(
    variance: float, count: float, *, margin: float, critical_value: float, power: float
) -> float:
    """The smallest true drop that `count` independent questions block with this power."""
    low, high = margin, 1.0
    for _ in range(_BISECTIONS):
        drop = (low + high) / 2
        needed = questions_to_block(
            variance, drop, margin=margin, critical_value=critical_value, power=power
        )
        low, high = (low, drop) if needed is not None and needed <= count else (drop, high)
    return max(high, _drop_in_whole_questions(count, margin, power))


def _drop_in_whole_questions(count: float, margin: float, power: float) -> float:
    """The drop at which enough answers turn wrong to pass the margin: a binomial tail.

    With few questions the normal curve promises more than that.
    """
    needed = math.floor(margin * count + 1e-9) + 1
    return float(betaincinv(needed, count - needed + 1, power)) if needed <= count else 1.0


def questions_to_block(
    variance: float, drop: float, *, margin: float, critical_value: float, power: float
) -> float | None:
    """The independent questions that block a true `drop`; none do when it is within the margin."""
    if drop <= margin:
        return None
    luck = float(ndtri(power))
    errors_per_point = max(luck / (drop - margin), (luck + critical_value) / drop)
    return _variance_with(drop, variance) * errors_per_point**2


def questions_to_pass(
    variance: float, *, margin: float, critical_value: float, power: float
) -> float | None:
    """The independent questions that show an equally good release to be within `margin`."""
    if margin <= 0:
        return None
    reach = critical_value * math.sqrt(_variance_with(margin, variance))
    return ((reach + float(ndtri(power)) * math.sqrt(variance)) / margin) ** 2


def _variance_with(drop: float, variance: float) -> float:
    # Two releases that agreed everywhere show no variance, but a drop would bring its own.
    return max(variance, drop * (1 - drop))
