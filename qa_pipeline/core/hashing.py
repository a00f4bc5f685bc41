"""Hashes that do not depend on key order, line ends or library versions."""

import hashlib
import json
from pathlib import Path
from typing import Any

import rfc8785

VERSION_LENGTH = 16
_ALWAYS_PLAIN = (str, bool, type(None))
_compact = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":")).encode


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value in RFC 8785 canonical form."""
    text = _compact(value).encode() if _is_plain(value) else rfc8785.dumps(value)
    return hashlib.sha256(text).hexdigest()


def _is_plain(value: Any) -> bool:
    """Whether Python's own encoder, which is several times faster, writes it as RFC 8785 does."""
    kind = type(value)
    if kind is dict:
        return all(type(key) is str and key.isascii() for key in value) and all(
            type(each) in _ALWAYS_PLAIN or _is_plain(each) for each in value.values()
        )
    if kind is list or kind is tuple:
        return all(map(_is_plain, value))
    if kind is float:
        return bool(1e-4 <= abs(value) < 2**53 and not value.is_integer())
    return bool(abs(value) < 2**53) if kind is int else kind in _ALWAYS_PLAIN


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
