"""A short record of each gate of a release, which outlives the run's folder."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict

from qa_pipeline.core import git
from qa_pipeline.core.files import read_bytes, write_whole
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.limits import exceeds
from qa_pipeline.core.records import DamagedRecord, Stored, Versioned, optional
from qa_pipeline.core.workspace import Workspace, checked_name
from qa_pipeline.gate.policy import Policy, RepeatCount
from qa_pipeline.gate.records import RuleResult, Verdict
from qa_pipeline.gate.verdict import decide, is_broken
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.catalog import MEASURES
from qa_pipeline.measures.wrong_answers import WrongAnswers
from qa_pipeline.release.blocks import Price
from qa_pipeline.release.references import application_of
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.decision import EARLIER_TRY, Decision, Evidence, is_live

SUFFIX = ".try.json"
# The git branch on which CI keeps its blocks, for later jobs and for every clone.
BRANCH = "qa-pipeline-tries"
# The one measure whose block a review lifts: people overrule the automatic grade.
OVERRULED = "correctness"
# The parts of gate.yaml that say what is good enough. The others say how it is measured.
_LIMITS = ("rules", "budgets", "slices")
# The second is cached by CI, and so serves a job that cannot push to the branch.
_FOLDERS = ("tries", "replies")


class Try(Stored):
    """One run in which a release itself answered as the candidate."""

    # Several versions of qa-pipeline share the branch, and none may lose another's block.
    model_config = ConfigDict(extra="ignore")

    run_id: str
    time: datetime
    release: Versioned
    price: Price | None
    call_limits: tuple[float, int]
    # An application's builds, and what it is known by at any address.
    served_versions: tuple[str, ...] | None = optional()
    application: str | None = optional()
    golden_set: Versioned
    # Whether gate.yaml listed that set.
    listed: bool
    # The baseline's version.
    baseline: str | None
    requests: int
    questions: int | None = None
    repeats: RepeatCount | None = optional()
    answer_measure: str | None = None
    last_reply: datetime
    # A hash of what was asked of whom and how, and of the time of each side's first reply.
    setup: str
    # Under `--measure reviewed`: the `setup` of each gate that grades these replies by rule.
    overrules: tuple[str, ...] = ()
    # A hash of the rules, the budgets and the slices.
    limits: str

    verdict: Verdict
    headline: str = ""
    # The rules that blocked; or, in an inconclusive run, those that measured too large a change.
    causes: tuple[str, ...] = ()
    # Whether one of them holds whatever the baseline is.
    absolute: bool = False
    # The keys of the answers whose acceptance would answer for all of them.
    in_doubt: tuple[str, ...] | None = optional()
    broken_baseline: bool = False
    # Whether it was inconclusive only for want of labels.
    awaits_review: bool = False

    def is_of(self, release: Release) -> bool:
        """A build is the same at every address. With no build, any try may have been of this."""
        same = self.release.version == release.version
        if not (release.build and self.served_versions):
            return same and not (release.build and release.spec.reports_build)
        elsewhere = bool(self.application) and self.application == application_of(release.spec)
        return (same or elsewhere) and release.build in self.served_versions

    @classmethod
    def of(cls, decision: Decision) -> Self | None:
        """It has the run's own verdict, whatever an earlier try added to that."""
        ruling, comparison, policy = decision.ruling, decision.comparison, decision.evidence.policy
        if any(rule.name == EARLIER_TRY for rule in ruling.rules):
            ruling = decide(comparison, policy)
        unmet = [rule for rule in ruling.rules if rule.status == ruling.verdict != "pass"]
        names, causes, review = {rule.name for rule in unmet}, unmet, comparison.review
        if ruling.verdict == "inconclusive":
            # An outage shows nothing, and a review that asks for more labels allows for that.
            sound = not (comparison.candidate.transport_errors or "errors" in names)
            measured = (rule for rule in unmet if sound and rule.name != reviewed.NAME)
            causes = [rule for rule in measured if _past_margin(rule, decision)]
        doubts = [each for each in ruling.in_doubt if any(each.rule == c.name for c in causes)]
        acceptable = causes and len({each.rule for each in doubts}) == len(causes)
        unlabelled = review is not None and review.labelled < review.changed
        return cls.passing(
            decision.evidence,
            verdict=ruling.verdict,
            headline=ruling.headline,
            causes=[rule.name for rule in causes],
            absolute=any(_under_floor(rule) or not _past_margin(rule, decision) for rule in causes),
            in_doubt=[each.key for each in doubts] if acceptable else None,
            broken_baseline=is_broken(comparison, policy),
            awaits_review=unlabelled and names == {reviewed.NAME} and not causes,
        )

    @classmethod
    def passing(cls, evidence: Evidence, **outcome: Any) -> Self | None:
        """The try that this evidence makes if it passes, or has another `outcome`."""
        candidate, baseline, policy = evidence.candidate, evidence.baseline, evidence.policy
        if candidate.spec is None or not is_live(candidate):
            return None
        usage, golden, build = evidence.usage["candidate"], evidence.golden_set, candidate.build
        # A version that both sides report does not tell their deployments apart.
        is_own_build = not (baseline and baseline.build == build)
        graded = ("auto", OVERRULED) if policy.answer_measure == "reviewed" else ()
        return cls(
            run_id=evidence.run_id,
            time=evidence.time,
            release=Versioned(name=candidate.name, version=candidate.version),
            price=candidate.spec.price,
            call_limits=candidate.spec.call_limits,
            served_versions=usage.served_versions or ((build,) if build else None),
            application=application_of(candidate.spec) if is_own_build else None,
            golden_set=Versioned(name=golden.name, version=golden.version),
            listed=golden.name in policy.golden_sets,
            baseline=baseline.version if baseline else None,
            requests=usage.requests,
            questions=sum(evidence.rounds),
            repeats=policy.repeats,
            answer_measure=evidence.design.measures.answer,
            last_reply=max(each.last_reply for each in evidence.usage.values()),
            setup=_setup(evidence, policy.answer_measure),
            overrules=tuple(_setup(evidence, measure) for measure in graded),
            limits=limits_of(policy),
            **{"verdict": "pass", **outcome},
        )


def lifts(passed: Try, block: Try, production: str | None = None) -> bool:
    """Whether `passed` is the same gate on the same replies, under limits that have changed.

    An inconclusive run also gives way to one that asked more, and `correctness` to a review.
    """
    same_replies, more = passed.last_reply <= block.time, passed.requests > block.requests
    # A pass against the release itself, or a weaker one, says nothing of that fall.
    alike = passed.baseline in (block.baseline, production or block.baseline)
    alike &= passed.golden_set.name == block.golden_set.name
    if block.verdict == "inconclusive" and alike and _asked_more(passed, block):
        return True
    # A slide in any other measure fails the review's own gate too.
    graded = {OVERRULED, WrongAnswers.name, "cumulative_drop"}.issuperset(block.causes)
    if graded and block.answer_measure == OVERRULED and block.setup in passed.overrules:
        # A sequential gate may have blocked before it had asked the whole set.
        return more or (passed.requests == block.requests and same_replies)
    # With more time or attempts, the requests that ran out of them have to be asked again.
    looser = any(
        now > then for now, then in zip(passed.call_limits, block.call_limits, strict=True)
    )
    changed = (passed.limits, passed.price) != (block.limits, block.price)
    return passed.setup == block.setup and (looser or (changed and same_replies))


def _asked_more(passed: Try, block: Try) -> bool:
    """Repeats show less than fresh questions, and under `auto` chance decides their number."""
    if passed.questions and block.questions and passed.questions != block.questions:
        return passed.questions > block.questions
    by_chance = block.questions and passed.repeats == "auto"
    return passed.requests > block.requests and not by_chance


def limits_of(policy: Policy) -> str:
    return version_of(policy.model_dump(mode="json", include=set(_LIMITS)))


def keep_tries(workspace: Workspace, tries: Iterable[Try]) -> None:
    for each in tries:
        for folder in _FOLDERS:
            write_try(workspace.state / folder, each)


def write_try(folder: Path, record: Try) -> None:
    """A try is written once, so that no later edit of its decision changes it."""
    if not (path := folder / (checked_name(record.run_id, kind="run") + SUFFIX)).exists():
        write_whole(path, record.model_dump_json())


def kept_tries(workspace: Workspace) -> dict[str, Try]:
    """By run id. A damaged record is left out, as its run's folder may still tell."""
    paths = {p.name: p for f in _FOLDERS for p in workspace.state.glob(f"{f}/[!.]*{SUFFIX}")}
    texts: list[str | bytes] = [*map(read_bytes, paths.values())]
    found = {}
    for text in (*texts, *git.lines_on_branch(workspace.root, BRANCH)):
        with suppress(DamagedRecord):
            each = Try.parse(text, source="a record of a try")
            found[each.run_id] = each
    return found


def last_broken(workspace: Workspace, version: str) -> datetime | None:
    """When a gate last found this version broken as its baseline."""
    tries = kept_tries(workspace).values()
    return max((t.time for t in tries if t.broken_baseline and t.baseline == version), default=None)


def _past_margin(rule: RuleResult, decision: Decision) -> bool:
    difference, margin = rule.figures.get("difference"), rule.figures.get("margin")
    if difference is None or margin is None:
        return False
    # A rule may show its measure upside down, as the share that is wrong.
    if found := decision.comparison.differences.get(rule.name):
        difference = found.difference
    two_sided = rule.name in MEASURES and MEASURES[rule.name].two_sided
    return exceeds(abs(difference) if two_sided else -difference, margin)


def _under_floor(rule: RuleResult) -> bool:
    figure, floor = rule.figures.get("candidate"), rule.figures.get("floor")
    return figure is not None and floor is not None and exceeds(floor, figure)


def _setup(evidence: Evidence, measure: str) -> str:
    unlimited = {name: getattr(Policy(), name) for name in _LIMITS}
    method = evidence.policy.model_copy(update={"answer_measure": measure, **unlimited})
    sides = [[each.version, each.from_run] for each in evidence.subjects.values()]
    times = [each.first_reply.isoformat() for each in evidence.usage.values()]
    golden = evidence.golden_set.version
    return version_of([golden, method.version, method.max_questions, sides, times])
