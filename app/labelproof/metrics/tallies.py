"""Counts of outcomes per class, size or image, and the rates that follow from them."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints, ratio


class Tally(NamedTuple):
    """Parallel columns, one entry per group. Rates are NaN where there is nothing to divide by."""

    tp: Ints
    fp: Ints
    fn: Ints
    iou_sum: Floats
    """Over true positives."""

    @property
    def precision(self) -> Floats:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Floats:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> Floats:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def mean_iou(self) -> Floats:
        return ratio(self.iou_sum, self.tp)

    @property
    def iou(self) -> Floats:
        """Where the counts are of pixels."""
        return ratio(self.tp, self.tp + self.fp + self.fn)

    def total(self) -> "Tally":
        """All groups as one."""
        return Tally(*(a.sum(keepdims=True) for a in (self.tp, self.fp, self.fn, self.iou_sum)))

    def columns(self, *names: str) -> dict[str, Ints | Floats]:
        names = names or ("tp", "fp", "fn", "precision", "recall", "f1", "mean_iou")
        return {name: getattr(self, name) for name in names}


def tally(groups: int, tp: Ints, fp: Ints, fn: Ints, iou: Floats) -> Tally:
    """From the group of each true positive, false positive and miss, and the IoU of the first."""
    tps, fps, fns = (np.bincount(group, minlength=groups) for group in (tp, fp, fn))
    return Tally(tps, fps, fns, np.bincount(tp, iou, groups).astype(np.float64))


def class_mean(values: Floats) -> Floats:
    """Of the known values along the first axis. Further axes, such as resamples, stay."""
    known = ~np.isnan(values)
    return ratio(values.sum(axis=0, where=known), known.sum(axis=0))
