"""Self-contained HTML pages: one stylesheet, no network, and other people's text kept as text.

A chart's places are percentages, so that it fits any width and its text never shrinks. The macros
in templates/charts.html draw it.
"""

import base64
import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Self

import jinja2
from markupsafe import Markup

from qa_pipeline.core.files import replacing
from qa_pipeline.core.text import visible
from qa_pipeline.release.blocks import Price
from qa_pipeline.report import figures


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


@dataclass(frozen=True)
class Point:
    """An unknown `y` is a gap in the line. A `flagged` point is ringed.

    A line joins neighbours of the same `group`; a point of no group stands alone.
    """

    x: float
    y: float | None
    interval: tuple[float, float] | None = None
    flagged: bool = False
    group: str | None = ""
    # Shown under the pointer.
    note: str = ""


@dataclass(frozen=True)
class Event:
    """A sign above the chart, which the page's legend explains. A common one needs no `line`."""

    x: float
    sign: str
    note: str
    line: bool = True


@dataclass(frozen=True, kw_only=True)
class LineChart:
    """Up to three `series`, with horizontal `limits` and vertical `markers`, each by its label."""

    title: str
    x: Axis
    x_labels: Mapping[float, str]
    series: Mapping[str, Sequence[Point]]
    limits: Mapping[str, float] = field(default_factory=dict)
    markers: Mapping[str, float] = field(default_factory=dict)
    events: Sequence[Event] = ()
    from_zero: bool = True
    # For points out of 100, whose axis must not go beyond either end.
    is_score: bool = False
    # For `x_labels` that are names, and too long to stand side by side.
    slanted: bool = False

    @property
    def known(self) -> list[Point]:
        return [point for points in self.series.values() for point in points if point.y is not None]

    @property
    def y(self) -> Axis:
        values = [end for p in self.known for end in (p.y, *(p.interval or ())) if end is not None]
        values += self.limits.values()
        if self.from_zero:
            # A line of zeros needs an axis too, and it must not go negative.
            values += [0] if any(values) else [0, 1]
        if self.is_score and values and max(values) - min(values) < 1:
            values += [max(min(values) - 1, 0), min(max(values) + 1, 100)]
        return Axis.covering(values)


def price_note(price: Price) -> str:
    rates = f"{price.input_per_million:g} in, {price.output_per_million:g} out"
    if price.cached_input_per_million is not None:
        rates += f", {price.cached_input_per_million:g} cached"
    notes = ["hypothetical"] * price.hypothetical + [f"as of {price.date}"] * bool(price.date)
    return f"{rates} per million tokens" + (f" ({', '.join(notes)})" if notes else "")


def write_page(path: Path, template: str, **context: object) -> Path:
    """`template` extends page.html. The file is written piece by piece, and appears whole."""
    with replacing(path) as file:
        for piece in _environment().get_template(template).generate(context):
            file.write(piece.encode())
    return path


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qa_pipeline.report"),
        # Compiling a page takes longer than filling it in.
        bytecode_cache=jinja2.FileSystemBytecodeCache(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        points=figures.points,
        signed=figures.signed,
        amount=figures.amount,
        counted=figures.count,
        thousands="{:,}".format,
        tick=tick_label,
        price=price_note,
        short="{:g}".format,
    )
    environment.globals.update(Axis=Axis, asset=asset, script_hash=_script_hash)
    return environment


def _inert(value: object) -> object:
    return visible(value) if type(value) is str else value


def asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _script_hash(name: str) -> str:
    """What lets this one script, and no other, run under the page's content security policy."""
    return "sha256-" + base64.b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()
