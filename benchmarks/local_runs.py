"""What the benchmarks of local models share: questions, timing and the table."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from qa_pipeline.core.hashing import seeded_rank
from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Attempt, BatchModel, Request
from qa_pipeline.sources.squad import fetch_dev_file, read_dev_items

CHECKOUT = Workspace(Path(__file__).resolve().parents[1])

Answerer = Callable[[Sequence[Request]], list[str | None]]


@dataclass(frozen=True)
class Timed:
    answers: list[str | None]
    seconds: float
    cpu_seconds: float


def dev_items() -> list[Item]:
    return read_dev_items(fetch_dev_file(CHECKOUT.downloads))


def sample_requests(count: int) -> list[Request]:
    items = sorted(dev_items(), key=lambda item: seeded_rank(0, item.id))[:count]
    return [Request(item.passage, item.question) for item in items]


def attempts_in_order(model: BatchModel, requests: Sequence[Request]) -> list[Attempt]:
    found = {position: attempt for batch in model.run(requests) for position, attempt in batch}
    return [found[position] for position in range(len(requests))]


def timed(answerer: Answerer, requests: Sequence[Request]) -> Timed:
    """From text to answers, after one request has warmed the model up."""
    answerer(requests[:1])
    wall, cpu = time.perf_counter(), time.process_time()
    answers = answerer(requests)
    return Timed(answers, time.perf_counter() - wall, time.process_time() - cpu)


def print_table(runs: dict[str, Timed], targets: dict[str, float]) -> bool:
    """Compare each run with the first. Returns whether each reached its target ratio."""
    baseline, met = next(iter(runs.values())), True
    print(f"{'':28}{'a second':>10}{'ratio':>8}{'CPU ratio':>11}{'target':>8}{'changed':>9}")
    for name, run in runs.items():
        ratio, target = baseline.seconds / run.seconds, targets.get(name)
        changed = sum(a != b for a, b in zip(run.answers, baseline.answers, strict=True))
        missed = target is not None and ratio < target
        met = met and not missed
        print(
            f"{name:28}{len(run.answers) / run.seconds:10.2f}{ratio:8.2f}"
            f"{baseline.cpu_seconds / run.cpu_seconds:11.2f}{target or '':>8}{changed:9}"
            + "  MISSED"
            * missed
        )
    return met
