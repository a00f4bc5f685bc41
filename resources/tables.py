"""The IO manager: every asset is a Parquet table, stored under the run that made it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dagster as dg
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_text, replacing, write_whole
from qa_pipeline.core.hashing import file_digest
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.runs.tables import to_frame

_ATTRS = b"PANDAS_ATTRS"
_OPTIONAL = "qa-pipeline/optional"
# Reads an optional input when called. It gives `None` if this version has stored no such table.
OptionalTable = Callable[[], pd.DataFrame | None]
OPTIONAL_INPUT = dg.AssetIn(metadata={_OPTIONAL: True}, dagster_type=Any)
WHOLE_GATE = "open the job gate and choose Materialize all, which reuses the stored replies"


class ParquetTables(dg.ConfigurableIOManagerFactory[dg.IOManager]):
    """An input comes from the same run if that made it, and otherwise from the latest that did.

    A table that has changed since it passed its check is refused.
    """

    workspace: dg.ResourceDependency[Workspace]

    def create_io_manager(self, context: dg.InitResourceContext) -> dg.IOManager:
        assert context.run is not None
        return _Tables(self.workspace, context.run.run_id)


def is_stored(
    workspace: Workspace, instance: dg.DagsterInstance, key: dg.AssetKey, partition: str
) -> bool:
    """Whether the partition's latest table can be an input."""
    path = _latest(workspace, instance, key, partition)
    return path is not None and _is_checked(path)


class _Tables(dg.IOManager):
    def __init__(self, workspace: Workspace, run_id: str) -> None:
        self._workspace, self._run_id = workspace, run_id

    def handle_output(self, context: dg.OutputContext, obj: pd.DataFrame) -> None:
        path = _path(self._workspace, self._run_id, context.asset_key)
        _release_buffers()
        table = pa.Table.from_pandas(obj, preserve_index=False, nthreads=1)
        # pandas cannot read the name that it gives the type of a nested column.
        about = re.sub(rb'"(list|struct)<[^"]*"', b'"object"', table.schema.metadata[b"pandas"])
        table = table.replace_schema_metadata({"pandas": about, _ATTRS: json.dumps(obj.attrs)})
        with replacing(path) as file:
            pq.write_table(table, file, compression="zstd", write_statistics=False)
        _release_buffers()
        write_whole(_checksum_file(path), _checksum(path))
        columns = [dg.TableColumn(str(name), str(kind)) for name, kind in obj.dtypes.items()]
        context.add_output_metadata(
            {
                "path": dg.MetadataValue.path(path),
                "dagster/row_count": len(obj),
                "dagster/column_schema": dg.TableSchema(columns),
            }
        )

    def load_input(self, context: dg.InputContext) -> pd.DataFrame | OptionalTable:
        key, path = context.asset_key, self._find(context)
        if (context.definition_metadata or {}).get(_OPTIONAL):
            return lambda: _read(key, path) if path and _checksum_file(path).is_file() else None
        if path is None:
            raise QAPipelineError(
                f"{key.to_user_string()} has no stored table; materialise it first, with the "
                f"assets before it. To gate a release, {WHOLE_GATE}"
            )
        return _read(key, path)

    def _find(self, context: dg.InputContext) -> Path | None:
        if (own := _path(self._workspace, self._run_id, context.asset_key)).is_file():
            return own
        partition = context.asset_partition_key if context.has_asset_partitions else None
        return _latest(self._workspace, context.instance, context.asset_key, partition)


def _latest(
    workspace: Workspace, instance: dg.DagsterInstance, key: dg.AssetKey, partition: str | None
) -> Path | None:
    wanted = dg.AssetRecordsFilter(key, asset_partitions=[partition] if partition else None)
    for record in instance.fetch_materializations(wanted, limit=1).records:
        if (path := _path(workspace, record.run_id, key)).is_file():
            return path
    return None


def _read(key: dg.AssetKey, path: Path) -> pd.DataFrame:
    if not _is_checked(path):
        fix = f"materialise {key.to_user_string()} again"
        raise QAPipelineError(f"{path} has changed since it passed its check; {fix}")
    with pq.ParquetFile(path) as file:
        stored = file.read(use_threads=False)
    table = to_frame(stored)
    table.attrs = json.loads(stored.schema.metadata.get(_ATTRS, "{}"))
    _release_buffers()
    return table


def _release_buffers() -> None:
    """Arrow keeps the memory that it has freed, where the steps' Python objects cannot use it."""
    pa.default_memory_pool().release_unused()


def _is_checked(path: Path) -> bool:
    return _checksum_file(path).is_file() and read_text(_checksum_file(path)) == _checksum(path)


def _checksum(path: Path) -> str:
    """As `sha256sum` prints it."""
    return f"{file_digest(path)}  {path.name}\n"


def _checksum_file(path: Path) -> Path:
    return path.with_suffix(".parquet.sha256")


def _path(workspace: Workspace, run_id: str, key: dg.AssetKey) -> Path:
    return workspace.state / "tables" / run_id / f"{key.to_python_identifier()}.parquet"
