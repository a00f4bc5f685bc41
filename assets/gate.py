"""One run of the job `gate` is one whole gate. `evaluate` asks and scores one release alone."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, get_args

import dagster as dg
import pandas as pd
from qa_pipeline.resources.run import VERDICT_TAG, Device, RemoteCalls, command_plan
from qa_pipeline.resources.tables import WHOLE_GATE, OptionalTable

from qa_pipeline.answering.collect import Progress
from qa_pipeline.answering.log import Outcome
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import is_private, load_golden_set, read_manifest
from qa_pipeline.measures.base import Status
from qa_pipeline.report.html import write_report
from qa_pipeline.report.links import report_url, trends_url
from qa_pipeline.report.text import first_failure, render_markdown
from qa_pipeline.runs import tables
from qa_pipeline.runs.archive import Run, run_at
from qa_pipeline.runs.conclude import compare_scores, decision_for
from qa_pipeline.runs.decision import Role, release_key
from qa_pipeline.runs.gather import gather
from qa_pipeline.runs.plan import make_plan, policy_for
from qa_pipeline.runs.scores import mean_scores, score_side
from qa_pipeline.runs.sides.production import settle_adoption

from . import quality
from .partitions import GateConfig, RepeatsConfig, gates, keys_of
from .plots import plot, plot_gate
from .quality import Events, between, checked_output, one_of, present, rows, unique
from .sources import ITEMS, items_output
from .validation import Suite

ROLES: tuple[Role, ...] = ("candidate", "baseline")
COMPARISON: Suite = [
    rows(1),
    present("field"),
    present("details"),
    *between("candidate", 0, 100, gaps=True),
    *between("baseline", 0, 100, gaps=True),
    *between("difference", -100, 100, gaps=True),
    quality.expect(
        "ColumnPairValuesAToBeGreaterThanB",
        "the first to be at least the second",
        column_A="high",
        column_B="low",
        or_equal=True,
    ),
]

gate_job = dg.define_asset_job(
    "gate",
    selection=dg.AssetSelection.groups("gate"),
    description="Gate a release: choose Materialize all, and pick a golden set and the release.",
)
evaluate_job = dg.define_asset_job(
    "evaluate",
    selection=["golden_items", "release_predictions", "release_scores"],
    description="Evaluate one release on one golden set, alone. Gates reuse its replies.",
)
_table = partial(quality.checked_asset, group="gate", partitions=gates)


class NotPassed(dg.Failure):
    """The gate did its work, and `fail_on_block` turns its verdict into a failed run."""


# The input is optional, so that a gate can be the first run on a new instance.
@_table("Whole items with unique ids.", optional=["golden_set"])
def golden_items(
    context: dg.AssetExecutionContext,
    golden_set: OptionalTable,
    workspace: dg.ResourceParam[Workspace],
) -> Events:
    """To gate, use the job `gate`. One row a question that is asked first, or is in reserve."""
    if (table := golden_set()) is None:
        table = tables.golden_table(load_golden_set(workspace, keys_of(context)[0]))
    yield from items_output("golden_items", table, ITEMS)


def _golden_of(workspace: Workspace, key: str, golden_items: pd.DataFrame) -> GoldenSet:
    """The set in the table, unless its manifest has gone on to another version."""
    # A set can become private and keep its version, so no table says whether it is.
    private, plan = is_private(workspace, read_manifest(workspace, key)), command_plan.get()
    return tables.golden_in(golden_items, plan.whole_set if plan else None, private=private)


# Both sides in one step, since a sequential gate advances them together.
@_table("One record an item and repeat.", tables=[f"{role}_predictions" for role in ROLES])
def predictions(
    context: dg.AssetExecutionContext,
    config: GateConfig,
    golden_items: pd.DataFrame,
    workspace: dg.ResourceParam[Workspace],
    progress: dg.ResourceParam[Progress],
    device: Device,
    remote_calls: RemoteCalls,
) -> Events:
    """One row a request to this side: its item, record and judgements."""
    golden, release = keys_of(context)
    request, runtime = config.request(golden, release), remote_calls.runtime_on(device)
    items = _golden_of(workspace, golden, golden_items)
    if (plan := command_plan.get()) and (plan.whole_set, plan.runtime) == (items, runtime):
        plan = replace(plan, refresh=None)  # The command ends that after its last golden set.
    else:
        plan = make_plan(workspace, request, golden=items, progress=progress, runtime=runtime)
    quality.free(golden_items)
    if (found := release_key(plan.sides["candidate"].subject)) != release:
        raise QAPipelineError(
            f"{request.candidate} is now {found}, not {release}; run `qa-pipeline gate "
            f"{request.candidate}`. Re-execute keeps the old version"
        )
    if plan.refresh:
        plan.refresh.begin()
    run = gather(plan, context.run.run_id)
    if plan.refresh:
        plan.refresh.end([run])
    for role in ROLES:
        yield from _predictions(f"{role}_predictions", run, role)


@_table(
    "One record an item and repeat.",
    group="evaluation",
    notices={"reached": "No request was lost in transport, so a gate need not ask it again."},
)
def release_predictions(
    context: dg.AssetExecutionContext,
    config: RepeatsConfig,
    golden_items: pd.DataFrame,
    workspace: dg.ResourceParam[Workspace],
    progress: dg.ResourceParam[Progress],
    device: Device,
    remote_calls: RemoteCalls,
) -> Events:
    """One row a request to the release: its item, record and judgements."""
    golden, release = keys_of(context)
    request, runtime = config.request(golden, release), remote_calls.runtime_on(device)
    items = _golden_of(workspace, golden, golden_items)
    plan = make_plan(
        workspace, request, golden=items, alone=True, progress=progress, runtime=runtime
    )
    run = gather(plan, context.run.run_id)
    for text in run.evidence.warnings:
        context.log.warning(text)
    yield from _predictions("release_predictions", run, "candidate")
    lost = run.lost("candidate")
    problem = f"{lost:,} requests failed in transport; materialise again, which asks only for those"
    yield quality.warning("reached", problem if lost else None)


def _predictions(asset: str, run: Run, role: Role) -> Events:
    if not (subject := run.evidence.subjects.get(role)):
        return _output(asset, run, pd.DataFrame({"item_id": []}), [rows(0, 0)])
    table, usage = tables.predictions_table(run, role), run.evidence.usage[role]
    suite = [
        *_one_row_a_request(run, role),
        present("request_id"),
        present("item_question"),
        *one_of("release_version", [subject.version]),
        *one_of("answer_fits_outcome", [True]),
        *between("input_tokens", 0, gaps=True),
        *between("output_tokens", 0, gaps=True),
        *between("latency_ms", 0, gaps=True),
    ]
    table.attrs["run_id"] = run.id
    metadata = describe(run) | {
        "request_log": dg.MetadataValue.path(run.log(role)),
        "requests": usage.requests,
        "reused": usage.reused,
        "spent": float(run.evidence.spent),
        "outcomes": quality.counts(table["outcome"]),
    }
    return checked_output(asset, table, suite, metadata, rows_checked=tables.requests_in(table))


def _one_row_a_request(run: Run, role: Role) -> Suite:
    count = run.evidence.usage[role].requests
    return [rows(count, count), unique("item_id", "repeat"), *one_of("outcome", get_args(Outcome))]


@_table("Every request has scores between 0 and 1.")
def candidate_scores(
    candidate_predictions: pd.DataFrame, workspace: dg.ResourceParam[Workspace]
) -> Events:
    """One row a candidate's answer, with its scores."""
    yield from _scores("candidate_scores", workspace, candidate_predictions, "candidate")


@_table("Every request has scores between 0 and 1.")
def baseline_scores(
    baseline_predictions: pd.DataFrame, workspace: dg.ResourceParam[Workspace]
) -> Events:
    """One row a baseline's answer, with its scores. Empty when there is no baseline."""
    yield from _scores("baseline_scores", workspace, baseline_predictions, "baseline")


@_table("Every request has scores between 0 and 1.", group="evaluation")
def release_scores(
    context: dg.AssetExecutionContext,
    release_predictions: pd.DataFrame,
    workspace: dg.ResourceParam[Workspace],
) -> Events:
    """One row a release's answer, with its scores."""
    means = yield from _scores("release_scores", workspace, release_predictions, "candidate")
    plot(context, workspace, keys_of(context)[1], means)


def _scores(
    asset: str, workspace: Workspace, predictions: pd.DataFrame, role: Role
) -> Generator[Any, None, Mapping[str, float]]:
    """Returns each measure's mean."""
    evidence = (run := run_behind(workspace, predictions)).evidence
    if role not in evidence.subjects:
        yield from _output(asset, run, predictions, [rows(0, 0)])
        return {}
    table = score_side(workspace, evidence, role, tables.replies_in(predictions))
    quality.free(predictions)
    unlabelled, measures = bool(table["unlabelled"].any()), evidence.design.measures.versions
    suite = [
        *_one_row_a_request(run, role),
        *between("exact", 0, 1, gaps=unlabelled),
        *between("f1", 0, 1, gaps=unlabelled),
        *between("cost", 0, gaps=True),
        *(each for column in measures for each in between(column, 0, 1, gaps=True)),
    ]
    means = mean_scores(evidence, table)
    yield from _output(asset, run, table, suite, scores=dg.MetadataValue.json(means))
    return means


@_table("Figures are in range, and no interval is upside down.")
def comparison(
    context: dg.AssetExecutionContext,
    candidate_scores: pd.DataFrame,
    baseline_scores: pd.DataFrame,
    workspace: dg.ResourceParam[Workspace],
) -> Events:
    """One row a difference from the baseline, with its interval, or another of the figures."""
    run = run_behind(workspace, candidate_scores, baseline_scores, deciding_in=context.run.run_id)
    scores = dict(zip(run.evidence.subjects, (candidate_scores, baseline_scores), strict=False))
    run.write_scores(scores)
    result = compare_scores(run.evidence, scores)
    changes = dg.MetadataValue.json({name: d.difference for name, d in result.differences.items()})
    table = tables.comparison_table(result)
    yield from _output("comparison", run, table, COMPARISON, differences=changes)


@_table("Every rule has a status and a reason.", notices={"verdict": "A verdict of pass."})
def gate_decision(
    context: dg.AssetExecutionContext,
    comparison: pd.DataFrame,
    workspace: dg.ResourceParam[Workspace],
) -> Events:
    """To gate, use the job `gate`. One row a rule, with its status and reason; only for a pass."""
    run = run_behind(workspace, comparison, deciding_in=context.run.run_id)
    decision = decision_for(run.evidence, tables.comparison_in(comparison))
    ruling, verdict = decision.ruling, decision.ruling.verdict
    # Dagster shows a partition in red only if a failed run has left it without an output.
    fails = verdict != "pass" and run.evidence.policy.fail_on_block
    suite = [rows(1), unique("name"), *one_of("status", get_args(Status))]
    suite += quality.not_blank("reason")
    table, said = tables.rules_table(ruling), {"headline": ruling.headline}
    for event in _output("gate_decision", run, table, suite, verdict=verdict, **said):
        if isinstance(event, dg.Output):
            run.write_decision(decision)
            _require_stored(run, ruling == run.decision.ruling)
            settle_adoption(workspace, run)
            context.instance.add_run_tags(context.run.run_id, {VERDICT_TAG: verdict})
            plot_gate(context, workspace, decision)
            if fails:
                continue
        yield event
    yield dg.AssetCheckResult(
        check_name="verdict",
        passed=verdict == "pass",
        severity=dg.AssetCheckSeverity.ERROR if verdict == "block" else dg.AssetCheckSeverity.WARN,
        description=ruling.headline,
        metadata={rule.name: f"{rule.status.upper()}: {rule.reason}" for rule in ruling.rules},
    )
    if failure := first_failure(run):
        context.log.warning(failure)
    if fails:
        write_report(run)
        links = _report_metadata(run)
        context.log_event(
            dg.AssetObservation(
                "gate_decision", partition=context.partition_key, metadata=said | links
            )
        )
        next_step = ruling.next_step.text if ruling.next_step else None
        lines = filter(None, [ruling.headline, failure, next_step, report_url(run)])
        raise NotPassed("\n".join(lines), metadata=links, allow_retries=False)


@_table("The page is whole, and is about this run.")
def gate_report(gate_decision: pd.DataFrame, workspace: dg.ResourceParam[Workspace]) -> Events:
    """One row: the self-contained HTML report of the decision."""
    run = run_behind(workspace, gate_decision)
    _require_stored(run, gate_decision.equals(tables.rules_table(run.decision.ruling)))
    page = write_report(run).read_bytes()
    row = {"path": str(run.report), "bytes": len(page), "names_its_run": run.id.encode() in page}
    table = pd.DataFrame([row | {"whole": page.rstrip().endswith(b"</html>")}])
    suite = [rows(1, 1), *one_of("whole", [True]), *one_of("names_its_run", [True])]
    yield from _output("gate_report", run, table, suite, **_report_metadata(run))


def _report_metadata(run: Run) -> dict[str, Any]:
    return {
        "verdict": run.decision.ruling.verdict,
        "report": dg.MetadataValue.url(report_url(run)),
        "summary": dg.MetadataValue.md(render_markdown([run], questions=False)),
        "trends": dg.MetadataValue.url(trends_url()),
        "report_file": dg.MetadataValue.path(run.report),
    }


def _output(asset: str, run: Run, table: pd.DataFrame, suite: Suite, **metadata: Any) -> Events:
    """A table that names the run which it is made from. Parquet keeps `attrs`, even of no rows."""
    table.attrs["run_id"] = run.id
    return checked_output(asset, table, suite, metadata | describe(run))


def describe(run: Run) -> dict[str, Any]:
    """What a partition's key does not say."""
    evidence = run.evidence
    return {
        "baseline": evidence.baseline.key if evidence.baseline else "none",
        "policy": f"{evidence.policy.policy}@{evidence.policy_version}",
        "mode": evidence.mode,
    }


def run_behind(workspace: Workspace, *inputs: pd.DataFrame, deciding_in: str | None = None) -> Run:
    """The one run that all `inputs` come from.

    A later run that is about to decide on them names itself, and is refused if gate.yaml has
    changed in between.
    """
    run, *others = (run_at(workspace, id_) for id_ in {table.attrs["run_id"] for table in inputs})
    if others:
        raise QAPipelineError(f"the inputs come from different gates; {WHOLE_GATE}")
    if deciding_in not in (None, run.id):
        used = run.evidence.policy
        policy = policy_for(
            workspace, method=used.policy, measure=used.answer_measure, repeats=used.repeats
        )
        if policy.version != run.evidence.policy_version:
            raise QAPipelineError(f"gate.yaml has changed since the inputs were made; {WHOLE_GATE}")
    return run


def _require_stored(run: Run, is_same: bool) -> None:
    """A run's decision is never replaced, so no tag, table or page may tell of another."""
    if not is_same:
        raise QAPipelineError(
            f"the inputs do not give the decision that run {run.id[:8]} stored; {WHOLE_GATE}"
        )
