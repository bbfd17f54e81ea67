"""Paired bootstrap intervals: both models are scored on the same resamples of the images."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.versus.resampled_ap import Weights
from labelproof.metrics.versus.resampling import Resampler

LEVEL = 0.95
RESAMPLES = 1000
FEWEST_RESAMPLES = 100
FEWEST_IMAGES = 10
"""With labels on fewer, resamples are too alike to show the noise, so there is no interval."""

_MOST_WEIGHTS = 8_000_000  # held at once
_MOST_AT_ONCE = 1000


class Interval(NamedTuple):
    """Of the second model's figure minus the first's."""

    low: float
    high: float

    @property
    def beyond_noise(self) -> bool:
        return self.low > 0 or self.high < 0


class Intervals(NamedTuple):
    figures: dict[str, Interval]
    per_class: dict[str, Interval]
    resamples: int
    seed: int


class Bootstrap:
    """A snapshot of two comparisons. `run` changes nothing, so it may run on any thread."""

    def __init__(
        self,
        first: Comparison,
        second: Comparison,
        resampler: Callable[[Comparison], Resampler],
    ) -> None:
        self._resamplers = resampler(first), resampler(second)
        pairing = first.pairing
        self._classes, self._image_count = [*pairing.classes], len(pairing.images)
        truth, rows = pairing.truth.objects, pairing.truth.existing_rows()
        rows = rows[~pairing.ignored(rows)]
        occurrences = np.unique(truth.label[rows] << 32 | truth.image[rows])
        self._common = np.flatnonzero(np.bincount(occurrences >> 32) >= FEWEST_IMAGES)
        """The classes that get an interval."""
        self._labelled_images = len(np.unique(truth.image[rows]))

    def run(
        self, progress: Progress = quietly, resamples: int = RESAMPLES, seed: int = 0
    ) -> Intervals:
        if resamples < FEWEST_RESAMPLES:
            raise InputError(
                tr(
                    "An interval needs {least} resamples, not {count}.",
                    least=FEWEST_RESAMPLES,
                    count=resamples,
                )
            )
        if seed < 0:
            raise InputError(tr("The seed must be 0 or more, not {seed}.", seed=seed))
        if self._labelled_images < FEWEST_IMAGES:
            return Intervals({}, {}, resamples, seed)
        rng, done = np.random.default_rng(seed), 0
        at_once = min(
            max(_MOST_WEIGHTS // max(self._image_count, len(self._classes)), 1), _MOST_AT_ONCE
        )
        sizes = np.diff([*range(0, resamples, at_once), resamples]).tolist()

        def report(step: str, part: float | None) -> None:
            progress(tr("Resampling images"), (done + (part or 0)) / (2 * len(sizes)))

        differences: list[Floats] = []
        for size in sizes:
            weights, scored = draw(rng, self._image_count, size), []
            if not differences:  # the images as they are come first
                weights = np.insert(weights, 0, 1, axis=1)
            for resampler in self._resamplers:
                scored.append(resampler.on(weights, report))
                report("", 1)
                done += 1
            figures = [name for name in scored[0].figures if name in scored[1].figures]
            before, after = (
                np.vstack([*(s.figures[n] for n in figures), s.per_class[self._common]])
                for s in scored
            )
            differences.append(after - before)
        overall, by_class = np.split(np.hstack(differences), [len(figures)])
        names = [self._classes[label] for label in self._common]
        return Intervals(
            percentiles(figures, overall), percentiles(names, by_class), resamples, seed
        )


def draw(rng: np.random.Generator, images: int, resamples: int) -> Weights:
    """Each resample draws as many images as there are, with replacement."""
    weights = np.empty((images, resamples), np.float32)
    for resample in weights.T:
        resample[:] = np.bincount(rng.integers(images, size=images), minlength=images)
    return weights


def percentiles(names: list[str], differences: Floats) -> dict[str, Interval]:
    """An interval per row, from the measured difference and then those of the resamples.

    Resamples lose rare classes, which shifts a mean over classes. So their median is moved back
    to the measured difference.
    """
    intervals = {}
    for name, row in zip(names, differences, strict=True):
        measured, known = row[0], row[1:][~np.isnan(row[1:])]
        if len(known) and not np.isnan(measured):
            low, median, high = np.quantile(known, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2])
            bounds = (np.array([low, high]) - median + measured).clip(-1, 1)
            intervals[name] = Interval(*bounds.round(12).tolist())
    return intervals
