import shutil

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.report import html, questions
from qa_pipeline.report.html import write_report
from qa_pipeline.runs.archive import Run
from tests.support.gates import run_gate
from tests.support.reports import AWKWARD, Page, answers_file, read_catalogue

KINDS = ["blocked", "standalone", "sequential", "recorded", "awkward", "repeatability"]


def page_of(run):
    return Page(write_report(run).read_text(encoding="utf-8"))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_gate_shows_its_verdict_reasons_and_run(kind, request):
    run = request.getfixturevalue(kind)
    text, ruling = page_of(run).text, run.decision.ruling
    assert f"{ruling.verdict.upper()}: {run.evidence.candidate.name}" in text
    assert all(rule.reason in text for rule in ruling.rules)
    assert run.id in text


def test_the_page_refers_to_nothing_outside_itself(recorded):
    links = [
        value
        for _, has in page_of(recorded).elements
        for name, value in has.items()
        if name in ("src", "href")
    ]
    assert links
    assert all(link.startswith(("#", "data:")) for link in links)


def test_a_replay_shows_its_mode_model_revision_date_and_price(recorded):
    text, evidence = page_of(recorded).text, recorded.evidence
    assert "Fixture mode" in text
    assert "google/flan-t5-base" in text
    assert evidence.candidate.spec.revision in text
    assert f"given {evidence.usage['candidate'].first_reply:%Y-%m-%d}" in text
    assert "per million tokens (hypothetical" in text


def test_the_words_that_left_the_prompt_are_struck_out(recorded):
    source = write_report(recorded).read_text(encoding="utf-8")
    assert "<del>If the question is unanswerable, say &#34;unanswerable&#34;. </del>" in source


def test_a_difference_is_drawn_to_scale_beside_its_margin(blocked):
    elements, found = page_of(blocked).elements, blocked.decision.comparison.differences["f1"]
    zero, limit, span = (
        next(has for _, has in elements if has.get("class") == name)
        for name in ("zero", "limit", "span")
    )
    at_zero, at_limit, low, high = (
        float(value.rstrip("%")) for value in (zero["x1"], limit["x1"], span["x1"], span["x2"])
    )
    per_point = (at_zero - at_limit) / found.margin
    assert (low - at_zero) / per_point == pytest.approx(found.low, abs=0.2)
    assert (high - at_zero) / per_point == pytest.approx(found.high, abs=0.2)


def test_a_sequential_gate_shows_each_round(sequential, blocked):
    assert "Round 2 OPEN30 questions so far" in page_of(sequential).text
    assert "round by round" not in page_of(blocked).text


def test_f1_that_moved_with_length_is_warned_of(towers, blocked):
    sentences = {f"has-{number}": "Mara Quill keeps the light" for number in range(30)}
    baseline = answers_file(towers, "terse")
    run = run_gate(towers, answers_file(towers, "wordy", sentences), baseline=baseline)
    assert "answers went from 2.0 to 5.0 words" in page_of(run).text
    assert "answers went from" not in page_of(blocked).text


def test_noise_is_tabled_only_where_there_is_some(awkward, blocked):
    assert "Noise (standard deviation)" in page_of(awkward).text
    assert "noise is unknown after one repeat" in page_of(blocked).text


def test_a_predictions_file_is_not_credited_with_figures_that_it_cannot_have(blocked, awkward):
    assert "Retried" not in page_of(blocked).text
    assert "Retried" in page_of(awkward).text


def test_markup_in_any_text_stays_text(awkward):
    page = page_of(awkward)
    assert "img" not in page.tags
    assert [has for tag, has in page.elements if tag == "script" and "id" not in has] == [{}]
    assert all(AWKWARD in passage for passage in read_catalogue(awkward).passages)
    assert r"{{ 7*7 }} \x1b[31m \u202e" in page.text


def test_too_many_slices_are_cut_and_the_page_says_so(blocked, monkeypatch):
    for module in (html, questions):
        monkeypatch.setattr(module, "MOST_SLICES", 2)
    page = page_of(blocked)
    assert len(read_catalogue(blocked).slices) == 2
    assert "These are the worst 2." in page.text


def test_the_same_run_gives_the_same_bytes_wherever_it_is_copied(blocked, tmp_path):
    copy = Run(shutil.copytree(blocked.folder, tmp_path / "copy"))
    assert write_report(copy).read_bytes() == write_report(blocked).read_bytes()


def test_an_altered_log_is_refused_and_the_earlier_page_is_kept(blocked, tmp_path):
    before = write_report(blocked).read_bytes()
    copy = Run(shutil.copytree(blocked.folder, tmp_path / "copy"))
    copy.log("candidate").write_bytes(blocked.log("baseline").read_bytes())
    with pytest.raises(QAPipelineError, match="has changed since its run"):
        write_report(copy)
    assert copy.report.read_bytes() == before
