"""Exact match and F1, as SQuAD 2.0 defines them. Every score table has both.

An answer of `None` or `""` is an abstention. A question without gold answers is unanswerable.
"""

import re
import string
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from qa_pipeline.core.items import F1Unit
from qa_pipeline.measures.base import Case, Measure, Points, Score, Span, Thresholds, Wording

WRONG_BELOW_F1 = 0.5
NO_ANSWERABLE = "not available: the sample has no answerable questions"

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


class F1(Measure):
    class Settings(Thresholds):
        """Words shared with a gold answer, on answerable questions."""

        margin: Points = 2.0

    name = "f1"
    wording = Wording(
        title="F1 on answerable questions",
        noun="F1",
        question="Do answers have the expected words?",
        figure="F1 was {rate} on {questions:,} answerable questions",
        effect="answers overlap with the expected words by {}% (F1, {})",
        absent=NO_ANSWERABLE,
    )
    questions = "answerable"
    grades_answers = counts_failures = True
    columns: Mapping[str, str] = {"exact": "float64"}

    def score(self, case: Case) -> Score | None:
        if case.item.unlabelled:
            return None
        exact, f1 = overlap_of(case)
        return Score(f1, "", {"exact": exact})

    def marks(self, case: Case, reason: str) -> tuple[Span, ...]:
        """The runs of words that no gold answer has."""
        answer, spans = case.answer or "", list[Span]()
        known = {"", *(word for gold in case.item.answers for word in _tokens(gold))}
        for word in re.finditer(r"\S+", answer) if case.item.answers else ():
            if normalise(word[0]) not in known:
                joins = spans and answer[spans[-1][1] : word.start()].isspace()
                spans.append((spans.pop()[0] if joins else word.start(), word.end()))
        return tuple(spans)


def overlap_of(case: Case) -> tuple[float, float]:
    """Exact match and F1. A failure has no answer either, and must not score as an abstention."""
    return (0.0, 0.0) if case.failed else exact_and_f1(case.answer, case.item.answers, case.f1_unit)


def f1(answer: str | None, golds: Iterable[str], *, unit: F1Unit = "token") -> float:
    """The best overlap between `answer` and a gold answer, from 0 to 1."""
    return exact_and_f1(answer, tuple(golds), unit)[1]


# Most answers are met again: by another measure, in a repeat, or on the other side.
@lru_cache(maxsize=2**14)
def exact_and_f1(answer: str | None, golds: tuple[str, ...], unit: F1Unit) -> tuple[float, float]:
    units = _tokens if unit == "token" else _characters
    # A gold answer such as "." would otherwise give an abstention full marks.
    given, wanted = units(answer or ""), [found for gold in set(golds) if (found := units(gold))]
    if given in (wanted or [[]]):
        return 1.0, 1.0
    return 0.0, max((_overlap(given, gold) for gold in wanted), default=0.0)


def normalise(text: str) -> str:
    """`text` in lower case, without ASCII punctuation, English articles or spare spaces."""
    return " ".join(_tokens(text))


def _tokens(text: str) -> list[str]:
    return _ARTICLES.sub(" ", _PUNCTUATION.sub("", text.lower())).split()


def _characters(text: str) -> list[str]:
    # NFKC makes full-width letters and half-width kana equal to their usual forms.
    folded = _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold())
    return [
        character
        for character in folded
        if not character.isspace() and unicodedata.category(character)[0] != "P"
    ]


def _overlap(given: Sequence[str], gold: Sequence[str]) -> float:
    shared = sum(min(given.count(unit), gold.count(unit)) for unit in set(given) & set(gold))
    if not shared:
        return 0.0
    precision, recall = shared / len(given), shared / len(gold)
    return 2 * precision * recall / (precision + recall)
