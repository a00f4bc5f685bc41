"""Making a workspace from the shipped starter files."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from qa_pipeline.core import git
from qa_pipeline.core.config import parse_yaml, validate
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace, starter_folder
from qa_pipeline.launch.instance import TEMPLATES
from qa_pipeline.release.history import HistoryEntry, append_history
from qa_pipeline.release.loading import load_release
from qa_pipeline.release.references import CURRENT
from qa_pipeline.release.spec import ReleaseSpec

# The golden set that the gate.yaml of an application's workspace lists.
OWN_SET = "questions"
# The line that a workspace needs in each of these files.
_GIT_LINES = {".gitignore": ".qa-pipeline/", ".gitattributes": "*.jsonl text eol=lf"}
_EXAMPLE = ("*.py", "*.jsonl", "*.yaml", "releases/*.yaml")
_STARTERS = {
    "releases": ("*.yaml", "recordings/*.json.gz"),
    "golden_sets": ("*.json", "*.jsonl"),
}


def make_workspace(
    folder: Path, own_releases: Mapping[str, str] | None = None
) -> tuple[list[str], list[str]]:
    """Write the starter files. Returns those written, and those kept as they were already there.

    `own_releases`, as YAML by name, take the place of the starter releases and golden sets.
    """
    written, kept = [], []
    for name, content in _starter_files(own_releases or {}):
        if (folder / name).exists():
            kept.append(name)
        else:
            write_whole(folder / name, content)
            written.append(name)
    workspace = Workspace(folder)
    if f"releases/{CURRENT}.yaml" in written and not workspace.history_file.exists():
        release = load_release(workspace, CURRENT)
        entry = HistoryEntry(release=release, who=git.user(folder), when=now(), adopted=True)
        append_history(workspace, entry)
        written.append(workspace.history_file.relative_to(folder).as_posix())
    for name, line in _GIT_LINES.items():
        path = folder / name
        before = path.read_bytes() if path.exists() else b""
        if line.encode() not in before.splitlines():
            gap = b"" if before.endswith(b"\n") or not before else b"\n"
            write_whole(path, before + gap + line.encode() + b"\n")
            written.append(name)
    return written, kept


def application_releases(url: str, candidate_url: str | None) -> dict[str, str]:
    """The release `current`, and with a second URL `candidate`, as YAML."""
    if url == candidate_url:
        raise QAPipelineError("--url and --candidate-url are the same; give each version its own")
    template = (TEMPLATES / "application.yaml").read_text(encoding="utf-8")
    for option, given in (("--url", url), ("--candidate-url", candidate_url or url)):
        validate(ReleaseSpec, parse_yaml(template, source=option) | {"url": given}, source=option)
    releases = {CURRENT: template.replace("URL", json.dumps(url), 1)}
    if candidate_url:
        releases["candidate"] = (
            f"extends: current\nurl: {json.dumps(candidate_url)}\ncandidate: true\n"
        )
    return releases


def make_example(folder: Path) -> Workspace:
    """The help desk that `demo` shows, as a workspace with its questions imported."""
    from qa_pipeline.golden.importing import Settings, import_questions
    from qa_pipeline.golden.sources.questions import read_questions

    source = starter_folder("example")
    for path in (path for pattern in _EXAMPLE for path in source.glob(pattern)):
        write_whole(folder / path.relative_to(source), path.read_bytes())
    workspace = Workspace.at(folder)
    import_questions(workspace, "helpdesk", read_questions(folder / "questions.jsonl"), Settings())
    return workspace


def _starter_files(own_releases: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    for name, text in own_releases.items():
        yield f"releases/{name}.yaml", text.encode()
    starters = {"golden_sets": ("injections.jsonl",)} if own_releases else _STARTERS
    for name, patterns in starters.items():
        source = starter_folder(name)
        for path in sorted(path for pattern in patterns for path in source.glob(pattern)):
            yield f"{name}/{path.relative_to(source).as_posix()}", path.read_bytes()
    yield ".github/workflows/qa-pipeline.yml", (TEMPLATES / "workflow.yaml").read_bytes()
    record = (TEMPLATES / "record-workflow.yaml").read_bytes()
    yield ".github/workflows/qa-pipeline-record.yml", record
    # Dagster has the shipped settings until a workspace has its own.
    for name in () if own_releases else ("dagster.yaml", "workspace.yaml"):
        yield name, (TEMPLATES / name).read_bytes()
    # gate.yaml makes a folder a workspace, so it comes last.
    policy = "application-gate.yaml" if own_releases else "gate.yaml"
    yield "gate.yaml", (TEMPLATES / policy).read_bytes()
