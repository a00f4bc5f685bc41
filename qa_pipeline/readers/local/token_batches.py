"""Batches of similar length under a token budget, which shrinks when memory runs out."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from qa_pipeline.core.errors import QAPipelineError

Result = TypeVar("Result")

# CUDA and MPS; torch's CPU allocator, on Unix and Windows; ONNX Runtime; C++ libraries.
_OUT_OF_MEMORY = (
    "out of memory",
    "can't allocate memory",
    "not enough memory",
    "failed to allocate",
    "bad_alloc",
)


class TokenBatcher:
    """A batch holds at most `budget` tokens with its padding, and always at least one row.

    No row is shorter than `min_fill` times the longest, which bounds the work spent on padding.
    """

    def __init__(self, *, budget: int, min_fill: float) -> None:
        self._budget = budget
        self._min_fill = min_fill

    def run(
        self, lengths: Mapping[int, int], compute: Callable[[list[int]], Sequence[Result]]
    ) -> Iterator[list[tuple[int, Result]]]:
        """Each batch's rows and results. The longest go first, so a lack of memory shows early."""
        waiting = deque(sorted(lengths, key=lambda row: -lengths[row]))
        while waiting:
            batch = [waiting.popleft()]
            width = lengths[batch[0]]
            while (
                waiting
                and (len(batch) + 1) * width <= self._budget
                and lengths[waiting[0]] >= self._min_fill * width
            ):
                batch.append(waiting.popleft())
            try:
                results = compute(batch)
            except Exception as error:
                if not _is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise QAPipelineError(
                        f"out of memory on a single input of {width:,} tokens; free some memory, "
                        "or set a smaller context_budget, window or dtype in the release"
                    ) from error
                # The retry is outside this block, since the traceback holds the batch's tensors.
                self._budget = len(batch) // 2 * width
                waiting.extendleft(reversed(batch))
            else:
                yield list(zip(batch, results, strict=True))


def _is_out_of_memory(error: Exception) -> bool:
    message = str(error).lower()
    return isinstance(error, MemoryError) or any(sign in message for sign in _OUT_OF_MEMORY)
