"""Whether an answer's figures are the gold answer's."""

from qa_pipeline.grading.exact import comparable
from qa_pipeline.grading.figures import Figure
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text
from qa_pipeline.grading.units import UNITS

_NEIGHBOURS = 3


def gives(figure: Figure, wanted: Figure, answer: Text, question: Question) -> bool:
    """Whether `figure` is `wanted`, as precisely as the question asks."""
    if figure.gives(wanted):
        return not (wanted.unit and not figure.unit and _counts_something(figure, answer))
    if wanted.kind != "date":
        return False
    if figure.kind == "date" and wanted.gives(figure):
        is_enough = figure.readings[0][2] is not None or question.asks != "date"
    else:
        is_enough = wanted.gives(figure) and (
            question.asks == "year" or (question.asks == "when" and question.in_the_past)
        )
    # A vaguer date does not excuse a wrong one.
    return is_enough and not any(
        other.kind == "date"
        and other.gives(figure)
        and not (wanted.gives(other) or other.gives(wanted))
        for _, other in answer.figures
    )


def _counts_something(figure: Figure, answer: Text) -> bool:
    """Whether a noun follows the bare number, so that "25 tablets" is not 25 mg."""
    at = next(at for at, each in answer.figures if each is figure) + 1
    following = answer.tokens[at] if at < len(answer.tokens) else None
    if not following or not following.key or following.gap != " " or following.figure:
        return False
    # In "20 paid days" the unit is only late.
    return not any(answer.word(at + step) in UNITS for step in (1, 2))


def changed_figure(gold: Text, answer: Text, question: Question) -> tuple[str, str] | None:
    """A figure of the answer that stands where `gold` has another, and that other."""
    for at, wanted in gold.figures:
        context = _context(gold, at)
        right, wrong = -1, (0, "")
        for place, figure in answer.figures:
            shared = len(context & _context(answer, place))
            if figure.gives(wanted) or wanted.gives(figure):
                right = max(right, shared)
            elif _could_replace(figure, wanted) and not _is_in(figure, question.text):
                is_new = not _is_in(figure, gold)
                # A figure that is elsewhere in the gold answer is misplaced only on good evidence.
                wrong = max(wrong, (shared + (0 if is_new else -1), figure.text))
                if (
                    is_new
                    and len(gold.figures) == 1
                    and not wrong[0]
                    and comparable(figure, wanted)
                ):
                    wrong = (0, figure.text)
        if wrong[1] and wrong[0] > right and (right < 0 or wrong[0] > 0):
            if wrong[0] > 0 or len(gold.figures) == 1:
                return wrong[1], wanted.text
    return None


def _could_replace(figure: Figure, wanted: Figure) -> bool:
    if figure.in_words and not figure.unit and (figure.kind == "ordinal" or figure.value == 1):
        return wanted.kind == figure.kind and wanted.in_words
    return (
        comparable(figure, wanted)
        or figure.value == wanted.value != 0
        or (figure.kind == wanted.kind and figure.is_year == wanted.is_year)
    )


def _is_in(figure: Figure, text: Text) -> bool:
    return any(other.gives(figure) or figure.gives(other) for _, other in text.figures)


def _context(text: Text, at: int) -> set[str]:
    """The keys of the nearest words in the figure's clause."""
    clause = text.clauses[text.tokens[at].clause]
    before = text.tokens[max(clause.start, at - 4 * _NEIGHBOURS) : at]
    after = text.tokens[at + 1 : min(clause.end, at + 4 * _NEIGHBOURS)]
    sides = [
        [each.key for each in side if each.key and not each.figure] for side in (before, after)
    ]
    return {*sides[0][-_NEIGHBOURS:], *sides[1][:_NEIGHBOURS]}
