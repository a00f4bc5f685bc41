"""How well the groundedness check tells right answers from wrong ones on SQuAD 2.0.

Run in a workspace. Calls are stored, so a second run needs no model.
"""

import argparse
from pathlib import Path

import numpy as np

from qa_pipeline.answering.parsing import with_evidence
from qa_pipeline.cli.output import print_table
from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import load_policy
from qa_pipeline.golden.sources.predictions import read_recorded_run
from qa_pipeline.golden.squad import fetch_dev_file, read_dev_items
from qa_pipeline.measures.f1 import f1
from qa_pipeline.measures.judges.answers import Claim, check_claims, widen
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.spec import GroundednessSpec
from qa_pipeline.measures.judges.validation import for_tuning

RIGHT, WRONG, INVENTED = "right (F1 of 1)", "wrong (F1 of 0)", "to an unanswerable question"


def sample_claims(workspace: Workspace, predictions: Path, size: int) -> dict[str, list[Claim]]:
    """Up to `size` answers of each kind, on questions that had no part in the check's design."""
    answers = read_recorded_run(predictions, ()).rows
    items = read_dev_items(fetch_dev_file(workspace.downloads))
    kinds: dict[str, list[Claim]] = {RIGHT: [], WRONG: [], INVENTED: []}
    for item in sorted(items, key=lambda item: seeded_rank(0, item.id)):
        answer = answers[item.id].answer
        if answer is None or for_tuning(item.question):
            continue
        kind = {1: RIGHT, 0: WRONG}.get(f1(answer, item.answers)) if item.answerable else INVENTED
        # An answer without evidence needs no model, and would flatter the figures.
        evidence = widen(
            item.passage, with_evidence(answer, item.passage).evidence_span, item.question
        )
        if kind and evidence and len(kinds[kind]) < size:
            kinds[kind].append(Claim(item.question, answer, evidence))
    return kinds


def separation(right: np.ndarray, wrong: np.ndarray) -> str:
    """The area under the ROC curve, with a bootstrap 95% interval."""
    wins = (1 + np.sign(right[:, None] - wrong)) / 2
    random = np.random.default_rng(0)
    areas = [
        wins[np.ix_(*(random.integers(size, size=size) for size in wins.shape))].mean()
        for _ in range(2000)
    ]
    low, high = np.percentile(areas, [2.5, 97.5])
    return f"{wins.mean():.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path, help="one system's answers to the dev set")
    parser.add_argument("--size", type=int, default=100, help="answers of each kind")
    arguments = parser.parse_args()

    workspace = Workspace.current()
    spec = load_policy(workspace.policy_file).groundedness or GroundednessSpec()
    checker = Checker.pinned(workspace, spec)
    kinds = sample_claims(workspace, arguments.predictions, arguments.size)
    claims = [claim for own in kinds.values() for claim in own]
    found = check_claims(Caller(workspace=workspace), checker, claims)
    scores = {kind: np.array([found[each].score for each in own]) for kind, own in kinds.items()}
    print(f"{checker.key}, threshold {checker.threshold:g}")
    print_table(
        ("Answers", "Count", "Called supported", "AUC against right answers"),
        (
            (
                kind,
                len(own),
                f"{(own >= checker.threshold).mean():.0%}",
                "" if kind == RIGHT else separation(scores[RIGHT], own),
            )
            for kind, own in scores.items()
            if len(own)
        ),
    )


if __name__ == "__main__":
    main()
