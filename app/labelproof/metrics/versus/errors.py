"""The errors that only the first model makes, only the second, or both."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.progress import Progress
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.similarity import BoxGeometry, Selection

_SAME_ERROR_IOU = 0.5


@dataclass(frozen=True, eq=False)
class SetErrors(Errors):
    """Errors of several comparisons with one ground truth."""

    set: Ints
    """The place in `Review.sets` of the model that makes the error; if both do, of the second."""

    @property
    def models(self) -> Ints:
        return self.set

    @property
    def keys(self) -> Ints:
        return (self.set * self.side) << 40 | super().keys


class Contender(NamedTuple):
    comparison: Comparison
    number: int


class Split(NamedTuple):
    fixed: SetErrors
    regressed: SetErrors
    wrong_in_both: SetErrors


class Splitter:
    """`numbers` are those of the two models' sets."""

    def __init__(self, first: Comparison, second: Comparison, numbers: tuple[int, int]) -> None:
        self._comparisons, self._numbers = (first, second), numbers

    def forget(self, images: Ints) -> None:
        """Note that these images were edited."""

    def split(self, progress: Progress) -> Split:
        return split_objects(*map(Contender, self._comparisons, self._numbers))


def split_objects(first: Contender, second: Contender) -> Split:
    """Misses are the same if they miss the same label."""
    missed, missed2 = first.comparison.misses(), second.comparison.misses()
    false, false2 = first.comparison.false_positives(), second.comparison.false_positives()
    paired, paired2 = _same_false_positives(first.comparison, false, second.comparison, false2)
    again = np.isin(missed2.id, missed.id)

    def of(contender: Contender, errors: Errors) -> SetErrors:
        columns = [*errors.columns, np.full(len(errors), contender.number)]
        return SetErrors(*columns)

    return Split(
        of(first, missed[~np.isin(missed.id, missed2.id)] + false[_others(false, paired)]),
        of(second, missed2[~again] + false2[_others(false2, paired2)]),
        of(second, missed2[again] + false2[np.sort(paired2)]),
    )


def same_errors(first: Selection, second: Selection) -> tuple[Ints, Ints]:
    """The positions of the boxes that pair up, one to one and highest IoU first."""
    pairs = BoxGeometry().overlaps(first, second, _SAME_ERROR_IOU)
    won = pairs.one_to_one()
    return pairs.truth[won], pairs.prediction[won]


def _same_false_positives(
    first: Comparison, false: Errors, second: Comparison, false2: Errors
) -> tuple[Ints, Ints]:
    class_count = len(first.pairing.classes)
    own, other = (
        Selection(
            c.pairing.predictions.objects, errors.id, errors.image * class_count + errors.label
        )
        for c, errors in ((first, false), (second, false2))
    )
    return same_errors(own, other)


def _others(errors: Errors, rows: Ints) -> Ints:
    return np.delete(np.arange(len(errors)), rows)
