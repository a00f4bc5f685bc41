"""Predictions files: a system's answers, by question id."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import read_json

PREDICTION_SUFFIXES = frozenset({".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet"})


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    """An `answer` of `None` is an abstention. Any other `None` means that the file does not say."""

    answer: str | None
    evidence_span: str | None = None
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    null_score: float | None = None


def read_predictions(path: Path) -> dict[str, Prediction]:
    return {id_: Prediction(answer=answer or None) for id_, answer in read_json(path).items()}


def require_ids(predictions: Mapping[str, object], ids: Iterable[str], *, source: str) -> None:
    """Stop unless every one of `ids` has an entry, so that no average covers only a part."""
    wanted = list(ids)
    if missing := [id_ for id_ in wanted if id_ not in predictions]:
        raise QAPipelineError(
            f"{source} lacks {len(missing):,} of the {len(wanted):,} question ids "
            f"({first_few(missing)}); add them, with an empty answer for an abstention"
        )
