"""The rule, which measures a gate holds to it, and on what terms."""

from collections.abc import Collection, Mapping
from statistics import NormalDist

from qa_pipeline.core.limits import exceeds
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Design, Difference, Selection, Verdict
from qa_pipeline.measures import must_pass, reviewed
from qa_pipeline.measures.base import Feature, Measure, Situation
from qa_pipeline.measures.catalog import MEASURES
from qa_pipeline.measures.custom import Custom

RECALL = "abstention_recall"
OFF = "it is off in gate.yaml"
_ANSWER_MEASURES = {"judge": "judged_accuracy", "reviewed": reviewed.NAME}


def judge(fall: float, margin: float, *, certain: bool, ruled_out: bool = True) -> Verdict:
    """The rule, for every measure, round, slice, review and anchor.

    A fall is `certain` if chance does not explain it. Where a pass has to show more than a small
    fall, `ruled_out` says whether it does.
    """
    if exceeds(fall, margin):
        return "block" if certain else "inconclusive"
    return "pass" if ruled_out else "inconclusive"


def judge_floor(floor: float, *, least: float, most: float) -> Verdict:
    """The rule for a figure that lies between `least` and `most`."""
    return judge(floor, least, certain=exceeds(floor, most))


class Criterion:
    """A measure, as one gate applies it."""

    def __init__(self, measure: Measure, policy: Policy, design: Design) -> None:
        self.measure, self.policy, self.design = measure, policy, design
        self.name, self.noun = measure.name, measure.wording.noun or measure.name
        # Whether it is the one that says if answers got worse, or one that gave way to that.
        self.is_answer = self.name == design.measures.answer
        self.passed_over = measure.grades_answers and not self.is_answer
        # Why it judges nothing in this gate, if so.
        self.skipped = design.measures.skipped.get(self.name)
        self.margin = None if self.passed_over or self.skipped else measure.margin
        self.floor = None if self.skipped else measure.floor
        limited = self.margin is not None or self.floor is not None
        self.is_rule = limited or self.passed_over or self.skipped is not None
        # Whether it is held to the best release so far.
        self.can_slide = self.margin is not None and not measure.two_sided

        self.on_fixtures = measure.questions == "fixtures"
        # A model's calls are paid for, so it follows the rounds only if it grades the answers.
        self.scored_at_end = measure.sampled or (measure.asks_model and not self.is_answer)
        # Whether a gate asks on until this measure is settled, and in which rounds.
        self.draws_questions = not (self.margin is None or self.on_fixtures or self.scored_at_end)
        self.track = design.tracks.get(self.name)
        # A fixed gate cannot ask more, so some of its rules do not wait for their interval.
        self.blocks_on_fall = measure.blocks_on_fall and design.method == "fixed"

    @property
    def rule_out(self) -> float | None:
        """The drop that a pass has to rule out. It is never less than the margin allows."""
        if self.margin is None:
            return None
        if self.policy.policy == "sequential" and (self.track or self.measure.sampled):
            return self.margin
        grades = self.is_answer or self.measure.sampled
        return max(self.policy.statistics.rule_out, self.margin) if grades else None

    def rules_out(self, low: float) -> bool:
        return self.rule_out is None or not exceeds(-low, self.rule_out)

    @property
    def block_tail(self) -> float:
        """The chance of a false block. The answer measure has one; the others share a second."""
        sharing = 1 if self.is_answer or self.design.method == "fixed" else self.design.sharing
        return self.policy.statistics.tail / sharing / (1 + self.design.repeated)

    @property
    def to_block(self) -> float:
        """The standard errors that a fall must span, so that chance does not explain it."""
        if self.track:
            return self.track.critical_value
        # The gate stops by measures that may move with this one, so their rounds count.
        follows = () if self.on_fixtures else self.design.tracks.values()
        return max([_errors(self.block_tail), *(each.critical_value for each in follows)])

    def to_pass(self, questions: int) -> float:
        """The standard errors from a difference down to its interval's low end."""
        if self.design.method == "fixed" or self.rule_out is None:
            return self.to_block
        if self.track:
            return self.track.to_pass_at(questions)
        return _errors(self.policy.sequential.false_pass / 100 / (1 + self.design.repeated))

    def fall(self, found: Difference) -> float:
        """The points by which the measure moved the wrong way."""
        return abs(found.difference) if self.measure.two_sided else -found.difference

    def judge(self, found: Difference) -> Verdict:
        """What its difference comes to, before any acceptance."""
        certain = exceeds(0, found.high) or (self.measure.two_sided and exceeds(found.low, 0))
        if found.p_value is not None:
            certain = not exceeds(found.p_value, self.policy.statistics.tail)
        return judge(
            self.fall(found),
            self.margin or 0,
            certain=certain or self.blocks_on_fall,
            ruled_out=not found.worse or self.rules_out(found.low),
        )


def single_look(policy: Policy) -> float:
    """The standard errors in an interval that is looked at once."""
    return _errors(policy.statistics.tail)


def _errors(tail: float) -> float:
    return -NormalDist().inv_cdf(tail)


def select(policy: Policy, *, sentences: bool, has: Collection[Feature] = ()) -> Selection:
    chosen: str = policy.answer_measure
    if chosen == "auto":
        # The form of its answers must not let a candidate choose a rule that is off.
        ungraded = "correctness" in policy.rules.off and "equivalence" not in policy.checkers
        by_overlap = "f1" not in policy.rules.off and (ungraded or not sentences)
        chosen = "reviewed" if "no_labels" in has else "f1" if by_overlap else "correctness"
    gate = _situation(policy, sentences, _ANSWER_MEASURES.get(chosen, chosen))
    taken = [measure for measure in measures_of(policy, gate).values() if measure.applies(has)]
    versions = {measure.name: measure.version for measure in taken}
    if policy.slices.must_pass:
        versions[must_pass.NAME] = must_pass.MustPassScore.version
    skipped = {m.name: OFF if m.name in policy.rules.off else m.skipped(has) for m in taken}
    return Selection(
        answer=gate.answer,
        sentences=sentences,
        sources="sources" in has,
        versions=versions,
        skipped={name: reason for name, reason in skipped.items() if reason},
    )


def _situation(policy: Policy, sentences: bool, answer: str) -> Situation:
    min_kappa = policy.rules.judged_accuracy.min_kappa
    return Situation(sentences, answer, tuple(policy.checkers), min_kappa)


def measures_of(policy: Policy, gate: Situation) -> dict[str, Measure]:
    """Those of the table and the team's own checks, each with its settings."""
    rules = policy.rules
    measures = {name: measure(rules.of(name), gate) for name, measure in MEASURES.items()}
    return measures | {name: Custom(name, own, gate) for name, own in rules.own_checks.items()}


def criteria_of(policy: Policy, design: Design) -> dict[str, Criterion]:
    """The gate's measures by name."""
    chosen = design.measures
    known = measures_of(policy, _situation(policy, chosen.sentences, chosen.answer))
    known[must_pass.NAME] = must_pass.MustPassScore(known[grader_name(chosen)])
    return {n: Criterion(known[n], policy, design) for n in chosen.versions if n in known}


def criteria_for(policy: Policy, selection: Selection) -> dict[str, Criterion]:
    """Those of a gate whose rounds are not planned."""
    return criteria_of(policy, Design(method="auto", golden_questions=0, measures=selection))


def is_current(policy: Policy, selection: Selection) -> bool:
    """Whether its measures have the same versions today."""
    criteria = criteria_for(policy, selection)
    return selection.versions == {name: each.measure.version for name, each in criteria.items()}


def grader_name(selection: Selection) -> str:
    """The measure that grades every labelled answer: the answer measure, unless people do that."""
    if selection.answer != reviewed.NAME:
        return selection.answer
    return "judged_accuracy" if "judged_accuracy" in selection.versions else "correctness"


def answer_of(criteria: Mapping[str, Criterion]) -> Criterion:
    return next(each for each in criteria.values() if each.is_answer)
