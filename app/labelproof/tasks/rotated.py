"""Rotated boxes. Plain boxes and polygons of four corners take part."""

from dataclasses import replace

from labelproof.checks import set_checks as checks
from labelproof.data.columns import CORNERS
from labelproof.data.masks import Mask
from labelproof.data.objects import Flag, Objects, outline_of
from labelproof.data.words import tr_later
from labelproof.metrics.rotated import RotatedGeometry, is_quadrilateral
from labelproof.tasks import boxes
from labelproof.tasks.task import Sets


def _are_shapes(sets: Sets) -> bool:
    return boxes.TASK.fits(sets) and not any(each.is_map for each in sets)


def _suits(sets: Sets) -> bool:
    """Unless most objects of every set are masks, which it would take for their boxes."""
    masks = (each.objects.mask[each.objects.has(Flag.MASKED)] for each in sets)
    others = (len(own) - sum(map(is_quadrilateral, own)) for own in masks)
    return any(2 * count <= len(each.objects) for count, each in zip(others, sets, strict=True))


def _outline(objects: Objects, row: int) -> Mask | None:
    if objects.extra.value(CORNERS, row) or is_quadrilateral(objects.mask[row]):
        return outline_of(objects, row)
    return None


TASK = replace(
    boxes.TASK,
    name="rotated",
    title=tr_later("Rotated boxes"),
    fits=lambda sets: _are_shapes(sets) and any(s.objects.have(CORNERS).any() for s in sets),
    also_takes=_are_shapes,
    suits=_suits,
    similarity=lambda pairing: RotatedGeometry(),
    protocols=("coco", "voc", "voc07", "lvis", "openimages"),
    gives_way=False,
    training_log=tr_later(
        "This is COCO's AP on the exact IoU. Ultralytics' training log differs, since it takes "
        "ProbIoU for the overlap and interpolates the curve differently."
    ),
    checks=boxes.with_checks(checks.one_sided_rotations),
    column=CORNERS,
    outline=_outline,
    shapes=("masks", "corners"),
    drawing="rotated_drawing",
)
