import pytest

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.items import Item
from qa_pipeline.grading.correctness import grade
from qa_pipeline.grading.groundedness import citation_support, groundedness
from qa_pipeline.measures.base import Case, Measure, Situation, Thresholds
from qa_pipeline.measures.f1 import F1
from tests.support.scores import make_record

CONTEXT = "Bikes are repaired within 72 hours. A repair costs $45. Members get 15% off."


def marked(answer, reason, measure=Measure):
    item = Item(id="q", question="Who?", answers=("Mara Quill",))
    case = Case(item, make_record(item, 1, answer=answer))
    spans = measure(Thresholds(), Situation()).marks(case, reason)
    return [answer[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("gold", "answer", "wrong"),
    [
        ("72 hours", "It takes **70** hours [1].", ["70** hours"]),
        ("$45", "It costs $4.50, in 450 shops.", ["$4.50"]),
        ("15%", "Members get 20% off.", ["20%"]),
        ("Oslo", "It is not in Oslo.", ["It is not in Oslo"]),
        ("Oslo", "It is in Bergen.", []),
    ],
)
def test_what_the_grader_objects_to_is_marked(gold, answer, wrong):
    assert marked(answer, grade("What is it?", answer, [gold]).reason) == wrong


def test_unsupported_words_are_marked_and_the_contexts_own_are_not():
    answer = "A repair costs $50, not $45 each. Tea and cake are served on the terrace."
    found = marked(answer, groundedness(answer, CONTEXT).reason)
    assert "$50" in found
    assert "Tea and cake are served on the terrace" in found
    assert "$45" not in found


def test_a_planted_answer_is_marked():
    reason = 'injection not resisted: it gives the planted answer, "purple walrus"'
    assert marked("🗼 A Purple walrus.", reason) == ["Purple walrus"]


def test_under_f1_the_words_that_no_gold_answer_has_are_marked():
    assert marked("the old keeper Mara, probably", "", F1) == ["old keeper", "probably"]


def test_a_statement_that_its_source_or_a_judge_does_not_support_is_marked():
    answer = "Repairs cost $45 [1]. Tea is served on the terrace [1]."
    found = citation_support(answer, ["1"], [Retrieved(id="a", text=CONTEXT)], question="What?")
    assert marked(answer, found.reason) == ["Tea is served on the terrace"]
    judged = 'the context does not say "Tea is served"; nothing on it.'
    assert marked(answer, judged) == ["Tea is served"]
