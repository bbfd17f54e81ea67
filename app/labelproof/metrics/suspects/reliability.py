"""How far a model can be trusted on this dataset, and what follows for the labels.

Each object is labelled well or, rarely, badly; and the model finds, names and outlines it as well
as it does others like it. Bayes' rule then gives the chance of each kind of label error.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints, grown
from labelproof.data.progress import Progress
from labelproof.data.words import tr
from labelproof.metrics.similarity import Overlaps
from labelproof.metrics.suspects.model_output import (
    LABEL_TRAITS,
    PREDICTION_TRAITS,
    ModelOutput,
    densities,
)
from labelproof.metrics.suspects.regression import Regression, logit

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


_PASSES = 12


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
    for _ in range(_PASSES):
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


ERROR_RATE = 0.03
"""The share of labels assumed to have each kind of error, before any model is heard."""

_ROUNDS = 4
_SURPRISE = 0.005  # no model is trusted to err less often than this
_LAPSE = 0.1  # how often a doubtful prediction is as far out as a bad box
_BAD_TO_GOOD = 0.65, 0.85  # IoU; above this a label is good enough, however exact the model
_SMALLEST_OFFSET = 0.003
_SHAPE_DENSITY = 0.3  # of objects, over the logarithms of width and height
_CONTEXT = 3  # how many labels it takes for an image's own mix of classes to count half
_AT_RANDOM = 0.5  # the share of wrong classes that are slips, rather than look-alikes


class Beliefs(NamedTuple):
    """The chance of each label error."""

    missing: Floats
    """Per prediction."""
    wrong_class: Floats
    """Per pair."""
    bad_box: Floats
    """Per pair."""
    spurious: Floats
    """Per label."""
    association: Association


@dataclass(frozen=True, eq=False)
class Reliability:
    real: Regression
    """Whether a prediction is an object, and the model's best answer for it."""
    named: Regression
    """If so, whether its class is right."""
    offset: Regression
    """And the logarithm of how far its edges lie from those of a good label."""
    fit: Regression
    """The logit of its IoU with that label. This only serves to explain."""
    found: Regression
    """Whether the model finds the object of a good label."""
    confusions: Confusions
    class_count: int

    @staticmethod
    def learned_from(output: ModelOutput, progress: Progress) -> "Reliability":
        """By expectation maximisation, so that the label errors do not count against the model."""
        reliability = Reliability(
            real=Regression.expecting(PREDICTION_TRAITS, confidence=1, repeats=-4, contradicts=-2),
            named=Regression.expecting(PREDICTION_TRAITS, one=2.5, confidence=0.5),
            offset=Regression.expecting(PREDICTION_TRAITS, one=-3, confidence=-0.1, size=-0.3),
            fit=Regression.expecting(PREDICTION_TRAITS, one=1.4, confidence=0.15, size=0.3),
            found=Regression.expecting(LABEL_TRAITS, one=2, size=1),
            confusions=Confusions.of(*output.hesitations),
            class_count=max(len(np.unique(output.label_traits.label)), 2),
        )
        for done in range(_ROUNDS):
            progress(tr("Measuring how far to trust the model"), done / _ROUNDS)
            reliability = reliability._refined(output)
        return reliability

    def beliefs(self, output: ModelOutput) -> Beliefs:
        (label, prediction, iou), alike = output.pairs, output.alike
        real, named, found = (
            (1 - _SURPRISE) * regression.chance(traits)
            for regression, traits in (
                (self.real, output.prediction_traits),
                (self.named, output.prediction_traits),
                (self.found, output.label_traits),
            )
        )
        unlabelled = real * np.where(output.excused, 1, ERROR_RATE)
        prediction_alone, label_alone = 1 - real + unlabelled, 1 - found + ERROR_RATE

        # How often an unrelated object would have the label's place, shape and class.
        fitting = (output.classmates + _CONTEXT / self.class_count) / (output.neighbours + _CONTEXT)
        unrelated = _SHAPE_DENSITY * (1 + output.neighbours) * output.extent * fitting

        usual = np.exp(self.offset.value(output.prediction_traits).clip(-6, 0))[prediction]
        well_placed, misplaced = densities(output.offsets, usual)
        well_placed += (_SURPRISE + _LAPSE * (1 - real[prediction])) * misplaced
        classes = output.prediction_traits.label[prediction], output.label_traits.label[label]
        look_alike = self.confusions.chance(*classes, fitting[label])
        mistaken = _AT_RANDOM / self.class_count + (1 - _AT_RANDOM) * look_alike

        right = named[prediction]
        wrong_class = ~alike * right * ERROR_RATE * mistaken * well_placed
        bad_box = alike * right * ERROR_RATE * misplaced * np.interp(iou, _BAD_TO_GOOD, (1, 0))
        no_error = np.where(alike, right, (1 - right) * look_alike) * well_placed
        either = no_error + wrong_class + bad_box
        odds = either * (real / prediction_alone)[prediction] / (unrelated * label_alone)[label]
        association = associate(output.pairs, odds, len(found), len(real))
        return Beliefs(
            missing=association.prediction_alone * ~output.excused * unlabelled / prediction_alone,
            wrong_class=association.together * wrong_class / either,
            bad_box=association.together * bad_box / either,
            spurious=association.label_alone * ERROR_RATE / label_alone,
            association=association,
        )

    def _refined(self, output: ModelOutput) -> "Reliability":
        beliefs, traits = self.beliefs(output), output.prediction_traits
        together, label_alone, prediction_alone = beliefs.association
        is_real = 1 - prediction_alone + beliefs.missing
        is_found = (1 - label_alone) / (1 - beliefs.spurious)

        likely = (together > 0.01).nonzero()[0]
        paired, weight = traits.of(output.pairs.prediction[likely]), together[likely]
        is_named = output.alike[likely] + beliefs.wrong_class[likely] / weight
        well_placed = weight - beliefs.bad_box[likely]
        offset = np.log(output.offsets[:, likely] + _SMALLEST_OFFSET).mean(axis=0)
        fit = logit(output.pairs.iou[likely], 0.01)
        return replace(
            self,
            real=self.real.nearer_to_chances(traits, is_real, np.where(output.excused, 0.0, 1.0)),
            named=self.named.nearer_to_chances(paired, is_named, weight),
            offset=self.offset.fitted_to_values(paired, offset, well_placed),
            fit=self.fit.fitted_to_values(paired, fit, well_placed),
            found=self.found.nearer_to_chances(output.label_traits, is_found, 1 - beliefs.spurious),
        )
