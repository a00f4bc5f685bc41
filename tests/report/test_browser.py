"""The pages in a real browser."""

import csv
import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from qa_pipeline.analysis.leaderboard import rank_releases
from qa_pipeline.core.records import now
from qa_pipeline.production.status import write_production_page
from qa_pipeline.report.html import write_report
from qa_pipeline.report.leaderboard import write_leaderboard
from qa_pipeline.report.trends import Trends
from tests.support.gates import run_gate
from tests.support.reports import answers_file, make_towers
from tests.support.serving import set_policy
from tests.support.traffic import log_day, refuse, traffic_of

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

# The least contrast between any text and what is behind it, as WCAG measures it.
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((c) => c / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgba") ? behind(node.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll("*")]
    .filter((node) => node.offsetParent && [...node.childNodes].some((n) => n.data?.trim()))
    .map((node) => light(getComputedStyle(node).color) / light(behind(node)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(chromium):
    """Opens a page. Any request for something else, or any error, fails the test."""
    pages, problems = [], []

    def opened(path, *, width=1200, height=800, at="", **options):
        page = chromium.new_page(viewport={"width": width, "height": height}, **options)
        page.on("request", lambda sent: sent.url == path.as_uri() or problems.append(sent.url))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(path.as_uri() + at)
        if options.get("java_script_enabled", True) and page.locator("#browser").count():
            page.wait_for_selector("#browser")  # Its questions are unpacked after the page loads.
        pages.append(page)
        return page

    yield opened
    for page in pages:
        page.close()
    assert problems == []


def search(page, words, *, finds):
    page.fill("#search", words)
    expect(page.locator("#found")).to_contain_text(finds)


def test_views_search_and_slices_narrow_the_list_together(visit, blocked):
    page = visit(write_report(blocked))
    expect(page.locator("#found")).to_contain_text("20 of 25")
    page.locator("#views").get_by_text("Regressed").click()
    page.select_option("#slice", label="tag:odd")
    expect(page.locator("#found")).to_contain_text("13 of 13")
    search(page, "KEEPS has1", finds="1 of 1")
    expect(page.locator(".asked")).to_contain_text("Who keeps light 1?")
    expect(page.locator("#views label").last).to_have_text("All 6")
    search(page, "nowhere", finds="No question matches")


def test_a_blocking_rule_and_a_slice_lead_to_their_questions(visit, blocked):
    page = visit(write_report(blocked))
    page.get_by_role("link", name="25 got worse").first.click()
    expect(page.locator("#found")).to_contain_text("20 of 25")
    expect(page.locator("#search")).to_be_in_viewport()
    page.get_by_role("link", name="tag:even").click()
    expect(page.locator("#found")).to_contain_text("14 of 14")


def test_a_filter_and_a_question_have_links_and_back_and_forward_follow_them(visit, blocked):
    path = write_report(blocked)
    page = visit(path)
    found = page.locator("#found")
    page.get_by_role("link", name="See the questions").click()
    page.locator("#search").press_sequentially("no-1", delay=100)
    expect(found).to_contain_text("11 of 11")
    filtered = page.url
    page.get_by_role("link", name="Link to this question").click()
    expect(found).to_contain_text("One question")
    page.get_by_role("link", name="Rules", exact=True).click()
    for shown in ("One question", "11 of 11", "20 of 25", "20 of 25"):
        page.go_back()
        expect(found).to_contain_text(shown)
    page.go_forward()
    expect(found).to_contain_text("20 of 25")

    page = visit(path, at="#" + filtered.partition("#")[2])
    expect(page.locator("#found")).to_contain_text("11 of 11")
    expect(page.locator("#search")).to_be_in_viewport()
    page.goto(f"{path.as_uri()}#question=has-7")
    expect(page.locator(".question[open] .asked")).to_have_text("Who keeps light 7?")


def test_back_returns_to_a_question_that_was_opened_after_show_more(visit, blocked):
    page = visit(write_report(blocked))
    page.click("#further")
    late = page.locator(".question").nth(23)
    late.locator("summary").click()
    late.get_by_role("link", name="Link to this question").click()
    expect(page.locator(".question")).to_have_count(1)
    page.go_back()
    expect(late.locator(".passage")).to_be_in_viewport()


def test_the_section_bar_keeps_the_filter_in_the_address(visit, blocked):
    path = write_report(blocked)
    page = visit(path, at="#view=regressed&search=no-1")
    page.get_by_role("link", name="Metrics", exact=True).click()
    for each in (page, visit(path, at="#" + page.url.partition("#")[2])):
        expect(each.locator("#metrics h2")).to_be_in_viewport()
        expect(each.locator("#found")).to_contain_text("11 of 11")


def test_the_wrong_figure_and_the_matches_of_a_search_are_marked(visit, rounded):
    page = visit(write_report(rounded), at="#view=groundedness:worse&search=THEFT+soon")
    expect(page.locator(".question")).to_have_count(1)
    assert "".join(page.locator(".fault").all_text_contents()) == "70 hours"
    expect(page.locator(".grade").last).to_contain_text("says 70 hours; the gold answer is")
    expect(page.locator(".passage .match").first).to_have_text("theft")
    assert {text.lower() for text in page.locator(".match").all_text_contents()} == {
        "theft",
        "soon",
    }


def test_a_filtered_list_is_exported_and_its_text_stays_text(visit, towers):
    said = ["=1+1", "@SUM(A1)", "-2+3", "007", "3/4", "March 2", 'a, "b"\nc', "Zoë", "1998"]
    changes = {f"has-{2 * n}": text for n, text in enumerate(said)} | {"has-1": "Tom Reed"}
    candidate = answers_file(towers, "cells", changes)
    run = run_gate(towers, candidate, baseline=answers_file(towers, "right"))
    page = visit(write_report(run), at="#view=f1:worse&slice=tag:even")
    with page.expect_download() as download:
        page.click("#export")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    cells = [rows.pop(f"has-{2 * n}")["candidate_answer"] for n in range(len(said))]
    assert cells == [f"'{text}" for text in said[:6]] + said[6:]
    assert rows == {}


def test_on_a_phone_a_term_opens_by_touch_and_labels_leave_room_for_answers(visit, rounded):
    page = visit(write_report(rounded), width=390, has_touch=True)
    page.get_by_role("button", name="margin").first.tap()
    expect(page.get_by_text("The fall that a rule allows")).to_be_in_viewport(ratio=1)
    for place in (".reply:has(.fault)", ".rules li > :last-child"):
        assert page.locator(place).first.bounding_box()["width"] > 0.7 * 390


@pytest.mark.parametrize(("width", "height"), [(390, 844), (844, 390)])
def test_on_a_phone_a_link_to_a_list_shows_its_name_and_its_first_question(
    visit, retrieving, width, height
):
    page = visit(write_report(retrieving), at="#view=reader", width=width, height=height)
    expect(page.locator("#views :checked + span")).to_be_in_viewport(ratio=1)
    expect(page.locator(".asked").first).to_be_in_viewport(ratio=1)


def test_a_question_shows_its_turns_its_cause_and_what_each_side_retrieved(visit, retrieving):
    page = visit(write_report(retrieving), at="#view=retrieval&question=q0", width=320)
    first = page.locator(".question[open]")
    expect(first).to_contain_text("Newly wrong: retrieval")
    expect(first.locator(".turn bdi")).to_have_text(["I am at the depot.", "How can I help?"])
    expect(first.locator(".found .badge")).to_have_text(
        ["relevant", "only baseline", "only candidate"]
    )
    expect(first.locator(".found .rank")).to_have_text(["1cited", "–", "2", "1cited", "–", "2"])
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_unlabelled_answers_have_peoples_labels_and_no_grade(visit, unlabelled):
    page = visit(write_report(unlabelled[1]), at="#view=reviewed_accuracy:changed")
    expect(page.get_by_text("✗ reviewed: wrong")).to_have_count(3)
    shown = page.inner_text("#list")
    assert not any(word in shown for word in ("F1", "correctness", "unanswerable", "Gold"))


def test_the_gold_answer_and_both_sides_evidence_are_marked_after_an_emoji(visit, blocked):
    page = visit(write_report(blocked))
    page.locator("#views").get_by_text("Regressed").click()
    search(page, "has-1", finds="1 of 1")
    expect(page.locator(".passage")).to_contain_text("🗼 is white")
    marked = {
        kind: "".join(page.locator(f".passage .{kind}").all_text_contents())
        for kind in ("gold", "baseline", "candidate")
    }
    assert marked == {"gold": "Mara Quill", "baseline": "Mara Quill", "candidate": "Mara"}


def test_the_keyboard_alone_reaches_everything(visit, blocked):
    page = visit(write_report(blocked), at="#view=regressed")
    for key in ("/", "Shift+Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".asked")).to_contain_text("Who keeps light 3?")
    for key in ("ArrowLeft", *["Tab"] * 5, "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".question[open] .passage")).to_have_count(2)
    for key in (*["Tab"] * 20, "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".question")).to_have_count(27)
    expect(page.locator(".question > summary").nth(20)).to_be_focused()


def test_an_opened_question_is_whole_before_the_next_key_can_come(visit, blocked):
    details_at_once = """() => {
      document.querySelector("#views input").dispatchEvent(new Event("change", { bubbles: true }));
      document.querySelectorAll(".question > summary")[1].click();
      return document.querySelectorAll(".question[open] .detail").length;
    }"""
    assert visit(write_report(blocked)).evaluate(details_at_once) == 2


def test_markup_in_passages_questions_and_replies_stays_text(visit, awkward):
    page = visit(write_report(awkward))
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    expect(page.locator(".passage")).to_have_count(page.locator(".question").count())
    for place in (".asked", ".passage", ".reply bdi:has-text('script')", "ins:has-text('script')"):
        expect(page.locator(place).first).to_contain_text("</script><!--<script><img src=x")
    expect(page.locator(".passage").first).to_contain_text(r"\x1b[31m \u202e")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


@pytest.mark.parametrize(
    "kind", ["recorded", "sequential", "standalone", "unbroken", "rounded", "board"]
)
def test_a_phone_never_scrolls_sideways(visit, kind, request):
    found = request.getfixturevalue(kind)
    page = visit(found if kind == "board" else write_report(found), width=320)
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_text_has_enough_contrast_in_light_and_in_dark(visit, recorded):
    page, backgrounds = visit(write_report(recorded)), set()
    page.locator("li:has(code:text-is('injection'))").get_by_text("fell short").click()
    expect(page.locator(".passage .payload").first).to_be_visible()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    assert len(backgrounds) == 2


def test_without_scripts_the_decision_can_still_be_read(visit, blocked):
    page = visit(write_report(blocked), java_script_enabled=False)
    assert "fell 83.3 points" in page.inner_text("#rules")
    assert "needs JavaScript" in page.inner_text("#questions")


def test_a_large_set_builds_only_what_is_shown(visit, tmp_path):
    workspace = make_towers(tmp_path, answerable=5928, unanswerable=5945)
    wrong = answers_file(workspace, "new", {f"no-{n}": "Tom Reed" for n in range(3000)})
    page = visit(write_report(run_gate(workspace, wrong, baseline=answers_file(workspace, "old"))))
    page.get_by_text("All 11,873", exact=True).click()
    assert page.evaluate("document.querySelectorAll('*').length") < 2000
    search(page, "has-5927", finds="1 of 1")


@pytest.fixture
def unbroken(tmp_path):
    workspace = make_towers(tmp_path, answerable=2, unanswerable=2, extra="W" * 200)
    wrong = answers_file(workspace, "n" * 80, {"has-0": "W" * 500})
    return run_gate(workspace, wrong, baseline=answers_file(workspace, "old"))


@pytest.fixture
def board(towers, tmp_path):
    columns = {"latency_ms": len, "null_score": lambda id_: ord(id_[-1])}
    entries = [answers_file(towers, name, **columns) for name in ("a-rather-long-name", "b")]
    return write_leaderboard(rank_releases(towers, entries), tmp_path)


# Labels of a chart that overlap each other or leave the screen, and points outside their chart.
MISPLACED = """() => [...document.querySelectorAll(".plot")].flatMap((plot) => {
  const boxes = (kind) => [...plot.querySelectorAll(kind)].map((e) => e.getBoundingClientRect());
  const frame = plot.getBoundingClientRect();
  const labels = boxes(":scope > svg > text:not(.name)");
  const meet = (a, b) =>
    a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  return [
    ...labels.filter((a) => labels.some((b) => a !== b && meet(a, b))),
    ...boxes("text").filter((a) => a.left < 0 || a.right > innerWidth),
    ...boxes(".dot").filter((a) => !meet(a, frame)),
  ];
}).length"""


@pytest.fixture(scope="module")
def overviews(story, tmp_path_factory):
    workspace, today = set_policy(tmp_path_factory.mktemp("traffic")), now().date()
    log_day(workspace, today - timedelta(9), {"answered": 4, "transport": 4})
    log_day(workspace, today, {"answered": 29})
    refuse(workspace, today, {503: 21})
    return {
        "trends": Trends(story).write(),
        "production": write_production_page(traffic_of(workspace, min_requests=8))[0],
    }


@pytest.mark.parametrize(
    ("kind", "opening"),
    [("trends", "Ready to promote: ready"), ("production", "Beyond its limits")],
)
def test_an_overview_opens_with_its_news_and_is_legible_on_any_screen(
    visit, overviews, kind, opening
):
    page = visit(overviews[kind])
    # The widest of the usual fallback fonts.
    page.evaluate("document.body.style.fontFamily = 'DejaVu Sans'")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    for width, scheme in ((1440, "light"), (390, "dark"), (320, "light")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("header").get_by_text(opening)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(MISPLACED) == 0
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_on_a_phone_a_wide_table_keeps_its_names_in_view_and_room_for_the_rest(visit, story):
    page = visit(Trends(story).write(), width=390)
    page.get_by_text("These figures as a table").click()
    table = page.locator(".scrolls")
    assert table.evaluate("(node) => { node.scrollLeft = 150; return node.scrollLeft }") == 150
    frame, name = table.bounding_box(), table.locator("tbody th").first.bounding_box()
    assert name["x"] == pytest.approx(frame["x"], abs=1)
    assert name["width"] < 0.4 * frame["width"]
