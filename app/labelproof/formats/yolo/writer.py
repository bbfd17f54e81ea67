"""Writing edits into YOLO label files and their class list."""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import compress
from operator import not_
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.syntax import text_rows
from labelproof.formats.syntax.coordinate_text import (
    fraction_lines,
    shortest,
)
from labelproof.formats.yolo import rows as yolo_rows

if TYPE_CHECKING:
    from labelproof.formats.yolo.source import YoloSource

_ROWS_AT_ONCE = 1024
CAPACITIES = {
    yolo_rows.STANDARD: Capacity("YOLO", masks="one polygon"),
    yolo_rows.SCORE_SECOND: Capacity("YOLO", masks="one polygon"),
    yolo_rows.POSE: Capacity("YOLO pose"),
    yolo_rows.OBB: Capacity("YOLO-OBB", masks="four corners"),
}


def coordinate_lines(rows: list[Row], image_sizes: Ints, format: str) -> Iterator[str]:
    """For each row. They are worked out together, which is many times quicker."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        is_outline = [bool(row.mask) or format == yolo_rows.OBB for row in part]
        boxes = _box_lines(list(compress(part, map(not_, is_outline))), image_sizes)
        outlines = _outline_lines(list(compress(part, is_outline)), image_sizes)
        yield from (next(outlines if each else boxes) for each in is_outline)


def _box_lines(rows: list[Row], image_sizes: Ints) -> Iterator[str]:
    def read(fractions: Floats) -> Floats:
        return yolo_rows.pixel_boxes(fractions.reshape(-1, 4), sizes).ravel()

    xywh, sizes = np.array([row.xywh for row in rows]), image_sizes[[row.image for row in rows]]
    centred = np.hstack([(xywh[:, :2] + xywh[:, 2:] / 2) / sizes, xywh[:, 2:] / sizes])
    yield from shortest(
        centred.ravel(), np.full(len(rows), 4), read, geometry.rounded(xywh).ravel()
    )


def _outline_lines(rows: list[Row], image_sizes: Ints) -> Iterator[str]:
    rings = [r.mask.outlines()[0] if r.mask else geometry.corner_points(r.xywh) for r in rows]
    counts, sizes = np.array(list(map(len, rings))), image_sizes[[row.image for row in rows]]
    yield from fraction_lines(np.concatenate(rings), counts, sizes)


class YoloWriter:
    """One save: it starts from the files as first read."""

    def __init__(self, source: "YoloSource", changes: Changes) -> None:
        self._source, self._changes = source, changes
        self._numbers = ClassNumbers(source, source.class_list)
        self._columns = cache(source.layout.columns)
        rows = changes.written
        lines = coordinate_lines(rows, source.binding.images.sizes, source.format)
        tracked = files.tracked(rows, "Working out coordinates", changes.progress)
        self._coordinates = {row.id: line for row, line in zip(tracked, lines, strict=True)}

    def result(self) -> dict[Path, bytes]:
        line_of = self._source.lines[:, 1].item
        written = self._source.with_lines(self._changes, line_of, self._edited, self._new_line)
        return self._numbers.changed_files() | written  # so that no saved row ever lacks its class

    def _edited(self, line: str, before: Row, after: Row) -> str:
        fields, coordinates = text_rows.fields(line), self._coordinates[after.id].split()
        first, count, score = self._columns(len(fields))
        if (before.score is None) != (after.score is None) or count != len(coordinates):
            whole = self._new_line(after)
            return files.spliced(line, [(fields[0].start(), fields[-1].end(), whole)])
        new: dict[int, str] = {}
        if after.name != before.name:
            new[0] = str(self._numbers.of(after.name))
        if after.score != before.score:
            new[score] = repr(after.score)
        if not after.has_shape_of(before):
            new |= dict(enumerate(coordinates, start=first))
        point = "," if any("," in field[0] for field in fields) else "."
        edits = [(*fields[at].span(), text.replace(".", point)) for at, text in new.items()]
        return files.spliced(line, edits)

    def _new_line(self, row: Row) -> str:
        fields = [str(self._numbers.of(row.name)), *self._coordinates[row.id].split()]
        fields += self._unlabelled_keypoints
        if row.score is not None:
            fields.insert(self._columns(len(fields) + 1)[2], repr(row.score))
        return " ".join(fields)

    @cached_property
    def _unlabelled_keypoints(self) -> list[str]:
        layout, lengths = self._source.layout, self._source.rows.lengths
        longest = int((lengths - layout.is_scored(lengths)).max(initial=5))
        return ["0"] * (longest - 5) if layout.format == yolo_rows.POSE else []
