"""The text that an answer is checked against."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.grading.context import Claim, context_of
from qa_pipeline.scoring.squad import f1

# A missed boundary only adds context, while a false one cuts a claim in two. So a full stop after
# an initial or a short capitalised word, such as "Dr." or "Mrs.", ends nothing.
_BOUNDARY = re.compile(
    r"(?:(?<!\b[A-Za-z])(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.|[!?])[\"'”’)\]]*\s+(?=[^\sa-z])"
    r"|[。！？]|\n\s*\n"
)
# About 250 tokens, which leaves an NLI model room for the longest hypothesis.
_PREMISE_CHARACTERS = 1000
_PREMISE_SENTENCES = 3


def evidence_of(item: Item, record: RequestRecord) -> str | None:
    # Only an extractive reader says which occurrence it meant.
    placed = bool(record.attempts and record.attempts[-1].spans)
    return widen(item, record.evidence_span, start=record.evidence_start if placed else None)


def evidence_for_sentence(sentence: str, contexts: Sequence[str]) -> str | None:
    """The few sentences of `contexts` that together have most of this one's words, in order.

    The sentence before the closest comes too, as it often names what "it" stands for.
    """
    context = context_of(contexts)
    left = Claim(sentence, context).forms
    places: list[int] = []
    while len(places) < _PREMISE_SENTENCES and (ranked := context.closest(left)):
        places.append(context.sentences.index(ranked[0][0]))
        left -= ranked[0][0].stems
    # A paraphrase may share no word, so the model is still asked, about the context's opening.
    wanted = [*places, max(0, places[0] - 1)] if places else range(len(context.sentences))
    chosen: dict[int, str] = {}
    for place in wanted:
        text = context.sentences[place].text
        if chosen and sum(map(len, chosen.values())) + len(text) > _PREMISE_CHARACTERS:
            break
        chosen[place] = text
    return " ".join(chosen[place] for place in sorted(chosen)) or None


def widen(item: Item, span: str | None, *, start: int | None = None) -> str | None:
    """The whole sentences around `span`; of several, those most like the question.

    A bare span such as "1066" entails nothing, and a clipped quote can leave out a "not".
    """
    passage = item.passage
    if not span or span not in passage:
        return None
    if start is None:
        starts = [found.start() for found in re.finditer(re.escape(span), passage)]
    else:
        starts = [start]
    return max(
        _sentences_around(passage, starts, len(span)),
        key=lambda sentences: f1(sentences, [item.question]),
    )


def _sentences_around(passage: str, starts: list[int], length: int) -> list[str]:
    edges = [0, *(found.end() for found in _BOUNDARY.finditer(passage)), len(passage)]
    places = dict.fromkeys(
        (edges[bisect_right(edges, start) - 1], edges[bisect_left(edges, start + length)])
        for start in starts
    )
    return [passage[first:last].strip() for first, last in places]
