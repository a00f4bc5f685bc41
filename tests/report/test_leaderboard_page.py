import itertools

import pytest

from qa_pipeline.analysis.leaderboard import rank_releases
from qa_pipeline.report.leaderboard import notes, table, write_leaderboard
from tests.support.gates import make_workspace
from tests.support.reports import Page, answers_file


def page_of(board, folder):
    return Page(write_leaderboard(board, folder).read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def tied(towers):
    columns = {"latency_ms": lambda _: 100}
    entries = [answers_file(towers, name, {"has-0": ""}, **columns) for name in ("x", "y", "z")]
    return rank_releases(towers, entries)


def test_ties_are_marked_and_named(tied):
    assert [row[0] for row in table(tied)[1:]] == ["1=", "1=", "1="]
    assert "= marks a statistical tie: x with y, z; y with z." in notes(tied)


def test_the_page_has_the_split_bars_and_the_scatter(tied, tmp_path):
    elements = [has for _, has in page_of(tied, tmp_path).elements]
    widths = [has["style"] for has in elements if has.get("class", "").startswith("bar ")]
    assert widths == ["width: 96.67%", "width: 100.0%"] * 3
    assert [has["cx"] for has in elements if has.get("class") == "point"] == ["100.0%"] * 3


def test_the_names_of_points_in_one_place_do_not_overlap(tied, tmp_path):
    labels = [has for _, has in page_of(tied, tmp_path).elements if has.get("class") == "name"]
    heights = sorted(float(has["y"].rstrip("%")) for has in labels)
    assert len(heights) == 3
    assert all(lower - upper > 4 for upper, lower in itertools.pairwise(heights))


def test_a_chart_with_nothing_to_draw_says_so(towers, tmp_path):
    text = page_of(rank_releases(towers, [answers_file(towers, "bare")]), tmp_path).text
    assert "no entry has a timed request" in text


def test_a_replay_is_labelled_and_its_cost_is_hypothetical(tmp_path):
    board = rank_releases(make_workspace(tmp_path), ["prod-v1"], fixture=True)
    assert dict(zip(*table(board), strict=True))["Cost"].endswith("*")
    text = page_of(board, tmp_path).text
    assert "Fixture mode" in text
    assert "* marks a hypothetical price" in text
