"""Two people's label maps."""

from collections.abc import Sequence

import numpy as np

from labelproof.data.arrays import Bools, Ints
from labelproof.data.run_maps import VOID, Shared
from labelproof.metrics.maps.comparison import MapComparison
from labelproof.metrics.maps.pixels import MapPixels, values_at
from labelproof.metrics.maps.semantic import Regions, SemanticComparison
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.people.comparison import PeopleComparison
from labelproof.metrics.people.reasons import not_given
from labelproof.metrics.tallies import Tally


@MapComparison.register  # it has `pixels`, and is drawn as maps
class PeopleSegments(PeopleComparison):
    """Panoptic segments, things and stuff alike, matched by assignment."""

    lists = "false_positives", "misses", "loose_fits", "attribute_differences"

    @property
    def pixels(self) -> MapPixels | None:
        return self.pairing.pixels


class PeoplePixels(SemanticComparison):
    """Semantic maps, pixel by pixel, on the images that both were given."""

    def shared(self) -> Shared:
        """The segments that lie on each other. VOID stands for unlabelled pixels."""
        images = np.arange(len(self.pairing.images))
        return self.pixels.shared(self.pairing.sides, images[self.pairing.compares(images)])

    def tally(self, count: int, rows: Sequence[Ints], groups: Sequence[Ints]) -> Tally:
        kept = [self._compared(side, own) for side, own in enumerate(rows)]
        rows, groups = ([c[k] for c, k in zip(part, kept, strict=True)] for part in (rows, groups))
        return super().tally(count, rows, groups)

    def reason(self, side: int, row: int) -> str:
        return not_given(self.pairing, side, row) or super().reason(side, row)

    def describe(self, truth: int, prediction: int, pixels: int) -> str:
        first, second = self.pairing.authors[0].name, self.pairing.authors[-1].name
        said = "unlabelled" if prediction == VOID else self._name(PREDICTIONS, prediction)
        return f"{pixels:,} px are {self._name(TRUTH, truth)} for {first} and {said} for {second}."

    def _compared(self, side: int, rows: Ints) -> Bools:
        return self.pairing.compares(self.pairing.sides[side].objects.image[rows])

    def _judge(self, images: Ints, shared: Shared) -> None:
        segments = np.arange(len(self.pairing.truth.objects))
        compared = values_at(self._compared(TRUTH, segments), shared.first, False)
        super()._judge(images, Shared(*(column[compared] for column in shared)))
        for side, outcomes in zip(self.pairing.sides, self._outcomes, strict=True):
            outcomes.kind[side.rows(images[~self.pairing.compares(images)])] = Kind.IGNORED

    def _regions(self, side: int, image: int | None) -> Regions:
        regions = super()._regions(side, image)
        return regions[self.pairing.compares(regions.image)]
