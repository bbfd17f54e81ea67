"""A comparison's figures as they would be on a resample of its images.

These are snapshots: once made they do not follow edits, and may be used on any thread.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints, ratio
from labelproof.data.objects import Flag
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.detection.comparison import DetectionComparison
from labelproof.metrics.maps.panoptic import qualities
from labelproof.metrics.maps.semantic import SemanticComparison
from labelproof.metrics.tallies import Tally
from labelproof.metrics.versus.precision import Weights, ranked_classes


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
        self._counts = _PerImage([comparison.by_image()])
        self._by_name = comparison.precision.by_name

    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        precision = np.empty(
            (len(self._classes), self._classes[0].threshold_count, weights.shape[1])
        )

        def score(label: int) -> None:
            precision[label] = self._classes[label].precision(weights)

        common = [label for label, own in enumerate(self._classes) if own.is_common]
        rare = [label for label, own in enumerate(self._classes) if not own.is_common]
        in_parallel(score, common, "", lambda _, done: progress("", (done or 0) / 2))
        for done, label in enumerate(rare):  # threads would only fight over the interpreter lock
            score(label)
            progress("", (1 + done / len(rare)) / 2)
        per_class, counts = precision.mean(axis=1), self._counts.on(weights)
        figures = self._by_name(precision)
        figures |= {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
        return Resampled({name: _mean(values) for name, values in figures.items()}, per_class)


class _Maps(Resampler):
    def __init__(self, comparison: Comparison) -> None:
        labels = range(len(comparison.pairing.classes))
        self._counts = _PerImage([comparison.by_image(label) for label in labels])
        self._stuff = np.zeros(len(labels), bool)
        for side in reversed(comparison.pairing.sides):
            rows = side.existing_rows()
            self._stuff[side.objects.label[rows]] = side.objects.has(Flag.STUFF, rows)


class SemanticResampler(_Maps):
    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        counts = self._counts.on(weights)
        labelled = counts.tp + counts.fn
        figures = {
            "mIoU": _mean(counts.iou),
            "fwIoU": ratio(np.nansum(counts.iou * labelled, axis=0), labelled.sum(axis=0)),
            "mean_dice": _mean(counts.f1),
            "pixel_accuracy": ratio(counts.tp.sum(axis=0), labelled.sum(axis=0)),
        }
        return Resampled(figures, counts.iou)


class PanopticResampler(_Maps):
    def on(self, weights: Weights, progress: Progress = quietly) -> Resampled:
        counts = self._counts.on(weights)
        table = qualities(counts)
        quality, figures = table["PQ"], {name: table[name] for name in ("PQ", "SQ", "RQ")}
        figures |= {"PQ_things": quality[~self._stuff], "PQ_stuff": quality[self._stuff]}
        return Resampled({name: _mean(values) for name, values in figures.items()}, quality)


def resampler_for(comparison: Comparison) -> Resampler:
    if isinstance(comparison, DetectionComparison):
        return DetectionResampler(comparison)
    return (SemanticResampler if isinstance(comparison, SemanticComparison) else PanopticResampler)(
        comparison
    )


def class_figure(comparison: Comparison) -> str:
    """The column of the class table that the headline figure averages."""
    if isinstance(comparison, DetectionComparison):
        return "AP"
    return "iou" if isinstance(comparison, SemanticComparison) else "PQ"


class _PerImage:
    """The tallies by image of some groups. Only the images where a group occurs are kept."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self._groups: list[tuple[Ints, Floats]] = []
        for tally in tallies:
            images = (tally.tp + tally.fp + tally.fn).nonzero()[0]
            columns = np.array([tally.tp, tally.fp, tally.fn, tally.iou_sum], np.float64)
            self._groups.append((images, columns[:, images]))

    def on(self, weights: Weights) -> Tally:
        """By group and resample."""
        sums = [columns @ weights[images] for images, columns in self._groups]
        return Tally(*np.reshape(sums, (-1, 4, weights.shape[1])).transpose(1, 0, 2))


def _mean(per_class: Floats) -> Floats:
    """Of the known values, over all axes but the last."""
    axes, known = tuple(range(per_class.ndim - 1)), ~np.isnan(per_class)
    return ratio(per_class.sum(axis=axes, where=known), known.sum(axis=axes))
