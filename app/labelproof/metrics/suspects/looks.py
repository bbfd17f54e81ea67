"""Judging labels by their looks alone: each is held against all the others, but never itself."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelproof.data import boxes
from labelproof.data.arrays import Floats, Ints, batches, run_starts, stable_order
from labelproof.data.objects import Objects
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr

WRONG_RATE = 0.05
"""The share of labels that are assumed to have the wrong class."""
FEWEST_PEERS = 20
"""From so many labels on, a class has outliers."""
_START = np.array([6.0, 0, 0, 30])  # the weights of the four traits, until labels tell better
_PULL_TO_START = 1e-3
_CELLS_AT_ONCE = 2_000_000
_NEIGHBOURS, _MOST_PEERS = 5, 2000
_FARTHEST_EDGE = 0.25  # of its box's size; a label that was moved further shows something else
_MAD_TO_DEVIATION = 1.4826

Singles = NDArray[np.float32]


class Looks:
    """What was learned from the labels as they were. It can judge any class that they get later.

    Ridge regression gives each label a score for each class, in closed form as if that label had
    been left out. Those scores, how common each class is and what else is on the image then give
    the chance of each class, with weights that allow for some labels being wrong.
    """

    def __init__(
        self, vectors: NDArray[Any], label: Ints, image: Ints, progress: Progress = quietly
    ) -> None:
        """A row of finite numbers for each label."""
        from scipy.sparse import csr_array

        self._vectors, self._image = vectors, image
        self._mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.classes, self._own, self._counts = np.unique(
            label, return_inverse=True, return_counts=True
        )
        self._beside = csr_array((np.ones(len(label)), (image, self._own)))
        length = vectors.shape[1] + 1
        gram, sums = np.eye(length), np.zeros((len(self.classes), length))
        for rows in self._batches(np.arange(len(label)), length):
            progress(tr("Comparing the labels' looks"), rows[0] / len(label))
            features, order = self._features(rows), np.arange(len(rows))
            gram += features.T @ features
            shape = len(self.classes), len(rows)
            sums += csr_array((np.ones(len(rows)), (self._own[rows], order)), shape) @ features
        self._inverse = np.linalg.inv(gram).astype(np.float32)
        self._ridge = self._inverse @ sums.T.astype(np.float32)
        self._weights = self._fitted_weights()
        self._usual: dict[int, tuple[float, float]] = {}

    def judge(self, rows: Ints, label: Ints) -> tuple[Floats, Ints, Floats]:
        """The chance that `label` is wrong, the likeliest other class, and the chance of that."""
        wrong, chance = np.zeros(len(rows)), np.zeros(len(rows))
        other, column = label.copy(), self._columns(label)
        known = np.flatnonzero(column >= 0) if len(self.classes) > 1 else column[:0]
        for at in self._batches(known, len(self.classes) + len(self._inverse)):
            chances, own = self._chances(rows[at]), (np.arange(len(at)), column[at])
            mistaken = self._mistaken[column[at]] * (1 - chances[own])
            wrong[at] = mistaken / (mistaken + (1 - WRONG_RATE) * chances[own])
            chances[own] = 0
            other[at], chance[at] = self.classes[chances.argmax(axis=1)], chances.max(axis=1)
        return wrong, other, chance

    def chance(self, rows: Ints, label: Ints) -> Floats:
        """That each row shows that class. NaN for a class that had no labels."""
        found, column = np.full(len(rows), np.nan), self._columns(label)
        for at in self._batches(
            np.flatnonzero(column >= 0), len(self.classes) + len(self._inverse)
        ):
            found[at] = self._chances(rows[at])[np.arange(len(at)), column[at]]
        return found

    def likeness(self, row: int) -> Floats:
        """Of every row to one, from -1 to 1."""
        parts = self._batches(np.arange(len(self._own)), len(self._inverse))
        own = self._directions(np.array([row]))[0]
        return np.concatenate([self._directions(rows) @ own for rows in parts], dtype=np.float64)

    def oddness(self, rows: Ints, label: Ints) -> Floats:
        """How far each is from its nearest of that class, in deviations from the usual."""
        found, column = np.zeros(len(rows)), self._columns(label)
        order = stable_order(column + 1)
        for at in (
            np.split(order, np.flatnonzero(run_starts(column[order]))[1:]) if len(rows) else ()
        ):
            if column[at[0]] >= 0 and len(peers := self._peers[column[at[0]]]) > 2:
                middle, spread = self._usual_distance(column[at[0]].item())
                found[at] = (self._distances(rows[at], peers) - middle) / spread
        return found

    def peer_counts(self, label: Ints) -> Ints:
        return np.append(self._counts, 0)[self._columns(label)]

    def _usual_distance(self, column: int) -> tuple[float, float]:
        if column not in self._usual:
            distances = self._distances(self._peers[column], self._peers[column])
            middle = float(np.median(distances))
            spread = _MAD_TO_DEVIATION * float(np.median(abs(distances - middle)))
            self._usual[column] = middle, max(spread, middle / 10, 1e-6)
        return self._usual[column]

    @cached_property
    def _peers(self) -> list[Ints]:
        """For each class, its rows, or an even sample of them."""
        members = np.split(stable_order(self._own), self._counts.cumsum()[:-1])
        return [rows[:: len(rows) // _MOST_PEERS + 1] for rows in members]

    def _distances(self, rows: Ints, peers: Ints) -> Floats:
        theirs, count, parts = _unit(self._vectors[peers]).T, min(_NEIGHBOURS, len(peers) - 1), []
        for some in self._batches(rows, len(peers) + len(self._inverse)):
            distances = np.where(
                some[:, None] == peers, np.inf, 1 - _unit(self._vectors[some]) @ theirs
            )
            parts.append(np.partition(distances, count - 1, axis=1)[:, :count].mean(axis=1))
        return np.concatenate(parts, dtype=np.float64)

    @cached_property
    def _mistaken(self) -> Floats:
        """The chance that an object of another class gets each class: any, or a common one."""
        return np.asarray(WRONG_RATE * (1 / len(self.classes) + self._counts / len(self._own)) / 2)

    def _fitted_weights(self) -> Floats:
        from scipy.optimize import minimize

        step = len(self._own) * (len(self.classes) + len(self._inverse) // 8) // _CELLS_AT_ONCE + 1
        rows = np.arange(0, len(self._own), step)
        traits, own = self._traits(rows), (np.arange(len(rows)), self._own[rows])
        mistaken = self._mistaken[own[1]]

        def cost(weights: Floats) -> tuple[float, Floats]:
            chances, pull = _softmax(traits @ weights), _PULL_TO_START * (weights - _START)
            likelihood = (1 - WRONG_RATE - mistaken) * chances[own] + mistaken
            slopes = traits[own] - np.einsum("rc,rct->rt", chances, traits)
            gradient = (1 - mistaken / likelihood) @ slopes
            return pull @ (weights - _START) / 2 - np.log(likelihood).sum(), pull - gradient

        return np.asarray(minimize(cost, _START, jac=True, method="L-BFGS-B").x)

    def _chances(self, rows: Ints) -> Floats:
        return _softmax(self._traits(rows) @ self._weights)

    def _traits(self, rows: Ints) -> Floats:
        """By row and class. None of them depends on the row's own label."""
        features, own = self._features(rows), self._own[rows, None] == np.arange(len(self.classes))
        leverage = ((features @ self._inverse) * features).sum(axis=1, keepdims=True)
        score = (features @ self._ridge - leverage * own) / (1 - leverage)
        others, beside = self._counts - own, self._beside[self._image[rows]].toarray() - own
        return np.stack(
            [score, np.log(others + 0.5), np.log1p(beside), score / np.sqrt(others + 1)], -1
        )

    def _directions(self, rows: Ints) -> Singles:
        return _unit(self._vectors[rows] - self._mean)

    def _features(self, rows: Ints) -> Singles:
        return np.pad(self._directions(rows), ((0, 0), (0, 1)), constant_values=1)

    def _columns(self, label: Ints) -> Ints:
        """-1 for a class that had no labels."""
        column = self.classes.searchsorted(label).clip(max=len(self.classes) - 1)
        return np.where(self.classes[column] == label, column, -1)

    @staticmethod
    def _batches(rows: Ints, width: int) -> list[Ints]:
        return [rows[at] for at in batches(np.full(len(rows), width), _CELLS_AT_ONCE) if len(at)]


@dataclass(frozen=True, eq=False)
class Sight:
    """The labels of a set that were looked at."""

    number: int
    rows: Ints
    """Ascending. `looks` knows each by its place here."""
    xywh: Floats
    looks: Looks

    def seen(self, objects: Objects, rows: Ints) -> tuple[Ints, Ints]:
        """Those of `rows` that are still about where they were seen, and their places."""
        at = self.rows.searchsorted(rows).clip(max=len(self.rows) - 1)
        then, now = boxes.corners(self.xywh[at]), boxes.corners(objects.xywh[rows])
        stayed = (abs(now - then) <= np.tile(abs(self.xywh[at, 2:]), 2) * _FARTHEST_EDGE).all(
            axis=1
        )
        kept = stayed & (self.rows[at] == rows)
        return rows[kept], at[kept]


def _unit(vectors: NDArray[Any]) -> Singles:
    singles = vectors.astype(np.float32)
    return np.asarray(singles / np.linalg.norm(singles, axis=1, keepdims=True).clip(1e-12))


def _softmax(values: Floats) -> Floats:
    powers = np.exp(values - values.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
