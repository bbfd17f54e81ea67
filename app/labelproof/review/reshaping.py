"""What each edit does to the shapes of objects. The functions change the copies they are given."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints
from labelproof.data.columns import CORNERS, KEYPOINTS
from labelproof.data.images import Images
from labelproof.data.masks import Mask, Polygons, Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_SURE = 0.5  # the confidence from which a predicted keypoint becomes a labelled one


def checked_box(corners: Sequence[float]) -> Floats:
    """The stored form of pixel corners."""
    values = np.asarray(corners, np.float64)
    if values.shape != (4,) or not _within_reach(values):
        raise ValueError(
            tr("A box is four pixel coordinates (x1, y1, x2, y2), not {box}.", box=corners)
        )
    xywh = boxes.from_corners(values)
    if xywh[2:].min() <= 0:
        raise ValueError(
            tr("A box needs x1 < x2 and y1 < y2, which {box} does not have.", box=corners)
        )
    return xywh


def checked_corners(points: ArrayLike) -> Floats:
    corners = np.asarray(points, np.float64)
    if corners.shape != (4, 2) or not _within_reach(corners) or not np.ptp(corners, axis=0).all():
        raise ValueError(tr("A rotated box is four x, y points that enclose an area."))
    return corners


def checked_keypoints(points: ArrayLike, count: int) -> Floats:
    """Points without a third number are visible."""
    given = np.array(points, np.float64)
    if given.shape not in ((count, 2), (count, 3)) or not _within_reach(given):
        raise ValueError(tr("A pose of this class is {count} rows of x, y, v.", count=count))
    if given.shape[1] == 2:
        given = np.column_stack([given, np.full(count, 2)])
    return np.where(given[:, 2:] == 0, 0.0, given.round(boxes.DECIMALS))


def corners_of(objects: Objects) -> Floats:
    """Those of each rotated box, and clockwise from the top left for the other objects."""
    corners: Floats = objects.xywh[:, None, :2] + _UNIT_SQUARE * objects.xywh[:, None, 2:]
    if (rotated := objects.have(CORNERS)).any():
        corners[rotated] = objects.cells(CORNERS)[rotated]
    return corners


def set_box(objects: Objects, xywh: Floats) -> None:
    """Masks and keypoints stay as they are. A rotated box is stretched to fit the new bounds."""
    old = objects.xywh.copy()
    changed = objects.set_boxes(xywh)
    objects.set_flag(Flag.BOX_FROM_MASK, objects.has(Flag.BOX_FROM_MASK) & ~changed)
    if len(rows := (changed & objects.have(CORNERS)).nonzero()[0]):
        start, size = old[rows, None, :2], np.maximum(old[rows, None, 2:], 1e-9)
        objects.set_corners(
            (objects.cells(CORNERS)[rows] - start) / size * xywh[2:] + xywh[:2], rows
        )


def set_corners(objects: Objects, corners: Floats) -> None:
    """The rotated box takes the place of any mask."""
    objects.mask[:] = None
    objects.set_flag(Flag.MASKED | Flag.BOX_FROM_MASK, False)
    objects.set_corners(corners)


def rotate(objects: Objects, degrees: float) -> None:
    """Clockwise on the screen, each about its own middle."""
    if objects.has(Flag.MASKED).any() or not np.isfinite(degrees):
        raise ValueError(tr("Only boxes without a mask can be rotated, by a finite angle."))
    if degrees % 360:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        objects.put(CORNERS, corners := corners_of(objects))
        middle = corners.mean(axis=1, keepdims=True)
        objects.extra.move(lambda points: (points - middle) @ [[cos, sin], [-sin, cos]] + middle)
        objects.set_corners(objects.cells(CORNERS))


def move(objects: Objects, dx: float, dy: float) -> None:
    """All of an object goes along. Run-length masks move by whole pixels, within the image."""
    if not _within_reach(objects.xywh[:, :2] + np.array([dx, dy])):
        raise ValueError(tr("Cannot move by ({dx}, {dy}).", dx=dx, dy=dy))
    shifts = [(round(dx), round(dy)) if type(mask) is Runs else (dx, dy) for mask in objects.mask]
    if dx or dy:
        objects.extra.move(lambda points: points + np.reshape(shifts, (-1, 1, 2)))
    for row in compress(range(len(shifts)), map(any, shifts)):
        objects.xywh[row, :2] = np.round(objects.xywh[row, :2] + shifts[row], boxes.DECIMALS)
        if mask := objects.mask[row]:
            objects.mask[row] = moved = mask.moved(*shifts[row])
            cut_off = isinstance(mask, Runs) and moved.area != mask.area
            if cut_off or objects.flags[row] & Flag.BOX_FROM_MASK:
                set_mask(objects, row, moved)


def clip(objects: Objects, sizes: Ints) -> None:
    """To images of these sizes, by image. An object that lies wholly outside is deleted."""
    frames = sizes[objects.image]
    xywh = boxes.from_corners(boxes.corners(objects.xywh).clip(0, np.tile(frames, 2)))
    inside = xywh[:, 2:].min(axis=1) > 0
    objects.set_boxes(np.where(inside[:, None], xywh, objects.xywh))
    objects.flags[~inside] |= Flag.DELETED
    for row in np.flatnonzero(inside).tolist():
        if isinstance(mask := objects.mask[row], Polygons):
            if rings := [
                ring for own in mask.outlines() if len(ring := _clipped(own, frames[row])) > 2
            ]:
                set_mask(objects, row, Polygons([ring.ravel().tolist() for ring in rings]))
            else:
                objects.flags[row] |= Flag.DELETED
    points = objects.cells(KEYPOINTS)
    points[((points[..., :2] < 0) | (points[..., :2] > frames[:, None])).any(axis=2)] = 0


def _clipped(ring: Floats, size: Ints) -> Floats:
    """By Sutherland and Hodgman's method, which keeps one ring one ring."""
    for axis, edge, inward in (0, 0, 1), (1, 0, 1), (0, size[0], -1), (1, size[1], -1):
        depth, following = (ring[:, axis] - edge) * inward, np.roll(ring, -1, axis=0)
        crosses = depth * np.roll(depth, -1) < 0
        share = depth / np.where(crosses, depth - np.roll(depth, -1), 1)
        both = np.stack([ring, ring + share[:, None] * (following - ring)], axis=1)
        ring = both[np.column_stack([depth >= 0, crosses])]
    return ring.round(boxes.DECIMALS) + 0.0


def set_mask(objects: Objects, row: int, mask: Mask) -> None:
    """Box and area follow the mask, which takes the place of any rotated box."""
    objects.mask[row], objects.xywh[row], objects.area[row] = mask, mask.bounds(), mask.area
    objects.flags[row] |= Flag.MASKED
    if CORNERS in objects.extra:
        objects.put(CORNERS, CORNERS.blank(1), slice(row, row + 1))


def set_keypoints(objects: Objects, poses: Floats) -> None:
    """Where the file gives no box, it is the bounds of the labelled points."""
    objects.put(KEYPOINTS, poses)
    for row in (objects.has(Flag.BOX_FROM_MASK) & ~objects.has(Flag.MASKED)).nonzero()[0].tolist():
        if len(placed := poses[row, poses[row, :, 2] > 0, :2]):
            objects.xywh[row] = boxes.from_corners([*placed.min(axis=0), *placed.max(axis=0)])
            objects.area[row] = boxes.areas(objects.xywh[row])


def on_image(objects: Objects, image: int, images: Images) -> Objects:
    """Copies for another image. Those that a smaller one has no room for move into it."""
    copies, size = objects.copy(), images.size(image)
    beyond = (objects.xywh[:, :2] + objects.xywh[:, 2:] - size).clip(0)
    beyond *= (images.sizes[objects.image] > size) & images.size_known[image]
    for row in np.flatnonzero(beyond.any(axis=1)).tolist():
        own = copies[rows := np.array([row])]
        move(own, *(-np.minimum(beyond[row], own.xywh[0, :2])).tolist())
        own.image[:] = image
        if not own.have(CORNERS).any():
            clip(own, images.sizes)
        copies[rows] = own
    copies.image[:] = image
    for row, mask in enumerate(copies.mask.tolist()):
        if mask and not isinstance(mask, Polygons):
            patch, left, top = mask.runs(size).patch()
            set_mask(copies, row, runs := Runs.from_patch(patch, left, top, size))
            if not runs.area:
                raise ValueError(tr("The shape covers no pixel of the image."))
    return copies


def as_labels(predictions: Objects, with_masks: bool) -> Objects:
    """Labels whose boxes and masks say what the predictions say."""
    xywh = boxes.from_corners(boxes.corners(predictions.xywh))
    labels = Objects.of_boxes(predictions.image, predictions.label, xywh)
    if len(rotated := predictions.have(CORNERS).nonzero()[0]):
        labels.set_corners(predictions.cells(CORNERS)[rotated], rotated)
    if with_masks:
        for row in predictions.has(Flag.MASKED).nonzero()[0].tolist():
            set_mask(labels, row, predictions.mask[row])
            if not predictions.flags[row] & Flag.BOX_FROM_MASK:
                labels.xywh[row] = xywh[row]
    return labels


def labelled_points(objects: Objects) -> Floats:
    """Their keypoints with a visibility, where a model gave a confidence."""
    points = objects.cells(KEYPOINTS).copy()
    guessed = objects.has(Flag.SCORED)[:, None] & ~np.isnan(points[..., 2])
    points[guessed & (points[..., 2] < _SURE)] = 0
    points[guessed & (points[..., 2] > 0), 2] = 2
    return points.round(boxes.DECIMALS)


def _within_reach(coordinates: Floats) -> bool:
    return bool((np.abs(coordinates) <= boxes.MAX_COORDINATE).all())
