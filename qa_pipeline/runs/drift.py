"""The earlier runs that the production release's new replies may be compared with."""

from collections.abc import Iterable, Sequence

from qa_pipeline.core.records import DamagedRecord
from qa_pipeline.release.history import HistoryEntry, standing_promotions
from qa_pipeline.runs.archive import Run
from qa_pipeline.runs.tries import is_live


def whole_runs(runs: Iterable[Run], history: Sequence[HistoryEntry], set_version: str) -> list[Run]:
    """Those in which production answered all of this version of a set, in no outage."""
    return [run for run in runs if _is_whole(run, history[-1].release.version, set_version)]


def sound_runs(own: Sequence[Run], history: Sequence[HistoryEntry]) -> list[Run]:
    """Replies that one run blocked are no yardstick, whatever another run made of them."""
    promotion = standing_promotions(history)[-1]
    blocked = {
        run.evidence.usage["candidate"].last_reply
        for run in own
        if run.decision.ruling.verdict == "block" and run.evidence.time > promotion.when
    }
    return [
        run
        for run in own
        if run.id in promotion.run_ids or run.evidence.usage["candidate"].last_reply not in blocked
    ]


def first_run(runs: Sequence[Run], history: Sequence[HistoryEntry]) -> Run:
    """The run of the promotion; if that is on another machine or set, the earliest of `runs`."""
    promoted = standing_promotions(history)[-1].run_ids
    return next((run for run in runs if run.id in promoted), runs[-1])


def _is_whole(run: Run, version: str, set_version: str) -> bool:
    try:
        evidence, comparison = run.evidence, run.decision.comparison
    except DamagedRecord:
        return False
    own = comparison.candidate
    return (
        is_live(evidence.candidate)
        and (evidence.candidate.version, evidence.golden_set.version) == (version, set_version)
        and comparison.complete
        and not evidence.policy.rules.errors.is_outage(own.transport_errors, own.requests)
    )
