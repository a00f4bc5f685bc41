"""The four checks of the grounded-answer protocol on a model's first reply, and all together.

A corrected reply earns nothing, and a request that got no reply fails all four.
"""

import re
import unicodedata
from dataclasses import replace
from typing import NamedTuple

from qa_pipeline.answering.parsing import NO_QUOTE, NOT_STATED
from qa_pipeline.core.contexts import context_text
from qa_pipeline.core.items import F1Unit, Item
from qa_pipeline.core.records import Frozen
from qa_pipeline.measures.base import Case, Measure, Points, Score, Thresholds, Wording
from qa_pipeline.measures.f1 import normalise

MAX_ANSWER_WORDS = 25

_TWO_LINES = re.compile(r"Answer:[^\n]*\S[^\S\n]*\nQuote:[^\n]*\S")
_ANSWER = re.compile(r"^[ \t]*Answer:(.*)", re.MULTILINE)
_QUOTE = re.compile(r"^[ \t]*Quote:(.*)", re.MULTILINE)
_ASCII = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58\ufe63\uff0d", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u2039\u203a\u02bc\uff07", "'")
    | dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb\uff02", '"')
)


class Checks(NamedTuple):
    format: bool
    quote: bool
    reference: bool
    length: bool


class CheckFloors(Frozen):
    """A short way to write `check_format: {floor: ...}` and so on."""

    format: Points | None = None
    """The reply is the two lines."""
    quote: Points | None = None
    """The quote is in the passage."""
    reference: Points | None = None
    """The answer holds a gold answer."""
    length: Points | None = None
    """The answer has at most 25 words."""
    all_four: Points | None = None
    """All four hold."""


class Check(Measure):
    class Settings(Thresholds):
        """The checks of a release with `reply_format: answer_quote`."""

    counts_failures = True

    def score(self, case: Case) -> Score | None:
        check = self.name.removeprefix("check_")
        needs_gold = check in ("reference", "all_four")
        if case.first_reply is None or (needs_gold and case.item.unlabelled):
            return None
        item = replace(case.item, passage=context_text(case.item.passage, case.retrieved))
        found = check_reply(item, case.first_reply, unit=case.f1_unit)
        if check == "all_four":
            return Score(float(all(found)))
        return Score(1.0) if getattr(found, check) else Score(0.0, f"fails the {check} check")


def _named(check: str, title: str) -> tuple[str, Wording]:
    return f"check_{check}", Wording(
        title=title,
        subject=title.lower(),
        question="Do replies quote their passage as asked?",
        figure="{rate}% of first replies passed ({passed:,} of {replies:,})",
        absent="the candidate's reply_format is not answer_quote",
    )


class Format(Check):
    name, wording = _named("format", "Format check")


class Quote(Check):
    name, wording = _named("quote", "Quote check")


class Reference(Check):
    name, wording = _named("reference", "Reference check")


class Length(Check):
    name, wording = _named("length", "Length check")


class AllFour(Check):
    name, wording = _named("all_four", "All four checks")


CHECKS = (Format, Quote, Reference, Length, AllFour)


def check_reply(item: Item, reply: str, *, unit: F1Unit = "token") -> Checks:
    """Each check stands alone: a stray third line fails `format` and nothing else."""
    answer, quote = _labelled(_ANSWER, reply), _labelled(_QUOTE, reply)
    abstained = answer == NOT_STATED
    if item.answerable:
        reference = not abstained and any(_holds(answer, gold, unit) for gold in item.answers)
    else:
        reference = abstained
    return Checks(
        format=_TWO_LINES.fullmatch(reply.strip()) is not None,
        quote=abstained if quote == NO_QUOTE else bool(quote) and quote in item.passage,
        reference=reference,
        length=0 < len(answer.split()) <= MAX_ANSWER_WORDS,
    )


def _labelled(line: re.Pattern[str], reply: str) -> str:
    return found[1].strip() if (found := line.search(reply)) else ""


def _holds(answer: str, gold: str, unit: F1Unit) -> bool:
    if unit == "character":  # Text without spaces has no word boundaries to respect.
        answer, gold = (unicodedata.normalize("NFKC", text) for text in (answer, gold))
    given, wanted = normalise(answer.translate(_ASCII)), normalise(gold.translate(_ASCII))
    edge = " " if unit == "token" else ""
    return bool(wanted) and f"{edge}{wanted}{edge}" in f" {given} "
