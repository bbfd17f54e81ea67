"""The numbers in YOLO rows, and what they can mean."""

from array import array
from contextlib import suppress

import msgspec
import numpy as np
from msgspec import Struct
from numpy.lib.stride_tricks import sliding_window_view

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, distinct, ranges
from labelproof.data.words import tr
from labelproof.formats.format import UnclearLayout
from labelproof.formats.syntax.text_rows import fields, number

STANDARD, SCORE_SECOND, POSE, OBB = "yolo", "yolo-score-second", "yolo-pose", "yolo-obb"
TRACKS = "yolo-tracks"
_SLACK = 0.02  # how far a sound box may stick out of the image
_HIGHEST_FIRST_TRACK = 5  # trackers count from 1, and may drop their first few tracks
_decode = msgspec.json.Decoder(list[list[float]]).decode


def parse_lines(lines: list[str]) -> list[list[float]] | list[list[float] | None]:
    """The numbers of each line. Tidy ones are read as JSON, in a third of the time."""
    text = "\n".join(map(str.strip, lines))
    if lines and "," not in text and "[" not in text:
        with suppress(ValueError):
            return _decode("[[" + text.replace(" ", ",").replace("\n", "],[") + "]]")
    return list(map(_parse_row, lines))


def _parse_row(line: str) -> list[float] | None:
    """None unless every field is a number."""
    try:
        return list(map(float, line.split()))
    except ValueError:
        try:
            return [float(field[0].replace(",", ".")) for field in fields(line)]
        except ValueError:
            return None


def look_like_pixels(words: list[str]) -> bool:
    """For a row of numbers, of which the second may be a confidence."""
    return max(map(number, words[2:5])) > 2


def pixel_boxes(centred: Floats, sizes: Ints) -> Floats:
    """Stored boxes for normalised centres and sizes."""
    centre, half = centred[..., :2], centred[..., 2:] / 2
    corners = [(centre - half) * sizes, (centre + half) * sizes]
    return boxes.from_corners(np.concatenate(corners, axis=-1))


class Rows(Struct, frozen=True):
    """Rows of numbers, end to end."""

    numbers: Floats
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, numbers: "array[float]", lengths: Ints) -> "Rows":
        return cls(np.frombuffer(numbers), np.cumsum(lengths) - lengths, lengths)

    @property
    def last(self) -> Floats:
        return self.numbers[self.starts + self.lengths - 1]

    @property
    def usual_length(self) -> int:
        return int(np.bincount(self.lengths).argmax()) if len(self) else 0

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Bools) -> "Rows":
        return Rows(self.numbers, self.starts[rows], self.lengths[rows])

    def columns(self, first: int | Ints, count: int) -> Floats:
        if not len(self):
            return np.empty((0, count))
        return np.asarray(sliding_window_view(self.numbers, count)[self.starts + first])


class RowLayout(Struct, frozen=True):
    """Where the score and the coordinates are in a row of a given length, without its track id."""

    format: str
    keypoint_width: int = 3
    keypoint_count: int = 0
    """Of a whole pose."""

    def is_scored(self, lengths: Ints) -> Bools:
        period = self.keypoint_width if self.format == POSE else 2
        return np.equal((lengths - 5) % period, 1)

    def score_column(self, lengths: Ints) -> Ints:
        return np.ones_like(lengths) if self.format == SCORE_SECOND else lengths - 1

    def first_coordinate(self, lengths: Ints) -> Ints:
        return 1 + (self.is_scored(lengths) & (self.format == SCORE_SECOND)).astype(np.int64)

    def coordinate_count(self, lengths: Ints) -> Ints:
        """Four for a box; more for a polygon."""
        if self.format == POSE:
            return np.full_like(lengths, 4)
        return lengths - 1 - self.is_scored(lengths)

    def coordinates(self, rows: Rows) -> tuple[Floats, Ints]:
        """Those of all rows, end to end, and how many each has."""
        first, counts = self.first_coordinate(rows.lengths), self.coordinate_count(rows.lengths)
        return rows.numbers[ranges(rows.starts + first, counts)], counts

    def keypoints(self, rows: Rows) -> tuple[Floats, Ints]:
        """Those of all rows, end to end, and how many each has."""
        counts = (rows.lengths - 5) // self.keypoint_width
        if len(rows) and counts.min() == counts.max():
            numbers = rows.columns(5, int(counts[0]) * self.keypoint_width)
        else:
            numbers = rows.numbers[ranges(rows.starts + 5, counts * self.keypoint_width)]
        return numbers.reshape(-1, self.keypoint_width), counts

    def columns(self, length: int) -> tuple[int, int, int]:
        """For one row: its first coordinate, their count, and where a score would be."""
        asked = self.first_coordinate, self.coordinate_count, self.score_column
        first, count, score = (find(np.array([length])).item() for find in asked)
        return first, count, score


class Expected(Struct, frozen=True):
    """What the set's own settings, or else the ground truth, say of its shapes."""

    format: str | None = None
    keypoint_count: int = 0
    keypoint_width: int = 3


def with_track_ids(rows: Rows, images: Ints, asked: str | None) -> Bools:
    """Which rows end with one. They are whole numbers from 1, where all else is a fraction."""
    last = rows.last
    ends_so: Bools = (rows.lengths > 5) & (last >= 1) & (last == np.floor(last))
    if asked == TRACKS:
        return ends_so
    alike, none = rows[rows.lengths == rows.usual_length], np.zeros(len(rows), bool)
    if 2 * ends_so.sum() <= len(rows):
        return none
    if last.max() <= 2 and (rows.usual_length - 5) % 3 == 0 and _has_visibility_flags(alike):
        return none
    if last.max() == 1:  # a confidence or a coordinate, unless every row would be a triangle
        return ends_so if ends_so.all() and (rows.lengths == 7).all() else none
    ids = last[ends_so].clip(max=2**31).astype(np.int64)
    if rows.usual_length == 6 and ids.max() <= 100:  # these may be percentages
        if len(distinct(images[ends_so] << 8 | ids)) < len(ids):
            return none
        if ids.min() > _HIGHEST_FIRST_TRACK:
            if asked:
                return none
            reason = tr("the last number of a row may be a confidence in percent, or a track id")
            raise UnclearLayout(reason, [STANDARD, TRACKS])
    return ends_so


def choose_layout(rows: Rows, asked: str | None, expected: Expected) -> RowLayout:
    """The reading that was asked for, or else the one that is expected or the numbers leave."""
    if asked in (STANDARD, SCORE_SECOND, OBB, TRACKS):
        return RowLayout(asked)
    usual, count = rows.usual_length, expected.keypoint_count
    alike = rows[rows.lengths == usual]
    beyond_box = rows[rows.lengths > 6].usual_length - 5
    for width in (expected.keypoint_width, 3, 2) if count else ():
        if beyond_box - count * width in (0, 1) or not len(rows):
            return RowLayout(POSE, width, count)
    may_turn = expected.format == OBB and np.isin(rows.lengths, (9, 10)).all()
    if not asked and (may_turn or _are_rotated_boxes(rows)):
        return RowLayout(OBB)
    if usual > 6 and (asked or len(alike) >= 0.9 * len(rows)):
        fit = {width: _fit_as_pose(alike, width) for width in (3, 2)}
        has_flags = _has_visibility_flags(alike)
        width = 3 if has_flags else max(fit, key=fit.__getitem__)
        if asked or has_flags or (fit[width] >= 0.8 and expected.format == POSE):
            return RowLayout(POSE, width, (usual - 5) // width)
        if fit[width] >= 0.8 and expected.format != STANDARD:
            reason = tr(
                "its rows of {count} numbers may be polygons, or boxes with keypoints", count=usual
            )
            raise UnclearLayout(reason, [STANDARD, POSE])
    return RowLayout(asked or _place_of_score(rows[rows.lengths == 6]))


def _are_rotated_boxes(rows: Rows) -> bool:
    """Scaling the axes leaves a rectangle a parallelogram, whose diagonals halve each other."""
    if not len(rows) or not np.isin(rows.lengths, (9, 10)).all():
        return False
    a, b, c, d = np.hsplit(rows.columns(1, 8), 4)
    skew, extent = abs(a + c - b - d).max(axis=1), abs(np.hstack([a - c, b - d])).max(axis=1)
    return bool(np.median(skew <= extent / 5) == 1)


def _place_of_score(rows: Rows) -> str:
    """Read the wrong way, sizes become centres, and boxes stick out of the image."""
    if not len(rows):
        return STANDARD
    last = np.count_nonzero(~_lie_inside(rows.columns(1, 4)))
    second = np.count_nonzero(
        ~_lie_inside(rows.columns(2, 4)) | ~_are_fractions(rows.columns(1, 1))
    )
    if second > 3 * last:
        return STANDARD
    if last >= max(5, len(rows) / 5) and last > 10 * second:  # the rarer form needs more evidence
        return SCORE_SECOND
    reason = tr("the confidence may be the last of a row's six numbers, or the second")
    raise UnclearLayout(reason, [STANDARD, SCORE_SECOND])


def _are_fractions(values: Floats) -> Bools:
    return np.asarray(((values >= -_SLACK) & (values <= 1 + _SLACK)).all(axis=1))


def _lie_inside(centred: Floats) -> Bools:
    centre, half = centred[:, :2], centred[:, 2:] / 2
    return _are_fractions(np.hstack([centre - half, centre + half]))


def _keypoints(rows: Rows, width: int) -> Floats:
    count, spare = divmod(int(rows.lengths[0]) - 5, width)
    count *= spare <= 1  # only a confidence may follow
    return rows.columns(5, count * width).reshape(len(rows), count, width)


def _has_visibility_flags(rows: Rows) -> bool:
    flags = _keypoints(rows, 3)[..., 2]
    return bool(np.isin(flags, (0, 1, 2)).all() and (flags == 2).any())


def _fit_as_pose(rows: Rows, width: int) -> float:
    """The share of rows that read as a sound box with most of its keypoints on it."""
    box, points = rows.columns(1, 4), _keypoints(rows, width)[..., :2]
    if not points.size:
        return 0
    on_box = (abs(points - box[:, None, :2]) <= box[:, None, 2:] * 0.6).all(axis=2)
    unlabelled = (points <= 0).all(axis=2)
    return float(np.mean(_lie_inside(box) & ((on_box | unlabelled).mean(axis=1) > 0.6)))
