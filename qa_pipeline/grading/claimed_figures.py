"""The figures of a claim that its context lacks, or has otherwise."""

import re
from collections.abc import Iterator

from qa_pipeline.grading.against_context import content
from qa_pipeline.grading.context import MAX_TRIED, Claim, Context, Sentence
from qa_pipeline.grading.figures import Figure
from qa_pipeline.grading.numerals import scale_in
from qa_pipeline.grading.units import ratio
from qa_pipeline.grading.words import content_stems, words

_ABOUT = re.compile(
    r"(?i)(?:about|around|approximately|roughly|nearly|almost|over|under|than|some|~) ?$"
)
_IS_A_NAME = re.compile(r"\b24/7\b|\d\([a-z]\)")
_ROUNDING, _CONVERSION = 0.05, 0.01
# What would make a figure's text part of another figure.
_JOINED_BEFORE = re.compile(r"[\w.,/:−-]$|\d $|ty $")
_JOINED_AFTER = re.compile(r"[\w/-]|[.,: ]\d")


def wrong_figures(
    claim: Claim, context: Context, asked: Sentence
) -> Iterator[tuple[Figure, Figure | None]]:
    """Each such figure, with the one that the context has in its place, if any."""
    for figure in claim.figures:
        if _is_copied(figure, claim) or any(each.gives(figure) for each in claim.figures_near):
            continue
        if _IS_A_NAME.search(claim.text, max(0, figure.start - 3), figure.end + 3):
            continue
        given = context.gives(figure)
        if not given and _restates(figure, claim, context):
            continue
        # "Two reasons" and "first" count the answer's own parts.
        is_count = figure.in_words and not figure.unit and figure.value <= 10
        rival = _rival(figure, claim)
        if rival or not (given or is_count or any(each.gives(figure) for each in asked.figures)):
            yield figure, rival


def _is_copied(figure: Figure, claim: Claim) -> bool:
    """Whether the closest sentence has the very text. Most do, and this is quick."""
    text = claim.closest[0][0].text if claim.closest else ""
    start = text.find(figure.text, 0, 4000)
    end = start + len(figure.text)
    return not (
        start < 0
        or figure.in_range
        or _JOINED_BEFORE.search(text, max(0, start - 3), start)
        or _JOINED_AFTER.match(text, end)
        or scale_in(text[end : end + 10]) != 1
    )


def _restates(figure: Figure, claim: Claim, context: Context) -> bool:
    """Whether the figure is the context's, though written otherwise, converted or rounded."""
    if figure.kind == "date":
        in_parts = all(map(context.form_of, content_stems(figure.text)))
        return in_parts and not any(each.kind == "date" for each in claim.figures_near)
    if figure.readings or figure.is_year:
        return False
    if not figure.unit and context.has_digits(figure.text) and not _rival(figure, claim):
        return True
    rounded = _ABOUT.search(claim.text, max(0, figure.start - 16), figure.start)
    own = (each for each in claim.figures[:16] if each.unit and context.gives(each))
    for other in (*claim.figures_near, *own):
        factor = ratio(other.unit, figure.unit) if other.unit and figure.unit else 1
        tolerance = _ROUNDING if rounded else 0 if factor == 1 else _CONVERSION
        if factor and abs(other.value * factor - figure.value) < tolerance * abs(figure.value):
            return True
    return False


def _rival(figure: Figure, claim: Claim) -> Figure | None:
    """The figure that the closest sentence has in the same unit, or beside the same word."""
    if not claim.closest:
        return None
    sentence, shared = claim.closest[0]
    is_close, beside = 2 * shared >= len(claim.wording), _beside(figure, claim)
    for other in sentence.figures[:MAX_TRIED]:
        if (other.kind, other.is_year) != (figure.kind, figure.is_year):
            continue
        if figure.unit and other.unit and not ratio(figure.unit, other.unit):
            continue
        same_unit = is_close and figure.unit is not None and figure.unit == other.unit
        fits = same_unit or beside & _beside(other, sentence)
        if fits and not any(map(other.gives, claim.figures[:MAX_TRIED])):
            return other
    return None


def _beside(figure: Figure, sentence: Sentence) -> set[tuple[str, str]]:
    before = content(words(sentence.text[max(0, figure.start - 40) : figure.start]))
    after = content(words(sentence.text[figure.end : figure.end + 40]))
    return {*(("before", each) for each in before[-1:]), *(("after", each) for each in after[:1])}
