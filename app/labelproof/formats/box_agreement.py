"""How well two sets' boxes agree under some pairing of their images, judged on a sample."""

from pathlib import Path

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints, place_in_run
from labelproof.formats.photos import photo_size
from labelproof.formats.source import ImageEntry, Source

_SAMPLED_IMAGES, _SAMPLED_BOXES = 40, 4000
_ENOUGH = 0.3  # the share of labels that is found, where images are paired rightly
_FEWEST, _CLEARLY = 3, 4
_BEST_PER_IMAGE, _LABELS_SEARCHED, _CLOSE_IOU = 8, 50_000, 0.75


class BoxAgreement:
    """For sources that are not bound yet. Classes do not count, as they may be misnumbered too."""

    def __init__(
        self,
        truth: Source,
        image_of: Ints,
        source: Source,
        entries: list[ImageEntry],
        photos: list[Path | None],
    ) -> None:
        self.source, self.entries = source, entries
        self._truth, self._image_of, self._photos = truth, image_of, photos

    def is_poor(self, found: Ints) -> bool:
        if not (len(self._truth.as_written) and len(self.source.as_written)):
            return False
        matched, possible = self.matches(found)
        return matched < _ENOUGH * max(possible, 1)

    def prefers(self, other: Ints, found: Ints) -> bool:
        """Judged by the images that the two pair differently."""
        other, found = (np.where(other != found, each, -1) for each in (other, found))
        if other.max(initial=-1) < 0:
            return False
        matched, possible = self.matches(other)
        return matched >= max(_ENOUGH * possible, _CLEARLY * self.matches(found)[0], _FEWEST)

    def matches(self, found: Ints) -> tuple[int, int]:
        """How many labels have a box on them, and how many could have."""
        truth, own = self._truth.as_written, self.source.as_written
        sampled = (found >= 0) & ((found >= 0).cumsum() <= _SAMPLED_IMAGES)
        rows = np.flatnonzero(sampled[own.image])[:_SAMPLED_BOXES]
        images = found[own.image[rows]]
        labelled = self._image_of[truth.image]
        labels = np.flatnonzero(np.isin(labelled, images))[:_SAMPLED_BOXES]
        first = self._comparable(self._truth, truth.xywh[labels], labelled[labels])
        second = self._comparable(self.source, own.xywh[rows], images)
        matched = np.zeros(len(labels), np.bool_)
        for pairs in boxes.in_batches(first, labelled[labels], second, images):
            matched[pairs.first[pairs.iou > 0.5]] = True
        return int(matched.sum()), min(len(labels), len(rows))

    def fit_other_images(self, found: Ints) -> bool:
        """Whether the best boxes of many images lie on most labels of some other image."""
        if self._truth.normalised != self.source.normalised:
            return False
        truth, own = self._truth.as_written, self.source.as_written
        rows = np.flatnonzero(own.image < _SAMPLED_IMAGES)
        rows = rows[np.lexsort((-own.score[rows], own.image[rows]))]
        rows = rows[place_in_run(own.image[rows]) < _BEST_PER_IMAGE]
        labels, met = truth.xywh[:_LABELS_SEARCHED], [np.empty((0, 2), np.int64)]
        for pairs in boxes.in_batches(own.xywh[rows], 0 * rows, labels, np.zeros(len(labels), int)):
            close = pairs.iou > _CLOSE_IOU
            met.append(np.column_stack([own.image[rows[pairs.first[close]]], pairs.second[close]]))
        images, matched = np.unique(np.concatenate(met), axis=0).T
        (images, others), counts = np.unique(
            [images, truth.image[matched]], axis=1, return_counts=True
        )
        fits = (counts >= _FEWEST) & (2 * counts >= np.bincount(truth.image)[others])
        moved = np.setdiff1d(images[fits], images[fits & (self._image_of[others] == found[images])])
        return len(moved) >= max(_FEWEST, min(len(found), _SAMPLED_IMAGES) / 5)

    def _comparable(self, source: Source, xywh: Floats, images: Ints) -> Floats:
        if not source.normalised or self._truth.normalised == self.source.normalised:
            return xywh
        sizes = {image: self._size(image) for image in set(images.tolist())}
        scales = np.array([sizes[image] * 2 for image in images.tolist()], np.float64)
        return xywh * scales.reshape(-1, 4)

    def _size(self, image: int) -> tuple[int, int]:
        photo = self._photos[image]
        return self.entries[image].size or (photo and photo_size(photo)) or (1, 1)
