"""Where a release stands: which stored decisions count towards promoting it, and why not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from qa_pipeline.core.records import DamagedRecord
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import Policy, load_policy
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.golden.manifest import Manifest
from qa_pipeline.judging.validation import stored_validation
from qa_pipeline.release.changes import changes
from qa_pipeline.release.history import last_withdrawal, read_history
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import Run, list_runs
from qa_pipeline.runs.decision import Evidence, Subject


@dataclass(frozen=True)
class Standing:
    """On one golden set: the latest decision that counts, or the reason that none does."""

    golden_set: Manifest
    run: Run | None
    note: str

    @property
    def passed(self) -> bool:
        return self.run is not None and self.run.decision.ruling.verdict == "pass"


class Standings:
    """The workspace's decisions, held against its policy, golden sets and production release."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.policy = load_policy(workspace.policy_file)
        self.history = read_history(workspace)
        self.production = self.history[-1].release if self.history else None

    @cached_property
    def golden_sets(self) -> list[Manifest]:
        return [read_manifest(self._workspace, name) for name in self.policy.golden_sets]

    @cached_property
    def runs(self) -> list[Run]:
        """Latest first. A damaged decision counts for nothing, and `verify` names it."""
        return [run for run in self._listed if _readable(run)]

    @property
    def damaged(self) -> list[Run]:
        return [run for run in self._listed if not _readable(run)]

    @cached_property
    def _listed(self) -> list[Run]:
        return list_runs(self._workspace)

    def of(self, release: Release) -> list[Standing]:
        return [self.on(release, manifest) for manifest in self.golden_sets]

    def labels(self, release: Release) -> list[str]:
        """A few words on the release's place, such as "candidate" and "ready to promote"."""
        production = self.production
        if production and not changes(production.spec, release.spec):
            return ["production" if production.name == release.name else "same as production"]
        results = self.of(release)
        verdicts = {each.run.decision.ruling.verdict for each in results if each.run}
        withdrawn = last_withdrawal(self.history, release.version) is not None
        promoted = any(entry.release.version == release.version for entry in self.history)
        answering = production and production.version == release.version
        holding = {
            "edited since its promotion": production and production.name == release.name,
            "rolled back": withdrawn,
            "earlier production": promoted and not withdrawn and not answering,
            "candidate": release.spec.candidate,
            "ready to promote": all(each.passed for each in results),
            "blocked": "block" in verdicts,
            "inconclusive": "inconclusive" in verdicts,
        }
        return [label for label, holds in holding.items() if holds]

    def on(self, release: Release, golden_set: Manifest) -> Standing:
        runs = [
            run
            for run in self.runs
            if run.evidence.golden_set.name == golden_set.name
            and (
                run.evidence.candidate.name == release.name
                or run.evidence.candidate.version == release.version
            )
        ]
        note = "it has not been gated"
        # Each condition narrows the runs, so the note names the nearest miss.
        for holds, otherwise in self._conditions(release, golden_set):
            if runs and not (runs := [run for run in runs if holds(run.evidence)]):
                note = otherwise
        if not runs:
            return Standing(golden_set, None, note)
        if block := self._stricter_block(release, runs[0]):
            used = block.evidence.policy
            only = f"Only a pass with --policy {used.policy} --repeats {used.repeats} clears it"
            return Standing(golden_set, block, f"{block.decision.ruling.headline} {only}.")
        return Standing(golden_set, runs[0], runs[0].decision.ruling.headline)

    def _stricter_block(self, release: Release, counted: Run) -> Run | None:
        """A weak pass advises `--policy sequential`, and must not outrank the block from that.

        Their order does not matter, as stored replies give the weak pass again at no cost.
        """
        own = {"policy": self.policy.policy, "repeats": self.policy.repeats}
        cleared = set()
        for run in self.runs:
            found, verdict = run.evidence, run.decision.ruling.verdict
            if (
                _matchup(found) == _matchup(counted.evidence)
                and _effort(found.policy) > _effort(self.policy)
                and found.policy.model_copy(update=own).version == self.policy.version
                and self._priced_as(found, release)
            ):
                if verdict == "pass":
                    cleared.add(found.policy_version)
                elif verdict == "block" and found.policy_version not in cleared:
                    return run
        return None

    def _conditions(
        self, release: Release, golden_set: Manifest
    ) -> Sequence[tuple[Callable[[Evidence], bool], str]]:
        production, policy = self.production, self.policy
        withdrawal = last_withdrawal(self.history, release.version)
        against = production.key if production else ""
        return [
            (
                lambda found: found.candidate.version == release.version,
                "it has changed since it was gated",
            ),
            (
                lambda found: is_live(found.candidate),
                "it was gated only on recorded replies, which do not count",
            ),
            (
                lambda found: found.golden_set.version == golden_set.version,
                "it was gated on another version of the golden set",
            ),
            (
                lambda found: production is None or _is(found.baseline, production),
                "it is in production, and has not been gated against itself"
                if production and production.version == release.version
                else f"it was not gated against the production release, {against}",
            ),
            (
                lambda found: found.policy_version == policy.version,
                "it was gated under another policy than gate.yaml's",
            ),
            (self._judge_as_now, "its judge's validation has changed since it was gated"),
            (
                lambda found: self._priced_as(found, release),
                "its price has changed since it was gated",
            ),
            (
                lambda found: withdrawal is None or found.time > withdrawal.when,
                "its decisions became void when it was rolled back",
            ),
        ]

    def _priced_as(self, evidence: Evidence, release: Release) -> bool:
        """A price is in no version, and matters only where there is a cost budget."""
        spec = evidence.candidate.spec
        same = spec is not None and spec.price == release.spec.price
        return same or self.policy.budgets.cost_per_1000 is None

    def _judge_as_now(self, evidence: Evidence) -> bool:
        """The validation decides whether the judge may block, and is in no policy's version."""
        used = evidence.checkers.get("equivalence")
        if used is None or self.policy.rules.judged_accuracy.margin is None:
            return True
        then, present = used.validation, stored_validation(self._workspace, used.checker)
        return (then and then.judge) == (present and present.judge)


def is_live(subject: Subject) -> bool:
    """Whether the release itself answered, rather than a recording, a file or an earlier run."""
    return subject.mode == "real" and subject.from_run is None


def _matchup(evidence: Evidence) -> object:
    sides = [(each.version, is_live(each)) for each in evidence.subjects.values()]
    return evidence.golden_set.version, sides


def _is(subject: Subject | None, release: Release) -> bool:
    return subject is not None and is_live(subject) and subject.version == release.version


def _effort(policy: Policy) -> tuple[bool, int]:
    return policy.policy == "sequential", policy.repeats


def _readable(run: Run) -> bool:
    try:
        return run.decision is not None
    except DamagedRecord:
        return False
