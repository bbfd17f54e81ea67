"""One model's predictions beside the labels, with the traits that make each easy or hard."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, distinct
from labelproof.data.objects import Flag
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.detection.federated import can_be_false
from labelproof.metrics.outcomes import BACKGROUND_IOU
from labelproof.metrics.pairing import BATCH, Pairing
from labelproof.metrics.similarity import BoxGeometry, Overlaps, Selection
from labelproof.metrics.suspects.regression import Traits, logit

_SLIP, _SLIP_SHARE = 0.25, 0.7  # how far the edges of a bad box are out, and how many of them


def edge_offsets(xywh: Floats, xywh2: Floats) -> Floats:
    """A row per edge, in units of the two boxes' mean width or height."""
    near = xywh[:, :2] - xywh2[:, :2]
    far = near + xywh[:, 2:] - xywh2[:, 2:]
    side = np.maximum((xywh[:, 2:] + xywh2[:, 2:]) / 2, 1e-9)
    return np.asarray(np.abs(np.concatenate([(near / side).T, (far / side).T])))


def densities(offsets: Floats, usual: Floats) -> tuple[Floats, Floats]:
    """Given the model's `usual` offset, if the label is well placed and if it is not.

    A model often misplaces one edge by far, as when part of an object is hidden. So each edge has
    heavy tails of its own: Student's t with two degrees of freedom.
    """
    spread = 2 + (offsets / usual) ** 2
    good = 1 / (usual * spread * np.sqrt(spread))
    slip = np.hypot(_SLIP, usual)
    slipped = np.exp(-((offsets / slip) ** 2) / 2) / (slip * np.sqrt(2 * np.pi))
    return good.prod(axis=0), (_SLIP_SHARE * slipped + (1 - _SLIP_SHARE) * good).prod(axis=0)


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
_HESITATION_IOU = 0.65  # of two predictions of different classes that are one object
_EDGE = 0.01  # of the image's side: a box this near the edge is truncated


@dataclass(frozen=True)
class Scale:
    """How to read a model's scores."""

    floor: float
    """Predictions under it are left out."""
    low: float
    span: float

    @staticmethod
    def of(pairing: Pairing) -> "Scale":
        scores = pairing.predictions.objects.score[pairing.predictions.existing_rows()]
        spare = len(scores) - max(_PER_LABEL * len(pairing.truth.existing_rows()), _AT_LEAST)
        floor = np.partition(scores, spare)[spare] if spare > 0 else -np.inf
        low, high = scores.min(initial=0), scores.max(initial=1)
        return Scale(floor, low, high - low)


class ModelOutput:
    """Some images. Pairs name their label and their prediction by position."""

    def __init__(
        self,
        pairing: Pairing,
        scale: Scale,
        images: Ints | None = None,
        progress: Progress = quietly,
    ) -> None:
        self._pairing, self._progress = pairing, progress
        all_labels, rows = (side.rows(images) for side in pairing.sides)
        self._take_predictions(rows, scale)
        truth, (predicted, rows, _) = pairing.truth.objects, self.predictions
        everything = Selection.by_image(truth, all_labels)
        pairs = self._in_batches(
            partial(pairing.geometry.overlaps, least=BACKGROUND_IOU), everything, self.predictions
        )
        alike = truth.label[all_labels[pairs.truth]] == predicted.label[rows[pairs.prediction]]

        single = ~truth.has(Flag.CROWD, all_labels)
        self.labels = everything.where(single)
        self.excused: Bools = ~can_be_false(pairing, all_labels, rows)
        """Per prediction, whether it lies where objects need no label, as on a crowd."""
        self.excused[pairs.prediction[~single[pairs.truth] & alike & (pairs.iou > 0.5)]] = True
        kept = single[pairs.truth].nonzero()[0]
        places = np.cumsum(single) - 1
        self.pairs = Overlaps(places[pairs.truth[kept]], pairs.prediction[kept], pairs.iou[kept])
        self.alike: Bools = alike[kept]
        """Per pair, whether its classes are the same."""
        self.offsets = edge_offsets(
            truth.xywh.take(self.labels.rows[self.pairs.truth], axis=0),
            predicted.xywh.take(rows[self.pairs.prediction], axis=0),
        )

        ones = np.ones(len(self.labels.rows))
        self.label_traits = self._traits(self.labels, ones, _overlapped(self.labels))
        self.classmates = self._company(self.labels, ones)
        """Per label, how many others of its class its image has."""
        self.neighbours = np.bincount(self.labels.group)[self.labels.group] - 1
        frames = pairing.images.sizes[self.labels.group].prod(axis=1)
        self.extent = (boxes.areas(truth.xywh[self.labels.rows]) / frames).clip(1e-6, 1)
        """Per label, the share of its image that its box covers."""

    def _take_predictions(self, rows: Ints, scale: Scale) -> None:
        """A prediction that repeats a surer one only lends that one its support."""
        objects = self._pairing.predictions.objects
        rows = rows[objects.score[rows] >= scale.floor]
        confidence = ((objects.score[rows] - scale.low) / scale.span).clip(0, 1)
        confidence[~objects.has(Flag.SCORED, rows)] = _UNSCORED
        heard = Selection.by_image(objects, rows)
        later, earlier, iou = self._in_batches(
            lambda own, _: BoxGeometry().overlaps_within(own), heard, heard
        )
        swap = confidence[later] > confidence[earlier]
        weak, strong = np.where(swap, earlier, later), np.where(swap, later, earlier)
        label, area = objects.label[rows], boxes.areas(objects.xywh.take(rows, axis=0))
        alike = label[weak] == label[strong]
        covered = iou / (1 + iou) * (area[weak] + area[strong]) / area[weak]
        rivalry = [
            _highest(len(rows), own, overlap * confidence[rival])
            for own, rival, overlap in (
                (weak, strong, iou * alike),
                (weak, strong, iou * ~alike),
                (weak, strong, covered * alike),
                (strong, weak, iou * alike),
                (strong, weak, iou * ~alike),
            )
        ]
        kept = np.delete(np.arange(len(rows)), weak[alike & (iou >= _REPEAT_IOU)])
        self.predictions = heard.where(kept)
        traits = self._traits(heard, confidence, logit(confidence, 1e-3), *rivalry)
        self.prediction_traits = traits.of(kept)
        torn = ~alike & (iou >= _HESITATION_IOU)
        self.hesitations = label[weak[torn]], label[strong[torn]]
        """The two classes of each object that is predicted as both."""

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
        keys = chosen.group * len(self._pairing.classes) + chosen.objects.label[chosen.rows]
        group = np.unique(keys, return_inverse=True)[1]
        return np.asarray(np.bincount(group, weight)[group] - weight)

    def _traits(self, chosen: Selection, weight: Floats, *more: Floats) -> Traits:
        xywh = chosen.objects.xywh.take(chosen.rows, axis=0)
        frame = self._pairing.images.sizes.take(chosen.group, axis=0)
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
    return _highest(len(labels.rows), np.append(first, second), np.append(iou, iou))


def _highest(count: int, places: Ints, values: Floats) -> Floats:
    highest = np.zeros(count)
    np.maximum.at(highest, places, values)
    return highest
