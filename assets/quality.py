"""Checking a table with Great Expectations before it becomes an asset's output."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import dagster as dg
import pandas as pd
from qa_pipeline.resources.tables import OPTIONAL_INPUT

from .validation import Expectation, Suite, validate

CHECK = "quality"
# Dagster takes a plain class here, although its annotations allow only its own types.
_TABLE: Any = pd.DataFrame

Events = Iterator[dg.Output[pd.DataFrame] | dg.AssetCheckResult]


def checked_asset(
    quality: str,
    *,
    group: str,
    partitions: dg.PartitionsDefinition[Any] | None = None,
    notices: Mapping[str, str] | None = None,
    optional: Sequence[str] = (),
    tables: Sequence[str] = (),
    required: bool = True,
) -> Callable[[Callable[..., Events]], dg.AssetsDefinition]:
    """An asset that is a table. `quality` describes its blocking check; `notices`, any others.

    The inputs named in `optional` arrive as an `OptionalTable`. A step that makes several assets
    names them in `tables`. Unless it is `required`, a step may make nothing.
    """

    def decorate(compute: Callable[..., Events]) -> dg.AssetsDefinition:
        names = tables or [compute.__name__]
        out = dg.AssetOut(
            dagster_type=_TABLE,
            kinds={"parquet"},
            is_required=required,
            description=compute.__doc__,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dg.PreviewWarning)  # Partitioned checks are a preview.
            checks = [
                dg.AssetCheckSpec(
                    check,
                    asset=name,
                    # It stands above the result, where a bare statement would read as one.
                    description=f"Expected: {text}",
                    blocking=check == CHECK,
                    partitions_def=partitions,
                )
                for name in names
                for check, text in {CHECK: quality, **(notices or {})}.items()
            ]
        return dg.multi_asset(
            outs=dict.fromkeys(names, out),
            ins=dict.fromkeys(optional, OPTIONAL_INPUT),
            group_name=group,
            partitions_def=partitions,
            check_specs=checks,
            can_subset=not required,  # So that the check, too, may be left out.
        )(compute)

    return decorate


def warning(check: str, problem: str | None) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity.WARN
    return dg.AssetCheckResult(
        check_name=check, passed=not problem, description=problem, severity=severity
    )


def counts(column: "pd.Series[Any]") -> dg.JsonMetadataValue:
    return dg.MetadataValue.json({str(key): int(n) for key, n in column.value_counts().items()})


def checked_output(
    asset: str,
    table: pd.DataFrame,
    suite: Suite,
    metadata: Mapping[str, Any] | None = None,
    *,
    rows_checked: pd.DataFrame | None = None,
) -> Events:
    """The table and its passed check; or the failed check, and no table at all.

    Dagster would store an output whose blocking check fails, and a later run would read it.
    The suite is about `rows_checked`, if given, and otherwise about all the rows.
    """
    results = validate(table if rows_checked is None else rows_checked, suite)
    failed = [each for each in results if not each["met"]]
    schema = dg.TableSchema([dg.TableColumn(n) for n in ("met", "column", "expected", "observed")])
    listed = dg.MetadataValue.table([dg.TableRecord(each) for each in results], schema)
    check = dg.AssetCheckResult(
        asset_key=asset,
        check_name=CHECK,
        passed=not failed,
        description=f"{len(results) - len(failed)} of {len(results)} expectations are met.",
        metadata={"expectations": listed},
    )
    if failed:
        yield check
        faults = "; ".join(
            "{column}: expected {expected}, but {observed}".format(**e) for e in failed
        )
        message = f"{asset} failed its data-quality check ({faults}); fix its input"
        raise dg.Failure(message, allow_retries=False)
    output = table.copy(deep=False)
    yield dg.Output(output, output_name=asset, metadata=metadata)
    free(output)  # It is stored by now.
    yield check


def free(table: pd.DataFrame) -> None:
    """Empty a table. Dagster holds an input to its step's end, and an output to its run's."""
    for name in list(table):
        del table[name]


def expect(kind: str, words: str, **options: Any) -> Expectation:
    return kind, {"description": words, **options}


def rows(least: int, most: int | None = None) -> Expectation:
    """Every suite needs this, as an empty table meets all that is expected of its columns."""
    words = f"a row count of {_range(least, most)}"
    return expect("TableRowCountToBeBetween", words, min_value=least, max_value=most)


def present(column: str) -> Expectation:
    return expect("ColumnValuesToNotBeNull", "no missing value", column=column)


def not_blank(column: str) -> Suite:
    return present(column), expect("ColumnValuesToMatchRegex", "text", column=column, regex=r"\S")


def one_of(column: str, values: Sequence[object]) -> Suite:
    words = " or ".join(map(str, values))
    return present(column), expect("ColumnValuesToBeInSet", words, column=column, value_set=values)


def between(column: str, least: float, most: float | None = None, *, gaps: bool = False) -> Suite:
    """Missing values meet a range, so they are refused too unless the column may have `gaps`."""
    limits = {"column": column, "min_value": least, "max_value": most}
    in_range = expect("ColumnValuesToBeBetween", f"values of {_range(least, most)}", **limits)
    return [in_range] if gaps else [in_range, present(column)]


def unique(*columns: str) -> Expectation:
    if len(columns) == 1:
        return expect("ColumnValuesToBeUnique", "unique values", column=columns[0])
    return expect("CompoundColumnsToBeUnique", "unique combinations", column_list=list(columns))


def _range(least: float, most: float | None) -> str:
    if most is None:
        return f"{least:,} or more"
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
