"""From production's traffic to daily metrics and alerts, and to the weekly review sheet."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from typing import Any, get_args

import dagster as dg
import pandas as pd

from qa_pipeline.answering.log import Outcome
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.production.alerts import send_alerts
from qa_pipeline.production.daily import TURNED_AWAY, metrics_in, metrics_table, summarise, typed
from qa_pipeline.production.days import Traffic
from qa_pipeline.production.log import ServiceFolders, remove_old_text
from qa_pipeline.production.sampling import draw_sample, write_sheet
from qa_pipeline.production.status import alerts_of_day, write_production_page

from .quality import (
    Events,
    between,
    checked_asset,
    checked_output,
    counts,
    not_blank,
    one_of,
    present,
    rows,
    unique,
    warning,
)
from .validation import Suite

FIRST_MONDAY = "2026-01-05"

# The day and the week under way are partitions too, for whoever cannot wait for them to end.
days = dg.DailyPartitionsDefinition(start_date=FIRST_MONDAY, end_offset=1)
weeks = dg.WeeklyPartitionsDefinition(start_date=FIRST_MONDAY, day_offset=1, end_offset=1)

_daily = partial(checked_asset, group="production", partitions=days)


# A day without traffic is a valid one.
_REQUESTS: Suite = [
    unique("request_id"),
    *not_blank("release_version"),
    *one_of("outcome", get_args(Outcome)),
    *between("retries", 0),
    *between("latency_ms", 0, gaps=True),
    *between("input_tokens", 0, gaps=True),
    *between("output_tokens", 0, gaps=True),
    *between("cost", 0, gaps=True),
]
_ALERTS: Suite = [unique("name"), *not_blank("reason")]


def _metrics_suite(requests: int) -> Suite:
    # The whole day's row and the releases' rows each add up to the day's requests.
    twice = {"column": "requests", "min_value": 2 * requests, "max_value": 2 * requests}
    return [
        rows(1),
        unique("release"),
        ("ColumnSumToBeBetween", twice),
        *one_of("accounted_for", [True]),
        *between("abstention_rate", 0, 100, gaps=True),
        *between("schema_failure_rate", 0, 100, gaps=True),
        *between("failure_rate", 0, 100, gaps=True),
        *between("spend", 0, gaps=True),
    ]


def _review_suite(size: int) -> Suite:
    return [
        rows(0, size),
        present("request_id"),
        unique("request_id"),
        *one_of("outcome", get_args(Outcome)),
        *between("stands_for", 1),
    ]


@_daily(
    "One valid record a request.",
    notices={"whole_lines": "Every file could be read, and no line of them was damaged."},
)
def production_requests(
    context: dg.AssetExecutionContext, workspace: dg.ResourceParam[Workspace]
) -> Events:
    """One row a request of one UTC day, without its text. A sample of them has scores."""
    day, traffic = date.fromisoformat(context.partition_key), Traffic(workspace)
    remove_old_text(workspace, traffic.policy.service.retention_days, now().date())
    table, damaged, problems = traffic.table(day), traffic.damaged(day, day), traffic.problems(day)
    table = table[~table["outcome"].isin(TURNED_AWAY)]
    problems += [f"damaged lines left out: {damaged:,}"] * bool(damaged)
    metadata = {"outcomes": counts(table["outcome"])}
    yield from checked_output("production_requests", table, _REQUESTS, metadata)
    yield warning("whole_lines", "\n".join(problems))


@_daily("Figures in range that account for every request.")
def production_metrics(
    context: dg.AssetExecutionContext,
    workspace: dg.ResourceParam[Workspace],
    production_requests: pd.DataFrame,
) -> Events:
    """One row of a day's figures for all traffic, and one for each build or release."""
    day, traffic = date.fromisoformat(context.partition_key), Traffic(workspace)
    table = traffic.table(day)
    away = table[table["outcome"].isin(TURNED_AWAY)]
    metrics = summarise(day, pd.concat([typed(production_requests), away], ignore_index=True))
    metadata = metrics.total.flat()
    metadata["dashboard"] = dg.MetadataValue.path(write_production_page(traffic)[0])
    suite = _metrics_suite(len(production_requests))
    yield from checked_output("production_metrics", metrics_table(metrics), suite, metadata)


@_daily(
    "Each alert once, with its reason.",
    notices={
        "no_alerts": "No limit was broken, and traffic has not stopped.",
        "delivered": "The webhook took the alerts.",
    },
)
def production_alerts(
    workspace: dg.ResourceParam[Workspace], production_metrics: pd.DataFrame
) -> Events:
    """One row an alert of one day. Each is sent to the webhook once."""
    metrics, traffic = metrics_in(production_metrics), Traffic(workspace)
    alerts, unchecked = alerts_of_day(traffic, metrics, now())
    table = pd.DataFrame(alerts.items(), columns=["name", "reason"], dtype="str")
    metadata = {"not_checked": dg.MetadataValue.json(unchecked)}
    yield from checked_output("production_alerts", table, _ALERTS, metadata)
    yield warning("no_alerts", "\n".join(map(": ".join, alerts.items())))
    problem = send_alerts(workspace, metrics.day, metrics.releases, alerts, traffic.policy)
    yield warning("delivered", problem)


# It reads the sampled text, and not `production_requests`, which holds no text.
@checked_asset(
    "Distinct traces, no more than were asked for.", group="production", partitions=weeks
)
def review_sample(
    context: dg.AssetExecutionContext, workspace: dg.ResourceParam[Workspace]
) -> Events:
    """One row a trace in the review sheet of the week that starts on this Monday."""
    traffic = Traffic(workspace)
    sample = draw_sample(traffic, date.fromisoformat(context.partition_key))
    size = traffic.policy.monitoring.review_size
    sheet = write_sheet(workspace, sample.rows) if sample.rows else None
    metadata = {
        "sheet": dg.MetadataValue.path(sheet) if sheet else "none: no request has its text",
        "requests": dg.MetadataValue.json(sample.requests),
    }
    yield from checked_output("review_sample", sample.table(), _review_suite(size), metadata)


monitor_job = dg.define_asset_job(
    "monitor_production",
    selection=[production_requests, production_metrics, production_alerts],
    description="Turn one day of traffic into metrics, the dashboard and alerts.",
)
review_job = dg.define_asset_job(
    "sample_for_review", selection=[review_sample], description="Draw one week's review sheet."
)


def _after_each(
    name: str, job: Any, *, cron: str, length: timedelta, description: str
) -> dg.ScheduleDefinition:
    @dg.schedule(
        name=name,
        job=job,
        cron_schedule=cron,
        execution_timezone="UTC",
        description=description,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def ended(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
        workspace = Workspace.current()
        source = load_policy(workspace.policy_file).monitoring.source
        if source or ServiceFolders(workspace).logged_days():
            key = (context.scheduled_execution_time - length).date().isoformat()
            yield dg.RunRequest(run_key=key, partition_key=key)
        else:
            yield dg.SkipReason("The service has logged nothing, and monitoring.source is unset.")

    return ended


daily_monitoring = _after_each(
    "daily_monitoring",
    monitor_job,
    cron="15 0 * * *",
    length=timedelta(days=1),
    description="Monitor the UTC day that has just ended.",
)
weekly_review = _after_each(
    "weekly_review",
    review_job,
    cron="30 0 * * 1",
    length=timedelta(weeks=1),
    description="Draw the review sheet of the week that has just ended.",
)

defs = dg.Definitions(
    assets=[production_requests, production_metrics, production_alerts, review_sample],
    jobs=[monitor_job, review_job],
    schedules=[daily_monitoring, weekly_review],
)
