import json
import weakref

import pytest

from qa_pipeline.analysis.leaderboard import rank_releases
from qa_pipeline.answering.recheck import RECHECKED
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.importing import Settings, import_questions
from qa_pipeline.golden.sources.questions import read_questions
from qa_pipeline.readers.base import Attempt
from qa_pipeline.readers.contract import span_reply
from qa_pipeline.readers.local import extractive
from tests.support.endpoint import ScriptedEndpoint, answer, error
from tests.support.gates import make_workspace, run_gate, write_release
from tests.support.reports import answers_file, endpoint_release, make_towers


@pytest.fixture
def towers(tmp_path):
    return make_towers(tmp_path, repeats=1)


def wrong_on(workspace, count, name=None):
    changes = {f"has-{number}": "Tom Reed" for number in range(count)}
    return answers_file(workspace, name or f"wrong{count}", changes)


def test_entries_are_ordered_by_f1_and_only_clear_gaps_change_the_rank(towers):
    board = rank_releases(towers, [wrong_on(towers, count) for count in (25, 1, 0)])
    assert [(each.name, each.rank, each.tied_with) for each in board.entries] == [
        ("wrong0", 1, ("wrong1",)),
        ("wrong1", 1, ("wrong0",)),
        ("wrong25", 3, ()),
    ]


def test_an_entry_that_the_gate_would_block_is_not_tied_whatever_its_score(towers):
    guesses = {f"no-{number}": "Tom Reed" for number in range(12)}
    timid = {f"has-{number}": "" for number in range(12)}
    files = [answers_file(towers, "eager", guesses), answers_file(towers, "timid", timid)]
    first, second = rank_releases(towers, files).entries
    assert first.f1.value == second.f1.value
    assert [(each.rank, each.tied_with) for each in (first, second)] == [(1, ()), (2, ())]
    for own, other, entry, name in ((*files, first, "timid"), (*files[::-1], second, "eager")):
        rules = run_gate(towers, own, baseline=other).decision.ruling.rules
        blocking = tuple(rule.name for rule in rules if rule.status == "block")
        assert blocking
        assert entry.blocked_against == {name: blocking}


def test_many_entries_do_not_make_a_tie_of_a_fall_that_the_gate_blocks(towers):
    equals = [wrong_on(towers, count, f"near{n}") for n, count in enumerate((0, 1, 2, 3, 4))]
    worse = wrong_on(towers, 7)
    assert run_gate(towers, worse, baseline=equals[0]).decision.ruling.verdict == "block"
    last = rank_releases(towers, [*equals, worse]).entries[-1]
    assert (last.name, last.rank > 1, "near0" in last.tied_with) == ("wrong7", True, False)
    assert "f1" in last.blocked_against["near0"]


def test_a_gap_is_judged_by_pairs_of_answers_and_not_by_overlapping_intervals(towers):
    upper, lower = rank_releases(towers, [wrong_on(towers, 15), wrong_on(towers, 23)]).entries
    assert lower.f1.high > upper.f1.low
    assert (lower.rank, lower.tied_with) == (2, ())


def test_an_entry_has_its_scores_speed_and_cost(towers):
    changes = {"has-0": "Mara", "has-1": "", "no-0": "Tom Reed"}
    file = answers_file(towers, "one", changes, latency_ms=lambda _: 250, cost=lambda _: 0.002)
    (entry,) = rank_releases(towers, [file]).entries
    assert entry.exact.value == pytest.approx(95)
    assert entry.f1.low < entry.f1.value == pytest.approx(100 * (57 + 2 / 3) / 60)
    assert entry.abstained == pytest.approx(50)
    assert entry.questions_per_second == pytest.approx(4)
    assert entry.metrics.cost_per_1000 == pytest.approx(2)


def test_what_a_file_does_not_say_is_not_available(towers):
    (entry,) = rank_releases(towers, [wrong_on(towers, 0)]).entries
    assert entry.f1.low < entry.f1.high == pytest.approx(100)
    assert entry.questions_per_second is None


def test_an_answer_that_cannot_be_graded_counts_as_wrong_and_is_warned_of(towers):
    said = {f"has-{n}": "The light is kept by Mara Quill." for n in range(30)}
    thai = "ประภาคารแห่งนี้ดูแลโดยหญิงชราคนหนึ่งซึ่งอาศัยอยู่บนเกาะ"
    board = rank_releases(towers, [answers_file(towers, "thai", said | {"has-0": thai})])
    assert board.entries[0].correctness.value == pytest.approx(100 * 59 / 60)
    assert board.warnings[0].startswith("1 of thai's answers cannot be graded")


def test_recordings_score_as_they_do_in_a_gate(tmp_path):
    workspace = make_workspace(tmp_path)
    board = rank_releases(workspace, ["no-abstention", "prod-v1"], fixture=True)
    comparison = run_gate(
        workspace, "no-abstention", baseline="prod-v1", fixture=True
    ).decision.comparison
    assert [each.metrics for each in board.entries] == [comparison.baseline, comparison.candidate]
    assert board.entries[0].f1.value == pytest.approx(comparison.baseline.sample.f1)


def test_a_second_run_reuses_the_replies_and_gives_the_same_speed(towers):
    with ScriptedEndpoint(lambda _: answer(None)) as endpoint:
        names = [endpoint_release(towers, "a", endpoint)]
        first, second = rank_releases(towers, names), rank_releases(towers, names)
    assert len(endpoint.requests) == 60 + RECHECKED
    assert first.entries[0].questions_per_second > 0
    assert first.entries == second.entries


def test_one_model_is_freed_before_the_next_is_loaded(towers, monkeypatch):
    models, alive = [], []

    class Model:
        def __init__(self, *_, **__):
            alive.append(sum(each() is not None for each in models))
            self.cycle = self
            models.append(weakref.ref(self))

        def run(self, requests):
            yield [(place, Attempt(text=span_reply(None))) for place in range(len(requests))]

    monkeypatch.setattr(extractive, "load", Model)
    for name in "ab":
        write_release(towers, name, reader="extractive", model=f"a/{name}", revision="a" * 40)
    rank_releases(towers, ["a", "b"])
    assert alive == [0, 0]


def test_a_mistyped_name_stops_the_run_before_anything_is_asked(towers):
    with ScriptedEndpoint(lambda _: answer(None)) as endpoint:
        first = endpoint_release(towers, "first", endpoint)
        with pytest.raises(QAPipelineError, match="frist"):
            rank_releases(towers, [first, "frist"])
    assert not endpoint.requests


def test_an_outage_is_warned_of(towers):
    def script(call):
        return error(503) if "keeps light 7?" in call.prompt else answer(None)

    with ScriptedEndpoint(script) as endpoint:
        board = rank_releases(towers, [endpoint_release(towers, "a", endpoint, max_attempts=1)])
    assert board.warnings[0].startswith("1.7% of a's requests failed in transport")


def test_two_files_of_one_name_are_told_apart_and_one_given_twice_is_refused(towers):
    (towers.root / "other").mkdir()
    files = [wrong_on(towers, 0, "same"), wrong_on(towers, 1, "other/same")]
    assert len({each.name for each in rank_releases(towers, files).entries}) == 2
    with pytest.raises(QAPipelineError, match="named twice"):
        rank_releases(towers, [files[0], files[0]])


def rank_on_altered_set(workspace, **fields):
    rows = json.loads((workspace.root / "questions.json").read_text())
    (source := workspace.root / "altered.json").write_text(json.dumps([r | fields for r in rows]))
    import_questions(workspace, "altered", read_questions(source), Settings(injections=False))
    return rank_releases(workspace, [wrong_on(workspace, 3)], golden_set="altered")


def test_an_interval_that_rests_on_one_passage_is_warned_of(towers):
    (warning,) = rank_on_altered_set(towers, passage="Mara Quill keeps every light.").warnings
    assert "rests on one passage" in warning


def test_a_set_with_nothing_to_score_is_refused(towers):
    with pytest.raises(QAPipelineError, match='tagged "unscored"'):
        rank_on_altered_set(towers, tags=["unscored"])
