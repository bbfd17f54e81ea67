"""Label maps as runs. Comparing and editing then cost by the boundary, not by the pixel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data import rle
from labelproof.data.arrays import (
    Bools,
    Bytes,
    Floats,
    Ints,
    descending_order,
    distinct,
    ranges,
    run_starts,
    stable_order,
)
from labelproof.data.masks import Runs, Size

VOID = -1


class RunMap(NamedTuple):
    """Runs that fill a frame column by column, as COCO's do. Each column begins a new run."""

    starts: Ints
    values: Ints
    size: Size

    @staticmethod
    def of(pixels: NDArray[Any]) -> "RunMap":
        """From rows of whole numbers, or of pixels whose channels are their bytes, lowest first."""
        height, width, channels = np.atleast_3d(pixels).shape
        samples, pixel_bytes = pixels.ravel(), pixels.itemsize * channels
        data, row = samples.view(np.uint8), width * pixel_bytes
        places = np.arange(width), width + _changes(data[row:], data[:-row], pixel_bytes)
        starts = _transposed(np.concatenate(places).astype(np.uint32), width, height)
        starts.sort()  # 32 bits sort fastest
        first = (_transposed(starts, height, width) * channels).astype(np.int64)
        values = samples[first].astype(np.int64)
        for channel in range(1, channels):
            values |= samples[channel:][first].astype(np.int64) << 8 * channel
        return RunMap(starts.astype(np.int64), values, (width, height))

    @staticmethod
    def of_masks(masks: Sequence[Runs], size: Size) -> "RunMap":
        """Each pixel holds the position of its mask, or VOID. The masks must not overlap."""
        width, height = size
        begins = ends = owners = np.empty(0, np.int64)
        if masks:
            lengths, first = rle.decode([mask.counts for mask in masks])
            owners = np.arange(len(masks)).repeat(np.diff(first, append=len(lengths)))
            ends = lengths.cumsum() - owners * (width * height)
            filled = ((np.arange(len(lengths)) - first[owners]) & 1 & (lengths > 0)).nonzero()[0]
            filled = filled[stable_order(ends[filled])]
            begins, ends, owners = (ends - lengths)[filled], ends[filled], owners[filled]
        begins = np.append(begins, width * height)
        edges = np.concatenate([begins[:-1], ends[ends < begins[1:]], np.arange(width) * height])
        edges.sort(kind="stable")  # merges the three sorted parts
        starts = edges[run_starts(edges)]
        run = ends.searchsorted(starts, "right")  # the first mask run that is not over yet
        values = np.where(begins[run] <= starts, np.append(owners, VOID)[run], VOID)
        return RunMap(starts, values, size)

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
        mine, theirs = self._merged(other)
        filled = mine.lengths.nonzero()[0]
        mine = RunMap(mine.starts[filled], mine.values[filled], self.size)
        return mine, mine.with_values(theirs.values[filled])

    def _merged(self, other: "RunMap") -> tuple["RunMap", "RunMap"]:
        """As `aligned`, with an empty run wherever both begin one."""
        # Sorting brings each start of `other`, marked by its low bit, right after an equal one.
        keys = np.concatenate([self.starts << 1, other.starts << 1 | 1])
        keys.sort(kind="stable")  # merges the two sorted halves
        theirs = (keys & 1).cumsum()
        keys >>= 1
        mine = RunMap(keys, self.values[np.arange(len(keys)) - theirs], self.size)
        return mine, mine.with_values(other.values[theirs - 1])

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
        return Runs.from_flips(self.starts[np.diff(chosen, prepend=False)], self.size)

    def outlines(self, chosen: Bools) -> list[Floats]:
        """Closed rings around some runs, through the middle of each pixel's edge."""
        height, runs = self.size[1], chosen.nonzero()[0]
        begins, ends = self.starts[runs], (self.starts + self.lengths)[runs]
        is_top = (begins != np.roll(ends, 1)) | (begins % height == 0)
        x, top = np.divmod(begins[is_top], height)
        bottom = ends[np.roll(is_top, -1)] - x * height
        # Rings go left along bottoms and right along tops. Between two columns, the nth edge to
        # arrive leads up or down to the nth that leaves.
        y, left, right = np.append(bottom, top), x * (height + 1), (x + 1) * (height + 1)
        following = np.empty(len(y), np.int64)
        following[stable_order(np.append(left, right) + y)] = stable_order(
            np.append(right, left) + y
        )
        edges, firsts = _cycles(following)
        rise, line = (y[following] - y)[edges], np.append(x, x + 1)[edges]
        counts = abs(rise) + 1
        heads = counts.cumsum() - counts
        along = np.sign(rise).repeat(counts) * (ranges(np.zeros_like(counts), counts) - 0.5)
        points = np.column_stack([line.repeat(counts), y[edges].repeat(counts) + along])
        points[heads, 0], points[heads, 1] = np.append(x, x)[edges] + 0.5, y[edges]
        return [np.vstack([ring, ring[:1]]) for ring in np.split(points, heads[firsts])[1:]]

    def numbered(self) -> tuple[Ints, "RunMap"]:
        """The values in use, ascending, and the map with their positions in that list."""
        if self.values.min() >= 0 and self.values.max() < len(self.values):
            in_use = np.bincount(self.values) > 0
            return in_use.nonzero()[0], self.with_values((in_use.cumsum() - 1)[self.values])
        values = distinct(self.values)
        return values, self.with_values(values.searchsorted(self.values))

    def measure(self) -> tuple[Ints, Ints, Floats]:
        """The values in use, ascending, with the area and the bounds of each."""
        values, numbered = self.numbered()
        return values, *numbered.extents(len(values))

    def extents(self, count: int) -> tuple[Ints, Floats]:
        """The area and the bounds of each value of a `numbered` map."""
        lengths, columns = self.lengths, self.starts // self.size[1]
        tops = self.starts - columns * self.size[1]
        areas, right, bottom = np.zeros((3, count), np.int64)
        left, top = np.full((2, count), max(self.size))
        np.add.at(areas, self.values, lengths)
        np.minimum.at(left, self.values, columns)
        np.minimum.at(top, self.values, tops)
        np.maximum.at(right, self.values, columns)
        np.maximum.at(bottom, self.values, tops + lengths)
        return areas, np.array([left, top, right + 1 - left, bottom - top], np.float64).T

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
        first, second = first._merged(second)
        return Shared(first.values, second.values, first.lengths).summed()

    def where(self, kept: Bools) -> "Shared":
        return Shared(*(column[kept] for column in self))

    def summed(self) -> "Shared":
        """With each pair that has pixels once, in ascending order."""
        span = int(self.second.max(initial=0)) + 2
        keys = self.first * span + self.second + (span + 1)
        if (count := keys.max(initial=0) + 1) <= len(keys):
            pairs, pixels = np.arange(count), np.zeros(count, np.int64)
            np.add.at(pixels, keys, self.pixels)
        else:
            order = stable_order(keys)
            heads = run_starts(keys[order]).nonzero()[0]
            pairs, pixels = keys[order[heads]], np.add.reduceat(self.pixels[order], heads)
        filled = pixels.nonzero()[0]
        first, second = np.divmod(pairs[filled], span)
        return Shared(first - 1, second - 1, pixels[filled])


def _cycles(following: Ints) -> tuple[Ints, list[int]]:
    """A permutation's members, cycle after cycle, and where each cycle begins among them."""
    unvisited, members, firsts = dict(enumerate(following.tolist())), list[int](), []
    while unvisited:
        first, member = unvisited.popitem()
        firsts.append(len(members))
        members.append(first)
        while member != first:
            members.append(member)
            member = unvisited.pop(member)
    return np.array(members, np.int64), firsts


def _changes(first: Bytes, second: Bytes, pixel_bytes: int) -> Ints:
    """`_unequal`, faster where it is rare: only blocks of 8 pixels that differ are looked into."""
    count = len(first) // (8 * pixel_bytes)
    whole = count * 8 * pixel_bytes
    a, b = (data[:whole].reshape(count, 8 * pixel_bytes) for data in (first, second))
    blocks = (a.view(np.uint64) != b.view(np.uint64)).ravel().nonzero()[0] // pixel_bytes
    blocks = blocks.compress(run_starts(blocks))
    within = _unequal(a.take(blocks, 0).ravel(), b.take(blocks, 0).ravel(), pixel_bytes)
    last = 8 * count + _unequal(first[whole:], second[whole:], pixel_bytes)
    return np.concatenate([blocks[within >> 3] << 3 | within & 7, last])


def _unequal(first: Bytes, second: Bytes, pixel_bytes: int) -> Ints:
    """The positions of the pixels that differ."""
    differs: Bools = first != second
    for _ in range(1, pixel_bytes):
        differs = differs[:-1] | differs[1:]
    return differs[::pixel_bytes].copy().nonzero()[0]


def _transposed(places: NDArray[np.uint32], width: int, height: int) -> NDArray[np.uint32]:
    """From counting row by row to counting column by column."""
    rows = places // width
    return (places - rows * width) * height + rows


SMALLEST_PATCH = 16  # pixels
MOST_PATCHES = 200  # per image


class Patches(NamedTuple):
    """The larger connected areas in which the same two segments lie on each other."""

    first: Ints
    second: Ints
    pixels: Ints
    xywh: Floats
    seed: Ints
    """One of its pixels, counted column by column."""

    def where(self, kept: Bools | Ints) -> "Patches":
        columns: list[Any] = [column[kept] for column in self]
        return Patches(*columns)

    @staticmethod
    def between(first: RunMap, second: RunMap) -> "Patches":
        first, second = first.aligned(second)
        pairs = (first.values - VOID) * (second.values.max() + 2) + second.values - VOID
        regions = first.with_values(pairs).regions()
        numbers, areas, bounds = regions.measure()
        kept = descending_order(areas.astype(np.float64))[:MOST_PATCHES]
        kept = kept[areas[kept] >= SMALLEST_PATCH]
        run = np.zeros(len(numbers), np.int64)
        np.maximum.at(run, regions.values, np.arange(len(pairs)))
        run = run[kept]
        return Patches(
            first.values[run], second.values[run], areas[kept], bounds[kept], first.starts[run]
        )
