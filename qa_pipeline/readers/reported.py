"""What an application or a function reports: finding it in JSON, and reading it in any usual form.

Each `as_` function raises `ValueError` with the end of the sentence "`retrieved` ...".
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.golden.sources.cells import cell_text, passage_entries, read_entry, read_retrieved
from qa_pipeline.release.secrets import map_leaves

# `jmespath.search` would make an interpreter for each event of a stream.
_INTERPRETER, _compiled = TreeInterpreter(), cache(jmespath.compile)
_NULL = "\0null"
_SHAPE_DEPTH, _SHAPE_KEYS = 6, 30
_ID = re.compile(r"[!-~]+|[^:\n]{1,200}\.(?i:pdf|md|txt|html?|docx?|pptx?|xlsx?)(#[^\s:]+)?")
# One word, in lower case or with a digit or a mark, as "Note: ..." names no source.
_NAMED = re.compile(r"((?=[a-z]|[^\s:]*[\d_/#.-])[!-9;-~]{1,200}): +(.*)", re.DOTALL)


def at(value: Any, *path: str | int) -> Any:
    """What is under these keys and indices; `None` where the value has another shape."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def find(path: str, values: Sequence[Any]) -> list[Any]:
    """What a JMESPath expression selects in each value that it matches.

    JMESPath gives null for a missing key, and a projection drops it. So where nothing is found, a
    null or an empty list counts only if the reply itself says so.
    """
    found = [_search(path, value) for value in values]
    return [each for each in found if each is not None and each != []] or [
        each for each, value in zip(found, values, strict=True) if _matches(path, value, each)
    ]


def _matches(path: str, value: Any, found: list[Any] | None) -> bool:
    marked = map_leaves(value, lambda leaf: _NULL if leaf is None else leaf)
    if _search(path, marked) not in (None, []):
        return True
    for step in reversed(list(re.finditer(r"[.\[]", path))):
        if not step.start() or (parent := _search(path[: step.start()], marked)) is None:
            continue
        if parent == _NULL:
            return True
        # In "documents[].txt" there are documents, and none of them has the key.
        if step[0] == "." and found == [] and parent and isinstance(parent, list):
            return False
    return found is not None


def _search(path: str, value: Any) -> Any:
    try:
        return _INTERPRETER.visit(_compiled(path).parsed, value)
    except JMESPathError:  # As when a function is given null.
        return None


def shapes_of(values: Iterable[Any], depth: int = 0) -> str:
    """The keys and types of JSON values, with none of their contents."""

    def shape(value: Any) -> str:
        if not isinstance(value, dict | list):
            return {str: "text", bool: "boolean", type(None): "null"}.get(type(value), "number")
        if depth == _SHAPE_DEPTH:
            return "..."
        if isinstance(value, list):
            return f"[{shapes_of(value, depth + 1)}]"
        fields = [
            f"{key}: {shapes_of([value[key]], depth + 1)}" for key in list(value)[:_SHAPE_KEYS]
        ]
        return "{" + ", ".join(fields + ["..."] * (len(value) > _SHAPE_KEYS)) + "}"

    return " or ".join(list(dict.fromkeys(map(shape, values)))[:5])


def as_retrieved(value: Any) -> tuple[Retrieved, ...]:
    entries = _listed(value)
    found = [passage for entry in entries for passage in _passages(entry)]
    if not all(isinstance(entry, str) for entry in entries):
        return tuple(found)
    # One passage may happen to begin like a source's name; all of them will not.
    named = tuple(map(_with_its_name, found))
    return named if all(each.id for each in named) else tuple(found)


def as_citations(value: Any) -> tuple[str, ...]:
    ids = [read_entry(e).id if isinstance(e, dict) else cell_text(e) for e in _listed(value)]
    if ids and not any(ids):
        raise ValueError("names no source")
    return tuple(filter(None, ids))


def as_count(value: Any) -> int:
    if type(value) not in (int, float) or not 0 <= value < 2**40:
        raise ValueError("is not a number of tokens")
    return int(value)


def _listed(value: Any) -> list[Any]:
    """A map from id to passage counts as a list, also where it is a stream's one entry."""
    entries = []
    for each in value if isinstance(value, list) else [] if value in (None, "") else [value]:
        # A map may come as JSON text. Any other text is a passage, whatever it spells.
        is_map = isinstance(each, str) and each.startswith("{")
        entries += (passage_entries(each) if is_map else None) or [each]
    return passage_entries(entries) or []


def _passages(entry: Any) -> Sequence[Retrieved]:
    if not isinstance(entry, dict):
        return read_retrieved([entry], ids=bool(_ID.fullmatch(str(entry))))
    try:
        passage = _passage(tuple(entry.items()))
    except TypeError:  # It holds a list or an object.
        passage = read_entry(entry)
    return [passage] if passage.id or passage.text else []


@lru_cache(maxsize=4096)
def _passage(fields: tuple[tuple[str, Any], ...]) -> Retrieved:
    """Many replies have the same passage."""
    return read_entry(dict(fields))


def _with_its_name(passage: Retrieved) -> Retrieved:
    named = None if passage.id else _NAMED.fullmatch(passage.text)
    return Retrieved(id=named[1], text=named[2]) if named else passage
