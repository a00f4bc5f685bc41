"""Why a question is not kept. No check asks whether a search finds the question's own passage."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.generation.drafts import DATE, NAME, YEAR, Draft
from qa_pipeline.generation.passages import Passage, Passages
from qa_pipeline.grading.words import content_stems, words

# How many other passages are read for a second answer, and for any answer.
RIVALS, RIVALS_IF_UNANSWERABLE = 3, 6

# An extractive reader is sure of an answer with this confidence, and this lead over giving none.
_CONFIDENCE, _LEAD = 0.5, 11
# The same, for a question that leaves out most of its sentence.
_HIGH_CONFIDENCE, _HIGH_LEAD = 0.9, 12
# A small writer's longer questions are its sentence, pasted behind a question word.
_MOST_WORDS = 20

_ON_THE_TEXT = re.compile(
    r"(?i)\b(?:the (?:given |provided )?(?:passage|text|document|article|sentence|table|answer)|"
    r"the (?:author|following)|context|narrator|difference between|mentioned|above)\b|://|[<>{}]"
)
_POINTING = re.compile(
    r"(?i)\b(?:this|these|those|he|she|him|they|them|another|other|former|latter|example|"
    r"one of|else|also|there\?)(?!\w)"
)
_RANKING = re.compile(r"\b(?:main|primary|most|least|first|last(?= \w)|only|\w{3,}est)\b")
# What a question may not bring in of its own: a name, a figure or a ranking.
_CLAIM = re.compile(rf"{NAME.pattern}|\d+|{_RANKING.pattern}")
_ASKED_FOR = re.compile(r"(?i)(?:in )?(?:what|which|how many) (?:.* name of the |type of )?(\w+)")
_WHAT_IS = re.compile("What (?:is|was)(?! the name of the p)")
# A last word that is left hanging, a denial, a tangled clause, or a verb in the wrong form.
_GARBLED = re.compile(
    r" (?:in|of|to|for|by|as|from|on|at|via|within|into|with|like|do)\?| not |: |"
    r"^What .* that | that .* that |^(?:When|.* year) was the first .* to | of all |"
    r"(?:did|When was|year was) .* [a-z]+ed (?!(?:in|by|to|as|at|on|for|from) )"
)
_UNEXPLAINED = re.compile(
    r" the [a-z]+(?:\?|'s)| name of the (?!.* (?:that|where) )| her\b| the (?:new|same|current) "
)
_DEFINITE = re.compile(r" the ([a-z]+)\b(?! of )")
# The sort of thing that a question asks for is the first of these that its first words have.
_SORT = re.compile(
    r"(?i)(?:\S+ ){0,7}?(?:(?P<time>when|year|date|period|era|time)|"
    r"(?P<amount>how (?:many|much|long|old|far)|number|amount|quantity|count|price|cost|fee|"
    r"expense|value|duration|length|age)|(?P<share>percent|percentage|portion|proportion)|"
    r"(?P<person>who|whom|individual|person|identity|group)|"
    r"(?P<place>where|location|place|city|town)|(?P<reason>why|reason|caused?))s?\b"
)
_BOUND = re.compile(r"(?i)\b(?:by|since|from|to|until|after|before|as of) $")
_PLACE = re.compile(r"\b(?:in|at|on|to|from) (?:the )?$")
_NOT_ON_A_SUBJECT = "name type kind many much long year date called term known used person happen"
_FILLERS = frozenset(content_stems(_NOT_ON_A_SUBJECT))
_ANY_ANSWER = "name year date day time percentage people place person city town cause"


@lru_cache(maxsize=65536)
def terms(text: str) -> frozenset[str]:
    return frozenset(content_stems(text))


def whole_question(item: Item) -> str:
    return " ".join([*(turn.content for turn in item.history), item.question])


def with_subject(question: str, draft: Draft, corpus: Passages) -> str:
    """One that could be about another document gets its heading. Any other would be too easy."""
    subject, own = draft.passage.subject, terms(question) - _FILLERS
    named = own & terms(subject) or len(NAME.findall(question)) > 1
    fitting = sum(2 * len(own & said) > len(own) for said in corpus.terms_of.values())
    is_clear = named or draft.history or not subject or (fitting == 1 and len(own) > 2)
    return question if is_clear else f"{subject}: {question}"


def wording_fault(question: str, draft: Draft) -> str | None:
    own, source = terms(question) - _FILLERS, draft.to_read[0]
    if not re.fullmatch(r"[^\n?？]{8,300}[?？؟]", question) or not question.isprintable():
        return "not a question"
    if question.casefold()[:-1] in source.casefold():
        return "copied"
    pointing = not draft.history and (_POINTING.search(question) or len(own) < 2)
    if pointing or _ON_THE_TEXT.search(question):
        return "unclear"
    if draft.history and terms(draft.history[0].content) & terms(draft.passage.title) & own:
        return "no follow-up"
    if not own & terms(source) or not terms(" ".join(_CLAIM.findall(question))) <= terms(source):
        return "off the text"
    if draft.answer and any(_gives_away(question, part.answer) for part in draft.parts):
        return "giving the answer away"
    return None


def small_writers_fault(question: str, draft: Draft, *, lenient: bool = False) -> str | None:
    """Where a small model departs from its sentence, it has more often erred than reworded."""
    text, own, opens = draft.sentence.text, terms(question), draft.passage.opens_section
    before, _, after = text.partition(draft.answer)
    dated, asked = DATE.search(draft.answer), _ASKED_FOR.match(question)
    # What is counted follows its figure, as it does not in "on level 3".
    near = draft.answer + after[:25] if question.startswith("How many") else text
    if (
        (asked and not terms(asked[1]) <= terms(f"{near} {_ANY_ANSWER}"))
        or (draft.answer.endswith("%") and question.startswith("How many"))
        or (dated and (_BOUND.search(before) or YEAR.search(f"{before} {after}")))
        or (question.startswith("How many") and " and " in question)
        or (draft.kind == "name" and question.startswith("When"))
        or (draft.kind != "figure" and _WHAT_IS.match(question) and _PLACE.search(before))
    ):
        return "asking for something else"
    # Further into a section, a sentence leans on those before it, unless it names its subject.
    named = terms(" ".join(NAME.findall(question))) & terms(draft.shown)
    earlier = terms(draft.passage.text.partition(text)[0]) - terms(draft.passage.subject)
    fewest_words = 3 if named and dated else 4 if named else 5
    leaning = (
        _UNEXPLAINED.search(question)
        or earlier & terms(" ".join(_DEFINITE.findall(question)))
        or not (lenient or len(own - _FILLERS) >= fewest_words)
    )
    # A letter that the model has no token for is left out of its word.
    maimed = any(word in " ".join(terms(text)) for word in own - terms(text) - _FILLERS)
    garbled = maimed or _GARBLED.search(question) or len(question.split()) > _MOST_WORDS
    return "unclear" if garbled or (leaning and not opens) else None


def is_rewording(new: str, question: str, draft: Draft) -> bool:
    """Whether it asks for the same sort of thing, about the same names and figures."""
    fixed = terms(" ".join(NAME.findall(question))) | _figures(terms(question))
    sorts = {found and found.lastgroup for found in map(_SORT.match, (new, question))}
    # A ranking that has been checked may be put in other words.
    checked = _RANKING.sub("very", new) if _RANKING.search(question) else new
    return len(sorts) == 1 and fixed <= terms(new) and not wording_fault(checked, draft)


def points_to_answer(reading: RequestRecord, item: Item) -> bool:
    """Its best span counts even if it declines, or only the easy wordings would be kept."""
    best = [span.text for span in reading.attempts[-1].spans or ()][:1] or [reading.answer or ""]
    return any(same_answer(best[0], answer) for answer in item.answers)


def _gives_away(question: str, answer: str) -> bool:
    """The unit of a figure is no secret."""
    secret = _figures(terms(answer)) or terms(answer)
    return 2 * len(secret & terms(question)) > len(secret) or not secret


def is_duplicate(item: Item, others: Iterable[Item]) -> bool:
    own = terms(whole_question(item)) - _FILLERS
    for other in others:
        theirs = terms(whole_question(other)) - _FILLERS
        # A year or a name is all that may set an unanswerable question apart from its twin.
        alike = 0.75 if item.answerable == other.answerable else 1
        if len(own & theirs) >= alike * len(own | theirs):
            return True
        same_place = item.answerable and item.reference_contexts == other.reference_contexts
        if same_place and same_answer(item.answers[0], other.answers[0] if other.answers else ""):
            return True
    return False


def is_reworded(question: str, draft: Draft) -> bool:
    """Whether a third of its words or more are not its sentence's or its headings'."""
    own = terms(question) - _FILLERS
    return 3 * len(own - terms(draft.shown)) >= len(own)


def same_answer(first: str, second: str) -> bool:
    """Whether one is the other with a few words more, and has a figure if that has."""
    short, long = sorted((terms(first), terms(second)), key=len)
    alike = bool(_figures(short)) == bool(_figures(long))
    return alike and bool(short) and short <= long and len(long - short) <= max(2, len(short) / 2)


def _figures(words: frozenset[str]) -> frozenset[str]:
    return frozenset(word for word in words if word[0].isdigit())


def after_reading(item: Item, draft: Draft, readings: Sequence[RequestRecord]) -> Item | str:
    """`readings` are of the texts of `draft.to_read`."""
    if item.unanswerable:
        return item if readings[0].abstained else "answered after all"
    found = (readings[0].answer or "").strip(" .,;")
    if not same_answer(found, draft.answer):
        return "read differently"
    if any(same_answer(each.answer or "", draft.answer) for each in readings[1:]):
        return "answered by one passage"
    if found not in draft.sentence.text or _gives_away(item.question, found):
        return item
    # The reader knows better where a phrase starts and ends, but a figure is right either way.
    both = {found, draft.answer} if draft.kind == "figure" else {found}
    return replace(item, answers=tuple(sorted(both, key=lambda each: (-len(each), each))))


def is_sure(reading: RequestRecord, item: Item, draft: Draft, *, lenient: bool) -> bool:
    """A question that leaves out most of its sentence has often left out a condition."""
    confidence, lead = reading.confidence or 0, -(reading.null_score or 0)
    rest = terms(draft.sentence.text.replace(draft.answer, " "))
    if 2 * len(rest & terms(item.question)) + draft.passage.opens_section <= len(rest):
        return confidence >= (_CONFIDENCE if lenient else _HIGH_CONFIDENCE) and lead > _HIGH_LEAD
    # Its confidence in a long answer is split over the places where that could end.
    confident = confidence >= _CONFIDENCE or len(words(reading.answer or "")) > 3
    return lenient or (confident and lead > _LEAD)


def rivals(item: Item, corpus: Passages) -> list[Passage]:
    """The passages of the whole corpus, apart from its own, that are likeliest to answer it."""
    count = RIVALS if item.answerable else RIVALS_IF_UNANSWERABLE
    near = corpus.nearest(whole_question(item), count + 2)
    own = set(item.reference_contexts)
    return [each for each in near if own.isdisjoint(s.quote for s in each.sentences)][:count]


def after_rivals(item: Item, others: list[Passage], readings: list[RequestRecord]) -> Item | str:
    """Another document that gives the same answer is relevant too."""
    answered = [pair for pair in zip(others, readings, strict=True) if not pair[1].abstained]
    if not all(any(same_answer(r.answer or "", a) for a in item.answers) for _, r in answered):
        return "with a second answer" if item.answerable else "answered after all"
    ids = (*item.relevant_ids, *(passage.document for passage, _ in answered))
    return replace(item, relevant_ids=tuple(dict.fromkeys(ids)))
