"""The IO manager: every asset is a Parquet table, stored under the run that made it."""

from pathlib import Path

import dagster as dg
import pandas as pd

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import replacing
from qa_pipeline.core.workspace import Workspace


class ParquetTables(dg.ConfigurableIOManagerFactory[dg.IOManager]):
    """An input comes from the same run if that made it, and otherwise from the latest that did."""

    workspace: dg.ResourceDependency[Workspace]

    def create_io_manager(self, context: dg.InitResourceContext) -> dg.IOManager:
        assert context.run is not None
        return _Tables(self.workspace.state / "tables", context.run.run_id)


class _Tables(dg.IOManager):
    def __init__(self, folder: Path, run_id: str) -> None:
        self._folder, self._run_id = folder, run_id

    def handle_output(self, context: dg.OutputContext, obj: pd.DataFrame) -> None:
        path = self._path(self._run_id, context.asset_key)
        with replacing(path) as file:
            obj.to_parquet(file, index=False)
        columns = [dg.TableColumn(str(name), str(kind)) for name, kind in obj.dtypes.items()]
        context.add_output_metadata(
            {
                "path": dg.MetadataValue.path(path),
                "dagster/row_count": len(obj),
                "dagster/column_schema": dg.TableSchema(columns),
            }
        )

    def load_input(self, context: dg.InputContext) -> pd.DataFrame:
        path = self._path(self._run_id, context.asset_key)
        if not path.is_file():
            path = self._latest(context)
        return pd.read_parquet(path)

    def _latest(self, context: dg.InputContext) -> Path:
        key = context.asset_key
        partitions = [context.asset_partition_key] if context.has_asset_partitions else None
        wanted = dg.AssetRecordsFilter(asset_key=key, asset_partitions=partitions)
        for record in context.instance.fetch_materializations(wanted, limit=1).records:
            if (path := self._path(record.run_id, key)).is_file():
                return path
        raise QAPipelineError(f"{key.to_user_string()} has no stored table; materialise it first")

    def _path(self, run_id: str, key: dg.AssetKey) -> Path:
        return self._folder / run_id / f"{key.to_python_identifier()}.parquet"
