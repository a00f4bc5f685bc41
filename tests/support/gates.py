"""Workspaces and whole gates for tests. `run_gate` skips Dagster, which is slow to import."""

import shutil
import uuid

from qa_pipeline.core.workspace import Workspace, starter_folder
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.conclude import compute_decision
from qa_pipeline.runs.gather import gather
from qa_pipeline.runs.plan import GateRequest, make_plan


def make_workspace(folder, policy="golden_sets: [synthetic]\n"):
    """The starter releases, recordings and golden sets, with no production release."""
    shutil.copytree(starter_folder("golden_sets"), folder / "golden_sets")
    shutil.copytree(
        starter_folder("releases"),
        folder / "releases",
        ignore=shutil.ignore_patterns("history.jsonl", "decisions"),
    )
    (folder / "gate.yaml").write_text(policy)
    return Workspace.at(folder)


def run_gate(workspace, candidate, **options):
    plan = make_plan(workspace, GateRequest(candidate=str(candidate), **options))
    run = gather(plan, str(uuid.uuid4()))
    run.write_decision(compute_decision(run))
    return Run(run.folder)
