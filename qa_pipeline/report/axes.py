"""Chart axes. Places are percentages, so that a chart fits any width and its text never shrinks."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def covering(cls, values: Iterable[float], *, steps: int = 5) -> Self:
        """An axis that ends on round numbers, about `steps` apart."""
        known = list(values) or [0.0]
        low, high = min(known), max(known)
        if high - low < 1e-6:
            low, high = low - 1, high + 1
        rough = (high - low) / steps
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return cls(math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step, step)

    @property
    def ticks(self) -> list[float]:
        first, last = round(self.low / self.step), round(self.high / self.step)
        return [round(number * self.step, 12) for number in range(first, last + 1)]

    def across(self, value: float) -> float:
        """Percent from the left."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def down(self, value: float) -> float:
        """Percent from the top."""
        return round(100 - self.across(value), 2)


def tick_label(value: float) -> str:
    """Short enough for a chart's margin, and never with an exponent."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:z.12f}".rstrip("0").rstrip(".")
