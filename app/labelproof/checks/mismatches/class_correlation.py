"""Which label each predicted class goes with, where an image has several.

Votes would mislead there: a frequent label lies on the images of every predicted class.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from labelproof.checks.mismatches.box_fit import SIGMAS, is_significant
from labelproof.checks.mismatches.class_votes import (
    FEWEST_IMAGES,
    NO_CLASS,
    ClassSuggestion,
    Renumbering,
)
from labelproof.checks.mismatches.search import ObjectSample
from labelproof.data.arrays import Bools, Ints, distinct, place_in_run
from labelproof.data.objects import Objects

_MOST_CLASSES = 1000  # of each side; the rarer ones stay unsettled
_CLEAR_LEAD = 2.0  # standard errors
_LEAST_MOVED = 0.25  # of the classes that have a clear label


class Correlation:
    """Of each predicted class's scores with each label, over the images of a sample."""

    def __init__(self, sample: ObjectSample, predictions: Objects, rows: Ints) -> None:
        """`rows` are all that count of the `predictions`; the sample has only the best ones."""
        truth, images = sample.truth, distinct(sample.truth.image)
        rows = rows[np.isin(predictions.image[rows], images)]
        self._truth, marks = _table(images, truth, np.arange(len(truth)), 1)
        self._predicted, scores = _table(images, predictions, rows, predictions.score[rows])
        self._sigmas = _standard(scores).T @ _standard(marks) / np.sqrt(len(images))
        self._backing = (scores > scores.mean(axis=0)).T.astype(np.float32) @ marks
        self._labelled = truth.image << 32 | truth.label
        best = sample.predictions
        is_best = place_in_run(best.image) < np.bincount(truth.image)[best.image]
        self.best = best[is_best.nonzero()[0]]
        """As many of each image's predictions as it has labels."""

    def are_right(self, target: Ints) -> Bools:
        """For each of `best`."""
        return np.isin(self.best.image << 32 | target[self.best.label], self._labelled)

    def suggestions(self, counts: Ints) -> list[ClassSuggestion]:
        """For each label with a positive count."""
        target, label = np.full(len(counts), NO_CLASS), self.best.label
        target[self._predicted] = self._truth[self._sigmas.argmax(axis=1)]
        support = np.bincount(label[self.are_right(target)], minlength=len(counts)).tolist()
        said = np.bincount(label, minlength=len(counts)).tolist()
        return [
            ClassSuggestion(
                at, counts.item(at), target.item(at) if support[at] else None, support[at], said[at]
            )
            for at in counts.nonzero()[0].tolist()
        ]

    def winner(self, known: Iterable[Renumbering], in_use: Bools) -> Renumbering | None:
        """A known order that nothing contradicts, or else the order that the scores show."""
        as_written = np.arange(len(in_use))
        target, rows = as_written.copy(), np.arange(len(self._predicted))
        best = self._sigmas.argmax(axis=1)
        meant, highest = self._truth[best], self._sigmas[rows, best]
        is_clear = (highest >= SIGMAS) & (self._backing[rows, best] >= FEWEST_IMAGES)
        is_clear &= self._sigmas.argmax(axis=0)[best] == rows
        is_moved = is_clear & (highest - self._fit(as_written) >= SIGMAS)
        is_one_confusion = is_moved.sum() == 1 and self._predicted[is_moved][0] in self._truth
        if is_moved.sum() < max(_LEAST_MOVED * is_clear.sum(), 1) or is_one_confusion:
            return None
        order = max(known, key=lambda each: self._fit(each.target).sum())
        if (highest - self._fit(order.target) >= _CLEAR_LEAD)[is_clear].any():
            rivals = (self._sigmas > highest[:, None] - _CLEAR_LEAD).sum(axis=1) - 1
            target[self._predicted[is_clear]] = meant[is_clear]
            order = Renumbering(target, None, int(in_use.sum() - is_clear[rivals == 0].sum()))
        gains = self.are_right(order.target) * 1 - self.are_right(as_written)
        return order if is_significant(gains) else None

    def _fit(self, target: Ints) -> NDArray[np.float32]:
        """For each predicted class, how well it goes with its target, in standard errors."""
        is_target = target[self._predicted, None] == self._truth
        return np.asarray((self._sigmas * is_target).sum(axis=1))


def _table(
    images: Ints, objects: Objects, rows: Ints, values: NDArray[np.float64] | int
) -> tuple[Ints, NDArray[np.float32]]:
    """The most frequent classes, and a value for each image and each of them."""
    labels, column, counts = np.unique(objects.label[rows], return_inverse=True, return_counts=True)
    frequent = np.argsort(-counts, kind="stable")
    table = np.zeros((len(images), min(len(labels), _MOST_CLASSES) + 1), np.float32)
    place = frequent.argsort().clip(max=_MOST_CLASSES)
    table[images.searchsorted(objects.image[rows]), place[column]] = values
    return labels[frequent[:_MOST_CLASSES]], table[:, :-1]


def _standard(table: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray((table - table.mean(axis=0)) / table.std(axis=0).clip(min=1e-4))
