"""Whether a delivery's accuracy is above a pass mark, from a sample that may be stopped at will.

The evidence is the fortune of a gambler who bets, image by image, against the pass mark. If the
accuracy is no better than the mark, the bets are fair, and the chance that the fortune ever grows
fortyfold is 2.5%, however often one looks. It is a little more where very large images go wrong,
since no bet can lose more than the whole fortune.
"""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats

ENOUGH = np.log(1 / 0.025)
_STAKES = np.array([0.95, 0.6, 0.25, 0.06])
"""The share of the fortune that is lost on an image of the usual size that is wholly wrong."""
_PURSES = np.array([0.55, 0.25, 0.12, 0.08])
"""How the fortune is divided among the stakes."""
_MOST_IMAGES = 20_000


class Delivery(NamedTuple):
    """What is known before any image is checked."""

    images: int
    mean_size: float
    usual_size: float
    """Objects per image, leaning to the larger images, on which more can go wrong at once."""

    @classmethod
    def of(cls, sizes: Floats) -> "Delivery":
        if not len(sizes):
            return cls(0, 1, 1)
        mean = max(float(sizes.mean()), 1 / len(sizes))
        return cls(len(sizes), mean, max(float(np.mean(sizes**3.0)) / mean, 1) ** 0.5)


class Sample(NamedTuple):
    """For each image that was checked, in the order of drawing."""

    wrong: Floats
    total: Floats
    delivery: Delivery

    @property
    def accuracy(self) -> float | None:
        return 1 - float(self.wrong.sum() / self.total.sum()) if self.total.any() else None

    def is_above(self, mark: float) -> bool:
        if self._is_complete:
            return self.accuracy is not None and round(self.accuracy, 12) >= mark
        return bool(self.evidence(mark, above=True)[-1] >= ENOUGH)

    def is_below(self, mark: float) -> bool:
        if self._is_complete:
            return self.accuracy is not None and not self.is_above(mark)
        return bool(self.evidence(mark, above=False)[-1] >= ENOUGH)

    @property
    def interval(self) -> tuple[float, float]:
        """The pass marks that it would neither clear nor fail."""
        if (accuracy := self.accuracy) is None:
            return 0.0, 1.0
        if self._is_complete:
            return accuracy, accuracy
        ends = []
        for outside, is_clear in (0.0, self.is_above), (1.0, self.is_below):
            inside = accuracy
            for _ in range(20):
                middle = (outside + inside) / 2
                outside, inside = (middle, inside) if is_clear(middle) else (outside, middle)
            ends.append(outside)
        return ends[0], ends[1]

    def evidence(self, mark: float, above: bool) -> Floats:
        """The logarithm of the fortune, at the start and after each image."""
        gains = ((1 - mark) * self.total - self.wrong) * (1 if above else -1)
        # What the checked images have gained, the others would have to lose.
        gains += (gains.cumsum() - gains) / (self.delivery.images - np.arange(len(gains)))
        worst = self.delivery.usual_size * max(mark if above else 1 - mark, 1e-9)
        with np.errstate(divide="ignore"):
            steps = np.log((1 + _STAKES[:, None] * gains / worst).clip(0))
        fortunes = np.pad(steps.cumsum(axis=1), [(0, 0), (1, 0)]) + np.log(_PURSES)[:, None]
        return np.asarray(np.logaddexp.reduce(fortunes))

    def images_to_decide(self, mark: float) -> int:
        """About how many more it takes, if they go as these did and a little as a good delivery."""
        size, seen = self.delivery.mean_size, len(self.total)
        left = self.delivery.images - seen
        rate = (self.wrong.sum() + 5 * size * (1 - mark) / 4) / (self.total.sum() + 5 * size)
        total = np.full(min(left, _MOST_IMAGES), size)
        wrong = np.diff(np.rint(np.arange(len(total) + 1) * size * rate))
        longer = Sample(np.append(self.wrong, wrong), np.append(self.total, total), self.delivery)
        evidence = np.maximum(longer.evidence(mark, True), longer.evidence(mark, False))
        return int(next(iter(np.flatnonzero(evidence[seen + 1 :] >= ENOUGH) + 1), left))

    @property
    def _is_complete(self) -> bool:
        return len(self.total) >= self.delivery.images
