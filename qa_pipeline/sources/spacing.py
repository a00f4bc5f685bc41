"""Noticing text that the official, English F1 cannot split into words."""

import re
from collections.abc import Iterable

from qa_pipeline.core.items import F1Unit, Item

# Thai, Lao, Tibetan, Burmese, Khmer, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")


def spacing_warnings(items: Iterable[Item], f1_unit: F1Unit) -> list[str]:
    """A warning when F1 counts tokens and over a tenth of the answers are in such a script."""
    answers = [item.answers[0] for item in items if item.answerable]
    unspaced = sum(_UNSPACED.search(answer) is not None for answer in answers)
    if f1_unit == "character" or unspaced <= 0.1 * len(answers):
        return []
    return [
        f"{unspaced:,} of {len(answers):,} answers are in a script with no spaces between words. "
        "The official F1 is made for English and splits at spaces, so a nearly right answer would "
        "score 0; pass --f1-unit character to count characters"
    ]
