"""Where two texts disagree: by a negation, an opposite, or a figure given for something else.

Correctness sets an answer against its gold answer with these, and groundedness against its context.
"""

import math
from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet
from functools import lru_cache
from itertools import pairwise, permutations, takewhile
from typing import NamedTuple

from rapidfuzz.distance import Postfix

from qa_pipeline.grading.figures import Figure, are_alike, ratio
from qa_pipeline.grading.reading import NEGATION, Clause, Text, Token
from qa_pipeline.grading.shipped import fitted, log_odds

_NO_LABEL = frozenset({"filler", "hedge", "roughly", "conclusion", "correction", "source"})
_TRAILING_WORDS, _MAX_CLAUSES, _MAX_OPERANDS = 4, 100, 6
_CONVERSION, _COPIED = 0.02, 0.8
_DO = frozenset({"do", "does", "did"})


class Contrast(NamedTuple):
    """Two clauses that may go against each other, and what tells whether they do."""

    said: Clause
    other: Clause
    # Whether they differ in one word that can be pointed at.
    has_pivot: bool
    features: dict[str, float]

    @property
    def odds(self) -> float:
        """The log of the odds that they do. A sentence copied but for a negation is certain to."""
        is_copy = self.features["sentence_share"] > _COPIED and self.features["rival"] < 1
        if is_copy and len(self.said.keys) > 1 and _is_edit(self.said, self.other):
            return math.inf
        return log_odds(fitted("contrasts"), self.features)


def contrasts(said: Text, others: Sequence[Text]) -> Iterator[Contrast]:
    """Each clause with the likest one that differs from it by a negation or an opposite."""
    opposites, ours = said.language.opposites, said.clauses[:_MAX_CLAUSES]
    theirs = [clause for text in others for clause in text.clauses[:_MAX_CLAUSES]]
    turned = set().union(*(each.heads for each in theirs))
    turned.update(*(opposites(key) for text in others for key in text.keys - said.keys))
    for clause in (each for each in ours if each.negative or each.heads or each.keys & turned):
        near = clause.keys.union(*map(opposites, clause.keys))
        fits = {each: _fit(clause, each) for each in theirs if not near.isdisjoint(each.keys)}
        pivots = {each: pivot for each in fits if (pivot := _pivot(clause, each, said))}
        # What it denies may be worded otherwise there.
        against = [e for e in fits if e in pivots or (clause.negative and not e.negative)]
        if not against:
            continue
        other = max(against, key=lambda each: fits[each] + 4 * (each in pivots))
        own, its = pivots.get(other, ("", ""))
        if is_open(clause, {own}) and not is_open(other, {its}):
            continue
        # Either may have a better counterpart, with which it agrees.
        rest, agreeing = fits.keys() - against, (e for e in ours if e.negative == other.negative)
        rivals = {
            "rival": (fits[each] for each in rest if each.negative == clause.negative),
            "rival_with_word": (fits[each] for each in rest if own in each.keys),
            "rival_for_other": (
                _fit(e, other) for e in agreeing if e.keys & other.keys and e is not clause
            ),
        }
        features = {name: max(each, default=0) / fits[other] for name, each in rivals.items()}
        yield Contrast(clause, other, bool(own), features | _likeness(clause, own, other, its))


def _fit(clause: Clause, other: Clause) -> int:
    """By the words of the clauses and of their sentences, and by the order of the words."""
    pairs = set(pairwise(_wording(clause))).intersection(pairwise(_wording(other)))
    return 1 + 2 * len(clause.keys & other.keys) + len(clause.around & other.around) + len(pairs)


@lru_cache(maxsize=512)
def _wording(clause: Clause) -> list[str]:
    """Its words as they would be without a negation."""
    kept = (t for t in clause.tokens if "not" not in t.roles and t.word not in _DO)
    return [each.key or each.word for each in kept]


def _is_edit(clause: Clause, other: Clause) -> bool:
    """Whether one has the other's very words, and one negation more."""
    if clause.keys != other.keys or _wording(clause) != _wording(other):
        return False
    counts = [sum("not" in t.roles or t.word == "non" for t in e.tokens) for e in (clause, other)]
    is_alike = clause.negative == other.negative and not all(counts)
    return counts[0] != counts[1] and not is_alike


def _pivot(clause: Clause, other: Clause, said: Text) -> tuple[str, str] | None:
    """The key in each that they differ by: one that only one denies, or two opposites."""
    both, language = clause.keys & other.keys, said.language
    if clause.negative != other.negative:
        return min(((key, key) for key in both & (clause.heads | other.heads)), default=None)
    # A clause may have a second negation.
    fewer, more = sorted((clause.heads, other.heads), key=len)
    is_more = fewer and fewer < more and not language.negates_clause
    if keys := both if _is_edit(clause, other) else is_more and both & more - fewer:
        return min(keys), min(keys)
    new = other.keys - said.keys
    swaps = ((key, its) for key in clause.keys - both for its in language.opposites(key) & new)
    return min(swaps, default=None)


def _likeness(clause: Clause, own: str, other: Clause, its: str) -> dict[str, float]:
    denial, claim = (clause, other) if clause.negative else (other, clause)
    limits = {each.word for each in denial.tokens if "limit" in each.roles}
    shared = len(clause.keys & other.keys) + (own != its)
    leads = [[*takewhile(key.__ne__, _wording(e))] for key, e in ((own, clause), (its, other))]
    return {
        "own_share": shared / len(clause.keys),
        "other_share": shared / len(other.keys),
        "sentence_share": len(clause.around & other.around) / len(clause.around),
        "same_lead": Postfix.similarity(*leads) if own else 0,
        "same_word": own == its != "",
        "is_opposite": own != its,
        "is_denial": clause.negative,
        "is_both": clause.negative and other.negative,
        "is_verbal": denies_verb(denial),
        "is_field": ";" in other.tokens[0].gap + other.ending,
        # "Not after 30 days" and "within 30 days" agree, as do "no fee" and "without a fee".
        "limit": bool(limits.difference(each.word for each in claim.tokens)),
        "lacking": any("lacking" in t.roles and t.key not in denial.around for t in claim.tokens),
        "new_subject": not claim.around.issuperset(
            t.key for t in denial.tokens if t.key and not t.denied
        ),
        "new_claim": next(each.key for each in claim.tokens if each.key) not in denial.around,
        "relative": denial.tokens[0].word in ("who", "which"),
        "fragment": "verb" not in claim.roles,
        # The items of a list may go on from a denial.
        "beside_denial": NEGATION in claim.around,
        "open": is_open(other, {its}) and not is_open(clause, {own}),
    }


def denies_verb(clause: Clause) -> bool:
    return any("verb" in a.roles and b.word in ("not", "never") for a, b in pairwise(clause.tokens))


def is_open(clause: Clause, heads: AbstractSet[str]) -> bool:
    """Whether it is a condition or a question, which asserts nothing."""
    before = takewhile(lambda each: each.key not in heads, clause.tokens)
    return "?" in clause.ending or any("if" in each.roles for each in before)


def label(text: Text, token: Token) -> frozenset[str]:
    """The keys that say what a figure is: those that open its clause, and a few after it."""

    def tells(other: Token) -> bool:
        """Any word does, and so do a date and the number in "Room 30"."""
        if not (token.figure and other.figure) or other is token:
            return other is not token
        before = text.beside(other, -1)
        is_tag = before and before.key and before.capital and other.gap == " "
        return other.figure.is_when != token.figure.is_when or bool(
            is_tag and not other.figure.unit
        )

    def goes_on(other: Token) -> bool:
        figure = other.figure
        return tells(other) or bool(figure and token.figure and figure.unit != token.figure.unit)

    words = list(takewhile(goes_on, text.clauses[token.clause].tokens[:100]))
    # In "$5 in May and $6 in June", the second has the first one's subject.
    is_short = not any(each.key for each in words)
    for clause in reversed(text.clauses[max(0, token.clause - 3) : token.clause]):
        is_own = all(map(goes_on, clause.tokens))
        if clause.tokens[0].sentence == token.sentence and (is_own or is_short):
            words += takewhile(goes_on, clause.tokens)
        if not is_own:
            break
    after = text.tokens[token.index + 1 : token.index + 1 + _TRAILING_WORDS]
    words += takewhile(lambda each: each.clause == token.clause and goes_on(each), after)
    return frozenset(t.key for t in words if t.key and tells(t) and not t.roles & _NO_LABEL)


def could_replace(figure: Figure, other: Figure) -> bool:
    """Whether one could be a wrong value of the other."""
    if figure.unit and other.unit:
        return are_alike(figure.unit, other.unit)
    return figure.is_when == other.is_when and (figure.is_when or figure.kind == other.kind)


def rounds_to(source: Figure, figure: Figure, slack: float = 0) -> bool:
    """Whether the figure is the source's, though it may be converted or rounded."""
    if source.gives(figure):
        return True
    if source.kind != "number" or figure.kind != "number" or figure.is_year or source.is_year:
        return False
    factor = ratio(source.unit, figure.unit) if source.unit and figure.unit else 1
    if not factor or not source.has_rate_of(figure):
        return False
    # A sum leaves out the scale, and words may give the sign: "a loss of $5".
    if not figure.unit and figure.scale == 1 and abs(source.value) == figure.value * source.scale:
        return True
    is_rounded = figure.step > source.step * factor and figure.value >= 10 * figure.step
    allowed = max(slack, _CONVERSION * (factor != 1)) * figure.value
    error = abs(abs(source.value) * factor - figure.value)
    return error <= max(allowed, is_rounded * figure.step / 2)


def follows(figure: Figure, operands: Sequence[Figure]) -> bool:
    """Whether one step of arithmetic on the last few of the other figures gives this one."""
    if figure.kind != "number" or figure.is_year:
        return False
    is_share = figure.unit is not None and figure.unit.dimension.startswith("percent")
    amounts = [each for each in operands[-_MAX_OPERANDS:] if each.kind == "number" and each.value]
    results = [sum(each.value for each in amounts)] * (len(amounts) > 1)
    results += [100 - each.value for each in amounts if is_share and each.unit == figure.unit]
    for a, b in permutations(amounts, 2):
        if a.unit == b.unit or not (a.unit and b.unit):
            results += (a.value + b.value, a.value - b.value)
        if not (a.is_year or b.is_year):
            share = b.unit is not None and b.unit.dimension == "percent"
            results += (a.value * b.value / (100 if share else 1), a.value / b.value)
            results += (100 * a.value / b.value, 100 * (a.value / b.value - 1)) * is_share
    slack = figure.step / 2 if abs(figure.value) >= 10 * figure.step else 1e-9
    return any(abs(abs(each) - abs(figure.value)) <= slack for each in results)
