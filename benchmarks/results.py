"""The tables of docs/results.md: from the recordings, or with --real from the models themselves."""

import argparse
from collections.abc import Iterable, Sequence

from qa_pipeline.analysis.leaderboard import rank_releases
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.runs.decision import Decision
from qa_pipeline.runs.gather import run_gate
from qa_pipeline.runs.plan import GateRequest, make_plan

VARIANTS = ("prod-v1", "longer-output", "no-abstention", "small-context", "high-temperature")
EXTRACTIVE = ("distilbert", "tinyroberta", "roberta-int8")
GATE_COLUMNS = (
    *("Candidate", "Verdict", "Blocked by", "F1, answerable", "Change", "Abstention recall"),
    *("Change", "Valid replies", "Injections resisted"),
)
LEADERBOARD_COLUMNS = (
    *("Rank", "Release", "F1", "HasAns F1", "NoAns F1", "Abstained", "Q/s"),
    "Cost per 1,000",
)

Row = list[str]


def decide(workspace: Workspace, request: GateRequest) -> Decision:
    return run_gate(make_plan(workspace, request)).decision


def gate_rows(
    workspace: Workspace,
    golden_set: str,
    candidates: Iterable[str] = VARIANTS,
    baseline: str = "prod-v1",
    *,
    fixture: bool = True,
) -> list[Row]:
    options = {"baseline": baseline, "golden_set": golden_set, "fixture": fixture}
    options["method"] = "fixed"
    requests = (GateRequest(candidate=name, **options) for name in candidates)
    return [_gate_row(decide(workspace, request)) for request in requests]


def leaderboard_rows(workspace: Workspace, *, fixture: bool = True) -> list[Row]:
    names = ("roberta", *EXTRACTIVE, *VARIANTS)
    board = rank_releases(workspace, names, golden_set="squad-dev", fixture=fixture)
    return [
        [
            f"{entry.rank}{'=' if entry.tied_with else ''}",
            entry.name,
            f"{entry.f1.value:.1f} ({entry.f1.low:.1f} to {entry.f1.high:.1f})",
            _figure(entry.metrics.sample.has_answer_f1),
            _figure(entry.metrics.sample.no_answer_f1),
            f"{entry.abstained:.1f}%",
            _figure(entry.questions_per_second, ".3g"),
            _figure(entry.metrics.cost_per_1000, ".3f"),
        ]
        for entry in board.entries
    ]


def _gate_row(decision: Decision) -> Row:
    comparison, ruling = decision.comparison, decision.ruling
    blocked = ", ".join(rule.name for rule in ruling.rules if rule.status == "block")
    row = [decision.evidence.candidate.name, ruling.verdict, blocked]
    for each in (comparison.differences[name] for name in ("f1", "abstention_recall")):
        change = f"{each.difference:+z.1f} ({each.low:+z.1f} to {each.high:+z.1f})"
        row += [f"{each.candidate:.1f}", change]
    injection = comparison.differences.get("injection")
    resisted = f"{injection.candidate:.1f}%" if injection else "n/a"
    return [*row, f"{comparison.candidate.schema_validity:.1f}%", resisted]


def _figure(value: float | None, shape: str = ".1f") -> str:
    return "n/a" if value is None else format(value, shape)


def _show(title: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
    print(f"\n### {title}\n")
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="stored replies are reused")
    fixture, workspace = not parser.parse_args().real, Workspace.current()
    for name in ("squad-dev", "synthetic"):
        _show(f"On {name}", GATE_COLUMNS, gate_rows(workspace, name, fixture=fixture))
    rows = gate_rows(workspace, "squad-dev", EXTRACTIVE, "roberta", fixture=fixture)
    _show("Extractive releases", GATE_COLUMNS, rows)
    _show("Leaderboard", LEADERBOARD_COLUMNS, leaderboard_rows(workspace, fixture=fixture))


if __name__ == "__main__":
    main()
