"""Masks and photos that do not fit their image or their boxes, and EXIF rotations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.box_fit import Fit
from labelproof.checks.mismatches.frames import (
    Frame,
    Framing,
    agreement,
    corners_of,
    mask_corners,
    move_masks,
    move_points,
    size_name,
    sizes_of,
    stored,
)
from labelproof.checks.mismatches.search import Mismatch, RepairData, Search, Sets
from labelproof.data.arrays import Bools, Floats, Ints, median
from labelproof.data.images import Images
from labelproof.data.masks import Runs, rectangle
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.photos import photo_header
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_MASKS_TRIED = 200
_FEWEST_STRAYS, _STRAYS_TRIED = 3, 40
_STRAY_SHARE = 0.2  # of a mask's pixels, in its own box
_MARGIN = 1.05  # by which another way must beat plain resizing
_FIRST_LOOK, _CLOSER_LOOK = 16, 300  # headers
_REVERSED = np.array([0, 1, 2, 3, 4, 5, 8, 7, 6])  # the orientation that undoes each

_MASK_FRAMINGS: dict[str, tuple[str, Framing]] = {
    "resize": (tr_later("Resize the masks to their images"), frames.stretched),
    "padding": (tr_later("Crop the masks to their images"), frames.padded),
    "letterbox": (tr_later("Take the masks out of their letterbox"), frames.letterboxed),
    "padded-resize": (
        tr_later("Cut the padding off the masks and resize them"),
        frames.cornered,
    ),
    "clockwise": (tr_later("Rotate the masks anticlockwise"), frames.after_turn(frames.CLOCKWISE)),
    "anticlockwise": (
        tr_later("Rotate the masks clockwise"),
        frames.after_turn(frames.ANTICLOCKWISE),
    ),
}


class MaskRepair(RepairData, frozen=True, tag="masks"):
    """Fit run-length masks to their images."""

    framing: str
    boxes_follow: bool = False
    all_affected: bool = False
    """If so, a rotation includes the square images, where the size cannot show it."""

    @property
    def name(self) -> str:
        return tr(_MASK_FRAMINGS[self.framing][0])

    def frame(self, objects: Objects, images: Images) -> tuple[Frame, Bools]:
        """The frame of each mask, and which of them differ from the image."""
        image, size = sizes_of(objects, images), _mask_sizes(objects, images)
        frame = _MASK_FRAMINGS[self.framing][1](image, size)
        turned = self.all_affected & frame.turned & (image[0] == image[1])
        misfits = (image != size).any(axis=0) | turned
        parts = zip(frame, frames.moved(image), strict=True)
        return Frame._make(np.where(misfits, own, unmoved) for own, unmoved in parts), misfits

    def in_image(self, objects: Objects, images: Images, corners: Floats) -> Floats:
        return self.frame(objects, images)[0].to_image(corners)

    def apply(self, sets: Sets, objects: Objects) -> None:
        frame, misfits = self.frame(objects, sets.images)
        if self.boxes_follow:
            objects.set_boxes(stored(frame.to_image(corners_of(objects.xywh))))
            move_points(objects, frame)
        move_masks(objects, misfits.nonzero()[0], frame, sets.images)


def misfit_masks(search: Search, side: int) -> Mismatch | None:
    affected = _affected_images(search, side)
    if not affected.any():
        return None
    whole = search.sides[side].objects
    objects = search.spread(side, _MASKS_TRIED, whole.has(Flag.MASKED) & affected[whole.image])
    image, size = sizes_of(objects, search.images), _mask_sizes(objects, search.images)
    misfits = (image != size).any(axis=0)
    if not misfits.any():  # an earlier repair has seen to them
        return None
    example = int(misfits.argmax())
    message = tr_count(
        "The masks of {count:,} image have another size than the image: {own} for {wanted}.",
        "The masks of {count:,} images have another size than the image, "
        "such as {own} for {wanted}.",
        int(affected.sum()),
        own=size_name(size[:, example]),
        wanted=size_name(image[:, example]),
    )
    repair, evidence = _best_refit(search, side, objects, affected)
    blocking = repair.boxes_follow or all(s.objects.has(Flag.MASKED).any() for s in search.sides)
    cannot_crop = repair.framing == "padding" and (size < image).any()
    only_swapped = repair.framing == "resize" and (size == image[::-1])[:, misfits].all()
    shown = int(objects.image[example])
    if cannot_crop or only_swapped:
        advice = tr("The declared size seems to be wrong. Correct it in the ground truth.")
        return Mismatch(("image-size",), f"{message} {advice}", side, shown, blocking)
    codes = ("image-size", "box-scale") if repair.boxes_follow else ("image-size",)
    found = Mismatch(codes, f"{message} {evidence}".strip(), side, shown, blocking)
    return found.repaired_by(repair, search.sets)


def stray_masks(search: Search, side: int) -> Mismatch | None:
    """Masks that lie outside their own boxes, while the boxes of the two sets agree."""
    whole = search.sides[side].objects
    has_both = whole.has(Flag.MASKED) & ~whole.has(Flag.BOX_FROM_MASK)
    objects = search.spread(side, _STRAYS_TRIED, has_both)
    bounds = mask_corners(objects)
    rows = (bounds[1] > bounds[0]).all(axis=0).nonzero()[0]  # an empty mask lies nowhere
    if len(rows) < _FEWEST_STRAYS or agreement(bounds, corners_of(objects.xywh)) > 0.5:
        return None

    def share_in_box(row: int) -> float:
        runs = objects.mask[row].runs(search.images.size(objects.image[row]))
        return float((runs & rectangle(objects.xywh[row]).runs(runs.size)).area / max(runs.area, 1))

    shares = np.array([*map(share_in_box, rows.tolist())])
    if median(shares) >= _STRAY_SHARE or not Fit.as_written(search.usual_sample).is_sound:
        return None
    message = tr(
        "The boxes of the two sets fit, but most masks lie outside their own box. Polygons must be "
        "x and y in pixels of the whole image, and run lengths must count down the columns. "
        "--task boxes scores the boxes alone."
    )
    shown = int(objects.image[rows[shares.argmin()]])
    return Mismatch(("mask-placement",), message, side, shown, shape="masks")


def _affected_images(search: Search, side: int) -> Bools:
    """Judged by one mask per image."""
    objects = search.sides[side].objects
    rows = (objects.has(Flag.MASKED) & search.present(side)).nonzero()[0]
    sampled = np.full(len(search.images), -1)
    sampled[objects.image[rows]] = rows
    samples = objects[sampled[sampled >= 0]]
    differs = _mask_sizes(samples, search.images) != sizes_of(samples, search.images)
    affected = np.zeros(len(search.images), bool)
    affected[samples.image] = differs.any(axis=0)
    return affected


def _mask_sizes(objects: Objects, images: Images) -> Floats:
    """The image's size stands in for objects without run lengths."""
    sizes = sizes_of(objects, images)
    known = {row: mask.size for row, mask in enumerate(objects.mask) if isinstance(mask, Runs)}
    if known:
        sizes[:, list(known)] = np.transpose(list(known.values()))
    return sizes


def _best_refit(
    search: Search, side: int, objects: Objects, affected: Bools
) -> tuple[MaskRepair, str]:
    """The repair, and a sentence about the matches that it gains."""
    images, whole = search.images, search.sides[side].objects
    bounds, corners = mask_corners(objects), corners_of(objects.xywh)
    on_boxes = [
        agreement(MaskRepair(side, framing).in_image(objects, images, bounds), corners)
        for framing in _MASK_FRAMINGS
    ]
    follow = agreement(bounds, corners) >= max(*on_boxes, 0.5)
    width, height = images.sizes.T
    all_affected = bool((affected | (width == height))[whole.image[search.present(side)]].all())
    repairs = [MaskRepair(side, framing, follow, all_affected) for framing in _MASK_FRAMINGS]
    if side != PREDICTIONS:
        return repairs[0 if follow else _best(on_boxes)], ""

    sample = search.sample(among=affected, with_masks=True)
    bounds = mask_corners(sample.predictions)
    written = Fit(sample, bounds)
    fits = [Fit(sample, each.in_image(sample.predictions, images, bounds)) for each in repairs]
    best = _best([fit.grade for fit in fits])
    evidence = tr("Fitted to the image, {evidence}.", evidence=fits[best].compared_with(written))
    return repairs[best], evidence if fits[best].count > written.count else ""


def _best(merits: list[float]) -> int:
    return int(np.argmax([_MARGIN * merits[0], *merits[1:]]))


class _Headers(NamedTuple):
    """Of some photos, as in `frames`. An unreadable photo counts as declared."""

    declared: Floats
    stored: Floats
    orientation: Ints

    @classmethod
    def of(cls, images: Images, image: Ints) -> "_Headers":
        shown, place = np.unique(image, return_inverse=True)
        read = [
            (photo_header(photo) if (photo := images.photos[index]) else None)
            or (*images.size(index), 1)
            for index in shown.tolist()
        ]
        table = np.array(read, np.int64).reshape(-1, 3)[place].T
        return cls(images.sizes[image].T.astype(float), table[:2].astype(float), table[2])

    @property
    def upright(self) -> Floats:
        return frames.oriented(self.stored, self.orientation).size

    @property
    def disagree(self) -> Bools:
        return np.asarray((self.upright != self.declared).any(axis=0))

    @property
    def are_odd(self) -> Bools:
        return self.disagree | (self.orientation > 1)


_PHOTO_FRAMES: dict[str, tuple[str, Callable[[_Headers], Frame]]] = {
    "photo-size": (
        tr_later("Scale the predictions from the photo's size to the declared size"),
        lambda photos: frames.stretched(photos.declared, photos.upright),
    ),
    "declared-size": (
        tr_later("Scale the predictions from the declared size to the photo's size"),
        lambda photos: frames.stretched(photos.upright, photos.declared),
    ),
    "upright": (
        tr_later("Undo the photo's EXIF rotation in the predictions"),
        lambda photos: frames.oriented(photos.declared, photos.orientation),
    ),
    "as-stored": (
        tr_later("Apply the photo's EXIF rotation to the predictions"),
        lambda photos: frames.oriented(photos.declared, _REVERSED[photos.orientation]),
    ),
}


class PhotoRepair(RepairData, frozen=True, tag="photos"):
    """Move predictions out of a frame that each photo's own header gives."""

    frame: str

    @property
    def name(self) -> str:
        return tr(_PHOTO_FRAMES[self.frame][0])

    def apply(self, sets: Sets, objects: Objects) -> None:
        headers = _Headers.of(sets.images, objects.image)
        frame = _PHOTO_FRAMES[self.frame][1](headers)
        objects.set_boxes(stored(frame.to_image(corners_of(objects.xywh))))
        move_points(objects, frame)
        rows = (headers.are_odd & objects.has(Flag.MASKED)).nonzero()[0]
        move_masks(objects, rows, frame, sets.images)


def photos_disagree(search: Search) -> bool:
    """Whether a first look finds a photo without its declared size."""
    return bool(_Headers.of(search.images, _with_photos(search)[:_FIRST_LOOK]).disagree.any())


def misdeclared_photos(search: Search) -> Mismatch | None:
    shown = _with_photos(search)[:_CLOSER_LOOK]
    if not _Headers.of(search.images, shown[:_FIRST_LOOK]).are_odd.any():
        return None
    headers = _Headers.of(search.images, shown)
    message, example = _description(headers)
    if search.holds_objects(PREDICTIONS):
        among = np.isin(np.arange(len(search.images)), shown[headers.are_odd])
        if mismatch := _with_repair(search, among, message):
            return mismatch
    if not headers.disagree.any():
        return None
    return Mismatch(("image-size",), message, TRUTH, int(shown[example]), blocking=False)


def _with_photos(search: Search) -> Ints:
    return search.image_order.compress(np.array(search.images.photos, bool)[search.image_order])


def _with_repair(search: Search, among: Bools, message: str) -> Mismatch | None:
    sample = search.sample(among=among)
    written = Fit.as_written(sample)
    if written.is_sound:
        return None
    headers = _Headers.of(search.images, sample.predictions.image)
    fits = {
        key: Fit(sample, frame(headers).to_image(written.corners))
        for key, (_, frame) in _PHOTO_FRAMES.items()
    }
    key, fit = max(fits.items(), key=lambda item: item[1].grade)
    if not (fit.is_sound and fit.explains(written)):  # if not sound, a second cause may be at work
        return None
    evidence = tr("Allowing for that, {evidence}.", evidence=fit.compared_with(written))
    example = fit.example_image(written)
    found = Mismatch(("image-size",), f"{message} {evidence}", PREDICTIONS, example)
    return found.repaired_by(PhotoRepair(PREDICTIONS, key), search.sets)


def _description(headers: _Headers) -> tuple[str, int]:
    """What is odd about the photos, and the position of the one that it quotes."""
    odd = headers.disagree if headers.disagree.any() else headers.are_odd
    first, counts = int(odd.argmax()), {"odd": odd.sum(), "checked": len(odd)}
    if not headers.disagree.any():
        return tr("{odd:,} of {checked:,} photos checked carry an EXIF rotation.", **counts), first
    declared, upright = headers.declared[:, first], headers.upright[:, first]
    if (declared != upright[::-1]).any():
        cause = tr("it may be a resized copy")
    elif (declared == headers.stored[:, first]).all():
        cause = tr("the declared size ignores its EXIF rotation")
    else:
        cause = tr("width and height are swapped")
    message = tr(
        "{odd:,} of {checked:,} photos checked do not have their declared size. "
        "One is {own} and declared as {declared}: {cause}.",
        own=size_name(upright),
        declared=size_name(declared),
        cause=cause,
        **counts,
    )
    return message, first
