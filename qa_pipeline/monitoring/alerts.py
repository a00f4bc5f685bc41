"""A day's alerts, from the limits in gate.yaml, and sending each of them once."""

from collections.abc import Callable, Sequence
from datetime import date

from filelock import FileLock

from qa_pipeline.core import webhook
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.records import Frozen, Stored
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.limits import beside, exceeds, share
from qa_pipeline.gate.policy import Policy
from qa_pipeline.monitoring.abstention import HISTORY_DAYS, Tally, abstention_shift
from qa_pipeline.monitoring.daily import DailyMetrics, Figures, days_before
from qa_pipeline.service.folders import ServiceFolders


class Alert(Frozen):
    name: str
    reason: str


class _Sent(Stored):
    names: tuple[str, ...]


def _schema_validity(figures: Figures, policy: Policy) -> str | None:
    floor, replies = policy.rules.schema_validity.floor, figures.valid + figures.schema_failures
    validity = share(figures.valid, replies)
    if replies < policy.monitoring.min_requests or not exceeds(floor, validity):
        return None
    return (
        f"{beside(validity, floor)}% of replies were valid ({figures.schema_failures:,} of "
        f"{replies:,} were not); the floor is {floor:g}%"
    )


def _errors(figures: Figures, policy: Policy) -> str | None:
    limits = policy.rules.errors
    reasons = [
        f"{beside(failed, limit)}% of requests failed {how}; the limit is {limit:g}%"
        for count, limit, how in (
            (figures.transport_errors, limits.transport, "in transport"),
            (figures.release_errors, limits.release, "by the release's own fault"),
        )
        if exceeds(failed := share(count, figures.requests), limit)
    ]
    return "; ".join(reasons) or None


def _latency(figures: Figures, policy: Policy) -> str | None:
    return _over_budget(figures.latency_p95_ms, policy.budgets.latency_p95_ms, "ms", policy)


def _cost(figures: Figures, policy: Policy) -> str | None:
    budget = policy.budgets.cost_per_1000
    over = _over_budget(figures.cost_per_1000, budget, "per 1,000 requests", policy)
    if over or budget is None or not figures.unpriced:
        return over
    return (
        f"a budget is set but the cost of {figures.unpriced:,} requests is unknown; that takes a "
        "price in the release, and token counts with every reply"
    )


def _over_budget(
    figure: float | None, budget: float | None, unit: str, policy: Policy
) -> str | None:
    if figure is None or budget is None:
        return None
    if not exceeds(figure, limit := policy.budgets.with_tolerance(budget)):
        return None
    return (
        f"{beside(figure, limit)} {unit}; the budget is {budget:,g}, and with "
        f"{policy.budgets.tolerance:g}% tolerance the limit is {limit:,g}"
    )


# Each has the name of the gate rule whose limit it uses.
_LIMITS: dict[str, Callable[[Figures, Policy], str | None]] = {
    "schema_validity": _schema_validity,
    "errors": _errors,
    "latency_p95": _latency,
    "cost": _cost,
}


def _abstention(today: DailyMetrics, earlier: Sequence[DailyMetrics], policy: Policy) -> str | None:
    window = [each for each in earlier if 0 < (today.day - each.day).days <= HISTORY_DAYS]
    *before, now = (Tally(each.total.abstained, each.total.valid) for each in (*window, today))
    settings = policy.monitoring
    shift = abstention_shift(
        now, before, min_requests=settings.min_requests, min_shift=settings.abstention_shift
    )
    if shift is None or not shift.sudden:
        return None
    return (
        f"{'rose' if shift.rate > shift.usual else 'fell'} {abs(shift.rate - shift.usual):.1f} "
        f"points, from a usual {shift.usual:.1f}% to {shift.rate:.1f}% of {now.valid:,} valid "
        f"replies; the limit is {shift.threshold:.1f}"
    )


def find_alerts(
    today: DailyMetrics, earlier: Sequence[DailyMetrics], policy: Policy
) -> list[Alert]:
    """`earlier` is oldest first. A quiet day has no alerts."""
    if today.total.requests < policy.monitoring.min_requests:
        return []
    reasons = {"abstention_rate": _abstention(today, earlier, policy)}
    reasons |= {name: rule(today.total, policy) for name, rule in _LIMITS.items()}
    return [Alert(name=name, reason=reason) for name, reason in reasons.items() if reason]


def alerts_of(workspace: Workspace, today: DailyMetrics, policy: Policy) -> list[Alert]:
    return find_alerts(today, days_before(workspace, today.day, HISTORY_DAYS), policy)


def send_alerts(
    workspace: Workspace, today: DailyMetrics, alerts: Sequence[Alert], policy: Policy
) -> str | None:
    """Post those that have not been delivered yet. Returns the problem, if there was one."""
    if not alerts or policy.webhook_env is None:
        return None
    path = ServiceFolders(workspace).sent_alerts(today.day)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "send.lock"):
        sent = _Sent.parse(path.read_bytes(), source=str(path)).names if path.exists() else ()
        if not (fresh := [alert for alert in alerts if alert.name not in sent]):
            return None
        problem = webhook.post(policy.webhook_env, _message(today.day, list(today.releases), fresh))
        if problem is None:
            names = (*sent, *(alert.name for alert in fresh))
            write_whole(path, _Sent(names=names).model_dump_json())
    return problem


def _message(day: date, releases: Sequence[str], alerts: Sequence[Alert]) -> str:
    lines = (f"ALERT {alert.name}: {alert.reason}" for alert in alerts)
    return "\n".join((f"qa-pipeline, production on {day} ({', '.join(releases)})", *lines))
