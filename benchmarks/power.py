"""Do the counts that `power` gives block, and pass, as often as it says?

Each row sizes a gate from two releases' first one, then draws gates of that size and has the
product's rules judge them. Answers are wholly right or wrong, and each has a passage of its own.
"""

import argparse
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from benchmarks.error_rates import score_answers
from qa_pipeline.analysis.power import Need, size_gate
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.gate.comparison import all_differences, compare
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.pairs import Pairs, Questions
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.records import Comparison
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.rules import Gate, measure_rule

FIRST_GATE, LARGEST = 200, 4000
POLICY = Policy()


class Simulator:
    """Gates on one measure, in which each answer is lost (-1), gained (1) or the same (0)."""

    def __init__(self, measure: str, size: int = LARGEST) -> None:
        self.measure, right = measure, "Oslo" if measure == "f1" else ""
        self._items = [
            Item(id=str(n), passage=f"Oslo {n}", question="Where?", answers=(right,) * bool(right))
            for n in range(size)
        ]
        ids = [item.id for item in self._items]
        tables = [score_answers(self._items, dict.fromkeys(ids, say)) for say in (right, "Bergen")]
        self._scores = pd.concat(tables, ignore_index=True)

    def need(self, changed: float, drop: float) -> Need:
        """What `power` says after a gate of equally good releases that differ on this share."""
        half = round(FIRST_GATE * changed / 2)
        changes = np.repeat([-1, 1, 0], [half, half, FIRST_GATE - 2 * half])
        return size_gate(self._compared(changes), POLICY, drop=100 * drop).needs[0]

    def blocked(self, count: int, changed: float, drop: float, **draws: int) -> float:
        return self._share("block", count, max(changed + drop**2, drop), drop, **draws)

    def passed(self, count: int, changed: float, **draws: int) -> float:
        return self._share("pass", count, changed, 0, **draws)

    def _share(
        self, status: str, count: int, changed: float, drop: float, *, gates: int, seed: int
    ) -> float:
        unchanged = self._compared(np.zeros(count))

        @cache
        def has_status(lost: int, gained: int, same: int) -> bool:
            tables = self._tables(np.repeat([-1, 1, 0], [lost, gained, same]))
            pairs = Pairs.of(*map(Questions.of, tables))
            found = all_differences(pairs, criteria_of(POLICY, unchanged.design), ())[0]
            comparison = unchanged.model_copy(update={"differences": found})
            finding = measure_rule(self.measure, Gate(comparison, POLICY))
            return finding is not None and finding.status == status

        shares = [(changed + drop) / 2, (changed - drop) / 2, 1 - changed]
        counts = np.random.default_rng(seed).multinomial(count, shares, size=gates)
        return 100 * sum(has_status(*each) for each in counts.tolist()) / gates

    def _tables(self, changes: np.ndarray) -> list[pd.DataFrame]:
        rows, size = np.arange(len(changes)), len(self._items)
        return [self._scores.take(rows + size * (changes == wrong)) for wrong in (-1, 1)]

    def _compared(self, changes: np.ndarray) -> Comparison:
        golden = GoldenSet(name="simulated", version="", items=tuple(self._items[: len(changes)]))
        return compare(*self._tables(changes), policy=POLICY, design=plan_rounds(POLICY, golden))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, default=1000, help="for each row")
    parser.add_argument("--seed", type=int, default=0)
    draws = vars(parser.parse_args())
    print("| Measure | Answers that differ | Outcome | Questions | How often |")
    print("|---|--:|---|--:|--:|")
    for simulator in map(Simulator, ("f1", "abstention_recall")):
        for changed in (0.0, 0.02, 0.15):
            start = f"| {simulator.measure} | {changed:.0%}"
            for drop in (0.08, 0.15, 0.5):
                if changed and changed + drop**2 <= drop:  # The drop brings more changes itself.
                    continue
                count = simulator.need(changed, drop).questions_to_block or 0
                share = simulator.blocked(count, changed, drop, **draws)
                print(f"{start} | block a drop of {100 * drop:g} | {count:,} | {share:.1f}% |")
            count = simulator.need(changed, 0.5).questions_to_pass or 0
            share = simulator.passed(count, changed, **draws)
            print(f"{start} | pass an equal release | {count:,} | {share:.1f}% |", flush=True)


if __name__ == "__main__":
    main()
