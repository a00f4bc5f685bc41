"""What the commands that gate share: running the gates, and reporting on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qa_pipeline.answering.collect import Progress, no_progress
from qa_pipeline.cli.output import console, say
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.records import WORST_FIRST, Verdict
from qa_pipeline.report.junit import render_junit
from qa_pipeline.report.markdown import render_markdown
from qa_pipeline.report.summary import summary
from qa_pipeline.report.terminal import print_decision
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.plan import GateRequest, Plan, make_plan, per_set

EXIT_CODES: dict[Verdict, int] = {"pass": 0, "block": 1, "inconclusive": 3}


def plan_gates(
    workspace: Workspace, request: GateRequest, *, progress: Progress = no_progress
) -> list[Plan]:
    """A plan for the request's golden set, or for each that gate.yaml lists.

    All are made before any runs, so that bad input costs nothing.
    """
    return [make_plan(workspace, each, progress=progress) for each in per_set(workspace, request)]


def run_gates(plans: Sequence[Plan]) -> list[Run]:
    # Dagster takes seconds to import, which a mistyped name should not have to wait for.
    from qa_pipeline.cli.launcher import launch

    refresh = plans[0].refresh
    if refresh:
        refresh.begin()
    runs = [launch(plan) for plan in plans]
    if refresh:
        refresh.end(runs)
    return runs


def worst(runs: Sequence[Run]) -> Run:
    return min(runs, key=lambda run: WORST_FIRST.index(run.decision.ruling.verdict))


def exit_code(runs: Sequence[Run]) -> int:
    return EXIT_CODES[worst(runs).decision.ruling.verdict]


def combined_summary(runs: Sequence[Run]) -> dict[str, Any]:
    """The summary of the run that settles the verdict, with any others inside it."""
    first = worst(runs)
    return {**summary(first), "other_gates": [summary(run) for run in runs if run is not first]}


def print_decisions(runs: Sequence[Run]) -> None:
    for position, run in enumerate(runs):
        if position:
            say()
        print_decision(run, console())
    if len(runs) > 1:
        say(f"\nOver all {len(runs)} gates: {worst(runs).decision.ruling.verdict.upper()}")


def write_ci_files(runs: Sequence[Run], *, junit: Path | None, markdown: Path | None) -> None:
    if junit:
        write_whole(junit, render_junit(runs))
    if markdown:
        write_whole(markdown, render_markdown(runs))
