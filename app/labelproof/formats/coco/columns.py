"""Turning COCO annotations into columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from operator import attrgetter
from typing import Any

import numpy as np

from labelproof.data import rle
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.formats.coco.schema import Annotation, BoxResult, Rle, wrong_field
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import Key
from labelproof.formats.syntax.text_rows import is_on

_NO_BOX = (np.nan,) * 4
_SHORTEST_PART = 6  # three points


def values(records: Sequence[Any], field: str) -> Iterator[Any]:
    return map(attrgetter(field), records)


def numbers(records: Sequence[Any], field: str) -> Floats:
    """A numeric field, with NaN where it is absent."""
    return np.fromiter(values(records, field), np.float64, len(records))


def factorised(records: Sequence[Any], field: str) -> tuple[list[Any], Ints]:
    """A field's distinct values, and the position among them of each record's."""
    position: dict[Key, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(position.__getitem__, values(records, field)), np.int64, len(records))
    return list(position), codes


def switches(records: Sequence[Annotation], field: str) -> Bools:
    """A field that is on or off, however it is spelled."""
    spellings, codes = factorised(records, field)
    on = list(map(is_on, spellings))
    return np.array(on, np.bool_)[codes]


def polygon_parts(segmentation: list[Any]) -> tuple[list[list[float]], list[list[float]]]:
    """The parts that enclose something, and those with under three points."""
    if not all(type(part) is list for part in segmentation):  # one polygon, not wrapped in a list
        segmentation = [[number for number in segmentation if type(number) is not list]]
    whole = [p[:-1] if len(p) % 2 else p for p in segmentation if len(p) >= _SHORTEST_PART]
    return whole, [part for part in segmentation if 0 < len(part) < _SHORTEST_PART]


def box_results(records: list[BoxResult]) -> Objects:
    """Columns, but for `image` and `label`."""
    objects = _of_boxes(values(records, "bbox"), len(records))
    objects.score = numbers(records, "score")
    objects.flags[:] = Flag.SCORED
    return objects


def annotations(
    records: list[Annotation], reject: Callable[[int, str], None], short_part: Callable[[int], None]
) -> Objects:
    """Columns, but for `image` and `label`. Rows that were rejected mean nothing."""
    given = [box or _NO_BOX for box in values(records, "bbox")]
    for row in np.flatnonzero(np.fromiter(map(len, given), np.int64) != 4).tolist():
        reject(row, wrong_field("bbox"))
        given[row] = (0, 0, 0, 0)
    objects = _of_boxes(iter(given), len(records))
    for row, mask in _masks(records, reject, short_part):
        objects.mask[row] = mask
        objects.flags[row] = Flag.MASKED

    masked, boxless = objects.has(Flag.MASKED), np.isnan(objects.xywh[:, 0])
    for row in np.flatnonzero(boxless & ~masked).tolist():
        reject(row, "An annotation has neither a box nor a mask")
    for row in np.flatnonzero(boxless & masked).tolist():
        objects.xywh[row] = objects.mask[row].bounds()
    area, score = numbers(records, "area"), numbers(records, "score")
    unmeasured = np.isnan(area) & masked
    area[unmeasured] = [mask.area for mask in objects.mask[unmeasured]]
    objects.area = np.where(np.isnan(area), objects.area, area)
    objects.score = np.nan_to_num(score, nan=1)
    objects.set_flag(Flag.SCORED, ~np.isnan(score))
    objects.set_flag(Flag.BOX_FROM_MASK, boxless)
    objects.set_flag(Flag.CROWD, switches(records, "iscrowd"))
    objects.set_flag(Flag.DIFFICULT, switches(records, "difficult"))
    objects.set_flag(Flag.IGNORED, switches(records, "ignore"))
    return objects


def _of_boxes(boxes: Iterator[Sequence[float]], length: int) -> Objects:
    xywh = np.fromiter(chain.from_iterable(boxes), np.float64, 4 * length)
    return Objects.of_boxes([], [], xywh)


def _masks(
    records: list[Annotation], reject: Callable[[int, str], None], short_part: Callable[[int], None]
) -> Iterator[tuple[int, Mask]]:
    unfilled = "A run-length mask is malformed, or its runs do not add up to its size"
    packed = []
    for row, shape in enumerate(values(records, "segmentation")):
        if isinstance(shape, Rle):
            if shape == Rle():  # an empty object stands for no mask
                continue
            size = plausible_size(shape.size[1], shape.size[0])
            if size and isinstance(shape.counts, str):
                packed.append((row, _run_string(shape.counts), size))
            elif size and isinstance(shape.counts, list) and sum(shape.counts) == size[0] * size[1]:
                yield row, Runs.from_lengths(shape.counts, size)
            else:
                reject(row, unfilled)
        elif shape:
            parts, short = polygon_parts(shape)
            if short:
                short_part(row)
            if parts:
                yield row, Polygons(parts)
    frames = np.array([width * height for _, _, (width, height) in packed], np.int64)
    areas = rle.count_pixels([counts for _, counts, _ in packed], frames).tolist()
    for (row, counts, size), area in zip(packed, areas, strict=True):
        if area < 0:
            reject(row, unfilled)
        else:
            yield row, Runs(counts, size, area)


def _run_string(counts: str) -> bytes:
    if counts.startswith("b'") and counts.endswith("'"):  # str() of the bytes was saved
        counts = counts[2:-1].replace("\\\\", "\\")
    return counts.encode()
