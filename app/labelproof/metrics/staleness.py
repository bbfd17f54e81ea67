"""The images on which a live result is out of date."""

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.objects import Objects


class StaleImages(set[int]):
    """Clear it only once the work is done, so that cancelled work is done again."""

    def touch(self, objects: Objects) -> None:
        self.update(objects.image.tolist())

    def ascending(self) -> Ints:
        return np.array(sorted(self), np.int64)
