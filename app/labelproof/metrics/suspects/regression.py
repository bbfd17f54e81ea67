"""Regressions with an offset per class, drawn towards a prior so that little data does no harm."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from labelproof.data.arrays import Floats, Ints, grown

_PULL = 2.0  # towards the prior weights: one over their variance
_CLASS_PULL = 3.0  # the same for class offsets, towards 0
_ENOUGH = 50  # objects; fitted to fewer, a value mostly repeats the prior


class Traits(NamedTuple):
    """What is known about some objects."""

    values: Floats
    """A row per trait and a column per object."""
    label: Ints

    def of(self, places: Ints) -> "Traits":
        return Traits(self.values.take(places, axis=1), self.label[places])


def sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-30, 30))))


def logit(chance: Floats, margin: float) -> Floats:
    """Chances are kept `margin` away from 0 and 1."""
    chance = chance.clip(margin, 1 - margin)
    return np.asarray(np.log(chance / (1 - chance)))


@dataclass(frozen=True, eq=False)
class Regression:
    prior: Floats
    learned: Floats
    """How far each weight has moved from the prior."""
    offsets: Floats = field(default_factory=lambda: np.empty(0))
    support: float = 0
    """How many objects it was fitted to."""

    @classmethod
    def expecting(cls, names: tuple[str, ...], **weights: float) -> Self:
        return cls(np.array([weights.get(name, 0.0) for name in names]), np.zeros(len(names)))

    def value(self, traits: Traits) -> Floats:
        weighted = np.einsum("t,tn->n", self.prior + self.learned, traits.values)
        return np.asarray(weighted + self._offsets_for(traits)[traits.label])

    def chance(self, traits: Traits) -> Floats:
        return sigmoid(self.value(traits))

    def measured_chance(self, traits: Traits) -> Floats:
        """NaN where it rests on too little data to be quoted."""
        return self.chance(traits) * (1 if self.support >= _ENOUGH else np.nan)

    def nearer_to_chances(self, traits: Traits, target: Floats, weight: Floats) -> Self:
        """One step of logistic regression, shortened where it would overshoot."""
        chance = self.chance(traits)
        curvature = np.maximum(chance * (1 - chance), np.abs(target - chance) / 4)
        return self._step(traits, weight, target - chance, weight * curvature)

    def fitted_to_values(self, traits: Traits, target: Floats, weight: Floats) -> Self:
        """Weighted least squares."""
        return self._step(traits, weight, target - self.value(traits), weight)

    def _offsets_for(self, traits: Traits) -> Floats:
        return grown(self.offsets, max(len(self.offsets), traits.label.max(initial=-1) + 1), 0)

    def _step(self, traits: Traits, weight: Floats, error: Floats, curvature: Floats) -> Self:
        """Newton's. No object has two classes, so the offsets are eliminated by a division."""
        values, label = traits
        offsets, slope = self._offsets_for(traits), weight * error
        bent = values * curvature
        crossed = np.array([np.bincount(label, row, len(offsets)) for row in bent])
        class_curvature = np.bincount(label, curvature, len(offsets)) + _CLASS_PULL
        class_slope = np.bincount(label, slope, len(offsets)) - _CLASS_PULL * offsets
        scaled = crossed / class_curvature
        step = np.linalg.solve(
            bent @ values.T + _PULL * np.eye(len(values)) - scaled @ crossed.T,
            values @ slope - _PULL * self.learned - scaled @ class_slope,
        )
        offsets = offsets + (class_slope - step @ crossed) / class_curvature
        return replace(self, learned=self.learned + step, offsets=offsets, support=weight.sum())
