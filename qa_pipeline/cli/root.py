"""The Typer application, and the options that come before a subcommand."""

import importlib
import logging
from functools import cache
from typing import Annotated

import typer

from qa_pipeline.cli.output import LogPrinter


@cache
def application(commands: tuple[str, ...]) -> typer.Typer:
    app = typer.Typer(
        help="A release gate for question answering over passages.",
        epilog="Exit codes: 0 pass, 1 block, 2 bad usage or a failed run, 3 inconclusive.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_root)
    for name in commands:
        importlib.import_module(f"qa_pipeline.cli.commands.{name}").register(app)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"qa-pipeline {version('qa-pipeline')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    logging.getLogger("qa_pipeline.core").handlers = [LogPrinter()]
