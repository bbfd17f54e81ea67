"""How well predicted boxes fit a sample, and the values of a placement that make them fit best.

Which prediction belongs to which object is not known, so every likely pair votes for the values
that would make it coincide. The values with the most votes are then refined on the matches.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.box_repairs import Placement
from labelproof.checks.mismatches.frames import corners_of, paired_iou, sizes_of, stored
from labelproof.checks.mismatches.search import ObjectSample
from labelproof.data.arrays import Bools, Floats, Ints, median, place_in_run, ranges, run_starts
from labelproof.data.objects import Objects
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection

MATCH_IOU = 0.5
SIGMAS = 4.0
"""How far a gain must lie beyond chance. It takes at least its square in objects."""
_SOUND_GRADE = 0.35  # per object; a sample that reaches it is not searched
FAR_BETTER = 2.0  # times the grade
_MORE_MATCHES = 1.2
_LEAST_MATCHED = 0.1  # of the objects that could match


_MOST_PAIRS = 3000
_HOPEFUL_IOU, _VOTER_IOU = 0.1, 0.7  # after one step towards its values, and after two
_MOST_VOTES, _FEWEST_VOTES = 300, 5
_VOTE_STEPS, _VOTE_SHARE = 4, 0.015  # votes agree within some steps plus a share of their value
_ROUND_STEPS = (32, 100)  # sizes are usually multiples of these
_ROUND_SHARE = 0.004
_EDGE_NOISE = 0.02  # of a box's size, plus a pixel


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

    sample: ObjectSample
    corners: Floats

    @classmethod
    def as_written(cls, sample: ObjectSample) -> "Fit":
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
        return self.grade >= _SOUND_GRADE * self.most_matches

    def explains(self, written: "Fit") -> bool:
        """Whether this is far better than the boxes as written, and than luck."""
        least = max(_MORE_MATCHES * written.count, _LEAST_MATCHED * self.most_matches)
        return self.count >= least and self._beats(written) and self._beats(self._by_chance())

    def example_image(self, written: "Fit") -> int:
        return busiest_image(self.sample.truth.image, self.grades - written.grades)

    def compared_with(self, written: "Fit") -> str:
        return self.sample.matches(self.count, written.count)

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
        far_better = self.grade >= FAR_BETTER * other.grade
        return far_better and is_significant(self.grades - other.grades)

    def _by_chance(self) -> "Fit":
        """The same boxes, each image's on the next image."""
        own, images = self.sample.predictions, self.sample.images
        shown, place = np.unique(own.image, return_inverse=True)
        astray = replace(own, image=np.roll(shown, -1)[place])
        corners = self.corners * sizes_of(astray, images) / sizes_of(own, images)
        return Fit(self.sample._replace(predictions=astray), corners)

    @property
    def most_matches(self) -> int:
        sides, length = (self.sample.truth, self.sample.predictions), len(self.sample.images)
        return int(np.minimum(*(np.bincount(s.image, minlength=length) for s in sides)).sum())


def _whole(objects: Objects) -> Selection:
    return Selection(objects, np.arange(len(objects)), objects.image)


class Pairs(NamedTuple):
    """Boxes of the ground truth, the predictions that may belong to them, and the images' sizes."""

    truth: Floats
    predicted: Floats
    sizes: Floats

    @classmethod
    def of(cls, sample: ObjectSample, corners: Floats, truth: Ints, predictions: Ints) -> "Pairs":
        boxes, sizes = corners_of(sample.truth.xywh), sizes_of(sample.truth, sample.images)
        return cls(boxes.take(truth, -1), corners.take(predictions, -1), sizes.take(truth, -1))

    def take(self, rows: Ints) -> "Pairs":
        return Pairs(*(column.take(rows, -1) for column in self))


def likely_pairs(sample: ObjectSample, corners: Floats) -> Pairs:
    """The most confident predictions of each image, each with every object of that image."""
    image = sample.predictions.image
    leading = (place_in_run(image) < max(_MOST_PAIRS // len(sample.truth), 1)).nonzero()[0]
    start, stop = (image[leading].searchsorted(sample.truth.image, s) for s in ("left", "right"))
    truth = np.arange(len(start)).repeat(stop - start)
    return Pairs.of(sample, corners, truth, leading[ranges(start, stop - start)])


def elected(placement: Placement, pairs: Pairs) -> Floats | None:
    """The values that most pairs agree on, if enough do."""
    votes = np.array([*placement.start.values()], float)[:, None].repeat(
        pairs.sizes.shape[1], axis=1
    )
    if not placement.start:
        return votes[:, :1]
    for least_iou, most in (_HOPEFUL_IOU, None), (_VOTER_IOU, _MOST_VOTES):
        slopes, errors = _linearised(placement, votes, pairs)
        votes = _kept_sane(placement, votes + _least_squares(slopes, errors))
        placed_truth = placement.frame(pairs.sizes, votes).from_image(pairs.truth)
        iou = paired_iou(placed_truth, pairs.predicted)
        voters = (iou >= least_iou).nonzero()[0]
        if len(voters) < _FEWEST_VOTES:
            return None
        voters = voters[np.argsort(-iou[voters])[:most]]
        pairs, votes = pairs.take(voters), votes.take(voters, -1)  # keeps each row contiguous
    leeway = _VOTE_STEPS * placement.step + _VOTE_SHARE * np.abs(votes)
    agree = np.logical_and.reduce(np.abs(votes[:, :, None] - votes[:, None]) <= leeway[:, :, None])
    majority = agree[agree.sum(axis=1, dtype=np.int16).argmax()]
    if majority.sum() < _FEWEST_VOTES:
        return None
    return median(votes[:, majority])


def placed(placement: Placement, values: Floats, sample: ObjectSample, corners: Floats) -> Fit:
    """The fit of predicted `corners` once the placement is undone."""
    frame = placement.frame(sizes_of(sample.predictions, sample.images), values)
    return Fit(sample, frame.to_image(corners))


def refined(placement: Placement, values: Floats, sample: ObjectSample, corners: Floats) -> Floats:
    """The round values that bring the matches closest, with little weight on stray edges."""
    for _ in range(3 if placement.start else 0):
        matches = placed(placement, values, sample, corners).matches
        pairs = Pairs.of(sample, corners, matches.truth, matches.prediction)
        noise = np.tile(1 + _EDGE_NOISE * np.abs(pairs.predicted[1] - pairs.predicted[0]), (2, 1))
        for _ in range(3):
            slopes, errors = _linearised(placement, values, pairs)
            weight = 1 / np.hypot(noise, errors)
            pooled = (slopes * weight).reshape(len(values), -1, 1)
            step = _least_squares(pooled, (errors * weight).reshape(-1, 1))
            values = _kept_sane(placement, values + step)
    return _rounded(values / placement.step) * placement.step


def _linearised(placement: Placement, values: Floats, pairs: Pairs) -> tuple[Floats, Floats]:
    """How the four edges move with each value, and how far they are from the predicted ones."""

    def edges(at: Floats) -> Floats:
        return placement.frame(pairs.sizes, at).from_image(pairs.truth).reshape(4, -1)

    here, nudge = edges(values), placement.step / 100
    slopes = [(edges(values + nudge * one[:, None]) - here) / nudge for one in np.eye(len(values))]
    return np.array(slopes), pairs.predicted.reshape(4, -1) - here


def _least_squares(slopes: Floats, errors: Floats) -> Floats:
    """One solution per column, from slopes of shape (value, equation, column).

    There are one or two values, for which Cramer's rule is far quicker than `np.linalg`.
    """
    normal = np.einsum("aen,ben->abn", slopes, slopes)
    normal += 1e-9 * (1 + normal.trace()) * np.eye(len(slopes))[..., None]
    target: Floats = np.einsum("aen,en->an", slopes, errors)
    if len(slopes) == 1:
        return np.asarray(target / normal[0])
    (a, b), (_, d) = normal
    return np.asarray((np.array([d, a]) * target - b * target[::-1]) / (a * d - b * b))


def _kept_sane(placement: Placement, values: Floats) -> Floats:
    """Values that start positive are sizes or factors, and stay positive."""
    return np.maximum(values, placement.step) if min(placement.start.values()) > 0 else values


def _rounded(steps: Floats) -> Floats:
    options = np.array([np.round(steps / unit) * unit for unit in _ROUND_STEPS])
    nearest = np.take_along_axis(options, np.abs(options - steps).argmin(axis=0)[None], 0)[0]
    is_near = np.abs(nearest - steps) <= _ROUND_SHARE * np.abs(steps)
    return np.where(is_near, nearest, np.round(steps)) + 0.0  # never -0
