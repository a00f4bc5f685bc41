"""The gate report: one HTML file that needs no network."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from qa_pipeline.gate.cautions import length_explains_f1
from qa_pipeline.gate.criteria import Criterion, answer_of, criteria_of
from qa_pipeline.gate.records import Difference, Look, RuleResult, Slice
from qa_pipeline.report import figures, labels, releases
from qa_pipeline.report.axes import Axis
from qa_pipeline.report.pages import write_page
from qa_pipeline.report.questions import Catalogue, list_of, read_catalogue
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Role

MOST_SLICES = 300

# The views behind the rules that are no measure's.
_BEHIND = {
    "schema_validity": "schema_failures",
    "errors": "errors",
    "slice": "regressed",
    "must_pass": "imperfect",
}


def write_report(run: Run, scores: Mapping[Role, pd.DataFrame] | None = None) -> Path:
    """Without each side's `scores`, the run's logs are scored."""
    decision, catalogue = run.decision, read_catalogue(run, scores)
    evidence, comparison = decision.evidence, decision.comparison
    criteria = criteria_of(evidence.policy, evidence.design)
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
        titles=labels.titles(decision),
        criteria=criteria,
        answer=answer_of(criteria),
        slice_places={name: place for place, name in enumerate(names)},
        slice_members=[catalogue.slices.get(name, []) for name in names],
        evidence_for={
            rule.name: _evidence_for(rule, criteria.get(rule.name), catalogue)
            for rule in decision.ruling.rules
        },
    )


def _evidence_for(
    rule: RuleResult, criterion: Criterion | None, catalogue: Catalogue
) -> tuple[str, str | None] | None:
    """The view, and the slice of it, that holds the questions behind a rule that did not pass."""
    kind, _, within = rule.name.partition(":")
    view = _BEHIND.get(kind, "")
    if criterion:
        view, scope = list_of(criterion), criterion.traits.questions
        within = f"answerability:{scope}" if scope in ("answerable", "unanswerable") else ""
    if rule.status in ("pass", "skipped") or not catalogue.views.get(view):
        return None
    return view, within or None


def _axis(intervals: Iterable[Difference | Look | Slice], limits: list[float]) -> Axis:
    ends = [end for each in intervals for end in (each.low, each.high)]
    # Room beyond a limit shows which side of it blocks.
    return Axis.covering([0, *ends, *(1.5 * limit for limit in limits)], steps=6)
