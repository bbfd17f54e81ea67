"""Turning COCO annotations into columns, a piece of the file at a time."""

import struct
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.objects import Flag, Objects
from labelproof.data.progress import Progress
from labelproof.formats.coco import schema, segmentations
from labelproof.formats.coco.schema import Annotation, BoxResult, Rejected, wrong_field
from labelproof.formats.coco.table import Table
from labelproof.formats.syntax.text_rows import is_on

_NO_BOX = (np.nan,) * 4
_BLANK = Annotation(0, 0, bbox=(0,))
"""Stands in for a rejected record. Its box has it rejected again."""
_NULL = len("null")
_PACKED_BOX = np.dtype([("tag", "u1"), ("numbers", [("tag", "u1"), ("value", ">f8")], 4)])
_SWITCHES = {"iscrowd": Flag.CROWD, "difficult": Flag.DIFFICULT, "ignore": Flag.IGNORED}


def read_all(document: schema.Document, step: str, progress: Progress) -> Table:
    table = Table()
    decode = schema.decode_annotations if document.annotations else schema.decode_results
    for records, done in document.records.read(decode):
        are_results = bool(records) and isinstance(records[0], BoxResult)
        (_add_results if are_results else _add_annotations)(table, records, done)
        progress(step, done)
    segmentations.check_strings(table, progress)
    table.drop_rejected()
    segmentations.measure_unstated(table.objects)
    return table


def _add_results(table: Table, results: list[BoxResult], done: float) -> None:
    objects = _of_boxes([record.bbox for record in results])
    objects.score[:] = _floats([record.score for record in results])
    objects.flags[:] = Flag.SCORED
    table.has_fields |= type(results[0]) is not BoxResult
    table.add(objects, results, done)


def _add_annotations(table: Table, decoded: list[Annotation | Rejected], done: float) -> None:
    """A box or area that is left for the mask to give is NaN."""
    first, records = table.count, [r if isinstance(r, Annotation) else _BLANK for r in decoded]
    given = [record.bbox or _NO_BOX for record in records]
    for row in [row for row, box in enumerate(given) if len(box) != 4]:
        record, given[row] = decoded[row], _NO_BOX
        table.reject(first + row, record.cause if type(record) is Rejected else wrong_field("bbox"))
    objects = _of_boxes(given)
    segmentations.read(table, objects, [record.segmentation for record in records])

    masked, boxless = objects.has(Flag.MASKED), np.isnan(objects.xywh[:, 0])
    for row in np.flatnonzero(boxless & ~masked).tolist():
        table.reject(first + row, "An annotation has neither a box nor a mask")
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
        table.crowd_as_text += [n for n, r in enumerate(records, first) if r.iscrowd == "0"]
    table.with_keypoints += [n for n, r in enumerate(records, first) if len(r.keypoints) > _NULL]
    table.ids += [None] * (first - len(table.ids)) + [record.id for record in records]
    table.has_fields = True
    table.add(objects, records, done)


def _of_boxes(boxes: Sequence[Sequence[float]]) -> Objects:
    """MessagePack lays floats out evenly, in half the time that it takes to flatten the boxes."""
    packed = msgspec.msgpack.encode(boxes)
    rows = np.frombuffer(
        packed, _PACKED_BOX, offset=len(packed) - len(boxes) * _PACKED_BOX.itemsize
    )
    return Objects.of_boxes([], [], rows["numbers"]["value"])


def _values(records: Sequence[Any], name: str) -> Iterator[Any]:
    return map(attrgetter(name), records)


def _floats(numbers: list[float]) -> Floats:
    """Quicker than any of NumPy's own conversions."""
    return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
