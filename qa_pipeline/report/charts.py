"""What a line chart shows. The macro `line_chart` in templates/charts.html draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from qa_pipeline.report.axes import Axis


@dataclass(frozen=True)
class Point:
    """An unknown `y` is a gap in the line. A `flagged` point is ringed."""

    x: float
    y: float | None
    interval: tuple[float, float] | None = None
    flagged: bool = False


@dataclass(frozen=True, kw_only=True)
class LineChart:
    """Up to three `series`, with horizontal `limits` and vertical `markers`, each by its label."""

    title: str
    x: Axis
    x_labels: Mapping[float, str]
    series: Mapping[str, Sequence[Point]]
    limits: Mapping[str, float] = field(default_factory=dict)
    markers: Mapping[str, float] = field(default_factory=dict)
    from_zero: bool = True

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
        return Axis.covering(values)
