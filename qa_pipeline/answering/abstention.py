"""When an answer in words counts as an abstention."""

import re
from collections.abc import Sequence

from qa_pipeline.answering.log import RequestRecord, Validation
from qa_pipeline.grading.declines import is_decline, without_declines

_SENTENCE_END = re.compile(r"[.!](?:\s+|$)|[\n。！]\s*")
# Words that are common in English and rare in other languages.
_ENGLISH = re.compile(r"(?i)\b(?:the|it|but|however|probably|maybe|perhaps|likely|guess|think)\b")


def abstains(answer: str, passage: str, phrases: Sequence[str] = ()) -> bool:
    """Whether the answer declines: in one of a release's `phrases`, or by its meaning.

    Words quoted from the passage, such as "not known", are an answer unless they are a phrase.
    """
    if phrases and _is_phrase(answer, phrases):
        return True
    # A bare "unknown" or "not stated" may be an answer, so a release with phrases decides those.
    if phrases and is_fragment(answer):
        return False
    return is_decline(answer) and answer.strip(" \n.").casefold() not in passage.casefold()


def is_fragment(answer: str) -> bool:
    return len(answer.split()) <= 2


def as_abstention(record: RequestRecord, decline: str) -> RequestRecord:
    """The record of a reply that turns out to decline. It is not sealed anew."""
    repairs = record.validation.repairs if record.validation else ()
    changes = {
        **dict.fromkeys(("answer", "evidence_span", "evidence_start")),
        "outcome": "abstained",
        "abstained": True,
        "decline": decline,
        "validation": Validation(valid=True, repairs=repairs),
    }
    return record.model_copy(update=changes)


def wording(text: str) -> str:
    """The text without its case and punctuation."""
    return " ".join(re.findall(r"\w+", text.casefold())) or text


def _is_phrase(answer: str, phrases: Sequence[str]) -> bool:
    """Whether the answer is a phrase, or opens with one and makes no guess after it."""
    known = {wording(phrase) for phrase in phrases}
    if wording(answer) in known:
        return True
    first, *others = _SENTENCE_END.split(answer)
    if wording(first) not in known:
        return False
    rest = "\n".join(each for each in others if wording(each) not in known)
    if is_decline(first) or _ENGLISH.search(rest):
        return not without_declines(f"I do not know.\n{rest}")
    # In another language a guess cannot be told from advice, unless it gives a figure.
    return not any(map(str.isdigit, rest))
