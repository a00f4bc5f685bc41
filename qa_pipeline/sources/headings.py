"""Matching a file's headings to the columns that a reader wants."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_IGNORED = re.compile(r"[\s_\-:*\ufeff]+|\(s\)")


def fold(heading: str) -> str:
    return _IGNORED.sub("", heading.casefold())


class Headings:
    """`columns` gives each wanted key its accepted headings. The last key to list one gets it."""

    def __init__(self, columns: Mapping[str, Sequence[str]], required: Sequence[str]) -> None:
        self.columns = columns
        self.required = required
        self._keys = {fold(name): key for key, names in columns.items() for name in names}

    def key_of(self, heading: Any) -> str | None:
        return self._keys.get(fold(heading)) if isinstance(heading, str) else None

    def missing(self, headings: Iterable[Any]) -> list[str]:
        present = {self.key_of(heading) for heading in headings}
        return [key for key in self.required if key not in present]

    def best_row(self, rows: Sequence[Sequence[Any]]) -> int:
        """Which of a grid's first rows is the header, or comes closest to being one."""
        return min(range(len(rows)), key=lambda index: self.distance(rows[index]))

    def distance(self, row: Sequence[Any]) -> tuple[int, int]:
        """Lower for a likelier header. Among rows with no known heading, the widest is."""
        missing = len(self.missing(row))
        return missing, -sum(map(bool, row)) if missing == len(self.required) else 0
