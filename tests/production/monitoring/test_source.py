"""A team's own tables and traces, from the file to the status."""

import csv
import gzip
import json
import shutil
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import load_workbook

from qa_pipeline.core.records import now
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.production.alerts import Checks
from qa_pipeline.production.days import SAMPLE, Traffic
from qa_pipeline.production.sampling import draw_sample, write_sheet
from qa_pipeline.production.status import write_production_page
from tests.golden.sources.test_traffic import ANSWERS, call, otlp, steps
from tests.support import cli
from tests.support.serving import set_policy, stored_bytes

NOW = now()
TRACES = Path(__file__).parents[2] / "golden" / "sources" / "traces"
SOURCE = {"id": "pool.md", "text": "The pool opens at 06:30. Towels cost 2 euros."}
DECLINE = {"answer": "I'm sorry, I could not find that in the documents."}
INVENTED = {"answer": "Helicopter rides leave from the roof at 19:45 [pool.md]."}
FAILED = {"answer": "", "error": "the index is gone"}


def requests(count, *, ago=0.0, hours=0.01, **fields):
    """`count` requests over so many `hours`, which ended `ago` hours ago."""
    return [
        {
            "timestamp": (NOW - timedelta(hours=ago + hours * back / count)).isoformat(),
            "question": f"When does the pool open? ({ago}, {back})",
            "answer": "The pool opens at 06:30 [pool.md].",
            "retrieved": [SOURCE],
            "version": "b1",
            "latency_ms": 80,
        }
        | fields
        for back in range(count, 0, -1)
    ]


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "logs").mkdir()
    return configure(tmp_path)


def configure(root, **policy):
    return set_policy(root, **{"monitoring": {"source": "logs/*"}} | policy)


def log(workspace, rows, name="app.jsonl", mode="a"):
    with (path := workspace.root / "logs" / name).open(mode) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def read(workspace):
    return Traffic(workspace, load_policy(workspace.policy_file))


def total(workspace, figure="requests"):
    return sum(getattr(day.total, figure) for day in read(workspace).days())


def status(workspace, *rows):
    for some in rows:
        log(workspace, some)
    return write_production_page(read(workspace))[1]


def reasons(workspace, *rows):
    return status(workspace, *rows).alerts


def usual(days=3, after=1):
    return [row for back in range(days, 0, -1) for row in requests(120, ago=24 * (back + after))]


def test_the_command_exits_by_the_status_and_sends_each_alert_once(workspace, hook):
    configure(workspace.root, webhook_env="HOOK")

    def monitor():
        result = cli.run("monitor", "--json", cwd=workspace.root)
        return result.returncode, json.loads(result.stdout)

    code, found = monitor()
    assert (code, found["status"]) == (3, "not checked")
    assert "no file matches logs/*" in found["reason"]
    log(workspace, requests(120, ago=0.1))
    code, found = monitor()
    assert (code, found["builds"]["b1"]["groundedness"]) == (0, pytest.approx(100, abs=5))
    log(workspace, requests(30, **FAILED))
    code, found = monitor()
    assert (code, found["errors"]) == (1, {'"the index is gone"': 30})
    assert "the index is gone" in Path(found["page"]).read_text()
    assert monitor()[0] == 1
    (sent,) = hook.requests
    assert "ALERT errors: 20.0% of 150" in sent.body["text"]


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        (DECLINE, "abstention_rate"),
        (INVENTED, "groundedness"),
        ({"answer": "The pool opens at 06:30."}, "citations"),
        ({"feedback": "thumbs_down"}, "feedback"),
    ],
)
def test_a_fault_alerts_on_its_second_day_too_and_names_its_build(workspace, fault, name):
    bad = fault | {"version": "b2"}
    found = reasons(workspace, usual(), requests(120, ago=24, **bad), requests(120, **bad))
    assert f"since {(NOW - timedelta(hours=24.005)).date()}, with build b2" in found[name]


def test_a_new_build_is_held_to_the_one_before_it_and_a_rollback_ends_the_alert(workspace):
    assert status(workspace, requests(150, ago=0.3)).state == "healthy"
    bad = requests(150, ago=0.2, version="b2", **DECLINE)
    assert "with build b2" in reasons(workspace, bad)["abstention_rate"]
    assert status(workspace, requests(150, ago=0.1)).state == "healthy"


@pytest.mark.parametrize("count", [30, 60])
def test_an_alert_names_its_build_though_several_are_too_quiet_to_judge(workspace, count):
    mixed = requests(count, version="b2", **DECLINE) + requests(110 - count, version="b3")
    assert reasons(workspace, usual(), mixed)["abstention_rate"].endswith("with build b2")


def test_quiet_builds_are_judged_together_beside_a_busy_one(workspace):
    rows = [row for n in range(3) for row in requests(60, ago=n / 50, version=f"p{n}", **DECLINE)]
    assert "abstention_rate" in reasons(workspace, usual(), rows, requests(2000, hours=3))
    checks = Checks(read(workspace).days(), read(workspace).policy)
    assert "abstention_rate" in checks.by_day[checks.days[-1].day].alerts


def test_an_alert_keeps_its_first_day_beside_a_sound_build(workspace):
    for ago in (48, 24, 0):
        log(workspace, requests(120, ago=ago) + requests(120, ago=ago, version="b2", **DECLINE))
    first = (NOW - timedelta(hours=48.005)).date()
    assert f"since {first}, with build b2" in reasons(workspace, usual(after=2))["abstention_rate"]


def test_a_slow_canary_stays_an_alert_though_it_has_few_requests_an_hour(workspace):
    configure(workspace.root, budgets={"latency_p95_ms": 300})
    slow = requests(100, hours=5, version="b2", latency_ms=9000)
    assert "build b2" in reasons(workspace, requests(2500, hours=5), slow)["latency_p95"]


def test_a_few_failures_that_name_no_build_are_no_failing_build(workspace):
    failed = requests(100, hours=5, version=None, **FAILED)
    assert reasons(workspace, requests(2500, hours=5), failed) == {}


def test_a_small_share_of_traffic_on_a_failing_build_alerts(workspace):
    rows = requests(2500, hours=3) + requests(100, hours=3, version="b2", **FAILED)
    assert "build b2" in reasons(workspace, rows)["errors"]


@pytest.mark.parametrize(("fault", "name"), [(FAILED, "errors"), (DECLINE, "abstention_rate")])
def test_the_latest_requests_count_however_good_the_day(workspace, fault, name):
    found = reasons(workspace, requests(1500, ago=0.02, hours=0.3), requests(50, **fault))
    assert found[name].startswith("in the latest requests")


def test_an_outage_stays_an_alert_for_an_hour_and_ends_once_a_busy_hour_is_sound(workspace):
    outage = requests(300, ago=3) + requests(100, ago=2.5, **FAILED)
    assert list(reasons(workspace, outage, requests(200, ago=2))) == ["errors"]
    assert status(workspace, requests(200)).state == "healthy"


def test_a_few_failures_among_the_latest_requests_are_chance(workspace):
    assert status(workspace, requests(500, ago=0.2), requests(4, **FAILED)).state == "healthy"


def test_own_checks_score_traffic_and_a_new_one_scores_the_kept_sample(workspace):
    assert reasons(workspace, requests(120)) == {}
    (workspace.root / "checks.py").write_text(
        "def short(answer):\n    return len(answer) < 99\n\n"
        "def right(answer, gold_answers):\n    return answer in gold_answers\n"
    )
    custom = {name: {"function": f"checks:{name}"} for name in ("short", "right")}
    configure(workspace.root, rules={"custom": custom | {"times": {"not_contains": "06:30"}}})
    found = status(workspace)
    assert list(found.alerts) == ["custom:times"]
    assert found.metrics.total.flat()["custom:short"] == 100
    assert "custom:right" in found.unchecked


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.parquet", "t.json", "t.jsonl.gz", "t.xlsx"])
def test_every_kind_of_table_gives_the_same_figures(workspace, name):
    rows = requests(5, feedback="up") + requests(2, **DECLINE, feedback="down")
    rows += requests(1, **FAILED)
    table, path = pd.DataFrame(rows), workspace.root / "logs" / name
    flat = table.assign(retrieved=table["retrieved"].map(json.dumps))
    {
        ".csv": lambda: flat.to_csv(path, index=False, encoding="utf-8-sig"),
        ".tsv": lambda: flat.to_csv(path, index=False, sep="\t", encoding="utf-16"),
        ".xlsx": lambda: flat.to_excel(path, index=False),
        ".parquet": lambda: table.assign(timestamp=pd.to_datetime(table["timestamp"])).to_parquet(
            path
        ),
        ".json": lambda: path.write_text(json.dumps(rows, indent=1)),
        ".gz": lambda: path.write_bytes(gzip.compress("\n".join(map(json.dumps, rows)).encode())),
    }[path.suffix]()
    figures = ("answered", "abstained", "failed", "complaints")
    assert [total(workspace, each) for each in figures] == [5, 2, 1, 2]


@pytest.mark.parametrize("kind", ["genai", "genai-logs", "openinference", "langfuse"])
def test_real_traces_give_requests_with_their_build_and_scores(workspace, kind, monkeypatch):
    monkeypatch.setattr("qa_pipeline.production.source.now", lambda: NOW + timedelta(36_500))
    shutil.copy(TRACES / f"{kind}.jsonl", workspace.root / "logs")
    (day,) = read(workspace).days()
    figures = day.releases["build-7"]
    assert (figures.answered, figures.failed) == (3, 1)
    assert figures.flat()["groundedness"] > 90


def test_a_trace_counts_once_while_its_spans_come_in_and_an_unclear_one_is_asked_about(workspace):
    def at(document):
        moment = f'UnixNano": "{int(NOW.timestamp()) // 10}'
        return json.loads(json.dumps(document).replace('UnixNano": "', moment))

    asked = [{"role": "user", "content": "When?"}]
    log(workspace, [at(otlp(call(asked, start=2, parentSpanId="b1")))])
    assert total(workspace) == 1
    log(workspace, [{"resourceSpans": [7]}, at(otlp(call(asked)))])
    assert (total(workspace), status(workspace).damaged) == (1, 1)

    log(workspace, [at(steps(ANSWERS, ("Be warm.", "At six.", "Six!")))], mode="w")
    assert "'chat#1', 'chat#2' could each give" in " ".join(status(workspace).sentences)
    configure(workspace.root, monitoring={"source": "logs/*", "span": "chat#2"})
    (day,) = read(workspace).days()
    assert [row.a.answer for row in read(workspace).sampled(day.day).values()] == ["Six!"]


def test_damaged_lines_are_counted_and_stop_nothing(workspace):
    path = log(workspace, requests(60, ago=0.1))
    with path.open("a") as file:
        file.write('{"timestamp": "20\n7\n\0\0\n')
    found = status(workspace, requests(1, timestamp="soon"), requests(60))
    assert (found.state, found.damaged, found.metrics.total.requests) == ("healthy", 4, 120)
    assert "4 damaged lines" in found.headline


def test_an_open_quotation_mark_costs_a_csv_file_one_row(workspace):
    with (workspace.root / "logs" / "t.csv").open("w", newline="") as file:
        file.write(f'timestamp,question,answer\n{NOW.isoformat()},"When\n')
        csv.writer(file).writerows([NOW.isoformat(), "When?", said] for said in ("Six", "A\nB") * 3)
    assert (total(workspace), status(workspace).damaged) == (6, 1)


def test_a_file_that_cannot_be_read_is_never_healthy(workspace):
    log(workspace, [{"question": "When?", "answer": "Six"}] * 3, "other.jsonl")
    found = status(workspace, requests(120))
    assert found.state == "not checked"
    assert "other.jsonl cannot be read: a row has no past `timestamp`" in " ".join(found.sentences)


def test_a_file_is_not_read_twice_and_a_growing_one_only_from_where_it_ended(workspace):
    path = log(workspace, requests(200, ago=0.1))
    assert total(workspace) == 200
    # Damage in the middle would show, if those bytes were read again.
    with path.open("r+b") as file:
        file.seek(20_000)
        file.write(b"\0" * 500)
    log(workspace, requests(5))
    assert (total(workspace), status(workspace).damaged) == (205, 0)
    path.unlink()
    assert total(workspace) == 205


def test_a_line_that_is_being_written_counts_once_it_is_whole(workspace):
    line = json.dumps(requests(1)[0]) + "\n"
    path = log(workspace, requests(3, ago=0.1))
    for part, count, damaged in ((line[:40], 3, 1), (line[40:], 4, 0)):
        with path.open("a") as file:
            file.write(part)
        assert (total(workspace), status(workspace).damaged) == (count, damaged)


def test_rotated_overlapping_and_corrected_files_count_each_request_once(workspace):
    old, new = requests(3, ago=0.2), requests(1, ago=0.1) * 2
    path = log(workspace, old)
    assert total(workspace) == 3
    log(workspace, new[:1])
    assert total(workspace) == 4
    log(workspace, new[1:])
    assert total(workspace) == 5
    path.rename(path.with_name("app.1.jsonl"))
    log(workspace, [row | {"feedback": -1} for row in new] + requests(2, **FAILED))
    assert [total(workspace, each) for each in ("requests", "complaints", "failed")] == [7, 2, 2]
    log(workspace, new + requests(2), mode="w")
    assert (total(workspace), total(workspace, "failed")) == (7, 0)


def test_feedback_that_is_logged_later_under_the_same_id_adds_no_request(workspace):
    (row,) = requests(1, id=7)
    for logged, complaints in ((row, 0), (row | {"feedback": "down"}, 1)):
        log(workspace, [logged])
        assert (total(workspace), total(workspace, "complaints")) == (1, complaints)


@pytest.mark.parametrize("name", ["app.jsonl", "feedback.jsonl"])
def test_a_row_with_only_feedback_rates_its_request_and_is_no_failure(workspace, name):
    noon = (NOW - timedelta(1)).replace(hour=12)
    rows = [row | {"id": n} for n, row in enumerate(requests(3, timestamp=noon.isoformat()))]
    later = {"timestamp": (noon + timedelta(hours=1)).isoformat(), "feedback": "down"}
    log(workspace, [later | {"id": 0}], name)
    assert total(workspace) == 0
    log(workspace, rows)
    assert total(workspace, "complaints") == 1
    log(workspace, [later | {"id": 2}, later | {"id": 1, "error": "timed out"}], name)
    assert [total(workspace, each) for each in ("requests", "complaints", "failed")] == [4, 3, 1]
    drawn = draw_sample(read(workspace), noon.date())
    complaints = {row.item.question for row in drawn.rows if "complaint" in row.item.tags}
    assert complaints == {rows[0]["question"], rows[2]["question"]}


def test_the_sample_is_seeded_and_complaints_do_not_tilt_it(workspace, tmp_path):
    noon = (NOW - timedelta(1)).replace(hour=12).isoformat()
    rows = requests(6000, timestamp=noon) + requests(2000, ago=2, timestamp=noon, **DECLINE)
    rows += requests(200, ago=1, timestamp=noon, feedback=0, answer="The pool opens at 06:30.")
    configure(workspace.root, rules={"groundedness": "off"})
    for part in (rows[:3000], rows[3000:]):
        log(workspace, part)
        (in_parts,) = read(workspace).days()
    shutil.rmtree(workspace.state)
    (at_once,) = read(workspace).days()
    assert in_parts.total.flat()["citations"] == pytest.approx(96.8, abs=2)
    assert in_parts.total.abstained == pytest.approx(2000, rel=0.15)
    assert in_parts.total.tally("abstention_rate").count < SAMPLE + 50
    # Rows that the first part had scored may lengthen the sample, and one moves it by 0.13.
    assert in_parts.total.flat()["citations"] == pytest.approx(
        at_once.total.flat()["citations"], abs=0.5
    )
    assert {tally.count < SAMPLE + 50 for tally in at_once.total.scores.values()} == {True}


def test_with_no_text_stored_traffic_is_scored_and_none_of_it_kept(workspace):
    configure(workspace.root, service={"store_text": False})
    assert status(workspace, requests(120)).metrics.total.flat()["citations"] == 100
    shutil.rmtree(workspace.root / "logs")
    assert b"The pool" not in stored_bytes(workspace)


def test_the_review_starts_from_complaints_and_low_scores(workspace):
    configure(workspace.root, monitoring={"source": "logs", "review_size": 8})
    rows = requests(100, ago=1) + requests(9, ago=2, feedback="down")
    log(workspace, rows + requests(5, ago=3, **INVENTED))
    sample = draw_sample(read(workspace), NOW.date() - timedelta(2))
    assert sample.reasons[:6] == ("complaint",) * 4 + ("low score",) * 2
    assert sample.rows[0].note.startswith("The user complained")
    assert sample.rows[4].a.answer == INVENTED["answer"]
    assert sample.table()["stands_for"].sum() == pytest.approx(114)


def test_a_corrected_complaint_joins_a_private_set_whole_and_it_stays_private(workspace):
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi."}]
    log(workspace, requests(2) + requests(1, ago=1, feedback="down", history=turns))
    name = ("--name", "own")
    cli.invoke(
        "golden-set",
        "import",
        log(workspace, requests(2), "../a.jsonl"),
        *name,
        "--unlabelled",
        workspace=workspace,
    )
    sheet = write_sheet(workspace, draw_sample(read(workspace), NOW.date() - timedelta(1)).rows)
    book = load_workbook(sheet)
    cells = {heading.value: cell for heading, cell in zip(*book.active[1:2], strict=True)}
    assert cells["sources"].value == SOURCE["text"]
    cells["answer"].value, cells["reviewed"].value = "At seven.", "yes"
    book.save(sheet)

    cli.invoke("golden-set", "import", sheet, *name, "--append", workspace=workspace)

    golden = load_golden_set(workspace, "own")
    (item,) = [item for item in golden.items if "complaint" in item.tags]
    assert (item.answers, item.passage, len(item.history)) == (("At seven.",), "", 2)
    assert golden.private


def test_one_star_is_a_complaint_on_a_day_when_nobody_gives_more(workspace):
    log(workspace, [row | {"feedback": 5} for row in usual()], "earlier.jsonl")
    assert list(reasons(workspace, requests(120, feedback=1))) == ["feedback"]


@pytest.mark.parametrize("line", ["a line of another format", json.dumps({"when": "now"})])
def test_traffic_whose_latest_lines_cannot_be_read_is_not_checked_until_it_can(workspace, line):
    with log(workspace, requests(120, ago=5)).open("a") as file:
        file.write(f"{line}\n" * 60)
    found = status(workspace)
    assert found.state == "not checked"
    assert "the last 60 lines of" in " ".join(found.sentences)
    assert status(workspace, requests(120)).state == "healthy"


@pytest.mark.parametrize("name", ["app.jsonl", "next.jsonl"])
def test_a_trace_that_fails_before_its_question_is_recorded_is_a_failed_request(workspace, name):
    def traces(count, root, **fields):
        start = {"startTimeUnixNano": int(NOW.timestamp() * 1e9), "spanId": "1", "name": root}
        spans = (start | fields | {"traceId": f"{root}{count}-{n}"} for n in range(count))
        return [{"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]} for span in spans]

    said = {"input.value": "When does the pool open?", "output.value": "At 06:30."}
    attributes = [{"key": key, "value": {"stringValue": text}} for key, text in said.items()]
    failed = {"status": {"code": 2, "message": "the index is gone"}}
    good = traces(120, "POST /ask", attributes=attributes)
    assert status(workspace, good, traces(30, "GET /login", **failed)).state == "healthy"
    log(workspace, traces(50, "POST /ask", **failed), name)
    assert "of 170 requests failed (50 with an error)" in reasons(workspace)["errors"]
