"""Noticing that a file has changed."""

from pathlib import Path


class FileWatch:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._seen: tuple[int, ...] | None = None

    def changed(self) -> bool:
        """Whether the file differs from when this was last asked. The first time, it does."""
        try:
            status = self._path.stat()
            state: tuple[int, ...] = (status.st_ino, status.st_size, status.st_mtime_ns)
        except OSError:
            state = ()
        before, self._seen = self._seen, state
        return state != before
