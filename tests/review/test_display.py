"""The answers and passages here are model-written."""

import re

import pytest

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import now
from qa_pipeline.review.display import display
from qa_pipeline.review.rows import DECLINED, Row

LEAVE = {"id": "leave.md", "text": "Welcome aboard. Staff get 27 days of leave.\nAsk a manager."}
TRAVEL = {"id": "travel.md", "text": "Trains are booked by the office. Taxis need a receipt."}
PADDING = "Plan well ahead, and tell your team what they should know while you are away. " * 5


def reply(answer, *retrieved, **fields):
    names = dict.fromkeys(("request_id", "release", "release_version", "passage_sha256"), "x")
    outcome = "answered" if answer else "abstained"
    return RequestRecord(
        **names, outcome=outcome, answer=answer, retrieved=retrieved or None, time=now(), **fields
    )


def shown(*replies):
    own = (reply(each) if isinstance(each, str) else each for each in replies)
    item = Item(id="1", question="How much leave is there?", unlabelled=True)
    return display(Row(item, *own, private=True))


def marks(row):
    return [re.findall("<mark>(.*?)</mark>", html) for html in row["answers"]]


def cited(row, side=0):
    """Each citation's source, with the sentence that it leads to."""
    found = re.findall(r'data-source="(\d+)" data-at="(\d*)"', row["answers"][side])
    sources = ((row["sources"][int(number)], at) for number, at in found)
    return [(each["name"], at and each["sentences"][int(at)].strip()) for each, at in sources]


def test_markdown_is_rendered():
    (html,) = shown("# Leave\n- **27** `days`\n\n|a|b|\n|-:|-|\n|1|2|\n\n```\nx<1\n```")["answers"]
    for part in (
        "<h1>Leave",
        "<strong>27</strong> <code>days</code>",
        "<td>1",
        "<pre><code>x&lt;1",
    ):
        assert part in html
    assert "<em>" not in shown("2*3*4")["answers"][0]


@pytest.mark.parametrize(
    "text",
    [
        '<img src=x onerror="alert(1)"><script>x</script>',
        "![chart](https://example.invalid/a.png) <https://example.invalid>",
        "[here](javascript:alert) and [there][x]\n\n[x]: https://example.invalid",
        '```"><b>\n<b>\n```\n&lt;b&gt; &#x202e; \u202e [<b>.md]',
    ],
)
def test_markdown_stays_inert_and_hides_no_address(text):
    (source,) = shown(reply("Yes", {"id": "a.md", "text": text}))["sources"]
    assert set(re.findall(r"<(\w+)", source["html"])) <= {"p", "br", "pre", "code", "span"}
    (html,) = shown(reply(text, LEAVE))["answers"]
    assert set(re.findall(r"<(\w[^>]*)>", html)) <= {"p", "br", "pre", "code", "small"}
    assert "\u202e" not in html
    assert html.count("example.invalid") == text.count("example.invalid")


def test_a_small_change_in_a_long_answer_is_marked_and_comes_first():
    row = shown(f"{PADDING}You get **2.5** days.", f"{PADDING}You get **25** days.")
    assert (marks(row), row["marked"]) == ([["2.5"], ["25"]], "words")
    assert row["excerpts"] == [[f"You get <mark>{each}</mark> days."] for each in ("2.5", "25")]
    assert marks(shown("答えは東京です", "答えは京都です")) == [["東"], ["都"]]


def test_what_differs_is_in_the_same_order_on_both_sides():
    a, b = (f"You get {days} days. {PADDING}Ask {who}." for days, who in ((5, "a head"), (9, "HR")))
    assert [own[0][:7] for own in shown(a, b)["excerpts"]] == ["You get"] * 2


def test_a_sources_markdown_is_rendered_and_a_citation_leads_to_a_whole_row():
    table = {"id": "a.md", "text": "**Extra**\n\n|Service|Days|\n|-|-|\n|2 years|1|\n|5 years|3|"}
    row = shown(reply("After 5 years you get 3 [a.md].", table))
    assert cited(row) == [("a.md", "5 years | 3")]
    assert '<td><span data-at="3">5 years</span>' in row["sources"][0]["html"]


def test_of_reworded_answers_only_figures_are_marked():
    row = shown("Staff get 27 days from 2026.", "From 2026 your allowance is 25 working days.")
    assert (marks(row), row["marked"]) == ([["27"], ["25"]], "figures")
    assert shown("Oslo", reply(None))["answers"] == ["<p>Oslo</p>\n", f"<p>{DECLINED}</p>\n"]


def test_citations_of_any_style_lead_to_the_same_sentences_and_look_the_same():
    text = "You get 27 days. {} A taxi needs a receipt {}."
    by_place = reply(text.format("[2]", "[1]"), TRAVEL, LEAVE)
    by_name = reply(text.format("[leave.md]", "(Source: travel.md)"), LEAVE, TRAVEL)
    row = shown(by_place, by_name)
    assert cited(row) == [
        ("leave.md", "Staff get 27 days of leave."),
        ("travel.md", "Taxis need a receipt."),
    ]
    assert row["answers"][0] == row["answers"][1]
    assert row == shown(by_name, by_place)
    for found, source in zip(row["sources"], (LEAVE, TRAVEL), strict=True):
        assert re.sub("<.*?>", "", found["html"]).strip() == source["text"]


def test_a_citation_with_no_source_says_so_and_code_is_no_citation():
    row = shown(reply("It is 27 [pay.md], as `days[1]` [sic].", LEAVE))
    assert cited(row) == []
    assert "[pay.md: not among the sources]" in row["answers"][0]
    assert "<code>days[1]</code> [sic]" in row["answers"][0]


def test_a_source_that_is_known_only_by_name_is_listed_once():
    row = shown(reply("27 days [leave.md] [pay.md]", {"id": "leave.md"}, {"id": "pay.md"}))
    assert cited(row) == [("leave.md", ""), ("pay.md", "")]
    row = shown(reply("27 days [1]", {"id": "leave.md"}), reply("25 days", LEAVE))
    assert (len(row["sources"]), cited(row)) == (1, [("leave.md", "Staff get 27 days of leave.")])


def test_citations_beside_the_answer_are_shown_only_if_both_sides_report_them():
    listed = reply("27 days", LEAVE, citations=["leave.md"])
    assert [name for name, _ in cited(shown(listed))] == ["leave.md"]
    assert cited(shown(listed, reply("25 days", LEAVE))) == []


def test_without_citations_only_a_close_sentence_is_marked():
    row = shown(reply("Nobody counts the taxis in winter, and 27 days pass", TRAVEL))
    assert row["sources"][0]["marked"] == []
    assert [e["marked"] for e in shown(reply("27 days", LEAVE, TRAVEL))["sources"]] == [[1], []]


@pytest.mark.parametrize("answer", [None, "Nobody counts them in winter"])
def test_where_nothing_is_close_to_the_answer_the_question_shows_where_to_look(answer):
    assert [e["marked"] for e in shown(reply(answer, LEAVE, TRAVEL))["sources"]] == [[1], []]
