"""`daemon`: the Dagster daemon without the UI."""

import typer

from qa_pipeline.cli.output import say


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline daemon")(daemon)


def daemon() -> None:
    """Run the schedules, sensors, backfills and queued runs, without the UI."""
    from qa_pipeline.core.workspace import Workspace
    from qa_pipeline.launch.processes import enter_instance, run_dagster

    workspace = Workspace.current()
    enter_instance(workspace)
    say("The Dagster daemon is starting. Ctrl-C stops it.")
    run_dagster(workspace, "dagster-daemon", "run")
