"""Which releases a change has to get through the gate, and under whose rules."""

import filecmp
import shutil
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from qa_pipeline.answering.collect import Progress
from qa_pipeline.answering.recheck import has_changed
from qa_pipeline.answering.store import adopt, replies_of_build
from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.text import one_line
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.gate.records import Verdict
from qa_pipeline.gate.rules import acceptance_sentence
from qa_pipeline.golden.catalog import is_private, read_manifest
from qa_pipeline.golden.versions import verify_golden_sets
from qa_pipeline.measures.labels import read_labels
from qa_pipeline.release.history import HistoryEntry, fork, read_history, standing_promotions
from qa_pipeline.release.loading import ReleaseFile, list_releases
from qa_pipeline.release.references import CURRENT, PRODUCTION, deployments
from qa_pipeline.release.spec import ReleaseSpec
from qa_pipeline.runs.acceptance import read_acceptances
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.gather import gather
from qa_pipeline.runs.past.clearance import Standings, allows_promotion, explain
from qa_pipeline.runs.plan import GateRequest, Plan, make_plan
from qa_pipeline.runs.sides.production import exported, lasting_store
from qa_pipeline.runs.sides.repeats import requests_for


class Change:
    """The working tree, set against `base`, a git reference.

    Its `workspace` has the change's releases, and the base's policy, golden sets and history.
    """

    def __init__(self, own: Workspace, base: str) -> None:
        self._top, self._base = git.repository_of(own.root), base
        self._export, files = _checkout(own, self._top, base), list_releases(own)
        if problem := next((file.problem for file in files if file.problem), None):
            raise QAPipelineError(problem)
        before = Workspace(self._export / own.root.relative_to(self._top))
        self.workspace, self.notes = own, list(_brought(own, before))
        # The lines of the history that the change finds, and those that it adds.
        self._earlier, self._added = list[HistoryEntry](), list[HistoryEntry]()
        served = [file for file in files if file.spec and file.spec.url]
        changed = [file for file in files if file.spec and file.spec.candidate]
        applications = [file for file in served if file in changed]
        if before.policy_file.is_file():
            self.workspace = replace(own, base=before.root)
            changed = self._compare(own, before, files)
            # With none marked as a candidate, any might be the next to ship.
            applications = applications or [e for e in served if e.name != CURRENT] or served
        else:
            self.notes.append(f"{base} has no workspace yet, so this change's own rules apply.")
        self.candidates = tuple(str(file.path) for file in changed)
        # They change behind their files, so each is asked for its build.
        self.applications = tuple(str(file.path) for file in applications)

    @property
    def is_base(self) -> bool:
        return git.commit_at(self._top, self._base) == git.head(self._top)

    def requests(self, url: str | None = None) -> list[GateRequest]:
        if url and len(self.applications) != 1:
            raise QAPipelineError(
                f"--url is for one application, and {len(self.applications)} are candidates; "
                "give one HTTP release `candidate: true`"
            )
        return [
            GateRequest(candidate=path, url=url if path in self.applications else None)
            for path in dict.fromkeys((*self.candidates, *self.applications))
        ]

    def due(self, plans: Sequence[Plan]) -> list[Plan]:
        """Without those whose build has shipped, or belongs to another change. Notes say which."""
        gated = [plan.sides["candidate"].subject for plan in plans]
        builds, due = [(each.version, each.build) for each in gated], []
        promoted = self._promotion.release if self._promotion else None
        keeps_the_code, elsewhere = bool(plans) and self._keeps_the_code(), False
        if promoted and promoted.build:
            for block in Standings(self.workspace).blocks.standing(promoted):
                raise QAPipelineError(f"{promoted.label} cannot be promoted: {explain(block)}")
            if promoted.spec.reports_build and (promoted.version, promoted.build) not in builds:
                self._check_approvals()
                elsewhere = keeps_the_code
        # A person answers for a rollback or a forced promotion.
        ordered = [] if promoted else self._added[-1:]
        shipped = [(e.release.version, e.release.build) for e in (*self._earlier[-1:], *ordered)]
        for plan, own, build in zip(plans, gated, builds, strict=True):
            unchanged = plan.request.candidate not in self.candidates
            named = own.spec and own.spec.reports_build
            old = named and own.build and unchanged and not plan.request.url and build in shipped
            if old and (keeps_the_code or ordered or _answers_as_kept(plan)):
                self.notes.append(f"{own.name} serves build {own.build}, which is in production.")
            elif (named and elsewhere) or (unchanged and ordered and keeps_the_code):
                self.notes.append(f"What {own.name} serves is not the build of this change.")
            else:
                due.append(plan)
        return due

    def verdict(self, run: Run) -> Verdict:
        """What the change puts into production, where nothing was, needs no baseline."""
        first = self._added and not self._earlier and self._added[-1].release
        passes = first and first.matches(run.evidence.candidate.release)
        return "pass" if passes and allows_promotion(run.decision) else run.decision.ruling.verdict

    @property
    def _promotion(self) -> HistoryEntry | None:
        """What the change puts into production, unless a person answers for that."""
        for last in self._added[-1:]:
            restored = last.release in [each.release for each in self._earlier]
            if not (restored if last.action == "rollback" else last.forced):
                return last
        return None

    def _compare(
        self, own: Workspace, before: Workspace, files: list[ReleaseFile]
    ) -> list[ReleaseFile]:
        """The files that are new, changed or promoted."""
        # The change's own rules are not used, but once merged, broken ones would stop every gate.
        for result in verify_golden_sets(own, load_policy(own.policy_file).golden_sets):
            if result.status == "failed":
                raise QAPipelineError(result.detail)
        if own.policy_file.read_bytes() != before.policy_file.read_bytes():
            self.notes.append(f"This change edits gate.yaml; the rules of {self._base} apply.")
        history, earlier = read_history(own), read_history(before)
        self._earlier, self._added = earlier, history[len(earlier) :]
        # A gate may have added to the line that `init` wrote.
        settled = [each.adopted for each in (*earlier, *history[:1])] == [True, True]
        if history[: len(earlier)] != earlier and not settled:
            raise QAPipelineError(
                f"releases/history.jsonl{' has a fork, and' * bool(fork(history))} does not "
                "continue the base branch's; take that one, then promote or roll back again"
            )
        # Each is reported, as one that a later line replaces has still moved the anchor.
        self.notes += map(_described, self._added)
        known = [(file.name, _gated_part(file)) for file in list_releases(before)]
        for last in self._added[-1:]:
            if last.forced and last.action == "promote":
                known.append((last.release.name, _gated_part(last.release.spec)))
        changed = [file for file in files if (file.name, _gated_part(file)) not in known]
        if promotion := self._promotion:
            wanted = _gated_part(promotion.release.spec)
            if not (giving := [file for file in files if _gated_part(file) == wanted][:1]):
                raise QAPipelineError(
                    f"this change promotes {promotion.release.key}, which no file in releases/ "
                    "gives; restore that file, with its model revision pinned"
                )
            changed += [file for file in giving if file not in changed]
        if (problem := fork(history)) and (changed or self._added):
            raise QAPipelineError(problem)
        self.notes += filter(None, [problem])
        return changed

    def _check_approvals(self) -> None:
        """A build that cannot be gated here must have passed under the base's rules."""
        standings = Standings(self.workspace)
        reviewed = standings.policy.model_copy(update={"answer_measure": "reviewed"})
        policies = (standings.policy.version, reviewed.version)
        promotions = (e for e in self._added if e.action == "promote" and not e.forced)
        for entry, golden in product(promotions, standings.golden_sets):
            passed = (e.golden_set for e in entry.approvals if e.policy_version in policies)
            if golden.key not in passed:
                raise QAPipelineError(
                    f"this change promotes {entry.release.label}, which is served no longer, and "
                    f"has no pass on {golden.key} under the rules of {self._base}; deploy that "
                    "build to be gated, or promote another"
                )

    def _keeps_the_code(self) -> bool:
        """A change to the gate's own records makes no build that differs from the base's."""
        own = Workspace(self.workspace.root)
        records = (own.history_file, own.labels, own.policy_file, own.golden_sets)
        names = {*git.tracked(self._top, "HEAD"), *git.tracked(self._top, self._export.name)}
        _, differing, missing = filecmp.cmpfiles(self._top, self._export, names, shallow=False)
        paths = (self._top / name for name in (*differing, *missing))
        return all(any(map(path.is_relative_to, records)) for path in paths)


def ask_production(workspace: Workspace, progress: Progress, output: Path | None) -> Iterator[str]:
    """Store the replies that gates will need of their baseline, and yield notes on that.

    `output` gets those of an application's last two builds, as the files of their branch.
    """
    promotions = [each.release for each in standing_promotions(read_history(workspace))[-2:]]
    if output:
        write_whole(output / "README", "The replies of production's build, for qa-pipeline ci.\n")
    for release, name in product(promotions[-1:], load_policy(workspace.policy_file).golden_sets):
        # Every pull request can read the default branch's cache, a fork's too.
        if is_private(workspace, read_manifest(workspace, name)):
            yield f"{name} is private, so its replies were not stored."
            continue
        reference = PRODUCTION if release.spec.url else release.key
        request = GateRequest(candidate=reference, golden_set=name)
        plan = make_plan(workspace, request, alone=True, progress=progress)
        run = gather(plan, str(uuid.uuid4()))
        shutil.rmtree(run.folder)
        yield from run.evidence.warnings
        yield f"Stored the replies of {release.key} on {plan.golden.key}."
        items = (*plan.golden.asked, *plan.golden.reserve)
        requests = [each for _, each in requests_for(items, plan.policy.most_repeats)]
        for each, store in product(promotions, (lasting_store(workspace), workspace)):
            for asked in deployments(workspace, each):
                if output and each.build:
                    replies = replies_of_build(store, asked, each.build, requests)
                    adopt(Workspace(output), asked, replies.items())


def _answers_as_kept(plan: Plan) -> bool:
    """New code may report production's version. The replies on their branch show whether it does.

    A job's cache does not, as it may hold this very change's.
    """
    store, gated = lasting_store(plan.workspace), plan.sides["candidate"].subject
    if store is plan.workspace or not (gated.asked and gated.build):
        return False
    requests = [each for _, each in requests_for(plan.golden.asked, 2)]
    places = deployments(plan.workspace, gated.asked)
    kept = max((replies_of_build(store, each, gated.build, requests) for each in places), key=len)
    return bool(kept) and not has_changed(plan.workspace, gated.asked, kept)


def _described(entry: HistoryEntry) -> str:
    if entry.action == "rollback":
        return f"This change rolls production back to {entry.release.label}."
    if entry.forced:
        reason = one_line(entry.reason or "no reason is given")
        return f"This change forces {entry.release.label} into production: {reason}"
    return f"This change promotes {entry.release.label}."


def _brought(workspace: Workspace, before: Workspace) -> Iterator[str]:
    """A change is gated with its own labels and acceptances, so its approver should know."""
    present, earlier = set(read_labels(workspace)), set(read_labels(before))
    if present or earlier:
        own = [label for label in present - earlier if label.mark != "skip"]
        total, removed = sum(label.mark != "skip" for label in present), len(earlier - present)
        names = first_few(sorted({one_line(label.reviewer) for label in own}))
        note = f"This change brings {len(own):,} of the {total:,} labels in labels/"
        note += f", by {names}" if own else ""
        yield f"{note}, and removes or edits {removed:,} of the base's." if removed else f"{note}."
    known = read_acceptances(before)
    for each in (each for each in read_acceptances(workspace) if each not in known):
        yield (
            f"This change brings an acceptance for {each.candidate} on {each.golden_set}. "
            f"{acceptance_sentence(each)}."
        )


def _checkout(workspace: Workspace, top: Path, base: str) -> Path:
    state = workspace.state.relative_to(top).as_posix()
    try:
        if any(f"{name}/".startswith(f"{state}/") for name in git.tracked(top, "HEAD")):
            raise QAPipelineError(
                f"{state} is committed, so its replies cannot be trusted; run `git rm -r --cached "
                f"{state}`"
            )
        return exported(workspace, base)
    except git.GitError as error:
        raise QAPipelineError(
            f'cannot read the base "{base}" ({error}); fetch it, as with `fetch-depth: 0`'
        ) from error


def _gated_part(source: ReleaseFile | ReleaseSpec) -> object:
    """A new price or timeout keeps a release's version, and can still change its verdict."""
    spec = source if isinstance(source, ReleaseSpec) else (source.release or source).spec
    return spec and (spec.content(), spec.price, spec.call_limits)
