"""Instance masks."""

from dataclasses import replace

from labelproof.checks import set_checks as checks
from labelproof.data.columns import CORNERS
from labelproof.data.objects import Flag, outline_of
from labelproof.data.words import tr_later
from labelproof.metrics.boundary import BoundaryGeometry
from labelproof.metrics.map_pixels import MapGeometry
from labelproof.metrics.pairing import Pairing
from labelproof.metrics.similarity import Geometry, MaskGeometry
from labelproof.tasks import boxes
from labelproof.tasks.task import Sets


def _fits(sets: Sets) -> bool:
    shaped = (
        s.is_map or (s.objects.has(Flag.MASKED) | s.objects.have(CORNERS)).any() for s in sets
    )
    return boxes.TASK.fits(sets) and any(shaped)


def _mostly_masked(sets: Sets) -> bool:
    masked = (each.objects.has(Flag.MASKED) for each in sets if not each.is_map)
    return all(2 * own.sum() > len(own) for own in masked)


def _similarity(pairing: Pairing) -> Geometry:
    if pairing.protocol.by_boundary:
        return BoundaryGeometry(pairing.images)
    if pairing.pixels and all(side.is_map for side in pairing.sides):
        return MapGeometry(pairing.pixels, pairing.sides)
    return MaskGeometry(pairing.images)


TASK = replace(
    boxes.TASK,
    name="masks",
    title=tr_later("Instance masks"),
    fits=_fits,
    suits=_mostly_masked,
    similarity=_similarity,
    protocols=("coco", "voc", "voc07", "lvis", "openimages", "boundary"),
    training_log=tr_later(
        "This is COCO's AP on masks of full size. Ultralytics' training log differs, since it "
        "compares smaller masks, fills them otherwise and interpolates the curve differently."
    ),
    checks={
        "score": (*boxes.CHECKS["score"], checks.missing_masks, checks.boxed_masks),
        "assignment": (*boxes.CHECKS["assignment"], checks.missing_masks),
    },
    compares_pixels=True,
    outline=lambda objects, row: (
        outline_of(objects, row) if objects.extra.value(CORNERS, row) else objects.mask[row]
    ),
    shapes=("masks", "corners"),
    drawing="mask_drawing",
)
