"""Which class of the ground truth each predicted class lies on, and the order that this shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.box_fit import (
    MATCH_IOU,
    SIGMAS,
    Fit,
    best_of_each,
    is_significant,
)
from labelproof.checks.mismatches.search import ObjectSample
from labelproof.data.arrays import Bools, Ints, distinct

NewNames = dict[str, str | None]
"""What each predicted class becomes. None where the order has no class of its number."""
Order = tuple[str, int]
"""A known way to number classes, and by how much the numbers are too high."""

NO_CLASS = -1
FEWEST_IMAGES = _FEWEST_CERTAIN = 3
_CLEAR_MAJORITY = 0.6
_FAR_BETTER = 5  # times as many right, among the objects whose class changes
_LEAST_KAPPA = 0.3
_NEARLY_ALL = 0.8
_MOST_CONTRADICTED = 0.05


@dataclass(frozen=True)
class ClassSuggestion:
    """One row of the class-mapping table. In label maps, segments stand for boxes."""

    label: int
    count: int
    """All predictions of the class."""
    suggested: int | None
    """The class of the ground truth that its boxes mostly lie on."""
    support: int
    """Its boxes on objects of that class."""
    overlapping: int
    """Its boxes on any object. Only the most confident box on each object counts."""


class Votes(NamedTuple):
    """One per matched object: its image, its class, and the most confident class predicted."""

    image: Ints
    truth: Ints
    predicted: Ints

    @classmethod
    def of(cls, sample: ObjectSample) -> "Votes":
        pairs = Fit.as_written(sample).overlaps(MATCH_IOU)
        pairs = pairs.where(best_of_each(pairs.truth, sample.predictions.score[pairs.prediction]))
        truth = sample.truth[pairs.truth]
        return cls(truth.image, truth.label, sample.predictions.label[pairs.prediction])

    @classmethod
    def of_images(cls, sample: ObjectSample) -> "Votes":
        """Each image with a single label votes for its most confident class."""
        truth, predictions = sample.truth, sample.predictions
        truth = truth[(np.bincount(truth.image)[truth.image] == 1).nonzero()[0]]
        best = predictions.image.searchsorted(truth.image)
        return cls(truth.image, truth.label, predictions.label[best])

    @property
    def mean_agreement(self) -> float:
        """The share of objects given their own class, averaged over classes as AP is."""
        counts = np.bincount(self.truth)
        right = np.bincount(self.truth, self.truth == self.predicted)
        return float(np.mean(right[counts > 0] / counts[counts > 0])) if len(counts) else 1

    def suggestions(self, counts: Ints) -> list[ClassSuggestion]:
        """For each label with a positive count."""
        rows = []
        for label in counts.nonzero()[0].tolist():
            tally = np.bincount(self.truth[self.predicted == label], minlength=label + 1)
            support = int(tally.max())
            winner = label if tally[label] == support else int(tally.argmax())
            suggested = winner if support else None
            rows.append(
                ClassSuggestion(label, int(counts[label]), suggested, support, int(tally.sum()))
            )
        return rows

    def settled(self, fewest_images: int) -> dict[int, int]:
        """The clear suggestions. Of several for one class, only the best supported is kept."""
        claims: dict[int, int] = {}
        for row in sorted(self.suggestions(np.bincount(self.predicted)), key=lambda r: -r.support):
            backing = self.image[(self.predicted == row.label) & (self.truth == row.suggested)]
            is_clear = row.support >= _CLEAR_MAJORITY * row.overlapping
            if row.suggested is not None and is_clear and len(set(backing)) >= fewest_images:
                claims.setdefault(row.suggested, row.label)
        return {label: suggested for suggested, label in claims.items()}


class Renumbering(NamedTuple):
    target: Ints
    """The label that each predicted label becomes, or NO_CLASS."""
    order: Order | None
    """None for an order that only the votes give."""
    unsettled: int = 0
    """How many classes a person must settle."""


class Ballot(NamedTuple):
    votes: Votes
    classes: list[str]
    in_truth: Bools
    in_use: Bools
    """Which classes the predictions have."""
    is_guess: bool
    """Whether no file says what the predicted numbers mean. Little evidence then outweighs that."""
    sigmas: float = SIGMAS

    def winner(self, orders: Iterable[tuple[Order, NewNames]]) -> Renumbering | None:
        """The best of the known orders or, failing that, whatever order the votes settle."""
        settled = self.votes.settled(1 if self.is_guess else FEWEST_IMAGES)
        target, order, _ = max(self.known(orders), key=lambda e: self.are_right(e.target).sum())
        contradicted = [label for label, meant in settled.items() if target[label] != meant]
        is_consistent = np.isin(self.votes.predicted, contradicted).mean() <= _MOST_CONTRADICTED
        if is_consistent and self._explains(target):
            return Renumbering(target, order)
        return self._as_settled(settled)

    def known(self, orders: Iterable[tuple[Order, NewNames]]) -> Iterator[Renumbering]:
        label_of = {None: NO_CLASS} | {name: label for label, name in enumerate(self.classes)}
        for order, names in orders:
            changes = {label_of[old]: label_of[new] for old, new in names.items()}
            yield Renumbering(self._target(changes), order)

    def are_right(self, target: Ints) -> Bools:
        return np.asarray(target[self.votes.predicted] == self.votes.truth)

    def _target(self, changes: dict[int, int]) -> Ints:
        target = np.arange(len(self.classes))
        target[list(changes)] = list(changes.values())
        return target

    def _as_settled(self, settled: dict[int, int]) -> Renumbering | None:
        target = self._target(settled)
        moved = sorted(label for label, meant in settled.items() if label != meant)
        is_one_confusion = len(moved) == 1 and self.in_truth[moved[0]]
        if is_one_confusion or not self._explains(target):
            return None
        unsettled = set(self.in_use.nonzero()[0].tolist()) - settled.keys()
        return Renumbering(target, None, len(unsettled))

    def _is_certain(self, predicted: Ints, are_right: Bools) -> bool:
        """However few they are: no match has the right class now, and every one has afterwards.

        That takes several classes, one of which the ground truth does not use at all.
        """
        is_total = len(predicted) == len(self.votes.truth) and are_right.all()
        several = len(predicted) >= _FEWEST_CERTAIN and len(distinct(predicted)) > 1
        return bool(is_total and several and not self.in_truth[predicted].all())

    def _explains(self, target: Ints) -> bool:
        """Whether the objects that get another class fare far better, and better than by luck."""
        truth, predicted = self.votes.truth, self.votes.predicted
        changed, sigmas = target[predicted] != predicted, 1 if self.is_guess else self.sigmas
        before, after = (predicted == truth)[changed], self.are_right(target)[changed]
        far_better = after.sum() >= _FAR_BETTER * before.sum()
        if self._is_certain(predicted[changed], after):
            return True
        if not (far_better and is_significant(after * 1 - before, sigmas)):
            return False
        if after.mean() >= _NEARLY_ALL and not self.in_truth[predicted[changed]].any():
            return True  # as written they cannot match at all; with one class, a guess is right
        shares = np.bincount(truth, minlength=len(target) + 1) / len(truth)
        guessed = float(shares[target[predicted[changed]]].mean())  # the spare is NO_CLASS's
        noise = np.sqrt(guessed * (1 - guessed) / len(after))
        return bool(after.mean() - guessed > max(_LEAST_KAPPA * (1 - guessed), sigmas * noise))
