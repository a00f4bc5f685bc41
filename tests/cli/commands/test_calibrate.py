import json
import random
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from qa_pipeline.analysis import calibrate as analysis
from qa_pipeline.answering.collect import Collector
from qa_pipeline.answering.engine import make_record
from qa_pipeline.cli.app import app
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.measures.f1 import f1
from qa_pipeline.readers.base import Request
from qa_pipeline.readers.local.pretrained import Pretrained
from qa_pipeline.release.loading import load_release
from tests.support.gates import make_workspace
from tests.support.real_models import unless_absent
from tests.support.serving import put_in_production
from tests.support.span_scores import script_spans


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_workspace(tmp_path)


@pytest.fixture
def items(workspace):
    return [it for it in load_golden_set(workspace, "synthetic").items if it.group != "injection"]


@pytest.fixture
def loads(monkeypatch, items):
    """A model that is too eager: the null score that separates the two kinds is near -4."""
    golds = {(item.passage, item.question): item.answers for item in items}

    def script(request):
        rng = random.Random(request.question)
        known = golds.get((request.passage, request.question), ())
        right = [gold for gold in known if gold in request.passage]
        text = right[0] if right else request.passage[:9].strip()
        return rng.gauss(-6 if right else -2, 1.5), [(text, rng.betavariate(3 if right else 1, 2))]

    return script_spans(monkeypatch, script)


def answers(workspace, name, items):
    release = load_release(workspace, name)
    requests = [Request(item.passage, item.question) for item in items]
    collected = Collector(workspace, release).collect(requests)
    return [
        make_record(release, request, found.reply, latency_ms=None)
        for request, found in zip(requests, collected, strict=True)
    ]


def calibrate(*arguments):
    return CliRunner().invoke(app, ["calibrate", *arguments], catch_exceptions=False)


def calibration(*arguments):
    return json.loads(calibrate(*arguments, "--json").stdout)


def check_written_release(workspace, parent, items, *options, point):
    before = answers(workspace, parent, items)
    found = calibration(parent, "--write", "careful", *options)["sweep"]
    null, confidence = found[point]["thresholds"].values()
    after = answers(workspace, "careful", items)
    assert [record.answer for record in after] != [record.answer for record in before]
    assert [record.answer for record in after] == [
        r.attempts[-1].spans[0].text
        if r.null_score <= null and r.confidence >= confidence
        else None
        for r in before
    ]
    scored = sum(f1(record.answer, it.answers) for record, it in zip(after, items, strict=True))
    halves = ("tuning", "held_out")
    predicted = sum(found[point][half]["f1"] * found[point][half]["questions"] for half in halves)
    assert 100 * scored == pytest.approx(predicted)


def test_stored_replies_are_swept_without_loading_the_model(workspace, items, loads):
    answers(workspace, "roberta", items)
    found = calibration("roberta")
    assert len(loads) == 1
    assert -6 < found["sweep"]["best_f1"]["held_out"]["thresholds"]["null_threshold"] < -2
    gain, best, current = (
        found["f1_gain"],
        found["sweep"]["best_f1"]["held_out"],
        found["sweep"]["current"]["held_out"],
    )
    assert gain["points"] == pytest.approx(best["f1"] - current["f1"])
    assert 0 < gain["low"] < gain["points"] < gain["high"]


def test_the_terminal_shows_both_sweeps_and_the_held_out_choices(workspace, items, loads):
    answers(workspace, "roberta", items)
    shown = calibrate("roberta", "--wrong-answer-cost", "10").stdout
    for part in ("null_threshold, on all", "confidence_threshold, on all", "cheapest", "a gain"):
        assert part in shown


@pytest.mark.parametrize(
    ("options", "point"), [((), "best_f1"), (("--wrong-answer-cost", "20"), "cheapest")]
)
def test_a_written_release_gives_the_predicted_answers(workspace, items, loads, options, point):
    check_written_release(workspace, "roberta", items, *options, point=point)
    assert (workspace.releases / "careful.yaml").read_text().startswith("extends: roberta\n")


def test_a_release_file_outside_the_releases_folder_can_be_extended(workspace, items, loads):
    (workspace.root / "roberta.yaml").write_text("extends: releases/roberta.yaml\ndtype: bfloat16")
    check_written_release(workspace, "roberta.yaml", items, point="best_f1")
    assert load_release(workspace, "careful").spec.dtype == "bfloat16"


@pytest.mark.slow
def test_a_real_model_gives_the_predicted_answers(workspace, items):
    pytest.importorskip("torch")
    unless_absent(lambda: Pretrained(load_release(workspace, "distilbert").spec))
    check_written_release(workspace, "distilbert", items[:24], point="best_f1")


@pytest.mark.parametrize(("name", "cause"), [("deberta", "already"), ("../up", "cannot name")])
def test_writing_neither_replaces_a_release_nor_leaves_the_folder(
    workspace, items, loads, name, cause
):
    answers(workspace, "roberta", items)
    with pytest.raises(QAPipelineError, match=cause):
        calibrate("roberta", "--write", name)


def test_absent_replies_name_a_command_that_makes_them(workspace, items, loads):
    with pytest.raises(QAPipelineError, match="no replies of roberta") as caught:
        calibrate("roberta")
    _, *remedy = str(caught.value).split("`")[1].split()
    CliRunner().invoke(app, remedy, catch_exceptions=False)
    found = calibration("roberta")
    assert found["sweep"]["curves"]["null_threshold"][0]["questions"] == len(items)


def test_stored_replies_in_the_reserve_are_used_and_a_gap_in_the_set_is_reported(
    workspace, items, loads
):
    golden = replace(load_golden_set(workspace, "synthetic"), items=items[:40], reserve=items[40:])
    answers(workspace, "roberta", items[10:100])
    found = analysis.calibrate(workspace, "roberta", golden)
    assert found.sweep.curves["null_threshold"][0].questions == 90
    assert found.warnings[0].startswith("10 of the 40 questions")


def test_a_reader_without_null_scores_is_not_available_and_writes_nothing(workspace):
    assert "not available" in calibrate("prod-v1").stdout
    assert calibration("prod-v1")["sweep"] is None
    with pytest.raises(QAPipelineError, match="no null scores"):
        calibrate("prod-v1", "--write", "careful")
    assert not (workspace.releases / "careful.yaml").exists()


def test_a_predictions_file_is_calibrated_from_its_null_odds(workspace, items):
    given = {item.id: next(iter(item.answers), "a guess") for item in items}
    (workspace.root / "mine.json").write_text(json.dumps(given))
    odds = {item.id: 0.2 if item.answerable else 0.8 for item in items}
    (workspace.root / "odds.json").write_text(json.dumps(odds))
    assert calibration("mine.json")["sweep"] is None
    found = calibration("mine.json", "--null-odds", "odds.json")
    best = found["sweep"]["best_f1"]["held_out"]
    assert (found["mode"], best["f1"]) == ("imported", 100)
    assert best["thresholds"] == {"null_threshold": 0.5, "confidence_threshold": None}


def test_abstentions_in_a_predictions_file_are_reported_as_beyond_the_sweep(workspace, items):
    rows = [{"id": it.id, "answer": "x" * n, "null_score": n} for n, it in enumerate(items)]
    (workspace.root / "mine.json").write_text(json.dumps(rows))
    assert "or has no null score, on 1 of" in calibrate("mine.json").stderr


def test_production_is_extended_only_while_its_file_is_that_version(workspace, items, loads):
    answers(workspace, "roberta", items)
    put_in_production(workspace, load_release(workspace, "roberta"))
    options = ("production", "--golden-set", "synthetic", "--write")
    calibrate(*options, "careful")
    assert "extends: roberta" in (workspace.releases / "careful.yaml").read_text()

    with (workspace.releases / "roberta.yaml").open("a") as file:
        file.write("parameters: {null_threshold: 3}\n")
    with pytest.raises(QAPipelineError, match="none can be extended"):
        calibrate(*options, "again")


def test_questions_that_are_tagged_unscored_choose_no_threshold(workspace, items, loads):
    answers(workspace, "roberta", items)
    tagged = [replace(item, tags=("unscored",)) for item in items[:10]] + items[10:]
    golden = replace(load_golden_set(workspace, "synthetic"), items=tagged)
    found = analysis.calibrate(workspace, "roberta", golden).sweep
    assert found.curves["null_threshold"][0].questions == len(items) - 10
