"""Crediting a long gold answer by its facts."""

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.amounts import gives
from qa_pipeline.grading.options import listed_among_options
from qa_pipeline.grading.phrases import MAX_MENTIONS, Mention
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, Token, shortened

# The share of the gold answer's own words that an answer must have. A few words are all needed.
_SHARE_OF_FEW, _SHARE_OF_MANY = 0.6, 0.4
_FEW, _MANY = 4, 12
_LISTED_WORDS = 5


def shortfall(gold: Text, answer: Text, question: Question) -> str | None:
    """What `answer` leaves out, when that is too much. Contradictions are found elsewhere."""
    new = _new_words(gold, question)
    missing = [token for token in new if not _is_said(token, answer, question)]
    if asked := _asked_for(gold, new, question):
        unsaid = [token for token in asked if token in missing]
        if not unsaid:
            return _hedge(asked, gold, answer, question)
        if asked[0].figure and len(unsaid) == len(asked) and len(new) < 2 * _MANY:
            return f"does not say {asked[0].text}"
    progress = min(1, max(0, (len(new) - _FEW) / (_MANY - _FEW)))
    needed = _SHARE_OF_FEW + (_SHARE_OF_MANY - _SHARE_OF_FEW) * progress
    if gold.keys <= question.keys:
        needed = 1
    if len(new) - len(missing) >= needed * len(new) or (
        len(missing) < len(new) and all(token.word in lexicon.KINDS for token in missing)
    ):
        return None
    listed = ", ".join(token.text for token in missing[:_LISTED_WORDS])
    return f"lacks {len(missing)} of the gold answer's {len(new)} key words ({shortened(listed)})"


def _hedge(asked: list[Token], gold: Text, answer: Text, question: Question) -> str | None:
    """A reason, when the figure or name that was asked for is denied, or one of several."""
    first = asked[0]
    places = answer.places.get(first.key, [])[:MAX_MENTIONS]
    if places and not first.denied and all(answer.tokens[at].denied for at in places):
        return f"denies {first.text}"
    reasons = [
        listed_among_options(Mention(at, at + 1), gold, [gold], answer, question) for at in places
    ]
    return reasons[0] if reasons and all(reasons) else None


def _new_words(gold: Text, question: Question) -> list[Token]:
    """Repeating the question earns nothing, so its words do not count."""
    firsts = [gold.tokens[at] for at in sorted(gold.places[key][0] for key in gold.keys)]
    firsts = [token for token in firsts if token.word not in lexicon.FILLER] or firsts
    return [token for token in firsts if token.key not in question.keys] or firsts


def _is_said(token: Token, answer: Text, question: Question) -> bool:
    if token.figure:
        return any(gives(each, token.figure, answer, question) for _, each in answer.figures)
    return token.key in answer.places


def _asked_for(gold: Text, new: list[Token], question: Question) -> list[Token]:
    """The figures or the name that answer the question by themselves, if it asks for such."""
    if question.asks in ("amount", "year", "date", "when"):
        wants_date = question.asks != "amount"
        found = [
            token
            for token in new
            if (figure := token.figure) and figure.kind != "ordinal"
            if wants_date or not (figure.is_year or figure.kind == "date")
        ]
    elif question.asks == "what" and gold.tokens[-1].sentence == 0:
        found = [token for token in new if token.figure and token.figure.unit]
    elif question.asks in ("who", "where"):
        found = [
            token
            for token in new
            if token.capital and not token.figure
            if token.gap != "\n" or _opens_name(gold, token)
        ]
    else:
        return []
    if not found:
        return []
    relevance = [len(gold.clauses[token.clause].keys & question.keys) for token in found]
    best = found[relevance.index(max(relevance))]
    if best.figure:
        return [token for token in found if token.sentence == best.sentence]
    return [token for token in found if token.clause == best.clause]


def _opens_name(gold: Text, token: Token) -> bool:
    following = gold.tokens[gold.places[token.key][0] + 1 :][:1]
    return bool(following) and following[0].capital
