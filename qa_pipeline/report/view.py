"""What every output says of a decision: may this ship, what changed, and what was compared."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qa_pipeline.answering.log import Mode
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.diagnosis import causes_sentence
from qa_pipeline.gate.doubts import acceptance_sentence
from qa_pipeline.gate.records import RuleResult
from qa_pipeline.gate.verdict import could_be_missed, reservations
from qa_pipeline.measures.base import Wording
from qa_pipeline.report.figures import amount, count, hypothetical, noise_by_side, percent
from qa_pipeline.runs.archive import SCORES
from qa_pipeline.runs.decision import Decision, Evidence, Subject, is_live

# The rules that are no measure. In a subject, {} is the slice.
_RULES = {
    "schema_validity": Wording(
        "Schema validity",
        subject="the form of replies",
        question="Do replies come in the right form?",
        effect="{}% of the replies can be read ({})",
    ),
    "latency_p95": Wording(
        "Speed", "", "speed", "Is it fast enough?", effect="one request in 20 takes over {} ms ({})"
    ),
    "cost": Wording(
        "Cost", "", "cost", "Is it cheap enough?", effect="1,000 requests cost {} ({})"
    ),
    "cumulative_drop": Wording(
        "Cumulative drop",
        subject="the fall since the best release",
        question="Have small falls added up over releases?",
        effect="it scores {} out of 100 ({} in an earlier release)",
    ),
    "errors": Wording("Errors", "", "failed requests", "Do requests get a reply?"),
    "baseline": Wording("Baseline", "", "a sound baseline", "Is it sound enough to compare with?"),
    "drift": Wording("Drift", "", "whether anything is new", "Are there new replies to check?"),
    "earlier_try": Wording("Earlier try", "", "earlier tries", "Was this version stopped before?"),
    "slices": Wording("Slices", "", "slices", "Did any kind of question get far worse?"),
    "slice": Wording("Slice {}", "", "the slice {}", "Did this kind of question get worse?"),
    "must_pass": Wording("Must pass {}", "", "the must-pass slice {}", "Is every one right?"),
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
    """It always has a title and a subject."""
    if criterion := criteria_of(decision.evidence.policy, decision.evidence.design).get(rule):
        own = criterion.measure.wording
        return own._replace(subject=own.subject or criterion.noun)
    kind, _, name = rule.partition(":")
    own = _RULES.get(kind) or Wording(kind, subject=kind)
    return own._replace(title=own.title.format(name), subject=own.subject.format(name))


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


def scope(decision: Decision) -> str:
    comparison = decision.comparison
    noise = comparison.candidate_noise
    parts = [
        questions(comparison.questions_used, comparison.model_written),
        f"{noise.questions:,} of them repeated"
        if noise and noise.questions < comparison.questions_used
        else count(noise.repeats if noise else 1, "repeat"),
        f"{comparison.design.method} policy",
    ]
    if comparison.design.method == "sequential" or comparison.rounds > 1:
        parts.append(count(comparison.rounds, "round"))
    return ", ".join(parts)


def mode_note(*subjects: Subject) -> str:
    modes = list(dict.fromkeys(each.mode for each in subjects))
    if len(modes) == 1:
        note = f"{modes[0].capitalize()} mode: {_SOURCES[modes[0]]}."
    else:
        note = f"Mixed modes: {', '.join(f'{each.name} is {each.mode}' for each in subjects)}."
    if "fixture" not in modes and hypothetical(*subjects):
        note += " Prices are hypothetical."
    return note


def noise_note(decision: Decision) -> str:
    sides = noise_by_side(decision)
    if not sides:
        return "Run-to-run noise is unknown after one repeat."
    changes = [
        f"{noise.changed_answers:,} of {noise.questions:,} for the {role}"
        for role, noise in sides.items()
    ]
    note = f"Answers that changed between repeats: {', '.join(changes)}."
    asked = {"candidate": decision.comparison.candidate, "baseline": decision.comparison.baseline}
    once = [
        f"the {role}'s other {count(own.questions - noise.questions, 'question')}"
        for role, noise in sides.items()
        if (own := asked[role]) and own.questions > noise.questions
    ]
    return f"{note} Asked only once: {' and '.join(once)}." if once else note


def checker_notes(evidence: Evidence) -> Iterator[str]:
    """Which models gave the judged figures, and whether the judge was held against people."""
    for task, used in evidence.checkers.items():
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


def outcome(decision: Decision) -> str:
    """The headline without the figures, for a view in which each rule's reason follows it."""
    ruling = decision.ruling
    causes = [rule.name for rule in ruling.rules if rule.status == ruling.verdict]
    if ruling.verdict == "pass":
        sentences = [f"{count(len(causes), 'rule')} passed"]
    elif ruling.verdict == "block":
        sentences = [f"Blocked by {', '.join(causes)}"]
    else:
        stopped = "The gate stopped before the golden set was complete"
        sentences = [f"Not settled: {', '.join(causes)}" if causes else stopped]
    if decision.evidence.kind == "drift":
        own = decision.evidence.usage["candidate"]
        new = f"replies stored by {own.last_reply:%Y-%m-%d %H:%M} UTC"
        new = "new replies" if own.reused < own.requests else new
        sentences.append(f"This is a drift check: {new} against the release's earlier ones")
    return ". ".join([*sentences, *reservations(ruling.rules, decision.comparison)]) + "."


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
        obstacle, step = _promotion(evidence)
        ship = f"{name} may ship: it passed every rule that applies"
        if obstacle:
            ship = f"{name} passed, but cannot be promoted on this run: {obstacle}"
            caveat = "cannot be promoted"
        elif evidence.baseline is None:
            ship = f"{name} may ship as a first release: it passed the rules that need no baseline"
            caveat = "not compared"
    if ruling.verdict == "pass" and ruling.accepted:
        caveat = caveat or "accepted"
    ship = ". ".join([ship, *map(acceptance_sentence, ruling.accepted)]) + "."
    tone = "neutral" if caveat else ruling.verdict
    return Opening(tone, caveat, ship, _changed(decision), _missed(decision), step)


def _promotion(evidence: Evidence) -> tuple[str | None, str]:
    """What keeps a pass from counting for a promotion, and the next step."""
    candidate, listed = evidence.candidate, evidence.policy.golden_sets
    if candidate.mode == "imported":
        step = "To promote it, describe the system in a release file, and gate that."
        return "its answers came from a file", step
    is_current = SCORES in evidence.files and not candidate.from_run
    name = shlex.quote(shlex.split(evidence.arguments)[0]) if is_current else candidate.name
    obstacle = evidence.obstacle
    if not (is_live(candidate) and is_current):
        obstacle = "its replies were recorded earlier"
    elif evidence.golden_set.name not in listed:
        obstacle = f"gate.yaml does not list the golden set {evidence.golden_set.name}"
    if obstacle:
        return obstacle, f"To promote it, first run `qa-pipeline gate {name}`."
    promote = f"`qa-pipeline release promote {name}`"
    if others := [each for each in listed if each != evidence.golden_set.name]:
        return None, f"Once it has passed on {_listed(others)} too, run {promote}."
    return None, f"Run {promote}."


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
    evidence, rules = decision.evidence, {rule.name: rule for rule in decision.ruling.rules}
    telling = [rule.name for rule in causes_of(decision)]
    if "errors" in telling and rules["errors"].status == "inconclusive":
        return "Too many requests failed to say what changed for users."
    compared = decision.comparison.baseline
    usual = [evidence.design.measures.answer, "abstention_recall", *rules]
    for names in (telling, usual):
        said = (_effect(rules[name], decision) for name in dict.fromkeys(names) if name in rules)
        if clauses := list(filter(None, said))[:_MOST_EFFECTS]:
            start = "What users would see" if compared else "With nothing to compare it with"
            causes = causes_sentence(decision.comparison.newly_wrong)
            return f"{start}: {', and '.join(clauses)}." + f" {causes}." * bool(causes)
    return "No rule measured what users would notice."


def _effect(rule: RuleResult, decision: Decision) -> str | None:
    """A clause, or None for a rule with no figure that says anything."""
    figures, kind = rule.figures, rule.name.partition(":")[0]
    if kind == "errors" and (failed := figures.get("release_errors")):
        return f"{percent(failed)} of requests fail"
    if kind == "must_pass" and (failed := figures.get("failed")):
        return f"{failed:,.0f} of {figures['questions']:,.0f} must-pass questions go wrong"
    if kind == "reviewed_accuracy" and (review := decision.comparison.review):
        changed = f"{review.changed:,} of {review.questions:,} answers changed"
        if not review.labelled:
            return changed + ", which nobody has reviewed" * bool(review.changed)
        judged = f"{review.worse:,} worse and {review.better:,} better"
        return f"{changed}; of the {review.labelled:,} reviewed, people found {judged}"
    now, before = figures.get("candidate"), figures.get("baseline")
    if now is None or (rule.status == "skipped" and decision.comparison.baseline):
        return None

    def show(value: float) -> str:
        is_amount = kind in ("latency_p95", "cost")
        return amount(value) if is_amount else percent(value)[:-1].removesuffix(".0")

    wording, moved = wording_of(rule.name, decision), ""
    clause = wording.effect or "{2} scores {0} out of 100 ({1})"
    if before is not None:
        moved = f"{'down' if now < before else 'up'} from {show(before)}{'%' * ('{}%' in clause)}"
        moved = "as before" if show(now) == show(before) else moved
    return clause.format(show(now), moved, wording.subject).removesuffix(" ()").replace(", )", ")")


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
