"""The passages and answers here are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.grading.groundedness import groundedness

HANDBOOK = """Employees at Varn Ferries receive 25 days of paid leave a year. Leave must be \
requested at least two weeks before it starts, and a manager approves each request. Unused days \
expire on 31 March 2027. Dental care is covered after six months of service. Cosmetic surgery is \
not covered. Staff may buy a season ticket for $1,450, which includes bicycles. The head office \
is in Oslo, and the repair yard is in Bergen. Smoking is prohibited on every vessel. The longest \
route is 120 miles. Questions about pay go to Ingrid Solheim in the United Kingdom office."""
LONG = (
    "Employees receive 25 days of paid leave a year. Leave must be requested two weeks before it "
    "starts. A manager approves each request. Unused days expire on 31 March 2027. Dental care is "
    "covered after six months. Cosmetic surgery is not covered. Staff may buy a season ticket for "
    "$1,450. The head office is in Oslo. The repair yard is in Bergen."
)


@pytest.mark.parametrize(
    "answer",
    [
        LONG,
        "Oslo",
        "Yes.",
        "Hello! Thanks for asking. The head office is in **Oslo** [1]. I hope this helps!",
        "According to the provided documents, dental care is covered [handbook.pdf#page=12].",
        "Here are the key points:\n\n1. **Leave:** 25 days a year\n2. **Dental care:** covered",
        "Note: 1. Dental care is covered. 2. Smoking is prohibited. 3. Unused days expire.",
        "Workers get twenty-five days of paid vacation annually.",
        "You need to ask for leave 14 days ahead, and your supervisor has to approve it.",
        "A season ticket costs 1450 dollars, and you can bring your bike.",
        "A season ticket is about $1,500.",
        "Days that you have not used expire on March 31, 2027.",
        "No, smoking is not allowed on any ship.",
        "No. The plan doesn't cover cosmetic surgery.",
        "No, cosmetic surgery is not covered.",
        "Check whether cosmetic surgery is covered.",
        "Cosmetic surgery is excluded.",
        "The head office is in Oslo, not in Bergen.",
        "The longest route is 120 miles (193 km).",
        "Ask Ingrid Solheim, in the UK office, about pay.",
        "The head office is in Oslo. The documents don't say who cleans it.",
    ],
)
def test_length_paraphrase_and_politeness_cost_almost_nothing(answer):
    support = groundedness(answer, [HANDBOOK])
    assert support.unsupported == ()
    assert support.score > 0.93


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ("Employees receive 32 days of paid leave a year.", "32 days"),
        ("Employees receive 25 weeks of paid leave a year.", "25 weeks"),
        ("Employees receive 120 days of paid leave a year.", "120 days"),
        ("Dental care is covered after nine months.", "nine months"),
        ("A season ticket is $14.50.", "$14.50"),
        ("Unused days expire on 30 March 2027.", "30 March 2027"),
        ("Questions about pay go to Marta Lund.", "Marta Lund"),
        ("The head office is in Stockholm.", "Stockholm"),
        ("Stockholm", None),
        ("Dental care is not covered.", None),
        ("Dental care isn't covered after six months of service.", None),
        ("It is false that a manager approves each request.", None),
        ("Employees do not receive 25 days of paid leave.", None),
        ("Cosmetic surgery is covered.", None),
        ("Smoking is allowed on every vessel.", None),
        ("Smoking is not prohibited on every vessel.", None),
        ("Dental care is covered before six months of service.", None),
        ("I couldn't find that, but it is probably 42.", "42"),
    ],
)
def test_what_the_context_lacks_or_contradicts_is_named(answer, named):
    support = groundedness(answer, [HANDBOOK])
    assert (named or answer) in support.unsupported
    assert support.score < 0.85


@pytest.mark.parametrize(
    "invented",
    [
        "Parents also get a free gym membership.",
        "The scheme was praised by independent reviewers.",
        "Overtime is paid at double the usual rate.",
    ],
)
@pytest.mark.parametrize("answer", ["The head office is in Oslo.", LONG])
def test_one_invented_sentence_shows_however_long_the_answer_is(answer, invented):
    support = groundedness(f"{answer} {invented}", [HANDBOOK])
    assert support.unsupported == (invented,)
    assert support.score < 0.87


def test_the_reason_sets_the_answers_figure_beside_the_contexts():
    support = groundedness("Employees receive 32 days of leave.", HANDBOOK)
    assert support.reason == "says 32 days; the context says 25 days"


def test_the_words_of_the_question_count_neither_way():
    question = "As a deckhand on the Nordlys since 2019, how much leave do I get?"
    answer = "As a deckhand on the Nordlys since 2019, you get 25 days of leave."
    assert groundedness(answer, HANDBOOK, question=question).unsupported == ()
    assert set(groundedness(answer, HANDBOOK).unsupported) >= {"Nordlys", "2019"}


def test_agreeing_with_a_wrong_figure_in_the_question_is_unsupported():
    answer, question = "Yes, you receive 40 days of paid leave.", "Do I get 40 days of leave?"
    assert groundedness(answer, HANDBOOK, question=question).unsupported == ("40 days",)


def test_contexts_may_be_one_string_or_several():
    assert groundedness(LONG, HANDBOOK).score == groundedness(LONG, HANDBOOK.split(". ")).score == 1


def test_an_empty_answer_and_an_answer_with_no_context_score_nothing():
    assert groundedness(" ", HANDBOOK).score == groundedness(LONG, []).score == 0


def test_a_decline_scores_less_the_more_the_context_has_of_its_topic():
    decline = "Sorry, I don't know."
    assert groundedness(decline, HANDBOOK, question="Is dental care covered?").score == 0.5
    assert groundedness(decline, HANDBOOK, question="Are kayaks and dogs welcome?").score == 0.75
    assert groundedness(decline, []).score == 1
    assert groundedness(decline, HANDBOOK).unsupported == ()


def test_figures_and_new_words_are_found_in_other_languages():
    passage = "本社は大阪にあります。休暇は年に25日です。"
    assert groundedness("休暇は年に25日です。", passage).score == 1
    assert "32" in groundedness("休暇は年に32日です。", passage).unsupported


PIECES = st.sampled_from([*HANDBOOK.split(), "not", "n't", "1.", "2.", "0", "\n", "-", "İ", "[1]"])


@given(st.lists(PIECES | st.text(max_size=3)).map(" ".join), st.lists(PIECES).map(" ".join))
def test_any_text_gets_a_score_from_0_to_1_and_a_reason(answer, context):
    support = groundedness(answer, context)
    assert 0 <= support.score <= 1
    assert support.reason
