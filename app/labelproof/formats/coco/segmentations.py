"""The masks of COCO records: polygons, lists of run lengths, and run-length strings."""

from functools import lru_cache
from typing import Any

import numpy as np

from labelproof.data import masks
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.formats.coco.schema import Rle
from labelproof.formats.coco.table import Table
from labelproof.formats.sizes import plausible_size

_SHORTEST_PART = 6  # three points
_UNFILLED = "A run-length mask is malformed, or its runs do not add up to its size"
_MASKS_AT_ONCE = 4096


def read(table: Table, objects: Objects, shapes: list[Any]) -> None:
    """For the `objects` that come next. Strings are only collected, to be checked together."""
    found: dict[int, Polygons | Runs] = {}
    first, strings_before = table.count, len(table.strings)
    for row, shape in enumerate(shapes, first):
        if type(shape) is list:
            parts, short = polygon_parts(shape)
            if short:
                table.with_short_part.append(row)
            if parts:
                found[row] = Polygons(parts)
        elif type(shape) is Rle:
            size, counts = _frame(shape.size), shape.counts
            if size and type(counts) is str:
                if counts[:2] == "b'" and counts.endswith("'"):  # str() of the bytes was saved
                    counts = counts[2:-1].replace("\\\\", "\\")
                table.with_string.append(row)
                table.strings.append(counts.encode())
                table.string_sizes.append(size)
            elif size and type(counts) is list and sum(counts) == size[0] * size[1]:
                found[row] = Runs.from_lengths(counts, size)
            elif shape != Rle():  # an empty object stands for no mask
                table.reject(row, _UNFILLED)
    masked = np.array([*found, *table.with_string[strings_before:]], np.int64) - first
    objects.mask[masked[: len(found)]] = np.fromiter(found.values(), object, len(found))
    objects.flags[masked] = Flag.MASKED


def check_strings(table: Table, progress: Progress) -> None:
    checked = Runs.checked(table.strings, table.string_sizes, progress)
    table.objects.mask[table.with_string] = np.fromiter(checked, object, len(checked))
    for row in [row for row, runs in zip(table.with_string, checked, strict=True) if not runs]:
        table.reject(row, _UNFILLED)


def measure_unstated(objects: Objects) -> None:
    """Take the boxes and areas that the file leaves out from the masks."""
    boxless, unmeasured = objects.has(Flag.BOX_FROM_MASK), np.isnan(objects.area)
    lacking = (boxless | unmeasured).nonzero()[0]
    for rows in np.array_split(lacking, len(lacking) // _MASKS_AT_ONCE + 1):
        bounds, areas = masks.measure(objects.mask[rows].tolist())
        objects.xywh[rows[boxless[rows]]] = bounds[boxless[rows]]
        objects.area[rows[unmeasured[rows]]] = areas[unmeasured[rows]]


def polygon_parts(segmentation: list[Any]) -> tuple[list[list[float]], list[list[float]]]:
    """The parts that enclose something, and those with under three points."""
    whole, short = [], []
    for part in segmentation:
        if type(part) is not list:  # one polygon, not wrapped in a list
            return polygon_parts([[number for number in segmentation if type(number) is not list]])
        if len(part) >= _SHORTEST_PART:
            whole.append(part[:-1] if len(part) % 2 else part)
        elif part:
            short.append(part)
    return whole, short


@lru_cache(maxsize=256)
def _frame(height_and_width: tuple[int, int]) -> Size | None:
    return plausible_size(*reversed(height_and_width))
