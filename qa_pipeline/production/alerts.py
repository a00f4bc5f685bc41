"""The alerts of a stretch of traffic, from the limits in gate.yaml, and sending each once."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from scipy.special import bdtrc, stdtrit

from qa_pipeline.core import webhook
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.limits import beside, exceeds, share
from qa_pipeline.core.records import Stored, now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import Policy
from qa_pipeline.measures.custom import Custom
from qa_pipeline.production.daily import NO_VERSION, DailyMetrics, Figures, Tally
from qa_pipeline.production.days import LEVEL_DAYS, traffic_measures
from qa_pipeline.production.log import ServiceFolders

DAY = timedelta(days=1)
HISTORY_DAYS, FALSE_ALARM_CHANCE = 56, 0.008
# With fewer days than this, their spread is taken to be at least this many points.
FEWEST_DAYS, YOUNG_SPREAD = 3, 3.0
# A rate of fewer replies is not compared with the usual one.
FEWEST_REPLIES = 20
# Minutes are checked far more often than days, and one user can fill them.
BRIEF_CHANCE, BRIEF_SHIFT = 0.0005, 20.0
# More declines than this are never usual, even in traffic that has had them from its first day.
MOST_DECLINES = 95.0
# Few users complain, so a smaller move counts.
COMPLAINTS_SHIFT = 1.0
# What the binomial floor under the spread is worth, in degrees of freedom.
_PRIOR_DEGREES = 15
# A day-to-day jump beyond this many robust deviations was a real change, and counts as this many.
_CLIP = 3.0
_MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745


# Each alert's reason, by its name.
Alerts = dict[str, str]


class Checked(NamedTuple):
    alerts: Alerts
    # Why a check that could not have raised one was not made.
    unchecked: dict[str, str]


class Rate(NamedTuple):
    """A figure that is held to its usual level. `worse` is the sign of a bad move, or 0."""

    name: str
    title: str
    of: str
    worse: int
    min_shift: float
    floor: float | None = None


class Level(NamedTuple):
    """A rate on one day, and each build's part of it."""

    day: date
    tally: Tally
    builds: Mapping[str, Tally]

    @classmethod
    def of(cls, day: date, key: str, builds: Mapping[str, Figures]) -> "Level":
        parts = {build: each.tally(key) for build, each in builds.items()}
        total, count = (sum(each[at] for each in parts.values()) for at in (0, 1))
        return cls(day, Tally(total, int(count)), parts)


class _Sent(Stored):
    names: tuple[str, ...]


Usual = Mapping[str, Sequence[Level]]


class Checks:
    """Each day's alerts. A day that raises one never becomes usual, so an alert lasts."""

    def __init__(
        self, days: Sequence[DailyMetrics], policy: Policy, at: datetime | None = None
    ) -> None:
        """`days` are oldest first."""
        self.days, self.policy, self.at = days, policy, at or now()
        self.rates = _rates(days, policy)
        self.titles = {"errors": "Failed requests", "schema_validity": "Valid replies"}
        self.titles |= {rate.name: rate.title for rate in self.rates.values()}
        self.titles |= {"latency_p95": "Latency", "cost": "Cost", "no_traffic": "No traffic"}
        self._usual: dict[str, list[Level]] = defaultdict(list)
        # The day and the build at which each rate that is still astray first was so.
        self._moved: dict[str, tuple[date, str]] = {}
        # When the last request came, and by day how many callers' mistakes have come since.
        self.last: datetime | None = None
        self._rejected: dict[date, int] = {}
        self.by_day: dict[date, Checked] = {}
        for metrics in days:
            self._learn(metrics)

    def usual(self, since: date, builds: Collection[str]) -> dict[str, list[Level]]:
        """The usual levels, apart from those of these builds since that day."""
        return {
            key: [each for each in levels if each.day < since or not {*each.builds} & {*builds}]
            for key, levels in self._usual.items()
        }

    def stopped(self, at: datetime) -> Alerts:
        """Silence; or callers' mistakes that no request gets past, as with a wrong token."""
        settings, last = self.policy.monitoring, self.last
        rejected = sum(n for day, n in self._rejected.items() if at - _end_of(day) < DAY)
        if rejected >= (settings.min_requests if last and at - last < DAY else 1):
            fix = "check the callers' token and request body"
            return {"errors": f"every request was rejected ({rejected:,} of them); {fix}"}
        if last and (hours := settings.silence_hours) and at - last > timedelta(hours=hours):
            reason = f"no request since {last:%Y-%m-%d %H:%M} UTC; the limit is {hours:,} h"
            return {"no_traffic": reason}
        return {}

    def check(self, metrics: DailyMetrics, usual: Usual, *, learn: bool = False) -> Checked:
        """Of a day or so. On a quiet one, only many failures raise an alert."""
        least, builds = self.policy.monitoring.min_requests, metrics.releases
        reasons, unchecked = _limits(metrics.total, self.policy, least)
        quiet = {build: each for build, each in builds.items() if each.requests < least}
        for build, name, reason in self.past_limits(metrics, least) if len(builds) > 1 else ():
            reasons[name] = f"{reasons.get(name, reason)}; build {build} is past it"
        # Builds that are each too quiet to judge are judged together.
        groups = [{build: builds[build]} for build in builds if build not in quiet] + [quiet]
        groups = [group for group in groups if sum(e.valid for e in group.values()) >= least]
        for key, rate in self.rates.items():
            lacks, levels = f"{least:,} {rate.of}", (Level.of(metrics.day, key, g) for g in groups)
            for level in (e for e in levels if e.tally.count >= min(least, FEWEST_REPLIES)):
                is_new = not usual.get(key) and rate.floor is None
                lacks = "an earlier busy day or build" if is_new else ""
                if moved := self._move(key, level, usual.get(key, ()), learn=learn):
                    reasons.setdefault(rate.name, moved)
                elif learn:
                    self._usual[key].append(level)
            if lacks and rate.name not in reasons:
                unchecked[rate.name] = f"needs {lacks}"
            elif learn and rate.name not in reasons:
                self._moved.pop(key, None)
        return Checked(reasons, unchecked)

    def past_limits(self, metrics: DailyMetrics, least: int) -> Iterator[tuple[str, str, str]]:
        """Each build's own alerts. Failures often have no version, so those are no build."""
        for build, figures in metrics.releases.items():
            if figures.requests >= least and build != NO_VERSION:
                alerts = _limits(figures, self.policy, least).alerts
                yield from ((build, *alert) for alert in alerts.items())

    def check_brief(self, metrics: DailyMetrics, usual: Usual) -> Iterator[tuple[str, str]]:
        """Of the latest requests. Only what chance cannot explain raises an alert."""
        total, settings = metrics.total, self.policy.monitoring
        limit = settings.failure_rate
        if total.failed and bdtrc(total.failed - 1, total.received, limit / 100) < BRIEF_CHANCE:
            yield "errors", _failed(total, limit)
        if slow := _limits(total, self.policy, settings.min_requests).alerts.get("latency_p95"):
            yield "latency_p95", slow
        for key, rate in self.rates.items():
            level = Level.of(metrics.day, key, metrics.releases)._replace(tally=total.tally(key))
            enough = level.tally.count >= FEWEST_REPLIES
            if enough and (moved := self._move(key, level, usual.get(key, ()), brief=True)):
                yield rate.name, moved

    def _move(
        self,
        key: str,
        level: Level,
        usual: Sequence[Level],
        brief: bool = False,
        learn: bool = False,
    ) -> str | None:
        """How the rate has moved, if it has, with the build that did the most to move it."""
        rate, figure, normal = self.rates[key], level.tally.rate, self.rates[key].floor
        of = f"of {level.tally.count:,} {rate.of}"
        text = None
        if not brief and normal is not None and exceeds(normal, figure):
            text = f"{beside(figure, normal)}% {of}; the floor is {normal:g}%"
        elif usual:
            least, chance = (BRIEF_SHIFT, BRIEF_CHANCE) if brief else (rate.min_shift, None)
            normal, limit = shift_limit(level.tally, [each.tally for each in usual], least, chance)
            if abs(change := figure - normal) > limit and change * rate.worse >= 0:
                text = (
                    f"{'rose' if change > 0 else 'fell'} {abs(change):.1f} points, from a usual "
                    f"{normal:.1f}% to {figure:.1f}% {of}; the limit is {limit:.1f}"
                )
        if not (text or brief) and key == "abstention_rate" and figure > MOST_DECLINES:
            text, normal = f"{figure:.1f}% {of} decline; the limit is {MOST_DECLINES:g}%", 0.0
        if text is None or normal is None:
            return None
        excess = {build: 100 * e.total - normal * e.count for build, e in level.builds.items()}
        ranked = sorted(excess, key=excess.__getitem__, reverse=figure > normal)
        day, build = self._moved.get(key, (level.day, ranked[0]))
        if learn:
            self._moved[key] = day, build
        within = any(list(each.builds) == [build] for each in usual[-1:])
        return f"{text}; since {day}, {'within' if within else 'with'} build {build}"

    def _learn(self, metrics: DailyMetrics) -> None:
        day, since = metrics.day, self.policy.monitoring.usual_since
        if since and day >= since:
            self._moved = {key: first for key, first in self._moved.items() if first[0] >= since}
            for levels in self._usual.values():
                levels[:] = [each for each in levels if each.day >= since]
        # A day with no request has no figures, so the last of a silence gets its alert here.
        if silence := self.stopped(_end_of(day - DAY)):
            self.by_day.setdefault(day - DAY, Checked(silence, {}))
        if metrics.total.received:
            self.last, self._rejected = metrics.last_request or _end_of(day), {}
        else:
            self._rejected[day] = metrics.total.rejected or 0
        self.by_day[day] = checked = self.check(metrics, self._usual, learn=True)
        checked.alerts.update(self.stopped(min(_end_of(day), self.at)))


def shift_limit(
    today: Tally, earlier: Sequence[Tally], least: float, chance: float | None = None
) -> tuple[float, float]:
    """In points: the usual rate, and how far from it today's may be. `earlier` is oldest first.

    Real traffic moves more than sampling explains, as each day brings other users. That spread is
    measured from day-to-day differences, which a promotion enters once and not for weeks.
    """
    earlier, between = earlier[-HISTORY_DAYS:], 0.0
    rates = np.array([day.rate for day in earlier])
    sampling = np.array([sampling_variance(day.rate, day.count) for day in earlier])
    if len(earlier) > 1:
        jumps, expected = np.diff(rates) ** 2, sampling[1:] + sampling[:-1]
        excess = max(1.0, float(np.median(jumps / expected)) / _MEDIAN_OF_ABSOLUTE_NORMAL**2)
        between = float(np.mean(np.minimum(jumps, _CLIP**2 * excess * expected) - expected)) / 2
    between = max(between, YOUNG_SPREAD**2 if len(earlier) < FEWEST_DAYS else 0.0)
    usual, recent = float(np.median(rates[-LEVEL_DAYS:])), sampling[-LEVEL_DAYS:]
    # A median varies pi/2 times as much as a mean.
    of_usual = math.pi / 2 * (recent.mean() + between) / len(recent)
    # The midpoint, since a rate near 0 or 100 understates how far chance can carry it inwards.
    of_today = sampling_variance((usual + today.rate) / 2, today.count) + between
    # Successive differences overlap, which leaves about two thirds of their degrees of freedom.
    degrees = _PRIOR_DEGREES + (len(earlier) - 1) * 2 / 3
    critical = stdtrit(degrees, 1 - (chance or FALSE_ALARM_CHANCE) / 2)
    return usual, max(least, float(critical) * math.sqrt(of_today + of_usual))


def sampling_variance(rate: float, count: int) -> float:
    smoothed = (rate * count + 100) / (count + 2)
    return smoothed * (100 - smoothed) / count


def send_alerts(
    workspace: Workspace, day: date, builds: Collection[str], alerts: Alerts, policy: Policy
) -> str | None:
    """Post those that have not been delivered for that day. Returns the problem, if any."""
    if not alerts or policy.webhook_env is None:
        return None
    path = ServiceFolders(workspace).root / "alerts" / f"{day}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / "send.lock"):
        sent = _Sent.parse(path.read_bytes(), source=str(path)).names if path.exists() else ()
        if not (fresh := {name: reason for name, reason in alerts.items() if name not in sent}):
            return None
        heading = f"qa-pipeline, production on {day}" + f" ({', '.join(builds)})" * bool(builds)
        lines = (f"ALERT {name}: {reason}" for name, reason in fresh.items())
        if (problem := webhook.post(policy.webhook_env, "\n".join((heading, *lines)))) is None:
            write_whole(path, _Sent(names=(*sent, *fresh)).model_dump_json())
    return problem


def _rates(days: Sequence[DailyMetrics], policy: Policy) -> dict[str, Rate]:
    """By key in `Figures.tally`. What the traffic has never had, such as citations, is left out."""
    shift = policy.monitoring.abstention_shift
    declines = Rate("abstention_rate", "Abstention rate", "valid replies", 0, shift)
    rates = {declines.name: declines}
    if any(each.total.complaints for each in days):
        rates["feedback"] = Rate("feedback", "Complaints", "requests", 1, COMPLAINTS_SHIFT)
    for key, measure in traffic_measures(policy).items():
        margin, floor = shift if measure.margin is None else measure.margin, measure.floor
        title = (measure.wording.noun or measure.name).capitalize()
        title = measure.wording.title if isinstance(measure, Custom) else title
        tallies = (each.total.tally(key) for each in days)
        if any(each.total if floor is None else each.count for each in tallies):
            rates[key] = Rate(measure.name, title, "scored answers", -1, margin, floor)
    return rates


def _limits(figures: Figures, policy: Policy, least: int) -> Checked:
    """The limits that hold whatever is usual, once there are `least` requests."""
    settings, budgets, checked = policy.monitoring, policy.budgets, Checked({}, {})
    errors = policy.rules.errors

    def check(name: str, count: int, faults: Iterable[str | None]) -> None:
        if count < least:
            checked.unchecked[name] = f"needs {least:,} replies"
        elif reason := "; ".join(filter(None, faults)):
            checked.alerts[name] = reason

    def over(figure: float | None, limit: float, what: str) -> str | None:
        past = figure is not None and exceeds(figure, limit)
        return f"{beside(figure or 0, limit)}{what}; the limit is {limit:,g}" if past else None

    if not settings.source:
        valid, replies = figures.tally("schema_validity")
        invalid, limit = share(replies - valid, replies), 100 - policy.rules.schema_validity.floor
        check("schema_validity", replies, [over(invalid, limit, "% of replies were invalid")])
    # A quiet day alerts if it would do so even when made up to a busy one with good requests.
    if exceeds(share(figures.failed, max(figures.received, least)), settings.failure_rate):
        checked.alerts["errors"] = _failed(figures, settings.failure_rate)
    else:
        lost = share(figures.transport_errors + (figures.refused or 0), figures.received)
        broken = share(figures.release_errors, figures.received)
        faults = (
            over(lost, errors.transport, "% of requests failed in transport or were turned away"),
            over(broken, errors.release, "% of requests failed with an error"),
        )
        check("errors", figures.received, faults)
    if (budget := budgets.latency_p95_ms) is not None:
        slow = over(figures.latency_p95_ms, budgets.with_tolerance(budget), " ms at p95")
        check("latency_p95", 0 if figures.latency_p95_ms is None else figures.requests, [slow])
    if (budget := budgets.cost_per_1000) is not None:
        dear = over(figures.cost_per_1000, budgets.with_tolerance(budget), " per 1,000 requests")
        unknown = f"{figures.unpriced:,} requests have no cost; that takes a price and token counts"
        count = figures.requests if figures.priced or figures.unpriced else 0
        check("cost", count, [dear, unknown if figures.unpriced else None])
    return checked


def _failed(figures: Figures, limit: float) -> str:
    counts = {
        "turned away with 503 or 500": figures.refused,
        "in transport": figures.transport_errors,
        "with an error": figures.release_errors,
        "with an invalid reply": figures.schema_failures,
    }
    causes = ", ".join(f"{count:,} {how}" for how, count in counts.items() if count)
    return (
        f"{beside(share(figures.failed, figures.received), limit)}% of {figures.received:,} "
        f"requests failed ({causes}); the limit is {limit:g}%"
    )


def _end_of(day: date) -> datetime:
    return datetime.combine(day + DAY, time(), UTC)
