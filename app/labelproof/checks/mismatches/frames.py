"""The frames that coordinates may refer to, and moving objects from a frame into their image.

Arrays here have the objects on their last axis: sizes are (axis, object), and points are
(point, axis, object). A box is its two corners.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes, masks
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.columns import CORNERS
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_later
from labelproof.formats.photos import TURNS


def corners_of(xywh: Floats) -> Floats:
    start, size = xywh.T.reshape(2, 2, -1)
    return np.array([start, start + size])


def stored(corners: Floats) -> Floats:
    """The inverse of `corners_of`."""
    return boxes.from_corners(corners.reshape(4, -1).T)


def sizes_of(objects: Objects, images: Images) -> Floats:
    """The size of each object's image."""
    return np.ascontiguousarray(images.sizes[objects.image].T, np.float64)


def size_name(size: Floats | Ints) -> str:
    return "{:.0f}×{:.0f}".format(*size)


def both(names: list[str]) -> str:
    """Up to two causes as one phrase."""
    if len(names) < 2:
        return "".join(names)
    return tr("{first} and {second}", first=names[0], second=names[1])


def paired_iou(first: Floats, second: Floats) -> Floats:
    """The IoU of each box with the box in the same place of `second`."""
    sides = np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])
    shared, one, other = (
        np.maximum(size, 0).prod(axis=0)
        for size in (sides, first[1] - first[0], second[1] - second[0])
    )
    return np.asarray(shared / np.maximum(one + other - shared, 1e-12))


class Frame(NamedTuple):
    """A point of the image has its axes exchanged if `turned`, is scaled, and is shifted."""

    scale: Floats
    shift: Floats
    size: Floats
    turned: Bools

    def from_image(self, corners: Floats) -> Floats:
        return self._in_order(self._turn(corners) * self.scale + self.shift)

    def to_image(self, corners: Floats) -> Floats:
        return self.points_to_image(self._in_order(corners))

    def points_to_image(self, points: Floats) -> Floats:
        return self._turn((points - self.shift) / self.scale)

    def motion(self, points: Floats) -> Floats:
        """`points_to_image`, for points as open columns hold them."""
        return self.points_to_image(points.transpose(1, 2, 0)).transpose(2, 0, 1)

    def then(self, other: "Frame") -> "Frame":
        """`other`, made from this frame in place of the image."""
        scale, shift = other._turn(self.scale), other._turn(self.shift)
        turned = self.turned ^ other.turned
        return Frame(scale * other.scale, shift * other.scale + other.shift, other.size, turned)

    def of_row(self, row: int) -> "Frame":
        one = slice(row, row + 1)
        return Frame(self.scale[:, one], self.shift[:, one], self.size[:, one], self.turned[one])

    def _turn(self, points: Floats) -> Floats:
        return np.where(self.turned, points[..., ::-1, :], points) if self.turned.any() else points

    def _in_order(self, corners: Floats) -> Floats:
        mirrored = self.scale < 0
        return np.where(mirrored, corners[::-1], corners) if mirrored.any() else corners


Framing = Callable[[Floats, Floats], Frame]
"""A way to put images into frames, given the sizes of both."""


def moved(
    image: Floats, scale: Floats | float = 1, shift: Floats | float = 0, size: Floats | None = None
) -> Frame:
    """The image scaled and shifted, in a frame of `size` or else of its scaled size."""
    zeros = np.zeros(image.shape)
    size = image * scale if size is None else size + zeros
    return Frame(scale + zeros, shift + zeros, size, np.zeros(image.shape[1], bool))


def stretched(image: Floats, size: Floats) -> Frame:
    return moved(image, size / image)


def padded(image: Floats, size: Floats) -> Frame:
    """Unscaled, at the top left."""
    return moved(image, size=size)


def centred(image: Floats, size: Floats) -> Frame:
    """Unscaled, in the middle. An odd pixel is added or cut at the right and the bottom."""
    return moved(image, shift=np.trunc((size - image) / 2), size=size)


def cornered(image: Floats, size: Floats) -> Frame:
    """As large as fits, at the top left."""
    return moved(image, (size / image).min(axis=0), size=size)


def letterboxed(image: Floats, size: Floats) -> Frame:
    """As large as fits, in the middle."""
    frame = cornered(image, size)
    return frame._replace(shift=(size - image * frame.scale) / 2)


# By EXIF orientation: whether the axes are exchanged, and then whether x and y are mirrored.
_ORIENTATIONS = np.array([(swap, x < 0, y < 0) for swap, y, x in TURNS.values()], bool).T
UPRIGHT, MIRRORED, HALF_TURN, UPSIDE_DOWN, TRANSPOSED, CLOCKWISE, TRANSVERSE, ANTICLOCKWISE = range(
    1, 9
)
TURN_NAMES = {
    MIRRORED: tr_later("a left-right flip"),
    HALF_TURN: tr_later("a rotation by 180°"),
    UPSIDE_DOWN: tr_later("a top-bottom flip"),
    TRANSPOSED: tr_later("a transposition"),
    CLOCKWISE: tr_later("a clockwise rotation by 90°"),
    TRANSVERSE: tr_later("a transposition about the other diagonal"),
    ANTICLOCKWISE: tr_later("an anticlockwise rotation by 90°"),
}


def oriented(image: Floats, orientation: Ints | int) -> Frame:
    """Flipped or rotated, as an EXIF orientation from 1 to 8 asks."""
    steps = np.broadcast_to(_ORIENTATIONS[:, orientation - 1].reshape(3, -1), (3, image.shape[1]))
    turned, mirrored = steps[0], steps[1:]
    size = np.where(turned, image[::-1], image)
    return Frame(1.0 - 2 * mirrored, size * mirrored, size, turned)


def after_turn(orientation: int, framing: Framing = stretched) -> Framing:
    """`framing`, of images that were first flipped or rotated."""

    def frame(image: Floats, size: Floats) -> Frame:
        inner = oriented(image, orientation)
        return inner.then(framing(inner.size, size))

    return frame


def move_points(objects: Objects, frame: Frame, rotated: Frame | None = None) -> None:
    """Move keypoints and corners. Those of rotated boxes may have a frame of their own."""
    rows = objects.have(CORNERS).nonzero()[0]
    corners = (rotated or frame).motion(objects.cells(CORNERS))[rows]
    objects.extra.move(frame.motion)
    if len(rows):
        objects.set_corners(corners, rows)


def move_masks(objects: Objects, rows: Ints, frame: Frame, images: Images) -> None:
    """Areas follow, and so do the boxes that were taken from the masks."""
    for row in rows.tolist():
        mask, size = objects.mask[row], images.size(objects.image[row])
        if isinstance(mask, Runs) and not mask.counts:  # emptied for a sample
            objects.mask[row] = Runs(b"", size, 0)
        elif mask is not None:
            mask = objects.mask[row] = _in_image(mask, frame.of_row(row), size)
            objects.area[row] = mask.area
            if objects.flags[row] & Flag.BOX_FROM_MASK:
                objects.xywh[row] = mask.bounds()


def mask_corners(objects: Objects) -> Floats:
    """The bounds of each mask, or the box where there is none."""
    xywh, masked = objects.xywh.copy(), objects.has(Flag.MASKED)
    xywh[masked] = masks.measure(objects.mask[masked].tolist())[0]
    return corners_of(xywh)


def agreement(first: Floats, second: Floats) -> float:
    """How well two lists of boxes agree, from 0 to 1."""
    return float(paired_iou(first, second).mean())


def _in_image(mask: Mask, frame: Frame, size: Size) -> Mask:
    if isinstance(mask, Runs):
        return _resampled(mask, frame, size)
    rings = (frame.points_to_image(ring[..., None]) for ring in mask.outlines())
    return Polygons([ring.round(boxes.DECIMALS).ravel().tolist() for ring in rings])


def _resampled(mask: Runs, frame: Frame, size: Size) -> Runs:
    """Nearest neighbour: each pixel of the image takes the frame's pixel under its centre."""
    patch, *origin = mask.patch()
    turned = bool(frame.turned[0])
    starts, picks = [], []
    for axis, length in enumerate(size[::-1] if turned else size):
        centres = (np.arange(length) + 0.5) * frame.scale[axis] + frame.shift[axis]
        source = np.floor(centres).astype(np.int64) - origin[axis]
        covered = (source >= 0) & (source < patch.shape[1 - axis])
        starts.append(int(covered.argmax()))
        picks.append(source[covered])
    patch = patch[picks[1]][:, picks[0]]
    left, top = starts[::-1] if turned else starts
    return Runs.from_patch(patch.T if turned else patch, left, top, size)
