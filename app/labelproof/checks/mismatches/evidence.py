"""How well predicted boxes fit a sample, and when one fit is far better than another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelproof.checks.mismatches.case import Sample
from labelproof.checks.mismatches.frames import corners_of, sizes_of, stored
from labelproof.data.arrays import Bools, Floats, Ints, run_starts
from labelproof.data.objects import Objects
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection

MATCH_IOU = 0.5
SIGMAS = 4.0
"""How far a gain must lie beyond chance. It takes at least its square in objects."""
_SOUND_GRADE = 0.35  # per object; a sample that reaches it is not searched
_FAR_BETTER = 2.0  # times the grade
_MORE_MATCHES = 1.2
_LEAST_MATCHED = 0.1  # of the objects that could match


def is_significant(gains: Floats | Ints, sigmas: float = SIGMAS) -> bool:
    """A paired test: are these changes, one per object, too one-sided to be chance?"""
    return bool(gains.any() and gains.sum() >= sigmas * np.sqrt(np.square(gains).sum()))


def best_of_each(keys: Ints, merit: Floats) -> Ints:
    """For each distinct key, the position with the highest merit."""
    order = np.lexsort((-merit, keys))
    return order[run_starts(keys[order])]


def busiest_image(image: Ints, gains: Floats | Ints | Bools) -> int:
    """The image whose objects gain most."""
    return int(np.bincount(image, gains).argmax())


@dataclass(frozen=True, eq=False)
class Fit:
    """A sample, with other boxes in place of the predicted ones."""

    sample: Sample
    corners: Floats

    @classmethod
    def as_written(cls, sample: Sample) -> "Fit":
        return cls(sample, corners_of(sample.predictions.xywh))

    def overlaps(self, least_iou: float) -> Overlaps:
        """Each prediction with the object that it covers best, whatever their classes."""
        predictions = replace(self.sample.predictions, xywh=stored(self.corners))
        table = BoxGeometry().overlaps(_whole(self.sample.truth), _whole(predictions))
        table = table.where(table.iou >= least_iou)
        return table.where(best_of_each(table.prediction, table.iou))

    def pairs(self, least_iou: float) -> Overlaps:
        """`overlaps`, with only the closest prediction of each object."""
        table = self.overlaps(least_iou)
        return table.where(best_of_each(table.truth, table.iou))

    @cached_property
    def matches(self) -> Overlaps:
        return self.pairs(MATCH_IOU)

    @property
    def count(self) -> int:
        return len(self.matches.iou)

    @cached_property
    def grades(self) -> Floats:
        """Per object: 0 up to the IoU of a match, rising to 1. Large boxes match too easily."""
        grades = np.zeros(len(self.sample.truth))
        grades[self.matches.truth] = (self.matches.iou - MATCH_IOU) / (1 - MATCH_IOU)
        return grades

    @property
    def grade(self) -> float:
        return float(self.grades.sum())

    @property
    def is_sound(self) -> bool:
        return self.grade >= _SOUND_GRADE * self._most_matches

    def explains(self, written: "Fit") -> bool:
        """Whether this is far better than the boxes as written, and than luck."""
        least = max(_MORE_MATCHES * written.count, _LEAST_MATCHED * self._most_matches)
        return self.count >= least and self._beats(written) and self._beats(self._by_chance())

    def example_image(self, written: "Fit") -> int:
        return busiest_image(self.sample.truth.image, self.grades - written.grades)

    def compared_with(self, written: "Fit") -> str:
        return f"{self.count:,} objects match instead of {written.count:,}{self.sample.scope}"

    def without_bias(self) -> "Fit":
        """With the error removed that a model makes in proportion to the size of each box."""
        fit, truth = self, corners_of(self.sample.truth.xywh)
        for least_iou in 0.05, 0.3, MATCH_IOU:
            pairs, size = fit.pairs(least_iou), fit.corners[1] - fit.corners[0]
            if len(pairs.iou):
                errors = truth[..., pairs.truth] - fit.corners[..., pairs.prediction]
                bias = np.median(errors / size[:, pairs.prediction], axis=-1, keepdims=True)
                fit = Fit(self.sample, fit.corners + bias * size)
        return fit

    def _beats(self, other: "Fit") -> bool:
        far_better = self.grade >= _FAR_BETTER * other.grade
        return far_better and is_significant(self.grades - other.grades)

    def _by_chance(self) -> "Fit":
        """The same boxes, each image's on the next image."""
        own, images = self.sample.predictions, self.sample.images
        shown, place = np.unique(own.image, return_inverse=True)
        astray = replace(own, image=np.roll(shown, -1)[place])
        corners = self.corners * sizes_of(astray, images) / sizes_of(own, images)
        return Fit(self.sample._replace(predictions=astray), corners)

    @property
    def _most_matches(self) -> int:
        sides, length = (self.sample.truth, self.sample.predictions), len(self.sample.images)
        return int(np.minimum(*(np.bincount(s.image, minlength=length) for s in sides)).sum())


def _whole(objects: Objects) -> Selection:
    return Selection(objects, np.arange(len(objects)), objects.image)
