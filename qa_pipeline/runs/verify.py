"""Checking that stored evidence is what it says it is."""

import json
import math
from collections.abc import Iterator
from importlib.metadata import version
from itertools import chain
from typing import Any

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import digest, file_digest, text_digest
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.history import read_history
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import DECISION, Run, run_at
from qa_pipeline.runs.conclude import compute_decision
from qa_pipeline.runs.decision import Decision, Role, Subject

# The keys of a comparison whose values are wording, not figures.
_SENTENCES = frozenset({"example", "first_error", "title"})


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
    if problem := _disagreement(run.decision, compute_decision(run)):
        if evidence.tool_version != version("qa-pipeline"):
            problem += f" (qa-pipeline {evidence.tool_version} made it; try that version)"
        raise _altered(run, problem)


def verify_history(workspace: Workspace) -> None:
    """Raise if a release in the history was edited, or a decision that it names and is at hand."""
    for entry in read_history(workspace):
        for approval in entry.approvals:
            run = run_at(workspace, approval.run_id)
            if run.decided and file_digest(run.folder / DECISION) != approval.sha256:
                raise _altered(run, f"it is not the decision that allowed {entry.release.key}")


def _disagreement(stored: Decision, fresh: Decision) -> str | None:
    # A later version may reword sentences and add rules or figures, but change none of these.
    rules = {rule.name: rule for rule in fresh.ruling.rules}
    statuses = {(rule.name, rule.status) for rule in rules.values()}
    if stored.ruling.verdict != fresh.ruling.verdict or any(
        (rule.name, rule.status) not in statuses for rule in stored.ruling.rules
    ):
        return f"its rules do not follow from its logs, which give {fresh.ruling.verdict}"
    figures = stored.comparison.model_dump(exclude_unset=True)
    if stored.comparison.design.rules_version == 1:  # It left some figures of some measures unset.
        differences = stored.comparison.differences.items()
        figures["differences"] = {name: d.model_dump(exclude_none=True) for name, d in differences}
    places = chain(
        _mismatches(figures, fresh.comparison.model_dump(), "comparison"),
        *(_mismatches(r.figures, rules[r.name].figures, r.name) for r in stored.ruling.rules),
    )
    return next((f"{place} does not follow from its logs" for place in places), None)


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
        for key in (key for key in stored if key not in _SENTENCES):
            yield from _mismatches(stored[key], fresh.get(key), f"{place}.{key}")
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
