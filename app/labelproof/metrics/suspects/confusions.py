"""Which classes look alike to a model. It shows that by giving one object both."""

from dataclasses import dataclass

import numpy as np

from labelproof.data.arrays import Floats, Ints, grown

_PULL = 3.0  # how many hesitations the fallback is worth
_LAST_KEY = np.iinfo(np.int64).max


@dataclass(frozen=True, eq=False)
class Confusions:
    """Sparse, for datasets with thousands of classes."""

    keys: Ints
    counts: Ints
    per_class: Ints

    @staticmethod
    def of(first: Ints, second: Ints) -> "Confusions":
        """From the two classes of each object that the model hesitates over."""
        said, other = np.append(first, second), np.append(second, first)
        keys, counts = np.unique(np.append(said << 32 | other, _LAST_KEY), return_counts=True)
        return Confusions(keys, counts, np.bincount(said))

    def chance(self, said: Ints, actual: Ints, fallback: Floats) -> Floats:
        """That an object wrongly called `said` is `actual`."""
        at = self.keys.searchsorted(keys := said << 32 | actual)
        together = self.counts[at] * (self.keys[at] == keys)
        in_all = grown(self.per_class, max(len(self.per_class), said.max(initial=0) + 1), 0)[said]
        return np.asarray((together + _PULL * fallback) / (in_all + _PULL))
