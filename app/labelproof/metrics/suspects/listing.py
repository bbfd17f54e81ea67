"""The list of likely label errors."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from labelproof.data.arrays import Bytes, Floats, Ints, descending_order
from labelproof.metrics.versus.errors import SetErrors


class Suspicion(IntEnum):
    MISSING_LABEL = 0
    WRONG_CLASS = 1
    BAD_BOX = 2
    SPURIOUS_LABEL = 3

    @property
    def key(self) -> str:
        """The name in JSON."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return ("Missing label", "Wrong class", "Badly placed box", "Spurious label")[self]

    @property
    def correction(self) -> str:
        return ("Add the label", "Change the class", "Refit the label", "Delete the label")[self]


@dataclass(frozen=True, eq=False)
class SuspectList(SetErrors):
    """A row is a label, with the suggested prediction as `other`; for a missing label, it is the
    prediction. `score` is the prediction's confidence, and `kind` the error that the row looks
    like from the model's side. `set` is the model that suspects it most.
    """

    suspicion: Bytes
    strength: Floats
    """From 0 to 1."""
    votes: Ints
    """How many models suspect it."""
    usual: Floats
    """On objects like this one, the model's usual IoU for a badly placed box, and otherwise how
    often it is right. NaN where there is too little data to tell."""
    xywh: Floats

    @staticmethod
    def joined(*parts: "SuspectList") -> "SuspectList":
        columns = zip(*(part.columns for part in parts), strict=True)
        return SuspectList(*map(np.concatenate, columns))

    def strongest_first(self) -> "SuspectList":
        by_key = self[np.argsort(self.keys, kind="stable")]
        return by_key[descending_order(by_key.strength)]
