"""How far a model can be trusted on this dataset, and what follows for the labels.

Each object is labelled well or, rarely, badly; and the model finds, names and outlines it as well
as it does others like it. Bayes' rule then gives the chance of each kind of label error.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.progress import Progress
from labelproof.metrics.suspects.association import Association, associate
from labelproof.metrics.suspects.confusions import Confusions
from labelproof.metrics.suspects.placement import densities
from labelproof.metrics.suspects.regression import Regression, logit
from labelproof.metrics.suspects.scene import LABEL_TRAITS, PREDICTION_TRAITS, Scene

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
    def learned_from(scene: Scene, progress: Progress) -> "Reliability":
        """By expectation maximisation, so that the label errors do not count against the model."""
        reliability = Reliability(
            real=Regression.expecting(PREDICTION_TRAITS, confidence=1, repeats=-4, contradicts=-2),
            named=Regression.expecting(PREDICTION_TRAITS, one=2.5, confidence=0.5),
            offset=Regression.expecting(PREDICTION_TRAITS, one=-3, confidence=-0.1, size=-0.3),
            fit=Regression.expecting(PREDICTION_TRAITS, one=1.4, confidence=0.15, size=0.3),
            found=Regression.expecting(LABEL_TRAITS, one=2, size=1),
            confusions=Confusions.of(*scene.hesitations),
            class_count=max(len(np.unique(scene.label_traits.label)), 2),
        )
        for done in range(_ROUNDS):
            progress("Measuring how far to trust the model", done / _ROUNDS)
            reliability = reliability._refined(scene)
        return reliability

    def beliefs(self, scene: Scene) -> Beliefs:
        (label, prediction, iou), alike = scene.pairs, scene.alike
        real, named, found = (
            (1 - _SURPRISE) * regression.chance(traits)
            for regression, traits in (
                (self.real, scene.prediction_traits),
                (self.named, scene.prediction_traits),
                (self.found, scene.label_traits),
            )
        )
        unlabelled = real * np.where(scene.excused, 1, ERROR_RATE)
        prediction_alone, label_alone = 1 - real + unlabelled, 1 - found + ERROR_RATE

        # How often an unrelated object would have the label's place, shape and class.
        fitting = (scene.classmates + _CONTEXT / self.class_count) / (scene.neighbours + _CONTEXT)
        unrelated = _SHAPE_DENSITY * (1 + scene.neighbours) * scene.extent * fitting

        usual = np.exp(self.offset.value(scene.prediction_traits).clip(-6, 0))[prediction]
        well_placed, misplaced = densities(scene.offsets, usual)
        well_placed += (_SURPRISE + _LAPSE * (1 - real[prediction])) * misplaced
        classes = scene.prediction_traits.label[prediction], scene.label_traits.label[label]
        look_alike = self.confusions.chance(*classes, fitting[label])
        mistaken = _AT_RANDOM / self.class_count + (1 - _AT_RANDOM) * look_alike

        right = named[prediction]
        wrong_class = ~alike * right * ERROR_RATE * mistaken * well_placed
        bad_box = alike * right * ERROR_RATE * misplaced * np.interp(iou, _BAD_TO_GOOD, (1, 0))
        no_error = np.where(alike, right, (1 - right) * look_alike) * well_placed
        either = no_error + wrong_class + bad_box
        odds = either * (real / prediction_alone)[prediction] / (unrelated * label_alone)[label]
        association = associate(scene.pairs, odds, len(found), len(real))
        return Beliefs(
            missing=association.prediction_alone * ~scene.excused * unlabelled / prediction_alone,
            wrong_class=association.together * wrong_class / either,
            bad_box=association.together * bad_box / either,
            spurious=association.label_alone * ERROR_RATE / label_alone,
            association=association,
        )

    def _refined(self, scene: Scene) -> "Reliability":
        beliefs, traits = self.beliefs(scene), scene.prediction_traits
        together, label_alone, prediction_alone = beliefs.association
        is_real = 1 - prediction_alone + beliefs.missing
        is_found = (1 - label_alone) / (1 - beliefs.spurious)

        likely = (together > 0.01).nonzero()[0]
        paired, weight = traits.of(scene.pairs.prediction[likely]), together[likely]
        is_named = scene.alike[likely] + beliefs.wrong_class[likely] / weight
        well_placed = weight - beliefs.bad_box[likely]
        offset = np.log(scene.offsets[:, likely] + _SMALLEST_OFFSET).mean(axis=0)
        fit = logit(scene.pairs.iou[likely], 0.01)
        return replace(
            self,
            real=self.real.nearer_to_chances(traits, is_real, np.where(scene.excused, 0.0, 1.0)),
            named=self.named.nearer_to_chances(paired, is_named, weight),
            offset=self.offset.fitted_to_values(paired, offset, well_placed),
            fit=self.fit.fitted_to_values(paired, fit, well_placed),
            found=self.found.nearer_to_chances(scene.label_traits, is_found, 1 - beliefs.spurious),
        )
