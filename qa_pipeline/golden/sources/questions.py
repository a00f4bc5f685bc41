"""A user's questions, from a file or a Hugging Face dataset, with an account of how they read."""

import re
import string
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from qa_pipeline.core.contexts import SEPARATOR
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import read_text
from qa_pipeline.core.hashing import digest, text_digest
from qa_pipeline.core.items import F1Unit, Item, contradictions
from qa_pipeline.core.text import quoted
from qa_pipeline.golden.sources import cells, formats
from qa_pipeline.golden.sources import columns as usual
from qa_pipeline.golden.sources.cells import asked_in, with_lf_endings
from qa_pipeline.golden.sources.layouts import flattened
from qa_pipeline.golden.sources.sheets import unguarded
from qa_pipeline.golden.sources.tables import NULLS, Headings, Problems, Records, Row, row_ids

# In characters.
LIMITS = {"passage": 1_000_000, "question": 10_000, "id": 200}

_Rows = Sequence[tuple[Row, Item]]
_SHEET_ERRORS = {"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}
_NO_ANSWER = re.compile(r"#?n/?a|none|null|nan|nil|unknown|unanswerable|no answer|not \w.*", re.I)
# What the official normalisation leaves nothing of, so that F1 cannot tell it from an abstention.
_WORDLESS = re.compile(rf"(?:[\s{re.escape(string.punctuation)}]|\b(?:an?|the)\b)*+", re.I)
_NEGATIVE = re.compile(r"\b(?:not?|cannot|unable|insufficient)\b|n['’]t\b", re.I)
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What a file cannot say for itself.

    `columns` maps a key such as "passage" to the file's heading for it. `unanswerable` lists the
    answers that mean there is none. `conflicts` decides about a question that is answerable in one
    row and unanswerable in another: by default kept in SQuAD's layouts, and refused elsewhere.
    `encoding` is that of a text file that is not UTF-8. With `unlabelled`, a question with no gold
    answer is not unanswerable, and gold answers are read only from a column that `columns` names.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    unanswerable: Sequence[str] = ()
    answer_separator: str | None = None
    conflicts: Literal["refuse", "keep", "drop"] | None = None
    sheet: str | None = None
    split: str | None = None
    config: str | None = None
    encoding: str | None = None
    unlabelled: bool = False
    qrels: str | Path | None = None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """From a command's arguments, which have these names, but `column` for the mapping."""
        given = {each.name: value for each in fields(cls) if (value := arguments.get(each.name))}
        return cls(**given, columns=dict(usual.column_pairs(arguments["column"] or ())))


@dataclass(frozen=True, kw_only=True)
class Questions:
    source: str
    items: tuple[Item, ...]
    format: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    # How many rows of a review sheet were left out. None for any other file.
    unreviewed: int | None = None
    # Known only for an exported golden set.
    f1_unit: F1Unit | None = None
    warnings: tuple[str, ...] = ()
    # Whether the file also holds a system's answers, and so can be a side of a gate.
    logged_answers: bool = False
    # Whether they are users' own words, even those that have a gold answer.
    is_traffic: bool = False


def read_questions(source: str | Path, options: ReadOptions | None = None) -> Questions:
    """Read every question, or raise one error that lists all that is wrong."""
    options = options or ReadOptions()
    table = _open(source, options)
    problems, rows, is_review = table.problems, table.rows, "reviewed" in table.columns
    about = table.document.get("golden_set")
    f1_unit = about.get("f1_unit") if isinstance(about, dict) else None
    if options.unlabelled:
        # One odd request must not stop the import of real traffic.
        odd = {row.place: None for row in rows if not _is_askable(row)}
        problems.doubt("rows whose question is empty or too long were left out", odd)
        rows = [row for row in rows if row.place not in odd]
    taken = [row for row in rows if not is_review or row.read("reviewed", cells.read_flag)]
    if is_review and table.format.startswith(("CSV", "TSV")):
        for row in taken:
            row.cells.update({k: unguarded(v) for k, v in row.cells.items() if isinstance(v, str)})

    passages = table.sample(table.columns["passage"]) if "passage" in table.columns else []
    lists, ids = cells.are_text_lists(passages), row_ids(taken, unique=not options.unlabelled)
    weigh = partial(cells.read_weight, decimal_comma=table.has_decimal_commas("weight"))
    pairs = zip(taken, ids, strict=True)
    read = [(row, _item(row, id_, options, lists, weigh)) for row, id_ in pairs]
    if passages and not (lists or f1_unit or options.unlabelled or is_review):
        for row in (row for row, item in read if not item.passage):
            row.refuse("the passage is missing; add it, or pass --column passage= for none")
    items = _distinct(read, table, options)
    problems.raise_any()
    if options.qrels:
        items = _with_qrels(items, Path(options.qrels), options.encoding, problems)
    unread = table.without(table.columns.values())
    _doubt_answers(read, problems)
    return Questions(
        source=table.source,
        format=table.format,
        columns=table.columns,
        ignored=unread.headings,
        items=tuple(_weighted(items) if options.unlabelled else items),
        unreviewed=len(rows) - len(taken) if is_review else None,
        f1_unit=f1_unit if f1_unit in ("token", "character") else None,
        logged_answers=not is_review and bool(unread.filled(usual.PREDICTION_COLUMNS["answer"])),
        is_traffic=options.unlabelled,
        warnings=tuple(problems.warnings),
    )


def spacing_warnings(items: Iterable[Item], f1_unit: F1Unit) -> list[str]:
    """A warning when F1 counts tokens and over a tenth of the answers have no spaces to go by."""
    answers = [item.answers[0] for item in items if item.answerable]
    unspaced = sum(_UNSPACED.search(answer) is not None for answer in answers)
    warning = (
        f"{unspaced:,} of {len(answers):,} answers are in a script with no spaces between words, "
        "where F1 gives a nearly right answer 0; pass --f1-unit character to count characters"
    )
    return [warning] if f1_unit == "token" and unspaced > 0.1 * len(answers) else []


def _open(source: str | Path, options: ReadOptions) -> Records:
    mapping, encoding = options.columns, options.encoding
    likely = ("question", "passage", "answer", *mapping)
    header = Headings(usual.mapped(usual.QUESTION_COLUMNS, mapping), likely=likely)
    if (path := Path(source)).is_dir():
        raise QAPipelineError(
            f"{path} is a folder; name a file, or a dataset as hf:{path}, or write questions from "
            f"documents with `qa-pipeline golden-set generate {path} --name NAME`"
        )
    if str(source).startswith(formats.DATASET):
        records = formats.open_dataset(str(source), split=options.split, config=options.config)
    else:
        problems = Problems(str(source))
        records = formats.open_table(path, header, problems, sheet=options.sheet, encoding=encoding)
    records = flattened(records, mapping.get("span", ""))
    headings = usual.question_columns(records, mapping, unlabelled=options.unlabelled)
    hint = "; if there are no gold answers, pass --unlabelled" * (not options.unlabelled)
    return records.table(headings, f"rename a column, or map it as in --column KEY=HEADING{hint}")


def _is_askable(row: Row) -> bool:
    try:
        return 0 < len(asked_in(row.cells.get("question"), None)[0]) <= LIMITS["question"]
    except ValueError:
        return True  # It is refused with its cause, as other rows may share it.


def _item(
    row: Row, id_: str, options: ReadOptions, has_lists: bool, weigh: Callable[[Any], float]
) -> Item:
    """A row's item. What is wrong with the row goes to its problems."""
    contexts: list[str] = []
    # A list is several passages: a reader is given them all, and each is a reference.
    if has_lists or isinstance(row.cells.get("passage"), list | dict):
        written = SEPARATOR.join(contexts := row.read("passage", cells.read_texts, NULLS) or [])
    else:
        written = row.read("passage", cells.cell_text, NULLS) or ""
    # One copy of each passage, however many rows repeat it.
    passage = sys.intern(with_lf_endings(written))
    contexts = row.read("reference_contexts", cells.read_texts) or contexts
    references = tuple(map(with_lf_endings, contexts))
    try:
        question, history = asked_in(row.cells.get("question"), row.get("history"))
    except ValueError as error:
        row.refuse(f"the question or its history {error}")
        question, history = row.place, ()
    if not question:
        row.refuse("the question is missing; add it or delete the row")
    for key, text in (("passage", written), ("question", question), ("id", id_)):
        if len(text) > LIMITS[key]:
            row.refuse(f"the {key} has {len(text):,} characters; shorten it to {LIMITS[key]:,}")
        # Traffic has no formulas: its text is what someone really sent.
        elif text in _SHEET_ERRORS and not (options.unlabelled or "reviewed" in row.cells):
            row.refuse(f"the {key} is {text}, a formula's error; fix the cell")
    answers, unlabelled = _answers(row, written or SEPARATOR.join(references), options)
    # An id that is made survives sorting the rows and correcting the answer.
    earlier = digest([[turn.role, turn.content] for turn in history]) if history else ""
    return Item(
        id=id_ or "q-" + text_digest(f"{earlier}{len(passage)}:{passage}{question}")[:16],
        title=with_lf_endings(row.text("title", NULLS)),
        passage=passage,
        question=question,
        answers=answers,
        tags=row.read("tags", cells.read_tags, NULLS) or (),
        unlabelled=unlabelled,
        reference_contexts=references,
        history=history,
        conversation=row.text("conversation"),
        weight=row.read("weight", weigh) or 1.0,
        **_judged(row.read("relevant_ids", cells.read_grades) or {}),
    )


def _answers(row: Row, evidence: str, options: ReadOptions) -> tuple[tuple[str, ...], bool]:
    """The gold answers, and whether nobody has said what they are."""
    read = partial(cells.read_answers, passage=evidence, separator=options.answer_separator)
    texts = [
        with_lf_endings(text).strip()
        for key in usual.ANSWER_KEYS
        if key in row.cells
        for text in row.read(key, read, () if key == "answer" else NULLS) or ()
    ]
    is_split = texts[1:] and "|" in str(row.cells.get("answer")) and "|" not in "".join(texts)
    if is_split and not evidence and not options.answer_separator:
        fix = 'where it is part of one answer, write ["a|b"], or pass --answer-separator'
        row.problems.doubt('answers were split at "|"', [row.place], fix)
    nothing = {"", *(text.strip().casefold() for text in options.unanswerable)}
    answers = tuple({text: None for text in texts if text.casefold() not in nothing})
    impossible = row.read("is_impossible", cells.read_flag)
    marked = bool(row.read("unlabelled", cells.read_flag))
    if answers and (impossible or marked):
        mark = "unanswerable" if impossible else "unlabelled"
        row.refuse(f"conflicting labels: marked {mark}, yet it has an answer; correct one")
    elif not answers and impossible is False and not (marked or options.unlabelled):
        row.refuse("conflicting labels: marked answerable, yet it has no answer; correct one")
    return answers, marked or (options.unlabelled and not any(texts) and not impossible)


def _grades_of(item: Item) -> dict[str, int]:
    return dict(zip(item.relevant_ids, item.relevance or [1] * len(item.relevant_ids), strict=True))


def _judged(grades: Mapping[str, int]) -> dict[str, Any]:
    """An item's fields, which are the same in whatever order the judgements come."""
    ids = tuple(sorted([id_ for id_, grade in grades.items() if grade > 0]))
    relevance = tuple(map(grades.__getitem__, ids))
    return {"relevant_ids": ids, "relevance": relevance if set(relevance) != {1} else ()}


def _asked(item: Item) -> object:
    return item.passage, cells.comparable(item.question), item.history


def _pooled(first: Item, item: Item, added_weight: float) -> Item:
    return replace(
        first,
        answers=tuple(dict.fromkeys(first.answers + item.answers)),
        tags=tuple(sorted({*first.tags, *item.tags})),
        unlabelled=first.unlabelled and item.unlabelled,
        reference_contexts=tuple(dict.fromkeys(first.reference_contexts + item.reference_contexts)),
        # A question that many conversations ask belongs to none.
        conversation=first.conversation if first.conversation == item.conversation else "",
        weight=first.weight + added_weight,
        **_judged(_grades_of(item) | _grades_of(first)),
    )


def _weighted(items: Sequence[Item]) -> Iterable[Item]:
    """A question of real traffic once, under its first id, with the weight of all its requests."""
    found: dict[object, Item] = {}
    for item in items:
        key = (_asked(item), item.relevant_ids) if item.unlabelled else item.id
        found[key] = _pooled(found[key], item, item.weight) if key in found else item
    return found.values()


def _distinct(rows: _Rows, table: Records, options: ReadOptions) -> list[Item]:
    """One item an id. Rows with no id that repeat a question pool their labels."""
    items: dict[str, Item] = {}
    firsts: dict[str, Row] = {}
    clash = "conflicting labels: {} has the same passage and question, and only one has an answer"
    for row, item in rows:
        if (first := items.setdefault(item.id, item)) is item:
            firsts[item.id] = row
        elif _asked(first) != _asked(item):
            fix = "change one, or pass --column id= to leave the ids out"
            if options.unlabelled:  # Otherwise it has been refused.
                row.refuse(f"the id is also that of {firsts[item.id].place}; {fix}")
        elif first.unlabelled or item.unlabelled:
            items[item.id] = _pooled(first, item, item.weight)
        elif first.answerable != item.answerable:
            row.refuse(f"{clash.format(firsts[item.id].place)}; correct one")
        else:
            row.problems.doubt("rows that repeat a question were merged with it", [row.place])
            has_weight = row.cells.get("weight") is not None
            items[item.id] = _pooled(first, item, item.weight if has_weight else 0)

    groups = contradictions(items.values())
    # Published sets in SQuAD's layouts have a few contradictions that their users cannot fix.
    golds = (row.cells.get("answer") for row, _ in rows if "id" in table.columns)
    is_published = any(isinstance(g[0] if isinstance(g, list) and g else g, dict) for g in golds)
    conflicts = options.conflicts or ("keep" if is_published else "refuse")
    for first, *others in groups if conflicts == "refuse" else ():
        other = next(item for item in others if item.answerable != first.answerable)
        fix = "correct one, or pass --conflicts keep or --conflicts drop"
        firsts[other.id].refuse(f"{clash.format(firsts[first.id].place)}; {fix}")
    ids = {item.id: None for group in groups for item in group}
    fate = "kept" if conflicts == "keep" else "left out"
    what = f"questions labelled both answerable and unanswerable on one passage were {fate}"
    table.problems.doubt(what, ids, "--conflicts changes that")
    return [item for item in items.values() if conflicts == "keep" or item.id not in ids]


def _with_qrels(items: list[Item], path: Path, encoding: str | None, own: Problems) -> list[Item]:
    """TREC's four columns or BEIR's three. BEIR's judgements choose among all splits' questions."""
    problems, ids = Problems(str(path)), {item.id for item in items}
    qrels: dict[str, dict[str, int]] = {}
    for number, line in enumerate(read_text(path, encoding=encoding).splitlines(), 1):
        # BEIR's ids may hold spaces.
        tabbed = [cell.strip().strip('"') for cell in line.strip().split("\t")]
        parts = tabbed if len(tabbed) in (3, 4) else line.split()
        if len(parts) in (3, 4) and (found := re.fullmatch(r"(-?\d{1,9})(\.0*)?", parts[-1])):
            grade = int(found[1])
            if qrels.setdefault(parts[0], {}).setdefault(parts[-2], grade) != grade:
                problems.add(f"line {number}", f"a second grade for {quoted(parts[-2])}; keep one")
        elif parts and (qrels or len(parts) not in (3, 4) or re.search(r"\d", parts[-1])):
            fix = "write QUESTION 0 DOCUMENT GRADE or QUESTION DOCUMENT GRADE, with a whole grade"
            problems.add(f"line {number}", f"{quoted(line)} is not a judgement; {fix}")
    problems.raise_any()
    if ids.isdisjoint(qrels):
        shown = first_few(list(qrels), 3)
        problems.stop(f"it judges none of these questions, but {shown}; check the id column")
    own.doubt(f"questions of {path} that the file lacks", (id_ for id_ in qrels if id_ not in ids))
    judged = (replace(i, **_judged(_grades_of(i) | qrels.get(i.id, {}))) for i in items)
    kept = [item for item in judged if item.id in qrels or item.relevant_ids or not item.unlabelled]
    own.doubt("questions with no judgement were left out", sorted(ids - {item.id for item in kept}))
    return kept


def _doubt_answers(rows: _Rows, problems: Problems) -> None:
    """Gold answers that would make a right reply count as wrong."""
    unquoted = [(r, i, text) for r, i in rows for text in i.answers if text not in i.passage]
    golds = (item.answers for _, item in rows if item.answers)
    wordless = (answers[0] for answers in golds if all(map(_WORDLESS.fullmatch, answers)))
    declines = filter(_declines, dict.fromkeys(text for _, _, text in unquoted))
    if texts := [quoted(text, limit=200) for text in dict.fromkeys([*declines, *wordless])]:
        fix = f"for one that means so, pass --unanswerable {texts[0]}"
        problems.doubt("gold answers that read like no answer were kept", texts, fix)
    strays = (f"{row.place} {quoted(text)}" for row, item, text in unquoted if item.passage)
    problems.doubt("gold answers that are not in their passage", strays)
    declined = (row for row, item in rows if item.unanswerable)
    short = (row.place for row in declined if not row.cells.keys() & {"answer", "is_impossible"})
    problems.doubt("rows with no answer field were read as unanswerable", short)
    problems.doubt(
        "rows with relevant documents and no answer were read as unanswerable",
        (row.place for row, item in rows if item.unanswerable and item.relevant_ids),
        "if they only lack a label, pass --unlabelled --column answer=HEADING",
    )


def _declines(text: str) -> bool:
    if len(text) > 200 or not _NEGATIVE.search(text):
        return bool(_NO_ANSWER.fullmatch(text))
    from qa_pipeline.grading.declines import is_decline

    return bool(_NO_ANSWER.fullmatch(text)) or is_decline(text)
