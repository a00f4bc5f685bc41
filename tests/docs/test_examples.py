import json
import re
import runpy
import shlex
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.generation import models
from qa_pipeline.readers.contract import json_schema
from qa_pipeline.release.history import read_history
from tests.support.cli import invoke
from tests.support.docs import ROOT, code_blocks, table_under

HANDBOOK = ROOT / "example" / "handbook"


def run_line(line, folder):
    """One line of a shell block. A comment may say which exit code it gives."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "git":
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)
        return ""
    assert program == "qa-pipeline"
    result = invoke(*arguments, workspace=Workspace(folder))
    expected = re.search(r"exits with (\d)", line)
    assert result.exit_code == (int(expected[1]) if expected else 0), result.output
    return result.stdout


@pytest.fixture
def handbook():
    """The example application's address."""
    app = runpy.run_path(str(HANDBOOK / "app.py"))
    with app["Server"](("127.0.0.1", 0), app["Handler"]) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("writer", ["none", pytest.param("local", marks=pytest.mark.slow)])
def test_the_tutorial_runs_as_it_is_written(tmp_path, monkeypatch, handbook, writer):
    """With no model its questions are imported. With one, fewer are written, to save time."""
    smallest = {
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    }
    monkeypatch.setattr(models, "LOCAL_REWORDER", models.LOCAL_REWORDER.model_copy(update=smallest))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(HANDBOOK / "documents", tmp_path / "documents")
    questions = Path(shutil.copy(HANDBOOK / "questions.csv", tmp_path)).read_text()
    source = "generate documents --size 30" if writer == "local" else "import questions.csv"
    for language, name, text in code_blocks("docs/your-own-data.md"):
        text = text.replace("127.0.0.1:8000", handbook).replace("generate documents", source)
        if name:
            (tmp_path / name).write_text(text)
        elif language == "sh":
            for line in text.splitlines():
                run_line(line, tmp_path)
        elif language == "python":
            exec(text, {})
        elif language == "csv":
            assert set(text.splitlines()) <= set(questions.splitlines())
        elif language == "yaml":
            assert text == (tmp_path / "releases" / "current.yaml").read_text()
    assert read_history(Workspace(tmp_path))[-1].release.name == "candidate"


def test_init_refuses_a_bad_url_and_writes_nothing(tmp_path):
    url = "http://127.0.0.1/ask"
    for options in (
        ["--url", "localhost"],
        ["--candidate-url", url],
        ["--url", url, "--candidate-url", url],
    ):
        with pytest.raises(QAPipelineError, match="--url"):
            invoke("init", tmp_path, *options, workspace=Workspace(tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("no_graph")
def test_the_readmes_commands_that_need_no_download_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = code_blocks("README.md")
    (commands,) = [text for _, _, text in blocks if "--fixture" in text]
    printed = " ".join("".join(run_line(line, tmp_path) for line in commands.splitlines()).split())
    (shown,) = [text for language, _, text in blocks if language == "text"]
    for paragraph in shown.split("\n\n"):
        assert " ".join(paragraph.split()) in re.sub(r" report: \S+", "", printed)


def test_the_readme_quotes_the_help_desk_and_the_tutorials_commands():
    readme = (ROOT / "README.md").read_text()
    desk = runpy.run_path(str(ROOT / "example" / "helpdesk.py"))
    rows = map(json.loads, (ROOT / "example" / "questions.jsonl").read_text().splitlines())
    (row,) = [row for row in rows if f"> {row['question']}\n" in readme]
    for label, function in (("Today", "answer"), ("After the change", "rounded")):
        assert f"> {label}: {desk[function](row['passage'], row['question'])}\n" in readme
    (commands,) = [block for block in code_blocks("README.md") if "--url" in block[2]]
    assert commands in code_blocks("docs/your-own-data.md")


def test_the_readmes_error_rates_and_agreement_are_those_of_their_pages():
    readme = " ".join((ROOT / "README.md").read_text().split())
    rates = {(row[0], row[1]): row for row in table_under("docs/statistics.md", "Error rates")}

    def most(candidate, column):
        return max(float(row[column][:-1]) for row in rates.values() if candidate in row[0])

    assert f"passes at most {most('5 points worse', 3)}% of the time" in readme
    assert f"blocked at most {most('equal, another model', 2)}% of the time" in readme
    small, large = (rates["equal, another model", size][3] for size in ("60", "1,000"))
    assert f"{small} of the time on 60 questions, and {large} on 1,000" in readme
    rows = table_under("docs/correctness.md", "Agreement with people")
    kappas = [row[2].split()[0] for row in rows if "fitted" not in row[0]]
    assert re.search(rf"kappa of {min(kappas)}, .*, to {max(kappas)},", readme)


def test_the_published_schema_is_the_one_in_use():
    assert json.loads((ROOT / "docs" / "answer.schema.json").read_text()) == json_schema()


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    broken = []
    for page in pages:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
    readme = pages[0].read_text()
    assert [page.name for page in pages[1:] if f"docs/{page.name}" not in readme] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
