"""Objects as YOLO rows, and writing edits into such rows."""

from collections.abc import Iterator
from functools import cache
from itertools import compress, islice
from operator import not_

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.words import tr
from labelproof.formats import files, geometry
from labelproof.formats.capacity import Capacity
from labelproof.formats.changes import Changes, Row
from labelproof.formats.class_numbers import ClassNumbers
from labelproof.formats.syntax import text_rows
from labelproof.formats.syntax.coordinate_text import fraction_lines, shortest
from labelproof.formats.yolo import rows as yolo_rows
from labelproof.formats.yolo.rows import RowLayout

_ROWS_AT_ONCE = 1024
_TOLERANCE = 0.01  # how far Ultralytics lets a number lie outside 0 to 1
_UNLABELLED = {2: ["-0.001", "-0.001"], 3: ["0", "0", "0"]}
"""By the width of a point. Without a visibility, Ultralytics goes by the sign."""
_PLAIN = Capacity("YOLO", masks="one polygon")
CAPACITIES = {
    yolo_rows.STANDARD: _PLAIN,
    yolo_rows.SCORE_SECOND: _PLAIN,
    yolo_rows.TRACKS: _PLAIN,
    yolo_rows.POSE: Capacity("YOLO pose", keypoints=True),
    yolo_rows.OBB: Capacity("YOLO-OBB", masks="four corners", corners=True),
}


def centred_fractions(xywh: Floats, sizes: Ints) -> Floats:
    return np.hstack([(xywh[:, :2] + xywh[:, 2:] / 2) / sizes, xywh[:, 2:] / sizes])


def out_of_range(fractions: Floats) -> Bools:
    """Along the last axis, whether any is one for which Ultralytics drops the whole image."""
    return np.asarray((abs(fractions - 0.5) > 0.5 + _TOLERANCE).any(axis=-1))


def outline(row: Row) -> Floats:
    if row.mask:
        return row.mask.outlines()[0]
    return np.array(row.corners) if row.corners else geometry.corner_points(row.xywh)


def shape_lines(rows: list[Row], sizes: Ints, layout: RowLayout, outlines: bool) -> Iterator[str]:
    """The coordinates and keypoints of each row. With `outlines`, boxes become polygons too.

    They are worked out together, which is many times quicker.
    """
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows[start : start + _ROWS_AT_ONCE]
        is_outline = [outlines or bool(row.mask or row.corners) for row in part]
        boxes = _box_lines(list(compress(part, map(not_, is_outline))), sizes)
        rings = _outline_lines(list(compress(part, is_outline)), sizes)
        lines = (next(rings if each else boxes) for each in is_outline)
        if layout.keypoint_count:
            yield from map("{} {}".format, lines, _keypoint_lines(part, sizes, layout))
        else:
            yield from lines


def _box_lines(rows: list[Row], image_sizes: Ints) -> Iterator[str]:
    def read(fractions: Floats) -> Floats:
        return yolo_rows.pixel_boxes(fractions.reshape(-1, 4), sizes).ravel()

    xywh, sizes = np.array([row.xywh for row in rows]), image_sizes[[row.image for row in rows]]
    centred = centred_fractions(xywh, sizes)
    yield from shortest(
        centred.ravel(), np.full(len(rows), 4), read, geometry.rounded(xywh).ravel()
    )


def _outline_lines(rows: list[Row], image_sizes: Ints) -> Iterator[str]:
    rings = list(map(outline, rows))
    counts, sizes = np.array(list(map(len, rings))), image_sizes[[row.image for row in rows]]
    yield from fraction_lines(np.concatenate(rings), counts, sizes)


def _keypoint_lines(rows: list[Row], image_sizes: Ints, layout: RowLayout) -> Iterator[str]:
    width, count = layout.keypoint_width, layout.keypoint_count
    poses = np.zeros((len(rows), count, 3))
    for own, row in zip(poses, rows, strict=True):
        own[: len(row.keypoints or ())] = (row.keypoints or [[0, 0, 0]])[:count]
    sizes = image_sizes[[row.image for row in rows]].repeat(count, axis=0)
    points = poses.reshape(-1, 3)
    places = fraction_lines(points[:, :2], np.ones(len(points), np.int64), sizes)
    is_given = np.asarray(points.any(axis=1) if width == 3 else points[:, 2] > 0)
    unlabelled = " ".join(_UNLABELLED[width])
    texts = (
        (place if width == 2 else f"{place} {flag:.15g}") if given else unlabelled
        for place, flag, given in zip(places, points[:, 2].tolist(), is_given.tolist(), strict=True)
    )
    return (" ".join(islice(texts, count)) for _ in rows)


class RowWriter:
    """One save's rows, as lines of text."""

    def __init__(
        self, changes: Changes, layout: RowLayout, sizes: Ints, numbers: ClassNumbers
    ) -> None:
        self._layout, self._numbers, self._columns = layout, numbers, cache(layout.columns)
        rows = changes.written
        lines = shape_lines(rows, sizes, layout, layout.format == yolo_rows.OBB)
        tracked = files.tracked(rows, tr("Working out coordinates"), changes.progress)
        self._shapes = {row.id: line for row, line in zip(tracked, lines, strict=True)}

    def edited(self, line: str, before: Row, after: Row) -> str:
        """It starts from the row as it was before any earlier run's save, if that is known."""
        if after.former and after.former.record:
            text = after.former.record + line[len(line.rstrip("\r\n")) :]
            return self._changed(text, after.former, after)
        return self._changed(line, before, after)

    def new(self, row: Row) -> str:
        if row.former and row.former.record:
            return self._changed(row.former.record, row.former, row)
        return self._whole(row)

    def _changed(self, line: str, before: Row, after: Row) -> str:
        """Only the numbers that differ are rewritten."""
        fields, shape = text_rows.fields(line), self._shapes[after.id].split()
        length = len(fields) - (before.track is not None)
        first, count, score = self._columns(length)
        width, old, points = self._layout.keypoint_width, before.keypoints, after.keypoints
        is_reshaped = not after.has_shape_of(before) or old != points
        if _form(before) != _form(after) or (
            is_reshaped and count + width * len(old or ()) != len(shape)
        ):
            return files.spliced(line, [(fields[0].start(), fields[-1].end(), self._whole(after))])
        new: dict[int, str] = {}
        if (number := self._numbers.of(after.name)) != text_rows.number(fields[0][0]):
            new[0] = str(number)
        if after.score != before.score:
            new[score] = repr(after.score)
        if after.track != before.track:
            new[length] = str(after.track)
        if not after.has_shape_of(before):
            new |= dict(enumerate(shape[:count], start=first))
        for at, (was, point) in enumerate(zip(old or (), points or (), strict=True)):
            if point != was:
                start = count + at * width
                new |= dict(enumerate(shape[start : start + width], start=first + start))
        comma = "," if any("," in field[0] for field in fields) else "."
        edits = [(*fields[at].span(), text.replace(".", comma)) for at, text in new.items()]
        return files.spliced(line, edits)

    def _whole(self, row: Row) -> str:
        fields = [str(self._numbers.of(row.name)), *self._shapes[row.id].split()]
        if row.score is not None:
            fields.insert(self._columns(len(fields) + 1)[2], repr(row.score))
        return " ".join(fields if row.track is None else [*fields, str(row.track)])


def _form(row: Row) -> tuple[bool, bool, int]:
    return row.score is None, row.track is None, len(row.keypoints or ())
