"""Putting a release into production, and taking it out again.

A decision bundle is run folders in a zip file, and carries a verdict from CI to a promotion.
"""

import math
import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import IO

from qa_pipeline.answering.engine import Reply
from qa_pipeline.answering.recheck import has_changed, reported_build
from qa_pipeline.answering.store import adopt
from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import read_bytes, replacing
from qa_pipeline.core.hashing import file_digest
from qa_pipeline.core.limits import round_up
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import RECALL, criteria_of
from qa_pipeline.gate.policy import Policy
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures.table import question_key
from qa_pipeline.readers.base import Request
from qa_pipeline.release import history as past
from qa_pipeline.release.code import commit_of
from qa_pipeline.release.history import Approval, HistoryEntry
from qa_pipeline.release.references import at_url
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import DECISION, Run, run_at, verify_run
from qa_pipeline.runs.decision import Decision, Role, is_live
from qa_pipeline.runs.past.clearance import Standing, Standings, allows_promotion, explain
from qa_pipeline.runs.past.slide import result_of
from qa_pipeline.runs.past.tries import Try, keep_tries, write_try
from qa_pipeline.runs.privacy import unquoted
from qa_pipeline.runs.sides.production import settle_adoption

BUNDLE = "decision-bundle.zip"
MAX_UNPACKED_BYTES = 4 * 1024**3

_TRIES = "tries"
_MEMBER = re.compile(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", re.ASCII)
# A proposed budget's factor over the measured figure, and its least value: under 10 ms, latency is
# mostly the machine's own jitter.
HEADROOM = {"latency_p95_ms": (1.25, 10.0), "cost_per_1000": (1.1, 0.0)}
# The least room under the measured score in a proposed floor, in points.
FLOOR_ROOM = 5.0


@dataclass(frozen=True)
class Promotion:
    """The proposals are for what gate.yaml leaves unset, and floors come at a first promotion."""

    entry: HistoryEntry
    warnings: tuple[str, ...]
    proposed_budgets: dict[str, float]
    proposed_floors: dict[str, float]


def promote(
    workspace: Workspace, release: Release, *, force: bool = False, reason: str | None = None
) -> Promotion:
    reason = (reason or "").strip() or None
    if force and reason is None:
        raise QAPipelineError('--force is recorded with its cause; add --reason "..."')
    with past.changing_history(workspace) as history:
        case = _Case(workspace, release)
        standings, release, runs = case.standings, case.release, case.passes
        # The line that `init` wrote rests on no gate, so a promotion may take its place.
        if not (is_first := all(each.adopted for each in history)):
            case.require_a_change()
        decisions = case.verified() if force or len(runs) == len(case.results) else {}
        if (forced := bool(case.gaps)) and not force:
            raise QAPipelineError(case.refusal())
        if release.spec.reader_type.runs_code and release.commit is None:
            release = release.model_copy(update={"commit": commit_of(release.spec, workspace.root)})
        rules = (rule for each in decisions.values() for rule in each.ruling.rules)
        near = sum((rule.name, rule.status) == ("cumulative_drop", "pass") for rule in rules)
        new_anchor = forced and near < len(case.results)
        heads, replaced = past.heads(history), past.rivals(history, release)
        # A head that is kept by force was never compared with the other, so it keeps its own past.
        own = [each for each in heads if forced and each not in replaced]
        follows = next((each.id for each in reversed(own or replaced)), "")
        entry = HistoryEntry(
            release=release,
            approvals=tuple(map(_approval, runs)),
            forced=forced,
            reason=reason,
            who=git.user(workspace.root),
            when=now(),
            follows=follows,
            merges=tuple(each.id for each in heads if each.id != follows),
            tries=Counter(each.golden_set.name for each in standings.blocks.tries(release)),
            blocks=tuple(each.run_id for each in standings.blocks.raised(release)),
            warnings=tuple(case.warnings()),
            results=tuple(result_of(*each, new_anchor=new_anchor) for each in decisions.items()),
            keeps_anchor=forced and not new_anchor,
        )
        past.append_history(workspace, entry)
    floors = _proposed_floors(standings.policy, runs) if is_first else {}
    return Promotion(entry, entry.warnings, _proposed_budgets(standings.policy, runs), floors)


def roll_back(workspace: Workspace, *, reason: str | None = None) -> tuple[Release, HistoryEntry]:
    """Restore the release before this one, from the history alone. Also returns the removed one."""
    with past.changing_history(workspace) as history:
        if problem := past.fork(history):
            raise QAPipelineError(
                f"{problem}. Until then there is no one release to go back to; if it cannot wait, "
                'run `qa-pipeline release promote NAME@VERSION --force --reason "..."`'
            )
        if len(standing := past.standing_promotions(history)) < 2:
            state = f"{history[-1].release.label} is the earliest" if history else "there is no"
            raise QAPipelineError(
                f"{state} production release, so there is none to go back to; "
                "to change production, run `qa-pipeline release promote RELEASE`"
            )
        own = {"reason": reason, "who": git.user(workspace.root), "when": now(), "adopted": None}
        place = {"action": "rollback", "follows": history[-1].id, "merges": (), "results": ()}
        past.append_history(workspace, entry := standing[-2].model_copy(update=own | place))
    return history[-1].release, entry


class _Case:
    """What speaks for a release's promotion, and against it. Only --force gets past a gap."""

    def __init__(self, workspace: Workspace, release: Release) -> None:
        self._workspace, self._unchecked = workspace, list[str]()
        self.standings = standings = Standings(workspace)
        if release.spec.retriever:
            first = standings.golden_sets[0]
            release = release.searching(first.recipe.corpus, golden_set=first.name)
        self.release = release = self._with_present_build(release)
        self.results: list[Standing] = standings.of(release)
        self.passes = [each.run for each in self.results if each.run and each.passed]
        failed = [each for each in self.results if not each.passed]
        self.gaps = [f"on {each.golden_set.name}, {each.note.rstrip('.')}" for each in failed]
        self._held = standings.blocks.standing(release)
        shown = {each.run.id for each in failed if each.run}
        others = [explain(each) for each in self._held if each.run_id not in shown]
        self.gaps += [said for said in others[:1] if not any(said in gap for gap in self.gaps)]
        self._lost = [run.id[:8] for run in standings.blocks.unreadable(release)]
        self.gaps += [f"run {e} of it is damaged, and may have been a block" for e in self._lost]

    def require_a_change(self) -> None:
        """A new price, timeout or corpus keeps the version, and still has to reach production."""
        release, served = self.release, None if self.standings.fork else self.standings.production
        if served and not past.differs(served, release) and served.corpus == release.corpus:
            raise QAPipelineError(
                f"{release.label} is in production already; nothing was changed{self._hint}"
            )

    def verified(self) -> dict[Run, Decision]:
        """Check each run's files, and decide again from its scores. That may add to the gaps."""
        decisions = {}
        for run in (each.run for each in self.results if each.run and not each.passed):
            # A forced promotion does not wait for a failed run's folder to be restored.
            with suppress(QAPipelineError):
                verify_run(run)
                decisions[run] = self.standings.decided_now(run)
        for run in self.passes:
            _verify_against_set(self._workspace, run)
            decisions[run] = decision = self.standings.decided_now(run)
            if not allows_promotion(decision):
                headline = decision.ruling.headline.rstrip(".")
                self.gaps.append(f"on {run.evidence.golden_set.name}, {headline}")
        if self.passes and self._is_unnamed:
            self._ask_again(min(self.passes, key=lambda run: (not run.has_text, run.evidence.time)))
        return decisions

    def refusal(self) -> str:
        fix = f"It needs a pass from `qa-pipeline gate {self.release.name}`"
        if self._held or self._lost:
            fix = "Asking again does not clear that. Fix the release, or the rule if that is wrong"
        refusal = (
            f"{self.release.label} cannot be promoted: {'; '.join(self.gaps)}. {fix}{self._hint}; "
            'or override with --force --reason "..."'
        )
        return ". ".join(filter(None, (refusal, self.standings.fork)))

    def warnings(self) -> Iterator[str]:
        standings, release = self.standings, self.release
        yield from (f"forced past the gate: {gap}" for gap in self.gaps)
        yield from self._unchecked
        for each in self.results:
            for warning in each.run.decision.warnings if each.run else ():
                yield f"on {each.golden_set.name}: {warning}"
        tries = standings.blocks.tries(release)
        compared = (each for each in tries if each.baseline or each.causes)
        if failed := sum(each.verdict != "pass" and not each.awaits_review for each in compared):
            yield f"{failed} of this version's {len(tries)} tries did not pass"
        for lifted in (e for e in standings.blocks.raised(release) if e not in self._held):
            yield f"run {lifted.run_id[:8]} no longer holds it back: {lifted.headline}"
        if damaged := first_few([run.id[:8] for run in standings.damaged]):
            yield f"damaged decisions were passed over ({damaged}); run `qa-pipeline verify`"
        if withdrawal := past.last_withdrawal(standings.history, release):
            why = f" ({withdrawal.reason})" if withdrawal.reason else ""
            yield f"this version was rolled back on {withdrawal.when:%Y-%m-%d}{why}"
        served = standings.production and standings.production.corpus
        if served and release.corpus and served != release.corpus:
            yield (
                f"production's corpus changes from {served} to {release.corpus}; both sides of a "
                "gate search the new one, so only floors and cumulative_drop show what that costs"
            )
        if standings.fork:
            replaced = ", ".join(e.release.label for e in past.rivals(standings.history, release))
            yield f"this ends a fork in the history, in place of {replaced}"

    @property
    def _hint(self) -> str:
        hint = "; to tell its builds apart, have each report its own `response.version`"
        return hint * self._is_unnamed

    @property
    def _is_unnamed(self) -> bool:
        """Whether it is an application that reports no version, or the one that production does."""
        release, served = self.release, self.standings.production
        constant = served is not None and served.build is not None and served.build == release.build
        return bool(release.spec.url) and (constant or not release.spec.reports_build)

    def _with_present_build(self, release: Release) -> Release:
        """Unless it names a build, that is the one which is now served where it was last gated."""
        if release.spec.reports_build and not release.build:
            last, golden = self.standings.last_gated(release), None
            try:
                golden = load_golden_set(self._workspace, self.standings.golden_sets[0].key)
                asked = at_url(release, last.url if last else None)
                return release.with_build(reported_build(self._workspace, asked, golden.items))
            except QAPipelineError as error:
                # A promotion often runs where the application cannot be reached, as after a merge.
                what = f"whether it is still {last.build}" if last else "for its build"
                cause = unquoted(str(error), golden) if golden else error
                self._unchecked.append(f"the application could not be asked {what}: {cause}")
        return self.standings.as_gated(release)

    def _ask_again(self, run: Run) -> None:
        """With no build to tell by, an application may have changed since it passed."""
        asked = at_url(self.release, run.evidence.candidate.url)
        try:
            if has_changed(self._workspace, asked, dict(_replies_in(run, "candidate"))):
                self.gaps.append(f"the application no longer answers as it did in run {run.id[:8]}")
        except QAPipelineError as error:
            golden = load_golden_set(self._workspace, run.evidence.golden_set.key)
            said = f"the application could not be asked whether it has changed: {error}"
            self._unchecked.append(unquoted(said, golden))


def _verify_against_set(workspace: Workspace, run: Run) -> None:
    verify_run(run)
    golden = load_golden_set(workspace, run.evidence.golden_set.key)
    needed, baseline = golden.items, run.evidence.baseline
    if baseline and baseline.mode == "imported":  # Traffic has no answer where its requests failed.
        needed = tuple(item for item in needed if item.tags or not item.unlabelled)
    if not {*map(question_key, needed)} <= {*run.scores["candidate"]["question_key"]}:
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


def _proposed_budgets(policy: Policy, runs: Sequence[Run]) -> dict[str, float]:
    proposed = {}
    for name, (factor, least) in HEADROOM.items():
        measured = [getattr(run.decision.comparison.candidate, name) or 0 for run in runs]
        if getattr(policy.budgets, name) is None and any(measured):
            proposed[name] = round_up(max(max(measured) * factor, least))
    return proposed


def _proposed_floors(policy: Policy, runs: Sequence[Run]) -> dict[str, float]:
    """For the answer measure and abstention recall. One floor has to suit every golden set."""
    floors: dict[str, float] = {}
    for run in runs:
        for name, criterion in criteria_of(policy, run.evidence.design).items():
            rate = getattr(run.decision.comparison.measures.get(name), "candidate", None)
            wanted = criterion.floor is None and (criterion.is_answer or name == RECALL)
            if wanted and rate and rate.mean is not None:
                # A floor ignores chance, so it leaves two standard errors, or one question.
                chance = 2 * math.sqrt(max(rate.mean * (100 - rate.mean), 0) / rate.questions)
                floor = math.floor(rate.mean - max(FLOOR_ROOM, chance, 100 / rate.questions))
                floors[name] = min(floor, floors.get(name, floor))
    return {name: floor for name, floor in floors.items() if floor > 0}


def publish_decisions(workspace: Workspace, runs: Sequence[Run], output: Path) -> None:
    """Write the bundle, and for their branch the tries of each candidate that has had a block."""
    blocks, tries = Standings(workspace).blocks, list[Try]()
    for release in filter(None, (run.evidence.candidate.release for run in runs)):
        tries += [each for each in blocks.all_tries if each.is_of(release) and each not in tries]
    write_bundle(output / BUNDLE, runs, tries)
    # A pass is kept only beside a block, which it may have lifted.
    for each in tries if any(each.causes for each in tries) else ():
        write_try(output / _TRIES, each)


def write_bundle(path: Path, runs: Sequence[Run], earlier: Sequence[Try] = ()) -> None:
    """`earlier` are all the tries of the same versions, so that their blocks travel too."""
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for run in runs:
            for name in (DECISION, *run.published_files):
                archive.write(run.folder / name, f"{run.id}/{name}")
        for each in earlier:
            archive.writestr(f"{_TRIES}/{each.run_id}.json", each.model_dump_json())


def keep_bundle(workspace: Workspace, path: Path) -> list[Run]:
    """Verify every decision in the bundle, then keep them and their replies; or keep nothing."""
    workspace.runs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=workspace.runs, prefix=".bundle-") as scratch:
        try:
            _unpack(path, path, Path(scratch))
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise QAPipelineError(
                f"{path}: cannot unpack it ({error}); download it again"
            ) from error
        found = [Run(each.parent) for each in sorted(Path(scratch).glob(f"*/{DECISION}"))]
        if not found:
            raise QAPipelineError(f"{path} holds no decision; give the {BUNDLE} that CI uploaded")
        try:
            for run in found:
                verify_run(run)
            earlier = [
                Try.parse(read_bytes(each), source=str(each))
                for each in Path(scratch).glob(f"{_TRIES}/*.json")
            ]
        except QAPipelineError as error:
            raise QAPipelineError(str(error).replace(scratch, str(path))) from error
        keep_tries(workspace, filter(None, [*(Try.of(run.decision) for run in found), *earlier]))
        kept = [run_at(workspace, run.id) for run in found]
        for run, own in zip(found, kept, strict=True):
            if not own.decided:
                shutil.rmtree(own.folder, ignore_errors=True)
                run.folder.rename(own.folder)
    for run in kept:
        _adopt_replies(workspace, run)
        settle_adoption(workspace, run)
    return kept


def _unpack(path: Path, source: Path | IO[bytes], folder: Path) -> None:
    with zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise QAPipelineError(f"{path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes; check it")
        # GitHub wraps whatever was uploaded in a zip file of its own.
        if source is path and BUNDLE in archive.namelist():
            with archive.open(BUNDLE) as inner:
                _unpack(path, inner, folder)
        else:
            archive.extractall(folder, [n for n in archive.namelist() if _MEMBER.fullmatch(n)])


def _adopt_replies(workspace: Workspace, run: Run) -> None:
    # Another version's readers may behave differently, which the log cannot show.
    if run.evidence.tool_version != version("qa-pipeline") or not run.has_text:
        return
    golden = run.evidence.golden_set
    for role, subject in run.evidence.subjects.items():
        if subject.asked and is_live(subject):
            release = subject.asked.searching(golden.corpus, golden_set=golden.name)
            adopt(workspace, release, _replies_in(run, role))


def _replies_in(run: Run, role: Role) -> Iterator[tuple[Request, Reply]]:
    items = {item.id: item for item in run.items}
    for each in run.records(role):
        reply = Reply(attempts=each.attempts, time=each.time, device=each.device, dtype=each.dtype)
        yield Request.of(items[each.item_id or ""], each.repeat), reply
