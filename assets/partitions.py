"""One partition is one candidate on one version of a golden set."""

import dagster as dg

golden_sets = dg.DynamicPartitionsDefinition(name="golden_set")
releases = dg.DynamicPartitionsDefinition(name="release")
gates = dg.MultiPartitionsDefinition({"golden_set": golden_sets, "release": releases})


def gate_key(golden_set: str, release: str) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"golden_set": golden_set, "release": release})


def keys_of(context: dg.AssetExecutionContext) -> tuple[str, str]:
    """The golden set's key and the release's, in a gate's run."""
    keys = gates.get_partition_key_from_str(context.partition_key).keys_by_dimension
    return keys["golden_set"], keys["release"]
