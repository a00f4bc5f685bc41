"""The commands that keep, check and remove what runs have stored."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.options import Json
from qa_pipeline.cli.output import print_json, print_table, progress_bar, say, warn
from qa_pipeline.core.errors import QAPipelineError, is_full_disk
from qa_pipeline.core.workspace import Workspace


def record(
    release: options.ReleaseArgument,
    golden_set: options.EachGoldenSet = None,
    repeats: options.Repeats = None,
    refresh: options.Refresh = False,
    json: options.Json = False,
) -> None:
    """Record a release's replies for `gate --fixture`."""
    from qa_pipeline.runs.plan import GateRequest, per_set
    from qa_pipeline.runs.record import record as record_release

    request = GateRequest(
        candidate=release, golden_set=golden_set, repeats=repeats, refresh=refresh
    )
    workspace = Workspace.current()
    with progress_bar() as progress:
        requests = per_set(workspace, request)
        paths = [record_release(workspace, each, progress=progress) for each in requests]
    if json:
        print_json({"recordings": paths})
    else:
        say("\n".join(f"Recorded {path}" for path in paths))
        say("Once that is committed, `gate --fixture` works anywhere.")


def replay(
    request_id: Annotated[
        str, typer.Argument(metavar="REQUEST_ID", help="From a gate's log, or from the service.")
    ],
    json: options.Json = False,
) -> None:
    """Send a logged request again, and show any difference."""
    from qa_pipeline.analysis import ask
    from qa_pipeline.production.log import find_request

    workspace = Workspace.current()
    logged = ask.find_in_runs(workspace, request_id)
    if logged is None and (served := find_request(workspace, request_id)):
        logged = ask.Logged(*served)
    if logged is None:
        raise QAPipelineError(
            f'no log in this workspace has the request "{request_id}"; give its whole `request_id`'
        )
    before, after = logged.record, ask.replay(workspace, logged)
    differences = ask.differences(before, after)
    if json:
        changes = {key: {"logged": old, "replayed": new} for key, (old, new) in differences.items()}
        print_json(
            {"same": not changes, "differences": changes, "logged": before, "replayed": after}
        )
        return
    say(f"{before.release}@{before.release_version}, first asked {before.time:%Y-%m-%d %H:%M} UTC")
    say(f"Question: {before.question}")
    if differences:
        say("The reply is different:")
        rows = ((key, repr(old), repr(new)) for key, (old, new) in differences.items())
        print_table(["", "logged", "replayed"], rows)
    else:
        answer = f", {before.answer!r}" if before.answer else ""
        say(f"The reply is the same: {before.outcome}{answer}")


def verify(json: options.Json = False) -> None:
    """Check recordings, manifests, the history and every stored run against their checksums.

    Exits with 2 if anything fails.
    """
    columns, rows = ("status", "kind", "name", "detail"), list(_verified(Workspace.current()))
    ok, failed, skipped = map([row[0] for row in rows].count, ("ok", "failed", "skipped"))
    if json:
        results = [dict(zip(columns, row, strict=True)) for row in rows]
        print_json({"ok": not failed, "results": results})
    else:
        print_table(columns, rows)
        say(f"\n{ok} verified, {failed} failed, {skipped} skipped.")
    if failed:
        raise QAPipelineError(f"{failed} of {len(rows)} checks failed; each names its fix")


def _verified(workspace: Workspace) -> Iterator[tuple[str, ...]]:
    from qa_pipeline.answering.recordings import read_recording, recording_paths
    from qa_pipeline.golden.versions import verify_golden_sets
    from qa_pipeline.release.history import fork, read_history
    from qa_pipeline.runs.archive import list_runs, run_at, verify_history, verify_run

    def checked(kind: str, name: str, check: Callable[[], object]) -> tuple[str, ...]:
        try:
            check()
        except QAPipelineError as error:
            return "failed", kind, name, str(error)
        return "ok", kind, name, "it matches its checksums"

    for each in verify_golden_sets(workspace):
        yield each.status, "golden set", each.name, each.detail
    for path in recording_paths(workspace):
        yield checked("recording", path.name, partial(read_recording, path))
    for run in list_runs(workspace):
        yield checked("decision", run.id, partial(verify_run, run))
    if not (path := workspace.history_file).exists():
        return
    row = checked("history", path.name, partial(verify_history, workspace))
    history = read_history(workspace) if row[0] == "ok" else []
    yield ("failed", "history", path.name, problem) if (problem := fork(history)) else row
    # A fresh clone has no runs, so one that production rests on may be absent, but is never ok.
    for id_ in sorted(history[-1].run_ids) if history else ():
        if not run_at(workspace, id_).decided:
            absent = f"{history[-1].release.key} was promoted on it, and it is not on this machine"
            yield "skipped", "decision", id_, absent


def clean(
    keep_days: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=36_500, help="Keep all that is under N days old."),
    ] = 30,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Free disk space: remove old runs, replies and exports that nothing needs.

    What any branch's history names is kept, and so is every gate that a release did not pass, with
    its replies. It is safe beside a running gate or service.
    """
    from rich.filesize import decimal

    from qa_pipeline.shipping import cleaning

    workspace = Workspace.current()
    # Files go first, as Dagster needs room to delete anything.
    cleaned = cleaning.clean(workspace, keep_days=keep_days, dry_run=dry_run)
    removed, warnings = cleaned.removed, cleaned.warnings
    if any(workspace.state.glob("dagster*/dagster.yaml")):
        try:
            from qa_pipeline.launch.jobs import remove_old_runs

            removed.extend(remove_old_runs(workspace, cleaned, dry_run=dry_run))
        except Exception as error:  # Each of its storages has errors of its own.
            cause = "the disk is full" if is_full_disk(error, workspace.root) else str(error)
            warnings.append(f"Dagster's own old runs are not included: {cause}")
    total = sum(each.bytes for each in removed)
    if as_json:
        asked = {"dry_run": dry_run, "keep_days": keep_days}
        print_json(asked | {"bytes": total, "removed": removed, "warnings": warnings})
    elif removed:
        sizes: dict[str, list[int]] = {}
        for each in removed:
            sizes.setdefault(each.kind, []).append(each.bytes)
        rows = ((kind, f"{len(found):,}", decimal(sum(found))) for kind, found in sizes.items())
        print_table(("What", "Count", "Size"), rows)
        say(f"{'Would free' if dry_run else 'Freed'} {decimal(total)}. --json lists the paths.")
    else:
        fewer = " A smaller --keep-days may find more." if keep_days else ""
        say(f"Nothing to remove: everything is recent or needed.{fewer}")
    for text in warnings:
        warn(text)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline record prod-v1 --golden-set synthetic")(record)
    app.command(epilog="Example: qa-pipeline replay 3f2b9c1e7a5d4e08b6c1d2e3f4a5b6c7")(replay)
    app.command(epilog="Example: qa-pipeline verify")(verify)
    app.command(epilog="Example: qa-pipeline clean --dry-run")(clean)
