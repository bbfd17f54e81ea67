"""Suspects among objects: boxes, masks and poses.

Each label is paired with the prediction that answers it best. What is left over, and what fits
badly, is weighed against how well the model does on such objects elsewhere in the dataset.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats, Ints, distinct, median
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import NOBODY, Links
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection
from labelproof.metrics.suspects.listing import Opinion, SuspectList, Suspicion
from labelproof.metrics.suspects.model_output import (
    LABEL_TRAITS,
    PREDICTION_TRAITS,
    ModelOutput,
    Scale,
    highest,
)
from labelproof.metrics.suspects.regression import Regression, logit, sigmoid

Signs = dict[str, Floats]

# The weights of logistic rules, as `python -m tests.benchmarks.suspects --fit` prints them.
WEIGHTS: dict[str, dict[str, float]] = {
    "missing": {
        "one": -2.0,
        "real": 1.32,
        "confidence": -0.27,
        "repeats": 7.77,
        "inside": -1.09,
        "on_own": -5.21,
        "on_other": -0.54,
    },
    "class": {
        "one": -7.31,
        "doubt": -0.6,
        "iou": 4.81,
        "real": 0.36,
        "supported": -2.79,
        "habit": -1.09,
        "company": -0.55,
        "gap": -0.05,
    },
    "box": {
        "one": -3.71,
        "real": 0.02,
        "edges": 0.4,
        "edge": 0.2,
        "gap": 0.22,
        "rival": -5.17,
        "overlapped": 0.46,
    },
    "shape": {
        "one": -1.36,
        "real": 0.31,
        "gap": 0.45,
        "loose": 1.94,
        "rival": -6.07,
        "overlapped": 0.9,
    },
    "silence": {"one": -3.2, "found": 0.6, "closest": 1.49},
    "hidden": {"one": -3.88, "confidence": 0.23, "touching": 5.1, "company": 0.87},
    "jostled": {"one": -1.93, "loose": 0.84, "overlapped": 1.45, "company": 0.83},
}
"""The rules of `IN_GROUPS` come from real errors, and the others from planted ones."""
IN_GROUPS = "hidden", "jostled"
_GROUP_SHARE = 0.5  # those were learned from one dataset, so they are believed by half
_MOST_FOR_SILENCE = 0.15  # a model that sees nothing is weak evidence against a label
_NEED_A_VOICE = "silence", "jostled"
"""These give more than that only up to the prediction's confidence: a faint one is near silence."""

_SAME_OBJECT = 0.5  # IoU
_TWINS = 0.8  # IoU of two labels; less is common between neighbours
_GOOD_ENOUGH = 0.8, 0.9  # IoU; above this a label is well placed, however exact the model
_OTHER_CLASS = 0.8  # how well a prediction of another class answers a label
_LEAST_CONFIDENCE = 0.01  # of a prediction that may be a missing label
_STEPS = 5
_SLIP, _SLIP_SHARE = 0.3, 0.7  # how far the edges of a bad box are out, and how many of them

# What the model says, and the rate that makes it credible.
_SENTENCES = {
    Suspicion.MISSING_LABEL: (
        tr_later("{model} predicts {prediction}, which has no label of its own."),
        tr_later("About {share} of such predictions are labelled."),
    ),
    Suspicion.WRONG_CLASS: (
        tr_later("{model} predicts {prediction} where {label} is labelled ({measure} {iou:.2f})."),
        tr_later("About {share} of such predictions are labelled."),
    ),
    Suspicion.BAD_BOX: (
        tr_later("{model} predicts {prediction}, with {measure} {iou:.2f} to this label."),
        tr_later("It usually reaches {usual:.2f}."),
    ),
    Suspicion.SPURIOUS_LABEL: (
        tr_later(
            "{model} predicts nothing with {measure} {least:g} or more to this {label}, which may "
            "just be hard to see."
        ),
        tr_later("It finds about {share} of such objects."),
    ),
}
_CLOSEST = tr_later(
    "{model} has no clear answer to this {label}: the closest prediction is {prediction}, "
    "with {measure} {iou:.2f}."
)


class Candidates(NamedTuple):
    """Those for one kind of suspicion, as `Opinion._list` takes them."""

    suspicion: Suspicion
    ids: Ints
    other: Ints
    iou: Floats | float
    usual: Floats
    rules: tuple[str, ...]
    signs: Signs

    def chance(self) -> Floats:
        """That one of the rules is right."""
        sound = 1 - self.signs.get("twin", np.zeros(len(self.ids)))  # one object, two labels
        for rule in self.rules:
            weights = WEIGHTS[rule]
            value = sum(weights[name] * self.signs.get(name, 1.0) for name in weights)
            chance = sigmoid(np.asarray(value)) * (_GROUP_SHARE if rule in IN_GROUPS else 1)
            if rule in _NEED_A_VOICE:
                chance = chance.clip(0, np.maximum(self.signs.get("voice", 0), _MOST_FOR_SILENCE))
            sound *= 1 - chance
        is_placing = self.suspicion == Suspicion.BAD_BOX
        return (1 - sound) * (np.interp(self.iou, _GOOD_ENOUGH, (1, 0)) if is_placing else 1)


class ObjectOpinion(Opinion):
    def __init__(self, comparison: Comparison, number: int, progress: Progress) -> None:
        super().__init__(comparison, number, progress)
        self.pairing = self.pairing.of_things()
        self._scale = Scale.of(self.pairing)
        output = ModelOutput(self.pairing, self._scale, progress=progress)
        self._whole: ModelOutput | None = output
        progress(tr("Measuring how far to trust the model"), None)
        answers, labels, traits = _answers(output), output.label_traits, output.prediction_traits
        alike = labels.label[answers.truth] == traits.label[answers.prediction]
        same = answers.where(alike)

        self._real = Regression.expecting(
            PREDICTION_TRAITS, confidence=1, repeats=-4, contradicts=-2
        )
        """Whether a prediction matches a label."""
        self._found = Regression.expecting(LABEL_TRAITS, one=2, size=1)
        """Whether a label is answered."""
        matched, answered = np.zeros(len(traits.label)), np.zeros(len(labels.label))
        matched[same.prediction[same.iou >= _SAME_OBJECT]] = answered[answers.truth] = 1
        for _ in range(_STEPS):
            self._real = self._real.nearer_to_chances(
                traits, matched, np.where(output.excused, 0.0, 1.0)
            )
            self._found = self._found.nearer_to_chances(labels, answered, np.ones(len(answered)))

        self._fit = Regression.expecting(PREDICTION_TRAITS, one=1.4, confidence=0.15, size=0.3)
        """The logit of a prediction's IoU with its label."""
        paired, fits, weight = traits.of(same.prediction), _fits(same), np.ones(len(same.iou))
        for _ in range(_STEPS):  # bad labels weigh less each time
            self._fit = self._fit.fitted_to_values(paired, fits, weight)
            errors = fits - self._fit.value(paired)
            spread = 1.48 * median(np.append(abs(errors), 0.5)).item()
            self._spread = math.sqrt((len(errors) * spread**2 + 10) / (len(errors) + 20))
            weight = 1 / (1 + (errors / self._spread) ** 2 / 4)
        offsets = np.log(_edge_offsets(output, same) + 0.003).mean(axis=0)
        prior = Regression.expecting(PREDICTION_TRAITS, one=-3, confidence=-0.1, size=-0.3)
        self._offset = prior.fitted_to_values(paired, offsets, weight)
        """The logarithm of how far its edges lie from those of its label."""

        said = traits.label[answers.prediction]
        self._confusions = np.sort((labels.label[answers.truth] << 32 | said)[~alike])
        self._said = np.sort(said)

    def suspicions(self, images: Ints | None) -> SuspectList:
        parts = [
            self._list(
                c.suspicion, c.ids, c.other, c.chance() * (not self.is_silent), c.iou, c.usual
            )
            for c in self.candidates(images)
        ]
        return SuspectList.joined(*parts)

    def candidates(self, images: Ints | None) -> Iterator[Candidates]:
        output = (images is None and self._whole) or ModelOutput(self.pairing, self._scale, images)
        self._whole, answers = None, _answers(output)
        labels, traits = output.label_traits, output.prediction_traits
        alike = labels.label[answers.truth] == traits.label[answers.prediction]
        yield self._unlabelled(output, answers)
        yield self._misnamed(output, answers.where(~alike))
        yield self._misplaced(output, answers.where(alike))
        yield self._unanswered(output, answers)

    def reason(self, found: SuspectList, index: int, model: str) -> str:
        suspicion, pairing = Suspicion(found.suspicion.item(index)), self.pairing
        score, usual = found.score.item(index), found.usual.item(index)
        row = (found.other if found.side[index] == TRUTH else found.id).item(index)
        claim, rate = _SENTENCES[suspicion]
        sentences = [
            tr(
                _CLOSEST if suspicion == Suspicion.SPURIOUS_LABEL and row != NOBODY else claim,
                model=model,
                label=pairing.classes[found.label[index]],
                prediction="" if row == NOBODY else pairing.name_of(PREDICTIONS, row),
                measure=pairing.measure,
                iou=found.iou[index],
                least=pairing.geometry.related,
            )
        ]
        if not math.isnan(score):
            sentences.append(tr("Its confidence is {score:.2f}.", score=score))
        if not math.isnan(usual):
            sentences.append(tr(rate, usual=usual, share=f"{min(usual, 0.99):.0%}"))
        return " ".join(sentences)

    def _unlabelled(self, output: ModelOutput, answers: Overlaps) -> Candidates:
        free = ~output.excused & ~output.is_echo & (output.confidence >= _LEAST_CONFIDENCE)
        free[answers.prediction] = False
        own, (_, prediction, iou) = free.nonzero()[0], output.pairs
        traits = output.prediction_traits.of(own)
        on_own, on_other = (
            highest(len(free), prediction, iou * alike)[own]
            for alike in (output.alike, ~output.alike)
        )
        labelled = np.sort(output.labels.group << 32 | output.label_traits.label)
        signs = dict(zip(PREDICTION_TRAITS, traits.values, strict=True))
        signs |= {
            "real": self._real.value(traits).clip(-7, 4),
            "confidence": signs["confidence"].clip(-5, 4),
            "on_own": on_own,
            "on_other": on_other,
            "touching": np.minimum(on_own, 0.35),
            "company": np.log1p(
                _count(labelled, output.predictions.group[own] << 32 | traits.label)
            ),
        }
        rows, usual = output.predictions.rows[own], self._real.measured_chance(traits)
        nobody, rules = np.full(len(rows), NOBODY), ("missing", "hidden")
        return Candidates(Suspicion.MISSING_LABEL, rows, nobody, np.nan, usual, rules, signs)

    def _misnamed(self, output: ModelOutput, pairs: Overlaps) -> Candidates:
        labels = output.label_traits.of(pairs.truth)
        traits = output.prediction_traits.of(pairs.prediction)
        label, prediction, iou = output.pairs
        support = output.confidence[prediction] * output.alike * (iou >= _SAME_OBJECT)
        support = highest(len(output.labels.rows), label, support)[pairs.truth]
        confused = np.maximum(_count(self._confusions, labels.label << 32 | traits.label), 1)
        signs = dict(zip(LABEL_TRAITS, labels.values, strict=True)) | {
            "real": self._real.value(traits).clip(-7, 4),
            "doubt": np.log(1.02 - output.confidence[pairs.prediction]),
            "iou": pairs.iou,
            "supported": 1.0 * (support > 0),
            "habit": np.log(confused / (_count(self._said, traits.label) + 5)),
            "gap": self._gap(output, pairs),
        }
        ids = output.labels.rows[pairs.truth], output.predictions.rows[pairs.prediction]
        usual = self._real.measured_chance(traits)
        return Candidates(Suspicion.WRONG_CLASS, *ids, pairs.iou, usual, ("class",), signs)

    def _misplaced(self, output: ModelOutput, pairs: Overlaps) -> Candidates:
        traits, (label, _, iou) = output.prediction_traits.of(pairs.prediction), output.pairs
        best = highest(len(output.labels.rows), label, iou * output.alike)[pairs.truth]
        real, gap = self._real.value(traits).clip(-7, 4), self._gap(output, pairs)

        # A model often misplaces one edge by far, as when part of an object is hidden. So each
        # edge has heavy tails of its own: Student's t with two degrees of freedom.
        offsets, usual = (
            _edge_offsets(output, pairs),
            np.exp(self._offset.value(traits).clip(-6, 0)),
        )
        slip = np.hypot(_SLIP, usual)
        odds = np.exp(-((offsets / slip) ** 2) / 2) / (slip * math.sqrt(2 * math.pi))
        odds *= usual * (2 + (offsets / usual) ** 2) ** 1.5
        signs = dict(zip(LABEL_TRAITS, output.label_traits.of(pairs.truth).values, strict=True)) | {
            "real": real,
            "gap": gap,
            "loose": np.log(1.001 - pairs.iou),
            "rival": best - pairs.iou,
            "voice": output.confidence[pairs.prediction],
            "edges": np.log(1 - _SLIP_SHARE + _SLIP_SHARE * odds).sum(axis=0).clip(-6, 6),
            "edge": np.log(odds.mean(axis=0) + 1e-3).clip(-3, 5),
        }
        ids = output.labels.rows[pairs.truth], output.predictions.rows[pairs.prediction]
        rules = "box" if type(self.pairing.geometry) is BoxGeometry else "shape", "jostled"
        usual = self._fit.measured_chance(traits)
        return Candidates(Suspicion.BAD_BOX, *ids, pairs.iou, usual, rules, signs)

    def _unanswered(self, output: ModelOutput, answers: Overlaps) -> Candidates:
        own = np.delete(np.arange(len(output.labels.rows)), answers.truth)
        labels, traits = output.labels.where(own), output.label_traits.of(own)
        predictions = self.pairing.predictions  # the faintest too, since the canvas can show them
        near = Selection.by_image(predictions.objects, predictions.rows(distinct(labels.group)))
        pairs = self.pairing.geometry.overlaps(labels, near, self.pairing.geometry.related)
        closest = Links(np.full(len(own), NOBODY), np.zeros(len(own)))
        closest.set_closest(pairs.truth, near.rows[pairs.prediction], pairs.iou)
        label, prediction, iou = output.pairs
        taken = np.isin(prediction, answers.prediction) & output.alike
        shared = highest(len(output.labels.rows), label, iou * taken)[own]
        overlapped = traits.values[LABEL_TRAITS.index("overlapped")]
        signs = {
            "found": self._found.value(traits).clip(-3, 5),
            "closest": closest.iou,
            "twin": overlapped * ((overlapped >= _TWINS) & (shared >= _SAME_OBJECT)),
        }
        usual, rules = self._found.measured_chance(traits), ("silence",)
        iou = np.where(closest.other == NOBODY, np.nan, closest.iou)
        return Candidates(
            Suspicion.SPURIOUS_LABEL, labels.rows, closest.other, iou, usual, rules, signs
        )

    def _gap(self, output: ModelOutput, pairs: Overlaps) -> Floats:
        """How much worse than usual pairs fit, in standard deviations."""
        usual = self._fit.value(output.prediction_traits.of(pairs.prediction))
        return ((usual - _fits(pairs)) / self._spread).clip(-2, 4)


def _answers(output: ModelOutput) -> Overlaps:
    """One prediction for each label at most, the surest and closest first."""
    eligible = (output.alike | (output.pairs.iou >= _SAME_OBJECT)).nonzero()[0]
    pairs, naming = output.pairs.where(eligible), np.where(output.alike[eligible], 1, _OTHER_CLASS)
    merit = pairs.iou * output.confidence[pairs.prediction] * naming
    return pairs.where(pairs._replace(iou=merit).one_to_one())


def _fits(pairs: Overlaps) -> Floats:
    return logit(pairs.iou, 0.02)


def _edge_offsets(output: ModelOutput, pairs: Overlaps) -> Floats:
    """A row per edge, in units of the two boxes' mean width or height."""
    xywh, xywh2 = (
        side.objects.xywh.take(side.rows[places], axis=0)
        for side, places in ((output.labels, pairs.truth), (output.predictions, pairs.prediction))
    )
    near = xywh[:, :2] - xywh2[:, :2]
    far = near + xywh[:, 2:] - xywh2[:, 2:]
    side = np.maximum((xywh[:, 2:] + xywh2[:, 2:]) / 2, 1e-9)
    return np.asarray(np.abs(np.concatenate([(near / side).T, (far / side).T])))


def _count(ascending: Ints, values: Ints) -> Ints:
    return ascending.searchsorted(values, "right") - ascending.searchsorted(values)
