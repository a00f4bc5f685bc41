from dataclasses import replace

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Item, Turn
from qa_pipeline.golden.catalog import format_items, load_golden_set, read_items
from qa_pipeline.golden.importing import Settings, append_questions, import_questions
from qa_pipeline.golden.manifest import Recipe, Sample, changes_between
from qa_pipeline.golden.selection import SourceItems, assemble
from qa_pipeline.golden.sources.questions import Questions, ReadOptions, read_questions
from qa_pipeline.golden.versions import export_golden_set
from qa_pipeline.runs.sides.imported import ImportedSide
from tests.support.golden import write_jsonl

BARE = Item(id="1", question="When?", relevant_ids=("a", "b"))
CHANGES = {
    "unlabelled": True,
    "relevant_ids": ("a",),
    "relevance": (2, 1),
    "reference_contexts": ("At six.",),
    "history": (Turn("user", "Is there a gym?"),),
    "conversation": "c1",
    "weight": 2.5,
}


def build(items, **recipe):
    return assemble(Recipe(source="a.jsonl", **recipe), SourceItems(source=items))


@pytest.mark.parametrize("field", CHANGES)
def test_each_field_is_in_the_version_the_diff_and_the_item_file(tmp_path, field):
    item = replace(BARE, **{field: CHANGES[field]})
    before, after = build([BARE]).built, build([item]).built
    changes = changes_between(before, after)
    assert before.version != after.version
    assert (changes.reworded if field == "history" else changes.relabelled) == ("1",)
    (tmp_path / "a.jsonl").write_text(format_items([item]))
    assert read_items(tmp_path / "a.jsonl") == [item]


def test_an_export_comes_back_as_the_same_version(workspace, tmp_path):
    rows = [
        {"id": "1", "question": "When?", "answer": "six", "relevant_ids": {"a": 2}, "weight": 3},
        {"id": "2", "question": "Who?", "answer": "", "reference_contexts": ["Nobody knows."]},
        {"id": "3", "question": "Why?", "unlabelled": True, "conversation_id": "c1"},
    ]
    rows[2]["history"] = [{"role": "user", "content": "Hello"}]
    questions = read_questions(write_jsonl(tmp_path / "q.jsonl", rows))
    first = import_questions(workspace, "first", questions, Settings(injections=True))
    export_golden_set(workspace, "first", tmp_path / "out.json", reserve=False)
    second = import_questions(
        workspace, "second", read_questions(tmp_path / "out.json"), Settings()
    )
    assert first.manifest.version == second.manifest.version


def test_a_label_keeps_the_weight_and_more_traffic_keeps_the_label(workspace, tmp_path):
    traffic = write_jsonl(tmp_path / "t.jsonl", [{"question": "When?"}] * 3)
    asked = read_questions(traffic, ReadOptions(unlabelled=True))
    label = read_questions(
        write_jsonl(tmp_path / "l.jsonl", [{"question": "When?", "answer": "6"}])
    )
    assert import_questions(workspace, "set", asked, Settings()).warnings == ()
    for questions in (label, asked):
        append_questions(workspace, "set", questions, Settings())
        (item,) = load_golden_set(workspace, "set").items
        assert (item.answers, item.unlabelled, item.weight) == (("6",), False, 3)


def test_a_label_on_a_sampled_question_leaves_the_traffics_weights_alone(workspace, tmp_path):
    rows = [{"question": f"Why {n}?", "weight": 1 + n % 3} for n in range(40)]
    traffic = read_questions(write_jsonl(tmp_path / "t.jsonl", rows), ReadOptions(unlabelled=True))
    import_questions(workspace, "set", traffic, Settings(sample=5))
    drawn = load_golden_set(workspace, "set").items
    labelled = tuple(replace(item, answers=("So",), unlabelled=False) for item in drawn)
    append_questions(workspace, "set", Questions(source="labels", items=labelled), Settings())
    assert load_golden_set(workspace, "set").items == labelled
    stored = read_items(workspace.golden_sets / "set.items.jsonl")
    assert [item.weight for item in stored] == [row["weight"] for row in rows]


def test_hard_cases_and_samples_need_no_passages():
    items = [
        Item(id=str(n), question=f"Which gate is not open on day {n}?", answers=("B",))
        for n in range(6)
    ]
    items += [Item(id="none", question="Who?"), Item(id="new", question="who", unlabelled=True)]
    sample = Sample(size=2, unanswerable_share=0.5, spread=True)
    chosen = build(items, sample=sample, hard_cases={"negation": 3}, drop_contradictions=True).items
    assert [item.id for item in chosen if not item.answerable] == ["none"]
    assert [item.group for item in chosen].count("hard") == 3
    with pytest.raises(QAPipelineError, match="it needs passages"):
        build(items, hard_cases={"paraphrase": 1})


def test_northwinds_files_are_sets_and_sides_as_published(workspace, public_data):
    folder = public_data / "northwind"
    assert len(read_questions(folder / "qa.jsonl").items) == 201
    import_questions(workspace, "nw", read_questions(folder / "baseline_3.jsonl"), Settings())
    golden = load_golden_set(workspace, "nw")
    assert (len(golden.items), {item.passage for item in golden.items}) == (198, {""})
    side = ImportedSide(folder / "badprompt_ignoresources_1.jsonl", golden)
    records = list(side.records(golden.items, run_id=None))
    assert (len(records), {len(record.retrieved) for record in records}) == (200, {3})
    assert all(".pdf#page=" in each.id for record in records for each in record.retrieved)
