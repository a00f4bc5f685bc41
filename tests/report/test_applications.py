"""Gates of releases that retrieve, and gates with no gold answers."""

import re

from qa_pipeline.report.html import write_report
from qa_pipeline.report.text import render_markdown
from qa_pipeline.report.view import opening
from tests.report.test_lists import assert_counts_agree, sides_of
from tests.report.test_questions import ids, question
from tests.report.test_terminal import printed
from tests.support.reports import Page, all_text, read_catalogue, reasons


def test_newly_wrong_answers_are_listed_and_marked_by_what_broke(retrieving):
    catalogue, split = read_catalogue(retrieving), retrieving.decision.comparison.newly_wrong
    assert sorted(ids(catalogue, "retrieval")) == [f"q{n}" for n in range(split.retrieval)]
    assert set(ids(catalogue, "reader")) == {"q8", "q9", "q10"}
    assert [question(catalogue, id_).cause for id_ in ("q0", "q8", "q20")] == [
        "Newly wrong: retrieval",
        "Newly wrong: reader",
        None,
    ]
    assert "8 are down to retrieval" in opening(retrieving.decision).changed
    assert assert_counts_agree(sides_of(retrieving))["citations:worse"] == {"q11"}


def test_retrieved_passages_are_ranked_and_each_text_stands_once(retrieving):
    catalogue = read_catalogue(retrieving)
    old, new = (side[0] for side in question(catalogue, "q0").replies)
    assert question(catalogue, "q0").relevant == ["locker-0.md"]
    found = [id_ for id_, _ in old.retrieved + new.retrieved]
    assert found == ["locker-0.md", "locker-1.md", "locker-1.md", "locker-2.md"]
    assert old.cited == new.cited == [0]
    assert all_text(write_report(retrieving)).count("Locker 1 at Quill") == 1


def test_an_invented_citation_is_marked(retrieving):
    (reply,) = question(read_catalogue(retrieving), "q11").replies[1]
    assert [reply.text[a - 1 : b + 1] for each in reply.grades for a, b in each.marks] == ["[7]"]


def test_the_terminal_gives_the_figures_of_retrieval(retrieving):
    assert re.search(r"Evidence retrieved +100\.0 +73\.3.*\nMRR", printed(retrieving), re.DOTALL)


def test_an_unlabelled_question_is_never_right_wrong_or_unanswerable(unlabelled):
    run = unlabelled[0]
    catalogue = read_catalogue(run)
    assert {each.gold for each in catalogue.questions} == {None}
    grades = (e for each in catalogue.questions for side in each.replies for e in side[0].grades)
    assert {each.measure for each in grades}.isdisjoint(catalogue.graders)
    assert catalogue.views.keys().isdisjoint({"regressed", "imperfect"})
    assert ids(catalogue, "abstention_rate:declined") == ["q6"]
    assert "*unanswerable*" not in render_markdown([run])
    assert not re.search(r"^F1 ", printed(run), re.MULTILINE)
    assert "Exact match n/a" not in Page(write_report(run).read_text(encoding="utf-8")).text


def test_the_changed_answers_are_listed_with_their_labels(unlabelled):
    before, after = unlabelled
    assert "7 of 40" in opening(before.decision).changed
    assert "`qa-pipeline review " in opening(before.decision).next
    catalogue, review = read_catalogue(after), after.decision.comparison.review
    assert len(ids(catalogue, "reviewed_accuracy:changed")) == review.changed
    assert len(ids(catalogue, "reviewed_accuracy:waiting")) == review.changed - review.labelled
    assert sorted(ids(catalogue, "reviewed_accuracy:worse")) == ["q0", "q1", "q2"]
    assert re.fullmatch(r"Ann on \S+ wrong", reasons(question(catalogue, "q0").replies[1][0])[-1])
