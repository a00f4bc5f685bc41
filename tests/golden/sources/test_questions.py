import json
import subprocess
import sys
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.sources.columns import column_pairs
from qa_pipeline.golden.sources.questions import LIMITS, ReadOptions, read_questions
from tests.support.golden import (
    AGENT,
    CAFE,
    HEADER,
    ITEMS,
    ROWS,
    hub_rows,
    squad_document,
    write_csv,
    write_jsonl,
    write_xlsx,
)

TABLE = [HEADER, *ROWS]
PLAIN = ["passage", "question", "answer"]
UNTIDY = [["Our questions, March"], [], [" ID", "Title ", "CONTEXT", "Question", "Answers"], []]
UNTIDY += [*ROWS[:2], [""] * 5, *ROWS[2:], []]
NUMBERS = [HEADER, [1, *ROWS[0][1:4], 1912], [2.0, *ROWS[1][1:4], None], *ROWS[2:]]

SAVED = {
    "clean.csv": lambda path: write_csv(path, TABLE),
    "bom.csv": lambda path: write_csv(path, TABLE, encoding="utf-8-sig"),
    "unicode.txt": lambda path: write_csv(path, TABLE, encoding="utf-16", delimiter="\t"),
    "windows.csv": lambda path: write_csv(path, TABLE, encoding="cp1252", line_end="\r\n"),
    "semicolons.csv": lambda path: write_csv(path, UNTIDY, delimiter=";"),
    "untidy.xlsx": lambda path: write_xlsx(path, UNTIDY),
    "numbers.xlsx": lambda path: write_xlsx(path, NUMBERS),
    "flat.jsonl": lambda p: write_jsonl(
        p, [dict(zip(HEADER, r, strict=True)) for r in NUMBERS[1:]]
    ),
    "hub.jsonl": lambda path: write_jsonl(path, hub_rows(ITEMS)),
    "hub.parquet": lambda path: pq.write_table(pa.Table.from_pylist(hub_rows(ITEMS)), path),
    "squad.json": lambda path: path.write_text(json.dumps(squad_document(ITEMS), indent=1)),
}


@pytest.fixture
def read(tmp_path):
    def read(rows, **options):
        return read_questions(write_csv(tmp_path / "q.csv", rows), ReadOptions(**options))

    return read


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_a_table_gives_the_same_items(tmp_path, name):
    SAVED[name](tmp_path / name)
    questions = read_questions(tmp_path / name)
    assert (questions.items, questions.warnings) == (ITEMS, ())


def test_a_dataset_is_read_by_split(local_dataset):
    name = "hf:" + local_dataset(train=hub_rows(ITEMS[:1]), validation=hub_rows(ITEMS))
    assert read_questions(name, ReadOptions(split="validation")).items == ITEMS
    with pytest.raises(QAPipelineError, match="train, validation; name one with --split"):
        read_questions(name)


@pytest.mark.parametrize(
    ("source", "looked_up"),
    [("acme/faq-v1.1", None), ("hf:acme/a.csv", "acme/a.csv"), ("a.csv", None)],
)
def test_only_what_is_called_a_dataset_is_looked_up(monkeypatch, tmp_path, source, looked_up):
    names = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.load_dataset", lambda name, _: names.append(name) or {"all": []})
    with pytest.raises(QAPipelineError, match="no rows" if looked_up else "No such file"):
        read_questions(source)
    assert names == [looked_up] * bool(looked_up)


@pytest.mark.parametrize(
    "cell",
    [
        "007 | Agent 007",
        '["007", "Agent 007", "007"]',
        "['007', 'Agent 007']",
        "['007' 'Agent 007']",
        "{'text': array(['007', 'Agent 007'], dtype=object), 'answer_start': array([6, 0])}",
        "[{'text': '007', 'answer_start': 6}, {'text': 'Agent 007', 'answer_start': 0}]",
    ],
)
def test_several_answers_in_one_cell_are_all_kept(read, cell):
    assert read([PLAIN, [AGENT, "Who?", cell]]).items[0].answers == ("007", "Agent 007")


def test_several_answers_may_take_columns_rows_or_a_named_separator(read):
    columns = read([[*PLAIN, "Answer 2"], [AGENT, "Who?", "007", "Agent 007"]])
    rows = read([PLAIN, [AGENT, "Who?", "007"], [AGENT, "Who?", "Agent 007"]])
    parted = read([PLAIN, [AGENT, "Who?", "007; Agent 007"]], answer_separator=";")
    assert columns.items == rows.items == parted.items
    assert rows.items[0].answers == ("007", "Agent 007")
    assert "merged" in rows.warnings[0]


@pytest.mark.parametrize("answer", ["[1]", "a|b", "[]"])
def test_an_answer_that_stands_in_the_passage_is_never_taken_apart(read, answer):
    assert read([PLAIN, ["See [1], [] and a|b.", "What?", answer]]).items[0].answers == (answer,)


def test_a_text_means_unanswerable_only_when_the_option_says_so(read):
    rows = [PLAIN, [CAFE, "Who?", "N/A"], [CAFE, "Why?", "None"]]
    guessed = read(rows)
    assert [item.answers for item in guessed.items] == [("N/A",), ("None",)]
    assert '--unanswerable "N/A"' in guessed.warnings[0]
    assert [i.answers for i in read(rows, unanswerable=["n/a"]).items] == [(), ("None",)]


def test_an_answer_that_is_not_in_its_passage_is_a_warning(read):
    (warning,) = read([PLAIN, [CAFE, "When?", "long ago"]]).warnings
    assert 'row 2 "long ago"' in warning


def test_a_row_that_stops_before_its_answer_is_a_warning(read):
    (warning,) = read([PLAIN, [AGENT, "Who?", ""], [AGENT, "Which?"]]).warnings
    assert warning.endswith("read as unanswerable (1): row 3")


def test_a_question_with_relevant_documents_and_no_answer_is_a_warning(tmp_path):
    path = tmp_path / "questions.csv"
    path.write_text("question,answer,relevant_ids\nWho?,Ada,a.md\nWhen?,,b.md\nWhy?,,\n")
    (warning,) = read_questions(path).warnings
    assert "read as unanswerable (1): row 3" in warning


def test_other_columns_are_mapped_and_win_over_the_usual_names(read):
    rows = [["Body", "question", "answer", "Truth"], [AGENT, "Who?", "Bond", "007"]]
    assert "Body" in read(rows).ignored
    questions = read(rows, columns=dict(column_pairs(["context=body", "answer=Truth"])))
    assert (questions.items[0].answers, questions.ignored) == (("007",), ("answer",))


def test_a_mapping_must_name_a_known_key_and_a_present_heading(read):
    with pytest.raises(QAPipelineError, match='did you mean "passage"'):
        read(TABLE, columns={"pasage": "Body"})
    with pytest.raises(QAPipelineError, match=r"no tags column \(Topic\)"):
        read(TABLE, columns={"tags": "Topic"})


def test_a_generated_id_depends_on_the_passage_and_question_alone(read):
    first = read([PLAIN, [CAFE, "Who?", ""], [AGENT, "Who?", "007"]]).items
    second = read([PLAIN, [AGENT, "Who?", "Agent"], [CAFE, "Who?", ""]]).items
    assert first[0].id == second[1].id != first[1].id == second[0].id


def test_an_annotation_tools_export_is_accepted_whatever_its_offsets(tmp_path):
    passage = "Filler words. " * 5000 + AGENT
    start = passage.find("007")
    qas = [
        {"id": n, "question": f"Who {n}?", "answers": [{"text": "007", "answer_start": start + n}]}
        for n in range(3)
    ]
    document = {"data": [{"paragraphs": [{"context": passage, "document_id": 9, "qas": qas}]}]}
    questions = read_questions(write_jsonl(tmp_path / "q.json", [document]))
    assert [(i.id, i.title, i.answers) for i in questions.items] == [
        (n, "", ("007",)) for n in "012"
    ]


def test_all_of_a_files_problems_are_listed_at_once(read):
    rows = [
        ["id", *PLAIN, "is_impossible"],
        ["a", AGENT, "", "007", ""],
        ["a", AGENT, "Which?", "007", ""],
        ["b", AGENT, "Where?", "NA", "true"],
        ["c", AGENT, "Why?", "", "false"],
        ["d", AGENT, "Who?", "007", ""],
        ["e", AGENT, "who", "", ""],
        ["f", "x" * (LIMITS["passage"] + 1), "What?", "x", ""],
        ["g", AGENT, "How?", "", "", "extra"],
    ]
    with pytest.raises(QAPipelineError, match="has 7 problems") as caught:
        read(rows)
    for problem in (
        "row 2: the question is missing",
        'row 3: duplicate id "a", also in row 2',
        "row 4: conflicting labels: marked unanswerable",
        "row 5: conflicting labels: marked answerable",
        "row 7: conflicting labels: row 6 has",
        "row 8: the passage has 1,000,001 characters",
        "row 9: 6 cells under 5 headings",
    ):
        assert problem in str(caught.value)


def test_contradictory_rows_can_be_kept_or_dropped(read):
    rows = [*TABLE, ["5", "Spy", AGENT, "Which agent?", ""]]
    assert len(read(rows, conflicts="keep").items) == 5
    assert [item.id for item in read(rows, conflicts="drop").items] == ["1", "2", "4"]


def test_contradictions_in_squads_layouts_are_kept_with_a_warning(tmp_path):
    items = (*ITEMS, replace(ITEMS[0], id="5", answers=()))
    for records in ([squad_document(items)], hub_rows(items)):
        questions = read_questions(write_jsonl(tmp_path / "q.json", records))
        assert questions.items == items
        assert "were kept (2): 1, 5" in questions.warnings[0]


def test_only_the_reviewed_rows_of_a_review_sheet_are_read(read):
    rows = [[*PLAIN, "reviewed"], ["- 5 left", "'=Left?", "'- 5", "Yes"], [CAFE, "", "", "no"]]
    questions = read([*rows, [CAFE, "Who?", "", ""]])
    assert [(item.question, item.answers) for item in questions.items] == [("=Left?", ("- 5",))]
    assert questions.unreviewed == 2
    with pytest.raises(QAPipelineError, match='reviewed is "maybe"; write yes or no'):
        read([*rows, [CAFE, "Who?", "", "maybe"]])


def test_the_whole_dev_file_is_read_without_pandas_or_dagster(squad_file):
    script = (
        "import sys; from qa_pipeline.golden.sources.questions import read_questions; "
        "read = read_questions(sys.argv[1]); "
        "print(len(read.items), {'pandas', 'dagster'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, squad_file], text=True)
    assert output.split() == ["11873", "set()"]


def test_a_formulas_error_is_no_passage_or_question(read):
    with pytest.raises(QAPipelineError, match=r"(?s)passage is #N/A.*question is #NAME\?"):
        read([HEADER, ["1", "", "#N/A", "Who?", ""], ["2", "", CAFE, "#NAME?", ""]])


def test_a_gold_answer_that_f1_cannot_see_is_a_warning_even_if_it_is_in_the_passage(read):
    answers = ["-", "A", "A | Gate A", "Gate A"]
    rows = [[n, "", "Gate A is well-known.", f"Why {n}?", text] for n, text in enumerate(answers)]
    (warning,) = read([HEADER, *rows]).warnings
    assert '(2): "-", "A";' in warning
