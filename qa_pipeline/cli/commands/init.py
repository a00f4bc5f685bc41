"""`init`: make a workspace."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.output import print_json, say

_NEXT = {
    "qa-pipeline demo": "see the gate pass one release and block three",
    "qa-pipeline gate distilbert --baseline roberta --golden-set synthetic": "gate real models",
    "qa-pipeline golden-set import questions.xlsx --name mine": "add your own questions",
    "qa-pipeline ui": "browse the runs in Dagster",
}


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline init my-gate")(init)


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to make it.", file_okay=False)
    ] = Path(),
    json: options.Json = False,
) -> None:
    """Make a workspace with the starter releases and golden sets.

    Files that are already there are kept.
    """
    from qa_pipeline.cli.starter import make_workspace
    from qa_pipeline.core.errors import first_few

    written, kept = make_workspace(folder)
    if json:
        print_json({"workspace": str(folder.resolve()), "written": written, "kept": kept})
        return
    say(f"Wrote {len(written)} files in {folder.resolve()}. Keep this workspace in git.")
    if kept:
        say(f"Kept as they were: {first_few(kept)}.")
    say("\nNext:")
    if folder.resolve() != Path.cwd():
        say(f"  cd {shlex.quote(str(folder))}")
    for command, purpose in _NEXT.items():
        say(f"  # {purpose}\n  {command}")
