import io
import re

import pytest
from rich.console import Console

from qa_pipeline.report.text import print_decision
from tests.support.gates import run_gate, write_release
from tests.support.reports import AWKWARD, altered


def printed(run, width=80):
    console = Console(file=io.StringIO(), width=width)
    print_decision(run, console)
    return console.file.getvalue()


def test_each_rule_is_one_whole_line_however_narrow_the_terminal(blocked):
    lines = printed(blocked, width=50).splitlines()
    assert lines[0].startswith("BLOCK: new against old on towers")
    for rule in blocked.decision.ruling.rules:
        assert f"{rule.status.upper()} {rule.name}: {rule.reason}" in lines
    assert lines[-1] == f"Report: {blocked.report.resolve()}"


def test_the_top_names_every_skipped_rule(blocked):
    assert printed(blocked).splitlines()[1].endswith("Skipped: injection, latency_p95, cost.")


def test_the_metrics_stand_side_by_side(blocked):
    assert re.search(r"Abstention recall +100\.0 +16\.7 +-83\.3", printed(blocked))


def test_a_replay_says_so_and_fits_a_screen(recorded):
    text = printed(recorded)
    assert "Fixture mode" in text
    assert "Cost per 1,000 requests (hypothetical)" in text
    assert len(text.splitlines()) <= 30


def test_a_real_run_labels_a_hypothetical_price(awkward):
    assert "Real mode: a model's replies. Prices are hypothetical." in printed(awkward)


def test_a_repeatability_check_is_labelled(repeatability):
    text = printed(repeatability)
    assert "repeatability check" in text
    assert re.search(r"Repeat 1 +Repeat 2", text)


def test_markup_and_control_characters_stay_text(blocked):
    text = printed(altered(blocked, warnings=(AWKWARD,)))
    assert "[red]x[/red]" in text
    assert ":smile:" in text
    assert r"\x1b[31m \u202e" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("body", "shown"),
    [("raise KeyError('API_KEY')", "first failure.*API_KEY"), ("return {}", "first invalid reply")],
)
def test_the_first_of_the_candidates_own_failures_is_shown(small, body, shown):
    (small.root / "app.py").write_text(f"def answer(passage, question):\n    {body}\n")
    write_release(small, "app", reader="python", target="app:answer")
    assert re.search(shown, printed(run_gate(small, "app")))
