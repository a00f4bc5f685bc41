"""The commands that run Dagster's UI, its daemon and its workers."""

import os
import socket
from contextlib import ExitStack
from typing import Annotated

import typer

from qa_pipeline.cli.output import say, warn
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 3000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    daemon: Annotated[
        bool, typer.Option(help="Also run the daemon: schedules, sensors and queued runs.")
    ] = True,
    reports_port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            help="The port for reports; by default the one in QA_PIPELINE_REPORTS_URL, or 3071.",
        ),
    ] = None,
) -> None:
    """Open the Dagster UI, with every run of this workspace."""
    from qa_pipeline.launch.processes import enter_instance, run_dagster
    from qa_pipeline.report import links

    workspace = Workspace.current()
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise QAPipelineError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port"
        ) from error
    enter_instance(workspace)
    with ExitStack() as stack:
        if listen_on := reports_port or links.reports_address()[1]:
            try:
                stack.enter_context(links.serving_reports(workspace, host=host, port=listen_on))
            except OSError as error:
                warn(f"report links will not open ({error.strerror}); set {links.URL_VARIABLE}")
        say(f"The Dagster UI is starting at http://{host}:{port}. Ctrl-C stops it.")
        gate = f"http://{host}:{port}/locations/qa_pipeline/jobs/gate"
        say(f"To gate a release there, open {gate} and choose Materialize all.")
        program = ["dagster", "dev"] if daemon else ["dagster-webserver"]
        run_dagster(workspace, *program, "--host", host, "--port", str(port))


def daemon() -> None:
    """Run the schedules, sensors, backfills and queued runs, without the UI."""
    from qa_pipeline.launch.processes import enter_instance, run_dagster

    workspace = Workspace.current()
    enter_instance(workspace)
    say("The Dagster daemon is starting. Ctrl-C stops it.")
    run_dagster(workspace, "dagster-daemon", "run")


def worker(
    runs: Annotated[int, typer.Option(min=1, max=64, help="How many runs to take at once.")] = 1,
) -> None:
    """Take runs from the queue in QA_PIPELINE_REDIS_URL, until stopped."""
    from qa_pipeline.launch.instance import POSTGRES_VARIABLE, REDIS_VARIABLE

    workspace = Workspace.current()
    if not os.environ.get(REDIS_VARIABLE):
        raise QAPipelineError(
            f"a worker needs a queue; set {REDIS_VARIABLE} and {POSTGRES_VARIABLE} as the daemon "
            "has them"
        )
    from qa_pipeline.launch.processes import enter_instance, work

    enter_instance(workspace)
    work(workspace, runs=runs)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline ui --port 3000")(ui)
    app.command(epilog="Example: qa-pipeline daemon")(daemon)
    app.command(epilog="Example: qa-pipeline worker --runs 2")(worker)
