import json
import shutil
from datetime import timedelta

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import now
from qa_pipeline.release.history import MAX_QUESTIONS, pack, read_history, unpack
from qa_pipeline.report.view import opening
from qa_pipeline.runs.archive import verify_run
from qa_pipeline.shipping.agenda import Agenda
from qa_pipeline.shipping.promotion import roll_back
from tests.shipping.test_forks import as_first_written, merge
from tests.support.depot import Depot
from tests.support.shipping import verdict

FORCE = {"force": True, "reason": "it costs a tenth as much"}


@pytest.fixture
def depot(tmp_path, monkeypatch):
    """Each locker is a point. A fall of 3 is within the margin of `f1`."""
    found = Depot(tmp_path, monkeypatch, lockers=100, margin=3)
    found.ship("r0")
    return found


def rule(run):
    return next((r for r in run.decision.ruling.rules if r.name == "cumulative_drop"), None)


def blockers(run):
    return [each.name for each in run.decision.ruling.rules if each.status == "block"]


def test_seven_releases_that_each_lose_a_point_and_a_half_stop_at_the_fourth(tmp_path, monkeypatch):
    depot = Depot(tmp_path, monkeypatch, lockers=200)
    assert rule(depot.gate("r0")) is None
    depot.promote("r0")
    depot.ship("r3", "r6", "r9")
    shutil.rmtree(depot.workspace.state)
    run = depot.gate("r12")
    assert blockers(run) == ["cumulative_drop"]
    assert rule(run).reason.startswith("F1 is 6.0 points under r0@")
    figures = rule(run).figures
    assert [figures[key] for key in ("candidate", "baseline")] == pytest.approx([94, 100])
    assert figures["low"] < figures["difference"] < figures["high"] < 0
    depot.workspace.history_file.unlink()
    verify_run(run)


def test_a_fall_of_exactly_the_margin_passes_and_the_margin_can_be_set(depot):
    depot.ship("r3", "r5")
    depot.set_policy("rules: {cumulative_drop: {margin: 8}}")
    depot.ship("r8")
    assert blockers(depot.gate("r9")) == ["cumulative_drop"]


def test_a_wide_margin_allows_one_fall_and_no_series(depot):
    depot.set_policy("rules: {f1: {margin: 10}}")
    depot.ship("r8", "r8-again")
    assert blockers(depot.gate("r9")) == ["cumulative_drop"]


def test_the_anchor_rises_with_a_better_release_and_goes_with_its_rollback(depot):
    depot.gate("r20")
    depot.promote("r20", **FORCE)
    depot.ship("r10", "r13")
    assert "under r10@" in rule(depot.gate("r16")).reason
    roll_back(depot.workspace)
    roll_back(depot.workspace)
    depot.ship("r23")


def test_only_force_past_the_rule_moves_the_anchor_down(depot):
    depot.gate("r3")
    depot.promote("r3", reason="routine")
    assert blockers(depot.gate("r5", baseline="r0")) == ["f1"]
    depot.gate("r5")
    assert depot.promote("r5", **FORCE).entry.keeps_anchor
    assert blockers(depot.gate("r7")) == ["cumulative_drop"]
    depot.promote("r7", **FORCE)
    depot.ship("r10")
    assert "under r7@" in rule(depot.gate("r13")).reason


def rename(depot):
    depot.write_set("Harrowgate", "renamed")
    depot.set_policy(sets="renamed")


@pytest.mark.parametrize(
    "change",
    [
        lambda depot: depot.write_set("Harrowgate"),
        lambda depot: depot.set_policy("answer_measure: correctness"),
        rename,
    ],
)
def test_a_slide_carries_over_to_other_questions_and_another_measure(depot, change):
    depot.ship("r3")
    change(depot)
    depot.ship("r5")
    run = depot.gate("r8")
    assert blockers(run) == ["cumulative_drop"]
    assert "8.0 points under r0@" in rule(run).reason
    assert "carried over" in rule(run).reason


def test_a_check_that_was_made_stricter_is_not_held_to_its_old_scores(depot):
    depot.set_policy("rules: {custom: {code: {contains: [K], margin: 1}}}")
    depot.ship("r0-again")
    assert "custom:code" in read_history(depot.workspace)[-1].results[0].levels
    depot.set_policy("rules: {custom: {code: {contains: [K1], margin: 1}}}")
    assert verdict(depot.gate("r1")) == "pass"


def test_a_set_that_grew_is_still_paired_with_the_anchor(depot):
    depot.ship("r3")
    depot.lockers = 120
    depot.write_set("Quillmere")
    figures = rule(depot.gate("r6")).figures
    assert (figures["questions"], figures["difference"]) == (100, pytest.approx(-6))


def test_releases_that_were_gated_ahead_of_their_turn_cannot_slide(depot):
    depot.gate("r3")
    assert verdict(depot.gate("r6", baseline="r3")) == "pass"
    depot.promote("r3")
    with pytest.raises(QAPipelineError, match="BLOCK cumulative_drop"):
        depot.promote("r6")


def test_a_merge_keeps_the_anchor_of_either_branch(depot):
    depot.gate("r20")
    depot.promote("r20", **FORCE)
    merge(depot.workspace, lambda: depot.ship("r15", "r18"), lambda: depot.ship("r19"))
    depot.ship("r19")
    assert "under r15@" in rule(depot.gate("r22")).reason


def test_a_history_without_results_starts_from_production(depot):
    as_first_written(depot.workspace)
    shutil.rmtree(depot.workspace.state)
    depot.ship("r3", "r5")
    assert "8.0 points under r0@" in rule(depot.gate("r8")).reason


def test_the_history_keeps_each_promotions_figures(depot):
    depot.ship("r3")
    line = json.loads(depot.workspace.history_file.read_text().splitlines()[-1])
    (result,) = line["results"]
    assert result["figures"]["f1"].keys() == {"candidate", "baseline", "difference", "low", "high"}
    assert (result["figures"]["f1"]["candidate"], result["levels"]["f1"]["score"]) == (97, 97)
    assert result["figures"]["latency_p95"]["candidate"] == 1


def test_a_large_set_keeps_the_same_questions_each_time():
    scores = {number.to_bytes(5): number % 4 / 3 for number in reversed(range(3000))}
    kept = unpack(pack(scores | {bytes(5): float("nan")}))
    assert len(kept) == MAX_QUESTIONS
    assert [kept[number.to_bytes(5)] for number in range(4)] == [None, 1 / 3, 2 / 3, 1]


@pytest.mark.parametrize("rewrite", [lambda _: None, as_first_written])
def test_a_broken_production_is_compared_with_its_earlier_replies_every_time(depot, rewrite):
    rewrite(depot.workspace)
    (promoted,) = read_history(depot.workspace)[-1].run_ids
    depot.missing["r0"] = 60
    for refresh in (True, False, True):
        run = depot.gate("r0", refresh=refresh)
        assert (run.evidence.baseline.from_run, verdict(run)) == (promoted, "block")
        assert "fell 60.0 points" in run.decision.ruling.headline
    assert {due.request.baseline for due in Agenda(depot.workspace).weekly(now())} == {
        f"run:{promoted}"
    }
    for name, expected in (("r50", "inconclusive"), ("r4", "inconclusive"), ("r1", "pass")):
        assert verdict(depot.gate(name)) == expected
    depot.missing.clear()
    assert verdict(depot.gate("r0", refresh=True)) == "pass"


@pytest.mark.parametrize("change", [rename, lambda d: d.set_policy("answer_measure: correctness")])
def test_a_production_that_breaks_after_a_change_of_set_or_measure_is_an_unsound_baseline(
    depot, change
):
    change(depot)
    depot.gate("r1")
    depot.missing["r0"] = 60
    assert "unsound baseline" in depot.gate("r50", refresh=True).decision.ruling.headline


def test_a_fresh_checkout_sees_a_broken_production_too(depot):
    shutil.rmtree(depot.workspace.state)
    depot.missing["r0"] = 60
    assert "has fallen from 100.0 to 40.0" in depot.gate("r0", repeats=2).decision.ruling.headline
    assert "unsound baseline" in depot.gate("r50").decision.ruling.headline


def test_a_drift_check_with_no_new_reply_is_inconclusive(depot):
    (promoted,) = read_history(depot.workspace)[-1].run_ids
    run = depot.gate("r0", baseline=f"run:{promoted}", fresh_since=now() - timedelta(days=1))
    assert run.decision.ruling.headline.startswith("INCONCLUSIVE drift: no reply is newer")
    assert "has no result" in opening(run.decision).ship


def test_a_tick_with_a_time_in_the_past_still_asks_afresh(depot):
    (due,) = Agenda(depot.workspace).weekly(now() - timedelta(days=1))
    run = depot.gate("r0", baseline=due.request.baseline, fresh_since=due.request.fresh_since)
    assert (run.evidence.usage["candidate"].reused, verdict(run)) == (0, "pass")
