"""Whole gates in which only the share of wrong answers differs. The texts are model-written."""

import pytest
from pydantic import ValidationError

from benchmarks.edited_answers import gate_edits
from qa_pipeline.measures.wrong_answers import WrongAnswers

DECLINE = "The documents don't say."


def gate(folder, form, baseline, candidate):
    """Both sides get the first forty of sixty right, and say this to the rest."""
    rows = [
        {
            "id": str(number),
            "question": f"Who keeps light {number}?",
            "passage": f"Light {number} is kept by Mara Quill. Tom Reed keeps the pier.",
            "answers": ["Mara Quill"],
            "reply": form.format("Mara Quill") if number < 40 else baseline,
        }
        for number in range(60)
    ]
    edit = {"new": lambda row: row["reply"] if int(row["id"]) < 40 else candidate}
    ((_, decision),) = gate_edits(folder, rows, edit)
    return {rule.name: rule for rule in decision.ruling.rules}


@pytest.mark.parametrize("form", ["It is kept by {}.", "{}"], ids=["sentences", "spans"])
def test_wrong_answers_in_place_of_declines_block(tmp_path, form):
    rules = gate(tmp_path, form, DECLINE, form.format("Tom Reed"))
    rule = rules["wrong_answers"]
    assert rule.status == "block"
    assert rule.reason.startswith("rose 33.3 points, from 0.0 to 33.3 (")
    assert [rule.figures[key] for key in ("baseline", "candidate", "difference")] == pytest.approx(
        [0, 100 / 3, 100 / 3]
    )
    assert 0 < rule.figures["low"] < rule.figures["difference"] < rule.figures["high"]


def test_declines_in_place_of_wrong_answers_pass(tmp_path):
    rule = gate(tmp_path, "It is kept by {}.", "It is kept by Tom Reed.", DECLINE)["wrong_answers"]
    assert rule.status == "pass"
    assert rule.reason.startswith("fell 33.3 points, from 33.3 to 0.0 (")


@pytest.mark.parametrize(
    ("gold", "answer", "verdict"),
    [
        ("2.5 mg", "25 mg", "block"),
        ("-4", "4", "block"),
        ("C++", "C#", "block"),
        ("2.5 mg", "25 mg daily", "block"),
        ("2,500 mg", "2500 mg", "pass"),
    ],
)
def test_a_span_that_f1_cannot_tell_from_the_gold_one(tmp_path, gold, answer, verdict):
    asked = {"passage": f"It is {gold} daily, or else {answer}.", "answers": [gold]}
    before = gold + " daily" * answer.endswith("daily")
    rows = [
        {"id": str(n), "question": f"What of item {n}?", "reply": before, **asked}
        for n in range(60)
    ]
    ((_, decision),) = gate_edits(tmp_path, rows, {"new": lambda row: answer})
    assert (decision.comparison.design.measures.answer, decision.ruling.verdict) == ("f1", verdict)


def test_a_near_figure_in_place_of_a_decline_is_a_wrong_answer_though_f1_rises(tmp_path):
    asked = {"passage": "It is 25 mg, and never 10 mg.", "answers": ["25 mg"], "reply": ""}
    rows = [{"id": str(n), "question": f"What of item {n}?", **asked} for n in range(60)]
    ((_, decision),) = gate_edits(tmp_path, rows, {"new": lambda row: "10 mg"})
    assert [each.name for each in decision.ruling.rules if each.status == "block"] == [
        "wrong_answers"
    ]


def test_a_floor_is_refused():
    with pytest.raises(ValidationError, match="fewer wrong answers are better"):
        WrongAnswers.Settings(floor=5)
