"""What a gate run stores: the evidence that it gathered, and the decision that follows from it."""

from datetime import datetime
from typing import Literal, Self

from pydantic import model_validator

from qa_pipeline.answering.log import Mode
from qa_pipeline.core.format1 import upgrade_decision
from qa_pipeline.core.items import F1Unit, GoldenSet
from qa_pipeline.core.records import Frozen, Stored, Versioned, optional
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Acceptance, Anchor, Comparison, Design, RuleResult, Ruling
from qa_pipeline.measures.judges.spec import Task
from qa_pipeline.measures.judges.validation import CheckerUsed
from qa_pipeline.release.references import at_url
from qa_pipeline.release.spec import Release, ReleaseSpec

EARLIER_TRY = "earlier_try"

Role = Literal["candidate", "baseline"]
# `repeatability` sets a release's second repeat against its first, `drift` sets it against its own
# replies in an earlier run, and `standalone` has no baseline.
Kind = Literal["comparison", "repeatability", "drift", "standalone"]


class Subject(Versioned):
    """One side of a gate. A predictions file has no `spec`; its version hashes its answers."""

    mode: Mode
    spec: ReleaseSpec | None = None
    # The earlier run whose replies these are, for a side named as "run:ID".
    from_run: str | None = None
    # An application's build, and where it was asked if not at its release's URL.
    build: str | None = optional()
    url: str | None = optional()

    @property
    def release(self) -> Release | None:
        if self.spec is None:
            return None
        return Release(name=self.name, version=self.version, spec=self.spec, build=self.build)

    @property
    def asked(self) -> Release | None:
        """The release under which its replies are stored."""
        return self.release and at_url(self.release, self.url)


def is_live(subject: Subject) -> bool:
    """Whether the release itself answered, rather than a recording, a file or an earlier run."""
    return subject.mode == "real" and subject.from_run is None


class Usage(Frozen):
    """What one side's log holds. Replies may be older than the run, since they are reused."""

    requests: int
    reused: int
    first_reply: datetime
    last_reply: datetime
    devices: tuple[str, ...] = ()
    served_models: tuple[str, ...] = ()
    # What an application reported under `response.version`.
    served_versions: tuple[str, ...] | None = optional()

    @property
    def build(self) -> str | None:
        return self.served_versions[-1] if self.served_versions else None


class Promoted(Frozen):
    """What the history keeps of a baseline that cannot be asked, and has no stored replies."""

    # By deciding measure and item id. A measure that has changed since has no scores.
    scores: dict[str, dict[str, float | None]]
    # As `Result.answers`.
    answers: str


class GoldenSetUsed(Versioned):
    f1_unit: F1Unit = "token"
    corpus: str | None = optional()
    private: bool = False

    @classmethod
    def of(cls, golden: GoldenSet) -> Self:
        return cls(**{name: getattr(golden, name) for name in cls.model_fields})


class Evidence(Stored):
    """What was asked of whom. With the files that it names, it is all that a decision needs."""

    run_id: str
    time: datetime
    tool_version: str
    kind: Kind
    golden_set: GoldenSetUsed
    candidate: Subject
    baseline: Subject | None
    policy: Policy
    policy_version: str
    design: Design
    # How many items, in the order of items.json, each round asked.
    rounds: tuple[int, ...]
    usage: dict[Role, Usage]
    # The judge and the groundedness check, where the policy has them.
    checkers: dict[Task, CheckerUsed] = {}  # noqa: RUF012 (pydantic copies defaults)
    # By deciding measure: what the history held for the rule `cumulative_drop`.
    anchors: dict[str, Anchor] = {}  # noqa: RUF012
    # The finding of an earlier try of the candidate's version, which a pass here would not lift.
    held_back: RuleResult | None = None
    # Where these stand in for the baseline's replies, it has no log and no score table.
    promoted: Promoted | None = optional()
    # What people had accepted of answers to this set, against this baseline.
    acceptances: tuple[Acceptance, ...] = ()
    # What names this gate on the command line, quoted for a shell.
    arguments: str = "CANDIDATE"
    # Why a pass of a live candidate would not count for a promotion, as the workspace then stood.
    obstacle: str | None = optional()
    spent: float
    warnings: tuple[str, ...] = ()
    # The SHA-256 of each file in the run's folder.
    files: dict[str, str]

    @property
    def mode(self) -> Mode:
        return self.candidate.mode

    @property
    def subjects(self) -> dict[Role, Subject]:
        """The sides that have replies."""
        if self.baseline is None or self.promoted:
            return {"candidate": self.candidate}
        return {"candidate": self.candidate, "baseline": self.baseline}


class Decision(Stored):
    """Written once and never changed."""

    format_version: int = 2
    evidence: Evidence
    comparison: Comparison
    ruling: Ruling
    # Of the other keys, once it is stored.
    sha256: str = ""

    _upgraded = model_validator(mode="before")(upgrade_decision)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.evidence.warnings + self.ruling.warnings


FIXTURE = "+fixture"


def release_key(subject: Subject) -> str:
    """Fixture runs have partitions of their own, so that a replay never hides a real verdict."""
    return subject.key + (FIXTURE if subject.mode == "fixture" else "")


def read_release_key(key: str) -> tuple[str, bool]:
    """NAME@VERSION, and whether the partition is a fixture run's."""
    return key.removesuffix(FIXTURE), key.endswith(FIXTURE)
