"""The commands that decide whether a release may ship, and show a decision again."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qa_pipeline.cli import options
from qa_pipeline.cli.output import print_json, print_table, progress_bar, say, tell, warn
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace

if TYPE_CHECKING:
    from qa_pipeline.runs.archive import Run
    from qa_pipeline.runs.estimate import Totals
    from qa_pipeline.runs.plan import GateRequest, Plan

NOTHING_CHANGED = "No release or build has changed, so there is nothing to gate."
FIRST_RELEASE = "This change promotes a first release, which needs no baseline."
IN_DOUBT = (
    "Asked again, a release may word its answers otherwise. To accept this job's, download {} from "
    "its output, and give that to `qa-pipeline review accept` with `--decision`."
)
REVIEW_SHEET = (
    "{} in this job's output has the answers to review. Fill it in, pass it to "
    "`qa-pipeline review import`, and commit labels/."
)


def gate(
    context: typer.Context,
    candidate: options.Candidate,
    baseline: options.Baseline = None,
    url: options.Url = None,
    golden_set: options.EachGoldenSet = None,
    policy: options.Method = None,
    measure: options.Measure = None,
    repeats: options.Repeats = None,
    fixture: options.Fixture = False,
    refresh: options.Refresh = False,
    column: options.PredictionColumn = None,
    encoding: options.Encoding = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what it could ask and cost; ask nothing.")
    ] = False,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    json: options.Json = False,
) -> None:
    """Decide whether a release may ship.

    Exits with 0 for pass, 1 for block and 3 for inconclusive.
    """
    if dry_run and (junit or markdown):
        raise QAPipelineError("--dry-run makes no decision for --junit or --markdown; drop one")
    raise typer.Exit(
        decide(options.gate_request(context), json=json, junit=junit, markdown=markdown)
    )


def decide(
    request: "GateRequest", *, json: bool, junit: Path | None = None, markdown: Path | None = None
) -> int:
    """Run the request's gates and print them. Returns the exit code."""
    from qa_pipeline.cli import decision_output
    from qa_pipeline.launch.gates import plan_gates, run_gates

    with progress_bar() as progress:
        plans = plan_gates(Workspace.current(), request, progress=progress)
        if not request.dry_run:
            announce(plans)
        runs = [] if request.dry_run else run_gates(plans)
    if request.dry_run:
        _print_estimates(plans, json=json)
        return 0
    if json:
        print_json(decision_output.combined_summary(runs))
    else:
        decision_output.print_decisions(runs)
    decision_output.write_ci_files(runs, junit=junit, markdown=markdown)
    return decision_output.exit_code(runs)


def announce(plans: Sequence["Plan"]) -> None:
    """Say, before anything is asked, the most that these gates could ask and cost."""
    from qa_pipeline.runs.estimate import Totals, estimate

    totals = Totals.of([each for plan in plans for each in estimate(plan)])
    if totals.most_requests:
        tell(_totals(totals, plans[0].policy.max_spend))


def _totals(totals: "Totals", limit: float | None) -> str:
    text = f"{totals.new_requests:,} new requests, estimated cost {_cost(totals.estimated_cost)}"
    if totals.most_requests > totals.new_requests:
        text += f"; at most {totals.most_requests:,}, costing {_cost(totals.most_cost)}"
    return text + ("." if limit is None else f"; max_spend is {limit:g} a run.")


def _print_estimates(plans: Sequence["Plan"], *, json: bool) -> None:
    from qa_pipeline.runs.estimate import Totals, estimate

    estimates = [each for plan in plans for each in estimate(plan)]
    totals = Totals.of(estimates)
    limit = plans[0].policy.max_spend
    if plans[0].policy.checkers:
        warn("the judge and the groundedness check are not counted, as they depend on the answers")
    if json:
        print_json({**totals.model_dump(), "max_spend": limit, "releases": estimates})
        return
    print_table(
        ["golden set", "release", "new requests", "estimated cost", "with the reserve, up to"],
        [
            (
                each.golden_set.key,
                each.release.key,
                f"{each.new_requests:,}",
                _cost(each.estimated_cost) if each.paid else "none",
                f"{each.reserve_requests:,} more, costing {_cost(each.reserve_cost)}"
                if each.reserve_requests and each.paid
                else f"{each.reserve_requests:,} more",
            )
            for each in estimates
        ],
    )
    for each in estimates:
        if each.repeat_requests:
            costing = f", costing {_cost(each.repeat_cost)}" if each.paid else ""
            say(
                f"If {each.release.name} is noisy on {each.golden_set.name}, repeating it adds "
                f"up to {each.repeat_requests:,} requests{costing}."
            )
    if again := sum(each.recheck_requests for each in estimates):
        say(f"{again:,} stored replies are asked for again, to see that they still hold.")
    say(f"\n{_totals(totals, limit)} Nothing was asked.")


def _cost(amount: float | None) -> str:
    return "unknown (no price)" if amount is None else f"{amount:.4g}"


def ci(
    base: Annotated[
        str,
        typer.Option(metavar="REF", help="The branch or commit that the change is merged into."),
    ],
    url: options.Url = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output-dir",
            metavar="DIR",
            file_okay=False,
            help="Write summary.md, junit.xml, reports, review sheets, tries and the bundle here.",
        ),
    ] = None,
    warm_cache: Annotated[
        bool,
        typer.Option(
            "--warm-cache", help="Also store production's replies, for later gates to reuse."
        ),
    ] = False,
    json: options.Json = False,
) -> None:
    """Gate every release that differs from the base branch, and each application's new build.

    The policy, the golden sets and the production release are the base branch's, so a change
    cannot loosen its own gate. Recordings are never used.
    """
    from qa_pipeline.cli import decision_output
    from qa_pipeline.core.files import write_whole
    from qa_pipeline.gate.records import WORST_FIRST, Verdict
    from qa_pipeline.launch.gates import plan_gates, run_gates
    from qa_pipeline.report.text import escape, render_markdown, summary
    from qa_pipeline.shipping.promotion import publish_decisions
    from qa_pipeline.shipping.pull_request import Change, ask_production

    change = Change(Workspace.current(), base)
    workspace, notes = change.workspace, change.notes
    if warm_cache and not url and change.is_base:
        change.applications = ()  # No change is under review.
    with progress_bar() as progress:
        each_set = (plan_gates(workspace, each, progress=progress) for each in change.requests(url))
        announce(plans := change.due([plan for plans in each_set for plan in plans]))
        runs: list[Run] = []
        for plan in plans:
            runs += run_gates([plan])
            if output:  # At once, so that an error in a later gate loses no block.
                publish_decisions(workspace, runs, output)
        if warm_cache:
            notes += ask_production(workspace, progress, output and output / "replies")
    verdict: Verdict = min(map(change.verdict, runs), key=WORST_FIRST.index, default="pass")
    if verdict == "pass" and any(run.decision.ruling.verdict != "pass" for run in runs):
        notes.append(FIRST_RELEASE)
    if output and runs:
        notes += _publish(workspace, runs, output)
    notes = list(dict.fromkeys(notes if runs else [*notes, NOTHING_CHANGED]))
    if output:
        preface = "".join(f"{escape(note, limit=600)}\n\n" for note in notes)
        write_whole(output / "summary.md", preface + (render_markdown(runs) if runs else ""))
    if json:
        print_json({"verdict": verdict, "notes": notes, "gates": [summary(run) for run in runs]})
    else:
        for note in notes:
            say(note)
        decision_output.print_decisions(runs)
    raise typer.Exit(decision_output.EXIT_CODES[verdict])


def _publish(workspace: Workspace, runs: list["Run"], output: Path) -> Iterator[str]:
    """Write each run's files, and yield notes on those that wait for a person."""
    from qa_pipeline.cli.decision_output import write_ci_files
    from qa_pipeline.report.html import publish_report
    from qa_pipeline.review.queue import write_waiting_sheet
    from qa_pipeline.shipping.promotion import BUNDLE

    write_ci_files(runs, junit=output / "junit.xml", markdown=None)
    for run in runs:
        name = f"{run.evidence.candidate.name}+{run.evidence.golden_set.name}"
        publish_report(run, output / f"{name}.html")
        if sheet := write_waiting_sheet(workspace, run, output / f"{name}.xlsx"):
            yield REVIEW_SHEET.format(sheet.name)
        if run.decision.ruling.in_doubt and not run.evidence.golden_set.private:
            yield IN_DOUBT.format(BUNDLE)


def report(
    reference: options.RunArgument = None,
    open_page: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    list_all: Annotated[
        bool, typer.Option("--list", help="List the stored runs instead, latest first.")
    ] = False,
    trends: Annotated[
        bool,
        typer.Option("--trends", help="Write the page of quality over releases and weeks instead."),
    ] = False,
    junit: options.Junit = None,
    markdown: options.Markdown = None,
    json: options.Json = False,
) -> None:
    """Show a stored decision again, and rewrite its HTML report.

    Asks no model. Exits with 0 whatever the verdict was.
    """
    import webbrowser

    from qa_pipeline.cli import decision_output
    from qa_pipeline.report.html import write_report
    from qa_pipeline.report.trends import Trends
    from qa_pipeline.runs.archive import find_run

    if list_all:
        if reference or open_page or junit or markdown or trends:
            raise QAPipelineError("--list shows every run and writes nothing; give it only --json")
        _list(json=json)
        return
    if trends:
        if reference or junit or markdown:
            raise QAPipelineError("--trends is about every run; give it only --open or --json")
        page = (overview := Trends(Workspace.current())).write()
        if json:
            print_json({"report": str(page), "summary": overview.summary})
        else:
            say("\n".join([*overview.summary, f"report: {page}"]))
    else:
        page = write_report(run := find_run(reference)).resolve()
        decision_output.write_ci_files([run], junit=junit, markdown=markdown)
        if json:
            print_json(decision_output.combined_summary([run]))
        else:
            decision_output.print_decisions([run])
    if open_page and not webbrowser.open(page.as_uri()):
        warn(f"no browser could be started; open {page} yourself")


def _list(*, json: bool) -> None:
    from qa_pipeline.report.view import title
    from qa_pipeline.runs.archive import list_runs

    listed = list_runs(Workspace.current())
    for run in (run for run in listed if not run.is_readable):
        warn(f"the decision in {run.folder} is damaged; restore it from a copy")
    runs = [
        {
            "run_id": run.id,
            "time": f"{run.evidence.time:%Y-%m-%dT%H:%M:%SZ}",
            "verdict": run.decision.ruling.verdict,
            "mode": run.evidence.mode,
            "gate": title(run.evidence),
        }
        for run in listed
        if run.is_readable
    ]
    if json:
        print_json({"runs": runs})
    elif runs:
        print_table(("run", "time", "verdict", "mode", "gate"), ([*run.values()] for run in runs))
    else:
        say("No gate has run in this workspace.")


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: qa-pipeline gate distilbert --baseline roberta")(gate)
    app.command(epilog="Example: qa-pipeline ci --base origin/main --output-dir gate-output")(ci)
    app.command(epilog="Example: qa-pipeline report --open")(report)
