import json
import re
import shutil
import zipfile
from itertools import pairwise
from pathlib import Path

import pytest
from scipy.stats import binomtest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.report.html import write_report
from qa_pipeline.report.links import serving_reports, trends_url
from qa_pipeline.report.timeline import Timeline
from qa_pipeline.report.trends import SIGNS, Trends
from qa_pipeline.runs.past.clearance import Standings
from qa_pipeline.shipping.promotion import roll_back
from tests.support.builds import Application, start
from tests.support.cli import invoke
from tests.support.depot import Depot
from tests.support.gates import run_gate
from tests.support.report_gates import unlabelled_gates
from tests.support.reports import Page, answers_file, make_towers
from tests.support.serving import client_of, set_policy


def sections(workspace):
    html = Trends(workspace).write().read_text()
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', html, re.DOTALL)
    return {id_: Page(inside).text for id_, inside in found}


def charts_of(workspace):
    (found,) = Trends(workspace).sets
    return found


def values(chart, series="Production"):
    return [point.y and round(point.y, 1) for point in chart.series[series]]


def joins(chart):
    return [a.group == b.group for a, b in pairwise(chart.series["Production"])]


@pytest.fixture
def clone(story, tmp_path):
    """What git keeps of the story."""
    shutil.copytree(story.root, tmp_path / "clone", ignore=shutil.ignore_patterns(".qa-pipeline"))
    return Workspace.at(tmp_path / "clone")


def edit_history(workspace, edit):
    lines = [json.loads(line) for line in workspace.history_file.read_text().splitlines()]
    for number, line in enumerate(lines):
        for result in line["results"]:
            edit(number, result)
    workspace.history_file.write_text("".join(json.dumps(line) + "\n" for line in lines))


def test_the_command_says_where_things_stand_and_writes_one_page_that_fetches_nothing(story):
    printed = json.loads(invoke("report", "--trends", "--json", workspace=story).stdout)

    assert printed["summary"] == [
        "second is in production, restored by a rollback on 2026-03-23.",
        "On towers it scored 85.7 out of 100 for “F1 on answerable questions”, on 2026-03-30.",
        "Ready to promote: ready. Blocked: eager. In need of a gate: untried.",
    ]
    page = Page(Path(printed["report"]).read_text())
    assert page.tags.isdisjoint({"script", "img", "iframe"})
    (link,) = {a["href"] for tag, a in page.elements if tag == "a" and a["href"][0] != "#"}
    assert (story.state / link).is_file()
    assert printed["report"] in invoke("report", "--trends", workspace=story).stdout


@pytest.mark.parametrize("more", [["some-run"], ["--list"], ["--junit", "a.xml"]])
def test_options_for_one_run_are_refused(story, more):
    with pytest.raises(QAPipelineError, match="give it only"):
        invoke("report", "--trends", *more, workspace=story)


def test_each_candidate_has_its_standing_and_its_next_step(story):
    text = sections(story)["candidates"]
    assert re.search(
        r"READY TO PROMOTE ready .* 92\.9 .* \+7\.1 against second .* "
        r"promote ready",
        text,
    )
    assert re.search(r"BLOCKED eager .* BLOCK abstention_recall", text)
    assert re.search(r"IN NEED OF A GATE untried .* has not been gated", text)


@pytest.mark.parametrize("copy", ["story", "clone"])
def test_releases_have_intervals_limits_and_marks_with_or_without_runs(copy, request):
    found = charts_of(request.getfixturevalue(copy))
    main, total, *_, latency, cost = found.by_release()

    assert values(main) == [75, 83.3, 85.7, 83.3]
    wilson = binomtest(9, 12).proportion_ci(method="wilson")
    assert main.series["Production"][0].interval == pytest.approx(
        [100 * x for x in wilson], abs=0.01
    )
    assert (main.limits, cost.limits) == ({"floor of 50": 50}, {"budget with tolerance: 1.1": 1.1})
    assert (latency.title, cost.series["Production"][0].y) == ("Latency p95, ms", 0.18)
    assert "".join(event.sign for event in sorted(main.events, key=lambda e: e.x)[:6]) == "▲▲◆▲◆▼"
    assert [joins(each) for each in (main, total)] == [[True, False, False], [True, True, False]]
    assert values(total) == [0, 8.3, 8.3, 8.3]
    assert len(found.by_week()) == len(found.by_release())


def test_weeks_follow_production_through_the_gates_in_which_it_was_the_baseline(story):
    main = charts_of(story).by_week()[0]
    assert values(main) == [75, 75, 83.3, 85.7, 85.7, 83.3, 85.7]
    # It breaks where the set grew, and at the rollback, whose point is from the smaller set.
    assert joins(main) == [True, True, False, True, False, False]
    assert values(main, "Not in production") == [92.9, 92.9]
    assert sorted(event.sign for event in main.events) == sorted("▲▲▲▼◆◆◆")


def test_no_line_joins_two_versions_of_a_measure(clone):
    def revise(number, result):
        result["readings"]["f1"] |= {"scale": "another", "version": 2} if number == 0 else {}

    edit_history(clone, revise)
    found = charts_of(clone)
    for main, _, other, *_ in (found.by_release(), found.by_week()):
        assert (joins(main)[0], joins(other)[0]) == (False, True)
        assert SIGNS["measure"] in {event.sign for event in main.events}


def test_another_golden_set_has_charts_of_its_own(clone):
    edit_history(clone, lambda n, result: result.update({"golden_set": "new@1a"} if n == 2 else {}))
    old, new = Trends(clone).sets
    assert values(old.by_release()[0]) == [75, 83.3, 83.3]
    assert values(new.by_release()[0]) == [85.7]


def test_a_measure_that_this_version_has_never_heard_of_can_be_the_main_one(clone):
    def add(_, result):
        result["readings"]["calm"] = {"title": "Calm <b>answers", "value": 61, "scale": "c"}
        result["answer_measure"] = "calm"

    edit_history(clone, add)
    assert charts_of(clone).by_release()[0].title == "Calm <b>answers"
    assert "61.0 out of 100 for “Calm <b>answers”" in Page(Trends(clone).write().read_text()).text


def test_a_measure_that_gives_only_differences_is_drawn_as_their_sum(clone):
    edit_history(clone, lambda _, result: result["readings"].pop("f1"))
    main = charts_of(clone).by_release()[0]

    assert (main.title, values(main)) == (
        "Change since the first release",
        [8.3, 8.3, 8.3],
    )
    assert "no score of its own" in Trends(clone).summary[1]
    assert re.search(r"On towers, \+8\.3 against first \(\S+ to \+", sections(clone)["history"])


def test_the_main_figure_is_the_one_that_the_verdict_used(tmp_path):
    workspace = make_towers(tmp_path, answerable=4, unanswerable=1)
    said = {f"has-{n}": "The light of this tower is kept by Mara Quill." for n in range(4)}
    run_gate(
        workspace, answers_file(workspace, "wordy", said), baseline=answers_file(workspace, "b")
    )
    main, passed_over, *_ = charts_of(workspace).by_release()

    assert (main.title, values(main, "Not in production")) == ("Right answers", [100])
    assert passed_over.known[0].y < 50
    assert re.search("PASS .* wordy", sections(workspace)["gates"])


def test_lines_with_figures_but_no_readings_are_drawn_without_intervals(clone):
    edit_history(
        clone, lambda _, result: [result.pop(key) for key in ("readings", "answer_measure")]
    )
    main = charts_of(clone).by_release()[0]
    assert (values(main), joins(main)) == ([75, 83.3, 85.7, 83.3], [True, False, False])
    assert not any(point.interval for point in main.known)


def test_a_flipping_question_is_listed_but_none_that_was_mended_or_broken_once(story):
    text = sections(story)["flips"]
    assert "Who keeps light 0?</script>" in text
    assert int(re.search(r"has-0 · changed (\d+) times", text)[1]) >= 3
    assert "has-2" not in text
    assert "Who built" not in text
    assert "has-1 " in text


def test_a_damaged_run_or_release_hides_nothing_else(story, tmp_path):
    workspace = Workspace.at(shutil.copytree(story.root, tmp_path / "copy"))
    *_, second, first = Standings(workspace).runs
    (first.folder / "decision.json").write_text("{")
    (second.folder / "scores.parquet").write_text("")
    (workspace.releases / "typo.yaml").write_text("raeder: endpoint")

    assert "Damaged decisions are left out (1)" in Trends(workspace).write().read_text()
    assert "UNREADABLE typo" in sections(workspace)["candidates"]
    assert values(charts_of(workspace).by_release()[0]) == [75, 83.3, 85.7, 83.3]


def test_the_history_is_enough_without_the_golden_set_or_the_release_files(clone):
    shutil.rmtree(clone.golden_sets)
    for path in clone.releases.glob("*.yaml"):
        path.unlink()
    assert "not checked" in sections(clone)["flips"]
    assert "83.3" in Trends(clone).summary[1]


def test_the_summary_gives_a_broken_limit_and_a_changed_set(clone):
    clone.history_file.write_text("".join(clone.history_file.read_text().splitlines(True)[:2]))
    set_policy(clone.root, golden_sets=["towers"], rules={"f1": {"floor": 90}})
    assert (
        Trends(clone)
        .summary[1]
        .endswith(
            "It is beyond the floor or budget in gate.yaml for: F1 on answerable "
            "questions. "
            "The golden set has changed since it was last measured."
        )
    )
    assert all(point.flagged for point in charts_of(clone).by_release()[0].known)


def test_a_pass_says_whether_it_was_promoted_or_has_lapsed(story, tmp_path):
    found = sections(story)
    assert re.findall(r"PASS promoted (\w+)", found["gates"]) == ["third", "second", "first"]
    assert "does not count" not in found["gates"]
    lapsed = Workspace.at(shutil.copytree(story.root, tmp_path / "copy"))
    set_policy(lapsed.root, golden_sets=["towers"], rules={"f1": {"margin": 1}})
    assert re.search(
        r"PASS does not count ready .* under another policy", sections(lapsed)["gates"]
    )
    assert "the margin is 3" in found["candidates"]
    assert "limit" not in " ".join(found.values())


def test_no_page_gives_a_change_in_right_answers_before_anyone_has_reviewed(tmp_path):
    before, after = unlabelled_gates(tmp_path)
    gates = Timeline([], [before, after])
    assert [not gate.change for gate in gates.gates.values()] == [True, False]
    assert "nobody had reviewed" in sections(Workspace.at(tmp_path))["gates"]
    html = write_report(before).read_text()
    assert "<b>not known</b>" in html
    assert ("margin ±5" in html, html.count('<rect class="beyond" x=')) == (True, 1)


def test_a_slide_and_its_worst_release_stay_in_view_when_the_set_grows(tmp_path, monkeypatch):
    depot = Depot(tmp_path, monkeypatch, lockers=100, margin=3)

    def force(name):
        depot.gate(name)
        depot.promote(name, force=True, reason="needed")

    depot.ship("r0")
    for name in ("r2", "r10", "r12"):
        force(name)
    said = r"lost 12\.0 points since r0, its best release, .* r10 lost the most, 8\.0 points"
    assert re.search(said, Trends(depot.workspace).summary[1])

    depot.lockers += 1
    depot.write_set("Quillmere")
    force("r13")
    for _ in ("with the runs", "from the history alone"):
        assert re.search(said.replace("12", "13"), Trends(depot.workspace).summary[1])
        total = charts_of(depot.workspace).by_release()[1]
        assert (values(total), all(joins(total))) == ([0, -2, -10, -12, -13], True)
        shutil.rmtree(depot.workspace.runs, ignore_errors=True)


def test_a_rollback_to_a_forced_release_has_that_releases_figures(tmp_path, monkeypatch):
    depot = Depot(tmp_path, monkeypatch, lockers=100, margin=3)
    depot.ship("r0")
    for name in ("r10", "r20"):
        depot.gate(name)
        depot.promote(name, force=True, reason="needed")
    roll_back(depot.workspace)
    assert values(charts_of(depot.workspace).by_release()[0]) == [100, 90, 80, 90]


def test_an_applications_builds_are_its_releases(tmp_path, no_graph):
    with Application() as live:
        workspace = start(tmp_path, live)
        run_gate(workspace, "current")
        for build, wrong in (("b2", 3), ("b3", 4)):
            live.deploy(build, wrong=wrong)
            run_gate(workspace, "current")
            invoke("release", "promote", "current", "--force", "--reason", "x", workspace=workspace)
    summary = Trends(workspace).summary
    assert summary[0].startswith("current (build b3) is in production")
    assert re.search(r"33\.3 points since current \(build b1\).*b2\) lost the most, 25", summary[1])
    assert list(charts_of(workspace).by_release()[0].x_labels.values()) == ["b1", "b2", "b3"]
    assert "build b2" in sections(workspace)["history"]


def test_an_empty_workspace_says_what_to_do(tmp_path):
    assert "Nothing is in production yet" in Trends(set_policy(tmp_path)).write().read_text()


def test_a_workspace_of_the_first_version_is_drawn_from_its_runs_or_else_quoted(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored" / "workspace-v1.zip") as archive:
        archive.extractall(tmp_path)
    workspace = Workspace.at(tmp_path)

    assert len(charts_of(workspace).by_release()) >= 7
    shutil.rmtree(workspace.state)
    history, text = Standings(workspace).history, sections(workspace)["history"]
    assert all(each.rules["f1"] in text for entry in history for each in entry.approvals)


def test_the_served_page_is_up_to_date_and_its_links_open(story, clone):
    path = trends_url().rpartition("/")[2]
    with (
        serving_reports(clone, host="127.0.0.1", port=0) as port,
        client_of(f"http://127.0.0.1:{port}") as client,
    ):
        assert "Ready to promote" not in client.get(path).text
        shutil.copytree(story.runs, clone.runs)
        page = client.get(path).text
        assert "Ready to promote: ready" in page
        assert client.get(re.search(r'href="(runs/[^"]+)', page)[1]).status_code == 200

        clone.policy_file.write_text("<b>: 1")
        broken = client.get(path)
    assert (broken.status_code, "gate.yaml" in broken.text, "<b>" in broken.text) == (
        500,
        True,
        False,
    )
