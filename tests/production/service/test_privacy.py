import json
from contextlib import closing
from datetime import date, timedelta

from qa_pipeline.core.records import now
from qa_pipeline.production.log import (
    RequestLog,
    ServiceFolders,
    find_request,
    read_lines,
    remove_old_text,
    without_text,
)
from qa_pipeline.readers.base import Attempt, Span
from tests.support.endpoint import Reply, answer, error, in_turn
from tests.support.serving import BODY, eventually, logged, serving, set_policy, stored_bytes
from tests.support.traffic import attempt, log_day, log_request

DAY = date(2026, 3, 2)
PRIVATE = {"passage": "The code word is zebrafinch.", "question": "Is it zebrafinch?"}


def test_with_storage_off_no_text_reaches_the_disk_or_the_warnings(workspace, endpoint, caplog):
    set_policy(workspace.root, service={"store_text": False})
    stray_key = json.dumps({"answer": None, "evidence_span": None, "zebrafinch": 1})
    endpoint.script = in_turn(
        error(500, "cannot parse zebrafinch"),
        answer("zebrafinch"),
        Reply(refusal="not zebrafinch"),
        stray_key,
    )
    with serving(workspace) as client:
        bodies = [client.post("/v1/answer", json=PRIVATE).json() for _ in range(3)]

    assert bodies[1]["answer"] == "zebrafinch"
    assert b"zebrafinch" not in stored_bytes(workspace)
    assert "got the fallback" in caplog.text
    assert "zebrafinch" not in caplog.text
    assert [each.outcome for each in logged(workspace)] == ["error", "answered", "schema_failure"]
    assert find_request(workspace, bodies[1]["request_id"])[1] is None


def test_turning_storage_off_needs_no_restart(workspace, client):
    def keeps_text():
        request_id = client.post("/v1/answer", json=BODY).json()["request_id"]
        return find_request(workspace, request_id)[0].question is not None

    assert keeps_text()
    set_policy(workspace.root, service={"store_text": False})
    eventually(lambda: not keeps_text())


def test_a_record_without_text_keeps_its_figures_and_a_valid_seal(workspace):
    span = Span(text="zebrafinch", start=17, end=27, score=9.0, confidence=0.5)
    found = Attempt(text="zebrafinch", text_format="plain", spans=(span,), input_tokens=9)
    with closing(RequestLog(workspace)) as log:
        record = log_request(log, DAY, found, **PRIVATE)

    bare = without_text(record)

    assert "zebrafinch" not in bare.model_dump_json()
    assert bare == bare.sealed()
    assert {name for name, value in record if value != getattr(bare, name)} == {
        *("question", "answer", "evidence_span", "evidence_start", "raw_reply"),
        *("attempts", "entry_sha256"),
    }


def test_a_passage_is_stored_once_and_verbatim(workspace):
    passage = "  Line one\r\nLine two \x00 é\n"
    records = log_day(workspace, DAY, {"answered": 3}, passage=passage)

    assert len(list(ServiceFolders(workspace).passages.glob("*/*"))) == 1
    assert find_request(workspace, records[1].request_id) == (records[1], passage)
    assert find_request(workspace, records[1].request_id[:8]) is None


def test_a_damaged_passage_is_not_passed_off_as_the_real_one(workspace):
    (record,) = log_day(workspace, DAY, {"answered": 1})
    ServiceFolders(workspace).passage(record.passage_sha256).write_text("The fer")

    assert find_request(workspace, record.request_id) == (record, None)


def test_retention_removes_all_text_on_the_day_that_it_is_due(workspace):
    folders = ServiceFolders(workspace)
    with closing(RequestLog(workspace)) as log:
        log_request(log, DAY, attempt("answered", answer="zebrafinch"), **PRIVATE)
    with folders.logs(DAY)[0].open("a") as file:
        file.write('{"question": "zebrafinch, torn by a cra')
    folders.reviews.mkdir()
    (folders.reviews / f"{DAY}-0a1b2c3d.xlsx").write_text("zebrafinch")

    def sweep(days_later):
        remove_old_text(workspace, retention_days=7, today=DAY + timedelta(days_later))

    before = stored_bytes(workspace)
    sweep(7)
    assert stored_bytes(workspace) == before
    sweep(8)
    assert b"zebrafinch" not in stored_bytes(workspace)
    record, torn = read_lines(folders.logs(DAY)[0])
    assert (record.outcome, record.input_tokens, torn) == ("answered", 100, None)


def test_retention_keeps_a_passage_that_a_recent_request_used(workspace):
    (old,) = log_day(workspace, DAY, {"answered": 1})
    (recent,) = log_day(workspace, DAY + timedelta(5), {"answered": 1})

    remove_old_text(workspace, retention_days=7, today=DAY + timedelta(8))

    assert find_request(workspace, old.request_id)[1] is None
    assert find_request(workspace, recent.request_id)[1] == BODY["passage"]


def test_the_service_applies_retention_by_itself(workspace):
    log_day(workspace, now().date() - timedelta(40), {"answered": 1}, **PRIVATE)
    passages = ServiceFolders(workspace).passages

    with serving(workspace):
        eventually(lambda: not list(passages.glob("*/*")))

    assert b"zebrafinch" not in stored_bytes(workspace)
