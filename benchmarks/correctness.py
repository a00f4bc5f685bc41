"""How well the grader agrees with people in fields that it was not fitted to, and how fast it is.

    python -m benchmarks.correctness DATA

DATA holds the public sets that docs/correctness.md lists. It needs scikit-learn.
"""

import argparse
import json
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.grader import cases
from benchmarks.grader.cases import Case, rows
from benchmarks.grader.templates import negated
from benchmarks.groundedness import is_supported, northwind
from benchmarks.groundedness_sets import Row, labelled
from qa_pipeline.grading.correctness import grade
from qa_pipeline.grading.shipped import log_odds
from qa_pipeline.grading.words import sentences
from qa_pipeline.measures.judges.validation import agreement, kappa

# Not those of a citation, or that number a list.
_NUMBER = re.compile(r"(?m)(?!^ *\d+\. )(?<!\d)\d++(?![^\[]*\])")
EDITS: dict[str, Callable[[str, str], str]] = {
    "Negate the first verb": lambda answer, _: negated(answer),
    "Add 7 to every number": lambda answer, _: _NUMBER.sub(lambda n: str(int(n[0]) + 7), answer),
    "Paste the passage": lambda _, passage: passage,
    "Keep the first of three or more sentences": lambda answer, _: (
        parts[0] if len(parts := sentences(answer)) > 2 else answer
    ),
    "Add a greeting": lambda answer, _: f"Hello! Thanks for asking. {answer}\nI hope this helps!",
    "Add Markdown": lambda answer, _: "\n".join(
        "- " + re.sub(r"\b(\w{6,})\b", r"**\1**", each, count=2) for each in sentences(answer)
    ),
    "Add citation marks": lambda answer, _: " ".join(f"{each} [2]" for each in sentences(answer)),
}
_FOLDS = 2


def left_out(data: Path) -> dict[str, list[tuple[Case, bool]]]:
    """Each set's grades, by a model that was fitted without its family."""
    from benchmarks.grader import fit

    table = list(fit.featured(fit.every_case(data)))
    found = defaultdict(list)

    def grade_without(is_left_out: Callable[[Case], bool], suffix: str = "") -> None:
        weights = fit.fit_correctness([row for row in table if not is_left_out(row.case)])
        for case, features, at_best in (row for row in table if is_left_out(row.case)):
            correct = at_best.correct and (not features or log_odds(weights, features) > 0)
            found[case.name + suffix].append((case, correct))

    for family in ("open domain", "retrieval", "students", "misconceptions"):
        grade_without(lambda case, family=family: case.family == family)
    for fold in range(_FOLDS):
        grade_without(
            lambda case, fold=fold: case.family == "open domain" and _fold(case) == fold,
            ", with other questions fitted",
        )
    sets = labelled(data)
    for name in ("CLAPNQ", "MTRAG"):
        faulted = {(row.question, row.answer) for row in sets[name] if not is_supported(row)}
        found[f"{name}, with groundedness"] = [
            (case, correct and (case.question, case.answer) not in faulted)
            for case, correct in found[name]
        ]
    return {name: own for name, own in found.items() if not name.startswith(("Templ", "Edited"))}


def _fold(case: Case) -> int:
    return zlib.crc32(case.question.encode()) % _FOLDS


def difference_errors(graded: Sequence[tuple[Case, bool]]) -> list[float]:
    """For each pair of systems, how far the grader's difference is from people's, in points.

    Where a set names no systems, each question's shortest and longest answers stand for two.
    """
    errors: dict[str, list[int]] = defaultdict(list)
    by_question = defaultdict(list)
    for case, correct in graded:
        by_question[case.question].append((len(case.answer), correct - case.right))
        errors[case.system].append(correct - case.right)
    if len(errors) == 1:
        several = [sorted(own, key=lambda each: each[0]) for own in by_question.values() if own[1:]]
        errors = {
            "shortest": [own[0][1] for own in several],
            "longest": [own[-1][1] for own in several],
        }
    return [
        100 * abs(np.mean(one) - np.mean(other)) for one, other in combinations(errors.values(), 2)
    ]


def agreement_rows(found: dict[str, list[tuple[Case, bool]]]) -> Iterator[list[str]]:
    for name, graded in found.items():
        grades = np.array([correct for _, correct in graded])
        labels = np.array([case.right for case, _ in graded])
        own = agreement(grades, labels, questions=[case.question for case, _ in graded])
        errors = difference_errors(graded)
        yield [
            name,
            f"{len(graded):,}",
            f"{own.kappa:.2f} ({own.low:.2f} to {own.high:.2f})",
            f"{100 * (grades.mean() - labels.mean()):+.1f}",
            f"{np.mean(errors):.1f}, {max(errors):.1f}" if errors[1:] else f"{errors[0]:.1f}",
            f"{10 * (grades[labels].mean() - grades[~labels].mean()):.1f}",
        ]


def held_out_rows() -> Iterator[list[str]]:
    """The written examples that nothing was fitted to, by the shipped grader."""
    declined = []
    for style, own in cases.examples("held_out").items():
        found = [(grade(*said, [gold]), label) for *said, gold, label in cases.graded(own)]
        declined += [(each.declined, label == "declined") for each, label in found]
        right = [(each.correct, label == "right") for each, label in found]
        yield [style, str(len(found)), f"{kappa(*zip(*right, strict=True)):.2f}"]
    yield ["Declines, in all", str(len(declined)), f"{kappa(*zip(*declined, strict=True)):.2f}"]


def edit_rows(data: Path) -> Iterator[list[str]]:
    """How many edited answers are still credited. An edit counts where it changed the answer."""
    passages = {row["id"]: row["text"] for row in rows(data / "clapnq/passages.jsonl")}
    references = [
        (row["question"], row["answers"][0], row["answers"], passages[row["passage_id"]])
        for row in rows(data / "clapnq/questions.jsonl")
        if row["answers"]
    ]
    recorded = rows(data / "northwind/baseline_2.jsonl")
    replies = [
        (row["question"], row["answer"], [row["truth"]], own.contexts)
        for row, (own, _) in zip(recorded, northwind(data, "baseline_2"), strict=True)
        if grade(row["question"], row["answer"], [row["truth"]]).correct
    ]
    for name, edit in EDITS.items():
        quoted = [
            grade(question, edited, golds, passage=passage).correct
            for question, answer, golds, passage in references
            if (edited := edit(answer, passage)) != answer
        ]
        paraphrased = [
            (grade(question, edited, golds).correct, is_supported(Row(question, edited, contexts)))
            for question, answer, golds, contexts in replies
            if (edited := edit(answer, "")) and edited != answer
        ]
        columns = (quoted, [each[0] for each in paraphrased], [*map(all, paraphrased)])
        yield [name, *(f"{sum(each)} of {len(each)}" if each else "" for each in columns)]


def speeds(data: Path) -> Iterator[list[str]]:
    public = list(cases.public(data))
    sets = {
        name: [(c.question, c.answer, c.golds) for c in public if c.name.startswith(name)]
        for name in ("EVOUNA", "MTRAG")
    }
    articles = json.loads((data / "squad/dev-v2.0.json").read_bytes())["data"]
    spans = json.loads((data / "squad/predictions/bert.json").read_bytes())
    sets["SQuAD"] = [
        (each["question"], spans[each["id"]], [gold["text"] for gold in each["answers"]])
        for article in articles
        for paragraph in article["paragraphs"]
        for each in paragraph["qas"]
    ]
    for name, answers in sets.items():
        start = time.process_time()
        for each in answers:
            grade(*each)
        rate = len(answers) / (time.process_time() - start)
        words = np.mean([len(answer.split()) for _, answer, _ in answers])
        yield [name, f"{words:.0f}", f"{round(rate, -1):,.0f}"]


def lines(table: Iterator[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    print("Words an answer, and answers a second", lines(speeds(data)), sep="\n")
    print("\nExamples that were held out", lines(held_out_rows()), sep="\n")
    print("\nEdited answers that are credited", lines(edit_rows(data)), sep="\n", flush=True)
    print("\nEach set, with its family left out", lines(agreement_rows(left_out(data))), sep="\n")


if __name__ == "__main__":
    main()
