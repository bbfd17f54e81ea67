"""Charts as SVG. Colours and fonts come from the page's style sheet."""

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
_LEFT, _TOP, _RIGHT, _BOTTOM = 52, 12, _WIDTH - 12, _HEIGHT - 42
_MOST_ROWS = 14
_LETTER = 6.2  # about the width of one


class SvgPlot(NamedTuple):
    svg: Markup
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


def plot(chart: Chart) -> SvgPlot:
    svg = Element("svg", {"role": "img", "aria-label": chart.title})
    series: Sequence[Line | Series] = ()
    height, cut, wide = float(_HEIGHT), "", False
    match chart:
        case Lines(series=series):
            _lines(svg, chart)
        case Bars(series=series, upright=True):
            _histogram(svg, chart)
        case Bars(series=series):
            height = _rows(svg, chart)
            if len(chart.names) > _MOST_ROWS:
                cut = tr(
                    "The first {some} of {all:,} are shown.", some=_MOST_ROWS, all=len(chart.names)
                )
        case Matrix():
            height, wide = _matrix(svg, chart), True
    svg.set("viewBox", f"0 0 {_WIDTH * (1 + wide)} {height:.0f}")
    legend = [(each.name, str(each.tone)) for each in series]
    return SvgPlot(Markup(tostring(svg, "unicode")), legend if len(legend) > 1 else [], cut, wide)


def _lines(svg: Element, chart: Lines) -> None:
    across, up = line_ranges(chart)
    x, y = Axis.over(across, "fraction", _LEFT, _RIGHT), _frame(svg, chart, up)
    for tick in x.ticks:
        _add(svg, "text", "middle", compact(tick), x=x.at(tick), y=_BOTTOM + 16)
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
            _add(svg, "text", "middle", _short(name, 20), x=edge, y=_BOTTOM + 16)
        for number in bars.known[:, place].nonzero()[0].tolist():
            top, bottom = sorted((y.at(bars.starts[number, place]), y.at(bars.ends[number, place])))
            left = edge + bars.lane(number) * slot
            _bar(svg, chart, number, place, x=left, y=top, width=width, height=bottom - top)


def _rows(svg: Element, chart: Bars) -> float:
    names, bars = chart.names[:_MOST_ROWS], BarLayout(chart)
    left = 12 + _LETTER * min(max(map(len, names), default=0), 24)
    x = Axis.over(bars.range, chart.unit, left, _RIGHT - 40)
    slot = min(max((_BOTTOM - _TOP) / max(len(names), 1), 17 * bars.lanes), 10 + 17 * bars.lanes)
    thick, bottom = bars.thickness * slot, _TOP + slot * len(names)
    for tick in x.ticks:
        at = x.at(tick)
        _add(svg, "line", "grid" if tick else "zero", x1=at, y1=_TOP, x2=at, y2=bottom)
        _add(svg, "text", "middle", compact(tick), x=at, y=bottom + 16)
    _add(svg, "text", "middle", chart.x_caption, x=(x.start + x.end) / 2, y=bottom + 36)
    for place, name in enumerate(names):
        middle = _TOP + (place + 0.5) * slot
        _add(svg, "text", "name end", _short(name, 24), x=left - 8, y=middle + 4)
        known = bars.known[:, place].nonzero()[0].tolist()
        for number in known:
            start, end = sorted((x.at(bars.starts[number, place]), x.at(bars.ends[number, place])))
            top = _TOP + (place + bars.lane(number)) * slot
            _bar(svg, chart, number, place, x=start, y=top, width=end - start, height=thick)
            has_sum = number == known[-1] and chart.unit == "count"  # gains do not add up
            if has_sum or not chart.stacked:
                value = written(bars.ends[number, place], chart.unit)
                _add(svg, "text", "halo", value, x=end + 5, y=top + thick / 2 + 4)
    return bottom + 42


def _matrix(svg: Element, chart: Matrix) -> float:
    margin = _LETTER * min(max(map(len, [*chart.rows, *chart.columns]), default=0), 20)
    width, height = min((2 * _WIDTH - margin - 40) / max(len(chart.columns), 1), 90), 21
    left = (2 * _WIDTH + margin + 30 - width * len(chart.columns)) / 2
    bottom, right = height * len(chart.rows), set(chart.right)
    opacities = 0.84 * cell_strengths(chart)  # so that the counts stay legible
    for column, name in enumerate(chart.columns):
        turned = f"translate({left + (column + 0.5) * width + 3:.1f} {bottom + 11}) rotate(-35)"
        _add(svg, "text", "name end", _short(name, 20), transform=turned)
    for row, name in enumerate(chart.rows):
        _add(svg, "text", "name end", _short(name, 20), x=left - 6, y=row * height + 14)
    for row, column in np.ndindex(chart.counts.shape):
        count, x, y = int(chart.counts[row, column]), left + column * width, row * height
        style = "blank" if not count else "fill match" if (row, column) in right else "fill false"
        cell = _add(svg, "rect", style, x=x, y=y, width=width - 1, height=height - 1)
        if count:
            cell.set("fill-opacity", f"{opacities[row, column]:.2f}")
            _add(cell, "title", "", f"{chart.rows[row]} → {chart.columns[column]}: {count:,}")
            _add(svg, "text", "count middle", compact(count), x=x + width / 2, y=y + 14)
    foot = bottom + 30 + 0.55 * margin
    _add(
        svg, "text", "middle", chart.x_caption, x=left + width * len(chart.columns) / 2, y=foot - 4
    )
    turned = f"translate({left - margin - 16:.1f} {bottom / 2}) rotate(-90)"
    _add(svg, "text", "middle", chart.y_caption, transform=turned)
    return foot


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


def _bar(svg: Element, chart: Bars, number: int, place: int, **where: float) -> None:
    series = chart.series[number]
    tone = chart.tones[place] if chart.tones else series.tone
    bar = _add(svg, "rect", f"fill {tone}", "", rx=1.5, **where)
    value = written(series.values[place], chart.unit)
    _add(bar, "title", "", f"{chart.names[place]}, {series.name}: {value}")


def _short(name: str, letters: int) -> str:
    return name if len(name) <= letters else name[: letters - 1] + "…"


def _add(parent: Element, tag: str, style: str, text: str = "", **values: float | str) -> Element:
    element = SubElement(parent, tag, {"class": style} if style else {})
    element.text = text
    for name, value in values.items():
        element.set(name, value if isinstance(value, str) else f"{value:.1f}")
    return element
