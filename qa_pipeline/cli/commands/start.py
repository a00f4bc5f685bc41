"""The first commands: make a workspace, see the gate at work, and ask a release."""

import os
import shlex
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.output import print_json, progress_bar, say, warn
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.workspace import WORKSPACE_VARIABLE, Workspace

if TYPE_CHECKING:
    from qa_pipeline.runs.archive import Run

PRODUCTION = "prod-v1"
GOLDEN_SET = "synthetic"
EXPECTED = {
    PRODUCTION: "pass",
    "no-abstention": "block",
    "small-context": "block",
    "high-temperature": "block",
}
EXAMPLE = "helpdesk"
EXPECTED_OF_EXAMPLE = {"friendly": "pass", "rounded": "block"}
_NEXT = {
    "qa-pipeline demo": "see the gate pass harmless changes and block harmful ones",
    "qa-pipeline gate distilbert --baseline roberta --golden-set synthetic": "gate real models",
    "qa-pipeline golden-set import questions.xlsx --name mine": "add your own questions",
    "qa-pipeline ui": "browse the runs in Dagster",
}


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Where to make it.", file_okay=False)
    ] = Path(),
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="Your live application, as `current`, in production."
        ),
    ] = None,
    candidate_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Its next version, as the release `candidate`."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Make a workspace for your application, or with the starter releases and golden sets.

    Files that are already there are kept.
    """
    from qa_pipeline.cli.starter import OWN_SET, application_releases, make_workspace

    if candidate_url is not None and url is None:
        raise QAPipelineError("--candidate-url is compared with --url; give that too")
    releases = None if url is None else application_releases(url, candidate_url)
    written, kept = make_workspace(folder, releases)
    if json:
        print_json({"workspace": str(folder.resolve()), "written": written, "kept": kept})
        return
    say(f"Wrote {len(written)} files in {folder.resolve()}. Keep this workspace in git.")
    if kept:
        say(f"Kept as they were: {first_few(kept)}.")
    say("\nNext:")
    if folder.resolve() != Path.cwd():
        say(f"  cd {shlex.quote(str(folder))}")
    steps = _NEXT
    if releases:
        gate = "candidate" if candidate_url else "current"
        gate += " --baseline current" * bool(
            candidate_url and "releases/history.jsonl" not in written
        )
        # A gate.yaml that was already there lists its own sets.
        gate += f" --golden-set {OWN_SET}" * ("gate.yaml" in kept)
        steps = {
            'qa-pipeline ask current "A question"': "check that the release fits your API",
            f"qa-pipeline golden-set import questions.csv --name {OWN_SET}": "add your questions",
            f"qa-pipeline golden-set generate DOCUMENTS --name {OWN_SET}": "or have some written",
            f"qa-pipeline gate {gate}": "get a verdict",
        }
    for command, purpose in steps.items():
        say(f"  # {purpose}\n  {command}")


def demo(
    real: Annotated[
        bool, typer.Option("--real", help="Run the model instead of replaying its recordings.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Pass harmless changes and block harmful ones, on a model and on an example assistant.

    Outside a workspace, it makes one of its own in .qa-pipeline/demo.
    """
    from qa_pipeline.cli.starter import make_example, make_workspace
    from qa_pipeline.launch.gates import run_gates
    from qa_pipeline.report.text import summary
    from qa_pipeline.runs.plan import GateRequest, make_plan

    folder = Path(os.environ.get(WORKSPACE_VARIABLE) or Path.cwd())
    example = make_example(Workspace(folder).state / "example")
    if not all(
        (folder / name).is_file()
        for name in ("gate.yaml", *(f"releases/{each}.yaml" for each in EXPECTED))
    ):
        folder = Workspace(folder).state / "demo"
        make_workspace(folder)
    workspace = Workspace.at(folder)

    with progress_bar() as progress:
        requests = [
            GateRequest(
                candidate=name,
                baseline=PRODUCTION,
                golden_set=GOLDEN_SET,
                method="fixed",
                fixture=not real,
            )
            for name in EXPECTED
        ]
        runs = run_gates([make_plan(workspace, r, progress=progress) for r in requests])

        examples = run_gates(
            [
                make_plan(example, GateRequest(candidate=name, baseline=EXAMPLE), progress=progress)
                for name in EXPECTED_OF_EXAMPLE
            ]
        )
    if json:
        print_json(
            {
                "mode": runs[0].evidence.mode,
                "gates": [summary(run) for run in runs],
                "example_gates": [summary(run) for run in examples],
            }
        )
    else:
        source = "real mode" if real else "fixture mode: recorded replies, hypothetical prices"
        _show(f"Four releases against {PRODUCTION}, on the {GOLDEN_SET} set ({source})", runs)
        where = os.path.relpath(example.root)
        _show(f"\nTwo changes to a help desk that answers in sentences (in {where})", examples)
    verdicts = {run.evidence.candidate.name: run.decision.ruling.verdict for run in runs + examples}
    for name, verdict in (EXPECTED | EXPECTED_OF_EXAMPLE).items():
        if verdicts[name] != verdict:
            raise QAPipelineError(
                f"the demonstration expects {name} to {verdict}; see its report, and check for "
                "edits to gate.yaml or the releases"
            )


def _show(heading: str, runs: "Sequence[Run]") -> None:
    from qa_pipeline.report.view import examples

    say(heading)
    for run in runs:
        ruling, candidate = run.decision.ruling, run.evidence.candidate
        about = candidate.spec.description if candidate.spec else ""
        say(f"\n{ruling.verdict.upper():6} {candidate.name}  ({about})")
        failed = [rule for rule in ruling.rules if rule.status in ("block", "inconclusive")]
        lines = [f"{rule.name}: {rule.reason}" for rule in failed] or [ruling.headline]
        for line in lines + examples(run.decision)[:1]:
            say(textwrap.fill(line, 100, initial_indent=" " * 7, subsequent_indent=" " * 9))
        say(f"       report: {os.path.relpath(run.report)}")


def ask(
    reference: options.ReleaseArgument,
    questions: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[QUESTION]...", help="Without any, you are prompted for one at a time."
        ),
    ] = None,
    text: Annotated[
        str | None, typer.Option("--passage", metavar="TEXT", help="The passage itself.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", metavar="FILE", help="A text file with the passage.")
    ] = None,
    golden_set: Annotated[
        str | None,
        typer.Option("--golden-set", metavar="NAME", help="The set whose corpus is searched."),
    ] = None,
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Answer questions with a release.

    If it needs a passage, that comes from --passage, --file or standard input. With --json, each
    of `answers` has `outcome`, `answer`, `evidence_span`, `start` and `end`. An extractive reader
    adds `confidence`, `null_score` and `alternatives`, and an unusable reply `problem` and
    `raw_reply`, with exit code 2.
    """
    from qa_pipeline.analysis.ask import Response, asking, with_corpus
    from qa_pipeline.answering.misfits import ignored_settings, needs_passage
    from qa_pipeline.cli.responses import show_response
    from qa_pipeline.core.records import well_formed
    from qa_pipeline.readers.base import Request
    from qa_pipeline.release.references import resolve_release

    workspace = Workspace.current()
    release = with_corpus(workspace, resolve_release(workspace, reference), golden_set)
    for warning in ignored_settings(release):
        warn(warning)
    questions = questions or []
    if not all(question.strip() for question in questions):
        raise QAPipelineError("one of the questions is empty; write it or leave it out")
    if not questions and (as_json or not sys.stdin.isatty()):
        raise QAPipelineError(f'there is no question; add one: ask {reference} "Who ...?"')
    alone = text is None and file is None and not needs_passage(workspace, release)
    passage = "" if alone else well_formed(_read_passage(text, file, encoding))

    with asking(workspace, release) as send:
        if not questions:
            for question in _prompted():
                (record,) = send([Request(passage, well_formed(question))])
                show_response(Response.of(record), passage, release.spec.parameters)
            return
        records = send([Request(passage, well_formed(question)) for question in questions])
    responses = list(map(Response.of, records))
    if as_json:
        print_json({"release": release.versioned, "mode": "real", "answers": responses})
    else:
        for response in responses:
            say(f"Question: {response.question}")
            show_response(response, passage, release.spec.parameters)
    if failed := [response for response in responses if response.problem]:
        raise QAPipelineError(
            f"{release.name} gave no usable reply to {len(failed)} of {len(responses)} questions "
            f"({failed[0].problem})"
        )


def _read_passage(text: str | None, file: Path | None, encoding: str | None) -> str:
    from qa_pipeline.core.files import decode_text, read_text

    if text is not None and file is not None:
        raise QAPipelineError("--passage and --file both give the passage; keep one")
    if file is not None:
        text = read_text(file, encoding=encoding)
    elif text is None:
        if sys.stdin.isatty():
            print("Paste the passage, then press Ctrl-D on a line of its own.", file=sys.stderr)
        text = decode_text(sys.stdin.buffer.read(), source="standard input", encoding=encoding)
    if not text.strip():
        raise QAPipelineError(
            "the passage is empty; give one with --passage, --file or standard input"
        )
    return text


def _prompted() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401 (importing it gives `input` line editing and history)

    say("Ask a question. An empty line ends the session.\n")
    try:
        while question := input("Question: ").strip():
            yield question
    except (EOFError, KeyboardInterrupt):
        say()


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline init my-gate")(init)
    app.command(epilog="Example: qa-pipeline demo")(demo)
    app.command(
        epilog='Example: qa-pipeline ask roberta "When does the ferry leave?" --file timetable.txt'
    )(ask)
