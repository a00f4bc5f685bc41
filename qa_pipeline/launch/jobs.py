"""Running a planned gate through the Dagster graph in this process, and removing old runs."""

import shutil
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import FileLock

from qa_pipeline.assets.gate import NotPassed
from qa_pipeline.assets.partitions import gate_key, ops_config
from qa_pipeline.assets.sources import assets_behind
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.definitions import defs
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.launch.instance import dagster_home
from qa_pipeline.readers.retrieval import is_built
from qa_pipeline.release.loading import SUFFIXES, find_release
from qa_pipeline.resources.run import command_plan
from qa_pipeline.resources.tables import is_stored
from qa_pipeline.runs.archive import Run, run_at
from qa_pipeline.runs.decision import release_key
from qa_pipeline.runs.plan import Plan
from qa_pipeline.runs.sides.references import is_predictions_file
from qa_pipeline.shipping.cleaning import LONGEST_RUN, Cleaned, Removal

_EVENTS = "history/runs"
_TAGS = {
    # The UI lists a job's runs by the code location that workspace.yaml names.
    ".dagster/repository": "__repository__@qa_pipeline",
    # Or the daemon would start again what someone has interrupted.
    "dagster/max_retries": "0",
    # The UI's Re-execute button then repeats these steps. It would otherwise repeat the run by its
    # code location, which Dagster has no public way to give a run that executes in this process.
    "dagster/step_selection": "*",
}


def launch(plan: Plan) -> Run:
    """Run the gate, so that it appears in the UI. Its golden set is prepared once a version."""
    workspace, request = plan.workspace, plan.request
    golden, release = plan.golden.key, release_key(plan.sides["candidate"].subject)
    request = replace(
        request,
        baseline=request.baseline and _absolute(workspace, request.baseline),
        fresh_since=plan.refresh.since if plan.refresh else request.fresh_since,
    )
    ops = ops_config(request, candidate=_absolute(workspace, request.candidate))
    with open_instance(workspace) as instance:
        _build_indexes(plan, instance)
        if not is_stored(workspace, instance, dg.AssetKey("golden_set"), golden):
            assets = assets_behind(read_manifest(workspace, golden))
            _execute(plan, instance, "prepare_golden_set", golden, assets=assets)
        return run_at(workspace, _execute(plan, instance, "gate", golden, release, ops=ops))


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    home = dagster_home(workspace)
    # The first use creates the instance's tables, which only one process may do.
    with FileLock(workspace.state / "dagster.lock"):
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs_count()
        instance.get_dynamic_partitions("release")
    return instance


def _execute(
    plan: Plan,
    instance: dg.DagsterInstance,
    job: str,
    golden_set: str,
    release: str | None = None,
    *,
    ops: dict[str, Any] | None = None,
    assets: list[dg.AssetKey] | None = None,
) -> str:
    """Run a job on a golden set's partition, or on a gate's. Returns the run's id."""
    # Two processes that register one partition at once would collide.
    with FileLock(plan.workspace.state / "dagster.lock"):
        instance.add_dynamic_partitions("golden_set", [golden_set])
        instance.add_dynamic_partitions("release", [release] if release else [])
    folders = {"folder": plan.workspace.root, "base": plan.workspace.base}
    workspace = {key: str(folder) for key, folder in folders.items() if folder}
    run_config = {
        "ops": ops or {},
        "resources": {"workspace": {"config": workspace}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    run_id, token = str(uuid.uuid4()), command_plan.set(plan)
    try:
        with _holding_event_log(instance, run_id):
            defs.resolve_job_def(job).execute_in_process(
                run_config=run_config,
                instance=instance,
                run_id=run_id,
                partition_key=gate_key(golden_set, release) if release else golden_set,
                tags=_TAGS,
                asset_selection=assets,
            )
    except NotPassed:
        pass  # Only the UI takes a verdict for a failure; the caller reads the decision.
    except dg.Failure as failure:
        raise QAPipelineError(failure.description) from failure
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    finally:
        command_plan.reset(token)
    return run_id


@contextmanager
def _holding_event_log(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Dagster connects to SQLite for each event, and the last connection to close merges the log.

    An idle one puts that off until the run's end, and locks nothing.
    """
    instance.get_records_for_run(run_id, limit=1)  # This makes the run's own database.
    with ExitStack() as connections:
        for name in ("index", run_id):
            if (path := Path(instance.root_directory, _EVENTS, f"{name}.db")).is_file():
                connection = connections.enter_context(closing(sqlite3.connect(path, timeout=60)))
                connection.execute("PRAGMA schema_version").fetchall()
        yield


def _build_indexes(plan: Plan, instance: dg.DagsterInstance) -> None:
    """Those that are missing, for the sides that have something to ask."""
    workspace, golden = plan.workspace, plan.golden
    for role, side in plan.sides.items():
        release = side.subject.release
        if not (release and release.spec.retriever and side.unasked(golden.asked)):
            continue
        if is_built(workspace, release.searching(golden.corpus, golden_set=golden.name)):
            continue
        plan.progress(f"{release.name}: indexing the corpus", 0, 0)
        if not is_stored(workspace, instance, dg.AssetKey("corpus"), golden.key):
            _execute(plan, instance, "prepare_corpus", golden.key)
        reference = _absolute(workspace, getattr(plan.request, role) or release.key)
        ops = {"corpus_index": {"config": {"release": reference}}}
        _execute(plan, instance, "build_index", golden.key, release.key, ops=ops)


def _absolute(workspace: Workspace, reference: str) -> str:
    """The reference as it holds in any folder, so that the UI can run the gate again."""
    if is_predictions_file(reference):
        return str(Path(reference).expanduser().resolve())
    if reference.lower().endswith(SUFFIXES):
        return str(find_release(workspace, reference))
    return reference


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
                logs, events = home / "storage" / run.run_id, home / _EVENTS
                databases = list(events.glob(f"{run.run_id}.db*"))
                size = sum(Removal.of(KIND, path).bytes for path in (logs, *databases))
                if not dry_run:
                    instance.delete_run(run.run_id)
                    # Dagster empties the run's own database, and leaves the file at its size.
                    for path in events.glob(f"{run.run_id}.db*"):
                        path.unlink(missing_ok=True)
                    shutil.rmtree(logs, ignore_errors=True)
                yield Removal(KIND, logs, size)
