"""`ui`: the Dagster UI and its daemon, on the workspace's instance."""

from typing import Annotated

import typer

from qa_pipeline.cli.output import say, warn


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline ui --port 3000")(ui)


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 3000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    daemon: Annotated[
        bool, typer.Option(help="Also run the daemon: schedules, sensors and queued runs.")
    ] = True,
) -> None:
    """Open the Dagster UI, with every run of this workspace."""
    import os
    import signal
    import socket
    import subprocess
    import sys
    from contextlib import ExitStack
    from urllib.parse import urlsplit

    from qa_pipeline.cli.instance import dagster_home, settings_file
    from qa_pipeline.cli.launcher import open_instance
    from qa_pipeline.core.errors import QAPipelineError
    from qa_pipeline.core.workspace import WORKSPACE_VARIABLE, Workspace
    from qa_pipeline.report.links import URL_VARIABLE, reports_url, serving_reports

    workspace = Workspace.current()
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise QAPipelineError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --port"
        ) from error
    open_instance(workspace).dispose()
    program = ["dagster", "dev"] if daemon else ["dagster_webserver"]
    command = [sys.executable, "-m", *program, "--host", host, "--port", str(port)]
    command += ["--workspace", str(settings_file(workspace, "workspace.yaml"))]
    command += ["--log-level", "warning"]
    environment = {
        "PYTHONWARNINGS": "ignore",
        **os.environ,
        "DAGSTER_HOME": str(dagster_home(workspace)),
        WORKSPACE_VARIABLE: str(workspace.root),
    }
    with ExitStack() as stack:
        if reports_port := urlsplit(reports_url()).port:
            try:
                stack.enter_context(serving_reports(workspace, host=host, port=reports_port))
            except OSError as error:
                warn(f"report links will not open ({error.strerror}); set {URL_VARIABLE}")
        say(f"The Dagster UI is starting at http://{host}:{port}. Ctrl-C stops it.")
        # From the instance's own folder, Dagster finds no second dagster.yaml to warn about.
        process = subprocess.Popen(
            command, env=environment, cwd=environment["DAGSTER_HOME"], start_new_session=True
        )
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, lambda *_: process.send_signal(signal.SIGINT))
        if process.wait():
            raise QAPipelineError("Dagster stopped with an error; its last lines above say why")
