"""What an answer rests on: the passages that were retrieved, or else the one that was given."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator

from qa_pipeline.core.hashing import VERSION_LENGTH, text_digest
from qa_pipeline.core.records import Frozen, well_formed

SEPARATOR = "\n\n"

# Many replies have the same passage. It is then one string, which every cache finds at once.
_Text = Annotated[str, AfterValidator(lambda text: sys.intern(well_formed(text)))]


class Retrieved(Frozen):
    """One passage that a system found. It may report an id, a text or both."""

    # Its document's. Several passages may share one.
    id: _Text = ""
    text: _Text = ""
    score: float | None = None


def contexts_of(passage: str, retrieved: Sequence[Retrieved] | None) -> tuple[str, ...]:
    """`retrieved` is None for a system that does not say, and empty where it found nothing."""
    texts = (passage,) if retrieved is None else (each.text for each in retrieved)
    return tuple(filter(None, texts))


def context_text(passage: str, retrieved: Sequence[Retrieved] | None) -> str:
    """The contexts as one text, in which evidence is looked for."""
    return passage if retrieved is None else SEPARATOR.join(contexts_of(passage, retrieved))


@lru_cache(maxsize=2**15)
def text_key(text: str) -> str:
    return text_digest(text)[:VERSION_LENGTH]


def name_texts(entry: dict[str, Any], texts: dict[str, str]) -> dict[str, str]:
    """Put a hash in the place of each text under `retrieved`, so that a file can hold it once.

    `texts` gains those that it lacks, by hash, and they are returned.
    """
    new = {}
    for found in _retrieved_in(entry):
        if text := found.pop("text", ""):
            found["text_sha256"] = key = text_key(text)
            if key not in texts:
                texts[key] = new[key] = text
    return new


def restore_texts(entry: dict[str, Any], texts: Mapping[str, str]) -> None:
    """Undo `name_texts`."""
    for found in _retrieved_in(entry):
        if key := found.pop("text_sha256", None):
            found["text"] = texts[key]


def _retrieved_in(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Of a reply or a record as JSON values, and of its attempts."""
    for holder in (entry, *entry.get("attempts", ())):
        yield from holder.get("retrieved") or ()
