"""The command's entry point: its subcommands, and how failures become exit codes.

Imports wait until `main` can catch a Ctrl-C.
"""

import sys
from contextlib import AbstractContextManager, nullcontext

from qa_pipeline import COLLECT_EVERY

DEBUG_VARIABLE = "QA_PIPELINE_DEBUG"
FAILED = 2
INTERRUPTED = 130
# The commands under the help's headings, in its order.
COMMANDS = {
    "Start": ("init", "demo", "golden-set", "ask"),
    "Decide whether a release may ship": ("gate", "review", "ci", "report"),
    "Check how answers are graded": ("judge",),
    "Ship and serve": ("release", "serve", "monitor", "dashboards"),
    "Compare and tune": ("score", "leaderboard", "calibrate", "power"),
    "Keep the evidence": ("record", "replay", "verify", "clean"),
    "Run Dagster": ("ui", "daemon", "worker"),
}


def __getattr__(name: str) -> object:
    if name != "app":
        raise AttributeError(name)
    from qa_pipeline.cli.root import application

    return application(*COMMANDS.items())


def main() -> None:
    try:
        _run()
    except (KeyboardInterrupt, SystemExit) as stop:
        # Typer turns an interrupt into this exit code.
        if isinstance(stop, SystemExit) and stop.code != INTERRUPTED:
            raise
        print("interrupted; run the same command again to continue", file=sys.stderr)
        sys.exit(INTERRUPTED)


def _run() -> None:
    import atexit
    import gc
    import io
    import os
    import signal

    from qa_pipeline.cli.interrupts import noticing_interrupts

    gc.set_threshold(COLLECT_EVERY)
    atexit.register(gc.freeze)
    # Arrow's own allocator keeps what it has freed from Python: a tenth of a large gate's memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that cannot show a letter must not turn a verdict into a failed run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _helper_for(sys.argv[1:]), noticing_interrupts():
            from qa_pipeline.cli.root import application

            application(*COMMANDS.items())(prog_name="qa-pipeline")
    except Exception as error:
        # Python's own exit code for a crash is 1, which a script would read as "block".
        try:
            _report(error)
        finally:
            sys.exit(FAILED)
    finally:
        # Registered last to run first: a Ctrl-C in a library's exit handler prints a traceback.
        atexit.register(signal.signal, signal.SIGINT, signal.SIG_DFL)


def _helper_for(arguments: list[str]) -> AbstractContextManager[None]:
    """A command that gates has a second process check its tables, and take half of its scoring."""
    if arguments[:1] not in (["gate"], ["ci"], ["demo"]):
        return nullcontext()
    from qa_pipeline.assets.validation import prepare
    from qa_pipeline.core.helper import helping

    return helping(prepare)


def _report(error: Exception) -> None:
    import os
    import traceback
    from pathlib import Path

    from qa_pipeline.cli.output import tell
    from qa_pipeline.core.errors import FULL_DISK_FIX, QAPipelineError, is_full_disk
    from qa_pipeline.core.workspace import WORKSPACE_VARIABLE

    if os.environ.get(DEBUG_VARIABLE):
        traceback.print_exc()
    message, foreseen = str(error), isinstance(error, QAPipelineError)
    folder = Path(os.environ.get(WORKSPACE_VARIABLE) or ".").expanduser()
    if FULL_DISK_FIX not in message and is_full_disk(error, folder):
        message = f"the disk is full; {FULL_DISK_FIX}"
    elif not foreseen:
        message = f"{type(error).__name__}: {error} (set {DEBUG_VARIABLE}=1 for a traceback)"
    tell(f"error: {message}")
