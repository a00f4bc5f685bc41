"""People's acceptances of the answers in doubt. Each is a file for git, with no answer's text."""

from pathlib import Path

from qa_pipeline.answering.store import UnfinishedRun
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_bytes, write_whole
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.records import Stored, now
from qa_pipeline.core.text import one_line
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.records import Acceptance
from qa_pipeline.release.history import read_history
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Evidence, is_live


class _File(Stored):
    acceptance: Acceptance


def accept(workspace: Workspace, run: Run, *, reason: str, reviewer: str) -> Acceptance:
    """Record that the run's answers in doubt may ship. The next gate takes that into account."""
    evidence, ruling = run.evidence, run.decision.ruling
    if not reason.strip(". \t\r\n"):
        raise QAPipelineError("an acceptance is recorded with its cause; give a reason in words")
    if not reviewer.strip():
        raise QAPipelineError("an acceptance is recorded with a name; give the reviewer's")
    if not ruling.in_doubt or evidence.baseline is None:
        raise QAPipelineError(nothing_to_accept(run))
    acceptance = Acceptance(
        reviewer=one_line(reviewer).strip(),
        reason=one_line(reason).strip(),
        time=now(),
        candidate=evidence.candidate.key,
        baseline=evidence.baseline.key,
        golden_set=evidence.golden_set.key,
        answers=ruling.in_doubt,
    )
    text = _File(acceptance=acceptance).model_dump_json(indent=1)
    name = f"{acceptance.time:%Y-%m-%d}-{version_of(text)}.json"
    write_whole(folder_of(workspace) / name, f"{text}\n")
    # An application with no version would be asked afresh, and might word its answers otherwise.
    for role, subject in evidence.subjects.items():
        unfinished = UnfinishedRun.of(workspace, subject.asked, evidence.golden_set.name)
        if unfinished and is_live(subject):
            unfinished.begin_review(evidence.usage[role].first_reply)
    return acceptance


def nothing_to_accept(run: Run) -> str:
    ruling = run.decision.ruling
    if ruling.verdict == "block":
        return f"a block cannot be accepted, so fix the release: {ruling.headline}"
    step = f" {ruling.next_step.text}" if ruling.next_step else ""
    return f"run {run.id[:8]} has no answers to accept: {ruling.headline}{step}"


def read_acceptances(workspace: Workspace) -> list[Acceptance]:
    paths = sorted(folder_of(workspace).glob("[!.]*.json"))
    return [_File.parse(read_bytes(path), source=str(path)).acceptance for path in paths]


def acceptances_for(workspace: Workspace, evidence: Evidence) -> tuple[Acceptance, ...]:
    """Those against this version and build of the baseline, on any version of this golden set."""
    if (baseline := evidence.baseline) is None:
        return ()
    # An acceptance names no build, but one from before this build shipped was against another.
    lines = (each for each in read_history(workspace) if each.release.matches(baseline.release))
    shipped = min((each.when for each in lines if each.release.build), default=None)
    return tuple(
        each
        for each in read_acceptances(workspace)
        if each.baseline.endswith(f"@{baseline.version}")
        and each.golden_set.startswith(f"{evidence.golden_set.name}@")
        and not (shipped and each.time < shipped)
    )


def folder_of(workspace: Workspace) -> Path:
    return workspace.labels / "accepted"
