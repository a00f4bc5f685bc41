"""The one status of production, and its page: one HTML file that needs no network."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from qa_pipeline.core.records import now
from qa_pipeline.core.secrets import secrets_of
from qa_pipeline.core.text import quoted
from qa_pipeline.gate.policy import MonitoringSettings
from qa_pipeline.production.alerts import DAY, Alerts, Checked, Checks, Level, sampling_variance
from qa_pipeline.production.daily import NO_VERSION, REJECTED, DailyMetrics, builds_of, summarise
from qa_pipeline.production.days import Traffic
from qa_pipeline.production.log import LATEST
from qa_pipeline.release.history import HistoryEntry, read_history
from qa_pipeline.report.figures import NOT_AVAILABLE, count
from qa_pipeline.report.pages import Axis, LineChart, Point, write_page

HOUR = timedelta(hours=1)
# How far back a quiet service is looked at, to find enough requests to judge.
QUIET_DAYS = 7
SHOWN_DAYS, SHOWN_SILENT_DAYS = 60, 14
_SILENCE_HOURS = MonitoringSettings().silence_hours or 0


@dataclass
class Status:
    state: Literal["healthy", "alert", "not checked"]
    headline: str
    sentences: list[str]
    alerts: Alerts = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)
    # Of the requests that were judged. None where there are none, or they are too old.
    metrics: DailyMetrics | None = None
    # What the latest failures said, with how many said it.
    errors: Sequence[tuple[str, int]] = ()
    damaged: int = 0


def status_of(traffic: Traffic, checks: Checks) -> Status:
    """A file that cannot be read may hide a fault, so beside it nothing is healthy."""
    status = _of_silence(traffic, checks) or _of_requests(traffic, checks)
    day = checks.days[-1].day if checks.days else date.min + DAY
    if (problems := traffic.problems(day)) and status.state != "alert":
        status.state, status.headline = "not checked", "Not checked: the traffic cannot be read"
    if damaged := traffic.damaged(day - DAY):
        status.headline += f"; {count(damaged, 'damaged line')} left out"
    notes = [*problems, *(note for file in traffic.files.values() for note in file.notes)]
    status.sentences += [f"Note: {note}." for note in notes[:3]]
    status.damaged = damaged
    return status


def alerts_of_day(traffic: Traffic, metrics: DailyMetrics, at: datetime) -> Checked:
    """The day under way has the alerts of this moment."""
    earlier = (each for each in traffic.days() if each.day < metrics.day)
    checks = Checks([*earlier, metrics], traffic.policy, at)
    if metrics.day != at.date():
        return checks.by_day[metrics.day]
    status = status_of(traffic, checks)
    return Checked(status.alerts, status.unchecked)


def write_production_page(traffic: Traffic) -> tuple[Path, Status]:
    """The days up to the latest that had traffic, and the start of any silence since."""
    checks, history = Checks(traffic.days(), traffic.policy, now()), read_history(traffic.workspace)
    status, today = status_of(traffic, checks), checks.at.date()
    last = checks.days[-1].day if checks.days else today
    shown = [each for each in checks.days if (last - each.day).days < SHOWN_DAYS]
    end = max(last, min(today, last + SHOWN_SILENT_DAYS * DAY))
    days = list(pd.date_range(shown[0].day, end).date) if shown else []
    alerts = {day: each.alerts for day, each in checks.by_day.items() if day in days}
    # A current alert stands for the days on end that it has lasted.
    lasting, earlier = set(status.alerts), []
    for day in sorted(alerts, reverse=True):
        earlier += [(day, *alert) for alert in alerts[day].items() if alert[0] not in lasting]
        lasting &= alerts[day].keys() if day < last else lasting
    alerts[end] = alerts.get(end, {}) | status.alerts
    changes = [entry for entry in history if entry.when.astimezone(UTC).date() in days]
    served = {key for each in shown for key in each.releases}
    prices = (entry.release.spec.price for entry in history if entry.release.key in served)
    charts = _charts(days, alerts, changes, checks) if days else ()
    page = write_page(
        traffic.folders.page,
        "production.html",
        count=lambda value: NOT_AVAILABLE if value is None else f"{value:,}",
        percent=lambda value: NOT_AVAILABLE if value is None else f"{value:.1f}%",
        production=history[-1].release if history else None,
        source=traffic.source,
        budgets=traffic.policy.budgets,
        days=shown[::-1],
        failing=[each for each in shown[::-1] if each.total.failed or each.total.rejected],
        status=status,
        earlier=earlier,
        rates=checks.rates,
        titles=checks.titles,
        changes=[(entry, entry.when.astimezone(UTC)) for entry in changes],
        charts=[each for each in charts if each.known],
        hypothetical=any(price and price.hypothetical for price in prices),
        written=checks.at,
    )
    return page, status


def _of_silence(traffic: Traffic, checks: Checks) -> Status | None:
    stopped, last = checks.stopped(checks.at), checks.last
    if "errors" in stopped:
        status = Status("alert", "Every request is rejected", ["No user gets an answer."])
        status.errors = _errors(traffic, traffic.table(checks.days[-1].day))
    elif last is None:
        status = Status("not checked", "No traffic yet", ["No request was found to check."])
    # Turning the alert off does not make old figures current.
    elif checks.at - last > HOUR * (traffic.policy.monitoring.silence_hours or _SILENCE_HOURS):
        fix = "See whether the application is running, and its log arrives."
        status = Status("not checked", f"No traffic since {last:%Y-%m-%d %H:%M} UTC", [fix])
    else:
        return None
    status.state, status.alerts = "alert" if stopped else status.state, stopped
    return status


def _of_requests(traffic: Traffic, checks: Checks) -> Status:
    """From the last day's requests, the last hour's and the latest."""
    last = checks.last or checks.at
    rows, day = _recent(traffic, last), last.date()
    metrics, today, hour, latest, start = (
        summarise(day, part)
        for part in (
            rows,
            rows[rows["time"].dt.date == day],
            rows[rows["time"] > last - HOUR],
            rows.tail(LATEST),
            rows.head(len(rows) // 2),
        )
    )
    usual = checks.usual(day, metrics.releases)
    reasons, unchecked = checks.check(metrics, usual)
    # Yesterday's requests must not water down what today's show.
    for name, reason in checks.check(today, usual).alerts.items():
        reasons.setdefault(name, f"on {day}, {reason}")
    # A day's alert is over once a busy hour is sound in each build, and clearly unlike that day.
    of_hour, keys = checks.check(hour, usual), {r.name: key for key, r in checks.rates.items()}
    of_builds = (name for _, name, _ in checks.past_limits(hour, 1))
    for name in set(reasons).difference(*of_hour, of_builds):
        whole, part = (each.total.tally(keys.get(name, name)) for each in (metrics, hour))
        chance = 2.5 * math.sqrt(sampling_variance(whole.rate, part.count)) if part.count else 0
        if not part.count or abs(whole.rate - part.rate) > chance:
            del reasons[name]
    # On its first day, traffic is held to how it began.
    for key in checks.rates:
        if not usual.get(key) and (tally := start.total.tally(key)).count >= LATEST:
            usual[key] = [Level(day, tally, dict.fromkeys(list(start.releases)[:1], tally))]
    for when, window in (("the latest requests", latest), ("the last hour of traffic", hour)):
        for name, reason in checks.check_brief(window, usual):
            reasons.setdefault(name, f"in {when}, {reason}")
    unchecked = {name: why for name, why in unchecked.items() if name not in reasons}
    for name, check in traffic.policy.rules.own_checks.items():
        if name not in checks.titles:
            unchecked[name] = "it needs a model" if check.rubric else "it scored no answer"

    total, builds = metrics.total, ", ".join(list(metrics.releases)[-3:]) or "no build"
    failed = f"{total.failed:,} failed ({total.rate('errors') or 0:.1f}%)"
    sentences = [f"Of the last {count(total.received, 'request')} ({builds}), {failed}."]
    status = Status("healthy", "Within every limit", sentences, {}, unchecked, metrics)
    if "errors" in unchecked:
        status.state, status.headline = "not checked", "Not checked: too few requests"
        sentences.append(f"It takes {traffic.policy.monitoring.min_requests:,} to judge.")
    elif unchecked:
        status.headline = "Within the limits that were checked"
        sentences.append(f"Not checked: {_listed(unchecked, checks)}.")
    if (hours := (checks.at - last) // HOUR) > 0:
        sentences.append(f"The last request came {count(hours, 'hour')} ago.")
    if reasons:
        status.state, status.headline = "alert", f"Beyond its limits: {_listed(reasons, checks)}"
        status.alerts = reasons
        status.errors = _errors(traffic, rows) if {"errors", "schema_validity"} & {*reasons} else ()
    return status


def _recent(traffic: Traffic, last: datetime) -> pd.DataFrame:
    """The requests of the last 24 hours, or as many more as it takes to judge.

    Builds that were replaced are left out: those absent for far longer than is their habit.
    """
    least, tables = traffic.policy.monitoring.min_requests, list[pd.DataFrame]()
    for back in range(QUIET_DAYS + 1):
        if back < 2 or sum(map(len, tables)) < least:
            table = traffic.table(last.date() - back * DAY)
            tables.insert(0, table[table["outcome"] != REJECTED])
    rows = pd.concat(tables, ignore_index=True)
    rows = rows.tail(max(least, int((rows["time"] > last - DAY).sum())))
    # A request that failed or was turned away may have no version, and replaces no build.
    builds = builds_of(rows[rows["release_version"] != NO_VERSION])
    places = pd.Series(range(len(builds)), index=builds.index).groupby(builds)
    first, latest, number = (places.transform(how) for how in ("min", "max", "count"))
    return rows.drop(builds.index[len(builds) - latest > 20 * (latest - first + 1) / number])


def _errors(traffic: Traffic, rows: pd.DataFrame) -> list[tuple[str, int]]:
    """A failure's own words where its text is kept, and otherwise its code."""
    failed = rows[~rows["outcome"].isin(["answered", "abstained"])]
    secrets, said = secrets_of(traffic.workspace), Counter[str]()
    for day in set(failed["time"].dt.date):
        sample = traffic.sampled(day)
        for record in (sample[id_].a for id_ in failed["request_id"] if id_ in sample):
            problem = record.validation.problem if record.validation else None
            if words := record.failure.message if record.failure else problem:
                said[quoted(secrets.hide(words), limit=300)] += 1
    codes = failed[failed["error_code"] != ""].groupby("error_code")["count"].sum()
    return (said or Counter({str(code): int(n) for code, n in codes.items()})).most_common(3)


def _listed(names: Iterable[str], checks: Checks) -> str:
    titles = (checks.titles.get(name, name) for name in names)
    return ", ".join(title[0].lower() + title[1:] for title in titles)


def _charts(
    days: Sequence[date],
    alerts: Mapping[date, Alerts],
    changes: Sequence[HistoryEntry],
    checks: Checks,
) -> Iterator[LineChart]:
    policy, budgets = checks.policy, checks.policy.budgets
    start, noons = datetime.combine(days[0], time(), UTC), {d: n + 0.5 for n, d in enumerate(days)}
    figures: dict[date, dict[str, Any]] = {day: {"received": 0} for day in days}
    for day, total in ((each.day, each.total) for each in checks.days):
        rates = {key: total.rate(key) for key in checks.rates}
        figures[day] = total.flat() | rates | {"received": total.received}

    def chart(title: str, alert: str, limit: tuple[str, float | None], **series: str) -> LineChart:
        """`series` name figures. The days of the `alert` are ringed on the first."""
        alerted = {day for day in alerts if alert in alerts[day]}
        return LineChart(
            title=title,
            x=Axis(0, len(days), 1),
            x_labels={noons[day]: f"{day:%d %b}" for day in days[:: -math.ceil(len(days) / 4)]},
            series={
                label: [
                    Point(noon, figures[day].get(name), flagged=not place and day in alerted)
                    for day, noon in noons.items()
                ]
                for place, (label, name) in enumerate(series.items())
            },
            limits={} if limit[1] is None else {limit[0].format(limit[1]): limit[1]},
            markers={str(n): (each.when - start) / DAY for n, each in enumerate(changes, 1)},
        )

    def budget(amount: float | None) -> tuple[str, float | None]:
        label = f"budget {amount or 0:,g} + {budgets.tolerance:g}%"
        return label, amount and budgets.with_tolerance(amount)

    failing = "limit {:g}%", policy.monitoring.failure_rate
    yield chart("Failed, % of requests", "errors", failing, rate="failure_rate")
    yield chart("Requests", "no_traffic", budget(None), requests="received")
    for key, rate in checks.rates.items():
        title = f"{rate.title}, % of {rate.of}"
        yield chart(title, rate.name, ("floor {:g}%", rate.floor), rate=key)
    if not policy.monitoring.source:
        invalid = "limit {:.6g}%", 100 - policy.rules.schema_validity.floor
        yield chart("Invalid, % of replies", "schema_validity", invalid, rate="schema_failure_rate")
    slow = budget(budgets.latency_p95_ms)
    yield chart("Latency, ms", "latency_p95", slow, p95="latency_p95_ms", p50="latency_p50_ms")
    yield chart("Tokens", "", budget(None), input="input_tokens", output="output_tokens")
    yield chart("Spend", "cost", budget(None), spend="spend")
    dear = budget(budgets.cost_per_1000)
    yield chart("Cost per 1,000 requests", "cost", dear, cost="cost_per_1000")
