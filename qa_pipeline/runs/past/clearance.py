"""May this version ship? A pass has to count for today's workspace, and no block may stand."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

from qa_pipeline.answering.log import read_log
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.limits import exceeds
from qa_pipeline.core.records import DamagedRecord
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.cumulative_drop import production_fell
from qa_pipeline.gate.policy import Policy, load_policy
from qa_pipeline.gate.rules import accepted_keys
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.golden.manifest import Manifest
from qa_pipeline.measures import reviewed
from qa_pipeline.measures.judges.validation import stored_validation
from qa_pipeline.measures.wrong_answers import WrongAnswers
from qa_pipeline.release import history as past
from qa_pipeline.release.spec import Release, changes
from qa_pipeline.runs.acceptance import read_acceptances
from qa_pipeline.runs.archive import DECISION, Run, list_runs
from qa_pipeline.runs.conclude import decide_again, decision_for
from qa_pipeline.runs.decision import EARLIER_TRY, Decision, Evidence, Subject, is_live
from qa_pipeline.runs.past.slide import anchors_for
from qa_pipeline.runs.past.tries import OVERRULED, Try, kept_tries, lifts, limits_of

# The first of the terms say only that the same version answered the same questions.
_SAME_QUESTIONS = 4


@dataclass(frozen=True)
class Standing:
    """On one golden set: the latest decision that counts, or the reason that none does."""

    golden_set: Manifest
    run: Run | None
    note: str

    @property
    def passed(self) -> bool:
        return self.run is not None and allows_promotion(self.run.decision)


class Standings:
    """The workspace's decisions, held against its policy, golden sets and production release."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._listed = workspace, list_runs(workspace)
        self.policy, self.history = load_policy(workspace.policy_file), past.read_history(workspace)
        self.production = self.history[-1].release if self.history else None
        self.fork = past.fork(self.history)
        self._reviewed: dict[Run, bool] = {}

    @cached_property
    def blocks(self) -> "Blocks":
        return Blocks(self._workspace, self.policy, self.history)

    @cached_property
    def golden_sets(self) -> list[Manifest]:
        return [read_manifest(self._workspace, name) for name in self.policy.golden_sets]

    @cached_property
    def runs(self) -> list[Run]:
        """Latest first. A damaged decision allows nothing, and `verify` names it."""
        return [run for run in self._listed if run.is_readable]

    @property
    def damaged(self) -> list[Run]:
        return [run for run in self._listed if not run.is_readable and run.decided]

    def last_gated(self, release: Release) -> Subject | None:
        """The candidate of its latest gate. Of production's release, only a new build counts.

        A check of production that went to the live URL says nothing of what the release serves.
        """
        serving = self.history[-1] if release.matches(self.production) else None
        for found in (run.evidence for run in self.runs):
            gated = found.candidate
            old = serving and (gated.build == serving.release.build or found.time <= serving.when)
            check = gated.url and "--url" not in found.arguments.split()
            if not (old or check) and is_live(gated) and release.matches(gated.release):
                return gated
        return None

    def as_gated(self, release: Release) -> Release:
        """A release file names no build, so it stands for the one that was gated last."""
        if release.build or not release.spec.url:
            return release
        known = self.last_gated(release) or (release.matches(self.production) and self.production)
        return release.with_build(known.build) if known else release

    def of(self, release: Release) -> list[Standing]:
        """One for each golden set; in a fork, for each release that it would replace too."""
        release = self.as_gated(release)
        rivals: list[Release | None] = [each.release for each in past.rivals(self.history, release)]
        return [self.on(release, each, r) for r in rivals or [None] for each in self.golden_sets]

    def on(self, release: Release, golden: Manifest, baseline: Release | None = None) -> Standing:
        """Against `baseline`, or else production. An earlier block may stand all the same."""
        misses = [(-1, "it has not been gated")]
        for run in (run for run in self.runs if run.evidence.golden_set.name == golden.name):
            gated = run.evidence.candidate
            if gated.name == release.name or gated.version == release.version:
                if not (miss := self._miss(run, release, golden, baseline)):
                    return Standing(golden, run, run.decision.ruling.headline)
                misses.append(miss)
        return Standing(golden, None, max(misses)[1])

    def labels(self, release: Release) -> list[str]:
        """A few words on the release's place, such as "candidate" and "ready to promote"."""
        production, release = self.production, self.as_gated(release)
        named = production if production and production.name == release.name else None
        if production and not past.differs(production, release):
            return ["production" if named else "same as production"]
        results, held = self.of(release), self.blocks.standing(release)
        verdicts = {e.run.decision.ruling.verdict for e in results if e.run and not e.passed}
        verdicts |= {each.verdict for each in held}
        withdrawn = past.last_withdrawal(self.history, release)
        promoted = any(release.matches(entry.release) for entry in self.history)
        answering = production and production.version == release.version
        holding = {
            "edited since its promotion": named and changes(named.spec, release.spec),
            f"new build {release.build}": named and release.build not in (None, named.build),
            "rolled back": withdrawn,
            "earlier production": promoted and not withdrawn and not answering,
            "candidate": release.spec.candidate,
            "ready to promote": all(each.passed for each in results) and not held,
            "blocked": "block" in verdicts,
            "inconclusive": "inconclusive" in verdicts,
        }
        return [label for label, holds in holding.items() if holds]

    def objection(self, run: Run, release: Release | None = None) -> str | None:
        """Why this decision allows no promotion now. `release` is its candidate as that is now.

        A pass of the release in production counts until a later check of it does not pass.
        """
        used, gated = run.evidence.golden_set, run.evidence.candidate.release
        if (lasting := lasting_objection(run)) or gated is None:
            return lasting
        if used.name not in self.policy.golden_sets:
            return f"gate.yaml does not list the golden set {used.name}"
        try:
            golden = read_manifest(self._workspace, used.name)
        except QAPipelineError as error:
            return str(error)
        terms = _SAME_QUESTIONS if gated.matches(self.production) else None
        release = gated if terms else (release or gated).with_build(gated.build)
        if miss := self._miss(run, release, golden, terms=terms):
            return miss[1]
        for later in takewhile(lambda each: each.id != run.id, self._listed):
            same = later.is_readable and later.evidence.golden_set == used
            if same and not self._miss(later, release, golden, terms=terms):
                if later.decision.ruling.verdict == "pass":
                    break
                return f"a later gate said {later.decision.ruling.headline}"
        return next(map(explain, self.blocks.standing(release)), None)

    def decided_now(self, run: Run, evidence: Evidence | None = None) -> Decision:
        """The run's decision against today's anchors, since other promotions may have followed."""
        evidence = evidence or run.evidence
        anchors = anchors_for(self._workspace, self.history, evidence, run.scores["candidate"])
        return decide_again(run, evidence.model_copy(update={"anchors": anchors}))

    def _miss(
        self,
        run: Run,
        release: Release,
        golden: Manifest,
        baseline: Release | None = None,
        terms: int | None = None,
    ) -> tuple[int, str] | None:
        """The first term that the run does not meet, with its place: the later, the nearer."""
        found = islice(self._terms(run, release, golden, baseline or self.production), terms)
        return next(((place, why) for place, (met, why) in enumerate(found) if not met), None)

    def _terms(
        self, run: Run, release: Release, golden: Manifest, production: Release | None
    ) -> Iterator[tuple[object, str]]:
        """What a decision has to meet in order to count, each with what to say if it does not."""
        found, gated, policy = run.evidence, run.evidence.candidate, self.policy
        yield gated.version == release.version, "it has changed since it was gated"
        builds = found.usage["candidate"].served_versions or (gated.build,)
        of_build = release.build is None or builds == (release.build,)
        yield of_build, f"it is now build {release.build}, which has not been gated"
        yield is_live(gated), "it was gated only on recorded replies, which do not count"
        same_set = found.golden_set.version == golden.version
        yield same_set, "it was gated on another version of the golden set"
        yield run.is_current, "it was gated by an earlier qa-pipeline; its replies are reused"
        if production:
            why = f"it was not gated against the production release, {production.label}"
            yield _against(found, production), why
        same_policy = found.policy_version == policy.version
        review = policy.model_copy(update={"answer_measure": "reviewed"})
        by_review = policy.answer_measure == "auto" and found.policy_version == review.version
        by_review &= run.decision.ruling.verdict == "pass"
        yield same_policy or by_review, "it was gated under another policy than gate.yaml's"
        if not same_policy and run not in self._reviewed:
            self._reviewed[run] = self._overrules_only_the_grader(run)
        yield (
            same_policy or self._reviewed[run],
            "its pass is under --measure reviewed, which counts only if the gate without that "
            "option finds no fault but in the rule correctness",
        )
        accepted = accepted_keys(run.decision.ruling.accepted) <= self.blocks.accepted
        yield accepted, "an acceptance that it rests on is not in labels/accepted"
        yield self._judge_as_now(found), "its judge's validation has changed since it was gated"
        # A price is in no version, and matters only where there is a cost budget.
        priced = gated.spec and gated.spec.price == release.spec.price
        yield priced or policy.budgets.cost_per_1000 is None, "its price has changed since its gate"
        yield _limited_as(gated, release), "its timeout_seconds or max_attempts has changed since"
        withdrawal = past.last_withdrawal(self.history, release)
        void = withdrawal and found.time <= withdrawal.when
        yield not void, "its decisions became void when it was rolled back"

    def _judge_as_now(self, evidence: Evidence) -> bool:
        """The validation decides whether the judge may block, and is in no policy's version."""
        if (used := evidence.checkers.get("equivalence")) is None:
            return True
        both = (used.validation, stored_validation(self._workspace, used.checker))
        doubt = self.policy.rules.judged_accuracy.doubt
        return len({doubt(each.judge.kappa if each else None) is None for each in both}) == 1

    def _overrules_only_the_grader(self, run: Run) -> bool:
        """People may overrule the automatic grade, and nothing else that gate.yaml would find."""
        evidence, chosen = run.evidence, run.evidence.design.measures
        try:
            if (unlabelled := run.scores["candidate"]["unlabelled"]).all():
                return True
            kept = (each for each in chosen.versions if each != reviewed.NAME or unlabelled.any())
            versions = {name: chosen.versions[name] for name in kept}
            update = {"answer": OVERRULED if chosen.sentences else "f1", "versions": versions}
            design = evidence.design.model_copy(
                update={"measures": chosen.model_copy(update=update)}
            )
            graded = evidence.model_copy(update={"policy": self.policy, "design": design})
            whole = self.decided_now(run, graded)
        except QAPipelineError:
            return False
        faults = _other_faults(whole)
        if faults or self.policy.policy != "sequential" or unlabelled.any():
            return not faults
        # A sequential gate has to run too. It ends at a block, and what it then left unsettled,
        # the whole set's interval has to settle. Labels stand in for the grader in wrong answers.
        settled = {
            (name, "inconclusive")
            for name, found in whole.comparison.differences.items()
            if found.margin is not None and not exceeds(-found.low, found.margin)
        }
        for own in (each.decision for each in self.runs):
            sides = own.evidence.golden_set, own.evidence.subjects, own.evidence.policy_version
            if sides == (evidence.golden_set, evidence.subjects, self.policy.version):
                return all(name == WrongAnswers.name for name, _ in _other_faults(own) - settled)
        return False


class Blocks:
    """The workspace's tries, held against gate.yaml (`policy`) and the history."""

    def __init__(
        self, workspace: Workspace, policy: Policy, history: Sequence[past.HistoryEntry]
    ) -> None:
        self._policy, self._history, self._damaged = policy, history, list[Run]()
        self._promotions = past.standing_promotions(history)
        self.accepted = accepted_keys(read_acceptances(workspace))
        found = kept_tries(workspace)
        for run in (Run(path.parent) for path in workspace.runs.glob(f"[!.]*/{DECISION}")):
            try:
                if run.id not in found and (each := Try.of(run.decision)):
                    found[run.id] = each
            except DamagedRecord:
                self._damaged.append(run)
        self.all_tries = sorted(found.values(), key=lambda each: each.time, reverse=True)

    def tries(self, release: Release) -> list[Try]:
        """Latest first, under any name, on the sets that gate.yaml lists now or listed then."""
        own = (each for each in self.all_tries if each.is_of(release))
        return [e for e in own if e.listed or e.golden_set.name in self._policy.golden_sets]

    def raised(self, release: Release) -> list[Try]:
        """The tries that went against the release, and that no promotion has answered for."""
        return [each for each in self.tries(release) if each.causes and self._binds(each, release)]

    def standing(self, release: Release, *coming: Try) -> list[Try]:
        """Those of `raised` that nothing has lifted, blocks first."""
        terms = ("pass", limits_of(self._policy), release.spec.call_limits)
        tries = (*self.tries(release), *coming)
        passes = [each for each in tries if (each.verdict, each.limits, each.call_limits) == terms]
        production = self._history[-1].release.version if self._history else None
        held = [
            block
            for block in self.raised(release)
            if not (block.causes == ("cost",) and block.price != release.spec.price)
            and not (block.in_doubt and self.accepted.issuperset(block.in_doubt))
            and not any(lifts(each, block, production) for each in passes)
        ]
        return sorted(held, key=lambda each: each.verdict != "block")

    def unreadable(self, release: Release) -> Iterator[Run]:
        """Its runs whose verdict is lost: only their logs say what was gated."""
        promoted = any(release.matches(each.release) for each in self._promotions)
        for run in () if promoted else self._damaged:
            with suppress(QAPipelineError):
                first = next(read_log(run.log("candidate")), None)
                if first and (first.mode, first.release_version) == ("real", release.version):
                    yield run

    def _binds(self, block: Try, release: Release) -> bool:
        if not self._history:
            return True
        # A check of production cannot keep it out of production, only hold up its new price.
        served = self._history[-1].release
        same = served.version == release.version and release.build in (None, served.build)
        if same and served.spec.call_limits in (block.call_limits, release.spec.call_limits):
            return False
        for each in (each for each in self._promotions if block.is_of(each.release)):
            if block.run_id in each.blocks or (each.forced and each.when > block.time):
                return False
        # To be worse than something that has never shipped is no regression.
        shipped = {each.release.version for each in self._history}
        return block.absolute or block.baseline in shipped | {
            release.version,
            block.release.version,
        }


def allows_promotion(decision: Decision) -> bool:
    """A pass; or, for a first release, a gate that lacked nothing but a baseline."""
    alone = decision.evidence.baseline is None and decision.comparison.complete
    first = alone and _unmet(decision) == {("baseline", "inconclusive")}
    return first or decision.ruling.verdict == "pass"


def explain(block: Try) -> str:
    return (
        f"run {block.run_id[:8]} of {block.time:%Y-%m-%d} on {block.golden_set.name} still "
        f"stands, which said {block.headline.rstrip('.')}"
    )


def lasting_objection(run: Run) -> str | None:
    """Why this decision can never allow a promotion, whatever the workspace holds."""
    if run.decision.ruling.verdict != "pass":
        return run.decision.ruling.headline
    if run.evidence.candidate.release is None or not is_live(run.evidence.candidate):
        return "its replies came from a file, a recording or an earlier run"
    return None


def _unmet(decision: Decision) -> set[tuple[str, str]]:
    rules = decision.ruling.rules
    return {(rule.name, rule.status) for rule in rules if rule.status in ("block", "inconclusive")}


def _other_faults(decision: Decision) -> set[tuple[str, str]]:
    """The unmet rules but for the automatic grade, and its slide unless production has fallen."""
    evidence, anchored = decision.evidence, dict(decision.comparison.anchored)
    criteria = criteria_of(evidence.policy, evidence.design)
    if OVERRULED in anchored and not production_fell(anchored[OVERRULED], criteria[OVERRULED]):
        del anchored[OVERRULED]
    decision = decision_for(evidence, decision.comparison.model_copy(update={"anchored": anchored}))
    return {each for each in _unmet(decision) if each[0] not in (OVERRULED, EARLIER_TRY)}


def _against(evidence: Evidence, production: Release) -> bool:
    """Earlier replies may stand for an application, or for a release in a check of itself."""
    baseline, candidate = evidence.baseline, evidence.candidate
    if not (baseline and baseline.version == production.version):
        return False
    if production.build not in (None, baseline.build) or not _limited_as(baseline, production):
        return False
    if evidence.kind == "repeatability":
        return candidate.build == production.build
    is_check = evidence.kind == "drift" and _limited_as(candidate, production)
    return is_live(baseline) or bool(production.spec.url) or is_check


def _limited_as(subject: Subject, release: Release) -> bool:
    return subject.spec is not None and subject.spec.call_limits == release.spec.call_limits
