"""The gate report: one HTML file that needs no network."""

from collections.abc import Iterable
from pathlib import Path

from qa_pipeline.gate.cautions import length_explains_f1
from qa_pipeline.gate.records import Difference, Look, Slice
from qa_pipeline.report import figures, labels, releases
from qa_pipeline.report.axes import Axis
from qa_pipeline.report.pages import write_page
from qa_pipeline.report.questions import read_catalogue
from qa_pipeline.runs.archive import Run

MOST_SLICES = 300


def write_report(run: Run) -> Path:
    decision, catalogue = run.decision, read_catalogue(run)
    evidence, comparison = decision.evidence, decision.comparison
    slices = comparison.slices[:MOST_SLICES]
    # Without a baseline no slice is compared, but each can still narrow the list of questions.
    names = [each.name for each in slices] or list(catalogue.slices)[:MOST_SLICES]
    limits = [-each.margin for each in comparison.differences.values() if each.margin is not None]
    return write_page(
        run.report,
        "report.html",
        decision=decision,
        evidence=evidence,
        comparison=comparison,
        labels=labels,
        headings=figures.headings(decision),
        sections=figures.sections(decision),
        noise=figures.noise_table(decision),
        facts=releases.facts(evidence),
        changes=releases.changes(evidence),
        length_explains_f1=length_explains_f1(comparison, evidence.policy),
        difference_axis=_axis(
            [*comparison.differences.values(), *comparison.hard_cases.values()], limits
        ),
        path_axis=_axis(comparison.path, limits),
        slice_axis=_axis(slices, []),
        slices=slices,
        catalogue=catalogue,
        slice_members={name: catalogue.slices[name] for name in names},
    )


def _axis(intervals: Iterable[Difference | Look | Slice], limits: list[float]) -> Axis:
    ends = [end for each in intervals for end in (each.low, each.high)]
    # Room beyond a limit shows which side of it blocks.
    return Axis.covering([0, *ends, *(1.5 * limit for limit in limits)], steps=6)
