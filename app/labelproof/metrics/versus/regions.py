"""The same split for the semantic task, pixel by pixel."""

from dataclasses import dataclass

import numpy as np

from labelproof.data.arrays import Ints, descending_order
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.data.run_maps import VOID, Patches
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.maps.pixels import NO_PATCHES, joined, values_at
from labelproof.metrics.maps.semantic import Regions
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.versus.errors import SetErrors, Split, Splitter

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
        found = in_parallel(self._wrong_patches, stale, "Comparing maps", progress)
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
