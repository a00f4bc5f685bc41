"""The command's entry point: its subcommands, and how failures become exit codes."""

import atexit
import gc
import importlib
import io
import os
import sys
from typing import Annotated

import typer

from qa_pipeline.cli.output import tell
from qa_pipeline.core.errors import QAPipelineError

DEBUG_VARIABLE = "QA_PIPELINE_DEBUG"
FAILED = 2
COLLECT_EVERY = 100_000
# Modules of cli/commands, in the order that the help lists them.
COMMANDS = (
    *("init", "demo", "gate", "ci", "report", "ask", "score", "leaderboard", "calibrate", "power"),
    *("record", "replay", "verify", "ui", "daemon", "worker", "serve", "dashboards"),
    *("golden_set", "release", "judge"),
)

app = typer.Typer(
    help="A release gate for question answering over passages.",
    epilog="Exit codes: 0 pass, 1 block, 2 bad usage or a failed run, 3 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _name in COMMANDS:
    importlib.import_module(f"qa_pipeline.cli.commands.{_name}").register(app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"qa-pipeline {version('qa-pipeline')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    # Dagster and Great Expectations import a mass of objects that never die. Left to its defaults,
    # the collector walks them again and again, and at exit, for a quarter of a short gate's time.
    gc.set_threshold(COLLECT_EVERY)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a letter must not turn a verdict into a failed run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="qa-pipeline")
    except Exception as error:
        # Python's own exit code for a crash is 1, which a script would read as "block".
        if os.environ.get(DEBUG_VARIABLE):
            import traceback

            traceback.print_exc()
        message = str(error)
        if not isinstance(error, QAPipelineError):
            message = f"{type(error).__name__}: {error} (set {DEBUG_VARIABLE}=1 for a traceback)"
        tell(f"error: {message}")
        sys.exit(FAILED)
