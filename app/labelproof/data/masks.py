"""Instance masks, as polygons or as run lengths. A mask never changes; edits make a new one."""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, Protocol, Self

import msgspec
import numpy as np
from pycocotools import mask as coco_mask

from labelproof.data import boxes, extents, rle
from labelproof.data.arrays import Bools, Floats, Ints, batches, distinct
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.rings import Rings
from labelproof.data.words import tr

Size = tuple[int, int]
"""Width and height in pixels."""

_CHECKED_AT_ONCE = 2**18  # characters
_HUGE_FRAME = 2**24  # pixels; a run of so many may make pycocotools overrun a buffer


class Runs(msgspec.Struct, frozen=True, gc=False):
    """A COCO run-length mask. `counts` must be sound: pass a file's strings to `checked`."""

    counts: bytes
    size: Size
    area: int
    extent: bytes = b""
    """A record of `extents`. It follows from the other fields."""

    def __post_init__(self) -> None:
        if not self.extent:
            box = coco_mask.toBbox(self.as_coco()).tolist() if self.area else (0, 0, 0, 0)
            left, top, width, height = map(int, box)
            extent = extents.RECORD.pack(
                left, top, left + width, top + height, *self.size, self.area, extents.RUNS
            )
            msgspec.structs.force_setattr(self, "extent", extent)

    @classmethod
    def checked(
        cls, strings: Sequence[bytes], sizes: Sequence[Size], progress: Progress = quietly
    ) -> "list[Runs | None]":
        """A mask for each string, or None if it is malformed or does not fill its frame."""
        if not strings:
            return []
        frames = np.fromiter(chain.from_iterable(sizes), np.int64).reshape(-1, 2)

        def measured(batch: Ints) -> Ints:
            corners, areas = rle.measure(strings[batch[0] : batch[-1] + 1], frames[batch])
            return np.column_stack(
                [corners, frames[batch], areas, np.full_like(areas, extents.RUNS)]
            )

        work = batches(np.fromiter(map(len, strings), np.int64), _CHECKED_AT_ONCE)
        tables = in_parallel(measured, work, tr("Checking masks"), progress)
        areas = chain.from_iterable(table[:, extents.AREA].tolist() for table in tables)
        records = chain.from_iterable(map(extents.packed, tables))
        masks = map(cls, strings, sizes, areas, records)
        return [mask if mask.area >= 0 else None for mask in masks]

    @classmethod
    def from_lengths(cls, lengths: Sequence[int] | Ints, size: Size) -> Self:
        """From run lengths that fill the frame column by column, background first."""
        # pycocotools keeps six characters a run, and overruns that on very long runs.
        # Two more runs that are each written as "0" give it room.
        runs, count = np.append(lengths, (0, 0)), len(lengths)
        runs[max(count, 3) :] = runs[max(count, 3) - 2 : count]
        width, height = size
        encoded = coco_mask.frPyObjects({"counts": runs, "size": [height, width]}, height, width)
        return cls(encoded["counts"][:-2], size, int(runs[1:count:2].sum()))

    @classmethod
    def from_patch(cls, patch: Bools, left: int, top: int, size: Size) -> Self:
        """From a bitmap placed in the frame. What sticks out is cut off."""
        width, height = size
        patch = patch[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        columns, rows = np.nonzero(np.diff(patch.T, prepend=False, append=False))
        return cls.from_flips((columns + max(left, 0)) * height + rows + max(top, 0), size)

    @classmethod
    def from_flips(cls, flips: Ints, size: Size) -> Self:
        """From the places, column by column, where the mask begins or ends. Two at one cancel."""
        flips, times = np.unique(flips, return_counts=True)
        flips = flips[(times % 2 == 1) & (flips < size[0] * size[1])]
        return cls.from_lengths(np.diff(flips, prepend=0, append=size[0] * size[1]), size)

    def as_coco(self) -> dict[str, Any]:
        return {"size": [self.size[1], self.size[0]], "counts": self.counts}

    def runs(self, size: Size) -> "Runs":
        return self

    def bounds(self) -> Floats:
        left, top, right, bottom = extents.RECORD.unpack(self.extent)[extents.CORNERS]
        return np.array([left, top, right - left, bottom - top], np.float64)

    def patch(self) -> tuple[Bools, int, int]:
        """The bitmap inside the mask's bounds, with its left and top."""
        left, top, width, height = (int(value) for value in self.bounds())
        frame_height = self.size[1]
        ends: Ints = rle.decode([self.counts])[0].cumsum() - left * frame_height
        lengths = np.diff(ends.clip(0, width * frame_height), prepend=0)
        columns = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(width, frame_height)
        return columns[:, top : top + height].T, left, top

    def moved(self, dx: float, dy: float) -> "Runs":
        patch, left, top = self.patch()
        return Runs.from_patch(patch, left + round(dx), top + round(dy), self.size)

    def __or__(self, other: "Runs") -> "Runs":
        return self._merged(other, intersect=False)

    def __and__(self, other: "Runs") -> "Runs":
        return self._merged(other, intersect=True)

    def __sub__(self, other: "Runs") -> "Runs":
        return self & other.inverse()

    def touching(self, others: "Sequence[Runs]") -> Bools:
        """Which of some masks share a pixel with this one. One of another size is said to."""
        if not others:
            return np.zeros(0, bool)
        iou = coco_mask.iou([other.as_coco() for other in others], [self.as_coco()], [False])
        return np.asarray(iou[:, 0] != 0)

    def inverse(self) -> "Runs":
        lengths = rle.decode([self.counts])[0]
        return Runs.from_lengths(np.insert(lengths, 0, 0) if lengths[0] else lengths[1:], self.size)

    def _merged(self, other: "Runs", intersect: bool) -> "Runs":
        if other.size != self.size:
            raise ValueError(tr("The mask is not the size of its image, so it cannot be edited."))
        if self.size[0] * self.size[1] >= _HUGE_FRAME:
            flips = [rle.decode([mask.counts])[0].cumsum() for mask in (self, other)]
            places = distinct(np.concatenate(flips))
            inside = sum(own.searchsorted(places, "right") % 2 for own in flips) > intersect
            return Runs.from_flips(places[np.diff(inside, prepend=False)], self.size)
        merged = coco_mask.merge([self.as_coco(), other.as_coco()], intersect=intersect)
        return Runs(merged["counts"], self.size, int(coco_mask.area(merged)))

    def as_polygons(self) -> "Polygons | None":
        """Polygons that fill exactly these pixels, if there are any: a hole rules them out."""
        parts = []
        for ring in self.outlines():
            steps = np.diff(ring, axis=0)
            turns = (steps != np.roll(steps, 1, axis=0)).any(axis=1)
            parts.append(ring[:-1][turns].ravel().tolist())
        polygons = Polygons(parts)
        return polygons if parts and polygons.runs(self.size) == self else None

    def outlines(self) -> list[Floats]:
        """Closed rings of x, y points, holes included."""
        from contourpy import contour_generator

        patch, left, top = self.patch()
        rings = contour_generator(z=np.pad(patch, 1), line_type="Separate").lines(0.5)
        return [np.add(np.asarray(ring, np.float64), (left - 0.5, top - 0.5)) for ring in rings]


class Polygons:
    """The union of polygons, each a flat x, y, x, y, ... list of at least three points."""

    __slots__ = ("_filled", "extent", "rings")

    def __init__(self, parts: list[list[float]]) -> None:
        self.rings = tuple([_packer(len(part))(*part) for part in parts])
        """The parts as packed doubles: a quarter of the memory of lists, and quick to join."""
        self.extent = extents.OF_NEW_POLYGONS
        """A record of `extents`, filled in by whoever measures many masks."""
        self._filled: Runs | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polygons) and (
            self.rings == other.rings or self.parts == other.parts  # 0.0 equals -0.0
        )

    @property
    def parts(self) -> list[list[float]]:
        return [np.frombuffer(ring).tolist() for ring in self.rings]

    @property
    def area(self) -> float:
        """The enclosed area, as COCO's `area` field measures it."""
        return float(Rings.of([self.rings]).areas()[0])

    def runs(self, size: Size) -> Runs:
        """The pixels that COCO fills for these polygons."""
        if self._filled is not None and self._filled.size == size:
            return self._filled
        if size[0] * size[1] >= _HUGE_FRAME:
            edges = Rings.of([self.rings]).filled(np.array([size])).edges
            self._filled = Runs.from_flips(edges, size)
        else:
            filled = coco_mask.merge(coco_mask.frPyObjects(self.parts, size[1], size[0]))
            self._filled = Runs(filled["counts"], size, int(coco_mask.area(filled)))
        return self._filled

    def bounds(self) -> Floats:
        return boxes.from_corners(Rings.of([self.rings]).corners[0])

    def moved(self, dx: float, dy: float) -> "Polygons":
        rings = [np.round(np.add(ring, (dx, dy)), boxes.DECIMALS) for ring in self.outlines()]
        return Polygons([ring.ravel().tolist() for ring in rings])

    def outlines(self) -> list[Floats]:
        return [np.frombuffer(ring).reshape(-1, 2).copy() for ring in self.rings]


@lru_cache(maxsize=2048)
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}d").pack


class Mask(Protocol):
    """Runs, polygons, or a segment of a label map."""

    @property
    def area(self) -> float: ...

    def runs(self, size: Size) -> Runs: ...

    def bounds(self) -> Floats: ...

    def outlines(self) -> list[Floats]: ...

    def moved(self, dx: float, dy: float) -> "Mask": ...


def measure(masks: Sequence[Any]) -> tuple[Floats, Floats]:
    """The bounds and areas of many masks at once. NaN for segments of label maps."""
    table = extents.table(masks)
    bounds, areas = (table[:, part].astype(np.float64) for part in (extents.CORNERS, extents.AREA))
    bounds[:, 2:] -= bounds[:, :2]
    kind = table[:, extents.KIND]
    bounds[kind == extents.OTHER] = areas[kind == extents.OTHER] = np.nan
    if len(rows := (kind >= extents.UNSEEN).nonzero()[0]):
        rings = look_at([masks[row] for row in rows.tolist()], table[rows])
        bounds[rows], areas[rows] = boxes.from_corners(rings.corners), rings.areas()
    return bounds, areas


def look_at(polygons: Sequence[Polygons], table: Ints) -> Rings:
    """Put their corners into their `table` of extents, and have them remember it."""
    rings = Rings.of([mask.rings for mask in polygons])
    table[:, extents.CORNERS], table[:, extents.KIND] = rings.pixel_corners(), extents.POLYGONS
    remember(polygons, table)
    return rings


def remember(polygons: Sequence[Polygons], table: Ints) -> None:
    for mask, record in zip(polygons, extents.packed(table), strict=True):
        mask.extent = record


def rectangle(xywh: Floats) -> Polygons:
    """The mask that stands in for an object that has only a box."""
    x, y = xywh[:2].tolist()
    right, bottom = (xywh[:2] + np.maximum(xywh[2:], 0)).tolist()
    return Polygons([[x, y, x, bottom, right, bottom, right, y]])
