"""The workspace that `init --url` makes for a team with an application."""

import json
import re

import pytest

from qa_pipeline.core.workspace import Workspace
from tests.support.cli import invoke
from tests.support.endpoint import Reply, ScriptedEndpoint


def reply(call):
    locker = int(re.search(r"\d+", call.body["question"])[0])
    code = 7000 + locker if locker < 99 else 1234
    text = f"The code of locker {locker} is {code}."
    sources = [{"id": f"locker-{locker}", "text": text}]
    return Reply(body={"answer": text, "sources": sources, "version": call.path})


@pytest.fixture
def workspace(tmp_path):
    with ScriptedEndpoint(reply) as server:
        urls = ("--url", f"{server.url}/old", "--candidate-url", f"{server.url}/new")
        invoke("init", tmp_path, *urls, workspace=Workspace(tmp_path))
        yield Workspace(tmp_path)


def test_nothing_in_it_speaks_of_squad_f1_or_dagster(workspace):
    files = [path for path in workspace.root.rglob("*") if path.is_file()]
    texts = [f"{path.relative_to(workspace.root)} {path.read_text()}" for path in files]
    assert workspace.policy_file in files
    assert [text[:40] for text in texts if re.search(r"(?i)squad|\bf1\b|dagster", text)] == []


@pytest.mark.parametrize(
    ("tag", "verdict", "status"), [("billing", "pass", "skipped"), ("complaint", "block", "block")]
)
def test_a_fault_that_production_shares_blocks_once_a_user_has_complained(
    workspace, tag, verdict, status
):
    rows = [f"What is the code of locker {n}?,{7000 + n}," for n in range(20)]
    rows += [f"What is the code of locker 99?,7099,{tag}"]
    (table := workspace.root / "questions.csv").write_text(
        "\n".join(["question,answer,tags", *rows])
    )
    invoke("golden-set", "import", table, "--name", "questions", workspace=workspace)
    decision = json.loads(invoke("gate", "candidate", "--json", workspace=workspace).stdout)
    statuses = {rule["name"]: rule["status"] for rule in decision["rules"]}
    assert (decision["verdict"], statuses.get("must_pass:tag:complaint")) == (verdict, status)
