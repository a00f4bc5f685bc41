"""`--refresh`: asking afresh, and going on with that after an interruption or an outage."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from qa_pipeline.answering.store import start_time
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.runs.archive import Run


@dataclass(frozen=True)
class Refresh:
    """No reply from before `since` is reused. A mark keeps that time until the command is done.

    The mark is the command's and not a release's, so that the sides and golden sets which it has
    finished are not paid for again, and no other command takes their replies for fresh ones.
    """

    since: datetime
    mark: Path

    @classmethod
    def of(cls, workspace: Workspace, *command: str | None) -> Self:
        mark = workspace.state / "refreshes" / version_of(command)
        return cls(start_time(mark), mark)

    def begin(self) -> None:
        write_whole(self.mark, self.since.isoformat())

    def end(self, runs: Iterable[Run] = ()) -> None:
        """Let the next refresh start over, unless one of `runs` has to be made again."""
        if not any(map(_in_outage, runs)):
            self.mark.unlink(missing_ok=True)


def _in_outage(run: Run) -> bool:
    rule, usage = run.evidence.policy.rules.errors, run.evidence.usage
    return any(rule.is_outage(run.lost(role), usage[role].requests) for role in usage)
