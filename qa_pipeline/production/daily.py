"""A day's figures, defined as the gate defines them. Rates run from 0 to 100."""

import json
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qa_pipeline.core.records import Frozen, Stored

NO_VERSION = "unknown"
# The outcomes of what the service turned away: by its own fault, and as the caller's mistake.
REFUSED, REJECTED = TURNED_AWAY = ("refused", "rejected")
# A table of requests has these, and then a column of scores for each measure.
COLUMNS = {
    "request_id": "str",
    "time": "datetime64[us, UTC]",
    "release": "str",
    "release_version": "str",
    "outcome": "str",
    "count": "int64",  # one, but a row may stand for many that were turned away
    "retries": "int64",
    "input_tokens": "float64",
    "output_tokens": "float64",
    "cost": "float64",
    "latency_ms": "float64",
    "error_kind": "str",
    "error_code": "str",
    "feedback": "float64",
    "own_id": "str",  # a hash of the id that the team's table gives it
    "complaint": "bool",
    "rank": "int64",  # its place in a seeded shuffle
    "scored": "bool",
    "file": "str",  # a hash of the path
    "offset": "int64",  # where the reading of that file began
}
_DEFAULTS: dict[str, Any] = {"release_version": NO_VERSION, "count": 1}
_DEFAULTS |= dict.fromkeys(("complaint", "scored"), False)
_DEFAULTS |= dict.fromkeys(("release", "error_kind", "error_code", "own_id", "file"), "")
_DEFAULTS |= dict.fromkeys(("retries", "rank", "offset"), 0)


class Tally(NamedTuple):
    """The sum of `count` values from 0 to 1. None vary more than those that are 0 or 1."""

    total: float
    count: int  # type: ignore[assignment]

    @property
    def rate(self) -> float:
        return 100 * self.total / self.count


class Figures(Frozen):
    """`None` means unknown, never zero. Tokens and spend add up those that are known."""

    requests: int
    answered: int
    abstained: int
    schema_failures: int
    transport_errors: int
    release_errors: int
    retries: int
    latency_p50_ms: float | None
    latency_p95_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    spend: float | None
    priced: int
    # Requests that got a reply whose cost is unknown.
    unpriced: int
    # Turned away before they reached a release, and so in none of the figures above.
    refused: int | None = None
    rejected: int | None = None
    complaints: int | None = None
    # The valid replies that were read for declines. Of a sample, `abstained` is scaled up.
    read: int | None = None
    # Of a sample, by `NAME@SCALE`.
    scores: dict[str, Tally] = {}  # noqa: RUF012 (pydantic copies defaults)

    @property
    def valid(self) -> int:
        return self.answered + self.abstained

    @property
    def received(self) -> int:
        """The requests that deserved an answer."""
        return self.requests + (self.refused or 0)

    @property
    def failed(self) -> int:
        return self.received - self.valid

    @property
    def cost_per_1000(self) -> float | None:
        return None if self.spend is None else 1000 * self.spend / self.priced

    def tally(self, key: str) -> Tally:
        """What a rate is made of. It is empty where nothing is known."""
        read = self.valid if self.read is None else self.read
        rated = 0 if self.complaints is None else self.requests
        counted = {
            # Among valid replies, so that an outage does not look like a change of behaviour.
            "abstention_rate": Tally(self.abstained * read / max(self.valid, 1), read),
            "feedback": Tally(self.complaints or 0, rated),
            "errors": Tally(self.failed, self.received),
            "schema_validity": Tally(self.valid, self.valid + self.schema_failures),
        }
        return counted.get(key) or self.scores.get(key, Tally(0, 0))

    def rate(self, key: str) -> float | None:
        return tally.rate if (tally := self.tally(key)).count else None

    def flat(self) -> dict[str, Any]:
        """Each figure by its name."""
        valid, errors = self.rate("schema_validity"), self.transport_errors + self.release_errors
        return {
            **self.model_dump(exclude={"scores"}),
            "abstention_rate": self.rate("abstention_rate"),
            "schema_failure_rate": None if valid is None else 100 - valid,
            "error_rate": 100 * errors / self.requests if self.requests else None,
            "failure_rate": self.rate("errors"),
            "cost_per_1000": self.cost_per_1000,
            **{key.rpartition("@")[0]: tally.rate for key, tally in self.scores.items()},
        }


class DailyMetrics(Stored):
    day: date
    total: Figures
    # By build, or by the service's "name@version", in order of first use.
    releases: dict[str, Figures]
    last_request: datetime | None = None


def typed(rows: pd.DataFrame) -> pd.DataFrame:
    """A table of requests, from one that may lack columns."""
    lacked = {name: _DEFAULTS.get(name) for name in COLUMNS if name not in rows}
    return rows.assign(**lacked).astype(COLUMNS)


def builds_of(requests: pd.DataFrame) -> "pd.Series[str]":
    return (requests["release"] + "@" + requests["release_version"]).str.removeprefix("@")


def summarise(day: date, rows: pd.DataFrame) -> DailyMetrics:
    logged = rows[~rows["outcome"].isin(TURNED_AWAY)]
    away = {name: int(rows["count"][rows["outcome"] == name].sum()) for name in TURNED_AWAY}
    groups = logged.groupby(builds_of(logged), sort=False)
    times = rows["time"][rows["outcome"] != REJECTED]
    return DailyMetrics(
        day=day,
        total=_figures(logged).model_copy(update=away),
        releases={str(build): _figures(own) for build, own in groups},
        last_request=times.max().to_pydatetime() if len(times) else None,
    )


def metrics_table(metrics: DailyMetrics) -> pd.DataFrame:
    """One row for the whole day, whose `release` is "all", and then one a release."""
    table = pd.DataFrame(
        {"release": release, **figures.flat(), "scores": json.dumps(figures.scores)}
        for release, figures in {"all": metrics.total, **metrics.releases}.items()
    )
    table = table.astype(dict.fromkeys(table.columns[table.isna().all()], "float64"))
    outcomes = ["answered", "abstained", "schema_failures", "transport_errors", "release_errors"]
    return table.assign(
        accounted_for=table[outcomes].sum(axis="columns") == table["requests"],
        day=metrics.day,
        last_request=pd.Series([metrics.last_request] * len(table), dtype=COLUMNS["time"]),
    )


def metrics_in(table: pd.DataFrame) -> DailyMetrics:
    # A table from an earlier version lacks the later columns.
    rows = table.set_index("release").reindex(columns=list(Figures.model_fields)).astype(object)
    figures = {
        str(release): Figures.model_validate(row | {"scores": json.loads(row["scores"] or "{}")})
        for release, row in rows.where(rows.notna(), None).to_dict("index").items()
    }
    day, last = table["day"].iloc[0], table.iloc[0].get("last_request")
    last = last.to_pydatetime() if isinstance(last, pd.Timestamp) else None
    return DailyMetrics(day=day, total=figures.pop("all"), releases=figures, last_request=last)


def _figures(rows: pd.DataFrame) -> Figures:
    """A team's own traffic names no release. It has feedback, and a sample is read for declines."""
    outcome, costs, is_own = rows["outcome"], rows["cost"], rows["release"].eq("").any()
    latency = rows["latency_ms"][outcome != "error"].dropna()
    p50, p95 = np.percentile(latency, [50, 95]).tolist() if len(latency) else (None, None)

    # Complaints and others are scored too. Only the lowest ranks, with no gap, are a fair sample.
    gap = rows["rank"][~rows["scored"]].min() if not rows["scored"].all() else np.inf
    sample = rows[rows["rank"] < gap]
    scores = sample.filter(like="@").dropna(axis="columns", how="all")
    is_valid = outcome.isin(["answered", "abstained"])
    read = (outcome[sample.index] if is_own else outcome)[is_valid]
    abstained = round(is_valid.sum() * (read == "abstained").mean()) if len(read) else 0

    def total(column: str) -> float | None:
        return float(rows[column].sum()) if rows[column].notna().any() else None

    return Figures.model_validate(
        {
            "requests": len(rows),
            "answered": is_valid.sum() - abstained,
            "abstained": abstained,
            "read": len(read),
            "schema_failures": (outcome == "schema_failure").sum(),
            "transport_errors": (rows["error_kind"] == "transport").sum(),
            "release_errors": (rows["error_kind"] == "release").sum(),
            "retries": rows["retries"].sum(),
            "latency_p50_ms": p50,
            "latency_p95_ms": p95,
            "input_tokens": total("input_tokens"),
            "output_tokens": total("output_tokens"),
            "spend": total("cost"),
            "priced": costs.notna().sum(),
            "unpriced": (costs.isna() & (outcome != "error")).sum(),
            "complaints": total("complaint") if is_own else None,
            "scores": {key: (values.sum(), values.count()) for key, values in scores.items()},
        }
    )
