"""How two people's labels relate, in the same terms for objects and for pixels."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints
from labelproof.data.run_maps import VOID
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.maps.pixels import values_at
from labelproof.metrics.people.intervals import Share


class Cases(NamedTuple):
    """A row per pair of objects that were assigned to each other, and per object left over.

    In semantic maps, a row per pair of segments that share pixels.
    """

    image: Ints
    first: Ints
    second: Ints
    """Ids, or VOID where that side has nothing."""
    actual: Ints
    said: Ints
    """The classes of `first` and `second`, or VOID."""
    weight: Ints
    """1, or the number of pixels."""

    @staticmethod
    def of(comparison: Comparison) -> "Cases":
        first, second, weight = comparison.assigned()
        a, b = (side.objects for side in comparison.pairing.sides)
        image = np.maximum(values_at(a.image, first, VOID), values_at(b.image, second, VOID))
        labels = values_at(a.label, first, VOID), values_at(b.label, second, VOID)
        return Cases(image, first, second, *labels, weight)

    def totals(self) -> tuple[int, int, int, int]:
        """Matched, of another class, only in the first set, and only in the second."""
        right, missing, extra = self.actual == self.said, self.second == VOID, self.first == VOID
        matched, only_a, only_b = (int(self.weight[rows].sum()) for rows in (right, missing, extra))
        return matched, int(self.weight.sum()) - matched - only_a - only_b, only_a, only_b

    def per_image(self, chosen: Bools) -> Floats:
        length = self.image.max(initial=0) + 1
        return np.bincount(self.image[chosen], self.weight[chosen], length).astype(np.float64)

    def share(self, hits: Bools, among: Bools) -> Share:
        return Share.of(self.per_image(hits & among), self.per_image(among))
