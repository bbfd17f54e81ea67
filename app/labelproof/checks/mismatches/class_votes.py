"""Which class of the ground truth the predictions of each class lie on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.case import Sample
from labelproof.checks.mismatches.evidence import MATCH_IOU, Fit, best_of_each
from labelproof.data.arrays import Ints

_FEWEST_IMAGES = 3
_CLEAR_MAJORITY = 0.6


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
    def of(cls, sample: Sample) -> "Votes":
        pairs = Fit.as_written(sample).overlaps(MATCH_IOU)
        pairs = pairs.where(best_of_each(pairs.truth, sample.predictions.score[pairs.prediction]))
        truth = sample.truth[pairs.truth]
        return cls(truth.image, truth.label, sample.predictions.label[pairs.prediction])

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

    def settled(self) -> dict[int, int]:
        """The clear suggestions. Of several for one class, only the best supported is kept."""
        claims: dict[int, int] = {}
        for row in sorted(self.suggestions(np.bincount(self.predicted)), key=lambda r: -r.support):
            backing = self.image[(self.predicted == row.label) & (self.truth == row.suggested)]
            is_clear = row.support >= _CLEAR_MAJORITY * row.overlapping
            if row.suggested is not None and is_clear and len(set(backing)) >= _FEWEST_IMAGES:
                claims.setdefault(row.suggested, row.label)
        return {label: suggested for suggested, label in claims.items()}
