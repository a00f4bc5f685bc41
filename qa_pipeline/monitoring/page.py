"""The production dashboard: one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, timedelta
from pathlib import Path

from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import Policy
from qa_pipeline.monitoring.abstention import HISTORY_DAYS
from qa_pipeline.monitoring.alerts import Alert, find_alerts
from qa_pipeline.monitoring.charts import DailyChart, draw
from qa_pipeline.monitoring.daily import DailyMetrics, days_before
from qa_pipeline.release.history import read_history
from qa_pipeline.report.figures import NOT_AVAILABLE
from qa_pipeline.report.pages import write_page
from qa_pipeline.service.folders import ServiceFolders

SHOWN_DAYS = 60


def write_production_page(workspace: Workspace, policy: Policy) -> Path:
    """The days up to the latest that had traffic."""
    folders = ServiceFolders(workspace)
    last = max(folders.logged_days(), default=now().date())
    known = days_before(workspace, last + timedelta(1), SHOWN_DAYS + HISTORY_DAYS)
    shown = [each for each in known if (last - each.day).days < SHOWN_DAYS]
    alerts = {each.day: find_alerts(each, known, policy) for each in shown}
    span = range((last - shown[0].day).days, -1, -1) if shown else ()
    days = [last - timedelta(back) for back in span]

    history = read_history(workspace)
    changes = [entry for entry in history if entry.when.astimezone(UTC).date() in days]
    served = {key for each in shown for key in each.releases}
    prices = (entry.release.spec.price for entry in history if entry.release.key in served)

    return write_page(
        folders.page,
        "production.html",
        count=_count,
        percent=_percent,
        production=history[-1].release if history else None,
        days=shown[::-1],
        alerts=alerts,
        changes=[(entry, entry.when.astimezone(UTC)) for entry in changes],
        charts=[(each.title, draw(each, days, changes)) for each in _charts(shown, alerts, policy)],
        hypothetical=any(price and price.hypothetical for price in prices),
        min_requests=policy.monitoring.min_requests,
        written=now(),
    )


def _charts(
    shown: Sequence[DailyMetrics], alerts: Mapping[date, Sequence[Alert]], policy: Policy
) -> list[DailyChart]:
    budgets, rules = policy.budgets, policy.rules

    def figure(name: str) -> dict[date, float | None]:
        return {each.day: getattr(each.total, name) for each in shown}

    def alerted(name: str) -> frozenset[date]:
        return frozenset(day for day in alerts if any(each.name == name for each in alerts[day]))

    def limit(budget: float | None) -> dict[str, float]:
        if budget is None:
            return {}
        return {f"budget {budget:,g} + {budgets.tolerance:g}%": budgets.with_tolerance(budget)}

    spend = {"spend": figure("spend")}
    if (budget := budgets.cost_per_1000) is not None:
        spend["budget for these requests"] = {
            each.day: budget * (each.total.priced + each.total.unpriced) / 1000 for each in shown
        }
    invalid = 100 - rules.schema_validity.floor
    return [
        DailyChart(
            title="Abstention rate, % of valid replies",
            series={"rate": figure("abstention_rate")},
            alerted=alerted("abstention_rate"),
        ),
        DailyChart(title="Requests", series={"requests": figure("requests")}),
        DailyChart(
            title="Schema failures, % of replies",
            series={"rate": figure("schema_failure_rate")},
            limits={f"limit {invalid:.6g}%": invalid},
            alerted=alerted("schema_validity"),
        ),
        DailyChart(
            title="Errors, % of requests",
            series={"rate": figure("error_rate")},
            limits={f"transport limit {rules.errors.transport:g}%": rules.errors.transport},
            alerted=alerted("errors"),
        ),
        DailyChart(
            title="Latency, ms",
            series={"p95": figure("latency_p95_ms"), "p50": figure("latency_p50_ms")},
            limits=limit(budgets.latency_p95_ms),
            alerted=alerted("latency_p95"),
        ),
        DailyChart(
            title="Tokens",
            series={"input": figure("input_tokens"), "output": figure("output_tokens")},
        ),
        DailyChart(title="Spend", series=spend, alerted=alerted("cost")),
        DailyChart(
            title="Cost per 1,000 requests",
            series={"cost": figure("cost_per_1000")},
            limits=limit(budgets.cost_per_1000),
            alerted=alerted("cost"),
        ),
    ]


def _count(value: int | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:,}"


def _percent(value: float | None) -> str:
    return NOT_AVAILABLE if value is None else f"{value:.1f}%"
