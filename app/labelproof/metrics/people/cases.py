"""How two people's labels relate, and shares of that with their intervals."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.run_maps import VOID
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.map_pixels import values_at

TAIL = 0.025
MOST_IMAGES = 10_000
# Few errors cannot show how they cluster. So a correlation within images is assumed, and weighs
# as much as this many images with errors.
_ASSUMED_CORRELATION, _ASSUMED_WEIGHT = 0.3, 2


@dataclass(frozen=True)
class Share:
    """A binomial share of fewer, independent trials (Korn and Graubard's effective sample size)."""

    value: float
    """NaN if there is nothing to divide by."""
    images: int
    trials: float

    @classmethod
    def of(cls, hits: NDArray[Any], totals: NDArray[Any]) -> Self:
        """From counts per image."""
        hits, totals = hits[totals > 0], totals[totals > 0].astype(np.float64)
        if not (images := len(totals)):
            return cls(math.nan, 0, 0)
        total = totals.sum()
        value = float(hits.sum() / total)
        inflation = 1 + (totals @ totals / total - 1) * _ASSUMED_CORRELATION
        telling = int(min(np.count_nonzero(hits), np.count_nonzero(hits < totals)))
        if telling and images > 1:
            spread = (np.square(hits - value * totals) / (1 - totals / total)).sum()
            measured = spread / (total * value * (1 - value))
            inflation = (_ASSUMED_WEIGHT * inflation + telling * measured) / (
                _ASSUMED_WEIGHT + telling
            )
        return cls(value, images, float(total / max(inflation, 1)))

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, at 95%."""
        from scipy.special import betaincinv

        if not self.images:
            return 0, 1
        hits, misses = self._counts
        low = float(betaincinv(hits, misses + 1, TAIL)) if hits else 0
        return low, float(betaincinv(hits + 1, misses, 1 - TAIL)) if misses else 1

    def chance_if_at_most(self, limit: float) -> float:
        """The p-value of so high a share."""
        from scipy.special import betainc

        hits, misses = self._counts
        return float(betainc(hits, misses + 1, limit)) if self.value > limit else 1

    def clears(self, mark: float) -> bool:
        """Whether the interval lies wholly on one side of a mark."""
        low, high = self.interval
        return low >= mark or high < mark

    def images_to_clear(self, mark: float) -> int | None:
        """How many more images like these it would take. None if no likely number would do."""
        if not self.images:
            return None

        def is_enough(more: int) -> bool:
            images = self.images + more
            larger = replace(self, images=images, trials=self.trials * images / self.images)
            return larger.clears(mark)

        more = bisect_left(range(MOST_IMAGES), True, key=is_enough)
        return more if more < MOST_IMAGES else None

    @property
    def _counts(self) -> tuple[float, float]:
        """Few images measure their own spread poorly, which Student's t allows for."""
        from scipy.special import ndtri, stdtrit

        trials = self.trials * (ndtri(TAIL) / stdtrit(max(self.images - 1, 1), TAIL)) ** 2
        return trials * self.value, trials * (1 - self.value)


class Cases(NamedTuple):
    """A row per pair of objects that were assigned to each other, and per object left over.

    In semantic maps, a row per pair of segments that share pixels.
    """

    image: Ints
    first: Ints
    second: Ints
    """Ids, or VOID where that side has nothing."""
    actual: Ints
    said: Ints
    """The classes of `first` and `second`, or VOID."""
    weight: Ints
    """1, or the number of pixels."""

    @staticmethod
    def of(comparison: Comparison) -> "Cases":
        first, second, weight = comparison.assigned()
        a, b = (side.objects for side in comparison.pairing.sides)
        image = np.maximum(values_at(a.image, first, VOID), values_at(b.image, second, VOID))
        labels = values_at(a.label, first, VOID), values_at(b.label, second, VOID)
        return Cases(image, first, second, *labels, weight)

    def where(self, kept: Bools) -> "Cases":
        return Cases._make(column[kept] for column in self)

    def totals(self) -> tuple[int, int, int, int]:
        """Matched, of another class, only in the first set, and only in the second."""
        right, missing, extra = self.actual == self.said, self.second == VOID, self.first == VOID
        matched, only_a, only_b = (int(self.weight[rows].sum()) for rows in (right, missing, extra))
        return matched, int(self.weight.sum()) - matched - only_a - only_b, only_a, only_b

    def per_image(self, chosen: Bools) -> Floats:
        length = self.image.max(initial=0) + 1
        return np.bincount(self.image[chosen], self.weight[chosen], length).astype(np.float64)

    def share(self, hits: Bools, among: Bools) -> Share:
        return Share.of(self.per_image(hits & among), self.per_image(among))
