"""What stands for production in a gate: as its baseline, or as the candidate of a check.

For an application, that is a URL which reports its build, or else that build's stored replies, or
else its scores in the history.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from qa_pipeline.answering.recheck import reported_build
from qa_pipeline.answering.store import replies_of_build
from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.pairs import Questions
from qa_pipeline.gate.rules import outage
from qa_pipeline.gate.verdict import is_broken
from qa_pipeline.measures.retrieval import ANSWER_HELD, TEXTS_KEY
from qa_pipeline.measures.table import SCORED
from qa_pipeline.release.history import (
    HistoryEntry,
    as_stored,
    changing_history,
    read_history,
    rivals,
    standing_promotions,
    unpack,
    write_adoption,
)
from qa_pipeline.release.references import deployments, live_deployments, same_request
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import PAST_RUN, Run, list_runs
from qa_pipeline.runs.decision import Evidence, Promoted, Role, Subject, is_live
from qa_pipeline.runs.past.slide import (
    answer_keys,
    drift_baselines,
    result_of,
    scale_of,
    scores_at,
    whole_runs,
    with_margins,
)
from qa_pipeline.runs.sides.corpus_texts import CorpusTexts
from qa_pipeline.runs.sides.kinds import LiveSide, Side, StoredSide
from qa_pipeline.runs.sides.repeats import requests_for

NEVER_PROMOTED = "was never promoted"
ROLLED_BACK = "was rolled back"
# The git branch on which CI keeps the replies of production's build.
REPLIES_BRANCH = "qa-pipeline-replies"
# What the history does not say of a request.
_UNKNOWN = ("answer_words", "input_tokens", "output_tokens", "cost", "latency_ms")
_UNKNOWN_TEXT = (ANSWER_HELD, TEXTS_KEY)
_NO_FAULT = ("transport_error", "timed_out", "pair_unreached", "cut_off")


class Production:
    """`side` opens a side of the gate. With `asks`, applications are asked for their builds."""

    def __init__(
        self,
        workspace: Workspace,
        golden: GoldenSet,
        side: Callable[..., Side],
        *,
        repeats: int,
        asks: bool,
    ) -> None:
        self._workspace, self._golden, self._side = workspace, golden, side
        self._repeats, self._asks = repeats, asks
        self.history = read_history(workspace)
        self.warnings: list[str] = []
        self._builds: dict[str, str | None] = {}

    @property
    def is_application(self) -> bool:
        return bool(self.history and self.history[-1].release.spec.url)

    def build_at(self, asked: Release) -> str | None:
        """`None` where it reports none or does not answer. A gate that needs it says why."""
        if asked.version not in self._builds:
            self._builds[asked.version] = None
            if self._asks and asked.spec.reports_build:
                with suppress(QAPipelineError):
                    build = reported_build(self._workspace, asked, self._golden.items)
                    self._builds[asked.version] = build
        return self._builds[asked.version]

    def live(self, *, or_elsewhere: bool) -> Release:
        """The application where its users ask it, with a warning for a build that may not ship.

        With `or_elsewhere`, any URL that serves production's build comes before one that does not.
        """
        release = self.history[-1].release
        found = live_deployments(self._workspace, release)
        standing = {each.release.build for each in standing_promotions(self.history)}
        promoted = {each.release.build for each in self.history}
        for each in found if release.build else ():
            if (build := self.build_at(each)) and build not in standing:
                self.warnings.append(
                    f"{each.spec.url} serves build {build}, which "
                    f"{ROLLED_BACK if build in promoted else NEVER_PROMOTED}; production's build "
                    f"is {release.build}"
                )
        others = deployments(self._workspace, release) if or_elsewhere and release.build else ()
        serving = (each for each in (*found, *others) if self.build_at(each) == release.build)
        return next(serving, None) or next(filter(self.build_at, found), found[0])

    def is_meant_by(self, named: Side, candidate: Side) -> bool:
        """Whether a new build's named baseline is one of production's URLs, and gives way to it.

        Another URL than the promoted one is taken as named while it serves some third build.
        """
        if not (self._asks and self.is_application):
            return False
        if not (isinstance(named, LiveSide) and isinstance(candidate, LiveSide)):
            return False
        release, new = self.history[-1].release, candidate.subject.build
        places = {each.version for each in deployments(self._workspace, release)}
        if not (release.build and release.spec.reports_build) or new == release.build:
            return False
        if not {named.subject.version, candidate.subject.version} <= places:
            return False
        served = self.build_at(named.asked)
        third = new and served not in (None, new, release.build)
        if third and named.subject.version != release.version:
            return False
        if served not in (None, release.build):
            self.warnings.append(
                f"{named.subject.name} serves build {served}, so the baseline is production's "
                f"build, {release.build}, in its place"
            )
        return True

    def baseline(self, candidate: Side, *, check: bool) -> Side | HistoryEntry:
        """Production's side; or its promotion, where only the history's scores are left.

        In a `check`, the candidate was named as production.
        """
        gated = candidate.subject.release
        entry = ((gated and rivals(self.history, gated)) or self.history)[-1]
        release = entry.release
        if not isinstance(candidate, LiveSide):
            return self._side(release, baseline=True)
        spec, limits = candidate.asked.spec, release.spec.call_limits
        same = (candidate.subject.version, spec.call_limits) == (release.version, limits)
        if not (release.spec.url and self._asks) or (entry.unsettled and not self._workspace.base):
            itself = same and (check or not candidate.subject.url)
            return self._itself(candidate) if itself else self._side(release, baseline=True)

        promotion = standing_promotions(self.history[: self.history.index(entry) + 1])[-1]
        past = self._first_run if entry is self.history[-1] else None
        build = release.build if release.spec.reports_build else None
        # With no build to tell by, a later run may have been of the very candidate.
        if past and not (check or build or past.id in promotion.run_ids):
            past = past if past.evidence.time < promotion.when and not promotion.results else None
        # The lines of an earlier qa-pipeline name no build, though their runs do.
        build = build or (past.evidence.usage["candidate"].build if past else None)
        places = deployments(self._workspace, release)
        if build is None:
            live = live_deployments(self._workspace, release)[0]
            if not same_request(live.spec, spec) and not check:
                return self._asked(release, live, release.build)
            scored = any(each.golden_set == self._golden.key for each in promotion.results)
            if same and check and (past or not scored):
                return self._itself(candidate)
        elif same and build == candidate.subject.build and (check or not candidate.subject.url):
            if check or past or self._repeats > 1:  # One pass cannot be set against itself.
                return self._itself(candidate)
        elif side := self._of_build(release.with_build(build), places, candidate, past):
            return side
        return self._side(PAST_RUN + past.id, baseline=True) if past else promotion

    def _itself(self, candidate: LiveSide) -> Side:
        """Production's earlier replies if it has new ones; or else it is set against itself."""
        run = self._first_run
        if run and not candidate.answered_by(
            self._golden.asked, run.evidence.time, recheck=self._asks
        ):
            return self._side(PAST_RUN + run.id, baseline=True)
        return candidate

    @cached_property
    def _first_run(self) -> Run | None:
        whole = whole_runs(list_runs(self._workspace), self.history, self._golden.version)
        return runs[0] if (runs := drift_baselines(whole, self.history)) else None

    def _of_build(
        self, release: Release, places: list[Release], candidate: LiveSide, past: Run | None
    ) -> Side | None:
        """A URL that reports the release's build, or else all that build's stored replies.

        Those give way to `past`, its sound run, if they are later: they may be from an incident.
        """
        assert release.build is not None
        asked = candidate.asked
        # Elsewhere the candidate's own address proves nothing: its version may be a constant.
        if candidate.subject.build in (None, release.build) and not same_request(
            asked.spec, release.spec
        ):
            places = [each for each in places if each.version != asked.version]
        for each in places:
            if self.build_at(each) == release.build:
                return self._asked(release, each, release.build)
        golden, store = self._golden, lasting_store(self._workspace)
        pairs = requests_for((*golden.asked, *golden.reserve), self._repeats)
        for each in places:
            stored = replies_of_build(store, each, release.build, (r for _, r in pairs))
            firsts = [stored.get(request) for _, request in requests_for(golden.asked, 1)]
            if all(first and not (past and first.time > past.evidence.time) for first in firsts):
                side = StoredSide(release, each, stored)
                side.texts = CorpusTexts(self._workspace, golden.corpus) if golden.corpus else None
                return side
        return None

    def _asked(self, release: Release, asked: Release, build: str | None) -> Side:
        side = self._side(release, baseline=True, asked=asked)
        assert isinstance(side, LiveSide)
        # An application that reports no build is taken to serve the one that was promoted.
        side.serves(build or self.build_at(asked))
        return side


def lasting_store(workspace: Workspace) -> Workspace:
    """Where the replies of a build that is served no longer are looked for.

    In CI that is their branch alone, if there is one, so that no cache decides the baseline.
    """
    for branch in (f"origin/{REPLIES_BRANCH}", REPLIES_BRANCH) if workspace.base else ():
        with suppress(git.GitError):
            return Workspace(exported(workspace, branch))
    return workspace


def exported(workspace: Workspace, reference: str) -> Path:
    """A folder with the files of a commit."""
    top = git.repository_of(workspace.root)
    if not (folder := workspace.state / "base" / git.commit_at(top, reference)).exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        git.export(top, folder.name, folder)
    # Marks the top, so that a release's code is looked for in the export alone.
    (folder / ".git").touch()
    return folder


def settle_adoption(workspace: Workspace, run: Run) -> None:
    """Give the line that `init` wrote its build and its scores, from its first sound replies."""
    if workspace.base or [each.adopted for each in read_history(workspace)] != [True]:
        return
    evidence, comparison = run.evidence, run.decision.comparison
    role: Role = "candidate" if evidence.kind == "repeatability" else "baseline"
    subject = evidence.subjects.get(role)
    if not (subject and is_live(subject)) or is_broken(comparison, evidence.policy):
        return
    with changing_history(workspace) as (entry, *later):
        scored = any(each.set_name == evidence.golden_set.name for each in entry.results)
        if later or scored or not entry.release.matches(subject.release):
            return
        build, results = evidence.usage[role].build or entry.release.build, entry.results
        # A gate that blocked early, or met an outage, has too few scores. It still knows the
        # build, without which the next one to be deployed would be taken for production's.
        if comparison.complete and not outage(comparison, evidence.policy):
            result = result_of(run, run.decision, new_anchor=True, role=role)
            if role == "baseline":  # The run's own id, verdict and figures are its candidate's.
                own = {"run_id": f"{run.id}.{role}", "verdict": "pass", "figures": {}}
                result = result.model_copy(update=own)
            results += (result,)
        update = {"release": entry.release.with_build(build), "results": results}
        write_adoption(workspace, entry.model_copy(update=update))


def with_promoted_scores(
    promotion: HistoryEntry, evidence: Evidence, asked: pd.DataFrame
) -> Evidence:
    """The evidence of a gate with no baseline's side, with the promotion's scores in its place."""
    questions, release = Questions.of(asked), promotion.release
    result = next((e for e in promotion.results if e.set_name == evidence.golden_set.name), None)
    scales = {each.name: scale_of(each, evidence) for each in with_margins(evidence)}
    levels = result.levels if result else {}
    scores = {name: scores_at(level, scales.get(name), questions) for name, level in levels.items()}
    named = release.model_dump(include={"name", "version", "build"})
    baseline = Subject(**named, mode="real", spec=release.spec, from_run=result and result.run_id)
    promoted = Promoted(scores=scores, answers=(result and result.answers) or "")
    update = {"kind": "comparison", "baseline": baseline, "promoted": promoted}
    return evidence.model_copy(update=update)


def promoted_table(evidence: Evidence, candidate: pd.DataFrame) -> pd.DataFrame:
    """The candidate's rows, with the promoted scores. Where there is none, nothing has moved."""
    assert evidence.promoted is not None
    table, questions = candidate.copy(), Questions.of(candidate)
    answers = unpack(evidence.promoted.answers)
    same = np.array([key in answers for key in answer_keys(table)])
    table["outcome"] = table["outcome"].astype("str").where(same, "answered")
    table["answer_key"] = table["answer_key"].where(same, "promoted")
    table["error_code"] = table["error_code"].where(same)
    table[[*_UNKNOWN, *_UNKNOWN_TEXT]], table[list(_NO_FAULT)] = np.nan, False
    for name, criterion in criteria_of(evidence.policy, evidence.design).items():
        values = np.full(len(table), np.nan)
        if stored := evidence.promoted.scores.get(name):
            then = np.array([stored.get(id_) for id_ in questions.ids], dtype=np.float64)
            # A score that differs only by its rounding in the history has not moved.
            rounded = [*map(as_stored, questions.totals(criterion).means.tolist())]
            moved = (questions.ids.isin(list(stored)) & (then != rounded))[questions.question_of]
            own = questions.values(criterion)[questions.rows]
            values[questions.rows] = np.where(moved, then[questions.question_of], own)
        elif criterion.measure.sampled:
            values = np.where(same, questions.values(criterion), np.nan)
        table[name], table[f"{name}_reason"] = values, ""
        details = criterion.measure.details
        table[[key for key in details if details[key] == "float64"]] = np.nan
        table[f"{name}_status"] = np.where(np.isnan(values), "", SCORED)
    return table


def promoted_gap(evidence: Evidence, candidate: pd.DataFrame) -> str:
    """What could have got worse without the history showing it, and the fix; or else nothing."""
    assert evidence.baseline is not None
    if not (gaps := list(_uncompared(evidence, Questions.of(candidate)))):
        return ""
    build = f"build {evidence.baseline.build}" if evidence.baseline.build else "release"
    fix = "Serve it at a URL that a release file names, and gate again"
    if evidence.baseline.spec and not evidence.baseline.spec.reports_build:
        fix = "Ask the candidate at an address of its own, with --url"
    return (
        f"production's {build} cannot be asked apart from the candidate, its replies are not "
        f"stored here, and the history cannot compare {first_few(gaps)}. {fix}"
    )


def _uncompared(evidence: Evidence, questions: Questions) -> Iterator[str]:
    assert evidence.promoted is not None
    stored, criteria = evidence.promoted.scores, criteria_of(evidence.policy, evidence.design)
    answers = unpack(evidence.promoted.answers)
    is_new = np.array([key not in answers for key in answer_keys(questions.scores)])
    for name, criterion in ((each.name, each) for each in with_margins(evidence)):
        unknown = questions.covered(criterion) & ~questions.ids.isin(list(stored.get(name, ())))
        doubt = questions.mean(is_new) > 0
        if not (criterion.measure.sampled or criterion.measure.two_sided):
            doubt &= questions.unchecked(criterion) > 0
            doubt |= questions.totals(criterion).means < 1  # Full marks are no worse than anything.
        if count := int((unknown & doubt).sum()):
            yield f"{name} on {count:,} question{'s' * (count > 1)}"
    # A build that stops reporting its sources takes their measures out of the gate.
    for name in stored.keys() - set(evidence.policy.rules.off):
        if name not in criteria or criteria[name].skipped:
            yield name
