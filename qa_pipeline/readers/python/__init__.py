"""The reader for a user's own function."""

from qa_pipeline.readers.python.reader import FROZEN_SECONDS, PythonReader, open_reader

__all__ = ["FROZEN_SECONDS", "PythonReader", "open_reader"]
