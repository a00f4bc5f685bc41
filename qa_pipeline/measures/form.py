"""Whether answers are short spans or sentences. This goes by their form, never by their scores."""

from collections.abc import Iterable

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.grading.form import is_sentence

# Of a side's answers, or of the gold ones. Readers of spans copy a whole sentence now and then, so
# a handful counts only where it is a good part of a small set.
_SHARE, _HANDFUL, _SMALL_SET_SHARE = 0.1, 5, 1 / 3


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
