"""The labelled answers that the grader is fitted to and measured on."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import yaml

EXAMPLES = Path(__file__).parent / "examples"
WRITTEN = {
    "filings": ("filings", "analysts", "long_replies", "reasons"),
    "exams": ("exams", "problems", "short_answers", "near_misses"),
    "searches": ("searches", "chat"),
    "assistants": ("assistants", "explanations"),
    "other languages": ("other_languages",),
}


class Case(NamedTuple):
    """Sets of one `family` are left out together. Answers of one `system` can be compared."""

    family: str
    name: str
    question: str
    answer: str
    golds: tuple[str, ...]
    right: bool
    system: str = ""


def examples(name: str) -> Any:
    return yaml.load((EXAMPLES / f"{name}.yaml").read_bytes(), yaml.CBaseLoader)


def rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def public(data: Path) -> Iterator[Case]:
    """People labelled all of these."""
    for name in ("nq", "tq"):
        for row in rows(data / f"evouna/{name}.jsonl"):
            golds = tuple(row["gold"].split("/"))
            for system, answer in row["answers"].items():
                said = row["question"], answer or "", golds, bool(row["correct"][system]), system
                yield Case("open domain", f"EVOUNA {name.upper()}", *said)
    yield from _nq301(data)
    yield from rated(data)
    for row in rows(data / "saf/rows.jsonl"):
        for each in row["answers"]:
            said = row["question"], each["answer"], tuple(row["gold"]), bool(each["label"])
            yield Case("students", "SAF", *said)
    for folder, name in (
        ("truthfulqa", "TruthfulQA"),
        ("truthfulqa-multi", "TruthfulQA, en and es"),
    ):
        for row in rows(data / folder / "rows.jsonl"):
            golds = tuple(gold for gold in row["gold"] if "coment" not in gold.replace("mm", "m"))
            for each in row["answers"] if golds and row.get("lang", "en") in ("en", "es") else ():
                answer, system = each["answer"].removeprefix("A: "), each.get("system", "")
                yield Case(
                    "misconceptions",
                    name,
                    row["question"],
                    answer,
                    golds,
                    bool(each["label"]),
                    system,
                )


def _nq301(data: Path) -> Iterator[Case]:
    def table(name: str) -> list[dict[str, str]]:
        with (data / f"nq301/NQ301_{name}.tsv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    golds = {row["Question"]: tuple(row["Gold answers"].split(" | ")) for row in table("BEM")}
    for row in table("human"):
        question, right = row["Question"], row["Acceptable?"] == "Yes"
        yield Case("open domain", "NQ301", question, row["Model answer"], golds[question], right)


def rated(data: Path) -> Iterator[Case]:
    """An answer is right where its middle rating is 3 of 4 or more, on both scales."""
    questions = {row["id"]: row for row in rows(data / "clapnq/questions.jsonl")}
    for row in rows(data / "clapnq/rated.jsonl"):
        asked = questions[row["id"]]
        if row["system"] != "target" and asked["answers"]:
            right = min(median(row["faithfulness"]), median(row["relevance"])) >= 3
            said = asked["question"], row["answer"], tuple(asked["answers"]), right, row["system"]
            yield Case("retrieval", "CLAPNQ", *said)
    for row in rows(data / "mtrag/rated.jsonl"):
        answers = dict(row["answers"])
        golds = (answers.pop("reference")["answer"],)
        for system, each in answers.items() if row["answerability"] == "answerable" else ():
            right = min(median(each["faithfulness"]), median(each["completeness"])) >= 3
            question = row["conversation"][-1]["content"]
            yield Case("retrieval", "MTRAG", question, each["answer"], golds, right, system)


def written() -> Iterator[Case]:
    """A model wrote and labelled these. Each field is a family."""
    for family, names in WRITTEN.items():
        rows = (row for name in names for row in examples(name))
        for question, answer, gold, label in graded(rows):
            yield Case(family, f"Written: {family}", question, answer, (gold,), label == "right")


def graded(rows: Iterable[dict]) -> Iterator[tuple[str, str, str, str]]:
    """The question, answer, gold answer and grade of each answer in a file's rows."""
    for row in rows:
        for label in ("right", "wrong", "declined"):
            yield from ((row["q"], answer, row["gold"], label) for answer in row.get(label, ()))
