"""What differs between two releases."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from qa_pipeline.release.spec import NOT_INHERITED, ReleaseSpec


class Change(NamedTuple):
    """`key` is dotted, as in `parameters.temperature`. `None` is a value that is not set."""

    key: str
    before: Any
    after: Any


def changes(before: ReleaseSpec, after: ReleaseSpec) -> list[Change]:
    old, new = (
        dict(_leaves(spec.model_dump(mode="json", exclude=set(NOT_INHERITED))))
        for spec in (before, after)
    )
    keys = {**old, **new}
    return [Change(key, old.get(key), new.get(key)) for key in keys if old.get(key) != new.get(key)]


def _leaves(content: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
