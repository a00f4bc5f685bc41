from datetime import date, timedelta

import pytest

from qa_pipeline.core.records import now
from qa_pipeline.gate.policy import Policy
from qa_pipeline.production.alerts import Checks, send_alerts
from qa_pipeline.production.daily import DailyMetrics, Figures
from qa_pipeline.production.status import alerts_of_day
from tests.support.endpoint import Reply, in_turn
from tests.support.traffic import log_day, metrics_of, traffic_of

DAY = date(2026, 3, 2)
POLICY = Policy.model_validate(
    {"budgets": {"latency_p95_ms": 300, "cost_per_1000": 0.7}, "webhook_env": "HOOK"}
)


def day_of(day=DAY, *, requests=1000, abstained=300, **changes):
    failures = {"schema_failures": 0, "transport_errors": 0, "release_errors": 0}
    failed = sum(changes.get(name, 0) for name in failures)
    figures = failures | {
        "requests": requests,
        "answered": requests - abstained - failed,
        "abstained": abstained,
        "retries": 0,
        "latency_p50_ms": 50,
        "latency_p95_ms": 100,
        "input_tokens": 1,
        "output_tokens": 1,
        "spend": 0.01,
        "priced": requests,
        "unpriced": 0,
    }
    total = Figures(**figures | changes)
    return DailyMetrics(day=day, total=total, releases={"first@1a": total})


def check_day(today, earlier, policy):
    return Checks([*earlier, today], policy).by_day[today.day]


def names(today, earlier=(), policy=POLICY):
    return list(check_day(today, earlier, policy).alerts)


@pytest.mark.parametrize(
    ("name", "figure", "at_limit", "over"),
    [
        ("schema_validity", "schema_failures", 5, 6),
        ("errors", "transport_errors", 10, 11),
        ("errors", "release_errors", 50, 51),
        ("errors", "refused", 10, 11),
        ("latency_p95", "latency_p95_ms", 330, 330.1),
        ("cost", "spend", 0.77, 0.771),
        ("cost", "unpriced", 0, 1),
    ],
)
def test_a_figure_at_the_gates_limit_passes_and_one_beyond_it_alerts(name, figure, at_limit, over):
    assert names(day_of(**{figure: at_limit})) == []
    assert names(day_of(**{figure: over})) == [name]


def test_without_a_budget_latency_and_cost_raise_nothing():
    assert names(day_of(latency_p95_ms=9e4, spend=900, unpriced=5), policy=Policy()) == []


def test_a_quiet_day_raises_nothing_and_says_so():
    quiet = day_of(requests=99, abstained=0, transport_errors=5, latency_p95_ms=9e4)
    assert names(quiet) == []
    assert set(check_day(quiet, (), POLICY).unchecked) == {
        "errors",
        "schema_validity",
        "abstention_rate",
        "latency_p95",
        "cost",
    }


@pytest.mark.parametrize(
    ("requests", "failures"),
    [
        (1000, {"release_errors": 420}),
        (58, {"refused": 42}),
        (50, {"transport_errors": 21}),
        (50, {"schema_failures": 21}),
    ],
)
def test_many_failures_alert_whatever_their_cause_and_however_quiet_the_day(requests, failures):
    today = day_of(requests=requests, abstained=0, **failures)
    ((name, reason),) = check_day(today, (), POLICY).alerts.items()
    assert (name, reason[:6]) == ("errors", "42.0% ")
    assert "errors" not in check_day(today, (), POLICY).unchecked


def test_the_gates_limit_on_a_releases_errors_holds_where_it_is_the_stricter():
    policy = Policy.model_validate({"monitoring": {"failure_rate": 100}})
    assert names(day_of(release_errors=500), policy=policy) == []
    assert names(day_of(release_errors=501), policy=policy) == ["errors"]


def test_silence_alerts_only_after_traffic_and_reaches_the_webhook(workspace, hook):
    def on(day, **monitoring):
        traffic = traffic_of(workspace, **monitoring)
        return alerts_of_day(traffic, metrics_of(traffic, day), now()).alerts

    log_day(workspace, DAY, {"answered": 1})
    assert on(DAY - timedelta(1)) == on(DAY) == {}
    for hours in (36, None):
        assert on(DAY + timedelta(1), silence_hours=hours) == {}
    assert list(on(DAY + timedelta(200))) == ["no_traffic"]

    send_alerts(workspace, DAY + timedelta(1), [], on(DAY + timedelta(1)), POLICY)
    assert hook.requests[0].body["text"] == (
        "qa-pipeline, production on 2026-03-03\n"
        "ALERT no_traffic: no request since 2026-03-02 12:00 UTC; the limit is 24 h"
    )


def test_an_outage_is_not_reported_as_a_change_in_abstention():
    week = [day_of(DAY - timedelta(back)) for back in range(7, 0, -1)]
    assert names(day_of(abstained=150, transport_errors=500), week) == ["errors"]


def test_an_abstention_alert_says_which_way_and_how_far():
    week = [day_of(DAY - timedelta(back)) for back in range(7, 0, -1)]
    (reason,) = check_day(day_of(abstained=200), week, POLICY).alerts.values()
    assert reason.startswith("fell 10.0 points, from a usual 30.0% to 20.0% of 1,000")


def test_an_alert_is_sent_until_it_is_delivered_and_then_never_again(workspace, hook):
    hook.script = in_turn(Reply(status=500), Reply(body="ok"))

    def send(today):
        alerts = check_day(today, (), POLICY).alerts
        return send_alerts(workspace, DAY, list(today.releases), alerts, POLICY)

    slow = day_of(latency_p95_ms=900)
    assert "status 500" in send(slow)
    assert [send(slow), send(slow), send(day_of(latency_p95_ms=900, spend=9))] == [None] * 3

    _, delivered, later = (call.body["text"] for call in hook.requests)
    assert "2026-03-02 (first@1a)\nALERT latency_p95: 900.0 ms" in delivered
    assert "ALERT cost" in later
    assert "latency" not in later
