import re
from datetime import UTC, date, datetime, timedelta

from qa_pipeline.gate.policy import Policy
from qa_pipeline.monitoring.page import write_production_page
from tests.support.serving import PASSAGE, endpoint_release, put_in_production
from tests.support.traffic import RELEASE, log_day

DAY = date(2026, 3, 2)


def test_the_page_shows_charts_limits_alerts_and_promotions_and_fetches_nothing(workspace):
    price = {"input_per_million": 1, "output_per_million": 10, "hypothetical": True}
    odd = endpoint_release("http://model.invalid/v1", "<script>x</script>", price=price)
    put_in_production(workspace, RELEASE, when=datetime(2026, 1, 1, tzinfo=UTC))
    put_in_production(workspace, odd, when=datetime(2026, 3, 4, 9, 30, tzinfo=UTC))
    log_day(workspace, DAY, {"answered": 3, "abstained": 1})
    log_day(workspace, DAY + timedelta(2), {"answered": 4}, release=odd, latency_ms=900)
    policy = {"budgets": {"latency_p95_ms": 300, "cost_per_1000": 1}}

    page = write_production_page(
        workspace, Policy(**policy, monitoring={"min_requests": 4})
    ).read_text()

    assert page.count("<svg") == 8
    for shown in ("25.0%", "budget 300 + 10%", "900.0 ms", "09:30: promoted", "hypothetical"):
        assert shown in page
    for hidden in ("<script", "2026-01-01", PASSAGE):
        assert hidden not in page
    assert not re.search(r"\b(src|href)=(?!.data:)|url\((?!#)", page)


def test_unknown_figures_are_not_drawn_as_zero(workspace):
    log_day(workspace, DAY, {"answered": 1}, tokens=(None, None))
    assert write_production_page(workspace, Policy()).read_text().count("Not available") == 3


def test_before_any_traffic_the_page_says_how_to_get_some(workspace):
    assert "qa-pipeline serve" in write_production_page(workspace, Policy()).read_text()
