"""A measure that nothing else knows by name gets its rule, and its place in every output."""

import json
import re
from xml.etree import ElementTree

import dagster as dg
import pytest

from qa_pipeline.analysis.power import size_gate
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.gate.policy import Policy, load_policy
from qa_pipeline.gate.rule_settings import Rules
from qa_pipeline.launch.jobs import open_instance
from qa_pipeline.measures import catalog
from qa_pipeline.measures.base import Measure, Score, Thresholds, Wording
from qa_pipeline.runs.archive import open_run, verify_run
from tests.runs import test_unreported_retrieval as lockers
from tests.support import scores
from tests.support.cli import invoke
from tests.support.docs import ROOT
from tests.support.golden import write_jsonl
from tests.support.reports import Page, all_text
from tests.support.scores import ABSTAINED, LOST, first, make_golden


class Calm(Measure):
    name, wording = "calm", Wording("Calm answers")

    def score(self, case):
        if case.answer is None:
            return None
        return Score(0.0, "it shouts") if case.answer.isupper() else Score(1.0)


class CalmRules(Rules):
    calm: Thresholds = Thresholds()


class CalmPolicy(Policy):
    rules: CalmRules = CalmRules()


SHOUTS = {"answer": "MAREN ODUYA"}
MARGIN = {"rules": {"calm": {"margin": 5}}}
# Where `citations` is the field of a reply, and the names that format 1 stored.
NOT_THE_MEASURE = re.compile(
    r"qa_pipeline/(answering|readers|golden|grading|release|production)/"
    r"|core/format1|analysis/ask\.py|judges/custom_checks\.py"
)


@pytest.fixture
def run_gate(monkeypatch):
    monkeypatch.setitem(catalog.MEASURES, "calm", Calm)
    return lambda *sides, policy=(), **options: scores.run_gate(
        *sides, policy=CalmPolicy(**dict(policy)), **options
    )


def rule(ruling, name="calm"):
    return next(each for each in ruling.rules if each.name == name)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("context_recall", r"(?i)context.?recall"),
        ("citations", r"""["'`]citations["'`]|(measures|rules)\.citations|\bCitations\b"""),
    ],
)
def test_nothing_names_a_measure_but_its_file_and_the_table(name, pattern):
    files = (
        path
        for folder in ("qa_pipeline", "assets", "resources")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".html", ".js")
        and not (name == "citations" and NOT_THE_MEASURE.search(path.as_posix()))
    )
    naming = {path.name for path in files if re.search(pattern, path.read_text(encoding="utf-8"))}
    assert naming == {f"{name}.py", "catalog.py"}


def test_it_blocks_with_an_interval_in_every_output(tmp_path):
    workspace, junit = lockers.workspace_with(tmp_path, None), tmp_path / "junit.xml"
    new, old = (
        write_jsonl(
            tmp_path / f"lost-{lost}.jsonl",
            [lockers.row(n, found=900 if n < lost else n) for n in lockers.NUMBERS],
        )
        for lost in (24, 0)
    )
    result = invoke("gate", new, "--baseline", old, "--junit", junit, workspace=workspace)
    assert result.exit_code == 1
    run, shown = open_run(workspace), " ".join(result.stdout.split())
    printed = json.loads(invoke("report", "--json", workspace=workspace).stdout)
    page = Page(run.report.read_text(encoding="utf-8"))
    with open_instance(workspace) as instance:
        logs = instance.all_logs(run.id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [entry.dagster_event.event_specific_data for entry in logs]
    verdict = next(check for check in checks if check.check_name == "verdict")

    for name, fault in (("context_recall", "holds no gold answer"), ("citations", "not retrieved")):
        wording, reason = catalog.MEASURES[name].wording, rule(run.decision.ruling, name).reason
        assert reason.startswith("fell 40.0 points, from 100.0 to 60.0 (adjusted interval -")
        assert f"{name}: {reason}" in shown
        assert f"{wording.title} 100.0 60.0" in shown
        figures = next(each["figures"] for each in printed["rules"] if each["name"] == name)
        assert figures["low"] < figures["difference"] < figures["high"] < 0
        assert fault in printed["measures"][name]["example"]
        failure = ElementTree.parse(junit).find(f".//testcase[@name='{name}']/failure")
        assert failure.get("message") == reason
        assert all(text in page.text for text in (reason, wording.title, wording.question))
        assert fault in all_text(run.report)
        assert verdict.metadata[name].value == f"BLOCK: {reason}"


def test_a_run_of_another_version_still_verifies_and_is_not_current(tmp_path, monkeypatch):
    lockers.gate(workspace := lockers.workspace_with(tmp_path, None), lockers.row, lockers.row)
    assert open_run(workspace).is_current
    monkeypatch.setattr(catalog.MEASURES["citations"], "version", 99)
    verify_run(run := open_run(workspace))
    assert not run.is_current


def test_without_a_margin_it_is_measured_and_is_no_rule(run_gate):
    comparison, ruling = run_gate(make_golden(), first(100, "has", SHOUTS))
    assert comparison.measures["calm"].candidate.imperfect == 100
    assert "calm" not in [each.name for each in ruling.rules]


@pytest.mark.parametrize(("shouted", "status"), [(10, "pass"), (11, "block")])
def test_it_passes_exactly_at_its_floor(run_gate, shouted, status):
    policy = {"rules": {"calm": {"floor": 95}}}
    _, ruling = run_gate(make_golden(fixtures=0), first(shouted, "has", SHOUTS), policy=policy)
    assert rule(ruling).status == status


def test_an_outage_leaves_its_floor_unjudged(run_gate):
    policy = {"rules": {"calm": {"floor": 95}}}
    _, ruling = run_gate(make_golden(), first(50, "has", LOST), policy=policy)
    assert rule(ruling).status == "inconclusive"


def test_a_sequential_gate_stops_early_for_it_and_asks_on_until_it_is_settled(run_gate):
    golden, policy = make_golden(reserve=1400), MARGIN | {"policy": "sequential"}
    comparison, ruling = run_gate(golden, first(200, "has", SHOUTS), policy=policy)
    assert (rule(ruling).status, comparison.questions_used) == ("block", 50)

    def every_fifth(start):
        return {f"{k}-{n}": SHOUTS for k in ("has", "more-has") for n in range(start, 1400, 5)}

    comparison, ruling = run_gate(golden, every_fifth(0), every_fifth(1), policy=policy)
    assert ruling.verdict == "pass"
    assert comparison.rounds == max(
        look.round for look in comparison.path if look.measure == "calm"
    )
    assert comparison.questions_used > run_gate(golden, policy=policy)[0].questions_used


def test_a_slice_can_block_on_it(run_gate):
    blocking = {"answerability:answerable": {"margin": 5, "measure": "calm"}}
    policy = {"slices": {"blocking": blocking}}
    _, ruling = run_gate(make_golden(), first(60, "has", SHOUTS), policy=policy)
    assert ruling.headline.startswith(
        "BLOCK slice:answerability:answerable: on 220 questions, fell"
    )


def test_it_has_noise_and_power(run_gate):
    flips = {(name, 2): reply for name, reply in first(150, "has", SHOUTS).items()}
    policy = {"rules": {"calm": {"margin": 1}}}
    comparison, ruling = run_gate(make_golden(), flips, flips, policy=policy, repeats=2)
    assert "The calm margin of 1 is inside the run-to-run noise" in " ".join(ruling.warnings)
    assert "points in calm" in ruling.sensitivity
    sizing = size_gate(comparison, CalmPolicy(**policy), drop=5)
    assert (sizing.needs[-1].measure, sizing.raised) == ("calm", ("calm",))


def test_what_only_the_candidate_answers_counts_against_it(run_gate):
    candidate, baseline = first(60, "has", SHOUTS), first(60, "has", ABSTAINED)
    policy = MARGIN | {"policy": "fixed"}
    comparison, ruling = run_gate(make_golden(fixtures=0), candidate, baseline, policy=policy)
    found = comparison.differences["calm"]
    assert (found.baseline, found.candidate, found.difference) == pytest.approx((100, 70, -30))
    # The binomial interval of 140 in 200, since the baseline's 100 has no spread.
    assert (found.low, found.high) == pytest.approx((-36.5, -23.6), abs=0.7)
    assert rule(ruling).status == "block"


def test_a_score_out_of_range_is_refused(run_gate, monkeypatch):
    monkeypatch.setattr(Calm, "score", lambda *_: Score(80.0))
    with pytest.raises(QAPipelineError, match=r"calm gave the score 80\.0"):
        run_gate(make_golden())


@pytest.mark.parametrize("name", [name for name in catalog.MEASURES if name != "wrong_answers"])
def test_every_measure_takes_a_margin_and_a_floor(name):
    judge = {"reader": "generative", "model": "any"}
    limits = Policy(judge=judge, rules={name: {"margin": 7, "floor": 60}}).rules.of(name)
    assert (limits.margin, limits.floor) == (7, 60)


def test_a_mistyped_measure_is_named(tmp_path):
    (path := tmp_path / "gate.yaml").write_text("rules: {corectness: {margin: 1}}")
    with pytest.raises(
        QAPipelineError, match='"corectness" under rules; did you mean "correctness"'
    ):
        load_policy(path)
