"""A release gate for question answering over passages."""

import os

from qa_pipeline.core.errors import OutageError

__all__ = ["OutageError"]

# The garbage collector's threshold during a gate. Dagster and Great Expectations import a mass of
# objects that never die, and to walk them again and again would take a third of a short gate.
COLLECT_EVERY = 100_000

# Hugging Face's libraries read this once, when they are first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
