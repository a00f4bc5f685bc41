"""SQuAD: its layout, and the dev set of 2.0, which is fetched once and checked."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_bytes, read_json, write_whole
from qa_pipeline.core.hashing import digest
from qa_pipeline.core.items import Item
from qa_pipeline.golden.selection import optional_fields

SOURCE_VARIABLE = "QA_PIPELINE_SQUAD_SOURCE"

_MAX_BYTES = 64 * 1024**2
_OFFICIAL_NAME, _MIRROR_NAME = "dev-v2.0.json", "dev-v2.0.mirror.json"
_FIX = f"set {SOURCE_VARIABLE} to the path or URL of a good copy of dev-v2.0.json"


class Publication(NamedTuple):
    """Where the file is published, and the two hashes that recognise it."""

    url: str
    sha256: str
    mirror: str
    rows_digest: str


SQUAD_DEV = Publication(
    url="https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v2.0.json",
    sha256="80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
    mirror="rajpurkar/squad_v2",
    rows_digest="de3ad0f91dd2ce8473b21da0b94b833eab5b84c551ca29bb619164a7916e761a",
)


@dataclass(frozen=True)
class DevFile:
    """A checked copy. `sha256` is of its bytes, which differ between the site and the mirror."""

    path: Path
    origin: str
    sha256: str


def fetch_dev_file(downloads: Path, *, publication: Publication = SQUAD_DEV) -> DevFile:
    """The copy at hand, or else a download: from the site, or failing that from its mirror."""
    if file := dev_file_at_hand(downloads, publication=publication):
        return file
    from filelock import FileLock

    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(downloads / f"{_OFFICIAL_NAME}.lock"):
        if file := dev_file_at_hand(downloads, publication=publication):
            return file
        name, origin, data = _download(publication)
        if not (sha256 := _checked_digest(data, publication)):
            raise QAPipelineError(
                f"the download from {origin} was cut off or altered: it does not hold the "
                f"published dev set, and was not kept; try again, or {_FIX}"
            )
        write_whole(downloads / name, data)
        return DevFile(downloads / name, origin, sha256)


def dev_file_at_hand(downloads: Path, *, publication: Publication = SQUAD_DEV) -> DevFile | None:
    """The file that the environment names, or a sound cached copy. Downloads nothing."""
    chosen, own = os.environ.get(SOURCE_VARIABLE), None
    if chosen and urlsplit(chosen).scheme not in ("http", "https"):
        own = Path(chosen.removeprefix("file://")).expanduser().resolve()
    cached = [downloads / _OFFICIAL_NAME, downloads / _MIRROR_NAME]
    for path in filter(Path.is_file, [own] if own else cached):
        if sha256 := _checked_digest(read_bytes(path, limit=_MAX_BYTES), publication):
            return DevFile(path, str(own or "cache"), sha256)
    if own:
        raise QAPipelineError(f"{own} is not a file, or is not the SQuAD 2.0 dev set; {_FIX}")
    return None


def read_dev_items(file: DevFile) -> list[Item]:
    """Every question, in the file's order."""
    return _items(read_json(file.path))


def rows_digest(items: Iterable[Item]) -> str:
    """A digest of the questions alone, whatever the file's layout and order."""
    return digest(sorted([i.id, i.title, i.passage, i.question, list(i.answers)] for i in items))


def as_articles(items: Iterable[Item]) -> list[dict[str, Any]]:
    """In SQuAD's layout, with the fields that it lacks under the names that an import reads."""
    articles: dict[str, dict[str, list[Any]]] = {}
    for item in items:
        spans = [{"text": text, "answer_start": item.passage.find(text)} for text in item.answers]
        entry: dict[str, Any] = {"id": item.id, "question": item.question, "answers": spans}
        entry |= {"is_impossible": item.unanswerable, "group": item.group, "tags": item.tags}
        entry |= optional_fields(item) | ({"twin_of": item.twin_of} if item.twin_of else {})
        if grades := entry.pop("relevance", None):
            entry["relevant_ids"] = dict(zip(item.relevant_ids, grades, strict=True))
        articles.setdefault(item.title, {}).setdefault(item.passage, []).append(entry)
    return [
        {"title": title, "paragraphs": [{"context": c, "qas": q} for c, q in passages.items()]}
        for title, passages in articles.items()
    ]


def _items(document: Any) -> list[Item]:
    return [
        Item(
            id=entry["id"],
            title=article["title"],
            passage=paragraph["context"],
            question=entry["question"].strip(),
            answers=tuple(dict.fromkeys([answer["text"] for answer in entry["answers"]])),
        )
        for article in document["data"]
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
    ]


def _checked_digest(data: bytes, publication: Publication) -> str | None:
    """Its SHA-256, if it is the published file or has the same questions."""
    if (sha256 := hashlib.sha256(data).hexdigest()) == publication.sha256:
        return sha256
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return sha256 if rows_digest(_items(json.loads(data))) == publication.rows_digest else None
    return None


def _download(publication: Publication) -> tuple[str, str, bytes]:
    """The name to keep it under, where it came from, and its content."""
    from http.client import HTTPException
    from urllib.request import urlopen

    from qa_pipeline.golden.sources.formats import open_dataset

    parts = urlsplit(url := os.environ.get(SOURCE_VARIABLE) or publication.url)
    # A signed URL carries its secret in the query, and the origin is shown and stored.
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    try:
        with urlopen(url, timeout=20) as response:
            return _OFFICIAL_NAME, origin, response.read(_MAX_BYTES)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", None) or type(error).__name__
    if not os.environ.get(SOURCE_VARIABLE):
        with suppress(QAPipelineError, LookupError, TypeError):
            rows = open_dataset(publication.mirror, split="validation").entries
            document = {"data": as_articles(_mirrored(row) for _, row in rows)}
            return _MIRROR_NAME, publication.mirror, json.dumps(document).encode()
    raise QAPipelineError(
        f"cannot download the SQuAD 2.0 dev set from {origin} ({cause}); {_FIX}, or use the golden "
        "set `synthetic`, which needs no network"
    )


def _mirrored(row: Any) -> Item:
    texts = {key: row[key] for key in ("id", "title", "question")}
    return Item(**texts, passage=row["context"], answers=tuple(row["answers"]["text"]))
