import shutil
import subprocess
from dataclasses import replace

import pytest

from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.golden.corpus import load_corpus
from tests.support.cli import invoke
from tests.support.golden import make_workspace, write_jsonl
from tests.support.user_code import commit_all


@pytest.fixture
def workspace(tmp_path):
    workspace = make_workspace(tmp_path / "workspace")
    (workspace.root / ".gitignore").write_text(".qa-pipeline/\n")
    commit_all(workspace.root)
    return workspace


def add(workspace, word, *options, labelled=False, folder=None):
    rows = [{"question": f"Where is {word} {n}?", "answer": "here"} for n in range(6)]
    file = write_jsonl((folder or workspace.root.parent) / "my [traffic].jsonl", rows)
    options += () if labelled else ("--unlabelled",)
    invoke("golden-set", "import", str(file), "--name", "march", *options, workspace=workspace)
    return load_golden_set(workspace, "march")


def in_git(workspace, word):
    subprocess.run(["git", "add", "-A"], cwd=workspace.root, check=True)
    search = subprocess.run(
        ["git", "grep", "--cached", "-qF", word], cwd=workspace.root, check=False
    )
    return search.returncode == 0


def corpus(folder):
    return str(
        write_jsonl(folder / "documents.jsonl", [{"id": "a", "text": "A zebra lives here."}])
    )


def test_no_import_into_a_private_set_stages_its_text(workspace, tmp_path):
    options = ("--sample", "2", "--corpus", corpus(tmp_path))
    assert add(workspace, "zebra", *options, folder=workspace.root).private
    assert not in_git(workspace, "zebra")
    commit_all(workspace.root)
    assert add(workspace, "zebra b", "--append").private
    assert add(workspace, "zebra c", "--append", labelled=True).private
    assert add(workspace, "zebra d", labelled=True).private
    invoke("golden-set", "export", "march", workspace.root / "all.json", workspace=workspace)
    assert not in_git(workspace, "zebra")


def test_sharing_changes_no_version_and_lasts(workspace):
    private = add(workspace, "zebra")
    assert add(workspace, "zebra", "--share") == replace(private, private=False)
    assert in_git(workspace, "zebra")
    assert not add(workspace, "okapi").private


def test_traffic_added_to_a_set_in_git_stays_out(workspace):
    assert not add(workspace, "okapi", labelled=True).private
    assert in_git(workspace, "okapi")
    with pytest.raises(QAPipelineError, match="--share"):
        add(workspace, "zebra")
    assert add(workspace, "zebra", "--append").private
    assert not in_git(workspace, "zebra")


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_clone_and_ci_use_a_copy_of_the_text(workspace, tmp_path, by_hand):
    if by_hand:
        (workspace.root / ".gitignore").write_text(".qa-pipeline/\ngolden_sets/march.*.jsonl\n")
    golden = add(workspace, "zebra", "--corpus", corpus(tmp_path), labelled=by_hand)
    commit_all(workspace.root)
    subprocess.run(["git", "clone", "-q", workspace.root, tmp_path / "clone"], check=True)
    clone = Workspace.at(tmp_path / "clone")
    with pytest.raises(QAPipelineError, match="copy it from"):
        load_golden_set(clone, "march")

    for path in workspace.golden_sets.glob("*.jsonl"):
        shutil.copy(path, clone.golden_sets)
    git.export(clone.root, "HEAD", tmp_path / "base")
    for each in (clone, replace(clone, base=tmp_path / "base")):
        assert load_golden_set(each, "march") == golden
        assert len(load_corpus(each, golden.corpus)) == 1
    assert golden.private
    assert not in_git(clone, "Where is zebra")


def test_a_workspace_that_git_ignores_whole_makes_no_set_private(workspace):
    (workspace.root / ".gitignore").write_text("demo/\n")
    assert not add(make_workspace(workspace.root / "demo"), "okapi", labelled=True).private


def test_traffic_is_private_even_where_every_row_has_a_gold_answer(workspace):
    assert add(workspace, "zebra", "--column", "answer=answer").private
    assert not in_git(workspace, "zebra")


def test_a_private_set_is_not_exported_over_a_file_in_git(workspace):
    add(workspace, "okapi", labelled=True)
    export = ("golden-set", "export", "march", workspace.root / "all.json")
    invoke(*export, workspace=workspace)
    commit_all(workspace.root)
    add(workspace, "zebra", "--append")
    with pytest.raises(QAPipelineError, match="the set is private"):
        invoke(*export, workspace=workspace)
    assert not in_git(workspace, "zebra")


def test_labelling_an_export_moves_no_traffic_into_a_file_in_git(workspace, tmp_path):
    add(workspace, "okapi", labelled=True)
    commit_all(workspace.root)
    items = add(workspace, "zebra", "--append").items
    rows = [{"id": item.id, "question": item.question, "answer": "there"} for item in items]
    file = write_jsonl(tmp_path / "labelled.jsonl", rows)
    invoke("golden-set", "import", file, "--name", "march", workspace=workspace)
    assert {item.answers for item in load_golden_set(workspace, "march").items} == {("there",)}
    assert not in_git(workspace, "zebra")
