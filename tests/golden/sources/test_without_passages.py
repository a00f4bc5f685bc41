import json

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Turn
from qa_pipeline.golden.sources.questions import ReadOptions, read_questions
from tests.support.golden import write_csv, write_jsonl, write_xlsx

TURNS = [{"role": "user", "content": "Is there a gym?"}, {"role": "assistant", "content": "Yes."}]
HISTORY = (Turn("user", "Is there a gym?"), Turn("assistant", "Yes."))


@pytest.fixture
def read(tmp_path):
    def read(rows, **options):
        write, name = (
            (write_jsonl, "q.jsonl") if isinstance(rows[0], dict) else (write_csv, "q.csv")
        )
        return read_questions(write(tmp_path / name, rows), ReadOptions(**options))

    return read


def test_a_question_and_its_answer_are_enough(read):
    questions = read([["Friday's list"], ["Question", "Answer"], ["Where?", "Oslo"], ["Who?", ""]])
    assert [(i.passage, i.answers, i.unanswerable) for i in questions.items] == [
        ("", ("Oslo",), False),
        ("", (), True),
    ]
    assert questions.warnings == ()


def test_a_file_with_no_answer_column_is_refused_until_it_is_called_unlabelled(read):
    with pytest.raises(QAPipelineError, match=r"no answer column.*pass --unlabelled"):
        read([["question"], ["Where?"]])
    (item,) = read([["question"], ["Where?"]], unlabelled=True).items
    assert (item.unlabelled, item.unanswerable) == (True, False)


def test_a_blank_passage_is_refused_among_others_unless_all_are(read):
    rows = [["passage", "question", "answer"], ["", "Who?", "Ada"], ["In Oslo.", "Where?", "Oslo"]]
    with pytest.raises(QAPipelineError, match=r"row 2: the passage is missing.*--column passage="):
        read(rows)
    assert [item.passage for item in read(rows, columns={"passage": ""}).items] == ["", ""]
    assert read(rows[:2]).items[0].passage == ""


@pytest.mark.parametrize(
    "cell",
    ["d1,d2", "d2; d1", "d1 | d2", "d1\nd2", "d1 d2", "[d1, d2]", '["d1", "d2"]', "['d1' 'd2']"],
)
def test_relevant_ids_are_read_as_people_write_them(read, cell):
    (item,) = read([["question", "answer", "Relevant IDs"], ["Where?", "Oslo", cell]]).items
    assert (item.relevant_ids, item.relevance) == (("d1", "d2"), ())


def test_relevant_ids_may_be_numbers_names_or_graded(read, tmp_path):
    rows = [["question", "answer", "relevant_ids"], ["A?", "a", 7], ["B?", "b", "Staff guide.pdf"]]
    items = read_questions(write_xlsx(tmp_path / "q.xlsx", rows)).items
    assert [item.relevant_ids for item in items] == [("7",), ("Staff guide.pdf",)]
    (item,) = read([{"question": "A?", "answer": "a", "relevant_ids": {"x": 2, "y": 0}}]).items
    assert (item.relevant_ids, item.relevance) == (("x",), (2,))


@pytest.mark.parametrize(
    "text",
    [
        "1 0 b 2\n1 0 a 1\n1 0 c 0\n9 0 a 1\n",
        "query-id\tcorpus-id\tscore\r\n1\ta\t1\r\n1\tb\t2\r\n9\ta\t1",
    ],
)
def test_qrels_grade_beirs_queries_and_choose_among_them(read, tmp_path, text):
    (tmp_path / "qrels").write_text(text)
    queries = [{"_id": "1", "text": "Where?", "metadata": {}}, {"_id": "2", "text": "Who?"}]
    questions = read(queries, unlabelled=True, qrels=tmp_path / "qrels")
    (item,) = questions.items
    assert (item.relevant_ids, item.relevance, item.unlabelled) == (("a", "b"), (1, 2), True)
    assert [warning.rpartition(" ")[2] for warning in questions.warnings] == ["9", "2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("7 0 a 1", "judges none of these"), ("1 Q0 a 1 3.2 run", "line 1.*not a judgement")],
)
def test_the_wrong_qrels_are_refused(read, tmp_path, text, cause):
    (tmp_path / "qrels").write_text(text)
    with pytest.raises(QAPipelineError, match=cause):
        read([{"id": 1, "question": "Where?", "answer": "Oslo"}], qrels=tmp_path / "qrels")


def test_relevance_without_an_answer_is_unlabelled_only_on_request(read):
    rows = [["question", "answer", "relevant_ids"], ["A?", "x", "d1"], ["B?", "", "d2"]]
    assert read(rows).items[1].unanswerable
    items = read(rows, unlabelled=True, columns={"answer": "answer"}).items
    assert [(item.answers, item.unlabelled) for item in items] == [(("x",), False), ((), True)]


@pytest.mark.parametrize(
    "row",
    [
        {"question": "When?", "history": TURNS},
        {"question": "When?", "history": json.dumps(TURNS)},
        {"question": "When?", "chat_history": str(TURNS)},
        {
            "messages": [
                {"role": "system", "content": "Be brief."},
                *TURNS,
                {**TURNS[0], "content": "When?"},
            ]
        },
        {"conversation": {"messages": [*TURNS, {**TURNS[0], "content": "When?"}, TURNS[1]]}},
    ],
)
def test_earlier_turns_come_from_a_column_or_from_the_whole_conversation(read, row):
    (item,) = read([row | {"answer": "At six"}]).items
    assert (item.question, item.history) == ("When?", HISTORY)


def test_the_same_words_in_another_conversation_are_another_question(read):
    rows = [
        {"question": "When?", "answer": ""},
        {"question": "When?", "answer": "6", "history": TURNS},
    ]
    assert len({item.id for item in read(rows).items}) == 2
    with pytest.raises(QAPipelineError, match="conflicting labels"):
        read([rows[0], {"question": "when", "answer": "6"}])


def test_bars_part_answers_with_a_warning_where_no_passage_can_tell(read):
    questions = read([["question", "answer"], ["A?", "Oslo | Christiania"], ["B?", '["a|b"]']])
    assert [item.answers for item in questions.items] == [("Oslo", "Christiania"), ("a|b",)]
    assert 'split at "|" (1): row 2' in questions.warnings[0]


def test_a_weight_with_a_thousands_point_is_no_fraction(tmp_path):
    rows = [["question", "answer", "weight"], ["A?", "a", "2,5"], ["B?", "b", "1.500"]]
    with pytest.raises(QAPipelineError, match=r'row 3: the weight is "1\.500", which is ambiguous'):
        read_questions(write_csv(tmp_path / "q.csv", rows, delimiter=";"))
