"""Label maps that stay on disk, and their segments as masks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.masks import Runs, Size
from labelproof.data.run_maps import VOID, RunMap


@dataclass(frozen=True, eq=False, slots=True)
class LabelMap:
    """One image's map, as it was when the review opened. Only the latest few stay decoded."""

    decode: Callable[[], RunMap]

    @property
    def runs(self) -> RunMap:
        return _decoded(self)


class Segment(msgspec.Struct, frozen=True, gc=False):
    """The pixels of a label map that have one of some values."""

    map: LabelMap
    values: tuple[int, ...]
    size: Size
    area: int

    def runs(self, size: Size) -> Runs:
        return _encoded(self)

    def bounds(self) -> Floats:
        return _encoded(self).bounds()

    def outlines(self) -> list[Floats]:
        return self.map.runs.outlines(self.among_runs())

    def moved(self, dx: float, dy: float) -> Runs:
        return _encoded(self).moved(dx, dy)

    def among_runs(self) -> Bools:
        """Which of the map's runs it has."""
        return np.isin(self.map.runs.values, self.values, kind="sort")


def untouched_map(masks: Sequence[object]) -> LabelMap | None:
    """The map that the masks are segments of, if none of them was edited."""
    maps = {mask.map if isinstance(mask, Segment) else None for mask in masks}
    return maps.pop() if len(maps) == 1 else None


def positions(segments: Sequence[Segment], values: Ints) -> Ints:
    """For each value of a map, the position of the segment that has it, or VOID."""
    owners = sorted((value, at) for at, segment in enumerate(segments) for value in segment.values)
    known, position = np.array([*owners, (np.iinfo(np.int64).max, VOID)]).T
    found = known.searchsorted(values)
    return np.where(known[found] == values, position[found], VOID)


def composed(masks: Sequence[Any], size: Size) -> RunMap:
    """The map in which each pixel holds the position of its mask, or VOID.

    Masks of another size count as empty.
    """
    if (source := untouched_map(masks)) and masks[0].size == size:
        return source.runs.with_values(positions(masks, source.runs.values))
    nothing = Runs.from_lengths([size[0] * size[1]], size)
    encoded = [mask.runs(size) for mask in masks]
    return RunMap.of_masks([runs if runs.size == size else nothing for runs in encoded], size)


@lru_cache(maxsize=16)
def _decoded(source: LabelMap) -> RunMap:
    return source.decode()


@lru_cache(maxsize=1024)
def _encoded(segment: Segment) -> Runs:
    return segment.map.runs.mask(segment.among_runs())
