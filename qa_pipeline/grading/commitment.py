"""Whether an answer that mentions the gold answer commits to it."""

import re
from collections.abc import Sequence

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.against_gold import has_rival
from qa_pipeline.grading.exact import comparable
from qa_pipeline.grading.negation import NEGATIONS
from qa_pipeline.grading.options import chosen_instead, listed_among_options
from qa_pipeline.grading.phrases import Mention
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, keys_of

_FORMER = keys_of(("former", "formerly", "previous", "previously", "original", "old", "use"))
_OUTDATED = re.compile(r"\b(?:used to|formerly|previously|originally)\b")
_CORRECTIONS = frozenset({"mean", "actually", "correction"})
_VERDICTS = keys_of(("answer", "correct", "right", "case"))


def objection(
    mentions: Sequence[Mention], gold: Text, golds: Sequence[Text], answer: Text, question: Question
) -> str | None:
    """Why the mentions earn nothing, or None when they do."""
    if gold.keys and gold.keys <= question.keys and not gold.clauses[0].negative:
        return chosen_instead(mentions, gold, answer, question)
    # The mention that speaks most of the question is the answer to it.
    mention = max(mentions, key=lambda each: _relevance(each.start, answer, question))
    clause = answer.tokens[mention.start].clause
    if _is_denied(mention, gold, answer, question) or has_rival(gold, answer, clause):
        return f'says "{answer.quote_clause(clause)}"'
    main = max(answer.clauses, key=lambda each: len(each.keys & question.keys))
    rivalled = answer.tokens[main.start].clause
    if not _relevance(mention.start, answer, question) and has_rival(gold, answer, rivalled):
        return f'says "{answer.quote_clause(rivalled)}"'
    listed = (listed_among_options(each, gold, golds, answer, question) for each in mentions)
    if (reason := next(listed)) and all(listed):
        return reason
    for at, _ in answer.figures:
        is_part = len(mentions) == 1 and mention.end - mention.start > 1
        is_inside = is_part and mention.start <= at < mention.end
        if is_inside and (
            reason := listed_among_options(Mention(at, at + 1), gold, golds, answer, question)
        ):
            return reason
    if _is_outdated(mention, answer, question):
        return f'says it no longer holds, "{answer.quote_clause(clause)}"'
    known = [*golds, question.text]
    return _other_figure(mention, known, answer, question) or _other_name(
        mention, known, answer, question
    )


def _relevance(at: int, answer: Text, question: Question) -> int:
    return len(answer.clauses[answer.tokens[at].clause].keys & question.keys)


def _is_denied(mention: Mention, gold: Text, answer: Text, question: Question) -> bool:
    said = [each for each in answer.tokens[mention.start : mention.end] if each.key in gold.keys]
    said = said or [answer.tokens[mention.start]]
    clause = answer.clauses[said[0].clause]
    if any(each.negative for each in gold.clauses):
        return not (answer.words_of(clause) & lexicon.IMPLY_NEGATION) and not any(
            answer.clauses[each.clause].negative for each in said
        )
    if question.negative:
        denied = {each.denies for each in question.text.clauses}
        return bool(denied & clause.keys) and not any(
            each.denied or each.word in NEGATIONS for each in answer.tokens
        )
    if any(all(each.denied for each in said if each.key == token.key) for token in said):
        return True
    # As the subject: "Oslo is not the head office".
    rest = answer.tokens[mention.end : clause.end]
    if not clause.negative or not rest or rest[0].word not in lexicon.AUXILIARIES:
        return False
    denied = {each.key for each in rest if each.denied}
    return not denied or bool(denied & (question.keys | _VERDICTS))


def _is_outdated(mention: Mention, answer: Text, question: Question) -> bool:
    """As in "It used to be Oslo, but now it is Bergen"."""
    clause = answer.clauses[answer.tokens[mention.start].clause]
    before = " ".join(each.word for each in answer.tokens[clause.start : mention.start])
    return (
        not question.in_the_past
        and not question.keys & _FORMER
        and _OUTDATED.search(before) is not None
        and any(each.word in ("now", "currently", "today") for each in answer.tokens[clause.end :])
    )


def _other_figure(
    mention: Mention, known: Sequence[Text], answer: Text, question: Question
) -> str | None:
    """A figure of the same kind that the answer leads with, or corrects itself to."""
    given = [(at, each) for at, each in answer.figures if mention.start <= at < mention.end]
    if len(given) != 1:
        return None
    at, figure = given[0]
    accepted = [figure, *(each for text in known for _, each in text.figures)]
    for place, other in answer.figures:
        token = answer.tokens[place]
        if token.denied or other.unit != figure.unit or not comparable(other, figure):
            continue
        if not figure.unit and answer.word(at + 1) != answer.word(place + 1):
            continue
        if any(other.gives(each) or each.gives(other) for each in accepted):
            continue
        corrects = place > at and not _CORRECTIONS.isdisjoint(
            answer.word(place - step) for step in (1, 2, 3)
        )
        if corrects or _leads(place, at, answer, question):
            return f"says {other.text}"
    return None


def _other_name(
    mention: Mention, known: Sequence[Text], answer: Text, question: Question
) -> str | None:
    """A name that the opening gives as the answer, when the right one comes up only in passing."""
    first, opening = answer.tokens[mention.start], answer.clauses[0]
    last = answer.tokens[opening.end - 1]
    if not (first.capital and last.capital and last.key) or not first.sentence:
        return None
    sentence = [each for each in answer.tokens if each.sentence == first.sentence]
    is_linked = any(each.key in opening.keys or each.word in lexicon.PRONOUNS for each in sentence)
    answers_in_full = question.keys <= opening.keys and bool(question.keys)
    if is_linked or not answers_in_full or any(last.key in each.places for each in known):
        return None
    return f'says "{answer.quote_clause(0)}"'


def _leads(place: int, at: int, answer: Text, question: Question) -> bool:
    if place > at or answer.tokens[place].sentence > 0:
        return False
    clause = answer.clauses[answer.tokens[place].clause]
    is_bare = len(clause.keys) == 1 and answer.tokens[at].sentence > 0
    own = answer.clauses[answer.tokens[at].clause].keys & question.keys
    return clause.keys & question.keys > own or (is_bare and not own)
