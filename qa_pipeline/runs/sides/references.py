"""From the name of a release, a predictions file or a past run to that side of a gate."""

from datetime import datetime
from functools import partial
from pathlib import Path

from qa_pipeline.answering.collect import Collector, Progress, no_progress
from qa_pipeline.answering.misfits import require_passages
from qa_pipeline.answering.spend import SpendCap
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.policy import Policy
from qa_pipeline.golden.catalog import imported_order
from qa_pipeline.golden.sources.predictions import PREDICTION_SUFFIXES, PredictionOptions
from qa_pipeline.readers.base import DEFAULT_RUNTIME, Runtime
from qa_pipeline.release.references import resolve_for
from qa_pipeline.release.spec import Release
from qa_pipeline.runs.archive import PAST_RUN, open_run
from qa_pipeline.runs.past.tries import last_broken
from qa_pipeline.runs.sides.corpus_texts import CorpusTexts
from qa_pipeline.runs.sides.imported import ImportedSide
from qa_pipeline.runs.sides.kinds import (
    LiveSide,
    PastSide,
    RecordedSide,
    Side,
)


def open_side(
    workspace: Workspace,
    reference: str | Release,
    golden: GoldenSet,
    policy: Policy,
    *,
    fixture: bool = False,
    fresh_since: datetime | None = None,
    cap: SpendCap | None = None,
    progress: Progress = no_progress,
    runtime: Runtime = DEFAULT_RUNTIME,
    baseline: bool = False,
    files: PredictionOptions | None = None,
    asked: Release | None = None,
) -> Side:
    """The side for a release, a predictions file or "run:ID". No model is loaded yet.

    `asked` is an application as it is to be asked, where that differs from its release.
    """
    side: Side
    if isinstance(reference, str) and reference.startswith(PAST_RUN):
        side = PastSide(open_run(workspace, reference), golden)
    elif isinstance(reference, str) and is_predictions_file(reference):
        order = partial(imported_order, workspace, golden.name)
        side = ImportedSide(
            Path(reference).expanduser(), golden, files, order=order, baseline=baseline
        )
    elif fixture:
        side = RecordedSide(workspace, _release(workspace, reference, golden), golden, policy)
    else:
        release = _release(workspace, reference, golden)
        require_passages(
            workspace, release, (*golden.items, *golden.reserve), golden_set=golden.name
        )
        # What stood behind a broken baseline may have been mended. A local model stays as it is.
        if baseline and not release.spec.local:
            times = (fresh_since, last_broken(workspace, release.version))
            fresh_since = max(filter(None, times), default=None)
        collector = Collector(
            workspace,
            asked or release,
            fresh_since=fresh_since,
            max_age=policy.max_reply_age,
            cap=cap or SpendCap(policy.max_spend),
            progress=progress,
            runtime=runtime,
            baseline=baseline,
            recheck=True,
            golden_set=golden.name,
        )
        side = LiveSide(release, collector, golden, policy)
    if (side.subject.mode == "fixture") != fixture:
        raise QAPipelineError(
            f"{reference} is {side.subject.mode}, and a fixture run is never compared with another "
            f"kind; {'drop' if fixture else 'add'} --fixture"
        )
    side.texts = CorpusTexts(workspace, golden.corpus) if golden.corpus else None
    return side


def _release(workspace: Workspace, reference: str | Release, golden: GoldenSet) -> Release:
    if isinstance(reference, str):
        return resolve_for(workspace, reference, golden)
    return reference.searching(golden.corpus, golden_set=golden.name)


def is_predictions_file(reference: str) -> bool:
    return Path(reference).suffix.lower() in PREDICTION_SUFFIXES
