"""What a gate plans, measures and rules. Scores and their differences are points out of 100."""

from datetime import datetime
from typing import Literal

from qa_pipeline.core.records import Frozen, optional
from qa_pipeline.gate.policy import Method
from qa_pipeline.measures.base import Rate, Status
from qa_pipeline.measures.metrics import Metrics

Verdict = Literal["pass", "block", "inconclusive"]
WORST_FIRST: tuple[Status, ...] = ("block", "inconclusive", "pass", "skipped")


class Selection(Frozen):
    """The measures of one gate. They are chosen by the form of the answers to its golden set."""

    # The one that decides whether answers got worse.
    answer: str
    sentences: bool
    # Whether a side has sources. One that has none is not asked to report them.
    sources: bool = False
    versions: dict[str, int]
    # Those that are shown and judge nothing here, each with the reason.
    skipped: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


class Track(Frozen):
    """One measure's part of a plan with several rounds."""

    # How many of its questions have been asked by each of its looks.
    questions: tuple[int, ...]
    # The standard errors from a difference up to its interval's high end, which decides a block,
    # and down to its low end, which decides a pass. Each allows for all the rounds that it serves.
    critical_value: float
    pass_critical_value: float
    # Set where large rounds come in parts. The last look does not pay for those extra looks.
    last_pass_critical_value: float | None = None

    def to_pass_at(self, questions: int) -> float:
        last = self.last_pass_critical_value
        return last if last and questions >= self.questions[-1] else self.pass_critical_value


class Design(Frozen):
    """The rounds and the measures of a gate, planned before any score is seen."""

    method: Method
    # The golden set's questions other than injection fixtures, and the round that completes them.
    golden_questions: int
    golden_round: int = 1
    reserve_questions: int = 0
    tracks: dict[str, Track] = {}  # noqa: RUF012 (pydantic copies defaults)
    measures: Selection
    # How many measures, other than the answer measure, share one chance of a false block.
    sharing: int = 1
    # Whether noise made the gate repeat and look again, which halves each chance of an error.
    repeated: bool = False
    # By must-pass slice: its questions in the reserve that the candidate has no answer for.
    unanswered: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    # A drift check that was given only replies which the earlier run had, or older ones.
    no_new_replies: bool = False
    # What opens the review of this gate's changed answers.
    review_command: str | None = None


class Anchor(Frozen):
    """What the history says of one measure. Scores are by item id, from 0 to 1."""

    # The best release promoted so far.
    release: str
    # Its scores; or those of a later release, where the set or the measure has changed since.
    # With none, the baseline's stand in.
    scores: dict[str, float | None] = {}  # noqa: RUF012
    # The points by which those scores were under the anchor's.
    drop: float = 0.0
    standard_error: float = 0.0
    # The production release's scores at its promotion, or its first on this set; and its drop.
    production: dict[str, float | None] = {}  # noqa: RUF012
    production_drop: float = 0.0


class Gap(Frozen):
    """One side of this gate less the scores of an earlier promotion."""

    questions: int
    # A review of unlabelled questions gives only the difference.
    candidate: float | None
    baseline: float | None
    difference: float
    low: float
    high: float
    standard_error: float


class Anchored(Frozen):
    anchor: str
    # Whether part of the gap was measured on another set or by another measure.
    carried: bool
    production_drop: float
    to_anchor: Gap
    # The candidate, and the baseline, against production's scores when it was promoted.
    to_promotion: Gap | None
    baseline_since_promotion: Gap | None


class Measured(Frozen):
    title: str
    version: int
    candidate: Rate | None
    baseline: Rate | None
    # A question on which the candidate did badly, with the measure's reason.
    example: str | None
    # Questions that are not compared, as the measure could not check or score a side's reply.
    left_out: int = 0
    # The difference at its worst, if the answer to one of those changed.
    at_worst: float | None = optional()


class Change(Frozen):
    """The candidate less the baseline on the same questions, so a drop is negative."""

    questions: int
    candidate: float
    baseline: float
    difference: float
    low: float
    high: float
    # These are set where a rule uses them. The p-value is one-sided, for "the candidate is worse".
    margin: float | None = None
    p_value: float | None = None

    @property
    def figures(self) -> dict[str, float | None]:
        return {name: value for name, value in self if type(value) in (int, float)}


class Difference(Change):
    """In one measure. Only injection fixtures have a p-value, from an exact sign test."""

    passages: int
    standard_error: float
    # Questions on which the candidate scored less, and more.
    worse: int
    better: int
    # The drop that its interval has to rule out for a pass.
    rule_out: float | None = optional()
    # The smallest true drop that would be blocked as often as `statistics.power` says.
    detectable_drop: float | None = None
    # How many independent questions these are worth, given that some share a passage.
    effective_questions: float | None = None
    # About how many further questions would settle a measure that is in doubt.
    more_questions: int | None = None


class Look(Frozen):
    """Where one measure stood at the end of one round."""

    measure: str
    round: int
    questions: int
    difference: float
    low: float
    high: float
    state: Literal["open", "pass", "block"]


class Slice(Change):
    """The score on some questions. Neither interval nor p-value allows for the other slices."""

    name: str
    kind: str
    value: str
    p_value: float
    # Worse, even after correcting for the number of slices.
    flagged: bool
    # None for the answer measure, under which a right abstention scores 100.
    measure: str | None = None


class MustPass(Frozen):
    """The ids that fell short in a must-pass slice, and those that were lost in transport."""

    name: str
    questions: int
    failed: tuple[str, ...]
    unreached: tuple[str, ...]
    # Those whose answer got no score, as when it is unlabelled and nobody has reviewed it.
    ungraded: tuple[str, ...] = ()
    # Why the first one failed.
    example: str | None = None


class Noise(Frozen):
    """How one release's repeats differ from each other."""

    repeats: int
    # Those that were asked more than once.
    questions: int
    changed_answers: int
    # The share of one pass's variance that is left after averaging each question's repeats.
    averaging: float | None = None
    # By rule name: the standard deviation of that figure from one pass to the next.
    deviation: dict[str, float]


class LengthShift(Frozen):
    """Mean words in an answer, on the answerable questions that both releases answered."""

    questions: int
    candidate_words: float
    baseline_words: float
    f1_difference: float


class NewlyWrong(Frozen):
    """The questions that the baseline got right and the candidate does not, by what broke."""

    # The evidence was not found.
    retrieval: int
    # It was, or there is none to find.
    reader: int
    # The request failed.
    failed: int
    # The texts changed, and the evidence was recognised on neither side.
    unknown: int = 0


class Grades(Frozen):
    """One side's replies to the labelled sample. To decline where there is no answer is right."""

    right: float
    wrong: float
    declined: float
    failed: float
    ungraded: float


class Review(Frozen):
    """What people's labels say of the answers that changed."""

    # It names the comparison, and seeds its sample.
    id: str
    questions: int
    changed: int
    # Of the changed: those with both labels, and how many of these came from other reviews.
    labelled: int
    reused: int
    # Those with no label that someone skipped or left empty, or on which reviewers are split.
    skipped: int
    conflicts: int
    # Those with no label that stand before a labelled one. Each is taken at its worst.
    passed_over: int
    # Among the labelled.
    worse: int
    better: int
    # Unknown without gold answers, since nothing grades the answers that did not change.
    candidate: float | None
    baseline: float | None
    difference: float
    # For these questions alone; and for all like them, however often people look.
    set_low: float
    set_high: float
    low: float
    high: float
    # About how many more would give a verdict. None when it has one, or if not even all would.
    more_labels: int | None = None
    # The drop that a pass has to rule out, unless no answer is worse or could turn out to be.
    rule_out: float | None = optional()
    could_be_worse: int | None = optional()


class Doubt(Frozen):
    """An answer that got worse, under a rule that chance leaves open."""

    rule: str
    item_id: str
    # None where the measure does not apply to that side's answer.
    baseline: float | None
    candidate: float | None
    # A hash of the rule, the question, the candidate's answers to it and both scores.
    key: str


class Acceptance(Frozen):
    """A person's word that these answers may ship. The two sides and the set are NAME@VERSION."""

    reviewer: str
    reason: str
    time: datetime
    candidate: str
    baseline: str
    golden_set: str
    answers: tuple[Doubt, ...]


class Comparison(Frozen):
    """Everything that the rules look at. With no baseline, only the candidate's part is set."""

    design: Design
    repeatability: bool = False
    questions_used: int
    rounds: int
    # Whether the whole golden set was asked. A sequential gate can stop before that.
    complete: bool
    candidate: Metrics
    baseline: Metrics | None = None
    # Set where the baseline is the history's scores: what they cannot show, if anything.
    baseline_gap: str | None = optional()

    measures: dict[str, Measured] = {}  # noqa: RUF012
    # By measure, where both sides have scores.
    differences: dict[str, Difference] = {}  # noqa: RUF012
    # The measures of the random sample, taken on the hard cases. These decide nothing.
    hard_cases: dict[str, Difference] = {}  # noqa: RUF012
    # By deciding measure, where the history has an anchor.
    anchored: dict[str, Anchored] = {}  # noqa: RUF012
    path: tuple[Look, ...] = ()
    # Worst first.
    slices: tuple[Slice, ...] = ()
    # The blocking slices that have only unlabelled questions, or too many that cannot be checked.
    ungraded_slices: tuple[str, ...] = ()
    must_pass: tuple[MustPass, ...] = ()
    length: LengthShift | None = None
    newly_wrong: NewlyWrong | None = None
    candidate_grades: Grades | None = optional()
    baseline_grades: Grades | None = optional()
    # The questions that `golden-set generate` wrote.
    model_written: int | None = optional()
    review: Review | None = None
    doubts: tuple[Doubt, ...] = ()
    # Those that hold one of the doubts.
    acceptances: tuple[Acceptance, ...] = ()

    # Unknown after a single repeat.
    candidate_noise: Noise | None = None
    baseline_noise: Noise | None = None
    # By rule name: how far noise alone can move the figure that the rule judges.
    noise_bands: dict[str, float] = {}  # noqa: RUF012


class RuleResult(Frozen):
    name: str
    status: Status
    reason: str
    figures: dict[str, float | None] = {}  # noqa: RUF012


class NextStep(Frozen):
    """The cheapest way on from an inconclusive gate. Text in backticks is something to type."""

    kind: Literal["accept", "review", "questions", "fix"]
    text: str


class Ruling(Frozen):
    verdict: Verdict
    headline: str
    rules: tuple[RuleResult, ...]
    warnings: tuple[str, ...] = ()
    # A sentence on the smallest drops that this gate would block; None when nothing was compared.
    sensitivity: str | None = None
    # Set where the verdict is inconclusive. Answers that were accepted are no longer in doubt.
    in_doubt: tuple[Doubt, ...] = ()
    next_step: NextStep | None = None
    # Those that a rule's pass rests on.
    accepted: tuple[Acceptance, ...] = ()
