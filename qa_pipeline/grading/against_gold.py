"""Finding a clause of the answer that says the opposite of the gold answer."""

from collections import Counter
from collections.abc import Iterator

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.amounts import changed_figure
from qa_pipeline.grading.edits import changed_meaning
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Clause, Text, keys_of

# A longer text has too many names for a missing one to mean a wrong one.
_FEW_KEYS = 20
_MAX_CLAUSES = 200
_EXCLUSIVE = [keys_of(each) for each in (*lexicon.OPPOSITES, *lexicon.ALTERNATIVES)]
_RIVALS = {
    key: frozenset().union(*(group for group in _EXCLUSIVE if key in group)) - {key}
    for key in frozenset().union(*_EXCLUSIVE)
}


def contradiction(gold: Text, answer: Text, question: Question) -> str | None:
    """How `answer` goes against `gold`: by a figure, a negation, an opposite or a name."""
    if changed := changed_figure(gold, answer, question):
        return f"says {changed[0]}; the gold answer says {changed[1]}"
    if reason := changed_meaning(gold, answer):
        return reason
    for ours, theirs in _aligned(gold, answer):
        expected, written = gold.clauses[ours], answer.clauses[theirs]
        if (
            _opposed(expected, written, gold, answer)
            or _has_rival(expected, written, gold, answer)
            or _has_other_name(expected, written, gold, answer, question)
        ):
            return (
                f'says "{answer.quote_clause(theirs)}"; '
                f'the gold answer says "{gold.quote_clause(ours)}"'
            )
    return None


def _aligned(gold: Text, answer: Text) -> Iterator[tuple[int, int]]:
    """Each clause of `gold`, with the clause of `answer` that is most like it."""
    for ours, clause in enumerate(gold.clauses[:_MAX_CLAUSES]):
        if (theirs := _most_like(clause, answer)) is None:
            continue
        other = answer.clauses[theirs]
        shared = len(clause.keys & other.keys)
        back = _most_like(other, gold)
        is_mutual = back is None or len(gold.clauses[back].keys & other.keys) == shared
        fewer, more = sorted((len(clause.keys), len(other.keys)))
        if is_mutual and 2 * shared > fewer and (shared > 1 or more <= 2):
            exact = back is not None and back != ours and gold.clauses[back].keys == other.keys
            if not exact:
                yield ours, theirs


def _most_like(clause: Clause, text: Text) -> int | None:
    shared: Counter[int] = Counter()
    for key in clause.keys:
        shared.update({text.tokens[at].clause for at in text.places.get(key, ())[:50]})
    return max(
        shared,
        key=lambda at: (
            shared[at],
            -len(text.clauses[at].keys),
            text.clauses[at].negative == clause.negative,
            -at,
        ),
        default=None,
    )


def _opposed(expected: Clause, written: Clause, gold: Text, answer: Text) -> bool:
    if expected.negative == written.negative:
        return False
    sides = [(expected, gold.words_of(expected)), (written, answer.words_of(written))]
    (negative, denying), (positive, affirming) = sides if expected.negative else sides[::-1]
    # "Not after 30 days" and "only within 30 days" agree, as do "no fee" and "without a fee".
    if (denying & lexicon.LIMITS) - affirming or (affirming & lexicon.IMPLY_NEGATION) - denying:
        return False
    if any(
        _RIVALS[key] & (positive.keys - negative.keys) for key in negative.keys & _RIVALS.keys()
    ):
        return False
    # The other side denies it too, in another clause.
    if negative.denies and any(
        each.denies == negative.denies
        and 3 * len(each.keys & negative.keys) > 2 * len(negative.keys)
        for each in (answer if expected.negative else gold).clauses
    ):
        return False
    return not negative.denies or negative.denies in positive.keys or positive.keys <= negative.keys


def _has_rival(expected: Clause, written: Clause, gold: Text, answer: Text) -> bool:
    if expected.negative != written.negative:
        return False
    return any(
        _RIVALS[key] & (written.keys - expected.keys)
        for key in expected.keys - written.keys
        if key in _RIVALS
    )


def _has_other_name(
    expected: Clause, written: Clause, gold: Text, answer: Text, question: Question
) -> bool:
    """Whether a name is gone from the answer, and a new one stands beside the same word."""
    if len(gold.keys) > _FEW_KEYS:
        return False
    ours = _beside_own_names(expected, gold, answer, question)
    return bool(ours and ours & _beside_own_names(written, answer, gold, question))


def _beside_own_names(
    clause: Clause, text: Text, other: Text, question: Question
) -> set[tuple[int, str]]:
    """The words next to each name that only `text` has, with the side that they are on."""
    return {
        (step, text.word(at + step))
        for at, token in enumerate(text.tokens[clause.start : clause.end], clause.start)
        if token.capital and token.key and not token.figure and token.gap != "\n"
        if token.key not in other.places and token.key not in question.keys
        for step in (-1, 1)
        if step < 0 or (at + 1 < clause.end and text.tokens[at + 1].key)
    }


def has_rival(gold: Text, answer: Text, clause: int) -> bool:
    """Whether this clause of `answer` has the opposite of a word of `gold`, and not that word."""
    keys = answer.clauses[clause].keys
    return any(
        _RIVALS[key] & (keys - gold.keys) for key in gold.keys if key in _RIVALS and key not in keys
    )
