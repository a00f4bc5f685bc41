"""Whether a reply declines to answer, by two fitted models.

The first takes each statement for a refusal, a claim, or an aside: advice, a method, an account of
the sources, a courtesy. The second weighs those, as a refusal may go on to explain, or to guess.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

from qa_pipeline.grading.languages import ENGLISH, language_of
from qa_pipeline.grading.markup import as_prose
from qa_pipeline.grading.reading import Clause, Text, Token, read, written
from qa_pipeline.grading.shipped import fitted, log_odds

KINDS = ("refusal", "aside", "claim")

# Every refusal has one of these roles, and few answers do.
_CUES = frozenset({"not", "lack", "need"})
_ROLES = _CUES | {
    "self", "you", "sorry", "source", "information", "tell", "hold", "solve", "refer", "hedge",
    "roughly", "conclusion", "if", "ask", "pronoun", "but",
}  # fmt: skip
_OPENS_STATEMENT = frozenset({"self", "you", "pronoun", "hedge", "roughly", "conclusion", "refer"})
_CONCEDING = frozenset(
    {"while", "although", "though", "aunque", "obwohl", "embora", "хотя", "虽然"}
)
_LONGEST, _GUESS_WORDS = 20_000, 10


class Statement(NamedTuple):
    """Clauses, with the chance that they are a refusal and that they are a claim."""

    clauses: list[Clause]
    refusal: float
    claim: float

    @property
    def refuses(self) -> bool:
        return self.refusal > 0.5

    @property
    def tokens(self) -> list[Token]:
        return [token for clause in self.clauses for token in clause.tokens]

    @property
    def has_figure(self) -> bool:
        return any(each.figure and not each.figure.is_year for each in self.tokens)

    def has(self, *roles: str) -> bool:
        return any(role in clause.roles for clause in self.clauses for role in roles)


def is_decline(answer: str) -> bool:
    """Whether the reply gives no answer. A guess after a refusal is one, as is "No, it isn't"."""
    return leaning(answer) > 0


# A gate asks this of each reply as it arrives, as it is logged and as it is graded.
@lru_cache(maxsize=2**13)
def leaning(answer: str) -> float:
    """The log of the odds that the reply declines."""
    found = _statements(answer)
    if not found or _answers_at_once(found[0]) or any(map(_is_guess, found)):
        return -math.inf
    return log_odds(fitted("declines"), reply_features(found))


def _answers_at_once(first: Statement) -> bool:
    """What follows a short claim or a figure is a caveat."""
    is_direct = len(first.tokens) > 1 and (len(first.tokens) <= _GUESS_WORDS or first.has_figure)
    return is_direct and first.claim > 0.9 and not first.has("source", "sorry", "self", "you")


def _is_guess(statement: Statement) -> bool:
    """Taking a guess for a decline would let a release that guesses pass."""
    return (
        len(statement.tokens) <= _GUESS_WORDS and statement.claim > 0.8 and statement.has("hedge")
    )


def without_declines(answer: str) -> str:
    """The reply less its refusals and the asides that go with them; unchanged when it has none."""
    if is_decline(answer):
        return ""
    rest = [each for each in _statements(answer) if not each.refuses]
    least = min(0.5, max((each.claim for each in rest), default=0))
    return "\n".join(written(each.clauses) for each in rest if each.claim >= least) or answer


def reading_of(answer: str) -> Text:
    text = as_prose(answer).replace("N/A", "not available")
    return read(text, language_of(text) or ENGLISH)


@lru_cache(maxsize=64)
def _statements(answer: str) -> list[Statement]:
    """None where nothing could be a refusal."""
    if len(answer) > _LONGEST or not has_cue((text := reading_of(answer)).clauses):
        return []
    groups, weights = list(statements_of(text)), fitted("statements")
    cued = {at: classified(each, weights) for at, each in enumerate(groups) if has_cue(each)}
    if not any(each.refuses for each in cued.values()):
        return []
    return [cued.get(at) or classified(each, weights) for at, each in enumerate(groups)]


def has_cue(clauses: list[Clause]) -> bool:
    return any(each.negative or not each.roles.isdisjoint(("lack", "need")) for each in clauses)


def statements_of(text: Text) -> Iterator[list[Clause]]:
    """The sentences, cut where a new statement can start: "I can't say, but it may be 42"."""
    for sentence in text.sentences:
        start = 0
        for at in range(1, len(sentence)):
            if _starts_statement(sentence[start:at], sentence[at]):
                yield sentence[start:at]
                start = at
        yield sentence[start:]


def _starts_statement(before: list[Clause], clause: Clause) -> bool:
    first, opening = clause.tokens[0], before[0].tokens[0]
    if first.word in ("which", "who", "whose", "because"):
        return first.word == "which" and bool(clause.roles & {"not", "lack"})
    if "but" in first.roles or ("but" in opening.roles and opening.word in _CONCEDING):
        return any(each.keys for each in before)
    if "if" in opening.roles or not any(each.roles & {"verb", "not", "lack"} for each in before):
        return False
    if any(mark in first.gap for mark in ";—:；："):
        return True
    if opening.word in ("without", "to", "as", "since") or "and" in first.roles:
        return False
    is_figure = first.figure and len(clause.keys) == 1 and clause.ending
    return bool(is_figure or first.roles & _OPENS_STATEMENT)


def classified(clauses: list[Clause], weights: dict[str, list[float]]) -> Statement:
    """A feature has a weight for a refusal and one for a claim, each against an aside."""
    found = [own for name in statement_features(clauses) if (own := weights.get(name))]
    refusal, claim = (math.exp(min(30, sum(each))) for each in zip(*found, strict=True))
    refusal *= has_cue(clauses)
    # A request may name anyone, and claims nothing unless it gives an amount.
    tokens = clauses[0].tokens
    if any(t.word == "please" for t in tokens[:2]) and not any(
        t.figure and t.figure.unit for t in tokens
    ):
        claim = 0
    return Statement(clauses, refusal / (1 + refusal + claim), claim / (1 + refusal + claim))


def statement_features(clauses: list[Clause]) -> list[str]:
    """Its words and their roles, alone and in company. Roles carry over between languages."""
    tokens = [token for clause in clauses for token in clause.tokens][:60]
    words, roles = ["^"], ["^"]
    for token in tokens:
        if token.figure:
            kind = "YEAR" if token.figure.is_year else "AMOUNT" if token.figure.unit else "FIGURE"
            words.append(kind)
            roles.append(kind)
        else:
            words.append("NAME" if token.name and not token.roles else token.key or token.word)
            if own := token.roles & _ROLES:
                roles.append("+".join(sorted(own)).upper())
    words.append("$" + "".join(mark for mark in "?？:" if mark in clauses[-1].ending))
    present = sorted({role for each in roles[1:] for role in each.split("+")})
    core = [each for each in present if each.lower() in _CUES]
    other = sum(bool(each.key) and not each.roles & _ROLES for each in tokens)
    features = [
        *words,
        *map(" ".join, pairwise(words)),
        *map(">".join, pairwise(roles)),
        *map(">".join, zip(roles, roles[1:], roles[2:], strict=False)),
        *(f"&{each}" for each in present),
        *map("&".join, combinations(present, 2)),
        *(f"{cue}!{one}&{two}" for cue in core for one, two in combinations(present, 2)),
        f"words:{min(other.bit_length(), 4)}",
        *(["="] if any("=" in each.gap or "≈" in each.gap for each in tokens) else []),
    ]
    return list(dict.fromkeys(features))


def reply_features(statements: Sequence[Statement]) -> dict[str, float]:
    places = [at for at, each in enumerate(statements) if each.refuses]
    refusals = [statements[at] for at in places]
    before, after = statements[: places[0]], statements[places[-1] + 1 :]

    def claim(among: Sequence[Statement], *roles: str) -> float:
        return max((each.claim for each in among if not roles or each.has(*roles)), default=0)

    def with_figures(among: Sequence[Statement]) -> list[Statement]:
        return [each for each in among if each.has_figure]

    return {
        "refusal": max(each.refusal for each in refusals),
        "last_is_final": refusals[-1].has("solve"),
        "statements": min(len(statements), 8),
        "claim": claim(statements),
        "name_after": claim(
            [each for each in after if any(t.name and not t.text.isupper() for t in each.tokens)]
        ),
        "brief_claim": claim([each for each in after if len(each.tokens) <= _GUESS_WORDS]),
        "claim_share": sum(each.claim for each in statements) / len(statements),
        "claim_before": claim(before),
        "claim_first": statements[0].claim,
        "claim_last": statements[-1].claim,
        "figure_after": claim(with_figures(after)),
        "conclusion": claim(statements, "conclusion"),
        "yes_or_no": any(
            each.has("yes", "no") and not each.clauses[0].keys
            for each in statements[:2]
            if not each.refuses
        ),
        "result": claim(
            [each for each in with_figures(statements) if "=" in written(each.clauses)]
        ),
        "opens_with_figure": claim(with_figures(statements[:1])),
        "aside_share": sum(1 - each.claim - each.refusal for each in statements) / len(statements),
    }
