"""`qa-pipeline review`: people label the answers that changed, or accept those in doubt."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.commands.judge import Sheet, show_agreement
from qa_pipeline.cli.output import print_json, progress_bar, say, tell
from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.text import one_line, quoted
from qa_pipeline.core.workspace import Workspace

if TYPE_CHECKING:
    from qa_pipeline.measures.labels import Standing
    from qa_pipeline.review.live import LiveReview
    from qa_pipeline.review.queue import Queue
    from qa_pipeline.runs.archive import Run

CONFLICTS_SHOWN = 20

Reviewer = Annotated[
    str, typer.Option(metavar="NAME", help="Whose verdicts these are; by default git's user name.")
]
Suggested = Annotated[str, typer.Option(metavar="NAME", help="The name that the page suggests.")]
Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", help="On 127.0.0.1; 0 takes a free one.")
]


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        help="Have people label the answers that changed.",
        epilog="Example: qa-pipeline review open v2 --golden-set traffic",
        no_args_is_help=True,
    )
    for name, function, example in (
        ("open", open_page, "v2 --golden-set traffic"),
        ("accept", accept, 'v2 --reason "the old answers were out of date"'),
        ("production", production, "--week 2026-03-02"),
        ("sample", sample, "v2 --golden-set traffic --output review.xlsx"),
        ("import", import_labels, "review.xlsx"),
        ("status", status, ""),
        ("gold", gold, "--golden-set traffic"),
    ):
        group.command(name, epilog=f"Example: qa-pipeline review {name} {example}")(function)
    app.add_typer(group, name="review")


def _gate_options(
    baseline: options.Baseline = None,
    url: options.Url = None,
    policy: options.Method = None,
    measure: options.Measure = None,
    repeats: options.Repeats = None,
    fixture: options.Fixture = False,
    column: options.PredictionColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Those of `gate` that say which gate a review is for."""


def _with_gate_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command finds them in its context."""
    own, shared = signature(command).parameters, signature(_gate_options).parameters
    run: Any = wraps(command)(lambda **given: command(**{name: given[name] for name in own}))
    run.__signature__ = Signature([*own.values(), *shared.values()])
    return cast(Callable[..., None], run)


@_with_gate_options
def open_page(
    context: typer.Context,
    candidate: options.Candidate,
    golden_set: options.GoldenSetName = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Show the answers in doubt, for a person to accept.")
    ] = False,
    port: Port = 0,
    reviewer: Suggested = "",
    as_json: options.Json = False,
) -> None:
    """Review changed answers in a browser, until Ctrl-C. Each label is saved at once."""
    from qa_pipeline.review.live import AcceptanceReview, ChangesReview

    workspace = Workspace.current()
    if accept:
        _serve(context, AcceptanceReview(workspace, _doubted(workspace, context)))
    else:
        queue = _queue(workspace, context)
        _serve(context, ChangesReview(workspace, queue), review=queue.id)


@_with_gate_options
def accept(
    context: typer.Context,
    candidate: options.Candidate,
    reason: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Why they may ship. Without it, they are only shown."),
    ] = None,
    golden_set: options.EachGoldenSet = None,
    reviewer: Reviewer = "",
    decision: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A decision bundle from CI, whose answers are meant."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Show the answers that leave a gate in doubt, accept them, and gate again.

    It holds for those answers only, and never lifts a block. Commit labels/ afterwards.
    """
    from qa_pipeline.cli.commands.gate import decide
    from qa_pipeline.review.live import rows_in_doubt
    from qa_pipeline.runs import acceptance

    runs = _doubted(workspace := Workspace.current(), context, decision)
    for _, row in (each for run in runs if not as_json for each in rows_in_doubt(run)):
        *before, now = (answer.shown for answer in row.answers)
        say(one_line(f"{row.item.id}: {row.item.question} {row.note}"))
        for name, texts in {"Gold": row.item.answers, "Before": before, "Now": [now]}.items():
            for text in dict.fromkeys(texts):
                say(f"  {name + ':':8}{one_line(text)}")
        say()
    if reason is None:
        raise QAPipelineError('nothing was accepted; if these answers may ship, add --reason "..."')
    for run in runs:
        acceptance.accept(
            workspace, run, reason=reason, reviewer=reviewer or git.user(workspace.root)
        )
    tell(f"Accepted. Commit {acceptance.folder_of(workspace)}, so that CI knows of it.\n")
    raise typer.Exit(decide(options.gate_request(context), json=as_json))


def production(
    context: typer.Context,
    week: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="Any day of it; else last week."),
    ] = None,
    port: Port = 0,
    reviewer: Suggested = "",
    as_json: options.Json = False,
) -> None:
    """Review a week's sample of production in a browser, and correct the wrong answers."""
    from qa_pipeline.core.records import now
    from qa_pipeline.production.days import Traffic
    from qa_pipeline.production.sampling import draw_sample
    from qa_pipeline.review.live import ProductionReview

    traffic, day = Traffic(Workspace.current()), (week or now() - timedelta(7)).date()
    monday = day - timedelta(day.weekday())
    if not (rows := list(draw_sample(traffic, monday).rows)):
        raise QAPipelineError(
            f"the week of {monday} has no request whose text is kept; name another with --week"
        )
    # Retention goes by the day that starts the name.
    file = traffic.folders.reviews / f"{monday}-answers.jsonl"
    _serve(context, ProductionReview(traffic.workspace, rows, file), file=file)


@_with_gate_options
def sample(
    context: typer.Context,
    candidate: options.Candidate,
    golden_set: options.GoldenSetName = None,
    size: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="How many rows; by default what a verdict may take."),
    ] = None,
    output: Sheet = Path("review.csv"),
    as_json: options.Json = False,
) -> None:
    """Write a sheet of changed answers that have no label yet.

    Which release gave answer A is random in each row.
    """
    from qa_pipeline.measures.labels import new_label_file, read_labels, standings
    from qa_pipeline.review import sheet
    from qa_pipeline.review.rows import keep_draw

    sheet.require_new_sheet(output)
    queue = _queue(workspace := Workspace.current(), context)
    progress, command = queue.progress(standings(read_labels(workspace))), queue.command
    found, rows = progress.review, progress.waiting[: size or progress.size]
    sheet.write_sheet(output, sheet.COMPARISON, rows)
    sheet.keep_out_of_git(output)
    drawn = [row.drawn for row in rows]
    draw = keep_draw(workspace, drawn, name=new_label_file(workspace).stem, command=command)
    enough = progress.status != "inconclusive"
    if as_json:
        counts = found.model_dump(include={"questions", "changed", "labelled", "more_labels"})
        facts = {"review": found.id, "file": output.resolve(), "draw": draw, "rows": len(rows)}
        facts |= {"available": len(progress.waiting), "enough": enough, "gate_command": command}
        print_json(facts | counts)
        return
    say(f"{found.changed:,} answers changed, and {found.labelled:,} of those have labels.")
    if enough or not rows:
        say(f"No more labels are needed. Run: {command}")
    if rows:
        say(f"Wrote {len(rows):,} rows. From the top, put yes or no under a_correct and b_correct.")
        say(f"Then run: qa-pipeline review import {shlex.quote(str(output))}")


def import_labels(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A filled sheet.")],
    reviewer: Reviewer = "",
    encoding: options.Encoding = None,
    as_json: options.Json = False,
) -> None:
    """Keep a filled sheet's labels in labels/. Importing it again changes nothing."""
    from qa_pipeline.review.sheet import import_sheet

    workspace = Workspace.current()
    name = one_line(reviewer) or git.user(workspace.root)
    done = import_sheet(workspace, file, reviewer=name, encoding=encoding)
    conflicts = _conflicts(workspace, done.conflicts)
    if as_json:
        print_json(done._asdict() | {"reviewer": name, "conflicts": conflicts})
        return
    say(f"Read {done.rows:,} rows, and kept {done.new_labels:,} new labels by {name}.")
    if done.empty_rows:
        say(f"{done.empty_rows:,} rows were left empty, which the gate takes at their worst.")
    _show_conflicts(conflicts)
    say(f"For the verdict, run {' and '.join(done.gate_commands) or 'the gate again'}")


def status(as_json: options.Json = False) -> None:
    """Count the labels, list conflicts, and say how far `correctness` agrees with people."""
    from qa_pipeline.measures.labels import read_labels, standings
    from qa_pipeline.review.labelled import correctness_agreement

    known = standings(read_labels(workspace := Workspace.current()))
    verdicts = Counter(each.correct for each in known.values())
    names = Counter(e.reviewer for own in known.values() for e in own.labels if e.mark != "skip")
    conflicts, agreed = _conflicts(workspace, known), correctness_agreement(workspace, known)
    counts = {"right": verdicts[True], "wrong": verdicts[False], "unsettled": verdicts[None]}
    if as_json:
        print_json(counts | {"reviewers": names, "conflicts": conflicts, "correctness": agreed})
        return
    if not known:
        say("There are no labels yet; `qa-pipeline review open` starts a review.")
        return
    say(f"Answers: {', '.join(f'{count:,} {name}' for name, count in counts.items())}.")
    say(f"Labels: {', '.join(f'{count:,} by {name}' for name, count in names.most_common())}.")
    _show_conflicts(conflicts)
    if agreed:
        say("\nOn those with a gold answer. Answers that changed tend to be the hard ones.")
        show_agreement({"correctness": agreed})


def gold(golden_set: options.GoldenSetName = None, as_json: options.Json = False) -> None:
    """Make the answers that people found right gold answers, in a new version of the set."""
    from qa_pipeline.gate.policy import load_policy
    from qa_pipeline.review.labelled import add_gold_answers

    workspace = Workspace.current()
    name = golden_set or load_policy(workspace.policy_file).golden_sets[0]
    items, manifest = add_gold_answers(workspace, name)
    gained = len(items) - (declined := sum(item.unanswerable for item in items))
    if as_json:
        versions = {"name": manifest.name, "version": manifest.version, "is_new": bool(items)}
        print_json(versions | {"answerable": gained, "unanswerable": declined})
        return
    say(f"{manifest.key}: {gained:,} questions gained a gold answer, and {declined:,} have none.")
    if items:
        say("Passes on the earlier version no longer count.")


def _serve(context: typer.Context, sitting: "LiveReview", **facts: object) -> None:
    from qa_pipeline.review.page import Page, create_app

    page, found = Page(context.params["port"]), sitting.progress()
    if context.params["as_json"]:
        print_json({"url": page.url, "gate_command": sitting.command, **found, **facts})
    else:
        say("{labelled:,} of {changed:,} rows have a verdict.".format(**found))
        say(f"Review them at {page.url}")
    tell("Press Ctrl-C when you are done.")
    with closing(sitting), suppress(KeyboardInterrupt):
        page.serve(create_app(sitting, token=page.token, reviewer=context.params["reviewer"]))
    ending = sitting.progress()["ending"] or "The review is not finished."
    tell(f"\n{ending} Next, run: {sitting.command}")


def _doubted(
    workspace: Workspace, context: typer.Context, bundle: Path | None = None
) -> "list[Run]":
    """The runs whose answers in doubt hold the candidate back. It is gated if it has not been."""
    from qa_pipeline.launch.gates import plan_gates, run_gates, worst
    from qa_pipeline.review.live import earlier_runs, latest_run
    from qa_pipeline.runs.acceptance import nothing_to_accept
    from qa_pipeline.shipping.promotion import keep_bundle

    bundled = keep_bundle(workspace, bundle) if bundle else None
    if bundled and not any(run.has_text for run in bundled):
        raise QAPipelineError(
            f"{bundle} holds no answers, as its set is private; copy the job's "
            ".qa-pipeline/replies here, gate again, and then accept without --decision"
        )
    with progress_bar() as progress:
        plans = plan_gates(workspace, options.gate_request(context), progress=progress)
        latest = [latest_run(plan, bundled) or run_gates([plan])[0] for plan in plans]
    earlier = [each for pair in zip(plans, latest, strict=True) for each in earlier_runs(*pair)]
    doubted = [run for run in (*latest, *earlier) if run.decision.ruling.in_doubt]
    if not doubted or worst(latest).decision.ruling.verdict == "block":
        raise QAPipelineError(nothing_to_accept(worst(latest)))
    return doubted


def _queue(workspace: Workspace, context: typer.Context) -> "Queue":
    from qa_pipeline.production.log import resolve_log
    from qa_pipeline.review.queue import Queue, plan_review

    request = options.gate_request(context)
    request = replace(
        request, baseline=request.baseline and resolve_log(workspace, request.baseline)
    )
    with progress_bar() as progress:
        return Queue.of(plan_review(workspace, request, progress=progress))


def _conflicts(workspace: Workspace, known: Mapping[str, "Standing"]) -> list[dict[str, Any]]:
    """Ties first."""
    if not (known := {key: each for key, each in known.items() if each.conflict}):
        return []
    from qa_pipeline.review.labelled import labelled_answers

    answers = labelled_answers(workspace, known)
    return [
        {
            "question": answers[key].question if key in answers else "(not in this clone)",
            "answer": answers[key].a.shown if key in answers else key,
            "labels": {label.reviewer: label.mark for label in each.labels},
            "correct": each.correct,
        }
        for key, each in sorted(known.items(), key=lambda entry: entry[1].correct is not None)
    ]


def _show_conflicts(conflicts: list[dict[str, Any]]) -> None:
    if conflicts:
        say(f"\nReviewers disagree on {len(conflicts):,} answers, which --json lists in full.")
        say("The majority decides. A tie is offered again, until a third person settles it.")
    for each in conflicts[:CONFLICTS_SHOWN]:
        labels = ", ".join(map(": ".join, each["labels"].items()))
        say(f"  {quoted(each['question'])} {quoted(each['answer'])}\n    {labels}")
