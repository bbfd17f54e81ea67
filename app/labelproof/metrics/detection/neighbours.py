"""What lies near each object. This depends on geometry alone, so no slider invalidates it."""

import numpy as np

from labelproof.data.arrays import Ints, batches, distinct, stable_order
from labelproof.data.objects import Annotations, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.outcomes import NOBODY, Links
from labelproof.metrics.pairing import BATCH, Pairing, StaleImages
from labelproof.metrics.similarity import NO_OVERLAPS, Overlaps, Selection

TWIN_IOU = 0.9
_FAINT_IOU = 0.05  # with another class, less explains no error at the thresholds that people use
_FEW = 64  # with more objects touched than this, their images are measured whole
_LIGHT = 5000  # measuring so many pairs of simple shapes is quicker than finding the touched ones


class Neighbours:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._candidates = [NO_OVERLAPS] * len(pairing.images)
        self._all_candidates: Overlaps | None = None
        self._stale = StaleImages(len(pairing.images))
        self._touched_lefts: list[float] | None = None
        """Touched objects are found again by their left edge. None stands for all objects."""
        self.same_class = Links.empty()
        """Per prediction, the closest scored ground truth of its class."""
        self.other_class = Links.empty()
        self._least_across = _FAINT_IOU
        self.twin = Links.empty()
        """Per ground truth object, an earlier one that nearly coincides with it."""

    def touch(self, objects: Objects) -> None:
        """Note that these objects, of either side, came or went."""
        self._stale.touch(objects.image)
        if self._touched_lefts is not None and len(self._touched_lefts) + len(objects) <= _FEW:
            self._touched_lefts += objects.xywh[:, 0].tolist()
        else:
            self._touched_lefts = None

    def reach_down_to(self, iou: float) -> None:
        """From the next refresh on, `other_class` has every link of this IoU or more."""
        if iou < self._least_across:
            self._least_across, self._touched_lefts = 0, None
            self._stale.touch_all()

    def candidates(self, images: Ints | None) -> Overlaps:
        """The overlapping pairs of the same class on some images, or on all."""
        if images is not None:
            return Overlaps.joined([self._candidates[image] for image in images.tolist()])
        if self._all_candidates is None:
            self._all_candidates = Overlaps.joined(self._candidates)
        return self._all_candidates

    def images_with_iou(self, low: float, high: float) -> Ints:
        """Those on which a candidate, or a closest object of another class, lies in a range."""
        pairs, other = self.candidates(None), self.other_class.iou
        rows = pairs.prediction[(pairs.iou >= low) & (pairs.iou <= high)]
        rows = np.append(rows, ((other >= low) & (other <= high)).nonzero()[0])
        return distinct(self._pairing.predictions.objects.image[rows])

    def known(self, images: Ints | None) -> Overlaps | None:
        """The `candidates` as they are now, unless whole images would have to be measured."""
        if self._touched_lefts is None:
            return None
        self.refresh()
        return self.candidates(images)

    def refresh(self, progress: Progress = quietly) -> None:
        if not self._stale:
            return
        images = self._stale.ascending()
        truth, predictions = self._pairing.sides
        self.same_class.grow(len(predictions.objects))
        self.other_class.grow(len(predictions.objects))
        self.twin.grow(len(truth.objects))
        self._all_candidates = None
        effort = (truth.counts[images] + predictions.counts[images]) * self._pairing.geometry.effort
        work = [images[batch] for batch in batches(effort + 1, BATCH)]
        found = in_parallel(self._measure, work, tr("Comparing objects"), progress)
        if len(images) == len(self._candidates):
            self._all_candidates = Overlaps.joined(found)
        self._stale.clear()
        self._touched_lefts = []

    def _measure(self, images: Ints) -> Overlaps:
        geometry = self._pairing.geometry
        truth, predictions = (
            Selection.by_image(side.objects, side.rows(images)) for side in self._pairing.sides
        )
        is_light = len(truth.rows) * len(predictions.rows) <= _LIGHT and geometry.effort == 1
        if self._touched_lefts is None or is_light:
            candidates = self._link(truth, predictions)
            self.twin.clear(truth.rows)
            self.twin.set_closest(*find_twins(self._pairing, truth.rows))
        else:
            candidates = self._measure_touched(images, truth, predictions, self._touched_lefts)
        edges = truth.objects.image[candidates.truth].searchsorted([images, images + 1])
        for image, start, stop in zip(images.tolist(), *edges.tolist(), strict=True):
            self._candidates[image] = candidates.where(slice(start, stop))
        return candidates

    def _measure_touched(
        self, images: Ints, truth: Selection, predictions: Selection, lefts: list[float]
    ) -> Overlaps:
        """Only predictions that were touched, or that meet or met a touched label, are redone."""
        labels, redone = (_with_left_edge(side, images, lefts) for side in self._pairing.sides)
        before = self.candidates(images)
        if len(labels) and self._pairing.protocol.ignores_copies:
            redone = predictions.rows  # a label that was not touched may have become a copy
        if len(labels):
            moved = truth.where(np.isin(truth.rows, labels))
            meet = predictions.rows[self._pairing.geometry.overlaps(moved, predictions).prediction]
            met = before.prediction[np.isin(before.truth, labels)]
            linked = predictions.rows[np.isin(self.other_class.other[predictions.rows], labels)]
            redone = np.concatenate([redone, meet, met, linked])
            self._relink_twins(truth.rows, labels)
        fresh = self._link(truth, predictions.where(np.isin(predictions.rows, redone)))
        pairs = Overlaps.joined([before.where(~np.isin(before.prediction, redone)), fresh])
        return pairs.where(stable_order(truth.objects.image[pairs.truth]))

    def _link(self, truth: Selection, predictions: Selection) -> Overlaps:
        """Link each prediction to the closest ground truth, and return their candidates."""
        found = self._pairing.geometry.overlaps(truth, predictions, least_across=self._least_across)
        pairs = Overlaps(truth.rows[found.truth], predictions.rows[found.prediction], found.iou)
        same = truth.objects.label[pairs.truth] == predictions.objects.label[pairs.prediction]
        ignored = self._pairing.ignored(truth.rows)
        scored = ~ignored[found.truth]
        across = ~same & (pairs.iou >= self._least_across)
        for links, kept in (self.same_class, same), (self.other_class, across):
            near = pairs.where((kept & scored).nonzero()[0])
            links.clear(predictions.rows)
            links.set_closest(near.prediction, near.truth, near.iou)
        return pairs.where(same.nonzero()[0])

    def _relink_twins(self, rows: Ints, touched: Ints) -> None:
        """Links that involve no touched label still hold, and compete with the new pairs."""
        twin, truth = self.twin, self._pairing.truth
        lost = np.isin(rows, touched) | np.isin(twin.other[rows], touched)
        twin.clear(rows[lost])
        held = rows[twin.other[rows] != NOBODY]
        asked, others = _repeatable(truth, rows[lost]), _repeatable(truth, rows)
        found = self._pairing.geometry.overlaps_of_peers(asked, others, TWIN_IOU)
        a, b = asked.rows[found.truth], others.rows[found.prediction]
        fresh = Overlaps(np.maximum(a, b), np.minimum(a, b), found.iou).where(a != b)
        twin.set_closest(
            *Overlaps.joined([Overlaps(held, twin.other[held], twin.iou[held]), fresh])
        )


def find_twins(pairing: Pairing, rows: Ints) -> Overlaps:
    """Among some labels, the pairs of a later and an earlier one that nearly coincide."""
    truth = _repeatable(pairing.truth, rows)
    later, earlier, iou = pairing.geometry.overlaps_within(truth, TWIN_IOU, peers=True)
    return Overlaps(truth.rows[later], truth.rows[earlier], iou)


def _repeatable(side: Annotations, rows: Ints) -> Selection:
    return Selection.by_image(side.objects, side.repeatable(rows))


def _with_left_edge(side: Annotations, images: Ints, lefts: list[float]) -> Ints:
    """Deleted objects included."""
    rows = side.all_rows(images)
    return rows[np.isin(side.objects.xywh[rows, 0], lefts)]
