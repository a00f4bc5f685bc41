"""releases/history.jsonl: what has been in production. Its last line is in production now."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from typing import Literal

from filelock import FileLock
from pydantic_core import to_json

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_bytes, write_whole
from qa_pipeline.core.records import DamagedRecord, Frozen, Stored
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.spec import Release


class Approval(Frozen):
    """A passing decision, as far as git keeps it. `sha256` is that of its decision.json."""

    run_id: str
    sha256: str
    time: datetime
    golden_set: str
    baseline: str | None
    policy_version: str
    headline: str
    # Each rule's status and reason.
    rules: dict[str, str]


class HistoryEntry(Stored):
    """`release` is what production became. A rollback repeats its first approvals."""

    action: Literal["promote", "rollback"] = "promote"
    release: Release
    approvals: tuple[Approval, ...] = ()
    forced: bool = False
    reason: str | None = None
    who: str
    when: datetime


def read_history(workspace: Workspace) -> list[HistoryEntry]:
    history = [entry for _, entry in _lines(workspace)]
    for release in (entry.release for entry in history):
        # Otherwise the edited release would be served, and judged by the replies of the old one.
        if Release.of(release.name, release.spec).version != release.version:
            raise QAPipelineError(
                f"{workspace.history_file}: the line of {release.key} has been edited; restore it "
                "from git, and make the change in a release file"
            )
    return history


def production(workspace: Workspace) -> Release | None:
    history = read_history(workspace)
    return history[-1].release if history else None


def standing_promotions(history: Sequence[HistoryEntry]) -> list[HistoryEntry]:
    """The promotions that no rollback has undone. The last is production's."""
    standing: list[HistoryEntry] = []
    for entry in history:
        if entry.action == "promote":
            standing.append(entry)
        else:
            standing = standing[:-1]
    return standing


def last_withdrawal(history: Sequence[HistoryEntry], version: str) -> HistoryEntry | None:
    """The latest rollback that removed this version. Decisions from before it are void."""
    found = None
    for before, entry in pairwise(history):
        if entry.action == "rollback" and before.release.version == version:
            found = entry
    return found


@contextmanager
def changing_history(workspace: Workspace) -> Iterator[list[HistoryEntry]]:
    """The history, which no other process changes until the block ends."""
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "history.lock"):
        yield read_history(workspace)


def append_history(workspace: Workspace, entry: HistoryEntry) -> None:
    # Written whole, so that a running service never reads half a line.
    earlier = b"".join(line.rstrip(b"\n") + b"\n" for line, _ in _lines(workspace))
    content = entry.model_dump(mode="json")
    # Without defaults, so that a key added later does not stop an older qa-pipeline reading it.
    content["release"]["spec"] = entry.release.spec.model_dump(mode="json", exclude_defaults=True)
    write_whole(workspace.history_file, earlier + to_json(content) + b"\n")


def _lines(workspace: Workspace) -> Iterator[tuple[bytes, HistoryEntry]]:
    path = workspace.history_file
    content = read_bytes(path).removeprefix(codecs.BOM_UTF8) if path.exists() else b""
    for number, line in enumerate(content.splitlines(keepends=True), 1):
        try:
            if line.strip():
                yield line, HistoryEntry.parse(line, source=f"{path}, line {number}")
        except DamagedRecord:
            # A last line with no end was torn as it was written, and never took effect.
            if line.endswith(b"\n"):
                raise
