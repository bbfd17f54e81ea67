"""Settling the size of each image: as declared, else from its photo or masks, else a stand-in."""

import posixpath
from collections.abc import Sequence

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints
from labelproof.data.columns import SPLIT
from labelproof.data.images import Images
from labelproof.data.masks import Runs, Size
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.formats.files import tracked
from labelproof.formats.image_pairing import ImagePairing
from labelproof.formats.names import made_unique, readable
from labelproof.formats.photos import photo_header, upright
from labelproof.formats.source import ImageEntry, Source

MAX_FRAME_PIXELS = 2**31 - 1  # run lengths are 32-bit numbers
_MOST_SIZED_FOR_CLASSES = 20_000  # photos; no figure of image classes depends on their sizes
_STAND_IN = 1000


def plausible_size(width: float | None, height: float | None) -> Size | None:
    """A declared size, unless it is missing, zero or absurd."""
    if width and height and width >= 1 and height >= 1 and width * height <= MAX_FRAME_PIXELS:
        return round(width), round(height)
    return None


def sized_images(sources: Sequence[Source], pairing: ImagePairing, progress: Progress) -> Images:
    sizes = np.zeros((len(pairing.entries), 2), np.int64)
    sides = list(zip(sources, pairing.image_of, strict=True))
    for source, image_of in reversed(sides):  # the ground truth has the last word
        sized = [at for at, entry in enumerate(source.images) if entry.size]
        declared = np.array([source.images[at].size for at in sized], np.int64).reshape(-1, 2)
        paired = image_of[sized] >= 0
        sizes[image_of[sized][paired]] = declared[paired]

    unsized = np.flatnonzero(sizes[:, 0] == 0).tolist() if any(pairing.photos) else []
    photos = [(image, photo) for image in unsized if (photo := pairing.photos[image])]
    if sources[0].labels_images and len(photos) > _MOST_SIZED_FOR_CLASSES:
        photos = []
    for image, photo in tracked(photos, tr("Reading photo sizes"), progress):
        if header := photo_header(photo):
            sizes[image] = upright(*header)
            if header[2] > 1 and not sources[0].labels_images:
                message = tr(
                    "Photos carry an EXIF rotation, and no set declares their size. The labels are "
                    "taken to be on the upright photo, as Ultralytics takes them. Check one."
                )
                sources[0].faults.add("image-size", "warning", message, (str(photo), ""))

    known = sizes[:, 0] > 0
    names = _names(pairing.entries)
    if not known.all():
        known = _fill_in(sizes, sides)
        if not sources[0].labels_images:
            _report(sides, names, known)
    in_pixels = known | any(not source.normalised for source in sources)
    images = Images(names, pairing.photos, sizes, known, in_pixels)
    if any(entry.split for entry in pairing.entries):
        images.extra[SPLIT] = SPLIT.of([entry.split or None for entry in pairing.entries])
    return images


def _names(entries: list[ImageEntry]) -> list[str]:
    """Equal ones are told apart by their splits, or else by their ids."""
    names = [readable(entry.name or str(entry.id)) for entry in entries]
    if len(set(names)) == len(names):
        return names
    if len({entry.split for entry in entries}) > 1:
        names = list(map(posixpath.join, (entry.split for entry in entries), names))
    return made_unique(
        names, [at if e.id is None else f"id {e.id}" for at, e in enumerate(entries)]
    )


def _fill_in(sizes: Ints, sides: list[tuple[Source, Ints]]) -> Bools:
    """Complete `sizes` from run-length masks, then with stand-ins. Returns which are real."""
    reach = np.zeros(sizes.shape)
    for source, image_of in sides:
        objects = source.as_written
        image = image_of[objects.image]
        rows = np.flatnonzero((image >= 0) & (sizes[image, 0] == 0))
        np.maximum.at(reach, image[rows], boxes.corners(objects.xywh[rows])[:, 2:])
        rows = rows[objects.has(Flag.MASKED, rows)]
        for row, mask in zip(rows.tolist(), objects.mask[rows], strict=True):
            if isinstance(mask, Runs):
                sizes[image[row]] = mask.size
    known = sizes[:, 0] > 0
    if any(source.normalised for source, _ in sides):
        sizes[~known] = _STAND_IN
    else:
        largest = int(MAX_FRAME_PIXELS**0.5)
        sizes[~known] = np.ceil(np.where(reach > 0, reach, _STAND_IN)).clip(1, largest)[~known]
    return known


def _report(sides: list[tuple[Source, Ints]], names: list[str], known: Bools) -> None:
    truth = sides[0][0]
    has_objects = np.zeros((2, len(names) + 1), bool)  # in pixels, normalised; -1 is the spare
    for source, image_of in sides:
        has_objects[int(source.normalised), image_of[source.as_written.image]] = True
    clashing = np.flatnonzero(has_objects[0, :-1] & has_objects[1, :-1] & ~known)
    unknown = np.flatnonzero(~known)
    if len(clashing):
        message = tr(
            "One side is in pixels and the other in fractions of the image, and the image's "
            "size is not known. Give the folder of photos (--images)."
        )
        place = str(truth.path), names[clashing[0]]
        truth.faults.add("image-size", "error", message, place, len(clashing), blocking=True)
    elif len(unknown):
        message = tr("Images have neither a declared size nor a readable photo.")
        if has_objects[1].any():
            message += " " + tr("Box IoU is unaffected, but object sizes are not known.")
        place = str(truth.path), names[unknown[0]]
        truth.faults.add("image-size", "note", message, place, len(unknown))
