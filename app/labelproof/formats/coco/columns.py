"""Turning COCO annotations into columns, a batch at a time."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any

import numpy as np

from labelproof.data import masks
from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.formats.coco.schema import Annotation, BoxResult, Rle, wrong_field
from labelproof.formats.sizes import plausible_size
from labelproof.formats.syntax.text_rows import is_on

_NO_BOX = (np.nan,) * 4
_SHORTEST_PART = 6  # three points
_SWITCHES = {"iscrowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}
_UNFILLED = "A run-length mask is malformed, or its runs do not add up to its size"


class Codes:
    """Numbers values in the order in which they first appear."""

    def __init__(self) -> None:
        self._code: dict[Any, int] = defaultdict(count().__next__)

    def __call__(self, values: Iterable[Any]) -> Ints:
        return np.fromiter(map(self._code.__getitem__, values), np.int64)

    @property
    def values(self) -> list[Any]:
        return list(self._code)

    def find(self, value: object) -> list[int]:
        """Its code, if it has appeared."""
        return [self._code[value]] if value in self._code else []

    def narrowed(self, codes: Ints) -> Ints:
        """Forget the values that `codes` lacks, and give it anew."""
        values = self.values
        self._code = defaultdict(count().__next__)
        return self(map(values.__getitem__, codes.tolist()))


class Columns:
    """Collects records. `image` and `label` hold the codes of their ids.

    Rows that were rejected mean nothing.
    """

    def __init__(self) -> None:
        self.image_ids, self.category_ids = Codes(), Codes()
        self.rejected: dict[int, str] = {}
        self.with_short_part: list[int] = []
        self.with_keypoints: list[int] = []
        self.crowd_as_text: list[int] = []
        """Where `iscrowd` is "0"."""
        self._parts = [Objects.of_boxes([], [], [])]
        self._count = 0
        self._unmeasured = [np.empty(0, np.int64)]
        self._unchecked: tuple[list[int], list[bytes], list[Size]] = [], [], []
        self._sizes: dict[tuple[int, int], Size | None] = {}

    def add_results(self, records: Sequence[BoxResult]) -> None:
        part = self._boxes(records, [record.bbox for record in records])
        part.score[:] = _floats([record.score for record in records])
        part.flags[:] = Flag.SCORED
        self._keep(part)

    def add_annotations(self, records: Sequence[Annotation]) -> None:
        given = [record.bbox or _NO_BOX for record in records]
        if set(map(len, given)) - {4}:
            for place in [at for at, box in enumerate(given) if len(box) != 4]:
                self._reject(place, wrong_field("bbox"))
                given[place] = (0, 0, 0, 0)
        part = self._boxes(records, given)
        self._read_masks(part, [record.segmentation for record in records])
        area, score = _numbers(records, "area"), _numbers(records, "score")
        self._unmeasured.append(np.isnan(area).nonzero()[0] + self._count)
        part.area = np.where(np.isnan(area), part.area, area)
        part.score = np.where(np.isnan(score), 1, score)
        part.flags[~np.isnan(score)] |= Flag.SCORED
        for field, flag in _SWITCHES.items():
            spellings = set(_values(records, field))
            if on := set(filter(is_on, spellings)):
                part.flags[[value in on for value in _values(records, field)]] |= flag
            if field == "iscrowd" and "0" in spellings:
                self.crowd_as_text += self._rows(record.iscrowd == "0" for record in records)
        if any(keypoints := [record.keypoints for record in records]):
            self.with_keypoints += self._rows(len(text) > len("null") for text in keypoints)
        self._keep(part)

    def finish(self, progress: Progress) -> Objects:
        objects = Objects.joined(*self._parts)
        self._parts.clear()
        rows, strings, sizes = self._unchecked
        for row, runs in zip(rows, Runs.checked(strings, sizes, progress), strict=True):
            objects.mask[row] = runs
            if runs is None:
                self.rejected.setdefault(row, _UNFILLED)
        objects.flags[[row for row in rows if row not in self.rejected]] |= Flag.MASKED

        masked, boxless = objects.has(Flag.MASKED), np.isnan(objects.xywh[:, 0])
        for row in np.flatnonzero(boxless & ~masked).tolist():
            self.rejected.setdefault(row, "An annotation has neither a box nor a mask")
        objects.flags[boxless] |= Flag.BOX_FROM_MASK
        objects.xywh[boxless & masked] = masks.bounds_of(objects.mask[boxless & masked].tolist())
        unmeasured = np.concatenate(self._unmeasured)
        unmeasured = unmeasured[masked[unmeasured]]
        objects.area[unmeasured] = [mask.area for mask in objects.mask[unmeasured]]
        return objects

    def _boxes(self, records: Sequence[Any], boxes: Sequence[Sequence[float]]) -> Objects:
        return Objects.of_boxes(
            self.image_ids([record.image_id for record in records]),
            self.category_ids([record.category_id for record in records]),
            _floats(list(chain.from_iterable(boxes))),
        )

    def _read_masks(self, part: Objects, shapes: list[Any]) -> None:
        rows, strings, sizes = self._unchecked
        masked = []
        for place, shape in compress(enumerate(shapes), shapes):
            if type(shape) is not Rle:
                parts, short = polygon_parts(shape)
                if short:
                    self.with_short_part.append(self._count + place)
                if parts:
                    part.mask[place] = Polygons(parts)
                    masked.append(place)
                continue
            if shape.size not in self._sizes:
                self._sizes[shape.size] = plausible_size(*shape.size[::-1])
            size, counts = self._sizes[shape.size], shape.counts
            if size and type(counts) is str:
                rows.append(self._count + place)
                strings.append(_run_string(counts))
                sizes.append(size)
            elif size and type(counts) is list and sum(counts) == size[0] * size[1]:
                part.mask[place] = Runs.from_lengths(counts, size)
                masked.append(place)
            elif shape != Rle():  # an empty object stands for no mask
                self._reject(place, _UNFILLED)
        part.flags[masked] = Flag.MASKED

    def _keep(self, part: Objects) -> None:
        self._parts.append(part)
        self._count += len(part)

    def _reject(self, place: int, cause: str) -> None:
        self.rejected.setdefault(self._count + place, cause)

    def _rows(self, chosen: Iterable[bool]) -> Iterator[int]:
        return compress(count(self._count), chosen)


def polygon_parts(segmentation: list[Any]) -> tuple[list[list[float]], list[list[float]]]:
    """The parts that enclose something, and those with under three points."""
    if set(map(type, segmentation)) - {list}:  # one polygon, not wrapped in a list
        segmentation = [[number for number in segmentation if type(number) is not list]]
    whole, short = [], []
    for part in segmentation:
        if len(part) >= _SHORTEST_PART:
            whole.append(part[:-1] if len(part) % 2 else part)
        elif part:
            short.append(part)
    return whole, short


def _values(records: Sequence[Any], field: str) -> Iterator[Any]:
    return map(attrgetter(field), records)


def _numbers(records: Sequence[Any], field: str) -> Floats:
    """A numeric field, with NaN where it is absent."""
    return _floats([np.nan if value is None else value for value in _values(records, field)])


def _floats(numbers: list[float]) -> Floats:
    """Quicker than any of NumPy's own conversions."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))


def _run_string(counts: str) -> bytes:
    if counts[:2] == "b'" and counts.endswith("'"):  # str() of the bytes was saved
        counts = counts[2:-1].replace("\\\\", "\\")
    return counts.encode()
