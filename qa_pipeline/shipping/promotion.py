"""Putting a release into production, and taking it out again."""

from collections.abc import Sequence
from dataclasses import dataclass

from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.hashing import file_digest
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.limits import round_up
from qa_pipeline.gate.policy import Budgets
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.release.changes import changes
from qa_pipeline.release.code import commit_of
from qa_pipeline.release.history import (
    Approval,
    HistoryEntry,
    append_history,
    changing_history,
    last_withdrawal,
    standing_promotions,
)
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import DECISION, Run
from qa_pipeline.runs.verify import verify_run
from qa_pipeline.shipping.standing import Standing, Standings

# Room above the measured figure in a proposed budget. Latency varies more than cost does.
HEADROOM = {"latency_p95_ms": 1.25, "cost_per_1000": 1.1}
# Below this, latency is mostly the machine's own jitter.
LEAST = {"latency_p95_ms": 10.0}


@dataclass(frozen=True)
class Promotion:
    entry: HistoryEntry
    # For each budget that gate.yaml leaves unset and the gate measured.
    proposed_budgets: dict[str, float]
    warnings: tuple[str, ...]


def promote(
    workspace: Workspace, release: Release, *, force: bool = False, reason: str | None = None
) -> Promotion:
    reason = (reason or "").strip() or None
    if force and reason is None:
        raise QAPipelineError('--force is recorded with its cause; add --reason "..."')
    with changing_history(workspace):
        standings = Standings(workspace)
        # A new price or timeout keeps the version, and still has to reach production.
        if standings.production and not changes(standings.production.spec, release.spec):
            raise QAPipelineError(f"{release.key} is in production already; nothing was changed")
        results = standings.of(release)
        gaps = [_gap(each) for each in results if not each.passed]
        if gaps and not force:
            raise QAPipelineError(
                f"{release.key} cannot be promoted: {'; '.join(gaps)}. It needs a pass from "
                f'`qa-pipeline gate {release.name}`; or override with --force --reason "..."'
            )
        runs = [each.run for each in results if each.run and each.passed]
        for run in runs:
            _verify_against_set(workspace, run)
        if release.spec.reader == "python" and release.commit is None:
            release = release.model_copy(update={"commit": commit_of(release.spec, workspace.root)})
        entry = HistoryEntry(
            release=release,
            approvals=tuple(map(_approval, runs)),
            forced=bool(gaps),
            reason=reason,
            who=git.user(workspace.root),
            when=now(),
        )
        append_history(workspace, entry)
    warnings = [f"forced past the gate: {gap}" for gap in gaps]
    if damaged := [run.id[:8] for run in standings.damaged]:
        warnings.append(
            f"damaged decisions were passed over ({first_few(damaged)}); run `qa-pipeline verify`"
        )
    if withdrawal := last_withdrawal(standings.history, release.version):
        why = f" ({withdrawal.reason})" if withdrawal.reason else ""
        warnings.append(f"this version was rolled back on {withdrawal.when:%Y-%m-%d}{why}")
    return Promotion(entry, _proposed_budgets(standings.policy.budgets, runs), tuple(warnings))


def roll_back(workspace: Workspace, *, reason: str | None = None) -> tuple[Release, HistoryEntry]:
    """Restore the release before this one, from the history alone. Also returns the removed one."""
    with changing_history(workspace) as history:
        standing = standing_promotions(history)
        if len(standing) < 2:
            state = f"{history[-1].release.key} is the earliest" if history else "there is no"
            raise QAPipelineError(
                f"{state} production release, so there is none to go back to; "
                "to change production, run `qa-pipeline release promote RELEASE`"
            )
        entry = standing[-2].model_copy(
            update={
                "action": "rollback",
                "reason": reason,
                "who": git.user(workspace.root),
                "when": now(),
            }
        )
        append_history(workspace, entry)
    return history[-1].release, entry


def _gap(standing: Standing) -> str:
    latest = "the decision that counts is " if standing.run else ""
    return f"on {standing.golden_set.name}, {latest}{standing.note.rstrip('.')}"


def _verify_against_set(workspace: Workspace, run: Run) -> None:
    verify_run(run)
    golden = load_golden_set(workspace, run.evidence.golden_set.key)
    needed = set(golden.asked)
    if not needed <= set(run.items) <= needed | set(golden.reserve):
        raise QAPipelineError(f"{run.folder} did not ask the items of {golden.key}; gate again")


def _approval(run: Run) -> Approval:
    evidence, ruling = run.evidence, run.decision.ruling
    return Approval(
        run_id=run.id,
        sha256=file_digest(run.folder / DECISION),
        time=evidence.time,
        golden_set=evidence.golden_set.key,
        baseline=evidence.baseline.key if evidence.baseline else None,
        policy_version=evidence.policy_version,
        headline=ruling.headline,
        rules={rule.name: f"{rule.status}: {rule.reason}" for rule in ruling.rules},
    )


def _proposed_budgets(budgets: Budgets, runs: Sequence[Run]) -> dict[str, float]:
    proposed = {}
    for name, headroom in HEADROOM.items():
        measured = [getattr(run.decision.comparison.candidate, name) for run in runs]
        if getattr(budgets, name) is None and (highest := max(filter(None, measured), default=0)):
            proposed[name] = round_up(max(highest * headroom, LEAST.get(name, 0)))
    return proposed
