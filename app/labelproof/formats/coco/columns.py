"""Turning COCO annotations into columns, a piece of the file at a time."""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.formats.coco import schema, segmentations
from labelproof.formats.coco.batches import Batch
from labelproof.formats.coco.schema import Annotation, BoxResult, wrong_field
from labelproof.formats.syntax.text_rows import is_on

_NO_BOX = (np.nan,) * 4
_REJECTED = Annotation(0, 0, bbox=(0, 0, 0, 0))
_SWITCHES = {"iscrowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}


def read_all(document: schema.Document, step: str, progress: Progress) -> Batch:
    array, batches = document.records, []
    for number, piece in enumerate(array.pieces()):
        progress(step, number / array.piece_count)
        results = None if document.annotations else schema.box_results(piece)
        batches.append(_of_results(results) if results else _of_annotations(piece))
    whole = Batch.joined(batches)
    segmentations.check_strings(whole, progress)
    whole.drop_rejected()
    segmentations.measure_unstated(whole.objects)
    return whole


def _of_results(results: list[BoxResult]) -> Batch:
    objects = _of_boxes([record.bbox for record in results])
    objects.score[:] = _floats([record.score for record in results])
    objects.flags[:] = Flag.SCORED
    return Batch(objects, results, has_fields=type(results[0]) is not BoxResult)


def _of_annotations(array: bytes) -> Batch:
    """A box or area that is left for the mask to give is NaN."""
    rejected: dict[int, str] = {}
    records = [r or _REJECTED for r in schema.decode(array, Annotation, rejected.__setitem__)]
    given = [record.bbox or _NO_BOX for record in records]
    for row in [row for row, box in enumerate(given) if len(box) != 4]:
        rejected[row], given[row] = wrong_field("bbox"), _NO_BOX
    batch = Batch(objects := _of_boxes(given), records)
    batch.rejected, batch.ids = rejected, [record.id for record in records]
    batch.with_keypoints = [n for n, r in enumerate(records) if len(r.keypoints) > len("null")]
    segmentations.read(batch, [record.segmentation for record in records])

    masked, boxless = objects.has(Flag.MASKED), np.isnan(objects.xywh[:, 0])
    for row in np.flatnonzero(boxless & ~masked).tolist():
        batch.reject(row, "An annotation has neither a box nor a mask")
    objects.flags[boxless] |= Flag.BOX_FROM_MASK
    area = _floats([np.nan if r.area is None else r.area for r in records])
    objects.area = np.where(np.isnan(area) & ~masked, objects.area, area)
    score = _floats([np.nan if r.score is None else r.score for r in records])
    objects.score = np.where(np.isnan(score), 1, score)
    objects.flags[~np.isnan(score)] |= Flag.SCORED

    in_use = {name: set(_values(records, name)) for name in _SWITCHES}
    for name, flag in _SWITCHES.items():
        if on := set(filter(is_on, in_use[name])):
            objects.flags[[value in on for value in _values(records, name)]] |= flag
    if "0" in in_use["iscrowd"]:
        batch.crowd_as_text = [n for n, record in enumerate(records) if record.iscrowd == "0"]
    return batch


def _of_boxes(boxes: Sequence[Sequence[float]]) -> Objects:
    return Objects.of_boxes([], [], _floats(list(chain.from_iterable(boxes))))


def _values(records: Sequence[Any], name: str) -> Iterator[Any]:
    return map(attrgetter(name), records)


def _floats(numbers: list[float]) -> Floats:
    """Quicker than any of NumPy's own conversions."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
