"""Charts as SVG. Colours and fonts come from the page's style sheet."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markupsafe import Markup

from labelproof.data.arrays import Floats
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

_WIDTH, _HEIGHT = 480, 270
_LEFT, _TOP, _RIGHT, _BOTTOM = 52, 12, _WIDTH - 12, _HEIGHT - 42
_MOST_ROWS = 14
_LETTER = 6.2  # about the width of one


class Plot(NamedTuple):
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
    def over(values: Floats, unit: Unit, start: float, end: float) -> "Axis":
        known = np.append(values[np.isfinite(values)], (0, unit == "fraction"))
        low, high = float(known.min()), float(known.max())
        rough = max((high - low or 1) / 5, unit == "count")
        power = 10 ** math.floor(math.log10(rough))
        step = power * next(n for n in (1, 2, 5, 10) if n * power >= rough * 0.999)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return Axis([n * step for n in range(first, last + 1)], start, end)

    def at(self, value: float) -> float:
        return float(np.interp(value, (self.ticks[0], self.ticks[-1]), (self.start, self.end)))


def plot(chart: Chart) -> Plot:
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
                cut = f"The first {_MOST_ROWS} of {len(chart.names):,} are shown."
        case Matrix():
            height, wide = _matrix(svg, chart), True
    svg.set("viewBox", f"0 0 {_WIDTH * (1 + wide)} {height:.0f}")
    legend = [(each.name, str(each.tone)) for each in series]
    return Plot(Markup(tostring(svg, "unicode")), legend if len(legend) > 1 else [], cut, wide)


def _lines(svg: Element, chart: Lines) -> None:
    xs, ys = (np.concatenate([[], *(getattr(s, name) for s in chart.series)]) for name in "xy")
    x = Axis.over(xs, "fraction", _LEFT, _RIGHT)
    y = _frame(svg, chart, ys)
    for tick in x.ticks:
        _add(svg, "text", "middle", _tick(tick), x=x.at(tick), y=_BOTTOM + 16)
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
    lows, highs = _spans(chart)
    y, slot = _frame(svg, chart, highs), (_RIGHT - _LEFT) / max(len(chart.names), 1)
    every = math.ceil(_LETTER * (min(max(map(len, chart.names), default=0), 20) + 1) / slot)
    width = min(0.82 * slot, 96) / (lanes := _lanes(chart))
    for place, name in enumerate(chart.names):
        middle = _LEFT + (place + 0.5) * slot
        if place % every == 0:
            _add(svg, "text", "middle", _short(name, 20), x=middle - slot / 2, y=_BOTTOM + 16)
        for number in np.isfinite(highs[:, place]).nonzero()[0].tolist():
            top, bottom = sorted((y.at(lows[number, place]), y.at(highs[number, place])))
            left = middle + (number % lanes - lanes / 2) * width
            _bar(svg, chart, number, place, x=left, y=top, width=width, height=bottom - top)


def _rows(svg: Element, chart: Bars) -> float:
    names, lanes = chart.names[:_MOST_ROWS], _lanes(chart)
    lows, highs = (ends[:, :_MOST_ROWS] for ends in _spans(chart))
    left = 12 + _LETTER * min(max(map(len, names), default=0), 24)
    x = Axis.over(highs, chart.unit, left, _RIGHT - 40)
    slot = min(max((_BOTTOM - _TOP) / max(len(names), 1), 17 * lanes), 19 + 17 * lanes)
    thick, bottom = min(0.72 * slot / lanes, 20), _TOP + slot * len(names)
    for tick in x.ticks:
        at = x.at(tick)
        _add(svg, "line", "grid" if tick else "zero", x1=at, y1=_TOP, x2=at, y2=bottom)
        _add(svg, "text", "middle", _tick(tick), x=at, y=bottom + 16)
    _add(svg, "text", "middle", chart.x_caption, x=(x.start + x.end) / 2, y=bottom + 36)
    for place, name in enumerate(names):
        middle = _TOP + (place + 0.5) * slot
        _add(svg, "text", "name end", _short(name, 24), x=left - 8, y=middle + 4)
        known = np.isfinite(highs[:, place]).nonzero()[0].tolist()
        for number in known:
            start, end = sorted((x.at(lows[number, place]), x.at(highs[number, place])))
            top = middle + (number % lanes - lanes / 2) * thick
            _bar(svg, chart, number, place, x=start, y=top, width=end - start, height=thick)
            has_sum = number == known[-1] and chart.unit == "count"  # gains do not add up
            if has_sum or not chart.stacked:
                value = written(highs[number, place], chart.unit)
                _add(svg, "text", "halo", value, x=end + 5, y=top + thick / 2 + 4)
    return bottom + 42


def _matrix(svg: Element, chart: Matrix) -> float:
    margin = _LETTER * min(max(map(len, [*chart.rows, *chart.columns]), default=0), 20)
    width, height = min((2 * _WIDTH - margin - 40) / max(len(chart.columns), 1), 90), 21
    left = (2 * _WIDTH + margin + 30 - width * len(chart.columns)) / 2
    bottom, right = height * len(chart.rows), set(chart.right)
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
            cell.set("fill-opacity", f"{0.14 + 0.7 * np.nan_to_num(chart.shades[row, column]):.2f}")
            _add(cell, "title", "", f"{chart.rows[row]} → {chart.columns[column]}: {count:,}")
            _add(svg, "text", "count middle", _compact(count), x=x + width / 2, y=y + 14)
    foot = bottom + 30 + 0.55 * margin
    _add(
        svg, "text", "middle", chart.x_caption, x=left + width * len(chart.columns) / 2, y=foot - 4
    )
    turned = f"translate({left - margin - 16:.1f} {bottom / 2}) rotate(-90)"
    _add(svg, "text", "middle", chart.y_caption, transform=turned)
    return foot


def _frame(svg: Element, chart: Chart, values: Floats) -> Axis:
    """The captions, and an upright axis with its grid."""
    y = Axis.over(values, chart.unit, _BOTTOM, _TOP)
    for tick in y.ticks:
        at = y.at(tick)
        _add(svg, "line", "grid" if tick else "zero", x1=_LEFT, y1=at, x2=_RIGHT, y2=at)
        _add(svg, "text", "end", _tick(tick), x=_LEFT - 7, y=at + 4)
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


def _spans(chart: Bars) -> tuple[Floats, Floats]:
    """Where the bars begin and end, by series and name."""
    shape = len(chart.series), len(chart.names)
    values = np.array([series.values for series in chart.series], np.float64).reshape(shape)
    lows = np.nancumsum(values, axis=0) - values if chart.stacked else np.zeros(shape)
    return lows, lows + values


def _lanes(chart: Bars) -> int:
    return 1 if chart.stacked else max(len(chart.series), 1)


def _short(name: str, letters: int) -> str:
    return name if len(name) <= letters else name[: letters - 1] + "…"


def _tick(value: float) -> str:
    return f"{value:g}" if value < 1000 else _compact(value)


def _compact(count: float) -> str:
    """In four letters or so."""
    for size, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if count >= size:
            return f"{round(count / size, int(count < 10 * size)):g}{letter}"
    return f"{count:.0f}"


def _add(parent: Element, tag: str, style: str, text: str = "", **values: float | str) -> Element:
    element = SubElement(parent, tag, {"class": style} if style else {})
    element.text = text
    for name, value in values.items():
        element.set(name, value if isinstance(value, str) else f"{value:.1f}")
    return element
