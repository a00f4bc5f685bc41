"""releases/history.jsonl: what has been in production. Its last line is in production now."""

from datetime import datetime
from typing import Literal

from qa_pipeline.core.files import LineAppender, read_bytes
from qa_pipeline.core.records import DamagedRecord, Stored
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.spec import Release


class HistoryEntry(Stored):
    action: Literal["promote", "rollback"] = "promote"
    release: Release
    who: str
    when: datetime


def read_history(workspace: Workspace) -> list[HistoryEntry]:
    path = workspace.history_file
    if not path.exists():
        return []
    entries = []
    for number, line in enumerate(read_bytes(path).splitlines(keepends=True), 1):
        try:
            if line.strip():
                entries.append(HistoryEntry.parse(line, source=f"{path}, line {number}"))
        except DamagedRecord:
            if line.endswith(b"\n"):
                raise
    return entries


def production(workspace: Workspace) -> Release | None:
    history = read_history(workspace)
    return history[-1].release if history else None


def append_history(workspace: Workspace, entry: HistoryEntry) -> None:
    with LineAppender(workspace.history_file) as lines:
        lines.append(entry.model_dump_json())
