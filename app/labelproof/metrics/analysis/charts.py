"""Charts as plain descriptions, for the window and the reports to draw.

All text is plain, never markup: names come from the user's files. A value of NaN is not drawn.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from labelproof.data.arrays import Floats, Ints
from labelproof.metrics.outcomes import Errors

Tone = Literal["match", "false", "miss", "neutral", "violet", "green", "orange"]
"""Which colour a series takes. `report.analysis.TONES` has their values."""
Unit = Literal["fraction", "gain", "count"]
"""From 0 to 1; a difference between fractions, on an axis that fits it; a whole number."""


def written(value: float, unit: Unit) -> str:
    if math.isnan(value):
        return "\N{EN DASH}"
    return format(value, ",.0f" if unit == "count" else "z.3f")


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    values: Floats
    tone: Tone = "match"
    details: Callable[[int], str] = lambda bar: ""
    """More about one bar, for a read-out."""


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    x: Floats
    y: Floats
    tone: Tone = "match"
    details: Callable[[int], str] = lambda point: ""
    """More about one point, for a read-out."""


@dataclass(frozen=True)
class Marker:
    x: float
    caption: str
    y: float | None = None
    """Without it, the marker is a vertical rule. With it, a ring around a point."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart:
    key: str
    """Stays the same whatever the data and the filters."""
    title: str
    explanation: str
    """One sentence on how to read it."""
    x_caption: str
    y_caption: str
    unit: Unit
    note: str = ""
    """What this data shows, such as "ECE 0.052"."""
    objects: Callable[[int, int], Errors]
    """What lies behind series and bar, line and point, or row and column. Valid until an edit."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Bars(Chart):
    """One group of bars per name, one bar per series. There may be over a thousand names."""

    names: Sequence[str]
    series: Sequence[Series]
    upright: bool = False
    """Whether it is a histogram, with the left edges of its bins as names. Otherwise: rows."""
    stacked: bool = False
    tones: Sequence[Tone] = ()
    """If given, one per name, in place of the series's own."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines(Chart):
    """At most a few hundred points a line. Both axes run from 0 to 1, or further if points do."""

    series: Sequence[Line]
    marker: Marker | None = None
    diagonal: bool = False
    """Whether to draw y = x for reference."""
    dots: bool = False
    """Whether there are few enough points to draw each."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Matrix(Chart):
    """Row i and column i are the same class. There are a few dozen at most."""

    rows: Sequence[str]
    columns: Sequence[str]
    counts: Ints
    shades: Floats
    """How strongly to colour each cell, from 0 to 1."""
    right: Sequence[tuple[int, int]]
    """The cells that are matches rather than errors."""
