"""The numbers in YOLO rows, and what they can mean."""

import numpy as np
from msgspec import Struct

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, ranges
from labelproof.formats.format import UnclearLayout
from labelproof.formats.syntax.text_rows import fields, number

STANDARD, SCORE_SECOND, POSE, OBB = "yolo", "yolo-score-second", "yolo-pose", "yolo-obb"
_SLACK = 0.02  # how far a sound box may stick out of the image


def parse_row(line: str) -> list[float] | None:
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

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Bools) -> "Rows":
        return Rows(self.numbers, self.starts[rows], self.lengths[rows])

    def columns(self, first: int | Ints, count: int) -> Floats:
        return self.numbers[(self.starts + first)[:, None] + np.arange(count)]


class Layout(Struct, frozen=True):
    """Where the score and the coordinates are in a row of a given length."""

    format: str
    keypoint_width: int = 3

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

    def columns(self, length: int) -> tuple[int, int, int]:
        """For one row: its first coordinate, their count, and where a score would be."""
        asked = self.first_coordinate, self.coordinate_count, self.score_column
        first, count, score = (find(np.array([length])).item() for find in asked)
        return first, count, score


def choose_layout(rows: Rows, asked: str | None, keypoint_width: int | None) -> Layout:
    """The reading that was asked for, or else the one that the numbers leave."""
    if asked in (STANDARD, SCORE_SECOND, OBB):
        return Layout(asked)
    usual = int(np.bincount(rows.lengths).argmax()) if len(rows) else 0
    alike = rows[rows.lengths == usual]
    if not (asked or keypoint_width) and _are_rotated_boxes(rows):
        return Layout(OBB)
    if usual > 6 and (asked or len(alike) >= 0.9 * len(rows)):
        fit = {width: _fit_as_pose(alike, width) for width in (3, 2)}
        layout = Layout(POSE, keypoint_width or max(fit, key=fit.__getitem__))
        if asked or keypoint_width or _has_visibility_flags(alike):
            return layout
        if max(fit.values()) >= 0.8:
            reason = f"its rows of {usual} numbers may be polygons, or boxes with keypoints"
            raise UnclearLayout(reason, [STANDARD, POSE])
    return Layout(asked or _place_of_score(rows[rows.lengths == 6]))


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
    reason = "the confidence may be the last of a row's six numbers, or the second"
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
    unlabelled = (points == 0).all(axis=2)
    return float(np.mean(_lie_inside(box) & ((on_box | unlabelled).mean(axis=1) > 0.6)))
