"""An answer set against one gold answer: which of its words and figures it has, and where."""

import math
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA, Prefix

from qa_pipeline.grading.conflicts import is_open
from qa_pipeline.grading.figures import UNITS, Figure, ratio, scales_of
from qa_pipeline.grading.languages import ENGLISH, Language, rarity
from qa_pipeline.grading.reading import Text, Token, quote, read

# A gold answer with more words than this is a statement, and no name or phrase.
PHRASE_WORDS = 6
# The share of a part's words below which the part is missing.
COVERED = 0.4
# What is earned by another form of a word, by a near synonym, and by a figure that is nearly right.
_FORM, _RELATED, NEARLY = 0.85, 0.6, 0.9
_SLIGHT, _PART_WEIGHT, _MAX_PLACES, _MAX_FIGURES = 0.25, 2.0, 20, 150
ZERO = "#0.0"
_PERCENT = UNITS["%"]
_FRAMING = frozenset({"filler", "source", "information"})
_NOTHING_NEW = frozenset({"filler", "hedge", "conclusion"})
# Words that may stand in one clause with a yes or no: "Unfortunately the short answer is no".
_AROUND_YES = frozenset({"yes", "no", "filler", "conclusion", "sorry", "solve"})
# The share of the question's words that makes a clause an answer to it.
_RESTATES, _MAX_SENTENCES = 0.35, 100
_REQUEST = re.compile(
    r"(?i)\b(?:can|could|would|do) you (?:please )?(?:tell|know|explain|give|help)"
)


class Question(NamedTuple):
    """`core` has the keys of the sentence that `asks`: whether, amount, when, who, or where."""

    text: Text
    core: frozenset[str]
    asks: str
    negative: bool


@lru_cache(maxsize=256)
def read_question(question: str, language: Language) -> Question:
    text = read(question, language)
    asking = [each for each in text.sentences if {"?", "？"} & set(each[-1].ending)]
    clauses = (asking or text.sentences or [[]])[0]
    tokens = [token for clause in clauses for token in clause.tokens]
    first = next((at for at, each in enumerate(tokens) if "ask" in each.roles), None)
    near = (role for each in tokens[first or 0 :][:7] for role in sorted(each.roles))
    asks = next((role for role in near if role in ("amount", "when", "who", "where")), "other")
    openings = [clause.tokens[0] for clause in clauses if "verb" in clause.tokens[0].roles]
    if language is not ENGLISH:
        asks = "whether" if first is None and tokens else asks
    elif openings and not _REQUEST.search(question):
        asks = "whether" if first is None or tokens[first].index > openings[0].index else asks
    # What the answer is to rest on is no part of what is asked.
    ends = (
        t.index for t in tokens[4:] if t.word in ("based", "according", "using") or "(" in t.gap
    )
    end = next(ends, math.inf)
    core = frozenset(t.key for t in tokens if t.key and t.index < end and not t.roles & _FRAMING)
    return Question(text, core, asks, any(c.negative for c in clauses) or "except" in text.keys)


def stated_side(text: Text) -> float:
    """Yes (1) or no (-1), from a clause that says only that, at the text's start or its end."""
    for clause in (c for each in (*text.sentences[:2], *text.sentences[2:][-2:]) for c in each):
        said = [each for each in clause.tokens if each.roles & {"yes", "no"}]
        if not said or "if" in clause.roles or "?" in clause.ending:
            continue
        if all(not each.key or each.roles & _AROUND_YES for each in clause.tokens):
            return 1 if "yes" in said[-1].roles and "not" not in clause.roles else -1
    return 0


def implied_side(text: Text, question: Question) -> float:
    """The same from the clause that restates the question, or is as short as "It isn't"."""
    if not text.clauses or not (asked := {key for key in question.core if key[0] != "#"}):
        return 0
    first = text.clauses[0]
    own = {t.key for t in first.tokens if t.key and not t.roles & _AROUND_YES and t.word != "one"}
    is_short = own < asked and first.roles & {"verb", "not"} and not first.roles & {"if", "hedge"}
    if is_short and (first.negative or not (own or first.ending == ":")):
        return -0.9 if first.negative else 0.9
    contrary = {other: key for key in sorted(asked) for other in text.language.opposites(key)}
    meant = {other: key for key in sorted(asked) for other in text.language.related(key)}
    meant |= contrary | {key: key for key in asked}
    # "Is it forbidden?" is answered yes by "It is not allowed".
    is_turned = question.negative and "not" not in question.text.roles
    best = 0.0, 0.0
    for sentence in text.sentences[:_MAX_SENTENCES]:
        for clause in sentence:
            share = len({meant[key] for key in clause.keys & meant.keys()}) / len(asked)
            turned = {contrary[key] for key in clause.keys & contrary.keys() - asked} - clause.keys
            if share < _RESTATES or is_open(clause, asked) or "?" in sentence[-1].ending:
                continue
            # "Eye care is covered" has another subject than "Is dental care covered?"
            subject = next(each for each in clause.tokens if each.key)
            is_other = subject.key not in meant and len(clause.keys) <= len(asked)
            share *= 0.5 if share < 1 and (is_other or "lacking" in clause.roles) else 1
            denied = {each.key for each in clause.tokens if each.denied}
            negative = clause.negative and (not denied or not denied.isdisjoint(meant))
            # A "who" carries its clause on: "no drivers who had complaints".
            opening = clause.tokens[0]
            if opening.word in ("who", "which") and opening.gap == " ":
                negative ^= text.clauses[opening.clause - 1].negative
            rank = share + 0.2 * ("conclusion" in sentence[0].roles) + 0.15 * (clause is first)
            sign = 1 if negative ^ bool(turned) == is_turned else -1
            best = max(best, (rank + 0.1 * (negative + bool(turned)), sign * min(share, 0.9)))
    return best[1]


class Doubt(NamedTuple):
    """The model weighs a `strength` below 1. One of 1 is a veto, which no model may overrule."""

    strength: float = 0
    reason: str = ""


def weight(token: Token) -> float:
    if token.roles and token.roles & {"filler", "kind"}:
        return _SLIGHT
    return 1.5 if token.figure else 1.2 if token.name else rarity(token.word)


@lru_cache(maxsize=256)
def terms_of(gold: Text, question: Text) -> dict[Token, float]:
    """The weight of each word that the question does not supply, at its first place."""
    firsts = [places[0] for places in gold.places.values()]
    new = [each for each in firsts if each.key not in question.keys]
    if all(each.roles & {"filler", "kind"} for each in new):
        # An option of the question is known by the words that the other options lack.
        new = [t for t in firsts if len(question.places.get(t.key, ())) <= 1] or firsts
    asides = {at for at, each in enumerate(gold.clauses) if "(" in each.tokens[0].gap}
    return {each: weight(each) * (_SLIGHT if each.clause in asides else 1) for each in new}


class Comparison:
    """Each of the gold answer's `terms` has a weight, a credit, and places in the answer."""

    def __init__(self, gold: Text, answer: Text, question: Question) -> None:
        self.gold, self.answer, self.question = gold, answer, question
        self.terms = terms = terms_of(gold, question.text)
        self.is_phrase = len(terms) <= PHRASE_WORDS and len(gold.sentences) == 1
        # The gold answer's own figures, and whether the first of them is all that it says.
        self.figures = [t for t in terms if t.figure and (not t.figure.is_manner or len(terms) < 3)]
        words = sum(size for term, size in terms.items() if not term.figure)
        is_amount = len(gold.tokens) <= 4 and gold.figures[:1] == gold.tokens[:1]
        is_asked = question.asks in ("amount", "when") and len(gold.sentences) == 1
        is_alone = words < (3 if is_asked else 0.7) or is_amount
        has_figure = any(each.key != ZERO for each in self.figures)
        self.is_figure = has_figure and is_alone and question.asks != "whether"
        self.is_worked = _amounts(answer) > 2 or _amounts(question.text) > 1
        self.credits: dict[Token, float] = {}
        self.places: dict[Token, list[Token]] = {}
        for term in terms:
            found = self._figure_credit(term) if term.figure else self._word_credit(term)
            self.credits[term], self.places[term] = found[0], found[1][:_MAX_PLACES]
        if self.is_phrase and not all(self.credits.values()) and (run := self._spelt_out()):
            self.credits, self.places = dict.fromkeys(terms, 1), dict.fromkeys(terms, run)
        self.size, self.recall = sum(terms.values()), self.share(terms)

    def doubt(self, strength: float, token: Token) -> Doubt:
        """A doubt about the answer's clause that has this token."""
        return Doubt(strength, f'says "{quote(self.answer.clauses[token.clause].tokens)}"')

    def share(self, terms: Iterable[Token]) -> float:
        """Of the weight of these terms, what the answer earns. Other words count for nothing."""
        own = [each for each in terms if each in self.terms]
        earned = sum([self.terms[each] * self.credits[each] for each in own])
        return earned / sum(map(self.terms.__getitem__, own)) if own else 0

    def missing(self) -> tuple[str, ...]:
        """The parts of the gold answer that the answer leaves out, if it has several."""
        left_out = [part for part in self.parts if self.parts[1:] and self.share(part) < COVERED]
        return tuple(quote(part[1:] if "and" in part[0].roles else part) for part in left_out)

    @cached_property
    def items(self) -> list[list[Token]]:
        """The gold answer, cut at each clause and each "and"."""
        items: list[list[Token]] = []
        for token in self.gold.tokens:
            if not items or token.clause != items[-1][-1].clause or "and" in token.roles:
                items.append([])
            items[-1].append(token)
        return items

    @cached_property
    def is_list(self) -> bool:
        is_short = all(sum(each in self.terms for each in item) <= 4 for item in self.items)
        return is_short and len(self.items) > 2 - ("and" in self.gold.roles)

    @cached_property
    def parts(self) -> list[list[Token]]:
        """A list's items; or clauses, run together within each sentence until each says enough."""
        parts: list[list[Token]] = []
        for item in self.items:
            least = min(sum(self.terms.get(t, 0) for t in own) for own in (*parts[-1:], item))
            goes_on = parts and parts[-1][0].sentence == item[0].sentence and not self.is_list
            parts.append(parts.pop() + item if goes_on and least < _PART_WEIGHT else item)
        return [part for part in parts if any(each in self.terms for each in part)]

    @cached_property
    def mentions(self) -> list[Token]:
        """The answer's places of the first figure, or else of the weightiest term that it has."""
        said = [term for term, places in self.places.items() if places]
        said = self.figures[:1] if self.is_figure else said[::-1]
        return self.places[max(said, key=self.terms.__getitem__)] if said else []

    @cached_property
    def extra(self) -> dict[str, float]:
        """The weight of each key that is neither the gold answer's nor the question's."""
        used = {each.key for places in self.places.values() for each in places}
        new = self.answer.keys - self.gold.keys - self.question.text.keys - used
        firsts = (places[0] for key, places in self.answer.places.items() if key in new)
        return {t.key: weight(t) for t in firsts if not (t.denied or t.roles & _NOTHING_NEW)}

    def _word_credit(self, term: Token) -> tuple[float, list[Token]]:
        places, language = self.answer.places, self.answer.language
        if found := places.get(term.key):
            return 1, found
        for key in self._by_start.get(term.key[:2], ()):
            if _is_form(term, places[key][0], is_phrase=len(self.terms) <= PHRASE_WORDS):
                return _FORM, places[key]
        if near := language.related(term.key) & self.answer.keys - self.gold.keys:
            return _FORM if term.capital and self.is_phrase else _RELATED, places[min(near)]
        found = self._by_initials(term) if term.capital and self.is_phrase else []
        # Compounds, and a word of one character among pairs.
        if language is not ENGLISH and (len(term.key) > 4 or language.script == "han"):
            found = next((own for key, own in places.items() if term.key in key), found)
        return (_FORM, found) if found else (0, [])

    @cached_property
    def _by_start(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key in self.answer.places:
            found.setdefault(key[:2], []).append(key)
        return found

    def _by_initials(self, term: Token) -> list[Token]:
        """As in "M. Lindqvist", and in "HR" for "Human Resources" or the reverse."""
        words = [each for each in self.answer.tokens if each.key]
        if term.text.isupper() and 1 < len(term.word) < 7:
            firsts = "".join(t.word[0] if t.capital or len(term.word) > 2 else " " for t in words)
            return words[start:][: len(term.word)] if (start := firsts.find(term.word)) >= 0 else []
        initials = "".join(each.word[0] for each in self.gold.tokens if each.key)
        for token, after in zip(words, [*words[1:], None], strict=False):
            is_short = len(term.word) == 1 or (token.text.isupper() and len(token.word) < 4)
            goes_on = after and (after.key in self.gold.keys or len(after.word) == 1)
            is_all = token.text.isupper() and len(initials) > 1 and token.word == initials
            if is_all or (is_short and goes_on and token.text[0] == term.text[0]):
                return [token]
        return []

    def _spelt_out(self) -> list[Token]:
        """The gold answer with other spaces: "log in" for "login", and "W4" for "W-4"."""
        tokens, own = self.answer.tokens, self.gold.tokens
        letters = "".join(each.word for each in own).removesuffix("s")
        is_amount = all(t.figure for t in own) or any(t.figure and t.figure.unit for t in own)
        if len(letters) < 2 or is_amount or letters not in "".join([t.word for t in tokens]):
            return []
        runs = (tokens[at : at + n] for at in range(len(tokens)) for n in range(1, len(own) + 3))
        same = (r for r in runs if "".join(t.word for t in r).removesuffix("s") == letters)
        return next((run for run in same if len(letters) > 3 or run[0].key), [])

    def _figure_credit(self, term: Token) -> tuple[float, list[Token]]:
        credits = {t: self._closeness(t, term) for t in self.answer.figures[-_MAX_FIGURES:]}
        return max(credits.values(), default=0), [each for each in credits if credits[each]]

    def _closeness(self, said: Token, wanted: Token) -> float:
        figure, other, asked = said.figure, wanted.figure, self.question.text
        assert figure
        assert other
        if {figure.kind, other.kind} == {"number", "ordinal"} and (figure.unit or other.unit):
            return 0
        if (
            {figure.kind, other.kind} != {"number"}
            or other.is_year
            or not figure.value * other.value
        ):
            return figure.gives(other) or _RELATED * _is_vaguer(figure, other, asked)
        factor = ratio(figure.unit, other.unit) if figure.unit and other.unit else 1
        if {figure.unit, other.unit} == {_PERCENT, UNITS["percentage point"]}:
            factor = 1  # People say "fell 2%" for two points.
        if factor is None or not figure.has_rate_of(other) or not math.isfinite(figure.value):
            return 0
        # Only figures with about the same digits can be one amount.
        digits = math.log10(abs(figure.value * factor / other.value))
        shift = 10.0 ** round(digits)
        if abs(digits - round(digits)) > 0.2 or not self._signs_agree(said, wanted):
            return 0
        # "25 tablets" is not 25 mg.
        after = self.answer.beside(said, 1)
        is_counted = after and after.key and after.gap == " " and not (after.figure or figure.unit)
        if after and is_counted and other.unit and after.key not in asked.keys | self.gold.keys:
            return 0
        if shift != 1 and not self._may_be_scaled(figure, other, shift):
            return 0
        value, step = abs(figure.value) * factor / shift, figure.step * factor / shift
        if (share := abs(value / abs(other.value) - 1)) <= 1e-12:
            return 1
        # Nobody rounds a year, a version or "Section 12.3".
        before = [self.answer.beside(said, -1), self.gold.beside(wanted, -1)]
        is_named = before[1] and wanted.gap == " " and (before[1].name or "kind" in before[1].roles)
        if figure.is_year or (not other.unit and (is_named or "version" in asked.keys)):
            return 0
        rough = [bool(each and "roughly" in each.roles) for each in before]
        coarse, vaguer = max(step, other.step), figure if step > other.step else other
        may_round = (
            vaguer.scale > 1 or coarse < 1 or share <= 0.01 or any(rough) or vaguer.unit == _PERCENT
        )
        is_rounded = share * abs(other.value) <= coarse * 0.500001 and not math.isclose(
            step, other.step
        )
        if may_round and is_rounded and (share <= 0.05 or abs(other.value) < 0.1):
            return 1
        is_precise = abs(other.value) >= 100 * other.step and (other.step < 1 or other.scale > 1)
        if share <= (0.005 if self.is_worked and is_precise else 0.02 * (factor != 1)):
            return NEARLY
        is_round = coarse > 0 and (figure if rough[0] else other).value % (10 * coarse) == 0
        return NEARLY * ((any(rough) or "≈" in said.gap) and is_round and share <= 0.04)

    def _may_be_scaled(self, figure: Figure, other: Figure, shift: float) -> bool:
        """Whether `figure`, which is `shift` times `other`, differs from it only in notation."""
        if {figure.unit, other.unit} == {_PERCENT, None}:
            return shift == (100 if figure.unit else 0.01)
        # A scale may go unsaid where the question or the answer names it, or the digits are many.
        scales = scales_of(self.answer.language)
        asked, said = (
            {scales[t.word] for t in text.tokens if t.word in scales}
            for text in (self.question.text, self.answer)
        )
        ours: set[float] = {1, *asked, *said} if figure.scale == 1 else {1}
        theirs: set[float] = {1, *asked} if other.scale == 1 else {1}
        if other.scale == 1 and not other.unit and not asked and figure.text[-1] != "k":
            theirs.add(figure.scale)
        if figure.scale == 1 and (abs(figure.value) >= 100 * figure.step or figure.text[-1] == "m"):
            ours.add(other.scale)
        return any(math.isclose(shift * one, another) for one in ours for another in theirs)

    def _signs_agree(self, said: Token, wanted: Token) -> bool:
        """Whether they point one way: "fell by 4%" is -4%, and is not +4%."""
        ours, theirs = _direction(said, self.answer), _direction(wanted, self.gold)
        if wanted.figure and wanted.figure.value < 0:
            sentence = self.answer.sentences[said.sentence]
            return ours < 0 or (ours == 0 and any("down" in each.roles for each in sentence))
        if said.figure and said.figure.value < 0:
            roles = self.question.text.roles
            is_paid = "(" in said.text and "spending" in roles | self.answer.roles
            return theirs < 0 or is_paid or "down" in roles
        return ours * theirs >= 0


def _amounts(text: Text) -> int:
    return sum(not each.figure.is_when for each in text.figures if each.figure)


def _direction(token: Token, text: Text) -> int:
    """Its sign, or that of the nearest word such as "fell" or "surplus"; 0 with neither."""
    if token.figure and (token.figure.value < 0 or token.text[0] == "+"):
        return 1 if token.text[0] == "+" else -1
    if (before := text.beside(token, -1)) and before.word in ("to", "from"):
        return 0
    near = (text.beside(token, step) for step in (-1, 1, -2, 2, -3, -4))
    moves = (t for t in near if t and t.clause == token.clause and t.roles & {"up", "down"})
    return next((1 if "up" in each.roles else -1 for each in moves), 0)


def _is_vaguer(figure: Figure, wanted: Figure, question: Text) -> bool:
    """Whether it is part of the date, and as much of it as the question needs."""
    if wanted.kind != "date" or not wanted.gives(figure):
        return False
    words = {each.word for each in question.tokens}
    if "year" in words or (figure.kind == "date" and figure.readings[0][2] is not None):
        return True
    is_past = figure.kind == "date" or bool(words & {"did", "was", "were"})
    return is_past and not words & {"deadline", "due", "day", "date"}


def _is_form(term: Token, other: Token, *, is_phrase: bool) -> bool:
    short, long = sorted((term.word, other.word), key=len)
    # Copied from a page, a citation mark is a bare digit: "in Oslo12".
    if other.word.rstrip("123456789") == term.word and len(term.word) > 2:
        return True
    # Mario is not Maria.
    is_other = term.capital and short[:-1] == long[:-1] and {short[-1], long[-1]} == {"a", "o"}
    if len(short) < 4 or is_other or not (term.key.isalpha() and other.key.isalpha()):
        return False
    start = Prefix.similarity(term.key, other.key)
    is_start = start == min(len(term.key), len(other.key)) >= 4 and 2 * len(short) > len(long)
    if is_start or start >= (max(7, len(short) - 1) if is_phrase else 6):
        return True
    return len(short) > 4 and OSA.distance(short, long) <= 1 + (len(short) > 8 and term.capital)
