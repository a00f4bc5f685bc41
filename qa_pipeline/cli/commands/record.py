"""`record`: keep a real run's replies for fixture mode."""

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.output import print_json, say


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline record prod-v1 --golden-set synthetic")(record)


def record(
    release: options.ReleaseArgument,
    golden_set: options.EachGoldenSet = None,
    repeats: options.Repeats = None,
    refresh: options.Refresh = False,
    json: options.Json = False,
) -> None:
    """Record a release's replies for `gate --fixture`."""
    from qa_pipeline.cli.progress import progress_bar
    from qa_pipeline.core.workspace import Workspace
    from qa_pipeline.runs.plan import GateRequest, per_set
    from qa_pipeline.runs.record import record as record_release

    request = GateRequest(
        candidate=release, golden_set=golden_set, repeats=repeats, refresh=refresh
    )
    workspace = Workspace.current()
    with progress_bar() as progress:
        paths = [
            record_release(workspace, each, progress=progress)
            for each in per_set(workspace, request)
        ]
    if json:
        print_json({"recordings": paths})
        return
    for path in paths:
        say(f"Recorded {path}")
    say("Once that is committed, `gate --fixture` works anywhere.")
