"""How much sooner does a backfill end with two workers than with one?

Real processes on loopback: PostgreSQL, Redis, the daemon, the UI and the workers. The endpoint
answers after a fixed delay, so the time is spent waiting, as it is with a hosted model. Each
backfill gates releases of its own, so that no candidate's reply is reused. Its clock runs from the
start of its first run to the end of its last, as Dagster recorded them.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # For the tests' servers.

from tests.support import servers
from tests.support.automation import ship
from tests.support.deployment import Deployment
from tests.support.endpoint import ScriptedEndpoint
from tests.support.gates import assistant, small_workspace, write_endpoint_release

TIMES = "{runsOrError {... on Runs {results {id startTime endTime}}}}"


def timed_backfill(deployment: Deployment, releases: list[str]) -> float:
    backfill = deployment.backfill(*releases)
    deployment.until(
        lambda: deployment.backfill_status(backfill).startswith(("COMPLETED", "FAILED")),
        "the backfill",
    )
    statuses = {
        run["id"]: run["status"]
        for run in deployment.runs()
        if run["tags"].get("dagster/backfill") == backfill
    }
    if list(statuses.values()) != ["SUCCESS"] * len(releases):
        raise RuntimeError(f"not every run succeeded at once: {statuses}")
    runs = [run for run in deployment.graphql(TIMES)["results"] if run["id"] in statuses]
    return max(run["endTime"] for run in runs) - min(run["startTime"] for run in runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--releases", type=int, default=4, help="runs in each backfill")
    parser.add_argument("--delay", type=float, default=1.0, help="seconds a request")
    parser.add_argument("--concurrency", type=int, default=4, help="requests at once, in a run")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedEndpoint(assistant) as endpoint,
        servers.postgres() as new_database,
        servers.redis() as redis_url,
    ):
        workspace = small_workspace(Path(folder) / "workspace")
        write_endpoint_release(workspace, "good", endpoint.url)
        ship(workspace, "good")
        endpoint.script = lambda call: assistant(call, delay=options.delay)
        batches = {
            workers: [f"r{workers}-{number}" for number in range(options.releases)]
            for workers in (1, 2)
        }
        for name in batches[1] + batches[2]:
            write_endpoint_release(workspace, name, endpoint.url, concurrency=options.concurrency)
        urls = {"QA_PIPELINE_POSTGRES_URL": new_database("qa"), "QA_PIPELINE_REDIS_URL": redis_url}
        rows = []
        with Deployment(workspace, **urls) as deployment:
            deployment.start("daemon")
            deployment.start_ui("--no-daemon")
            for workers, releases in batches.items():
                worker = deployment.start("worker")
                deployment.until(lambda w=worker: "is ready" in deployment.output(w), "the worker")
                endpoint.requests.clear()
                seconds = timed_backfill(deployment, releases)
                rows.append((workers, len(endpoint.requests), seconds))
    print(f"{options.releases} gates; {options.delay:g} s a request, {options.concurrency} at once")
    print("workers  requests  seconds  speed-up")
    for workers, requests, seconds in rows:
        print(f"{workers:7}  {requests:8}  {seconds:7.1f}  {rows[0][2] / seconds:8.2f}")


if __name__ == "__main__":
    main()
