import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.report.figures import amount, points, signed, tables
from qa_pipeline.report.html import write_report
from qa_pipeline.report.pages import Axis
from qa_pipeline.runs.past.slide import readings_of
from tests.support.report_gates import citing_gate
from tests.support.reports import all_text


def cells(decision, name):
    return {row[0]: row[1:] for row in tables(decision)[name]}


@pytest.mark.parametrize(
    ("value", "text"),
    [(None, "n/a"), (0, "0"), (0.00001234, "0.0000123"), (4.567, "4.57"), (123456.7, "123,457")],
)
def test_an_amount_keeps_three_figures_without_an_exponent(value, text):
    assert amount(value) == text


def test_a_change_that_rounds_to_nothing_has_no_sign():
    assert (signed(-0.01), points(-0.01), signed(0.3)) == ("0.0", "0.0", "+0.3")


def test_a_rare_failure_does_not_round_to_none(blocked):
    decision = blocked.decision
    metrics = decision.comparison.candidate.model_copy(update={"schema_validity": 99.99})
    comparison = decision.comparison.model_copy(update={"candidate": metrics})
    rows = cells(decision.model_copy(update={"comparison": comparison}), "requests")
    assert rows["Schema validity"][:2] == ("100.0%", "99.990%")


@pytest.mark.parametrize(
    ("baseline", "candidate", "shown"),
    [
        (100, 100, None),
        (None, 100, None),
        (0, 0, ("0.0%", "0.0%", "0.0")),
        (5, 100, ("5.0%", "100.0%", "+95.0")),
    ],
)
def test_evidence_spans_are_counted_only_if_a_side_gives_any(blocked, baseline, candidate, shown):
    comparison = blocked.decision.comparison
    sides = {
        role: getattr(comparison, role).model_copy(update={"without_evidence": share})
        for role, share in (("baseline", baseline), ("candidate", candidate))
    }
    decision = blocked.decision.model_copy(
        update={"comparison": comparison.model_copy(update=sides)}
    )
    rows = cells(decision, "requests")
    assert rows.get("Answers with no evidence span") == shown


@pytest.mark.parametrize(
    ("mark", "before", "policy", "shown"),
    [
        ("", None, "", None),
        ("", "", "", None),
        (" [7]", None, "", ("0.0",)),
        ("", " [1]", "", ("100.0", "0.0", "-100.0")),
        ("", None, "rules: {citations: {floor: 50}}", ("0.0",)),
    ],
)
def test_citations_show_only_if_a_side_cites_or_has_to(tmp_path, mark, before, policy, shown):
    run = citing_gate(tmp_path, mark, before=before, policy=policy)
    title = "Answers with sound citations"
    assert cells(run.decision, "brief").get(title) == shown
    assert ("citations" in readings_of(run.decision, "candidate")) == bool(shown)
    page = all_text(write_report(run))
    assert (f"<b>{title}</b>" in page) == bool(before)
    assert ('"cites nothing"' in page) == bool(shown and not mark)


@given(st.lists(st.floats(-1e6, 1e6), max_size=5))
def test_an_axis_holds_its_values_with_a_few_ticks(values):
    axis = Axis.covering(values)
    assert all(0 <= axis.across(value) <= 100 for value in values)
    assert 2 <= len(axis.ticks) <= 8
    assert (axis.across(axis.ticks[0]), axis.down(axis.ticks[-1])) == (0, 0)
