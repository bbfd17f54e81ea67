"""A confidence threshold for each class: choosing them, and holding them in place of one."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from labelproof.data.arrays import Bools, Floats, Ints

_MOST_DECIMALS = 6


class ClassConfidence(float):
    """A threshold from which some classes differ. As a number, it is that of the other classes."""

    own: dict[int, float]
    """By label."""

    def __new__(cls, others: float, own: Mapping[int, float]) -> Self:
        confidence = super().__new__(cls, others)
        confidence.own = dict(own)
        return confidence

    def __getnewargs__(self) -> tuple[float, dict[int, float]]:  # type: ignore[override]
        return float(self), self.own

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.own == own_thresholds(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def own_thresholds(confidence: object) -> dict[int, float]:
    return confidence.own if isinstance(confidence, ClassConfidence) else {}


def needed_by(confidence: float, label: int) -> float:
    return own_thresholds(confidence).get(label, float(confidence))


def reach(confidence: float, score: Floats, label: Ints) -> Bools:
    """Which predictions are at or above the threshold of their class."""
    if not (own := own_thresholds(confidence)):
        return score >= confidence
    needed = np.full(max(*own, label.max(initial=0)) + 1, float(confidence))
    needed[list(own)] = list(own.values())
    return score >= needed[label]


class ClassThreshold(NamedTuple):
    threshold: float
    precision: float
    recall: float
    f1: float
    reached: bool
    """False if no threshold gives what was wanted. It is then the one that comes nearest."""


def choose(
    score: Floats, hit: Bools, labels: int, precision: float | None, recall: float | None
) -> ClassThreshold | None:
    """For one class's predictions, best first. None if none of them is right.

    A wanted precision gets the most recall that it allows, and the reverse. Else F1 is highest.
    """
    if not hit.any():
        return None
    last = np.flatnonzero(np.append(score[1:] != score[:-1], True))  # equal scores go together
    found = hit.cumsum()[last]
    precisions, recalls = found / (last + 1), found / labels
    f1 = 2 * found / (last + 1 + labels)
    wanted, own, other = (
        (precision, precisions, recalls) if precision else (recall, recalls, precisions)
    )
    enough = own >= (wanted or 0)
    if not wanted:
        best = f1.argmax()
    elif enough.any():
        best = np.where(enough, other, -1).argmax()
    else:
        best = np.where(own == own.max(), other, -1).argmax()
    at = last[best]
    threshold = _roundest(score[at + 1] if at + 1 < len(score) else None, score.item(at))
    figures = precisions.item(best), recalls.item(best), f1.item(best)
    return ClassThreshold(threshold, *figures, reached=bool(enough.any()))


def _roundest(above: float | None, highest: float) -> float:
    """The number with the fewest decimals, from two on, that lets the same predictions through."""
    for decimals in range(2, _MOST_DECIMALS + 1) if abs(highest) < 1e9 else ():
        rounded = round(highest, decimals)
        if rounded > highest:
            rounded = math.floor(highest * 10**decimals) / 10**decimals
        if above is None or rounded > above:
            return rounded
    return highest
