"""Decisions as one pull-request comment."""

import re
from collections.abc import Iterable, Sequence

from qa_pipeline.core.text import one_line
from qa_pipeline.gate.records import Status
from qa_pipeline.report import figures, labels
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Decision

# GitHub takes 65,536 characters. The rest is left for whatever a workflow adds.
MAX_BYTES = 64_000

_WORST_FIRST = ("block", "inconclusive", "pass")
_MARKS: dict[Status, str] = {"pass": "✅", "block": "❌", "inconclusive": "⚠️", "skipped": "➖"}
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, references, links and emoji after it has read the escapes, so only an
# invisible character in their midst stops them.
_ACTS = re.compile(r"@|#(?=\w)|\bgh-(?=\d)|:(?=//|[\w+-]+:)|\bwww(?=\.)", re.IGNORECASE)


def escape(text: str, *, limit: int = 1000) -> str:
    """One line that Markdown, and GitHub after it, shows as it stands."""
    text = one_line(text)
    text = text if len(text) <= limit else f"{text[: limit - 1]}…"
    return _MARKUP.sub(r"\\\g<0>", _ACTS.sub("\\g<0>\u200b", text)).translate(_ENTITIES)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int) -> str:
    """Cells are Markdown already. Those after the first `text_columns` are aligned right."""
    rule = ["---" if place < text_columns else "--:" for place in range(len(headings))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (headings, rule, *rows))


def render_markdown(runs: Sequence[Run]) -> str:
    """Worst verdict first. What would pass the size limit is left out, least important first."""
    ordered = sorted(runs, key=lambda run: _WORST_FIRST.index(run.decision.ruling.verdict))
    parts = [_overview(ordered)] if len(runs) > 1 else []
    parts += [_verdict(run.decision) for run in ordered]
    parts = [parts[-1]] if len(runs) == 1 else parts
    return "\n\n".join(parts) + "\n"


def _overview(runs: Sequence[Run]) -> str:
    rows = (
        (
            _status(run.decision.ruling.verdict),
            escape(labels.title(run.evidence)),
            run.evidence.mode,
        )
        for run in runs
    )
    return table(("Verdict", "Gate", "Mode"), rows, text_columns=3)


def _status(status: Status) -> str:
    return f"{_MARKS[status]} {status.upper()}"


def _verdict(decision: Decision) -> str:
    evidence, ruling = decision.evidence, decision.ruling
    rules = ((_status(r.status), escape(r.name), escape(r.reason)) for r in ruling.rules)
    metrics = ((row.label, *row.cells) for row in figures.brief_rows(decision))
    return "\n\n".join(
        [
            f"### {_status(ruling.verdict)}: {escape(labels.title(evidence))}",
            escape(labels.mode_note(*evidence.subjects.values())),
            table(("Status", "Rule", "Reason"), rules, text_columns=3),
            table(("", *figures.headings(decision)), metrics, text_columns=1),
        ]
    )
