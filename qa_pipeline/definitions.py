"""The Dagster code location."""

import dagster as dg

from qa_pipeline.assets import (
    approvals,
    automation,
    corpus,
    gate,
    plots,
    production,
    review,
    sources,
)
from qa_pipeline.resources.run import Device, LoggedProgress, RemoteCalls, WorkspaceResource
from qa_pipeline.resources.tables import ParquetTables

_workspace = WorkspaceResource.configure_at_launch()

defs = dg.Definitions.merge(
    production.defs,
    dg.Definitions(
        assets=[
            *dg.load_assets_from_modules([sources, corpus, gate, approvals, review]),
            plots.score_plots,
        ],
        jobs=[sources.golden_set_job, gate.gate_job, gate.evaluate_job, *corpus.JOBS],
        schedules=[automation.weekly_schedule()],
        sensors=[*automation.SENSORS, approvals.void_passes, review.new_labels],
        resources={
            "workspace": _workspace,
            "progress": LoggedProgress(),
            "device": Device.configure_at_launch(),
            "remote_calls": RemoteCalls.configure_at_launch(),
            "io_manager": ParquetTables(workspace=_workspace),
        },
        # A step costs a fraction of a second here, and several seconds in a process of its own.
        executor=dg.in_process_executor,
    ),
)
