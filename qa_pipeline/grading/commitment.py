"""Whether an answer that mentions the gold answer commits to it."""

from collections.abc import Sequence

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.contradictions import has_rival
from qa_pipeline.grading.exact import comparable
from qa_pipeline.grading.options import chosen_instead, listed_among_options
from qa_pipeline.grading.phrases import Mention
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, keys_of

_VERDICTS = keys_of(("answer", "correct", "right", "case"))


def objection(
    mentions: Sequence[Mention], gold: Text, golds: Sequence[Text], answer: Text, question: Question
) -> str | None:
    """Why the mentions earn nothing, or None when they do."""
    if gold.places and gold.places.keys() <= question.keys:
        return chosen_instead(mentions, gold, answer, question)
    # The mention that speaks most of the question is the answer to it.
    mention = max(mentions, key=lambda each: _relevance(each.start, answer, question))
    clause = answer.tokens[mention.start].clause
    if _is_denied(mention, gold, answer, question) or has_rival(gold, answer, clause):
        return f'says "{answer.quote_clause(clause)}"'
    listed = [listed_among_options(each, gold, golds, answer, question) for each in mentions]
    if all(listed):
        return listed[0]
    return _other_figure(mention, gold, golds, answer, question)


def _relevance(at: int, answer: Text, question: Question) -> int:
    return len(answer.clauses[answer.tokens[at].clause].keys & question.keys)


def _is_denied(mention: Mention, gold: Text, answer: Text, question: Question) -> bool:
    said = [each for each in answer.tokens[mention.start : mention.end] if each.key in gold.places]
    said = said or [answer.tokens[mention.start]]
    clause = answer.clauses[said[0].clause]
    if any(each.negative for each in gold.clauses):
        words = {each.word for each in answer.tokens[clause.start : clause.end]}
        return not (words & lexicon.IMPLY_NEGATION) and not any(
            answer.clauses[each.clause].negative for each in said
        )
    if question.negative:
        denied = {each.denies for each in question.text.clauses}
        return bool(denied & clause.keys) and not any(each.negative for each in answer.clauses)
    if said[0].denied or (said[-1].denied and said[-1].clause == said[0].clause):
        return True
    # As the subject: "Oslo is not the head office".
    rest = answer.tokens[mention.end : clause.end]
    if not clause.negative or not rest or rest[0].word not in lexicon.AUXILIARIES:
        return False
    denied = {each.key for each in rest if each.denied}
    return not denied or bool(denied & (question.keys | _VERDICTS))


def _other_figure(
    mention: Mention, gold: Text, golds: Sequence[Text], answer: Text, question: Question
) -> str | None:
    """A figure of the same kind that the answer gives as the answer, with the right one aside."""
    given = [(at, each) for at, each in answer.figures if mention.start <= at < mention.end]
    if len(given) != 1 or question.asks == "who":
        return None
    at, figure = given[0]
    known = [each for text in (*golds, question.text) for _, each in text.figures]
    clause = answer.clauses[answer.tokens[at].clause]
    is_outdated = not question.in_the_past and any(
        each.word in lexicon.OUTDATED and (each.word != "used" or answer.word(index + 1) == "to")
        for index, each in enumerate(answer.tokens[clause.start : at], clause.start)
    )
    own = _relevance(at, answer, question)
    for place, other in answer.figures:
        if not comparable(other, figure) or answer.tokens[place].denied:
            continue
        if any(other.gives(each) or each.gives(other) for each in (figure, *known)):
            continue
        if not figure.unit and not _count_the_same(answer, at, place):
            continue
        if other.unit != figure.unit and _is_conversion(at, place, answer):
            continue
        relevance = _relevance(place, answer, question)
        if is_outdated or (place < at and relevance > own and _is_main(place, at, answer)):
            return f"says {other.text}"
    return None


def _count_the_same(answer: Text, at: int, place: int) -> bool:
    return answer.word(at + 1) == answer.word(place + 1)


def _is_conversion(at: int, place: int, answer: Text) -> bool:
    return abs(at - place) <= 3


def _is_main(place: int, at: int, answer: Text) -> bool:
    return answer.tokens[place].sentence == 0
