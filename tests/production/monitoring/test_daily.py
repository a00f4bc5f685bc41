import shutil
from datetime import date, timedelta

import pytest

from qa_pipeline.production.daily import metrics_in, metrics_table, summarise
from qa_pipeline.production.log import ServiceFolders, remove_old_text
from tests.support.serving import endpoint_release
from tests.support.traffic import RELEASE, log_day, refuse, traffic_of

DAY = date(2026, 3, 2)
MIXED = {"answered": 6, "abstained": 2, "schema_failure": 2, "transport": 9, "release": 1}


def metrics_of(workspace, day):
    traffic = traffic_of(workspace)
    stored = {each.day: each for each in traffic.days()}
    return stored.get(day) or summarise(day, traffic.table(day))


def test_each_rate_has_the_gates_denominator(workspace):
    log_day(workspace, DAY, MIXED)
    total = metrics_of(workspace, DAY).total

    rates = [total.flat()[f"{name}_rate"] for name in ("abstention", "schema_failure", "error")]
    assert rates == [25, 20, 50]
    assert (total.input_tokens, total.output_tokens) == (1000, 100)
    assert (total.spend, total.cost_per_1000) == pytest.approx((0.002, 0.2))


def test_quick_failures_do_not_flatter_the_latency(workspace):
    log_day(workspace, DAY, {"answered": 1}, latency_ms=900)
    log_day(workspace, DAY, {"transport": 9}, latency_ms=1)
    assert metrics_of(workspace, DAY).total.latency_p50_ms == 900


def test_an_unknown_cost_is_not_zero_and_survives_the_table(workspace):
    other = endpoint_release("http://model.invalid/v1", "second")
    log_day(workspace, DAY, {"answered": 2})
    log_day(workspace, DAY, {"answered": 3}, tokens=(None, None), release=other)
    metrics = metrics_of(workspace, DAY)

    assert metrics.releases[other.key].spend is None
    assert metrics.releases[RELEASE.key].requests == 2
    assert (metrics.total.priced, metrics.total.unpriced) == (2, 3)
    assert metrics_in(metrics_table(metrics)) == metrics


def test_a_day_without_traffic_has_counts_of_zero_and_no_rates(workspace):
    metrics = metrics_of(workspace, DAY)

    assert (metrics.total.requests, metrics.total.rate("abstention_rate")) == (0, None)
    assert metrics_in(metrics_table(metrics)) == metrics
    assert traffic_of(workspace).days() == []


def test_metrics_follow_a_growing_log_and_outlast_its_deletion(workspace):
    log_day(workspace, DAY, {"answered": 1})
    assert metrics_of(workspace, DAY).total.requests == 1
    log_day(workspace, DAY, {"abstained": 1})
    assert metrics_of(workspace, DAY).total.requests == 2
    shutil.rmtree(ServiceFolders(workspace).day(DAY))
    assert metrics_of(workspace, DAY).total.requests == 2


def test_retention_changes_no_figure(workspace):
    log_day(workspace, DAY, MIXED)
    with ServiceFolders(workspace).logs(DAY)[0].open("a") as file:
        file.write('{"torn')
    before = traffic_of(workspace).table(DAY)

    remove_old_text(workspace, retention_days=1, today=DAY + timedelta(9))
    assert b"ferry" not in ServiceFolders(workspace).logs(DAY)[0].read_bytes()
    assert traffic_of(workspace).table(DAY).equals(before)
    assert (len(before), traffic_of(workspace).damaged(DAY)) == (20, 1)


def test_refusals_of_every_process_count_and_only_the_services_own_are_failures(workspace):
    log_day(workspace, DAY, {"answered": 5, "release": 1})
    assert metrics_of(workspace, DAY).total.refused == 0
    refuse(workspace, DAY, {503: 2, 401: 50})
    refuse(workspace, DAY, {503: 1, 500: 1})
    metrics = metrics_of(workspace, DAY)

    assert (metrics.total.received, metrics.total.rate("errors")) == (10, 50)
    assert (metrics.total.refused, metrics.total.rejected) == (4, 50)
    assert metrics_in(metrics_table(metrics)) == metrics
    shutil.rmtree(ServiceFolders(workspace).day(DAY))
    assert metrics_of(workspace, DAY) == metrics


def test_a_table_from_before_refusals_and_scores_opens(workspace):
    log_day(workspace, DAY, MIXED)
    table = metrics_table(metrics_of(workspace, DAY))
    old = table.drop(columns=["refused", "rejected", "last_request", "read", "scores"])
    assert metrics_in(old).total.rate("abstention_rate") == 25
