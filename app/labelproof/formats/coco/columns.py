"""Turning COCO annotations into columns, a piece of the file at a time."""

import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any

import numpy as np

from labelproof.data import masks
from labelproof.data.arrays import Floats, Ints
from labelproof.data.masks import Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.formats.coco import schema
from labelproof.formats.coco.schema import Annotation, BoxResult, Rle, wrong_field
from labelproof.formats.sizes import plausible_size
from labelproof.formats.source import Key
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


@dataclass
class Batch:
    """Consecutive records, which are numbered from 0."""

    count: int
    objects: Objects = field(init=False)
    """The valid records. `image` and `label` index `image_ids` and `category_ids`."""
    image_ids: list[Key] = field(init=False)
    category_ids: list[Key] = field(init=False)
    has_fields: bool = True
    """False if no record has more than a box result needs."""
    ids: list[object] = field(default_factory=list)
    """Of all records; empty for box results, which have none."""
    rejected: dict[int, str] = field(default_factory=dict)
    with_short_part: list[int] = field(default_factory=list)
    with_keypoints: list[int] = field(default_factory=list)
    crowd_as_text: list[int] = field(default_factory=list)
    """Where `iscrowd` is "0"."""

    def fill(self, objects: Objects, records: Sequence[Any]) -> None:
        images, categories = Codes(), Codes()
        objects.image = images([record.image_id for record in records])
        objects.label = categories([record.category_id for record in records])
        self.objects, self.image_ids, self.category_ids = objects, images.values, categories.values


def read_all(document: schema.Document, step: str, progress: Progress) -> Batch:
    array = document.records

    def read(number: int) -> Batch:
        return _read(array.piece(number), of_results=not document.annotations)

    if b'"counts"' in array.piece(0):  # only checking run lengths lets other threads work
        return _joined(in_parallel(read, array.piece_numbers, step, progress))
    batches = []
    for number in array.piece_numbers:
        progress(step, number / len(array.piece_numbers))
        batches.append(read(number))
    return _joined(batches)


def _read(array: bytes, of_results: bool) -> Batch:
    if of_results and (results := schema.box_results(array)):
        objects = _of_boxes([record.bbox for record in results])
        objects.score[:] = _floats([record.score for record in results])
        objects.flags[:] = Flag.SCORED
        batch = Batch(len(results), has_fields=type(results[0]) is not BoxResult)
        batch.fill(objects, results)
        return batch

    rejected: dict[int, str] = {}
    decoded = schema.decode(array, Annotation, rejected.__setitem__)
    batch = Batch(len(decoded), ids=[record and record.id for record in decoded], rejected=rejected)
    numbers, records = list(compress(count(), decoded)), list(filter(None, decoded))
    objects = _annotations(
        records,
        reject=lambda row, cause: rejected.setdefault(numbers[row], cause),
        short_part=lambda row: batch.with_short_part.append(numbers[row]),
    )
    batch.crowd_as_text = list(compress(numbers, [r.iscrowd == "0" for r in records]))
    lengths = np.fromiter(map(len, _values(records, "keypoints")), np.int64, len(records))
    batch.with_keypoints = [numbers[row] for row in np.flatnonzero(lengths > len("null"))]
    batch.fill(objects, records)
    if rejected:  # so that ids which only those records have are forgotten
        valid = np.array([number not in rejected for number in numbers], np.bool_)
        batch.fill(objects[valid.nonzero()[0]], list(compress(records, valid)))
    return batch


def _joined(batches: list[Batch]) -> Batch:
    whole = Batch(0, has_fields=any(batch.has_fields for batch in batches))
    images, categories, has_ids = Codes(), Codes(), any(batch.ids for batch in batches)
    for batch in batches:
        batch.objects.image = images(batch.image_ids)[batch.objects.image]
        batch.objects.label = categories(batch.category_ids)[batch.objects.label]
        first, whole.count = whole.count, whole.count + batch.count
        whole.ids += batch.ids or [None] * (batch.count * has_ids)
        whole.rejected |= {first + number: cause for number, cause in batch.rejected.items()}
        whole.with_short_part += [first + number for number in batch.with_short_part]
        whole.with_keypoints += [first + number for number in batch.with_keypoints]
        whole.crowd_as_text += [first + number for number in batch.crowd_as_text]
    whole.objects = Objects.joined(*(batch.objects for batch in batches))
    whole.image_ids, whole.category_ids = images.values, categories.values
    return whole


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


def _annotations(
    records: list[Annotation],
    reject: Callable[[int, str], object],
    short_part: Callable[[int], None],
) -> Objects:
    """Columns, but for `image` and `label`. Rows that were rejected mean nothing."""
    given = [record.bbox or _NO_BOX for record in records]
    for row in np.flatnonzero(np.fromiter(map(len, given), np.int64, len(given)) != 4).tolist():
        reject(row, wrong_field("bbox"))
        given[row] = (0, 0, 0, 0)
    objects = _of_boxes(given)
    shapes = [record.segmentation for record in records]
    found = _polygons(shapes, short_part) | _run_lengths(shapes, reject)
    objects.mask[list(found)] = np.fromiter(found.values(), object, len(found))
    objects.flags[list(found)] = Flag.MASKED

    masked, boxless = objects.has(Flag.MASKED), np.isnan(objects.xywh[:, 0])
    if boxless.any():
        for row in np.flatnonzero(boxless & ~masked).tolist():
            reject(row, "An annotation has neither a box nor a mask")
        objects.xywh[boxless & masked] = masks.bounds_of(objects.mask[boxless & masked].tolist())
        objects.flags[boxless] |= Flag.BOX_FROM_MASK
    area, score = _numbers(records, "area"), _numbers(records, "score")
    unmeasured = np.isnan(area) & masked
    objects.area = np.where(np.isnan(area), objects.area, area)
    objects.area[unmeasured] = [mask.area for mask in objects.mask[unmeasured].tolist()]
    objects.score = np.where(np.isnan(score), 1, score)
    objects.flags[~np.isnan(score)] |= Flag.SCORED
    for name, flag in _SWITCHES.items():
        if on := set(filter(is_on, set(_values(records, name)))):
            objects.flags[[value in on for value in _values(records, name)]] |= flag
    return objects


def _polygons(shapes: list[Any], short_part: Callable[[int], None]) -> dict[int, Polygons]:
    found = {}
    for row, shape in enumerate(shapes):
        if type(shape) is list:
            parts, short = polygon_parts(shape)
            if short:
                short_part(row)
            if parts:
                found[row] = Polygons(parts)
    return found


def _run_lengths(shapes: list[Any], reject: Callable[[int, str], object]) -> dict[int, Runs]:
    rles = {row: shape for row, shape in enumerate(shapes) if type(shape) is Rle}
    size_of = {frame: plausible_size(*frame[::-1]) for frame in {rle.size for rle in rles.values()}}
    sizes = {frame: size for frame, size in size_of.items() if size}
    texts = {row: r.counts for row, r in rles.items() if type(r.counts) is str and r.size in sizes}
    strings = list(map(_run_string, texts.values()))
    checked = Runs.checked(strings, [sizes[rles[row].size] for row in texts])
    found = {row: runs for row, runs in zip(texts, checked, strict=True) if runs}
    for row in rles.keys() - found.keys():
        size, counts = size_of[rles[row].size], rles[row].counts
        if size and type(counts) is list and sum(counts) == size[0] * size[1]:
            found[row] = Runs.from_lengths(counts, size)
        elif rles[row] != Rle():  # an empty object stands for no mask
            reject(row, _UNFILLED)
    return found


def _of_boxes(boxes: Sequence[Sequence[float]]) -> Objects:
    return Objects.of_boxes([], [], _floats(list(chain.from_iterable(boxes))))


def _values(records: Sequence[Any], name: str) -> Iterator[Any]:
    return map(attrgetter(name), records)


def _numbers(records: Sequence[Any], name: str) -> Floats:
    """A numeric field, with NaN where it is absent."""
    return _floats([np.nan if value is None else value for value in _values(records, name)])


def _floats(numbers: list[float]) -> Floats:
    """Quicker than any of NumPy's own conversions."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))


def _run_string(counts: str) -> bytes:
    if counts[:2] == "b'" and counts.endswith("'"):  # str() of the bytes was saved
        counts = counts[2:-1].replace("\\\\", "\\")
    return counts.encode()
