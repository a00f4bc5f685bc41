"""The gate report: one HTML file that needs no network."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from qa_pipeline.gate.cautions import length_explains_f1
from qa_pipeline.gate.records import Difference, Look, RuleResult, Slice
from qa_pipeline.report import figures, labels, releases
from qa_pipeline.report.axes import Axis
from qa_pipeline.report.pages import write_page
from qa_pipeline.report.questions import VIEWS, Catalogue, read_catalogue
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role
from qa_pipeline.scoring.grounded import CHECK_COLUMNS

MOST_SLICES = 300

_BEHIND: dict[str, tuple[str, str | None]] = {
    "f1": ("regressed", "answerability:answerable"),
    "abstention_recall": ("regressed", "answerability:unanswerable"),
    "schema_validity": ("schema_failures", None),
    "injection": ("injections", None),
    "errors": ("errors", None),
    "slice": ("regressed", None),
    "must_pass": ("imperfect", None),
    "groundedness": ("unsupported", None),
    "judged_accuracy": ("imperfect", "answerability:answerable"),
    **dict.fromkeys((*CHECK_COLUMNS, "check_all_four"), ("failed_checks", None)),
}


def write_report(run: Run, scores: Mapping[Role, pd.DataFrame] | None = None) -> Path:
    """Without each side's `scores`, the run's logs are scored."""
    decision, catalogue = run.decision, read_catalogue(run, scores)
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
        changes=releases.marked_changes(evidence),
        length_explains_f1=length_explains_f1(comparison, evidence.policy),
        difference_axis=_axis(
            [*comparison.differences.values(), *comparison.hard_cases.values()], limits
        ),
        path_axis=_axis(comparison.path, limits),
        slice_axis=_axis(slices, []),
        slices=slices,
        catalogue=catalogue,
        view_names={key: VIEWS[key] for key in catalogue.views},
        slice_places={name: place for place, name in enumerate(names)},
        slice_members=[catalogue.slices.get(name, []) for name in names],
        evidence_for={rule.name: _evidence_for(rule, catalogue) for rule in decision.ruling.rules},
    )


def _evidence_for(rule: RuleResult, catalogue: Catalogue) -> tuple[str, str | None] | None:
    """The view, and the slice of it, that holds the questions behind a rule that did not pass."""
    kind, _, slice_name = rule.name.partition(":")
    view, within = _BEHIND.get(kind, ("", None))
    if rule.status in ("pass", "skipped") or not catalogue.views.get(view):
        return None
    return view, slice_name or within


def _axis(intervals: Iterable[Difference | Look | Slice], limits: list[float]) -> Axis:
    ends = [end for each in intervals for end in (each.low, each.high)]
    # Room beyond a limit shows which side of it blocks.
    return Axis.covering([0, *ends, *(1.5 * limit for limit in limits)], steps=6)
