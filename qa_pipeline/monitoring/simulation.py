"""How often the abstention alert fires on simulated traffic."""

from dataclasses import dataclass

import numpy as np

from qa_pipeline.gate.operations import MonitoringSettings
from qa_pipeline.monitoring.abstention import Tally, abstention_shift


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """`spread` is the standard deviation, in points, of the true rate from day to day."""

    rate: float
    spread: float = 0.0
    requests: int = 1000
    days: int


def alert_share(
    traffic: Traffic, settings: MonitoringSettings, *, shift: float, trials: int, seed: int
) -> float:
    """The percent of trials that alert on the day after `traffic`, when the rate has moved."""
    random = np.random.default_rng(seed)
    rates = random.normal(traffic.rate, traffic.spread, (trials, traffic.days + 1))
    rates[:, -1] += shift
    counts = random.binomial(traffic.requests, np.clip(rates / 100, 0, 1))
    fired = 0
    for trial in counts.tolist():
        *earlier, today = (Tally(count, traffic.requests) for count in trial)
        found = abstention_shift(
            today, earlier, min_requests=settings.min_requests, min_shift=settings.abstention_shift
        )
        fired += found is not None and found.sudden
    return 100 * fired / trials
