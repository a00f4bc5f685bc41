"""Hugging Face datasets, read through the `datasets` library."""

from collections.abc import Iterable
from typing import Any

from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.text import one_line


def load_split(
    name: str, *, split: str | None = None, config: str | None = None
) -> Iterable[dict[str, Any]]:
    """The rows of one split. It need not be named when the dataset has only one."""
    import datasets

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    datasets.disable_progress_bars()
    try:
        splits = datasets.load_dataset(name, config)
    except Exception as error:
        # The library lets through the errors of every HTTP client and file reader that it uses.
        raise QAPipelineError(
            f"{name}: there is no such file, and it cannot be loaded as a Hugging Face dataset "
            f"({one_line(str(error))[:300]}); check the name and the network"
        ) from error
    if split is None and len(splits) > 1:
        raise QAPipelineError(f"{name} has the splits {', '.join(splits)}; name one with --split")
    if split is not None and split not in splits:
        raise QAPipelineError(f'{name} has no split "{split}"; {suggest(split, splits)}')
    rows: Iterable[dict[str, Any]] = splits[split or next(iter(splits))]
    return rows
