"""Whether a text is a sentence or a short span."""

import re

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
