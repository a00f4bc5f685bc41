import json

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import with_twins
from qa_pipeline.golden.catalog import imported_order, load_golden_set, read_synthetic_items
from qa_pipeline.golden.importing import Settings, append_questions, import_questions
from qa_pipeline.golden.sources.questions import read_questions
from qa_pipeline.golden.squad import SOURCE_VARIABLE
from qa_pipeline.golden.versions import export_golden_set
from tests.support.golden import (
    AGENT,
    CAFE,
    HEADER,
    ITEMS,
    ROWS,
    edit_recipe,
    write_csv,
    write_xlsx,
)

SHEET = ["request_id", "passage", "question", "model_answer", "outcome", "answer", "reviewed"]
REVIEW = [
    ["r1", AGENT, "Who covers NA?", "NA", "answered", "Agent 007", "yes"],
    ["r2", CAFE, "Who built it?", "1912", "answered", None, True],
    ["r3", CAFE, "How many seats?", "1,500", "answered", "1,500", None],
]


@pytest.fixture
def imported(workspace, tmp_path):
    def run(rows=ROWS, *, name="mine", **settings):
        questions = read_questions(write_csv(tmp_path / "q.csv", [HEADER, *rows]))
        return import_questions(workspace, name, questions, Settings(**settings))

    return run


@pytest.fixture
def reviewed(workspace, tmp_path):
    def run(name, rows=REVIEW, *, action=append_questions):
        questions = read_questions(write_xlsx(tmp_path / "review.xlsx", [SHEET, *rows]))
        return action(workspace, name, questions, Settings())

    return run


def production(workspace, name):
    items = load_golden_set(workspace, name).items
    return {item.id: (item.answers, item.group) for item in items if "production" in item.tags}


def snapshot(workspace):
    return {
        path.name: path.read_bytes() for path in workspace.golden_sets.iterdir() if path.is_file()
    }


def test_an_imported_set_loads_with_the_files_items(workspace, imported):
    assert imported().files == ("mine.items.jsonl",)
    assert set(load_golden_set(workspace, "mine").items) == set(ITEMS)


def test_the_version_ignores_the_name_and_the_order_of_rows(imported):
    assert imported().manifest.version == imported(ROWS[::-1], name="b").manifest.version


def test_a_sample_keeps_the_rest_as_the_reserve_and_may_add_fixtures(workspace, imported):
    manifest = imported(sample=3, seed=7, injections=True).manifest
    assert (manifest.counts, manifest.built.reserve_size) == ({"sample": 3, "injection": 20}, 1)
    assert load_golden_set(workspace, "mine").seed == 7


def test_importing_again_keeps_the_settings_and_the_appended_rows(workspace, imported, reviewed):
    imported(injections=True, seed=3)
    reviewed("mine")
    built = imported([ROWS[0], *ROWS[2:]])
    assert (built.changes.removed, built.changes.added) == (("2",), ())
    assert imported(seed=0).manifest.recipe.seed == 0
    assert set(production(workspace, "mine")) == {"r1", "r2"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "synthetic"}, "would replace its questions"),
        ({"name": "../mine"}, "cannot name a golden set"),
        ({"sample": 5}, "needs 5 questions and there are 4"),
        ({"rows": [["inj-01", *ROWS[0][1:]]], "injections": True}, "the id inj-01"),
    ],
)
def test_a_refused_import_stores_nothing(workspace, imported, options, message):
    before = snapshot(workspace)
    with pytest.raises(QAPipelineError, match=message):
        imported(**options)
    assert snapshot(workspace) == before


def test_a_set_may_be_named_like_a_shipped_file_without_harming_it(workspace, imported):
    before = snapshot(workspace)
    imported(name="injections")
    assert before.items() < snapshot(workspace).items()


def test_chinese_answers_bring_the_offer_of_character_f1(workspace, imported):
    rows = [["1", "", "图书馆在河边。", "图书馆在哪里？", "河边"], ROWS[1]]
    assert "--f1-unit character" in imported(rows).warnings[0]
    assert imported(rows, f1_unit="character").warnings == ()
    assert load_golden_set(workspace, "mine").f1_unit == "character"


def test_an_append_adds_the_reviewed_rows_alone_and_changes_no_other_item(workspace, reviewed):
    built = reviewed("synthetic")
    assert (built.is_new, built.changes.unchanged) == (True, 196)
    assert production(workspace, "synthetic") == {
        "r1": (("Agent 007",), "synthetic"),
        "r2": ((), "synthetic"),
    }


def test_an_append_to_squad_dev_keeps_its_sample_and_reserve(
    workspace, reviewed, squad_file, monkeypatch
):
    monkeypatch.setenv(SOURCE_VARIABLE, str(squad_file))
    built = reviewed("squad-dev")
    assert (built.changes.unchanged, built.changes.reserve_changed) == (470, False)
    assert built.manifest.counts["sample"] == 402


def test_appended_rows_are_asked_even_when_the_set_is_sampled(workspace, imported, reviewed):
    imported(sample=1)
    assert reviewed("mine").manifest.counts == {"sample": 3}


def test_appending_the_same_sheet_twice_adds_nothing(workspace, reviewed):
    reviewed("synthetic")
    before = snapshot(workspace)
    assert not reviewed("synthetic").is_new
    assert snapshot(workspace) == before


@pytest.mark.parametrize(
    ("name", "first"), [("synthetic", append_questions), ("new", import_questions)]
)
def test_a_row_corrected_later_updates_its_item(workspace, reviewed, name, first):
    reviewed(name, action=first)
    changes = reviewed(name, [[*REVIEW[0][:5], "007", "x"]]).changes
    assert (changes.relabelled, changes.added) == (("r1",), ())
    assert production(workspace, name)["r1"][0] == ("007",)


def test_unreviewed_rows_stay_out_without_append_too(workspace, reviewed):
    with pytest.raises(QAPipelineError, match='write "yes" in the reviewed column'):
        reviewed("new", REVIEW[2:], action=import_questions)
    reviewed("new", action=import_questions)
    assert {item.id for item in load_golden_set(workspace, "new").items} == {"r1", "r2"}


def test_a_review_sheet_is_appended_to_a_set_without_being_asked(workspace, imported, reviewed):
    imported()
    changes = reviewed("mine", action=import_questions).changes
    assert (changes.removed, changes.unchanged) == ((), len(ROWS))
    assert set(changes.added) == set(production(workspace, "mine")) != set()


def test_an_append_refuses_an_id_that_another_question_has(imported, reviewed):
    imported()
    with pytest.raises(QAPipelineError, match="a different item with the id 007"):
        reviewed("mine", [["007", *REVIEW[0][1:]]])


def test_an_append_warns_of_a_row_that_contradicts_the_set(workspace, reviewed):
    item = next(item for item in read_synthetic_items(workspace) if item.answerable)
    row = ["r9", item.passage, item.question, None, "abstained", None, "yes"]
    assert "already asks the question of r9" in reviewed("synthetic", [row]).warnings[0]


def test_an_append_does_not_slip_unbuilt_edits_into_its_version(workspace, reviewed):
    edit_recipe(workspace, "synthetic", injections=False)
    with pytest.raises(QAPipelineError, match="no longer matches its manifest"):
        reviewed("synthetic")


def test_an_export_has_every_asked_id_with_its_group_and_true_offsets(
    workspace, imported, tmp_path
):
    imported(sample=3, injections=True)
    assert export_golden_set(workspace, "mine", tmp_path / "all.json", reserve=True) == 44
    export_golden_set(workspace, "mine", tmp_path / "asked.json", reserve=False)
    articles = json.loads((tmp_path / "asked.json").read_text(encoding="utf-8"))["data"]
    entries = [entry for a in articles for p in a["paragraphs"] for entry in p["qas"]]
    asked = with_twins(load_golden_set(workspace, "mine").items)
    assert {(e["id"], e["group"], e.get("twin_of")) for e in entries} == {
        (item.id, item.group, item.twin_of) for item in asked
    }


def test_an_export_imports_back_to_the_same_version(workspace, imported, tmp_path):
    version = imported(injections=True, f1_unit="character").manifest.version
    export_golden_set(workspace, "mine", tmp_path / "out.json", reserve=False)
    back = import_questions(workspace, "back", read_questions(tmp_path / "out.json"), Settings())
    assert back.manifest.version == version


def test_an_export_cannot_overwrite_a_manifest(workspace):
    target = workspace.golden_sets / "synthetic.json"
    with pytest.raises(QAPipelineError, match="export elsewhere"):
        export_golden_set(workspace, "synthetic", target, reserve=False)


def test_a_set_that_began_as_a_review_sheet_keeps_those_rows(workspace, imported, reviewed):
    reviewed("mine", action=import_questions)
    imported()
    assert set(production(workspace, "mine")) == {"r1", "r2"}


def test_a_correction_keeps_an_items_tags(workspace, tmp_path):
    def tags_after(action, **cells):
        row = {"id": "a", "passage": AGENT, "question": "Who covers NA?", **cells}
        file = write_csv(tmp_path / "q.csv", [list(row), list(row.values())])
        action(workspace, "mine", read_questions(file), Settings())
        (item,) = load_golden_set(workspace, "mine").items
        assert (item.answers, item.title) == ((cells["answer"],), "Cover")
        return item.tags

    assert tags_after(import_questions, answer="007", title="Cover", tags="vital") == ("vital",)
    assert tags_after(append_questions, answer="Agent 007") == ("vital",)
    assert tags_after(append_questions, answer="007", tags="") == ("vital",)
    assert tags_after(append_questions, answer="007", tags="new") == ("new", "vital")


def test_an_older_file_does_not_undo_a_review(workspace, imported, reviewed):
    row = ["r1", "", AGENT, "Who covers NA?", "NA"]
    imported([*ROWS, row])
    reviewed("mine")
    assert "the reviewed answers of r1 were kept" in imported([*ROWS, row]).warnings[0]
    assert production(workspace, "mine")["r1"][0] == ("Agent 007",)


def test_a_reviewed_rows_id_cannot_be_taken_by_another_question(workspace, imported, reviewed):
    imported()
    reviewed("mine")
    before = snapshot(workspace)
    with pytest.raises(QAPipelineError, match="different item with the id r2"):
        imported([*ROWS, ["r2", "", CAFE, "Why?", ""]])
    assert snapshot(workspace) == before


def test_an_export_with_fixtures_can_be_appended_to_its_set(workspace, imported, tmp_path):
    version = imported(injections=True).manifest.version
    export_golden_set(workspace, "mine", tmp_path / "out.json", reserve=False)
    back = append_questions(workspace, "mine", read_questions(tmp_path / "out.json"), Settings())
    assert back.manifest.version == version


def test_an_appended_row_is_still_always_asked_once_the_file_has_it_too(
    workspace, imported, reviewed
):
    imported(sample=1)
    version = reviewed("mine").manifest.version
    assert imported([*ROWS, ["r1", "", AGENT, "Who covers NA?", "NA"]]).manifest.version == version


def test_a_reviewed_row_keeps_its_place_in_the_files_order(workspace, imported, reviewed):
    rows = [[id_, "", "", f"Why {id_}?", "So"] for id_ in "abc"]
    imported(rows)
    reviewed("mine", [["b", "", "Why b?", "So", "answered", "Thus", "yes"]])
    imported(rows)
    assert [item.id for item in imported_order(workspace, "mine")] == ["a", "b", "c"]
