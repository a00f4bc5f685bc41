"""A scripted writer, and model-written documents whose every sentence it understands."""

import csv
import re

from qa_pipeline.core.workspace import Workspace
from qa_pipeline.generation.sets import Generation
from qa_pipeline.golden.corpus import read_corpus
from tests.support.cli import invoke
from tests.support.gates import write_endpoint_release
from tests.support.golden import write_csv

ISLANDS = ("Arran", "Barra", "Coll", "Eigg", "Gigha")
THINGS = ("ferry", "bakery", "library", "museum")
FACT = re.compile(r"The (\w+) of (\w+) employs (\d+ people)")


def island(name):
    number = 100 + 10 * ISLANDS.index(name)
    facts = (f"The {each} of {name} employs {number + n} people." for n, each in enumerate(THINGS))
    return f"# {name}\n\n{' '.join(facts)}\n"


def question(thing, place):
    return f"How many workers does the {thing} of {place} have?"


def parts(call):
    """The document and the task."""
    document, _, task = call.body["messages"][-1]["content"].partition("</document>")
    return document, task


def scripted(call):
    """It gives the last number that a document has for what is asked."""
    document, task = parts(call)
    facts = FACT.findall(document)
    if "yes or no" in task:
        return "Yes."
    if "Question:" in task:
        asked = task.rpartition("Question:")[2]
        if later := re.search(r"of (\w+) have\? .* And its (\w+)\?", asked):
            asked = question(later[2], later[1])
        found = [count for thing, place, count in facts if question(thing, place) in asked]
        return found[-1] if found else "unanswerable"
    if not facts:
        return "I cannot."
    thing, place, _ = facts[0]
    if "does not answer" in task:
        return f"Who painted the {thing} of {place}?"
    return f"And its {thing}?" if "Earlier" in task else question(thing, place)


def make_workspace(folder, url, policy="", **release):
    for name in ("releases", "documents"):
        (folder / name).mkdir(parents=True)
    (folder / "gate.yaml").write_text(f"golden_sets: [islands]\n{policy}")
    for name in ISLANDS:
        (folder / "documents" / f"{name}.md").write_text(island(name))
    workspace = Workspace.at(folder)
    write_endpoint_release(workspace, "writer", url, **{"max_attempts": 1, **release})
    return workspace


def generate(workspace, size=10, **options):
    corpus = read_corpus(workspace.root / "documents")
    return Generation(workspace, "islands", corpus, size=size, writer="writer", **options).run()


def reject(workspace, questions):
    """As a person does, in the sheet."""
    sheet = workspace.root / "check.csv"
    invoke("golden-set", "sample", "islands", "--output", sheet, workspace=workspace)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    filled = [row | {"label": "no" if row["question"] in questions else "yes"} for row in rows]
    write_csv(sheet, [list(rows[0]), *(list(row.values()) for row in filled)])
    invoke("review", "import", sheet, "--reviewer", "Ada", workspace=workspace)
