"""A day of the service's log as a table. It holds no text, so that it may outlive retention."""

from collections.abc import Iterator
from datetime import date

import pandas as pd

from qa_pipeline.answering.abstention import abstains, as_abstention, is_fragment
from qa_pipeline.answering.log import RequestRecord
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.grading.declines import is_decline
from qa_pipeline.service.folders import ServiceFolders
from qa_pipeline.service.request_log import read_day, read_lines, read_passage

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


def requests_of(workspace: Workspace, day: date) -> Iterator[RequestRecord]:
    """The day's records. A decline that an earlier version logged as an answer is an abstention.

    Otherwise the abstention rate would seem to jump on the day of an upgrade.
    """
    for record in read_day(workspace, day):
        said = record.answer
        # Whether a word or two declines depends on the release, and was decided when it answered.
        if said and not is_fragment(said) and "cut_off" not in record.flags and is_decline(said):
            passage = read_passage(workspace, record) or record.evidence_span or ""
            yield as_abstention(record, said) if abstains(said, passage) else record
        else:
            yield record


def request_table(workspace: Workspace, day: date) -> pd.DataFrame:
    """One row a request. `error_kind` is empty unless the outcome is `error`."""
    rows = [
        (*(getattr(each, name) for name in COLUMNS), each.failure.kind if each.failure else "")
        for each in requests_of(workspace, day)
    ]
    types = COLUMNS | {"error_kind": "str"}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.sort_values("time", kind="stable", ignore_index=True)


def torn_lines(workspace: Workspace, day: date) -> int:
    logs = ServiceFolders(workspace).logs(day)
    return sum(record is None for path in logs for record in read_lines(path))
