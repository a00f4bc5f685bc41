"""By default a function's version covers the files of the repository that it reads."""

import os
import py_compile
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.code import commit_of, find_code
from qa_pipeline.shipping.pull_request import Change
from tests.support.docs import ROOT
from tests.support.gates import run_gate, small_workspace, write_release
from tests.support.readers import ask_all, request
from tests.support.user_code import commit_all, git, python_spec, reader_of, returning, write

HEAD = "import os\nfrom pathlib import Path\nROOT = Path(__file__).parents[1]\n"
READS = HEAD + returning("(ROOT / 'prompts' / 'system.txt').read_text()")


@pytest.fixture
def root(tmp_path):
    files = {"myapp/qa.py": READS, "prompts/system.txt": "old", ".gitignore": ".qa-pipeline\n"}
    write(tmp_path / "repo", files)
    return tmp_path / "repo"


def moves(root, name, **fields):
    before = python_spec(root, **fields).revision
    write(root, {name: "'changed'"})
    return python_spec(root, **fields).revision != before


def said(root, spec=None, commit=None):
    return ask_all(reader_of(root, spec, commit), [request()])[0][-1].text


@pytest.mark.parametrize(
    "line",
    [
        "open('prompts/system.txt')",
        "ROOT / 'prompts' / 'system.txt'",
        "ROOT / 'prompts' / f'{name}.txt'",
        "os.path.join(os.path.dirname(__file__), '..', 'prompts', 'system.txt')",
        "open(f'{ROOT}/prompts/{name}.txt')",
        "glob('prompts/*.txt')",
        "PROMPT_DIR = 'prompts'",
        "FileSystemLoader('prompts')",
        "yaml.safe_load(open('settings.yaml'))",
        "from shared.texts import PROMPT",
    ],
)
def test_a_file_that_the_code_names_is_in_the_version(root, line):
    others = {"settings.yaml": "prompt: prompts/system.txt", "shared/texts.py": READS}
    write(root, {"myapp/qa.py": line, **others})
    assert moves(root, "prompts/system.txt")


def test_so_are_lock_files_and_a_file_that_a_parameter_names(root):
    assert moves(root, "uv.lock")
    assert moves(root, "requirements.txt")
    assert moves(root, "releases/v2.txt", parameters={"prompt": "releases/v2.txt"})


@pytest.mark.parametrize(
    "name",
    [
        *("README.md", "prompts/other.txt", "data/big.csv", "json/a.txt", "calls.log", "junit.xml"),
        *("gate.yaml", "releases/history.jsonl", "releases/next.yaml", "labels/a.jsonl"),
        *("golden_sets/a/items.jsonl", "index/ignored.bin"),
    ],
)
def test_other_files_and_the_gates_own_are_not(root, name):
    named = "open('calls.log', 'a'), Path('.'), {'data': reply['data']}, Path('index')\n"
    named += "Path('gate.yaml'), Path('releases'), Path('labels'), Path('golden_sets/a')\n"
    write(root, {"myapp/qa.py": f"import json\n{READS}{named}", ".gitignore": "index/"})
    commit_all(root)
    assert not moves(root, name)


def test_the_version_is_the_same_before_a_commit_and_in_a_clone(root, tmp_path):
    write(root, {"uv.lock": "1"})
    spec = python_spec(root)
    commit = commit_all(root)
    git(tmp_path, "clone", "--quiet", "repo", "clone")
    assert (python_spec(tmp_path / "clone"), commit_of(spec, root)) == (spec, commit)


def test_a_changed_prompt_is_gated_and_production_keeps_its_own(root):
    workspace = small_workspace(root, "repeats: 1\n")
    write_release(workspace, "app", reader="python", target="myapp.qa:answer")
    spec, commit = python_spec(root), commit_all(root)
    run_gate(workspace, "app")
    assert Change(Workspace(root), commit).candidates == ()
    write(root, {"prompts/system.txt": "new"})
    assert len(Change(Workspace(root), commit).candidates) == 1
    assert {each.answer for each in run_gate(workspace, "app").records("candidate")} == {"new"}
    assert said(root, spec, commit) == "old"


def test_a_promoted_version_of_the_package_alone_runs_with_the_files_of_its_commit(root):
    spec = python_spec(root).model_copy(
        update={"revision": python_spec(root, files=["myapp"]).revision}
    )
    commit = commit_all(root)
    assert find_code(spec, root, cache=root / ".qa-pipeline/code", commit=commit).top == root
    write(root, {"prompts/system.txt": "new"})
    assert said(root, spec, commit) == "old"
    assert said(root, spec, "a" * 40) == "new"  # As in an image that has no history.


def test_a_file_that_it_finds_only_as_it_runs_stops_the_gate_and_is_named(root, capfd):
    write(root, {"myapp/qa.py": returning("open('txt.metsys/stpmorp'[::-1]).read()")})
    with pytest.raises(QAPipelineError, match=r"reads prompts/system\.txt, which its version"):
        said(root)
    assert said(root, python_spec(root, files=["myapp", "prompts"])) == "old"
    assert capfd.readouterr().err == ""


def test_a_prompt_that_is_edited_during_a_run_is_never_used(root):
    reader = reader_of(root, commit=commit_all(root))
    write(root, {"prompts/system.txt": "new"})
    assert ask_all(reader, [request()])[0][-1].text == "old"


def test_what_it_writes_is_in_no_version_and_must_not_be_committed(root):
    source = returning("str(open('calls.txt', 'a').write('x')) + open('calls.txt').read()[:1]")
    write(root, {"myapp/qa.py": source})
    commit_all(root)
    spec = python_spec(root)
    assert said(root) == said(root) == "1x"
    assert python_spec(root) == spec
    commit_all(root)
    with pytest.raises(QAPipelineError, match=r"writes calls\.txt, which is committed"):
        said(root)


def test_a_module_that_it_loads_by_a_computed_path_is_held_to_the_version_too(root):
    source = "import importlib.machinery as m\n" + returning(
        "m.SourceFileLoader('words', 'yp.sdrow'[::-1]).load_module().WORD"
    )
    write(root, {"myapp/qa.py": source, "words.py": "WORD = 'nine'"})
    py_compile.compile(str(root / "words.py"))
    with pytest.raises(QAPipelineError, match=r"words\.py, which its version does not cover"):
        said(root)


@pytest.mark.parametrize("address", ["{}", "file:{}", "file:{}?mode=ro"])
def test_a_committed_database_is_held_to_the_version_like_any_file(root, address):
    with closing(sqlite3.connect(root / "facts.db")) as database:
        database.execute("create table facts as select 'nine'")
    connect = f"sqlite3.connect({address.format('facts.db')[::-1]!r}[::-1], uri=True)"
    source = returning(f"{connect}.execute('select * from facts').fetchone()[0]")
    write(root, {"myapp/qa.py": f"import sqlite3\n{source}"})
    commit_all(root)
    with pytest.raises(QAPipelineError, match=r"reads facts\.db, which its version does not"):
        said(root)
    assert said(root, python_spec(root, files=["myapp", "facts.db"])) == "nine"


def test_the_version_is_the_same_in_every_process(root):
    files = {"myapp/qa.py": "import tools\nSCRIPT = 'tools/a.py'", "tools/a.py": "", "tools/b": "b"}
    write(root, files)
    program = "import sys, pathlib; from tests.support.user_code import python_spec as spec\n"
    program += "print(spec(pathlib.Path(sys.argv[1])).revision)"
    run = partial(subprocess.check_output, [sys.executable, "-c", program, root], cwd=ROOT)
    assert len({run(env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "123456"}) == 1
