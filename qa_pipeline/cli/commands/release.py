"""`release`: list, show, compare, promote and roll back releases."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.output import print_json, print_table, say, warn
from qa_pipeline.core.workspace import Workspace

if TYPE_CHECKING:
    from qa_pipeline.release.loading import ReleaseFile
    from qa_pipeline.release.spec import Release
    from qa_pipeline.runs.past.clearance import Standings

Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why; kept in the history.")]

_COMMIT_REMINDER = "Commit releases/history.jsonl, so that CI and other machines see it."


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command("list", epilog="Example: qa-pipeline release list")(list_)
    group.command(epilog="Example: qa-pipeline release show prod-v1")(show)
    group.command(epilog="Example: qa-pipeline release diff prod-v1 small-context")(diff)
    group.command(epilog="Example: qa-pipeline release promote longer-output")(promote)
    group.command(epilog='Example: qa-pipeline release rollback --reason "too slow"')(rollback)
    app.add_typer(
        group,
        name="release",
        help="List, compare, promote and roll back releases.",
        epilog="Example: qa-pipeline release list",
    )


def list_(json: options.Json = False) -> None:
    """List the releases, and where each stands. Needs no network."""
    from qa_pipeline.release.loading import list_releases
    from qa_pipeline.runs.past.clearance import Standings

    workspace = Workspace.current()
    standings = Standings(workspace)
    production, files = standings.production, list_releases(workspace)
    if standings.fork:
        warn(standings.fork)
    rows = [_row(file, standings) for file in files]
    present = (standings.as_gated(file.release) for file in files if file.release)
    if production and not any(e.key == production.key and e.matches(production) for e in present):
        rows.insert(0, _row(production, standings))
    if json:
        print_json({"production": production.versioned if production else None, "releases": rows})
        return
    columns = ["name", "version", "reader", "model"]
    cells = ([*(row[key] or "-" for key in columns), _status(row)] for row in rows)
    print_table([*columns, "status"], cells)


def show(release: options.ReleaseArgument, json: options.Json = False) -> None:
    """Show a release after `extends`, its decisions and its history."""
    import yaml

    from qa_pipeline.release.references import resolve_release
    from qa_pipeline.runs.past.clearance import Standings

    workspace = Workspace.current()
    found, standings = resolve_release(workspace, release), Standings(workspace)
    row = _row(found, standings)
    spec = found.spec.model_dump(mode="json", exclude_defaults=True)
    history = [entry for entry in standings.history if entry.release.version == found.version]
    if json:
        print_json({**row, "spec": spec, "history": history})
        return
    say(f"{found.key}  {_status(row)}\n")
    say(yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, width=100))
    for gate in row["gates"]:
        run = f" (run {gate['run_id'][:8]})" if gate["run_id"] else ""
        say(f"On {gate['golden_set'].name}: {gate['note']}{run}")
    for block in row["blocks"]:
        say(f"Held back: {block['note']}.")
    for entry in history:
        action = "Restored" if entry.action == "rollback" else "Promoted"
        action = "Recorded as live" if entry.adopted else action
        action += f" build {entry.release.build}" if entry.release.build else ""
        how = " by force" if entry.forced and entry.action == "promote" else ""
        why = f": {entry.reason}" if entry.reason else ""
        most = max(entry.tries.values(), default=0) if entry.action == "promote" else 0
        how += f" after {most} tries" if most > 1 else ""
        say(f"{action}{how} on {entry.when:%Y-%m-%d %H:%M} UTC by {entry.who}{why}")


def diff(
    release: options.ReleaseArgument,
    other: Annotated[
        str | None,
        typer.Argument(metavar="OTHER", help="Without it, RELEASE is set against production."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Show what differs between two releases."""
    from qa_pipeline.release.references import PRODUCTION, resolve_release
    from qa_pipeline.release.spec import changes

    workspace = Workspace.current()
    names = (release, other) if other else (PRODUCTION, release)
    before, after = (resolve_release(workspace, name) for name in names)
    found = changes(before.spec, after.spec)
    if json:
        listed = [change._asdict() for change in found]
        print_json({"before": before.versioned, "after": after.versioned, "changes": listed})
    elif found:
        rows = ([key, *("-" if v is None else repr(v) for v in values)] for key, *values in found)
        print_table(["", before.key, after.key], rows)
    else:
        say(f"{before.key} and {after.key} are the same.")


def promote(
    release: options.ReleaseArgument,
    decision: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A decision bundle from CI, to verify and keep."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Promote without a pass. Needs --reason.")
    ] = False,
    reason: Reason = None,
    json: options.Json = False,
) -> None:
    """Make a release production, once it has passed on every golden set in gate.yaml."""
    from qa_pipeline.release.references import resolve_release
    from qa_pipeline.shipping import promotion

    workspace = Workspace.current()
    found = resolve_release(workspace, release)
    for run in promotion.keep_bundle(workspace, decision) if decision else ():
        if (gated := run.evidence.candidate).version == found.version:
            found = found.with_build(gated.build)
    result = promotion.promote(workspace, found, force=force, reason=reason)
    promoted = result.entry.release
    for warning in result.warnings:
        warn(warning)
    if json:
        print_json({"production": found.versioned, "build": promoted.build, **vars(result)})
        return
    say(f"{promoted.label} is now in production.")
    for approval in result.entry.approvals:
        said = approval.headline if approval.baseline else "a first release, compared with nothing"
        say(f"  {approval.golden_set}, run {approval.run_id[:8]}: {said}")
    for gate in () if any(e.baseline for e in result.entry.approvals) else result.entry.results:
        say("\n".join(f"    {e.title}: {e.value:.1f}" for e in gate.readings.values()))
    if promoted.build:
        say(f"Deploy build {promoted.build}, if it is not live yet.")
    if result.proposed_floors:
        say("\nNo floor is set. From the measured scores, gate.yaml could say:\nrules:")
        for name, floor in result.proposed_floors.items():
            say(f"  {name}: {{floor: {floor:g}}}")
    if result.proposed_budgets:
        say("\nThese budgets are not set. From the figures, gate.yaml could say:\nbudgets:")
        for name, value in result.proposed_budgets.items():
            say(f"  {name}: {format(value, '.12f').rstrip('0').rstrip('.')}")
    say(f"\n{_COMMIT_REMINDER}")


def rollback(reason: Reason = None, json: options.Json = False) -> None:
    """Restore the previous production release. A second rollback goes further back."""
    from qa_pipeline.shipping.promotion import roll_back

    removed, entry = roll_back(Workspace.current(), reason=reason)
    if json:
        named = {"production": entry.release.versioned, "removed": removed.versioned}
        print_json({**named, "build": entry.release.build, "entry": entry})
        warn(_COMMIT_REMINDER)
        return
    say(f"{entry.release.label} is back in production.")
    say(f"{removed.label} is out, and its passing decisions are void.")
    if entry.release.spec.url:
        build = f"build {entry.release.build}" if entry.release.build else "the earlier build"
        say(f"Redeploy {build}: this command deploys nothing.")
    say(_COMMIT_REMINDER)


def _status(row: dict[str, Any]) -> str:
    return ": ".join(filter(None, (", ".join(row["status"]), row["problem"])))


def _row(source: "Release | ReleaseFile", standings: "Standings") -> dict[str, Any]:
    from qa_pipeline.release.spec import Release
    from qa_pipeline.runs.past.clearance import explain

    release = source if isinstance(source, Release) else source.release
    problem, spec = getattr(source, "problem", None), (release or source).spec
    release = release and standings.as_gated(release)
    return {
        "name": source.name,
        "version": release and release.version,
        "build": release and release.build,
        "reader": spec and spec.reader,
        "model": spec and spec.answered_by,
        "status": standings.labels(release) if release else ["broken" if problem else "unpinned"],
        "problem": problem,
        "gates": [
            {
                "golden_set": each.golden_set.versioned,
                "verdict": each.run and each.run.decision.ruling.verdict,
                "run_id": each.run and each.run.id,
                "note": each.note,
            }
            for each in (standings.of(release) if release else ())
        ],
        "blocks": [
            {"run_id": each.run_id, "verdict": each.verdict, "note": explain(each)}
            for each in (standings.blocks.standing(release) if release else ())
        ],
    }
