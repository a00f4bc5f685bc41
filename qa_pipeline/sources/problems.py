"""Everything that is wrong with one file, reported together."""

from dataclasses import dataclass, field

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.text import one_line

MAX_LISTED = 200


@dataclass
class Problems:
    source: str
    found: list[str] = field(default_factory=list)

    def add(self, place: str, cause: str) -> None:
        self.found.append(f"{place}: {cause}")

    def raise_any(self) -> None:
        if len(self.found) == 1:
            raise QAPipelineError(f"{self.source}, {self.found[0]}")
        if self.found:
            lines = self.found[:MAX_LISTED]
            more = len(self.found) - len(lines)
            rest = [f"and {more:,} more"] if more else []
            heading = f"{self.source} has {len(self.found):,} problems:"
            raise QAPipelineError("\n  ".join([heading, *lines, *rest]))


def quoted(text: str, *, limit: int = 60) -> str:
    """A user's text, short enough for a message."""
    short = one_line(text[: limit + 1])
    return f'"{short[:limit]}..."' if len(text) > limit else f'"{short}"'
