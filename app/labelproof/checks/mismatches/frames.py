"""The frames that coordinates may refer to, and the way from an image into each.

Arrays here have the objects on their last axis: sizes are (axis, object), and points are
(point, axis, object). A box is its two corners.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.images import Images
from labelproof.data.objects import Objects


def corners_of(xywh: Floats) -> Floats:
    start, size = xywh.T.reshape(2, 2, -1)
    return np.array([start, start + size])


def stored(corners: Floats) -> Floats:
    """The inverse of `corners_of`."""
    return boxes.from_corners(corners.reshape(4, -1).T)


def sizes_of(objects: Objects, images: Images) -> Floats:
    """The size of each object's image."""
    return np.ascontiguousarray(images.sizes[objects.image].T, np.float64)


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
_ORIENTATIONS = np.array(
    [[0, 0, 0, 0, 1, 1, 1, 1], [0, 1, 1, 0, 0, 1, 1, 0], [0, 0, 1, 1, 0, 0, 1, 1]], bool
)
UPRIGHT, MIRRORED, HALF_TURN, UPSIDE_DOWN, TRANSPOSED, CLOCKWISE, TRANSVERSE, ANTICLOCKWISE = range(
    1, 9
)
TURN_NAMES = {
    MIRRORED: "a left-right flip",
    HALF_TURN: "a rotation by 180°",
    UPSIDE_DOWN: "a top-bottom flip",
    TRANSPOSED: "a transposition",
    CLOCKWISE: "a clockwise rotation by 90°",
    TRANSVERSE: "a transposition about the other diagonal",
    ANTICLOCKWISE: "an anticlockwise rotation by 90°",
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
