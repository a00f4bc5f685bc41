import csv
import json

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.judging.equivalence import Case
from qa_pipeline.judging.labels import read_labels, write_unlabelled

HEADER = "question,gold_answers,answer,label\n"


def read(tmp_path, text, name="labels.csv"):
    (tmp_path / name).write_text(text)
    return read_labels(tmp_path / name)


def test_an_exported_sample_comes_back_whole_and_runs_no_formula(tmp_path):
    cases = [
        Case("How cold?", ("-5", "minus five"), "=1+1"),
        Case('Which "pipe",\nthen?', ("a|b", "café"), "'@home"),
        Case("Which list?", ("[1]",), "+1"),
    ]
    write_unlabelled(path := tmp_path / "labels.csv", [(case, "@passage") for case in cases])
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *((row | {"label": "Y"}).values() for row in rows)])
    assert read_labels(path).rows == [(case, True) for case in cases]


def test_a_file_that_may_hold_labels_is_never_overwritten(tmp_path):
    (path := tmp_path / "labels.csv").write_text("a day's work")
    with pytest.raises(QAPipelineError, match="may hold labels"):
        write_unlabelled(path, [])
    assert path.read_text() == "a day's work"


def test_rows_without_a_label_are_counted_and_left_out(tmp_path):
    labels = read(tmp_path, HEADER + "Who?,Ada | Orr,Tom,No\nWho?,Ada,Eve,\n")
    assert (labels.rows, labels.unlabelled) == ([(Case("Who?", ("Ada", "Orr"), "Tom"), False)], 1)


def test_json_lines_may_hold_lists_numbers_and_booleans(tmp_path):
    row = {"question": "When?", "gold_answers": [1911], "answer": 0, "label": False}
    assert read(tmp_path, json.dumps(row), "l.jsonl").rows == [
        (Case("When?", ("1911",), "0"), False)
    ]


def test_every_bad_row_is_named(tmp_path):
    with pytest.raises(QAPipelineError) as raised:
        read(tmp_path, HEADER + "Who?,Ada,Tom,maybe\nWho?,,Tom,yes\n")
    assert 'row 2: the label "maybe" is neither yes nor no' in str(raised.value)
    assert "row 3: a cell is empty under gold_answers" in str(raised.value)


def test_nq301_is_joined_to_its_gold_answers(public_data):
    rows = read_labels(public_data / "nq301").rows
    assert (len(rows), sum(label for _, label in rows)) == (1490, 816)


def test_nq301s_model_verdicts_are_not_taken_for_peoples(tmp_path):
    with pytest.raises(QAPipelineError, match="a model's verdicts"):
        read(tmp_path, HEADER + "Who?,Ada,Tom,no\n", "NQ301_BEM.tsv")


def test_nq301_without_its_gold_answers_names_the_missing_file(tmp_path):
    with pytest.raises(QAPipelineError, match=r"NQ301_BEM\.tsv, which is missing"):
        read(tmp_path, "Question\tModel answer\tAcceptable?\nwho\tTom\tNo\n", "NQ301_human.tsv")
