"""A local chat model as the judge, on a seeded sample of NQ301: `python -m benchmarks.judge DATA`.

Run it in a workspace, which stores the model's calls. DATA is the folder of NQ301's files.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from qa_pipeline.cli.output import print_table
from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures.f1 import f1
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.log import read_judgements
from qa_pipeline.measures.judges.spec import JudgeSpec
from qa_pipeline.measures.judges.validation import for_tuning, judgements_path, validate
from qa_pipeline.review.labelled import labels_in_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--size", type=int, default=250, help="answers with F1 below 1")
    arguments = parser.parse_args()

    labels, workspace = labels_in_file(arguments.data), Workspace.current()
    rows = [
        (case, label)
        for case, label in dict(labels.rows).items()
        if f1(case.answer, case.gold_answers) < 1 and not for_tuning(case.question)
    ]
    rows.sort(key=lambda row: seeded_rank(0, row[0].question + row[0].answer))
    settings = {"dtype": "bfloat16", "parameters": {"max_output_tokens": 16}}
    spec = JudgeSpec.model_validate({"reader": "generative", "model": arguments.model, **settings})
    judge = Checker.pinned(workspace, spec)
    sample = replace(labels, rows=rows[: arguments.size])
    found = validate(Caller(workspace=workspace), judge, sample)

    said = read_judgements(judgements_path(workspace, judge.version))
    grades = Counter("declined" if each.declined else each.verdict for each in said)
    print(f"{judge.key} at {judge.release.spec.revision}: {dict(grades)}; {found.judge.confusion}")
    print_table(
        ("Judge", "Rows", "Accuracy", "Kappa (95% interval)"),
        (
            (name, r.rows, f"{r.accuracy:.1f}%", f"{r.kappa:.2f} ({r.low:.2f} to {r.high:.2f})")
            for name, r in (("The model", found.judge), ("Any shared token", found.token_overlap))
        ),
    )


if __name__ == "__main__":
    main()
