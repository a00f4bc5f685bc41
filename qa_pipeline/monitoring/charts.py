"""A chart of figures by day, as inline SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from qa_pipeline.release.history import HistoryEntry

# The page's own colours, so that a chart follows it into dark mode.
_SERIES = ("var(--accent)", "var(--second)")
_ALERT, _CHANGE = "var(--block)", "var(--text)"
_LOOK = {
    "background": "transparent",
    "view": {"stroke": None},
    "legend": {"labelColor": "var(--muted)"},
    "axis": {
        "labelColor": "var(--muted)",
        "gridColor": "var(--grid)",
        "domainColor": "var(--line)",
        "tickColor": "var(--line)",
    },
}
_WIDTH, _HEIGHT = 440, 170


@dataclass(frozen=True, kw_only=True)
class DailyChart:
    """A day that is missing from a series is a gap in its line. Alerts ring the first series."""

    title: str
    series: Mapping[str, Mapping[date, float | None]]
    # Horizontal lines, by label.
    limits: Mapping[str, float] = field(default_factory=dict)
    alerted: frozenset[date] = frozenset()


def draw(chart: DailyChart, days: Sequence[date], changes: Sequence[HistoryEntry]) -> str | None:
    """`None` when no figure is known."""
    import altair as alt
    import vl_convert

    def noon(day: date) -> float:
        return 1000 * datetime.combine(day, time(12), UTC).timestamp()

    def layer(rows: Sequence[Mapping[str, Any]]) -> Any:
        return alt.Chart({"values": list(rows)})

    points = [
        {"at": noon(day), "value": values.get(day), "series": name}
        for name, values in chart.series.items()
        for day in days
    ]
    if all(point["value"] is None for point in points):
        return None
    half_day = timedelta(hours=12).total_seconds() * 1000
    ticks = [noon(day) for day in days[:: -max(1, round(len(days) / 6))]]
    x = alt.X(
        "at:T",
        title=None,
        scale=alt.Scale(type="utc", domain=[noon(days[0]) - half_day, noon(days[-1]) + half_day]),
        axis=alt.Axis(format="%d %b", values=ticks, grid=False),
    )
    y = alt.Y("value:Q", title=None, axis=alt.Axis(tickCount=5, minExtent=46))
    colour = alt.Color(
        "series:N",
        title=None,
        scale=alt.Scale(domain=list(chart.series), range=list(_SERIES)),
        legend=alt.Legend(orient="bottom") if len(chart.series) > 1 else None,
    )
    first = next(iter(chart.series.values()))
    rings = [{"at": noon(day), "value": first.get(day)} for day in sorted(chart.alerted)]
    limits = layer([{"value": value, "label": label} for label, value in chart.limits.items()])
    moments = layer([{"at": 1000 * entry.when.timestamp()} for entry in changes])
    numbered = layer(
        [{"at": 1000 * entry.when.timestamp(), "n": n} for n, entry in enumerate(changes, 1)]
    )
    whole = alt.layer(
        moments.mark_rule(color=_CHANGE, strokeDash=[2, 2]).encode(x),
        numbered.mark_text(color=_CHANGE, y=-7, fontWeight="bold").encode(x, text="n:N"),
        limits.mark_rule(color=_ALERT, strokeDash=[6, 3]).encode(y),
        limits.mark_text(color=_ALERT, x=3, dy=-6, align="left").encode(y, text="label:N"),
        layer(points).mark_line(point=alt.OverlayMarkDef(size=16)).encode(x, y, colour),
        layer(rings).mark_point(color=_ALERT, size=130, strokeWidth=2).encode(x, y),
    ).properties(width=_WIDTH, height=_HEIGHT)
    return vl_convert.vegalite_to_svg(
        whole.to_dict(validate=False) | {"config": _LOOK}, allowed_base_urls=[]
    )
