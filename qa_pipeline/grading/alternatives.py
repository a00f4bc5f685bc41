"""Answers that offer whole statements to choose from: "Either it is $14, or it is $20"."""

import re
from collections.abc import Callable

from qa_pipeline.grading.tokens import Text, read

_UNSURE_LIST = re.compile(
    r"(?im)^.{0,80}\b(?:(?:could|might|may|is) (?:be )?(?:either|(?:one|any) of)|(?:could|might) be"
    r"|possible answers|possibilities)\b[^:\n]{0,30}:[ \t]*\n"
)
_OR = re.compile(r"[,;] or |(?<=[.\n]) ?(?:Or|Alternatively),? ")
# With one of these, a second statement adds another way, and does not put the first in doubt.
_ADDING = frozenset({"can", "may", "also", "if", "for"})
_MAX_OFFERED, _STATEMENT_WORDS = 12, 3


def wrong_alternative(answer: str, is_right: Callable[[Text], bool]) -> str | None:
    """A wrong statement that `answer` offers as no less likely than a right one."""
    heading = _UNSURE_LIST.search(answer) if ":" in answer and "\n" in answer else None
    parts = answer[heading.end() :].strip().split("\n\n")[0].split("\n") if heading else []
    parts = parts or _OR.split(answer)
    if len(parts) < 2:
        return None
    graded = [(text, is_right(text)) for text in map(read, parts[:_MAX_OFFERED]) if text.tokens]
    for wrong in (text for text, right in graded if not right):
        if any(heading or _replaces(wrong, text) for text, right in graded if right):
            return wrong.quote()
    return None


def _replaces(wrong: Text, right: Text) -> bool:
    """Whether the two say the same, but for what is asked."""
    said = {each.word for each in wrong.tokens}
    own = said ^ {each.word for each in right.tokens}
    return (
        min(len(wrong.tokens), len(right.tokens)) >= _STATEMENT_WORDS
        and len(own - {"either"}) <= len(said)
        and not own & _ADDING
        and not {"you", "can"} <= said
    )
