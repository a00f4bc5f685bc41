"""Finding a clause of the answer that says the opposite of the gold answer."""

from collections import Counter
from collections.abc import Iterator

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.amounts import changed_figure
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Clause, Text, keys_of

_EXCLUSIVE = [keys_of(each) for each in (*lexicon.OPPOSITES, *lexicon.ALTERNATIVES)]
_RIVALS = {
    key: frozenset().union(*(group for group in _EXCLUSIVE if key in group)) - {key}
    for key in frozenset().union(*_EXCLUSIVE)
}


def contradiction(gold: Text, answer: Text, question: Question) -> str | None:
    """How `answer` goes against `gold`: by a figure, a negation, an opposite or a name."""
    if changed := changed_figure(gold, answer, question):
        return f"says {changed[0]}; the gold answer says {changed[1]}"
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
    for ours, clause in enumerate(gold.clauses):
        if (theirs := _most_like(clause, answer)) is None:
            continue
        other = answer.clauses[theirs]
        shared = len(clause.keys & other.keys)
        back = _most_like(other, gold)
        is_mutual = back is None or len(gold.clauses[back].keys & other.keys) == shared
        if is_mutual and 2 * shared >= min(len(clause.keys), len(other.keys)):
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
    negative, positive = (expected, written) if expected.negative else (written, expected)
    text = gold if expected.negative else answer
    words = {token.word for token in text.tokens[negative.start : negative.end]}
    other = answer if expected.negative else gold
    other_words = {token.word for token in other.tokens[positive.start : positive.end]}
    # "Not after 30 days" and "only within 30 days" agree, as do "no fee" and "without a fee".
    if (words & lexicon.LIMITS) - other_words or (other_words & lexicon.IMPLY_NEGATION) - words:
        return False
    if any(
        _RIVALS.get(key, frozenset()) & (positive.keys - negative.keys) for key in negative.keys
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
    """Whether a name is gone from the answer, and a new one follows the same word."""

    def names(clause: Clause, text: Text, other: Text) -> set[tuple[str, str]]:
        return {
            (side, text.word(at + step))
            for at in range(clause.start, clause.end)
            if (token := text.tokens[at]).capital and token.key and not token.figure
            if token.gap != "\n" and token.key not in other.places
            if token.key not in question.keys and len(token.word) > 1
            for side, step in (("after", -1),)
        }

    return bool(names(expected, gold, answer) & names(written, answer, gold))


def has_rival(gold: Text, answer: Text, clause: int) -> bool:
    """Whether this clause of `answer` has the opposite of a word of `gold`, and not that word."""
    keys = answer.clauses[clause].keys
    return any(
        _RIVALS[key] & (keys - gold.places.keys())
        for key in gold.places
        if key in _RIVALS and key not in keys
    )
