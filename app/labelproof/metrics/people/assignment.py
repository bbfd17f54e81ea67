"""One-to-one matching with the highest total IoU, whatever the order of rows and sides."""

from collections.abc import Callable
from typing import Any

import numpy as np

from labelproof.data.arrays import Ints, run_starts, stable_order
from labelproof.metrics.similarity import Overlaps

SortKey = Callable[[int, int], Any]
"""From a side and a row, a value that depends only on what the object is like."""


def assign(pairs: Overlaps, key: SortKey) -> Overlaps:
    """The pairs to keep. Only groups in which objects compete need the solver."""
    kept = pairs.uncontested()
    contested = (~kept).nonzero()[0]
    if len(contested):
        for group in _connected(pairs.where(contested)):
            rows = contested[group]
            kept[rows[_solve(pairs.where(rows), key)]] = True
    return pairs.where(kept)


def _connected(pairs: Overlaps) -> list[Ints]:
    """The positions of the pairs, in groups that share no object."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = (np.unique(rows, return_inverse=True)[1] for rows in pairs[:2])
    second += first.max() + 1
    links = coo_array((pairs.iou, (first, second)), shape=(second.max() + 1,) * 2)
    group = connected_components(links, directed=False)[1][first].astype(np.int64)
    order = stable_order(group)
    return np.split(order, run_starts(group[order]).nonzero()[0][1:])


def _solve(pairs: Overlaps, key: SortKey) -> Ints:
    """The solver breaks ties by position, so it sees objects and sides in the order of `key`."""
    from scipy.optimize import linear_sum_assignment

    axes = []
    for side, rows in enumerate((pairs.truth.tolist(), pairs.prediction.tolist())):
        ordered = sorted((key(side, row), row) for row in set(rows))
        place = {row: at for at, (_, row) in enumerate(ordered)}
        axes.append(([own for own, _ in ordered], [place[row] for row in rows]))
    (down, i), (across, j) = sorted(axes, key=lambda axis: axis[0])
    position = np.full((len(down), len(across)), -1)
    position[i, j] = np.arange(len(i))
    weights = np.append(pairs.iou, 0)[position]
    chosen: Ints = position[linear_sum_assignment(weights, maximize=True)]
    return chosen[chosen >= 0]
