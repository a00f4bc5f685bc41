"""Labelled answers with their text, to measure a grader by and to make gold answers of."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import digest, file_digest
from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import load_golden_set, read_manifest
from qa_pipeline.golden.importing import Settings, append_questions
from qa_pipeline.golden.manifest import Manifest
from qa_pipeline.golden.sources.formats import open_table
from qa_pipeline.golden.sources.questions import Questions
from qa_pipeline.golden.sources.tables import Headings, Problems
from qa_pipeline.grading.correctness import grade
from qa_pipeline.measures.judges.answers import Case, inexact, replied
from qa_pipeline.measures.judges.validation import Agreement, Labels, agreement
from qa_pipeline.measures.labels import Standing, question_key, read_labels, standings
from qa_pipeline.review.matching import as_written, golds_in
from qa_pipeline.review.rows import DrawnRow, Row, read_draws
from qa_pipeline.review.sheet import read_sheet
from qa_pipeline.runs.archive import Run, list_runs

NQ301_LABELS, NQ301_GOLD = "NQ301_human.tsv", "NQ301_BEM.tsv"

logger = logging.getLogger(__name__)


def labelled_answers(workspace: Workspace, keys: Collection[str]) -> dict[str, DrawnRow]:
    """Each key's answer as a row of its own, as far as this clone has the text."""
    rows = [DrawnRow.model_validate_json(each.row) for each in read_labels(workspace) if each.row]
    rows += [row for draw in reversed(read_draws(workspace)) for row in draw.rows]
    # A row whose text a sheet cut short has no question key.
    rows.sort(key=lambda row: (not row.question_key, not row.gold_answers))
    found: dict[str, DrawnRow] = {}
    every_row = chain(rows, _reviewed_in_runs(workspace))
    while len(found) < len(keys) and (row := next(every_row, None)):
        for side, key in row.keys.items():
            if key in keys and key not in found:
                found[key] = row.model_copy(update={"a": row.answers[side], "b": None})
    if missing := len(keys) - len(found):
        logger.warning(
            f"{missing:,} labelled answers are left out, as their text is not in this clone. "
            "Production's is never kept with labels; for others, run their gate here"
        )
    return {key: found[key] for key in keys if key in found}


def _reviewed_in_runs(workspace: Workspace) -> Iterator[DrawnRow]:
    """A private set's labels come from other clones without text, which a gate here then has."""
    for run in list_runs(workspace):
        with suppress(QAPipelineError):  # `verify` names a damaged run.
            for role in run.evidence.subjects if run.decision.comparison.review else ():
                for item, reply in replied(run.items, run.records(role)):
                    # An answer that has become gold since would prove any grader right.
                    is_gold = (reply.answer or "").strip() in item.answers
                    row = Row(item, reply, private=True).drawn
                    yield row.model_copy(update={"gold_answers": ()}) if is_gold else row


def rows_to_label(run: Run) -> list[Row]:
    """Each distinct answer of either side that a judge decides, in an order that says nothing."""
    golden = run.evidence.golden_set
    records = (record for role in run.evidence.subjects for record in run.records(role))
    found = dict(inexact(replied(run.items, records), golden.f1_unit))
    # A run from before scores were stored does not say whether its set is private.
    private = golden.private or not run.has_scores
    return [Row(*found[case], private=private) for case in sorted(found, key=digest)]


def labels_in_file(path: Path, *, encoding: str | None = None) -> Labels:
    """A sheet or any table of labels; or NQ301's, named by its folder or its human verdicts."""
    path = path / NQ301_LABELS if path.is_dir() else path
    is_nq301, problems = path.name == NQ301_LABELS, Problems(str(path))
    if path.name.startswith("NQ301_") and not is_nq301:
        raise QAPipelineError(f"{path} holds a model's verdicts; name {NQ301_LABELS} instead")
    sheet = read_sheet(path, problems, needs_gold=not is_nq301, encoding=encoding)
    if any(len(filled.marks) > 1 for filled in sheet):
        raise QAPipelineError(f"{path} has two answers a row; pass it to `review import` instead")
    golds, rows = {}, []
    if is_nq301:
        wanted = {key: (key,) for key in ("question", "gold_answers")}
        headings = Headings(wanted, list(wanted))
        table = open_table(path.with_name(NQ301_GOLD), headings, problems).table(headings)
        golds = {row.cells["question"].strip(): row.cells["gold_answers"] for row in table.rows}
    for filled in (each for each in sheet if each.marks != ("skip",)):
        question, gold, answer = (text.strip() for text in as_written(filled))
        case = Case(question, golds_in(golds.get(question, gold)), answer)
        rows.append((case, filled.marks == ("right",)))
        for name in (name for name, value in case._asdict().items() if not value):
            problems.add(filled.place, f"a cell is empty under {name}; fill it in")
    problems.raise_any()
    return Labels(path, file_digest(path), rows, len(sheet) - len(rows), is_nq301)


def labels_in_workspace(workspace: Workspace) -> Labels:
    known = standings(read_labels(workspace))
    if not (rows := _graded(workspace, known)):
        raise QAPipelineError(
            f"{workspace.labels} has no label on a question with a gold answer whose text is here; "
            "name a file of labels, or run `qa-pipeline review open` on a set with gold answers"
        )
    return Labels(
        workspace.labels, digest(rows), rows, sum(e.correct is None for e in known.values())
    )


def correctness_agreement(workspace: Workspace, known: Mapping[str, Standing]) -> Agreement | None:
    """How far the built-in grade agrees with people, if any of their labels can tell."""
    rows = _graded(workspace, known)
    grades = [grade(case.question, case.answer, case.gold_answers).correct for case, _ in rows]
    labels, questions = [label for _, label in rows], [case.question for case, _ in rows]
    return agreement(grades, labels, questions=questions) if rows else None


def _graded(workspace: Workspace, known: Mapping[str, Standing]) -> list[tuple[Case, bool]]:
    """The settled answers that had a gold answer when they were labelled. No decline is one."""
    return [
        (Case(row.question, row.gold_answers, row.a.text), correct)
        for key, row in labelled_answers(workspace, known).items()
        if row.gold_answers and row.a.text and (correct := known[key].correct) is not None
    ]


def add_gold_answers(workspace: Workspace, name: str) -> tuple[list[Item], Manifest]:
    """Make a new version of the set. Returns the items that changed, and its manifest."""
    name = (manifest := read_manifest(workspace, name)).name
    if manifest.recipe.source != f"{name}.items.jsonl":
        raise QAPipelineError(
            f'the questions of "{name}" were not imported, so their gold answers cannot change; '
            "export it, and import that file under a new name"
        )
    right: dict[str, list[str | None]] = defaultdict(list)
    # A gold answer judges every later release, so nobody may have objected to it.
    known = standings(read_labels(workspace))
    undisputed = {key for key, each in known.items() if each.correct and not each.conflict}
    for row in labelled_answers(workspace, undisputed).values():
        right[row.question_key].append(row.a.text)
    golden = load_golden_set(workspace, name)
    items = [
        revised
        for item in (*golden.items, *golden.reserve)
        if (answers := right.get(question_key(item))) and item.group != "injection"
        if (revised := _with_gold(item, answers)) != item
    ]
    if not items:
        return [], manifest
    questions = Questions(
        source=str(workspace.labels),
        format="labels",
        columns={},
        ignored=(),
        items=tuple(items),
        unreviewed=None,
        f1_unit=None,
        warnings=(),
    )
    return items, append_questions(workspace, name, questions, Settings()).manifest


def _with_gold(item: Item, right: Sequence[str | None]) -> Item:
    """A question whose only right reply was a decline becomes unanswerable."""
    if item.unanswerable:
        return item
    golds = list(item.answers)
    for answer in sorted(filter(None, right), key=lambda text: (len(text), text)):
        if not golds or not grade(item.question, answer, golds).correct:
            golds.append(answer.strip())
    return replace(item, answers=tuple(dict.fromkeys(golds)), unlabelled=False)
