"""Hashes that do not depend on key order, line ends or library versions."""

import hashlib
from pathlib import Path
from typing import Any

import rfc8785

VERSION_LENGTH = 16


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value in RFC 8785 canonical form."""
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


def version_of(value: Any) -> str:
    """The short digest that names a release, a golden set or a policy."""
    return digest(value)[:VERSION_LENGTH]


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seeded_rank(seed: int, name: str) -> str:
    """A sort key that shuffles. Adding or removing one name moves no other."""
    return text_digest(f"{seed}:{name}")
