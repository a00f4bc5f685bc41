"""Whether answers are short spans or sentences. This goes by their form, never by their scores."""

from collections.abc import Iterable, Sequence

from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.items import Item
from qa_pipeline.grading.form import is_sentence
from qa_pipeline.grading.words import words

# Of a side's answers, or of the gold ones. Readers of spans copy a whole sentence now and then, so
# a handful counts only where it is a good part of a small set.
_SHARE, _HANDFUL, _SMALL_SET_SHARE = 0.1, 5, 1 / 3
# English prose is about a tenth these words, and other languages have next to none.
_ENGLISH = frozenset(
    {"the", "of", "and", "are", "with", "that", "what", "how", "who", "does", "you"}
)
_ENGLISH_SHARE = 0.02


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


def language_warning(items: Sequence[Item]) -> str | None:
    """For a gate on sentences, whose rules would otherwise miss a negation without a word."""
    said = [word for item in items[:200] for word in words(f"{item.question} {item.passage[:500]}")]
    if sum(word in _ENGLISH for word in said) >= _ENGLISH_SHARE * len(said):
        return None
    return (
        "These questions do not look English, and in other languages the automatic grade misses "
        "most negations and declines; use --measure judge, and abstain_phrases in the releases."
    )


def _enough(forms: Iterable[bool]) -> bool:
    found = list(forms)
    count = sum(found)
    least = _SHARE if count >= _HANDFUL else _SMALL_SET_SHARE
    return count > 0 and count >= least * len(found)
