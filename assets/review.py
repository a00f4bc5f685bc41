"""People's labels as an asset, and the sensor that gates again when they arrive."""

from datetime import timedelta
from typing import Any

import dagster as dg
import pandas as pd
from qa_pipeline.resources.run import RELEASE_TAG, WHY_TAG

from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures.labels import read_labels, standings
from qa_pipeline.review.queue import compares_the_same, with_new_labels
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import release_key

from . import partitions, quality
from .automation import FINISHED, RUNNING
from .gate import gate_job
from .quality import Events, between, checked_asset, checked_output, one_of, warning
from .validation import Suite

# People label a row every few seconds, and each tick may cost a gate.
_TICK_SECONDS = 60
_CLOCK_ERROR = timedelta(days=1)
_COLUMNS = {
    **dict.fromkeys(("key", "mark", "reviewer", "review"), "string"),
    "time": "datetime64[us, UTC]",
    "probability": "float64",
}
LABELS: Suite = [
    *quality.not_blank("reviewer"),
    quality.expect("ColumnValuesToMatchRegex", "a hash", column="key", regex="^[0-9a-f]{32}$"),
    *between("probability", 0, 1, gaps=True),
    # A label from the future would outrank every correction of it.
    *one_of("in_the_past", [True]),
]


@checked_asset(
    "Each label has its answer's key, a reviewer and a time in the past.",
    group="review",
    notices={
        "no_ties": "No answer lacks a label because its reviewers are tied.",
        "whole_lines": "No line of labels/ was torn by a crash or a full disk.",
    },
)
def review_labels(workspace: dg.ResourceParam[Workspace]) -> Events:
    """One row a label in labels/, without its text."""
    torn: list[str] = []
    labels = read_labels(workspace, torn)
    rows = [label.model_dump(include=set(_COLUMNS)) for label in labels]
    table = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    table["in_the_past"] = table["time"] <= now() + _CLOCK_ERROR
    known = standings(labels).values()
    ties = sum(each.conflict and each.correct is None for each in known)
    metadata = {
        "labelled_answers": sum(each.correct is not None for each in known),
        "conflicts": sum(each.conflict for each in known),
        "reviewers": quality.counts(table["reviewer"]),
    }
    yield from checked_output("review_labels", table, LABELS, metadata)
    yield warning(
        "no_ties", f"{ties:,} tied; `qa-pipeline review status` lists them" if ties else None
    )
    yield warning("whole_lines", "; ".join(torn) or None)


labels_job = dg.define_asset_job(
    "check_labels", selection=[review_labels], description="Read and check people's labels."
)


@dg.sensor(
    jobs=[gate_job, labels_job],
    minimum_interval_seconds=_TICK_SECONDS,
    default_status=RUNNING,
    description="Check new labels, and gate again where an inconclusive review waits for them.",
)
def new_labels(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    workspace, instance = Workspace.current(), context.instance
    if not (labels := read_labels(workspace)):
        return dg.SensorResult(skip_reason="There are no labels.")
    version = version_of([label.model_dump_json() for label in labels])
    # A gate that was under way when labels came may have missed them.
    gates = instance.get_runs_count(dg.RunsFilter(job_name=gate_job.name, statuses=FINISHED))
    if (state := f"{version}, {gates} gates") == context.cursor:
        return dg.SensorResult(skip_reason="There are no new labels.")
    again = {
        run: request
        for run in with_new_labels(workspace, labels)
        if (request := _again(instance, workspace, run, version))
    }
    keys = {
        partitions.golden_sets: {run.evidence.golden_set.key for run in again},
        partitions.releases: {release_key(run.evidence.candidate) for run in again},
    }
    return dg.SensorResult(
        run_requests=[dg.RunRequest(version, job_name=labels_job.name), *again.values()],
        dynamic_partitions_requests=[d.build_add_request(sorted(k)) for d, k in keys.items() if k],
        cursor=state,
    )


def _again(
    instance: dg.DagsterInstance, workspace: Workspace, run: Run, labels: str
) -> dg.RunRequest | None:
    """With the same options, but on the replies that were labelled rather than fresh ones."""
    if (earlier := instance.get_run_by_id(run.id)) is None:
        return None
    ops: Any = earlier.run_config.get("ops", {})
    given = {**ops.get("predictions", {}).get("config", {}), "refresh": False}
    # The run config may name a variable, which only the run had to have.
    repeats = given.get("repeats") and run.evidence.policy.repeats
    partition = partitions.partition_of(run)
    config: dict[str, Any] = given | {"repeats": repeats}
    request = partitions.GateConfig(**config).request(*partition.split("|"))
    if not compares_the_same(workspace, request, run):
        return None
    return dg.RunRequest(
        job_name=gate_job.name,
        run_key=f"{run.id} with the labels {labels}",
        partition_key=partition,
        run_config={**earlier.run_config, "ops": {"predictions": {"config": given}}},
        tags={RELEASE_TAG: run.evidence.candidate.name, WHY_TAG: "new labels"},
    )
