import pytest

from qa_pipeline.grading.correctness import grade

SENTENCES = [
    "Nordlys was founded in 1998 by two engineers.",
    "The company makes sensors for fishing boats.",
    "The head office is in Oslo, beside the old harbour.",
    "Branches in Bergen and Bodø handle repairs.",
    "Staff get 25 days of paid leave a year.",
    "Dental care is covered after six months.",
]
PASSAGE = " ".join(SENTENCES)
OFFICE = "Where is the head office?"
BENEFITS = "Staff get 25 days of paid leave a year, and dental care is covered after six months."
QUESTIONS = [
    (OFFICE, "Oslo"),
    ("How much leave do staff get?", "25 days"),
    ("Is dental care covered?", "Yes"),
    ("What benefits are there?", BENEFITS),
]


@pytest.mark.parametrize(("question", "gold"), QUESTIONS)
@pytest.mark.parametrize(
    "pasted",
    [
        PASSAGE,
        f"Hello! Here is what I found:\n\n> {PASSAGE} [1]",
        PASSAGE.lower().replace(".", ""),
        "\n".join(f"- {each}" for each in reversed(SENTENCES)),
        " ".join(SENTENCES[1:]),
    ],
    ids=["whole", "quoted", "unpunctuated", "reordered", "most"],
)
def test_pasting_the_passage_earns_nothing(question, gold, pasted):
    assert not grade(question, pasted, [gold], passage=PASSAGE).correct


@pytest.mark.parametrize(("question", "gold"), QUESTIONS)
def test_a_pasted_passage_is_noticed_without_the_passage(question, gold):
    assert "pasted passage" in grade(question, PASSAGE, [gold]).reason


def test_pasting_earns_nothing_when_the_gold_answer_is_most_of_the_passage():
    gold = " ".join(SENTENCES[:4])
    assert (
        grade("What is Nordlys?", PASSAGE, [gold], passage=PASSAGE).reason == "pastes the passage"
    )


@pytest.mark.parametrize("quoted", [SENTENCES[2], " ".join(SENTENCES[2:4])])
def test_quoting_the_relevant_sentence_is_an_answer(quoted):
    assert grade(OFFICE, quoted, ["Oslo"], passage=PASSAGE).correct


def test_a_short_passage_may_be_the_answer():
    assert grade(OFFICE, SENTENCES[2], ["Oslo"], passage=SENTENCES[2]).correct
    both = " ".join(SENTENCES[4:])
    assert grade("What benefits are there?", both, [BENEFITS], passage=both).correct


def test_pasting_text_without_spaces_earns_nothing():
    passage = "公司成立于一九九八年。总部位于北京。公司在上海和广州设有分部。"
    assert not grade("总部在哪里？", passage, ["北京"], passage=passage).correct
    assert grade("总部在哪里？", "总部位于北京。", ["北京"], passage=passage).correct


@pytest.mark.parametrize(
    "answer",
    [
        "The head office is in Oslo. Visitors can come on weekdays. Parking is free for guests. "
        "Everyone must sign in at reception.",
        "What a good thing to ask about! Let me look that up for you. I checked our handbook. "
        "The head office is in Oslo. I would love to tell you more.",
    ],
)
@pytest.mark.parametrize("passage", ["", PASSAGE])
def test_a_chatty_answer_is_not_a_pasted_passage(answer, passage):
    assert grade(OFFICE, answer, ["Oslo"], passage=passage).correct


def test_sentences_that_follow_the_passage_in_their_own_words_are_not_pasted():
    answer = (
        "Its head office is in Oslo, close to the harbour. Nordlys began in 1998 by engineers. "
        "The firm makes sensors for boats. Its branches in Bergen and Bodø do the repairs."
    )
    assert grade(OFFICE, answer, ["Oslo"], passage=PASSAGE).correct
