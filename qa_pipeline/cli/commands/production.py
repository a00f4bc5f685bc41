"""The commands that serve a release and watch production."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from qa_pipeline.cli.options import Json
from qa_pipeline.cli.output import LogPrinter, print_json, say, tell, warn
from qa_pipeline.core.errors import QAPipelineError, require_posix
from qa_pipeline.core.workspace import Workspace


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port; 0 takes any free one.")
    ] = 8080,
    host: Annotated[
        str, typer.Option(help="The address. Any but loopback needs a bearer token.")
    ] = "127.0.0.1",
) -> None:
    """Answer POST /v1/answer with the production release.

    A promotion or a rollback takes effect without a restart. The limits, and what is kept of
    users' text, are set under `service` in gate.yaml. The API is described at /docs.
    """
    require_posix("the service")
    from qa_pipeline.production import server

    logger = logging.getLogger("qa_pipeline.production")
    logger.handlers = [LogPrinter()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    server.serve(Workspace.current(), host=host, port=port)


EXIT_CODES = {"healthy": 0, "alert": 1, "not checked": 3}


def monitor(as_json: Json = False) -> None:
    """Check production now, write its page, and send any new alert to the webhook.

    It reads monitoring.source in gate.yaml, or else the service's log. It exits with 0 when
    production is healthy, 1 on an alert, and 3 when it could not check.
    """
    from qa_pipeline.core.records import now
    from qa_pipeline.gate.policy import load_policy
    from qa_pipeline.production.alerts import send_alerts
    from qa_pipeline.production.days import Traffic
    from qa_pipeline.production.log import remove_old_text
    from qa_pipeline.production.status import write_production_page

    workspace = Workspace.current()
    policy, today = load_policy(workspace.policy_file), now().date()
    try:
        traffic = Traffic(workspace, policy)
    except QAPipelineError as error:
        tell(f"error: production could not be checked: {error}")
        raise typer.Exit(EXIT_CODES["not checked"]) from error
    remove_old_text(workspace, policy.service.retention_days)
    page, status = write_production_page(traffic)
    builds = status.metrics.releases if status.metrics else {}
    if problem := send_alerts(workspace, today, builds, status.alerts, policy):
        warn(problem)
    if as_json:
        print_json(
            {
                "status": status.state,
                "headline": status.headline,
                "reason": " ".join(status.sentences),
                "alerts": [{"name": name, "reason": why} for name, why in status.alerts.items()],
                "not_checked": status.unchecked,
                "errors": dict(status.errors),
                "damaged_lines": status.damaged,
                "figures": status.metrics and status.metrics.total.flat(),
                "builds": {build: figures.flat() for build, figures in builds.items()},
                "page": page,
            }
        )
    else:
        say(f"{status.state.upper()}  {status.headline.removeprefix('Not checked: ')}")
        say(" ".join(status.sentences))
        for name, reason in status.alerts.items():
            say(f"  {name}: {reason}")
        for words, number in status.errors:
            say(f"  error ({number:,} in the sample): {words}")
        say(f"Page: {page}")
    raise typer.Exit(EXIT_CODES[status.state])


def dashboards(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="By default, monitoring/ in the workspace."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write Prometheus alert rules and a Grafana dashboard from gate.yaml.

    It also brings the production page up to date.
    """
    from qa_pipeline.production.days import Traffic
    from qa_pipeline.production.prometheus import write_dashboards
    from qa_pipeline.production.status import write_production_page

    traffic = Traffic(workspace := Workspace.current())
    written = write_dashboards(traffic.policy, (folder or workspace.root / "monitoring").resolve())
    written["page"] = write_production_page(traffic)[0]
    if as_json:
        print_json(written)
        return
    for name, path in written.items():
        say(f"{name.replace('_', ' ').capitalize()}: {path}")


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline serve --port 8080")(serve)
    app.command(epilog="Example: qa-pipeline monitor --json")(monitor)
    app.command(epilog="Example: qa-pipeline dashboards deploy/monitoring")(dashboards)
