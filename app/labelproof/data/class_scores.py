"""A classifier's score for every class on every image. There are too many to be objects."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelproof.data.arrays import Ints

Scores = NDArray[np.floating[Any]]

_FAINTEST = 0.01
_MOST_RUNNERS_UP = 2_000_000


class ClassScores(NamedTuple):
    values: Scores
    """By image of the project and column. NaN where the model says nothing."""
    labels: Ints
    """The project's class for each column."""


def predicted_cells(values: Scores) -> tuple[Ints, Ints]:
    """The rows and columns of the scores that become predictions, row by row.

    Scores that add up to 1 choose one class. Of others, any that a threshold may let through count.
    """
    known = np.where(np.isnan(values), -np.inf, values)
    rows = np.flatnonzero(~np.isnan(values).all(axis=1))
    best = known.argmax(axis=1)[rows] if len(rows) else rows
    if np.allclose(np.nansum(values, axis=1)[rows], 1, atol=0.01):
        return rows, best
    chosen = known >= _FAINTEST
    if np.count_nonzero(chosen) > (most := len(rows) + _MOST_RUNNERS_UP):
        chosen = known > np.partition(known, -most, axis=None)[-most]
    chosen[rows, best] = True
    rows, columns = chosen.nonzero()
    return rows, columns
