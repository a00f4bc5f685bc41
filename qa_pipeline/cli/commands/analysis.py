"""The commands that compare and tune releases, and give no verdict."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.options import GoldenSetName, Json, RunArgument
from qa_pipeline.cli.output import print_json, print_table, progress_bar, say, warn
from qa_pipeline.core.workspace import Workspace

if TYPE_CHECKING:
    from qa_pipeline.analysis.calibrate import Point, Sweep


def score(
    context: typer.Context,
    dataset: Annotated[
        str,
        typer.Argument(metavar="DATASET", help="A file of questions, a golden set, or hf:NAME."),
    ],
    predictions: Annotated[
        Path,
        typer.Argument(metavar="PREDICTIONS", help="A file with an answer for every question."),
    ],
    null_odds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Null scores, as {id: score}; adds the best thresholds."),
    ] = None,
    null_threshold: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="Abstain above this null score; by default 1 with --null-odds."
        ),
    ] = None,
    f1_unit: options.F1Unit = None,
    column: options.Column = None,
    unanswerable: options.Unanswerable = None,
    answer_separator: options.AnswerSeparator = None,
    conflicts: options.Conflicts = "keep",
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    split: options.Split = None,
    config: options.Config = None,
    as_json: Json = False,
) -> None:
    """Print the official SQuAD 2.0 figures for a predictions file."""
    from qa_pipeline.golden.sources.questions import ReadOptions
    from qa_pipeline.measures.official import score_files

    scores = score_files(
        dataset,
        predictions,
        null_odds=null_odds,
        null_threshold=null_threshold,
        f1_unit=f1_unit,
        options=ReadOptions.from_arguments(context.params),
        warn=warn,
    )
    if as_json:
        print_json(scores)
        return
    for key, value in scores.items():
        # A threshold is one of the null scores, and rounding could put that score above it.
        shown = value if key.endswith(("total", "thresh")) else f"{value:.2f}"
        say(f"{key:<18}{shown:>7}")


def leaderboard(
    references: Annotated[
        list[str],
        typer.Argument(
            metavar="RELEASE...", help="Names of releases, their YAML files, or predictions files."
        ),
    ],
    golden_set: options.GoldenSetName = None,
    repeats: options.Repeats = None,
    fixture: options.Fixture = False,
    column: options.PredictionColumn = None,
    encoding: options.Encoding = None,
    json: options.Json = False,
) -> None:
    """Rank releases on one golden set, and mark the statistical ties."""
    from qa_pipeline.analysis.leaderboard import rank_releases
    from qa_pipeline.golden.sources.predictions import PredictionOptions
    from qa_pipeline.report import leaderboard as view

    workspace = Workspace.current()
    with progress_bar() as progress:
        board = rank_releases(
            workspace,
            references,
            golden_set=golden_set,
            repeats=repeats,
            fixture=fixture,
            progress=progress,
            files=PredictionOptions(columns=tuple(column or ()), encoding=encoding),
        )
    page = view.write_leaderboard(board, workspace.state / "leaderboards")
    for warning in board.warnings:
        warn(warning)
    if json:
        print_json({**board.model_dump(), "mode_note": view.mode_note(board), "report": page})
        return
    say(f"{view.heading(board)}\n{view.mode_note(board)}\n")
    headings, *rows = view.table(board)
    print_table(headings, rows)
    say("\n".join(["", *view.notes(board), f"Report: {page}"]))


def calibrate(
    reference: Annotated[
        str, typer.Argument(metavar="RELEASE", help="A release, its file, or a predictions file.")
    ],
    golden_set_name: GoldenSetName = None,
    wrong_answer_cost: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="N",
            help='Also find the cheapest point, if a wrong answer costs N times a "not found".',
        ),
    ] = None,
    null_odds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A predictions file's null scores, as {id: score}."),
    ] = None,
    write: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Save the cheapest point, or else the F1-best, as a new release."
        ),
    ] = None,
    column: options.PredictionColumn = None,
    encoding: options.Encoding = None,
    as_json: Json = False,
) -> None:
    """Find the thresholds at which a release should abstain.

    Works from stored scores, and runs no model.
    """
    from qa_pipeline.analysis import calibrate as analysis
    from qa_pipeline.gate.policy import load_policy
    from qa_pipeline.golden.catalog import load_golden_set
    from qa_pipeline.golden.sources.predictions import PredictionOptions

    workspace = Workspace.current()
    name = golden_set_name or load_policy(workspace.policy_file).golden_sets[0]
    result = analysis.calibrate(
        workspace,
        reference,
        load_golden_set(workspace, name),
        wrong_answer_cost=wrong_answer_cost,
        null_odds=null_odds,
        options=PredictionOptions(columns=tuple(column or ()), encoding=encoding),
    )
    written, sweep = None, result.sweep
    if write is not None:
        written = analysis.write_release(workspace, write, parent=reference, calibration=result)
    for warning in result.warnings:
        warn(warning)
    if as_json:
        print_json({**result.model_dump(), "f1_gain": sweep and sweep.f1_gain, "file": written})
        return
    say(f"{result.release.key} on {result.golden_set.key} ({result.mode})")
    if sweep:
        _show(sweep)
    else:
        say(f"Calibration is not available: {result.not_available}.")
    if written:
        say(f"\nWrote {written.relative_to(workspace.root)}. Gate it on other questions next:")
        say(f"  qa-pipeline gate {write} --baseline {reference} --golden-set NAME")


def _show(sweep: "Sweep") -> None:
    for name, curve in sweep.curves.items():
        say(f"\nOther values of {name}, on all {curve[0].questions:,} questions")
        _print_points([("", point) for point in curve])
    tuning, held_out = sweep.current.tuning.questions, sweep.current.held_out.questions
    say(f"\nChosen on {tuning:,} questions; measured on the {held_out:,} of the other passages")
    _print_points([(name, each.held_out) for name, each in sweep.choices.items()])
    points, low, high = sweep.f1_gain.values()
    meaning = "a gain" if low > 0 else "a loss" if high < 0 else "that may be no change"
    interval = f"95% interval {low:+.1f} to {high:+.1f}"
    say(f"best_f1 moves held-out F1 by {points:+.1f} ({interval}): {meaning}.")


def _print_points(points: list[tuple[str, "Point"]]) -> None:
    headings = ["", "Null", "Confidence", "F1", "HasAns", "NoAns", "Answered %", "Wrong %", "Cost"]
    rows = (
        [
            name,
            *(_shown(limit, ".12g") for _, limit in at.thresholds),
            *map(_shown, (at.f1, at.has_answer_f1, at.no_answer_f1, at.answered, at.wrong)),
            _shown(at.cost, ".3f"),
        ]
        for name, at in points
    )
    print_table(headings, rows)


def _shown(figure: float | None, shape: str = ".1f") -> str:
    return "-" if figure is None else format(figure, shape)


def power(
    reference: RunArgument = None,
    drop: Annotated[
        float, typer.Option("--drop", metavar="POINTS", help="The true drop that must be caught.")
    ] = 5.0,
    as_json: Json = False,
) -> None:
    """Say how many questions a drop needs, and which margins the noise supports.

    It works from a finished gate, and asks no model.
    """
    from qa_pipeline.analysis.power import size_gate
    from qa_pipeline.runs.archive import find_run

    decision = find_run(reference).decision
    evidence = decision.evidence
    sizing = size_gate(decision.comparison, evidence.policy, drop=drop)
    if as_json:
        print_json({"run_id": evidence.run_id, "mode": evidence.mode, **sizing.model_dump()})
        return
    names = " against ".join(subject.name for subject in evidence.subjects.values())
    say(f"Run {evidence.run_id}: {names} on {evidence.golden_set.name} ({evidence.mode})")
    say(f"Each outcome comes {sizing.power:g}% of the time. Drops and noise are in points.\n")
    headings = ["Measure", "Margin", "Noise", "Questions", "Drop that they block"]
    headings += [f"To block a drop of {drop:g}", "To pass an equal release"]
    rows = (
        [
            need.measure,
            f"{need.margin:g}",
            _shown(need.noise),
            f"{need.questions:,} {need.counts}",
            _shown(need.detectable_drop),
            _shown(need.questions_to_block, ",")
            + f", with the margin lowered to {need.margin_to_block:g}"
            * (need.margin_to_block != need.margin),
            _shown(need.questions_to_pass, ","),
        ]
        for need in sizing.needs
    )
    print_table(headings, rows)
    if decision.comparison.review:
        say("\nA review is not sized here: its gate says how many more labels it needs.")
    if sizing.raised:
        say(f"\n# Raised above the noise: {', '.join(sizing.raised)}. More repeats lower it.")
        say(f"# These lines replace the same sections of gate.yaml.\n{sizing.policy_lines}")
    elif sizing.noise_measured:
        say("\nEvery margin and budget is clear of the noise.")
    else:
        say("\nOne repeat shows no noise; to hold margins against it, gate with --repeats 2.")


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline score dev-v2.0.json predictions.json")(score)
    app.command(
        epilog="Example: qa-pipeline leaderboard distilbert tinyroberta --golden-set synthetic"
    )(leaderboard)
    app.command(
        epilog="Example: qa-pipeline calibrate roberta --wrong-answer-cost 10 --write careful"
    )(calibrate)
    app.command(epilog="Example: qa-pipeline power --drop 4")(power)
