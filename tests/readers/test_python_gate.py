"""A whole gate of a user's function, as their CI would run it."""

import json

import pytest

from qa_pipeline.cli.starter import make_workspace
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.release.code import commit_of
from qa_pipeline.release.history import HistoryEntry, append_history
from qa_pipeline.release.loading import load_release
from tests.support.cli import run
from tests.support.user_code import commit_all, git, write

pytestmark = pytest.mark.slow

LOOK_UP = """
    import json
    from pathlib import Path

    KNOWN = json.loads(Path(__file__).with_name("known.json").read_text())

    def answer(passage, question):
        return KNOWN.get(passage + question)
"""


def test_a_pull_request_that_breaks_the_function_is_blocked_on_a_fresh_clone(tmp_path):
    origin = tmp_path / "origin"
    make_workspace(origin)
    workspace = Workspace.at(origin)
    items = load_golden_set(workspace, "synthetic").items
    known = {item.passage + item.question: item.answers[0] for item in items if item.answers}
    write(origin, {"myapp/qa.py": LOOK_UP, "myapp/known.json": json.dumps(known)})
    write(origin, {"releases/mine.yaml": "reader: python\ntarget: myapp.qa:answer\n"})
    commit_all(origin)
    release = load_release(workspace, "mine")
    release = release.model_copy(update={"commit": commit_of(release.spec, origin)})
    append_history(workspace, HistoryEntry(release=release, who="Test", when=now()))
    commit_all(origin)
    write(origin, {"myapp/qa.py": LOOK_UP.replace("passage + question", "question")})
    commit_all(origin)
    git(tmp_path, "clone", "--quiet", "origin", "clone")

    done = run("gate", "mine", "--golden-set", "synthetic", "--json", cwd=tmp_path / "clone")

    assert done.returncode == 1, done.stderr
    rules = {rule["name"]: rule["status"] for rule in json.loads(done.stdout)["rules"]}
    assert (rules["f1"], rules["errors"]) == ("block", "pass")
    assert git(tmp_path / "clone", "status", "--short") == ""
