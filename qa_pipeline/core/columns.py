"""A table's columns, made in their final types. Casting them afterwards costs pandas far more."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

_dtype = cache(pd.api.types.pandas_dtype)


def column_of(cells: Sequence[Any] | np.ndarray, dtype: str) -> Any:
    """An array of NumPy or of pandas. `None` is a missing number or text."""
    kind: Any = _dtype(dtype)
    if isinstance(kind, np.dtype):
        return np.array(cells, dtype=kind)
    return pd.array(np.asarray(cells, dtype=object), dtype=kind)
