import json
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
import yaml
from openpyxl import load_workbook

from qa_pipeline.answering.recheck import RECHECKED
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.launch.instance import TEMPLATES
from qa_pipeline.release.history import production
from qa_pipeline.review.queue import write_waiting_sheet
from qa_pipeline.runs.archive import open_run
from qa_pipeline.runs.plan import GateRequest
from qa_pipeline.runs.record import record
from qa_pipeline.shipping.pull_request import Change
from tests.support.cli import invoke
from tests.support.endpoint import Reply
from tests.support.gates import run_gate, write_release, write_small_set
from tests.support.repositories import ci, clone, commit, git
from tests.support.reviews import traffic_workspace
from tests.support.shipping import missing

APP = """
import re

def answer(passage, question):
    return None if question.startswith("Who") else re.search(r"K\\d+", passage)[0]
"""


def reviewed(workspace):
    return sorted(path.rsplit("/", 1)[1] for path in Change(workspace, "main").candidates)


@pytest.fixture
def repository(small):
    """`good` is in production on main, and a branch for the change is checked out."""
    write_release(small, "child", extends="better", parameters={"temperature": 0})
    run_gate(small, "good")
    invoke("release", "promote", "good", workspace=small)
    (small.root / ".gitignore").write_text(".qa-pipeline/\n")
    git(small.root, "init", "--initial-branch", "main")
    commit(small)
    git(small.root, "checkout", "-b", "change")
    return small


def test_only_releases_whose_resolved_version_or_price_changed_are_gated(repository):
    path = repository.releases / "better.yaml"
    path.write_text(f"# A comment.\n{path.read_text()}concurrency: 2\n")
    code, printed = ci(repository)
    assert (code, printed["verdict"], printed["gates"]) == (0, "pass", [])
    path.write_text(path.read_text().replace("model: better", "model: newer"))
    assert reviewed(repository) == ["better.yaml", "child.yaml"]
    with (repository.releases / "best.yaml").open("a") as file:
        file.write("price: {input_per_million: 9, output_per_million: 9}\n")
    assert "best.yaml" in reviewed(repository)


@pytest.mark.usefixtures("no_suites")
def test_a_change_cannot_loosen_its_own_gate(repository):
    write_release(repository, "next", extends="eager")
    write_small_set(repository, passages=1)
    repository.policy_file.write_text(
        "golden_sets: [small]\nrules: {abstention_recall: {margin: 100}}"
    )
    invoke("release", "promote", "eager", "--force", "--reason", "why not", workspace=repository)
    code, printed = ci(repository)
    (gate,) = printed["gates"]
    assert (code, gate["questions_used"], gate["baseline"]["name"]) == (1, 24, "good")
    assert "edits gate.yaml" in printed["notes"][0]
    assert "forces eager@" in printed["notes"][1]


@pytest.mark.usefixtures("no_suites")
def test_a_release_that_never_answers_twice_alike_is_reviewed_on_the_jobs_own_sheet(tmp_path):
    author = traffic_workspace(tmp_path / "author", policy="repeats: 1\n", share=True)
    (author.root / ".gitignore").write_text(".qa-pipeline/\n__pycache__/\n")
    answers = {"old": '"A key."', "new": 'f"Code x{uuid.uuid4().hex}."'}
    for name, answer in answers.items():
        code = f"import uuid\ndef answer(question):\n    return {answer}\n"
        (author.root / f"{name}.py").write_text(code)
    (author.releases / "old.yaml").write_text("{reader: python, target: 'old:answer'}")
    git(author.root, "init", "--initial-branch", "main")
    commit(author)
    invoke("release", "promote", "old", "--force", "--reason", "first", workspace=author)
    commit(author)
    (author.releases / "new.yaml").write_text("{reader: python, target: 'new:answer'}")
    job, output = Workspace.at(shutil.copytree(author.root, tmp_path / "job")), tmp_path / "out"

    code, printed = ci(job, "--output-dir", output)
    assert code == 3
    assert printed["notes"][0].startswith("new+traffic.xlsx in this job's output")
    assert (
        "`qa-pipeline review open new --golden-set traffic`" in (output / "summary.md").read_text()
    )
    book = load_workbook(sheet := output / "new+traffic.xlsx")
    for _, _, a, b, a_correct, b_correct, *_ in book.active.iter_rows(min_row=2):
        a_correct.value, b_correct.value = ("no" if e.value == "A key." else "yes" for e in (a, b))
    book.save(sheet)
    filled = sheet.read_bytes()
    assert write_waiting_sheet(job, open_run(job), sheet) == output / "new+traffic-2.xlsx"
    assert sheet.read_bytes() == filled
    invoke("review", "import", sheet, "--reviewer", "ada", workspace=author)
    shutil.copytree(author.labels, job.labels)

    code, printed = ci(job, "--output-dir", tmp_path / "next")
    assert (code, len(printed["notes"])) == (0, 1)
    assert not list((tmp_path / "next").glob("*.xlsx"))


def test_a_promotion_written_into_the_history_is_gated_like_a_changed_release(repository):
    invoke("release", "promote", "eager", "--force", "--reason", "why not", workspace=repository)
    history = repository.history_file
    history.write_text(history.read_text().replace('"forced":true', '"forced":false'))
    assert reviewed(repository) == ["eager.yaml"]
    history.write_text(history.read_text().splitlines()[1] + "\n")
    with pytest.raises(QAPipelineError, match="does not continue the base"):
        reviewed(repository)


def test_a_release_cannot_hide_behind_the_name_of_another(repository):
    write_release(repository, "a-copy", extends="eager")
    with (repository.releases / "a-copy.yaml").open("a") as file:
        file.write("name: better\n")
    write_release(repository, "better", extends="good", model="newer")
    with pytest.raises(QAPipelineError, match='also named "better"'):
        reviewed(repository)


def test_committed_replies_are_not_trusted(repository):
    git(repository.root, "add", "--force", ".qa-pipeline/replies")
    commit(repository)
    with pytest.raises(QAPipelineError, match="cannot be trusted"):
        reviewed(repository)


def test_a_missing_key_fails_even_where_there_is_a_recording(repository, tmp_path, monkeypatch):
    write_release(repository, "keyed", extends="better", api_key_env="DEPOT_KEY")
    with monkeypatch.context() as patch:
        patch.setenv("DEPOT_KEY", "not-a-real-key")
        record(repository, GateRequest(candidate="keyed"))
    commit(repository)
    with pytest.raises(QAPipelineError, match="DEPOT_KEY"):
        ci(clone(repository, tmp_path / "runner"), base="origin/main")


@pytest.mark.usefixtures("no_suites")
def test_one_clone_promotes_on_the_decision_of_another_and_nobody_pays_twice(
    repository, tmp_path, assistant_server
):
    write_release(repository, "next", extends="good", model="next")
    commit(repository)
    runner, laptop = (clone(repository, tmp_path / name) for name in ("runner", "laptop"))
    output = tmp_path / "output"
    assert ci(runner, "--output-dir", output, base="origin/main")[0] == 0
    assert {path.name for path in output.iterdir()} == {
        "summary.md",
        "junit.xml",
        "next+small.html",
        "decision-bundle.zip",
    }
    paid = len(assistant_server.requests)
    bundle = output / "decision-bundle.zip"
    invoke("release", "promote", "next", "--decision", bundle, workspace=laptop)
    assert production(laptop).name == "next"
    run_gate(laptop, "good")
    assert len(assistant_server.requests) == paid + 2 * RECHECKED


@pytest.mark.usefixtures("no_suites")
def test_a_pull_request_that_breaks_a_python_function_is_blocked_on_a_fresh_clone(
    repository, tmp_path
):
    git(repository.root, "checkout", "main")
    (repository.root / "depot.py").write_text(APP)
    write_release(repository, "app", reader="python", target="depot:answer")
    commit(repository)
    run_gate(repository, "app")
    invoke("release", "promote", "app", workspace=repository)
    commit(repository)
    git(repository.root, "checkout", "-b", "broken")
    (repository.root / "depot.py").write_text(APP.replace("[0]", "[1]"))
    commit(repository)
    code, printed = ci(clone(repository, tmp_path / "runner"), base="origin/main")
    (gate,) = printed["gates"]
    assert (code, gate["baseline"]["version"]) == (1, production(repository).version)
    assert {rule["name"]: rule["status"] for rule in gate["rules"]}["f1"] == "block"


def test_a_change_that_breaks_the_policy_is_refused(repository):
    repository.policy_file.write_text("rulez: {}")
    with pytest.raises(QAPipelineError, match='unknown key "rulez"'):
        reviewed(repository)


def test_a_change_that_leaves_a_listed_set_unusable_is_refused(repository):
    (items,) = repository.golden_sets.glob("small*.jsonl")
    items.write_text(items.read_text().replace("K3", "K33"))
    with pytest.raises(QAPipelineError, match="no longer matches its manifest"):
        reviewed(repository)
    repository.policy_file.write_text("golden_sets: [smal]")
    with pytest.raises(QAPipelineError, match='no golden set "smal"'):
        reviewed(repository)


@pytest.mark.usefixtures("no_graph")
def test_junit_fails_when_an_earlier_block_fails_the_job(repository, assistant_server, tmp_path):
    write_release(repository, "next", extends="best", parameters={"temperature": 1})
    missing(assistant_server, best=12)
    run_gate(repository, "next")
    missing(assistant_server)
    run_gate(repository, "next", refresh=True)
    code, printed = ci(repository, "--output-dir", tmp_path / "out")
    assert (code, printed["gates"][0]["verdict"]) == (1, "block")
    (case,) = ElementTree.parse(tmp_path / "out" / "junit.xml").findall(".//testcase[failure]")
    assert case.get("name") == "earlier_try"
    assert "still stands, which said BLOCK f1" in case.find("failure").get("message")


def workflow_step(workspace, event):
    """The exit code and JSON of the command that the shipped workflow runs for this event."""
    steps = yaml.safe_load((TEMPLATES / "workflow.yaml").read_text())["jobs"]["gate"]["steps"]
    (script,) = (step["run"] for step in steps if step.get("name") == "Gate")
    variables = {"GITHUB_EVENT_NAME": event, "RUNNER_TEMP": str(workspace.root.parent)}
    echo = ["bash", "-c", script.replace("qa-pipeline ", "echo ")]
    arguments = subprocess.check_output(echo, env=os.environ | variables, text=True).split()
    result = invoke(*arguments, "--json", workspace=workspace)
    return result.exit_code, json.loads(result.stdout)


def test_a_push_stores_the_baseline_s_replies_and_decides_nothing(
    repository, tmp_path, assistant_server
):
    fresh = clone(repository, tmp_path / "fresh")
    code, printed = workflow_step(fresh, "push")
    assert (code, printed["gates"]) == (0, [])
    assistant_server.requests.clear()
    run_gate(fresh, "better")
    assert [call.body["model"] for call in assistant_server.requests].count("good") == RECHECKED


def test_a_re_run_keeps_its_base_though_the_branch_has_moved_on(repository):
    (repository.root / "notes.txt").write_text("A change to no release.")
    commit(repository)
    git(repository.root, "checkout", "--detach", "main")
    git(repository.root, "merge", "--no-ff", "--no-edit", "change")
    git(repository.root, "tag", "merged")
    git(repository.root, "checkout", "main")
    write_release(repository, "child", extends="eager")
    commit(repository)
    git(repository.root, "checkout", "merged")
    assert reviewed(repository) == ["child.yaml"]
    assert workflow_step(repository, "pull_request")[1]["gates"] == []


@pytest.mark.usefixtures("no_suites")
def test_a_block_is_written_out_though_a_later_gate_fails(repository, assistant_server, tmp_path):
    write_release(repository, "a-first", extends="eager")
    write_release(repository, "b-second", extends="good", model="locked")
    script = assistant_server.script
    assistant_server.script = lambda call: (
        Reply(status=401) if call.body["model"] == "locked" else script(call)
    )
    with pytest.raises(QAPipelineError, match="401"):
        ci(repository, "--output-dir", tmp_path / "output")
    (kept,) = (tmp_path / "output" / "tries").iterdir()
    assert json.loads(kept.read_text())["verdict"] == "block"
