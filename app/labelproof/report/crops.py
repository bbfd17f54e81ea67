"""What a crop of an error shows, for the gallery and the HTML report.

`plan_crop` is cheap and reads the review. `render_crop` does the work, on any thread.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from labelproof.data import boxes
from labelproof.data.columns import KEYPOINTS
from labelproof.data.masks import Mask, Polygons, Runs, Size
from labelproof.data.objects import Flag
from labelproof.data.run_maps import RunMap
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.report import look
from labelproof.report.crop_drawing import CropPainter, CropWindow, photo_in
from labelproof.review import Review

_CONTEXT = 1.45  # the window's side over the longer side of what it must show
_SMALLEST_WINDOW = 56.0
_LARGEST_COUNTERPART = 4  # one that is more times larger than the error is cut off
_SPECK = 0.04  # of the window; a smaller mask gets a frame, so that the eye finds it
_REGION_FILL = 2 * look.MASK_FILL


@dataclass(frozen=True)
class RegionMask:
    """The connected pixels around a seed that lie in all masks of `inside` and none `outside`."""

    seed: int
    """One of its pixels, counted column by column."""
    inside: tuple[Mask, ...] = field(hash=False)
    outside: tuple[Mask, ...] = field(hash=False)

    def runs(self, size: Size) -> Runs:
        pixels = self.inside[0].runs(size)
        for mask in self.inside[1:]:
            pixels &= mask.runs(size)
        for mask in self.outside:
            if (runs := mask.runs(size)).size == size:
                pixels -= runs
        return RunMap.of_masks([pixels], size).region_at(*divmod(self.seed, size[1]))


@dataclass(frozen=True)
class Shape:
    box: boxes.Box
    colour: str
    dashed: bool
    mask: Mask | RegionMask | None = field(default=None, hash=False)
    """Drawn instead of the box."""
    filled: bool = True
    """False for a rotated box, which is drawn as a box is."""
    pose: look.Pose | None = None
    """Drawn instead of the box."""
    is_drawn: bool = True
    """False for the label of a whole image."""


@dataclass(frozen=True)
class Crop:
    """Equal crops look the same, so one can be the key of its picture."""

    photo: Path | None
    size: Size
    """Of the image, in the pixels that the annotations count."""
    window: CropWindow
    shapes: tuple[Shape, ...]
    """The error is last."""


def plan_crop(review: Review, errors: Errors, index: int) -> Crop:
    image, side, other = (c.item(index) for c in (errors.image, errors.side, errors.other))
    if errors.are_regions:
        shapes = [_region(review, errors, index)]
    else:
        kind = errors.kind.item(index)
        shapes = [_object(review, side, errors.id.item(index), kind)]
        if other != NOBODY and errors.iou[index] >= BACKGROUND_IOU:
            side = side if kind == Kind.DUPLICATE_LABEL else 1 - side
            alone = review.predictions is None  # then nothing has an outcome
            kind = Kind.IGNORED if alone else review.comparison.outcomes[side].kind.item(other)
            shapes.insert(0, _object(review, side, other, kind))
    return crop_around(review, image, shapes)


def crop_around(review: Review, image: int, shapes: list[Shape]) -> Crop:
    size = review.images.size(image)
    return Crop(review.images.photos[image], size, _window(shapes, size), tuple(shapes))


def render_crop(crop: Crop, side_px: int) -> Image.Image:
    """A square RGB picture. Where there is no photo, or none that can be read, it is dark."""
    painter = CropPainter(photo_in(crop.photo, crop.size, crop.window, side_px), crop.window)
    for shape in sorted(crop.shapes, key=lambda shape: shape.dashed):  # dashes hide no whole line
        if not shape.is_drawn:
            continue
        if shape.pose and shape.pose.joints:
            painter.draw_pose(shape.pose, shape.colour, shape.dashed)
        elif shape.mask is None:
            painter.draw_box(shape.box, shape.colour, shape.dashed)
        elif isinstance(shape.mask, RegionMask):
            painter.draw_runs(shape.mask.runs(crop.size), shape.colour, shape.dashed, _REGION_FILL)
        elif isinstance(shape.mask, Polygons):
            painter.draw_polygons(shape.mask, shape.colour, shape.dashed, shape.filled)
        else:
            painter.draw_runs(shape.mask.runs(crop.size), shape.colour, shape.dashed)
        corners, speck = np.reshape(shape.box, (2, 2)), _SPECK * crop.window.side
        if shape.mask is not None and np.ptp(corners, axis=0).max() < speck:
            middle = corners.mean(axis=0)
            painter.draw_box(
                (*(middle - 2 * speck), *(middle + 2 * speck)), shape.colour, shape.dashed
            )
    return painter.picture


def _object(review: Review, side: int, row: int, kind: int) -> Shape:
    pairing, task = review.comparison.pairing, review.task_spec
    objects, colour = pairing.sides[side].objects, look.outcome_colour(side, kind)
    box, mask = tuple(boxes.corners(objects.xywh[row]).tolist()), task.outline(objects, row)
    pose = None
    if task.compares_points and (points := objects.extra.value(KEYPOINTS, row)):
        skeleton = pairing.skeleton_of(review.classes[objects.label[row]])
        pose = look.Pose.of(points, skeleton, is_guess=bool(objects.flags[row] & Flag.SCORED))
        if len(pose.joints) > 2:  # a pose may fill little of its box
            xs, ys, *_ = zip(*pose.joints, strict=True)
            box = min(xs), min(ys), max(xs), max(ys)
    is_drawn = not review.ground_truth.source.labels_images
    return Shape(box, colour, side != TRUTH, mask, mask is objects.mask[row], pose, is_drawn)


def _region(review: Review, errors: Errors, index: int) -> Shape:
    side, other = errors.side.item(index), errors.other.item(index)
    sides = review.comparison.pairing.sides
    inside, outside = [sides[side].objects.mask[errors.id[index]]], []
    if other == NOBODY:
        predicted = sides[PREDICTIONS]
        outside = predicted.objects.mask[predicted.rows([errors.image.item(index)])].tolist()
    else:
        inside.append(sides[1 - side].objects.mask[other])
    return Shape(
        tuple(review.comparison.corners_of(errors[np.array([index])])[0].tolist()),
        look.outcome_colour(side, errors.kind.item(index)),
        side != TRUTH,
        RegionMask(errors.seed_of(index) or 0, tuple(inside), tuple(outside)),
    )


def _window(shapes: list[Shape], size: Size) -> CropWindow:
    """Around the shapes, and within the image as far as they are."""
    corners = np.nan_to_num([shape.box for shape in shapes]).reshape(-1, 2, 2)
    corners = corners.clip(-boxes.MAX_COORDINATE, boxes.MAX_COORDINATE)
    extents = np.ptp(corners, axis=1).max(axis=1)
    points = corners[extents <= _LARGEST_COUNTERPART * extents[-1]].reshape(-1, 2)
    low, high = points.min(axis=0), points.max(axis=0)
    first, last = np.minimum(low, 0), np.maximum(high, size)
    side = min(max(_CONTEXT * (high - low).max(), _SMALLEST_WINDOW), (last - first).max())
    centred = (low + high - side) / 2
    slack = last - first - side
    left, top = np.where(slack >= 0, centred.clip(first, first + slack), first + slack / 2).tolist()
    return CropWindow(left, top, float(side))
