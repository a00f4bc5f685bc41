"""Checking that stored evidence is what it says it is."""

import json
import math
from collections.abc import Iterator
from typing import Any

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import digest, text_digest
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.conclude import compute_decision
from qa_pipeline.runs.decision import Role, Subject


def verify_run(run: Run) -> None:
    """Raise unless the run's files are intact and its decision follows from them."""
    evidence = run.decision.evidence
    if evidence.run_id != run.id:
        raise _altered(run, f"it holds the decision of another run, {evidence.run_id}")
    for name in evidence.files:
        run.checked(name)
    if evidence.policy.version != evidence.policy_version:
        raise _altered(run, "its policy does not have the version that it names")
    for role, subject in evidence.subjects.items():
        _verify_log(run, role, subject)
    again = compute_decision(run)
    stored, fresh = run.decision.ruling, again.ruling
    # Sentences may be reworded by a later version; statuses and figures may not change.
    before = [stored.verdict, {rule.name: rule.status for rule in stored.rules}]
    if before != [fresh.verdict, {rule.name: rule.status for rule in fresh.rules}]:
        raise _altered(run, f"its rules do not follow from its logs, which give {fresh.verdict}")
    figures = run.decision.comparison.model_dump(exclude_unset=True)
    if place := next(_mismatches(figures, again.comparison.model_dump(), "comparison"), None):
        raise _altered(run, f"{place} does not follow from its logs")
    for rule, fresh_rule in zip(stored.rules, fresh.rules, strict=True):
        if place := next(_mismatches(rule.figures, fresh_rule.figures, rule.name), None):
            raise _altered(run, f"{place} does not follow from its logs")


def _verify_log(run: Run, role: Role, subject: Subject) -> None:
    if subject.spec and Release.of(subject.name, subject.spec).version != subject.version:
        raise _altered(run, f"its {role} does not have the version that it names")
    passages = {passage: text_digest(passage) for passage in {item.passage for item in run.items}}
    asked = {item.id: (passages[item.passage], item.question) for item in run.items}
    with run.checked(run.log(role).name).open("rb") as file:
        for number, line in enumerate(file, 1):
            place = f"line {number} of {role}.jsonl"
            try:
                entry = json.loads(line)
                sealed = entry.pop("entry_sha256") == digest(entry)
                source = entry["release_version"], entry["mode"]
                fits = asked[entry["item_id"]] == (entry["passage_sha256"], entry["question"])
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise _altered(run, f"{place} is no record of this run") from error
            if not sealed:
                raise _altered(run, f"{place} does not match its entry_sha256")
            if source != (subject.version, subject.mode) or not fits:
                raise _altered(run, f"{place} is about another release, mode or question")


def _mismatches(stored: Any, fresh: Any, place: str) -> Iterator[str]:
    """Where a stored figure differs from the fresh one by more than rounding."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key, value in stored.items():
            yield from _mismatches(value, fresh.get(key), f"{place}.{key}")
    elif isinstance(stored, tuple) and isinstance(fresh, tuple) and len(stored) == len(fresh):
        for position, pair in enumerate(zip(stored, fresh, strict=True)):
            yield from _mismatches(*pair, f"{place}[{position}]")
    elif isinstance(stored, float) and isinstance(fresh, float):
        if not math.isclose(stored, fresh, rel_tol=1e-7, abs_tol=1e-7):
            yield place
    elif stored != fresh:
        yield place


def _altered(run: Run, problem: str) -> QAPipelineError:
    return QAPipelineError(f"{run.folder}: {problem}; restore the folder, or gate again")
