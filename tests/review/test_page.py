"""The answers and passages here are model-written."""

import json
import shutil
import threading
from contextlib import contextmanager
from datetime import date, timedelta

import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures.labels import keep_labels, new_label_file, read_labels
from qa_pipeline.production.log import remove_old_text
from qa_pipeline.production.sampling import draw_sample
from qa_pipeline.review import live
from qa_pipeline.review.live import AcceptanceReview, ChangesReview, ProductionReview
from qa_pipeline.review.page import Page, create_app
from qa_pipeline.runs.acceptance import read_acceptances
from tests.support.depot import Depot
from tests.support.reviews import (
    known,
    label,
    label_all,
    predictions,
    queue_of,
    run,
    traffic_workspace,
    verdicts,
)
from tests.support.traffic import log_day, traffic_of

MARKUP = '<img src=x onerror="document.title=1">'
ADDRESS = "http://127.0.0.1:8000"
MONDAY = date(2026, 3, 2)
STEPS = """Here is how to get in:

1. **Find the depot.** It stands behind the station, and its side door is open on weekdays from
   seven in the morning until the last train has left.
2. **Show your card** to the porter, who keeps a list of everyone who rents a locker by the month
   or by the year, and who can tell you which aisle is yours.
3. **Close the door firmly** afterwards, since the latch sticks in damp weather.

| Size | Rent a month | Deposit | Aisle | Shelves |
|---|--:|--:|---|--:|
| Small | 12 | 40 | North | 2 |
| Large | 30 | 90 | South | 5 |

A forgotten code is reset at the front desk for a small fee. [rules.md] """
RULES = (
    "Bicycles are left in the yard. " * 150 + "The front desk resets a forgotten code for a fee."
)


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    """Twenty of thirty long answers became wrong."""
    workspace = traffic_workspace(tmp_path_factory.mktemp("page"))
    found = [{"id": "rules.md", "text": f"{RULES} {MARKUP}"}]
    right = {n: {"answer": f"{STEPS}Locker {n} opens.", "retrieved": found} for n in range(30)}
    wrong = {n: {"answer": f"{STEPS}{MARKUP} {n}", "retrieved": found} for n in range(20)}
    candidate = predictions(workspace, "candidate", right | wrong)
    return queue_of(workspace, candidate, predictions(workspace, "baseline", right))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


def app_of(workspace, queue):
    return create_app(ChangesReview(workspace, queue), token="secret", reviewer="")


class Tab:
    def __init__(self, app, name, token="secret"):
        self.client = TestClient(app, ADDRESS, headers={"Authorization": f"Bearer {token}"})
        self.who = {"tab": name, "reviewer": name}
        self.post("row")

    def post(self, route, **body):
        self.shown = self.client.post(f"/api/{route}", json=self.who | body).json()
        self.row = (self.shown or {}).get("row")
        return self.row

    def judge(self, verdict=None, **body):
        truth = "a" if "Locker" in self.row["answers"][0] else "b"
        self.post("label", id=(id_ := self.row["id"]), verdict=verdict or truth, **body)
        return id_

    def said(self):
        return [(each["id"], each["verdict"]) for each in self.shown["verdicts"]]

    def progress(self):
        return self.client.post("/api/progress", json=self.who).json()


def test_rows_come_in_the_queues_order_until_there_are_enough(workspace, queue):
    tab, judged, seen = Tab(app_of(workspace, queue), "ada"), [], []
    while not (progress := tab.progress())["enough"]:
        seen += [tab.shown, progress]
        judged.append(tab.judge())
        assert len(read_labels(workspace)) == 2 * len(judged)
    assert judged == [row.item.id for row in queue.progress({}).waiting[: len(judged)]]
    assert progress["command"] == queue.command
    assert queue.progress(known(workspace)).status == "block"
    assert all(each.review == queue.id for each in read_labels(workspace))
    for word in ("candidate", "baseline", "worse", "better", "difference", "block"):
        assert word not in json.dumps(seen)


def test_the_progress_is_the_same_whichever_side_a_verdict_favours(tmp_path, queue):
    shown = []
    for verdict in ("a", "b"):
        tab = Tab(app_of(Workspace(tmp_path / verdict), queue), "ada")
        tab.progress()
        tab.judge(verdict)
        shown.append(tab.progress())
    assert shown[0] == shown[1]


def test_a_later_sitting_corrects_any_verdict_and_starts_with_what_was_skipped(workspace, queue):
    tab = Tab(app_of(workspace, queue), "ada")
    first, skipped, third = tab.judge("both"), tab.judge("skip"), tab.judge("b")
    tab = Tab(app_of(workspace, queue), "ada")
    assert tab.said() == [(third, "b"), (skipped, "skip"), (first, "both")]
    assert tab.row["id"] == skipped
    for verdict, labelled in (("neither", 2), ("both", 2), ("both", 2), ("skip", 1), ("a", 2)):
        tab.post("row", id=first)
        tab.judge(verdict)
        assert (tab.said()[0], tab.progress()["labelled"]) == ((first, verdict), labelled)
    assert Tab(app_of(workspace, queue), "bo").said() == []


def test_a_disagreement_is_shown_as_one_and_goes_to_a_third_person(workspace, queue):
    row = queue.progress({}).waiting[0]
    keep_labels(new_label_file(workspace), [label(row.answers[0].key, "right", "bo", "earlier")])
    bo = Tab(app := app_of(workspace, queue), "bo")
    assert bo.said() == []  # It would show which answer is the baseline's.
    bo.post("leave")
    ada = Tab(app, "ada")
    ada.post("row", id=row.item.id)
    ada.judge("neither")
    assert (ada.shown["verdicts"][0]["disputed"], ada.progress()["unsettled"]) == (True, 1)
    assert ada.row["id"] != row.item.id == Tab(app, "cy").row["id"]


@pytest.mark.parametrize("servers", [1, 2])
def test_two_people_never_get_the_same_row(workspace, queue, servers):
    apps = [app_of(workspace, queue) for _ in range(servers)]
    tabs = Tab(apps[0], "ada"), Tab(apps[-1], "bo")
    judged = [tab.judge() for _ in range(10) for tab in tabs]
    assert len(set(judged)) == 20
    assert [each.reviewer for each in read_labels(workspace)].count("bo") == 20
    assert [tab.row for tab in tabs] == [None, None]


def test_a_row_goes_to_another_person_only_once_its_page_is_gone(workspace, queue, monkeypatch):
    app = app_of(workspace, queue)
    reading, crashed, closed = (Tab(app, name) for name in ("ada", "bo", "cy"))
    freed = closed.row
    closed.post("leave")
    assert Tab(app, "di").row == freed
    for share in (0.6, 1.2):
        monkeypatch.setattr(live, "now", lambda share=share: now() + share * live.HELD_FOR)
        reading.progress()
    assert Tab(app, "ed").row == crashed.row


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": ""},
        {"Authorization": "Bearer other"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Host": "example.invalid:8000", "Origin": "http://example.invalid:8000"},
    ],
)
def test_another_page_can_neither_label_nor_read(workspace, queue, headers):
    tab = Tab(app_of(workspace, queue), "ada")
    body = {"tab": "x", "reviewer": "x", "id": tab.row["id"], "verdict": "both"}
    for route in ("label", "row"):
        assert tab.client.post(f"/api/{route}", json=body, headers=headers).status_code == 403
    assert not read_labels(workspace)
    shell = tab.client.get("/")
    assert "secret" not in shell.text
    assert "frame-ancestors 'none'" in shell.headers["Content-Security-Policy"]


def test_the_weekly_review_gives_gold_answers_and_no_text_outlives_retention(tmp_path, monkeypatch):
    workspace, outcomes = traffic_workspace(tmp_path, 1), {"answered": 5, "transport": 1}
    answer = log_day(workspace, MONDAY, outcomes)[0].answer
    with pytest.raises(QAPipelineError, match="--week"):
        run(workspace, "review", "production")

    def review(page, app):
        tab = Tab(app, "ada", page.token)
        assert tab.row["gold_answers"] == []
        first = tab.judge("a")
        for correction in ("Inchmore", "", None):
            tab.judge("neither", correction=correction)
        tab.judge("a")
        assert tab.row is None
        assert "golden-set import" in tab.progress()["command"]
        assert tab.post("row", id=first)["correction"] is None
        tab.judge("neither")

    monkeypatch.setattr(Page, "serve", review)
    file = run(workspace, "review", "production", "--week", MONDAY + timedelta(2))["file"]
    assert sorted(each.correct for each in known(workspace).values()) == [False] * 4 + [True]
    run(workspace, "golden-set", "import", file, "--name", "weekly")
    golds = {item.answers for item in load_golden_set(workspace, "weekly").items}
    assert golds == {("Inchmore",), (), (answer,)}

    remove_old_text(workspace, retention_days=30, today=MONDAY + timedelta(31))
    kept = [path for top in (workspace.state, workspace.labels) for path in top.rglob("*.json*")]
    assert [path for path in kept if "answered 1" in path.read_text()] == []


@pytest.fixture
def depot(tmp_path, monkeypatch):
    found = Depot(tmp_path, monkeypatch, lockers=30)
    found.ship("r0")
    return found


def test_acceptance_takes_one_person_who_lets_every_answer_ship(depot, monkeypatch):
    def review(page, app):
        ada, bo = Tab(app, "ada", page.token), Tab(app, "bo", page.token)
        assert ada.row == bo.row
        sides = dict(zip(ada.row["names"], ada.row["answers"], strict=True))
        assert ada.row["gold_answers"][0] in sides["Before"]
        assert "declined" in sides["Now"]
        ada.judge("a")
        bo.judge("a")
        last = bo.judge("neither")
        for tab in (ada, bo):
            tab.post("accept", reason="those lockers are gone")
            assert "every answer" in tab.shown["error"]
        bo.post("label", id=last, verdict="a")
        bo.post("accept", reason=" ")
        assert (read_acceptances(depot.workspace), bo.progress()["command"]) == ([], None)
        for _ in range(2):
            bo.post("accept", reason="those lockers are gone")

    monkeypatch.setattr(Page, "serve", review)
    for name in ("r2", "r9"):
        depot.gate(name)
    with pytest.raises(QAPipelineError, match="a block cannot be accepted"):
        run(depot.workspace, "review", "open", "r9", "--accept")
    shown = run(depot.workspace, "review", "open", "r2", "--accept")
    assert shown["gate_command"].startswith("qa-pipeline gate r2")
    assert [each.reviewer for each in read_acceptances(depot.workspace)] == ["bo"]
    assert depot.gate("r2").decision.ruling.verdict == "pass"
    assert not read_labels(depot.workspace)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def visiting(browser, review):
    """As Sam Bun 1, whose name is full of the page's keys."""
    server, page, errors = Page(0), browser.new_page(), []
    app = create_app(review, token=server.token, reviewer="ada")
    (thread := threading.Thread(target=server.serve, args=[app])).start()
    try:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda said: "ERR_FAILED" in said.text or errors.append(said.text))
        page.clock.install()
        page.goto(server.url)
        expect(page.locator("#name")).to_be_focused()
        page.keyboard.type("Sam Bun 1\n")
        expect(page.locator("#question")).to_be_visible()
        yield page
        assert errors == []
    finally:
        page.close()
        server.stop()
        thread.join()


def press(page, key):
    """After a second's reading."""
    page.clock.run_for(1000)
    page.keyboard.press(key)


def test_a_port_that_is_taken_is_named():
    taken = Page(0)
    with pytest.raises(QAPipelineError, match="choose another --port"):
        Page(int(taken.url.split(":")[2].split("/")[0]))


@pytest.mark.slow
def test_keys_label_only_what_was_seen_and_any_label_can_be_changed(browser, workspace, queue):
    with visiting(browser, ChangesReview(workspace, queue)) as page:
        page.clock.pause_at(now() + timedelta(seconds=60))
        first = page.inner_text("#question")
        for key in ("a", "b", "n", "Space", "Enter", "3"):
            press(page, key)
        expect(page.locator("#last")).to_contain_text(f"Saved: Both right. {first}")
        page.keyboard.press("3")
        page.click("#change")
        expect(page.locator("#again")).to_contain_text("Both right")
        press(page, "Space")
        assert list(verdicts(workspace).values()) == [True, True]

        page.route("**/label", lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "1")
        expect(page.locator("#problem")).to_contain_text("give it again")
        press(page, "4")
        expect(page.locator("#last")).to_contain_text("Saved: Both wrong")
        assert list(verdicts(workspace).values()) == [False, False]

        page.route("**/progress", lambda route: route.abort())
        page.clock.run_for(5000)
        expect(page.locator("#problem")).to_be_visible()
        page.unroute("**/progress")
        page.clock.run_for(5000)
        expect(page.locator("#problem")).to_be_hidden()

        page.reload()
        page.click("#list")
        page.click("#reader-text button")
        expect(page.locator("#question")).to_have_text(first)
        press(page, "1" if "Locker" in page.inner_text("#answers section") else "2")
        expect(page.locator("#question")).not_to_have_text(first)
        assert verdicts(workspace) == {text: "Locker" in text for text in verdicts(workspace)}
        label_all(workspace, queue, lambda text: "Locker" in text, reviewer="Sam Bun 1")
        page.clock.run_for(5000)
        expect(page.locator("#finished")).to_contain_text(queue.command)
    assert {each.reviewer for each in read_labels(workspace)} == {"Sam Bun 1"}


@pytest.mark.slow
def test_a_long_answer_can_be_read_on_any_screen(browser, workspace, queue):
    with visiting(browser, ChangesReview(workspace, queue)) as page:
        expect(page.locator("#excerpts")).to_contain_text(MARKUP)
        assert page.locator("img, a").count() == 0 < page.locator("#answers td").count()
        for width, height in ((1440, 900), (390, 760), (844, 340)):
            page.set_viewport_size({"width": width, "height": height})
            page.evaluate("scrollTo(0, 0)")
            for part in ("#question", "#excerpts mark"):
                expect(page.locator(part).first).to_be_in_viewport(ratio=1)
            assert page.locator("#keys").bounding_box()["height"] < 70
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.locator("#answers").get_by_role("button", name="rules.md").first.click()
            expect(page.locator("#reader-text .closest")).to_contain_text("resets a forgotten code")
            expect(page.locator("#reader-text .closest")).to_be_in_viewport(ratio=1)
            for key in ("1", "Escape"):
                press(page, key)
    assert not read_labels(workspace)


@pytest.mark.slow
def test_a_wrong_answer_of_production_is_corrected_by_keys(browser, workspace):
    log_day(workspace, MONDAY, {"answered": 2})
    rows = draw_sample(traffic_of(workspace), MONDAY).rows
    file = workspace.root / "answers.jsonl"
    with visiting(browser, ProductionReview(workspace, rows, file)) as page:
        press(page, "2")
        page.click("#sources button")
        page.keyboard.press("Escape")
        page.focus("#correction")
        page.keyboard.type("It is 12 suns\n")
        expect(page.locator("#last")).to_contain_text("Saved: Wrong")
        press(page, "1")
        expect(page.locator("#finished")).to_be_visible()
    answers = [json.loads(line)["answer"] for line in file.read_text().splitlines()]
    assert answers == ["It is 12 suns", rows[1].a.answer]


@pytest.fixture
def doubted(depot):
    return AcceptanceReview(depot.workspace, [depot.gate("r2")])


@pytest.mark.slow
def test_answers_in_doubt_are_accepted_by_keys(browser, depot, doubted):
    with visiting(browser, doubted) as page:
        press(page, "1")
        expect(page.locator("#last")).to_contain_text("It may ship")
        press(page, "2")
        expect(page.locator("#idle")).to_contain_text("nothing is accepted")
        press(page, "u")
        expect(page.locator("#again")).to_be_visible()
        press(page, "1")
        expect(page.locator("#reason")).to_be_focused()
        page.keyboard.type("Users agree: 2 shut")
        page.keyboard.press("Enter")
        expect(page.locator("#finished")).to_contain_text("Accepted")
    (kept,) = read_acceptances(depot.workspace)
    assert (kept.reviewer, kept.reason) == ("Sam Bun 1", "Users agree: 2 shut")
