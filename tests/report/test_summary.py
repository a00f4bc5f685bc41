import json
from pathlib import Path

from qa_pipeline.report.summary import summary


def test_the_summary_has_the_keys_that_scripts_rely_on(blocked):
    found = json.loads(json.dumps(summary(blocked), allow_nan=False))
    assert (found["verdict"], found["mode"], found["questions_used"]) == ("block", "imported", 60)
    assert found["golden_set"]["name"] == "towers"
    assert found["golden_set"]["version"] == blocked.evidence.golden_set.version
    rule = found["rules"][1]
    assert (rule["name"], rule["status"]) == ("abstention_recall", "block")
    assert rule["reason"].startswith("fell 83.3 points")


def test_the_paths_are_absolute_even_for_a_relative_folder(blocked, monkeypatch):
    monkeypatch.chdir(blocked.folder.parent)
    found = summary(type(blocked)(Path(blocked.id)))
    assert found["request_log"] == str(blocked.log("candidate").resolve())
    assert found["report"] == str(blocked.report.resolve())


def test_a_gate_without_a_baseline_has_the_same_keys_with_nulls(blocked, standalone):
    found = summary(standalone)
    assert found.keys() == summary(blocked).keys()
    assert found["baseline"] is found["baseline_log"] is found["metrics"]["baseline"] is None


def test_a_replay_is_labelled_with_its_model_and_hypothetical_prices(recorded, blocked):
    found = summary(recorded)
    assert (found["mode"], found["hypothetical_prices"]) == ("fixture", True)
    assert found["candidate"]["model"] == "google/flan-t5-base"
    assert not summary(blocked)["hypothetical_prices"]


def test_a_sequential_gate_gives_its_path(sequential):
    found = summary(sequential)
    assert found["policy"]["method"] == "sequential"
    assert [look["questions"] for look in found["path"] if look["measure"] == "f1"] == [15, 30]
