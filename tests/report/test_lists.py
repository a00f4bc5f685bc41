"""The questions behind a rule are those that its figures count."""

import re
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.verdict import decide
from qa_pipeline.report import questions
from qa_pipeline.report.lists import Lists
from qa_pipeline.report.text import render_markdown
from qa_pipeline.runs.archive import list_runs
from tests.support import scores
from tests.support.depot import Depot
from tests.support.gates import run_gate
from tests.support.reports import answers_file, read_catalogue

WRONG = {"outcome": "answered", "answer": "Tom Reed"}


def sides_of(run):
    return Lists(run.decision, run.scores)


def listed(sides):
    return {each.key: set(each.ids) for each in sides.lists}


def gate(golden, candidate, baseline=None, *, repeats=1, late=(), **policy):
    policy = Policy.model_validate({"statistics": {"resamples": 200}, **policy})
    design, *tables = scores.run_rounds(golden, candidate, baseline, policy=policy, repeats=repeats)
    if late:  # As when another measure draws one more round.
        last = tables[0]["round"].max() + 1
        added = (scores.make_scores(late, each, policy=policy) for each in (candidate, baseline))
        tables = [
            pd.concat([table, more.assign(round=last)], ignore_index=True)
            for table, more in zip(tables, added, strict=True)
        ]
    comparison = compare(*tables, policy=policy, design=design)
    decision = SimpleNamespace(
        comparison=comparison,
        ruling=decide(comparison, policy),
        evidence=SimpleNamespace(policy=policy, design=design),
    )
    return Lists(decision, dict(zip(("candidate", "baseline"), tables, strict=True)))


def assert_counts_agree(sides):
    found = listed(sides)
    compared = [
        rule
        for rule in sides.decision.ruling.rules
        if rule.status != "skipped" and "difference" in rule.figures
    ]
    assert compared
    for rule in compared:
        for kind in ("worse", "better"):
            if kind in rule.figures:
                assert len(found.get(f"{rule.name}:{kind}", ())) == rule.figures[kind], rule.name
    return found


@pytest.mark.parametrize(
    "kind", ["blocked", "sequential", "recorded", "awkward", "repeatability", "rounded"]
)
def test_every_kind_of_gate_lists_as_many_as_it_counted(kind, request):
    assert_counts_agree(sides_of(request.getfixturevalue(kind)))


def test_hard_cases_and_fixtures_stay_out_of_the_samples_rule_and_one_bad_repeat_is_in():
    hard = scores.make_items("hard", 3, group="hard", tags=("vital",))
    golden = scores.make_golden(answerable=20, unanswerable=20, fixtures=4, extra=hard)
    changes = {("has-0", 2): WRONG, "hard-0": WRONG, "inj-0": WRONG, "no-0": WRONG}
    slices = {"blocking": {"tag:vital": {"margin": 1}}, "must_pass": {"tag:vital": {}}}
    found = assert_counts_agree(gate(golden, changes, {"has-1": WRONG}, repeats=2, slices=slices))
    assert (found["f1:worse"], found["f1:better"]) == ({"has-0"}, {"has-1"})
    assert found["abstention_recall:worse"] == {"no-0"}
    assert found["injection:worse"] == {"inj-0"}
    assert found["slice:tag:vital:worse"] == found["must_pass:tag:vital:failed"] == {"hard-0"}


def test_a_sequential_rule_lists_only_what_it_had_seen_at_its_last_look():
    golden = scores.make_golden(answerable=400, unanswerable=0, fixtures=0)
    late = scores.make_items("late", 20)
    wrong = scores.first(200, "has", WRONG) | scores.first(20, "late", WRONG)
    sides = gate(golden, wrong, policy="sequential", late=late)
    found = assert_counts_agree(sides)
    assert not any(id_.startswith("late") for id_ in found["f1:worse"])


def test_a_measure_that_applies_on_one_side_only_lists_those_questions_apart(towers):
    said = {f"has-{n}": "The light is kept by Mara Quill." for n in range(30)}
    candidate = answers_file(towers, "guessing", said | {"no-0": "It was built by Ann Vale."})
    run = run_gate(towers, candidate, baseline=answers_file(towers, "careful", said))
    found = assert_counts_agree(sides_of(run))
    assert found["groundedness:one_side"] == {"no-0"}
    assert "groundedness:worse" not in found


def test_a_question_is_listed_once_however_many_of_its_replies_fell_short():
    golden = scores.make_golden(answerable=20, unanswerable=0, fixtures=0)
    changes = {"has-0": WRONG, ("has-1", 1): WRONG, "has-2": scores.CRASHED}
    sides = gate(golden, changes, changes, repeats=2, rules={"f1": {"floor": 99}})
    lists = {each.key: each.ids for each in sides.lists}
    assert lists["f1:short"] == ["has-0", "has-2", "has-1"]
    assert lists["errors:candidate"] == ["has-2"]


def test_a_slow_slide_lists_what_was_lost_since_the_best_release(tmp_path, monkeypatch):
    depot = Depot(tmp_path, monkeypatch, lockers=100, margin=3)
    depot.ship("r0", "r3")
    found = assert_counts_agree(sides_of(run := depot.gate("r6")))
    assert found["f1:worse"] == {"a3", "a4", "a5"}
    assert found["cumulative_drop:worse"] == {f"a{n}" for n in range(6)}

    def earlier():
        return {each.id: each.earlier for each in read_catalogue(run).questions if each.earlier}

    assert earlier() == {f"a{n}": ["r0", f"K{n}"] for n in range(6)}
    comment = render_markdown([run])
    assert "| Question | Gold | r0 | Baseline | Candidate |" in comment
    assert re.search(r"\| (K\d) \| \1 \| \*abstained\* \| \*abstained\* \|", comment)
    for other in list_runs(depot.workspace)[1:]:
        shutil.rmtree(other.folder)
    assert earlier() == {f"a{n}": ["r0", None] for n in range(6)}


def test_a_large_run_keeps_what_blocked_it_whole_and_cuts_the_rest(blocked, monkeypatch):
    monkeypatch.setattr(questions, "MOST_QUESTIONS", 20)
    catalogue = read_catalogue(blocked)
    behind = {catalogue.questions[n].id for n in catalogue.views["abstention_recall:worse"]}
    assert behind == {f"no-{number}" for number in range(25)}
    assert len(catalogue.passages) == len(catalogue.questions) < catalogue.lists[-1].total / 2 == 30
