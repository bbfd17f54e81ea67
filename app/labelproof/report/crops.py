"""What a crop of an error shows, for the gallery and the HTML report.

`plan_crop` is cheap and reads the review. `render_crop` does the work, on any thread.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from labelproof.data import boxes
from labelproof.data.columns import KEYPOINTS
from labelproof.data.masks import Mask, Polygons, Runs, Size
from labelproof.data.objects import Flag
from labelproof.data.run_maps import RunMap
from labelproof.formats.photos import photo_size
from labelproof.metrics.outcomes import BACKGROUND_IOU, FIRST_ERROR, NOBODY, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.report import look
from labelproof.report.crop_drawing import CropPainter, CropWindow, photo_in
from labelproof.review import Review

ClassColour = Callable[[str], str]

_CONTEXT = 1.45  # the window's side over the longer side of what it must show
_SMALLEST_WINDOW = 56.0
_LARGEST_COUNTERPART = 4  # one that is more times larger than the error is cut off
_SPECK = 0.04  # of the window; a smaller mask gets a frame, so that the eye finds it
_MOST_SHAPES = 100  # of each side, on a whole image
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
class CropShape:
    box: boxes.Box
    colour: str
    dashed: bool
    mask: Mask | RegionMask | None = field(default=None, hash=False)
    """Drawn instead of the box."""
    filled: bool = True
    """False for a rotated box, which is drawn as a box is."""
    pose: look.Pose | None = None
    """Drawn instead of the box."""


@dataclass(frozen=True)
class Crop:
    """Equal crops look the same, so one can be the key of its picture."""

    photo: Path | None
    size: Size
    """Of the image, in the pixels that the annotations count."""
    window: CropWindow
    shapes: tuple[CropShape, ...]
    """The error is last."""
    is_whole: bool = False
    """Whether it shows a whole image. Its lines are then thin."""


def plan_crop(
    review: Review, errors: Errors, index: int, class_colour: ClassColour | None = None
) -> Crop:
    """Shapes have the colour of their outcome, unless `class_colour` is given."""
    image, side, other = (c.item(index) for c in (errors.image, errors.side, errors.other))
    if review.ground_truth.source.labels_images:
        return plan_image(review, image)
    if errors.are_regions:
        return crop_around(review, image, [_region(review, errors, index)])
    kind = errors.kind.item(index)
    shapes = [_object(review, side, errors.id.item(index), kind, class_colour)]
    if other != NOBODY and errors.iou[index] >= BACKGROUND_IOU:
        side = side if kind == Kind.DUPLICATE_LABEL else 1 - side
        alone = review.predictions is None  # then nothing has an outcome
        kind = Kind.IGNORED if alone else review.comparison.outcomes[side].kind.item(other)
        shapes.insert(0, _object(review, side, other, kind, class_colour))
    return crop_around(review, image, shapes)


def plan_image(
    review: Review, image: int, label: int | None = None, class_colour: ClassColour | None = None
) -> Crop:
    """A whole image with its labels and its false positives, of one class or of all."""
    comparison, shapes = review.comparison, []
    sides = range(1 if review.task_spec.scores_stuff else len(review.pair))
    for side in () if review.ground_truth.source.labels_images else sides:
        annotations, kinds = comparison.pairing.sides[side], comparison.outcomes[side].kind
        rows = annotations.rows([image], label)
        rows = rows if side == TRUTH else rows[kinds[rows] >= FIRST_ERROR]
        largest = rows[np.argsort(-annotations.objects.area[rows])[:_MOST_SHAPES]].tolist()
        shapes += [_object(review, side, row, kinds.item(row), class_colour) for row in largest]
    return whole_photo(review.images.photos[image], shown_size(review, image), tuple(shapes))


def shown_size(review: Review, image: int) -> Size:
    """Where whole images are labelled, their sizes may not have been read. The photo then tells."""
    images, path = review.images, review.images.photos[image]
    if path and review.ground_truth.source.labels_images and not images.size_known[image]:
        return photo_size(path) or images.size(image)
    return images.size(image)


def whole_photo(photo: Path | None, size: Size, shapes: tuple[CropShape, ...] = ()) -> Crop:
    (width, height), side = size, max(size)
    window = CropWindow((width - side) / 2, (height - side) / 2, side)
    return Crop(photo, size, window, shapes, is_whole=True)


def crop_around(review: Review, image: int, shapes: list[CropShape]) -> Crop:
    size = review.images.size(image)
    return Crop(review.images.photos[image], size, _window(shapes, size), tuple(shapes))


def render_crop(
    crop: Crop, side_px: int, give_way: Callable[[], object] = lambda: None
) -> Image.Image:
    """A square RGB picture. Where there is no photo, or none that can be read, it is dark."""
    photo = photo_in(crop.photo, crop.size, crop.window, side_px)
    painter = CropPainter(photo, crop.window, crop.is_whole, give_way)
    for shape in sorted(crop.shapes, key=lambda shape: shape.dashed):  # dashes hide no whole line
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
        if shape.mask is not None and not crop.is_whole and np.ptp(corners, axis=0).max() < speck:
            middle = corners.mean(axis=0)
            painter.draw_box(
                (*(middle - 2 * speck), *(middle + 2 * speck)), shape.colour, shape.dashed
            )
    return painter.finish()


def _object(
    review: Review, side: int, row: int, kind: int, class_colour: ClassColour | None
) -> CropShape:
    pairing, task = review.comparison.pairing, review.task_spec
    objects = pairing.sides[side].objects
    name = review.classes[objects.label[row]]
    colour = class_colour(name) if class_colour else look.outcome_colour(side, kind)
    box, mask = tuple(boxes.corners(objects.xywh[row]).tolist()), task.outline(objects, row)
    pose = None
    if task.compares_points and (points := objects.extra.value(KEYPOINTS, row)):
        skeleton = pairing.skeleton_of(name)
        pose = look.Pose.of(points, skeleton, is_guess=bool(objects.flags[row] & Flag.SCORED))
        if len(pose.joints) > 2:  # a pose may fill little of its box
            xs, ys, *_ = zip(*pose.joints, strict=True)
            box = min(xs), min(ys), max(xs), max(ys)
    return CropShape(box, colour, side != TRUTH, mask, mask is objects.mask[row], pose)


def _region(review: Review, errors: Errors, index: int) -> CropShape:
    side, other = errors.side.item(index), errors.other.item(index)
    sides = review.comparison.pairing.sides
    inside, outside = [sides[side].objects.mask[errors.id[index]]], []
    if other == NOBODY:
        predicted = sides[PREDICTIONS]
        outside = predicted.objects.mask[predicted.rows([errors.image.item(index)])].tolist()
    else:
        inside.append(sides[1 - side].objects.mask[other])
    return CropShape(
        tuple(review.comparison.corners_of(errors[np.array([index])])[0].tolist()),
        look.outcome_colour(side, errors.kind.item(index)),
        side != TRUTH,
        RegionMask(errors.seed_of(index) or 0, tuple(inside), tuple(outside)),
    )


def _window(shapes: list[CropShape], size: Size) -> CropWindow:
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
