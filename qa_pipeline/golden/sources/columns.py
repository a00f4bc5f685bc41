"""Deciding which column holds what. A system's answer is never gold, nor the gold its answer."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NoReturn

from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.items import Item
from qa_pipeline.core.text import quoted
from qa_pipeline.golden.sources import cells
from qa_pipeline.golden.sources.tables import SAMPLE_ROWS, Headings, Records, fold

Columns = dict[str, Sequence[str]]

# Of these five, each is read only where there is none of those before it.
QUESTION = ("question",)
QUERY = ("query", "user input", "input", "user question", "user message", "user query")
MESSAGES = ("messages", "conversation")
_RARE_QUERY = ("query text", "question text")
_PROMPT = ("prompt", "user prompt")
ASKING = (*QUESTION, *QUERY, *MESSAGES, *_RARE_QUERY, *_PROMPT)
HISTORY = ("history", "chat history")

# A gold answer beside a model's; a model's beside a gold one.
ANSWER = ("answer", "answers", "answer text", "answer1")
PLAIN_GOLD = ("gold answer", "gold answers", "expected answer", "reference answer", "ground truth")
GOLD = (*PLAIN_GOLD, "ground truths", "truth", "reference", "expected output", "reference answers",
        "expected response", "gold")  # fmt: skip
# These have other meanings too, so they are read only where there is no other answer.
_RARE_GOLD = ("target", "targets", "ideal", "ideal answer", "expected", "expected answers",
              "expected result", "correct answer", "golden answer", "golden answers")  # fmt: skip
PREDICTION = ("prediction", "prediction_text", "predicted_answer", "model_answer")
RESPONSE = ("response", "actual output", "output", "generated answer", "predicted answers",
            "generated response", "actual response", "actual answer", "model response",
            "model output", "llm response", "bot response", "assistant response")  # fmt: skip

# The passage of a question; in a run, what was retrieved.
CONTEXT = ("context", "contexts")
PASSAGE = ("passage", "context")
RETRIEVED_TEXTS = ("retrieved contexts", "retrieval context", "retrieved context")
_REFERENCES = ("reference contexts", "reference context")
_IMPOSSIBLE = ("is_impossible", "unanswerable")

ANSWER_KEYS = ("answer", *(f"answer{number}" for number in range(2, 10)))
QUESTION_COLUMNS: Columns = {
    "id": ("id", "question id", "qid", "request id"),
    "passage": PASSAGE,
    "question": ASKING,
    "answer": (*ANSWER, *GOLD, *_RARE_GOLD),
    "is_impossible": _IMPOSSIBLE,
    "tags": ("tags", "tag"),
    "relevant_ids": ("relevant ids", "relevant id", "reference context ids"),
    "reference_contexts": _REFERENCES,
    "history": HISTORY,
    "conversation": ("conversation id",),
    **{key: (key,) for key in ("title", "unlabelled", "reviewed", "weight", *ANSWER_KEYS[1:])},
    # Of traces: the step that gives the answer.
    "span": (),
}
PREDICTION_COLUMNS: Columns = {
    "id": ("id", "question id", "qid", "item id"),
    "answer": ("answer", *PREDICTION, *RESPONSE),
    "evidence_span": ("evidence span", "evidence"),
    "latency_ms": ("latency ms", "latency (ms)"),
    "latency_s": ("latency s", "latency (s)", "latency seconds"),
    "input_tokens": ("input tokens", "prompt tokens"),
    "output_tokens": ("output tokens", "completion tokens"),
    "null_score": ("null score", "null odds", "no answer probability", "na prob"),
    "question": ASKING,
    "history": HISTORY,
    "retrieved": ("retrieved", *RETRIEVED_TEXTS, *CONTEXT),
    "retrieved_ids": ("retrieved ids", "retrieved context ids"),
    "status_code": ("status code",),
    **{key: (key,) for key in ("cost", "outcome", "status", "error", "passage", "citations")},
    "span": (),
}
POSITION = "(the order of the rows)"

# Scores that ragas and Azure's evaluator add to a run.
_METRIC = re.compile(r"gpt_\w+|faithfulness|answer_relevancy|context_(precision|recall)")
_DESCRIPTIVE = ("group", "twin of", "model", "release", "category", "topic", "time", "timestamp")
_LOCATION = re.compile(r"https?://\S+|[^\n]{1,100}\.(pdf|md|docx?|html?|txt)(#\S*)?", re.IGNORECASE)


def column_pairs(texts: Iterable[str], known: Columns = QUESTION_COLUMNS) -> list[tuple[str, str]]:
    """From texts such as "passage=Body". "context" may stand for passage; "passage=" means none."""
    pairs = []
    for text in texts:
        name, equals, heading = text.partition("=")
        if not equals:
            raise QAPipelineError(f"{quoted(text)} maps no column; write it as KEY=HEADING")
        key = name if name in known else Headings(known).key_of(name)
        pairs.append((key or name, heading.strip()))
    return pairs


def mapped(columns: Columns, mapping: Mapping[str, str]) -> Columns:
    """The headings that the user named overrule the usual ones. An empty one leaves its key out."""
    for key in mapping.keys() - columns.keys():
        raise QAPipelineError(f'"{key}" is not a column that is read; {suggest(key, columns)}')
    kept = {key: names for key, names in columns.items() if key not in mapping}
    return kept | {key: (heading,) if heading else () for key, heading in mapping.items()}


def _asking_columns(records: Records) -> Columns:
    """The question's column, and the part that a column of messages plays beside it."""
    beir = ["text"] if "_id" in records.headings else []
    question = records.named(QUESTION, QUERY, beir, MESSAGES, _RARE_QUERY, _PROMPT)
    columns: Columns = {"question": question or QUESTION + QUERY}
    for heading in records.without(question).named(MESSAGES):
        if any(map(cells.messages_in, records.sample(heading))):
            columns["history"] = records.named(HISTORY, [heading])
        elif fold(heading) == "conversation":
            columns["conversation"] = records.named(["conversation id"], [heading])
    return columns


def _ask(records: Records, key: str, first: str, second: str, why: str = "") -> NoReturn:
    what = "the gold answer" if key == "answer" else "the system's answer"
    records.problems.stop(
        f"{quoted(first)} and {quoted(second)} could each be {what}{why}; pass --column "
        f"{key}={first} or --column {key}={second}"
    )


def question_columns(records: Records, mapping: Mapping[str, str], *, unlabelled: bool) -> Headings:
    """The columns to read. Raises where the table could be read two ways."""
    records = records.without(mapping.values())
    columns = QUESTION_COLUMNS | _asking_columns(records)
    is_plain = not unlabelled and _gives_passages(records, mapping)
    if is_plain:
        records = records.without(_other_uses(records))
        columns |= {k: records.named(columns[k]) for k in ("history", "weight", "conversation")}
    elif not records.named(columns["id"]):
        columns["id"] = ("query id",)
    answers, gold = records.named(ANSWER), records.named(GOLD)
    if not answers and not gold:
        # promptfoo's "__expected" holds assertions.
        gold = [heading for heading in records.named(_RARE_GOLD) if heading[0] != "_"]

    # In a recorded run, the context is what the system found, and so is no passage.
    if "answer" in mapping:
        may_be_run = not is_plain and fold(mapping["answer"]) in map(fold, GOLD)
    elif unlabelled:
        may_be_run = True
        columns |= dict.fromkeys((*ANSWER_KEYS, "is_impossible"), ())
    else:
        may_be_run = bool(gold and (answers or not is_plain))
        columns["answer"] = _gold_headings(records, gold)
    references = records.named(_REFERENCES)
    if may_be_run and records.filled(PREDICTION, RESPONSE, ANSWER):
        columns["passage"] = ("passage",)
        # deepeval keeps the ideal contexts under "context", beside those that were retrieved.
        if not references and (records.filled(RETRIEVED_TEXTS) or records.named(["actual output"])):
            columns["reference_contexts"] = records.filled(["context"])
    else:
        found = records.filled(PASSAGE, ["contexts"], () if references else RETRIEVED_TEXTS)
        columns["passage"] = found or PASSAGE

    named = [key for key, heading in mapping.items() if heading]
    return Headings(mapped(columns, mapping), ["question", *named, *["answer"] * (not unlabelled)])


def _gives_passages(records: Records, mapping: Mapping[str, str]) -> bool:
    """Whether it is a plain table of passage, question and answer, whatever else it holds."""
    passages = [cell for heading in records.filled(PASSAGE)[:1] for cell in records.sample(heading)]
    return (
        not any(str(heading).startswith(("inputs.", "outputs.")) for heading in records.headings)
        and ("question" in mapping or bool(records.named(QUESTION)))
        and ("answer" in mapping or len(records.named((*ANSWER, *PLAIN_GOLD))) == 1)
        and bool(mapping.get("passage", passages and not any(map(cells.lists_sources, passages))))
    )


def _other_uses(records: Records) -> list[str]:
    """The headings of such a table that do not mean what they do in a run or in traffic."""
    turns = [h for h in records.named(HISTORY) if not any(map(cells.as_list, records.sample(h)))]
    # There, a weight may be a parcel's, and the passage already says which questions go together.
    # An export, which is in SQuAD's layout, means both.
    others = [] if records.named(_IMPOSSIBLE) else ["weight", "conversation id"]
    rivals = records.without(PLAIN_GOLD).named(GOLD) if records.filled(PLAIN_GOLD) else []
    return [*turns, *others, *rivals]


def _gold_headings(records: Records, gold: Sequence[str]) -> Sequence[str]:
    filled, answers = records.filled(gold), records.filled(ANSWER)
    responses = records.filled(PREDICTION, RESPONSE)
    if filled and answers and (responses or _names_sources(records, filled[0], answers[0])):
        _ask(records, "answer", answers[0], filled[0])
    scored = (heading for heading in records.headings if _METRIC.fullmatch(str(heading)))
    signs = [*gold, *scored, *records.filled(RETRIEVED_TEXTS)]
    if answers and signs and not filled and not responses:
        records.problems.stop(
            f"beside {quoted(signs[0])}, {quoted(answers[0])} could be a model's answer or the "
            f"gold one; pass --unlabelled if it is a model's, or --column answer={answers[0]}"
        )
    # A review sheet is empty until it is reviewed, and a file may mark its rows as unanswerable.
    if gold and not filled and not records.named(ANSWER, _IMPOSSIBLE, ["reviewed"]):
        records.problems.stop(
            f"{quoted(gold[0])} is empty in every row; pass --unlabelled if there are no gold "
            f"answers, or --column answer={gold[0]} if no question has an answer"
        )
    return filled or records.named(ANSWER) or gold or ANSWER


def _names_sources(records: Records, gold: str, answer: str) -> bool:
    """Whether a "reference" may be where the answer comes from, such as a file or a section."""
    return all(_LOCATION.fullmatch(str(cell).strip()) for cell in records.sample(gold)) or any(
        not _quoted_share(records, gold, passage) and _quoted_share(records, answer, passage) > 0.5
        for passage in records.filled(PASSAGE)[:1]
    )


def _quoted_share(records: Records, answer: str, passage: str) -> float:
    """Of the first rows' answers, those that are a small part of the text under `passage`."""
    rows = [row for _, row in records.entries[:SAMPLE_ROWS] if row.get(answer)]
    count = 0
    for row in rows:
        if isinstance(text := row.get(passage), str) and cells.as_list(text) is None:
            with suppress(ValueError):
                golds = cells.read_answers(row[answer], passage=text)
                count += any(gold in text and 0 < 2 * len(gold) < len(text) for gold in golds)
    return count / max(len(rows), 1)


def prediction_columns(records: Records, mapping: Mapping[str, str]) -> Headings:
    """`mapping` has the headings that the user named."""
    records = records.without(mapping.values())
    has_ids = "id" in mapping or records.named(PREDICTION_COLUMNS["id"])
    # Beside an id, a prompt may be all that the model was sent.
    columns = PREDICTION_COLUMNS | _asking_columns(records.without(_PROMPT if has_ids else ()))
    columns.pop("conversation", None)
    if not has_ids:
        columns["id"] = ("id", "query id", POSITION)
    answers = records.named(
        PREDICTION, records.filled(RESPONSE), RESPONSE, ["answer"], ["completion"]
    )
    if len(answers) > 1 and "answer" not in mapping:
        _ask(records, "prediction", answers[0], answers[1])
    columns["answer"] = answers or columns["answer"]
    # Beside a column of retrieved texts, "context" is the ideal one, as in deepeval.
    contexts = () if records.named(RETRIEVED_TEXTS, ["actual output"]) else CONTEXT
    columns["retrieved"] = records.named(["retrieved"]) or records.filled(RETRIEVED_TEXTS, contexts)
    columns["error"] = records.named(["error"], ["error message"], ["exception"])
    columns["status_code"] = records.named(["status code"], ["http status"])
    by_question = "question" in mapping or records.named(columns["question"])
    return Headings(mapped(columns, mapping), ("answer",) if by_question else ("id", "answer"))


def refuse_doubtful_answers(table: Records, matches: Sequence[Sequence[Item]]) -> None:
    """Stop where the gold answers of each row's items show that the wrong column may be taken."""
    taken, pairs = table.columns["answer"], zip(table.entries, matches, strict=True)
    rows = [(row, items[0]) for (_, row), items in pairs if items and items[0].answerable][:1000]

    def gold_share(heading: str) -> float:
        return sum(_is_gold(row.get(heading), item) for row, item in rows) / len(rows)

    if rows and taken in table.named(RESPONSE) and (plain := table.filled(["answer"])):
        if gold_share(plain[0]) < 0.9:
            _ask(table, "prediction", taken, plain[0], ", as neither holds the gold answers")
    elif rows and taken in table.named(["answer"]) and not table.filled(GOLD):
        unread = table.without(chain(table.columns.values(), CONTEXT, *QUESTION_COLUMNS.values()))
        texts = unread.without(_DESCRIPTIVE).headings
        # Answers may all be numbers, or stand under a heading such as "model".
        for heading in unread.headings if gold_share(taken) >= (0.98 if rows[19:] else 1) else ():
            is_text = heading in texts and any(map(_has_words, table.sample(heading)))
            if is_text or gold_share(heading) > 0.1:
                _ask(
                    table, "prediction", heading, taken, ", and the second equals the gold answers"
                )


def _is_gold(cell: Any, item: Item) -> bool:
    gold, texts = {cells.comparable(answer).casefold() for answer in item.answers}, [str(cell)]
    with suppress(ValueError):
        texts += cells.read_answers(cell)
    return any(cells.comparable(text).casefold() in gold for text in texts)


def _has_words(cell: Any) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell))
