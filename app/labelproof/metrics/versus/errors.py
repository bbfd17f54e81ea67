"""The errors that only the first model makes, only the second, or both."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Ints, descending_order
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.data.run_maps import VOID, Patches
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.map_pixels import NO_PATCHES, joined, values_at
from labelproof.metrics.maps.semantic import Regions
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.pairing import TRUTH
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

    @cached_property
    def keys(self) -> Ints:
        return (self.set * self.side) << 40 | super().keys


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
        """Misses are the same if they miss the same label."""
        first, second = self._comparisons
        missed, missed2 = first.misses(), second.misses()
        false, false2 = first.false_positives(), second.false_positives()
        paired, paired2 = _same_false_positives(first, false, second, false2)
        again = np.isin(missed2.id, missed.id)

        def of(model: int, errors: Errors) -> SetErrors:
            columns = [*errors.columns, np.full(len(errors), self._numbers[model])]
            return SetErrors(*columns)

        return Split(
            of(0, missed[~np.isin(missed.id, missed2.id)] + false[_others(false, paired)]),
            of(1, missed2[~again] + false2[_others(false2, paired2)]),
            of(1, missed2[again] + false2[np.sort(paired2)]),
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


_FIRST, _SECOND, _BOTH = 1, 2, 3  # who is wrong, as bits


@dataclass(frozen=True, eq=False)
class SetRegions(Regions, SetErrors):
    """Connected areas of one label on which the same models are wrong in the same way."""


class RegionSplitter(Splitter):
    def __init__(self, first: Comparison, second: Comparison, numbers: tuple[int, int]) -> None:
        super().__init__(first, second, numbers)
        self._patches: dict[int, Patches] = {}
        """By image. `second` packs the predicted segment and who is wrong."""

    def forget(self, images: Ints) -> None:
        for image in images.tolist():
            self._patches.pop(image, None)

    def split(self, progress: Progress) -> Split:
        images = range(len(self._comparisons[0].pairing.images))
        stale = [image for image in images if image not in self._patches]
        found = in_parallel(self._wrong_patches, stale, tr("Comparing maps"), progress)
        self._patches.update(zip(stale, found, strict=True))
        patches = joined([NO_PATCHES, *(self._patches[image] for image in images)])
        patches = patches.where(descending_order(patches.pixels.astype(np.float64)))
        return Split(*(self._regions(patches, wrong) for wrong in (_FIRST, _SECOND, _BOTH)))

    def _wrong_patches(self, image: int) -> Patches:
        (truth, first), (_, second) = (c.pairing.maps(image) for c in self._comparisons)
        truth, second = truth.aligned(first)[0].aligned(second)
        first = truth.aligned(first)[1]
        actual = values_at(self._comparisons[0].pairing.truth.objects.label, truth.values, VOID)
        first_wrong, second_wrong = (
            (actual != VOID)
            & (values_at(c.pairing.predictions.objects.label, said.values, VOID) != actual)
            for c, said in zip(self._comparisons, (first, second), strict=True)
        )
        wrong = first_wrong * _FIRST | second_wrong * _SECOND
        culprit = np.where(second_wrong, second.values, first.values)
        patches = Patches.between(
            truth.with_values(np.where(wrong, truth.values, VOID)),
            truth.with_values(np.where(wrong, (culprit - VOID) << 2 | wrong, 0)),
        )
        return patches.where(patches.first != VOID)

    def _regions(self, patches: Patches, wrong: int) -> SetRegions:
        patches = patches.where(patches.second & _BOTH == wrong)
        truth, count = self._comparisons[0].pairing.truth.objects, len(patches.first)
        said, unknown = (patches.second >> 2) + VOID, np.full(count, np.nan)
        return SetRegions(
            side=np.full(count, TRUTH),
            id=patches.first,
            image=truth.image[patches.first],
            label=truth.label[patches.first],
            kind=np.where(said == VOID, Kind.NOT_FOUND, Kind.WRONG_CLASS).astype(np.uint8),
            score=unknown,
            other=said,
            iou=unknown,
            area=patches.pixels.astype(np.float64),
            set=np.full(count, self._numbers[wrong != _FIRST]),
            xywh=patches.xywh,
            seed=patches.seed,
        )
