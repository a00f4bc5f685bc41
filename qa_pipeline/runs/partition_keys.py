"""How a gate's candidate is written in a partition key."""

from qa_pipeline.runs.decision import Subject

FIXTURE = "+fixture"


def release_key(subject: Subject) -> str:
    """Fixture runs have partitions of their own, so that a replay never hides a real verdict."""
    return subject.key + (FIXTURE if subject.mode == "fixture" else "")


def read_release_key(key: str) -> tuple[str, bool]:
    """NAME@VERSION, and whether the partition is a fixture run's."""
    return key.removesuffix(FIXTURE), key.endswith(FIXTURE)
