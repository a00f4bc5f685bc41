"""Running the command as a user does."""

import os
import subprocess
import sys


def command(*arguments):
    return [sys.executable, "-m", "qa_pipeline", *map(str, arguments)]


def run(*arguments, cwd, env=None, stdin=None, timeout=600):
    return subprocess.run(
        command(*arguments),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
