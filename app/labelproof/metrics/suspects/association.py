"""Which label and which prediction are the same object, as chances instead of one matching."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints
from labelproof.metrics.similarity import Overlaps

_ROUNDS = 12


class Association(NamedTuple):
    together: Floats
    """Per pair."""
    label_alone: Floats
    prediction_alone: Floats


def associate(pairs: Overlaps, odds: Floats, labels: int, predictions: int) -> Association:
    """Average over all one-to-one matchings, by belief propagation.

    `odds` says how much likelier each pair is one object than two unrelated things.
    """
    label, prediction = pairs.truth, pairs.prediction
    free = np.ones(len(odds))  # the chance that no other label takes the pair's prediction
    for _ in range(_ROUNDS):
        offer = odds * free
        claim = odds / _rivals(offer, label)
        free = 1 / _rivals(claim, prediction)
    offer = odds * free
    label_alone = 1 / (1 + np.bincount(label, offer, labels))
    prediction_alone = 1 / (1 + np.bincount(prediction, claim, predictions))
    return Association(offer * label_alone[label], label_alone, prediction_alone)


def _rivals(odds: Floats, owner: Ints) -> Floats:
    """The odds of everything else that each pair's `owner` could do, staying alone included."""
    return np.asarray(1 + np.maximum(np.bincount(owner, odds)[owner] - odds, 0))
