"""Photos that disagree with their declared size, or that carry an EXIF rotation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.case import Case
from labelproof.checks.mismatches.evidence import Fit
from labelproof.checks.mismatches.frames import Frame, corners_of
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.moving import move_masks, set_boxes
from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.formats.photos import photo_header
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_FIRST_LOOK, _CLOSER_LOOK = 16, 300  # headers
_REVERSED = np.array([0, 1, 2, 3, 4, 5, 8, 7, 6])  # the orientation that undoes each


class _Headers(NamedTuple):
    """Of some photos, as in `frames`. An unreadable photo counts as declared."""

    declared: Floats
    stored: Floats
    orientation: Ints

    @property
    def upright(self) -> Floats:
        return frames.oriented(self.stored, self.orientation).size

    @property
    def disagree(self) -> Bools:
        return np.asarray((self.upright != self.declared).any(axis=0))

    @property
    def are_odd(self) -> Bools:
        return self.disagree | (self.orientation > 1)


_REPAIRS: dict[str, Callable[[_Headers], Frame]] = {
    "Scale the predictions from the photo's size to the declared size": lambda photos: (
        frames.stretched(photos.declared, photos.upright)
    ),
    "Scale the predictions from the declared size to the photo's size": lambda photos: (
        frames.stretched(photos.upright, photos.declared)
    ),
    "Undo the photo's EXIF rotation in the predictions": lambda photos: frames.oriented(
        photos.declared, photos.orientation
    ),
    "Apply the photo's EXIF rotation to the predictions": lambda photos: frames.oriented(
        photos.declared, _REVERSED[photos.orientation]
    ),
}


@dataclass
class _Photos:
    """Reads each header once, when it is needed."""

    images: Images
    _read: dict[int, tuple[int, int, int]] = field(default_factory=dict)

    def headers(self, image: Ints) -> _Headers:
        shown, place = np.unique(image, return_inverse=True)
        for index in set(shown.tolist()) - self._read.keys():
            photo = self.images.photos[index]
            header = photo_header(photo) if photo else None
            self._read[index] = header or (*self.images.size(index), 1)
        table = np.array([self._read[i] for i in shown.tolist()], np.int64).reshape(-1, 3)[place].T
        return _Headers(self.images.sizes[image].T.astype(float), table[:2].astype(float), table[2])

    def corners(self, repair: str, objects: Objects) -> Floats:
        return _REPAIRS[repair](self.headers(objects.image)).to_image(corners_of(objects.xywh))

    def apply(self, repair: str, objects: Objects) -> None:
        headers = self.headers(objects.image)
        set_boxes(objects, self.corners(repair, objects))
        rows = (headers.are_odd & objects.has(Flag.MASKED)).nonzero()[0]
        move_masks(objects, rows, _REPAIRS[repair](headers), self.images)


def photos_disagree(case: Case) -> bool:
    """Whether a first look finds a photo without its declared size."""
    return bool(_Photos(case.images).headers(_with_photos(case)[:_FIRST_LOOK]).disagree.any())


def misdeclared_photos(case: Case) -> Mismatch | None:
    photos, shown = _Photos(case.images), _with_photos(case)
    if not photos.headers(shown[:_FIRST_LOOK]).are_odd.any():
        return None
    shown = shown[:_CLOSER_LOOK]
    headers = photos.headers(shown)
    message, example = _description(headers)
    if case.holds_objects(PREDICTIONS):
        among = np.isin(np.arange(len(case.images)), shown[headers.are_odd])
        if mismatch := _with_repair(case, photos, among, message):
            return mismatch
    if not headers.disagree.any():
        return None
    return Mismatch(
        ("image-size",), message, TRUTH, None, None, int(shown[example]), blocking=False
    )


def _with_photos(case: Case) -> Ints:
    return case.image_order.compress(np.array(case.images.photos, bool)[case.image_order])


def _with_repair(case: Case, photos: _Photos, among: Bools, message: str) -> Mismatch | None:
    sample = case.sample(among=among)
    written = Fit.as_written(sample)
    if written.is_sound:
        return None
    fits = {repair: Fit(sample, photos.corners(repair, sample.predictions)) for repair in _REPAIRS}
    repair, fit = max(fits.items(), key=lambda item: item[1].grade)
    if not (fit.is_sound and fit.explains(written)):  # if not sound, a second cause may be at work
        return None
    return Mismatch(
        ("image-size",),
        f"{message} Allowing for that, {fit.compared_with(written)}.",
        PREDICTIONS,
        repair,
        lambda objects: photos.apply(repair, objects),
        fit.example_image(written),
    )


def _description(headers: _Headers) -> tuple[str, int]:
    """A sentence about the photos, and the position of the one that it quotes."""
    odd = headers.disagree if headers.disagree.any() else headers.are_odd
    first = int(odd.argmax())
    declared, upright = headers.declared[:, first], headers.upright[:, first]
    share = f"{odd.sum():,} of {len(odd):,} photos checked"
    if not headers.disagree.any():
        return f"{share} carry an EXIF rotation.", first
    if (declared != upright[::-1]).any():
        cause = "it may be a resized copy"
    elif (declared == headers.stored[:, first]).all():
        cause = "the declared size ignores its EXIF rotation"
    else:
        cause = "width and height are swapped"
    sizes = "One is {:g}×{:g} and declared as {:g}×{:g}".format(*upright, *declared)
    return f"{share} do not have their declared size. {sizes}: {cause}.", first
