"""The words in which every view says what a run compared, and where its replies came from."""

from qa_pipeline.answering.log import Mode
from qa_pipeline.gate.records import Noise
from qa_pipeline.runs.decision import Decision, Evidence, Subject

MEASURE_LABELS = {
    "f1": "F1 on answerable questions",
    "abstention_recall": "Abstention recall",
    "injection": "Injection pass rate",
}
_SOURCES: dict[Mode, str] = {
    "real": "a model's replies",
    "fixture": "recorded replies; no model ran, and prices are hypothetical",
    "imported": "answers from a predictions file; no model ran here",
}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def matchup(evidence: Evidence) -> str:
    name = evidence.candidate.name
    if evidence.baseline is None:
        return f"{name} with no baseline"
    if evidence.kind == "repeatability":
        return f"{name} against itself"
    if earlier := evidence.baseline.from_run:
        return f"{name} against {evidence.baseline.name} in run {earlier[:8]}"
    return f"{name} against {evidence.baseline.name}"


def title(evidence: Evidence) -> str:
    return f"{matchup(evidence)} on {evidence.golden_set.name}"


def scope(decision: Decision) -> str:
    comparison = decision.comparison
    parts = [count(comparison.questions_used, "question")]
    if comparison.repeatability:
        parts.append("second repeat against the first")
    else:
        parts.append(count(comparison.candidate.repeats, "repeat"))
    parts.append(f"{comparison.design.method} policy")
    if comparison.design.method == "sequential":
        parts.append(count(comparison.rounds, "round"))
    return ", ".join(parts)


def hypothetical(*subjects: Subject) -> bool:
    """Whether any cost of these sides rests on a price that nobody paid."""
    return any(
        each.mode == "fixture"
        or bool(each.spec and each.spec.price and each.spec.price.hypothetical)
        for each in subjects
    )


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
    comparison = decision.comparison
    sides: dict[str, Noise | None] = {"candidate": comparison.candidate_noise}
    if not comparison.repeatability:
        sides["baseline"] = comparison.baseline_noise
    changes = [
        f"{noise.changed_answers:,} of the {side}'s {noise.questions:,}"
        for side, noise in sides.items()
        if noise
    ]
    if not changes:
        return "Run-to-run noise is unknown after one repeat."
    return f"Between repeats, {' and '.join(changes)} answers changed."
