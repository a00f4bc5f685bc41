"""Importing a set and gating two predictions files on it, at one size and at ten times that."""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORDS = [f"{start}{end}" for start in ("tar", "vel", "orm", "quil") for end in range(250)]


def write_inputs(folder: Path, size: int) -> None:
    """Generated passages of 120 words with five questions each, and two equally good systems."""
    chance = random.Random(0)
    answers: dict[str, dict[str, str]] = {"old": {}, "new": {}}
    with (folder / "questions.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "passage", "question", "answer"])
        for number in range(size):
            if number % 5 == 0:
                words = chance.choices(WORDS, k=120)
            gold = chance.choice(words) if number % 2 else ""
            rows.writerow([f"q{number}", " ".join(words), f"What is item {number}?", gold])
            for system in answers.values():
                system[f"q{number}"] = gold if chance.random() < 0.8 else chance.choice(words)
    for name, system in answers.items():
        (folder / f"{name}.json").write_text(json.dumps(system))


def run(folder: Path, *arguments: str) -> tuple[float, float]:
    """The command's seconds and peak megabytes."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "qa_pipeline", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        raise SystemExit(f"qa-pipeline {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=12_000)
    smaller = parser.parse_args().size
    totals = []
    for size in (smaller, 10 * smaller):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_inputs(folder, size)
            run(folder, "init")
            imported = run(folder, "golden-set", "import", "questions.csv", "--name", "big")
            gated = run(folder, "gate", "new.json", "--baseline", "old.json", "--golden-set", "big")
        totals.append(imported[0] + gated[0])
        print(
            f"{size:>9,} questions: import {imported[0]:.1f} s, gate {gated[0]:.1f} s, "
            f"peak {max(imported[1], gated[1]):,.0f} MB"
        )
    print(f"Ten times the questions took {totals[1] / totals[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
