"""Whether an answer's figures are the gold answer's."""

from qa_pipeline.grading.exact import comparable
from qa_pipeline.grading.figures import Figure
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text

_NEIGHBOURS = 3


def gives(figure: Figure, wanted: Figure, answer: Text, question: Question) -> bool:
    """Whether `figure` is `wanted`, as precisely as the question asks."""
    if figure.gives(wanted):
        return not (wanted.unit and not figure.unit and _counts_something(figure, answer))
    if wanted.kind != "date" or not wanted.gives(figure):
        return False
    if figure.kind == "date":
        is_enough = figure.readings[0][2] is not None or question.asks != "date"
    else:
        is_enough = question.asks == "year" or (question.asks == "when" and question.in_the_past)
    # A vaguer date does not excuse a wrong one.
    return is_enough and not any(
        other.kind == "date"
        and (other.gives(figure) or other.readings[0][0] is None)
        and not (wanted.gives(other) or other.gives(wanted))
        for _, other in answer.figures
    )


def _counts_something(figure: Figure, answer: Text) -> bool:
    """Whether a noun follows the bare number, so that "25 tablets" is not 25 mg."""
    at = next(at for at, each in answer.figures if each is figure)
    return any(
        each.key and each.gap == " " and not each.figure for each in answer.tokens[at + 1 : at + 2]
    )


def changed_figure(gold: Text, answer: Text, question: Question) -> tuple[str, str] | None:
    """A figure of the answer that stands where `gold` has another, and that other."""
    if not gold.figures:
        return None
    stated = [
        (figure, _context(answer, at), _is_in(figure, gold), _is_in(figure, question.text))
        for at, figure in answer.figures
        if not answer.tokens[at].denied or gold.clauses[0].negative or _is_in(figure, gold)
    ]
    for at, wanted in gold.figures:
        context = _context(gold, at)
        # How well the surroundings fit, for the right figure and for the best wrong one.
        right, wrong = -1, (-1, "")
        for figure, own, in_gold, in_question in stated:
            fit = len(context & own)
            if figure.gives(wanted) or wanted.gives(figure):
                right = max(right, fit)
            elif _could_replace(figure, wanted) and not in_question:
                is_only_one = len(gold.figures) == 1 and comparable(figure, wanted)
                # One that is elsewhere in the gold answer is misplaced only on good evidence.
                fit -= in_gold
                if fit > 0 or is_only_one:
                    wrong = max(wrong, (fit, figure.text))
        if wrong[0] > right:
            return wrong[1], wanted.text
    return None


def _could_replace(figure: Figure, wanted: Figure) -> bool:
    # "One" and "first" are more often manner of speaking than figures.
    if figure.in_words and not figure.unit and (figure.kind == "ordinal" or figure.value == 1):
        return wanted.kind == figure.kind and wanted.in_words
    return comparable(figure, wanted) or figure.value == wanted.value != 0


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
