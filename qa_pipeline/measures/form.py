"""Whether answers are short spans or sentences. This goes by their form, never by their scores."""

import re
from collections.abc import Iterable

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item

# Of a side's answers, or of the gold ones. Readers of spans copy a whole sentence now and then, so
# a handful counts only where it is a good part of a small set.
_SHARE, _HANDFUL, _SMALL_SET_SHARE = 0.1, 5, 1 / 3
_LONGEST_COPIED_SPAN, _LONGEST_SPAN = 30, 7

_END = re.compile(r"[.!?。！？؟।][\"'”’)*_]*\s*(?:\[[^\]]*\]\s*)*$")
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|does|do|did|can|cannot|may|must|will|should)\b|n['’]t\b",
    re.IGNORECASE,
)
# Markdown, citation marks, and a greeting or a label before the answer.
_DRESSED = re.compile(r"\*\*|`|\[[^\]]+\]|[!:]\s+\S|\n")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def is_sentence(text: str, passage: str = "") -> bool:
    if not (text := text.strip()):
        return False
    words = len(text.split())
    if not text.isascii():
        words += len(_UNSPACED.findall(text)) // 2
    if words >= 3 and not text[0].islower() and _END.search(text[-200:]):
        return True
    if words <= _LONGEST_COPIED_SPAN and (text in passage or text.lower() in passage.lower()):
        return False
    if words > _LONGEST_SPAN or _DRESSED.search(text[:500]):
        return True
    return words >= 4 and _VERB.search(text) is not None


def answers_are_sentences(items: Iterable[Item], records: Iterable[RequestRecord]) -> bool:
    passages: dict[str | None, str] = {item.id: item.passage for item in items}
    return _enough(
        is_sentence(record.answer or "", passages[record.item_id])
        for record in records
        if record.outcome == "answered" and record.repeat == 1
    )


def gold_is_sentences(items: Iterable[Item]) -> bool:
    return _enough(
        all(is_sentence(gold, item.passage) for gold in item.answers)
        for item in items
        if item.answerable
    )


def _enough(forms: Iterable[bool]) -> bool:
    found = list(forms)
    count = sum(found)
    least = _SHARE if count >= _HANDFUL else _SMALL_SET_SHARE
    return count > 0 and count >= least * len(found)
