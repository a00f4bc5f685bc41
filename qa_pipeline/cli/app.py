"""The command's entry point: its subcommands, and how failures become exit codes."""

import importlib
import io
import os
import pkgutil
import sys

import typer

from qa_pipeline.cli import commands
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.text import visible

DEBUG_VARIABLE = "QA_PIPELINE_DEBUG"
FAILED = 2

app = typer.Typer(
    help="A release gate for question answering over passages.",
    epilog="Exit codes: 0 pass, 1 block, 2 bad usage or a failed run, 3 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{_module.name}").register(app)


@app.callback()
def _root() -> None:
    pass


def main() -> None:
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
        print(f"error: {visible(message)}", file=sys.stderr)
        sys.exit(FAILED)
