import csv
import datetime
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Item
from qa_pipeline.golden.sources.predictions import Prediction, null_scores_for, read_recorded_run
from tests.support.golden import write_xlsx

ANSWERS = {"007": "NA", "12": "Café, “Oslo”", "q3": None}
FORMS = {
    "official.json": '{"007": "NA", "12": "Café, “Oslo”", "q3": ""}',
    "nulls.json": '{"007": "NA", "12": "Café, “Oslo”", "q3": null}',
    "objects.json": '{"007": {"answer": "NA"}, "12": {"answer": "Café, “Oslo”"}, '
    '"q3": {"answer": null, "evidence_span": null}}',
    "hub.json": '[{"id": "007", "prediction_text": "NA"}, '
    '{"id": 12, "prediction_text": "Café, “Oslo”"}, {"id": "q3", "prediction_text": ""}]',
    "wrapped.json": '{"model": "m", "predictions": [{"id": "007", "answer": "NA"}, '
    '{"id": 12, "answer": "Café, “Oslo”"}, {"id": "q3", "answer": " "}]}',
    "lines.jsonl": '{"id": "007", "answer": "NA"}\n\n{"id": 12.0, "answer": "Café, “Oslo”"}\n'
    '{"id": "q3", "answer": null}\n',
    "plain.csv": 'id,answer\n007,NA\n12,"Café, “Oslo”"\nq3,\n',
    "excel.csv": "Friday\r\n\r\nQuestion ID; Prediction \r\n007;NA\r\n12;Café, “Oslo”\r\nq3;",
    "with-gold.tsv": "id\tanswer\tprediction\n007\tx\tNA\n12\tx\tCafé, “Oslo”\nq3\tx\t\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="predictions.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


def read_predictions(path):
    return read_recorded_run(path, ()).rows


def answers_in(path):
    return {id_: found.answer for id_, found in read_predictions(path).items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_answers(saved, name, encoding):
    assert answers_in(saved(FORMS[name], name, encoding)) == ANSWERS


def test_a_file_of_one_json_line_is_a_row_and_not_two_answers(saved):
    assert answers_in(saved('{"id": "q1", "answer": 1911}', "one.jsonl")) == {"q1": "1911"}


def test_measurements_are_read_and_zero_is_not_unknown(saved):
    path = saved(
        "id,answer,evidence,Latency (ms),prompt_tokens,completion_tokens,cost,null_score\n"
        'a,Oslo,in Oslo,12.5,"1,204",0,0,-3.5\nb,Oslo,,,,,,NaN\n'
    )
    assert read_predictions(path) == {
        "a": Prediction(
            answer="Oslo",
            evidence_span="in Oslo",
            latency_ms=12.5,
            input_tokens=1204,
            output_tokens=0,
            cost=0,
            null_score=-3.5,
        ),
        "b": Prediction(answer="Oslo"),
    }


def test_seconds_and_decimal_commas_are_converted(saved):
    assert read_predictions(saved("id;answer;latency_s\na;x;1,250\n"))["a"].latency_ms == 1250


def test_all_problems_are_listed_at_once_with_their_rows(saved):
    path = saved(
        'id,answer,latency_ms,input_tokens\na,x,1,1\na,y,1,1\n,z,1,1\nb,x,slow,1.5\nc,x,"1,250",-4\n'
    )
    with pytest.raises(QAPipelineError) as caught:
        read_predictions(path)
    assert [line.strip().split(";")[0] for line in str(caught.value).splitlines()[1:]] == [
        'row 3: duplicate id "a", also in row 2',
        "row 4: the id or the question is missing",
        'row 5: the latency_ms is "slow"',
        'row 5: the input_tokens is "1.5"',
        'row 6: the latency_ms is "1,250", which is ambiguous',
        "row 6: the input_tokens is -4",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": "x", "a": "y"}', "repeats the key a"),
        ('[{"id": 1, "answer": "x"}, {"id": "1", "answer": "y"}]', 'duplicate id "1"'),
        ('{"a": ["x", "y"], "b": "z"}', "entry 1: the answer should be one piece of text"),
        ('{"a": {"text": "x"}, "b": "z"}', "entry 1: the answer should be one piece of text"),
        ('{"a": -1.5, "b": 0.25}', "like a null-odds file"),
        ('[{"id": "a", "reply": "x"}]', 'no answer column .* among "id", "reply"'),
        ('[{"id": "a", "answer": "x"}, {"id": "b"}]', "entry 2: .*the answer is missing"),
        ('[{"answer": "x"}]', "no id column"),
        ('[{"id": "a", "answer": "x", "null_score": Infinity}]', 'null_score is "inf"'),
        ('[{"id": "a", "answer": null, "error": "timed out"}]', "a failure is no abstention"),
        ('[{"id": "a", "answer": null, "outcome": "schema_failure"}]', "failure is no abstention"),
        ("{}", "no rows"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_is_refused_with_its_cause(saved, text, cause):
    with pytest.raises(QAPipelineError, match=cause):
        read_predictions(saved(text, "predictions.json"))


def require(path, ids):
    items = [Item(id=str(id_), question="Why?") for id_ in ids]
    read_recorded_run(path, items).require(items)


def test_missing_ids_are_counted_and_the_first_are_named(saved):
    with pytest.raises(QAPipelineError, match=r"p.json lacks 7 of the 8 .*\(1, 2, 3, 4, 5 and 2 m"):
        require(saved('{"0": "x"}', "p.json"), range(8))


def test_a_file_for_other_questions_is_told_apart(saved):
    with pytest.raises(QAPipelineError, match='its own rows are for "q7"'):
        require(saved('{"q7": "x"}', "p.json"), [7])


def test_null_odds_keep_the_order_of_their_file(saved):
    path = saved('{"b": 1, "a": -0.30000000000000004}', "odds.json")
    odds = null_scores_for(["a", "b"], {}, null_odds=path)
    assert list(odds.items()) == [("b", 1), ("a", -0.30000000000000004)]


def test_null_odds_must_cover_every_question(saved):
    with pytest.raises(QAPipelineError, match="lacks 1 of the 2"):
        null_scores_for(["a", "b"], {}, null_odds=saved('{"a": 1, "b": null}', "odds.json"))


def test_null_scores_that_are_all_alike_count_as_none():
    predictions = dict.fromkeys("ab", Prediction(answer="x", null_score=0))
    assert null_scores_for(["a", "b"], predictions, null_odds=None) == {}


TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from('\n\t,;"'))
IDS = st.from_regex(r"[0-9][0-9a-zA-Z_.-]{0,8}", fullmatch=True)


@given(st.dictionaries(IDS, TEXT.map(str.strip), min_size=1))
def test_any_answers_survive_every_format(tmp_path_factory, answers):
    table = io.StringIO()
    csv.writer(table).writerows([("id", "answer"), *answers.items()])
    rows = [{"id": id_, "prediction_text": answer} for id_, answer in answers.items()]
    folder = tmp_path_factory.mktemp("forms")
    for name, text in {
        "official.json": json.dumps(answers),
        "list.json": json.dumps(rows, indent=1),
        "lines.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "table.csv": table.getvalue(),
    }.items():
        (folder / name).write_bytes(text.encode())
        assert answers_in(folder / name) == {id_: text or None for id_, text in answers.items()}


KEYS = st.sampled_from(["id", "answer", "latency_s", "input_tokens", "null_score", "error", "q1"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@given(JSON | st.lists(st.fixed_dictionaries({"id": IDS, "answer": TEXT, "input_tokens": JSON})))
def test_any_json_is_read_or_refused_by_name(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("any") / "predictions.json"
    path.write_text(json.dumps(content))
    try:
        outcome = read_predictions(path)
    except QAPipelineError as error:
        outcome = str(error).startswith(str(path))
    assert outcome


def test_a_workbooks_answers_read_as_shown_and_its_figures_unrounded(tmp_path):
    def edit(sheet):
        for cell, number_format in {"B2": "h:mm", "C2": "$0.00", "D2": "#,##0"}.items():
            sheet[cell].number_format = number_format

    rows = [
        ["id", "answer", "cost", "latency_ms", "input_tokens"],
        ["007", datetime.time(7, 40), 0.00012, 1234.5, 90],
        [12, 1912],
        ["q3"],
    ]
    assert read_predictions(write_xlsx(tmp_path / "p.xlsx", rows, edit=edit)) == {
        "007": Prediction(answer="7:40", cost=0.00012, latency_ms=1234.5, input_tokens=90),
        "12": Prediction(answer="1912"),
        "q3": Prediction(answer=None),
    }


def test_parquet_nulls_are_abstentions_and_unknown_figures(tmp_path):
    columns = {
        "id": [7, 8],
        "prediction_text": ["NA", None],
        "latency_ms": [310.5, float("nan")],
        "output_tokens": [0, None],
    }
    pq.write_table(pa.table(columns), tmp_path / "p.parquet")
    assert read_predictions(tmp_path / "p.parquet") == {
        "7": Prediction(answer="NA", latency_ms=310.5, output_tokens=0),
        "8": Prediction(answer=None),
    }


@pytest.mark.parametrize("heading", ["outcome", "status"])
def test_a_failed_request_is_no_abstention_however_it_is_spelt(saved, heading):
    path = saved(f"id,answer,{heading}\n1,,ERROR\n2,,ok\n3,,Timeout\n")
    with pytest.raises(QAPipelineError, match=r"row 2: the request failed.*2 times: also row 4"):
        read_predictions(path)


@pytest.mark.parametrize("status", ["502", "500.0", "Timed out", "error"])
def test_an_error_page_is_no_answer_but_a_failed_assertion_has_one(saved, status):
    with pytest.raises(QAPipelineError, match="row 2: the request failed"):
        read_predictions(saved(f"id,answer,status\n1,Bad gateway,{status}\n"))
    assert answers_in(saved("id,answer,status,error\n1,ten,failed,Expected six\n")) == {"1": "ten"}


@pytest.mark.parametrize(("heading", "cell"), [("error_message", "Reset"), ("statusCode", "503")])
def test_a_failure_under_another_heading_is_no_abstention(saved, heading, cell):
    with pytest.raises(QAPipelineError, match="row 2: the request failed"):
        read_predictions(saved(f"id,answer,{heading}\n1,,{cell}\n"))


def test_beside_semicolons_a_point_is_decimal_only_where_the_column_shows_it(saved):
    text = "id;answer;latency_ms\na;x;1.250\nb;x;{}\n"
    assert read_predictions(saved(text.format("0.5")))["a"].latency_ms == 1.25
    with pytest.raises(QAPipelineError, match=r'"1\.250", which is ambiguous'):
        read_predictions(saved(text.format("980")))
