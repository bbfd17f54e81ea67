"""Poses in the right place whose points are misread, or whose areas are no scale for OKS."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from labelproof.checks.mismatches.box_fit import FAR_BETTER, Fit, busiest_image, is_significant
from labelproof.checks.mismatches.frames import corners_of
from labelproof.checks.mismatches.search import Mismatch, ObjectSample, RepairData, Search, Sets
from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, distinct
from labelproof.data.boxes import DECIMALS
from labelproof.data.columns import KEYPOINTS
from labelproof.data.declarations import SHARE_OF_BOX, Skeleton
from labelproof.data.objects import Objects
from labelproof.data.words import loose_name, tr, tr_later
from labelproof.formats import poses
from labelproof.formats.poses import point_counts
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

PointLayout = Literal["as read", "pairs", "triples", "y first", "fractions", "fractions, y first"]
"""What the numbers are. Pairs were read as triples, and triples as pairs."""

_SIGMAS = 3.0
_LEAST_GRADE = 0.2
_EXACT_GRADE = 0.9
_FEWEST_EXACT = 4  # objects; fewer may be a model's own mistakes
_SAME_POSE_IOU = 0.2
_SPREAD = 0.07  # of a pose's size; small enough to tell one eye from the other
_SAME_FORM = 0.9  # the correlation of two poses' points, along each axis
_LEAST_AREA = 0.005  # of a pose's box
_MOST_DISTANCES = 4_000_000
_FITTED_MARGIN = 1.05  # by which a fitted order must beat a known one

_LAYOUT_NAMES: dict[PointLayout, str] = {
    "pairs": tr_later("x,y without a third number"),
    "triples": tr_later("x,y and a third number"),
    "y first": "y,x",
    "fractions": tr_later("fractions of the image"),
    "fractions, y first": tr_later("y,x in fractions of the image"),
}
# By their number of points: skeletons that have COCO's 17, and where.
_BODY_SKELETONS = {
    18: ("OpenPose", (0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)),
    25: ("OpenPose BODY_25", (0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11)),
    33: ("MediaPipe", (0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28)),
}
_COCO_POINTS = 17


def explains(after: Floats, before: Floats, fewest_exact: int = _FEWEST_EXACT) -> bool:
    """Whether grades from 0 to 1, one per object, are far better than before."""
    if not len(after) or after.mean() < max(_LEAST_GRADE, FAR_BETTER * before.mean()):
        return False
    is_exact = len(after) >= fewest_exact and after.min() >= _EXACT_GRADE > before.max()
    return is_exact or is_significant(after - before, _SIGMAS)


class PoseRepair(RepairData, frozen=True, tag="keypoints"):
    """Read the numbers of poses another way, and then put their points in another order."""

    count: int
    """It repairs the poses that were read with so many points."""
    layout: PointLayout = "as read"
    order: tuple[int, ...] = ()
    """For each point of the ground truth, the place of the predicted one."""
    reason: Literal["mirrored", "names", "known", "fitted"] = "fitted"
    skeleton: tuple[str, ...] = ()
    """Among several, the points that the ground truth gives the classes to repair."""

    @property
    def name(self) -> str:
        steps = []
        if self.layout != "as read":
            layout = tr(_LAYOUT_NAMES[self.layout])
            steps.append(tr("Read the keypoints as {layout}", layout=layout))
        if self.order and self.reason == "mirrored":
            steps.append(tr("Swap the left and right keypoints"))
        elif self.order and self.reason == "known":
            name = _BODY_SKELETONS[self._count_as_meant][0]
            steps.append(tr("Take COCO's keypoints from those of {skeleton}", skeleton=name))
        elif self.order:
            steps.append(tr("Put the keypoints in the order of the ground truth"))
        return ". ".join(steps)

    @property
    def _count_as_meant(self) -> int:
        return {"pairs": self.count * 3 // 2, "triples": self.count * 2 // 3}.get(
            self.layout, self.count
        )

    def points(self, sets: Sets, objects: Objects) -> Floats:
        """Of objects that all have `count` points."""
        points, sizes = objects.cells(KEYPOINTS)[:, : self.count], sets.images.sizes[objects.image]
        size = np.column_stack([sizes, np.ones(len(sizes))])[:, None]
        unit = size if sets.sides[self.side].source.normalised else np.ones_like(size)
        numbers = points / unit
        if self.layout == "pairs":
            numbers = poses.with_visibility(numbers.reshape(-1, 2))
        elif self.layout == "triples":
            numbers = numbers[..., :2]
        elif self.layout.endswith("y first"):
            numbers = numbers[..., [1, 0, 2]]
        if self.layout != "as read":
            scale = size if self.layout.startswith("fractions") else unit
            points = numbers.reshape(len(objects), self._count_as_meant, 3) * scale
        return points[:, list(self.order)] if self.order else points

    def apply(self, sets: Sets, objects: Objects) -> None:
        """A box that was taken from the points follows them."""
        is_meant = point_counts(objects) == self.count
        if self.skeleton:
            is_meant &= np.isin(objects.label, _labels_by_skeleton(sets).get(self.skeleton, []))
        if not len(rows := is_meant.nonzero()[0]):
            return
        own = objects[rows]
        points = self.points(sets, own).round(DECIMALS)
        from_points = np.isclose(own.xywh, poses.bounds(own.cells(KEYPOINTS))).all(1, keepdims=True)
        own.set_boxes(np.where(from_points, poses.bounds(points), own.xywh))
        own.put(KEYPOINTS, points)
        objects[rows] = own


class AreaRepair(RepairData, frozen=True, tag="areas"):
    """For poses that were written with an area such as 0 or 1."""

    @property
    def name(self) -> str:
        return tr("Give those poses 0.53 times the area of their box")

    def apply(self, sets: Sets, objects: Objects) -> None:
        rows = _lack_areas(objects)
        objects.area[rows] = SHARE_OF_BOX * boxes.areas(objects.xywh[rows])


def _lack_areas(objects: Objects) -> Bools:
    return objects.have(KEYPOINTS) & (objects.area < _LEAST_AREA * boxes.areas(objects.xywh))


class _PoseFit(NamedTuple):
    """Labelled poses, each with the predicted one that covers it best."""

    repair: PoseRepair
    closeness: Floats
    """From 0 to 1, by pose, labelled point and predicted point."""
    labelled: Bools

    @classmethod
    def of(cls, repair: PoseRepair, sets: Sets, sample: ObjectSample, count: int) -> "_PoseFit":
        ours, theirs = (
            sample.truth.cells(KEYPOINTS)[:, :count],
            repair.points(sets, sample.predictions),
        )
        truth = replace(sample.truth, xywh=_extent(ours, ours[..., 2] > 0))
        fit = Fit(
            sample._replace(truth=truth), corners_of(_extent(theirs, abs(theirs).sum(axis=2) > 0))
        )
        pairs = fit.pairs(_SAME_POSE_IOU)
        offsets = ours[pairs.truth, :, None, :2] - theirs[pairs.prediction, None, :, :2]
        area = boxes.areas(sample.truth.xywh[pairs.truth]).clip(1)[:, None, None]
        closeness = np.zeros((len(ours), count, theirs.shape[1]))
        closeness[pairs.truth] = np.exp(-np.square(offsets).sum(axis=3) / (2 * area * _SPREAD**2))
        return cls(repair, closeness * (ours[..., 2:] > 0), ours[..., 2] > 0)

    def in_order(self, order: Sequence[int]) -> Floats:
        """By pose and labelled point. Those beyond the predicted ones get nothing."""
        found = np.zeros(self.labelled.shape)
        found[:, : len(order)] = self.closeness[:, np.arange(len(order)), list(order)]
        return found

    @property
    def own_order(self) -> tuple[int, ...]:
        return tuple(range(min(self.closeness.shape[1:])))


def _extent(points: Floats, known: Bools) -> Floats:
    """The box around the known points, with some size even if they lie on a line."""
    xywh = np.nan_to_num(poses.bounds(np.where(known[..., None], points, np.nan)))
    return np.asarray(xywh + (1 + 0.1 * xywh[:, 2:].max(axis=1))[:, None] * [-1, -1, 2, 2])


def _labels_by_skeleton(sets: Sets) -> dict[tuple[str, ...], list[int]]:
    """By the names of their points in the ground truth. Empty if all have the same."""
    found = defaultdict[tuple[str, ...], list[int]](list)
    for label, name in enumerate(sets.classes):
        if skeleton := sets.sides[TRUTH].source.skeleton_of(name):
            found[skeleton.names].append(label)
    return found if len(found) > 1 else {}


def _kinds_of_pose(sets: Sets, predictions: Objects) -> Iterator[tuple[PoseRepair, Objects]]:
    """Those of one skeleton and one number of points, with a repair that changes nothing."""
    counts, groups = point_counts(predictions), _labels_by_skeleton(sets)
    for skeleton, labels in groups.items() or [((), [*range(len(sets.classes))])]:
        own = counts * np.isin(predictions.label, labels)
        for count in distinct(own[own > 0]).tolist():
            rows = (own == count).nonzero()[0]
            yield PoseRepair(PREDICTIONS, count, skeleton=skeleton), predictions[rows]


def misread_poses(search: Search) -> Iterator[Mismatch]:
    sample = search.usual_sample
    if _lack_areas(sample.truth).sum() > sample.truth.have(KEYPOINTS).sum() / 2:
        message = tr('OKS is scaled by "area", and most labelled poses have next to none.')
        lack = Mismatch(
            ("stale-area",), message, TRUTH, sample.truth.image.item(0), shape="keypoints"
        )
        yield lack.repaired_by(AreaRepair(TRUTH), search.sets)
    labelled = sample.truth.cells(KEYPOINTS)[..., 2] > 0
    for plain, predictions in _kinds_of_pose(search.sets, sample.predictions):
        is_alike = np.isin(sample.truth.label, predictions.label) & (labelled.sum(axis=1) > 1)
        truth = sample.truth[
            (is_alike & np.isin(sample.truth.image, predictions.image)).nonzero()[0]
        ]
        if len(truth):
            usual = int(np.bincount(own := point_counts(truth)).argmax())
            rows = (own == usual).nonzero()[0][: _MOST_DISTANCES // (usual * plain.count) + 1]
            alike = sample._replace(truth=truth[rows], predictions=predictions)
            shared = min(usual, plain.count)
            if found := _misread(search, alike, plain, usual) or _stray_points(alike, shared):
                yield replace(found, shape="keypoints")


def _misread(
    search: Search, sample: ObjectSample, plain: PoseRepair, count: int
) -> Mismatch | None:
    # A model of several skeletons gives every class as many points as the largest has.
    has_their_count = plain.count in (count, sample.truth.cells(KEYPOINTS).shape[1])
    written = _PoseFit.of(plain, search.sets, sample, count)
    before, name = written.in_order(written.own_order), search.classes[sample.truth.label[0]]
    skeletons = [side.source.skeleton_of(name) for side in search.sides]
    fits = [written]
    if before.sum() < _LEAST_GRADE * written.labelled.sum():
        repairs = (msgspec.structs.replace(plain, layout=x) for x in _layouts(plain.count, count))
        fits += [_PoseFit.of(repair, search.sets, sample, count) for repair in repairs]
    fit = max(fits, key=lambda each: each.closeness.max(axis=2).sum())
    repair, after = _best_order(fit, *skeletons[:2])

    # Only the points that move, on the poses that some prediction covers, can tell.
    moved = [*map(int.__ne__, repair.order, range(count))] if fit is written else [True] * count
    judged = fit.labelled & np.array(moved or [False] * count)
    poses_judged = judged.any(axis=1) & fit.closeness.any(axis=(1, 2))
    weights = judged[poses_judged] / judged[poses_judged].sum(axis=1, keepdims=True)
    grades = [(each[poses_judged] * weights).sum(axis=1) for each in (after, before)]
    is_declared = not has_their_count or repair.reason == "names"
    example = busiest_image(sample.truth.image, (after - before).sum(axis=1))
    if explains(grades[0], grades[1], 1 if is_declared else _FEWEST_EXACT):
        message = tr(
            "{cause} Allowing for that, {after:,} of {count:,} keypoints checked lie on their "
            "labels instead of {before:,}.",
            cause=_cause(repair, skeletons[TRUTH]),
            after=(after >= 0.5).sum(),
            before=(before >= 0.5).sum(),
            count=fit.labelled.sum(),
        )
        codes = ("keypoint-layout",) * (fit is not written) + ("keypoint-order",) * bool(
            repair.order
        )
        return Mismatch(codes, message, PREDICTIONS, example).repaired_by(repair, search.sets)
    if has_their_count or before.sum() >= _LEAST_GRADE * written.labelled.sum():
        return None
    message = tr(
        "The predicted poses have {theirs} keypoints and the labelled ones {ours}, and the matches "
        "do not show which belong together. Save the predictions with the labels' points, in "
        "their order.",
        theirs=plain.count,
        ours=count,
    )
    return Mismatch(("keypoint-order",), message, PREDICTIONS, example)


def _stray_points(sample: ObjectSample, count: int) -> Mismatch | None:
    """Poses that have their label's box and form, but lie elsewhere. Weak ones lack the form."""
    pairs = Fit.as_written(sample).matches
    ours = sample.truth.cells(KEYPOINTS)[pairs.truth, :count]
    theirs = sample.predictions.cells(KEYPOINTS)[pairs.prediction, :count, :2]
    shares = (ours[..., 2:] > 0) / (ours[..., 2:] > 0).sum(axis=1, keepdims=True).clip(1)
    sides = np.nan_to_num([ours[..., :2], theirs])
    centres = (sides * shares).sum(axis=2, keepdims=True)
    forms = (sides - centres) * np.sqrt(shares)
    forms /= np.linalg.norm(forms, axis=2, keepdims=True).clip(1e-9)
    correlation = forms.prod(axis=0).sum(axis=1).min(axis=1)
    is_far = np.abs(centres[0] - centres[1])[:, 0] > sample.truth.xywh[pairs.truth, 2:] / 2
    strays = (correlation > _SAME_FORM) & is_far.any(axis=1)
    if strays.sum() < max(_FEWEST_EXACT, len(strays) / 3):
        return None
    message = tr(
        "The predicted poses have the boxes and the forms of their labels, but their points lie "
        "elsewhere. Save each as x and y in pixels of the whole image, not of a crop or a heat map."
    )
    example = busiest_image(sample.truth.image[pairs.truth], strays)
    return Mismatch(("keypoint-layout",), message, PREDICTIONS, example)


def _layouts(read: int, wanted: int) -> Iterator[PointLayout]:
    yield from ("y first", "fractions", "fractions, y first")
    if 3 * read == 2 * wanted:
        yield "pairs"
    if 2 * read == 3 * wanted:
        yield "triples"


def _best_order(
    fit: _PoseFit, ours: Skeleton | None, theirs: Skeleton | None
) -> tuple[PoseRepair, Floats]:
    """The repair with the order that fits best, and how close that brings each point."""
    count, predicted = fit.closeness.shape[1:]
    ordered = partial(msgspec.structs.replace, fit.repair)
    repairs = [fit.repair]
    if ours and len(ours.names) == count <= predicted:
        places = {loose_name(name): at for at, name in enumerate(theirs.names if theirs else ())}
        if len(places) == predicted and all(loose_name(name) in places for name in ours.names):
            order = tuple(places[loose_name(name)] for name in ours.names)
            repairs.append(ordered(order=order, reason="names"))
        repairs.append(ordered(order=tuple(ours.mirror()), reason="mirrored"))
    if count == _COCO_POINTS and predicted in _BODY_SKELETONS:
        repairs.append(ordered(order=_BODY_SKELETONS[predicted][1], reason="known"))
    close = [fit.in_order(repair.order or fit.own_order) for repair in repairs]
    best = int(np.argmax([each.sum() for each in close]))
    totals = fit.closeness.sum(axis=0)
    if count <= predicted and totals.max(axis=1).sum() > _FITTED_MARGIN * close[best].sum():
        from scipy.optimize import linear_sum_assignment

        stay = 1e-6 * np.eye(count, predicted)  # points that are never labelled keep their place
        order = tuple(linear_sum_assignment(totals + stay, maximize=True)[1].tolist())
        is_settled = fit.labelled.sum(axis=0)[np.not_equal(order, fit.own_order)].min(initial=3) > 2
        if is_settled and fit.in_order(order).sum() > _FITTED_MARGIN * close[best].sum():
            return ordered(order=order), fit.in_order(order)
    return repairs[best], close[best]


def _cause(repair: PoseRepair, skeleton: Skeleton | None) -> str:
    if repair.layout != "as read":
        layout = tr(_LAYOUT_NAMES[repair.layout])
        return tr("The predicted keypoints are {layout}.", layout=layout)
    if repair.reason == "mirrored":
        return tr("The predicted keypoints have left and right exchanged.")
    own, theirs = next((at, other) for at, other in enumerate(repair.order) if at != other)
    return tr(
        "The predicted keypoints have another order: {point} is their number {place}.",
        point=skeleton.names[own] if skeleton and own < len(skeleton.names) else own + 1,
        place=theirs + 1,
    )
