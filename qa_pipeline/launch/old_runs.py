"""Removing Dagster's own records of old runs."""

import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from qa_pipeline.core.workspace import Workspace
from qa_pipeline.launch.jobs import open_instance
from qa_pipeline.shipping.cleaning import LONGEST_RUN, Cleaned, Removal

KIND = "Dagster runs"
# The runs of other jobs tell later ones which partitions exist, and where their tables are.
_JOBS = ("gate", "evaluate")


def remove_old_runs(workspace: Workspace, cleaned: Cleaned, *, dry_run: bool) -> Iterator[Removal]:
    """Each is named by its folder of logs. Its size leaves out its rows in shared databases."""
    before, abandoned = datetime.fromtimestamp(cleaned.cutoff, UTC), datetime.now(UTC) - LONGEST_RUN
    with open_instance(workspace) as instance:
        home = Path(instance.root_directory)
        for job in _JOBS:
            for record in instance.get_run_records(
                dg.RunsFilter(job_name=job, updated_before=before)
            ):
                run = record.dagster_run
                under_way = not run.is_finished and record.update_timestamp > abandoned
                if under_way or run.run_id in cleaned.kept_runs:
                    continue
                logs, events = home / "storage" / run.run_id, home / "history" / "runs"
                databases = list(events.glob(f"{run.run_id}.db*"))
                size = sum(Removal.of(KIND, path).bytes for path in (logs, *databases))
                if not dry_run:
                    instance.delete_run(run.run_id)
                    # Dagster empties the run's own database, and leaves the file at its size.
                    for path in events.glob(f"{run.run_id}.db*"):
                        path.unlink(missing_ok=True)
                    shutil.rmtree(logs, ignore_errors=True)
                yield Removal(KIND, logs, size)
