"""Writing edits into YOLO label files and their class list."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.syntax import text_rows
from labelproof.formats.yolo import rows as yolo_rows

if TYPE_CHECKING:
    from labelproof.formats.yolo.source import YoloSource

CAPACITIES = {
    yolo_rows.STANDARD: Capacity("YOLO", masks="one polygon"),
    yolo_rows.SCORE_SECOND: Capacity("YOLO", masks="one polygon"),
    yolo_rows.POSE: Capacity("YOLO pose"),
    yolo_rows.OBB: Capacity("YOLO-OBB", masks="four corners"),
}


def coordinate_texts(rows: list[Row], image_sizes: Ints, format: str) -> Iterator[list[str]]:
    """For each row. Boxes are worked out together, which is many times quicker."""
    plain = [row for row in rows if not row.mask and format != yolo_rows.OBB]
    xywh = np.reshape([row.xywh for row in plain], (-1, 4))
    sizes = image_sizes[[row.image for row in plain]]
    centred = np.hstack([(xywh[:, :2] + xywh[:, 2:] / 2) / sizes, xywh[:, 2:] / sizes])
    read = partial(yolo_rows.pixel_boxes, sizes=sizes)
    box_texts = iter(geometry.shortest(centred, read, geometry.rounded(xywh)))
    for row in rows:
        if row.mask or format == yolo_rows.OBB:
            points = row.mask.outlines()[0] if row.mask else geometry.corner_points(row.xywh)
            yield geometry.fraction_texts(points, image_sizes[row.image])
        else:
            yield next(box_texts)


class YoloWriter:
    """One save: it starts from the files as first read."""

    def __init__(self, source: "YoloSource") -> None:
        self._source = source
        self._numbers = ClassNumbers(source, source.class_list)

    def apply(self, changes: Changes) -> dict[Path, bytes]:
        source = self._source
        written = source.with_lines(
            changes, lambda record: int(source.lines[record, 1]), self._edited, self._new_line
        )
        return self._numbers.changed_files() | written  # so that no saved row ever lacks its class

    def _edited(self, line: str, before: Row, after: Row) -> str:
        layout, fields = self._source.layout, text_rows.fields(line)
        length, coordinates = np.array([len(fields)]), self._coordinates(after)
        first, count = int(layout.first_coordinate(length)[0]), layout.coordinate_count(length)[0]
        new: dict[int, str] = {}
        if (before.score is None) != (after.score is None) or count != len(coordinates):
            whole = self._new_line(after)
            return files.spliced(line, [(fields[0].start(), fields[-1].end(), whole)])
        if after.name != before.name:
            new[0] = str(self._numbers.of(after.name))
        if after.score != before.score:
            new[int(layout.score_column(length)[0])] = repr(after.score)
        if not after.has_shape_of(before):
            new |= dict(enumerate(coordinates, start=first))
        point = "," if any("," in field[0] for field in fields) else "."
        edits = [(*fields[at].span(), text.replace(".", point)) for at, text in new.items()]
        return files.spliced(line, edits)

    def _new_line(self, row: Row) -> str:
        layout, lengths = self._source.layout, self._source.rows.lengths
        fields = [str(self._numbers.of(row.name)), *self._coordinates(row)]
        if layout.format == yolo_rows.POSE and len(lengths):  # keypoints that are not labelled
            fields += ["0"] * int((lengths - layout.is_scored(lengths)).max() - 5)
        if row.score is not None:
            fields.insert(int(layout.score_column(np.array([len(fields) + 1]))[0]), repr(row.score))
        return " ".join(fields)

    def _coordinates(self, row: Row) -> list[str]:
        return next(coordinate_texts([row], self._source.binding.images.sizes, self._source.format))
