import re
import shlex

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.report.html import explain, write_report
from qa_pipeline.report.text import render_markdown
from qa_pipeline.report.trends import Trends
from qa_pipeline.report.view import opening
from qa_pipeline.runs.archive import open_run
from tests.report.test_questions import ids
from tests.report.test_summary import every_output
from tests.support.cli import invoke
from tests.support.depot import Depot
from tests.support.reports import Page, read_catalogue


@pytest.fixture
def depot(tmp_path, monkeypatch):
    return Depot(tmp_path, monkeypatch, lockers=100, margin=3)


def test_a_block_says_what_users_would_see(blocked):
    said = opening(blocked.decision)
    assert (said.ship, said.changed, said.next) == (
        "new must not ship: it breaks the rules on declining and wrong answers.",
        "What users would see: it declines 16.7% of the questions that have no answer "
        "(down from 100%), and 41.7% of the questions get a wrong answer (up from 1.7%).",
        "Read the questions that went wrong, fix the release, and gate again.",
    )


def follow(said, workspace):
    """Type the command of the next step."""
    (command,) = re.findall(r"`qa-pipeline (.*?)`", said.next)
    words = shlex.split(command.replace('"..."', '"They are gone"'))
    return invoke(*words, *["--reviewer", "Ines"] * ("accept" in words), workspace=workspace)


def latest(depot):
    return opening(open_run(depot.workspace).decision)


def test_following_the_steps_leads_from_doubt_to_production(tmp_path, monkeypatch, no_graph):
    depot = Depot(tmp_path, monkeypatch, lockers=100)
    depot.ship("r0")
    run = depot.gate("r3")
    said = opening(run.decision)
    assert said.ship.startswith("r3 cannot ship yet")
    assert said.next == run.decision.ruling.next_step.text
    catalogue = read_catalogue(run)
    assert sorted(ids(catalogue, "in_doubt")) == ["a0", "a1", "a2"]
    assert ("a", {"href": "#view=in_doubt"}) in Page(write_report(run).read_text()).elements
    assert "3 of 3 questions (in doubt)" in render_markdown([run])
    assert "review accept r3" in Page(Trends(depot.workspace).write().read_text()).text

    follow(said, depot.workspace)
    said = opening((run := depot.gate("r3")).decision)
    assert (said.tone, said.caveat) == ("neutral", "accepted")
    assert len(ids(read_catalogue(run), "accepted")) == 3
    assert all("Accepted by Ines" in text for text in every_output(run))
    assert "accepted by Ines" in Page(Trends(depot.workspace).write().read_text()).text
    follow(said, depot.workspace)
    assert depot.production == "r3"


@pytest.mark.parametrize(
    "options", [{"repeats": 2}, {"baseline": "r1"}, {"golden_set": "other"}], ids=str
)
def test_a_pass_that_would_not_promote_says_so_and_its_step_works(depot, options, no_graph):
    depot.write_set("Elsewhere", "other")
    depot.gate("r1")
    depot.ship("r0")
    said = opening(depot.gate("r0-again", **options).decision)
    assert said.caveat == "cannot be promoted"
    with pytest.raises(QAPipelineError, match="cannot be promoted"):
        depot.promote("r0-again")

    follow(said, depot.workspace)
    assert (latest(depot).tone, latest(depot).caveat) == ("pass", "")
    follow(latest(depot), depot.workspace)
    assert depot.production == "r0-again"


def test_a_pass_on_one_of_two_golden_sets_does_not_say_that_it_may_ship_now(depot):
    depot.ship("r0")
    depot.write_set("Elsewhere", "other")
    depot.set_policy(sets="depot, other")
    said = opening(depot.gate("r1", golden_set="depot").decision)
    assert said.ship.startswith("r1 may ship if it passes on other too")


def test_a_first_release_is_not_compared(depot):
    depot.set_policy("rules: {f1: {floor: 90}}")
    said = opening(depot.gate("r0").decision)
    assert (said.tone, said.caveat) == ("neutral", "not compared")
    assert said.changed.startswith("With nothing to compare it with")
    follow(said, depot.workspace)
    assert depot.production == "r0"


def test_a_pass_on_few_questions_says_what_it_could_miss(passed):
    assert re.search(r"30 questions could miss a drop of \d+", opening(passed.decision).missed)


def test_a_version_whose_earlier_block_stands_must_not_ship(depot):
    depot.ship("r0")
    depot.gate("r20")
    depot.missing["r20"] = 0
    run = depot.gate("r20", refresh=True)
    said = opening(run.decision)
    assert (run.decision.ruling.verdict, said.tone) == ("block", "block")
    assert said.ship == "r20 must not ship: it breaks the rule on earlier tries."
    assert "limit" not in Page(write_report(run).read_text(encoding="utf-8")).text


def test_an_outage_is_not_blamed_on_the_release(depot):
    depot.ship("r0")
    depot.missing["r1"] = 100
    decision = depot.gate("r1").decision
    errors = next(rule for rule in decision.ruling.rules if rule.name == "errors")
    rules = (errors.model_copy(update={"status": "inconclusive"}),)
    ruling = decision.ruling.model_copy(update={"verdict": "inconclusive", "rules": rules})
    said = opening(decision.model_copy(update={"ruling": ruling}))
    assert said.changed == f"Under errors: {errors.reason}."


def test_a_pass_on_a_file_or_a_recording_says_that_it_cannot_be_promoted(passed, recorded):
    ruling = recorded.decision.ruling.model_copy(update={"verdict": "pass", "rules": ()})
    comparison = recorded.decision.comparison.model_copy(update={"slices": ()})
    replayed = recorded.decision.model_copy(update={"ruling": ruling, "comparison": comparison})
    for decision, step in (
        (passed.decision, "release file"),
        (replayed, "`qa-pipeline gate no-abstention`"),
    ):
        said = opening(decision)
        assert said.caveat == "cannot be promoted"
        assert "may ship" not in said.ship
        assert step in said.next


def test_the_page_and_the_comment_open_with_the_sentences(blocked):
    said, page = opening(blocked.decision), Page(write_report(blocked).read_text(encoding="utf-8"))
    places = [page.text.index(each) for each in (said.ship, said.next, said.changed, said.missed)]
    assert places == sorted(set(places))
    assert places[-1] < page.text.index("Rules")
    assert ("header", {"class": "block"}) in page.elements
    first = render_markdown([blocked]).split("\n\n")[1]
    assert first == f"**{said.ship}** {said.changed} {said.missed} {said.next}"


@pytest.mark.parametrize("kind", ["sequential", "recorded", "doubtful"])
def test_the_page_has_one_word_for_a_margin_and_explains_it(kind, request):
    page = Page(write_report(request.getfixturevalue(kind)).read_text(encoding="utf-8"))
    assert "the margin is 2" in page.text
    assert not re.search(r"\blimit", page.text)
    opened = {has["popovertarget"] for _, has in page.elements if "popovertarget" in has}
    assert {"term-margin", "term-interval", "term-f1"} <= opened
    assert opened <= {has["id"] for _, has in page.elements if "popover" in has}


def test_a_term_is_explained_once_and_never_inside_a_name_or_a_command():
    text = "the margin, tag:floor, `--baseline` or --candidate, the margin"
    found = list(explain(text))
    assert "".join(part for part, _ in found) == text.replace("`", "")
    assert [part for part, kind in found if kind not in ("text", "code")] == ["margin"]
