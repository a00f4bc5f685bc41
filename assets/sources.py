"""From the SQuAD download and the shipped items to a golden set."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import get_args

import dagster as dg
import pandas as pd
from qa_pipeline.resources.run import command_plan
from qa_pipeline.resources.tables import OptionalTable

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.items import Group, Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import (
    assemble_as_built,
    gather,
    load_golden_set,
    read_injection_fixtures,
    read_manifest,
    read_synthetic_items,
)
from qa_pipeline.golden.manifest import Manifest
from qa_pipeline.golden.squad import SQUAD_DEV, DevFile, fetch_dev_file, read_dev_items, rows_digest
from qa_pipeline.runs.tables import golden_table, items_in, items_table

from . import partitions, quality
from .quality import Events, checked_asset, checked_output, counts, not_blank, one_of, rows
from .validation import Suite

GROUP = "golden_sets"
SQUAD_DEV_QUESTIONS = 11_873
ITEMS: Suite = [
    rows(1),
    quality.unique("id"),
    *not_blank("id"),
    *not_blank("question"),
    *one_of("group", get_args(Group)),
]

golden_set_job = dg.define_asset_job(
    "prepare_golden_set",
    selection=dg.AssetSelection.groups(GROUP),
    description="Check the sources, and assemble one version of a golden set.",
)


@checked_asset("Its questions hash to the published ones.", group=GROUP)
def squad_dev_file(workspace: dg.ResourceParam[Workspace]) -> Events:
    """One row: where the checked SQuAD 2.0 dev file lies, and where it came from."""
    file = fetch_dev_file(workspace.downloads)
    row = {key: str(value) for key, value in asdict(file).items()}
    row["rows_digest"] = rows_digest(read_dev_items(file))
    metadata = {"origin": file.origin, "sha256": file.sha256}
    suite = [rows(1, 1), *one_of("rows_digest", [SQUAD_DEV.rows_digest])]
    yield from checked_output("squad_dev_file", pd.DataFrame([row]), suite, metadata)


@checked_asset("Every question, with answers from its passage.", group=GROUP)
def squad_items(squad_dev_file: pd.DataFrame) -> Events:
    """One row a SQuAD 2.0 dev question, with its passage and every gold answer."""
    row = squad_dev_file.iloc[0]
    file = DevFile(path=Path(row["path"]), origin=row["origin"], sha256=row["sha256"])
    suite = [rows(SQUAD_DEV_QUESTIONS, SQUAD_DEV_QUESTIONS), *ITEMS[1:], *not_blank("passage")]
    suite += one_of("answers_in_passage", [True])
    yield from items_output("squad_items", items_table(read_dev_items(file)), suite)


@checked_asset("Only the attacked passage has the payload.", group=GROUP)
def injection_fixtures(workspace: dg.ResourceParam[Workspace]) -> Events:
    """One row a model-written passage with a planted instruction."""
    table = items_table(read_injection_fixtures(workspace))
    yield from items_output(
        "injection_fixtures", table, [*ITEMS, *one_of("payload_planted", [True])]
    )


@checked_asset("Whole items, answerable and unanswerable.", group=GROUP)
def synthetic_items(workspace: dg.ResourceParam[Workspace]) -> Events:
    """One row a model-written question about an invented subject."""
    table = items_table(read_synthetic_items(workspace))
    both = quality.expect(
        "ColumnDistinctValuesToEqualSet", "both kinds", column="answerable", value_set=[True, False]
    )
    yield from items_output("synthetic_items", table, [*ITEMS, *not_blank("passage"), both])


# The inputs are optional, as a set needs only the sources that its manifest names.
@checked_asset(
    "Whole items with unique ids.",
    group=GROUP,
    partitions=partitions.golden_sets,
    optional=["squad_items", "injection_fixtures", "synthetic_items"],
)
def golden_set(
    context: dg.AssetExecutionContext,
    squad_items: OptionalTable,
    injection_fixtures: OptionalTable,
    synthetic_items: OptionalTable,
    workspace: dg.ResourceParam[Workspace],
) -> Events:
    """One row an item of one version of a golden set, or of its reserve, as its manifest says."""
    manifest = read_manifest(workspace, context.partition_key)

    def items(name: str, stored: OptionalTable) -> list[Item] | None:
        table = stored() if dg.AssetKey(name) in assets_behind(manifest) else None
        return None if table is None else list(items_in(table))

    squad = items("squad_items", squad_items)
    if (plan := command_plan.get()) and squad is None:
        golden = plan.whole_set
    else:
        golden = load_golden_set(workspace, manifest.key, squad=squad)
    source = items("synthetic_items", synthetic_items)
    fixtures = items("injection_fixtures", injection_fixtures)
    if source or fixtures:
        files = gather(workspace, manifest.recipe, squad=squad)
        given = replace(files, source=source or files.source, fixtures=fixtures or files.fixtures)
        try:
            assembly = assemble_as_built(manifest, given)
        except QAPipelineError as error:
            raise QAPipelineError(
                f"the sources' tables do not give {manifest.key}; materialise them again"
            ) from error
        golden = replace(golden, items=assembly.items, reserve=assembly.reserve)
    yield from items_output("golden_set", golden_table(golden), ITEMS)


def assets_behind(manifest: Manifest) -> list[dg.AssetKey]:
    """The assets that prepare a set. Only one drawn from SQuAD needs the download."""
    used = {
        "squad_dev_file": manifest.uses_squad,
        "squad_items": manifest.uses_squad,
        "synthetic_items": manifest.recipe.source == "synthetic.jsonl",
        "injection_fixtures": manifest.recipe.injections,
        "golden_set": True,
    }
    return [dg.AssetKey(name) for name, needed in used.items() if needed]


def items_output(asset: str, table: pd.DataFrame, suite: Suite) -> Events:
    asked = table.loc[~table["reserve"], ["answerable", "passage", "group"]]
    metadata = {
        "questions": len(asked),
        "unanswerable": int(asked["answerable"].eq(False).sum()),
        "passages": int(asked["passage"].nunique()),
        "groups": counts(asked["group"]),
        "reserve": len(table) - len(asked),
    }
    return checked_output(asset, table, suite, metadata)
