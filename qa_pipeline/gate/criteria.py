"""Which measures a gate uses, and the limits that the policy sets on each."""

from collections.abc import Mapping
from dataclasses import dataclass

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Design, Selection
from qa_pipeline.measures import must_pass
from qa_pipeline.measures.base import Measure, Situation, Traits, traits_of
from qa_pipeline.measures.catalog import MEASURES
from qa_pipeline.measures.custom import Custom
from qa_pipeline.measures.table import score_column

RECALL = "abstention_recall"
_ANSWER_MEASURES = {"judge": "judged_accuracy"}
# What decisions used before they recorded their measures, each at version 1.
_FIRST_MEASURES = (
    *("f1", RECALL, "injection", "groundedness", "judged_accuracy"),
    *(f"check_{name}" for name in ("format", "quote", "reference", "length", "all_four")),
)


@dataclass(frozen=True, kw_only=True)
class Criterion:
    """A measure, as one gate applies it."""

    measure: Measure
    traits: Traits
    margin: float | None
    floor: float | None
    # Its other numbers in gate.yaml.
    settings: Mapping[str, float | None]
    # Whether it is the one that says if answers got worse, or one that was passed over for that.
    is_answer: bool
    passed_over: bool

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def noun(self) -> str:
        return self.traits.noun or self.name

    @property
    def column(self) -> str:
        return score_column(self.measure)

    @property
    def is_rule(self) -> bool:
        return self.passed_over or self.margin is not None or self.floor is not None

    @property
    def scored_at_end(self) -> bool:
        """A model's calls are paid for, so it follows the rounds only if it grades the answers."""
        return self.traits.asks_model and not self.is_answer

    @property
    def draws_questions(self) -> bool:
        """Whether a sequential gate asks on until this measure is settled."""
        fixtures = self.traits.questions == "fixtures"
        return self.margin is not None and not fixtures and not self.scored_at_end


def select(policy: Policy, *, sentences: bool) -> Selection:
    chosen: str = policy.answer_measure
    if chosen == "auto":
        chosen = "correctness" if sentences else "f1"
    known = known_measures(policy)
    situation = Situation(
        sentences=sentences,
        answer=_ANSWER_MEASURES.get(chosen, chosen),
        tasks=policy.checkers.keys(),
        limited={each.name for each in known if policy.rules.of(each.name).is_set},
    )
    versions: dict[str, int] = {}
    for measure in known:
        if traits_of(measure).fits(situation):
            versions[measure.name] = max(measure.version, versions.get(measure.name, 0))
    if policy.slices.must_pass:
        versions[must_pass.NAME] = must_pass.MustPassScore.version
    return Selection(answer=situation.answer, sentences=sentences, versions=versions)


def known_measures(policy: Policy) -> list[Measure]:
    return [*MEASURES, *(Custom(*each) for each in policy.rules.own_checks.items())]


def selection_of(policy: Policy, design: Design) -> Selection:
    if design.measures is not None:
        return design.measures
    known = {each.name: traits_of(each).task for each in MEASURES if each.version == 1}
    used = (name for name in _FIRST_MEASURES if known[name] in (None, *policy.checkers))
    return Selection(answer="f1", sentences=False, versions=dict.fromkeys(used, 1))


def criteria_of(policy: Policy, design: Design) -> dict[str, Criterion]:
    """The gate's measures by name, each at the version that its design records."""
    return criteria_for(policy, selection_of(policy, design))


def criteria_for(policy: Policy, selection: Selection) -> dict[str, Criterion]:
    known = {(each.name, each.version): each for each in known_measures(policy)}
    if grader := known.get((selection.answer, selection.versions[selection.answer])):
        critical = must_pass.MustPassScore(grader)
        known[critical.name, critical.version] = critical
    criteria = {}
    for name, version in selection.versions.items():
        if (measure := known.get((name, version))) is None:
            raise QAPipelineError(
                f"this decision used version {version} of the measure {name}, which is from a "
                "later qa-pipeline; upgrade"
            )
        criteria[name] = _criterion(measure, policy, is_answer=name == selection.answer)
    return criteria


def answer_of(criteria: Mapping[str, Criterion]) -> Criterion:
    return next(each for each in criteria.values() if each.is_answer)


def _criterion(measure: Measure, policy: Policy, *, is_answer: bool) -> Criterion:
    traits, given = traits_of(measure), policy.rules.of(measure.name)
    margin, floor = (given.margin, given.floor) if given.is_set else (traits.margin, traits.floor)
    passed_over = traits.grades_answers and not is_answer
    if passed_over:
        margin = None
    elif is_answer and margin is None:
        # A team that has tightened F1 must not get a looser gate when its answers grow longer.
        margin = policy.rules.f1.margin
    return Criterion(
        measure=measure,
        traits=traits,
        margin=margin,
        floor=floor,
        settings={key: value for key, value in given if isinstance(value, float)},
        is_answer=is_answer,
        passed_over=passed_over,
    )
