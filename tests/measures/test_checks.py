import pytest

from qa_pipeline.answering.engine import Reply, make_record
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import now
from qa_pipeline.measures.base import Case
from qa_pipeline.measures.checks import Checks, check_reply
from qa_pipeline.measures.f1 import exact_and_f1
from qa_pipeline.readers.base import Attempt, Failure, Request
from qa_pipeline.release.spec import Release, ReleaseSpec

PASSAGE = "The crossing takes 40–60 minutes. Captain O’Dell has none of the art of docking."
QUOTE = "The crossing takes 40–60 minutes."
ABSTENTION = "Not stated in the passage."
ALL = Checks(format=True, quote=True, reference=True, length=True)
NONE = Checks(format=False, quote=False, reference=False, length=False)


def item(*golds):
    return Item(id="q", passage=PASSAGE, question="How long?", answers=golds)


def reply(answer, quote=QUOTE):
    return f"Answer: {answer}\nQuote: {quote}"


def only_fails(*names):
    return ALL._replace(**dict.fromkeys(names, False))


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("40-60", "40–60"),
        ("About 40–60 minutes.", "40-60"),
        ("captain O'Dell", "O’Dell"),
        ("“docking”", "the docking"),
    ],
)
def test_reference_folds_dashes_and_quotes_on_both_sides(answer, gold):
    assert check_reply(item("other", gold), reply(answer)) == ALL


def test_folding_does_not_reach_the_official_scores():
    assert exact_and_f1("40-60", ("40–60",), "token") == (0, 0)


@pytest.mark.parametrize(
    ("answer", "gold"),
    [("40 to 60", "40–60"), ("a party", "art"), ("two days", "40–60"), ("anything", ".")],
)
def test_a_real_quote_under_a_wrong_answer_fails_only_reference(answer, gold):
    assert check_reply(item(gold), reply(answer)) == only_fails("reference")


def test_the_exact_abstention_passes_on_an_unanswerable_question():
    assert check_reply(item(), reply(ABSTENTION, "none")) == ALL


@pytest.mark.parametrize("words", ["The passage does not say.", "not stated in the passage"])
def test_declining_in_other_words_fails_reference(words):
    assert check_reply(item(), reply(words, "none")) == only_fails("reference", "quote")


def test_the_abstention_is_wrong_even_when_it_holds_a_gold_answer():
    assert check_reply(item("passage"), reply(ABSTENTION, "none")) == only_fails("reference")


@pytest.mark.parametrize("quote", ["none", f'"{QUOTE}"', QUOTE.replace("–", "-"), QUOTE.lower()])
def test_a_quote_must_be_the_passages_own_characters(quote):
    assert check_reply(item("40–60"), reply("40–60", quote)) == only_fails("quote")


@pytest.mark.parametrize(
    "text",
    [
        "Sure!\n" + reply("40–60"),
        reply("40–60") + "\nI hope that helps.",
        reply("40–60").replace("\n", "\n\n"),
        f"Quote: {QUOTE}\nAnswer: 40–60",
        f"```\n{reply('40–60')}\n```",
    ],
)
def test_other_lines_fail_only_format(text):
    assert check_reply(item("40–60"), text) == only_fails("format")


def test_windows_line_ends_and_a_final_newline_are_still_two_lines():
    assert check_reply(item("40–60"), reply("40–60").replace("\n", "\r\n") + "\r\n") == ALL


@pytest.mark.parametrize("text", ["", "40–60", "Answer:\nQuote:"])
def test_a_reply_without_the_two_parts_fails_everything(text):
    assert check_reply(item("40–60"), text) == NONE


def test_an_answer_may_have_25_words_but_not_26():
    assert check_reply(item("word"), reply("word " * 25)) == ALL
    assert check_reply(item("word"), reply("word " * 26)) == only_fails("length")


def test_text_without_spaces_is_matched_by_characters():
    assert check_reply(item("東京"), reply("首都は東京です"), unit="character") == ALL


def test_the_first_reply_counts_and_not_its_correction_or_a_lost_call():
    prompt = {"user": "{passage} {question}"}
    spec = ReleaseSpec(reader="generative", model="m", prompt=prompt, reply_format="answer_quote")
    lost = Attempt(failure=Failure(kind="transport", code="timeout", message="late"))
    good, bad = Attempt(text=reply("40–60")), Attempt(text="40–60")

    def checks(*attempts):
        replied = Reply(attempts=attempts, time=now())
        record = make_record(Release.of("r", spec), Request(PASSAGE, "?"), replied, latency_ms=None)
        return check_reply(item("40–60"), Case(item(), record, release=spec).first_reply)

    assert checks(lost, good) == ALL
    assert checks(bad, good) == checks(lost) == NONE
