"""Recognising a full disk, whichever library ran into it."""

import errno
import shutil
import sqlite3
from pathlib import Path

FULL_DISK_FIX = (
    "what was stored is safe. Free some space, as with `qa-pipeline clean`, then run the same "
    "command again"
)
_NO_ROOM_BYTES = 1024**2


def is_full_disk(error: BaseException | None, folder: Path) -> bool:
    """Whether `error`, or one that led to it, came from a lack of room in `folder` or elsewhere."""
    seen = set()
    # Dagster raises a step's error again from its own wrapper, which closes the chain into a loop.
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        if isinstance(error, sqlite3.OperationalError):
            # With no room for its journal, SQLite reports an I/O error or an unopened file.
            full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            return full or shutil.disk_usage(folder).free < _NO_ROOM_BYTES
        error = error.__cause__ or error.__context__
    return False
