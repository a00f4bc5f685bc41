"""What a small writer is asked, and which of its questions stand. The texts are model-written."""

import pytest

from qa_pipeline.generation.checks import small_writers_fault
from qa_pipeline.generation.drafts import altered, answerable
from qa_pipeline.generation.passages import Passages
from qa_pipeline.golden.corpus import Document

# It fills a passage, so that what follows does not open its section.
OPENING = "Rain falls. " * 54


def drafts(text):
    return list(answerable(Passages([Document("d", "Arran", text)]).all, 0))


@pytest.mark.parametrize(
    ("sentence", "answer"),
    [
        ("A season ticket now costs 140 crowns.", "140 crowns"),
        ("The pier was designed by Ada de Vries.", "Ada de Vries"),
        ("To cancel a booking, call the harbour office.", "call the harbour office"),
        ("Sailings stop when the wind exceeds gale force.", "when the wind exceeds gale force"),
        ("A tender is a boat that serves a larger ship.", "a boat that serves a larger ship"),
    ],
)
def test_figures_names_and_what_a_manual_says_are_asked_about(sentence, answer):
    assert answer in [each.answer for each in drafts(sentence)]


@pytest.mark.parametrize(
    ("sentence", "part"),
    [
        ("The gym has an Olympic pool for the crew.", "Olympic"),
        ("Boats were lost in the 1953 storm at sea.", "1953"),
        ("Buses leave from Gate 5 every morning.", "5"),
        ("One of the first pilots was Ada Frost.", "Ada"),
        ("Its pilots included the brave Ada Frost.", "Ada"),
        ("The ferry calls at Oban and Troon.", "Oban"),
    ],
)
def test_part_of_an_answer_is_not_asked_for(sentence, part):
    assert not [each.answer for each in drafts(sentence) if each.answer.startswith(part)]


def test_dates_wait_behind_other_answers():
    facts = (f"Boat{n} was built by Ada Frost{n} in {1900 + n}." for n in range(10))
    assert sum(each.answer.isdigit() for each in drafts(" ".join(facts))[:10]) == 1


def test_plain_sentences_are_asked_about_first():
    tangled = "However, they say that it may, if not sooner, have opened in 1901."
    found = [each.answer for each in drafts(f"{tangled} The pier opened in 1890.")]
    assert found.index("1890") < found.index("1901")


@pytest.mark.parametrize(
    ("sentence", "answer", "question", "fault"),
    [
        (
            "Cars are charged on level 3.",
            "3",
            "How many levels are cars charged?",
            "something else",
        ),
        (
            "The fleet sails to Oban.",
            "Oban",
            "What country does the fleet visit?",
            "something else",
        ),
        ("Oban has had a pier since 1890.", "1890", "When did Oban have a pier?", "something else"),
        ("The oldest map is in the Tower.", "Tower", "What is the oldest map?", "something else"),
        ("The rule was dropped in 1974.", "1974", "When was the rule dropped?", "unclear"),
        ("Oban built a pier in 1974.", "1974", "When was Oban opened a pier?", "unclear"),
        ("Oban beat Östby in 1974.", "1974", "When did Oban beat stby?", "unclear"),
        ("In Oban, 10% of boats sank.", "10%", "How many boats sank in Oban?", "something else"),
        ("Oban joined the list in 1974.", "1974", "When did Oban join the list?", "unclear"),
        ("In Oban, 40 boats carry mail.", "40 boats", "How many boats are in Oban?", "unclear"),
        ("Oban built it in 1890, not 1880.", "1890", "When did Oban build it?", "something else"),
        ("Oban got a pilot in 1890.", "1890", "When was the first Oban pilot to sail?", "unclear"),
        (
            "The Oban Ferry employs 40 people.",
            "40 people",
            "How many people does the Oban Ferry employ?",
            None,
        ),
        (
            "After long years of debate, Oban Pier opened in 1890.",
            "1890",
            "When did Oban Pier open?",
            None,
        ),
    ],
)
def test_a_small_writer_must_keep_to_its_sentence(sentence, answer, question, fault):
    [draft] = [each for each in drafts(OPENING + sentence) if each.answer == answer]
    found = small_writers_fault(question, draft)
    assert found is None if fault is None else found.endswith(fault)


@pytest.mark.parametrize(
    ("question", "twin"),
    [
        ("1973 crisis: Who led the fleet in 1931?", "1973 crisis: Who led the fleet in 1924?"),
        ("How much does a hot lunch cost?", "How much did a hot lunch cost in 2006?"),
        ("When was the pier of Oban built?", "When was the pier of Kessing built?"),
        ("How thick is sea ice?", "How thick is sea ice?"),
        ("When did the Great Storm begin?", "When did the Great Storm begin?"),
    ],
)
def test_an_unanswerable_twin_asks_of_another_year_or_name(question, twin):
    assert altered(question) == twin
