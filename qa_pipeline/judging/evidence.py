"""The text that an answer is checked against."""

import re
from bisect import bisect_left, bisect_right

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.scoring.squad import f1

# A missed boundary only adds context, while a false one cuts a claim in two. So a full stop after
# an initial or a short capitalised word, such as "Dr." or "Mrs.", ends nothing.
_BOUNDARY = re.compile(
    r"(?:(?<!\b[A-Za-z])(?<!\b[A-Z][a-z])(?<!\b[A-Z][a-z]{2})\.|[!?])[\"'”’)\]]*\s+(?=[^\sa-z])"
    r"|[。！？]|\n\s*\n"
)


def evidence_of(item: Item, record: RequestRecord) -> str | None:
    # Only an extractive reader says which occurrence it meant.
    placed = bool(record.attempts and record.attempts[-1].spans)
    return widen(item, record.evidence_span, start=record.evidence_start if placed else None)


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
