"""What became of each object at the review's IoU and confidence thresholds."""

from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Bytes, Ints, distinct, grown
from labelproof.data.objects import Objects
from labelproof.data.progress import Progress, quietly
from labelproof.metrics.detection.federated import can_be_false
from labelproof.metrics.detection.matching import HIGHEST_THRESHOLD, match_by_score
from labelproof.metrics.detection.neighbours import Neighbours
from labelproof.metrics.outcomes import BACKGROUND_IOU, NOBODY, Kind, Links, SideOutcomes
from labelproof.metrics.pairing import Pairing, StaleImages
from labelproof.metrics.similarity import Overlaps
from labelproof.metrics.thresholds import reach

Rows = Ints | slice


class _Part(NamedTuple):
    """Some images, or all, with their rows of both sides, deleted ones included."""

    images: Ints | None
    truth_rows: Ints
    rows: Rows
    """A slice spares copying all predictions."""
    candidates: Overlaps


class ErrorKinds:
    """Three stages, each redone only where its inputs changed.

    Edits change neighbours, the IoU threshold changes matches, and the confidence threshold only
    changes which of them are shown: a match never depends on predictions with a lower score.
    """

    def __init__(self, pairing: Pairing) -> None:
        self.iou = self.confidence = np.nan
        self.neighbours = Neighbours(pairing)
        self.truth, self.predictions = self.sides = SideOutcomes(), SideOutcomes()
        self._pairing = pairing
        self._kind_if_shown: Bytes = np.empty(0, np.uint8)
        self._match_of_truth = Links.empty()
        self._stale = StaleImages(len(pairing.images))

    def touch(self, objects: Objects) -> None:
        """Note that these objects, of either side, came or went."""
        self._stale.touch(objects.image)
        self.neighbours.touch(objects)

    def refresh(self, iou: float, confidence: float, progress: Progress = quietly) -> None:
        if not self._stale and (iou, confidence) == (self.iou, self.confidence):
            return
        self._grow()
        self.neighbours.reach_down_to(iou)
        self.neighbours.refresh(progress)
        changed = self._part(self._changed_images(iou))
        shown = changed if confidence == self.confidence else self._part(None)
        self.iou, self.confidence = iou, confidence
        if changed.images is None or len(changed.images):
            self._match(changed)
        self._show(shown)
        self._stale.clear()

    def kinds_at_any_confidence(self) -> Bytes:
        predictions = self._pairing.predictions
        return self._kind_if_shown * ~predictions.objects.has(predictions.absent)

    def _grow(self) -> None:
        truth_count, count = (len(side.objects) for side in self._pairing.sides)
        self.truth.grow(truth_count)
        self._match_of_truth.grow(truth_count)
        self.predictions.grow(count)
        self._kind_if_shown = grown(self._kind_if_shown, count, Kind.ABSENT)

    def _changed_images(self, iou: float) -> Ints | None:
        """Those to match again at this threshold. None stands for all, which spares picking."""
        images = self._stale.ascending()
        if iou != self.iou and not np.isnan(self.iou):
            low, high = sorted((self.iou, iou))
            crossed = self.neighbours.images_with_iou(min(low, HIGHEST_THRESHOLD), high)
            images = distinct(np.append(images, crossed))
        return None if 2 * len(images) > len(self._pairing.images) else images

    def _part(self, images: Ints | None) -> _Part:
        truth, predictions = self._pairing.sides
        rows = slice(None) if images is None else predictions.all_rows(images)
        return _Part(images, truth.all_rows(images), rows, self.neighbours.candidates(images))

    def _match(self, part: _Part) -> None:
        images, truth_rows, rows, pairs = part
        pairing, threshold = self._pairing, min(self.iou, HIGHEST_THRESHOLD)
        self._sort_errors(rows, threshold)
        if pairing.federation:
            own = pairing.predictions.rows(images)
            unchecked = own[~can_be_false(pairing, pairing.truth.rows(images), own)]
            self._kind_if_shown[unchecked] = Kind.IGNORED
            self.predictions.links.clear(unchecked)

        pairs = pairs.where((pairs.iou >= threshold).nonzero()[0])
        matches = match_by_score(
            pairs,
            score=pairing.predictions.objects.score[pairs.prediction],
            reached=np.ones(len(pairs.iou), np.uint64),
            ignored=pairing.ignored(pairs.truth).astype(np.uint64),
            flags=pairing.truth.objects.flags[pairs.truth],
            protocol=pairing.protocol,
        )
        truth, matched, iou = pairs.where(matches.pair)
        self._kind_if_shown[matched] = np.where(matches.hits, Kind.MATCH, Kind.IGNORED)
        self.predictions.links.set(matched, truth, iou)
        self._match_of_truth.clear(truth_rows)
        self._match_of_truth.set(*pairs.where(matches.pair[matches.hits > 0]))

    def _sort_errors(self, rows: Rows, threshold: float) -> None:
        """Give each prediction the kind it has if unmatched: the first of TIDE's to fit."""
        same, other = self.neighbours.same_class, self.neighbours.other_class
        same_iou, other_iou = same.iou[rows], other.iou[rows]
        kinds = np.select(
            [
                (same_iou >= BACKGROUND_IOU) & (same_iou <= threshold),
                other_iou >= threshold,
                same_iou >= threshold,  # unmatched all the same, so that object was taken
                (same_iou <= BACKGROUND_IOU) & (other_iou <= BACKGROUND_IOU),
            ],
            np.array([Kind.LOCALISATION, Kind.WRONG_CLASS, Kind.DUPLICATE, Kind.BACKGROUND], "u1"),
            np.uint8(Kind.BOTH),
        )
        self._kind_if_shown[rows] = kinds
        crosses = (kinds == Kind.WRONG_CLASS.value) | (kinds == Kind.BOTH.value)
        links = self.predictions.links
        links.other[rows] = np.where(crosses, other.other[rows], same.other[rows])
        links.iou[rows] = np.where(crosses, other_iou, same_iou)
        if ancestors := self._pairing.ancestors:  # a broader name for an object is no error
            own = np.arange(len(links.iou))[rows][other_iou >= threshold]
            truth, predicted = (side.objects.label for side in self._pairing.sides)
            named = zip(predicted[own].tolist(), truth[other.other[own]].tolist(), strict=True)
            own = own[np.array([said in ancestors.get(it, ()) for said, it in named], bool)]
            self._kind_if_shown[own] = Kind.IGNORED
            links.set(own, other.other[own], other.iou[own])

    def _show(self, part: _Part) -> None:
        """Hide predictions under the confidence threshold, and explain the ground truth."""
        _, truth_rows, rows, pairs = part
        truth, objects = (side.objects for side in self._pairing.sides)
        absent = self._pairing.truth.absent
        kinds, links = self.predictions.kind, self.predictions.links
        visible = reach(self.confidence, objects.score[rows], objects.label[rows]) & ~objects.has(
            absent, rows
        )
        kinds[rows] = self._kind_if_shown[rows] * visible

        # Each explanation overrides the weaker ones before it.
        self.truth.links.clear(truth_rows)
        self.truth.kind[truth_rows] = Kind.NOT_FOUND
        self.truth.links.set_closest(*pairs.where(kinds[pairs.prediction].nonzero()[0]))

        found = truth_rows[self._match_of_truth.other[truth_rows] != NOBODY]
        matches = Overlaps(
            found, self._match_of_truth.other[found], self._match_of_truth.iou[found]
        )
        self.truth.mark(Kind.LOW_CONFIDENCE, *matches)
        for kind in Kind.LOCALISATION, Kind.WRONG_CLASS:
            errors = (kinds[rows] == kind.value).nonzero()[0]
            errors = errors if isinstance(rows, slice) else rows[errors]
            self.truth.mark(kind, links.other[errors], errors, links.iou[errors])
        self.truth.mark(Kind.MATCH, *matches.where(kinds[matches.prediction] != Kind.ABSENT.value))

        for kind, flagged in (
            (Kind.IGNORED, truth_rows[self._pairing.ignored(truth_rows)]),
            (Kind.ABSENT, truth_rows[truth.has(absent, truth_rows)]),
        ):
            self.truth.kind[flagged] = kind
            self.truth.links.clear(flagged)
