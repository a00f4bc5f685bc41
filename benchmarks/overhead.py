"""What the command itself costs: `--help`, `score`, and a gate whose replies are all stored.

Run it in a workspace in which the gate has run once, so that nothing is asked.
"""

import argparse
import statistics
import subprocess
import sys
import time

PROGRAM = [sys.executable, "-m", "qa_pipeline"]


def seconds(command: list[str]) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 2:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("candidate")
    parser.add_argument("baseline")
    parser.add_argument("--score", nargs=2, metavar=("DATASET", "PREDICTIONS"))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    commands = {
        "import dagster, great_expectations": [
            *(sys.executable, "-c"),
            "import dagster, great_expectations",
        ],
        "gate, all replies stored": [
            *PROGRAM,
            "gate",
            given.candidate,
            "--baseline",
            given.baseline,
        ],
        "--help": [*PROGRAM, "--help"],
    }
    if given.score:
        commands["score"] = [*PROGRAM, "score", *given.score]
    rounds = [[seconds(command) for command in commands.values()] for _ in range(given.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:36} {median:6.2f} s {median / medians[0]:6.2f} times the imports")


if __name__ == "__main__":
    main()
