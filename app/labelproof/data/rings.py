"""The polygons of many masks as flat arrays, measured and filled together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Floats, Ints, Scalar
from labelproof.data.boxes import DECIMALS
from labelproof.data.spans import Spans

# COCO traces outlines on a grid five times finer than the pixels. An outline enters or leaves a
# pixel column where it steps between that column's fine positions 2 and 3.
_FINE = 5
_MIDDLE = 2


@dataclass(eq=False)
class Rings:
    points: Floats
    """Rows of x and y."""
    point_counts: Ints
    """Per ring."""
    ring_counts: Ints
    """Per mask."""

    @classmethod
    def of(cls, masks: Sequence[Sequence[bytes]]) -> Self:
        """From each mask's rings, packed as doubles."""
        rings = list(chain.from_iterable(masks))
        return cls(
            np.frombuffer(b"".join(rings), np.float64).reshape(-1, 2),
            np.fromiter(map(len, rings), np.int64, len(rings)) // 16,
            np.fromiter(map(len, masks), np.int64, len(masks)),
        )

    @cached_property
    def corners(self) -> Floats:
        """Left, top, right and bottom of each mask's points."""
        first = _firsts(self.point_counts)[_firsts(self.ring_counts)]
        return np.column_stack(
            [
                end.reduceat(axis, first)
                for end in (np.minimum, np.maximum)
                for axis in self.points.T
            ]
        )

    def pixel_corners(self) -> Ints:
        """Corners that hold every pixel that `filled` can give."""
        corners = (_on_fine_grid(self.corners).astype(np.int64) + _MIDDLE) // _FINE
        return corners.clip(0, np.iinfo(np.int32).max)

    def areas(self) -> Floats:
        """The area that each mask's rings enclose, by the shoelace formula."""
        first = _firsts(self.point_counts)
        x, y = (axis - axis[first].repeat(self.point_counts) for axis in self.points.T)
        twice = np.add.reduceat(x * self._next(y) - y * self._next(x), first)
        return (np.add.reduceat(np.abs(twice), _firsts(self.ring_counts)) / 2).round(DECIMALS)

    def vertex_counts(self) -> Ints:
        return np.add.reduceat(self.point_counts, _firsts(self.ring_counts))

    def outline_lengths(self) -> Floats:
        """Per mask. A side counts by its longer extent, across or down, as it does in filling."""
        across, down = (np.abs(self._next(axis) - axis) for axis in self.points.T)
        first = _firsts(self.point_counts)[_firsts(self.ring_counts)]
        return np.add.reduceat(np.maximum(across, down), first)

    def filled(self, sizes: Ints) -> Spans:
        """Exactly the pixels that pycocotools fills in frames of these sizes."""
        ring_sizes = sizes.repeat(self.ring_counts, axis=0)
        # One spare place after each frame keeps its last crossings apart from the next frame's.
        ring_origins, origins = (_firsts(s[:, 0] * s[:, 1] + 1) for s in (ring_sizes, sizes))
        edges = self._crossings(ring_origins, ring_sizes)
        # Each crossing turns the fill on or off. Narrow numbers sort twice as fast.
        edges = np.sort(edges.astype(np.min_scalar_type(edges.max(initial=2**16)))).astype(np.int64)
        if len(ring_sizes) > len(sizes):
            counts = np.diff(edges.searchsorted(ring_origins), append=len(edges))
            edges += (origins.repeat(self.ring_counts) - ring_origins).repeat(counts)
            _unite(edges[::2], edges[1::2])
        return Spans(edges, origins, sizes)

    def _crossings(self, origins: Ints, sizes: Ints) -> Ints:
        """Every place where a side crosses the middle of a pixel column, in no order."""
        x, y = (_on_fine_grid(axis) for axis in self.points.T)
        next_x, next_y = self._next(x), self._next(y)
        ring = np.arange(len(sizes)).repeat(self.point_counts)
        column = ((x + _MIDDLE) / _FINE).astype(np.int64).clip(0, sizes[:, 0][ring])
        next_column = self._next(column)
        first, counts = np.minimum(column, next_column), np.abs(next_column - column)
        is_steep = np.abs(next_y - y) > np.abs(next_x - x)

        places = []
        for kind, fine_rows in (~is_steep, _flat_rows), (is_steep, _steep_rows):
            sides = (kind & (counts > 0)).nonzero()[0]
            count, owner = counts[sides], ring[sides]
            side = np.arange(len(sides)).repeat(count)  # of each crossing
            columns = (first[sides] - _firsts(count)).take(side)
            columns += np.arange(len(side))
            fine_x = columns * float(_FINE) + _MIDDLE
            rows = fine_rows(x[sides], y[sides], next_x[sides], next_y[sides], side, fine_x)
            rows += _MIDDLE
            rows //= _FINE
            height = sizes[:, 1][owner].take(side)
            columns *= height
            columns += np.minimum(np.maximum(rows, 0, out=rows), height, out=rows)
            columns += origins[owner].take(side)
            places.append(columns)
        return np.concatenate(places)

    def _next(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """For each point, the value of the next point round its ring."""
        following, first = np.empty_like(values), _firsts(self.point_counts)
        following[:-1] = values[1:]
        following[first + self.point_counts - 1] = values[first]
        return following


# Both functions give the lesser fine y of the step from `fine_x` to `fine_x + 1`. They round in
# the same order as pycocotools, since the last bit decides where a side meets a grid point.


def _flat_rows(x: Floats, y: Floats, x2: Floats, y2: Floats, side: Ints, fine_x: Floats) -> Ints:
    """For sides that are traced along x, from their left end."""
    slope = (y2 - y) / (x2 - x)
    fine_y: Floats = fine_x - (np.minimum(x, x2) - (slope < 0)).take(side)
    fine_y *= slope.take(side)
    fine_y += np.where(x < x2, y, y2).take(side)
    fine_y += 0.5
    return fine_y.astype(np.int64)


def _steep_rows(x: Floats, y: Floats, x2: Floats, y2: Floats, side: Ints, fine_x: Floats) -> Ints:
    """For sides that are traced along y, from their upper end."""
    slope, start = ((x2 - x) / (y2 - y)).take(side), np.where(y < y2, x, x2).take(side)
    steps = np.rint((fine_x + 0.5 - start) / slope)  # to the point just before or after crossing
    steps -= (start + slope * steps + 0.5 >= fine_x + 1) == (slope > 0)
    steps += np.minimum(y, y2).take(side)
    return steps.astype(np.int64)


def _unite(starts: Ints, stops: Ints) -> None:
    """Make spans that overlap into ascending ones that do not, over the same pixels."""
    starts.sort(kind="stable")  # quickest on what is nearly sorted
    stops.sort(kind="stable")
    np.maximum(starts[1:], stops[:-1], out=starts[1:])


def _on_fine_grid(coordinates: Floats) -> Floats:
    return np.trunc(coordinates * _FINE + 0.5)


def _firsts(counts: Ints) -> Ints:
    return np.asarray(counts.cumsum() - counts)
