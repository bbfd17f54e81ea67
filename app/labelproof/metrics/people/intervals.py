"""Shares with intervals that respect clustering: an image's objects go right or wrong together."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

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
