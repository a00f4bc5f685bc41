"""How much of an answer its context supports, by rule and with no model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qa_pipeline.grading.conflicts import contradicted, rival_of
from qa_pipeline.grading.context import Context, Sentence, context_of
from qa_pipeline.grading.declines import claims, is_decline
from qa_pipeline.grading.figures import Figure
from qa_pipeline.grading.markup import plain
from qa_pipeline.grading.sentences import clauses
from qa_pipeline.grading.units import ratio
from qa_pipeline.grading.vocabulary import DECLINING, FRAMING, GENERAL
from qa_pipeline.grading.words import content_stems

# The share of the score that an answer loses for its worst fault. It does not shrink as the answer
# grows, so one invented sentence shows in a long answer too.
CONTRADICTION = 0.5
MISSING_FIGURE = 0.25
MISSING_CLAIM = 0.2
MISSING_NAME = 0.15
# What a decline loses when the context has every word of what was asked.
NEEDLESS_DECLINE = 0.25

# A paraphrase keeps about half of a claim's words, and an invention few.
PARAPHRASE_SHARE = 0.45
INVENTION_SHARE = 0.8
# The loss rises as this power of the share of new words, so that a few cost almost nothing.
POWER = 2.5
GENERAL_WEIGHT = 0.5
# A claim of fewer new words than this, such as a heading, is less of a fault.
CLAIM_WORDS = 3.0
SHORT_ANSWER_WORDS = 3
# How much of a word's credit depends on its standing near the claim's other words.
NEARNESS = 0.25

_NAME = re.compile(r"(?<=[^\s.!?:\"“(] )[\"“(]?([A-ZÀ-Þ][\w'’]+(?:[ -][A-ZÀ-Þ][\w'’]+){0,6})")
_LABEL = re.compile(r"[^:.,]{1,60}:(?: |$)")
_ABOUT = re.compile(
    r"(?i)(?:about|around|approximately|roughly|nearly|almost|over|under|than|some|~) ?$"
)
_FIRST_ITEM = re.compile(r"(?:^|\s)1\.\s.*?\s2\.\s", re.DOTALL)
_ITEM_NUMBER = re.compile(r"(?<!\S)\d{1,2}\.\s+(?=[A-Z*\"])")
_QUOTED_CHARACTERS = 120


@dataclass(frozen=True, slots=True)
class Support:
    """`score` is from 0 to 1. `unsupported` has figures, names and claims in the answer's words."""

    score: float
    unsupported: tuple[str, ...]
    reason: str


class _Fault(NamedTuple):
    loss: float
    text: str
    reason: str


class _Words(NamedTuple):
    """The weight of some words, and of those that the context lacks."""

    total: float
    new: float


def groundedness(answer: str, contexts: str | Sequence[str], *, question: str = "") -> Support:
    """Find the figures, names and claims of `answer` that `contexts` lack or contradict.

    Courtesies, markup and the words of the question count neither way.
    """
    if not answer.strip():
        return Support(0.0, (), "the answer is empty")
    context, asked = context_of(contexts), Sentence(question)
    if is_decline(answer):
        return _of_decline(Sentence(f"{question}\n{plain(answer)}"), context)
    said = [Sentence(text) for text in dict.fromkeys(claims_of(answer))]
    total = sum(_weigh(each.wording, context, asked).total + len(each.figures) for each in said)
    faults: list[_Fault] = []
    new = 0.0
    for claim in said:
        found = list(_wrong_figures(claim, context, asked))
        words = _weigh(claim.wording, context, asked)
        own = _Words(words.total + len(claim.figures), words.new + len(found))
        found += _new_names(claim, context, asked)
        if source := contradicted(claim, context):
            reason = f"says {_quote(claim.text)}; the context says {_quote(source.text)}"
            found.append(_Fault(CONTRADICTION, claim.text, reason))
        is_wrong = any(each.loss == CONTRADICTION for each in found)
        new += own.total if is_wrong else own.new + NEARNESS * _scattered(claim, context)
        faults += [*found, *_new_claim(claim, own, total, context, asked)]
    if not total and not faults:
        return Support(1.0, (), "claims nothing of its own")
    faults.sort(key=lambda each: -each.loss)
    share = min(1.0, new / total) if total else 1.0
    # One new word is a large share of a short answer, so what it has right counts a little extra.
    share = share * total / (total + SHORT_ANSWER_WORDS * (1 - share)) if total else share
    score = (1 - share**POWER) * (1 - (faults[0].loss if faults else 0))
    reasons = list(dict.fromkeys(each.reason for each in faults))
    return Support(
        score, tuple(dict.fromkeys(each.text for each in faults)), _reason(reasons, share)
    )


def _of_decline(topic: Sentence, context: Context) -> Support:
    """A decline claims only that the context lacks its topic."""
    stems = topic.stems - FRAMING - GENERAL - DECLINING
    present = sum(context.form_of(each) is not None for each in stems) / max(2, len(stems))
    reason = f"declines, and the context has {present:.0%} of the words of its topic"
    return Support(1 - NEEDLESS_DECLINE * present**2, (), reason if present else "declines")


def claims_of(answer: str) -> list[str]:
    """The sentences and list items of `answer` that claim something."""
    numbered = "2." in answer and _FIRST_ITEM.match(answer, max(0, answer.find("1.") - 1))
    return claims(_ITEM_NUMBER.sub("\n", answer) if numbered else answer)


def _reason(reasons: Sequence[str], share: float) -> str:
    if not reasons:
        loose = (
            f"no one claim is missing, but about {share:.0%} of its wording is not the context's"
        )
        return loose if share > 0.3 else "the context supports it"
    more = f"; and {len(reasons) - 3} more" if len(reasons) > 3 else ""
    return "; ".join(reasons[:3]) + more


def _quote(text: str) -> str:
    return f'"{text}"' if len(text) <= _QUOTED_CHARACTERS else f'"{text[:_QUOTED_CHARACTERS]}…"'


def _weight(stem: str) -> float:
    return GENERAL_WEIGHT if stem in GENERAL else 1


def _weigh(stems: frozenset[str], context: Context, asked: Sentence) -> _Words:
    found = new = 0.0
    for each in sorted(stems - FRAMING):
        if context.form_of(each):
            found += _weight(each)
        elif each not in asked.stems:
            new += _weight(each)
    return _Words(found + new, new)


def _scattered(claim: Sentence, context: Context) -> float:
    """The weight of the claim's words that the context has only far from its others."""
    forms = {form for each in claim.wording - FRAMING if (form := context.form_of(each))}
    for place, _ in context.closest(forms)[:2]:
        forms -= context.sentences[place].stems
    return sum(map(_weight, sorted(forms)))


def _new_claim(
    claim: Sentence, own: _Words, total: float, context: Context, asked: Sentence
) -> Iterator[_Fault]:
    """The sentence, or failing that a clause of it, whose words are mostly not the context's."""

    def severity(words: _Words) -> float:
        if not words.new:
            return 0
        beyond = (words.new / words.total - PARAPHRASE_SHARE) / (INVENTION_SHARE - PARAPHRASE_SHARE)
        return min(1, max(0, beyond)) * min(1, words.new / min(CLAIM_WORDS, total))

    worst, text = severity(own), claim.text
    if own.new >= CLAIM_WORDS and worst < 0.5:
        for clause in clauses(claim.text):
            words = _weigh(claim.wording.intersection(content_stems(clause)), context, asked)
            if words.new >= CLAIM_WORDS and severity(words) > worst:
                worst, text = severity(words), clause
    if worst >= 0.4:
        yield _Fault(MISSING_CLAIM * worst, text, f"the context does not say {_quote(text)}")


def _wrong_figures(claim: Sentence, context: Context, asked: Sentence) -> Iterator[_Fault]:
    for figure in claim.figures:
        given = context.gives(figure)
        if not given and _restates(figure, claim, context):
            continue
        if rival := rival_of(figure, claim, context):
            reason = f"says {figure.text}; the context says {rival.text}"
            yield _Fault(CONTRADICTION, figure.text, reason)
        # "Two reasons" and "first" count the answer's own parts.
        elif not (
            given
            or (figure.in_words and not figure.unit and figure.value <= 10)
            or any(each.gives(figure) for each in asked.figures)
        ):
            yield _Fault(MISSING_FIGURE, figure.text, f"the context lacks {figure.text}")


def _restates(figure: Figure, claim: Sentence, context: Context) -> bool:
    """Whether the figure is the context's, though written otherwise, converted or rounded."""
    if figure.kind == "date":
        return all(map(context.form_of, content_stems(figure.text))) and not any(
            each.kind == "date" for each in context.figures_near(claim)
        )
    if figure.readings or figure.is_year:
        return False
    if not figure.unit and context.has_digits(figure.text):
        return True
    rounded = _ABOUT.search(claim.text, max(0, figure.start - 16), figure.start)
    own = (each for each in claim.figures[:16] if each.unit and context.gives(each))
    for other in (*context.figures_near(claim), *own):
        factor = ratio(other.unit, figure.unit) if other.unit and figure.unit else 1
        tolerance = 0.05 if rounded else 0 if factor == 1 else 0.01
        if factor and abs(other.value * factor - figure.value) < tolerance * abs(figure.value):
            return True
    return False


def _new_names(claim: Sentence, context: Context, asked: Sentence) -> Iterator[_Fault]:
    label = _LABEL.match(claim.text)
    for found in _NAME.finditer(claim.text, label.end() if label else 0):
        name = found[1]
        stems = frozenset(content_stems(name)) - GENERAL
        if _weigh(stems, context, asked).new and not context.abbreviates(name):
            yield _Fault(MISSING_NAME, name, f"the context lacks {_quote(name)}")
