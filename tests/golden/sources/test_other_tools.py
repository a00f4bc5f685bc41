"""Layouts from each tool's documentation and source, with model-written passages."""

import gzip
import json
import zipfile

import pytest
import yaml

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Item
from qa_pipeline.golden.sources.predictions import PredictionOptions, read_recorded_run
from qa_pipeline.golden.sources.questions import ReadOptions, read_questions
from tests.support.golden import write_csv, write_xlsx

GYM, POOL = "The gym opens at six.", "The pool is on the roof."
# The question, its gold answer, the system's answer, the ideal contexts and the retrieved ones.
ROWS = [
    ("When does the gym open?", "six", "At ten.", [GYM], [POOL, GYM]),
    ("Where is the pool?", "the roof", "Upstairs.", [POOL], [POOL]),
]
ITEMS = [Item(id=str(n), question=row[0], answers=(row[1],)) for n, row in enumerate(ROWS)]


def rows(*headings, join=None, **constant):
    def cell(value):
        return join(value) if join and isinstance(value, list) else value

    return [
        {h: cell(v) for h, v in zip(headings, row, strict=False) if h} | constant for row in ROWS
    ]


DEEPEVAL = ("input", "expected_output", "actual_output", "context", "retrieval_context")
RAGAS = ("user_input", "reference", "response", "reference_contexts", "retrieved_contexts")
DEEPEVAL_RUN = {
    "testCases": rows("input", "expectedOutput", "actualOutput", "context", "retrievalContext"),
    "metricsScores": [{"metric": "Faithfulness", "scores": [1, 1]}],
}
PARAGRAPHS = [
    {"context": ideal[0], "qas": [{"qid": gold, "question": question, "answers": [gold]}]}
    for question, gold, _, ideal, _ in ROWS
]
RESULTS = {
    "ragas.jsonl": rows(*RAGAS, faithfulness=0.5),
    "ragas.csv": rows(*RAGAS, join=str),
    "ragas-0.1.csv": rows("question", "ground_truth", "answer", "", "contexts", join=str),
    "ragas-by-column.json": {h: [row[n] for row in ROWS] for n, h in enumerate(RAGAS)},
    "deepeval.csv": rows(*DEEPEVAL, join="|".join),
    "deepeval-run.json": DEEPEVAL_RUN,
    "deepeval-latest.json": {"testRunData": DEEPEVAL_RUN},
    "azure.json": {
        "rows": rows(
            *("inputs.query", "inputs.ground_truth", "outputs.response", "", "outputs.context"),
            **{"inputs.response": "An earlier answer", "outputs.f1.f1_score": 0},
        ),
        "metrics": {"f1.f1_score": 0},
    },
    "azure-target.json": {
        "rows": rows("inputs.question", "inputs.truth", "outputs.answer", "", "outputs.context")
    },
}
TEST_SETS = {
    "ragas-set.jsonl": rows(*RAGAS[:2], "", RAGAS[3], synthesizer_name="single_hop"),
    "ragas-0.1-set.csv": rows("question", "ground_truths", "", "contexts", join=str),
    "deepeval-set.json": rows(
        *DEEPEVAL[:2], "", "context", actual_output=None, retrieval_context=None
    ),
    "deepeval-set.csv": rows(*DEEPEVAL[:2], "", "context", join="|".join, actual_output=""),
    "llama.json": {
        "examples": rows(
            "query", "reference_answer", "", "reference_contexts", query_by={"type": "ai"}
        )
    },
    "azure-set.jsonl": rows("query", "ground_truth", "", "context", join="".join),
    "mrqa.jsonl.gz": [{"header": {"dataset": "Hotel", "split": "dev"}}, *PARAGRAPHS],
    "articles.jsonl": [{"title": "Hotel", "paragraphs": [each]} for each in PARAGRAPHS],
    "one-article.jsonl": [{"title": "Hotel", "paragraphs": PARAGRAPHS}],
    "list.yaml": rows("question", "answer", "", "context", join="".join),
    "wrapped.yml": {"examples": rows("input", "expected_output", "", "contexts")},
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        if name.endswith(".csv"):
            return write_csv(path, [list(content[0]), *(row.values() for row in content)])
        lines = content if ".jsonl" in name else [content]
        text = yaml.dump(content) if "ml" in path.suffix else "\n".join(map(json.dumps, lines))
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return path

    return save


def said(path, *columns, **more):
    run = read_recorded_run(path, ITEMS, PredictionOptions(columns=columns), **more)
    return [run.predictions[item.id][0] for item in ITEMS]


@pytest.mark.parametrize("name", TEST_SETS)
def test_a_test_set_imports_with_no_flags(saved, name):
    items = read_questions(saved(name, TEST_SETS[name])).items
    found = [(i.question, i.answers, list(i.reference_contexts or [i.passage])) for i in items]
    assert found == [(question, (gold,), ideal) for question, gold, _, ideal, _ in ROWS]


@pytest.mark.parametrize("name", RESULTS)
def test_a_results_file_gives_its_gold_to_a_set_and_its_answers_to_a_side(saved, name):
    path = saved(name, RESULTS[name])
    items = read_questions(path).items
    assert [(item.passage, item.answers) for item in items] == [("", (row[1],)) for row in ROWS]
    assert [(each.answer, [one.text for one in each.retrieved]) for each in said(path)] == [
        (row[2], row[4]) for row in ROWS
    ]


def test_llamaindexs_predictions_go_by_position_only_where_the_counts_agree(saved):
    path = saved("p.json", {"predictions": rows("", "", "response", "", "contexts")})
    assert [each.answer for each in said(path, order=lambda: ITEMS)] == ["At ten.", "Upstairs."]
    with pytest.raises(QAPipelineError, match="cannot be matched with the imported questions"):
        said(path, order=lambda: ITEMS[:1])


def test_llamaindexs_evaluations_give_the_fullest_list(saved):
    some = rows("query", "", "response", contexts=None, passing=True)
    full = rows("query", "", "response", "", "contexts", passing=True)
    assert (
        said(saved("e.json", {"correctness": some, "relevancy": full}))[1].retrieved[0].text == POOL
    )


def test_a_target_that_failed_in_azure_is_no_abstention(saved):
    path = saved("a.json", {"rows": rows("inputs.query", **{"outputs.response": None})})
    with pytest.raises(QAPipelineError, match="the answer is missing"):
        said(path)


@pytest.mark.parametrize(
    "heading", ["response", "actual_output", "output", "generated_answer", "predicted_answers"]
)
def test_the_gold_under_answer_is_never_scored(saved, heading):
    path = saved("p.csv", rows("question", "answer", heading))
    assert [each.answer for each in said(path)] == ["At ten.", "Upstairs."]
    assert read_questions(path).items[0].answers == ("six",)


def test_of_ranked_predicted_answers_the_first_counts(saved):
    path = saved("p.jsonl", rows("question", "answer", predicted_answers=["ten", "six"]))
    assert said(path)[0].answer == "ten"


@pytest.mark.parametrize(
    ("headings", "other"),
    [
        (("question", "answer", "bot says"), "answer"),
        (("question", "output", "answer"), "output"),
        (("question", "response", "output"), "response"),
    ],
)
def test_answers_that_could_be_in_either_column_are_asked_about(saved, headings, other):
    path = saved("p.csv", rows(*headings))
    for mistyped in ((), ("prediction=typo",)):
        with pytest.raises(QAPipelineError, match="could each be the system's answer") as caught:
            said(path, *mistyped)
    assert all(f"--column prediction={h}" in str(caught.value) for h in (headings[2], other))
    assert said(path, f"prediction={headings[2]}")[0].answer == "At ten."


def test_an_id_that_belongs_to_another_question_is_refused(saved):
    path = saved("p.csv", [row | {"id": 1 - n} for n, row in enumerate(rows("question", "answer"))])
    with pytest.raises(QAPipelineError, match='the question of the id "1" is "Where'):
        said(path)
    assert said(path, "id=")[0].answer == "six"


@pytest.mark.parametrize(
    "table",
    [
        rows("question", "answer", reference="handbook.pdf#page=2"),
        rows("question", "answer", "", "passage", join="".join, reference="HR-12"),
        rows("question", "answer", "response", truth="x"),
        rows("question", "answer", "", "contexts", faithfulness=1),
    ],
)
def test_a_gold_answer_that_could_be_a_models_is_asked_about(saved, table):
    with pytest.raises(QAPipelineError, match="--column answer=answer"):
        read_questions(path := saved("q.jsonl", table))
    assert read_questions(path, ReadOptions(columns={"answer": "answer"})).items[0].answers == (
        "six",
    )


def test_a_set_whose_expected_outputs_are_all_null_is_not_unanswerable(saved):
    with pytest.raises(QAPipelineError, match="pass --unlabelled"):
        read_questions(saved("q.json", rows("input", expected_output=None)))


def test_a_list_of_contexts_is_several_passages(saved):
    item = read_questions(
        saved("q.csv", rows("question", "answer", "", "", "context", join=str))
    ).items[0]
    assert (item.passage, item.reference_contexts) == (f"{POOL}\n\n{GYM}", (POOL, GYM))


@pytest.mark.parametrize("heading", ["context", "reference_contexts"])
def test_a_bar_that_stands_in_the_passage_parts_nothing(saved, heading):
    row = {"question": "Which keys?", "answer": "Ctrl | Alt", heading: "Press Ctrl | Alt."}
    assert read_questions(saved("q.csv", [row])).items[0].answers == ("Ctrl | Alt",)


@pytest.mark.parametrize(
    "text",
    [
        "The answer is not present in the context",
        "The answer to given question is not present in context",
    ],
)
def test_a_gold_answer_that_declines_brings_a_hint_that_works(saved, text):
    path = saved("q.csv", rows("question", ground_truth=text))
    assert f'pass --unanswerable "{text}"' in read_questions(path).warnings[0]
    assert read_questions(path, ReadOptions(unanswerable=[text])).items[0].unanswerable


def test_yaml_keeps_what_was_typed(tmp_path):
    answers = ["007", "no", "07:40", "2024-03-05", "1.10"]
    lines = [
        f"- {{question: Why {n}, answer: {text}}}" for n, text in enumerate([*answers, "null"])
    ]
    (tmp_path / "q.yaml").write_text("\n".join(lines))
    found = [item.answers for item in read_questions(tmp_path / "q.yaml").items]
    assert found == [*((text,) for text in answers), ()]


def test_a_shared_string_that_spells_an_escape_is_unescaped_once(tmp_path):
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    with zipfile.ZipFile(
        write_xlsx(tmp_path / "a.xlsx", [["question", "answer"], ["Which?", 0]])
    ) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    assert "xl/sharedStrings.xml" not in parts
    parts["xl/sharedStrings.xml"] = (
        f'<sst xmlns="{main}"><si><t>a_x005F_x0020_b_x0021_</t></si></sst>'
    )
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace('t="n"', 't="s"')
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w") as book:
        for name, text in parts.items():
            book.writestr(name, text)
    assert read_questions(tmp_path / "b.xlsx").items[0].answers == ("a_x0020_b!",)


@pytest.mark.parametrize("gold", ["gold answer", "ground_truth"])
@pytest.mark.parametrize(
    "other",
    ["model_answer", "response", "actual_output", "reference", "history", "weight", "query_id"],
)
def test_another_column_does_not_change_a_plain_table_of_passages(saved, gold, other):
    table = [{"context": "Pool | opens at six", "question": "When?", gold: "six"}]
    plain = read_questions(saved("plain.csv", table)).items
    assert plain[0].passage == "Pool | opens at six"
    assert read_questions(saved("q.csv", [table[0] | {other: "Kim's note"}])).items == plain
    assert read_questions(saved("kilos.csv", [table[0] | {"weight": "12"}])).items == plain


@pytest.mark.parametrize("other", [{"system": 7}, {"model": "six"}])
def test_the_gold_is_not_scored_in_place_of_numbers_or_of_a_column_named_model(saved, other):
    golds = ["six", "7", "8"]
    items = [Item(id=gold, question=f"Why {gold}?", answers=(gold,)) for gold in golds]
    with pytest.raises(QAPipelineError, match="could each be the system's answer"):
        read_recorded_run(saved("p.csv", [{"id": g, "answer": g} | other for g in golds]), items)
    figures = [{"id": gold, "answer": gold, "latency": 0.25, "model": "m"} for gold in golds]
    assert len(read_recorded_run(saved("p.csv", figures), items).predictions) == 3


def test_answers_to_other_questions_are_refused_though_their_ids_match(saved):
    def numbered(*questions):
        table = [{"id": n, "question": text, "response": "x"} for n, text in enumerate(questions)]
        return saved("p.csv", table)

    assert said(numbered("Be brief. WHEN does the gym open", "Where is the"))[0].answer == "x"
    stale = numbered("When does the spa open?", ITEMS[1].question)
    with pytest.raises(QAPipelineError, match=r'row 2: the question of the id "0" is'):
        said(stale)
    assert said(stale, "question=")[0].answer == "x"
