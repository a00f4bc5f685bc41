import asyncio
import os
import py_compile
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from qa_pipeline.answering.parsing import parse_reply
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.readers.python import process
from tests.support.readers import PASSAGE, ask_all, closing, codes, request
from tests.support.servers import wait_for
from tests.support.user_code import commit_all, git, python_spec, reader_of, returning, write


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "repo", {"myapp/__init__.py": "", ".gitignore": ".qa-pipeline/\n"})
    return tmp_path / "repo"


def ask(root, source, *questions, **fields):
    write(root, {"myapp/qa.py": source})
    reader = reader_of(root, python_spec(root, **fields))
    return ask_all(reader, [request(question) for question in questions or ["When?"]])


def text_of(reader):
    return ask_all(reader, [request()])[0][-1].text


def wait_until_ended(pid):
    """A killed process is still listed until the kernel next runs it."""

    def ended():
        command = ["ps", "-o", "stat=", "-p", str(pid)]
        return subprocess.run(command, capture_output=True).stdout.strip()[:1] in (b"", b"Z")

    wait_for(ended, f"process {pid} to end", seconds=30, every=0.05)


def test_each_kind_of_return_value_meets_the_contract_or_fails_it(root):
    expected = {
        "'nine'": "nine",
        "None": None,
        "{'answer': 'nine', 'evidence_span': 'at nine'}": "nine",
        "Answer(answer='nine', evidence_span=None)": "nine",
        "passage * 9000": PASSAGE * 9000,
        "'caf\\xe9\\n\\ud800'": "café\n\ufffd",
        **dict.fromkeys(
            [
                "9",
                "b'nine'",
                "[{'answer': 'nine', 'evidence_span': None}]",
                "{'answer': 'nine'}",
                "{'answer': b'nine', 'evidence_span': None}",
                "{(1, 2): 3}",
            ],
            "invalid",
        ),
    }
    source = "from qa_pipeline.readers.contract import Answer\n" + returning("eval(question)")
    results = ask(root, source, *expected)
    parsed = [parse_reply(python_spec(root), PASSAGE, attempt) for [attempt] in results]
    assert codes(attempt for [attempt] in results) == [None] * len(expected)
    assert [p.answer.answer if p.answer else "invalid" for p in parsed] == list(expected.values())


@pytest.mark.parametrize(
    "source",
    [
        """
        import threading
        together = threading.Barrier(4, timeout=30)
        def answer(passage, question):
            return str(together.wait())
        """,
        """
        import asyncio
        together = asyncio.Barrier(4)
        async def answer(passage, question):
            return str(await together.wait())
        """,
    ],
    ids=["plain", "async"],
)
def test_calls_run_together_up_to_the_concurrency(root, source):
    results = ask(root, source, *"abcdefgh", concurrency=4)
    assert sorted(attempt.text for [attempt] in results) == list("00112233")


def test_with_a_concurrency_of_one_the_function_stays_in_the_importing_thread(root):
    source = "import sqlite3\ndb = sqlite3.connect(':memory:')\n"
    source += returning("db.execute(\"select 'nine'\").fetchone()[0]")
    assert ask(root, source, concurrency=1)[0][0].text == "nine"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_exception_is_that_items_error_and_names_its_line(root, kind):
    source = f"{kind} answer(passage, question):\n    return eval(question)"
    [raised], [exited], [fine] = ask(root, source, "1 / 0", "__import__('sys').exit(3)", "'nine'")
    assert raised.failure.message == "ZeroDivisionError at myapp/qa.py:2: division by zero"
    assert (raised.failure.kind, raised.failure.permanent) == ("release", False)
    assert (exited.failure.code, fine.text) == ("exception", "nine")


def test_prints_go_to_standard_error_and_input_is_empty(root, capfd):
    source = """
        import os, sys
        print("loading")
        def answer(passage, question):
            os.write(1, b'{"id": 1, "text": "forged"}\\n')
            return sys.stdin.read() or "nine"
    """
    assert ask(root, source)[0][0].text == "nine"
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "loading" in printed.err


@pytest.mark.parametrize(
    ("source", "restarts"),
    [
        ("def answer(p, q):\n    time.sleep(int(q))\n", True),
        ("async def answer(p, q):\n    await asyncio.sleep(int(q))\n", False),
    ],
    ids=["plain", "async"],
)
def test_a_timeout_is_that_items_error_and_the_next_is_answered(root, source, restarts):
    source = f"import asyncio, os, time\n{source}    return str(os.getpid())"
    [before], hung, [after] = ask(root, source, "0", "600", "0", concurrency=1, timeout_seconds=0.7)
    assert codes(hung) == ["timeout"]
    assert (before.text != after.text) is restarts
    wait_until_ended(before.text)


@pytest.mark.parametrize(
    ("harm", "code"), [("os._exit(7)", "crash"), ("time.sleep(600)", "timeout")]
)
def test_a_call_that_takes_the_worker_down_fails_alone(root, monkeypatch, harm, code):
    monkeypatch.setattr(process, "FROZEN_SECONDS", 0.2)
    source = f"""
        import asyncio, os, time
        async def answer(passage, question):
            if question == "bad":
                {harm}
            await asyncio.sleep(0.02)
            return question
    """
    results = ask(root, source, "a", "bad", "b", "c", concurrency=3, timeout_seconds=0.7)
    assert [attempts[-1].text for attempts in results] == ["a", None, "b", "c"]
    assert codes(results[1])[-1] == code


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def answer(:", r"cannot be imported \(SyntaxError"),
        ("import absent_library", "No module named 'absent_library'"),
        ("import os\nos._exit(5)", "exit code 5"),
        ("def reply(passage, question): ...", "no attribute 'answer'"),
        ("def answer(): ...", "takes a passage and a question"),
    ],
)
def test_a_target_that_cannot_be_imported_stops_the_run(root, source, message):
    with pytest.raises(QAPipelineError, match=message):
        ask(root, source, "a", "b")


def test_a_crash_by_a_signal_is_named(root):
    [[attempt]] = ask(root, "import os\n" + returning("os.kill(os.getpid(), 9)"), concurrency=1)
    assert attempt.failure.message == f"its process ended: {signal.strsignal(signal.SIGKILL)}"


def test_a_module_name_that_python_has_taken_is_refused(root):
    write(root, {"json.py": "def dumps(passage, question): ..."})
    with pytest.raises(QAPipelineError, match="Python has taken"):
        text_of(reader_of(root, python_spec(root, "json:dumps")))


def test_a_stale_pyc_is_never_run(root):
    write(root, {"myapp/qa.py": returning("'old'")})
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(root / "myapp/qa.py"), invalidation_mode=unchecked)
    assert ask(root, returning("'new'"))[0][0].text == "new"


def test_an_import_that_the_version_does_not_cover_is_refused_unless_files_are_listed(root, capfd):
    write(root, {"helper.py": "WORD = 'nine'"})
    source = returning("__import__('helper').WORD")
    with pytest.raises(QAPipelineError, match=r"imports helper\.py, which its version does not"):
        ask(root, source)
    assert ask(root, source, files=("myapp",))[0][0].text == "nine"
    assert "warning: myapp.qa:answer imports helper.py" in capfd.readouterr().err


def test_two_versions_of_one_module_run_side_by_side_from_a_subfolder_of_a_clone(
    root, tmp_path, monkeypatch
):
    files = {"myapp/qa.py": returning("__import__('words').WORD"), "lib/words.py": "WORD = 'old'"}
    write(root, {**files, "evals/gate.yaml": ""})
    listed = {"files": ("../myapp", "../lib")}
    commit, baseline = commit_all(root), python_spec(root / "evals", **listed)
    write(root, {"lib/words.py": "WORD = 'new'"})
    commit_all(root)
    git(tmp_path, "clone", "--quiet", "repo", "clone")
    workspace = tmp_path / "clone/evals"
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "clone/lib"))

    async def session():
        async with (
            closing(reader_of(workspace, baseline, commit)) as old,
            closing(reader_of(workspace, python_spec(workspace, **listed))) as new,
        ):
            return await asyncio.gather(old.call(request()), new.call(request()))

    assert [attempt.text for [attempt] in asyncio.run(session())] == ["old", "new"]


def test_a_package_under_src_is_found_from_a_workspace_beside_it(tmp_path):
    write(tmp_path, {"src/myapp/qa.py": returning("'nine'"), "evals/gate.yaml": ""})
    commit_all(tmp_path)
    assert text_of(reader_of(tmp_path / "evals")) == "nine"


LAZY = """
    from pathlib import Path
    def answer(passage, question):
        if question == "warm up":
            return "ready"
        from myapp import lazy
        return lazy.WORD + " " + Path("myapp/prompt.txt").read_text()
"""


@pytest.mark.parametrize(
    "edit", [{"myapp/lazy.py": "WORD = 'new'"}, {"myapp/prompt.txt": "new"}], ids=["code", "data"]
)
def test_an_edit_under_a_running_reader_moves_it_to_the_commit(root, edit):
    write(root, {"myapp/qa.py": LAZY, "myapp/lazy.py": "WORD = 'old'", "myapp/prompt.txt": "old"})

    async def session():
        async with closing(reader_of(root, commit=commit_all(root))) as reader:
            await reader.call(request("warm up"))
            write(root, edit)
            return await reader.call(request())

    assert [attempt.text for attempt in asyncio.run(session())] == ["old old"]


def test_without_a_commit_an_edit_stops_the_reader_until_it_is_undone(root):
    write(root, {"myapp/qa.py": returning("'old'")})

    async def session():
        async with closing(reader_of(root)) as reader:
            write(root, {"myapp/qa.py": returning("'new'")})
            with pytest.raises(QAPipelineError, match="not that of this release version"):
                await reader.call(request())
            write(root, {"myapp/qa.py": returning("'old'")})
            return await reader.call(request())

    assert asyncio.run(session())[0].text == "old"


def test_a_reply_is_dropped_if_a_file_changed_during_the_call_and_changed_back(root):
    source = """
        from pathlib import Path
        def answer(passage, question):
            prompt, once = Path("myapp/prompt.txt"), Path("edited")
            if once.exists():
                return prompt.read_text()
            once.touch()
            prompt.write_text("new")
            seen = prompt.read_text()
            prompt.write_text("old")
            return seen
    """
    write(root, {"myapp/prompt.txt": "old"})
    assert [attempt.text for attempt in ask(root, source)[0]] == ["old"]


def test_a_source_file_that_changes_just_before_its_import_is_never_executed(root):
    source = """
        def answer(passage, question):
            with open("myapp/lazy.py", "w") as file:
                file.write("open('ran', 'w')")
            from myapp import lazy
    """
    write(root, {"myapp/lazy.py": "WORD = 'old'"})
    with pytest.raises(QAPipelineError, match="not that of this release version"):
        ask(root, source)
    assert not (root / "ran").exists()


def test_closing_runs_exit_handlers_and_ends_the_functions_children(root):
    source = """
        import atexit, subprocess
        atexit.register(open, "flushed", "w")
        def answer(passage, question):
            return str(subprocess.Popen(["sleep", "600"]).pid)
    """
    [[attempt]] = ask(root, source)
    assert (root / "flushed").exists()
    wait_until_ended(attempt.text)


def test_a_busy_worker_and_its_subprocesses_do_not_outlive_a_killed_parent(root):
    source = """
        import os, subprocess, sys, time
        def answer(passage, question):
            child = subprocess.Popen(["sleep", "100"])
            detached = subprocess.Popen(["sleep", "100"], start_new_session=True)
            command, linux = "sleep 100 >/dev/null & echo $!", sys.platform == "linux"
            orphan = subprocess.check_output(command, shell=True, start_new_session=linux)
            print(os.getpid(), child.pid, detached.pid, int(orphan))
            time.sleep(600)
    """
    write(root, {"myapp/qa.py": source})
    program = f"""if True:
        from pathlib import Path
        from tests.support import readers, user_code
        root = Path({str(root)!r})
        reader = user_code.reader_of(root)
        readers.ask_all(reader, [readers.request()])
    """
    project = Path(__file__).parents[2]
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=project, stderr=subprocess.PIPE
    ) as parent:
        worker, *subprocesses = map(int, parent.stderr.readline().split())
        os.kill(parent.pid, signal.SIGKILL)
    wait_until_ended(worker)
    for pid in subprocesses:
        wait_until_ended(pid)
