"""A day of the service's log as a table. It holds no text, so that it may outlive retention."""

from datetime import date

import pandas as pd

from qa_pipeline.core.workspace import Workspace
from qa_pipeline.service.folders import ServiceFolders
from qa_pipeline.service.request_log import read_day, read_lines

COLUMNS = {
    "request_id": "str",
    "time": "datetime64[us, UTC]",
    "release": "str",
    "release_version": "str",
    "outcome": "str",
    "retries": "int64",
    "input_tokens": "float64",
    "output_tokens": "float64",
    "cost": "float64",
    "latency_ms": "float64",
}


def request_table(workspace: Workspace, day: date) -> pd.DataFrame:
    """One row a request. `error_kind` is empty unless the outcome is `error`."""
    rows = [
        (*(getattr(each, name) for name in COLUMNS), each.failure.kind if each.failure else "")
        for each in read_day(workspace, day)
    ]
    types = COLUMNS | {"error_kind": "str"}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.sort_values("time", kind="stable", ignore_index=True)


def torn_lines(workspace: Workspace, day: date) -> int:
    logs = ServiceFolders(workspace).logs(day)
    return sum(record is None for path in logs for record in read_lines(path))
