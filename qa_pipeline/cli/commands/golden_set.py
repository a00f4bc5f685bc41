"""`golden-set`: the questions that releases are gated on."""

import json
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.options import Json
from qa_pipeline.cli.output import print_json, print_table, say, warn
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.workspace import Workspace, checked_name

if TYPE_CHECKING:
    from qa_pipeline.golden.importing import Built
    from qa_pipeline.golden.manifest import Manifest
    from qa_pipeline.golden.sources.questions import Questions

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="Golden sets; by default all.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Import, generate, compare and export golden sets.",
        epilog="Example: qa-pipeline golden-set import questions.xlsx --name support",
        no_args_is_help=True,
    )
    for name, function, example in (
        ("list", list_sets, ""),
        ("import", import_set, "questions.xlsx --name support --injections"),
        ("generate", generate, "documents/ --name support"),
        ("sample", sample, "support --output check.xlsx"),
        ("build", build, "support"),
        ("diff", diff, "support"),
        ("verify", verify, "squad-dev"),
        ("export", export, "squad-dev questions.json"),
    ):
        group.command(name, epilog=f"Example: qa-pipeline golden-set {name} {example}")(function)
    app.add_typer(group, name="golden-set")


def list_sets(as_json: Json = False) -> None:
    """Show each set's version and size."""
    from qa_pipeline.golden.catalog import list_manifests

    sets = [_summary(manifest) for manifest in list_manifests(Workspace.current())]
    if as_json:
        return print_json({"golden_sets": sets})
    keys = ("name", "version", "items", "groups", "reserve", "description")
    rows = (each | {"groups": _counted(each["groups"])} for each in sets)
    return print_table([key.title() for key in keys], ([row[key] for key in keys] for row in rows))


def build(names: Names = None, as_json: Json = False) -> None:
    """Make a new version from an edited manifest or edited items."""
    from qa_pipeline.golden.catalog import set_names
    from qa_pipeline.golden.importing import build_golden_set

    workspace, results = Workspace.current(), []
    for name in names or set_names(workspace):
        results.append(built := build_golden_set(workspace, name))
        _show(None, [] if as_json else _built_lines(built), warnings=built.warnings)
    if as_json:
        print_json({"golden_sets": [_built_summary(built) for built in results]})


def diff(
    old: Annotated[str, typer.Argument(metavar="OLD", help="NAME or NAME@VERSION.")],
    new: Annotated[str | None, typer.Argument(metavar="[NEW]", help="The same.")] = None,
    as_json: Json = False,
) -> None:
    """Compare two sets, or a set with an earlier version (by default the one before)."""
    from qa_pipeline.golden.versions import diff_golden_sets

    found = diff_golden_sets(Workspace.current(), old, new)
    lines = [f"{key}: {json.dumps(a)} -> {json.dumps(b)}" for key, (a, b) in found.recipe.items()]
    lines += [*found.changes.lines(limit=10), f"{found.changes.unchanged:,} unchanged"]
    _show(as_json and found, ["\n  ".join([f"{found.before.key} -> {found.after.key}", *lines])])


def verify(names: Names = None, as_json: Json = False) -> None:
    """Check that the items still match their manifests. Downloads nothing."""
    from qa_pipeline.golden.versions import verify_golden_sets

    results = verify_golden_sets(Workspace.current(), names or ())
    failed = [result.name for result in results if result.status == "failed"]
    lines = (f"{result.status.upper():<8}{result.name}: {result.detail}" for result in results)
    _show(as_json and {"ok": not failed, "results": results}, lines)
    if failed:
        raise QAPipelineError(f"{first_few(failed)} failed the check; each result names its fix")


def export(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The golden set.")],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", dir_okay=False, help="The JSON file to write.")
    ],
    reserve: Annotated[bool, typer.Option("--reserve", help="Include the reserve.")] = False,
    as_json: Json = False,
) -> None:
    """Write every question that a gate asks, as SQuAD JSON."""
    from qa_pipeline.golden.versions import export_golden_set

    count = export_golden_set(Workspace.current(), name, file, reserve=reserve)
    summary = {"file": file.resolve(), "questions": count}
    _show(as_json and summary, [f"Wrote {count:,} questions to {file}"])


def import_set(
    context: typer.Context,
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A file, hf:DATASET, or log:FIRST..LAST.")
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The golden set.")],
    append: Annotated[
        bool, typer.Option("--append", help="Add to an existing set, as a new version.")
    ] = False,
    corpus: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The documents: a folder, or a table.")
    ] = None,
    unlabelled: options.Unlabelled = False,
    share: Annotated[
        bool, typer.Option("--share", help="Let an unlabelled set's text into git and CI's output.")
    ] = False,
    qrels: options.Qrels = None,
    column: options.Column = None,
    unanswerable: options.Unanswerable = None,
    answer_separator: options.AnswerSeparator = None,
    conflicts: options.Conflicts = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    split: options.Split = None,
    config: options.Config = None,
    sample: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Ask N questions; the rest are a reserve, if unweighted."
        ),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="The sample's seed.")] = None,
    injections: Annotated[
        bool | None, typer.Option("--injections/--no-injections", help="Add injection fixtures.")
    ] = None,
    f1_unit: options.F1Unit = None,
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="Shown in lists.")] = None,
    as_json: Json = False,
) -> None:
    """Make a set from a table, a Hugging Face dataset, traces or the service's log."""
    from qa_pipeline.golden.catalog import ignore_copy, is_private
    from qa_pipeline.golden.corpus import read_corpus
    from qa_pipeline.golden.importing import Settings, append_questions, import_questions
    from qa_pipeline.golden.sources.questions import ReadOptions, read_questions
    from qa_pipeline.production.log import LOG, resolve_log

    workspace, name = Workspace.current(), checked_name(name, kind="golden set")
    if file.startswith(LOG) and not unlabelled:
        raise QAPipelineError("the service's log has no gold answers; pass --unlabelled")
    documents = read_corpus(corpus, encoding=encoding) if corpus else None
    source = resolve_log(workspace, file)
    questions = read_questions(source, ReadOptions.from_arguments(context.params))
    if source != file:
        questions = replace(questions, source=file, format="the service's log")
    keys = ("sample", "seed", "injections", "f1_unit", "description", "share")
    settings = Settings(corpus=documents, **{key: context.params[key] for key in keys})
    built = (append_questions if append else import_questions)(workspace, name, questions, settings)

    warnings = [*questions.warnings, *built.warnings, *(documents.warnings if documents else ())]
    private, read = is_private(workspace, built.manifest), _understood(questions)
    lines = [*_read_lines(questions.source, read), *_built_lines(built), *_fate(workspace, built)]
    if private and share:
        warnings.append("git still ignores the set's text; remove its line from your .gitignore")
    if private and ignore_copy(workspace, Path(source)):
        warnings.append(f"{file} holds the same text, so it was added to .gitignore")
    if documents:
        lines.append(f"The corpus has {len(documents.documents):,} documents.")
    if questions.logged_answers:
        gate = f"qa-pipeline gate RELEASE --baseline {shlex.quote(file)} --golden-set {name}"
        lines.append(f"To compare a release with the answers that were logged, run:\n  {gate}")
    extra = {"read": read, "files": _files(built), "private": private, "warnings": warnings}
    _show(as_json and _built_summary(built) | extra, lines, warnings)


def generate(
    documents: Annotated[
        Path,
        typer.Argument(
            metavar="DOCUMENTS", help="A folder of Markdown, text, HTML, PDF and Word, or a table."
        ),
    ],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The golden set to make or add to.")
    ],
    size: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=10_000,
            help="How many questions; by default as before, or 400. Past 400 they are the reserve.",
        ),
    ] = None,
    writer: Annotated[
        str | None,
        typer.Option(metavar="RELEASE", help="Whose model writes; by default a local one."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=2**53 - 1, help="Chooses what is asked about."),
    ] = None,
    encoding: options.Encoding = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the likely requests and cost; ask nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Have a model write checked questions on your documents, which become the set's corpus.

    Run again, it keeps the questions whose evidence still stands, and replaces the rest.
    """
    from qa_pipeline.cli.output import progress_bar
    from qa_pipeline.generation.sets import Generation
    from qa_pipeline.golden.corpus import read_corpus

    workspace, corpus = Workspace.current(), read_corpus(documents, encoding=encoding)
    for warning in corpus.warnings:
        warn(warning)
    generation = Generation(workspace, name, corpus, size=size, writer=writer, seed=seed)
    if dry_run:
        estimate = generation.estimate()
        cost = estimate.estimated_cost
        costing = "at an unknown cost (no price)" if cost is None else f"costing about {cost:.4g}"
        text = (
            f"Documents: {len(corpus.documents):,}. Questions that stand: {estimate.kept:,}. To "
            f"write: {estimate.new_questions:,}.\nAbout {estimate.new_requests:,} requests, "
            f"{'at no cost' if cost == 0 else costing}. Nothing was asked."
        )
        return _show(as_json and estimate, [text])
    with progress_bar() as progress:
        done = generation.run(progress)
    tags = dict(Counter(tag for item in done.items for tag in item.tags).most_common())
    lines = [
        *_built_lines(done.built),
        f"Questions: {_counted(tags)}." + f" {done.kept:,} were kept." * bool(done.kept),
        *([f"Dropped: {_counted(dict(done.dropped.most_common()))}."] if done.dropped else []),
        *_fate(workspace, done.built),
        f"To check some yourself, run: qa-pipeline golden-set sample {name}",
    ]
    counts = {"generated": len(done.items), "kept": done.kept, "dropped": done.dropped}
    warnings = (*corpus.warnings, *done.warnings)
    extra = {"tags": tags, "files": _files(done.built), "warnings": warnings}
    return _show(as_json and _built_summary(done.built) | counts | extra, lines, done.warnings)


def sample(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A set that was generated.")],
    size: Annotated[int, typer.Option(metavar="N", min=1, help="How many rows.")] = 50,
    output: Annotated[
        Path, typer.Option(metavar="FILE", dir_okay=False, help="The CSV or xlsx file to make.")
    ] = Path("check.csv"),
    as_json: Json = False,
) -> None:
    """Write a sheet of model-written questions that nobody has checked yet."""
    from qa_pipeline.generation.sheet import write_sample

    rows = write_sample(Workspace.current(), name, output, size=size)
    text = (
        f"Wrote {rows:,} rows to {output}.\n"
        "Under label, write yes if the question is clear and its answer right, and no if not.\n"
        f"Then run: qa-pipeline review import {shlex.quote(str(output))}\n"
        "Generating the set again replaces those marked no."
    )
    _show(as_json and {"file": output.resolve(), "rows": rows}, [text])


def _show(summary: object, lines: Iterable[str], warnings: Iterable[str] = ()) -> None:
    """The summary for --json if there is one, and otherwise the lines."""
    if summary:
        print_json(summary)
    for line in () if summary else lines:
        say(line)
    for warning in warnings:
        warn(warning)


def _counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def _files(built: "Built") -> list[str]:
    return [f"golden_sets/{name}" for name in built.files]


def _fate(workspace: Workspace, built: "Built") -> Iterator[str]:
    """Of a private set too, a file that git already has goes on entering it."""
    from qa_pipeline.core.git import tracks
    from qa_pipeline.golden.catalog import is_private

    private = is_private(workspace, built.manifest)
    for file in _files(built):
        fate = "stay out of" if private and not tracks(workspace.root / file) else "enter"
        yield f"The text in {file} will {fate} git."
    if private:
        yield "The set is private: copy its files to other clones and to CI, or pass --share."


def _understood(questions: "Questions") -> dict[str, Any]:
    items = questions.items
    return {
        "format": questions.format,
        "columns": questions.columns,
        "ignored_columns": questions.ignored,
        "questions": len(items),
        "unanswerable": sum(item.unanswerable for item in items),
        "unlabelled": sum(item.unlabelled for item in items),
        "requests": sum(item.weight for item in items),
        "with_relevant_ids": sum(bool(item.relevant_ids) for item in items),
        "with_reference_contexts": sum(bool(item.reference_contexts) for item in items),
        "with_history": sum(bool(item.history) for item in items),
        "with_several_answers": sum(len(item.answers) > 1 for item in items),
        "passages": len({item.passage for item in items} - {""}),
        "unreviewed_rows": questions.unreviewed,
    }


def _read_lines(source: str, read: dict[str, Any]) -> Iterator[str]:
    yield f"Read {source} as {read['format']}."
    yield "  columns: " + ", ".join(f'{key} from "{name}"' for key, name in read["columns"].items())
    if read["ignored_columns"]:
        yield "  ignored: " + ", ".join(f'"{heading}"' for heading in read["ignored_columns"])
    for key, count in read.items():
        is_repeat = key == "requests" and count == read["questions"]
        if isinstance(count, int | float) and count and not is_repeat:
            yield f"  {key.replace('_', ' ')}: {count:,.0f}"
    if not read["passages"]:
        yield "  passages: none; a release must find its own"


def _summary(manifest: "Manifest") -> dict[str, Any]:
    return {
        "name": manifest.name,
        "version": manifest.version,
        "description": manifest.description,
        "items": sum(manifest.counts.values()),
        "groups": manifest.counts,
        "reserve": manifest.built.reserve_size,
        "seed": manifest.recipe.seed,
        "f1_unit": manifest.recipe.f1_unit,
        **({"corpus": manifest.recipe.corpus} if manifest.recipe.corpus else {}),
    }


def _built_summary(built: "Built") -> dict[str, Any]:
    history = {"is_new": built.is_new, "replaced": built.replaced, "changes": built.changes}
    return _summary(built.manifest) | history


def _built_lines(built: "Built") -> list[str]:
    manifest, reserve = built.manifest, built.manifest.built.reserve_size
    if not built.is_new:
        return [f"{manifest.key} is unchanged."]
    size = _counted(manifest.counts) + f"; {reserve:,} in reserve" * bool(reserve)
    changes = (
        [f"replaces version {built.replaced}", *built.changes.lines()] if built.changes else []
    )
    return [f"Built {manifest.key}: {size}.", *(f"  {line}" for line in changes)]
