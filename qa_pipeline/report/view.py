"""What every output says of a decision: may this ship, what changed, and what was compared."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qa_pipeline.answering.log import Mode
from qa_pipeline.gate.cautions import could_be_missed, reservations
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.diagnosis import causes_sentence
from qa_pipeline.gate.records import WORST_FIRST, RuleResult
from qa_pipeline.gate.rules import acceptance_sentence
from qa_pipeline.measures.base import Wording
from qa_pipeline.report.figures import count, grades, hypothetical, noise_by_side, percent
from qa_pipeline.runs.archive import SCORES
from qa_pipeline.runs.decision import Decision, Evidence, Subject, is_live

# The subject and the question of each rule that is no measure. {} is the slice.
_RULES = {
    "schema_validity": ("the form of replies", "Do replies come in the right form?"),
    "latency_p95": ("speed", "Is it fast enough?"),
    "cost": ("cost", "Is it cheap enough?"),
    "cumulative_drop": ("the fall since the best release", "Do falls add up?"),
    "errors": ("failed requests", "Do requests get a reply?"),
    "baseline": ("a sound baseline", "Is it sound enough to compare with?"),
    "drift": ("whether anything is new", "Are there new replies to check?"),
    "earlier_try": ("earlier tries", "Was this version stopped before?"),
    "slices": ("slices", "Did any kind of question get far worse?"),
    "slice": ("the slice {}", "Did this kind of question get worse?"),
    "must_pass": ("the must-pass slice {}", "Is every one right?"),
}
_NEXT_WHEN_BLOCKED = {
    "earlier_try": "Change the release to fix what that run found, and gate again.",
    "errors": "Fix the failures that are listed under the rule, and gate again.",
    "latency_p95": "Make it faster, or raise the budget in gate.yaml, and gate again.",
    "cost": "Make it cheaper, or raise the budget in gate.yaml, and gate again.",
}
_MOST_EFFECTS = 2
_CHECKERS = {
    "support": "Groundedness is checked by {}.",
    "claims": "Support is judged by {}.",
    "rubric": "Rubrics are judged by {}; no validation covers them.",
}
_SOURCES: dict[Mode, str] = {
    "real": "a model's replies",
    "fixture": "recorded replies; no model ran, and prices are hypothetical",
    "imported": "answers from a predictions file; no model ran here",
}


def questions(number: int, model_written: int | None) -> str:
    written = f", {model_written:,} model-written" if model_written else ""
    return count(number, "question") + written


def label_of(subject: Subject) -> str:
    return subject.release.label if subject.release else subject.key


def name_of(label: str) -> str:
    """Of NAME@VERSION, with any build that follows it."""
    key, space, build = label.partition(" (build ")
    return key.rpartition("@")[0] + space + build


def version_in(label: str) -> str:
    return label.partition(" (build ")[0].rpartition("@")[2]


def same_release(label: str, other: str) -> bool:
    """Whether they have one version, and one build as far as both are known."""
    builds = {each.partition(" (build ")[2] for each in (label, other)} - {""}
    return version_in(label) == version_in(other) and len(builds) < 2


def wording_of(rule: str, decision: Decision) -> Wording:
    """It always has a subject."""
    if criterion := criteria_of(decision.evidence.policy, decision.evidence.design).get(rule):
        own = criterion.measure.wording
        return own._replace(subject=own.subject or criterion.noun)
    kind, _, name = rule.partition(":")
    subject, question = _RULES.get(kind, (kind, ""))
    return Wording(rule, subject=subject.format(name), question=question)


def rules_of(decision: Decision) -> list[RuleResult]:
    """Worst first. A grader that was passed over says little of sentences, and is left out."""
    design = decision.evidence.design
    criteria = criteria_of(decision.evidence.policy, design) if design.measures.sentences else {}
    unused = {(name, "skipped") for name, each in criteria.items() if each.passed_over}
    rules = (rule for rule in decision.ruling.rules if (rule.name, rule.status) not in unused)
    return sorted(rules, key=lambda rule: WORST_FIRST.index(rule.status))


def causes_of(decision: Decision) -> list[RuleResult]:
    """The rules that gave a verdict other than a pass. Errors and the baseline explain the rest."""
    verdict = decision.ruling.verdict
    rules = [rule for rule in decision.ruling.rules if rule.status == verdict != "pass"]
    return sorted(rules, key=lambda rule: rule.name not in ("errors", "baseline"))


def examples(decision: Decision) -> list[str]:
    """One answer behind each measure that blocked, with the measure's reason."""
    measures = decision.comparison.measures
    return [
        f"For example, under {rule.name}, {found.example}"
        for rule in decision.ruling.rules
        if rule.status == "block" and (found := measures.get(rule.name)) and found.example
    ]


def grades_sentence(decision: Decision) -> str:
    parts = [f"{label.lower()} {' to '.join(cells[:2])}" for label, *cells in grades(decision)[1:]]
    return f"Answers: {', '.join(parts)}." if parts else ""


def matchup(evidence: Evidence) -> str:
    name = evidence.candidate.name
    if evidence.baseline is None:
        return f"{name} with no baseline"
    if evidence.kind == "repeatability":
        return f"{name} against itself"
    builds = evidence.candidate.build, evidence.baseline.build
    if evidence.promoted or (all(builds) and builds[0] != builds[1]):
        own, other = (f"build {build}" if build else "production" for build in builds)
        name += f" ({own})" * bool(builds[0])
        return f"{name} against {other}" + " (as scored at promotion)" * bool(evidence.promoted)
    if earlier := evidence.baseline.from_run:
        return f"{name} against {evidence.baseline.name} in run {earlier[:8]}"
    if name == evidence.baseline.name:
        return f"{evidence.candidate.key} against {evidence.baseline.key}"
    return f"{name} against {evidence.baseline.name}"


def title(evidence: Evidence) -> str:
    return f"{matchup(evidence)} on {evidence.golden_set.name}"


def provenance(evidence: Evidence) -> str:
    versions = [*evidence.subjects.items(), ("golden set", evidence.golden_set)]
    used = ", ".join(f"{name} `{each.key}`" for name, each in versions)
    tool = f"qa-pipeline {evidence.tool_version}"
    return f"Run `{evidence.run_id}`: {used}, policy `{evidence.policy_version}`, {tool}."


def scope(decision: Decision) -> str:
    comparison, noise = decision.comparison, decision.comparison.candidate_noise
    repeats = count(noise.repeats if noise else 1, "repeat")
    if noise and noise.questions < comparison.questions_used:
        repeats = f"{noise.questions:,} of them repeated"
    asked = questions(comparison.questions_used, comparison.model_written)
    rounds = f", {comparison.rounds} rounds" if comparison.rounds > 1 else ""
    return f"{asked}, {repeats}, {comparison.design.method} policy{rounds}"


def mode_note(*subjects: Subject) -> str:
    modes = list(dict.fromkeys(each.mode for each in subjects))
    if len(modes) == 1:
        note = f"{modes[0].capitalize()} mode: {_SOURCES[modes[0]]}."
    else:
        note = f"Mixed modes: {', '.join(f'{each.name} is {each.mode}' for each in subjects)}."
    if "fixture" not in modes and hypothetical(*subjects):
        note += " Prices are hypothetical."
    return note


def notes(decision: Decision) -> Iterator[str]:
    """What qualifies the figures: noise, the models that judged, and how far to trust those."""
    if sides := noise_by_side(decision).items():
        changes = (f"{e.changed_answers:,} of {e.questions:,} for the {role}" for role, e in sides)
        yield f"Answers that changed between repeats: {', '.join(changes)}."
    else:
        yield "Run-to-run noise is unknown after one repeat."
    for task, used in decision.evidence.checkers.items():
        note = _CHECKERS.get(task, "The judge is {}, which has no stored validation.")
        if used.validation and task not in _CHECKERS:
            note = f"The judge is {{}}, validated at kappa {used.validation.judge.kappa:.2f}."
        yield note.format(used.checker.key)
        if used.unasked:
            yield (
                f"On {count(used.unasked, 'question')} both sides gave the same answer, which "
                "correctness graded in the judge's place, so the level of judged accuracy is "
                "partly automatic."
            )


class Opening(NamedTuple):
    """Text in backticks is something to type."""

    # The verdict, or "neutral" for a pass with a reservation.
    tone: str
    # That reservation in a few words.
    caveat: str
    ship: str
    changed: str
    missed: str
    next: str
    # What the verdict does not cover, as far as `ship` has not said it.
    limits: str


def opening(decision: Decision) -> Opening:
    evidence, ruling, causes = decision.evidence, decision.ruling, causes_of(decision)
    name, check, caveat = evidence.candidate.name, evidence.kind in ("drift", "repeatability"), ""
    if ruling.verdict == "block":
        ship = f"{name} {'does not match its own earlier answers' if check else 'must not ship'}"
        ship += f": it breaks {_named(causes, decision)}"
        step = "Read the questions that went wrong, fix the release, and gate again."
        if check:
            step = "Read the questions that changed, and find what moved: the model or the data."
        step = _NEXT_WHEN_BLOCKED.get(causes[0].name, step)
    elif ruling.verdict == "inconclusive":
        why = f"could not settle {_named(causes, decision)}" if causes else "stopped early"
        ship = f"The check of {name} has no result" if check else f"{name} cannot ship yet"
        ship += f": the gate {why}"
        step = ruling.next_step.text if ruling.next_step else "Gate again."
    elif check:
        ship = f"{name} passed a check against its own answers, which ships nothing new"
        step = "There is nothing to do."
    else:
        ship, caveat, step = _promotion(evidence)
    if ruling.verdict == "pass" and ruling.accepted:
        caveat = caveat or "accepted"
    ship = ". ".join([ship, *map(acceptance_sentence, ruling.accepted)]) + "."
    tone = "neutral" if caveat else ruling.verdict
    reserved = reservations(ruling.rules, decision.comparison)
    limits = " ".join(f"{each}." for each in reserved if each not in ship)
    return Opening(tone, caveat, ship, _changed(decision), _missed(decision), step, limits)


def _promotion(evidence: Evidence) -> tuple[str, str, str]:
    """Whether this pass lets the candidate ship, any reservation, and the next step."""
    candidate, golden, obstacle = evidence.candidate, evidence.golden_set.name, evidence.obstacle
    is_current = SCORES in evidence.files and not candidate.from_run
    typed = shlex.quote(shlex.split(evidence.arguments)[0]) if is_current else candidate.name
    step = f"To promote it, first run `qa-pipeline gate {typed}`."
    if candidate.mode == "imported":
        obstacle = "its answers came from a file"
        step = "To promote it, describe the system in a release file, and gate that."
    elif not (is_live(candidate) and is_current):
        obstacle = "its replies were recorded earlier"
    elif golden not in evidence.policy.golden_sets:
        obstacle = f"gate.yaml does not list the golden set {golden}"
    if obstacle:
        ship = f"{candidate.name} passed, but cannot be promoted on this run: {obstacle}"
        return ship, "cannot be promoted", step
    others = [each for each in evidence.policy.golden_sets if each != golden]
    condition = f" if it passes on {_listed(others)} too" if others else ""
    ship = f"{candidate.name} may ship{condition}"
    step = f"{'Then run' if others else 'Run'} `qa-pipeline release promote {typed}`."
    if evidence.baseline is None:
        return f"{ship}: it passed the rules that need no baseline", "not compared", step
    return f"{ship}: it passed every rule that applies", "", step


def _missed(decision: Decision) -> str:
    ruling, comparison = decision.ruling, decision.comparison
    if ruling.verdict != "pass":
        return ruling.sensitivity or ""
    said = [f"{each}." for each in could_be_missed(ruling.rules, comparison)]
    said = said or [ruling.sensitivity or ""]
    if worse := next((each for each in comparison.slices if each.flagged), None):
        said.append(f"The slice {worse.name} got worse by {-worse.difference:.1f} points.")
    return " ".join(said).strip()


def _named(rules: list[RuleResult], decision: Decision) -> str:
    nouns = [wording_of(rule.name, decision).subject for rule in rules]
    nouns = nouns if len(nouns) <= 3 else [*nouns[:2], f"{len(nouns) - 2} more"]
    return f"the rule{'s' * (len(rules) > 1)} on {_listed(nouns)}"


def _changed(decision: Decision) -> str:
    """What stopped the release or is in doubt, or else how its answers fared."""
    comparison, causes = decision.comparison, causes_of(decision)
    answer = comparison.design.measures.answer
    telling = causes or sorted(decision.ruling.rules, key=lambda rule: rule.name != answer)
    effects = [_effect(rule, decision) for rule in telling]
    if causes and not effects[0]:  # As in an outage, when the other figures would mislead.
        return f"Under {causes[0].name}: {causes[0].reason.rstrip('.')}."
    if not (clauses := list(filter(None, effects))[:_MOST_EFFECTS]):
        return ""
    start = "What users would see" if comparison.baseline else "With nothing to compare it with"
    broke = causes_sentence(comparison.newly_wrong)
    return f"{start}: {', and '.join(clauses)}." + f" {broke}." * bool(broke)


def _effect(rule: RuleResult, decision: Decision) -> str | None:
    """A measure's own clause on its figure, if it has both."""
    now, before = rule.figures.get("candidate"), rule.figures.get("baseline")
    clause = wording_of(rule.name, decision).effect
    if not clause or now is None or (rule.status == "skipped" and decision.comparison.baseline):
        return None
    new, old = (percent(each or 0)[:-1].removesuffix(".0") for each in (now, before))
    if before is None:
        return clause.format(new, "").removesuffix(" ()").replace(", )", ")")
    moved = f"{'down' if now < before else 'up'} from {old}{'%' * ('{}%' in clause)}"
    return clause.format(new, "as before" if new == old else moved)


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
