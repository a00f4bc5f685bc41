import json
import re
import shlex
import subprocess

from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.contract import json_schema
from tests.support.cli import invoke
from tests.support.docs import ROOT, code_blocks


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


def test_the_worked_example_runs_as_it_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, quoted = "", 0
    for language, name, text in code_blocks("docs/your-own-data.md"):
        if name:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        elif language == "sh":
            printed = "".join(run_line(line, tmp_path) for line in text.splitlines())
        elif language == "python":
            exec(text, {})
        else:
            assert text.strip() in printed
            quoted += 1
    assert quoted == 1


def test_the_readmes_commands_that_need_no_download_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = code_blocks("README.md")
    (commands,) = [text for _, _, text in blocks if "--fixture" in text]
    printed = " ".join("".join(run_line(line, tmp_path) for line in commands.splitlines()).split())
    (shown,) = [text for language, _, text in blocks if language == "text"]
    for paragraph in shown.split("\n\n"):
        assert " ".join(paragraph.split()) in re.sub(r" report: \S+", "", printed)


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
