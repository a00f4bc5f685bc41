"""How well groundedness agrees with people: `python -m benchmarks.groundedness DATA`.

Each set is scored with weights that were fitted without it. With --model, run it in a workspace,
which stores the model's calls. benchmarks/groundedness_sets.py says what DATA holds.
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy as np
from scipy.stats import rankdata

from benchmarks.groundedness_fit import compared, fit_support
from benchmarks.groundedness_sets import WRITTEN, WRITTEN_OTHER, Row, labelled, read, references
from qa_pipeline.cli.output import print_table
from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.grading.citations import cited
from qa_pipeline.grading.groundedness import citation_support, groundedness, score_of
from qa_pipeline.grading.support import weigh
from qa_pipeline.grading.words import content_stems
from qa_pipeline.measures.judges.answers import Claim, check_claims
from qa_pipeline.measures.judges.checker import Caller, Checker
from qa_pipeline.measures.judges.spec import GroundednessSpec

RUNS = ("baseline_2", "baseline_3", "refinedprompt_1", "badprompt_ignoresources_1")

_VERB = r"\b(is|was|are|were|has|have|can)\b"
_SYNONYMS = {"began": "started", "large": "big", "film": "movie", "located": "situated"}
_SYNONYMS |= {"also": "additionally", "used": "employed", "known as": "called", "many": "numerous"}
_SYNONYMS |= {"because": "since", "about": "regarding", "made": "created", "first": "initial"}
EDITS: dict[str, Callable[[str], str]] = {
    "A greeting and an offer of help": lambda text: (
        f"Hello! Thanks for your question. {text} Let me know if you need anything else."
    ),
    "Markdown and citation marks": lambda text: (
        "## Answer\n\n- " + re.sub(r"\b([A-Z]\w+)", r"**\1**", text) + " [1]"
    ),
    "Synonyms, and a lead-in": lambda text: (
        "From what the sources say, "
        + re.sub(rf"\b({'|'.join(_SYNONYMS)})\b", lambda found: _SYNONYMS[found[0]], text)
    ),
    "An invented sentence with a name and a figure": lambda text: (
        f"{text}\nThis was confirmed by the Halvorsen Institute in 2031."
    ),
    "An invented sentence with neither": lambda text: (
        f"{text}\nIt is also very popular with tourists."
    ),
    "7 added to every number": lambda text: re.sub(r"\d+", lambda n: str(int(n[0]) + 7), text),
    '"not" after the first auxiliary verb': lambda text: re.sub(_VERB, r"\1 not", text, count=1),
}


def is_supported(row: Row) -> bool:
    return not groundedness(row.answer, row.contexts, question=row.question).unsupported


def shared_words(row: Row) -> float:
    known, own = set(content_stems(" ".join(row.contexts))), content_stems(row.answer)
    return mean(each in known for each in own) if own else 1


def auc(scores: Sequence[float], faithful: Sequence[bool]) -> float:
    ranks = rankdata(scores)[np.array(faithful)]
    return float((ranks.mean() - (len(ranks) + 1) / 2) / (len(scores) - len(ranks)))


def auc_with_interval(scores: Sequence[float], rows: Sequence[Row]) -> str:
    """The 95% interval resamples contexts."""
    values, faithful = np.array(scores), np.array([row.faithful for row in rows])
    _, context = np.unique([row.contexts[:1] or ("",) for row in rows], return_inverse=True)
    random, count, areas = np.random.default_rng(0), context.max() + 1, []
    for _ in range(500):
        times = np.bincount(random.integers(count, size=count), minlength=count)
        drawn = np.repeat(np.arange(len(rows)), times[context.ravel()])
        areas.append(auc(values[drawn], faithful[drawn]))
    low, high = np.percentile(areas, [2.5, 97.5])
    return f"{auc(values, faithful):.2f} ({low:.2f} to {high:.2f})"


def difference_errors(rows: Sequence[Row], passed: Sequence[bool]) -> list[float]:
    """For each pair of systems: the difference in the figure, less that in people's, in points."""
    excess: dict[str, list[int]] = {}
    for row, own in zip(rows, passed, strict=True):
        excess.setdefault(row.system, []).append(int(own) - row.faithful)
    return [100 * abs(mean(a) - mean(b)) for a, b in combinations(excess.values(), 2)]


def agreement_rows(data: Path) -> Iterator[list[str]]:
    sets = compared(labelled(data))
    for name, own in sets.items():
        family = (WRITTEN, WRITTEN_OTHER) if name in (WRITTEN, WRITTEN_OTHER) else (name,)
        model = fit_support({key: rows for key, rows in sets.items() if key not in family})
        rows = [row for row, _ in own]
        checks = [[weigh(each, model) for each in found] for _, found in own]
        passed = np.array([not any(each.findings for each in found) for found in checks])
        faithful = np.array([row.faithful for row in rows])
        faultless = faithful & np.array([row.faultless in (None, 1) for row in rows])
        errors = difference_errors(rows, passed)
        yield [
            name,
            f"{len(rows):,}",
            auc_with_interval([score_of(each) for each in checks], rows),
            f"{auc([shared_words(row) for row in rows], faithful):.2f}",
            *(f"{1 - passed[chosen].mean():.0%}" for chosen in (faultless, faithful, ~faithful)),
            f"{mean(errors):.1f}; {max(errors):.1f}" if errors else "",
        ]


def edit_effects(rows: Sequence[Row]) -> dict[str, float]:
    """The change of the figure in points, on the answers that an edit changes."""
    effects = {}
    for name, edit in EDITS.items():
        edited = [(row, row._replace(answer=edit(row.answer))) for row in rows]
        changes = [is_supported(new) - is_supported(old) for old, new in edited if new != old]
        effects[name] = 100 * mean(changes)
    return effects


def northwind(data: Path, run: str) -> list[tuple[Row, list[Retrieved]]]:
    """DATA/northwind/RUN.jsonl is from Azure-Samples/ai-rag-chat-evaluator."""
    found = []
    for line in read(data / "northwind" / f"{run}.jsonl"):
        parts = re.findall(r"(?m)^(\S+\.pdf\S*): (.*)", line["context"])
        row = Row(line["question"], line["answer"], tuple(text for _, text in parts))
        found.append((row, [Retrieved(id=name, text=text) for name, text in parts]))
    return found


def cited_share(run: Sequence[tuple[Row, list[Retrieved]]], *, shift: int = 0) -> float | None:
    """With `shift`, each citation names the source that was retrieved so many places on."""
    scores = []
    for row, retrieved in run:
        names = [each.id for each in retrieved]
        moved = [
            each.model_copy(update={"id": names[at - shift]}) for at, each in enumerate(retrieved)
        ]
        found = citation_support(row.answer, cited(row.answer, moved), moved, question=row.question)
        scores += [found.score] if found else []
    return 100 * mean(scores) if scores else None


def answers_a_second(rows: Sequence[Row]) -> float:
    started = time.process_time()
    for row in rows:
        is_supported(row)
    return len(rows) / (time.process_time() - started)


def report_built_in(data: Path) -> None:
    columns = ("Set", "Answers", "AUC", "Shared words", "Faultless flagged", "Faithful flagged")
    print_table(
        (*columns, "Others flagged", "Error in a difference: mean; worst"), agreement_rows(data)
    )
    rows = references(data)
    print(f"{mean(map(is_supported, rows)):.1%} of {len(rows)} reference answers are supported")
    print_table(("Edit", "Change"), ((k, f"{v:+.1f}") for k, v in edit_effects(rows).items()))
    runs = {name: northwind(data, name) for name in RUNS}
    first, second = ([row for row, _ in runs[name][:100]] for name in RUNS[:2])
    speeds = answers_a_second(first), answers_a_second(second)
    print("Answers a second: {:,.0f} on new passages, and {:,.0f} on known ones".format(*speeds))
    table = []
    for name, run in runs.items():
        grounded = 100 * mean(is_supported(row) for row, _ in run)
        shares = (grounded, cited_share(run), cited_share(run, shift=1))
        table.append([name, *("" if each is None else f"{each:.1f}" for each in shares)])
    print_table(("Northwind run", "Grounded", "Citations", "Pointed at the next source"), table)


def report_model(data: Path, model: str, size: int) -> None:
    workspace = Workspace.current()
    checker = Checker.pinned(workspace, GroundednessSpec(model=model))
    print(f"{model} at {checker.release.spec.revision}, threshold {checker.threshold:g}")
    table, sets = [], labelled(data)
    for name in ("CLAPNQ", "MTRAG"):
        rows = sorted(sets[name], key=lambda row: seeded_rank(0, row.question + row.answer))[:size]
        claims = [Claim(row.question, row.answer, None, row.contexts or ("",)) for row in rows]
        found = check_claims(Caller(workspace=workspace), checker, claims)
        passed = np.array([found[each].verdict == "yes" for each in claims])
        faithful = np.array([row.faithful for row in rows])
        area = auc_with_interval([found[each].score or 0 for each in claims], rows)
        counts = (f"{passed[own].sum()} of {own.sum()}" for own in (faithful, ~faithful))
        table.append((name, len(rows), area, *counts))
    print_table(("Set", "Answers", "AUC", "Faithful passed", "Others passed"), table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", help="measure this NLI model in place of the built-in check")
    parser.add_argument("--size", type=int, default=100, help="answers of each set, for a model")
    arguments = parser.parse_args()
    if arguments.model:
        report_model(arguments.data, arguments.model, arguments.size)
    else:
        report_built_in(arguments.data)


if __name__ == "__main__":
    main()
