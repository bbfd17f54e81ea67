"""AP and AR of a whole dataset, kept exact through edits."""

from collections import defaultdict
from collections.abc import Callable, Container

import numpy as np

from labelproof.data.arrays import (
    Bytes,
    Floats,
    Ints,
    batches,
    counts_before,
    distinct,
    grown,
    mean_of_known,
    place_in_run,
    ratio,
    stable_order,
)
from labelproof.data.objects import Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.detection.federated import over_image_limit
from labelproof.metrics.detection.ranking import RANGE_BITS, RANGES, Ranking, counted_ranges, rank
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.pairing import BATCH, Pairing
from labelproof.metrics.similarity import Overlaps


def average_precision(
    ranking: Ranking,
    starts: Ints,
    matched: Ints,
    size_range: int,
    positives: Ints,
    threshold_count: int,
    levels: Floats | None,
) -> Floats:
    """AP per group and threshold in one size range; NaN for a group with nothing to find.

    Groups are stretches of the ranking that begin at `starts`. Precision only peaks at matches,
    so only the `matched` places are visited; the rest enter through a running count.
    """
    hits = (ranking.hits[matched] >> RANGE_BITS * size_range).astype(np.uint16)
    excused = (ranking.excused[matched] >> RANGE_BITS * size_range).astype(np.uint16)
    inside = (ranking.ranges[matched] >> size_range & 1).astype(np.bool_)
    relevant = (hits | excused * inside).astype(np.bool_).nonzero()[0]
    places, inside = matched[relevant], inside[relevant]
    hits, excused = hits[relevant], excused[relevant]

    # Matrices of threshold by place. Laid flat, each curve is one stretch.
    lane = 1 << np.arange(threshold_count, dtype=np.uint16)[:, None]
    hit_at = (hits & lane).astype(np.bool_).ravel().nonzero()[0]
    # The running count goes by size alone. A hit always counts, and an excused match never does.
    gained = (hits * ~inside & lane).astype(np.bool_).view(np.int8)
    lost = (excused * inside & lane).astype(np.bool_).view(np.int8)
    correction = np.zeros(gained.size + 1, np.int32)
    np.cumsum(gained - lost, dtype=np.int32, out=correction[1:])
    through, before = counts_before(ranking.ranges & 1 << size_range, places + 1, starts)
    counted = correction[1:].reshape(gained.shape) + through.astype(np.int32)

    curve_starts = np.arange(threshold_count)[:, None] * len(places) + places.searchsorted(starts)
    counted_earlier = (correction[curve_starts] + before).ravel()
    first_hit = hit_at.searchsorted(curve_starts.ravel())
    found = np.append(first_hit[1:], len(hit_at)) - first_hit
    precision = np.arange(1.0, len(hit_at) + 1) - first_hit.astype(np.float64).repeat(found)
    precision /= counted.take(hit_at) - counted_earlier.repeat(found)
    return areas_under(precision, found.reshape(threshold_count, -1), positives, levels).T


def areas_under(precision: Floats, hits: Ints, positives: Ints, levels: Floats | None) -> Floats:
    """AP of curves that lie end to end in `precision`, which has an entry per hit.

    `hits` counts those of each curve, by threshold and group. The result has the same shape.
    """
    threshold_count, found = len(hits), hits.ravel()
    first_hit = np.cumsum(found) - found
    group, step, weight = _recall_steps(positives, levels)
    curve = np.arange(threshold_count)[:, None] * len(positives) + group
    reached = step < found[curve]
    curve, step, weight = (
        curve[reached],
        *(np.broadcast_to(a, reached.shape)[reached] for a in (step, weight)),
    )
    peaks = np.maximum.reduceat(precision, first_hit[curve] + step)
    area = np.bincount(curve, envelope(peaks, curve) * weight, len(found)).reshape(hits.shape)
    return ratio(area, positives if levels is None else np.sign(positives) * len(levels))


def envelope(precision: Floats, curve: Ints) -> Floats:
    """The running maximum from the right, restarting at each of the ascending curves."""
    # Complex numbers compare by their real part first.
    return np.asarray(np.maximum.accumulate((precision * 1j - curve)[::-1]).imag[::-1])


def _recall_steps(positives: Ints, levels: Floats | None) -> tuple[Ints, Ints, Ints]:
    """The hits that reach new recall levels: their group, their number in it, and how many."""
    group = np.arange(len(positives)).repeat(positives)
    step = place_in_run(group)
    if levels is None:
        return group, step, np.ones_like(step)
    weight = levels.searchsorted((step + 1) / positives[group], "right")
    weight[1:] -= weight[:-1] * (step[1:] > 0)
    new = weight.nonzero()[0]
    return group[new], step[new], weight[new]


KnownOverlaps = Callable[[Ints | None], Overlaps | None]
"""Gives the overlapping pairs of one class on some images or all, by id, if they are at hand."""

_DEPTHS = (1, 10)  # of AR1 and AR10
_RECALLS = "AR", "ARs", "ARm", "ARl", "AR1", "AR10", "AR50", "AR75"
_AT_50, _AT_75 = 0, 5  # among the thresholds
_OVER: dict[str, slice | int] = {
    **dict.fromkeys(("AP", "mAP", "mAP50-95"), slice(None)),
    **dict.fromkeys(("AP50", "mAP50"), _AT_50),
    **dict.fromkeys(("AP75", "mAP75"), _AT_75),
}
"""The thresholds that each headline figure averages over."""
_FEW_IMAGES = 8  # with more touched than this, scoring their class afresh is quicker


class AveragePrecision:
    """Holds a ranking and the figures of each class. An edit marks what the next read redoes."""

    def __init__(self, pairing: Pairing, iou: float, known: KnownOverlaps) -> None:
        self.pairing, self._known = pairing, known
        thresholds = pairing.protocol.thresholds
        self._thresholds = np.array([iou]) if thresholds is None else thresholds
        self._rankings: dict[int, Ranking] = {}
        self._precision = np.empty((0, RANGES, len(self._thresholds)))
        self._recall = np.empty((0, len(_RECALLS)))
        self._positives = np.empty((0, RANGES), np.int64)
        self._counted: Bytes = np.empty(0, np.uint8)
        """Per label, a bit for each size range in which it must be found."""
        self._cut = np.empty(0, bool)
        """Per prediction, whether a limit for all classes of its image leaves it out."""
        self._stale: defaultdict[int, set[int]] = defaultdict(set)

    def touch(self, objects: Objects) -> None:
        """Note that these objects, of either side, came or went."""
        keys = distinct(objects.label << 32 | objects.image)
        for label, image in zip((keys >> 32).tolist(), (keys & 0xFFFFFFFF).tolist(), strict=True):
            self._stale[label].add(image)

    def figures(self) -> dict[str, float | None]:
        self.refresh()
        protocol, precision = self.pairing.protocol, self._precision
        per_class = self.by_name(precision[:, 0])
        per_class |= zip(("APs", "APm", "APl"), precision[:, 1:].swapaxes(0, 1), strict=True)
        per_class |= zip(_RECALLS, self._recall.T, strict=True)
        per_class["AR{limit}"] = per_class["AR"]
        frequency = self.pairing.federation.frequency if self.pairing.federation else {}
        for letter in "rcf":
            labels = [label for label, kind in frequency.items() if kind == letter]
            per_class[f"AP{letter}"] = precision[labels, 0]
        beyond = [f"AR{depth}" for depth in _DEPTHS if depth > (protocol.limit or depth)]
        return {
            name.format(limit=protocol.limit): mean_of_known(per_class[name])
            for name in protocol.figures
            if name not in beyond
        }

    def by_name(self, precision: Floats) -> dict[str, Floats]:
        """From AP by class and threshold, what each headline figure is the mean of."""
        figures = self.pairing.protocol.figures
        return {name: precision[:, _OVER[name]] for name in figures if name in _OVER}

    def per_class(self) -> Floats:
        """AP by class and size range (all, small, medium, large)."""
        self.refresh()
        return np.asarray(self._precision.mean(axis=2))

    def rankings(self) -> list[Ranking]:
        """Per class. They are only good until the next edit."""
        self.refresh()
        return [self._rankings[label] for label in range(len(self.pairing.classes))]

    def ranked(self) -> list[Ints]:
        """Per class, the predictions that AP reads, in its order."""
        return [ranking.rows for ranking in self.rankings()]

    def per_image_and_class(self, image: int | None = None) -> tuple[Ints, Ints, Floats]:
        """Image, class and AP of each class that has ground truth on an image (default: any)."""
        groups = np.arange(len(self.pairing.images))
        if image is not None:
            groups[groups != image] = NOBODY
        images, labels, precision = self.per_group_and_class(groups)
        return images, labels, precision.mean(axis=1)

    def per_group_and_class(self, groups: Ints, size_range: int = 0) -> tuple[Ints, Ints, Floats]:
        """Group, class and AP by threshold, as if each group of images were scored alone.

        `groups` has an entry per image; NOBODY leaves it out.
        """
        self.refresh()
        truth, class_count = self.pairing.truth, len(self.pairing.classes)
        chosen = groups != NOBODY
        rows = truth.rows(chosen.nonzero()[0])
        rows = rows[self._counted[rows] >> size_range & 1 > 0]
        keys = groups[truth.objects.image[rows]] * class_count + truth.objects.label[rows]
        curves, positives = np.unique(keys, return_counts=True)
        group, labels = np.divmod(curves, class_count)
        if not len(curves):
            return group, labels, np.empty((0, len(self._thresholds)))
        precision = np.empty((len(self._thresholds), len(curves))).T
        classes, spare = distinct(labels), groups.max() + 1
        weights = np.array([len(self._rankings[label].rows) for label in classes.tolist()])
        weights += len(self._thresholds) * np.bincount(labels)[classes]

        def score(batch: Ints) -> None:
            own = ((labels >= batch[0]) & (labels <= batch[-1])).nonzero()[0]
            by_class = own[stable_order(labels[own])]
            groups_of = np.split(group[by_class], labels[by_class].searchsorted(batch[1:]))
            parts, has_curve = [], np.zeros(spare + 1, bool)  # the last stands for NOBODY
            for label, its_groups in zip(batch.tolist(), groups_of, strict=True):
                part, has_curve[its_groups] = self._rankings[label], True
                kept = has_curve[groups[part.image]].nonzero()[0]
                parts.append(part if len(kept) == len(part.rows) else part[kept])
                has_curve[its_groups] = False
            ranking = Ranking.joined(parts)
            keys = groups[ranking.image] * class_count + ranking.label
            ranking = ranking[order := stable_order(keys)]
            starts = keys[order].searchsorted(curves[own])
            precision[own] = self._average(
                ranking, starts, _matched(ranking), size_range, positives[own]
            )

        in_parallel(score, [classes[batch] for batch in batches(weights, BATCH)])
        return group, labels, precision

    def refresh(self, progress: Progress = quietly) -> None:
        if self.pairing.protocol.limit_per_image:
            self._apply_image_limit()
        scored, class_count = len(self._rankings), len(self.pairing.classes)
        afresh = {label for label, images in self._stale.items() if len(images) > _FEW_IMAGES}
        if class_count > scored:
            afresh.update(set(range(class_count)) - self._rankings.keys())
            self._precision = grown(self._precision, class_count, 0)
            self._positives = grown(self._positives, class_count, 0)
            self._recall = grown(self._recall, class_count, 0)
        self._counted = grown(self._counted, len(self.pairing.truth.objects), 0)
        if afresh:
            self._score_classes(np.array(sorted(afresh)), progress)
        for label in self._stale.keys() - afresh:
            self._score_images(label, self._stale[label])
        self._stale.clear()

    def _apply_image_limit(self) -> None:
        """A prediction that comes or goes may push one of another class over the limit."""
        predictions = self.pairing.predictions
        stale = sorted(set().union(*self._stale.values())) if self._rankings else None
        rows, self._cut = predictions.rows(stale), grown(self._cut, len(predictions.objects), False)
        changed = rows[self._cut[rows] != np.isin(rows, over_image_limit(self.pairing, rows))]
        self._cut[changed] ^= True
        self.touch(predictions.objects[changed])

    def _uncut(self, rows: Ints) -> Ints:
        return rows[~self._cut[rows]] if self.pairing.protocol.limit_per_image else rows

    def _score_classes(self, labels: Ints, progress: Progress) -> None:
        sides, overlaps = self.pairing.sides, self._known(None)
        rows = [side.rows() for side in sides]
        row_labels = [side.objects.label[r] for side, r in zip(sides, rows, strict=True)]
        all_labels = np.concatenate(row_labels)
        weights = np.bincount(all_labels, minlength=len(self._precision))[labels]
        if overlaps is None:
            weights *= self.pairing.geometry.effort

        def score(batch: Ints) -> None:
            chosen = np.zeros(len(self._precision), bool)
            chosen[batch] = True
            truth_rows, own = (
                r[chosen[of].nonzero()[0]] for r, of in zip(rows, row_labels, strict=True)
            )
            self._counted[truth_rows] = counted_ranges(self.pairing, truth_rows)
            ranking = rank(self.pairing, self._thresholds, truth_rows, self._uncut(own), overlaps)
            self._sum_up(batch, ranking, truth_rows, range(RANGES))
            edges = ranking.label.searchsorted([batch, batch + 1]).T.tolist()
            for label, (start, stop) in zip(batch.tolist(), edges, strict=True):
                self._rankings[label] = ranking[start:stop]

        work = [labels[batch] for batch in batches(weights, 2 * BATCH)]
        in_parallel(score, work, tr("Computing AP"), progress)

    def _score_images(self, label: int, images: set[int]) -> None:
        pairing, changed = self.pairing, set[int]()
        for image in images:
            truth_rows, own = (side.rows([image], label) for side in pairing.sides)
            self._counted[truth_rows] = counted_ranges(pairing, truth_rows)
            known = self._known(np.array([image]))
            fresh = rank(pairing, self._thresholds, truth_rows, self._uncut(own), known)
            self._rankings[label], ranges = self._rankings[label].replacing(
                image, fresh, pairing.protocol.ties_by_image
            )
            changed |= ranges
        truth_rows = pairing.truth.existing_rows(label)
        self._sum_up(np.array([label]), self._rankings[label], truth_rows, changed)

    def _sum_up(
        self, labels: Ints, ranking: Ranking, truth_rows: Ints, changed: Container[int]
    ) -> None:
        """Store the figures of ascending `labels`, whose predictions make up `ranking`.

        `changed` has the size ranges in which that is not as it was.
        """
        truth_group = labels.searchsorted(self.pairing.truth.objects.label[truth_rows])
        counted = self._counted[truth_rows]
        tally = np.bincount(truth_group << RANGES | counted, minlength=len(labels) << RANGES)
        positives = tally.reshape(len(labels), -1) @ _IN_RANGE
        starts, matched = ranking.label.searchsorted(labels), _matched(ranking)
        for index, count in enumerate(positives.T):
            if index in changed or (count != self._positives[labels, index]).any():
                self._precision[labels, index] = self._average(
                    ranking, starts, matched, index, count
                )
        self._positives[labels] = positives

        hits = np.bitwise_count(ranking.hits[matched].view(np.uint16).reshape(-1, RANGES)).T
        within = hits[0] * (ranking.depth[matched] < np.array(_DEPTHS)[:, None])
        single = ranking.hits[matched].astype(np.uint8) >> np.array([[_AT_50], [_AT_75]], "u1") & 1
        found = np.zeros((len(_RECALLS), len(matched) + 1), np.int32)
        np.cumsum(np.concatenate([hits, within, single]), axis=1, dtype=np.int32, out=found[:, 1:])
        found = np.diff(found[:, np.append(matched.searchsorted(starts), len(matched))]).T
        lanes = [len(self._thresholds)] * (RANGES + len(within)) + [1] * len(single)
        self._recall[labels] = ratio(found, positives[:, [*range(RANGES), 0, 0, 0, 0]] * lanes)

    def _average(
        self, ranking: Ranking, starts: Ints, matched: Ints, size_range: int, positives: Ints
    ) -> Floats:
        levels = self.pairing.protocol.recall_levels
        count = len(self._thresholds)
        return average_precision(ranking, starts, matched, size_range, positives, count, levels)


_IN_RANGE = np.arange(1 << RANGES)[:, None] >> np.arange(RANGES) & 1


def _matched(ranking: Ranking) -> Ints:
    return (ranking.hits | ranking.excused).astype(np.bool_).nonzero()[0]
