"""The table of docs/generate.md: eight changes, gated on people's questions and on generated ones.

    python benchmarks/generated_sets.py squad dev-v2.0.json --workspace squad
    python benchmarks/generated_sets.py clapnq FOLDER --workspace clapnq --size 80

CLAPNQ's folder holds questions.jsonl and passages.jsonl. `--workspace` keeps the replies.
"""

import argparse
import json
import shutil
import time
from collections import defaultdict
from pathlib import Path

import yaml

from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.workspace import Workspace, starter_folder
from qa_pipeline.generation.sets import Generation
from qa_pipeline.generation.writing import UNANSWERABLE_SHARE
from qa_pipeline.golden.catalog import load_golden_set, manifest_path
from qa_pipeline.golden.corpus import Corpus, read_corpus
from qa_pipeline.golden.importing import Settings, import_questions
from qa_pipeline.golden.sources.questions import ReadOptions, read_questions
from qa_pipeline.runs.gather import run_gate
from qa_pipeline.runs.plan import GateRequest, make_plan

SETS = ("people", "generated")
# The reader is neither of the models that write and check the questions.
BASELINE = {
    "extends": "distilbert",
    "backend": "onnx-int8",
    "retriever": {"model": "bm25", "k": 2, "chunk_size": 80, "chunk_overlap": 20},
    "parameters": {"confidence_threshold": 0.2},
}
# Chosen before any was gated. The first four are meant to be harmless, and the others to harm.
CHANGES = {
    "three-chunks": {"retriever": {"k": 3}},
    "larger-chunks": {"retriever": {"chunk_size": 100}},
    "more-overlap": {"retriever": {"chunk_overlap": 30}},
    "longer-answers": {"parameters": {"max_answer_tokens": 40}},
    "one-chunk": {"retriever": {"k": 1}},
    "tiny-chunks": {"retriever": {"chunk_size": 15, "chunk_overlap": 0}},
    "no-stemming": {"retriever": {"language": "none"}},
    "never-declines": {"parameters": {"confidence_threshold": 0.0}},
}


def squad(workspace: Workspace, path: Path) -> tuple[Corpus, list[dict]]:
    """Each article is a Markdown file."""
    items = read_questions(str(path), ReadOptions()).items
    articles: dict[str, dict[str, None]] = defaultdict(dict)
    for item in items:
        articles[item.title][item.passage] = None
    (folder := workspace.root / "articles").mkdir(exist_ok=True)
    for title, paragraphs in articles.items():
        text = "\n\n".join([f"# {title.replace('_', ' ')}", *paragraphs])
        (folder / f"{title}.md").write_text(text, encoding="utf-8")
    return read_corpus(folder), [_row(i.id, i.question, i.answers, f"{i.title}.md") for i in items]


def clapnq(workspace: Workspace, folder: Path) -> tuple[Corpus, list[dict]]:
    with (folder / "questions.jsonl").open(encoding="utf-8") as file:
        rows = [
            _row(row["id"], row["question"], row["answers"], row["passage_id"])
            for row in map(json.loads, file)
        ]
    return read_corpus(folder / "passages.jsonl"), rows


def _row(id_: str, question: str, answers: list[str], document: str) -> dict:
    relevant = [document] if answers else []
    return {"id": id_, "question": question, "answers": answers, "relevant_ids": relevant}


def import_peoples(workspace: Workspace, rows: list[dict], corpus: Corpus, size: int, seed: int):
    """As many as were generated, with the same share unanswerable."""
    rows.sort(key=lambda row: seeded_rank(seed, row["id"]))
    unanswerable = round(UNANSWERABLE_SHARE * size)
    chosen = [row for row in rows if row["answers"]][: size - unanswerable]
    chosen += [row for row in rows if not row["answers"]][:unanswerable]
    path = workspace.root / "people.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in chosen))
    questions = read_questions(str(path), ReadOptions())
    import_questions(workspace, "people", questions, Settings(corpus=corpus))


def make_workspace(folder: Path) -> Workspace:
    workspace = Workspace(folder.resolve())
    workspace.releases.mkdir(parents=True, exist_ok=True)
    # Every rule is at its default. These releases answer alike each time, so one repeat is enough.
    policy = f"golden_sets: [{folder.name}]\nrepeats: 1\nlatency_sample: 0\n"
    workspace.policy_file.write_text(policy)
    shutil.copy(starter_folder("releases") / "distilbert.yaml", workspace.releases)
    changed = {name: {"extends": "baseline", **content} for name, content in CHANGES.items()}
    for name, content in {"baseline": BASELINE, **changed}.items():
        (workspace.releases / f"{name}.yaml").write_text(yaml.safe_dump(content))
    return workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("squad", "clapnq"))
    parser.add_argument("data", type=Path)
    parser.add_argument("--workspace", type=Path, required=True)
    parser.add_argument("--size", type=int, default=400)
    parser.add_argument("--people-seed", type=int, default=0, help="Which of people's to ask.")
    parser.add_argument("--no-gates", action="store_true", help="Only make the sets.")
    options = parser.parse_args()
    # A workspace each: in one, a gate on the second set would inherit the first one's stop.
    people, generated = (make_workspace(options.workspace / name) for name in SETS)
    corpus, rows = {"squad": squad, "clapnq": clapnq}[options.name](generated, options.data)
    if not manifest_path(generated, "generated").exists():
        started = time.process_time()
        done = Generation(generated, "generated", corpus, size=options.size).run()
        print(f"{len(done.items)} questions in {time.process_time() - started:.0f} s of CPU")
        print(f"dropped: {dict(done.dropped)}", *done.warnings, sep="\n", flush=True)
    size = len(load_golden_set(generated, "generated").items)
    import_peoples(people, rows, corpus, size, options.people_seed)
    if options.no_gates:
        return
    agreed = 0
    for change in CHANGES:
        passes = set()
        for name, workspace in zip(SETS, (people, generated), strict=True):
            request = GateRequest(candidate=change, baseline="baseline", golden_set=name)
            ruling = run_gate(make_plan(workspace, request)).decision.ruling
            passes.add(ruling.verdict == "pass")
            print(f"{change} on {name}: {ruling.verdict}")
            for rule in ruling.rules:
                if rule.status not in ("pass", "skipped"):
                    print(f"  {rule.status} {rule.name}: {rule.reason}", flush=True)
        agreed += len(passes) == 1
    print(f"The same pass or stop on {agreed} of {len(CHANGES)}")


if __name__ == "__main__":
    main()
