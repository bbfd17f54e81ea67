"""Where two label maps lie on each other, as connected areas."""

from typing import Any, NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints, descending_order
from labelproof.data.run_maps import VOID, RunMap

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
