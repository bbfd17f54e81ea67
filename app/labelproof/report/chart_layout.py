"""Where the parts of a chart go. The window's plots and the report's both follow this."""

import math

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.metrics.analysis.charts import Bars, Lines, Matrix, Unit


def axis_range(values: Floats, unit: Unit) -> tuple[float, float]:
    """It includes 0, and for fractions 1. It is never empty."""
    known = np.append(values[np.isfinite(values)], (0, unit == "fraction"))
    low, high = float(known.min()), float(known.max())
    return low, high if high > low else 1


def line_ranges(chart: Lines) -> list[tuple[float, float]]:
    """Along x and along y."""
    xs, ys = (np.concatenate([[], *(getattr(s, name) for s in chart.series)]) for name in "xy")
    return [axis_range(xs, "fraction"), axis_range(ys, chart.unit)]


def ticks(low: float, high: float, unit: Unit, most: float) -> list[float]:
    """Round numbers that reach over a range, in about `most` steps or fewer."""
    rough = max((high - low) / most, unit == "count")
    power = 10 ** math.floor(math.log10(rough))
    step = power * next(n for n in (1, 2, 5, 10) if n * power >= rough * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [n * step for n in range(first, last + 1)]


def compact(value: float) -> str:
    """A tick or a count, in four letters or so."""
    for size, letter in (1e9, "G"), (1e6, "M"), (1e3, "k"):
        if value >= size * 0.9995:
            return f"{round(value / size, int(value < 10 * size)):g}{letter}"
    return f"{value:g}"


def cell_strengths(chart: Matrix) -> Floats:
    """How opaque each cell's colour is. The square root keeps a small share visible."""
    return np.where(chart.counts > 0, 0.16 + 0.84 * np.sqrt(np.nan_to_num(chart.shades)), 0)


class BarLayout:
    """Across the bars, group `n` takes the stretch from `n` to `n + 1`."""

    def __init__(self, chart: Bars) -> None:
        shape = len(chart.series), len(chart.names)
        values = np.array([series.values for series in chart.series], np.float64).reshape(shape)
        self.known = np.isfinite(values)
        values = np.where(self.known, values, 0)
        self.ends = values.cumsum(axis=0) if chart.stacked else values
        """By series and group, like `starts` and `known`."""
        self.starts = self.ends - values
        self.range = axis_range(self.ends, chart.unit)
        self.lanes = 1 if chart.stacked else max(len(chart.series), 1)
        """How many bars of a group lie side by side."""
        self.thickness = (0.9 if chart.upright else 0.76) / self.lanes

    def lane(self, series: int) -> float:
        """Where a series's bar starts within its group."""
        return 0.5 + self.thickness * (series % self.lanes - self.lanes / 2)
