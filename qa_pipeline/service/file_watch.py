"""Noticing that a file has changed."""

from pathlib import Path

from qa_pipeline.core.files import stamp


class FileWatch:
    def __init__(self, path: Path) -> None:
        self._path = str(path)
        self._seen: object = "never"

    def changed(self) -> bool:
        """Whether the file differs from when this was last asked. The first time, it does."""
        before, self._seen = self._seen, stamp(self._path)
        return self._seen != before
