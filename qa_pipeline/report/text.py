"""Decisions as text: on one screen, as a pull-request comment, as JSON and as JUnit XML."""

import itertools
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from qa_pipeline.core.text import one_line, visible
from qa_pipeline.gate.records import WORST_FIRST, RuleResult
from qa_pipeline.measures.judges.log import JUDGEMENTS
from qa_pipeline.report import figures, view
from qa_pipeline.report.questions import Catalogue, Question, Reply
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.decision import Subject

if TYPE_CHECKING:
    from rich.console import Console

# GitHub takes 65,536 characters. The rest is left for whatever a workflow adds.
MAX_BYTES = 64_000

_ROLES = ("candidate", "baseline")
_EXAMPLES = 5
_QUOTED = 200
_SHORTENED = "*This comment was shortened to fit. The HTML reports have the rest.*"
_MARKS = {"pass": "✅", "block": "❌", "inconclusive": "⚠️", "skipped": "➖"}
_COLOURS = {"pass": "green", "block": "red", "inconclusive": "yellow", "skipped": "dim"}
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub finds mentions, references, links and emoji after it has read the escapes, so only an
# invisible character in their midst stops them.
_ACTS = re.compile(r"@|#(?=\w)|\bgh-(?=\d)|:(?=//)|\B:(?=[\w+-]+:)|\bwww(?=\.)", re.IGNORECASE)
# A rule that could not be judged is an error, so that CI shows it and tells it from a failure.
_ELEMENTS = {"block": "failure", "inconclusive": "error", "skipped": "skipped"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def print_decision(run: Run, console: "Console") -> None:
    from rich.table import Column, Table
    from rich.text import Text

    decision, evidence, ruling = run.decision, run.evidence, run.decision.ruling
    said = view.opening(decision)

    def line(text: str | None, label: str = "", style: str = "") -> None:
        # The terminal wraps it, so that a search of a log finds each sentence whole.
        if text:
            console.print(Text.assemble((label, style), one_line(text)), soft_wrap=True)

    heading = f"{view.title(evidence)} ({view.scope(decision)})"
    line(heading, f"{ruling.verdict.upper()}: ", f"bold {_COLOURS[ruling.verdict]}")
    line(f"{said.ship} {said.limits}")
    line(f"{view.grades_sentence(decision)} {view.mode_note(*evidence.subjects.values())}")
    console.print()
    for rule in view.rules_of(decision):
        line(f"{rule.name}: {rule.reason}", f"{rule.status.upper()} ", _COLOURS[rule.status])
    for example in view.examples(decision):
        line(example)
    console.print()
    if brief := figures.tables(decision)["brief"]:
        numbers = (Column(heading, justify="right", no_wrap=True) for heading in brief[0][1:])
        table = Table(Column(brief[0][0], overflow="fold"), *numbers, box=None, pad_edge=False)
        for row in brief[1:]:
            table.add_row(*map(Text, row))
        console.print(table)
    for note in (ruling.sensitivity, *view.notes(decision)):
        line(note)
    for warning in decision.warnings:
        line(warning, "Warning: ", "yellow")
    line(first_failure(run))
    line(said.next, "Next: ", "bold")
    console.print(Text(f"Report: {visible(str(run.report.resolve()))}"), soft_wrap=True)


def first_failure(run: Run) -> str | None:
    """The rules only count the candidate's own failures, and one example says what to mend."""
    own = run.decision.comparison.candidate
    if run.evidence.golden_set.private or not (own.release_errors or own.schema_failures):
        return None
    for record in run.records("candidate"):
        if record.failure and record.failure.kind == "release":
            return f"The first failure, on {record.item_id}: {record.failure.message}"
        if record.validation and record.validation.problem:
            return f"The first invalid reply, on {record.item_id}: {record.validation.problem}"
    return None


def escape(text: str, *, limit: int = 1000) -> str:
    """One line that Markdown, and GitHub after it, shows as it stands."""
    text = one_line(text)
    text = text if len(text) <= limit else f"{text[: limit - 1]}…"
    return _MARKUP.sub(r"\\\g<0>", _ACTS.sub("\\g<0>\u200b", text)).translate(_ENTITIES)


def render_markdown(runs: Sequence[Run], *, questions: bool = True) -> str:
    """Worst verdict first. `questions` quotes the worst regressions, which takes reading the logs.

    Under the size limit every gate's rules come before any gate's details.
    """
    ordered = sorted(runs, key=lambda run: WORST_FIRST.index(run.decision.ruling.verdict))
    overview = [_overview(ordered)] if len(ordered) > 1 else []
    room, shortened = MAX_BYTES - sum(map(_size, [*overview, _SHORTENED])), False
    kept: list[list[str]] = [[] for _ in ordered]
    for write in (_verdict, _warnings, _metrics, *[_regressions] * questions):
        for run, own in zip(ordered, kept, strict=True):
            part = write(run) if own or write is _verdict else ""
            shortened |= _size(part) > room
            if part and _size(part) <= room:
                own.append(part)
                room -= _size(part)
    return "\n\n".join([*overview, *itertools.chain(*kept), *[_SHORTENED] * shortened]) + "\n"


def _size(part: str) -> int:
    return len(part.encode()) + 2


def _status(status: str) -> str:
    return f"{_MARKS[status]} {status.upper()}"


def _code(text: str) -> str:
    return f"`{one_line(text).replace('`', '')}`"


def _with_code(sentence: str) -> str:
    """Text in backticks stays code."""
    words = re.findall(r"(?:`[^`]*`|\S)+", sentence)
    parts = (enumerate(word.split("`")) for word in words)
    return " ".join("".join(_code(p) if n % 2 else escape(p) for n, p in each) for each in parts)


def _table(rows: Sequence[Sequence[str]], align: str = "---") -> str:
    """Cells are Markdown already. The first row has the headings; `align` spares the labels."""
    lines = [f"| {' | '.join(cells)} |" for cells in rows]
    rule = [f"| --- |{f' {align} |' * (len(headings) - 1)}" for headings in rows[:1]]
    return _fitted([*lines[:1], *rule, *lines[1:]])


def _fitted(lines: list[str]) -> str:
    """So that no one table or list can crowd out the verdicts."""
    kept = sum(size <= MAX_BYTES // 4 for size in itertools.accumulate(map(_size, lines)))
    return "\n".join(lines[:kept]) + f"\n\nAnd {len(lines) - kept:,} more." * (kept < len(lines))


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _overview(runs: Sequence[Run]) -> str:
    rows = [(_status(e.decision.ruling.verdict), escape(view.title(e.evidence))) for e in runs]
    return f"## {rows[0][0]} over {len(runs):,} gates\n\n{_table([('Verdict', 'Gate'), *rows])}"


def _verdict(run: Run) -> str:
    decision, evidence, said = run.decision, run.evidence, view.opening(run.decision)
    rules = [(_status(e.status), escape(e.name), escape(e.reason)) for e in view.rules_of(decision)]
    mode = escape(view.mode_note(*evidence.subjects.values()))
    ship, *more = map(_with_code, filter(None, (said.ship, said.changed, said.missed, said.next)))
    heading = f"### {_status(decision.ruling.verdict)}: {escape(view.title(evidence))}"
    parts = (
        f"{heading} ({said.caveat})" if said.caveat else heading,
        " ".join([f"**{ship}**", *more]),
        _table(figures.grades(decision), "--:"),
        f"**{mode}** {view.scope(decision)}. {escape(said.limits)}",
        _table([("Status", "Rule", "Reason"), *rules]),
    )
    return "\n\n".join(filter(None, parts))


def _warnings(run: Run) -> str:
    return _fitted([f"- **Warning:** {escape(text)}" for text in run.decision.warnings])


def _metrics(run: Run) -> str:
    table = _table(figures.tables(run.decision)["brief"], "--:")
    notes = escape(" ".join(view.notes(run.decision)))
    return _folded("Metrics", f"{table}\n\n{notes}\n\n{_with_code(view.provenance(run.evidence))}")


def _regressions(run: Run) -> str:
    quotable = run.has_scores and not run.evidence.golden_set.private
    catalogue = Catalogue(run) if quotable and "baseline" in run.evidence.subjects else None
    if catalogue is None or not catalogue.leading:
        return ""
    worst = catalogue.leading[0]
    measures = (worst.measure, *catalogue.graders)
    questions = catalogue.questions(worst.ids[:_EXAMPLES])
    rows = [_example(each, catalogue.replies, measures) for each in questions]
    sides = escape(view.name_of(worst.than)), *figures.headings(run.decision)[:2]
    columns = zip(("Question", "Gold", *sides, "Why"), *rows, strict=True)
    table = _table([*zip(*(each for each in columns if any(each[1:])), strict=True)])
    among = f"under {worst.rule}" if worst.rule else f"({worst.words.lower()})"
    under = escape(f"{figures.count(len(worst.ids), 'question')} {among}")
    return _folded(f"The worst {len(rows)} of {under}", table)


def _example(
    question: Question, replies: Sequence[Reply], measures: Sequence[str | None]
) -> tuple[str, ...]:
    """The baseline's best reply beside the candidate's worst, by the first of `measures`."""

    def scores(reply: Reply) -> list[float]:
        return [e.score or 0 for name in measures for e in reply.grades if e.measure == name]

    def said(reply: Reply) -> str:
        is_answer = reply.outcome == "answered"
        return quoted(reply.text) if is_answer else f"*{reply.outcome.replace('_', ' ')}*"

    def quoted(text: str | None) -> str:
        return escape(text or "", limit=_QUOTED)

    before, now = ([replies[each.reply] for each in side] for side in question.replies)
    worst, gold = min(now, key=scores), question.gold
    reasons = [each.reason for each in sorted(worst.grades, key=lambda e: e.measure != measures[0])]
    return (
        quoted(question.question),
        quoted(gold[0]) if gold else "*unanswerable*" * (gold is not None),
        quoted(question.earlier[1] if question.earlier else None),
        said(max(before, key=scores)) if before else "*not asked*",
        said(worst),
        quoted(next(filter(None, (*reasons, *worst.problems)), None)),
    )


def summary(run: Run) -> dict[str, Any]:
    """Plain JSON values. Every key is always there; what is not available is null."""
    policy, subjects = run.evidence.policy, run.evidence.subjects
    stored = run.decision.model_dump(mode="json")
    evidence, comparison, ruling = stored["evidence"], stored["comparison"], stored["ruling"]
    logs = {role: str(run.log(role).resolve()) for role in subjects}

    def by_side(key: str) -> dict[str, Any]:
        return {r: comparison.get(key.format(r)) if r in subjects else None for r in _ROLES}

    judgements = run.folder / JUDGEMENTS
    return {
        "format_version": 1,
        **ruling,
        "warnings": list(run.decision.warnings),
        "mode": run.evidence.mode,
        "mode_note": view.mode_note(*subjects.values()),
        "hypothetical_prices": figures.hypothetical(*subjects.values()),
        **{key: evidence[key] for key in ("run_id", "time", "tool_version", "kind", "golden_set")},
        **{role: _subject(getattr(run.evidence, role)) for role in _ROLES},
        "policy": {
            "method": run.evidence.design.method,
            "version": evidence["policy_version"],
            "repeats": policy.most_repeats,
            "auto_repeats": policy.repeats == "auto",
        },
        "answer_measure": run.evidence.design.measures.answer,
        "sentence_answers": run.evidence.design.measures.sentences,
        **{key: comparison[key] for key in ("questions_used", "rounds", "complete", "path")},
        **{key: comparison[key] for key in ("measures", "differences", "hard_cases", "slices")},
        **{key: comparison[key] for key in ("must_pass", "newly_wrong", "review")},
        "metrics": by_side("{}"),
        "grades": by_side("{}_grades"),
        "noise": by_side("{}_noise") | {"bands": comparison["noise_bands"]},
        "answer_length": comparison["length"],
        "model_written": comparison.get("model_written", 0),
        "usage": {role: evidence["usage"].get(role) for role in _ROLES},
        **{key: evidence[key] for key in ("spent", "checkers")},
        "request_log": logs["candidate"],
        "baseline_log": logs.get("baseline"),
        "judgement_log": str(judgements.resolve()) if JUDGEMENTS in evidence["files"] else None,
        "report": str(run.report.resolve()),
    }


def _subject(subject: Subject | None) -> dict[str, Any] | None:
    if subject is None:
        return None
    own = subject.model_dump(mode="json")
    spec, model = own.pop("spec") or {}, subject.spec.answered_by if subject.spec else None
    return own | {key: spec.get(key) for key in ("reader", "revision", "price")} | {"model": model}


def render_junit(runs: Sequence[Run]) -> str:
    """A suite for each gate, and a case for each rule."""
    root = Element("testsuites", name="qa-pipeline")
    root.extend([_suite(run) for run in runs])
    for element in (root, *root):
        for name, tag in _COUNTS.items():
            element.set(name, str(len(element.findall(f".//{tag}"))))
    indent(root)
    xml = _NOT_IN_XML.sub("\ufffd", visible(tostring(root, encoding="unicode")))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _suite(run: Run) -> Element:
    decision, evidence, ruling = run.decision, run.evidence, run.decision.ruling
    name = f"{view.title(evidence)} ({evidence.mode} mode)"
    suite = Element("testsuite", name=name, timestamp=f"{evidence.time:%FT%T}", time="0")
    rules = list(ruling.rules)
    if ruling.verdict != "pass" and all(rule.status != ruling.verdict for rule in rules):
        # A gate that stopped early must not look green because each of its rules does.
        rules.append(RuleResult(name="verdict", status=ruling.verdict, reason=ruling.headline))
    for rule in rules:
        case = SubElement(suite, "testcase", name=rule.name, classname=name, time="0")
        sentence = f"{rule.status.upper()} {rule.name}: {rule.reason}"
        if tag := _ELEMENTS.get(rule.status):
            SubElement(case, tag, message=rule.reason).text = sentence
        else:
            SubElement(case, "system-out").text = sentence
    notes = (
        ruling.headline,
        view.mode_note(*evidence.subjects.values()),
        view.scope(decision),
        view.grades_sentence(decision),
        ruling.next_step.text if ruling.next_step else None,
        ruling.sensitivity,
        *(f"Warning: {warning}" for warning in decision.warnings),
        view.provenance(evidence),
    )
    SubElement(suite, "system-out").text = "\n".join(filter(None, notes))
    return suite
