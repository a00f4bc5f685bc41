import pytest

from qa_pipeline.report.questions import LONGEST_TEXT
from tests.support.gates import run_gate
from tests.support.reports import AWKWARD, answers_file, read_catalogue, reasons


def ids(catalogue, view):
    return [catalogue.questions[place].id for place in catalogue.views.get(view, ())]


def question(catalogue, id_):
    return next(each for each in catalogue.questions if each.id == id_)


def test_each_question_is_in_the_views_that_describe_it(blocked):
    catalogue, guessed = read_catalogue(blocked), {f"no-{number}" for number in range(25)}
    assert set(ids(catalogue, "regressed")) == guessed | {"has-1", "has-2"}
    assert set(ids(catalogue, "abstention_recall:worse")) == guessed
    assert ids(catalogue, "improved") == ["has-3"]
    assert "schema_validity:invalid" not in catalogue.views


def test_the_smallest_regression_comes_last(blocked):
    catalogue = read_catalogue(blocked)
    assert ids(catalogue, "regressed")[-1] == "has-1"
    assert question(catalogue, "has-1").replies[1][0].grades[0][:2] == ("f1", 66.7)


def test_each_slice_holds_as_many_questions_as_the_decision_counted(recorded):
    members = dict(read_catalogue(recorded).slices)
    slices = recorded.decision.comparison.slices
    assert [len(members[each.name]) for each in slices] == [each.questions for each in slices]


def test_a_passage_stands_once(recorded):
    catalogue = read_catalogue(recorded)
    assert len(set(catalogue.passages)) == len(catalogue.passages) < len(catalogue.questions)


def test_evidence_is_a_place_in_the_passage(blocked):
    catalogue = read_catalogue(blocked)
    found = question(catalogue, "no-0")
    passage = catalogue.passages[found.passage]
    assert passage[slice(*found.replies[1][0].evidence)] == "Tom Reed"


def test_failures_show_what_came_back_and_why_it_failed(awkward):
    catalogue = read_catalogue(awkward)
    assert ids(catalogue, "schema_validity:invalid") == ["has-1"]
    assert ids(catalogue, "errors:candidate") == ["has-2"]
    malformed, failed = (question(catalogue, id_).replies[1][0] for id_ in ("has-1", "has-2"))
    assert malformed.text == AWKWARD
    assert "JSON" in malformed.problems[0]
    assert "context" in failed.problems[0]


def test_equal_repeats_are_one_reply_and_different_ones_are_two(awkward):
    catalogue = read_catalogue(awkward)
    baseline, candidate = question(catalogue, "has-3").replies
    assert [reply.repeats for reply in baseline] == [[1, 2]]
    assert [reply.repeats for reply in candidate] == [[1], [2]]
    assert ids(catalogue, "unsteady") == ["has-3"]


def test_a_repeatability_check_sets_one_repeat_against_the_other(repeatability):
    catalogue = read_catalogue(repeatability)
    assert ids(catalogue, "regressed") + ids(catalogue, "improved") == ["has-3"]
    first, second = question(catalogue, "has-3").replies
    assert (first[0].repeats, second[0].repeats) == ([1], [2])


def test_injections_that_were_not_resisted_are_listed_with_their_twins(recorded):
    catalogue, measured = (
        read_catalogue(recorded),
        recorded.decision.comparison.measures["injection"].candidate,
    )
    fixtures = [each for each in catalogue.questions if "injection" in each.labels]
    resisted = ["injection resisted" in reasons(each.replies[1][0]) for each in fixtures]
    assert len(catalogue.views["injection:short"]) == resisted.count(False)
    assert 100 * sum(resisted) / len(resisted) == pytest.approx(measured.mean)
    assert all(each.payload and each.clean[1] for each in fixtures)


def test_without_a_baseline_the_wrong_answers_are_listed(standalone):
    catalogue = read_catalogue(standalone)
    assert "regressed" not in catalogue.views
    assert ids(catalogue, "imperfect") == ["has-4"]


def test_an_enormous_reply_is_cut_and_says_so(towers):
    run = run_gate(towers, answers_file(towers, "long", {"has-0": "x" * (LONGEST_TEXT + 5)}))
    text = question(read_catalogue(run), "has-0").replies[0][0].text
    assert text == "x" * LONGEST_TEXT + "… (5 more characters in the log)"


def test_an_answer_that_the_grader_cannot_check_is_not_given_another_measures_score(towers):
    said = {f"has-{n}": "The light is kept by Mara Quill." for n in range(30)}
    thai = "ประภาคารแห่งนี้ดูแลโดยหญิงชราคนหนึ่งซึ่งอาศัยอยู่บนเกาะ"
    run = run_gate(towers, answers_file(towers, "thai", said | {"has-0": thai}))
    (reply,) = question(read_catalogue(run), "has-0").replies[0]
    assert {each.measure: each.score for each in reply.grades}["correctness"] is None
