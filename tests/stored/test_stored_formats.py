"""What a user stored with an earlier release must open, whole. Never remake these zip files."""

import json
import zipfile
from pathlib import Path

import openpyxl
import pytest

from qa_pipeline.answering import collect
from qa_pipeline.answering.recordings import read_recording, recording_paths
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.measures.judges.log import read_judgements
from qa_pipeline.measures.judges.validation import Validation
from qa_pipeline.production.alerts import send_alerts
from qa_pipeline.production.days import Traffic
from qa_pipeline.production.log import ServiceFolders, find_request, read_day
from qa_pipeline.readers.local.devices import Device
from qa_pipeline.release.history import read_history
from qa_pipeline.release.loading import list_releases
from qa_pipeline.report.html import write_report
from qa_pipeline.runs.archive import list_runs
from qa_pipeline.runs.plan import GateRequest, make_plan
from qa_pipeline.shipping.promotion import BUNDLE, keep_bundle
from tests.support.cli import invoke


@pytest.fixture(params=["workspace-v1.zip", "workspace-v2.zip"])
def stored(request, tmp_path):
    with zipfile.ZipFile(Path(__file__).parent / request.param) as archive:
        archive.extractall(tmp_path / "stored")
    return Workspace.at(tmp_path / "stored")


def test_its_set_recordings_history_and_decisions_verify(stored):
    results = json.loads(invoke("verify", "--json", workspace=stored).stdout)["results"]
    assert {result["status"] for result in results} == {"ok"}
    assert [result["kind"] for result in results].count("decision") == 3
    assert [len(read_recording(path).replies) for path in recording_paths(stored)] == [32, 32]
    assert all(run.id in write_report(run).read_text() for run in list_runs(stored))


def test_its_releases_and_policy_keep_their_versions(stored):
    runs = list_runs(stored)
    assert {file.release.key for file in list_releases(stored)} == {
        run.evidence.candidate.key for run in runs
    }
    assert load_policy(stored.policy_file).version == runs[-1].evidence.policy.version
    assert [(entry.action, entry.release.name) for entry in read_history(stored)] == [
        ("promote", "first"),
        ("promote", "second"),
        ("rollback", "first"),
    ]


def test_its_replies_and_timings_are_reused(stored, monkeypatch):
    run = list_runs(stored)[0]
    device = Device(kind="cpu", name=run.evidence.usage["candidate"].devices[0], dtype="float32")
    monkeypatch.setattr(
        collect, "device_of", lambda release, **_: device if release.spec.local else None
    )
    monkeypatch.setattr(collect, "RECHECKED", 0)  # The servers of that day are gone.
    monkeypatch.setattr(collect, "open_reader", lambda *_, **__: pytest.fail("it asked again"))
    with stored.policy_file.open("a") as file:
        file.write("max_reply_age: 10000w\n")
    plan = make_plan(stored, GateRequest(candidate="distilbert"))
    for role, side in plan.sides.items():
        before, now = (
            {(each.item_id, each.repeat): (each.answer, each.latency_ms) for each in records}
            for records in (run.records(role), side.records(run.items, run_id=None))
        )
        assert now == before


def test_its_bundle_opens_in_another_workspace(stored, tmp_path):
    (run,) = keep_bundle(Workspace(tmp_path / "other"), stored.root / BUNDLE)
    assert (run.evidence.candidate.name, run.decision.ruling.verdict) == ("second", "pass")


def test_its_judges_validation_opens(stored):
    (path,) = (stored.root / "validations").iterdir()
    assert Validation.parse(path.read_bytes(), source=path.name).judge.kappa == 1
    assert len(list(read_judgements(stored.state / "validations" / f"{path.stem}.jsonl"))) == 100


def test_its_service_log_metrics_and_sent_alerts_open(stored):
    folders = ServiceFolders(stored)
    (day,) = folders.logged_days()
    records = list(read_day(stored, day))
    assert [bool(find_request(stored, each.request_id)[1]) for each in records] == [True] * 4
    for log in folders.logs(day):
        log.unlink()
    policy = load_policy(stored.policy_file)
    assert [each.total.requests for each in Traffic(stored, policy).days()] == [4]
    # The webhook's variable is not set, so an alert that was not known as sent would be a problem.
    assert send_alerts(stored, day, [], {"errors": ""}, policy) is None


def test_its_review_sheet_can_be_imported(stored):
    (path,) = ServiceFolders(stored).reviews.glob("*.xlsx")
    book = openpyxl.load_workbook(path)
    sheet = book.worksheets[0]
    sheet.cell(2, [cell.value for cell in sheet[1]].index("reviewed") + 1, "yes")
    book.save(path)
    invoke("golden-set", "import", path, "--name", "reviewed", workspace=stored)
    assert '"production"' in (stored.golden_sets / "reviewed.items.jsonl").read_text()
