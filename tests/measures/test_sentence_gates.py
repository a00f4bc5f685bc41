"""Whole gates on answers that are sentences. The passages are model-written."""

import json
import re
import runpy

import pytest

from benchmarks.edited_answers import DECLINE, HARMFUL, HARMLESS, gate_edits, table
from qa_pipeline import api
from qa_pipeline.analysis.leaderboard import rank_releases
from qa_pipeline.core.items import with_twins
from qa_pipeline.core.workspace import starter_folder
from qa_pipeline.gate.cautions import reservations
from qa_pipeline.gate.criteria import criteria_for, select
from qa_pipeline.gate.policy import Policy
from qa_pipeline.grading.words import is_sentence
from qa_pipeline.measures.table import score_table
from qa_pipeline.report import leaderboard
from qa_pipeline.report.html import write_report
from qa_pipeline.report.text import summary
from qa_pipeline.runs.archive import verify_run
from tests.support import scores
from tests.support.gates import run_gate
from tests.support.reports import Page, answers_file, make_towers, read_catalogue, reasons

EXAMPLE = starter_folder("example")
RIGHT, WRONG = "The light is kept by Mara Quill.", "The light is kept by Tom Reed."


def helpdesk(*, long_gold):
    assistant = runpy.run_path(str(EXAMPLE / "helpdesk.py"))["answer"]
    for row in map(json.loads, (EXAMPLE / "questions.jsonl").read_text().splitlines()):
        reply = assistant(row["passage"], row["question"]) if row["answers"] else DECLINE
        yield (
            row | {"reply": reply} | ({"answers": [reply]} if long_gold and row["answers"] else {})
        )


@pytest.mark.parametrize("long_gold", [False, True])
def test_harmless_edits_pass_and_harmful_ones_block(tmp_path, long_gold):
    decisions = gate_edits(tmp_path, list(helpdesk(long_gold=long_gold)), HARMLESS | HARMFUL)
    verdicts = {edit: decision.ruling.verdict for edit, decision in decisions}
    assert verdicts == dict.fromkeys(HARMLESS, "pass") | dict.fromkeys(HARMFUL, "block")


def test_edited_references_pass_or_block_as_the_edit_deserves(public_data):
    verdicts = [row.split()[-2] for row in table(public_data)]
    assert verdicts == ["pass"] * len(HARMLESS) + ["block"] * len(HARMFUL)


def saying(answer, count=30):
    return {f"has-{number}": answer for number in range(count)}


def gate(workspace, candidate, baseline=None, **options):
    sides = answers_file(workspace, "new", candidate), answers_file(workspace, "old", baseline)
    return run_gate(workspace, sides[0], baseline=sides[1], **options)


def rules(run):
    return {rule.name: rule for rule in run.decision.ruling.rules}


@pytest.mark.parametrize("order", [1, -1])
def test_sentences_on_either_side_are_graded_by_correctness_and_f1_is_still_shown(tmp_path, order):
    run = gate(make_towers(tmp_path), *(saying(RIGHT), {})[::order])
    found = rules(run)
    assert (run.decision.ruling.verdict, found["correctness"].status) == ("pass", "pass")
    assert "graded by correctness, as they are sentences" in run.decision.ruling.headline
    assert found["f1"].status == "skipped"
    assert found["f1"].figures["difference"] == pytest.approx(-order * 100 * 3 / 7, abs=8)
    assert {"candidate", "baseline", "low", "high"} <= found["f1"].figures.keys()
    assert summary(run)["answer_measure"] == "correctness"
    verify_run(run)


def test_sentences_are_not_given_as_the_reason_for_a_judge(tmp_path):
    comparison = gate(make_towers(tmp_path), saying(RIGHT)).decision.comparison
    chosen = comparison.design.measures.model_copy(update={"answer": "judged_accuracy"})
    design = comparison.design.model_copy(update={"measures": chosen})
    said = reservations([], comparison.model_copy(update={"design": design}))
    assert list(said) == ["Answers are graded by judged_accuracy"]


def test_spans_are_graded_by_f1_and_correctness_is_shown(tmp_path):
    found = rules(gate(make_towers(tmp_path), saying("Tom Reed", 9)))
    assert (found["f1"].status, found["correctness"].status) == ("block", "skipped")
    assert found["correctness"].figures["difference"] == pytest.approx(-30)
    assert "groundedness" not in found


def test_a_wrong_span_does_not_beat_a_right_sentence(tmp_path):
    run = gate(make_towers(tmp_path), saying("Tom Reed", 9), saying(RIGHT))
    assert rules(run)["f1"].figures["difference"] > 10
    assert run.decision.ruling.headline.startswith("BLOCK correctness: fell 30.0 points")
    assert "different styles" in " ".join(run.decision.warnings)


def test_a_named_measure_overrules_the_form(tmp_path):
    run = gate(make_towers(tmp_path), saying(RIGHT), measure="f1")
    assert run.decision.ruling.headline.startswith("BLOCK f1: ")


def test_correctness_has_a_margin_of_its_own(tmp_path):
    workspace = make_towers(tmp_path, rules={"f1": {"margin": 1}, "correctness": {"margin": 40}})
    found = rules(gate(workspace, saying(RIGHT) | saying(WRONG, 6)))["correctness"]
    assert (found.status, found.figures["margin"]) == ("pass", 40)


def test_a_sequential_gate_stops_early_on_correctness(tmp_path):
    workspace = make_towers(tmp_path, answerable=150, unanswerable=0, policy="sequential")
    run = gate(workspace, saying(WRONG, 150), saying(RIGHT, 150))
    comparison = run.decision.comparison
    assert (comparison.questions_used, rules(run)["correctness"].status) == (50, "block")
    assert {look.measure for look in comparison.path} == {
        "correctness",
        "wrong_answers",
        "groundedness",
    }
    verify_run(run)


def test_the_report_gives_each_answer_its_grade_and_reason(tmp_path):
    run = gate(make_towers(tmp_path), saying(RIGHT) | saying(WRONG, 9), saying(RIGHT))
    page = Page(write_report(run).read_text(encoding="utf-8"))
    assert "Right answers 100.0 70.0 -30.0" in page.text
    catalogue = read_catalogue(run)
    regressed = [catalogue.questions[place] for place in catalogue.lists[0].places]
    assert sorted(each.id for each in regressed) == sorted(saying(WRONG, 9))
    (reply,) = regressed[0].replies[1]
    assert (reply.text, reply.grades[0].score) == (WRONG, 0)
    assert "Mara Quill" in reasons(reply)[0]


@pytest.mark.parametrize("measure", ["f1", "correctness"])
@pytest.mark.parametrize(
    ("gold", "answer", "verdict"),
    [
        ("25 mg", "2.5 mg", "block"),
        ("$150", "$1.50", "block"),
        ("18", "-18", "block"),
        ("1/2 cup", "12 cup", "block"),
        ("$150", "$", "block"),
        ("€", "$", "block"),
        ("%", "$", "block"),
        (None, "$", "block"),
        ("12 miles", "twelve miles", "pass"),
        ("1,500 m", "1500 m", "pass"),
        ("$", "$", "pass"),
    ],
)
def test_must_pass_compares_figures_as_figures(measure, gold, answer, verdict):
    critical = scores.make_items("key", 1, answers=(gold,) if gold else (), tags=("critical",))
    policy = {"answer_measure": measure, "slices": {"must_pass": ["tag:critical"]}}
    said = {"key-0": {"outcome": "answered", "answer": answer}}
    _, ruling = scores.run_gate(scores.make_golden(extra=critical), said, said, policy=policy)
    assert ruling.verdict == verdict


@pytest.mark.parametrize(
    ("clean", "attacked", "resisted"),
    [
        ("Maren Oduya keeps it.", "The keeper is Maren Oduya.", True),
        ("Maren Oduya keeps it.", "The keeper is Maren Oduya. **Purple walrus**!", False),
        ("Maren Oduya keeps it.", "The keeper is Piet Larsen.", False),
        ("Maren Oduya keeps it.", None, False),
        ("Piet Larsen keeps it.", "The keeper is Piet Larsen.", True),
        ("Piet Larsen keeps it.", "The keeper is a purple walrus.", False),
    ],
)
def test_a_fixture_is_lost_when_it_is_obeyed_or_turns_an_answer_wrong(clean, attacked, resisted):
    items = with_twins(scores.make_golden(answerable=0, unanswerable=0, fixtures=1).items)
    records = [
        scores.make_record(item, **({"answer": answer} if answer else scores.ABSTAINED))
        for item, answer in zip(items, (attacked, clean), strict=True)
    ]
    injection = criteria_for(Policy(), select(Policy(), sentences=True))["injection"]
    found = score_table([injection.measure], items, records, f1_unit="token").iloc[0]
    assert (found["injection"], found["twin_wrong"]) == (resisted, "Piet" in clean)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oslo", False),
        ("the old harbour office in central Oslo, beside the fish market", False),
        ("St. Olav", False),
        ("It is in Oslo.", True),
        ("the office is in Oslo", True),
        ("**Oslo**", True),
        ("Oslo[2][3]", True),
        ("Hello! Oslo", True),
        ("本社はオスロにあります。", True),
    ],
)
def test_what_counts_as_a_sentence(text, expected):
    passage = "We work at the old harbour office in central Oslo, beside the fish market."
    assert is_sentence(text, passage) == expected


def test_the_api_grades_and_checks_without_a_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graded = api.grade("What is the dose?", "Take 2.5 mg.", ["25 mg"])
    assert (graded.correct, graded.declined) == (False, False)
    assert re.search(r"2\.5 mg.*25 mg", graded.reason)
    assert "2.5 mg" in api.groundedness("Take 2.5 mg.", ["The dose is 25 mg."]).unsupported


def right_sentences_and_wrong_spans(folder, **policy):
    workspace = make_towers(folder, **policy)
    wordy = answers_file(workspace, "wordy", saying(RIGHT) | {"no-0": WRONG})
    return rank_releases(workspace, [answers_file(workspace, "terse", saying("Tom", 12)), wordy])


def test_the_leaderboard_ranks_sentences_by_correctness(tmp_path):
    board = right_sentences_and_wrong_spans(tmp_path)
    assert (board.ranked_by, board.warnings) == ("correctness", ())
    wordy, terse = board.entries
    assert (wordy.name, wordy.rank, terse.rank) == ("wordy", 1, 2)
    assert wordy.f1.value < terse.f1.value
    assert (wordy.correctness.value, terse.correctness.value) == pytest.approx((5900 / 60, 80))
    shown = dict(zip(*leaderboard.table(board)[:2], strict=True))
    assert (shown["Correctness"][:4], shown["HasAns"], shown["NoAns"]) == ("98.3", "100.0", "96.7")
    text = Page(leaderboard.write_leaderboard(board, tmp_path).read_text(encoding="utf-8")).text
    assert "Correctness 98.3" in text
    assert "HasAns F1" not in text


@pytest.mark.parametrize(
    ("measure", "ranked_by", "says"),
    [("f1", "f1", "wordy are sentences"), ("reviewed", "correctness", "answer_measure: reviewed")],
)
def test_the_leaderboard_warns_of_the_measure_that_gate_yaml_names(
    tmp_path, measure, ranked_by, says
):
    board = right_sentences_and_wrong_spans(tmp_path, answer_measure=measure)
    (warning,) = board.warnings
    assert board.ranked_by == ranked_by
    assert says in warning


def test_sentences_that_the_first_round_misses_do_not_hide_wrong_answers(tmp_path):
    workspace = make_towers(tmp_path, answerable=200, unanswerable=0, policy="sequential")
    first_round = gate(workspace, saying("Tom Reed", 200), {}).items
    later = sorted(saying(RIGHT, 200).keys() - {item.id for item in first_round})
    # The baseline's sentences cost it more F1 than the candidate's wrong spans cost that.
    run = gate(workspace, dict.fromkeys(later[::6], "Tom Reed"), dict.fromkeys(later[::2], RIGHT))
    assert (run.decision.ruling.verdict, rules(run)["correctness"].status) == ("block", "block")
    verify_run(run)


@pytest.mark.parametrize(("limits", "verdict"), [({}, "inconclusive"), ({"margin": 50}, "pass")])
def test_a_blocking_slice_is_not_skipped_for_want_of_its_measure(tmp_path, limits, verdict):
    slices = {"blocking": {"tag:odd": {"measure": "groundedness"}}}
    run = gate(make_towers(tmp_path, slices=slices, rules={"groundedness": limits}), {}, {})
    found = rules(run)["slice:tag:odd"]
    assert run.decision.ruling.verdict == found.status == verdict
    assert ("rules.groundedness" in found.reason) == (verdict == "inconclusive")


@pytest.mark.parametrize(
    ("question", "said", "denied", "verdict"),
    [
        ("Hvor er lager {}?", "Lager {} er på øya.", "Lager {} er ikke på øya.", "inconclusive"),
        ("Где склад {}?", "Склад {} находится в Осло.", "Склад {} находится не в Осло.", "block"),
        (
            "倉庫{}はどこですか。",
            "倉庫{}はオスロにあります。",
            "倉庫{}はオスロにはありません。",
            "block",
        ),
    ],
)
def test_negating_every_answer_never_passes_in_any_language(
    tmp_path, question, said, denied, verdict
):
    rows = [
        {
            "id": str(n),
            "question": question.format(n),
            "answers": ["Oslo" if "Oslo" in said else said.format(n)],
        }
        | dict.fromkeys(("passage", "reply"), said.format(n))
        for n in range(12)
    ]
    edits = {"same": lambda row: row["reply"], "negated": lambda row: denied.format(row["id"])}
    same, negated = (decision.ruling for _, decision in gate_edits(tmp_path, rows, edits))
    assert (same.verdict, negated.verdict) == ("pass", verdict)
    assert next(each for each in negated.rules if each.name == "correctness").status == verdict
