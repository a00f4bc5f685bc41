"""One run of these assets evaluates one release, with no baseline."""

from functools import partial

import dagster as dg
import pandas as pd
from pydantic import Field
from qa_pipeline.resources.runtime import Device, RemoteCalls, runtime_of

from qa_pipeline.answering.collect import Progress
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.runs import tables
from qa_pipeline.runs.evaluate import evaluate, score_evaluation
from qa_pipeline.runs.partition_keys import read_release_key
from qa_pipeline.runs.plan import GateRequest

from . import suites
from .gate import golden_of, mean_scores
from .partitions import gates, keys_of
from .quality import Events, checked_asset, checked_output, counts, warning

GROUP = "evaluation"


class EvaluateConfig(dg.Config):
    repeats: int | None = Field(default=None, description="By default, gate.yaml's.")


_table = partial(checked_asset, group=GROUP, partitions=gates)


@_table(
    "One record an item and repeat.",
    notices={"reached": "No request was lost in transport, so a gate need not ask it again."},
)
def release_predictions(
    context: dg.AssetExecutionContext,
    config: EvaluateConfig,
    golden_items: pd.DataFrame,
    workspace: dg.ResourceParam[Workspace],
    progress: dg.ResourceParam[Progress],
    device: Device,
    remote_calls: RemoteCalls,
) -> Events:
    """One row a request to the release: an item, a repeat, its record and its judgements."""
    golden = golden_of(context, workspace, golden_items)
    release, fixture = read_release_key(keys_of(context)[1])
    result = evaluate(
        workspace,
        GateRequest(candidate=release, repeats=config.repeats, fixture=fixture),
        golden,
        run_id=context.run.run_id,
        progress=progress,
        runtime=runtime_of(device, remote_calls),
    )
    for text in result.warnings:
        context.log.warning(text)
    table = tables.predictions_table(result.items, result.records, result.judgements)
    table["set_f1_unit"] = golden.f1_unit
    metadata = {
        "mode": result.subject.mode,
        "requests": len(result.records),
        "reused": int(table["reused"].sum()),
        "outcomes": counts(table["outcome"]),
        "spent": float(result.spent),
    }
    suite = suites.predictions(
        len(result.items) * table["repeat"].nunique(), result.subject.version
    )
    yield from checked_output("release_predictions", table, suite, metadata)
    lost = sum(each.failure.kind == "transport" for each in result.records if each.failure)
    problem = f"{lost:,} requests failed in transport; materialise again, which asks only for those"
    yield warning("reached", problem if lost else None)


@_table("Every request has scores between 0 and 1.")
def release_scores(release_predictions: pd.DataFrame) -> Events:
    """One row a release's answer, with its scores."""
    items, records, _ = tables.replies_in(release_predictions)
    table = score_evaluation(items, records, f1_unit=release_predictions["set_f1_unit"].iloc[0])
    suite = suites.scores(len(release_predictions))
    yield from checked_output("release_scores", table, suite, mean_scores(table))
