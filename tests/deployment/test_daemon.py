from urllib.request import urlopen

import pytest

from qa_pipeline.runs.archive import run_at
from tests.support.automation import mark_candidates, ship
from tests.support.deployment import ENDED, Deployment
from tests.support.endpoint import Reply, ScriptedEndpoint

pytestmark = pytest.mark.slow


def test_a_schedule_tick_a_sensor_tick_and_a_backfill_reach_their_decisions(small):
    """One test, since the five processes behind `ui` are slow to start."""
    small.policy_file.write_text(
        'golden_sets: [small]\nwebhook_env: HOOK\nschedule: {cron: "* * * * *"}\n'
    )
    ship(small, "good")
    mark_candidates(small, "better")
    with (
        ScriptedEndpoint(lambda call: Reply(body="ok")) as hook,
        Deployment(small, HOOK=hook.url) as deployment,
    ):
        ui = deployment.start_ui()
        backfill = deployment.backfill("eager", of_job=True)
        deployment.until(lambda: len(deployment.runs("dagster/schedule_name")) >= 2, "a tick")
        deployment.stop_schedule("weekly_gate")
        deployment.until(
            lambda: (
                deployment.backfill_status(backfill).startswith("COMPLETED")
                and all(run["status"] in ENDED for run in deployment.runs())
            ),
            "the runs to end",
        )
        assert {run["status"] for run in deployment.runs()} == {"SUCCESS"}

        def decided(tag):
            runs = [run_at(small, run["id"]) for run in deployment.runs(tag)]
            return {
                (run.evidence.candidate.name, run.evidence.kind, run.decision.ruling.verdict)
                for run in runs
                if run.decided
            }

        assert decided("dagster/sensor_name") == {("better", "comparison", "pass")}
        assert decided("dagster/schedule_name") == {
            ("good", "drift", "pass"),
            ("better", "comparison", "pass"),
        }
        assert decided("dagster/backfill") == {("eager", "comparison", "block")}

        (post,) = deployment.until(lambda: hook.requests, "the webhook")
        subject, headline, link = post.body["text"].splitlines()
        assert subject == "eager against good on small (backfill)"
        assert headline.startswith("BLOCK")
        with urlopen(link) as report:
            assert "eager" in report.read().decode()
    assert ui.returncode == 0
