"""Workspaces for the schedule, the sensors and the workers."""

from collections import Counter

from qa_pipeline.release.loading import load_release
from qa_pipeline.shipping.promotion import promote
from tests.support.gates import run_gate


def ship(workspace, name):
    run = run_gate(workspace, name)
    promote(workspace, load_release(workspace, name))
    return run


def mark_candidates(workspace, *names):
    for name in names:
        with (workspace.releases / f"{name}.yaml").open("a") as file:
            file.write("candidate: true\n")


def calls_by_model(server):
    return Counter(call.body["model"] for call in server.requests)
