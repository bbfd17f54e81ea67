"""A comparison's figures as they would be on a resample of its images.

These are snapshots: once made they do not follow edits, and may be used on any thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints, ratio
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.classification import ClassComparison
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.detection.detector import DetectionComparison
from labelproof.metrics.detection.ranking import RANGE_BITS
from labelproof.metrics.maps.panoptic import PanopticComparison, panoptic_figures, qualities
from labelproof.metrics.maps.semantic import semantic_figures
from labelproof.metrics.tallies import Tally, class_mean
from labelproof.metrics.versus.resampled_ap import Weights, ranked_classes

_COMMON = 100  # objects; with fewer, the work is mostly Python's and not NumPy's


class Resampled(NamedTuple):
    """The last axis is the resample. NaN where there is nothing to average."""

    figures: dict[str, Floats]
    per_class: Floats
    """Of `class_figure`."""


class Resampler(ABC):
    @abstractmethod
    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled: ...


class DetectionResampler(Resampler):
    def __init__(self, comparison: DetectionComparison) -> None:
        self._classes = ranked_classes(comparison)
        self._counts = PerImage([comparison.by_image()])
        self._by_name = comparison.precision.by_name

    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        counts = self._counts.on(weights)
        names = [*self._by_name(np.empty((0, RANGE_BITS)))]
        by_figure = np.full((len(names), len(self._classes), weights.shape[1]), np.nan)

        def score(label: int) -> None:
            named = self._by_name(self._classes[label].precision(weights).T)
            by_figure[:, label] = [a.reshape(len(a), -1).mean(axis=1) for a in named.values()]

        common = [label for label, own in enumerate(self._classes) if own.size >= _COMMON]
        rare = [label for label, own in enumerate(self._classes) if 0 < own.size < _COMMON]
        in_parallel(score, common, "", lambda _, done: progress("", (done or 0) / 2))
        for done, label in enumerate(rare):  # threads would only fight over the interpreter lock
            score(label)
            progress("", (1 + done / len(rare)) / 2)
        figures = dict(zip(names, by_figure, strict=True))
        figures |= {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
        return Resampled({name: class_mean(own) for name, own in figures.items()}, by_figure[0])


class SemanticResampler(Resampler):
    def __init__(self, comparison: Comparison) -> None:
        self._counts = PerImage.by_class(comparison)

    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        counts = self._counts.on(weights)
        return Resampled(semantic_figures(counts), counts.iou)


class PanopticResampler(Resampler):
    def __init__(self, comparison: PanopticComparison) -> None:
        self._counts, self._stuff = PerImage.by_class(comparison), comparison.stuff()
        self._headline = comparison.headline

    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        counts = self._counts.on(weights)
        figures = panoptic_figures(counts, self._stuff)
        named = {name: figures[name] for name in self._headline if name in figures}
        return Resampled(named, qualities(counts)["PQ"])


class ClassResampler(Resampler):
    """mAP gets no interval: it would take a pass over every score for each resample."""

    def __init__(self, comparison: ClassComparison) -> None:
        self._counts, counted = PerImage.by_class(comparison), comparison.counted
        self._counted = counted.astype(np.float32)
        hits = comparison.hits_by_image().items()
        self._hits = {name: (own & counted).astype(np.float32) for name, own in hits}

    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        f1, total = self._counts.on(weights).f1, (self._counted @ weights).astype(np.float64)
        shares = {name: ratio(own @ weights, total) for name, own in self._hits.items()}
        return Resampled(shares | {"macro_f1": class_mean(f1)}, f1)


class AgreementResampler(Resampler):
    def __init__(self, comparison: Comparison) -> None:
        self._counts = PerImage([comparison.by_image()])

    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        f1 = self._counts.on(weights).f1
        return Resampled({"f1": f1[0]}, f1[:0])


class PerImage:
    """The tallies by image of some groups. Only the images where a group occurs are kept."""

    def __init__(self, tallies: Iterable[Tally]) -> None:
        self._groups: list[tuple[Ints, Floats]] = []
        for tally in tallies:
            images = (tally.tp + tally.fp + tally.fn).nonzero()[0]
            columns = np.array([tally.tp, tally.fp, tally.fn, tally.iou_sum], np.float64)
            self._groups.append((images, columns[:, images]))

    @staticmethod
    def by_class(comparison: Comparison) -> "PerImage":
        return PerImage(map(comparison.by_image, range(len(comparison.pairing.classes))))

    def on(self, weights: Weights) -> Tally:
        """By group and resample."""
        sums = [columns @ weights[images] for images, columns in self._groups]
        return Tally(*np.reshape(sums, (-1, 4, weights.shape[1])).transpose(1, 0, 2))
