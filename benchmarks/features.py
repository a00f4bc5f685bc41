"""Each feature through each interface, on a small golden set and on a large one.

The applications are those of `peer.py`, with other questions. A row's last figure is how many
milliseconds each further question adds. The target is that no feature which only reads a gate's
replies takes longer than the gate that asked for them.

    python benchmarks/features.py dev-v2.0.json
"""

import argparse
import csv
import multiprocessing
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import peer
from report_size import browse

from qa_pipeline.cli.output import print_table

FIRST_GATE = "gate candidate --baseline current"
COMMANDS = (
    "golden-set import questions.csv --name again",
    "golden-set diff asked again",
    "golden-set export asked exported.json",
    "ask current QUESTION",
    FIRST_GATE,
    "gate candidate --baseline current --dry-run",
    "gate candidate --baseline current --json",
    "gate answers.csv --baseline current",
    "report",
    "power",
    "review sample answers.csv --baseline current --measure reviewed",
    "leaderboard current candidate",
    "score asked answers.csv",
    "record current --repeats 1",
    "release promote current --force --reason first",
    "release list",
    "report --trends",
    "monitor",
    "verify",
    "clean",
)
CALLS = (
    "api.gate('candidate', baseline='current')",
    "api.compare('candidate', 'current')",
    "api.score('asked', 'answers.csv')",
    "[api.grade(i.question, i.question + i.answers[0], i.answers) for i in items]",
)
API = "from qa_pipeline import api; items = api.load_golden_set('asked').items; {}"
JOB = """
from qa_pipeline.assets.partitions import gate_key
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.definitions import defs
from qa_pipeline.golden.catalog import read_manifest
from qa_pipeline.launch.jobs import open_instance
from qa_pipeline.release.loading import load_release

here = Workspace.current()
key = gate_key(read_manifest(here, "asked").key, load_release(here, "candidate").key)
defs.resolve_job_def("{}").execute_in_process(instance=open_instance(here), partition_key=key)
"""


def write_inputs(folder: Path, questions: list[peer.Question]) -> None:
    """A file of answers, of which a tenth are wrong, and the same as a day's traffic."""
    (folder / "gate.yaml").write_text(
        "golden_sets: [asked]\nfail_on_block: false\nmonitoring: {source: traffic.csv}\n"
    )
    now = datetime.now(UTC).isoformat()
    rows = [(q.text, q.sentence if n % 10 else "At noon.", now) for n, q in enumerate(questions)]
    for name, heading in (("answers", "prediction"), ("traffic", "answer")):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("question", heading, "timestamp"), *rows])


def serve_all(folder: Path, questions: list[peer.Question]) -> float:
    """The seconds that the service takes to answer each question, eight at a time."""
    command = [*peer.PROGRAM, "serve", "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, **output) as service:
        try:
            url = next(filter(None, (re.search(r"http://[\d.:]+\d", e) for e in service.stdout)))[0]
            with httpx2.Client(trust_env=False) as client, ThreadPoolExecutor(8) as clients:
                started = time.perf_counter()
                for reply in clients.map(
                    lambda each: client.post(f"{url}/v1/answer", json={"question": each.text}),
                    questions,
                ):
                    reply.raise_for_status()
                return time.perf_counter() - started
        finally:
            service.terminate()


def timings(squad: Path, size: int, seed: int, folder: Path) -> Iterator[tuple[str, float]]:
    questions, paragraphs = peer.read_squad(squad, size, seed)
    listener = socket.create_server(("127.0.0.1", 0))
    work = (listener, questions, paragraphs, 5, 0)
    multiprocessing.Process(target=peer.serve, args=work, daemon=True).start()
    peer.make_workspace(folder, questions, f"http://127.0.0.1:{listener.getsockname()[1]}")
    write_inputs(folder, questions)
    for line in COMMANDS:
        words = [questions[0].text if word == "QUESTION" else word for word in line.split()]
        yield line, peer.cost_of([*peer.PROGRAM, *words], folder, (0, 1, 3)).seconds
        if line == FIRST_GATE and (chromium := shutil.which("chromium")):
            (page,) = folder.glob(".qa-pipeline/runs/*/report.html")
            yield "Page: the report loads", browse(page, chromium)[0] / 1000
    scripts = {call: API.format(call) for call in CALLS}
    scripts |= {f"Dagster: the job {job}": JOB.format(job) for job in ("evaluate", "gate")}
    for name, script in scripts.items():
        yield name, peer.cost_of([sys.executable, "-c", script], folder, (0,)).seconds
    yield "Service: every question", serve_all(folder, questions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("squad", type=Path, help="SQuAD 2.0's dev file.")
    parser.add_argument("--sizes", type=int, nargs=2, default=[60, 3000])
    parser.add_argument("--seed", type=int, default=7)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            dict(timings(given.squad, size, given.seed, Path(scratch, str(size))))
            for size in given.sizes
        )
    more = (given.sizes[1] - given.sizes[0]) / 1000
    print_table(
        ["", *(f"{size:,} questions, s" for size in given.sizes), "of the first gate", "ms each"],
        (
            [
                name,
                *(
                    f"{each:.2f}"
                    for each in (low, high, high / large[FIRST_GATE], (high - low) / more)
                ),
            ]
            for (name, low), high in zip(small.items(), large.values(), strict=True)
        ),
    )


if __name__ == "__main__":
    main()
