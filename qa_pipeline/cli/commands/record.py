"""`record`: keep a real run's replies for fixture mode."""

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.output import print_json, say


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline record prod-v1 --golden-set synthetic")(record)


def record(
    release: options.ReleaseArgument,
    golden_set: options.GoldenSetName = None,
    repeats: options.Repeats = None,
    refresh: options.Refresh = False,
    json: options.Json = False,
) -> None:
    """Record a release's replies for `gate --fixture`."""
    from qa_pipeline.cli.progress import progress_bar
    from qa_pipeline.core.workspace import Workspace
    from qa_pipeline.runs.plan import GateRequest
    from qa_pipeline.runs.record import record as record_release

    request = GateRequest(
        candidate=release, golden_set=golden_set, repeats=repeats, refresh=refresh
    )
    with progress_bar() as progress:
        path = record_release(Workspace.current(), request, progress=progress)
    if json:
        print_json({"recording": str(path)})
    else:
        say(f"Recorded {path}. Commit it, and `gate --fixture` works anywhere.")
