"""What lies near each object. This depends on geometry alone, so no slider invalidates it."""

from labelproof.data.annotations import Annotations
from labelproof.data.arrays import Ints, batches
from labelproof.data.objects import Flag
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress
from labelproof.metrics.links import Links
from labelproof.metrics.overlaps import NO_OVERLAPS, Geometry, Overlaps, Selection
from labelproof.metrics.pairing import BATCH, Pairing

TWIN_IOU = 0.9


class Neighbours:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._candidates = [NO_OVERLAPS] * len(pairing.images)
        self._all_candidates: Overlaps | None = None
        self.same_class = Links.empty()
        """Per prediction, the closest scored ground truth of its class."""
        self.other_class = Links.empty()
        self.twin = Links.empty()
        """Per ground truth object, an earlier one that nearly coincides with it."""

    def candidates(self, images: Ints | None) -> Overlaps:
        """The overlapping pairs of the same class on some images, or on all."""
        if images is not None:
            return Overlaps.joined([self._candidates[image] for image in images.tolist()])
        if self._all_candidates is None:
            self._all_candidates = Overlaps.joined(self._candidates)
        return self._all_candidates

    def measure(self, images: Ints, progress: Progress) -> None:
        """Look at ascending `images` afresh."""
        truth, predictions = self._pairing.sides
        self.same_class.grow(len(predictions.objects))
        self.other_class.grow(len(predictions.objects))
        self.twin.grow(len(truth.objects))
        self._all_candidates = None
        work = [images[batch] for batch in batches(predictions.counts[images] + 1, BATCH // 2)]
        found = in_parallel(self._measure, work, "Comparing objects", progress)
        if len(images) == len(self._candidates):
            self._all_candidates = Overlaps.joined(found)

    def _measure(self, images: Ints) -> Overlaps:
        truth, predictions = (_by_image(side, images) for side in self._pairing.sides)
        found = self._pairing.geometry.overlaps(truth, predictions)
        pairs = Overlaps(truth.rows[found.truth], predictions.rows[found.prediction], found.iou)
        same = truth.objects.label[pairs.truth] == predictions.objects.label[pairs.prediction]
        ignored = truth.objects.has(self._pairing.protocol.ignored, truth.rows)
        scored = ~ignored[found.truth]
        for links, kept in (self.same_class, same & scored), (self.other_class, ~same & scored):
            near = pairs.where(kept.nonzero()[0])
            links.clear(predictions.rows)
            links.set_closest(near.prediction, near.truth, near.iou)

        candidates = pairs.where(same.nonzero()[0])
        edges = truth.objects.image[candidates.truth].searchsorted([images, images + 1])
        for image, start, stop in zip(images.tolist(), *edges.tolist(), strict=True):
            self._candidates[image] = candidates.where(slice(start, stop))

        self.twin.clear(truth.rows)
        if not self._pairing.truth.is_map:
            self.twin.set_closest(*find_twins(self._pairing.geometry, truth))
        return candidates


def find_twins(geometry: Geometry, truth: Selection) -> Overlaps:
    """Pairs of a later and an earlier object that nearly coincide. Crowds have no twins."""
    single = ~truth.objects.has(Flag.CROWD, truth.rows)
    truth = Selection(truth.objects, truth.rows[single], truth.group[single])
    later, earlier, iou = geometry.overlaps_within(truth, TWIN_IOU)
    return Overlaps(truth.rows[later], truth.rows[earlier], iou)


def _by_image(side: Annotations, images: Ints) -> Selection:
    rows = side.rows(images)
    return Selection(side.objects, rows, side.objects.image[rows])
