"""Small workspaces and question files for the tests of golden sets and importers."""

import csv
import io
import json
import shutil

from openpyxl import Workbook

from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace, starter_folder

CAFE = "The café opened in 1912; it’s “busy”, and seats 1,500.\nEntry costs $2.50."
AGENT = "Agent 007 covers region NA, where the rate is 25%."
HEADER = ["id", "title", "passage", "question", "answer"]
ROWS = [
    ["1", "Café", CAFE, "When did it open?", "1912"],
    ["2", "Café", CAFE, "Who owns it?", ""],
    ["007", "Spy", AGENT, "Which agent?", "007"],
    ["4", "Spy", AGENT, "Which region?", "NA"],
]
ITEMS = tuple(
    Item(id=id_, title=title, passage=passage, question=question, answers=(answer,) * bool(answer))
    for id_, title, passage, question, answer in ROWS
)


def make_workspace(folder):
    shutil.copytree(starter_folder("golden_sets"), folder / "golden_sets")
    (folder / "gate.yaml").touch()
    return Workspace.at(folder)


def edit_recipe(workspace, name, **changes):
    path = workspace.golden_sets / f"{name}.json"
    content = json.loads(path.read_text())
    content["recipe"] |= changes
    path.write_text(json.dumps(content))


def replace_in(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def write_csv(path, rows, *, encoding="utf-8", delimiter=",", line_end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    path.write_bytes(text.getvalue().replace("\n", line_end).encode(encoding))
    return path


def write_xlsx(path, rows, *, edit=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book.active)
    book.save(path)
    return path


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def squad_document(items):
    return {
        "data": [
            {"title": item.title, "paragraphs": [{"context": item.passage, "qas": [_entry(item)]}]}
            for item in items
        ]
    }


def hub_rows(items):
    return [
        {
            "id": item.id,
            "title": item.title,
            "context": item.passage,
            "question": item.question,
            "answers": {
                "text": list(item.answers),
                "answer_start": [item.passage.find(answer) for answer in item.answers],
            },
        }
        for item in items
    ]


def _entry(item):
    answers = [{"text": text, "answer_start": item.passage.find(text)} for text in item.answers]
    return {"id": item.id, "question": item.question, "answers": answers}
