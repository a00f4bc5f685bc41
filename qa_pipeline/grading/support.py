"""Whether a context supports one statement, by weights that were fitted to people's labels."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import dropwhile, groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from qa_pipeline.grading.conflicts import contrasts, could_replace, follows, label, rounds_to
from qa_pipeline.grading.figures import Figure
from qa_pipeline.grading.languages import rarity
from qa_pipeline.grading.passages import Context, Line, is_quoted
from qa_pipeline.grading.reading import NEGATION, Text, Token, keys_of, quote, written
from qa_pipeline.grading.shipped import fitted
from qa_pipeline.grading.words import shortened

Kind = Literal["moved figure", "new figure", "changed meaning", "new name", "new code"]

# Words about the reply and its sources, which a faithful answer brings in.
_FRAMING = frozenset({"filler", "source", "tell", "sorry", "conclusion", "yes", "roughly"})
# From this weight for small talk, a word is a courtesy wherever it stands.
_COURTEOUS = 2.5
# How much of a clause another must have to speak of the same thing.
_SAME_SUBJECT = 0.66
# The answers that contrasts were fitted to have about this many statements.
_USUAL_STATEMENTS, _SURE = 4, 1.5
_ROUGHLY, _MAX_FIGURES = 0.05, 48
_NUMBERED = frozenset({"step", "section", "chapter", "option", "point", "question"})
_SETTING = re.compile(
    r"""(?<![\w-])([\w-]{1,60})["']? ?[=:] ?["']?((?i:true|false|none|null|on|off)|-?\d[\d.]*)\b"""
)
_CODE_NAME = re.compile(r"(?<![\w-])-{0,2}[a-zA-Z][\w-]*")
_DEFINED = re.compile(r"(?m)(?:^ *(?=\w+ =)|\b(?:def|class|for|as|let|const|var|function) )(\w+)")
_COMMENT_OR_STRING = re.compile(r"""(?:#|//) .*|<[^<>\n]*>|"[^"\n]*"|'[^'\n]*'""")


class Statement(NamedTuple):
    """The keys in `given` are not the answer's own claim, as a question's or a label's are not.

    It may work a figure out from `earlier` ones, and is one `among` so many of its answer.
    """

    text: str
    said: Text
    given: frozenset[str] = frozenset()
    code: tuple[str, ...] = ()
    earlier: Sequence[Figure] = ()
    among: int = 1


class Conflict(NamedTuple):
    """A fault that can be pointed at. `text` is in the answer's words."""

    kind: Kind
    text: str
    reason: str


class Comparison(NamedTuple):
    """Every feature is 0 for a statement that was copied."""

    text: str
    features: dict[str, float]
    conflicts: list[Conflict]


class Check(NamedTuple):
    """People would accept the statement with a chance of exp(-`doubt`)."""

    doubt: float
    # What the context does not support, in the answer's words, with the reason.
    findings: dict[str, str]


def weigh(found: Comparison, model: Mapping[str, Any] | None = None) -> Check:
    """A conflict is always a finding, and so is wording that is doubted past the limit."""
    weights, limit = itemgetter("weights", "limit")(model or fitted("support"))
    doubt = sum(weights[name] * value for name, value in found.features.items())
    findings = {each.text: each.reason for each in found.conflicts}
    if doubt >= limit:
        findings.setdefault(found.text, f'the context does not say "{shortened(found.text)}"')
    doubt += sum(weights[kind] for kind in {each.kind for each in found.conflicts})
    return Check(max(doubt, limit * bool(findings)), findings)


def compare(statement: Statement, context: Context) -> Comparison:
    said, code = statement.said, context.language.code
    # A quotation may have a lead-in, such as "According to the handbook".
    rest = [
        *dropwhile(
            lambda c: all(not t.key or _frames(t) for t in c.tokens) and not c.negative,
            said.clauses,
        )
    ]
    wordings = {statement.text, written(rest) if rest else ""}
    if any(is_quoted(each, context.texts) for each in wordings):
        return Comparison(statement.text, {}, [])
    context = context.narrowed([t.text.lower() for t in said.tokens if t.key and not _frames(t)])
    keys = keys_of(said.text, context.language)
    closest = context.closest(keys)
    # Two words may have a key together that neither has alone.
    known = context.known(said.keys) | (said.keys - keys)
    # Framing counts where the context has it, and costs nothing where it does not.
    words = [
        t for t in said.tokens if t.key and not t.figure and (t.key in known or not _frames(t))
    ]
    weights = {token: _weight(token.word, code) for token in words}
    lacked = {t: weights[t] * (1 - context.credit(t)) for t in words if t.key not in known}
    new = {token: weight for token, weight in lacked.items() if token.key not in statement.given}
    size = sum(weights.values()) + len(said.figures) + 0.5
    # An answer may repeat its question, but that is no support.
    lacked_share = sum(lacked.values()) / size
    share = sum(new.values()) / (size - sum(lacked.values()) + sum(new.values()))
    far = known.difference(*(line.keys for line in closest[:3]))
    features = {
        "lacked share": lacked_share**2,
        "over a quarter lacked": max(0.0, lacked_share - 0.25),
        "largely new": max(0.0, share - 0.4),
        "all new": share**4,
        "scattered": sum(weights[token] for token in words if token.key in far) / size,
    }
    found = [*_wrong_code(statement, context), *_changed_meaning(statement, context, closest)]
    for token in said.figures[:_MAX_FIGURES]:
        found += _wrong_figure(token, statement, context, closest)
    found += _new_names(new, context)
    return Comparison(statement.text, features, found)


def _frames(token: Token) -> bool:
    return bool(token.roles & _FRAMING) or fitted("small_talk").get(token.word, 0) > _COURTEOUS


def _weight(word: str, language: str) -> float:
    if language == "en":
        return rarity(word)
    return 0.55 if language in ("zh", "ja") else min(0.9, 0.4 + len(word) / 20)


def _is_name(token: Token, context: Context) -> bool:
    """A rare word with a capital, or a code such as "B12". German gives every noun a capital."""
    if not token.capital or "(" in token.gap:
        return False
    if any(map(str.isdigit, token.word)):
        return True
    if token.text.isupper() and (
        len(token.text) < 3 or token.text in "".join(re.findall(r"\b[A-Z]", context.text))
    ):
        return False
    code = context.language.code
    # Other languages inflect a name.
    is_inflected = code != "en" and token.text[:3] in context.text
    is_rare = rarity(token.word) == 1 and len(token.key) > 2
    return token.gap in (" ", ", ") and is_rare and code != "de" and not is_inflected


def _new_names(new: Iterable[Token], context: Context) -> Iterator[Conflict]:
    names = [token for token in new if _is_name(token, context) and not context.credit(token)]
    for _, run in groupby(enumerate(names), key=lambda each: each[1].index - each[0]):
        name = quote([token for _, token in run])
        yield Conflict("new name", name, f'the context lacks "{name}"')


def _changed_meaning(
    statement: Statement, context: Context, closest: Sequence[Line]
) -> Iterator[Conflict]:
    said = statement.said
    # Each statement is a chance of a false finding, so a longer answer must not get more of them.
    least = min(max(0, math.log(statement.among / _USUAL_STATEMENTS)), _SURE)
    cues = {NEGATION}.union(*map(context.language.opposites, said.keys))
    if any(c.negative for c in said.clauses) or not all(cues.isdisjoint(e.keys) for e in closest):
        for found in (each for each in contrasts(said, context.read(closest)) if each.odds > least):
            source = quote(found.other.tokens)
            reason = f'says "{shortened(statement.text)}"; the context says "{source}"'
            yield Conflict("changed meaning", statement.text, reason)


class _Stated(NamedTuple):
    """A figure of the context, with the words of a subject that its label and its line have."""

    figure: Figure
    token: Token
    line: Text
    beside: set[str]
    in_line: set[str]


def _stated(lines: Iterable[Line], context: Context, subject: set[str]) -> list[_Stated]:
    return [
        _Stated(token.figure, token, line, subject & label(line, token), subject & line.keys)
        for line in context.read(lines)
        for token in line.figures[:_MAX_FIGURES]
        if token.figure
    ]


def _wrong_figure(
    token: Token, statement: Statement, context: Context, closest: Sequence[Line]
) -> Iterator[Conflict]:
    """A figure that the context lacks, or gives for something else."""
    said, figure = statement.said, token.figure
    assert figure
    before = said.tokens[max(0, token.index - 2) : token.index]
    is_numbered = before and (before[-1].word in _NUMBERED or "source" in before[-1].roles)
    if is_numbered and not figure.unit and figure.value < 100:
        return
    digits = min(keys_of(token.text, context.language), default="")
    same = context.closest(keys_of(said.text, context.language), having=digits)
    subject = label(said, token)
    known = {key for key in subject if key[0] == "#" or any(key in e.keys for e in closest)}
    if any(
        e.beside == known and rounds_to(e.figure, figure) for e in _stated(same[:1], context, known)
    ):
        return
    nearby = _stated(dict.fromkeys([*same, *closest]), context, known)
    sources = [e for e in nearby if rounds_to(e.figure, figure, _ROUGHLY * _may_round(before, e))]
    operands = [each.figure for each in said.figures if each.figure and each is not token]
    if not sources and follows(figure, [*statement.earlier, *operands]):
        return
    rivals = [
        each
        for each in nearby
        if each not in sources and could_replace(each.figure, figure)
        if bool(each.figure.unit) == bool(figure.unit) or each.figure.scale == figure.scale > 1
        # Prose must have most of the subject, and a table has few words.
        if len(each.in_line)
        >= max(1, _SAME_SUBJECT * len(subject if "verb" in each.line.roles else known))
    ]
    # "Two reasons" and "first" count the answer's own parts.
    is_count = figure.in_words and not figure.unit and figure.value <= 10
    if sources or is_count or token.key in statement.given or _is_written(figure, context):
        rivals = [
            each
            for each in rivals
            if each.in_line == known and (each.beside == known or ";" in each.line.text)
            if each.figure.in_range == figure.in_range
            if each.token.key not in said.clauses[token.clause].keys
            if all(
                each.beside >= e.beside and (each.beside, known) != (e.beside, e.in_line)
                for e in sources
            )
        ]
        if not rivals or figure.is_manner:
            return
    rival = max(rivals, key=lambda each: len(each.beside) + len(each.in_line), default=None)
    says = f"says {token.text}; the context says {rival.token.text}" if rival else ""
    kind: Kind = "moved figure" if sources else "new figure"
    yield Conflict(kind, token.text, says or f"the context lacks {token.text}")


def _may_round(before: Sequence[Token], source: _Stated) -> bool:
    """Whether it is "over 70" for 72, and not "within 70" for a limit of "within 72"."""
    roles = {role for each in before for role in each.roles}
    theirs = source.line.tokens[: source.token.index][-2:]
    return "roughly" in roles or ("limit" in roles and not any("limit" in t.roles for t in theirs))


def _is_written(figure: Figure, context: Context) -> bool:
    """Whether its digits stand where they were not read as such a figure, as in "B12" or "401k"."""
    if figure.kind == "date":
        parts = re.findall(r"\d+|[^\W\d]{3,}", figure.text)
        return all(re.search(rf"\b{each}\b", context.text) for each in parts)
    digits = rf"(?<![\d.,]){re.escape(figure.text)}(?![.,]?\d)"
    return not figure.unit and figure.text in context.text and bool(re.search(digits, context.text))


@lru_cache(maxsize=16)
def _settings(text: str) -> dict[str, dict[str, str]]:
    """The values that each name is given, with how that is written."""
    found: dict[str, dict[str, str]] = {}
    for setting in _SETTING.finditer(text):
        found.setdefault(setting[1], {})[setting[2].lower()] = setting[0]
    return found


def _wrong_code(statement: Statement, context: Context) -> Iterator[Conflict]:
    """A setting that the context gives another value, and a name that it does not have."""
    for code in statement.code:
        for name, values in _settings(code).items():
            others = _settings(context.text).get(name)
            if others and others.keys().isdisjoint(values):
                text, other = min(values.values()), min(others.values())
                yield Conflict("changed meaning", text, f"says {text}; the context says {other}")
        is_block = "\n" in code
        defined = _DEFINED.findall(code) if is_block else []
        for name in dict.fromkeys(_CODE_NAME.findall(_COMMENT_OR_STRING.sub("", code))):
            # A plain word may be the language's own, or the example's.
            is_plain = name.isalpha() and name[1:].islower() and name != code
            if not is_plain and len(name) > 1 and name not in defined and name not in context.text:
                yield Conflict("new code", name, f"the context lacks {name}")
