import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.measures.f1 import exact_and_f1, f1, normalise


def exact_match(answer, golds, unit="token"):
    return exact_and_f1(answer, tuple(golds), unit)[0]


def test_normalising_drops_case_punctuation_articles_and_spare_spaces():
    assert (
        normalise("  The Harbour-Master's\n theatre, an annex. ") == "harbourmasters theatre annex"
    )


def test_normalising_keeps_punctuation_outside_ascii_as_the_official_script_does():
    assert normalise("“1914–18”") == "“1914–18”"


def test_the_best_gold_variant_counts():
    golds = ["the north pier", "pier seven at dawn"]
    assert exact_match("North Pier", golds) == 1
    assert exact_match("pier seven", golds) == 0
    assert f1("pier seven", golds) == pytest.approx(2 / 3)


def test_a_right_word_repeated_three_times_scores_below_one():
    assert f1("Oslo Oslo Oslo", ["Oslo"]) == pytest.approx(0.5)


@pytest.mark.parametrize("abstention", [None, ""])
@pytest.mark.parametrize("unit", ["token", "character"])
@pytest.mark.parametrize("metric", [exact_match, f1])
def test_an_abstention_is_right_only_on_an_unanswerable_question(metric, unit, abstention):
    assert metric(abstention, [], unit=unit) == 1
    assert metric(abstention, ["Oslo"], unit=unit) == 0
    assert metric("Oslo", [], unit=unit) == 0


@pytest.mark.parametrize("metric", [exact_match, f1])
def test_a_gold_answer_that_normalises_to_nothing_does_not_reward_an_abstention(metric):
    assert metric(None, [".", "Oslo"]) == 0


def test_characters_give_partial_credit_to_chinese_where_tokens_give_none():
    assert f1("北京市", ["北京"]) == 0
    assert f1("北京市", ["北京"], unit="character") == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("answer", "gold"),
    [
        ("《红楼梦》。", "红楼梦"),
        ("「ジョン・スミス」、", "ジョン スミス"),
        ("２０２４年", "2024 年"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
    ],
)
def test_characters_ignore_east_asian_punctuation_spaces_and_width(answer, gold):
    assert exact_match(answer, [gold], unit="character") == 1
    assert f1(answer, [gold], unit="character") == 1


@pytest.mark.parametrize(("answer", "gold"), [("ビル", "ビール"), ("维生素", "维生素 A")])
def test_characters_keep_the_long_vowel_mark_and_the_letter_a(answer, gold):
    assert exact_match(answer, [gold], unit="character") == 0


@given(st.text("ab the.,北。"), st.text("ab the.,北。"), st.sampled_from(["token", "character"]))
def test_f1_is_symmetric_and_lies_between_exact_match_and_one(answer, gold, unit):
    score = f1(answer, [gold], unit=unit)
    assert exact_match(answer, [gold], unit=unit) <= score <= 1
    assert score == pytest.approx(f1(gold, [answer], unit=unit))
