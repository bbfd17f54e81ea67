"""Run-length masks that are not the size of their image."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.evidence import Fit
from labelproof.checks.mismatches.frames import Frame, corners_of, sizes_of
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.moving import agreement, mask_corners, move_masks, set_boxes
from labelproof.data.arrays import Bools, Floats
from labelproof.data.images import Images
from labelproof.data.masks import Runs
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import counted
from labelproof.metrics.pairing import PREDICTIONS

_MASKS_TRIED = 200
_MARGIN = 1.05  # by which another way must beat plain resizing

_RESIZE, _CROP = "Resize the masks to their images", "Crop the masks to their images"
_REPAIRS: dict[str, frames.Framing] = {
    _RESIZE: frames.stretched,
    _CROP: frames.padded,
    "Take the masks out of their letterbox": frames.letterboxed,
    "Cut the padding off the masks and resize them": frames.cornered,
    "Rotate the masks anticlockwise": frames.after_turn(frames.CLOCKWISE),
    "Rotate the masks clockwise": frames.after_turn(frames.ANTICLOCKWISE),
}


class _Refit(NamedTuple):
    images: Images
    repair: str
    boxes_follow: bool = False
    all_affected: bool = False
    """If so, a rotation includes the square images, where the size cannot show it."""

    def frame(self, objects: Objects) -> tuple[Frame, Bools]:
        """The frame of each mask, and which of them differ from the image."""
        image, size = sizes_of(objects, self.images), _mask_sizes(objects, self.images)
        frame = _REPAIRS[self.repair](image, size)
        turned = self.all_affected & frame.turned & (image[0] == image[1])
        return frame, (image != size).any(axis=0) | turned

    def in_image(self, objects: Objects, corners: Floats) -> Floats:
        frame, misfits = self.frame(objects)
        return np.where(misfits, frame.to_image(corners), corners)

    def apply(self, objects: Objects) -> None:
        if self.boxes_follow:
            set_boxes(objects, self.in_image(objects, corners_of(objects.xywh)))
        frame, misfits = self.frame(objects)
        move_masks(objects, misfits.nonzero()[0], frame, self.images)


def misfit_masks(case: Case, side: int) -> Mismatch | None:
    affected = _affected_images(case, side)
    if not affected.any():
        return None
    whole = case.sides[side].objects
    objects = case.spread(side, _MASKS_TRIED, whole.has(Flag.MASKED) & affected[whole.image])
    image, size = sizes_of(objects, case.images), _mask_sizes(objects, case.images)
    misfits = (image != size).any(axis=0)
    if not misfits.any():  # an earlier repair has seen to them
        return None
    example = int(misfits.argmax())
    message = (
        f"The masks of {counted(int(affected.sum()), 'image')} have another size than the image, "
        "such as {:g}×{:g} for {:g}×{:g}.".format(*size[:, example], *image[:, example])
    )
    refit, evidence = _best_refit(case, side, objects, affected)
    mismatch = Mismatch(
        ("image-size", "box-scale") if refit.boxes_follow else ("image-size",),
        message + evidence,
        side,
        refit.repair,
        refit.apply,
        int(objects.image[example]),
        blocking=refit.boxes_follow or all(s.objects.has(Flag.MASKED).any() for s in case.sides),
    )
    cannot_crop = refit.repair == _CROP and (size < image).any()
    only_swapped = refit.repair == _RESIZE and (size == image[::-1])[:, misfits].all()
    if cannot_crop or only_swapped:
        message += " The declared size seems to be wrong. Correct it in the ground truth."
        return replace(mismatch, codes=("image-size",), message=message, repair=None, apply=None)
    return mismatch


def _affected_images(case: Case, side: int) -> Bools:
    """Judged by one mask per image."""
    objects = case.sides[side].objects
    rows = (objects.has(Flag.MASKED) & case.present(side)).nonzero()[0]
    witness = np.full(len(case.images), -1)
    witness[objects.image[rows]] = rows
    witnesses = objects[witness[witness >= 0]]
    differs = _mask_sizes(witnesses, case.images) != sizes_of(witnesses, case.images)
    affected = np.zeros(len(case.images), bool)
    affected[witnesses.image] = differs.any(axis=0)
    return affected


def _mask_sizes(objects: Objects, images: Images) -> Floats:
    """The image's size stands in for objects without run lengths."""
    sizes = sizes_of(objects, images)
    known = {row: mask.size for row, mask in enumerate(objects.mask) if isinstance(mask, Runs)}
    if known:
        sizes[:, list(known)] = np.transpose(list(known.values()))
    return sizes


def _best_refit(case: Case, side: int, objects: Objects, affected: Bools) -> tuple[_Refit, str]:
    """The repair, and a sentence about the matches that it gains."""
    refits = [_Refit(case.images, repair) for repair in _REPAIRS]
    bounds, corners = mask_corners(objects), corners_of(objects.xywh)
    on_boxes = [agreement(refit.in_image(objects, bounds), corners) for refit in refits]
    follow = agreement(bounds, corners) >= max(*on_boxes, 0.5)
    whole, (width, height) = case.sides[side].objects, case.images.sizes.T
    all_affected = bool((affected | (width == height))[whole.image[case.present(side)]].all())
    refits = [_Refit(case.images, repair, follow, all_affected) for repair in _REPAIRS]
    if side != PREDICTIONS:
        return refits[0 if follow else _best(on_boxes)], ""

    sample = case.sample(among=affected, with_masks=True)
    bounds = mask_corners(sample.predictions)
    written = Fit(sample, bounds)
    fits = [Fit(sample, refit.in_image(sample.predictions, bounds)) for refit in refits]
    best = _best([fit.grade for fit in fits])
    evidence = f" Fitted to the image, {fits[best].compared_with(written)}."
    gains = fits[best].count > written.count
    return refits[best], evidence if gains else ""


def _best(merits: list[float]) -> int:
    return int(np.argmax([_MARGIN * merits[0], *merits[1:]]))
