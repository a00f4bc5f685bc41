import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.release.code import commit_of, find_code
from tests.support.user_code import commit_all, git, python_spec, returning, write

APP = {
    "myapp/__init__.py": "",
    "myapp/qa.py": returning("'nine'"),
    "myapp/prompt.txt": "Be brief.\n",
}


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "repo", APP)
    return tmp_path / "repo"


def revision(root, **fields):
    return python_spec(root, **fields).revision


def test_the_digest_never_changes_for_the_same_files(root):
    pinned = "0501b9b9cfbc140b0d3a36e35d6a7577ec58af99eb12e03974234f33f5b1e618"
    assert revision(root) == f"sha256:{pinned}"


@pytest.mark.parametrize("name", ["myapp/qa.py", "myapp/prompt.txt", "myapp/deep/new.py"])
def test_any_file_of_the_package_changes_the_digest(root, name):
    before = revision(root)
    write(root, {name: "changed"})
    assert revision(root) != before


def test_line_ends_place_and_litter_do_not_change_the_digest(root, tmp_path):
    litter = ["myapp/__pycache__/qa.cpython-311.pyc", "myapp/.DS_Store", "myapp/qa.py~", "other.py"]
    write(
        tmp_path / "copy", {name: text.replace("\n", "\r\n").encode() for name, text in APP.items()}
    )
    write(tmp_path / "copy", dict.fromkeys(litter, "x"))
    assert revision(tmp_path / "copy") == revision(root)


def test_the_bytes_of_a_binary_file_all_count(root):
    write(root, {"myapp/index.bin": b"\0\r\n"})
    before = revision(root)
    write(root, {"myapp/index.bin": b"\0\n"})
    assert revision(root) != before


def test_files_that_git_ignores_do_not_count(root):
    write(root, {".gitignore": "*.log\ncache/\n"})
    commit_all(root)
    before = revision(root)
    write(root, {"myapp/calls.log": "x", "myapp/cache/a": "x"})
    assert revision(root) == before


def test_a_workspace_that_git_ignores_as_a_whole_still_has_its_code_hashed(root):
    write(root.parent, {".gitignore": "repo/\n"})
    commit_all(root.parent)
    before = revision(root)
    write(root, {"myapp/prompt.txt": "changed"})
    assert revision(root) != before


@pytest.mark.parametrize("files", [("myapp/qa.py", "prompts"), ("**/*.py", "prompts/*.txt")])
def test_listed_files_count_and_no_others(root, files):
    write(root, {"prompts/a.txt": "a"})
    before = revision(root, files=files)
    write(root, {"myapp/prompt.txt": "changed", ".qa-pipeline/code/qa.py": "x"})
    assert revision(root, files=files) == before
    write(root, {"prompts/a.txt": "b"})
    assert revision(root, files=files) != before


def test_a_promotion_does_not_change_a_release_that_lists_the_whole_workspace(root):
    before = revision(root, files=(".",))
    write(root, {"releases/history.jsonl": "{}", ".qa-pipeline/replies/a.jsonl": "{}"})
    assert revision(root, files=(".",)) == before


def test_hashing_does_not_import_the_code(root):
    write(root, {"myapp/__init__.py": f"open({str(root / 'ran')!r}, 'w')"})
    revision(root)
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"files": ("myapp", "../outside.txt")}, "stays inside"),
        ({"files": ("myapp", "../*")}, "stays inside"),
        ({"files": ("myapp", "absent")}, "matches nothing"),
        ({"files": ("myapp/prompt.txt",)}, "leave out myapp/qa.py"),
        ({"target": "myap.qa:answer"}, "there is no myap/qa.py"),
    ],
)
def test_files_that_cannot_be_the_releases_are_refused(root, fields, message):
    write(root.parent, {"outside.txt": "x"})
    with pytest.raises(QAPipelineError, match=message):
        revision(root, **fields)


def test_a_link_cannot_leave_the_repository(root):
    write(root.parent, {"outside.txt": "x"})
    (root / "myapp/link.txt").symlink_to(root.parent / "outside.txt")
    with pytest.raises(QAPipelineError, match="link that leaves"):
        revision(root)


def test_promotion_gets_head_when_it_holds_the_code(root):
    write(root, {".gitattributes": "myapp/prompt.txt export-ignore\n"})
    commit = commit_all(root)
    write(root, {"notes.txt": "not part of the release"})
    assert commit_of(python_spec(root), root) == commit
    assert git(root, "status", "--short") == "?? notes.txt"


@pytest.mark.parametrize("name", ["myapp/qa.py", "myapp/untracked.py"])
def test_promotion_of_uncommitted_code_is_refused(root, name):
    commit = commit_all(root)
    write(root, {name: "changed"})
    with pytest.raises(QAPipelineError, match=f"{commit}, does not hold"):
        commit_of(python_spec(root), root)


def test_promotion_without_a_commit_is_refused(root):
    git(root, "init", "--quiet")
    with pytest.raises(QAPipelineError, match="commit the code to a git repository"):
        commit_of(python_spec(root), root)


def test_changed_code_without_a_usable_commit_is_refused_and_the_commit_named(root, tmp_path):
    spec = python_spec(root)
    write(root, {"myapp/qa.py": "changed"})
    other = commit_all(root)
    for commit, message in [
        (None, "no commit is recorded"),
        ("a" * 40, f"git fetch origin {'a' * 40}"),
        (other, f"nor is the code in its commit {other}"),
        ("../up", "not a commit id"),
    ]:
        with pytest.raises(QAPipelineError, match=message):
            find_code(spec, root, cache=tmp_path / "cache", commit=commit)


def test_an_export_that_was_altered_is_made_again(root, tmp_path):
    spec, commit = python_spec(root), commit_all(root)
    (root / "myapp/qa.py").unlink()
    find_code(spec, root, cache=tmp_path / "cache", commit=commit).module_file.write_text("altered")
    code = find_code(spec, root, cache=tmp_path / "cache", commit=commit)
    assert code.module_file.read_text() == APP["myapp/qa.py"]
