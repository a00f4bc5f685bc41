"""Do the intervals cover the truth, do they agree with SciPy, and what does a comparison cost?

The population is SQuAD 2.0 dev, and the truth is the difference from bert to nlnet on all of it.
"""

import argparse
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.error_rates import add_data_argument, read_squad, score_answers
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.criteria import criteria_of, single_look
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.stats.intervals import bootstrap_interval, estimate

POLICY = Policy(policy="fixed")
Sample = tuple[np.ndarray, np.ndarray]


def bootstrap(differences: np.ndarray, passages: np.ndarray) -> tuple[float, float]:
    settings = POLICY.statistics
    return bootstrap_interval(
        differences, passages, tail=settings.tail, resamples=settings.resamples, seed=settings.seed
    )


def score(differences: np.ndarray, passages: np.ndarray) -> tuple[float, float]:
    low, high = estimate(differences, passages).interval(single_look(POLICY))
    return low[0], high[0]


def by_question(population: Sample, random: np.random.Generator) -> Sample:
    drawn = random.integers(len(population[0]), size=200)
    return population[0][drawn], np.arange(200)


def by_passage(population: Sample, random: np.random.Generator) -> Sample:
    differences, passages = population
    drawn = [differences[passages == each] for each in random.choice(np.unique(passages), 60)]
    return np.concatenate(drawn), np.repeat(np.arange(60), [len(each) for each in drawn])


def coverage(population: Sample, draw: Callable[..., Sample], trials: int) -> list[float]:
    random, truth = np.random.default_rng(0), population[0].mean()
    covered = []
    for _ in range(trials):
        sample = draw(population, random)
        covered.append([low <= truth <= high for low, high in (bootstrap(*sample), score(*sample))])
    return (100 * np.mean(covered, axis=0)).tolist()


def show_coverage(populations: dict[str, Sample], trials: int) -> None:
    print("| Difference | Sample | Bootstrap | Score interval |\n|---|---|--:|--:|")
    for name, population in populations.items():
        for label, draw in (("200 questions", by_question), ("60 whole passages", by_passage)):
            cells = " | ".join(f"{share:.1f}%" for share in coverage(population, draw, trials))
            print(f"| {name} | {label} | {cells} |", flush=True)


def show_agreement(populations: dict[str, Sample]) -> None:
    from scipy import stats

    print("\n| Difference, on 1,000 unclustered questions | Ours | SciPy |\n|---|--:|--:|")
    for name, (differences, _) in populations.items():
        sample = np.random.default_rng(0).choice(differences, 1000)
        theirs = stats.bootstrap(
            (sample,), np.mean, n_resamples=10_000, batch=500, method="percentile", rng=1
        )
        intervals = (bootstrap(sample, np.arange(1000)), theirs.confidence_interval)
        cells = " | ".join(f"{100 * low:.2f} to {100 * high:.2f}" for low, high in intervals)
        print(f"| {name} | {cells} |")


def show_cost(run: Callable[[], object], items: int) -> None:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    # Linux counts the peak in kilobytes, and macOS in bytes.
    unit = 1 if sys.platform == "darwin" else 1024
    process = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    tracemalloc.start()
    run()
    own = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"Comparing {items:,} items: {np.median(seconds):.2f} s (median of 3), allocating at most "
        f"{own / 1e6:.0f} MB; the whole process peaked at {process / 1e6:.0f} MB\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("--trials", type=int, default=2000, help="0 measures only the cost")
    args = parser.parse_args()

    items, bert, nlnet = read_squad(args.squad)
    candidate, baseline = score_answers(items, nlnet), score_answers(items, bert)
    design = plan_rounds(POLICY, GoldenSet(name="squad", version="", items=tuple(items)))
    show_cost(lambda: compare(candidate, baseline, policy=POLICY, design=design), len(items))
    if args.trials:
        pairs = Pairs.of(Questions.of(candidate), Questions.of(baseline))
        populations = {}
        for name, criterion in criteria_of(POLICY, design).items():
            if name in ("f1", "abstention_recall") and (
                paired := pairs.paired(criterion, pairs.candidate.covered(criterion))
            ):
                populations[name] = paired.changes, pairs.candidate.passage[paired.questions]
        show_coverage(populations, args.trials)
        show_agreement(populations)


if __name__ == "__main__":
    main()
