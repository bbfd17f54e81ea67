"""How well predicted maps line up with the ground truth, whatever their classes are called."""

from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.class_votes import Votes
from labelproof.checks.mismatches.evidence import best_of_each, is_significant
from labelproof.checks.mismatches.frames import Framing, stretched
from labelproof.checks.mismatches.maps.case import MapCase
from labelproof.checks.mismatches.maps.moving import values_under
from labelproof.data.arrays import Floats, Ints, joined
from labelproof.data.run_maps import VOID, Shared
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

SIGMAS = 3.0
"""Fewer than for boxes: there are few causes to try, and no values to fit."""
_GRID = 160  # points along the longer side of an image
_FEWEST_POINTS = 8
_MATCH_KAPPA = 0.5
_SOUND_GRADE, _LEAST_GRADE = 0.35, 0.2
_FAR_BETTER = 2.0  # times the grade


class MapFit(NamedTuple):
    """A row for each class on each image of the ground truth, with its closest predicted class."""

    image: Ints
    truth: Ints
    predicted: Ints
    points: Ints
    kappa: Floats
    """Cohen's kappa of the two masks. Unlike IoU, it gives a background nothing for being large."""

    @staticmethod
    def of(case: MapCase, shown: list[int], framing: Framing = stretched) -> "MapFit":
        nothing = np.empty(0, np.int64)
        fits = [MapFit(nothing, nothing, nothing, nothing, np.empty(0))]
        fits += [_on_image(case, image, framing) for image in shown]
        columns = joined(fits)
        return MapFit(*columns)

    @property
    def grades(self) -> Floats:
        """0 up to the kappa of a match, rising to 1."""
        return np.maximum(self.kappa - _MATCH_KAPPA, 0) / (1 - _MATCH_KAPPA)

    @property
    def grade(self) -> float:
        """The mean, weighted by side length: even good models miss many specks."""
        return float(np.average(self.grades, weights=self.points**0.5)) if len(self.image) else 0

    @property
    def is_sound(self) -> bool:
        return self.grade >= _SOUND_GRADE

    @property
    def is_telling(self) -> bool:
        """Whether the maps have more in common than luck gives."""
        return self.grade >= _LEAST_GRADE

    @property
    def votes(self) -> Votes:
        matched = self.grades > 0
        return Votes(self.image[matched], self.truth[matched], self.predicted[matched])

    def far_exceeds(self, other: "MapFit") -> bool:
        return self.is_telling and self.grade >= _FAR_BETTER * other.grade

    def explains(self, other: "MapFit") -> bool:
        return self.far_exceeds(other) and is_significant(self.grades - other.grades, SIGMAS)


def _on_image(case: MapCase, image: int, framing: Framing) -> MapFit:
    size = case.images.size(image)
    step = -(-max(size) // _GRID)
    truth = values_under(case.labels(TRUTH, image), stretched, size, step)
    predicted = values_under(case.labels(PREDICTIONS, image), framing, size, step)
    scored = truth != VOID
    points = truth[scored].astype(np.int64), predicted[scored].astype(np.int64)
    first, second, both = Shared(*points, np.ones(scored.sum(), np.int64)).summed()
    own, other = (np.bincount(side - VOID, both)[side - VOID] for side in (first, second))
    by_chance = own * other / max(both.sum(), 1)
    kappa = (both - by_chance) / np.maximum((own + other) / 2 - by_chance, 1) * (second != VOID)
    best = best_of_each(first, kappa)
    best = best[own[best] >= _FEWEST_POINTS]
    images = np.full(len(best), image)
    return MapFit(images, first[best], second[best], own[best].astype(np.int64), kappa[best])
