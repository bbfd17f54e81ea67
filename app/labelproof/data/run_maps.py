"""Label maps as runs. Comparing and editing then cost by the boundary, not by the pixel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data import rle
from labelproof.data.arrays import Bools, Floats, Ints, ranges, run_starts, stable_order
from labelproof.data.masks import Runs, Size

VOID = -1


class RunMap(NamedTuple):
    """Runs that fill a frame column by column, as COCO's do. Each column begins a new run."""

    starts: Ints
    values: Ints
    size: Size

    @staticmethod
    def of(pixels: NDArray[Any]) -> "RunMap":
        """From a two-dimensional array of integers."""
        height, width = pixels.shape
        begins = np.empty(pixels.shape, bool)
        begins[0] = True
        np.not_equal(pixels[1:], pixels[:-1], out=begins[1:])
        places = begins.ravel().nonzero()[0]
        rows = places // width
        columns = places - rows * width
        return RunMap.beginning_at(columns, rows, pixels.ravel()[places], (width, height))

    @staticmethod
    def beginning_at(columns: Ints, rows: Ints, values: NDArray[Any], size: Size) -> "RunMap":
        """From the first pixel of each run, listed row by row."""
        order = stable_order(columns)
        return RunMap((columns * size[1] + rows)[order], values[order].astype(np.int64), size)

    @staticmethod
    def of_masks(masks: Sequence[Runs], size: Size) -> "RunMap":
        """Each pixel holds the position of its mask, or VOID. The masks must not overlap."""
        width, height = size
        edges, owners = [np.arange(width) * height], np.empty(0, np.int64)
        begins = ends = owners
        if masks:
            lengths, first = rle.decode([mask.counts for mask in masks])
            owners = np.arange(len(masks)).repeat(np.diff(first, append=len(lengths)))
            ends = lengths.cumsum() - owners * (width * height)
            filled = ((np.arange(len(lengths)) - first[owners]) & 1 & (lengths > 0)).nonzero()[0]
            filled = filled[stable_order(ends[filled])]
            begins, ends, owners = (ends - lengths)[filled], ends[filled], owners[filled]
            edges += [begins, ends[ends < width * height]]
        starts = _united(edges)
        run = ends.searchsorted(starts, "right")  # the first mask run that is not over yet
        inside = np.append(begins, width * height)[run] <= starts
        return RunMap(starts, np.where(inside, np.append(owners, VOID)[run], VOID), size)

    @property
    def lengths(self) -> Ints:
        ends: Ints = np.concatenate([self.starts[1:], [self.size[0] * self.size[1]]])
        return ends - self.starts

    def with_values(self, values: Ints) -> "RunMap":
        return RunMap(self.starts, values, self.size)

    def run_at(self, x: int, y: int) -> int:
        return int(self.starts.searchsorted(x * self.size[1] + y, "right")) - 1

    def aligned(self, other: "RunMap") -> tuple["RunMap", "RunMap"]:
        """Both maps, cut into the same runs."""
        # Sorting brings each start of `other`, marked by its low bit, right after an equal one.
        keys = np.concatenate([self.starts << 1, other.starts << 1 | 1])
        keys.sort(kind="stable")  # merges the two sorted halves
        theirs = (keys & 1).cumsum()
        keys >>= 1
        last = np.append(run_starts(keys)[1:], True).nonzero()[0]
        starts, theirs = keys[last], theirs[last]
        mine = RunMap(starts, self.values[last - theirs], self.size)
        return mine, RunMap(starts, other.values[theirs - 1], self.size)

    def dense(self, dtype: type[np.integer[Any]]) -> NDArray[Any]:
        """The pixels, indexed by x and then y."""
        return self.values.astype(dtype).repeat(self.lengths).reshape(self.size)

    def sampled(self, xs: Floats, ys: Floats) -> "RunMap":
        """The map at a grid of ascending positions, nearest-neighbour."""
        width, height = self.size
        tops = xs.astype(np.int64).clip(0, width - 1) * height
        first = self.starts.searchsorted(tops)
        counts = self.starts.searchsorted(tops + height) - first
        runs = ranges(first, counts)
        row_of = ys.clip(0, height - 1).searchsorted(np.arange(height))
        starts = row_of[self.starts[runs] - tops.repeat(counts)]
        starts += np.arange(len(xs)).repeat(counts) * len(ys)
        return RunMap(starts, self.values[runs], (len(xs), len(ys)))

    def mask(self, chosen: Bools) -> Runs:
        """The mask of some runs."""
        flips = self.starts[np.diff(chosen, prepend=False)]
        return Runs.from_lengths(np.diff(flips, prepend=0, append=np.prod(self.size)), self.size)

    def measure(self) -> tuple[Ints, Ints, Floats]:
        """The values in use, ascending, with the area and the bounds of each."""
        order = stable_order(self.values - self.values.min())
        first = run_starts(self.values[order]).nonzero()[0]
        lengths = self.lengths[order]
        starts = self.starts[order]
        columns = starts // self.size[1]
        tops = starts - columns * self.size[1]
        left, top = columns[first], np.minimum.reduceat(tops, first)
        right = np.maximum.reduceat(columns, first) + 1
        bottom = np.maximum.reduceat(tops + lengths, first)
        bounds = np.column_stack([left, top, right - left, bottom - top]).astype(np.float64)
        return self.values[order[first]], np.add.reduceat(lengths, first), bounds

    def regions(self) -> "RunMap":
        """A number for each connected area of one value. VOID stays VOID."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        runs = (self.values != VOID).nonzero()[0]
        starts, ends, values = (
            self.starts[runs],
            (self.starts + self.lengths)[runs],
            self.values[runs],
        )
        height = self.size[1]
        # Each run's neighbours: those beside it in the next column, and the one right below it.
        first = ends.searchsorted(starts + height, "right")
        counts = starts.searchsorted(ends + height) - first
        stacked = ((ends[:-1] == starts[1:]) & (starts[1:] % height > 0)).nonzero()[0]
        a = np.concatenate([np.arange(len(runs)).repeat(counts), stacked])
        b = np.concatenate([ranges(first, counts), stacked + 1])
        alike = values[a] == values[b]
        links = coo_array((np.ones(alike.sum()), (a[alike], b[alike])), shape=(len(runs),) * 2)
        numbers = np.full(len(self.starts), VOID)
        numbers[runs] = connected_components(links, directed=False)[1]
        return self.with_values(numbers)

    def region_at(self, x: int, y: int) -> Runs:
        """The connected area around a pixel that has the pixel's value."""
        run = self.run_at(x, y)
        numbers = self.with_values(np.where(self.values == self.values[run], 0, VOID)).regions()
        return self.mask(numbers.values == numbers.values[run])


class Shared(NamedTuple):
    """The pairs of values that occur together in two maps, and in how many pixels."""

    first: Ints
    second: Ints
    pixels: Ints

    @staticmethod
    def between(first: RunMap, second: RunMap) -> "Shared":
        first, second = first.aligned(second)
        return Shared(first.values, second.values, first.lengths).summed()

    def summed(self) -> "Shared":
        """With each pair once, in ascending order."""
        keys = (self.first + 1) * (self.second.max(initial=0) + 2) + self.second + 1
        order = stable_order(keys)
        heads = run_starts(keys[order]).nonzero()[0]
        pixels = np.add.reduceat(self.pixels[order], heads)
        return Shared(self.first[order[heads]], self.second[order[heads]], pixels)


def _united(parts: list[Ints]) -> Ints:
    values = np.sort(np.concatenate(parts))
    return values[run_starts(values)]
