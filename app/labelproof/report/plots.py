"""Charts as SVG or, where they have names that must wrap, as HTML. The page's CSS styles them."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markupsafe import Markup

from labelproof.data.words import tr
from labelproof.metrics.analysis.charts import (
    Bars,
    Chart,
    Line,
    Lines,
    Matrix,
    Series,
    Unit,
    written,
)
from labelproof.report.chart_layout import BarLayout, cell_strengths, compact, line_ranges, ticks

_WIDTH, _HEIGHT = 480, 270
_LEFT, _TOP, _RIGHT, _BOTTOM = 62, 12, _WIDTH - 16, _HEIGHT - 46
_MOST_ROWS = 14
_LETTER = 9  # about the width of one on a phone, where they are largest


class PlotMarkup(NamedTuple):
    markup: Markup
    legend: list[tuple[str, str]]
    """The name and the tone of each series, if there are several."""
    cut: str
    """What did not fit."""
    wide: bool
    """Whether it takes the room of two plots."""


class Axis(NamedTuple):
    """From values to places, with round numbers at both ends."""

    ticks: list[float]
    start: float
    end: float

    @staticmethod
    def over(extent: tuple[float, float], unit: Unit, start: float, end: float) -> "Axis":
        return Axis(ticks(*extent, unit, most=5), start, end)

    def at(self, value: float) -> float:
        return float(np.interp(value, (self.ticks[0], self.ticks[-1]), (self.start, self.end)))


def plot(chart: Chart) -> PlotMarkup:
    drawn = Element("svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img")
    series: Sequence[Line | Series] = ()
    cut = ""
    match chart:
        case Lines(series=series):
            _lines(drawn, chart)
        case Bars(series=series, upright=True):
            _histogram(drawn, chart)
        case Bars(series=series):
            drawn = _rows(chart)
            if len(chart.names) > _MOST_ROWS:
                cut = tr(
                    "The first {some} of {all:,} are shown.", some=_MOST_ROWS, all=len(chart.names)
                )
        case Matrix():
            drawn = _matrix(chart)
    drawn.set("aria-label", chart.title)
    legend = [(each.name, str(each.tone)) for each in series]
    markup = Markup(tostring(drawn, "unicode", short_empty_elements=False))
    return PlotMarkup(markup, legend if len(legend) > 1 else [], cut, isinstance(chart, Matrix))


def _lines(svg: Element, chart: Lines) -> None:
    across, up = line_ranges(chart)
    x, y = Axis.over(across, "fraction", _LEFT, _RIGHT), _frame(svg, chart, up)
    for tick in x.ticks:
        _add(svg, "text", "middle", compact(tick), x=x.at(tick), y=_BOTTOM + 18)
    if chart.diagonal:
        _add(svg, "line", "guide", x1=x.at(0), y1=y.at(0), x2=x.at(1), y2=y.at(1))
    for line in chart.series:
        known = np.isfinite(line.x) & np.isfinite(line.y)
        points = [(x.at(a), y.at(b)) for a, b in zip(line.x[known], line.y[known], strict=True)]
        _add(svg, "polyline", line.tone, points=" ".join(f"{a:.1f},{b:.1f}" for a, b in points))
        for a, b in points if chart.dots else ():
            _add(svg, "circle", f"fill {line.tone}", cx=a, cy=b, r=3.2)
    if (marker := chart.marker) and math.isfinite(marker.x + (marker.y or 0)):
        at, level = x.at(marker.x), _TOP + 11.0
        if marker.y is None:
            _add(svg, "line", "guide", x1=at, y1=_TOP, x2=at, y2=_BOTTOM)
        else:
            _add(svg, "circle", "ring", cx=at, cy=y.at(marker.y), r=5)
            level = max(y.at(marker.y) - 9, level)
        fits = at + 8 + _LETTER * len(marker.caption) < _RIGHT
        style, at = ("halo", at + 8) if fits else ("halo end", at - 8)
        _add(svg, "text", style, marker.caption, x=at, y=level)


def _histogram(svg: Element, chart: Bars) -> None:
    """The names are the left edges of the bins."""
    bars = BarLayout(chart)
    y, slot = _frame(svg, chart, bars.range), (_RIGHT - _LEFT) / max(len(chart.names), 1)
    every = math.ceil(_LETTER * (min(max(map(len, chart.names), default=0), 20) + 1) / slot)
    width = bars.thickness * slot
    for place, name in enumerate(chart.names):
        edge = _LEFT + place * slot
        if place % every == 0:
            _add(svg, "text", "middle", _short(name, 20), x=edge, y=_BOTTOM + 18)
        for number in bars.known[:, place].nonzero()[0].tolist():
            top, bottom = sorted((y.at(bars.starts[number, place]), y.at(bars.ends[number, place])))
            left = edge + bars.lane(number) * slot
            tone, title = _bar(chart, number, place)
            where = {"x": left, "y": top, "width": width, "height": bottom - top}
            _add(_add(svg, "rect", f"fill {tone}", "", rx=1.5, **where), "title", "", title)


def _rows(chart: Bars) -> Element:
    bars, plotted = BarLayout(chart), Element("div")
    low, high = bars.range
    rows = _add(plotted, "dl", "rows")

    def share(value: float) -> str:
        return f"{100 * value / (high - low):.1f}%"

    for place, name in enumerate(chart.names[:_MOST_ROWS]):
        _add(rows, "dt", "", name)
        row = _add(rows, "dd", "")
        lanes = [_add(row, "div", "lane") for _ in range(bars.lanes)]
        known = bars.known[:, place].nonzero()[0].tolist()
        for number in known:
            start, end = sorted((bars.starts[number, place], bars.ends[number, place]))
            lane, (tone, title) = lanes[number % bars.lanes], _bar(chart, number, place)
            _add(
                lane,
                "i",
                tone,
                title=title,
                style=f"left:{share(start - low)};width:{share(end - start)}",
            )
            has_sum = number == known[-1] and chart.unit == "count"  # gains do not add up
            if has_sum or not chart.stacked:
                value = written(bars.ends[number, place], chart.unit)
                _add(lane, "span", "", value, style=f"left:{share(end - low)}")
    _add(plotted, "p", "caption", chart.x_caption)
    return plotted


def _matrix(chart: Matrix) -> Element:
    plotted, right = Element("div"), set(chart.right)
    strengths = 84 * cell_strengths(chart)  # per cent, so that the counts stay legible
    axes = tr("Rows: {rows}. Columns: {columns}.", rows=chart.y_caption, columns=chart.x_caption)
    table = _add(_add(plotted, "div", "sideways"), "table", "matrix")
    head, body = _add(_add(table, "thead", ""), "tr", ""), _add(table, "tbody", "")
    for name in "", *chart.columns:
        _add(_add(head, "th", ""), "span", "", name)
    for row, name in enumerate(chart.rows):
        _add(_add(line := _add(body, "tr", ""), "th", ""), "span", "", name)
        for column, count in enumerate(chart.counts[row].tolist()):
            tone = "" if not count else "match" if (row, column) in right else "false"
            cell = _add(line, "td", tone, compact(count) if count else "")
            if count:
                cell.set("style", f"--strength:{strengths[row, column]:.0f}%")
                cell.set("title", f"{name} → {chart.columns[column]}: {count:,}")
    _add(plotted, "p", "caption", axes if chart.x_caption else "")
    return plotted


def _frame(svg: Element, chart: Chart, extent: tuple[float, float]) -> Axis:
    """The captions, and an upright axis with its grid."""
    y = Axis.over(extent, chart.unit, _BOTTOM, _TOP)
    for tick in y.ticks:
        at = y.at(tick)
        _add(svg, "line", "grid" if tick else "zero", x1=_LEFT, y1=at, x2=_RIGHT, y2=at)
        _add(svg, "text", "end", compact(tick), x=_LEFT - 7, y=at + 4)
    _add(svg, "text", "middle", chart.x_caption, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6)
    turned = f"translate(11 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    _add(svg, "text", "middle", chart.y_caption, transform=turned)
    return y


def _bar(chart: Bars, number: int, place: int) -> tuple[str, str]:
    """Its tone, and its tooltip."""
    series = chart.series[number]
    title = f"{chart.names[place]}, {series.name}: {written(series.values[place], chart.unit)}"
    return chart.tones[place] if chart.tones else series.tone, title


def _short(name: str, letters: int) -> str:
    return name if len(name) <= letters else name[: letters - 1] + "…"


def _add(parent: Element, tag: str, classes: str, text: str = "", **values: float | str) -> Element:
    element = SubElement(parent, tag, {"class": classes} if classes else {})
    element.text = text
    for name, value in values.items():
        element.set(name, value if isinstance(value, str) else f"{value:.1f}")
    return element
