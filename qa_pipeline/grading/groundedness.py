"""How much of an answer its context supports, by rule and with no model."""

import re
from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import NamedTuple

from qa_pipeline.grading.against_context import contradicted
from qa_pipeline.grading.claimed_figures import wrong_figures
from qa_pipeline.grading.context import Claim, Context, Sentence, context_of
from qa_pipeline.grading.declines import claims, is_decline
from qa_pipeline.grading.markup import plain
from qa_pipeline.grading.sentences import clauses
from qa_pipeline.grading.vocabulary import DECLINING, FRAMING, GENERAL

# The share of its score that an answer loses for its worst fault. It does not shrink as the answer
# grows, so one invented sentence shows in a long answer too.
_CONTRADICTION = 0.5
_UNRELATED_CLAIM = 0.45
_MISSING_FIGURE = 0.25
_MISSING_CLAIM = 0.2
_MISSING_NAME = 0.15

# It also loses this power of its share of new words, so that a few cost almost nothing.
_POWER = 2.5
_GENERAL_WEIGHT = 0.5
# How new a word counts as when the context has it only far from the claim's other words.
_SCATTERED_WEIGHT = 0.25
# The shares of new words up to which a claim is a paraphrase, and from which it is an invention.
_PARAPHRASE, _INVENTION = 0.45, 0.8
# About the least that a claim holds. Fewer new words than this are less of a fault.
_CLAIM_WORDS = 3

_NAME = re.compile(r"(?<=[^\s.!?:\"“(] )[\"“(]?([A-ZÀ-Þ][\w'’]+(?:[ -][A-ZÀ-Þ][\w'’]+){0,6})")
_LABEL = re.compile(r"[^:.,]{1,60}:(?: |$)")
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


def groundedness(answer: str, contexts: str | Sequence[str], *, question: str = "") -> Support:
    """Find the figures, names and claims of `answer` that `contexts` lack or contradict.

    Courtesies, markup and the words of the question count neither way.
    """
    if not answer.strip():
        return Support(0.0, (), "the answer is empty")
    context, asked = context_of(contexts), Sentence(question)
    said = [Claim(text, context) for text in dict.fromkeys(claims(answer))]
    if not said and is_decline(answer):
        return _of_decline(asked.stems | Sentence(plain(answer)).stems, context)
    sizes = [_weight(each.wording - (each.new & asked.stems)) + len(each.figures) for each in said]
    if not (total := sum(sizes)):
        return Support(1.0, (), "claims nothing of its own")
    faults: list[_Fault] = []
    new = 0.0
    for claim, size in zip(said, sizes, strict=True):
        found = list(_figure_faults(claim, context, asked))
        own = _weight(claim.new - asked.stems) + len(found)
        found += _conflict(claim, context)
        if own:
            found += _new_names(claim, context, asked)
            found += _new_claim(claim, asked, new=own, size=size, total=total)
        scattered = claim.forms.difference(*(each.stems for each, _ in claim.closest[:2]))
        is_wrong = any(each.loss == _CONTRADICTION for each in found)
        new += size if is_wrong else own + _SCATTERED_WEIGHT * _weight(scattered)
        faults += found
    # One new word is a large share of a short answer, so what it has right counts a little extra.
    share = min(1, new / (total + _CLAIM_WORDS * max(0, 1 - new / total)))
    faults.sort(key=lambda each: -each.loss)
    score = (1 - share**_POWER) * (1 - (faults[0].loss if faults else 0))
    named = tuple(dict.fromkeys(each.text for each in faults))
    return Support(float(score), named, _reason(faults, share))


def _of_decline(stems: AbstractSet[str], context: Context) -> Support:
    """A decline claims that the context lacks its topic, which no rule can confirm.

    Full marks would make a release that always declines the best grounded.
    """
    if not context.stems:
        return Support(1.0, (), "declines, and there is no context")
    topic = stems - FRAMING - GENERAL - DECLINING
    present = sum(context.form_of(each) is not None for each in topic) / max(2, len(topic))
    reason = f"declines; the context has {present:.0%} of the words of its topic"
    return Support(1 - _CONTRADICTION * (1 + present) / 2, (), reason)


def _reason(faults: Sequence[_Fault], share: float) -> str:
    reasons = list(dict.fromkeys(each.reason for each in faults))
    if not reasons:
        loose = f"no one claim is missing, but about {share:.0%} of its words are not the context's"
        return loose if share > 0.3 else "the context supports it"
    more = f"; and {len(reasons) - 3} more" if len(reasons) > 3 else ""
    return "; ".join(reasons[:3]) + more


def _quote(text: str) -> str:
    return f'"{text}"' if len(text) <= _QUOTED_CHARACTERS else f'"{text[:_QUOTED_CHARACTERS]}…"'


def _weight(stems: AbstractSet[str]) -> float:
    return len(stems) - (1 - _GENERAL_WEIGHT) * len(stems & GENERAL)


def _conflict(claim: Claim, context: Context) -> Iterator[_Fault]:
    if source := contradicted(claim, context):
        reason = f"says {_quote(claim.text)}; the context says {_quote(source.text)}"
        yield _Fault(_CONTRADICTION, claim.text, reason)


def _figure_faults(claim: Claim, context: Context, asked: Sentence) -> Iterator[_Fault]:
    for figure, rival in wrong_figures(claim, context, asked):
        if rival:
            reason = f"says {figure.text}; the context says {rival.text}"
            yield _Fault(_CONTRADICTION, figure.text, reason)
        else:
            yield _Fault(_MISSING_FIGURE, figure.text, f"the context lacks {figure.text}")


def _new_names(claim: Claim, context: Context, asked: Sentence) -> Iterator[_Fault]:
    new = claim.new - asked.stems - GENERAL
    label = _LABEL.match(claim.text)
    for name in _NAME.findall(claim.text, label.end() if label else 0) if new else ():
        if Sentence(name).stems & new and not context.abbreviates(name):
            yield _Fault(_MISSING_NAME, name, f"the context lacks {_quote(name)}")


def _new_claim(
    claim: Claim, asked: Sentence, *, new: float, size: float, total: float
) -> Iterator[_Fault]:
    """The sentence, or failing that a clause of it, whose words are mostly not the context's."""

    def severity(new: float, size: float) -> float:
        beyond = (new / size - _PARAPHRASE) / (_INVENTION - _PARAPHRASE)
        return min(1, max(0, beyond)) * min(1, new / min(_CLAIM_WORDS, total))

    worst, text = severity(new, size), claim.text
    if new >= _CLAIM_WORDS and worst < 0.5:
        counted = claim.wording - (claim.new & asked.stems)
        for clause in clauses(claim.text):
            stems = Sentence(clause).stems & counted
            own = _weight(stems & claim.new)
            if own >= _CLAIM_WORDS and severity(own, _weight(stems)) > worst:
                worst, text = severity(own, _weight(stems)), clause
    if worst >= 0.4:
        # No paraphrase goes so far as to share no word with the context.
        loss = _MISSING_CLAIM if claim.forms - GENERAL else _UNRELATED_CLAIM
        yield _Fault(loss * worst, text, f"the context does not say {_quote(text)}")
