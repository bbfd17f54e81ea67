"""One model's predictions beside the labels, with the traits that make each easy or hard."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, distinct
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.detection.federated import can_be_false
from labelproof.metrics.pairing import BATCH, Pairing
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection
from labelproof.metrics.suspects.regression import Traits, logit

LABEL_TRAITS = "one", "size", "slender", "truncated", "company", "overlapped"
PREDICTION_TRAITS = (
    *LABEL_TRAITS[:-1],
    "confidence",
    "repeats",
    "contradicts",
    "inside",
    "repeated",
    "contradicted",
)

_PER_LABEL = 5  # predictions worth weighing; the rest are a detector's long tail
_AT_LEAST = 1000
_UNSCORED = 0.9  # the confidence assumed of a model that gives none
_REPEAT_IOU = 0.9  # of two predictions of one class that are one answer
_ONE_OBJECT, _ONE_OF_ANY_CLASS = 0.6, 0.75  # IoU of two predictions that find the same thing
_EDGE = 0.01  # of the image's side: a box this near the edge is truncated


@dataclass(frozen=True)
class Scale:
    """How to read a model's scores."""

    floor: float
    """Predictions under it are left out."""
    ladder: Floats | None
    """All scores in order, if they are no probabilities. A score then counts by its rank."""

    @staticmethod
    def of(pairing: Pairing) -> "Scale":
        scores = pairing.predictions.objects.score[pairing.predictions.existing_rows()]
        spare = len(scores) - max(_PER_LABEL * len(pairing.truth.existing_rows()), _AT_LEAST)
        floor = np.partition(scores, spare)[spare] if spare > 0 else -np.inf
        is_chance = 0 <= scores.min(initial=0) <= scores.max(initial=1) <= 1
        return Scale(floor, None if is_chance else np.sort(scores))

    def confidence(self, scores: Floats) -> Floats:
        if self.ladder is None:
            return scores.clip(0, 1)
        return np.asarray(self.ladder.searchsorted(scores, "right") / (len(self.ladder) + 1))


class ModelOutput:
    """Some images. Pairs name their label and their prediction by position."""

    def __init__(
        self,
        pairing: Pairing,
        scale: Scale,
        images: Ints | None = None,
        progress: Progress = quietly,
    ) -> None:
        self.pairing, self._progress = pairing, progress
        all_labels, rows = (side.rows(images) for side in pairing.sides)
        self._take_predictions(rows, scale)
        truth, (predicted, rows, _) = pairing.truth.objects, self.predictions
        everything = Selection.by_image(truth, all_labels)
        pairs = self._in_batches(
            partial(pairing.geometry.overlaps, least=pairing.geometry.related),
            everything,
            self.predictions,
        )
        alike = truth.label[all_labels[pairs.truth]] == predicted.label[rows[pairs.prediction]]

        single = ~truth.has(Flag.CROWD, all_labels) & ~pairing.ignored(all_labels)
        self.labels = everything.where(single)
        self.excused: Bools = ~can_be_false(pairing, all_labels, rows)
        """Per prediction, whether it lies where objects need no label, as on a crowd."""
        self.excused[pairs.prediction[~single[pairs.truth] & alike & (pairs.iou > 0.5)]] = True
        kept = single[pairs.truth].nonzero()[0]
        places = np.cumsum(single) - 1
        self.pairs = Overlaps(places[pairs.truth[kept]], pairs.prediction[kept], pairs.iou[kept])
        self.alike: Bools = alike[kept]
        """Per pair, whether its classes are the same."""
        ones = np.ones(len(self.labels.rows))
        self.label_traits = self._traits(self.labels, ones, _overlapped(self.labels))

    def _take_predictions(self, rows: Ints, scale: Scale) -> None:
        """A prediction that repeats a surer one only lends that one its support."""
        objects = self.pairing.predictions.objects
        rows = rows[objects.score[rows] >= scale.floor]
        confidence = scale.confidence(objects.score[rows])
        confidence[~objects.has(Flag.SCORED, rows)] = _UNSCORED
        heard, xywh = Selection.by_image(objects, rows), self.pairing.geometry.boxes(objects, rows)
        boxed = Objects.of_boxes(heard.group, objects.label[rows], xywh)
        boxed_rows = Selection(boxed, np.arange(len(rows)), heard.group)
        later, earlier, iou = self._in_batches(
            lambda own, _: BoxGeometry().overlaps_within(own), boxed_rows, boxed_rows
        )
        swap = confidence[later] > confidence[earlier]
        weak, strong = np.where(swap, earlier, later), np.where(swap, later, earlier)
        label, area = boxed.label, boxed.area
        alike = label[weak] == label[strong]
        covered = iou / (1 + iou) * (area[weak] + area[strong]) / area[weak]
        rivalry = [
            highest(len(rows), own, overlap * confidence[rival])
            for own, rival, overlap in (
                (weak, strong, iou * alike),
                (weak, strong, iou * ~alike),
                (weak, strong, covered * alike),
                (strong, weak, iou * alike),
                (strong, weak, iou * ~alike),
            )
        ]
        kept = np.delete(np.arange(len(rows)), weak[alike & (iou >= _REPEAT_IOU)])
        self.predictions, self.confidence = heard.where(kept), confidence[kept]
        traits = self._traits(heard, confidence, logit(confidence, 1e-3), *rivalry)
        self.prediction_traits = traits.of(kept)
        echoes = weak[iou >= np.where(alike, _ONE_OBJECT, _ONE_OF_ANY_CLASS)]
        self.is_echo: Bools = np.bincount(echoes, minlength=len(rows))[kept] > 0
        """Per prediction, whether a surer one has found the same thing."""

    def _in_batches(
        self, find: Callable[[Selection, Selection], Overlaps], first: Selection, second: Selection
    ) -> Overlaps:
        """`find`, on some images at a time. The selections must come by image."""
        cuts = distinct(second.group[BATCH::BATCH])
        edges = [[0, *s.group.searchsorted(cuts).tolist(), len(s.rows)] for s in (first, second)]

        def found(batch: int) -> Overlaps:
            a, b = (slice(*own[batch : batch + 2]) for own in edges)
            pairs = find(first.where(a), second.where(b))
            return Overlaps(pairs.truth + a.start, pairs.prediction + b.start, pairs.iou)

        work = range(len(cuts) + 1)
        return Overlaps.joined(in_parallel(found, work, tr("Comparing objects"), self._progress))

    def _company(self, chosen: Selection, weight: Floats) -> Floats:
        keys = chosen.group * len(self.pairing.classes) + chosen.objects.label[chosen.rows]
        group = np.unique(keys, return_inverse=True)[1]
        return np.asarray(np.bincount(group, weight)[group] - weight)

    def _traits(self, chosen: Selection, weight: Floats, *more: Floats) -> Traits:
        xywh = self.pairing.geometry.boxes(chosen.objects, chosen.rows)
        frame = self.pairing.images.sizes.take(chosen.group, axis=0)
        width, height = np.log(xywh[:, 2:].clip(1, boxes.MAX_COORDINATE) / 64).T
        gap = np.minimum(xywh[:, :2], frame - xywh[:, :2] - xywh[:, 2:]) / frame
        values = (
            np.ones(len(xywh)),
            (width + height) / 2,
            np.abs(width - height),
            np.minimum(*gap.T) < _EDGE,
            np.log1p(self._company(chosen, weight)),
            *more,
        )
        return Traits(np.array(values), chosen.objects.label[chosen.rows])


def _overlapped(labels: Selection) -> Floats:
    """The highest IoU with another label."""
    first, second, iou = BoxGeometry().overlaps_within(labels)
    return highest(len(labels.rows), np.append(first, second), np.append(iou, iou))


def highest(count: int, places: Ints, values: Floats) -> Floats:
    highest = np.zeros(count)
    np.maximum.at(highest, places, values)
    return highest
