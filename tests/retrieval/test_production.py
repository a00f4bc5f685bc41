"""Which corpus a release searches outside a gate."""

import json
import shutil

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.corpus import corpus_path
from qa_pipeline.release.history import production
from qa_pipeline.runs.plan import GateRequest, make_plan
from qa_pipeline.shipping.promotion import keep_bundle, promote, roll_back, write_bundle
from tests.support.cli import invoke
from tests.support.corpus import CHANGED, DOCUMENTS, import_town, town, write_release
from tests.support.gates import run_gate
from tests.support.serving import eventually, put_in_production, serving
from tests.support.shipping import ship

QUESTION = "When does the ferry leave?"


def ask(workspace, release, *options):
    printed = invoke("ask", release, QUESTION, "--json", *options, workspace=workspace).stdout
    return json.loads(printed)["answers"][0]["answer"]


def served(client):
    return client.post("/v1/answer", json={"question": QUESTION}).json()["retrieved"][0]["text"]


def test_the_service_keeps_its_corpus_until_a_promotion_brings_another(workspace, endpoint):
    write_release(workspace, endpoint.url)
    ship(workspace, "rag")
    import_town(workspace, CHANGED)
    shutil.rmtree(workspace.state)  # As in a fresh clone.
    assert (ask(workspace, "production"), ask(workspace, "rag")) == ("dawn", "noon")

    with serving(workspace) as client:
        assert served(client) == DOCUMENTS["ferry.md"]
        run_gate(workspace, "rag")
        with pytest.raises(QAPipelineError, match=r"cannot be promoted.*cumulative_drop"):
            promote(workspace, production(workspace))
        import_town(workspace, DOCUMENTS | {"ferry.md": (reworded := "Ferries go at dawn.")})
        run_gate(workspace, "rag")
        warnings = promote(workspace, production(workspace)).warnings
        assert any("corpus changes from" in each for each in warnings)
        eventually(lambda: served(client) == reworded)
        roll_back(workspace)
        eventually(lambda: served(client) == DOCUMENTS["ferry.md"])


def test_the_service_says_which_corpus_it_lacks(workspace, endpoint):
    put_in_production(workspace, release := write_release(workspace, endpoint.url))
    corpus_path(workspace, release.corpus).unlink()
    message = f"corpus-{release.corpus}.jsonl is missing; restore it from git"
    with pytest.raises(QAPipelineError, match=message), serving(workspace):
        pass


def test_ask_can_be_told_whose_corpus_to_search(workspace, endpoint):
    write_release(workspace, endpoint.url)
    import_town(workspace, CHANGED, name="other")
    import_town(workspace, None, name="bare")
    assert ask(workspace, "rag", "--golden-set", "other") == "noon"
    with pytest.raises(QAPipelineError, match="with one that has: other, town"):
        ask(workspace, "rag", "--golden-set", "bare")


def test_the_replies_in_a_bundle_are_kept_for_their_corpus(workspace, endpoint):
    write_release(workspace, endpoint.url)
    write_bundle(bundle := workspace.root / "bundle.zip", [run_gate(workspace, "rag")])
    shutil.rmtree(workspace.state)
    keep_bundle(workspace, bundle)
    plan = make_plan(workspace, GateRequest(candidate="rag"))
    assert [side.unasked(town(workspace).asked) for side in plan.live_sides] == [[]]
