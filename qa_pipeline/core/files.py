"""Reading users' files within limits, and writing files so that a crash leaves none half-made."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

from qa_pipeline.core.errors import QAPipelineError

MAX_FILE_BYTES = 1024**3

# Almost any bytes decode as Windows-1252. These show that they are something else: the letters of
# UTF-8 that has a damaged part, or whole words in another alphabet.
_NOT_CP1252 = (
    re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}"),
    re.compile(rb"[\xa1-\xff]{4,}"),
)

Stamp = tuple[int, int, int, int]


def read_bytes(path: Path, *, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise QAPipelineError(
                f"{path}: {size:,} bytes is over the limit of {limit:,}; split or trim the file"
            )
        return path.read_bytes()
    except OSError as error:
        raise QAPipelineError(f"{path}: {error.strerror}; check the path") from error


def read_text(path: Path, *, limit: int = MAX_FILE_BYTES) -> str:
    """A user's text file, saved as UTF-8, UTF-16 or Windows-1252. Line ends are kept."""
    return decode_text(read_bytes(path, limit=limit), source=str(path))


def decode_text(data: bytes, *, source: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        likely = ["utf_16", "cp1252"] if _could_be_cp1252(data) else ["utf_16"]
        match = from_bytes(data, cp_isolation=likely, threshold=1.0).best()
    if match is None:
        raise QAPipelineError(f"{source}: this is not readable text; save it as UTF-8")
    return str(match)


def _could_be_cp1252(data: bytes) -> bool:
    beyond_ascii = len(data.translate(None, bytes(range(128))))
    return all(2 * sum(map(len, sign.findall(data))) < beyond_ascii for sign in _NOT_CP1252)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise QAPipelineError(
            f"{path}, line {error.lineno}: broken JSON ({error.msg}); mend or restore the file"
        ) from error
    except (RecursionError, ValueError) as error:
        raise QAPipelineError(
            f"{path}: the JSON is nested too deeply or holds an enormous number; simplify it"
        ) from error


def stamp(path: str) -> Stamp | None:
    """What any write to the file changes; `None` when it is gone."""
    try:
        status = os.stat(path)  # noqa: PTH116 (twice a call for every file, so speed counts)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


class LineAppender:
    """Hands each line to the operating system at once, so that `kill -9` loses none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("a+b", buffering=0)
            if self._file.seek(0, os.SEEK_END):
                self._file.seek(-1, os.SEEK_END)
            self._torn = self._file.read(1) not in (b"", b"\n")

    def append(self, line: str) -> None:
        # A line torn by a crash or a full disk is closed first, so that it spoils no other.
        data = b"\n" * self._torn + line.encode() + b"\n"
        self._torn = True
        with _writing(self.path):
            while data:
                data = data[self._file.write(data) :]
        self._torn = False

    def close(self) -> None:
        with _writing(self.path), self._file:
            os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QAPipelineError(
            f"cannot write {path}: {error.strerror or error}; check the disk space and the "
            "folder, then run the same command again"
        ) from error
